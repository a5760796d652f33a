"""Ratings from finishing places, by OpenSkill's Plackett-Luce model."""

from typing import NamedTuple

import numpy as np

from dicetown_env.compiler import Array


class Rating(NamedTuple):
    mu: float
    sigma: float


def ratings(seating: Array, ranks: Array, agents: int) -> list[Rating]:
    """`seating` and `ranks` have a row for each game. The mean rating is 25.

    The library's defaults follow people, whose skill drifts, and so favour the latest games. Our
    agents do not change: with no drift (tau) and no damping (gamma), every game counts alike.
    """
    from openskill.models import PlackettLuce

    model = PlackettLuce(tau=0, gamma=lambda *_: 1.0)
    mu, sigma = [model.mu] * agents, [model.sigma] * agents
    for table, places in zip(seating.tolist(), ranks.tolist(), strict=True):
        before = [[model.rating(mu[agent], sigma[agent])] for agent in table]
        # An agent in several seats is rated in each, and takes the sum of the changes.
        for agent, [old], [new] in zip(table, before, model.rate(before, places), strict=True):
            mu[agent] += new.mu - old.mu
            sigma[agent] *= new.sigma / old.sigma
    shift = model.mu - float(np.mean(mu))
    return [Rating(each + shift, spread) for each, spread in zip(mu, sigma, strict=True)]
