"""Flags on poles and lines of bunting, as one cloth."""

from __future__ import annotations

import itertools

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, props, solids, surfaces
from . import fabrics

_WIDTH, _HEIGHT, _POLE = 3.7, 2.3, 0.06
#: A pennant's width and length, and how far their line sags.
_PENNANT, _SAG = (0.5, 0.75), 0.35


def make(obj: bpy.types.Object, layout: Values) -> None:
    """Make flags and bunting as one mesh.

    `flags` lists the tops of the poles, and `bunting` the two ends of each line.
    """
    flags = [_flag(np.array(top)) for top in layout["flags"]]
    pennants = [_pennant(*ends) for line in _lines(layout) for ends in itertools.pairwise(line)]
    sheets = flags + pennants
    points, faces = solids.joined(
        solids.Solid(sheet.reshape(-1, 3), props.grid_faces(*sheet.shape[:2])) for sheet in sheets
    )
    obj.data.from_pydata(points.tolist(), [], faces, shade_flat=False)
    uvs = np.vstack([np.dstack(parts.uv_grid(*s.shape[:2])).reshape(-1, 2) for s in sheets])
    obj.data.uv_layers.new().data.foreach_set("uv", uvs[np.ravel(faces)].ravel())
    parts.add_group(obj, parts.PINS, uvs[:, 0] == 0)
    fabrics.dress(obj, "standard")
    fabrics.dress(obj, "bunting")
    on_flags = np.array(faces)[:, 0] < sum(flag[..., 0].size for flag in flags)
    obj.data.polygons.foreach_set("material_index", (~on_flags).astype("i4"))
    parts.subdivide(obj)


def _flag(top: np.ndarray) -> np.ndarray:
    """Return a flag's vertices, (rows, columns, 3), held at the first column.

    It starts out flying away from the middle.
    """
    u, v = parts.uv_grid(17, 27)
    ripple = 0.15 * u * np.sin(9 * u + 3 * v + top[1])
    return top + np.dstack([np.sign(top[0]) * (_POLE + u * _WIDTH), ripple, (v - 1) * _HEIGHT])


def _pennant(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return a pennant's vertices, held at the first column, which lies along the line."""
    u, v = (share[..., None] for share in parts.uv_grid(3, 6))
    across = (v - 0.5) * (0.9 - 0.8 * u) * (end - start)
    return (start + end) / 2 + across - u * (0, 0, _PENNANT[1])


def _lines(layout: Values) -> list[np.ndarray]:
    """Return the points between the pennants of each line."""
    lines = []
    for start, end in np.array(layout["bunting"]):
        share = np.linspace(0, 1, round(np.linalg.norm(end - start) / _PENNANT[0]) + 1)[:, None]
        lines.append(start + share * (end - start) - 4 * share * (1 - share) * (0, 0, _SAG))
    return lines


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    poles, feet, finials = [solids.tube(line, 0.014, 4) for line in _lines(layout)], [], []
    plinth = solids.lathe([(0.42, 0), (0.42, 0.2), (0.3, 0.26), (0.24, 0.7), (0.12, 0.8)], 8)
    spear = solids.lathe([(0.04, 0.1), (0.13, 0.22), (0.04, 0.34), (0.1, 0.48), (0.005, 0.9)], 10)
    tops = {(x, y): z for x, y, z in itertools.chain(*layout["bunting"], layout["flags"])}
    for (x, y), top in tops.items():
        poles.append(solids.tube([(x, y, 0), (x, y, top + 0.15)], (1.4 * _POLE, _POLE)))
        feet.append(solids.moved(plinth, (x, y, 0)))
        finials.append(solids.moved(spear, (x, y, top)))
    parts.prop(obj, "Poles", surfaces.mottled("Ash", ["#4a3526", "#75573c"], 3), *poles)
    parts.prop(obj, "Plinths", surfaces.mottled("Plinths", ["#6a625c", "#94887a"], 3), *feet)
    parts.prop(obj, "Finials", surfaces.mottled("Gilt", ["#d9a43c", "#f6d074"], 9), *finials)
