"""Running another program for its output."""

from __future__ import annotations

import os
import subprocess
from typing import Sequence


def capture(
    command: Sequence[str | os.PathLike[str]], timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Run `command`, with both streams in `stdout`. Not starting or hanging counts as failure."""
    arguments = [os.fspath(part) for part in command]
    try:
        return subprocess.run(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            timeout=timeout,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(arguments, 127, str(error))


def answer(output: str) -> str | None:
    """Return what a probe printed after "PROCANIM:", among the banners and warnings around it."""
    for line in output.splitlines():
        if line.startswith("PROCANIM:"):
            return line.partition(":")[2].strip()
    return None
