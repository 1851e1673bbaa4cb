"""The springs' reference scenes: a sheet dropped on a sphere, and one dropped in a heap."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from . import measures
from .measures import ROUNDS, Case, Figures, add_mesh

_FPS = 24
_WIDTH, _RADIUS, _DROP = 2.0, 0.5, 0.1
#: Coulomb's, on every side, against the collider and between layers.
_FRICTION = 0.5
#: How far the heap's sheet leans from upright, and the height of its creases.
_LEAN, _CRUMPLE = math.radians(5), 0.02
#: Blender's default self-collision distance, 15 mm, makes a sheet of 64 x 64 collide with itself
#: while flat: it puckers and falls in slow motion, which flatters us. A quarter of an edge drapes.
_TUNED_DISTANCE = 0.008
_NODES_FILE = "nodes/geometry_nodes_dynamics_assets.blend"
_NODE_GROUPS = ("Cloth Dynamics (Experimental)", "Collider")


@dataclass(frozen=True)
class _Shot:
    #: Vertices along each edge of the sheet.
    side: int
    frames: int
    self_collision: bool = False
    heap: bool = False

    def within(self, frames: int) -> _Shot:
        return replace(self, frames=min(frames, self.frames))


_DRAPE = _Shot(128, 120)
_SELF = _Shot(64, 120, self_collision=True)
_HEAP = _Shot(64, 72, self_collision=True, heap=True)
#: Long enough to land, since contacts take memory too.
_LARGE = _Shot(500, 6)
#: Long enough to land and to fold.
_TENFOLD_FRAMES = 24


def _positions(mesh: Any) -> Any:
    import numpy as np

    position = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", position.ravel())
    return position


def _scene(shot: _Shot) -> tuple[Any, Any]:
    """Build the scene, and return the sheet, whose local space is the world's, and its collider."""
    import numpy as np

    measures.empty_scene(shot.frames, _FPS)
    cuts = shot.side - 1
    sheet = add_mesh("grid", size=_WIDTH, x_subdivisions=cuts, y_subdivisions=cuts)
    x, y, z = _positions(sheet.data).T
    if shot.heap:
        # Creases of unrelated lengths, so that it buckles untidily and alike in every run.
        z = _CRUMPLE / 2 * (np.sin(7 * x + 11 * y) + np.sin(13 * y - 5 * x + 1))
        y, z = y * math.sin(_LEAN) - z * math.cos(_LEAN), y * math.cos(_LEAN) + z * math.sin(_LEAN)
        z += _DROP - z.min()
        collider = add_mesh("plane", size=10)
    else:
        z += _RADIUS + _DROP
        collider = add_mesh("uv_sphere", radius=_RADIUS)
    sheet.data.vertices.foreach_set("co", np.column_stack((x, y, z)).ravel())
    sheet.data.update()
    return sheet, collider


def _intersections(position: Any, triangles: Any) -> int:
    """Count the pairs of triangles that cross, except those that share a vertex."""
    import numpy as np
    from mathutils.bvhtree import BVHTree

    tree = BVHTree.FromPolygons(position.tolist(), triangles.tolist(), all_triangles=True)
    # A pair may be listed either way round, or both.
    pairs = np.unique(np.sort(np.array(tree.overlap(tree), int).reshape(-1, 2)), axis=0)
    first, second = triangles[pairs[:, 0]], triangles[pairs[:, 1]]
    return int((first[:, :, None] != second[:, None, :]).all(axis=(1, 2)).sum())


