"""The shape that each collider would have in a bake, remembered for the viewport and the panel.

Drawing may not add to the file, which reading a mesh as it renders does. So a timer calls
`refresh`, and drawing only looks things up.
"""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.colliders.fit import Fit
from ...core.errors import InputError
from .. import mesh_inputs
from ..digests import stored_block
from ..mesh_digests import stored_shape
from ..mesh_proxy import MeshProxy, edges_of, surface_of
from ..samples import Surface
from ..scratch import go_to, helpers, temporary_scene
from . import shapes, store
from .store import Collider


@dataclass(frozen=True, eq=False)
class Preview:
    fit: Fit | None = None
    error: str = ""
    vertices: np.ndarray | None = None  # These two are kept for the shape "mesh" only.
    edges: np.ndarray | None = None
    #: It deforms, and the viewport's own mesh shows how.
    live: bool = False


#: By the object's session_uid: a hash of what the preview was made from, and the preview.
_known: dict[int, tuple[int, Preview]] = {}


def of(obj: bpy.types.Object) -> Preview | None:
    known = _known.get(obj.session_uid)
    return known[1] if known else None


def any_known() -> bool:
    return bool(_known)


def forget() -> None:
    _known.clear()


def refresh(scenes: list[bpy.types.Scene]) -> bool:
    """Bring the previews of these scenes' colliders up to date, and tell whether any changed."""
    before = dict(_known)
    _known.clear()
    for scene in scenes:
        for collider in store.in_scene(scene):
            uid = collider.obj.session_uid
            try:
                _known[uid] = _current(collider, scene, before.get(uid))
            except InputError as error:
                _known[uid] = 0, Preview(error=str(error))
    return _known != before


def _current(
    collider: Collider, scene: bpy.types.Scene, known: tuple[int, Preview] | None
) -> tuple[int, Preview]:
    obj, settings = collider.obj, store.values(collider.owner)
    if obj.mode != "OBJECT" and known:
        return known  # Its mesh is changing under the artist's hand.
    inputs = mesh_inputs.walk([obj])
    deforms, physics = mesh_inputs.can_deform(obj), mesh_inputs.has_physics(inputs)
    live = deforms and (physics or _viewport_shows_it(obj))
    parts = [settings["shape"], settings["container"], obj.name, obj.empty_display_type]
    parts += [collider.owner == obj, deforms and (live or scene.frame_current)]
    if live:  # Its outline comes from the viewport, so spare a skinned mesh the slow digest.
        parts += [len(obj.modifiers), len(getattr(obj.data, "loops", ()))]
    else:
        parts.extend(part for block in inputs.blocks for part in stored_shape(block))
    if not live and mesh_inputs.is_relative(obj):
        parts.extend(part for block in inputs.blocks for part in stored_block(block, False))
    signature = hash(repr(parts))
    if known and known[0] == signature:
        return known
    surface, edges = (None, None) if collider.is_bare_empty else _read(obj, scene, physics)
    try:
        fit = shapes.choose(collider, surface)
    except InputError as error:
        return signature, Preview(error=str(error))
    if surface and fit and fit.shape == "mesh":
        return signature, Preview(fit, "", surface.vertices, edges, live)
    return signature, Preview(fit, live=live)


def _viewport_shows_it(obj: bpy.types.Object) -> bool:
    """Whether its evaluated mesh is the collider, with no instances or particles besides."""
    return obj.type != "EMPTY" and not any(m.type == "NODES" for m in obj.modifiers)


def _read(
    obj: bpy.types.Object, real: bpy.types.Scene, physics: bool
) -> tuple[Surface, np.ndarray]:
    if physics:  # Evaluating it anywhere else would disturb its cache.
        shown = obj.evaluated_get(real.view_layers[0].depsgraph)
        try:
            mesh = shown.to_mesh() if obj.type != "EMPTY" else None
            if mesh is None:
                raise InputError(f"'{obj.name}' follows Blender's physics, and has no outline.")
            return surface_of(mesh), edges_of(mesh)
        finally:
            shown.to_mesh_clear()
    with temporary_scene(real) as scene, helpers(scene) as made:
        proxy = MeshProxy(obj, "", made)
        mesh = proxy.mesh(go_to(scene, real.frame_current))
        return surface_of(mesh), edges_of(mesh)
