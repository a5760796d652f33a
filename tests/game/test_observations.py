from itertools import pairwise

import numpy as np
import pytest

from dicetown_env import OBSERVATION, STATE, Game, Rules
from dicetown_env.events import DECISION_NAMES
from playouts import FACES, decisions, games_at_every_decision
from tabletop import Table, hand


@pytest.mark.parametrize("layout", [OBSERVATION, STATE])
def test_the_fields_fill_the_vector(layout):
    fields = list(layout.fields.values())
    assert (fields[0].start, fields[-1].stop) == (0, layout.size)
    assert all(a.stop == b.start for a, b in pairwise(fields))


def test_every_value_of_every_field_decodes_exactly():
    for field in OBSERVATION.fields.values():
        values = np.arange(field.high + 1)
        scaled = values.astype(np.float32) / np.float32(field.high)
        vectors = np.zeros((len(values), OBSERVATION.size), np.float32)
        vectors[:, field.start] = np.sqrt(scaled) if field.root else scaled
        decoded = OBSERVATION.decode(vectors)[field.name]
        assert decoded.shape == (len(values), *field.shape)
        assert np.array_equal(decoded.reshape(len(values), -1)[:, 0], values)


def test_decode_refuses_another_length():
    with pytest.raises(ValueError, match=f"{OBSERVATION.size} values"):
        OBSERVATION.decode(np.zeros(3))


def by_face(dice):
    return [dice.split().count(face) for face in FACES]


def assert_decodes_to_the_table(game, seat):
    observation, truth = game.observe(seat), game.view(None)
    assert observation.dtype == np.float32
    assert 0 <= observation.min() <= observation.max() <= 1
    assert 0 <= game.state().min() <= game.state().max() <= 1
    sight = OBSERVATION.decode(observation)
    players = truth["players"][seat:] + truth["players"][:seat]
    absent = 5 - len(players)
    for key in ("round", "mine", "bank", "stagecoach", "prairie"):
        assert sight[key] == truth[key]
    for key in ("dollars", "nuggets", "herd", "rodeos", "deed_count", "store_count", "placed"):
        assert sight[key].tolist() == [player[key] for player in players] + [0] * absent
    for key in ("bribes_paid", "bribes_taken"):
        assert sight[key][: len(players)].tolist() == [list(p[key].values()) for p in players]
    assert sight["dice"].tolist() == [by_face(p["dice"]) for p in players] + [[0] * 6] * absent
    assert sight["cup"].tolist() == by_face(players[0]["cup"])
    assert sight["deed_row"].tolist() == [*truth["deed_row"], 0, 0, 0][:3]
    assert np.flatnonzero(sight["sheriff"]).tolist() == [(truth["sheriff"] - seat) % len(players)]
    assert sight["points"][0] == game.scores()[seat]
    assert sight["waiting"] == (seat not in game.actors) == (not sight["decision"].any())


@pytest.mark.parametrize("kind", DECISION_NAMES)
def test_an_observation_decodes_to_the_table_counted_from_the_observer(kind):
    for game in games_at_every_decision()[kind]:
        for seat in range(game.rules.players):
            assert_decodes_to_the_table(game, seat)


def test_no_money_is_far_from_one_dollar():
    broke, solvent = (Table(hand(dollars=dollars), hand()).game.observe(0) for dollars in (0, 1))
    assert np.abs(broke - solvent).max() == 1


def test_bribes_are_totalled_for_payer_and_sheriff():
    table = Table(hand("9 K K K A", nuggets=1, cards=["girls"]), hand("9 K K K K"), sheriff=1)
    table.play("offer dollar", "offer dollar", "offer nugget", "offer girls", "pass", "choose +1")
    sight = OBSERVATION.decode(table.game.observe(1))
    assert sight["bribes_paid"][1].tolist() == sight["bribes_taken"][0].tolist() == [2, 1, 1]


def test_the_largest_holdings_and_the_largest_bid_stay_in_the_space():
    rules = {"cowboys": True, "deeds": [8] * 5, "nuggets": 60, "dollars": 20}
    cards = Game(Rules(**rules), 0).position()["store_deck"]
    cards.remove("nervous_joe")
    deeds = sorted([1, 2, 3, 4, 5] * 8)[1:]
    suits = ["spades", "hearts", "diamonds", "clubs"] * 3
    holdings = {"dollars": 103, "nuggets": 60, "herd": 20, "rodeos": 4, "cowboys": suits}
    rich = hand("9 K K K A", cards=cards, deeds=deeds, **holdings)
    game = Table(rich, hand("9 K K K K", dollars=0), bank=0, **rules).game
    while game.actor == 0:
        assert_decodes_to_the_table(game, 0)
        game.step(game.legal_actions()[-1])
    assert OBSERVATION.decode(game.observe(1))["bid_cards"][1] == 39 + 23
    game.step("choose +1")
    assert_decodes_to_the_table(game, 1)


def test_the_latest_possible_round_stays_in_the_space():
    """From the last round that a position may name, one deed a round, and few nuggets dug."""
    rules = {"deeds": [8] * 5, "nuggets": 60, "bribery": "off", "cowboys": True}
    nothing = {"store_deck": [], "cowboy_row": [], "cowboy_deck": [], "deed_row": []}
    game = Table(hand(dollars=0), hand(dollars=0), round=200, bank=0, **nothing, **rules).game
    while not game.is_over:
        legal = game.view(game.actor)["decision"]["legal"]
        game.step(next((action for action in legal if "9" not in action), legal[0]))
    assert game.position()["round"] == OBSERVATION.fields["round"].high
    assert_decodes_to_the_table(game, 0)


def test_observing_changes_nothing():
    watched, unwatched = Game(seed=3), Game(seed=3)
    for _ in zip(decisions(watched), decisions(unwatched), strict=True):
        for seat in range(4):
            watched.observe(seat)
    assert watched.events() == unwatched.events()