def _outcome(shot: _Shot, mesh: Any, played: list[Any]) -> Figures:
    """Measure how well the cloth kept its size, and whether both sides did the same work."""
    import numpy as np

    edges = np.empty((len(mesh.edges), 2), np.int32)
    mesh.edges.foreach_get("vertices", edges.ravel())

    def lengths(position: Any) -> Any:
        return np.linalg.norm(position[edges[:, 0]] - position[edges[:, 1]], axis=1)

    rest, last = _positions(mesh), played[-1]
    # Shortened edges count as none, or they would hide the stretched ones in the mean.
    stretch = 100 * np.maximum(np.array([lengths(each) for each in played]) / lengths(rest) - 1, 0)
    if shot.heap:
        height = min(each[:, 2].min() for each in played)
    else:
        height = min(np.linalg.norm(each, axis=1).min() for each in played) - _RADIUS
    corners = [0, shot.side - 1, -shot.side, -1]
    figures = {
        "mean_stretch_pct": stretch.mean(axis=1).max(),
        "max_stretch_pct": stretch.max(),
        "top_m": last[:, 2].max(),
        "corner_m": last[corners, 2].min(),
        # Negative if it stayed clear. The mesh's facets lie up to 4.8 mm inside the true sphere.
        "deepest_mm": -1000 * height,
    }
    if shot.self_collision:
        triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
        counts = [_intersections(each, triangles) for each in played]
        figures |= {"crossings_worst": max(counts), "crossings_last": counts[-1]}
    return {name: float(value) for name, value in figures.items()}


def _play(shot: _Shot, sheet: Any) -> Figures:
    import bpy

    played = []

    def look() -> None:
        played.append(_positions(sheet.evaluated_get(bpy.context.evaluated_depsgraph_get()).data))

    return measures.play(shot.frames, look) | _outcome(shot, sheet.data, played)


def _cloth(shot: _Shot, _: Path, tuned: bool = False) -> Figures:
    sheet, collider = _scene(shot)
    collider.modifiers.new("Collision", "COLLISION")
    collisions = sheet.modifiers.new("Cloth", "CLOTH").collision_settings
    collisions.use_self_collision = shot.self_collision
    if tuned:
        collisions.self_distance_min = _TUNED_DISTANCE
    # Blender's Cloth takes friction as a percentage.
    collider.collision.cloth_friction = collisions.self_friction = 100 * _FRICTION
    return _play(shot, sheet)


def _add_nodes(obj: Any, group: Any, values: dict[str, Any]) -> None:
    modifier = obj.modifiers.new(group.name, "NODES")
    modifier.node_group = group
    for name, value in values.items():
        getattr(
            modifier.properties.inputs, group.interface.items_tree[name].identifier
        ).value = value


def _nodes(shot: _Shot, _: Path) -> Figures:
    """Time Blender's XPBD cloth nodes. There are no figures before 5.2, which brought them."""
    import bpy

    if bpy.app.version < (5, 2):
        return {}
    sheet, collider = _scene(shot)
    library = Path(bpy.utils.system_resource("DATAFILES", path="assets"), _NODES_FILE)
    with bpy.data.libraries.load(str(library)) as (_offered, loaded):
        loaded.node_groups = list(_NODE_GROUPS)
    dynamics, colliding = loaded.node_groups
    effectors = bpy.data.collections.new("Effectors")
    effectors.objects.link(collider)
    _add_nodes(collider, colliding, {"Friction": _FRICTION})
    _add_nodes(sheet, dynamics, {"Friction": _FRICTION, "Effectors Collection": effectors})
    return _play(shot, sheet)


def _bake(shot: _Shot, folder: Path, mesh: bool = False, rounds: int = 1) -> Figures:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    sheet, collider = _scene(shot)
    primitive = "plane" if shot.heap else "sphere"
    api.add_collider(collider, shape="mesh" if mesh else primitive, friction=_FRICTION)
    api.add(
        "springs",
        obj=sheet,
        preset="cotton",
        self_collision=shot.self_collision,
        friction=_FRICTION,
        self_friction=_FRICTION,
    )
    figures = measures.bake(sheet, shot.frames, folder, rounds)
    figures["ms_a_later_frame"] = measures.later_frame_ms(figures, shot.frames)
    played = [api.read_frame(sheet, frame + 1)["position"] for frame in range(shot.frames)]
    return figures | _outcome(shot, sheet.data, played)


