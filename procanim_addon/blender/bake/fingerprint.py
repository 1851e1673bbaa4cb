"""A cheap digest of a simulation's inputs, which tells whether its bake is out of date.

It walks stored values and keys and evaluates nothing, so a panel can ask for it. It does not
change with the current frame or with names. `ignored` lists all that it passes over.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.base.errors import ProcAnimError
from ...core.base.settings import OBJECTS
from ...core.cache.manifest import Manifest
from ...core.solvers.kind import Product
from ..base import dependencies, digests, timeline, units
from ..base.scenes import scene_of
from ..kinds import adapters
from ..nodes import playback
from ..sampling import collider_arrays
from ..sampling.input_walk import InputWalk
from ..sampling.mesh_digests import weights
from ..sampling.mesh_proxy import flush_edits
from ..sampling.samples import Request, joined
from ..scene import mesh_inputs, retiming, simulation
from ..scene.products import has_baked_surface
from . import graph, groups, memo, old_fingerprint, retention, storage

#: It tells this fingerprint from the first release's.
_MARK = "2-"
#: Set on a bound modifier, Multires, combed hair and baked physics.
_OPAQUE_FLAGS = "is_bound", "is_bind", "total_levels", "is_edited", "is_baked"
#: Nodes that may hold a bake, or read a path that other nodes put together.
_OPAQUE_NODES = "GeometryNodeBake", "GeometryNodeSimulation", "GeometryNodeImport"


@memo.unchanging()
def fingerprint(obj: bpy.types.Object) -> str:
    """Return the digest of a simulation's inputs.

    They include those of the bakes that it reads, and of all that it is solved with.
    """
    group = members_in_order(obj)
    if len(group) == 1:
        return _own(obj)
    return _MARK + digests.digest([group.index(obj), *map(_own, group)])


@memo.unchanging()
def members_in_order(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the object's group in the order of its job, which does not depend on names."""
    group = groups.members(obj)
    if len({member.procanim.order for member in group}) < len(group):
        group.sort(key=lambda member: (member.procanim.order, _own(member)))
    return group


def _own(obj: bpy.types.Object) -> str:
    """Walk each simulation once, however many paths lead to it. Ten cloths can have millions."""
    known = memo.table("fingerprints")
    if obj not in known:
        known[obj] = ""  # A cycle ends here.
        known[obj] = _MARK + _walked(obj).digest()
    return known[obj]


def of_shape(obj: bpy.types.Object, scene: bpy.types.Scene) -> str:
    """Return a digest of all that decides an object's evaluated mesh, in its own space."""
    walk = InputWalk(scene)
    walk.want(obj, walk.shape, *[walk.place] * mesh_inputs.is_relative(obj))
    return walk.digest()


@memo.unchanging()
def files(obj: bpy.types.Object) -> list[Path]:
    """Return the files on disk that a simulation's inputs read."""
    return list(dict.fromkeys(path for each in groups.members(obj) for path in _walked(each).files))


def matches(obj: bpy.types.Object, manifest: Manifest, current: str) -> bool:
    """Return whether a bake was made from the present inputs, whose fingerprint is `current`."""
    return current == manifest.fingerprint or obj.procanim.adopted == _pair(
        manifest.fingerprint, current
    )


@memo.unchanging()
def vouches_for(obj: bpy.types.Object, manifest: Manifest) -> bool:
    """Return whether a match proves that the bake's inputs are unchanged."""
    met = (s for each in groups.members(obj) for s in _walked(each).met(bpy.types.bpy_struct))
    return manifest.fingerprint.startswith(_MARK) and not any(map(_hides_data, met))


def _hides_data(struct: Any) -> bool:
    """Return whether a struct holds or reads something that Blender does not show to Python."""
    if isinstance(struct, bpy.types.Driver):
        return struct.type == "SCRIPTED" and not struct.is_simple_expression
    if isinstance(struct, bpy.types.Node):
        return struct.bl_idname.startswith(_OPAQUE_NODES)
    return any(getattr(struct, name, False) for name in _OPAQUE_FLAGS)


def _pair(old: str, new: str) -> str:
    return f"{old} {new}"


def adopt_old_bakes() -> None:
    """Note both fingerprints of each simulation that may have a bake by the first release.

    That is done only once, on opening, so that any later edit parts the bake from its inputs.
    """
    flush_edits()
    own = [obj for obj in simulation.all_simulations() if not simulation.is_linked(obj)]
    unclaimed = [manifest for _, manifest in retention.unclaimed()] if own else []
    for obj in own:
        manifests = [*map(storage.readable_manifest, storage.bakes_of(obj)), *unclaimed]
        may_be_old = any(m is None or not m.fingerprint.startswith(_MARK) for m in manifests)
        # That release took a unit for a metre, so at another scale its bakes are out of date.
        if may_be_old and not obj.procanim.adopted and units.of(obj) == 1:
            with contextlib.suppress(ProcAnimError):  # The panel says what is wrong with it.
                obj.procanim.adopted = _pair(old_fingerprint.fingerprint(obj), fingerprint(obj))


def _sources(obj: bpy.types.Object, product: Product) -> list[bpy.types.Object]:
    return [edge.source for edge in graph.own_edges(obj, [product])]


