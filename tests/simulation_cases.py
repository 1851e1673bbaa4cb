"""One small scene for each kind of simulation. Adding a case here joins it to the promises."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np
from helpers import empty, key, sheet

from procanim_addon import api


@dataclass(frozen=True)
class Case:
    #: Adds the simulation, named "Sim", with an animated input named "Input", both shifted.
    build: Callable
    slow: dict  # Makes a frame take a few hundredths of a second, on several threads.
    smooth: dict  # Makes the motion free of chaos, so that step sizes can be compared.
    changed: dict  # Changes the result.
    look: dict  # Does not.
    out_of_range: dict
    nonsense: dict  # Each in range, but refused together.
    past_memory: dict | None
    past_disk: dict


def _flock(shift=(0, 0, 0), **settings):
    second = bpy.context.scene.render.fps
    leader = empty("Input", {1: shift, 1 + 10 * second: np.add(shift, (40, 10, 5))})
    return api.add("flock", name="Sim", leader=leader, **{"count": 200} | settings)


def _emitter(shift=(0, 0, 0), paddle=False, **settings):
    second = bpy.context.scene.render.fps
    if paddle:
        collider = empty("Paddle", {1: (0, 0, -1.5), 40: (3, 0, -0.5)})
        api.add_collider(collider, shape="box", friction=0.3)
    source = empty("Input", {1: shift, 1 + 10 * second: np.add(shift, (40, 10, 5))})
    plain = {"burst": 200, "velocity": (0, 0, 3), "spread": 1, "drag": 0.5, "model": "sphere"}
    return api.add("emitter", name="Sim", source_object=source, **plain | settings)


def _springs(shift=(0, 0, 0), side=20, hung=True, **settings):
    second = bpy.context.scene.render.fps
    obj = sheet("Sim", side)
    obj.parent = empty("Input", {1: shift, 1 + 10 * second: np.add(shift, (40, 10, 5))})
    obj.vertex_groups.new(name="Pins").add([0, side - 1], 1, "REPLACE")
    plain = {"pin_group": "Pins" if hung else "", "drag": 0.5, "turbulence": 1}
    return api.add("springs", obj=obj, **plain | settings)


CASES = {
    "emitter": Case(
        build=_emitter,
        slow={"burst": 8000, "substeps": 14, "turbulence": 3, "paddle": True, "hit_burst": 1},
        smooth={"rate": 0, "inherit_velocity": 1, "gravity": (0, 0, -6)},
        changed={"drag": 3},
        look={"scale": 2},
        out_of_range={"mass": 0},
        nonsense={"source": "faces"},
        past_memory={"burst": 2_000_000_000},
        past_disk={"rate": 1_000_000, "frame_end": 1_000_000},
    ),
    "flock": Case(
        build=_flock,
        slow={"count": 9000, "substeps": 14, "wander": 0.1, "trail": 0.5},
        smooth={"count": 30, "range": 100, "max_neighbors": 0, "cohesion": 0.1},
        changed={"cohesion": 3},
        look={"model": "bird", "scale": 2},
        out_of_range={"range": -1},
        nonsense={"avoidance": 0, "alignment": 0, "cohesion": 0, "follow": 0},
        past_memory={"count": 1_000_000_000},
        past_disk={"count": 2_000_000, "frame_end": 1_000_000},
    ),
    "springs": Case(
        build=_springs,
        slow={"side": 40, "substeps": 500},
        smooth={"hung": False, "turbulence": 0, "velocity": (3, 0, 0), "gravity": (0, 0, -4)},
        changed={"drag": 3},
        look={"draw": "tubes"},
        out_of_range={"mass": 0},
        nonsense={"topology": "solid"},
        past_memory=None,
        past_disk={"side": 200, "frame_end": 1_000_000},
    ),
}


def move_input():
    key(bpy.data.objects["Input"], "location", 5, (3, 2, 1))
