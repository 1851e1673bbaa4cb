"""Workers that are forked from a process which has Numba and the kernels loaded already.

Loading those is most of what a small bake costs, and the tests kill or replace hundreds. Each is a
process of its own that runs `worker.main`, with the same stdin, log, environment and exit code.
Workers start as they do for a user in a test that asks for `cold_workers`, in a second Blender, and
on systems other than Linux.
"""

import contextlib
import functools
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from pathlib import Path

from procanim_addon.core.runtime import workers

#: In a worker's environment: a script that a warm one runs first.
PRELUDE = "PROCANIM_TEST_PRELUDE"
_CORE = "procanim_addon.core"
_LONGEST_REQUEST = 1 << 18


def Popen(command, **options):
    """Stand in for `subprocess.Popen` in `core.runtime.child`."""
    is_worker = len(command) > 2 and Path(command[2]).name == "worker.py"
    if is_worker and _numba_options(options["env"]) == _USUAL:
        return _Forked(command, options["env"], options["stdin"], options["stdout"])
    return subprocess.Popen(command, **options)


def _numba_options(environment):
    """Return the variables that Numba reads as it loads."""
    return [environment.get(name) for name in ("NUMBA_NUM_THREADS", "NUMBA_CACHE_DIR")]


_ENVIRONMENT = os.environ | workers.environment(Path(os.environ["NUMBA_CACHE_DIR"]))
_USUAL = _numba_options(_ENVIRONMENT)


class _Forked:
    def __init__(self, command, environment, stdin, log):
        self.returncode = None
        news, telling = os.pipe()
        request = json.dumps([command[3:], environment, os.getcwd()]).encode()
        socket.send_fds(_server()[0], [request], [stdin.fileno(), log.fileno(), telling])
        os.close(telling)
        self._news = news
        self.pid = self._told()
        os.set_blocking(news, False)

    def _told(self):
        told = os.read(self._news, 8)
        assert told, "the process that forks the workers has died"
        return int.from_bytes(told, signed=True)

    def poll(self):
        if self.returncode is None:
            with contextlib.suppress(BlockingIOError):
                self.returncode = self._told()
                os.close(self._news)
        return self.returncode

    def wait(self):
        if self.returncode is None:
            os.set_blocking(self._news, True)
        return self.poll()

    def kill(self):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


@functools.cache
def _server():
    """Start the server, and return its socket and its process. It ends when the socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    path = os.pathsep.join(filter(None, sys.path))
    environment = _ENVIRONMENT | {"PYTHONPATH": path}
    with theirs:
        return ours, subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            env=environment | {"PYTHONIOENCODING": "utf-8"},
            start_new_session=True,
        )


def _warm_up(kind):
    """Import a kind's solver, and load whichever kernels have been compiled by now."""
    from numba.core.dispatcher import Dispatcher

    with contextlib.suppress(ModuleNotFoundError):  # None is named, or it is a test's own.
        importlib.import_module(f"{_CORE}.solvers.{kind}.solver")
    modules = [module for name, module in sys.modules.items() if name.startswith(_CORE)]
    for kernel in {v for m in modules for v in vars(m).values() if isinstance(v, Dispatcher)}:
        if not kernel.overloads and hasattr(kernel._cache, "_cache_file"):
            for key in kernel._cache._cache_file._load_index():
                if key == kernel._cache._index_key(key[0], kernel.targetctx.codegen()):
                    kernel.compile(key[0])


def _work(worker, arguments, environment, folder, stdin, log):
    for source, target in ((stdin, 0), (log, 1), (log, 2)):
        os.dup2(source, target)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    code = 1
    try:
        if PRELUDE in environment:
            runpy.run_path(environment[PRELUDE], run_name="__main__")
        code = worker.main(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(code)


def _serve():
    gc.disable()
    line = socket.socket(fileno=os.dup(0))
    worker = importlib.import_module(f"{_CORE}.runtime.worker")
    worker._load_numba()
    worker._load_numba = lambda: None
    importlib.import_module(f"{_CORE}.cache.bake_folder")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the minders.
    while (message := socket.recv_fds(line, _LONGEST_REQUEST, 3))[0]:
        request, (stdin, log, telling) = json.loads(message[0]), message[1]
        _warm_up(request[0][0])
        if os.fork() == 0:  # A minder, which tells the worker's pid and then its exit code.
            try:
                line.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                pid = os.fork() or _work(worker, *request, stdin, log)
                os.write(telling, pid.to_bytes(8, signed=True))
                code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                os.write(telling, code.to_bytes(8, signed=True))
            finally:
                os._exit(0)
        for descriptor in message[1]:
            os.close(descriptor)
    os._exit(0)


if __name__ == "__main__":
    _serve()
