"""Compile the kernels for Apple silicon, on any machine.

    python scripts/apple_silicon.py KERNEL_FOLDER

Numba keeps each kernel's LLVM bitcode beside its machine code, so this takes the folder that the
tests have filled (`build/kernels` after `scripts/test.py --exhaustive`). It fails if a kernel is
not there, or does not compile. That bitcode stands for a Mac's only while no kernel's source asks
which processor it is on, so it also fails if one does.
"""

from __future__ import annotations

import ast
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from llvmlite import binding as llvm

ROOT = Path(__file__).resolve().parents[1]
TRIPLE, PROCESSOR = "arm64-apple-darwin", "apple-m1"
_ASKS_FOR_THE_HOST = re.compile(
    r"\bplatform\.(machine|processor|uname)|from platform import|os\.uname|get_host_cpu"
    r"|get_(process|default)_triple|\.triple\b|magic_tuple|CPU_(NAME|FEATURES)|__cpu_features__"
)


def kernels(module: Path) -> Iterator[str]:
    """The names of the functions of a module that are compiled and kept."""
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.FunctionDef) and any(
            ast.unparse(each).rpartition(".")[2] in ("kernel", "bare_kernel")
            for each in node.decorator_list
        ):
            yield node.name


def bitcode(path: Path) -> bytes:
    """From one of Numba's data files, which holds one kernel for one set of types."""
    (_, _, (_, code)), *_ = pickle.loads(path.read_bytes())  # noqa: S301 - made by our own tests
    return code


def compile_for_apple(code: bytes) -> bytes:
    """A Mach-O object. LLVM may end the process over an instruction that it cannot select."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
        cpu=PROCESSOR, opt=3, codemodel="jitdefault", jit=True
    )
    module = llvm.parse_bitcode(code)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    return machine.emit_object(module)


def failure(paths: list[Path]) -> str:
    """Compile data files in a process of their own, and say which one did not and why."""
    done = subprocess.run(
        [sys.executable, __file__, "--each"],
        input="\n".join(map(str, paths)),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if not done.returncode:
        return ""
    last = done.stdout.strip().rpartition("\n")[2]
    return f"{last} does not compile for {PROCESSOR}:\n{done.stderr[-2000:]}"


def problems(sources: Path, folder: Path) -> list[str]:
    """What keeps the kernels under `sources`, as compiled into `folder`, from Apple silicon."""
    from procanim_addon.core.kernel_cache import folder_name

    found, paths = [], []
    for module in sorted(sources.rglob("*.py")):
        if asks := _ASKS_FOR_THE_HOST.search(module.read_text(encoding="utf-8")):
            found.append(f"{module} asks for the processor ({asks[0]}), so a Mac may differ.")
        for name in kernels(module):
            own = sorted((folder / "procanim" / folder_name(module)).glob(f"*.{name}-*.nbc"))
            if not own:
                found.append(f"{name} of {module} is not in {folder}. Have a test run it.")
            paths += own
    print(f"Compiling {len(paths)} kernels for {PROCESSOR}", flush=True)
    return [*found, *filter(None, [failure(paths)])]


def main(arguments: list[str]) -> int:
    sys.path.insert(0, str(ROOT))
    if arguments == ["--each"]:
        for line in sys.stdin.read().splitlines():
            print(Path(line).name, flush=True)
            compile_for_apple(bitcode(Path(line)))
        return 0
    if len(arguments) != 1 or not Path(arguments[0]).is_dir():
        print(__doc__, file=sys.stderr)
        return 2
    found = problems(ROOT / "procanim_addon" / "core", Path(arguments[0]))
    for problem in found:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
