"""Turns the Wind fields that are the same everywhere into the wind outside a gas. No Numba here.

The whole air then moves, as in a real wind, wherever the window is.
"""

from __future__ import annotations

import numpy as np

from ...base.job import SETTING, Chunk
from .. import field_layout as layout
from ..gas.domain import Domain

#: Animated, (s, n) bool: which fields are part of the wind.
IS_STEADY = "field.is_steady"
#: Animated, (s, 3): the force of those, in the world, that a closed side keeps from being wind.
BLOCKED = "field.blocked"
_TINY = 1e-12


def with_steady_wind(inputs: Chunk, domain: Domain) -> Chunk:
    """Return the chunk with those fields added to its `wind` setting, and the arrays above."""
    if layout.CHOICES not in inputs.job.static:
        return inputs
    menu = dict(zip(layout.MENUS, inputs.job.static[layout.CHOICES].T, strict=True))
    columns = np.moveaxis(inputs.arrays[layout.VALUES], 2, 0)
    value = dict(zip(layout.NUMBERS + layout.SWITCHES, columns, strict=True))
    radial = (value["radial_falloff"] != 0) | (value["use_radial_max"] != 0)
    fades = (value["falloff_power"] != 0) | (value["use_max_distance"] != 0)
    fades |= radial & (menu["falloff_type"] != layout.SPHERE)
    steady = (menu["type"] == layout.WIND) & (menu["z_direction"] == layout.BOTH) & ~fades

    axes = inputs.arrays[layout.POSES][:, :, 1]
    axes = axes / np.maximum(np.linalg.norm(axes, axis=2, keepdims=True), _TINY)
    strengths = value["strength"] * (steady & (value["apply_to_location"] != 0))
    force = np.einsum("sn,sna->sa", strengths, axes)
    force *= np.reshape(inputs.setting("field_weight"), (-1, 1))
    whole = domain.whole
    free = (whole.direction(force) * whole.open.all(axis=1)) @ whole.to_world[:3, :3].T
    wind = free / np.sqrt(np.maximum(np.linalg.norm(force, axis=1, keepdims=True), _TINY))
    added = {SETTING + "wind": wind + inputs.setting("wind"), IS_STEADY: steady}
    return Chunk(inputs.job, inputs.index, inputs.arrays | added | {BLOCKED: force - free})


def first_wind(first: Chunk) -> np.ndarray:
    """Return the wind at the job's first frame, from a chunk that `with_steady_wind` returned."""
    is_added = IS_STEADY in first.arrays
    return first.arrays[SETTING + "wind"][0] if is_added else np.array(first.job.settings["wind"])
