"""An explosion's domain and charges: the API, the job, the refusals and the buttons."""

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base import compat
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.physics.gas.domain import Domain
from procanim_addon.core.solvers.explosion import charges_layout as layout
from support.helpers import empty, key, mesh_object, reopen, save, sheet, vertices


@pytest.fixture
def blast(scene):
    scene.frame_end = 48
    return api.add("explosion", name="Blast", resolution=16, particle_count=500)


def sampled(obj):
    """Return the job and its first chunk's arrays, as a bake samples them for its worker."""
    with sampler(obj) as sample:
        job = sample.job(1, bpy.context.scene.frame_end)
        return job, sample.chunk(job, 0).arrays


def primitive(kind, name, **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    bpy.context.object.name = name
    return bpy.context.object


def notices(obj):
    return " ".join(adapters.of(obj).notices(obj))


def test_a_new_explosion_is_a_wire_box_with_no_charges(blast):
    corners = vertices(blast)
    assert (corners.min(axis=0).tolist(), corners.max(axis=0).tolist()) == ([-4, -4, 0], [4, 4, 8])
    shown = blast.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert (len(shown.edges), len(shown.polygons)) == (12, 0)
    job, arrays = sampled(blast)
    assert Domain.of(job).size.tolist() == [8, 8, 8]
    assert layout.KINDS not in job.static
    assert layout.MATRICES not in arrays
    assert not notices(blast)


def test_the_artists_cube_is_the_domain_and_a_preset_fits_into_it(scene):
    cube = primitive("cube", "Mine", location=(20, 0, 5))
    api.add("explosion", obj=cube, preset="fireball")
    job, arrays = sampled(cube)
    assert Domain.of(job).size.tolist() == [2, 2, 2]
    assert api.settings(cube)["size"] < 1.5
    assert np.abs(arrays[layout.MATRICES][0, 0, :3, 3] - (20, 0, 5)).max() < 1
    api.remove(cube)
    assert (len(cube.data.polygons), len(cube.modifiers)) == (6, 0)


def test_a_presets_charge_moves_with_the_box_but_is_not_resized(scene):
    scene.cursor.location = (30, 0, 0)
    obj = api.add_demo("fireball")
    before = sampled(obj)[1][layout.MATRICES][0, 0]
    assert abs(before[0, 3] - 30) < 4
    obj.location.y, obj.scale = obj.location.y + 50, (2, 2, 3)
    before[1, 3] += 50
    np.testing.assert_allclose(sampled(obj)[1][layout.MATRICES][0, 0], before, atol=1e-5)
    assert not api.charges(api.add("explosion", preset="fireball", charges=None))


def test_each_kind_of_charge_enters_the_job(blast):
    ball = api.add_charge(blast, location=(1, 2, 3), time=0.5, strength=2)
    ball.scale.z = 2
    jet = api.add_charge(blast, radius=0.1, shape="jet", spread="90deg", duration=3)
    key(jet.procanim_charge, "throttle", 1, 0)
    key(jet.procanim_charge, "throttle", 9, 1)
    monkey = api.add_charge(blast, primitive("monkey", "Head", location=(0, 0, 4)), trigger="heat")
    monkey.hide_render = monkey.hide_viewport = True
    bar = mesh_object("Bar", [(1, 0, 2), (2, 0, 2)])
    api.add_charge("Blast", "Bar", shape="sphere")
    assert api.charges(blast) == [ball, jet, monkey, bar]

    job, arrays = sampled(blast)
    assert job.static[layout.KINDS].tolist() == [[0, 0], [2, 0], [1, 1], [0, 0]]
    assert job.static[layout.vertices(2)].shape == (507, 3)
    assert job.static[layout.triangles(2)].shape == (968, 3)
    matrices, values = arrays[layout.MATRICES][0], arrays[layout.VALUES]
    radii = [(0.375, 0.375, 0.75), (0.1,) * 3, (1,) * 3, (0.5,) * 3]
    np.testing.assert_allclose(matrices.diagonal(axis1=1, axis2=2)[:, :3], radii, rtol=1e-6)
    np.testing.assert_allclose(matrices[[0, 2, 3], :3, 3], [(1, 2, 3), (0, 0, 4), (1.5, 0, 2)])
    assert values[0, 0, [layout.TIME, layout.STRENGTH]].tolist() == [0.5, 2]
    assert values[0, 1, [layout.DURATION, layout.SPREAD]] == pytest.approx([3, np.pi / 2])
    np.testing.assert_allclose(values[:, 1, layout.THROTTLE], np.linspace(0, 1, 33), atol=1e-6)


def test_charges_may_be_a_list_or_a_collection_of_plain_objects(blast):
    cube, plain = primitive("cube", "Crate"), empty("Plain")
    api.update(blast, charges=[cube, "Plain"])
    assert [api.charge_settings(c)["shape"] for c in api.charges(blast)] == ["mesh", "sphere"]
    collection = api.settings(blast)["charges"]
    for other in (empty("Parent"), bpy.data.objects.new("Lamp", bpy.data.lights.new("", "SUN"))):
        collection.objects.link(other)
    assert api.charges(blast) == [cube, plain]
    api.remove_charge(cube)
    api.remove_charge(plain)
    assert "holds no charge" in notices(blast)
    assert cube.users_scene
    assert not plain.is_property_set("procanim_charge")


def test_a_removed_empty_stays_in_the_scene(blast):
    charge = api.add_charge(blast)
    api.remove_charge(charge)
    assert charge.users_scene
    assert not api.charges(blast)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: api.add_charge(b, strenght=2), "Did you mean 'strength'"),
        (lambda b: api.add_charge(b, radius=0), "radius cannot be 0"),
        (lambda b: api.add_charge(b, location=(1, 2)), "three numbers"),
        (lambda b: api.add_charge(b, shape="mesh"), "an empty has no mesh"),
        (lambda b: api.add_charge(b, b), "a simulation cannot be a charge"),
        (lambda b: api.add_charge(b, "Plain", radius=1), "are for a new empty"),
        (lambda b: api.add_charge(b, "Plain", time=-1), "'Plain': time cannot be -1"),
        (lambda _: api.add_charge("Plain"), "'Plain': it is not an explosion"),
        (lambda _: api.update_charge("Plain", time=1), "'Plain': it is not a charge"),
        (lambda b: api.update(b, charges=["Plain", "Nothing"]), "'Nothing' in charges is no"),
    ],
)
def test_a_refused_call_changes_nothing(blast, call, message):
    plain = empty("Plain")
    with pytest.raises(api.InputError, match=message):
        call(blast)
    assert (len(bpy.data.objects), len(bpy.data.collections)) == (2, 0)
    assert not plain.is_property_set("procanim_charge")


