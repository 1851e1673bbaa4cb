"""The explosion's settings."""

from __future__ import annotations

from dataclasses import replace

from ...base.settings import Setting, Values, number
from ...physics.fire.settings import (
    BUOYANCY,
    CONSTANT,
    DISSOLVE,
    EDGE_FADE,
    FIXED,
    FORCES,
    MOTION,
    SOLID_VIEW,
    VELOCITY_GRID,
)
from ...physics.fire.sources.layout import SOURCES
from ...physics.gas.settings import ADAPTIVE, CFL, OPENINGS, RESOLUTION
from . import look

_VOLUME: Values = {"group": "Volume", "needs": ("volume",)}
_KELVIN: Values = {"unit": "K", "minimum": 1, "maximum": 20_000, "soft_maximum": 4000, **CONSTANT}

# fmt: off
SETTINGS = (
    RESOLUTION,
    Setting("particle_count", "int", 100_000,
            "Number of fuel particles, shared among the charges. A jet sprays its share every "
            "second. At 0 the fire uses only the grid, which is faster and softer",
            soft_maximum=2_000_000, title="Particles"),
    Setting("charges", "collection", None,
            "Collection of the charges to set off. "
            "If empty, one charge goes off low in the domain"),
    SOURCES,
    number("size", 3.0, "Width of the fireball from a charge of strength 1", unit="m", minimum=1e-3,
           maximum=1e5, soft_maximum=50, **FIXED),
    number("fuel", 1.0,
           "Amount of fuel. More burns hotter and longer, and less gives only a puff of smoke",
           maximum=20, soft_maximum=3, **FIXED),
    number("violence", 1.0,
           "How fast a charge bursts and how far it throws its fuel. At 0 it only burns",
           maximum=10, soft_maximum=3, **FIXED),
    number("soot", 1.0, "Thickness of the smoke. At 0 the fire burns without smoke", maximum=100,
           soft_maximum=4, **FIXED, title="Flame Smoke"),
    Setting("streamers", "int", 0,
            "Number of spikes of burning fuel that each charge throws out beyond its fireball",
            maximum=1000, soft_maximum=60, needs=("particle_count",)),
    *MOTION,
    *FORCES,

    *OPENINGS,

    Setting("volume", "bool", True, "Bake a volume (OpenVDB files) as well as points",
            group="Volume"),
    Setting("upres", "int", 2, "Number of volume voxels along each side of a simulation cell",
            minimum=1, maximum=4, **_VOLUME, title="Upres Factor"),
    number("breakup", 0.0,
           "Adds small billows and torn edges that move with the smoke. "
           "It needs particles, and shows best at an Upres Factor of 3 or 4",
           maximum=3, soft_maximum=2, **_VOLUME, **FIXED),
    number("skin", 0.15,
           "Thin fire looks cooler, which gives the fireball a dark outer layer. "
           "This is the density at which that happens, as a fraction of a fresh fireball's",
           maximum=2, soft_maximum=0.6, **_VOLUME, **FIXED, title="Dark Skin"),
    replace(VELOCITY_GRID, **_VOLUME),
    replace(SOLID_VIEW, **_VOLUME),
    Setting("all_points", "bool", False,
            "Save every particle, to show or export the fire as points. If off, only a small "
            "sample of embers is saved beside the volume, which takes far less disk", **_VOLUME),

    Setting("soot_count", "int", 2,
            "Number of soot particles made by each fuel particle. At 0 no smoke remains",
            group="Smoke", maximum=100_000, soft_maximum=8),
    number("smoke_life", 12.0, "Time in which the smoke fades away", group="Smoke", unit="s",
           minimum=0.01, maximum=1e5, soft_maximum=30, **FIXED, title="Dissolve Time"),
    EDGE_FADE,
    DISSOLVE,

    *BUOYANCY,
    number("ambient_temperature", 293.0, "Temperature of the surrounding air and of unlit fuel",
           **_KELVIN),
    number("ignition_temperature", 700.0, "Temperature at which fuel starts to burn", **_KELVIN),
    number("max_temperature", 2200.0,
           "Temperature of a fresh blast. Gas at this temperature cools at the Cooling rate",
           **_KELVIN),
    number("cooling", 1200.0, "How fast gas at Max Temperature cools", unit="K/s",
           soft_maximum=20_000, **CONSTANT),
    number("cooling_exponent", 4.0,
           "How cooling depends on temperature. "
           "4 is like radiation, and 1 cools in proportion to the temperature above the air's",
           minimum=1, maximum=8, **CONSTANT),
    number("diffusion", 0.002, "How fast heat spreads through the gas", unit="m²/s", maximum=1000,
           soft_maximum=0.1, **CONSTANT),
    number("burn_time", 0.6, "How long a typical fuel particle burns", unit="s", minimum=1e-3,
           maximum=1000, soft_maximum=3, **CONSTANT),
    number("heat_yield", 30.0, "Heat released by burning one kilogram of fuel", unit="MJ/kg",
           maximum=1000, soft_maximum=60, **CONSTANT),
    number("gas_yield", 14.0, "Volume of gas released by burning one kilogram of fuel",
           unit="m³/kg", maximum=1000, soft_maximum=40, **CONSTANT),
    number("soot_yield", 0.1, "Mass of soot made by burning one kilogram of fuel", unit="kg/kg",
           maximum=1, **CONSTANT),
    number("grain_radius", 0.0002,
           "Radius of the fuel grains that a particle represents. Larger grains fly further",
           unit="m", minimum=1e-6, maximum=1, soft_maximum=0.01, **CONSTANT),
    number("grain_drag", 8.0,
           "Air resistance of a grain. "
           "The force is this times its radius squared and its speed squared", unit="kg/m³",
           maximum=1e6, soft_maximum=10, **CONSTANT),
    number("heat_exchange", 60_000.0,
           "How fast heat passes between the gas and a grain. "
           "The flow is this times the grain's radius squared and the difference in temperature",
           unit="W/m²K", soft_maximum=1e6, **CONSTANT),
    number("heat_capacity", 1500.0, "Specific heat capacity of fuel and soot", unit="J/kg·K",
           minimum=1, maximum=1e6, soft_maximum=5000, **CONSTANT),
    number("clumping", 1.0,
           "How unevenly the fuel is thrown and burns. Higher values give the fireball more lobes",
           maximum=1, **CONSTANT),
    ADAPTIVE,
    CFL,
    *look.SETTINGS,
)
# fmt: on
