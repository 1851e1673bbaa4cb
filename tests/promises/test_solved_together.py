"""The promises, for objects that are solved together."""

import json
import os
import re
import signal
import time

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import baking, storage
from procanim_addon.blender.bake.preview import live
from procanim_addon.blender.base import run_timer
from procanim_addon.core.base import resources
from procanim_addon.core.solvers import registry
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.ui.simulation import running
from support.gates import Gate
from support.helpers import bake_folders, camera, go_to, key, poly_line, reopen, save, vertices
from support.layers import NAMES, all_files, cloth, layers, states
from support.promise_rig import artists_data, cancel, differing, finish, start

FRAMES = 20
BAKED, STALE, PARTLY = ["baked"] * 2, ["out of date"] * 2, ["partly baked"] * 2


@pytest.fixture
def pair(shot):
    bpy.context.scene.frame_end = FRAMES
    return layers()


@pytest.fixture
def baked(pair):
    api.bake(pair[0])
    return pair


@pytest.fixture
def unbroken(baked):
    """The files of both, which are left not baked."""
    files = all_files()
    assert len(files) >= 2 * FRAMES
    api.free()
    return files


@pytest.fixture
def solves(monkeypatch):
    """Has an entry for each worker that is started from now on."""
    started, start_worker = [], baking.start_worker
    monkeypatch.setattr(baking, "start_worker", lambda *a: started.append(a) or start_worker(*a))
    return started


def assert_both_play(frame=FRAMES):
    for name in NAMES:
        stored = api.read_frame(name, frame)["position"]
        np.testing.assert_allclose(vertices(bpy.data.objects[name], frame), stored, atol=1e-5)


def bake_names():
    return [bpy.data.objects[name].procanim.bake for name in NAMES]


class TestOneSolve:
    @pytest.mark.parametrize("how", ["member", "all", "operator", "queue"])
    def test_bakes_both_into_caches_of_their_own(self, pair, shot, solves, how):
        data = artists_data()
        if how == "queue":
            running.queue_if_needed(list(pair))
            while run_timer.runs():
                run_timer.tick()
                time.sleep(0.005)
        elif how == "operator":
            bpy.ops.procanim.bake_all()
        else:
            api.bake(pair[1] if how == "member" else None)
        assert (states(), len(solves), len(bake_folders(shot))) == (BAKED, 1, 2)
        assert [len(api.read_frame(obj, 1)["position"]) for obj in pair] == [49, 36]
        assert_both_play()
        assert artists_data() == data
        api.bake(resume=True)
        assert len(solves) == 1

    def test_is_the_same_from_either_member_under_any_names(self, pair, unbroken):
        pair[0].name, pair[1].name = "A", "Z"
        api.bake("Z")
        assert not differing(all_files("A", "Z"), unbroken)

    def test_the_command_line_bakes_and_lists_both(self, pair, shot, capfd):
        save()
        assert cli.main(["bake", str(shot), "--object", "Cloth"]) == 0
        assert re.findall(r"(\w+) \(springs\): baked", capfd.readouterr().out) == ["Cloth", "Net"]
        assert cli.main(["info", str(shot)]) == 0
        assert "solved together with 'Net'" in capfd.readouterr().out
        assert states() == BAKED


