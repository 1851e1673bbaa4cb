"""The shape that each collider would have in a bake, remembered for the viewport and the panel.

Drawing may not add to the file, which reading a mesh as it renders does. So a timer calls
`refresh`, and drawing only looks things up.
"""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.physics.colliders.fit import Fit
from ..base import timeline
from ..base.scratch import go_to, helpers, temporary_scene
from ..kinds import adapters
from ..sampling import collider_shapes
from ..sampling.mesh_proxy import ProxyFactory, edges_of, is_plain, surface_of
from ..sampling.samples import Surface
from ..scene import colliders, mesh_inputs
from ..scene.colliders import Collider
from ..scene.products import has_baked_surface
from .fingerprint import of_shape


@dataclass(frozen=True, eq=False)
class Preview:
    fit: Fit | None = None
    error: str = ""
    vertices: np.ndarray | None = None  # These two are kept for the shape "mesh" only.
    edges: np.ndarray | None = None
    #: It deforms, and the viewport's own mesh shows how.
    live: bool = False
    #: What the shape "mesh" stands for, in words.
    label: str = "its mesh"
    #: False if neither these fields nor the viewport's own mesh give its shape.
    has_outline: bool = True


@dataclass(frozen=True)
class _Subject:
    """What is known of a collider without reading its mesh."""

    collider: Collider
    signature: int
    live: bool
    physics: bool

    @property
    def needs_proxy(self) -> bool:
        obj = self.collider.obj
        unread = self.physics or self.collider.is_bare_empty or has_baked_surface(obj)
        return not (unread or is_plain(obj))


#: A surface, and its edges.
_Mesh = tuple[Surface, np.ndarray]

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
        stale = []
        for collider in colliders.in_scene(scene):
            uid = collider.obj.session_uid
            known = before.get(uid)
            if known and collider.obj.mode != "OBJECT":
                _known[uid] = known  # Its mesh is changing under the artist's hand.
                continue
            try:
                subject = _subject(collider, scene)
            except InputError as error:
                _known[uid] = 0, Preview(error=str(error))
                continue
            if known and known[0] == subject.signature:
                _known[uid] = known
            else:
                stale.append(subject)
        fetched = _fetch([subject.collider.obj for subject in stale if subject.needs_proxy], scene)
        for subject in stale:
            obj = subject.collider.obj
            _known[obj.session_uid] = subject.signature, _preview(subject, fetched.get(obj), scene)
    return _known != before


def _subject(collider: Collider, scene: bpy.types.Scene) -> _Subject:
    obj, settings = collider.obj, colliders.values(collider.owner)
    if has_baked_surface(obj):  # Its mesh is known only once it is baked, so it is not read here.
        return _Subject(collider, hash(settings["shape"]), live=True, physics=False)
    inputs = mesh_inputs.walk([obj], peers=False)
    deforms, physics = mesh_inputs.can_deform(obj), mesh_inputs.has_physics(inputs)
    live = deforms and (physics or _viewport_shows_it(obj))
    parts = [settings["shape"], settings["container"], obj.name, obj.empty_display_type]
    parts += [collider.owner == obj, deforms and (live or scene.frame_current)]
    if live:  # Its outline comes from the viewport, so spare a skinned mesh the slow digest.
        parts += [len(obj.modifiers), len(getattr(obj.data, "loops", ()))]
    else:
        parts.append(of_shape(obj, scene))
    return _Subject(collider, hash(repr(parts)), live, physics)


def _preview(subject: _Subject, fetched: _Mesh | None, scene: bpy.types.Scene) -> Preview:
    collider = subject.collider
    if has_baked_surface(collider.obj):
        shape = colliders.values(collider.owner)["shape"]
        fit = Fit("mesh" if shape == "auto" else shape, np.zeros(3), np.ones(3))
        baked = adapters.of(collider.obj).baked_surface
        return Preview(fit, live=True, label=baked.label, has_outline=baked.remesher is None)
    try:
        surface, edges = (
            (None, None) if collider.is_bare_empty else fetched or _shown(collider.obj, scene)
        )
        chosen = collider_shapes.choose(collider, surface)
    except InputError as error:
        return Preview(error=str(error))
    if surface and chosen and chosen.shape == "mesh":
        return Preview(chosen, "", surface.vertices, edges, subject.live)
    return Preview(chosen, live=subject.live)


def _viewport_shows_it(obj: bpy.types.Object) -> bool:
    """Return whether its evaluated mesh is the collider, with no instances or particles besides."""
    return obj.type != "EMPTY" and not any(m.type == "NODES" for m in obj.modifiers)


def _read(mesh: bpy.types.Mesh) -> _Mesh:
    return surface_of(mesh), edges_of(mesh)


def _shown(obj: bpy.types.Object, real: bpy.types.Scene) -> _Mesh:
    """Read a mesh from the real scene: a plain one, or one with physics.

    The cache of that physics would be disturbed in any other scene.
    """
    if is_plain(obj):
        return _read(obj.data)
    shown = obj.evaluated_get(real.view_layers[0].depsgraph)
    try:
        mesh = shown.to_mesh() if obj.type != "EMPTY" else None
        if mesh is None:
            raise InputError(f"'{obj.name}' follows Blender's physics, and has no outline.")
        return _read(mesh)
    finally:
        shown.to_mesh_clear()


def _fetch(objects: list[bpy.types.Object], real: bpy.types.Scene) -> dict[bpy.types.Object, _Mesh]:
    """Read meshes in one scratch scene, since removing a scene has Blender visit every object."""
    if not objects:
        return {}
    with temporary_scene(real) as scene, helpers(scene) as made:
        fetchers = ProxyFactory(made)
        proxies = {obj: fetchers.proxy(obj) for obj in objects}
        depsgraph = go_to(scene, timeline.key_frame(real, real.frame_current))
        return {obj: _read(proxy.mesh(depsgraph)) for obj, proxy in proxies.items()}
