"""Commands find changes that Blender hides from the fingerprint."""

import shutil

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import resampling
from support import stored_cases
from support.helpers import camera, key, reopen, sheet


def bind(obj, frame):
    """Bind its Surface Deform at a frame, or unbind it."""
    bpy.context.scene.frame_set(frame)
    with bpy.context.temp_override(object=obj):
        bpy.ops.object.surfacedeform_bind(modifier="Follow")
    bpy.context.scene.frame_set(1)


@pytest.fixture
def floor(shot):
    """A collider that is bound to a rising sheet, under the baked emitter "Sparks"."""
    bpy.context.scene.frame_end = 4
    floor, driver = sheet("Floor", 3), sheet("Driver", 3)
    driver.shape_key_add()
    raised = driver.shape_key_add()
    for point in raised.data:
        point.co.z += 1
    key(raised, "value", 1, 0.0)
    key(raised, "value", 4, 1.0)
    floor.modifiers.new("Follow", "SURFACE_DEFORM").target = driver
    bind(floor, 1)
    api.add_collider(floor, shape="mesh")
    api.add("emitter", name="Sparks", burst=5, rate=0).location.z = 0.3
    api.bake("Sparks")
    return floor


def rebind(floor):
    bind(floor, 4)
    bind(floor, 4)
    assert api.status("Sparks").state == "baked"


def test_resume_bakes_again_after_a_second_bind_and_only_then(floor):
    before, positions = api.status("Sparks").folder, api.read_frame("Sparks", 4)["position"]
    api.bake(resume=True)
    assert api.status("Sparks").folder == before
    rebind(floor)
    api.bake(resume=True)
    assert api.status("Sparks").state == "baked"
    assert np.abs(api.read_frame("Sparks", 4)["position"] - positions).max() > 0.1


@pytest.mark.parametrize("command", ["render", "publish", "pack"])
def test_a_command_says_so(floor, tmp_path, command):
    camera((0, -9, 0), size=(16, 16))
    rebind(floor)
    said = []
    if command == "render":
        api.render(tmp_path / "out.mp4", (1, 1), "draft", notify=said.append)
    else:
        getattr(api, command)(output=tmp_path / "out", notify=said.append)
    assert any("'Sparks' has changed since it was baked" in note for note in said)


def test_plain_inputs_are_not_sampled_again(shot, monkeypatch):
    api.add_collider(sheet())
    api.bake(api.add("emitter", rate=10))
    monkeypatch.setattr(resampling, "sampler", lambda _: pytest.fail("it sampled"))
    api.bake(resume=True)


def test_the_first_releases_bakes_sample_as_they_did(scene, tmp_path):
    reopen(
        shutil.copytree(stored_cases.FIXTURES / "first_release", tmp_path / "old") / "shot.blend"
    )
    resampling.verify(api.simulations())
    assert [obj.name for obj in api.simulations() if api.status(obj).state == "out of date"] == []
