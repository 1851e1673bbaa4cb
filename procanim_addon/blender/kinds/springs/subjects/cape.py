"""A cape on a running figure."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts
from . import fabrics, figure, running

#: Down the cape: the share of its length, its height, how far it stands off behind and to the
#: side, and the degrees that it reaches round from the spine.
_CUT = np.array(
    [
        (0.0, 1.555, 0.075, 0.078, 125),
        (0.05, 1.535, 0.115, 0.15, 100),
        (0.11, 1.485, 0.16, 0.25, 74),
        (0.25, 1.33, 0.25, 0.38, 64),
        (1.0, 0.3, 0.7, 0.9, 66),
    ]
)


def make(obj: bpy.types.Object, _: Values) -> None:
    u, v = parts.uv_grid(38, 31)
    z, behind, aside, reach = (np.interp(v, _CUT[:, 0], column) for column in _CUT.T[1:])
    angle, pleats = np.radians(reach) * (2 * u - 1), 1 + 0.06 * v**0.5 * np.cos(10 * np.pi * u)
    parts.sheet(obj, -behind * pleats * np.cos(angle), aside * pleats * np.sin(angle), z)
    parts.add_group(obj, parts.PINS, v < 0.07)
    # Snug on the shoulders and free at the hem, so that it can never fly over the head.
    parts.add_group(obj, parts.LIMITS, np.clip(1.2 * v - 0.08, 0, 1) ** 1.2)
    parts.add_group(obj, "Chest", np.ones_like(v))
    fabrics.dress(obj, "cloak")
    parts.subdivide(obj, 2)

    rig, body = figure.add(obj)
    running.animate(rig)
    figure.bind(obj, rig)
    parts.collider(body, "mesh", friction=0.2)
