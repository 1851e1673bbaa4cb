"""Every test gets real Blender with an empty file, and none touches the user's own folders."""

import atexit
import os
import shutil
import tempfile

import pytest

_HOME = tempfile.mkdtemp(prefix="procanim-tests-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
os.environ["BLENDER_USER_RESOURCES"] = _HOME
# Every test process and worker inherits this, so each kernel is compiled once. Set it yourself to
# keep them from run to run.
os.environ["NUMBA_CACHE_DIR"] = os.path.abspath(os.environ.get("NUMBA_CACHE_DIR", _HOME))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # It adds a fifth to each worker's start-up.

#: These open or start a Blender without the `scene` fixture, or lean on NumPy and not on kernels.
_FILES_FOR_EACH_BPY = ("test_cli", "test_promises", "test_render", "test_leader_", "test_motion_")
#: Long promises about the solvers' arithmetic, memory and files, in which Blender plays no part.
_FOR_ONE_BPY = (
    *("::TestPhysical::", "::TestBounded::", "::TestRepeatable::"),
    *("::test_resume_after_a", "::test_resume_starts", "::test_resume_mends"),
)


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
