"""The checkout's virtual environment: making it, keeping it current and running in it.

A stamp file in the environment records how far set-up got and for which pyproject.toml. A warm
start reads those two files and starts no process, so the modules that only set-up needs are
imported where it begins.
"""

from __future__ import annotations

import os
import sys
import zlib
from pathlib import Path

from . import ROOT
from .errors import UsageError

LINES = ("4.5", "5.2")
STAMP = "procanim-setup.txt"


def chosen_line() -> str | None:
    """Return the Blender series that PROCANIM_BPY asks for, if any."""
    line = os.environ.get("PROCANIM_BPY", "").strip()
    if line and line not in LINES:
        raise UsageError(
            f"PROCANIM_BPY is {line!r}, which is not a supported Blender line. "
            f"Set it to {' or '.join(LINES)}, or unset it."
        )
    return line or None


def interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def read_stamp(folder: Path) -> str | None:
    try:
        return (folder / STAMP).read_text(encoding="ascii", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def ready_stamp(root: Path, *, dev: bool) -> str:
    """Return the stamp of a finished set-up. It covers the checkout's path, which the venv uses."""
    checksum = zlib.crc32((root / "pyproject.toml").read_bytes() + os.fsencode(root))
    return f"ready {checksum:08x} {'dev' if dev else 'run'}"


def is_ready(root: Path, folder: Path, *, dev: bool) -> bool:
    enough = {ready_stamp(root, dev=True), ready_stamp(root, dev=dev)}
    return read_stamp(folder) in enough and interpreter(folder).exists()


def prepare(*, dev: bool, root: Path = ROOT) -> Path:
    """Return the Python of an environment with the dependencies, and with `dev` the test tools."""
    line = chosen_line()
    folder = root / (f".venv-{line}" if line else ".venv")
    if not is_ready(root, folder, dev=dev):
        from .installer import set_up

        set_up(root, folder, line, dev=dev)
    return interpreter(folder)


def hand_over(python: Path, arguments: list[str]) -> int:
    """Replace this process with `python`, so that it gets the signals and gives the exit code."""
    command = [str(python), *arguments]
    if sys.platform != "win32":
        os.execv(python, command)
    import signal
    import subprocess

    # Windows has no real exec. Its console sends Ctrl-C to the child too, so just keep waiting.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)
