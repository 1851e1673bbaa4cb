"""An emitter's goal in Blender: sparks that suit it, and the shapes that a preset brings."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

import bpy
import numpy as np

from ....core.base.settings import Values
from ...assets import keys, props, solids
from ...base.prop_scaling import from_metres
from ...base.scenes import scene_of
from ...scene import simulation
from .. import goal_fitting

#: The Add button's sparks, which are known by their radius. At rest they are too fine to see, and
#: the streaks on their way would outshine them.
_SPARK_RADIUS, _SPARKS = 0.0016, {"scale": 1.0, "streak_time": 0.03, "lifetime": 0.9}
_ON_GOAL = {"streak_time": 0.004, "lifetime": 4.0}
_DOT = 0.36  # The drawn radius, as a share of the distance between them.


def fit(obj: bpy.types.Object, chosen: Collection[str]) -> None:
    """Make the Add button's sparks show their goal. See `goal_fitting.fit`."""

    def value(name: str) -> float:
        return simulation.value_of(obj, simulation.kind_of(obj).setting(name))

    def suit(spacing: Callable[[float], float]) -> Values:
        if not math.isclose(value("radius"), _SPARK_RADIUS, rel_tol=1e-5) or value("collide"):
            return {}
        lifetime = value("lifetime")
        if lifetime == _SPARKS["lifetime"] and "lifetime" not in chosen:
            lifetime = _ON_GOAL["lifetime"]
        count = value("burst") + value("rate") * min(lifetime, value("duration") or lifetime)
        scale = _DOT * spacing(max(count, 100)) / _SPARK_RADIUS
        return _ON_GOAL | {"scale": max(float(f"{scale:.2g}"), 1.0)}

    if "collide" in chosen and simulation.stored(obj).goal:  # Grains are drawn at their true size.
        chosen = [*chosen, "goal"]
    goal_fitting.fit(obj, chosen, _SPARKS, suit)


def add_shapes(obj: bpy.types.Object, layout: Values, given: Values) -> None:
    """Give the emitter the text of a preset's `goal` table, the knot after it, and their keys."""
    emitter, scene = simulation.stored(obj), scene_of(obj)
    keyed = {"goal_strength": layout["strength"]}
    if "goal" not in given:
        with from_metres(scene, scene.cursor.location):
            shapes = _text(obj, layout), _knot(obj, layout)
            for shape in shapes:
                shape.location, shape.rotation_euler.x = scene.cursor.location, math.pi / 2
                shape.hide_render, shape.display_type = True, "WIRE"
        emitter.goal, emitter.goal_next = shapes[0], given.get("goal_next") or shapes[1]
        seconds, degrees = np.array(layout["turn"], float).T
        turns = [0 * seconds + math.pi / 2, 0 * seconds, np.radians(degrees)]
        keys.insert(scene, shapes[1], "rotation_euler", seconds, np.array(turns), "LINEAR")
    if emitter.goal_next:
        keyed["goal_shape"] = layout["shape"]
    for name in keyed.keys() - given.keys():
        seconds, values = np.array(keyed[name], float).T
        path = simulation.data_path(obj, simulation.kind_of(obj).setting(name))
        keys.insert(scene, obj, path, seconds, values[None])


def _text(obj: bpy.types.Object, layout: Values) -> bpy.types.Object:
    letters = bpy.data.curves.new(f"{obj.name} Text", "FONT")
    letters.body, letters.size = layout["text"], layout["text_size"]
    letters.align_x = letters.align_y = "CENTER"
    letters.extrude, letters.offset = 0.02 * letters.size, 0.008 * letters.size
    text = bpy.data.objects.new(letters.name, letters)
    simulation.collection_of(obj).objects.link(text)
    return text


def _knot(obj: bpy.types.Object, layout: Values) -> bpy.types.Object:
    """Return a trefoil."""
    t = np.linspace(0, math.tau, 181)
    path = [np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -1.2 * np.sin(3 * t)]
    radius = layout["knot_radius"]
    tube = solids.tube(np.transpose(path) * radius / 3, 0.1 * radius, 16)
    return solids.add(
        simulation.collection_of(obj), f"{obj.name} Knot", props.unlit("Knot", (1, 1, 1)), tube
    )
