"""Finds the gas that blows on a simulation, and which of its frames show when."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.job import SAMPLES_PER_FRAME
from ...core.solvers.kind import Product
from ..base import dependencies
from ..nodes import playback
from . import retiming, simulation
from .products import provides


def _chosen(obj: bpy.types.Object) -> bpy.types.Object | None:
    return getattr(simulation.stored(obj), "gas", None)


def of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the simulation's gas, if it names one that gives wind and has not been deleted."""
    gas = _chosen(obj)
    return gas if gas and gas.users_collection and provides(gas, Product.WIND) else None


def clock(obj: bpy.types.Object, gas: bpy.types.Object, frames: np.ndarray) -> np.ndarray:
    """Return the job's `CLOCK` at some frames: the gas's frame, and how fast that advances."""
    if not retiming.relative(obj, gas):
        return np.column_stack([playback.wrapped(gas, frames), np.ones_like(frames)])
    times = frames[:, None] + np.array([-1, 0, 1]) / SAMPLES_PER_FRAME
    shown = np.array([[playback.frame_shown(gas, time) for time in row] for row in times.tolist()])
    # The gentler side, so that a cut from one time to another is not taken for a gale.
    paces = np.diff(shown) * SAMPLES_PER_FRAME
    gentler = paces[np.arange(len(paces)), np.abs(paces).argmin(1)]
    return np.column_stack([playback.wrapped(gas, shown[:, 1]), gentler])


def _fault(obj: bpy.types.Object) -> str:
    gas = _chosen(obj)
    if gas is None or gas == obj:
        return ""
    if not provides(gas, Product.WIND):
        return f"gas '{gas.name}' is not smoke, an explosion or snow. Choose one, or clear it."
    fault = retiming.fault(gas)
    return fault and f"gas '{gas.name}' {fault}"


def require_sound(obj: bpy.types.Object) -> None:
    if fault := _fault(obj):
        raise InputError(f"its {fault}")


def notices(obj: bpy.types.Object, felt: bool = True) -> list[str]:
    """Return sentences on why the gas has no effect.

    `felt` says that something other than the `drag` setting lets the air act on the simulation.
    """
    if fault := _fault(obj):
        return [f"Its {fault}"]
    gas = of(obj)
    if gas is None or felt:
        return []
    drag = simulation.data_path(obj, simulation.kind_of(obj).setting("drag"))
    if obj.path_resolve(drag) or dependencies.is_animated(obj, drag):
        return []
    return [f"The wind of '{gas.name}' acts through Drag, which is 0. Raise Drag under Forces."]
