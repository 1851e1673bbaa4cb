"""The check that CI makes of the kernels passes portable ones, and fails the rest."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.exhaustive,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs an x86 instruction"),
]
ROOT = Path(__file__).parents[2]
MODULE = """
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from procanim_addon.core.compute.jit import helper, kernel

@intrinsic
def square_root(_, number):
    def generate(context, builder, signature, args):
        four = ir.VectorType(ir.FloatType(), 4)
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(four, [four]), NAME)
        first = ir.IntType(32)(0)
        lanes = builder.insert_element(four(None), args[0], first)
        return builder.extract_element(builder.call(root, [lanes]), first)
    return number(number), generate

@helper
def inner(number):
    return square_root(number)

@kernel
def outer(number):
    return inner(number)
"""
PORTABLE, X86 = "'llvm.sqrt.v4f32'", "'llvm.x86.sse.rsqrt.ps'"
RUN = "import numpy, root; root.outer(numpy.float32(4))"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Run a kernel here with the intrinsic that an expression names, and then check it."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(tmp_path)]))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.syspath_prepend(ROOT / "scripts")
    import apple_silicon

    def check(name, run=True):
        (tmp_path / "root.py").write_text(f"{MODULE}import platform\nNAME = {name}")
        if run:
            subprocess.run([sys.executable, "-c", RUN], check=True)
        return apple_silicon.check(tmp_path, ["root"])

    return check


def test_a_kernel_is_compiled_as_a_mac_would_choose(check):
    assert check(f"{PORTABLE} if platform.machine() == 'arm64' else {X86}") == (1, "")


def test_an_x86_intrinsic_fails(check):
    failure = check(X86)[1]
    assert "root.outer does not compile for apple-m1" in failure
    assert "llvm.x86.sse.rsqrt.ps" in failure


def test_a_kernel_that_no_test_has_run_fails(check):
    assert "root.outer is not in the kernel folder" in check(PORTABLE, run=False)[1]
