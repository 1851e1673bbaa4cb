"""Children and trails with a look of their own."""

import shutil

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.usd.library import pxr
from support import stored_cases
from support.drawn_panels import drawn
from support.helpers import go_to, reopen, shown
from support.mesh_rig import mesh
from support.publish_rig import opened

RED, GREEN, BLUE = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1)
FRAME = 8
FAMILY = {"rate": 60, "lifetime": 0.15, "death_burst": 3, "trail_rate": 30, "radius": 0.1}


@pytest.fixture
def rockets(shot):
    obj = api.add("emitter", frame_end=FRAME, color_ramp=[(0, *RED)], glow=2, **FAMILY)
    api.bake(obj)
    return obj


def counts(obj):
    """Return how many emitted particles, children and trail particles the bake has."""
    baked = api.read_frame(obj, FRAME)
    trails, children = baked["trail"].sum(), (baked["generation"][~baked["trail"]] > 0).sum()
    assert 0 < children != trails > 0
    return len(baked["id"]) - children - trails, children, trails


def clouds(obj):
    """Return the count, radius, glow and material of each point cloud, by its colour."""
    go_to(FRAME)
    found = {}
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        data = each.object.data
        if isinstance(data, bpy.types.PointCloud) and each.parent.original == obj:
            colour = tuple(np.round(data.attributes["particle_color"].data[0].color, 3))
            radius = round(max(point.radius for point in data.points), 3)
            glow = data.attributes["glow"].data[0].value
            found[colour] = len(data.points), radius, glow, data.materials[0].name
    assert not playback.modifier_of(obj).node_warnings
    return found


def test_each_look_draws_its_own_particles_without_a_new_bake(rockets):
    emitted, children, trails = counts(rockets)
    ready, soot = "ProcAnim Particle", bpy.data.materials.new("Soot")
    plain = clouds(rockets)
    assert plain == {RED: (emitted + children + trails, 0.1, 2, ready)}

    api.update(rockets, child_color_ramp=[(0, *GREEN)], child_size_ramp=[(0, 3)])
    api.update(
        rockets, trail_color_ramp=[(0, *BLUE)], trail_glow=0, trail_material=soot, trail_scale=2
    )
    assert clouds(rockets) == {
        RED: (emitted, 0.1, 2, ready),
        GREEN: (children, 0.15, 2, ready),
        BLUE: (trails, 0.12, 0, "Soot"),
    }
    api.update(rockets, child_model_object=mesh(location=(0, 0, 50)))
    assert (len(shown(rockets, FRAME)), set(clouds(rockets))) == (children, {RED, BLUE})
    assert api.status(rockets).state == "baked"

    api.update(rockets, child_look="same", trail_look="same")
    assert clouds(rockets) == plain
    api.update(rockets, trail_look="own")
    assert clouds(rockets)[BLUE] == (trails, 0.12, 0, "Soot")


def test_an_emitter_without_one_has_none_of_its_nodes(rockets):
    api.update(rockets, **api.settings(rockets))
    group = playback.modifier_of(rockets).node_group
    names = [each.name for each in (*group.interface.items_tree, *group.nodes)]
    assert not [name for name in names if name.lower().startswith(("child", "trail"))]


def test_the_sidebar_s_switch_starts_from_the_main_look_and_spares_a_duplicate(scene):
    obj = api.add("emitter", model="streaks", glow=3, color_ramp=[(0, *RED)])
    bpy.context.view_layer.objects.active = obj
    panels = [f"PROCANIM_PT_emitter_{each}_look" for each in ("child", "trail")]
    assert not any(map(drawn, panels))
    api.update(obj, **FAMILY)
    folded, twin = len(drawn(panels[1])), obj.copy()
    scene.collection.objects.link(twin)
    obj.procanim.emitter.trail_look = "own"
    assert len(drawn(panels[1])) > 3 * folded > 0
    values = api.settings(obj)
    assert all(values[f"trail_{n}"] == values[n] for n in ("model", "glow", "color_ramp"))
    assert not playback.has_input(playback.modifier_of(twin), "Trail Glow")


def test_what_add_is_not_given_follows_the_main_look(scene):
    values = api.settings(api.add("emitter", model="cube", glow=3, child_glow=0, **FAMILY))
    wanted = {"child_look": "own", "child_model": "cube", "child_glow": 0, "trail_look": "same"}
    assert {name: values[name] for name in wanted} == wanted


def test_usd_has_a_prim_for_each_look_and_plays_them(rockets):
    emitted, children, trails = counts(rockets)
    api.update(rockets, trail_color_ramp=[(0, *BLUE)], trail_scale=2)
    before = clouds(rockets)
    (file,) = api.publish(rockets, play=True)
    stage = opened(file)
    prims = {
        prim.GetName(): pxr.UsdGeom.Points(prim) for prim in stage.GetDefaultPrim().GetChildren()
    }
    assert len(prims["Points"].GetIdsAttr().Get(FRAME)) == emitted + children
    widths = prims["Trails"].GetWidthsAttr().Get(FRAME)
    assert (len(widths), max(widths)) == (trails, pytest.approx(0.24, 1e-3))
    shutil.rmtree(api.status(rockets).folder)
    assert clouds(rockets) == before


def test_an_emitter_of_the_first_release_can_have_one(scene, tmp_path):
    reopen(
        shutil.copytree(stored_cases.FIXTURES / "first_release", tmp_path / "old") / "shot.blend"
    )
    obj = bpy.data.objects["Emitter"]
    trails, before = api.read_frame(obj, 3)["trail"], shown(obj, 3)
    api.update(obj, trail_look="own")
    assert np.sort(shown(obj, 3), axis=0) == pytest.approx(np.sort(before, axis=0))
    api.update(obj, trail_model="points")
    assert len(shown(obj, 3)) == (~trails).sum()
    assert api.status(obj).state == "baked"
