"""The worker process: `python worker.py KIND`. It does one job after another for `workers.py`.

It first loads the solver of KIND, if one is named. Then these messages come on its stdin:

    {"folder", "module", "kind"}     call `run` of that module of `core` on the bake in that folder
    {"threads": N}, {"stop": true}   about the last such job
    {"load": KIND}                   load another solver, for a job that is to come

When a job returns, the worker empties its log, which tells Blender so. If the job raises, or is too
slow to stop, the worker exits. So nothing that a job leaves in a module may change a later one.

It loads the add-on by its path under a fixed name, since its name in Blender depends on how it was
installed. That is the name that the tests import, so they and their workers share compiled kernels.
"""

from __future__ import annotations

import ctypes
import gc
import importlib
import importlib.util
import os
import queue
import sys
import threading
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .compiling.crew import Crew

#: How long it waits for another job.
_IDLE_SECONDS = float(os.environ.get("PROCANIM_IDLE_SECONDS", "600"))


class _Job:
    def __init__(self, folder: str, module: str, kind: str = "") -> None:
        self.folder, self.module, self._kind = Path(folder), module, kind
        self.stop, self.over = threading.Event(), threading.Event()
        self._crew: Crew | None = None

    @property
    def crew(self) -> Crew:
        """Made when something has to be compiled, which is under Numba's lock."""
        if self._crew is None:
            from ..cache.bake_folder import Bake
            from .compiling.crew import Crew

            self._crew = Crew(self._kind, Bake(self.folder))
        return self._crew

    def end(self) -> None:
        self.over.set()
        if self._crew:
            self._crew.dismiss()


class _Inbox:
    """Hears Blender on the watchdog's thread, and hands the main thread what it has to do."""

    def __init__(self) -> None:
        #: Jobs and the names of kinds to load. None means that Blender has let go.
        self.orders: queue.SimpleQueue[_Job | str | None] = queue.SimpleQueue()
        self.job: _Job | None = None

    def hear(self, message: dict[str, Any] | None) -> None:
        from ..base import thread_share
        from . import child_side

        if message is None:
            self.orders.put(None)
            if self.job:
                self.job.stop.set()
        elif "load" in message:
            self.orders.put(message["load"])
        elif "threads" in message:
            thread_share.offered = message["threads"]
        elif "folder" in message:
            self.job, thread_share.offered = _Job(**message), sys.maxsize
            self.orders.put(self.job)
        elif self.job:
            self.job.stop.set()
            if not self.job.over.wait(child_side.GRACE_SECONDS):
                os._exit(1)


def _load_numba() -> None:
    from ..compute.hidden_modules import hide_modules

    with hide_modules("scipy", "yaml"):
        from ..compute.kernel_cache import is_shipped_numba

    if is_shipped_numba():
        from ..compute.kernel_files import use_files

        use_files()


def load_numba_or_report() -> bool:
    from . import child_side

    try:
        _load_numba()
    except ImportError as error:
        child_side.report(
            f"Numba does not load in Python {sys.version.split()[0]} ({error}). Install the "
            "ProcAnim zip made for this platform and Python: scripts/build.py --install. If "
            "another extension brings a newer Numba, Blender uses that one; disable the extension."
        )
        return False
    return True


def _watch_compiling(inbox: _Inbox) -> None:
    """Have the job's crew share and report what Numba compiles. A bake works without that."""
    from ..compute.kernel_cache import is_shipped_numba

    def crew() -> Crew | None:
        return inbox.job.crew if inbox.job and not inbox.job.over.is_set() else None

    if is_shipped_numba():
        from ..compute.kernel_files import around_compiling

        around_compiling(lambda *variant: now.turn(*variant) if (now := crew()) else nullcontext())
    with suppress(ImportError, AttributeError):
        from numba.core import event

        class Announcer(event.Listener):
            def on_start(self, _: Any) -> None:
                if now := crew():
                    now.report()

            def on_end(self, _: Any) -> None:
                pass

        event.register("numba:compile", Announcer())


def main(kind: str) -> int:
    """Do jobs until one fails or none comes, and return the exit code."""
    from . import child_side

    inbox = _Inbox()
    inbox.orders.put(kind)
    child_side.watch_parent(hear=inbox.hear)
    os.chdir(Path(sys.executable).parent)  # Windows cannot move or delete a process's folder.

    if not load_numba_or_report():
        return 1
    _watch_compiling(inbox)
    while True:
        try:
            order = inbox.orders.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            return child_side.RETIRED
        if order is None:
            return 1
        if isinstance(order, str):
            load_solver(order)
        elif code := _run(order):
            return code
        else:
            order.end()
            child_side.empty_log()
            _give_back_memory()
        gc.freeze()  # What is loaded stays, so later collections need not walk through it.


def load_solver(kind: str) -> None:
    """Import what a bake of a kind needs. What goes wrong here is left for that bake to report."""
    for module in ("runtime.bake_loop", f"solvers.{kind}.solver") if kind else ():
        with suppress(Exception):
            importlib.import_module(f"..{module}", __package__)


def _give_back_memory() -> None:
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has it, and only glibc needs it.
            ctypes.CDLL(None).malloc_trim(0)


def _run(job: _Job) -> int:
    """Do a job. Return 0, or the exit code for how it failed."""
    from ..base import thread_share
    from ..base.errors import ProcAnimError
    from ..base.files import NO_SPACE, discard, write_failure
    from ..cache.bake_folder import Bake
    from ..compute.kernel_cache import SHIPPED_NUMBA, is_shipped_numba
    from . import child_side

    bake, thread_share.limit = Bake(job.folder), thread_share.offered

    def after_step() -> None:
        thread_share.limit = thread_share.offered
        discard(bake.compiling_flag)
        gc.enable()

    gc.disable()  # Until the first step: collecting while kernels load only costs time.
    try:
        importlib.import_module(f"..{job.module}", __package__).run(bake, job.stop, after_step)
    except ProcAnimError as error:
        return child_side.report_error(error)
    except MemoryError:
        child_side.report("the bake ran out of memory. Close other programs or simulate less.")
    except OSError as error:
        if error.errno in NO_SPACE:
            return child_side.DISK_FULL
        child_side.report(write_failure(bake.folder, error))
    except Exception as error:
        if is_shipped_numba():
            raise
        traceback.print_exc()
        child_side.report(
            f"the solver failed ({type(error).__name__}) with Numba "
            f"{sys.modules['numba'].__version__}, in place of ProcAnim's {SHIPPED_NUMBA}. Update "
            "ProcAnim, or disable the extension that brings that Numba and restart Blender."
        )
    else:
        return 0
    return 1


if __name__ == "__main__":
    gc.disable()  # Collecting while Numba loads only costs start-up time.
    _spec = importlib.util.spec_from_file_location(
        "procanim_addon", Path(__file__).parents[2] / "__init__.py"
    )
    assert _spec is not None
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _code = importlib.import_module("procanim_addon.core.runtime.worker").main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(_code)  # Everything is on disk, and unloading LLVM takes a tenth of a second.
