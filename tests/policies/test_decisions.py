"""What the `hands` network is told: odds that come true, and rivals in order of points."""

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.policies.decisions import describe, legal_actions
from dicetown_agents.policies.features import FEATURE_RECORD
from dicetown_agents.policies.moves import TRAIT_RECORD
from dicetown_env import OBSERVATION, Batch, Game, Rules
from dicetown_env.core.agenda import Decision
from dicetown_env.core.dice import POKER_RANK, SET_COUNTS
from dicetown_env.core.state import Location


def described(observations, masks):
    decisions = describe(observations, legal_actions(observations, masks))
    return decisions, decisions.traits.view(TRAIT_RECORD)[:, 0]


def test_in_town_the_odds_are_certainties():
    batch, bot = Batch(Rules(players=5, cowboys=True, straights=True), 2000), load_agent("random")
    for _ in range(60):
        batch.step(bot.act(batch.observations, batch.masks))
    seen = OBSERVATION.decode(batch.observations)
    rows = np.flatnonzero(seen["location"][:, Location.GOLD_MINE])
    decisions, traits = described(batch.observations[rows], batch.masks[rows])
    traits, dice = traits[decisions.firsts()], seen["dice"][rows]
    own, best = dice[:, 0], dice[:, 1:].max(axis=1)
    assert len(rows) > 30
    assert traits["wins"] / 2 == pytest.approx((own > best) * 1.0, abs=1e-4)
    assert traits["ties"] / 2 == pytest.approx(((own == best) & (own > 0)) * 1.0, abs=1e-4)
    ranks = POKER_RANK[1, (dice[:, :, None] == SET_COUNTS).all(axis=3).argmax(axis=2)]
    beaten = (1 + np.sign(ranks[:, :1] - ranks[:, 1:])) / 2
    assert traits["town_hall"][:, 0] / 2 == pytest.approx(beaten.prod(axis=1), abs=0.01)

    # Among the rivals alone, whose order has changed.
    level = (1 + np.sign(dice[:, 1:] - np.sort(dice[:, 1:], axis=1)[:, -2:-1])) / 2
    shares = level * (dice[:, 1:] == best[:, None]) * (best[:, None] > 0)
    compared = decisions.features.view(FEATURE_RECORD)[:, 0]["compared"]
    favourites = np.sort(compared["favourite"][..., :-1], axis=1)
    assert favourites == pytest.approx(np.sort(shares, axis=1), abs=1e-4)


def test_keeping_more_of_a_face_raises_its_odds_and_the_price():
    batch = Batch(size=300)
    decisions, traits = described(batch.observations, batch.masks)
    kings = traits["at_least"][:, 4].sum(axis=1)
    chances = [traits["wins"][kings == count, 4].mean() / 2 for count in range(4)]
    assert chances == sorted(chances)
    assert chances[0] < 0.2 < 0.6 < chances[3]
    assert (2 * traits["price"] == abs(traits["size"].sum(axis=1) - 1)).all()
    cup = OBSERVATION.fields["cup"]
    assert not decisions.features[:, cup.start : cup.stop].any()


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
    assert first.features == pytest.approx(second.features, abs=1e-5)
    assert first.traits == pytest.approx(second.traits[::-1], abs=1e-5)
    assert first.outputs.tolist() == second.outputs[::-1].tolist()
