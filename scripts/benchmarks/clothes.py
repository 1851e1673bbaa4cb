"""Whole bakes of dressed characters, beside Blender's Cloth tuned for the same scenes."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import measures, wardrobe
from .measures import Figures
from .wardrobe import PINS, Dressed

_Build = Callable[[int, Path], Dressed]
#: The peer's tuning: its steps a frame, its collision passes, and its distances in metres.
_QUALITY, _COLLISION_QUALITY, _DISTANCE = 10, 3, 0.004
#: In metres. A shorter edge's stretch says nothing about the cloth.
_SHORTEST = 0.001


def _indices(items: Any, name: str, width: int) -> Any:
    import numpy as np

    rows = np.empty((len(items), width), np.int32)
    items.foreach_get(name, rows.ravel())
    return rows


def _in_world(obj: Any) -> tuple[Any, Any]:
    """Return the vertices and the triangles that an object shows now."""
    import bpy
    import numpy as np

    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points, matrix = np.empty((len(shown.data.vertices), 3), "f4"), np.array(shown.matrix_world)
    shown.data.vertices.foreach_get("co", points.ravel())
    triangles = _indices(shown.data.loop_triangles, "vertices", 3)
    return points @ matrix[:3, :3].T + matrix[:3, 3], triangles


class _Judge:
    """Counts crossings and measures stretch on what Blender shows, alike for both solvers."""

    def __init__(self, scene: Dressed) -> None:
        import numpy as np

        self._scene = scene
        self._crossings: list[int] = []
        self._stretch: list[Any] = []
        meshes = [garment.data for garment in scene.garments]
        self._starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])[:-1]
        edges = self._joined([_indices(mesh.edges, "vertices", 2) for mesh in meshes])
        loose = np.array([edge.is_loose for mesh in meshes for edge in mesh.edges])
        rest = np.array([vertex.co for mesh in meshes for vertex in mesh.vertices])
        lengths = np.linalg.norm(rest[edges[:, 0]] - rest[edges[:, 1]], axis=1)
        judged = ~loose & (lengths > _SHORTEST)
        self._edges, self._lengths = edges[judged], lengths[judged]
        # Vertices that are sewn together count as one.
        self._sewn, stitches = np.arange(len(rest)), edges[loose]
        while np.ptp(ends := self._sewn[stitches], axis=1).any():
            np.minimum.at(self._sewn, stitches, ends.min(axis=1, keepdims=True))

    def _joined(self, items: list[Any]) -> Any:
        import numpy as np

        return np.vstack([rows + start for rows, start in zip(items, self._starts, strict=True)])

    def look(self) -> None:
        """Judge the present frame."""
        import numpy as np
        from mathutils.bvhtree import BVHTree

        def tree(points: Any, triangles: Any) -> Any:
            return BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)

        each_points, each_triangles = zip(*map(_in_world, self._scene.garments), strict=True)
        points, triangles = np.vstack(each_points), self._joined(list(each_triangles))
        cloth = tree(points, triangles)
        pairs = np.unique(np.sort(np.array(cloth.overlap(cloth), int).reshape(-1, 2)), axis=0)
        one, other = self._sewn[triangles[pairs.T]]
        on_cloth = (one[:, :, None] != other[:, None, :]).all(axis=(1, 2)).sum()
        self._crossings.append(on_cloth + len(cloth.overlap(tree(*_in_world(self._scene.body)))))
        a, b = points[self._edges.T]
        self._stretch.append(100 * (np.linalg.norm(a - b, axis=1) / self._lengths - 1))

    def figures(self) -> Figures:
        import numpy as np

        return {
            "crossings_median": float(np.median(self._crossings)),
            "crossings_worst": float(max(self._crossings)),
            "common_stretch_pct": float(np.percentile(self._stretch, 99)),
            "max_stretch_pct": float(np.max(self._stretch)),
        }


def _select(*objects: Any) -> None:
    import bpy

    layer = bpy.context.view_layer
    layer.update()
    for obj in layer.objects:
        obj.select_set(obj in objects)
    layer.objects.active = objects[0]


def peer(frames: int, folder: Path, build: _Build) -> Figures:
    import bpy

    if not os.environ.get(wardrobe.ASSETS):
        return {}
    scene = build(frames, folder)
    # Two of Blender's cloths push each other only as parts of one mesh: as colliders of each other
    # they would be a dependency cycle.
    _select(*scene.garments)
    if len(scene.garments) > 1:
        bpy.ops.object.join()
    garment = scene.garments[0]
    judge = _Judge(Dressed(scene.body, [garment]))
    scene.body.modifiers.new("Collision", "COLLISION")
    scene.body.collision.thickness_outer = 0.001  # The least. It is added to the cloth's distance.
    cloth = garment.modifiers.new("Cloth", "CLOTH")
    cloth.settings.quality, cloth.settings.use_sewing_springs = _QUALITY, True
    cloth.settings.vertex_group_mass = PINS if PINS in garment.vertex_groups else ""
    contact = cloth.collision_settings
    contact.collision_quality, contact.use_self_collision = _COLLISION_QUALITY, True
    contact.distance_min = contact.self_distance_min = _DISTANCE
    return measures.play(frames, judge.look) | judge.figures()


def bake(frames: int, folder: Path, build: _Build, judged: bool = True) -> Figures:
    """Time a bake with just what the sidebar's buttons give, and the pins."""
    import bpy

    import procanim_addon
    from procanim_addon import api

    if not os.environ.get(wardrobe.ASSETS):
        return {}
    scene = build(frames, folder)
    procanim_addon.register()
    _select(scene.body)
    bpy.ops.procanim.add_collider()
    for garment in scene.garments:
        _select(garment)
        bpy.ops.procanim.add(kind="springs")
        api.update(garment, pin_group=PINS if PINS in garment.vertex_groups else "")
    figures = measures.bake(scene.garments[0], frames, folder)
    if any(api.status(garment).state != "baked" for garment in scene.garments):
        raise RuntimeError("The garments were not baked together.")
    if not judged:
        return figures
    judge = _Judge(scene)
    measures.play(frames, judge.look)
    return figures | judge.figures()
