"""The points along the curve object that a character follows."""

from __future__ import annotations

from collections.abc import Iterator

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.solvers.motion.searching.route import arc_lengths
from ...base import units
from ...base.scratch import Helpers, go_to
from ...sampling.input_walk import InputWalk
from ...sampling.mesh_proxy import edges_of, vertices_of

#: Points between two control points, whatever the curve shows.
_RESOLUTION = 64
#: The modifiers that move a curve. The others make geometry out of it, and are no part of the path.
_BENDING = {"ARMATURE", "CAST", "CURVE", "HOOK", "LATTICE", "MESH_DEFORM", "SHRINKWRAP"}
_BENDING |= {"SIMPLE_DEFORM", "SMOOTH", "WARP", "WAVE"}
_BEVEL = {"bevel_object", "taper_object", "bevel_depth", "bevel_resolution", "extrude", "offset"}
_BEVEL |= {"bevel_mode", "bevel_profile", "fill_mode", "use_fill_caps", "render_resolution_u"}
#: In metres: a shorter path has no length, and one that rises more is not level.
_MIN_LENGTH, _MAX_RISE = 1e-3, 0.25


def require_curve(path: bpy.types.Object) -> None:
    if path.type != "CURVE":
        raise InputError(
            f"its path '{path.name}' is not a curve. Choose a Bézier, NURBS or poly curve, "
            "or make it one with Object > Convert > Curve."
        )


def points(
    path: bpy.types.Object, made: Helpers, frame: int, unit: float
) -> tuple[np.ndarray, bool]:
    """Return the path's longest spline in the world, in metres, and whether that is closed."""
    require_curve(path)
    wire = _wire(path, made).evaluated_get(go_to(made.scene, frame))
    mesh, matrix = wire.to_mesh(), units.in_metres(wire.matrix_world, unit)
    splines = list(_splines(vertices_of(mesh), edges_of(mesh))) if mesh else []
    wire.to_mesh_clear()
    splines = [(line @ matrix[:3, :3].T + matrix[:3, 3], closed) for line, closed in splines]
    if not all(np.isfinite(line).all() for line, _ in splines):
        raise InputError(
            f"its path '{path.name}' has a point that is not a finite number at frame {frame}. "
            "Check its keys, drivers and constraints."
        )
    line, closed = max(
        splines, key=lambda s: arc_lengths(s[0])[-1], default=(np.zeros((0, 3)), False)
    )
    if arc_lengths(line)[-1] < _MIN_LENGTH:
        raise InputError(
            f"its path '{path.name}' has no length along the floor. Draw it as seen from above, "
            "or clear the setting to wander."
        )
    # A point that repeats the one before it gives no direction.
    is_distinct = np.linalg.norm(np.diff(line[:, :2], axis=0, prepend=np.inf), axis=1) > 1e-7
    return line[is_distinct], closed


def _wire(path: bpy.types.Object, made: Helpers) -> bpy.types.Object:
    """Return a copy of the path that evaluates to its bare line, at a high resolution."""
    wire = made.link(path.copy())
    curve = wire.data = made.keep(path.data.copy())
    wire.hide_viewport = False
    curve.bevel_object = curve.taper_object = None
    curve.bevel_depth = curve.extrude = curve.offset = curve.render_resolution_u = 0
    if curve.dimensions == "2D":
        curve.fill_mode = "NONE"
    for spline in curve.splines:
        spline.resolution_u = max(spline.resolution_u, _RESOLUTION)
    for modifier in [m for m in wire.modifiers if m.type not in _BENDING]:
        wire.modifiers.remove(modifier)
    return wire


def _splines(vertices: np.ndarray, edges: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield each spline's points and whether it is closed. Blender numbers them in order."""
    joined = {(min(edge), max(edge)) for edge in edges.tolist()}
    first = 0
    for last in (index for index in range(len(vertices)) if (index, index + 1) not in joined):
        yield vertices[first : last + 1].astype(float), last > first + 1 and (first, last) in joined
        first = last + 1


def notices(path: bpy.types.Object) -> list[str]:
    """Return sentences on the faults of a path that show without evaluating it."""
    if path.type != "CURVE":
        return [f"Its path '{path.name}' is not a curve. Choose one."]
    if len(path.data.splines) > 1:
        return [f"The path '{path.name}' has several splines. It follows the longest."]
    return []


def level_notices(path: bpy.types.Object, line: np.ndarray) -> list[str]:
    """Return a sentence if the path leaves the floor. `line` is from the armature's origin."""
    if (rise := np.ptp(line[:, 2])) > _MAX_RISE:
        return [
            f"The path '{path.name}' rises and falls by {rise:.2f} m, but the floor is level at "
            "the armature's origin. It is followed as seen from above. To climb, choose a Ground."
        ]
    if abs(height := line[:, 2].mean()) > _MAX_RISE:
        return [
            f"The path '{path.name}' is {abs(height):.2f} m {'above' if height > 0 else 'below'} "
            "the floor, which is at the armature's origin. To walk there, move the armature."
        ]
    return []


def describe(path: bpy.types.Object, walk: InputWalk) -> None:
    """Add to the fingerprint all that shapes the line, which its bevel does not."""
    walk.left_out[path.data] = _BEVEL
    walk.add(walk.want(path, walk.place, walk.shape))
