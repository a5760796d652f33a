"""Gymnasium spaces. Each call makes a new one, as a space has its own random generator."""

import numpy as np
from gymnasium import spaces

from dicetown_env.core.actions import ACTIONS
from dicetown_env.encoding.layout import Layout
from dicetown_env.encoding.sight import OBSERVATION


def vector_space(layout: Layout = OBSERVATION) -> spaces.Box:
    return spaces.Box(0, 1, (layout.size,), np.float32)


def masked_vector_space() -> spaces.Dict:
    return spaces.Dict(
        observation=vector_space(), action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8)
    )