def _walked(obj: bpy.types.Object) -> InputWalk:
    """Walk one object's own inputs. It is called inside `memo.unchanging`."""
    scene, acting = scene_of(obj), groups.colliders_of(obj)
    # A result's own keys and pose are no input. The adapter describes the rest of that object.
    walk = InputWalk(scene, adapters.result_of(obj).posed_object(obj), memo.table("walks"))
    walk.add(simulation.frame_range(obj), simulation.frame_rate(scene), units.scale(scene))
    walk.add(adapters.of(obj).describe(obj), list(map(collider_arrays.describe, acting)))
    _settings(obj, walk)
    own = adapters.request(obj)
    _request(own, walk)
    _choices(obj, own, walk)
    _request(joined(list(map(collider_arrays.request, acting))), walk)
    for source in _sources(obj, Product.WIND) + _sources(obj, Product.PARTICLES):
        walk.add(fingerprint(source), retiming.relative(obj, source))
    walk.finish()
    # Finding the edges is a second walk, which only an input that is a simulation calls for.
    if any(map(has_baked_surface, set(walk.met(bpy.types.Object)) - {obj})):
        surfaces = _sources(obj, Product.SURFACE)
        for source in surfaces:
            # Nothing in this file went into a linked bake. `Manifest.reads` tells if it changes.
            made_from = "" if simulation.is_linked(source) else fingerprint(source)
            walk.add(made_from, retiming.relative(obj, source))
            _surface(source, walk)
        walk.finish()
        for source in surfaces:
            walk.finishing_shown(source)
    _scene(obj, walk)
    return walk


def _surface(source: bpy.types.Object, walk: InputWalk) -> None:
    """Count what shapes a baked surface as it plays: part of its look, and later modifiers."""
    walk.want(source, walk.finishing)
    modifier, kind = playback.modifier_of(source), simulation.kind_of(source)
    for setting in map(kind.setting, adapters.of(source).baked_surface.settings):
        if modifier and playback.in_modifier(setting):
            walk.read(source, playback.input_path(modifier, setting.label))
        else:
            walk.add(simulation.value_of(source, setting))


def _settings(obj: bpy.types.Object, walk: InputWalk) -> None:
    """Count the settings that differ from their defaults, so that a new one outdates nothing."""
    declared, animated = simulation.kind_of(obj).settings, dependencies.animated_channels(obj)
    for name, value in sorted(simulation.solver_values(obj).items()):
        path = simulation.data_path(obj, declared[name])
        default = simulation.kind_of(obj).unset_value(name)
        if declared[name].type == "vector":
            fixed = tuple(default[i] if (path, i) in animated else value[i] for i in range(3))
        else:
            fixed = default if (path, 0) in animated else value
        if fixed != default and _differs(fixed, default):
            walk.add(name, fixed)
    keyed = {path for path, _ in animated}
    for name, setting in sorted(declared.items()):
        if not setting.is_look and (path := simulation.data_path(obj, setting)) in keyed:
            walk.add(name)
            walk.read(obj, path)


def _choices(obj: bpy.types.Object, request: Request, walk: InputWalk) -> None:
    """Count which of the inputs each setting for an object or a collection holds."""
    inputs = set(request.placed)
    for name, setting in sorted(simulation.kind_of(obj).settings.items()):
        if setting.type == OBJECTS and not setting.is_look and simulation.value_of(obj, setting):
            members = simulation.objects_of(obj, name)
            walk.add(name, [walk.number(member) for member in members if member in inputs])


def _differs(value: Any, default: Any) -> bool:
    if type(value) in (float, tuple):
        return not np.array_equal(np.float32(value), np.float32(default))
    return value != default


def _request(request: Request, walk: InputWalk) -> None:
    walk.add([walk.want(obj, walk.place) for obj in (*request.objects, *request.placed)])
    for obj, group in request.meshes.items():
        walk.add(walk.want(obj, walk.shape), group and weights(obj, walk, group))
        if group:
            walk.add(walk.text(group, is_link=True))
    for obj, names in request.bodies.items():
        walk.add([weights(obj, walk, group) for group in names])
    for obj, path in request.channels:
        walk.add(walk.number(obj), path)
        walk.read(obj, path)


def _scene(obj: bpy.types.Object, walk: InputWalk) -> None:
    """Count the scene's own settings, where the inputs are sampled in it."""
    scene, render = walk.scene, walk.scene.render
    if walk.stepped:
        walk.add(
            timeline.start(scene), min(timeline.span(scene)[1], simulation.frame_range(obj)[1])
        )
        for name in ("use_gravity", "gravity"):
            walk.read(scene, name)
        if scene.use_custom_simulation_range:
            walk.add(scene.simulation_frame_start, scene.simulation_frame_end)
    simplified = render.use_simplify and render.simplify_subdivision + 1
    if simplified and not walk.met((bpy.types.SubsurfModifier, bpy.types.MultiresModifier)):
        simplified = False
    if (simplified or timeline.stretch(scene) != 1) and (
        walk.stepped or dependencies.needs_real_scene(dict.fromkeys(walk.met(bpy.types.ID), False))
    ):
        walk.add(simplified, timeline.stretch(scene))
