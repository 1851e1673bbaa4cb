"""Builds the hidden collection of poses that points instance, built in or the artist's own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix

from ..base import compat, dependencies
from ..base.overrides import override
from ..base.scratch import go_to, temporary_scene
from ..nodes import playback
from ..nodes.builder import Builder, Value
from ..scene import simulation
from .shapes import BUILT_INS, BuiltIn, Shape

_MARK = "procanim_models"
_SNAPSHOT = "procanim_pose"
#: The colours of a built-in model's faces, if it has any.
MARKINGS = "markings"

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


class Poses(NamedTuple):
    collection: bpy.types.Collection
    per_variant: int
    cycles_a_second: float


def show(
    modifier: bpy.types.NodesModifier, look: Any, scene: bpy.types.Scene, prefix: str = ""
) -> None:
    """Make the modifier draw a simulation's model. Cones stand in until the artist's is chosen.

    `look` has the model's settings as attributes, and `prefix` stands before the inputs' labels.
    """
    if own := variants(look):
        poses = _sample(own, look, scene)
    else:
        name = look.model if look.model in BUILT_INS else "cone"
        poses = Poses(_built_in(name), BUILT_INS[name].poses, BUILT_INS[name].cycles_a_second)
    install(modifier, poses, len(own), prefix)


def install(
    modifier: bpy.types.NodesModifier, poses: Poses, own_variants: int, prefix: str = ""
) -> None:
    """Put poses on the modifier, in place of its last. With no variants, they are built in."""
    old = playback.get_input(modifier, prefix + "Models")
    inputs = {
        "Models": poses.collection,
        "Built In": not own_variants,
        "Variants": own_variants or 1,
        "Poses": poses.per_variant,
        "Cycles a Second": float(poses.cycles_a_second),
    }
    playback.set_inputs(modifier, {prefix + label: value for label, value in inputs.items()})
    if old and _MARK in old and not _is_shown(old):
        _discard(old)


def _is_shown(models: bpy.types.Collection) -> bool:
    return any(
        playback.get_input(modifier, label) == models
        for modifier in filter(None, map(playback.modifier_of, simulation.all_simulations()))
        for label in playback.labels_ending(modifier, "Models")
    )


def child_index(nodes: Builder, inputs: dict[str, Value], cycles: Value) -> Value:
    """Return which child of the collection a point shows, so many cycles into its animation."""

    def pick(share: Value, count: Value) -> Value:
        return nodes.math("FLOOR", nodes.math("MULTIPLY", nodes.math("FRACT", share), count))

    variant, pose = pick(nodes.random(4), inputs["Variants"]), pick(cycles, inputs["Poses"])
    return nodes.math("MULTIPLY_ADD", variant, inputs["Poses"], pose)


def hide_appended() -> None:
    """Unlink the pose collections that Blender's Append has put into a scene."""
    for models in [c for c in bpy.data.collections if _MARK in c and not c.library]:
        hidden = {models, *models.children, *_parts(models)}
        for parent in [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]:
            for members in (
                () if parent in hidden or parent.library else (parent.children, parent.objects)
            ):
                for member in hidden.intersection(members):
                    members.unlink(member)


def shown_by(obj: bpy.types.Object) -> bpy.types.Collection | None:
    modifier = playback.modifier_of(obj)
    return (
        playback.get_input(modifier, "Models") if playback.has_input(modifier, "Models") else None
    )


def _parts(models: bpy.types.Collection) -> set[bpy.types.Object]:
    """Return the poses' objects, and any parent that holds their positions."""
    return {each for part in models.all_objects for each in (part, part.parent) if each}


def _discard(models: bpy.types.Collection) -> None:
    if not models.library:
        parts = _parts(models)
        copies = {part.data for part in parts if part.data.get(_SNAPSHOT)}
        bpy.data.batch_remove([*parts, *copies, *models.children, models])


def new_collection(name: str) -> bpy.types.Collection:
    models = bpy.data.collections.new(f".ProcAnim {name.title()}")  # A dot hides it from lists.
    models[_MARK] = name
    return models


def _built_in(name: str) -> bpy.types.Collection:
    for collection in bpy.data.collections:
        if collection.get(_MARK) == name and not collection.library:
            return collection
    models, model = new_collection(name), BUILT_INS[name]
    for pose in range(model.poses):
        mesh = built_in_mesh(model, model.at(math.tau * pose / model.poses))
        mesh.name = f"{models.name} {pose:04}"
        models.objects.link(bpy.data.objects.new(mesh.name, mesh))
    return models


