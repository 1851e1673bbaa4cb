"""Blender's side of the workers, which stay warm between jobs. `worker.py` is the other side.

Starting Python and loading Numba and the kernels takes longer than many a bake. So a worker whose
job ends in order waits for another. One whose job fails exits, and its exit code says how.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..base import resources
from ..base.errors import ProcAnimError
from .child import Child
from .child_side import RETIRED

#: Each holds 100 to 200 MB of code.
_MAX_IDLE = 4


@dataclass(eq=False)
class _Worker:
    child: Child
    #: What it was started with: see `_setting`.
    setting: object
    #: The kinds whose solvers it has loaded.
    kinds: set[str] = field(default_factory=set)


#: The one that has waited longest is first.
_idle: list[_Worker] = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # They stay the parent's.


class Work:
    """One job in a worker. It is used as a `Child` is, but the process may outlast it."""

    def __init__(self, folder: Path, kernels: Path, module: str, kind: str) -> None:
        self._order = {"folder": os.path.abspath(folder), "module": module, "kind": kind}
        self._kernels, self._kind = kernels, kind
        #: None while it runs, 0 if it ended in order, and otherwise the worker's exit code.
        self.returncode: int | None = None
        self._stopping = self._closed = False
        self._threads = 0
        self._begin()

    def _begin(self) -> None:
        self._worker = _take(self._kernels, self._kind)
        self._child = self._worker.child
        self._child.mark_log()
        self._child.send(self._order)
        if self._threads:
            self._child.send({"threads": self._threads})

    @property
    def process(self) -> subprocess.Popen[bytes]:
        return self._child.process

    def running(self) -> bool:
        if self.returncode is None and self._child.log_is_empty():  # The worker's receipt.
            self.returncode = 0
        elif self.returncode is None and not self._child.running():
            if self.process.returncode == RETIRED and not self._stopping:  # As the job was sent.
                self._child.close()
                self._begin()
            else:
                self.returncode = self.process.returncode
        return self.returncode is None

    def limit_threads(self, count: int) -> None:
        """Have it keep no more than so many threads busy from now on."""
        if self.running():
            self._threads = count
            self._child.send({"threads": count})

    def ask_to_stop(self) -> None:
        """`running` kills the worker if the job has not ended in its grace period."""
        if not self._stopping and self.running():
            self._stopping = True
            self._child.send({"stop": True})
            self._child.start_grace()

    def error(self, stopped: str, fix: str) -> ProcAnimError:
        """Return why the job failed. See `Child.error`."""
        return self._child.error(stopped, fix)

    def close(self) -> None:
        """End the job, within a second, and keep the worker if it is sound."""
        if self._closed:
            return
        self.ask_to_stop()
        self._child.wait_while(self.running)
        self._closed = True
        self._child.end_grace()
        if self.returncode == 0 and not self._child.killed:
            _keep(self._worker)
        else:
            self._child.kill()

    def kill(self) -> None:
        """End the job at once. For one that has no work to save."""
        if self.running():
            self._stopping = self._child.killed = True
            self.process.kill()
        self.close()


def start_worker(
    folder: Path, kernels: Path, module: str = "runtime.bake_loop", kind: str = ""
) -> Work:
    """Have a module of `core` work on the job in a bake's folder, in a warm worker if one is idle.

    One that has solved this `kind` before is preferred.
    """
    return Work(folder, kernels, module, kind)


def warm_up(kernels: Path, kind: str) -> None:
    """Have a worker load a kind's solver, for a job that is still being sampled."""
    _keep(_take(kernels, kind))


def dismiss() -> None:
    """End the idle workers."""
    while _idle:
        _idle.pop().child.kill()


def environment(kernels: Path) -> dict[str, str]:
    """Return the variables that a worker has besides this process's."""
    return {
        # Blender puts an extension's wheels on its own sys.path only.
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path if path),
        "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, and no solver needs them.
        "NUMBA_NUM_THREADS": str(resources.threads()),
        "NUMBA_CACHE_DIR": os.path.abspath(kernels),
    }


def _take(kernels: Path, kind: str) -> _Worker:
    variables = environment(kernels)
    setting = _setting(variables)
    for worker in _idle.copy():
        if worker.setting != setting or not worker.child.running():
            _idle.remove(worker)
            worker.child.kill()
    if _idle:
        worker = max(reversed(_idle), key=lambda each: kind in each.kinds)
        _idle.remove(worker)
    else:
        script = Path(__file__).with_name("worker.py")
        worker = _Worker(Child([sys.executable, "-P", str(script), kind], variables), setting)
        worker.kinds.add(kind)
    if kind not in worker.kinds:
        worker.kinds.add(kind)
        worker.child.send({"load": kind})
    return worker


def _keep(worker: _Worker) -> None:
    _idle.append(worker)
    while len(_idle) > _MAX_IDLE:
        _idle.pop(0).child.kill()


def _setting(variables: dict[str, str]) -> object:
    """Return all that a new worker would take over: variables, allowed cores, and our sources."""
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else None
    return os.environ | variables, cores, source_stamps()


def source_stamps() -> list[int]:
    """Return when each source of `core` was changed."""
    return sorted(_stamps(str(Path(__file__).parents[1])))


def _stamps(folder: str) -> Iterator[int]:
    """Yield when each source was changed. Another Blender may update the add-on under this one."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".py"):
                    yield entry.stat().st_mtime_ns
                elif entry.name != "__pycache__" and entry.is_dir():
                    yield from _stamps(entry.path)
    except OSError:  # It is doing so now.
        yield 0
