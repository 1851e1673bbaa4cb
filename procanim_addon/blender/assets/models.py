"""Builds the hidden collection of poses that points instance, built in or the artist's own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import bpy
from mathutils import Matrix

from ..base import compat, dependencies
from ..base.overrides import override
from ..base.scratch import go_to, temporary_scene
from ..nodes import playback
from ..nodes.builder import Builder, Value
from ..scene import simulation
from .shapes import BUILT_INS

_MARK = "procanim_models"
_SNAPSHOT = "procanim_pose"

#: For each way that a model may face, the rotation that brings that to +X. Z stays up if it can.
_FACING = {
    "x": Matrix.Identity(4),
    "-x": Matrix.Rotation(math.pi, 4, "Z"),
    "y": Matrix.Rotation(-math.pi / 2, 4, "Z"),
    "-y": Matrix.Rotation(math.pi / 2, 4, "Z"),
    "z": Matrix.Rotation(math.pi / 2, 4, "Z") @ Matrix.Rotation(math.pi / 2, 4, "X"),
    "-z": Matrix.Rotation(-math.pi / 2, 4, "Z") @ Matrix.Rotation(math.pi / 2, 4, "X"),
}

#: The modifier inputs that `show` fills in.
WIRING: playback.Wiring = {
    # One child for each pose of each variant, in that order by name.
    "Models": ("Collection", None),
    "Variants": ("Int", 1),
    "Poses": ("Int", 1),
    "Cycles a Second": ("Float", 0.0),
    "Built In": ("Bool", True),
}

Variant = list[bpy.types.Object]  # An object, then all of its descendants.


class _Cycle(NamedTuple):
    """A variant's animation, in frames. Its length is 0 if it has none."""

    start: float
    length: float


class _Poses(NamedTuple):
    collection: bpy.types.Collection
    per_variant: int
    cycles_a_second: float


def show(
    modifier: bpy.types.NodesModifier, look: bpy.types.PropertyGroup, scene: bpy.types.Scene
) -> None:
    """Make the modifier draw a simulation's model. Cones stand in until the artist's is chosen."""
    old = playback.get_input(modifier, "Models")
    if variants := _variants(look):
        poses = _sample(variants, look, scene)
    else:
        name = look.model if look.model in BUILT_INS else "cone"
        poses = _Poses(_built_in(name), BUILT_INS[name].poses, BUILT_INS[name].cycles_a_second)
    inputs = {
        "Models": poses.collection,
        "Built In": not variants,
        "Variants": len(variants) or 1,
        "Poses": poses.per_variant,
        "Cycles a Second": float(poses.cycles_a_second),
    }
    playback.set_inputs(modifier, inputs)
    if old and _MARK in old and not any(_models_of(o) == old for o in simulation.all_simulations()):
        _discard(old)


def child_index(nodes: Builder, inputs: dict[str, Value], cycles: Value) -> Value:
    """Return which child of the collection a point shows, so many cycles into its animation."""

    def pick(share: Value, count: Value) -> Value:
        return nodes.math("FLOOR", nodes.math("MULTIPLY", nodes.math("FRACT", share), count))

    variant, pose = pick(nodes.random(4), inputs["Variants"]), pick(cycles, inputs["Poses"])
    return nodes.math("MULTIPLY_ADD", variant, inputs["Poses"], pose)


def hide_appended() -> None:
    """Unlink the pose collections that Blender's Append has put into a scene."""
    for models in [c for c in bpy.data.collections if _MARK in c and not c.library]:
        hidden = {models, *models.children, *models.all_objects}
        for parent in [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]:
            for members in (
                () if parent in hidden or parent.library else (parent.children, parent.objects)
            ):
                for member in hidden.intersection(members):
                    members.unlink(member)


def _models_of(obj: bpy.types.Object) -> bpy.types.Collection | None:
    modifier = playback.modifier_of(obj)
    return (
        playback.get_input(modifier, "Models") if playback.has_input(modifier, "Models") else None
    )


def _discard(models: bpy.types.Collection) -> None:
    if not models.library:
        parts = list(models.all_objects)
        meshes = {part.data for part in parts if part.data.get(_SNAPSHOT)}
        bpy.data.batch_remove([*parts, *meshes, *models.children, models])


def _new_models(name: str) -> bpy.types.Collection:
    models = bpy.data.collections.new(f".ProcAnim {name.title()}")  # A dot hides it from lists.
    models[_MARK] = name
    return models


def _built_in(name: str) -> bpy.types.Collection:
    for collection in bpy.data.collections:
        if collection.get(_MARK) == name and not collection.library:
            return collection
    models, model = _new_models(name), BUILT_INS[name]
    for pose in range(model.poses):
        points, faces = model.at(math.tau * pose / model.poses)
        mesh = bpy.data.meshes.new(f"{models.name} {pose:04}")
        mesh.from_pydata(points, [], faces, shade_flat=not model.smooth)
        mesh[_SNAPSHOT] = True
        models.objects.link(bpy.data.objects.new(mesh.name, mesh))
    return models


