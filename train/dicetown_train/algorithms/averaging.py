"""A moving average of the weights, which leaves out the noise of the last updates."""

import math

from dicetown_agents.policies.layers import Weights


def averaged(average: Weights, weights: Weights, steps: int, total: int, horizon: int) -> Weights:
    """After an update of `steps`. While the `total` is short of the horizon, it is a plain mean."""
    rate = max(1 - math.exp(-steps / horizon), steps / total)
    return {
        name: average[name] + rate * (new - average[name]) if new.dtype.kind == "f" else new
        for name, new in weights.items()
    }
