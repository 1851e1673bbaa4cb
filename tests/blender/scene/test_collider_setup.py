"""Making colliders, and what a job is told of them."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from procanim_addon import api
from procanim_addon.api import assignments as typed
from procanim_addon.blender.bake import collider_previews
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.core.geometry.watertight import is_closed
from procanim_addon.core.physics.colliders import settings as names
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import empty, go_to, key, reopen, save
from support.mesh_rig import collection, mesh, sample, swelling


@pytest.fixture
def flock(scene):
    return api.add("flock")


def shapes(flock):
    kinds = sample(flock, 1, 1).job.static.get(names.KINDS, ())
    return [names.SHAPES[row[0]] for row in kinds]


def matrices(flock, chunk=0):
    return sample(flock).chunks[chunk].arrays[names.MATRICES][:, 0]


def test_a_job_without_colliders_has_none_of_their_arrays(flock):
    before = sample(flock).job.digest(), fingerprint(flock)
    api.remove_collider(api.add_collider(mesh()))
    job, chunks = sample(flock)
    assert (job.digest(), fingerprint(flock)) == before
    assert not [name for name in job.static | chunks[0].arrays if name.startswith("collider")]
    assert not any(obj.is_property_set("procanim_collider") for obj in bpy.data.objects)


def test_a_flock_without_colliders_keeps_its_released_job_digest(scene):
    """A bake can be resumed only while this, and the solver's revision, are what they were."""
    flock = api.add("flock", leader=empty(location=(2, 0, 0)), cohesion=0.3)
    job, declared = sample(flock).job, KINDS["flock"].settings
    later = ("Obstacles", "Gas", "Ground and Perch", "Forces", "Goal")
    released = {n: v for n, v in job.settings.items() if declared[n].group not in later}
    del released["loop"]
    assert replace(job, settings=released, revision=1).digest() == "7e8dc067c58fe8f9"


def test_adding_again_changes_only_what_is_given_and_is_saved(shot):
    pillar = mesh()
    assert api.add_collider(pillar, shape="cylinder", restitution=0.3) == pillar
    assert api.add_collider("Cube", friction=0.2) == pillar
    with pytest.raises(api.InputError, match="'Cube': restitution cannot be 2"):
        api.add_collider(pillar, friction=0.9, restitution=2)
    with pytest.raises(api.InputError, match="Did you mean 'friction'"):
        api.add_collider(pillar, frction=1)
    save()
    reopen(shot)
    wanted = {"shape": "cylinder", "restitution": 0.3, "friction": 0.2, "container": False}
    assert api.collider_settings("Cube").items() >= wanted.items()


def test_what_cannot_be_a_collider_is_refused(flock):
    bpy.ops.object.camera_add()
    for target, message in [
        ("Camera", "only a mesh"),
        (flock, "no faces of its own"),
        ("Nothing", "no object or collection"),
        (3, "no object or collection"),
    ]:
        with pytest.raises(api.InputError, match=message):
            api.add_collider(target)
    with pytest.raises(api.InputError, match="not a collider"):
        api.remove_collider("Camera")
    assert api.colliders() == []


def changed(name, change, **options):
    obj = mesh(name, **options)
    change(obj)
    return obj


def test_auto_takes_a_primitive_only_where_one_fits(flock):
    squash = Matrix.Translation((1, 2, 3)) @ Matrix.Diagonal((3, 0.5, 0.01, 1))
    fitting = {"plane": "plane", "grid": "plane", "cube": "box", "cylinder": "cylinder"}
    fitting |= {"uv_sphere": "sphere", "ico_sphere": "sphere"}
    cases = [(mesh(name), shape) for name, shape in fitting.items()]
    cases += [(changed(n, lambda o: o.data.transform(squash)), s) for n, s in fitting.items()]
    cases.append((mesh("cylinder", vertices=25, end_fill_type="TRIFAN"), "cylinder"))
    others = [
        *(mesh(name) for name in ("cone", "torus", "monkey")),
        mesh("cone", radius2=0.95),
        mesh("circle", fill_type="NGON"),
        mesh("cylinder", end_fill_type="NOTHING"),
        mesh("cylinder", vertices=6),
        mesh("ico_sphere", subdivisions=1),
        changed("cylinder", lambda o: o.modifiers.new("", "SOLIDIFY"), end_fill_type="NOTHING"),
        changed("cube", lambda o: setattr(o.modifiers.new("", "BEVEL"), "width", 0.02)),
        changed("cube", lambda o: o.modifiers.new("", "SOLIDIFY")),
        changed("cube", swelling),
        changed("plane", lambda o: o.data.transform(Matrix.Rotation(0.3, 4, "Z"))),
    ]
    cases += [(obj, "mesh") for obj in others]
    for obj, _ in cases:
        api.add_collider(obj)
    assert shapes(flock) == [shape for _, shape in cases]


