"""The explosion's settings."""

from __future__ import annotations

from ...base.settings import Setting, Values, number, vector
from ...physics.gas import settings as gas
from . import look

_FIXED: Values = {"keyable": False}
_VOLUME: Values = {"group": "Volume", "needs": ("volume",)}
_CONSTANT: Values = {"group": "Advanced", "keyable": False}
_KELVIN: Values = {"unit": "K", "minimum": 1, "maximum": 20_000, "soft_maximum": 4000, **_CONSTANT}

# fmt: off
SETTINGS = (
    gas.RESOLUTION,
    Setting("particle_count", "int", 100_000,
            "Fuel particles, shared among the charges; a jet sprays its share each second. "
            "With 0 the grid alone carries the fire, which is quicker and softer",
            soft_maximum=2_000_000, title="Particles"),
    Setting("charges", "collection", None,
            "The charges in this collection go off; with none, one does low in the domain"),
    number("size", 3.0, "Width of the fireball that a charge of strength 1 makes", unit="m",
           minimum=1e-3, maximum=1e5, soft_maximum=50, **_FIXED),
    number("fuel", 1.0, "More burns hotter and longer; less leaves a puff of smoke", maximum=20,
           soft_maximum=3, **_FIXED),
    number("violence", 1.0, "How fast a charge bursts and how far it throws its fuel; 0 only burns",
           maximum=10, soft_maximum=3, **_FIXED),
    number("soot", 1.0, "How thick the smoke is; 0 burns clean", maximum=100, soft_maximum=4,
           **_FIXED),
    number("swirl", 1.0, "How much the fire and smoke billow and curl", maximum=10, soft_maximum=3),
    vector("wind", (0, 0, 0), "Velocity of the air outside the domain", unit="m/s"),

    *gas.OPENINGS,

    Setting("volume", "bool", True, "Write OpenVDB files as well as points", group="Volume"),
    Setting("upres", "int", 2, "Voxels of the volume along each cell of the solver", minimum=1,
            maximum=4, **_VOLUME, title="Detail"),
    number("skin", 0.15, "Fire this thin, against a fresh fireball, shows cooler: a dark skin",
           maximum=2, soft_maximum=0.6, **_VOLUME, **_FIXED, title="Dark Skin"),
    Setting("volume_velocity", "bool", False, "Add a velocity grid, for motion blur", **_VOLUME,
            title="Velocity"),

    Setting("soot_count", "int", 2, "Soot particles from each of fuel; with 0 no smoke stays",
            group="Smoke", maximum=100_000, soft_maximum=8),
    number("smoke_life", 12.0, "Soot fades away in this time", group="Smoke", unit="s",
           minimum=0.01, maximum=1e5, soft_maximum=30, **_FIXED, title="Lifetime"),
    number("fade", 0.12, "Smoke fades out over this share of the domain before an open side",
           group="Smoke", maximum=0.5, **_FIXED, title="Edge Fade"),

    vector("gravity", (0, 0, -9.81), "Acceleration, in world space", group="Advanced", unit="m/s²"),
    number("buoyancy", 1.0, "How strongly hot gas rises", group="Advanced", maximum=100,
           soft_maximum=3),
    number("ambient_temperature", 293.0, "Of the air and of unlit fuel", **_KELVIN),
    number("ignition_temperature", 700.0, "Fuel burns once it is this hot", **_KELVIN),
    number("max_temperature", 2200.0, "Gas this hot cools at the rate of Cooling", **_KELVIN),
    number("cooling", 1200.0, "Loss of heat by radiation at Max Temperature", unit="K/s",
           soft_maximum=20_000, **_CONSTANT),
    number("cooling_exponent", 4.0, "4 is radiation; 1 cools in proportion to the heat", minimum=1,
           maximum=8, **_CONSTANT),
    number("diffusion", 0.002, "How fast heat spreads through the gas", unit="m²/s", maximum=1000,
           soft_maximum=0.1, **_CONSTANT),
    number("burn_time", 0.6, "How long a typical fuel particle burns", unit="s", minimum=1e-3,
           maximum=1000, soft_maximum=3, **_CONSTANT),
    number("heat_yield", 30.0, "Heat from burning a kilogram of fuel", unit="MJ/kg", maximum=1000,
           soft_maximum=60, **_CONSTANT),
    number("gas_yield", 14.0, "Gas from burning a kilogram of fuel", unit="m³/kg", maximum=1000,
           soft_maximum=40, **_CONSTANT),
    number("soot_yield", 0.1, "Soot from burning a kilogram of fuel", unit="kg/kg", maximum=1,
           **_CONSTANT),
    number("grain_radius", 0.0002, "Of the grains that a particle stands for; large ones fly on",
           unit="m", minimum=1e-6, maximum=1, soft_maximum=0.01, **_CONSTANT),
    number("grain_drag", 8.0, "Drag on a grain, over its radius squared and its speed squared",
           unit="kg/m³", maximum=1e6, soft_maximum=10, **_CONSTANT),
    number("heat_exchange", 60_000.0, "Heat into a grain, over its radius squared",
           unit="W/m²K", soft_maximum=1e6, **_CONSTANT),
    number("heat_capacity", 1500.0, "Of fuel and soot", unit="J/kg·K", minimum=1, maximum=1e6,
           soft_maximum=5000, **_CONSTANT),
    number("clumping", 1.0, "How unevenly fuel is thrown and burns, which makes the lobes",
           maximum=1, **_CONSTANT),
    gas.CFL,
    *look.SETTINGS,
)
# fmt: on
