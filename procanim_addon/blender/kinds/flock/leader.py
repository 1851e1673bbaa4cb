"""Turns a leader path into ordinary keyframes on an empty."""

from __future__ import annotations

from numbers import Real

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.settings import LAST_FRAME
from ....core.curves.splines import Style, short_way_signs, spline
from ....core.solvers.flock.leader_file import LeaderPath
from ...base import compat, timeline, units
from ...curves.keys import write_chain
from ...scene.simulation import frame_rate

_MAX_KEYS = 500_000
#: Blender merges keys up to 0.01 frames apart; the rest is a margin for its rounding.
_MIN_GAP = 0.0101


def new_leader(
    path: LeaderPath, loops: int, scene: bpy.types.Scene, name: str, *, endless: bool = False
) -> bpy.types.Object:
    """Add an empty that flies the path. A refused request leaves nothing behind."""
    _key_frames(path, loops, scene, endless=endless)
    leader = bpy.data.objects.new(name, None)
    leader.empty_display_type = "SPHERE" if path.rotations is None else "ARROWS"
    leader.empty_display_size /= units.scale(scene)
    scene.collection.objects.link(leader)
    key_path(leader, path, loops, scene, endless=endless)
    return leader


def key_path(
    obj: bpy.types.Object,
    path: LeaderPath,
    loops: int,
    scene: bpy.types.Scene,
    *,
    endless: bool = False,
) -> None:
    """Key `loops` loops from the scene's first frame and then hold, or one that repeats forever."""
    frames = _key_frames(path, loops, scene, endless=endless)
    # A full turn negates a quaternion, so only an even number of loops is sure to be periodic.
    keyed = 1 if endless else int(loops)
    laps = keyed + keyed % 2
    lap_frames = _frames(path, laps, scene)
    period = lap_frames[-1] - lap_frames[0]
    keys = np.arange(len(lap_frames)) % (len(path.times) - 1)
    channels = {"location": path.positions[keys] / units.scale(scene)}
    if path.rotations is not None:
        obj.rotation_mode = "QUATERNION"
        channels["rotation_quaternion"] = (
            path.rotations[keys] * short_way_signs(path.rotations[keys])[:, None]
        )
    count = len(frames)
    for data_path, values in channels.items():
        setattr(obj, data_path, values[0])
        for index, column in enumerate(values.T):
            points = np.column_stack([lap_frames, column])
            chain = spline(points, Style("catmull_rom", period=period))[:count]
            curve = compat.ensure_fcurve(obj, data_path, index)
            write_chain(curve, chain)
            curve.id_data.update_tag(refresh={"TIME"})
            curve.extrapolation = "CONSTANT"
            for modifier in list(curve.modifiers):
                curve.modifiers.remove(modifier)
            if endless:
                curve.modifiers.new("CYCLES")


def _key_frames(
    path: LeaderPath, loops: int, scene: bpy.types.Scene, *, endless: bool = False
) -> np.ndarray:
    """Return the frame of every key. Raise InputError if Blender could not hold them."""
    if isinstance(loops, bool) or not isinstance(loops, Real) or loops < 1 or loops % 1 != 0:
        raise InputError(f"Loops must be a whole number, 1 or more, not {loops!r}.")
    loops = 1 if endless else int(loops)
    segments = len(path.times) - 1
    if loops * segments > _MAX_KEYS:
        raise InputError(
            f"The leader path would need {loops * segments + 1:,} keys, and the limit is "
            f"{_MAX_KEYS:,}. Use fewer loops or a path with fewer keys."
        )
    frames = _frames(path, loops, scene)
    if frames[-1] > LAST_FRAME:
        raise InputError(
            f"The leader path would end at frame {frames[-1]:,.0f}, and Blender stops at "
            f"{LAST_FRAME:,}. Use fewer loops, and check that its times are in seconds."
        )
    for crowded in np.flatnonzero(np.diff(frames.astype(np.float32)) < _MIN_GAP):
        first, second = path.times[crowded % segments :][:2]
        raise InputError(
            f"The leader path's keys at {first:.12g} s and {second:.12g} s are too close for "
            f"Blender to hold apart at frame {frames[crowded]:,.0f}. Space them further, or "
            "remove one."
        )
    return frames


def _frames(path: LeaderPath, loops: int, scene: bpy.types.Scene) -> np.ndarray:
    times = path.times - path.times[0]
    loop, key = np.divmod(np.arange(loops * (len(times) - 1) + 1), len(times) - 1)
    fps = frame_rate(scene)
    return timeline.start(scene) + (loop * times[-1] + times[key]) * fps