def test_an_ico_sphere_is_round_though_its_bounds_are_not(flock):
    api.add_collider(mesh("ico_sphere", radius=2))
    np.testing.assert_allclose(matrices(flock)[0], np.diag([2, 2, 2, 1]), atol=1e-3)


def test_a_primitive_fits_the_local_bounds_and_follows_its_object(flock):
    head = api.add_collider(mesh("monkey", rotation=(0.3, 0.5, 0)), "box")
    head.data.transform(Matrix.Translation((0, 0, 4)))
    head.scale, head.parent = (1, 2, 3), empty(keys={1: (0, 0, 0), 9: (8, 0, 0)})
    go_to(2.25)
    corners = np.array(head.bound_box)
    expected = np.array(head.matrix_world) @ np.append(corners.max(axis=0), 1)
    head.hide_viewport = True
    np.testing.assert_allclose(matrices(flock)[5] @ np.ones(4), expected, atol=1e-5)


def test_a_primitive_grows_with_a_deforming_mesh_or_an_empty(flock):
    swelling(api.add_collider(mesh(), "sphere"))
    marker = api.add_collider(empty())
    marker.empty_display_type = "CUBE"
    key(marker, "empty_display_size", 1, 1.0)
    key(marker, "empty_display_size", 9, 2.0)
    assert shapes(flock) == ["sphere", "box"]
    sizes = sample(flock).chunks[0].arrays[names.MATRICES][:, :, 1, 1]
    np.testing.assert_allclose(sizes.T, [np.linspace(1, 2, 33)] * 2, atol=1e-5)


@pytest.mark.parametrize("scale", [(2, 3, 0), (-2, 3, 1)], ids=["flat", "mirrored"])
def test_a_plane_faces_up_whatever_its_scale(flock, scale):
    api.add_collider(mesh("plane"), endless=True).scale = scale
    assert sample(flock).job.static[names.KINDS].tolist() == [[names.PLANE, 0, 1, 0, 0]]
    matrix = matrices(flock)[0]
    np.testing.assert_allclose(np.cross(matrix[:3, 0], matrix[:3, 1]), (0, 0, 6))


def test_flags_and_keyed_surfaces_reach_the_job(flock):
    box = api.add_collider(mesh(), container=True, kill=True, endless=True, friction=0.25)
    key(box.procanim_collider, "restitution", 1, 0.0)
    key(box.procanim_collider, "restitution", 9, 1.0)
    box.hide_viewport = True
    job, chunks = sample(flock)
    assert job.static[names.KINDS].tolist() == [[names.BOX, 1, 0, 0, 1]]
    expected = np.stack([np.linspace(0, 1, 33), np.full(33, 0.25)], axis=1)
    np.testing.assert_allclose(chunks[0].arrays[names.SURFACES][:, 0], expected, atol=1e-6)


def test_a_collection_lends_its_settings_to_what_is_solid_in_it(flock):
    plain, own, deep = mesh(), mesh("cone"), mesh("uv_sphere")
    bpy.ops.object.light_add()
    bpy.ops.curve.primitive_bezier_circle_add()
    rest = [bpy.data.objects["Point"], bpy.context.object, empty(), api.add("flock")]
    outer = collection("Set", plain, own, *rest)
    inner = collection("Inner", deep, parent=outer)
    api.add_collider("Set", restitution=0.25)
    assert api.collider_settings(deep)["restitution"] == 0.25
    api.add_collider(own, restitution=0.75)
    api.add_collider(inner, restitution=1)
    assert shapes(flock) == ["box", "mesh", "sphere"]
    job, chunks = sample(flock)
    assert chunks[0].arrays[names.SURFACES][0, :, 0].tolist() == [0.25, 0.75, 1]
    assert len(job.static[names.vertices(1)]) == 33
    with pytest.raises(api.InputError, match="through the collection 'Set'"):
        api.remove_collider(plain)


def test_a_simulation_can_choose_its_colliders(flock):
    box, ball, plain_mesh = api.add_collider(mesh()), api.add_collider(mesh("uv_sphere")), mesh()
    api.update(flock, colliders=collection("Some", ball, plain_mesh))
    assert shapes(flock) == ["sphere"]
    api.update(flock, colliders=[box])
    assert shapes(flock) == ["box"]
    before = fingerprint(flock)
    ball.location.x = 5
    assert fingerprint(flock) == before
    with pytest.raises(api.InputError, match="001' is not a collider"):
        api.update(flock, colliders=[plain_mesh])
    api.update(flock, colliders=[])
    assert shapes(flock) == []


def test_names_the_playhead_and_reopening_change_nothing(shot, flock):
    first, second = api.add_collider(mesh("cone")), api.add_collider(mesh())
    key(first.procanim_collider, "friction", 1, 0.0)
    key(first.procanim_collider, "friction", 9, 1.0)
    key(second, "location", 1, (0, 0, 0))
    key(second, "location", 9, (1, 0, 0))
    before = fingerprint(flock), sample(flock).job.digest()
    first.name, second.name = "Z", "A"
    collection("Moved", first)
    go_to(5)
    save()
    reopen(shot)
    flock = bpy.data.objects["Flock"]
    assert (fingerprint(flock), sample(flock).job.digest()) == before


