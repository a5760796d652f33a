"""Drawing an action from logits, with a decision's key for its luck."""

import numpy as np

from dicetown_env.compiler import Array, kernel
from dicetown_env.core.luck import scramble

_UNIT = 2.0**-53


@kernel(nogil=True)
def _sample(legal: Array, logits: Array, keys: Array, columns: Array, log_chances: Array) -> None:
    weights = np.empty(legal.shape[1])
    for row in range(len(legal)):
        count, top = 0, -np.inf
        while count < legal.shape[1] and legal[row, count] >= 0:
            top = max(top, logits[row, count])
            count += 1
        total = 0.0
        for column in range(count):
            total += np.exp(logits[row, column] - top)
            weights[column] = total
        target = float(scramble(keys[row]) >> np.uint64(11)) * _UNIT * total
        column = 0
        while column < count - 1 and weights[column] <= target:
            column += 1
        columns[row], log_chances[row] = column, logits[row, column] - top - np.log(total)


def sample(legal: Array, logits: Array, keys: Array) -> tuple[Array, Array]:
    """The column drawn in each row, and the log of its chance. Padding (-1) is never drawn."""
    columns, log_chances = np.empty(len(legal), np.int64), np.empty(len(legal), np.float32)
    _sample(legal, np.ascontiguousarray(logits, np.float32), keys, columns, log_chances)
    return columns, log_chances
