"""Evaluates a material's base colour at points of a mesh, as Blender's shader nodes define it.

A formula is a list: an operation's name, and then its arguments. Those that are lists are formulas
themselves, and constants are wrapped in a dict. Every result is (4, n) or (4, 1): a colour, a
vector in the first three rows, or a number in all four.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import textures

Formula: TypeAlias = list[Any]
_Binary: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(b != 0, a / np.where(b != 0, b, 1), 0)


#: By the names of the Math node's operations, and of the Vector Math node's that work alike.
MATH: dict[str, _Binary] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": _divide,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "POWER": lambda a, b: np.maximum(a, 1e-30) ** b,
    "LESS_THAN": lambda a, b: np.float32(1) * (a < b),
    "GREATER_THAN": lambda a, b: np.float32(1) * (a > b),
    "ABSOLUTE": lambda a, _: np.abs(a),
    "FLOOR": lambda a, _: np.floor(a),
    "FRACT": lambda a, _: a % 1,
    "SINE": lambda a, _: np.sin(a),
    "COSINE": lambda a, _: np.cos(a),
}
#: By the names of the Mix node's modes: the result at a factor of 1.
BLENDS: dict[str, _Binary] = {
    "MIX": lambda _, b: b,
    **{name: MATH[name] for name in ("ADD", "SUBTRACT", "MULTIPLY", "DIVIDE")},
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: 1 - (1 - a) * (1 - b),
    "OVERLAY": lambda a, b: np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: (1 - a) * b * a + a * (1 - (1 - a) * (1 - b)),
    "LINEAR_LIGHT": lambda a, b: a + 2 * b - 1,
    "DIFFERENCE": lambda a, b: np.abs(a - b),
}


def _rows(*rows: np.ndarray | float) -> np.ndarray:
    """Stack rows, and fill up to four with zeros and an alpha of 1."""
    return np.array(np.broadcast_arrays(*rows, *(0, 0, 0, 1)[len(rows) :]), np.float32)


def _number(row: np.ndarray) -> np.ndarray:
    return np.broadcast_to(row, (4, len(row)))


def _weighted(value: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    # Not a matrix product, whose rounding may depend on how many points there are.
    return (np.array(weights, np.float32)[:, None] * value[:3]).sum(axis=0)


def _table(value: np.ndarray, rows: list[list[float]], stepped: bool) -> np.ndarray:
    """Look each channel up in its own column of a table that runs from 0 to 1."""
    table = np.array(rows, np.float32).T
    at = value.clip(0, 1) * (len(rows) - 1)
    knots = np.arange(len(rows))
    pairs = zip(np.floor(at) if stepped else at, table, strict=True)
    return np.array([np.interp(row, knots, column) for row, column in pairs], np.float32)


def _hue_saturation(
    colour: np.ndarray, hue: np.ndarray, saturation: np.ndarray, value: np.ndarray
) -> np.ndarray:
    (r, g, b), high = colour[:3], colour[:3].max(axis=0)
    span = high - colour[:3].min(axis=0)
    sextants = [_divide(g - b, span), 2 + _divide(b - r, span)]
    turn = np.select([r == high, g == high], sextants, 4 + _divide(r - g, span))
    turn = (turn + 6 * hue[0] + 3) % 6
    pure = np.array([np.abs(turn - 3) - 1, 2 - np.abs(turn - 2), 2 - np.abs(turn - 4)]).clip(0, 1)
    strength = (_divide(span, high) * saturation[0]).clip(0, 1)
    return _rows(*((pure - 1) * strength + 1) * (high * value[0]))


def _box(point: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return the coordinates of a box projection, from the side that each normal faces."""
    (x, y, z), axis = point[:3], np.abs(normal[:3]).argmax(axis=0)
    flipped = np.choose(axis, [normal[0] < 0, normal[1] > 0, normal[2] > 0])
    across = np.choose(axis, [y, x, y])
    return _rows(np.where(flipped, 1 - across, across), np.choose(axis, [z, z, x]))


_OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "constant": lambda value: np.array(value, np.float32)[:, None],
    "component": lambda value, index: _number(value[index]),
    "combine": lambda *parts: _rows(*(part[0] for part in parts)),
    "luminance": lambda colour: _number(_weighted(colour, _LUMINANCE.tolist())),
    "mean": lambda vector: _number(_weighted(vector, [1 / 3] * 3)),
    "transform": lambda point, matrix: _rows(*(_weighted(point, r[:3]) + r[3] for r in matrix)),
    "math": lambda a, b, name: MATH[name](a, b),
    "clamp": lambda value: value.clip(0, 1),
    "mix": lambda factor, a, b, name: a + (BLENDS[name](a, b) - a) * factor,
    "table": _table,
    "hue_saturation": _hue_saturation,
    "box": _box,
    "checker": lambda point: _number(textures.checker(point)),
    "noise": lambda point, **options: _rows(*textures.noise(point, **options)),
}


def evaluate(formula: Formula, channels: np.ndarray, images: Sequence[np.ndarray]) -> np.ndarray:
    """Return a formula's value at points whose attributes are `channels`, (channels, n)."""
    name, *arguments = formula
    values = [evaluate(a, channels, images) for a in arguments if isinstance(a, list)]
    options = next((a for a in arguments if isinstance(a, dict)), {})
    if name == "channels":
        return _rows(*channels[options["first"] : options["first"] + options["count"]])
    if name == "image":
        image = images[options["number"]]
        return textures.image(image, values[0], options["closest"], options["extension"])
    return _OPERATIONS[name](*values, **options)
