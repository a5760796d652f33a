"""A policy's value is that of legal play, and of the true result once the game is over."""

from pathlib import Path

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.policies.values import is_over, with_masks
from dicetown_env import OBSERVATION, Batch, Game, InputError, Rules
from dicetown_env.core.agenda import Decision


def test_values_need_no_masks_at_any_kind_of_decision():
    rules = [
        Rules(cowboys=True, second_actions=True),
        Rules(cowboys=True, players=5, bribery="open"),
        Rules(edition="classic", players=3),
        Rules(players=2, nuggets=1, dollars=0),  # It often ends in a tie.
    ]
    batch, bot, found = Batch(rules * 64), load_agent("random"), {}
    for _ in range(900):
        assert (with_masks(batch.observations, None)[1] == batch.masks).all()
        seen = OBSERVATION.decode(batch.observations)
        for row, kind in zip(*seen["decision"].nonzero(), strict=True):
            found[kind] = batch.observations[row].copy(), batch.masks[row].copy()
        assert not is_over(seen)[seen["decision"][:, Decision.WINNER] == 0].any()
        batch.step(bot.act(batch.observations, batch.masks))
    assert found.keys() == set(Decision)
    observations, masks = map(np.stack, zip(*found.values(), strict=True))
    champion = load_agent("champion-v1")
    assert (champion.values(observations) == champion.values(observations, masks)).all()


@pytest.mark.parametrize("field", ["cup", "dice"])
@pytest.mark.parametrize("value", [1, 9, np.nan])
def test_a_made_up_observation_has_no_value(field, value):
    observations, columns = Batch(size=3).observations.copy(), OBSERVATION.fields[field]
    observations[1, columns.start : columns.stop] = value
    with pytest.raises(InputError, match="row 1 is not a Dice Town decision"):
        load_agent("champion").values(observations)


@pytest.mark.parametrize("players", [2, 3, 5])
def test_a_finished_game_is_worth_its_result(players):
    plain = load_agent(Path(__file__).parents[1] / "data" / "run-1-sb3")
    for seed in range(3):
        game = Game(Rules(players=players, cowboys=True, nuggets=10), seed)
        while game.actor is not None:
            game.step(game.legal_actions()[-1])
        observations = np.stack([game.observe(seat) for seat in range(players)])
        result = np.where(np.arange(players) == game.winner, 1, -1 / (players - 1))
        assert load_agent("champion").values(observations) == pytest.approx(result)
        assert not plain.values(observations).any()
