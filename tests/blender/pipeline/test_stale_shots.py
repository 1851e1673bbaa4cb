"""Films, wedges and the Video panel follow files on disk, and keep an artist's saves."""

import struct
import time

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import blends, executor
from procanim_addon.blender.bake.executor import ThisBlender
from procanim_addon.blender.base import run_timer
from procanim_addon.blender.pipeline.render_request import request
from procanim_addon.ui import background
from procanim_addon.ui.output import render as render_panel
from procanim_addon.ui.simulation import running
from support.helpers import camera, mesh_object, reopen, save


@pytest.fixture
def project(shot, monkeypatch):
    """A saved shot whose film and wedge are made in this process, which is far quicker."""
    monkeypatch.setattr(executor, "SecondBlender", ThisBlender)
    bpy.context.scene.frame_end = 2
    camera((0, -20, 0), size=(16, 16))
    api.add("flock", name="Flock", count=5)
    save()
    return shot


def add_imported_rock(shot):
    """Add a mesh that nodes read from a file, which Blender does not list among its paths."""
    tree = bpy.data.node_groups.new("Rock", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    reader, output = map(tree.nodes.new, ("GeometryNodeImportOBJ", "NodeGroupOutput"))
    reader.inputs["Path"].default_value = str(shot.with_name("rock.obj"))
    tree.links.new(reader.outputs[0], output.inputs[0])
    mesh_object("Rock", []).modifiers.new("Rock", "NODES").node_group = tree
    write_rock(shot, 1)


def write_rock(shot, size):
    shot.with_name("rock.obj").write_text(f"v 0 0 0\nv {size} 0 0\nv 0 0 1\nf 1 2 3\n")


def film(shot, **options):
    blends.start_empty()
    return api.film(shot, shot.with_name("film.mp4"), **options)


def wedge(shot, vary="seed=1"):
    reopen(shot)
    notes = []
    made = api.wedge(vary, shot.with_name("wedge"), notify=notes.append)
    return made.variants[0], " ".join(notes)


def test_a_film_and_a_wedge_follow_a_file_that_only_nodes_read(project):
    add_imported_rock(project)
    save()
    assert film(project).rendered
    wedge(project)
    saved = project.stat().st_mtime_ns
    assert not film(project).rendered
    assert "had not changed" in wedge(project)[1]
    write_rock(project, 5)
    assert film(project).rendered
    assert "had not changed" not in wedge(project)[1]
    assert project.stat().st_mtime_ns == saved


@pytest.mark.exhaustive
def test_a_film_and_a_wedge_bake_again_when_only_a_colliders_cache_file_changes(project):
    def write_cache(height):
        points = [(0, 0, height), (9, 0, height), (0, 9, height)]
        header = struct.pack("<12siiffi", b"POINTCACHE2", 1, 3, 0, 1, 1)
        project.with_name("floor.pc2").write_bytes(header + np.float32(points).tobytes())

    def bakes():
        variant, _ = wedge(project)
        film(project)
        reopen(project)
        [own] = variant.blend.parent.glob("procanim_cache/*")
        return {api.status("Flock").folder.name, own.name}

    write_cache(0)
    floor = mesh_object("Floor", [(0, 0, 0), (9, 0, 0), (0, 9, 0)], faces=[(0, 1, 2)])
    cache = floor.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath = "PC2", str(project.with_name("floor.pc2"))
    api.add_collider(floor)
    save()
    first = bakes()
    assert bakes() == first
    write_cache(-3)
    assert not bakes() & first


def test_a_film_says_when_a_hidden_simulation_is_out_of_date(project):
    api.bake("Flock")
    api.update("Flock", seed=3)
    bpy.data.objects["Flock"].hide_render = True
    save()
    notes = []
    film(project, notify=notes.append)
    assert ["shot.blend: 'Flock' has changed since" in note for note in notes] == [True]


@pytest.mark.exhaustive
def test_a_save_during_a_films_bake_is_kept_with_the_bake(project, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(executor, "SecondBlender", ThisBlender)
    bpy.context.scene["edit"] = 1
    save(project.with_name("edited.blend"), copy=True)

    def artist(now):
        if now.name == "Flock" and project.with_name("edited.blend").exists():
            project.with_name("edited.blend").replace(project)

    film(project, progress=artist)
    reopen(project)
    assert (bpy.context.scene["edit"], api.status("Flock").state) == (1, "baked")


@pytest.mark.exhaustive
def test_a_wedge_piles_up_no_bakes_and_keeps_an_edited_variant(project):
    for count in (6, 7):
        reopen(project)
        api.update("Flock", count=count)
        api.bake("Flock")
        save()
        variant, _ = wedge(project)
        bakes = project.parent.glob("wedge/variants/*/procanim_cache/*")
        assert sorted(path.parts[-3] for path in bakes) == ["base", variant.blend.parent.name]

    reopen(variant.blend)
    mesh_object("Mine", [])
    save()
    variant, notes = wedge(project)
    [kept] = project.parent.glob("wedge/variants/*-edited1/variant.blend")
    assert f"had been edited, and is kept as {kept}" in notes
    reopen(kept)
    assert ("Mine" in bpy.data.objects, api.status("Flock").state) == (True, "baked")

    apply = ["wedge", str(project), "-o", str(project.with_name("wedge")), "--apply", "1"]
    before = project.read_bytes()
    assert cli.main(apply) == 0
    applied = project.stat().st_mtime_ns, project.read_bytes()
    assert applied[1] != before
    assert cli.main(apply) == 0
    assert (project.stat().st_mtime_ns, project.read_bytes()) == applied


def test_the_video_panel_says_what_the_api_says_and_goes_on_from_its_frames(project):
    api.bake("Flock")
    api.update("Flock", seed=3)
    output, notes = project.with_name("out.mp4"), []

    def stop(now):
        if now.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.render(output, progress=stop, notify=notes.append)
    first = project.with_name("out_unfinished_final") / "frame_0001.png"
    written = first.stat().st_mtime_ns
    scene = bpy.context.scene
    render_panel.start(scene, request(scene, output, None, "final", "png"))
    assert running.render().notes == notes != []
    while running.render():
        time.sleep(0.05)
        run_timer.tick()
    assert background.outcomes["render"] == (f"Wrote {output}\n{notes[0]}", False)
    assert (project.with_name("out_frames") / first.name).stat().st_mtime_ns == written