class TestPhysical:
    def test_each_pushes_the_other(self, pair):
        def lowest(obj):
            return min(api.read_frame(obj, n + 1)["position"][:, 2].min() for n in range(FRAMES))

        top = pair[1]
        api.update(top, area_density=5)
        heights = []
        for together in (False, True):
            api.update(top, together=together)
            api.bake()
            heights.append([lowest(obj) for obj in pair])
        (net_alone, fallen), (net_laden, caught) = heights
        assert fallen < -1
        assert caught > net_laden
        assert net_laden < net_alone - 0.02

    @pytest.mark.parametrize("shape", ["cloth", "strand"])
    def test_a_longer_preroll_does_not_start_the_others_early(self, scene, shape):
        """The late one turns and moves until it starts, so it has to follow its animation."""
        if shape == "cloth":
            late = cloth("Late", 5, velocity=(1, 0, 2))
        else:
            line = poly_line("Late", [(0.05 * n, 0, 5) for n in range(8)])
            late = api.add("springs", line, hold=2)
        for frame, share in ((-9, 0), (-3, 1)):
            key(late, "location", frame, (share, 0, 5))
            key(late, "rotation_euler", frame, (0, 0, 2 * share))
        paths = []
        for _ in range(2):
            api.bake(late)
            paths.append([api.read_frame(late, frame)["position"] for frame in (1, 3, 12)])
            api.update(early := cloth("Early", -5), preroll=0.5)
        np.testing.assert_allclose(paths[1][0], paths[0][0], atol=1e-5)
        np.testing.assert_allclose(paths[1], paths[0], atol=0.01)
        assert api.read_frame("Early", 1)["position"][:, 2].max() < early.location.z - 1

    def test_one_that_waits_is_in_the_way_and_can_be_resumed(self, pair):
        net, top = pair
        api.update(top, preroll=1)
        api.bake()
        assert np.ptp(api.read_frame(net, 1)["position"][:, 2]) < 1e-5
        np.testing.assert_allclose(api.read_frame(top, 1)["position"][:, 2], 1.01, atol=0.015)
        before = all_files()
        api.free()
        with Gate(0).holding():
            run = baking.BakeRun(net)
        while (api.status(net).folder / "job" / "chunk_0.npz").exists():
            assert run.poll()
            time.sleep(0.005)
        cancel(run)
        assert [api.status(obj).can_resume for obj in pair] == [True, True]
        api.bake(top, resume=True)
        assert not differing(all_files(), before)


class TestHonest:
    def test_editing_either_outdates_both_until_it_is_undone(self, baked):
        for obj in baked:
            api.update(obj, layer=2)
            assert states() == STALE
            api.update(obj, layer=0, draw="tubes")
            obj.data.vertices[8].co.z += 0.5
            assert states() == STALE
            obj.data.vertices[8].co.z -= 0.5
            assert states() == BAKED

    @pytest.mark.parametrize(
        "how", ["added", "duplicated", "deleted", "unlinked", "removed", "apart"]
    )
    def test_a_member_that_comes_or_goes_outdates_the_other(self, baked, scene, how):
        net, top = baked
        before = all_files("Net")
        {
            "added": lambda: cloth("Third", 3),
            "duplicated": lambda: scene.collection.objects.link(top.copy()),
            "deleted": lambda: bpy.data.objects.remove(top),
            "unlinked": lambda: scene.collection.objects.unlink(top),
            "removed": lambda: api.remove(top),
            "apart": lambda: api.update(top, together=False),
        }[how]()
        assert states(net) == ["out of date"]
        assert not differing(all_files("Net"), before)
        api.bake(net)
        assert states(net) == ["baked"]

    def test_hiding_and_renaming_change_nothing(self, baked, scene):
        before, (net, top) = all_files(), baked
        top.hide_render = top.hide_viewport = True
        top.name = "Hidden"
        (hidden := bpy.data.collections.new("Hidden")).objects.link(top)
        scene.collection.objects.unlink(top)
        scene.collection.children.link(hidden)
        bpy.context.view_layer.layer_collection.children["Hidden"].exclude = True
        assert states(net, top) == BAKED
        api.bake(net)
        assert not differing(all_files("Net", "Hidden"), before)

    @pytest.mark.parametrize("freed", NAMES)
    def test_freeing_one_leaves_the_other_as_a_fresh_bake_would(self, baked, freed):
        before, (kept,) = all_files(), set(NAMES) - {freed}
        api.free(freed)
        assert states(freed, kept) == ["not baked", "baked"]
        assert len(api.read_frame(kept, FRAMES)["position"])
        api.bake(resume=True)
        assert states() == BAKED
        assert not differing(all_files(), before)


