"""A bake says on which frames crossings or great stretch remain, and Look shows where."""

import json
import shutil

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.cache import flaws
from support.drawn_panels import drawn
from support.helpers import empty, go_to, key, reopen, save, sheet
from support.promise_rig import cancel, start
from support.stored_cases import FIXTURES

PULLED = "stretched far more than its material explains on frames 4 to 6 and 15 ("


def rack(unit=1):
    """Return a sheet that is pinned but for one column. Its last is pulled far out, twice."""
    bpy.context.scene.frame_end = 18
    bpy.context.scene.unit_settings.scale_length = unit
    cloth, side = sheet(side=5), np.arange(0, 25, 5)
    cloth.location = (1, 2, 3)
    cloth.vertex_groups.new(name="Pins").add([i for i in range(25) if i % 5 != 3], 1, "REPLACE")
    hook = cloth.modifiers.new("Hook", "HOOK")
    pulls = {1: 0, 3: 0, 4: 1, 6: 1, 7: 0, 14: 0, 15: 1, 16: 0}
    hook.object = empty("Hand", {frame: (1 + far, 2, 3) for frame, far in pulls.items()})
    hook.vertex_indices_set((side + 4).tolist())
    still = {"gravity": (0, 0, 0), "damping": 50, "self_collision": False}
    return api.add("springs", obj=cloth, preset="cotton", pin_group="Pins", **still)


def said(obj, **options):
    notes = []
    api.bake(obj, notify=notes.append, **options)
    return "\n".join(notes)


def panel(obj):
    bpy.context.view_layer.objects.active = obj
    return " ".join(drawn("PROCANIM_PT_simulation"))


def markers(obj, frame):
    """Return the world positions of an object's instances, by their colour in Solid view."""
    go_to(frame)
    found = {}
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == obj:
            colour = "red" if each.object.data.materials[-1].diffuse_color[1] < 0.1 else "yellow"
            found.setdefault(colour, []).append(each.matrix_world.translation[:])
    return found


def test_stretch_is_told_everywhere_also_after_resume_and_a_move(shot, tmp_path, capfd):
    cloth = rack()
    cancel(start(cloth, until=8))
    assert "on frames 4 to 6 (" in panel(cloth)
    assert f"'Sheet': It is {PULLED}" in said(cloth, resume=True)
    save()
    moved = shutil.move(shot.parent, tmp_path / "moved") / shot.name
    reopen(moved)
    assert PULLED in panel(bpy.data.objects["Sheet"])
    for command in ("info", "bake"):
        capfd.readouterr()
        assert cli.main([command, str(moved)]) == 0
        assert PULLED in "".join(capfd.readouterr())
    assert cli.main(["info", str(moved), "--json"]) == 0
    out = capfd.readouterr().out
    (told,) = json.JSONDecoder().raw_decode(out[out.index("{") :])[0]["simulations"]
    assert told["flaws"]["stretched"]["frames"] == [[4, 6], [15, 15]]
    api.free("Sheet")
    assert "stretched" not in panel(bpy.data.objects["Sheet"])


def test_the_fix_works_and_a_clean_bake_says_nothing_and_is_no_larger(scene):
    cloth = rack()
    cloth.vertex_groups["Pins"].remove([i for i in range(25) if i % 5 < 3])
    assert not said(cloth)
    assert b"stretched" not in (api.status(cloth).folder / "points_5.ply").read_bytes()
    frame = api.read_frame(cloth, 5)
    assert [frame[name].tolist() for name in flaws.NAMES] == [[False] * 25] * 2


@pytest.mark.parametrize("unit", [1, 0.5])
def test_look_marks_just_the_flawed_vertices_and_leaves_nothing_behind(scene, unit):
    cloth = rack(unit)
    api.bake(cloth)
    assert not markers(cloth, 5)
    api.update(cloth, draw="flaws")
    frame = api.read_frame(cloth, 5)
    expected = frame["position"][frame["stretched"]]
    assert len(expected) == 15
    np.testing.assert_allclose(markers(cloth, 5)["yellow"], expected, atol=1e-4)
    assert len(cloth.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons) == 16
    assert (markers(cloth, 2), api.status(cloth).state) == ({}, "baked")
    api.remove(cloth)
    assert (list(bpy.data.materials), list(bpy.data.node_groups)) == ([], [])


def test_a_file_of_the_first_release_can_show_flaws(scene, tmp_path):
    reopen(shutil.copytree(FIXTURES / "first_release", tmp_path / "old") / "shot.blend")
    cloth = bpy.data.objects["Springs"]
    api.update(cloth, draw="flaws")
    assert (markers(cloth, 3), adapters.result_of(cloth).remarks(cloth)) == ({}, [])
    assert api.status(cloth).state == "baked"
    new = rack()
    new.modifiers["ProcAnim"].node_group = cloth.modifiers["ProcAnim"].node_group
    api.update(new, draw="flaws", colliders=[], together=False)
    api.bake(new)
    assert "yellow" in markers(new, 5)


def test_an_edited_summary_is_refused_like_any_edited_manifest(scene):
    api.bake(cloth := rack())
    path = api.status(cloth).folder / "bake.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"flaws": {"crossed": {}}}))
    assert "'flaws' is not valid" in panel(cloth)


def test_each_member_of_a_group_tells_of_its_crossings(scene):
    """An upright sheet is lowered through a level one from frame 4 on. Neither can give way."""
    level, upright = sheet("Level", 6), sheet("Upright", 6)
    upright.rotation_euler.x, upright.scale = np.pi / 2, (0.5, 0.5, 0.5)
    for frame, height in ((1, 0.7), (3, 0.7), (4, 0.03)):
        key(upright, "location", frame, (0.02, 0.03, height))
    for obj in (level, upright):
        obj.vertex_groups.new(name="Pins").add(list(range(1, 36)), 1, "REPLACE")
        api.add("springs", obj=obj, pin_group="Pins", gravity=(0, 0, 0), draw="flaws")
    notes = said(level)
    for obj in (level, upright):
        assert f"'{obj.name}': It crosses itself or another object on frames 4 to 12" in notes
        red = np.array(markers(obj, 8)["red"])
        assert np.abs(red[:, 1:]).max() < 0.25
        assert not markers(obj, 3)
