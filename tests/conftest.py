"""Every test gets real Blender with an empty file, and none touches the user's own folders."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

_HOME = tempfile.mkdtemp(prefix="procanim-tests-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
os.environ["BLENDER_USER_RESOURCES"] = _HOME
# Every test process and worker inherits this. Kernels are filed by their sources, so they can stay.
_KERNELS = Path(__file__).parents[1] / "build" / "kernels"
os.environ["NUMBA_CACHE_DIR"] = os.path.abspath(os.environ.get("NUMBA_CACHE_DIR", _KERNELS))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # It adds a fifth to each worker's start-up.


def pytest_addoption(parser):
    parser.addoption(
        "--exhaustive", action="store_true", help="also run the long tests, as CI does"
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        slow = {item for item in items if item.get_closest_marker("exhaustive")}
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def pytest_itemcollected(item):
    """Mark a test that uses Blender to run on each version, unless it is marked `one_bpy`."""
    uses_blender = {"scene", "validator"}.intersection(item.fixturenames)
    if uses_blender and not item.get_closest_marker("one_bpy"):
        item.add_marker("each_bpy")


@pytest.fixture(autouse=True)
def _no_presets_left():
    yield
    shutil.rmtree(os.path.join(_HOME, "scripts", "presets"), ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def _warm_workers():
    from procanim_addon.core.runtime import child
    from support import warm_workers

    if sys.platform == "linux":
        child.subprocess = warm_workers


@pytest.fixture
def cold_workers(monkeypatch):
    """Make workers start from nothing, as a user's do."""
    from procanim_addon.core.runtime import workers

    workers.dismiss()
    monkeypatch.setattr("procanim_addon.core.runtime.child.subprocess", subprocess)


@pytest.fixture
def scene():
    import bpy

    import procanim_addon

    procanim_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 12
    return bpy.context.scene


@pytest.fixture
def preferences(scene):
    """The add-on's preferences, which only an enabled add-on has."""
    import bpy

    addon = bpy.context.preferences.addons.new()
    addon.module = "procanim_addon"
    yield addon.preferences
    bpy.context.preferences.addons.remove(addon)


@pytest.fixture
def shot(scene, tmp_path):
    """The path of the open file, which has been saved."""
    import bpy

    path = tmp_path / "project" / "shot.blend"
    path.parent.mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path
