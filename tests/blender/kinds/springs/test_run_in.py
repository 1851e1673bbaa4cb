"""A run-in eases armatures out of their rest pose before the first frame."""

import math

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.physics.colliders import settings as colliders
from procanim_addon.core.solvers import group
from procanim_addon.core.solvers.springs import settings as names
from support.helpers import key, mesh_object, sheet, vertices

pytestmark = pytest.mark.usefixtures("scene")

BEND = math.radians(150)


def arm(travel=0.0):
    """Return a level rig along X, whose forearm is keyed far round, and its root `travel` away."""
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for x, name in enumerate(("root", "upper", "fore"), start=-1):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = (x, 0, 0), (x + 1, 0, 0), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    fore = rig.pose.bones["fore"]
    fore.rotation_mode = "XYZ"
    key(fore, "rotation_euler", 1, (0, 0, BEND))
    key(fore, "rotation_euler", 9, (0, 0, BEND - 0.2))
    key(rig.pose.bones["root"], "location", 1, (0, travel, 0))
    return rig


def skinned(obj, rig):
    for name, beyond in (("upper", False), ("fore", True)):
        chosen = [v.index for v in obj.data.vertices if (v.co.x > 1) == beyond]
        obj.vertex_groups.new(name=name).add(chosen, 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def tube(name, radius, start, end, rings):
    ring = [(radius * math.cos(a), radius * math.sin(a)) for a in np.arange(8) * math.pi / 4]
    points = [(x, y, z) for x in np.linspace(start, end, rings) for y, z in ring]
    corners = [(i + j, i + (j + 1) % 8) for i in range(0, 8 * rings - 8, 8) for j in range(8)]
    return mesh_object(name, points, faces=[(a, b, b + 8, a + 8) for a, b in corners])


def dressed(travel=0.0, skin=True, **settings):
    rig = arm(travel)
    limb, sleeve = skinned(tube("Limb", 0.08, 0, 2, 12), rig), tube("Sleeve", 0.12, 1.3, 1.7, 5)
    api.add_collider(limb, shape="mesh", friction=1)
    api.add("springs", skinned(sleeve, rig) if skin else sleeve, preset="cotton", **settings)
    return rig, limb, sleeve


def sampled(obj):
    """Return a job, and its arrays at every sample."""
    with sampler(obj) as sample:
        job = sample.job(1, 4)
    rows = {}
    for index in range(job.chunk_count):
        with sampler(obj) as sample:  # As a bake does, which lets the artist work in between.
            for name, array in sample.chunk(job, index).arrays.items():
                rows.setdefault(name, []).extend(array[bool(index) :])
    return job, {name: np.array(array) for name, array in rows.items()}


def modelled(obj):
    return np.array([v.co for v in obj.data.vertices])


@pytest.mark.parametrize("travel", [0, 20])
def test_bones_turn_from_rest_to_the_first_pose_where_that_stands(travel):
    _, limb, sleeve = dressed(travel, run_in=1, preroll=0.25)
    job, rows = sampled(sleeve)
    assert job.first_frame == 1 - 6 - 24
    shift = (travel, 0, 0)
    np.testing.assert_allclose(job.static[names.VERTICES], modelled(sleeve) + shift, atol=1e-4)
    shapes = rows[colliders.vertices(0)]
    np.testing.assert_allclose(shapes[0], modelled(limb) + shift, atol=1e-4)
    hands = shapes[:, -8:].mean(axis=1) - (travel + 1, 0, 0)
    np.testing.assert_allclose(np.linalg.norm(hands, axis=1), 1, atol=1e-4)
    assert np.linalg.norm(np.diff(shapes, axis=0), axis=2).max() < 0.08, "nothing jumps"
    np.testing.assert_allclose(shapes[4 * 20], vertices(limb, 1), atol=1e-4)
    np.testing.assert_allclose(shapes[-1], vertices(limb, 4), atol=1e-4)


def test_what_hangs_on_a_bone_goes_with_it_and_other_rigs_keep_their_pose():
    rig, _, sleeve = dressed(run_in=0.5)
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 0.2, 0))
    watch = bpy.context.object
    watch.parent, watch.parent_type, watch.parent_bone = rig, "BONE", "fore"
    watch.matrix_parent_inverse.translation = (0, 0.3, 0)
    other = skinned(tube("Other", 0.08, 0, 2, 4), arm(travel=5))
    api.add_collider(watch)
    api.add_collider(other, shape="mesh")
    job, rows = sampled(sleeve)
    kinds = job.static[colliders.KINDS][:, 0].tolist()
    centres = rows[colliders.MATRICES][:, kinds.index(colliders.BOX), :3, 3]
    np.testing.assert_allclose(centres[0], (2.5, 0, 0), atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(centres - (1, 0, 0), axis=1), 1.5, atol=1e-4)
    assert np.linalg.norm(np.diff(centres, axis=0), axis=1).max() < 0.25, "nothing jumps"
    shapes = [job.static.get(colliders.vertices(i), ()) for i in range(3)]
    still = next(shape for shape in shapes if len(shape) == 32)
    np.testing.assert_allclose(still, vertices(other, 1), atol=1e-4)


@pytest.mark.parametrize("skin", [True, False])
def test_a_sleeve_is_on_the_bent_arm_at_the_first_frame(skin):
    bpy.context.scene.frame_end = 3
    rig, limb, sleeve = dressed(skin=skin, run_in=2)
    rig.hide_viewport = True
    blocks = set(bpy.data.user_map())
    api.bake(sleeve)
    assert {b for b in bpy.data.user_map() if isinstance(b, bpy.types.Object)} <= blocks
    assert rig.pose.bones["fore"].rotation_euler.z == pytest.approx(BEND)
    assert api.status(sleeve).state == "baked"
    hand = vertices(limb, 1)[-8:].mean(axis=0) - (1, 0, 0)
    offsets = vertices(sleeve, 1) - (1, 0, 0)
    along = offsets @ hand
    away = np.linalg.norm(offsets - along[:, None] * hand, axis=1)
    assert 0.2 < along.min() < along.max() < 1
    assert 0.07 < away.min() < away.max() < 0.25


def test_only_members_on_the_same_rig_start_early():
    rig, _, sleeve = dressed(run_in=1)
    cuff = api.add("springs", skinned(tube("Cuff", 0.15, 1.6, 1.8, 3), rig))
    flag = api.add("springs", sheet("Flag", 3))
    with sampler(sleeve) as sample:
        jobs = dict(zip(sample.objects, group.member_jobs(sample.job(1, 4)), strict=True))
    assert [group.own_first_frame(jobs[each]) for each in (sleeve, cuff, flag)] == [-23, -23, 1]


def test_with_no_armature_it_only_settles():
    bpy.context.scene.frame_end = 2
    falling = api.add("springs", sheet(side=3), run_in=0.5)
    api.bake(falling)
    assert vertices(falling, 1)[:, 2].mean() == pytest.approx(-9.81 / 8, rel=0.01)