def _variants(look: bpy.types.PropertyGroup) -> list[Variant]:
    roots = []
    if look.model == "object" and look.model_object:
        roots = [look.model_object]
    elif look.model == "collection" and look.model_collection:
        members = list(look.model_collection.all_objects)
        roots = [member for member in members if member.parent not in members]
    variants = [[root, *root.children_recursive] for root in roots]
    # A simulation drawn with simulations would be reading its own output.
    variants = [[part for part in v if not simulation.is_simulation(part)] for v in variants]
    variants = [_without_helpers(variant) for variant in variants if variant]
    return [variant for variant in variants if any(map(_has_surface, variant))]


def _without_helpers(variant: Variant) -> Variant:
    """Drop cutters, widgets and the like, unless the artist has hidden the whole model."""
    shown = [part for part in variant[1:] if not part.hide_render]
    whole_is_hidden = variant[0].hide_render and not any(map(_has_surface, shown))
    return variant if whole_is_hidden else [variant[0], *shown]


def _as_rendered(part: bpy.types.Object, cleanup: ExitStack) -> None:
    """Give a part its render settings in the viewport, until `cleanup` closes."""
    override(cleanup, part, hide_viewport=False)
    for modifier in part.modifiers:
        override(cleanup, modifier, show_viewport=modifier.show_render)
        if hasattr(modifier, "render_levels"):
            override(cleanup, modifier, levels=modifier.render_levels)


def _has_surface(obj: bpy.types.Object) -> bool:
    return obj.type in ("MESH", "CURVE", "SURFACE", "FONT", "META") or bool(obj.instance_collection)


def _cycle(variant: Variant, frames: int, scene: bpy.types.Scene) -> _Cycle:
    """Find the range of a variant's animation. `frames`, unless 0, gives its length."""
    instanced = [
        o for p in variant if p.instance_collection for o in p.instance_collection.all_objects
    ]
    spans: list[tuple[float, float]] = []
    for block in dependencies.closure(variant + instanced, shape=True):
        curves = [curve for curve in compat.fcurves(block) if len(curve.keyframe_points) > 1]
        # Where the model itself travels to is no part of its cycle.
        spans += [
            tuple(c.range()) for c in curves if (block, c.data_path) != (variant[0], "location")
        ]
        for strip in dependencies.nla_strips(block):
            length = (strip.frame_end - strip.frame_start) / strip.repeat
            spans.append((strip.frame_start, strip.frame_start + length))
    start = min((span[0] for span in spans), default=scene.frame_start)
    return _Cycle(start, frames or max((span[1] for span in spans), default=start) - start)


def _sample(
    variants: list[Variant], look: bpy.types.PropertyGroup, real: bpy.types.Scene
) -> _Poses:
    """Evaluate the variants through their cycles, into a new collection of poses."""
    cycles = [_cycle(variant, look.cycle_frames, real) for variant in variants]
    lengths = [cycle.length for cycle in cycles if cycle.length > 0]
    poses = look.poses if lengths else 1
    models = _new_models("poses")
    for variant, (start, length) in zip(variants, cycles, strict=True):
        with ExitStack() as cleanup:
            if any(part.mode == "EDIT" for part in variant):
                # Copying a mesh that is being edited crashes Blender later.
                bpy.ops.object.mode_set(mode="OBJECT")
                cleanup.callback(bpy.ops.object.mode_set, mode="EDIT")
            scene = cleanup.enter_context(temporary_scene(real))
            for part in variant:
                scene.collection.objects.link(part)
                _as_rendered(part, cleanup)
            for index in range(poses):
                depsgraph = go_to(scene, start + length * index / poses)
                root = variant[0].evaluated_get(depsgraph).matrix_world.translation
                placing = _FACING[look.forward_axis] @ Matrix.Translation(-root)
                pose = bpy.data.collections.new(f"{models.name} {len(models.children):05}")
                models.children.link(pose)
                for mesh, matrix in list(_meshes(depsgraph)):
                    piece = bpy.data.objects.new(pose.name, mesh)
                    piece.matrix_world = placing @ matrix
                    pose.objects.link(piece)
    rate = simulation.frame_rate(real) * len(lengths) / sum(lengths) if lengths else 0
    return _Poses(models, poses, rate)


def _meshes(depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[bpy.types.Mesh, Matrix]]:
    for instance in depsgraph.object_instances:
        shown, source = instance.object, instance.object.original
        if shown.type != "MESH":
            continue
        plain = source.type == "MESH" and not source.modifiers and not source.data.shape_keys
        if plain and all(slot.link == "DATA" for slot in source.material_slots):
            mesh = source.data  # Shared, so that edits to it show at once.
        else:
            mesh = bpy.data.meshes.new_from_object(shown)  # A plain copy would drag its keys along.
            mesh[_SNAPSHOT] = True
            for index, slot in enumerate(shown.material_slots[: len(mesh.materials)]):
                mesh.materials[index] = slot.material and slot.material.original
        yield mesh, instance.matrix_world.copy()
