"""Which gas blows on a simulation, and which of its frames show when."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.job import SAMPLES_PER_FRAME
from ...core.physics.gas_wind.settings import GASES
from ..base import compat, dependencies
from ..base.digests import keys_digest
from ..nodes import playback
from . import simulation

_TIMING = ("Time Offset", "Speed")


def is_gas(obj: bpy.types.Object) -> bool:
    return simulation.is_simulation(obj) and obj.procanim.kind in GASES


def _chosen(obj: bpy.types.Object) -> bpy.types.Object | None:
    return getattr(simulation.stored(obj), "gas", None)


def of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """The simulation's gas, if it names one that is a gas and has not been deleted."""
    gas = _chosen(obj)
    return gas if gas and gas.users_collection and is_gas(gas) else None


def _paths(obj: bpy.types.Object) -> list[str]:
    """The data paths of the inputs in `_TIMING`."""
    modifier = playback.modifier_of(obj)
    return [playback.input_path(modifier, label) for label in _TIMING] if modifier else []


def _timing(obj: bpy.types.Object) -> list[Any]:
    keys = {curve.data_path: keys_digest(curve)[2:] for curve in compat.fcurves(obj)}
    return [keys.get(path) or obj.path_resolve(path) for path in _paths(obj)]


def retiming(obj: bpy.types.Object, gas: bpy.types.Object) -> list[Any]:
    """The gas's Time Offset and Speed as plain values, or nothing if they make no difference.

    They make none to a simulation that plays in the same way: the two stay in step.
    """
    timing = _timing(gas)
    together = simulation.frame_range(obj)[0] == simulation.frame_range(gas)[0]
    if timing in ([], [0, 1]) or (timing == _timing(obj) and (together or timing[1] == 1)):
        return []
    return timing


def clock(obj: bpy.types.Object, gas: bpy.types.Object, frames: np.ndarray) -> np.ndarray:
    """The job's `CLOCK` at some frames."""
    if not retiming(obj, gas):
        return np.column_stack([frames, np.ones_like(frames)])
    times = frames[:, None] + np.array([-1, 0, 1]) / SAMPLES_PER_FRAME
    shown = np.array([[playback.frame_shown(gas, time) for time in row] for row in times.tolist()])
    # The gentler side, so that a cut from one time to another is not taken for a gale.
    paces = np.diff(shown) * SAMPLES_PER_FRAME
    return np.column_stack([shown[:, 1], paces[np.arange(len(paces)), np.abs(paces).argmin(1)]])


def _fault(obj: bpy.types.Object) -> str:
    gas = _chosen(obj)
    if gas is None or gas == obj:
        return ""
    if not is_gas(gas):
        return f"gas '{gas.name}' is not an explosion or snow. Choose one, or clear the setting."
    strips = dependencies.nla_strips(gas)
    curves = [c for strip in strips for c in compat.action_fcurves(strip.action, strip)]
    if {curve.data_path for curve in curves + dependencies.drivers(gas)} & set(_paths(gas)):
        return (
            f"gas '{gas.name}' has a driver or NLA strip on its Time Offset or Speed, "
            "which its wind cannot follow. Give them plain keys."
        )
    return ""


def require_sound(obj: bpy.types.Object) -> None:
    if fault := _fault(obj):
        raise InputError(f"its {fault}")


def notices(obj: bpy.types.Object, felt: bool = True) -> list[str]:
    """`felt` says that something other than its `drag` setting lets the air act on it."""
    if fault := _fault(obj):
        return [f"Its {fault}"]
    gas = of(obj)
    if gas is None or felt:
        return []
    drag = simulation.data_path(obj, simulation.kind_of(obj).setting("drag"))
    if obj.path_resolve(drag) or dependencies.is_animated(obj, drag):
        return []
    return [f"The gas '{gas.name}' acts through Drag, which is 0. Raise Drag under Forces."]
