"""Writing whole F-curves at once."""

from __future__ import annotations

import bpy
import numpy as np

from ..core.errors import InputError
from . import compat

#: The last frame that a scene can reach.
MAX_FRAME = 1_048_574
#: Blender merges keys up to 0.01 frames apart; the rest is a margin for its rounding.
_MIN_GAP = 0.0101


def first_crowded(frames: np.ndarray) -> int | None:
    """The index of the first key that Blender, in float32, could not hold apart from the next."""
    crowded = np.flatnonzero(np.diff(frames.astype(np.float32)) < _MIN_GAP)
    return int(crowded[0]) if crowded.size else None


def write_curve(
    id_block: bpy.types.ID,
    data_path: str,
    index: int,
    points: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> bpy.types.FCurve:
    """Replace a channel's keys by Bézier keys with free handles; arrays are (frame, value) rows."""
    crowded = first_crowded(points[:, 0])
    if crowded is not None:
        raise InputError(
            f"'{id_block.name}' would get {data_path} keys at frame {points[crowded, 0]:g} that "
            "are too close for Blender to hold apart. Space them further, or remove one."
        )
    curve = compat.ensure_fcurve(id_block, data_path, index)
    keys = curve.keyframe_points
    keys.clear()
    keys.add(len(points))
    for name, choice in (
        ("interpolation", "BEZIER"),
        ("handle_left_type", "FREE"),
        ("handle_right_type", "FREE"),
    ):
        code = bpy.types.Keyframe.bl_rna.properties[name].enum_items[choice].value
        keys.foreach_set(name, np.full(len(points), code, dtype=np.int32))
    for name, values in (("co", points), ("handle_left", left), ("handle_right", right)):
        keys.foreach_set(name, values.astype(np.float32).ravel())
    curve.update()
    # foreach_set tells nobody, so the scene would go on playing its copy of the old keys.
    curve.id_data.update_tag()
    id_block.update_tag()
    return curve
