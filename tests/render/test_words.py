"""The story and the text picture."""

import random

import pytest

from dicetown_env import Game, Rules
from dicetown_env.core.cards import CARD_NAMES
from dicetown_env.core.news import Event
from dicetown_env.events import DECISION_NAMES
from dicetown_env.render import render
from dicetown_env.render.narration import Narrator, narrate
from dicetown_env.render.text import describe, question
from dicetown_env.render.words import card_effect, card_title
from tabletop import Table, hand, miner, sheriff

LONG_GAMES = [
    Rules(players=3, cowboys=True, second_actions=True, bribery="open"),
    Rules(players=2, cowboys=True, edition="classic", nuggets=60),
    Rules(players=5, cowboys=True),
]
TIE_FOR_THE_BANK = {
    "rules": {"players": 3},
    "sheriff": 2,
    "bank": 5,
    "players": [
        {"dice": "10 10 J J J", "cards": ["equipment_8"]},
        {"dice": "10 10 K K K", "deeds": [4]},
        {"dice": "Q A A A A", "cards": ["dynamite"]},
    ],
}


def bribed_game():
    game = Game.from_position(TIE_FOR_THE_BANK)
    for action in ("offer dollar", "offer equipment_8", "pass", "pass", "choose +1"):
        game.step(action)
    return game


def test_each_seat_hears_only_its_own_side_of_a_bribe():
    game = bribed_game()
    assert narrate(game.events(2))[1:8] == [
        "There is a tie for the Bank between seat 0 and seat 1.",
        "Seat 0 offers the Sheriff $1 and Equipment 8.",
        "Seat 1 offers the Sheriff nothing.",
        "Seat 2 settles the tie in favour of seat 0.",
        "Seat 0 pays seat 2 a bribe of $1 and Equipment 8.",
        "Seat 0 controls the Bank.",
        "Seat 0 robs the Bank of $5.",
    ]
    assert "Seat 0 pays seat 2 a bribe of $1 and 1 card." in narrate(game.events(1))
    assert "Equipment 8" not in render(game, "ansi", 1)
    assert "Dynamite" not in render(game, "ansi", 1)
    assert "Dynamite" in render(game, "ansi")


def test_names_are_used_exactly_as_given():
    names = ["ann {0}", "<b>", "%s"]
    game = bribed_game()
    assert "%s settles the tie in favour of ann {0}." in narrate(game.events(), names)
    assert "ann {0} decides which store card to take." in describe(game.view(0), names)


def test_a_clear_win_is_not_told_as_a_tie():
    players = [{"dice": "9 9 9 9 9", "nuggets": 20}, {"dice": "10 10 10 10 10"}]
    game = Game.from_position({"mine": 1, "sheriff": 1, "players": players})
    assert narrate(game.events())[-2:] == [
        "Seat 1 shows Deed 1.",
        "Seat 0 wins the game.",
    ]


def test_a_keep_is_paid_for_once():
    def money(*actions, cards=()):
        own = hand(cup="9 J K K A", dollars=3, cards=cards)
        table = Table(own, hand(cup="9 9 9 9 9", cards=["wanted"]), sheriff=0)
        story = narrate(table.play("keep K K", "keep 9", *actions).game.events())
        return [told for told in story if "$" in told or "pay" in told]

    keep, brute = "Seat 0 keeps K K for $1.", "Seat 0 plays Brute instead of paying."
    assert money() == money("pass", cards=["brute"]) == [keep]
    assert money("play brute", "pass", cards=["brute"]) == [keep, brute]
    cancelled = money("play brute", "play wanted", cards=["brute"])
    assert cancelled == [keep, brute, "Seat 0 pays $1 after all."]


def test_an_open_bid_is_told_once_and_the_sheriff_is_then_shown_its_cards():
    table = Table(miner(dollars=3, deeds=[2, 2]), miner(dollars=3), sheriff(), bribery="open")
    table.play("offer deed_2", "offer deed_2", "pass", "offer dollar", "pass", "pass")
    bids = ["Seat 1 bids $1.", "Seat 0 bids no more."]
    assert narrate(table.game.events(0))[2:] == ["Seat 0 bids Deed 2 x2.", *bids]
    shown = "Seat 0 shows the Sheriff Deed 2 x2."
    assert narrate(table.game.events(2))[2:] == ["Seat 0 bids 2 cards.", *bids, shown]


def test_a_runner_up_is_called_one():
    players = hand("9 9 9 9 A"), hand("10 10 10 10 A"), hand("K K A A A")
    table = Table(*players, cowboys=True, second_actions=True, bribery="off")
    table.play("take faceup", "steal cows")
    assert question(table.game.view(2)) == "who gets second place at the Prairie"
    story = narrate(table.play("choose +1").game.events())
    assert [told for told in story if "the Town Hall" in told or "the Prairie" in told] == [
        "Seat 1 controls the Town Hall.",
        "Seat 0 is runner-up at the Town Hall.",
        "Seat 2 controls the Prairie.",
        "There is a tie for second place at the Prairie between seat 0 and seat 1.",
        "Seat 0 is runner-up at the Prairie.",
    ]


def test_every_event_and_decision_has_its_words():
    told, asked = set(), set()
    for seed in range(45):
        game, rng = Game(LONG_GAMES[seed % 3], seed), random.Random(seed)
        while not game.is_over:
            if rng.random() < 0.1:
                view = game.view(game.actor)
                assert question(view) in describe(view)
                asked.add(view["decision"]["type"])
            game.step(rng.choice(game.legal_actions()))
        assert "The game is over" in render(game, "ansi", 0)
        narrator = Narrator()
        told |= {event["type"] for event in game.events() if narrator.tell(event)}
    assert told == {event.name.lower() for event in Event}
    for decision in set(DECISION_NAMES) - asked:
        view["decision"]["type"] = decision
        assert question(view)


@pytest.mark.parametrize("edition", ["revised", "classic"])
def test_every_card_has_a_title_and_an_effect_of_its_own(edition):
    described = {(card_title(card), card_effect(card, edition)) for card in CARD_NAMES}
    assert len(described) == len(CARD_NAMES)
    assert ("Equipment 8", "Worth 8 points.") in described
    assert ("Before a roll" in card_effect("cheater", edition)) == (edition == "classic")
