"""Draws the emitter's panels in each of their states, and clicks the buttons that only it has."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, press, screenshot

api = driver.module("api")
ramps = driver.module("blender.nodes.ramps")


def scenario():
    cube = bpy.data.objects["Cube"]
    yield from driver.open_sidebar()
    yield from press("emit_from_mesh")
    assert api.settings(cube)["source"] == "faces"
    cube.vertex_groups.new(name="Top")
    with driver.in_view():
        bpy.ops.object.effector_add(type="MAGNET")
    bpy.context.view_layer.objects.active = cube
    api.update(cube, density_group="Top", drag=1, turbulence=1, burst=5, repulsion=1, charge=1)
    api.update(cube, fluid_density=1000, hit_burst=1, trail_rate=1)
    open_only("emitter", "Emission", "Randomness", "Forces")
    yield from screenshot("emitter_forces")
    groups = "Between Particles", "Electricity and Buoyancy", "Children", "Time", "Advanced"
    open_only("emitter", *groups)
    yield from screenshot("emitter_children")
    print("ok a mesh emits, and the emitter's panels draw")

    bpy.data.objects.remove(cube)
    with driver.in_view():
        bpy.ops.procanim.add(kind="emitter", preset="campfire")
        bpy.ops.object.duplicate()
    twin = bpy.context.view_layer.objects.active
    bpy.context.scene.render.engine = "CYCLES"
    open_only("emitter", "Look")
    yield from screenshot("emitter_look")
    assert ramps.are_shared(twin)
    yield from press("split_ramps", across=0.65)
    assert not ramps.are_shared(twin)
    yield from press("allow_transparency")
    assert bpy.context.scene.cycles.transparent_max_bounces > 100
    api.update(twin, model="leaf", orientation="tumble")
    driver.point_at(300, 1800)
    yield 0.3
    with driver.in_view():
        bpy.ops.wm.call_menu(name="PROCANIM_MT_add")
    yield from screenshot("emitter_menu")
    print("ok a duplicate's ramps are split from the panel")


driver.start(scenario())
