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

#: These open or start a Blender without the `scene` fixture, or lean on NumPy and not on kernels.
_FILES_FOR_EACH_BPY = ("test_cli", "test_render", "test_leader_", "test_motion_")
#: Long promises about the solvers' arithmetic, memory and files, in which Blender plays no part.
_FOR_ONE_BPY = (
    *("::TestPhysical::", "::TestBounded::", "::TestRepeatable::"),
    *("::test_a_worker_killed", "::test_a_disk_that_fills", "::test_a_second_blender_bakes"),
    *("::test_many_combinations", "::test_each_end_of_each_range"),
)
#: As if marked `exhaustive`: they start many Blenders, or bake and render a preset at full size.
_LONG = (
    *("test_cluster.py", "test_showreel.py", "::test_each_demo_shows_its_flock"),
    *("::test_the_murmuration_is_a_polarised", "::test_the_panel_wedges_an_unsaved_file"),
    *("::test_only_what_changed_is_baked_and_rendered", "::test_blender_asset_tracer_finds"),
)


def pytest_addoption(parser):
    parser.addoption(
        "--exhaustive", action="store_true", help="also run the long tests, as CI does"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: long, so it runs only with --exhaustive")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        config.hook.pytest_deselected(items=[item for item in items if _is_long(item)])
        items[:] = [item for item in items if not _is_long(item)]


def _is_long(item):
    return item.get_closest_marker("exhaustive") or any(name in item.nodeid for name in _LONG)


def pytest_itemcollected(item):
    if any(name in item.nodeid for name in _FOR_ONE_BPY):
        return
    uses_blender = {"scene", "validator"}.intersection(item.fixturenames)
    if uses_blender or item.path.name.startswith(_FILES_FOR_EACH_BPY):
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
    """Workers start from nothing, as a user's do."""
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
def shot(scene, tmp_path):
    """The path of the open file, which has been saved."""
    import bpy

    path = tmp_path / "project" / "shot.blend"
    path.parent.mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path
