"""One small scene for each kind of simulation. Adding a case here joins it to the promises."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.characters import actions, library, rig
from procanim_addon.core.characters import generated
from support.helpers import empty, key, mesh_object, poly_line, sheet

#: The length of a `large` bake: three chunks, of which it can be stopped in the second.
LARGE_FRAMES = 20


@dataclass(frozen=True)
class Case:
    #: Adds the simulation, named "Sim", with an animated input named "Input", both shifted.
    build: Callable
    large: dict  # Enough to be shared among threads, with all the state that Resume must restore.
    smooth: dict  # Makes the motion, or else its `bulk`, free of chaos, so steps can be compared.
    changed: dict  # Changes the result.
    look: dict  # Does not.
    out_of_range: dict
    nonsense: dict  # Each in range, but refused together.
    past_memory: dict | None
    past_disk: dict
    #: For a gas, which is chaotic: named measures of a frame, given the shift of the scene.
    bulk: Callable | None = None
    #: Whether a setting names "Input", so that deleting that is refused.
    names_input: bool = True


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


def _explosion(shift=(0, 0, 0), **settings):
    second = bpy.context.scene.render.fps
    start = np.add(shift, (0, 0, 1.2))
    charge = empty("Input", {1: start, 1 + 10 * second: np.add(start, (3, 1, 1))})
    charge.empty_display_size = 0.4
    obj = api.add("explosion", name="Sim", **{"resolution": 16, "particle_count": 500} | settings)
    obj.location = shift
    api.add_charge(obj, charge, time=0.04)
    return obj


def _explosion_bulk(frame, shift):
    positions, weights = frame["position"] - shift, frame["opacity"]
    centre = np.average(positions, axis=0, weights=weights)
    return {
        "height": centre[2],
        "spread": np.average(np.linalg.norm(positions - centre, axis=1), weights=weights),
        "heat": np.average(frame["temperature"], weights=weights),
        "amount": weights.sum(),
    }


def _smoke(shift=(0, 0, 0), **settings):
    second = bpy.context.scene.render.fps
    start = np.add(shift, (0, 0, 1.2))
    source = empty("Input", {1: start, 1 + 10 * second: np.add(start, (3, 1, 1))})
    source.empty_display_size = 0.8
    obj = api.add("smoke", name="Sim", resolution=16, volume_velocity=True)
    obj.location = shift
    api.add_source(obj, source, smoke=1, fuel=1, color=(1, 0.5, 0.2))
    api.update(obj, **settings)
    return obj


def _smoke_bulk(frame, shift):
    positions, weights = frame["position"] - shift, frame["density"]
    centre = np.average(positions, axis=0, weights=weights)
    return {
        "height": centre[2],
        "spread": np.average(np.linalg.norm(positions - centre, axis=1), weights=weights),
        "amount": weights.sum(),
    }


def _snow(shift=(0, 0, 0), **settings):
    second = bpy.context.scene.render.fps
    start = np.add(shift, (0, 0, 0.5))
    sledge = empty("Input", {1: start, 1 + 2 * second: np.add(start, (0.6, 0.2, 0))})
    api.add_collider(sledge, shape="box")
    plain = {"resolution": 12, "flake_count": 300, "wind": (2, 0, 0), "turbulence": 0.3}
    obj = api.add("snow", name="Sim", **plain | settings)
    obj.location = shift
    return obj


def _snow_bulk(frame, shift):
    cells, depths = frame["depth"][:, :3] - shift, frame["depth"][:, 3]
    return {
        "height": np.mean(frame["position"][:, 2] - shift[2]),
        "speed": frame["velocity"][:, 0].mean(),
        "airborne": frame["airborne"],
        "settled": frame["settled"],
        "downwind": np.average(cells[:, 0] + 4, weights=depths),
    }


@functools.cache
def _generated_clips():
    return {clip.name: clip for clip in generated.clips(24)}


def walker(name="Sim", clips=("walk",), labelled=True):
    """Return an armature with some generated clips, each labelled with its name's first word."""
    skeleton = generated.figure()
    obj = rig.new_rig(skeleton, name, bpy.context.scene.collection)
    for clip in map(_generated_clips().get, clips):
        action = actions.write_action(obj, skeleton, clip.name, clip.root, clip.rotations, 1)
        entry = library.add(obj, action)
        entry.loop = clip.loop
        if labelled:
            library.add_mark(entry, clip.name.partition("_")[0], None, holds=True)
    return obj


def _motion(**settings):
    path = poly_line("Input", [(0, 0, 0), (20, 0, 0)])
    key(path, "location", 1, (0, 0, 0))
    return api.add("motion", obj=walker(), path=path, **{"speed": 1.3} | settings)