def test_what_outdates_a_bake_and_what_does_not(blast):
    charge, crate = api.add_charge(blast), primitive("cube", "Crate")
    seen = [fingerprint(blast)]
    for change in (
        lambda: api.update_charge(charge, time=1),
        lambda: api.update_charge(charge, shape="jet"),
        lambda: key(charge.procanim_charge, "speed", 3, 5),
        lambda: setattr(charge, "empty_display_size", 1),
        lambda: setattr(charge, "location", (0, 0, 2)),
        lambda: api.add_charge(blast, crate),
        lambda: setattr(crate.data.vertices[0], "co", (0, 0, 0)),
        lambda: setattr(blast.data.vertices[0], "co", (-5, -5, 0)),
    ):
        change()
        assert fingerprint(blast) not in seen
        seen.append(fingerprint(blast))
    charge.name, crate.hide_render = "Another", True
    api.update(blast, show="points", smoke_color=(1, 1, 1), fire_heat=2)
    assert fingerprint(blast) == seen[-1]


def test_a_charge_from_a_newer_release_is_refused(blast):
    api.add_charge(blast).procanim_charge.format = 99
    with pytest.raises(api.InputError, match="'Blast Charge' is from a newer"):
        api.bake(blast)


def assert_refused(obj, message):
    with pytest.raises(api.InputError, match=message):
        api.bake(obj)
    assert api.status(obj).state == "not baked"


def test_a_charge_must_reach_into_the_domain(blast):
    blast.rotation_euler.z = np.pi / 4
    charge = api.add_charge(blast, location=(5.2, 0, -0.3))  # In a corner, and half in the floor.
    sampled(blast)
    charge.empty_display_size = 100
    sampled(blast)
    charge.empty_display_size, charge.location = 0.5, (3.8, 3.8, 1)
    api.update_charge(charge, time=1.5, trigger="heat")
    assert_refused(blast, "'Blast': the charge 'Blast Charge' is outside the domain. Move")


def test_a_moving_charge_is_judged_where_it_goes_off(blast):
    grenade = api.add_charge(blast, empty("Grenade", {1: (-12, 0, 1), 49: (12, 0, 1)}), time=1)
    sampled(blast)
    api.update_charge(grenade, time=1.75)
    assert_refused(blast, "'Grenade' is outside the domain when it goes off at frame 43")
    api.update_charge(grenade, time=1)
    api.add_collider(primitive("cube", "Lid", size=3))
    key(bpy.data.objects["Lid"], "location", 1, (0, 0, 9))
    key(bpy.data.objects["Lid"], "location", 25, (0, 0, 1))
    assert_refused(blast, "'Grenade' is sealed inside the collider 'Lid' when it goes off at frame")


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("cube", "auto"),
        ("uv_sphere", "auto"),
        ("cylinder", "auto"),
        ("cube", "mesh"),
        ("cone", "auto"),
    ],
)
def test_a_charge_sealed_in_a_solid_is_refused_but_not_in_a_container(blast, kind, shape):
    charge = api.add_charge(blast, location=(0, 0, 3), radius=0.3, time=1.5)
    safe = primitive(kind, "Safe", location=(0, 0, 3), rotation=(0.3, 0, 0))
    api.add_collider(safe, shape)
    assert_refused(blast, "'Blast Charge' is sealed inside the collider 'Safe'")
    api.add_collider(safe, container=True)
    sampled(blast)
    api.add_collider(safe, container=False)
    charge.location.x = 0.9
    sampled(blast)


