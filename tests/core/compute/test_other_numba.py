"""Blender gives all extensions the newest Numba that any brings. Its private parts may differ."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from procanim_addon import api
from support.simulation_cases import CASES

ROOT = Path(__file__).parents[3]
#: All that ProcAnim has ever used of Numba without a promise.
PRIVATE = (
    *("_guard_against_spurious_io_errors", "_load_overload", "IndexDataCacheFile", "_data_name"),
    *("UserProvidedCacheLocator", "NUMBA_CACHE_LOCATOR_CLASSES", "trailing_zeros", "_nrt"),
)
SCRIPT = """
from procanim_addon.core.runtime import worker

worker._load_numba()
from procanim_addon.core.lowest import lowest

print(lowest(40), bool(lowest.stats.cache_hits))
"""
KERNEL = """
from .compute.jit import bare_kernel
from .shifted import shifted

@bare_kernel
def lowest(number):
    return shifted(number)
"""
HELPER = """
from .compute.bits import trailing_zeros
from .compute.jit import bare_helper

@bare_helper
def shifted(number):
    return trailing_zeros(number) + {}
"""


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """A folder with a working Numba of a later number, in which those have all been renamed."""
    folder = tmp_path_factory.mktemp("wheels")
    names = re.compile(rf"\b({'|'.join(PRIVATE)})\b".encode())
    shipped = Path(importlib.util.find_spec("numba").origin).parent
    shutil.copytree(shipped, folder / "numba", ignore=shutil.ignore_patterns("tests"))
    for path in (folder / "numba").rglob("*.py"):
        if names.search(source := path.read_bytes()):
            path.write_bytes(names.sub(rb"\1_2", source))
    version = folder / "numba" / "_version.py"
    version.write_text(re.sub(r'"version": "[^"]+"', '"version": "0.99.0"', version.read_text()))
    return folder


def test_the_release_whose_private_parts_are_used_is_the_one_that_is_pinned():
    from procanim_addon.core.compute.kernel_cache import SHIPPED_NUMBA

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"numba=={SHIPPED_NUMBA}" in project["dependencies"]


@pytest.mark.exhaustive
def test_its_kernels_are_kept_and_follow_an_edit_to_what_they_inline(newer, tmp_path):
    core = tmp_path / "procanim_addon" / "core"
    shutil.copytree(ROOT / "procanim_addon" / "core", core)
    (core.parent / "__init__.py").touch()
    (core / "lowest.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(newer)}
    for shift, expected in ((0, "3 False"), (0, "3 True"), (10, "13 False")):
        (core / "shifted.py").write_text(HELPER.format(shift))
        command = [sys.executable, "-c", SCRIPT]
        output = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)
        assert output.strip() == expected


@pytest.mark.exhaustive
def test_a_bake_gives_the_same_frames(newer, scene, cold_workers, monkeypatch, tmp_path):
    obj = CASES["emitter"].build()
    api.bake(obj)
    expected = api.read_frame(obj, 12)["position"]
    monkeypatch.syspath_prepend(newer)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    api.bake(obj)
    assert list(tmp_path.glob("procanim/all-*/*/*.nbc"))
    np.testing.assert_allclose(api.read_frame(obj, 12)["position"], expected, atol=1e-5)


def test_one_that_cannot_do_the_job_is_named(newer, scene, cold_workers, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import numba.extending as e; del e.intrinsic")
    monkeypatch.syspath_prepend(newer)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(api.ProcAnimError, match=r"with Numba 0\.99\.0.*disable the extension"):
        api.bake(CASES["flock"].build())
