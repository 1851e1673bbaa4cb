"""The springs' reference scene, a sheet dropped on a sphere."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import measures
from .measures import Figures, add_mesh

_FPS = 24
_WIDTH, _RADIUS, _DROP = 2.0, 0.5, 0.1
#: Coulomb's, on every side, against the collider and between layers.
_FRICTION = 0.5
#: Vertices along each edge of the sheet.
_SIDE = 128
_NODES_FILE = "nodes/geometry_nodes_dynamics_assets.blend"
_NODE_GROUPS = ("Cloth Dynamics (Experimental)", "Collider")


def _positions(mesh: Any) -> Any:
    import numpy as np

    position = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", position.ravel())
    return position


def _scene(frames: int, side: int = _SIDE) -> tuple[Any, Any]:
    """Build the scene, and return the sheet, whose local space is the world's, and its collider."""
    measures.empty_scene(frames, _FPS)
    sheet = add_mesh("grid", size=_WIDTH, x_subdivisions=side - 1, y_subdivisions=side - 1)
    position = _positions(sheet.data)
    position[:, 2] += _RADIUS + _DROP
    sheet.data.vertices.foreach_set("co", position.ravel())
    sheet.data.update()
    return sheet, add_mesh("uv_sphere", radius=_RADIUS)


def _outcome(mesh: Any, played: list[Any]) -> Figures:
    """Measure how well the cloth kept its size, and whether both sides did the same work."""
    import numpy as np

    edges = np.empty((len(mesh.edges), 2), np.int32)
    mesh.edges.foreach_get("vertices", edges.ravel())

    def lengths(position: Any) -> Any:
        return np.linalg.norm(position[edges[:, 0]] - position[edges[:, 1]], axis=1)

    rest, last = _positions(mesh), played[-1]
    # Shortened edges count as none, or they would hide the stretched ones in the mean.
    stretch = 100 * np.maximum(np.array([lengths(each) for each in played]) / lengths(rest) - 1, 0)
    height = min(np.linalg.norm(each, axis=1).min() for each in played) - _RADIUS
    figures = {
        "mean_stretch_pct": stretch.mean(axis=1).max(),
        "max_stretch_pct": stretch.max(),
        "top_m": last[:, 2].max(),
        "bottom_m": last[:, 2].min(),
        # Negative if it stayed clear. The mesh's facets lie up to 4.8 mm inside the true sphere.
        "deepest_mm": -1000 * height,
    }
    return {name: float(value) for name, value in figures.items()}


def _play(frames: int, sheet: Any) -> Figures:
    import bpy

    played = []

    def look() -> None:
        played.append(_positions(sheet.evaluated_get(bpy.context.evaluated_depsgraph_get()).data))

    return measures.play(frames, look) | _outcome(sheet.data, played)


def peer(frames: int, _: Path) -> Figures:
    sheet, collider = _scene(frames)
    collider.modifiers.new("Collision", "COLLISION")
    collider.collision.cloth_friction = 100 * _FRICTION  # It takes a percentage.
    sheet.modifiers.new("Cloth", "CLOTH")
    return _play(frames, sheet)


def _add_nodes(obj: Any, group: Any, values: dict[str, Any]) -> None:
    modifier = obj.modifiers.new(group.name, "NODES")
    modifier.node_group = group
    for name, value in values.items():
        getattr(
            modifier.properties.inputs, group.interface.items_tree[name].identifier
        ).value = value


def nodes(frames: int, _: Path) -> Figures:
    """Time Blender's XPBD cloth nodes. There are no figures before 5.2, which brought them."""
    import bpy

    if bpy.app.version < (5, 2):
        return {}
    sheet, collider = _scene(frames)
    library = Path(bpy.utils.system_resource("DATAFILES", path="assets"), _NODES_FILE)
    with bpy.data.libraries.load(str(library)) as (_offered, loaded):
        loaded.node_groups = list(_NODE_GROUPS)
    dynamics, colliding = loaded.node_groups
    effectors = bpy.data.collections.new("Effectors")
    effectors.objects.link(collider)
    _add_nodes(collider, colliding, {"Friction": _FRICTION})
    _add_nodes(sheet, dynamics, {"Friction": _FRICTION, "Effectors Collection": effectors})
    return _play(frames, sheet)


def bake(
    frames: int, folder: Path, side: int = _SIDE, mesh: bool = False, self_collision: bool = False
) -> Figures:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    sheet, collider = _scene(frames, side)
    api.add_collider(collider, shape="mesh" if mesh else "sphere", friction=_FRICTION)
    api.add(
        "springs",
        obj=sheet,
        preset="cotton",
        self_collision=self_collision,
        friction=_FRICTION,
        self_friction=_FRICTION,
    )
    figures = measures.bake(sheet, frames, folder)
    played = [api.read_frame(sheet, frame + 1)["position"] for frame in range(frames)]
    return figures | _outcome(sheet.data, played)
