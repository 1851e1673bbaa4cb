"""The objects that ProcAnim makes for a crowd: generated characters, start areas and goals."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ...assets import keys
from ...base import units
from ...base.placement import world_bounds, world_matrix
from ...base.scenes import scene_of
from ...characters import figures, rig
from ...sampling import ground_arrays
from ...scene import simulation
from . import characters

#: The settings for which the API takes a list of objects, and what their collections are called.
_LISTS = {"character": "Characters", "spawn": "Start", "goal": "Goals", "ground": "Ground"}
_LISTS["predators"] = "Predators"
_AREAS = {"spawn": "Start", "goal": "Goal"}
#: On a collection of generated characters: their figures' names.
_FIGURES = "procanim_figures"
#: By the number of legs, the side of the square that a character of size 1 gets, in metres.
_ROOM = {2: 1.2, 4: 2.6}
#: An area's depth over its width, and the way between two areas in such squares.
_SHAPE, _WAY = 0.5, 5.0


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Turn lists of objects into collections."""
    values = dict(settings)
    if isinstance(values.get("predators"), bpy.types.Object):
        values["predators"] = [values["predators"]]
    for name, title in _LISTS.items():
        members = values.get(name)
        if isinstance(members, list | tuple) and all(
            isinstance(member, bpy.types.Object) for member in members
        ):
            values[name] = simulation.new_collection(obj, title, members)
    return values


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Add the `figures`, `spawn`, `goal` and `word` that a preset's scene table asks for.

    An area is x, y, width along X and depth along Y, in metres from the crowd.
    """
    crowd = simulation.stored(obj)
    if "character" not in given:
        crowd.character = generated(obj, scene.get("figures", ["person"]))
        if "word" in scene and not given.keys() & {"word", "word_share"}:
            _key_word(obj, scene["word"])
    if not (scene.keys() | given.keys()) & {*_AREAS, "leader"}:
        simulation.store_values(obj, lay_out(obj))
    for name in _AREAS:
        if name in scene and name not in given and not (name == "goal" and "leader" in given):
            made = [add_area(obj, name, area[:2], area[2:]) for area in scene[name]]
            setattr(crowd, name, made[0] if len(made) == 1 else _gathered(obj, name, made))


def _key_word(obj: bpy.types.Object, word: Values) -> None:
    """Set a word of the generated figures. Its `keys` are rows of seconds and shares."""
    simulation.store_values(obj, {"word": word["name"]})
    path = simulation.data_path(obj, simulation.kind_of(obj).setting("word_share"))
    table = np.transpose(word["keys"])
    keys.insert(scene_of(obj), obj, path, table[0], table[1:], "LINEAR")


def _gathered(
    obj: bpy.types.Object, name: str, areas: list[bpy.types.Object]
) -> bpy.types.Collection:
    for area in areas:
        simulation.collection_of(area).objects.unlink(area)
    return simulation.new_collection(obj, _LISTS[name], areas)


def generated(obj: bpy.types.Object, names: Sequence[str]) -> bpy.types.Collection:
    """Return a hidden collection of these generated figures. A scene's crowds share it."""
    scene, mark = scene_of(obj), " ".join(names)
    for collection in scene.collection.children:
        if collection.get(_FIGURES) == mark and any(
            o.type == "ARMATURE" for o in collection.objects
        ):
            return collection
    collection = simulation.new_collection(obj, "Characters")
    for name in names:
        figures.add(name, collection)
    collection[_FIGURES], collection.hide_render = mark, True
    for layer in scene.view_layers:
        layer.layer_collection.children[collection.name].hide_viewport = True
    return collection


def add_area(
    obj: bpy.types.Object, name: str, centre: Sequence[float], size: Sequence[float]
) -> bpy.types.Object:
    """Add a rectangle that does not render. Lengths are in metres, from the crowd."""
    unit, title = units.of(obj), f"{obj.name} {_AREAS[name]}"
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*size, 0) / 2 / unit
    area = bpy.data.objects.new(title, bpy.data.meshes.new(title))
    area.data.from_pydata(corners.tolist(), [], [range(4)])
    area.display_type, area.hide_render, area.show_name = "WIRE", True, True
    # As the crowd's child, it would have the crowd's nodes run on each frame that is sampled.
    area.location = world_matrix(obj).translation + Vector((*centre, 0)) / unit
    simulation.collection_of(obj).objects.link(area)
    return area


def room(armatures: list[bpy.types.Object]) -> float:
    """Return the side of the square that each agent of size 1 is given, in metres."""
    sides = []
    for armature in armatures:
        with contextlib.suppress(InputError):  # Bake says why.
            skeleton = rig.skeleton_of(armature)
            sides.append(_ROOM[len(skeleton.legs)] * skeleton.size)
    return max(sides, default=_ROOM[2])


def extents(count: int, side: float) -> tuple[float, float, float]:
    """Return each area's depth along X and width along Y, and the way between the two."""
    width = side * math.sqrt(count / _SHAPE)
    return width * _SHAPE, width, _WAY * side


def lay_out(obj: bpy.types.Object) -> Values:
    """Add a start area and a goal on either side of a crowd, and return the settings for them.

    On a ground they lie at its ends, and the count is lowered if that has too little room.
    """
    crowd, unit = simulation.stored(obj), units.of(obj)
    side, count = room(characters.armatures(obj)) * crowd.size, crowd.count
    depth, width, way = extents(count, side)
    floors, along = ground_arrays.surfaces(obj), 0
    if bounds := floors and world_bounds(floors):
        low, high = bounds
        spans = (high - low)[:2] * unit * 0.9
        along, shrink = (
            int(spans[1] > spans[0] * 1.01),
            min(spans.min() / width, spans.max() / (3 * depth), 1),
        )
        depth, width, count = depth * shrink, width * shrink, max(int(count * shrink**2), 1)
        way = min(spans.max() - 2 * depth, 2 * way)
        reach = np.roll([way / 2 + depth, width / 2], along) / unit
        margin = np.maximum(reach, 0) + (high - low)[:2] * 0.05
        obj.location.xy = np.clip(obj.location.xy, low[:2] + margin, high[:2] - margin)
    settings: Values = {"count": count}
    for name, sign in zip(_AREAS, (-1, 1), strict=True):
        centre = np.roll([sign * (way + depth) / 2, 0], along).tolist()
        area = settings[name] = add_area(obj, name, centre, np.roll([depth, width], along).tolist())
        if floors and (height := _height(floors, world_matrix(area).translation)) is not None:
            area.location.z = height
    return settings


def _height(floors: list[bpy.types.Object], point: Vector) -> float | None:
    """Return the height of the topmost of these meshes over or under a point, if any is."""
    heights = []
    for floor in (each for each in floors if each.type == "MESH" and each.visible_get()):
        top, back = world_bounds([floor]), floor.matrix_world.inverted_safe()
        origin = back @ Vector((point.x, point.y, top[1][2] + 1 if top else 0))
        is_hit, where, *_ = floor.ray_cast(origin, back.to_3x3() @ Vector((0, 0, -1)))
        heights += [(floor.matrix_world @ where).z] * is_hit
    return max(heights, default=None)
