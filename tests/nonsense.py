"""Observations and masks that no game gives. Uncompiled, an index out of bounds raises."""

import sys

import numpy as np

from asking import answer
from dicetown_agents import load_agent
from dicetown_env import ACTION_NAMES, OBSERVATION, Game, Rules

VERBS = np.array([name.split()[0] for name in ACTION_NAMES])


def nonsense(rng):
    observation = rng.choice([0, 1, rng.random()], OBSERVATION.size, p=rng.dirichlet([1, 1, 1]))
    if rng.random() < 0.9:  # Most must get past the check on the dice.
        field = OBSERVATION.fields["dice"]
        dice = [rng.multinomial(rng.integers(6), [1 / 6] * 6) for _ in range(5)]
        observation[field.start : field.stop] = np.ravel(dice) / 5
    pool = np.flatnonzero(np.isin(VERBS, rng.choice(np.unique(VERBS), rng.integers(1, 3))))
    mask = np.zeros(len(ACTION_NAMES), np.int8)
    mask[rng.choice(pool, rng.integers(1, 33))] = 1
    return observation[None], mask[None]


def answered(bot, cases):
    """How many got a legal answer. The others must be refused."""
    rng, agent, count = np.random.default_rng(0), load_agent(bot), 0
    for _ in range(cases):
        observation, mask = nonsense(rng)
        try:
            action = agent.act(observation, mask)[0]
        except ValueError as error:
            if "not a Dice Town decision" not in str(error):
                raise
        else:
            assert mask[0, action]
            count += 1
    return count


if __name__ == "__main__":
    cases = int(sys.argv[1])
    assert answered("expert", cases) > cases / 2
    game = Game(Rules(players=2), 0)
    game.step(answer(load_agent("search:5"), game, game.actor))
