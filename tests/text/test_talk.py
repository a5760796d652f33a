"""Table talk in a game and in its record."""

import json
import pickle
import re
from pathlib import Path

import pytest

from dicetown_env import Game, Rules
from dicetown_env.files import read_json
from dicetown_env.render.narration import narrate
from playouts import decision_of, decisions
from tabletop import Table, miner, sheriff

SAMPLE = Path(__file__).parents[1] / "data/record-format-2.json"


def heard(game, seat):
    return [(event["seat"], event["text"]) for event in game.events(seat) if event["type"] == "say"]


def tie(**options):
    return Table(miner(dollars=2), miner(dollars=2), sheriff(), **options).game


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_words_with_a_sealed_bid_are_heard_once_all_have_bid(order):
    game = tie()
    for seat in order:
        assert [heard(game, anyone) for anyone in (0, 1, 2, None)] == [[]] * 4
        game.say(f"I am {seat}", seat)
    for seat in order:
        assert [heard(game, anyone) for anyone in (0, 1, 2, None)] == [[]] * 4
        game.step("pass", seat)
    assert [heard(game, anyone) for anyone in (0, 1, 2)] == [[(0, "I am 0"), (1, "I am 1")]] * 3
    game.say("So be it")
    game.step("choose +1")
    told = narrate(game.events(1))
    assert told[told.index('Seat 2 says "So be it".') - 1].startswith("Seat 2 settles the tie")


def test_words_with_an_open_bid_are_heard_with_it_even_if_it_closes_by_itself():
    game = tie(bribery="open")
    game.say("Second thoughts")
    game.say("All I have")
    game.step("offer dollar")
    assert heard(game, 1) == []
    game.step("offer dollar")
    assert (game.actor, heard(game, 1)) == (1, [(0, "All I have")])


@pytest.mark.parametrize("bribery", ["sealed", "open", "off"])
def test_talk_changes_nothing_else_and_is_saved(bribery):
    game, silent = (Game(Rules(bribery=bribery, nuggets=10), 3) for _ in range(2))
    for actor, _ in zip(decisions(game), decisions(silent), strict=True):
        if decision_of(game, actor) in ("bid", "tie"):
            game.say(f"Line {len(game.events())} \N{COW}")
        assert (game.observe(actor) == silent.observe(actor)).all()
        assert game.view(None) == silent.view(None)
    assert heard(game, 0)
    assert [event for event in game.events() if event["type"] != "say"] == silent.events()
    record = json.loads(json.dumps(game.record()))
    assert (record["format"], silent.record()["format"]) == (2, 1)
    assert "talk" not in silent.record()
    for copy in (Game.from_record(record), game.copy(), pickle.loads(pickle.dumps(game))):
        assert (copy.record(), copy.events(1)) == (record, game.events(1))


def test_a_copy_talks_alone():
    game = tie()
    game.copy().say("Only here")
    assert "talk" not in game.record()


def test_a_record_of_format_2_still_replays_whole_or_cut_short():
    record = read_json(SAMPLE)
    game = Game.from_record(record)
    assert game.is_over
    assert sorted(heard(game, 0)) == sorted((seat, text) for _, seat, text in record["talk"])
    assert heard(Game.from_record(record | {"actions": record["actions"][:2]}), 0) == []


@pytest.mark.parametrize(
    ("talk", "named"),
    [
        ("hello", "talk must be a list"),
        ([[0, "hi"]], "talk[0] must be [index, seat, text]"),
        ([[-1, 0, "hi"]], "the index of talk[0]"),
        ([[0, 7, "hi"]], "seat must be"),
        ([[0, 2, "hi"]], "the talk before actions[0]: seat 2 may talk only while"),
        *(([[0, 0, text]], "one line of") for text in ("", "a\nb", "\x1b[2J", "a" * 161, 5)),
    ],
)
def test_bad_talk_in_a_record_names_the_cause(talk, named):
    with pytest.raises(ValueError, match=re.escape(named)):
        Game.from_record(tie().record() | {"format": 2, "talk": talk})


def test_nobody_talks_outside_a_tie():
    with pytest.raises(ValueError, match="only while it bids or settles a tie"):
        Game(seed=0).say("Nice dice")