def test_a_hollow_an_open_mesh_and_a_plain_floor_seal_nothing(blast):
    api.add_charge(blast, location=(0, 0, 3), radius=0.2)
    api.add_collider(primitive("torus", "Ring", location=(0, 0, 3)))
    api.add_collider(primitive("cone", "Tent", location=(0, 0, 3), end_fill_type="NOTHING"))
    floor = api.add_collider(primitive("plane", "Floor", location=(0, 0, 5)))
    sampled(blast)
    api.add_collider(floor, "plane", endless=True)
    assert_refused(blast, "sealed inside the collider 'Floor'")


def test_a_charge_needs_a_size_and_a_mesh_a_volume(blast):
    charge = api.add_charge(blast)
    charge.scale.y = 0
    assert_refused(blast, "'Blast Charge' is scaled to zero")
    api.remove_charge(charge)
    flat = sheet()
    flat.data.transform(empty().matrix_basis.Rotation(0.7, 4, (1, 1, 0)))
    api.add_charge(blast, flat)
    assert_refused(blast, "'Sheet' has no volume")
    api.update_charge(flat, shape="sphere")
    sampled(blast)
    blast.scale.z = 0
    assert_refused(blast, "its domain is flat along Z")


def test_only_a_domain_that_moves_is_called_animated(blast):
    key(blast.procanim.explosion, "swirl", 1, 2)
    assert not notices(blast)
    blast.parent = empty(keys={1: (0, 0, 0), 9: (1, 0, 0)})
    assert "only its box at the first frame counts" in notices(blast)


def test_the_buttons_add_make_and_remove_charges(scene):
    bpy.ops.procanim.add(kind="explosion")
    obj = bpy.context.object
    (first,) = api.charges(obj)
    scene.cursor.location = (1, 1, 2)
    bpy.ops.procanim.add_charge()
    assert bpy.context.object.location[:] == (1, 1, 2)
    scene.cursor.location = (100, 0, 0)
    bpy.ops.procanim.add_charge()
    crate = primitive("cube", "Crate", location=(0, 0, 2))
    bpy.ops.procanim.make_charge()
    assert not bpy.ops.procanim.make_charge.poll()
    bpy.ops.procanim.remove_charge(uid=first.session_uid)
    assert len(api.charges(obj)) == 3
    assert api.charges(obj)[-1] == crate
    sampled(obj)


def test_the_command_line_sets_a_charge_and_bakes_points_and_a_volume(blast, shot):
    api.add_charge(blast, time=9)
    save()
    sets = ("--set", "Blast Charge.time=0", "--set", "Blast.upres=1")
    assert cli.main(["bake", str(shot), "--frames", "1-3", *sets]) == 0
    reopen(shot)
    assert api.charge_settings("Blast Charge")["time"] == 0
    assert api.read_frame("Blast", 3)["temperature"].max() > 1000
    bpy.context.scene.frame_set(3)
    volume = bpy.data.objects["Blast Volume"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert compat.has_openvdb()
    assert volume.data.grids.load()
    assert {"density", "temperature", "flame"} <= {grid.name for grid in volume.data.grids}


def test_a_presets_scene_gives_a_box_a_jet_and_a_collider(scene):
    obj = api.add("explosion", obj=mesh_object("Bare", []))
    jet = {"shape": "jet", "location": (1, 0, 1), "rotation": (0, 90, 0), "radius": 0.1, "time": 2}
    post = {"name": "Post", "size": (0.5, 2), "location": (5, 0, 1)}
    staged = {"domain": {"size": (10, 4, 5), "location": (5, 0, 0)}, "charges": [jet]}
    staged["colliders"] = [post | {"settings": {"shape": "cylinder"}}]
    adapters.of(obj).add_helpers(obj, staged, {})
    job, arrays = sampled(obj)
    assert Domain.of(job).to_world[:3, 3] == pytest.approx((0, -2, 0), abs=0.1)
    aim_and_place = arrays[layout.MATRICES][0, 0, :3, 2:].T
    np.testing.assert_allclose(aim_and_place, [(0.1, 0, 0), (1, 0, 1)], atol=1e-6)
    assert arrays[layout.VALUES][0, 0, layout.TIME] == 2
    assert [collider.name for collider in api.colliders()] == ["Bare Post"]