def stick_figure(name="Figure", clips=("walk", "stand")):
    """Return a walker whose skin is a triangle on each bone, which is quick to pose."""
    obj = walker(name, clips)
    for entry in library.entries(obj):
        entry.action[actions.RATE] = 24.0
    bones = obj.data.bones[:]
    across = np.array([0.03, 0.03, 0]) / bpy.context.scene.unit_settings.scale_length
    corners = [
        p for b in bones for p in (b.head_local[:] - across, b.head_local[:] + across, b.tail_local)
    ]
    skin = mesh_object(
        f"{name} Skin", corners, faces=np.arange(len(corners)).reshape(-1, 3).tolist()
    )
    for index, bone in enumerate(bones):
        skin.vertex_groups.new(name=bone.name).add(range(3 * index, 3 * index + 3), 1, "REPLACE")
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = obj
    return obj


def _crowd(shift=(0, 0, 0), **settings):
    second = bpy.context.scene.render.fps
    start = np.add(shift, (30, 5, 0))
    leader = empty("Input", {1: start, 1 + 10 * second: np.add(start, (40, 10, 0))})
    plain = {"count": 20, "character": stick_figure(), "leader": leader}
    obj = api.add("crowd", name="Sim", **plain | settings)
    obj.location = shift
    return obj


CASES = {
    "emitter": Case(
        build=_emitter,
        large={"burst": 17_000, "substeps": 3, "turbulence": 3, "paddle": True, "hit_burst": 1},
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
        large={"count": 9000, "substeps": 2, "wander": 0.1, "trail": 0.5},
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
        large={"side": 40, "substeps": 20},
        smooth={"hung": False, "turbulence": 0, "velocity": (3, 0, 0), "gravity": (0, 0, -4)},
        changed={"drag": 3},
        look={"draw": "tubes"},
        out_of_range={"mass": 0},
        nonsense={"topology": "solid"},
        past_memory=None,
        past_disk={"side": 200, "frame_end": 1_000_000},
        names_input=False,  # test_springs_setup deletes their vertex group.
    ),
    "explosion": Case(
        build=_explosion,
        large={"resolution": 32, "particle_count": 20_000, "volume_velocity": True, "upres": 1},
        smooth={"resolution": 24, "particle_count": 4000, "volume": False},
        changed={"violence": 3},
        look={"show": "points", "fire_heat": 2},
        out_of_range={"size": 0},
        nonsense={"ignition_temperature": 100},
        past_memory={"resolution": 2000},
        past_disk={"particle_count": 1_000_000, "frame_end": 1_000_000},
        bulk=_explosion_bulk,
        names_input=False,
    ),
    "snow": Case(
        build=_snow,
        large={"resolution": 24, "flake_count": 10_000, "wind": (5, 0, 0)},
        smooth={"resolution": 16, "flake_count": 3000},
        changed={"fall_speed": 3},
        look={"flake_size": 0.1, "lumps": 0.01},
        out_of_range={"time_lapse": 0},
        nonsense={"start_depth": 100},
        past_memory={"resolution": 8000},
        past_disk={"flake_count": 1_000_000, "frame_end": 1_000_000},
        bulk=_snow_bulk,
        names_input=False,
    ),
    "smoke": Case(
        build=_smoke,
        large={"resolution": 48, "upres": 2},
        smooth={"resolution": 32, "swirl": 0, "flicker": 0},
        changed={"soot": 3},
        look={"smoke_density": 2, "fire_heat": 2},
        out_of_range={"flame_size": 0},
        nonsense={"sources": None},
        past_memory={"resolution": 8000},
        past_disk={"resolution": 256, "frame_end": 1_000_000},
        bulk=_smoke_bulk,
        names_input=False,
    ),
    "crowd": Case(
        build=_crowd,
        large={"count": 9000, "enter_time": 0.2},
        smooth={"count": 1, "speed": 4},
        changed={"size": 1.2},
        look={"color_variation": 0.2},
        out_of_range={"radius": -1},
        nonsense={"speed": 3, "run_speed": 2},
        past_memory={"count": 1_000_000_000},
        past_disk={"count": 200_000, "frame_end": 1_000_000},
    ),
    "motion": Case(
        build=_motion,
        large={},
        smooth={},
        changed={"speed": 1.2},
        look={"substeps": 5},
        out_of_range={"bend": -1},
        nonsense={"annotations": "1-5 fly"},
        past_memory=None,
        past_disk={},
    ),
}


def move_input():
    key(bpy.data.objects["Input"], "location", 5, (3, 2, 1))
