"""The settings that explosions and smoke share."""

from __future__ import annotations

from ...base.settings import Setting, Values, number, vector

FIXED: Values = {"keyable": False}
CONSTANT: Values = {"group": "Advanced", "keyable": False}
_KELVIN: Values = {"unit": "K", "minimum": 1, "maximum": 20_000, "soft_maximum": 4000, **CONSTANT}

# fmt: off
MOTION = (
    number("swirl", 1.0, "How much the fire and smoke billow and curl", maximum=10, soft_maximum=3),
    vector("wind", (0, 0, 0), "Velocity of the wind outside the domain", unit="m/s"),
)
VELOCITY_GRID = Setting("volume_velocity", "bool", False,
                        "Also bake a velocity grid, which motion blur needs", group="Volume",
                        title="Velocity")
FADING = (
    number("smoke_life", 12.0, "Time in which the smoke fades away", group="Smoke", unit="s",
           minimum=0.01, maximum=1e5, soft_maximum=30, **FIXED, title="Lifetime"),
    number("fade", 0.12, "Smoke fades out near open sides, over this fraction of the domain",
           group="Smoke", maximum=0.5, **FIXED, title="Edge Fade"),
)
CONSTANTS = (
    vector("gravity", (0, 0, -9.81), "Acceleration due to gravity, in world space",
           group="Advanced", unit="m/s²"),
    number("buoyancy", 1.0, "How strongly hot gas rises", group="Advanced", maximum=100,
           soft_maximum=3),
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
)
# fmt: on
