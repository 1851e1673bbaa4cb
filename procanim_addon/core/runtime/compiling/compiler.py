"""A process that only compiles: `python compiler.py ORDER`, where ORDER is JSON.

    {"groups": [...]}                these groups of `kernel_list`. More names may come on its stdin
    {"progress": FILE, "low": BOOL}  every kernel, those of the Add buttons first

It ends at once when its stdin closes. Like a worker, it loads the add-on under a fixed name.
"""

from __future__ import annotations

import ctypes
import gc
import importlib
import importlib.util
import json
import os
import queue
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .claims import Backlog

#: Not the lowest, so that it still gets on while the machine is busy.
_NICENESS, _BELOW_NORMAL_PRIORITY_CLASS = 10, 0x4000
_WAIT_SECONDS = 0.1
#: Numba keeps all that it has compiled. This weight of kernels comes to about 600 MB.
_MOST_WEIGHT = 9000


def main(order: dict[str, Any]) -> int:
    from ...base.errors import ProcAnimError
    from .. import child_side, worker

    groups: queue.SimpleQueue[str] = queue.SimpleQueue()
    child_side.watch_parent(hear=lambda name: os._exit(1) if name is None else groups.put(name))
    os.chdir(Path(sys.executable).parent)  # Windows cannot move or delete a process's folder.
    if order.get("low"):
        _lower_priority()
    if not worker.load_numba_or_report():
        return 1

    from . import kernel_list
    from .claims import Backlog

    try:
        if "progress" in order:
            return 0 if _compile_all(Path(order["progress"]), order["low"]) else child_side.RETIRED
        backlog = Backlog()
        for name in order["groups"]:
            groups.put(name)
        while not groups.empty() or _compile_one(backlog):
            while not groups.empty():
                backlog.add(kernel_list.group(groups.get()))
    except ProcAnimError as error:
        return child_side.report_error(error)
    return 0


def _compile_all(progress: Path, low: bool) -> bool:
    """Return True once no kernel is left, or False if a new process should go on."""
    from ..worker import load_solver
    from . import kernel_list
    from .claims import Backlog

    everything = kernel_list.entries()
    # Python compiles a module on its first import too, which for SciPy takes seconds.
    for kind in {kind for entry in everything for kind in entry.kinds}:
        load_solver(kind)
    _import("scipy.spatial", "scipy.sparse.csgraph")
    first, rest = Backlog(low), Backlog(low)
    first.add(entry for entry in everything if entry.is_early)
    rest.add(entry for entry in everything if not entry.is_early)
    while left := first.left() + rest.left():
        with suppress(OSError):
            progress.write_text(str(100 - 100 * left // kernel_list.weight(everything)))
        if first.compiled + rest.compiled > _MOST_WEIGHT:
            return False
        if _compile_one(first) or _compile_one(rest):
            gc.collect()
            gc.freeze()  # So the next collection looks only at what the next kernel leaves.
        else:
            time.sleep(_WAIT_SECONDS)  # Those who have the last ones might yet be killed.
    _import("scipy.ndimage", "sklearn.svm")  # Last, since no Add button needs them.
    return True


def _import(*modules: str) -> None:
    for module in modules:
        with suppress(Exception):  # It is for the bake that needs it to report.
            importlib.import_module(module)


def _compile_one(backlog: Backlog) -> bool:
    from ...base.errors import ProcAnimError

    variant = backlog.compile_one()
    if variant and not variant.is_saved():
        raise ProcAnimError(
            f"compiled solvers cannot be saved in {variant.kernel.stats.cache_path}. Free some "
            "disk space, or make that folder writable."
        )
    return variant is not None


def _lower_priority() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, _BELOW_NORMAL_PRIORITY_CLASS)
        return
    os.nice(_NICENESS)
    with suppress(OSError):  # Linux may share the cores by session, and this process has its own.
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


if __name__ == "__main__":
    gc.disable()  # Collecting in the middle of a kernel only costs time.
    _spec = importlib.util.spec_from_file_location(
        "procanim_addon", Path(__file__).parents[3] / "__init__.py"
    )
    assert _spec is not None
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _module = importlib.import_module("procanim_addon.core.runtime.compiling.compiler")
    _code = _module.main(json.loads(sys.argv[1]))
    sys.stdout.flush()
    os._exit(_code)