def test_every_change_to_a_collider_outdates_a_bake(flock):
    box, marker, group = mesh(), empty(), collection("Set", mesh("cone"))
    seen = [fingerprint(flock)]
    for change in (
        lambda: api.add_collider(box),
        lambda: setattr(box, "location", (1, 0, 0)),
        lambda: api.add_collider(box, restitution=0.1),
        lambda: api.add_collider(box, "sphere"),
        lambda: api.add_collider(box, stick=True),
        lambda: api.add_collider(marker),
        lambda: setattr(marker, "empty_display_size", 2),
        lambda: setattr(marker, "empty_display_type", "CUBE"),
        lambda: api.add_collider(group),
        lambda: api.add_collider(group, friction=0.5),
        lambda: group.objects.link(mesh()),
        lambda: api.remove_collider(box),
    ):
        change()
        assert fingerprint(flock) not in seen
        seen.append(fingerprint(flock))


def shrinking(obj, to):
    key(obj, "scale", 1, (1, 1, 1))
    key(obj, "scale", 11, (to, 1, 1))


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (lambda: changed("cube", lambda o: shrinking(o, 0)), {}, "scaled to zero at frame 11"),
        (lambda: changed("cone", lambda o: shrinking(o, -2)), {}, "scaled to zero at frame 4.5"),
        (lambda: changed("plane", lambda o: shrinking(o, -2)), {}, "scaled to zero at frame 4.5"),
        (lambda: mesh("plane"), {"shape": "box"}, "flat along its own Z axis"),
        (lambda: mesh("circle"), {}, "has no faces"),
        (empty, {"shape": "mesh"}, "has no faces"),
        (lambda: mesh("plane"), {"container": True}, "is a plane"),
        (lambda: mesh("monkey"), {"container": True}, "is an open mesh"),
    ],
)
def test_a_collider_that_cannot_work_is_named(flock, make, settings, message):
    api.add_collider(make(), **settings).name = "Culprit"
    with pytest.raises(api.InputError, match=f"the collider 'Culprit' .*{message}"):
        sample(flock)


def test_a_fast_spin_is_not_taken_for_a_scale_through_zero(flock):
    for name in ("plane", "cube"):
        obj = api.add_collider(mesh(name))
        obj.driver_add("rotation_euler", 0).driver.expression = f"frame * {3 * math.pi}"
    assert len(sample(flock).chunks) == 2


def test_a_mesh_is_closed_once_its_seams_are_welded():
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], np.float32)
    apart = corners[[[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]].reshape(-1, 3)
    triangles = np.arange(12).reshape(4, 3)
    assert is_closed(apart, triangles)
    assert not is_closed(apart, triangles[:3])
    assert not is_closed(apart, triangles[:0])


def test_the_sidebar_adds_and_removes_colliders(flock):
    own, member = mesh(), mesh("cone")
    bpy.ops.object.light_add()
    api.add_collider(collection("Set", member), friction=0.5)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.procanim.add_collider()
    bpy.ops.procanim.remove_collider(uid=bpy.data.collections["Set"].session_uid)
    assert {o: api.collider_settings(o)["friction"] for o in api.colliders()} == {
        own: 0,
        member: 0.5,
    }
    assert not bpy.ops.procanim.add_collider.poll()


def test_a_preview_is_read_again_only_when_the_shape_changes(scene):
    box = api.add_collider(mesh())
    assert collider_previews.refresh([scene])
    box.location.x = 3
    assert (collider_previews.refresh([scene]), collider_previews.of(box).fit.shape) == (
        False,
        "box",
    )
    box.modifiers.new("Smooth", "SUBSURF").levels = 0
    assert (collider_previews.refresh([scene]), collider_previews.of(box).fit.shape) == (
        True,
        "mesh",
    )


def test_the_command_line_sets_colliders(flock):
    wall, member = api.add_collider(mesh(), "box"), mesh("cone")
    api.add_collider(collection("Set", member), stick=True)
    assignments = ["Cube.restitution=0.9", "Set.friction=0.5", "Cone.kill=on", "count=7"]
    typed.apply(assignments, [flock])
    assert api.collider_settings(wall).items() >= {"restitution": 0.9, "shape": "box"}.items()
    assert api.collider_settings(member).items() >= {"friction": 0.5, "kill": True}.items()
    assert (api.collider_settings("Set")["kill"], api.settings(flock)["count"]) == (False, 7)
    with pytest.raises(api.InputError, match="Did you mean 'restitution'"):
        typed.apply(["Cube.restitutoin=1"], [flock])
