"""What the `hands` network is told: odds that come true, and rivals in order of points."""

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.policies import features
from dicetown_agents.policies.features import ACTION_RECORD, TABLE_RECORD, describe
from dicetown_env import OBSERVATION, Batch, Game, Rules
from dicetown_env.core.agenda import Decision
from dicetown_env.core.dice import POKER_RANK, SET_COUNTS
from dicetown_env.core.state import Location


def described(observations, masks):
    decisions = describe(observations, masks)
    return decisions, decisions.action_features.view(ACTION_RECORD)[:, 0]


def test_in_town_the_odds_are_certainties():
    batch, bot = Batch(Rules(players=5, cowboys=True, straights=True), 2000), load_agent("random")
    for _ in range(60):
        batch.step(bot.act(batch.observations, batch.masks))
    seen = OBSERVATION.decode(batch.observations)
    rows = np.flatnonzero(seen["location"][:, Location.GOLD_MINE])
    decisions, named = described(batch.observations[rows], batch.masks[rows])
    named, dice = named[decisions.legal.starts], seen["dice"][rows]
    own, best = dice[:, 0], dice[:, 1:].max(axis=1)
    assert len(rows) > 30
    assert named["wins"] / 2 == pytest.approx((own > best) * 1.0, abs=1e-4)
    assert named["ties"] / 2 == pytest.approx(((own == best) & (own > 0)) * 1.0, abs=1e-4)
    ranks = POKER_RANK[1, (dice[:, :, None] == SET_COUNTS).all(axis=3).argmax(axis=2)]
    beaten = (1 + np.sign(ranks[:, :1] - ranks[:, 1:])) / 2
    assert named["town_hall"][:, 0] / 2 == pytest.approx(beaten.prod(axis=1), abs=0.01)

    # Among the rivals alone, whose order has changed.
    level = (1 + np.sign(dice[:, 1:] - np.sort(dice[:, 1:], axis=1)[:, -2:-1])) / 2
    shares = level * (dice[:, 1:] == best[:, None]) * (best[:, None] > 0)
    compared = decisions.table_features.view(TABLE_RECORD)[:, 0]["compared"]
    favourites = np.sort(compared["favourite"][..., :-1], axis=1)
    assert favourites == pytest.approx(np.sort(shares, axis=1), abs=1e-4)


def test_keeping_more_of_a_face_raises_its_odds_and_the_price():
    batch = Batch(size=300)
    decisions, named = described(batch.observations, batch.masks)
    kings = named["at_least"][:, 4].sum(axis=1)
    chances = [named["wins"][kings == count, 4].mean() / 2 for count in range(4)]
    assert chances == sorted(chances)
    assert chances[0] < 0.2 < 0.6 < chances[3]
    assert (2 * named["price"] == abs(named["size"].sum(axis=1) - 1)).all()
    cup = OBSERVATION.fields["cup"]
    assert not decisions.table_features[:, cup.start : cup.stop].any()


def test_a_table_looks_the_same_wherever_the_rivals_sit():
    game, bot = Game(seed=4), load_agent("expert")
    while True:
        observation, mask = game.observe(game.actor)[None], game.action_mask()[None]
        seen = OBSERVATION.decode(observation[0])
        apart = np.diff(np.sort(seen["points"][1:4])).min() > 2  # Level rivals keep their order.
        if seen["decision"][Decision.SALOON_VICTIM] and len(game.legal_actions()) == 3 and apart:
            break
        game.step(int(bot.act(observation, mask)[0]))
    swapped = observation.copy()
    for name, field in OBSERVATION.fields.items():
        if field.shape[:1] == (5,) and not name.endswith(("_deeds", "deeds_gone")):
            by_seat = swapped[0, field.start : field.stop].reshape(5, -1)
            by_seat[[1, 3]] = by_seat[[3, 1]]
    (first, _), (second, _) = described(observation, mask), described(swapped, mask)
    assert (swapped != observation).any()
    assert first.table_features == pytest.approx(second.table_features, abs=1e-5)
    assert first.action_features == pytest.approx(second.action_features[::-1], abs=1e-5)
    assert first.action_kinds.tolist() == second.action_kinds[::-1].tolist()


def test_the_spans_name_every_column_once():
    batch = Batch(size=4)
    found = describe(batch.observations, batch.masks)
    for spans, array in (
        (features.TABLE_SPANS, found.table_features),
        (features.ACTION_SPANS, found.action_features),
    ):
        columns = np.arange(array.shape[1])
        assert (np.concatenate([columns[span] for span in spans.values()]) == columns).all()
    assert (found.table_features[:, features.TABLE_SPANS["pace"]] == 1).all()
    assert np.array_equal((found.legal.rows, found.legal.actions), batch.masks.nonzero())