def built_in_mesh(model: BuiltIn, shape: Shape) -> bpy.types.Mesh:
    mesh = snapshot(bpy.data.meshes.new(".ProcAnim Pose"))
    mesh.from_pydata(shape[0], [], shape[1], shade_flat=not model.smooth)
    if model.markings:
        colours = [part for colour in model.markings() for part in (*colour, 1)]
        mesh.attributes.new(MARKINGS, "FLOAT_COLOR", "FACE").data.foreach_set("color", colours)
    return mesh


def snapshot(mesh: bpy.types.Mesh) -> bpy.types.Mesh:
    """Mark a mesh as one that goes with its collection of poses, and return it."""
    mesh[_SNAPSHOT] = True
    return mesh


def variants(look: bpy.types.PropertyGroup) -> list[Variant]:
    roots = []
    if look.model == "object" and look.model_object:
        roots = [look.model_object]
    elif look.model == "collection" and look.model_collection:
        members = list(look.model_collection.all_objects)
        roots = [member for member in members if member.parent not in members]
    found = [[root, *root.children_recursive] for root in roots]
    # A simulation drawn with simulations would be reading its own output.
    found = [[part for part in v if not simulation.is_simulation(part)] for v in found]
    found = [_without_helpers(variant) for variant in found if variant]
    return [variant for variant in found if any(map(_has_surface, variant))]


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


def cycle(variant: Variant, frames: int, scene: bpy.types.Scene) -> _Cycle:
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


@contextmanager
def evaluating(
    variant: Variant, real: bpy.types.Scene, copied: Variant | None = None
) -> Iterator[bpy.types.Scene]:
    """Yield a temporary scene that shows a variant as it renders. `copied` is only made ready."""
    parts = variant + (copied or [])
    with ExitStack() as cleanup:
        if any(part.mode == "EDIT" for part in parts):
            # Copying a mesh that is being edited crashes Blender later.
            bpy.ops.object.mode_set(mode="OBJECT")
            cleanup.callback(bpy.ops.object.mode_set, mode="EDIT")
        scene = cleanup.enter_context(temporary_scene(real))
        for part in variant:
            scene.collection.objects.link(part)
        for part in parts:
            _as_rendered(part, cleanup)
        yield scene


def placing(
    root: bpy.types.Object, look: bpy.types.PropertyGroup, depsgraph: bpy.types.Depsgraph
) -> Matrix:
    """Return the matrix that takes a model from the scene to the origin, facing +X."""
    position = root.evaluated_get(depsgraph).matrix_world.translation
    return _FACING[look.forward_axis] @ Matrix.Translation(-position)


def _sample(own: list[Variant], look: bpy.types.PropertyGroup, real: bpy.types.Scene) -> Poses:
    """Evaluate the variants through their cycles, into a new collection of poses."""
    cycles = [cycle(variant, look.cycle_frames, real) for variant in own]
    lengths = [length for _, length in cycles if length > 0]
    poses = look.poses if lengths else 1
    models = new_collection("poses")
    for variant, (start, length) in zip(own, cycles, strict=True):
        with evaluating(variant, real) as scene:
            for index in range(poses):
                depsgraph = go_to(scene, start + length * index / poses)
                to_origin = placing(variant[0], look, depsgraph)
                pose = bpy.data.collections.new(f"{models.name} {len(models.children):05}")
                models.children.link(pose)
                for mesh, matrix in list(meshes(depsgraph)):
                    piece = bpy.data.objects.new(pose.name, mesh)
                    piece.matrix_world = to_origin @ matrix
                    pose.objects.link(piece)
    rate = simulation.frame_rate(real) * len(lengths) / sum(lengths) if lengths else 0
    return Poses(models, poses, rate)


def meshes(
    depsgraph: bpy.types.Depsgraph, copies: bool = False
) -> Iterator[tuple[bpy.types.Mesh, Matrix]]:
    """Yield each mesh that a scene shows, and its matrix. With `copies`, all are new."""
    for instance in depsgraph.object_instances:
        shown, source = instance.object, instance.object.original
        if shown.type != "MESH":
            continue
        plain = source.type == "MESH" and not source.modifiers and not source.data.shape_keys
        if plain and not copies and all(slot.link == "DATA" for slot in source.material_slots):
            mesh = source.data  # Shared, so that edits to it show at once.
        else:
            # A plain copy would drag its keys along.
            mesh = snapshot(bpy.data.meshes.new_from_object(shown))
            for index, slot in enumerate(shown.material_slots[: len(mesh.materials)]):
                mesh.materials[index] = slot.material and slot.material.original
        yield mesh, instance.matrix_world.copy()
