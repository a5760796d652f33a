"""Which options of a decision are worth playing out, and what is believed of them beforehand.

Values are chances of winning. The constants are rounded from playouts of the champion's decisions.
"""

from typing import NamedTuple

import numpy as np

from dicetown_agents.search.bids import whole_bids
from dicetown_env import OBSERVATION
from dicetown_env.compiler import Array
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import Deck
from dicetown_env.core.state import DEED_ROW, Location

_MOST_OPTIONS = 5
# An option pays for each nat by which the policy finds it less likely than its favourite.
_PENALTY, _MOST_NATS, _BID_NATS = 0.002, 8.0, 2.0
_ROLLING_WORK = 4  # A playout from a roll takes about so many times as long as one from the town.

# A Prior's error and noise at even chances: early, near the end, and in what may be the last round.
_OF_KEEPS = (0.008, 0.065), (0.017, 0.16), (0.027, 0.38)
_OF_OTHERS = (0.045, 0.035), (0.08, 0.08), (0.18, 0.3)
_NEAR = 6  # Deeds, or nuggets in the mine.


class Prior(NamedTuple):
    options: list[tuple[int, ...]]  # Each is an action, or a whole bid.
    values: Array  # The critic's.
    penalties: Array
    error: float  # How far the critic tends to misjudge one option's lead over another.
    noise: float  # How much that lead tends to vary from world to world.
    work: int  # What a playout is likely to take from the budget.


def prior_of(observation: Array, legal: Array, probabilities: Array, values: Array) -> Prior:
    """`probabilities` and `values` are those of the `legal` actions."""
    seen = OBSERVATION.decode(observation)
    nats = -np.log(np.maximum(probabilities / probabilities.max(), np.exp(-_MOST_NATS)))
    order = np.argsort(_PENALTY * nats - values, kind="stable")
    chosen, bids = order[:_MOST_OPTIONS], []
    if seen["decision"][Decision.BID]:
        chosen, bids = np.unique([order[0], 0]), whole_bids(seen, legal)  # 0 is `pass`.
        nats = np.minimum(nats, _BID_NATS)
    options = [*zip(legal[chosen].tolist()), *bids]
    nats = np.r_[nats[chosen], [_BID_NATS] * len(bids)]
    values = np.r_[values[chosen], [values[order[0]]] * len(bids)]
    work = 1 if seen["location"].any() else _ROLLING_WORK
    return Prior(options, values, _PENALTY * nats, *_uncertainty(seen, values[0]), work)


def _uncertainty(seen: dict[str, Array], value: float) -> tuple[float, float]:
    """Both grow towards the end, and shrink in a game that is all but decided."""
    deeds = seen["deck_sizes"][Deck.DEED] + np.count_nonzero(seen["deed_row"])
    takeable = 0 if seen["location"][Location.TOWN_HALL + 1 :].any() else DEED_ROW
    may_end = deeds <= takeable or seen["mine"] <= (0 if seen["location"][1:].any() else 3)
    stage = 2 if may_end else int(min(deeds, seen["mine"]) <= _NEAR)
    error, noise = (_OF_KEEPS if seen["decision"][Decision.KEEP] else _OF_OTHERS)[stage]
    chance = min(max(value, 0.03), 0.9)
    stakes = 2 * np.sqrt(chance * (1 - chance))
    return stakes * error, stakes * noise
