"""The rotation of a body that faces +X, from its heading, pitch and roll."""

from __future__ import annotations

import numpy as np

from ...characters import quaternions


def attitude(heading: np.ndarray, pitch: np.ndarray, roll: np.ndarray | float = 0.0) -> np.ndarray:
    """Return quaternions. A positive pitch is nose up, and a positive roll is to the right."""
    x, y, _ = np.eye(3)
    tilt = quaternions.product(quaternions.about(y, -pitch), quaternions.about(x, roll))
    return quaternions.product(quaternions.yaw(heading), tilt)