def drape_on_mesh(frames: int, folder: Path) -> Figures:
    return _bake(_DRAPE.within(frames), folder, mesh=True, rounds=ROUNDS)


def _tenfold(shot: _Shot, folder: Path) -> Figures:
    def bake(folder: Path, rounds: int, side: int) -> Figures:
        return _bake(replace(shot, side=side).within(_TENFOLD_FRAMES), folder, rounds=rounds)

    return measures.tenfold(bake, folder, side=(shot.side, round(shot.side * math.sqrt(10))))


def _large(shot: _Shot, folder: Path) -> Figures:
    measures.checkpoint_every_frame()
    return _bake(shot, folder)


def _small(_: int, folder: Path) -> Figures:
    """Compile every kernel, with small bakes that have every sort of contact."""
    _bake(replace(_HEAP, side=16, frames=_FPS), folder)
    drape = replace(_DRAPE, side=16, frames=_FPS)
    _bake(drape, folder, mesh=True)
    return _bake(drape, folder)


def _case(run: Callable[[_Shot, Path], Figures], shot: _Shot) -> Case:
    return lambda frames, folder: run(shot.within(frames), folder)


CASES: dict[str, Case] = {
    "blender_cloth": _case(_cloth, _DRAPE),
    "blender_cloth_nodes": _case(_nodes, _DRAPE),
    "springs": _case(partial(_bake, rounds=ROUNDS), _DRAPE),
    "springs_x10": _case(_tenfold, _DRAPE),
    "springs_mesh": drape_on_mesh,
    "blender_cloth_self": _case(_cloth, _SELF),
    "blender_self_tuned": _case(partial(_cloth, tuned=True), _SELF),
    "springs_self": _case(partial(_bake, rounds=ROUNDS), _SELF),
    "springs_self_x10": _case(_tenfold, _SELF),
    "blender_cloth_heap": _case(_cloth, _HEAP),
    "blender_heap_tuned": _case(partial(_cloth, tuned=True), _HEAP),
    "springs_heap": _case(_bake, _HEAP),
    "springs_large": _case(_large, _LARGE),
    "springs_large_self": _case(_large, replace(_LARGE, self_collision=True)),
    "springs_small": _small,
}


def _quality(figures: Figures) -> str:
    text = "stretch {mean_stretch_pct:.3g}% mean, {max_stretch_pct:.3g}% max"
    if "crossings_worst" in figures:
        text += "; crossings {crossings_worst:.0f} at worst, {crossings_last:.0f} at last"
    return text.format_map(figures)


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    cloth, nodes = "Times faster than Blender's Cloth", "Times faster than Cloth Dynamics nodes"
    rows = (
        (f"{cloth}, the whole bake", "blender_cloth", "springs"),
        (f"{cloth}, with a mesh collider", "blender_cloth", "springs_mesh"),
        (f"{nodes}, the whole bake", "blender_cloth_nodes", "springs"),
        (f"{nodes}, with a mesh collider", "blender_cloth_nodes", "springs_mesh"),
        (f"{cloth}, with self-collision", "blender_cloth_self", "springs_self"),
        (f"{cloth}, with self-collision, tuned", "blender_self_tuned", "springs_self"),
        (f"{cloth}, in a heap", "blender_cloth_heap", "springs_heap"),
        (f"{cloth}, in a heap, tuned", "blender_heap_tuned", "springs_heap"),
    )
    for label, peer, ours in rows:
        for line in measures.ratios(results, [(label, peer, ours, "ms_a_frame", 1)]):
            yield f"{line} (ours: {_quality(results[ours])}. Its: {_quality(results[peer])})"
    if large := results.get("springs_large_self"):
        yield (
            "Peak MB at 250,000 vertices with self-collision: "
            f"{large['peak_mb']:,.0f} in the worker, and {large['blender_mb']:,.0f} in Blender"
        )
