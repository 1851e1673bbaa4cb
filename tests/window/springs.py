"""Adds springs, pins and removes them by clicking, and draws their panels in each state."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, press, screenshot

api = driver.module("api")
look = driver.module("blender.kinds.springs.look")


def add_springs():
    x, y = yield from driver.find("add(")
    yield from driver.click((x, y - 20))  # The row under Add Flock, which is the same operator.
    yield 1.0


def shown(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def cloth():
    with driver.in_view():
        bpy.ops.mesh.primitive_grid_add(size=4)
    grid = bpy.context.view_layer.objects.active
    yield from add_springs()
    assert api.settings(grid)["topology"] == "cloth"
    for vertex in grid.data.vertices:
        vertex.select = vertex.index in (110, 120)
    for item in (*grid.data.edges, *grid.data.polygons):
        item.select = False
    with driver.in_view():
        bpy.ops.object.mode_set(mode="EDIT")
    yield from press("pin_selected")
    api.update(grid, limit_group="Gone", self_collision=True)
    open_only("springs", "Look", "Pins", "Forces", "Collision")
    yield from screenshot("springs_cloth")
    with driver.in_view():
        bpy.ops.object.mode_set(mode="OBJECT")
    api.update(grid, limit_group="", self_collision=False, draw="tubes", spring_radius=0.02)
    api.bake(grid)
    api.update(grid, draw="surface")
    bpy.context.scene.frame_set(12)
    heights = [vertex.co.z for vertex in shown(grid).vertices]
    assert abs(heights[110]) < 1e-5
    assert heights[5] < -0.05
    print("ok springs are added and pinned from the panel, and play")

    api.update(grid, draw="tubes", charge=1, fluid_density=1000, flock_range=1)
    open_only(
        "springs", "Look", "Start", "Electricity and Buoyancy", "Flocking", "Time", "Advanced"
    )
    yield from screenshot("springs_more")
    grid.data.vertices.add(1)
    grid.data.update()
    open_only("springs")
    yield from screenshot("springs_edited")
    assert look.shows_mismatch(grid)
    api.free(grid)
    yield from press("remove(", across=0.79)
    assert not grid.modifiers
    bpy.data.objects.remove(grid)
    print("ok an edited mesh is pointed out, and springs are removed from the panel")


def strands():
    with driver.in_view():
        bpy.ops.curve.primitive_bezier_curve_add(radius=2)
    rope = bpy.context.view_layer.objects.active
    yield from add_springs()
    api.update(rope, strand_shape="blades", strand_radius=0.2, taper=1, hold=0.6)
    api.bake(rope)
    open_only("springs", "Look", "Pins")
    yield from screenshot("springs_strands")
    rope.data.bevel_depth = 0.1
    api.bake(rope)
    yield 0.3
    assert not look.shows_mismatch(rope)
    assert rope.dimensions.z > 0.4
    driver.point_at(300, 1800)
    yield 0.3
    with driver.in_view():
        bpy.ops.wm.call_menu(name="PROCANIM_MT_add")
    yield from screenshot("springs_menu")
    print("ok a curve gets strands, with or without a bevel")


def scenario():
    bpy.context.scene.frame_end = 12
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    yield from cloth()
    yield from strands()


driver.start(scenario())
