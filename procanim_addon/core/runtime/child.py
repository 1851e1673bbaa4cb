"""Starts and watches a child process, which is polled and cannot outlive its parent."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress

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
        self.killed = False
        # The child's end stays open here too, or writing to a dead child would raise SIGPIPE.
        theirs, ours = os.pipe()
        self._theirs, self._stdin = open(theirs, "rb", 0), open(ours, "wb", 0)  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            stdin=self._theirs,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"} | (environment or {}),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )

    def send(self, message: object) -> None:
        """Write a short message to the child's stdin. See `child_side.watch_parent`."""
        self._stdin.write(json.dumps(message).encode() + b"\n")

    def mark_log(self) -> None:
        """Make the log not empty, in a way that needs no room on its disk.

        Emptying it is how a child can answer, since Windows has no way to poll a pipe.
        """
        if self.log_is_empty():
            os.ftruncate(self._log.fileno(), 1)

    def log_is_empty(self) -> bool:
        return not os.fstat(self._log.fileno()).st_size

    def start_grace(self) -> None:
        """Have `running` kill the child if it has not ended in its grace period."""
        if self._deadline is None:
            self._deadline = time.monotonic() + GRACE_SECONDS + 0.1

    def end_grace(self) -> None:
        self._deadline = None

    def ask_to_stop(self) -> None:
        """Close the child's stdin, and start its grace period."""
        self._stdin.close()
        self.start_grace()

    def running(self) -> bool:
        if self._deadline is not None and time.monotonic() > self._deadline:
            self.killed = True
            self.process.kill()
        return self.process.poll() is None

    def error(self, stopped: str, fix: str) -> ProcAnimError:
        """Return the error that the ended child reported, as the type that its exit code names.

        With no report, print its last output and return `Crashed`: "`stopped` (how). `fix`".
        """
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = self._log.read().decode(errors="replace").strip("\0").strip().splitlines()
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
        self.wait_while(self.running)
        self._theirs.close()
        self._log.close()

    @staticmethod
    def wait_while(running: Callable[[], bool]) -> None:
        while running():
            time.sleep(0.002)

    def kill(self) -> None:
        """End the child at once. For one that has no work to save."""
        self.process.kill()
        self.close()
