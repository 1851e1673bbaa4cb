"""The parameters of one step, as the particles' kernels take them."""

from __future__ import annotations

import numpy as np

from ...compute.vectors import Record
from ...physics.fire.model import AIR_DENSITY, AIR_HEAT_CAPACITY, FireModel

#: Masses are in shares of a whole fuel particle.
STEP = np.dtype(
    [
        ("h", "f4"),  # Seconds.
        ("drag", "f4"),  # 1/m: a whole grain's deceleration over its speed squared.
        ("ignition_heat", "f4"),  # K above the ambient air.
        ("scatter", "f4"),  # m: how far new soot may start from its parent.
        ("life", "f4"),  # Of soot, in seconds.
        ("burn_rate", "f4"),  # Share a second.
        ("heat_yield", "f4"),  # K, if a kilogram of fuel had only itself to heat.
        ("gas_yield", "f4"),  # Cells of gas from a whole particle.
        ("soot_yield", "f4"),
        ("conductance", "f4"),  # 1/s: that of a whole grain, over its thermal mass.
        ("soot_conductance", "f4"),
        ("air_mass", "f4"),  # Of one cell.
        ("air_capacity", "f4"),  # The mass of fuel that holds as much heat as one cell.
        ("gravity", "f4", 3),
        ("soot_count", "f4"),
        ("phase", "f4", 3),  # Of the jitter, and new for each step.
        ("stages", "i4"),  # Of `motion`'s method. As a constant, each would be compiled apart.
        ("has_colliders", "i4"),
        ("colliders_move", "i4"),
    ],
    align=True,
)

#: Soot follows the gas's heat this much more slowly than fuel does. The lag keeps fine streaks.
_SOOT_LAG = 8.0
#: The step of the R3 low-discrepancy sequence, whose multiples cover a cube evenly.
_R3 = 1.2207440846 ** -np.arange(1.0, 4)


def constants(model: FireModel, cell: float, mass: float, spacing: float) -> Record:
    """Return a record for `begin_step`, with all that stays the same from step to step.

    `cell` is a cell's side and `spacing` the gap between particles, in m; `mass` is in kg.
    """
    step, settings = np.zeros(1, STEP)[0], model.settings
    capacity, step["stages"] = settings["heat_capacity"], 3
    step["soot_yield"], step["soot_count"] = settings["soot_yield"], settings["soot_count"]
    step["drag"], step["ignition_heat"] = model.drag, model.ignition_heat
    step["scatter"], step["life"] = 1.5 * spacing, settings["smoke_life"]
    step["burn_rate"] = 1 / model.burn_time
    step["heat_yield"] = settings["heat_yield"] * 1e6 / capacity
    step["gas_yield"] = settings["gas_yield"] * mass / cell**3
    step["conductance"] = model.conductance / capacity
    step["soot_conductance"] = step["conductance"] / _SOOT_LAG
    step["air_mass"] = min(AIR_DENSITY * cell**3 / mass, 1e20)
    step["air_capacity"] = step["air_mass"] * AIR_HEAT_CAPACITY / capacity
    return step


def begin_step(step: Record, number: int, seed: int, h: float, gravity: np.ndarray) -> None:
    """Set the fields that belong to the step of that number."""
    step["h"], step["gravity"], step["phase"] = h, gravity, (number + 1009 * seed) * _R3 % 1
