"""How the steady flames of sources are drawn. No Numba here.

A flame is a sheet at one level of the grid `flame`. The material finds that level between the
voxels, so its outline is sharper than they are.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .look import FIRE_COLOR, SHADING

#: The values of `flame` at which the sheet starts, is whole, and has given way to the core.
EDGE, SHEET, CORE = 0.3, 0.36, 0.7
#: The optical depth of the sheet across one source, and the share of it that the core has.
DEPTH, HOLLOW = 12.0, 0.35
#: Kelvin at the two ends of the colour ramp.
DULL, WHITE = 1190.0, 2000.0
#: Opaque flame's radiance at the ramp's hot end, and the natural logarithm of its range.
RADIANCE, CONTRAST = 20.0, 6.5

#: Other things are lit by flame of this one radiance and position on the ramp, which is less noisy.
LIGHT, LIGHT_HUE = 5.0, 0.58
#: Between these values of `flame`, it stops giving light and starts to cast shadows. Such rich fuel
#: lies on the source, which thus looks charred, where its own fire would light it pink.
LEAN, RICH = 0.36, 0.55
#: The optical depth of that fuel across one source.
SHADE = 40.0

# Yellower at the top than a fireball's, since AgX shows bright orange as peach.
# fmt: off
FLAME_COLOR = replace(FIRE_COLOR, default=(
    (0.0, 1.0, 0.015, 0.0, 1.0), (0.25, 1.0, 0.05, 0.0, 1.0), (0.5, 1.0, 0.17, 0.0, 1.0),
    (0.7, 1.0, 0.36, 0.0, 1.0), (0.85, 1.0, 0.56, 0.004, 1.0), (1.0, 1.0, 0.74, 0.04, 1.0)))
# fmt: on
FLAME_SHADING = tuple(FLAME_COLOR if each is FIRE_COLOR else each for each in SHADING)


def _eased(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def light(flame: np.ndarray, soot: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the voxels' extinction in 1/m and their radiance, as they light other things.

    `soot` is in 1/m, and `size` is the width of the largest source.
    """
    alight, rich = _eased(flame, EDGE, SHEET), _eased(flame, LEAN, RICH)
    sheet = alight * (1 - (1 - HOLLOW) * _eased(flame, SHEET, CORE)) * (DEPTH / size)
    extinction = soot + sheet + rich * (SHADE / size)
    glowing = (sheet + soot * alight) / np.maximum(extinction, 1e-30)
    return extinction, LIGHT * (1 - rich) * glowing
