"""The work for one collider does not grow with the number of the others."""

import sys

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import collider_previews
from procanim_addon.blender.base import dependencies, scratch
from procanim_addon.blender.sampling import mesh_proxy
from procanim_addon.core.physics.colliders import settings as names
from support.helpers import key, reopen, save
from support.mesh_rig import mesh, sample


def cubes(count, prepare=lambda obj: None):
    first, made = mesh(), []
    holder = bpy.data.collections.new("Set")
    bpy.context.scene.collection.children.link(holder)
    for index in range(count):
        made.append(bpy.data.objects.new("Block", first.data))
        holder.objects.link(made[-1])
        made[-1].location.x = 3 * index
        prepare(made[-1])
    bpy.data.objects.remove(first)
    return made


def moving(obj):
    key(obj, "location", 1, obj.location[:])
    key(obj, "location", 9, (obj.location.x, 0, 1))


def rigid(obj):
    scene = bpy.context.scene
    if not scene.rigidbody_world:
        bpy.ops.rigidbody.world_add()
        scene.rigidbody_world.collection = bpy.data.collections.new("Bodies")
    scene.rigidbody_world.collection.objects.link(obj)
    bpy.context.view_layer.update()
    assert obj.rigid_body


def calls(work):
    count = 0

    def counter(*_):
        nonlocal count
        count += 1

    sys.setprofile(counter)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def costs(count, prepare, as_collection):
    bpy.ops.wm.read_homefile(use_empty=True)
    made, emitter = cubes(count, prepare), api.add("emitter")
    owners = made[0].users_collection if as_collection else made
    stages = {
        "adding": lambda: [api.add_collider(owner) for owner in owners],
        "choosing": lambda: api.update(emitter, colliders=made),
        "sampling": lambda: sample(emitter, 1, 2),
        "status": lambda: api.is_up_to_date(emitter),
        "outlines": lambda: collider_previews.refresh([bpy.context.scene]),
    }
    return {name: calls(work) for name, work in stages.items()}


@pytest.mark.parametrize(
    ("prepare", "as_collection"), [(lambda obj: None, False), (moving, True), (rigid, False)]
)
def test_four_times_the_colliders_take_four_times_the_calls(scene, prepare, as_collection):
    few, many = (costs(count, prepare, as_collection) for count in (15, 60))
    assert {name: many[name] / few[name] for name in few if many[name] > 4.2 * few[name]} == {}


def test_colliders_share_their_nodes_and_their_scratch_scene(scene, monkeypatch):
    """Blender visits the whole file for each of those, which no count of calls shows."""
    made = cubes(6, lambda obj: obj.modifiers.new("Twice", "ARRAY"))
    for index, obj in enumerate(made):
        obj.modifiers[0].count = index + 1
        api.add_collider(obj, shape="mesh")
    emitter, go_to, seen = api.add("emitter"), scratch.go_to, []
    before = len(bpy.data.node_groups)

    def watched(scene, frame):
        seen.append(len(bpy.data.node_groups) - before)
        return go_to(scene, frame)

    monkeypatch.setattr(collider_previews, "go_to", watched)
    collider_previews.refresh([scene])
    assert seen == [1]
    static = sample(emitter, 1, 2).job.static
    assert [len(collider_previews.of(obj).vertices) for obj in made] == [8, 16, 24, 32, 40, 48]
    assert [len(static[names.vertices(i)]) for i in range(6)] == [8, 16, 24, 32, 40, 48]


def test_a_plain_still_mesh_reads_the_same_without_helpers(scene, monkeypatch):
    bpy.ops.mesh.primitive_monkey_add(location=(0.1, -2.3, 7), rotation=(0.3, 1.1, -2))
    head = api.add_collider(bpy.context.object)
    head.scale, head.delta_location, head.hide_viewport = (1.3, -0.7, 2.9), (1, 0.2, 0), True
    emitter = api.add("emitter")
    job, chunks = sample(emitter, 1, 2)
    monkeypatch.setattr(mesh_proxy, "is_plain", lambda obj: False)
    monkeypatch.setattr(dependencies, "can_move", lambda obj: True)
    helped_job, helped = sample(emitter, 1, 2)
    assert (helped_job.digest(), helped[0].digest()) == (job.digest(), chunks[0].digest())


def test_a_new_collider_comes_after_those_that_were_opened_or_appended(shot):
    names = [api.add_collider(obj).name for obj in cubes(5)]
    save()
    bpy.ops.wm.read_homefile(use_empty=True)
    api.add_collider(mesh())
    reopen(shot)
    last = api.add_collider(mesh())
    assert [obj.name for obj in api.colliders()] == [*names, last.name]

    bpy.ops.wm.read_homefile(use_empty=True)
    api.add_collider(mesh())
    with bpy.data.libraries.load(str(shot)) as (_, wanted):
        wanted.collections = ["Set"]
    bpy.context.scene.collection.children.link(wanted.collections[0])
    last = api.add_collider(mesh())
    assert api.colliders()[-1] == last


def test_linked_colliders_are_added_and_changed_without_a_search(scene, tmp_path):
    def cost(count):
        bpy.ops.wm.read_homefile(use_empty=True)
        library = str(tmp_path / f"{count}.blend")
        bpy.data.libraries.write(library, set(cubes(count)[0].users_collection))
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(library, link=True) as (_, wanted):
            wanted.collections = ["Set"]
        bpy.context.scene.collection.children.link(wanted.collections[0])
        twice = 2 * list(wanted.collections[0].objects)
        spent = calls(lambda: [api.add_collider(obj, friction=0.2) for obj in twice])
        assert len(api.colliders()) == len(bpy.data.collections) - 1 == count
        return spent

    assert cost(60) < 4.2 * cost(15)
