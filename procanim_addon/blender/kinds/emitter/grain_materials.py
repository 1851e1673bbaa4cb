"""What grains can be made of with one click."""

from __future__ import annotations

from typing import NamedTuple

from ....core.base.settings import Values


class Material(NamedTuple):
    label: str
    description: str
    #: The radius that suits it, as a multiple of sand's.
    size: float
    physics: Values
    look: Values


def _physics(
    friction: float, rolling: float, cohesion: float, restitution: float, radius_random: float
) -> Values:
    contact = {"friction": friction, "rolling_friction": rolling, "restitution": restitution}
    return contact | {"cohesion": cohesion, "radius_random": radius_random}


def _look(model: str, colour: str, shade_random: float, hue_random: float = 0) -> Values:
    varied = {"shade_random": shade_random, "hue_random": hue_random}
    return {"model": model, "color_ramp": ((0, colour), (1, colour))} | varied


MATERIALS = {
    "dry_sand": Material(
        "Dry Sand",
        "Grains that run freely and pile up in a cone",
        1,
        _physics(0.5, 0.25, 0, 0.2, 0.2),
        _look("points", "#f2d5a0", 0.35, 0.03),
    ),
    "wet_sand": Material(
        "Wet Sand",
        "Grains that stand in steep walls and break off in lumps",
        1,
        _physics(0.7, 0.3, 0.1, 0, 0.2),
        _look("points", "#c29c68", 0.35, 0.03),
    ),
    "sweets": Material(
        "Sweets",
        "Smooth balls of many colours, which bounce and roll away",
        2.5,
        _physics(0.3, 0.02, 0, 0.45, 0.12),
        _look("sweet", "#f0203c", 0.1, 1),
    ),
    "snow": Material(
        "Snow",
        "Grains that cling together. Fill a ball with them to make a snowball",
        1,
        _physics(0.7, 0.4, 1, 0, 0.35),
        _look("points", "#f4f8ff", 0.05),
    ),
}
