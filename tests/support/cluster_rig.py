"""A real Dask scheduler and workers, started as the docs say, on the loopback address alone."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from distributed import Client

from support.gates import Gate
from support.helpers import ROOT

#: Even without a dashboard there is a web server, which would listen on every interface.
_PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
#: Leaves ProcAnim out of a Python that has it.
_WITHOUT = (
    "import sys; sys.modules['procanim_addon'] = None; from dask.__main__ import main; main()"
)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.02)
    return answer


def is_over(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class Farm:
    def __init__(self, folder):
        self.folder, self.workers, self._started = folder, {}, []
        #: Holds the solvers that the workers start while it is shut.
        self.gate = Gate()

    def start(self):
        """Start the scheduler, which needs no ProcAnim."""
        file = self.folder / "scheduler.json"
        options = ["--port", "0", "--scheduler-file", str(file)]
        options += ["--idle-timeout", "30m"]  # With its workers, should the tests be killed.
        self.scheduler = self._dask("scheduler", options, procanim=False)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _dask(self, command, options, procanim=True, **environment):
        program = ["-m", "dask"] if procanim else ["-c", _WITHOUT]
        environment |= self.gate.environment([ROOT]) | {
            "DASK_TEMPORARY_DIRECTORY": str(self.folder)
        }
        with (self.folder / f"{command}-{len(self._started)}.log").open("wb") as log:
            process = psutil.Popen(
                [sys.executable, *program, command, *options, *_PRIVATE],
                env=os.environ | environment,
                cwd=self.folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._started.append(process)
        return process

    def hire(self, name, **peculiarities):
        """Start a worker with no nanny, so that its process stays dead once killed."""
        options = [self.address, "--name", name, "--nthreads", "4", "--no-nanny"]
        self.workers[name] = self._dask("worker", options, **peculiarities)

    def dismiss(self, name):
        self.workers.pop(name).kill()

    def settle(self):
        """Wait until the scheduler knows of just these workers."""

        def names():
            return {w["name"] for w in self.client.scheduler_info()["workers"].values()}

        until(lambda: names() == set(self.workers))

    def blenders(self, name):
        return [child for child in self.workers[name].children() if not is_over(child)]

    def at_work(self):
        """Return all the processes that the workers have started."""
        return [p for worker in self.workers.values() for p in worker.children(recursive=True)]

    def close(self):
        with suppress(AttributeError, OSError):
            self.client.close()
        for process in self._started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
