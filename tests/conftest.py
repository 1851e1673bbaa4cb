"""Every test gets real Blender with an empty file, and none touches the user's own folders."""

import atexit
import os
import shutil
import tempfile

import pytest

_HOME = tempfile.mkdtemp(prefix="procanim-tests-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
os.environ["BLENDER_USER_RESOURCES"] = _HOME
if "PYTEST_XDIST_WORKER" not in os.environ:  # Its processes inherit this, and compile only once.
    os.environ["NUMBA_CACHE_DIR"] = os.path.join(_HOME, "kernels")


@pytest.fixture(autouse=True)
def _no_presets_left():
    yield
    shutil.rmtree(os.path.join(_HOME, "scripts", "presets"), ignore_errors=True)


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
