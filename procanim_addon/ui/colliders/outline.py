"""Outlines colliders in the viewport, in the shape that a bake would use."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import bpy
import gpu
import numpy as np
from bpy.app import handlers
from mathutils import Matrix

from ...blender.bake import collider_previews
from ...blender.bake.collider_previews import Preview
from ...blender.base import events
from ...blender.sampling import collider_shapes
from ...blender.sampling.mesh_proxy import edges_of, vertices_of
from ...blender.scene import colliders
from ...core.physics.colliders import fit
from ...core.physics.colliders.wireframes import wireframe

SOLID, CONTAINER = (0.15, 1.0, 0.45), (0.2, 0.6, 1.0)
#: A denser mesh shows only some of its edges, which would otherwise paint it over.
_MAX_EDGES = 20_000
#: Shapes are looked at again once the scene has been left alone for this many seconds.
_PAUSE = 0.2

_handle: Any = None
_wires: dict[tuple[str, bool], gpu.types.GPUBatch] = {}
_meshes: WeakKeyDictionary[Preview, gpu.types.GPUBatch] = WeakKeyDictionary()


def _batch(segments: np.ndarray) -> gpu.types.GPUBatch:
    ends = np.ascontiguousarray(segments, np.float32).reshape(-1, 3)
    layout = gpu.types.GPUVertFormat()
    layout.attr_add(id="pos", comp_type="F32", len=3, fetch_mode="FLOAT")
    buffer = gpu.types.GPUVertBuf(layout, len(ends))
    buffer.attr_fill("pos", ends)
    return gpu.types.GPUBatch(type="LINES", buf=buffer)


def _mesh_batch(vertices: np.ndarray, edges: np.ndarray) -> gpu.types.GPUBatch:
    return _batch(vertices[edges[:: 1 + len(edges) // _MAX_EDGES]])


def _deformed(shown: bpy.types.Object) -> tuple[np.ndarray, np.ndarray]:
    if shown.type == "MESH":
        return vertices_of(shown.data), edges_of(shown.data)
    try:
        mesh = shown.to_mesh()
        return vertices_of(mesh), edges_of(mesh)
    finally:
        shown.to_mesh_clear()


def _outline(
    collider: colliders.Collider, preview: Preview, shown: bpy.types.Object
) -> tuple[gpu.types.GPUBatch, Matrix] | None:
    """Return a collider's lines and their matrix to the world, or None if it has none."""
    if preview.fit is None or not preview.has_outline:
        return None
    shape, centre, half = preview.fit.shape, preview.fit.centre, preview.fit.half
    if preview.live:
        vertices, edges = _deformed(shown)
        if not len(edges):
            return None
        if shape == "mesh":
            return _mesh_batch(vertices, edges), shown.matrix_world
        centre, half = fit.bounds(vertices)
    elif preview.vertices is not None and preview.edges is not None:
        if preview not in _meshes:
            _meshes[preview] = _mesh_batch(preview.vertices, preview.edges)
        return _meshes[preview], shown.matrix_world
    elif collider.is_bare_empty:
        half = half * shown.empty_display_size
    key = shape, shape == "plane" and colliders.stored(collider.owner).endless
    if key not in _wires:
        _wires[key] = _batch(wireframe(*key))
    matrix = np.array(shown.matrix_world)
    world = collider_shapes.to_world(
        shape, matrix[None], centre, half * collider_shapes.facing(shape, matrix)
    )
    return _wires[key], Matrix(world[0].tolist())


def _draw() -> None:
    context = bpy.context
    if not collider_previews.any_known() or not context.space_data.overlay.show_overlays:
        return
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    # Slightly towards the eye, or the surface that a line lies in would hide half of it.
    projection = gpu.matrix.get_projection_matrix()
    projection[2][3] -= 1e-3 * abs(projection[2][3]) if context.region_data.is_perspective else 1e-5
    gpu.state.blend_set("ALPHA")
    try:
        with gpu.matrix.push_pop_projection():
            gpu.matrix.load_projection_matrix(projection)
            for collider in colliders.in_scene(context.scene):
                _draw_collider(collider, shader, context)
    finally:
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")


def _draw_collider(
    collider: colliders.Collider, shader: gpu.types.GPUShader, context: bpy.types.Context
) -> None:
    obj, preview = collider.obj, collider_previews.of(collider.obj)
    if not preview or obj.mode != "OBJECT" or not obj.visible_get(viewport=context.space_data):
        return
    outline = _outline(collider, preview, obj.evaluated_get(context.view_layer.depsgraph))
    if outline is None:
        return
    is_mesh = preview.fit is not None and preview.fit.shape == "mesh"
    colour = CONTAINER if colliders.stored(collider.owner).container else SOLID
    shader.uniform_float("lineWidth", (1 if is_mesh else 2) * context.preferences.system.ui_scale)
    with gpu.matrix.push_pop():
        gpu.matrix.multiply_matrix(outline[1])
        # Faintly through things too, since a shape may lie wholly inside its object.
        for depth_test, alpha in (("NONE", 0.15), ("LESS_EQUAL", 0.45 if is_mesh else 1.0)):
            gpu.state.depth_test_set(depth_test)
            shader.uniform_float("color", (*colour, alpha))
            outline[0].draw(shader)


def _refresh() -> float | None:
    """Fit the shapes again, as a timer. Return the seconds until the next try, if any."""
    windows = bpy.context.window_manager.windows
    # Reading a mesh adds helpers to the file, which a render or a drag must not meet.
    dragging = any(
        op.bl_idname.startswith("TRANSFORM") for w in windows for op in w.modal_operators
    )
    if dragging or bpy.app.is_job_running("RENDER"):
        return _PAUSE
    if collider_previews.refresh(list({window.scene for window in windows})):
        events.redraw("VIEW_3D")
    return None


def _after_playing() -> None:
    _changed()


def _postpone(timer: Any, scene: bpy.types.Scene | None) -> None:
    # A render calls from a thread of its own, and sampling about a scene that no window shows.
    if bpy.app.is_job_running("RENDER") or (scene and scene != bpy.context.scene):
        return
    events.stop_timers(timer)
    bpy.app.timers.register(timer, first_interval=_PAUSE, persistent=True)


@handlers.persistent
def _changed(scene: Any = None, *_: Any) -> None:
    _postpone(_refresh, scene)


@handlers.persistent
def _frame_changed(scene: bpy.types.Scene, *_: Any) -> None:
    """Refresh on a timer of its own, or playback would put off an edit's refresh for ever."""
    _postpone(_after_playing, scene)


@handlers.persistent
def _loaded(*_: Any) -> None:
    collider_previews.forget()
    _changed()


_HANDLERS = (
    *((name, _changed) for name in ("depsgraph_update_post", "undo_post", "redo_post")),
    ("frame_change_post", _frame_changed),
    ("load_post", _loaded),
)


def register() -> None:
    global _handle
    if bpy.app.background:
        return
    _handle = bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")
    events.add_handlers(_HANDLERS)
    _changed()


def unregister() -> None:
    global _handle
    if _handle is None:
        return
    bpy.types.SpaceView3D.draw_handler_remove(_handle, "WINDOW")
    _handle = None
    events.remove_handlers(_HANDLERS)
    events.stop_timers(_refresh, _after_playing)
    collider_previews.forget()
    _wires.clear()
