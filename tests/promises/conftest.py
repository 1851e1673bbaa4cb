"""The scenes and bakes that the promises start from."""

import shutil
from dataclasses import replace

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking, retention, storage
from procanim_addon.blender.kinds import adapters
from support.helpers import (
    frame_file,
    frame_files,
)
from support.promise_rig import BY_FRAME
from support.simulation_cases import CASES, LARGE_FRAMES


@pytest.fixture(params=BY_FRAME)
def case(request, scene):
    return CASES[request.param]


@pytest.fixture(scope="module")
def as_after(tmp_path_factory):
    """Leave an object as `action` would, with a copy of the bake if that has been made before."""
    made = {}

    def leave(action, obj):
        which = action, obj.procanim.kind, baking.fingerprint(obj)
        if which not in made:
            action(obj)
            folder = api.status(obj).folder
            made[which] = shutil.copytree(folder, tmp_path_factory.mktemp("bake") / folder.name)
            return obj
        bake = retention.create(made[which].name)
        shutil.copytree(made[which], bake.folder)
        bake.save_manifest(replace(bake.manifest(), blend=bpy.data.filepath))
        assert retention.lock(bake)
        storage.assign(obj, bake.folder.name)
        adapters.result_of(obj).deliver(obj, bake)
        return obj

    return leave


@pytest.fixture
def baked(case, shot, as_after):
    return as_after(api.bake, case.build())


@pytest.fixture
def large(case, shot):
    bpy.context.scene.frame_end = LARGE_FRAMES
    return case.build(**case.large)


@pytest.fixture
def unbroken(large, as_after):
    """The files of all of `large`, which is left not baked."""
    files = frame_files(as_after(api.bake, large))
    api.free(large)
    assert {frame_file(large, frame) for frame in range(1, LARGE_FRAMES + 1)} <= files.keys()
    return files
