"""Turns a bake's fires into tables of the light that the built-in material would cast."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

from ...core.base.ramp_stops import Stops
from ...core.cache import glow
from ...core.physics.fire import flame_look
from ...core.physics.fire.look import CLEAN_GAIN, DULL, WHITE
from . import materials

#: Tables have a column for each of so many values of Fire Heat, even in heat / (1 + heat).
HEATS = 12
#: Power is tabled as this root, which is nearly straight between those columns.
ROOT = 4
#: One lamp on one frame. `thin` and `thick` are factors on its watts for `glow.DENSITIES`' ends.
LIGHT = np.dtype(
    [
        ("place", "f8", 3),
        ("radius", "f8"),
        ("power", "f8", HEATS),
        ("color", "f8", (HEATS, 3)),
        ("thin", "f8"),
        ("thick", "f8"),
    ]
)
_HEAT = np.arange(HEATS) / (HEATS - np.arange(HEATS))
#: The column of a Fire Heat of 1.
_PLAIN = HEATS // 2


def lights(files: list[Path | None], ramp: Stops) -> np.ndarray:
    """Return a `LIGHT` for each lamp and file. A lamp stays with the fire that it has."""
    tables: list[np.ndarray] = []
    places: list[np.ndarray] = []
    for index, path in enumerate(files):
        found = _of_file(path, path.stat().st_mtime_ns, ramp) if path else np.zeros(0, LIGHT)
        while len(tables) < len(found):
            tables.append(np.zeros(len(files), LIGHT))
        free = list(range(len(places)))
        near = np.linalg.norm(found["place"][:, None] - np.reshape(places, (-1, 3)), axis=2)
        for fire in np.argsort(near.min(axis=1, initial=np.inf), kind="stable"):
            if free:
                lamp = free.pop(near[fire, free].argmin())
                places[lamp] = found["place"][fire]
            else:
                lamp = len(places)
                places.append(found["place"][fire])
            tables[lamp][index] = found[fire]
    for table in tables:  # While it is dark, a lamp waits where its fire was or will be.
        lit = np.flatnonzero(table["power"][:, -1])
        nearest = lit[np.searchsorted(lit, np.arange(len(files))).clip(max=len(lit) - 1)]
        table["place"] = table["place"][nearest]
    return np.array(tables, LIGHT).reshape(len(tables), len(files))


def has_fire(path: Path) -> bool:
    return bool(_fires(path, path.stat().st_mtime_ns))


@functools.lru_cache(4096)
def _fires(path: Path, _written: int) -> list[glow.Fire]:
    return glow.read(path)


@functools.lru_cache(4096)
def _of_file(path: Path, written: int, ramp: Stops) -> np.ndarray:
    fires = _fires(path, written)
    found: np.ndarray = np.array([_light(fire, np.array(ramp)) for fire in fires], LIGHT)
    return found[found["power"][:, -1] > 0]


def _light(fire: glow.Fire, stops: np.ndarray) -> tuple[object, ...]:
    kelvin, soot, clean, *areas = fire.bands.T
    thin, plain, thick = (
        _of_flames(area.sum(), stops)
        if fire.steady
        else _emitted(kelvin * _HEAT[:, None], clean / (clean + soot * by), area, stops)
        for by, area in zip(glow.DENSITIES, areas, strict=True)
    )
    most = plain.max(axis=1)
    watts = 4 * np.pi * most
    color = plain / np.maximum(most, 1e-30)[:, None]
    color[most == 0] = color[np.argmax(most > 0)]
    shares = (each[_PLAIN].max() / most[_PLAIN] if most[_PLAIN] else 1 for each in (thin, thick))
    return fire.centre, fire.radius, watts ** (1 / ROOT), color, *shares


def _of_flames(intensity: float, stops: np.ndarray) -> np.ndarray:
    """Return a row of red, green and blue for each heat, for steady flames, which ignore it."""
    color = [np.interp(flame_look.LIGHT_HUE, stops[:, 0], part) for part in stops.T[1:4]]
    return np.tile(color, (HEATS, 1)) * intensity


def _emitted(
    kelvin: np.ndarray, purity: np.ndarray, areas: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """Return red, green and blue for each row of `kelvin`, whose columns are a fire's bands."""
    position = (1 - DULL / np.maximum(kelvin, DULL)) / (1 - DULL / WHITE)
    position = np.minimum(position * (1 + CLEAN_GAIN * purity), 1)
    ramp = np.minimum(position / materials.ALIGHT, 1)
    weights = ramp * ramp * (3 - 2 * ramp) * np.exp(materials.CONTRAST * (position - 1)) * areas
    hues = np.minimum(position, materials.FIRELIGHT_HUE)
    parts = (np.interp(hues, stops[:, 0], part) for part in stops.T[1:4])
    weights *= materials.RADIANCE * materials.FIRELIGHT
    return np.column_stack([(weights * part).sum(axis=1) for part in parts])
