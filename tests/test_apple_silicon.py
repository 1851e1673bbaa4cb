"""The check that CI makes of the kernels passes portable ones, and fails the rest."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULE = """
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from procanim_addon.core.jit import helper, kernel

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
SCRIPT = """
import sys, numpy, apple_silicon
from pathlib import Path

for name in ("portable", "x86"):
    __import__(name).outer(numpy.float32(4))
for name in ("portable", "x86", "unrun", "choosy"):
    print(name, apple_silicon.problems(Path(sys.argv[1], name), Path(sys.argv[1])))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs an x86 instruction")
def test_an_x86_intrinsic_a_missing_kernel_and_a_choice_by_processor_each_fail(tmp_path):
    sources = {
        "portable": f"{MODULE}NAME = 'llvm.sqrt.v4f32'",
        "x86": f"{MODULE}NAME = 'llvm.x86.sse.rsqrt.ps'",
        "unrun": MODULE,
        "choosy": "import platform\nWIDE = platform.machine() == 'x86_64'",
    }
    for name, source in sources.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(source)
    path = [ROOT, ROOT / "scripts", *(tmp_path / name for name in sources)]
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(map(str, path))}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    found = dict(line.split(" ", 1) for line in output.splitlines())
    assert found["portable"] == "[]"
    assert "does not compile for apple-m1" in found["x86"]
    assert "llvm.x86.sse.rsqrt.ps" in found["x86"]
    assert "Have a test run it" in found["unrun"]
    assert "asks for the processor" in found["choosy"]
