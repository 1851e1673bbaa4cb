"""A banner stretched in a frame, and a ball that bounces through it."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import keys, parts, solids, surfaces
from ....base.bulk import column
from ....base.scenes import scene_of
from . import fabrics

_WIDTH, _HEIGHT, _BAR, _GAP = 2.1, 1.5, 0.045, 0.004
_ROWS, _COLUMNS = 46, 64
_BALL = 0.27
#: The ball's start, behind the cloth; its speed over the ground in m/s; and each bounce's height.
_START, _SPEED, _BOUNCES = (0.05, 2.9, 1.5), 2.9, (1.05, 0.45, 0.18, 0.06, 0.02)


def make(obj: bpy.types.Object, _: Values) -> None:
    u, v = parts.uv_grid(_ROWS, _COLUMNS)
    rim = (u == 0) | (u == 1) | (v == 1)
    # Rips follow edges, so a slightly uneven grid gives them a torn outline.
    shake = np.random.default_rng(3).uniform(-0.22, 0.22, (2, *u.shape)) * ~(rim | (v == 0))
    u, v = u + shake[0] / (_COLUMNS - 1), v + shake[1] / (_ROWS - 1)
    x, z = (u - 0.5) * _WIDTH, (v - 0.5) * _HEIGHT
    parts.sheet(obj, x, 0.02 * np.sin(np.pi * u) * np.sin(17 * u + 2 * v) * (1 - v), z)
    corners = column(obj.data.loops, "vertex_index", "i4")
    obj.data.uv_layers[0].data.foreach_set("uv", np.dstack([u, v]).reshape(-1, 2)[corners].ravel())
    parts.add_group(obj, parts.PINS, rim)
    radius, angle = np.hypot(x, z), np.arctan2(z, x)
    off_ray = radius * np.abs(np.sin(2.5 * (angle - 0.3))) / 2.5
    parts.add_group(obj, "Weakness", 0.6 * np.clip(1.6 - off_ray / 0.03, 0, 1) * (radius < 0.8))
    fabrics.dress(obj, "hanging")
    parts.subdivide(obj, 2)


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    middle = layout["location"][2]
    top, side = middle + _HEIGHT / 2 + _BAR + _GAP, _WIDTH / 2 + _BAR + _GAP
    oak = surfaces.mottled("Oak", ["#4a3626", "#7d6044"], (16, 16, 1))
    bars = [solids.moved(solids.cylinder(_BAR, 2 * side + 0.3, 16), (0, 0, top), (0, 90, 0))]
    for x in (-side, side):
        bars.append(solids.moved(solids.cylinder(_BAR, top + 0.15, 16), (x, 0, top / 2 + 0.075)))
        bars.append(solids.box((x, 0, 0.04), (0.12, 0.9, 0.08)))
    parts.collider(parts.prop(obj, "Frame", oak, *bars), "mesh")

    iron = surfaces.mottled("Iron", ["#24262a", "#54463c"], 20, gloss=0.3)
    ball = parts.collider(parts.prop(obj, "Ball", iron, solids.ball(_BALL, 24)), "sphere")
    seconds = np.arange(0, 4.01, 1 / 48)
    path = _flight(seconds) + np.array(ball.location)[:, None]
    keys.insert(scene_of(obj), ball, "location", seconds, path, "LINEAR")
    parts.ground(obj)


def _flight(seconds: np.ndarray) -> np.ndarray:
    """Return the ball's positions (3, n), as it bounces lower and lower and rolls to a stop."""
    heights = np.array([_START[2] - _BALL, *_BOUNCES])
    halves = np.sqrt(2 * heights / 9.81)
    tops = np.cumsum([0, *(halves[:-1] + halves[1:])])
    z = np.max(heights[:, None] - 9.81 / 2 * (seconds - tops[:, None]) ** 2, axis=0, initial=0)
    landed = tops[1] + halves[1]
    after = np.maximum(seconds - landed, 0)
    y = _START[1] - _SPEED * (np.minimum(seconds, landed) + (1 - np.exp(-4 * after)) / 4)
    return np.array([np.full_like(y, _START[0]), y, z + _BALL])