class TestResumable:
    @pytest.mark.parametrize("how", ["cancel", "kill"])
    def test_from_the_other_member(self, pair, unbroken, how):
        run = start(pair[0], until=11)
        assert states() == ["baking"] * 2
        with pytest.raises(api.InputError, match="'Cloth': it is already baking"):
            api.bake(pair[1])
        if how == "cancel":
            cancel(run)
        else:
            os.kill(run.worker_pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            with pytest.raises(api.ProcAnimError, match="'Net': the solver stopped"):
                finish(run)
        assert (states(), baking.running, storage.writing) == (PARTLY, {}, {})
        assert all(api.status(obj).can_resume for obj in pair)
        assert_both_play(11)
        firsts = [api.status(obj).folder / "points_1.ply" for obj in pair]
        written = [path.stat().st_mtime_ns for path in firsts]
        api.bake(pair[1], resume=True)
        assert [path.stat().st_mtime_ns for path in firsts] == written
        assert states() == BAKED
        assert not differing(all_files(), unbroken)

    @pytest.mark.also_elsewhere
    def test_after_a_crash_that_saved_nothing(self, pair, unbroken, shot):
        save()
        run = start(pair[0], until=11)
        begun = bake_names()
        reopen(shot)
        assert not run.poll()
        api.bake(resume=True)
        assert bake_names() == begun
        assert not differing(all_files(), unbroken)

    def test_frames_lost_by_one_are_mended_without_touching_the_other(self, baked):
        before, names = all_files(), bake_names()
        net_frame, cloth_frame = (api.status(obj).folder / "points_7.ply" for obj in baked)
        written = net_frame.stat().st_mtime_ns
        cloth_frame.unlink()
        assert states() == ["baked", "partly baked"]
        api.bake(resume=True)
        assert (states(), bake_names(), net_frame.stat().st_mtime_ns) == (BAKED, names, written)
        assert not differing(all_files(), before)

    @pytest.mark.parametrize("freed", NAMES)
    def test_freeing_one_in_mid_bake_stops_both_and_they_start_again(self, pair, unbroken, freed):
        (kept,) = set(NAMES) - {freed}
        start(pair[0])
        api.free(freed)
        assert (states(freed, kept), baking.running) == (["not baked", "partly baked"], {})
        assert not api.status(kept).can_resume
        api.bake(kept, resume=True)
        assert not differing(all_files(), unbroken)

    def test_deleting_one_in_mid_bake_and_undoing_that(self, pair, unbroken):
        bpy.ops.ed.undo_push()
        run = start(pair[0])
        bpy.data.objects.remove(pair[1])
        bpy.ops.ed.undo_push()
        finish(run)
        assert (run.cancelled, states("Net")) == (True, ["out of date"])
        with pytest.raises(api.InputError, match="its inputs changed since this bake began"):
            api.bake("Net", resume=True)
        bpy.ops.ed.undo()
        begun = bake_names()
        api.bake("Cloth", resume=True)
        assert bake_names() == begun
        assert not differing(all_files(), unbroken)

    def test_editing_the_other_while_inputs_are_read_stops_the_bake(self, pair):
        run = baking.BakeRun(pair[0])
        api.update(pair[1], drag=2)
        with pytest.raises(api.InputError, match="changed while they were being read"):
            finish(run)
        assert not baking.running


class TestNothingLost:
    def test_going_back_to_a_take_brings_back_the_others(self, baked):
        save()
        old, drag = bake_names(), api.settings("Cloth")["drag"]
        api.update("Cloth", drag=2)
        api.bake()
        assert [len(api.takes(obj)) for obj in baked] == [2, 2]
        api.use_take("Net", old[0])
        assert (bake_names(), states()) == (old, STALE)
        api.update("Cloth", drag=drag)
        assert states() == BAKED

    def test_a_cancelled_rebake_is_taken_back_for_both(self, baked):
        old = bake_names()
        cancel(start(baked[0]))
        api.restore("Cloth")
        assert (bake_names(), states()) == (old, BAKED)

    @pytest.mark.also_elsewhere
    def test_an_unfinished_bake_follows_save_as(self, pair, unbroken, tmp_path, fast_disk):
        cancel(start(pair[0], until=11))
        begun = bake_names()
        save(other := tmp_path / "elsewhere" / "other.blend")
        reopen(other)
        api.bake("Cloth", resume=True)
        assert bake_names() == begun
        assert {api.status(name).folder.parent for name in NAMES} == {api.cache_folder()}
        assert api.cache_folder().parent == (fast_disk or other.parent)
        assert not differing(all_files(), unbroken)

    def test_an_edited_manifest_cannot_lead_out_of_the_cache(self, baked):
        path = api.status("Net").folder / "bake.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"group": ["../other"]}))
        with pytest.raises(api.ProcAnimError, match="its 'group' is not valid"):
            api.status("Net")


class TestClearRefusal:
    @pytest.mark.parametrize("fault", ["group", "scale", "gas"])
    def test_names_the_member_at_fault(self, pair, shot, fault):
        net, top = pair
        if fault == "scale":
            top.scale = 0, 0, 0
        else:
            api.update(top, **{"pin_group": "Gone"} if fault == "group" else {"gas": net})
        with pytest.raises(api.InputError, match=r"^'Cloth': [^']"):
            api.bake(net)
        assert (states(), list(shot.parent.glob("*/*"))) == (["not baked"] * 2, [])

    def test_so_does_a_failure_in_the_solver(self, pair):
        api.update(pair[1], gravity=(0, 0, -1e9))
        with pytest.raises(api.ProcAnimError, match=r"^'Cloth': at frame \d+ the motion blew up"):
            api.bake(pair[0])

    def test_memory_is_counted_for_all(self, pair, monkeypatch):
        monkeypatch.setitem(vars(KINDS["springs"]), "needs", lambda job, frames: (3 * 10**9, 0))
        monkeypatch.setattr(resources, "available_memory", lambda: 5 * 10**9)
        with pytest.raises(api.InputError, match=r"6.2 GB.*'Cloth' and 'Net' together"):
            api.bake(pair[0])


class TestLive:
    @pytest.fixture(autouse=True)
    def stopped(self):
        yield
        live.stop_all()

    def previews(self, objects, frame):
        bakes = (storage.previews[obj.session_uid] for obj in objects)
        return [registry.read_frame(b, b.manifest(), frame)["position"] for b in bakes]

    def test_previews_the_whole_group_as_a_bake_would_give_it(self, pair):
        net, top = pair
        go_to(10)
        for obj in pair:
            api.set_live(obj)
        assert len(live.sessions) == 1
        api.update_live()
        api.update(top, drag=3)
        api.update_live()
        previewed = self.previews(pair, 10)
        np.testing.assert_allclose(vertices(top, 10), previewed[1], atol=1e-5)
        api.bake(top)
        api.update_live()
        assert not storage.previews
        for obj, positions in zip(pair, previewed, strict=True):
            np.testing.assert_array_equal(api.read_frame(obj, 10)["position"], positions)
        api.set_live(top, False)
        assert not api.is_live(net)

    def test_one_that_leaves_gets_its_own_bake_back_and_can_join_again(self, baked):
        net, top = baked
        go_to(10)
        api.set_live(net)
        api.update(net, drag=3)
        api.update_live()
        assert api.is_live(top)
        api.update(top, together=False)
        api.update_live()
        assert (api.is_live(top), list(storage.previews)) == (False, [net.session_uid])
        stored = api.read_frame(top, 10)["position"]
        np.testing.assert_allclose(vertices(top, 10), stored, atol=1e-5)
        api.set_live(top)
        api.update(top, together=True)
        api.update_live()
        assert (len(live.sessions), len(storage.previews)) == (1, 2)

    def test_a_late_change_branches_off_for_both(self, pair, scene):
        scene.frame_end = 60
        go_to(50)
        api.set_live(pair[0])
        api.update_live()
        session = live.session_of(pair[1])
        api.update(pair[1], drag=3)
        while not session.settling:
            session.touched = True
            live.poll()
            assert not session.error
            assert session.behind or session.settling or session.touched
            time.sleep(0.002)
        assert [len(each) for each in self.previews(pair, 50)] == [49, 36]


@pytest.mark.exhaustive
def test_a_wedge_of_a_hidden_member_bakes_both_for_each_variant(pair, scene, tmp_path):
    scene.frame_end = 8
    pair[1].hide_render = True
    camera((0, -20, 0), size=(32, 32))
    save()
    wedge = api.wedge({"Cloth.drag": [0, 50]}, tmp_path / "wedge")
    assert states() == ["not baked"] * 2
    heights = []
    for variant in wedge.variants:
        reopen(variant.blend)
        assert states() == BAKED
        heights.append(api.read_frame("Cloth", 8)["position"][:, 2].mean())
    assert heights[0] < heights[1] - 0.02
