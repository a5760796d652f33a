"""Intervals over training seeds, which vary far more than one policy's games do."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from dicetown_agents.evaluation.intervals import Z
from dicetown_env.compiler import Array


def variance(lows: Array, highs: Array) -> Array:
    """Of win rates that have these 95% intervals."""
    return ((highs - lows) / (2 * Z)) ** 2


@dataclass(frozen=True)
class Sample:
    """A win rate for each seed. `noise` is the variance that one has from its games alone."""

    rates: Array
    noise: float

    @property
    def mean(self) -> float:
        return float(self.rates.mean())

    @property
    def variance_of_mean(self) -> float:
        """Seeds that happen to agree more closely than their games allow prove nothing."""
        return max(float(self.rates.var(ddof=1)), self.noise) / len(self.rates)

    def interval(self) -> list[float] | None:
        """Student's, at 95%."""
        if len(self.rates) < 2:
            return None
        reach = stats.t.ppf(0.975, len(self.rates) - 1) * self.variance_of_mean**0.5
        return np.clip([self.mean - reach, self.mean + reach], 0, 1).tolist()

    def interval_of_lead(self, other: "Sample") -> list[float] | None:
        """Welch's, at 95%, for this mean less the other."""
        counts = np.array([len(self.rates), len(other.rates)])
        if counts.min() < 2:
            return None
        variances = np.array([self.variance_of_mean, other.variance_of_mean])
        freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
        lead, reach = self.mean - other.mean, stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5
        return np.clip([lead - reach, lead + reach], -1, 1).tolist()
