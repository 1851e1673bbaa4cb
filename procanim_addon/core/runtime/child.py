"""Starts and watches a child process, which is polled and cannot outlive its parent."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ..base.errors import ProcAnimError
from .child_side import EXIT_CODES, GRACE_SECONDS, REPORT

#: How much of a child's last output is searched for its report, and how much is shown without one.
_TAIL_BYTES, _TAIL_LINES = 1 << 20, 60


class Crashed(ProcAnimError):
    """A child process ended without reporting why."""


class Child:
    """The process of a command that calls `child_side.watch_parent`."""

    def __init__(self, command: list[str], environment: dict[str, str] | None = None) -> None:
        # Output goes to a file: a pipe that nobody reads would fill up and stall the child.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in `close`
        self._deadline: float | None = None
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"} | (environment or {}),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )

    def ask_to_stop(self) -> None:
        """Close the child's stdin. `running` kills it if it has not ended in its grace period."""
        if self._deadline is None and self.process.stdin:
            self.process.stdin.close()
            self._deadline = time.monotonic() + GRACE_SECONDS + 0.1

    def running(self) -> bool:
        if self._deadline is not None and time.monotonic() > self._deadline:
            self.process.kill()
        return self.process.poll() is None

    def error(self, stopped: str, fix: str) -> ProcAnimError:
        """Return the error that the ended child reported, as the type that its exit code names.

        With no report, print its last output and return `Crashed`: "`stopped` (how). `fix`".
        """
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        code = self.process.returncode
        kind = next((kind for kind, its in EXIT_CODES.items() if its == code), ProcAnimError)
        for line in reversed(lines):
            with suppress(ValueError):
                return kind(json.loads(line.partition(REPORT)[2]))
        if lines:
            print("\n".join(lines[-_TAIL_LINES:]), file=sys.stderr)
        how = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
        return Crashed(f"{stopped} ({how}). {fix}")

    def close(self) -> None:
        """End the child, within a second."""
        self.ask_to_stop()
        while self.running():
            time.sleep(0.005)
        self._log.close()

    def kill(self) -> None:
        """End the child at once. For one that has no work to save."""
        self.process.kill()
        self.close()


def start_worker(
    bake_folder: Path, kernel_folder: Path, module: str = "runtime.bake_loop"
) -> Child:
    """Start the process in which a module of `core` works on the job in a bake's folder."""
    environment = {
        # Blender puts an extension's wheels on its own sys.path only.
        "PYTHONPATH": os.pathsep.join(path for path in sys.path if path),
        "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, and no solver needs them.
    }
    script = Path(__file__).with_name("worker.py")
    command = [sys.executable, "-P", str(script), str(bake_folder), str(kernel_folder), module]
    return Child(command, environment)
