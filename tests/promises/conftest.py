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


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("also_elsewhere"):
        metafunc.parametrize("fast_disk", ["beside", "elsewhere"], indirect=True)


def pytest_collection_modifyitems(items):
    """Run each test with its cache elsewhere on one kind only: the next in turn."""
    variants = {}
    for item in items:
        given = dict(item.callspec.params) if hasattr(item, "callspec") else {}
        if given.pop("fast_disk", None) == "elsewhere":
            given.pop("case", None)
            variants.setdefault((item.function, repr(given)), []).append(item)
    dropped = {
        item
        for turn, kinds in enumerate(variants.values())
        for item in kinds
        if item is not kinds[turn % len(kinds)]
    }
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture(autouse=True)
def fast_disk(request, tmp_path_factory):
    """The cache folder in the preferences, for the second run of an `also_elsewhere` test."""
    if getattr(request, "param", None) != "elsewhere":
        return None
    folder = tmp_path_factory.mktemp("fast disk é")
    request.getfixturevalue("preferences").cache_folder = str(folder)
    return folder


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
