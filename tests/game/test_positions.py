import json
import re

import numpy as np
import pytest

from dicetown_env import Game, Rules
from dicetown_env.events import DECISION_NAMES
from playouts import busy_position, games_at_every_decision
from tabletop import Table, hand, miner, sheriff


def start(**keys):
    return Game.from_position(keys).position()


def test_an_empty_position_is_the_set_up():
    assert Game.from_position({}, seed=3).position() == Game(Rules(), seed=3).position()


def test_a_position_gives_every_key_with_dice_low_to_high():
    position = Table(hand("A 9", cup="K 10 K"), hand(cup="9 9 9 9 9")).game.position()
    assert " ".join(sorted(position)) == (
        "bank cowboy_deck cowboy_discards cowboy_row deed_deck deed_row elixir_deck "
        "elixir_discards elixir_row mine players prairie rodeos round rules sheriff stagecoach "
        "store_deck store_discards"
    )
    assert position["players"][0] == {
        "dollars": 8,
        "nuggets": 0,
        "dice": "9 A",
        "cup": "10 K K",
        "herd": 0,
        "rodeos": 0,
    } | {key: [] for key in ("deeds", "cards", "protected", "branded", "cowboys")}


def test_a_position_at_a_keep_comes_back_exactly():
    for game in games_at_every_decision()["keep"]:
        position = json.loads(json.dumps(game.position()))
        assert Game.from_position(position, seed=9).position() == position


@pytest.mark.parametrize("kind", DECISION_NAMES)
def test_a_position_taken_at_any_decision_can_be_played(kind):
    for game in games_at_every_decision()[kind]:
        position = game.position()
        if position["deed_row"] or position["deed_deck"]:
            assert Game.from_position(position).rules == game.rules


def test_cards_being_chosen_from_go_back_on_their_deck():
    table = Table(hand("J J K K K"), sheriff(), store_deck=["brute", "girls", "wanted"])
    assert table["store_deck"] == ["brute", "girls", "wanted"]


def test_omitted_supplies_are_the_set_up_less_what_players_hold():
    holder = {"nuggets": 4, "herd": 3, "branded": [2], "rodeos": 1}
    position = start(rules={"cowboys": True}, players=[holder, {}])
    assert [position[key] for key in ("mine", "prairie", "rodeos")] == [26, 15, 3]


def test_omitted_rows_and_decks_are_dealt_from_the_cards_placed_nowhere():
    players = [{"deeds": [5], "cards": ["girls"]}, {"protected": [1]}]
    position = start(rules={"deeds": [1] * 5}, players=players, store_discards=["brute"])
    assert (sorted(position["deed_row"]), position["deed_deck"]) == ([2, 3, 4], [])
    assert [position["store_deck"].count(card) for card in ("girls", "brute")] == [0, 1]


def test_a_given_deck_puts_the_rest_of_its_kind_out_of_the_game():
    position = start(deed_deck=[5, 1], store_deck=["girls"])
    assert (position["deed_deck"], len(position["deed_row"])) == ([5, 1], 3)
    assert (position["store_deck"], position["store_discards"]) == (["girls"], [])


def test_nobody_starts_with_card_memory():
    position = {"players": [{"deeds": [5], "cards": ["girls"]}, {}], "store_discards": ["brute"]}
    view = Game.from_position(position).view(1)
    other = view["players"][0]
    assert other["deeds"] == other["cards"] == view["store_discards"] == []
    assert (other["deed_count"], other["store_count"]) == (1, 1)


def test_play_starts_in_town_at_the_keep_or_before_the_roll():
    Table(miner(cards=["dynamite"]), sheriff()).offers(0, "dynamite")
    Table(hand("9 9 9 9", cup="A"), hand("9 9 9 9", cup="K")).asks(1, "keep none", "keep K")
    assert len(Table(hand("9 9"), hand("K")).events("roll")) == 2


def test_with_no_decision_left_the_game_is_over_at_once():
    assert Table(miner(), sheriff(), mine=1).game.is_over


def test_a_position_may_hold_numpy_values_and_is_not_changed_or_kept():
    position = busy_position(1) | {"bank": np.int64(2), "deed_row": np.array([], int)}
    players = json.dumps(position["players"])
    game = Game.from_position(position)
    assert json.dumps(position["players"]) == players
    position["players"].clear()
    assert Game.from_record(json.loads(json.dumps(game.record()))).position() == game.position()


def first(**holdings):
    return {"players": [holdings, {}]}


COWBOYS = {"rules": {"cowboys": True}}


@pytest.mark.parametrize(
    ("position", "named"),
    [
        ([], "position must be a mapping"),
        ({"bnak": 3}, "'bnak' (did you mean 'bank'?)"),
        (first(money=3), "players[0] has an unknown key 'money'"),
        ({"rules": {"player": 2}}, "'player'"),
        ({"rules": {"players": 3}} | first(), "players must list all 3"),
        ({"players": [{}] * 6}, "players must be a list of at most 5"),
        (first(dice="9 9 9 9 9 9"), "players[0].dice"),
        (first(dice="8"), "players[0].dice"),
        (first(dice=["9"]), "players[0].dice"),
        (first(cup="9 9 9 9 9"), "players[1].cup"),
        (first(dice="9", cup="9 9 9 9 9"), "players[0].cup"),
        (first(cards=["brute"] * 3), "players[0].cards has one brute too many"),
        (first(cards=["nervous_joe"]), "players[0].cards cannot hold nervous_joe"),
        (first(cards=["lasso"]), "players[0].cards has one lasso too many"),
        (first(cards=["wealth"]), "players[0].cards must be one of"),
        (first(deeds=[6]), "players[0].deeds"),
        (first(deeds=[5] * 3, protected=[5] * 2), "players[0].protected"),
        (first(branded=[1]), "players[0].branded"),
        (first(herd=1), "players[0].herd"),
        (first(dollars=-1), "players[0].dollars"),
        (first(dollars=93), "dollars make 104; the most is 103"),
        (first(nuggets=31) | {"mine": 30}, "mine and players' nuggets make 61"),
        (COWBOYS | first(herd=1) | {"prairie": 20}, "prairie"),
        (COWBOYS | first(rodeos=1) | {"rodeos": 4}, "rodeos"),
        (COWBOYS | {"deed_row": [1, 2]}, "deed_row has room for 1"),
        ({"elixir_row": ["wealth", "charm", "power"]}, "elixir_row has room for 2"),
        ({"rules": {"edition": "classic"}, "elixir_row": ["wealth"]}, "elixir_row"),
        ({"deed_row": [], "deed_deck": []}, "deed_row and deed_deck have no deed left"),
        ({"store_deck": ["girls"] * 10**6}, "store_deck must be a list of at most 40"),
        ({"sheriff": 4}, "sheriff"),
        ({"round": 0}, "round"),
        ({"round": 201}, "round must be a whole number from 1 to 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impossible_position_names_the_key(position, named):
    with pytest.raises(ValueError, match=re.escape(named)):
        Game.from_position(position)
