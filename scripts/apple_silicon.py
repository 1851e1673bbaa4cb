"""Compile the kernels for Apple silicon, on any machine.

    python scripts/apple_silicon.py KERNEL_FOLDER

Numba is made to take this machine for an M1, and compiles each kernel from its source to a Mach-O
object, which is never run. The bitcode that it has cached would not do: that has been through the
x86 back end. The cache gives the types, so name a folder that the tests have filled, such as
`build/kernels` after `scripts/test.py --exhaustive`. A kernel that is not in it is a failure.
"""

from __future__ import annotations

import importlib
import os
import platform
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

from llvmlite import binding as llvm

ROOT = Path(__file__).resolve().parents[1]
TRIPLE, PROCESSOR = "arm64-apple-darwin", "apple-m1"
_KERNEL = re.compile(rb"^\s*@(\w+\.)?(bare_)?kernel\b", re.MULTILINE)
_MACH_O_FOR_ARM64 = bytes.fromhex("cffaedfe0c000001")


def pose_as_a_mac() -> None:
    """Answer for the processor as an M1 would, and keep Numba from loading what it compiles."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.get_process_triple = llvm.get_default_triple = lambda: TRIPLE
    llvm.targets.get_default_triple = lambda: TRIPLE
    llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: PROCESSOR, llvm.FeatureMap
    platform.machine, platform.processor = lambda: "arm64", lambda: "arm"

    from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

    def finish(library: JITCodeLibrary, _: str) -> int:
        library._ensure_finalized()  # Links and optimises.
        return 1

    JITCPUCodegen._add_module = JITCPUCodegen.set_env = lambda *_: None
    JITCodeLibrary._finalize_specific = lambda _: None
    JITCodeLibrary.get_pointer_to_function = finish


def compile_modules(names: list[str]) -> int:
    """Print each kernel's name before it is compiled, since LLVM may end the process over it."""
    pose_as_a_mac()
    from numba.core.caching import FunctionCache
    from numba.core.dispatcher import Dispatcher
    from numba.core.sigutils import normalize_signature

    FunctionCache.load_overload = FunctionCache.save_overload = lambda *_: None
    missing = []
    for name in names:
        for kernel in list(vars(importlib.import_module(name)).values()):
            is_own = isinstance(kernel, Dispatcher) and kernel.__module__ == name
            if not (is_own and isinstance(kernel._cache, FunctionCache)):
                continue
            signatures = {key[0] for key in kernel._cache._cache_file._load_index()}
            if not signatures:
                missing.append(f"{name}.{kernel.__name__}")
            for signature in signatures:
                print(f"{name}.{kernel.__name__}", flush=True)
                kernel.compile(signature)
                library = kernel.overloads[tuple(normalize_signature(signature)[0])].library
                code = library.codegen._tm.emit_object(library._final_module.clone())
                assert code.startswith(_MACH_O_FOR_ARM64)
    for name in missing:
        print(f"{name} is not in the kernel folder. Have a test run it.", file=sys.stderr)
    return 2 if missing else 0


def check(folder: Path, names: list[str]) -> tuple[int, str]:
    """Compile modules in a process of their own. Returns the count of kernels, and any failure."""
    done = subprocess.run(
        [sys.executable, __file__, "--modules", *names],
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder.resolve())},
        capture_output=True,
        text=True,
        check=False,
    )
    begun = done.stdout.splitlines()
    if done.returncode in (0, 2):
        return len(begun), done.stderr if done.returncode else ""
    culprit = begun[-1] if begun else names[0]
    return len(begun), f"{culprit} does not compile for {PROCESSOR}:\n{done.stderr[-3000:]}\n"


def main(arguments: list[str]) -> int:
    sys.path.insert(0, str(ROOT))
    if arguments[:1] == ["--modules"]:
        return compile_modules(arguments[1:])
    if len(arguments) != 1 or not Path(arguments[0]).is_dir():
        print(__doc__, file=sys.stderr)
        return 2
    sources = sorted((ROOT / "procanim_addon").rglob("*.py"), key=lambda path: (path.parent, path))
    modules = [
        p.relative_to(ROOT).with_suffix("") for p in sources if _KERNEL.search(p.read_bytes())
    ]
    packages = [
        [".".join(module.parts) for module in group]
        for _, group in groupby(modules, lambda module: module.parent)
    ]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        counts, failures = zip(*pool.map(partial(check, Path(arguments[0])), packages), strict=True)
    print("".join(failures), end="", file=sys.stderr)
    print(f"{sum(counts)} kernels for {PROCESSOR}: {'failed' if any(failures) else 'compiled'}")
    return 1 if any(failures) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
