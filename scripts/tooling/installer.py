"""Creating the virtual environment and installing the dependencies into it."""

from __future__ import annotations

import contextlib
import json
import shutil
import sys
import time
from pathlib import Path
from typing import IO, Iterator

from . import diagnosis, processes, pythons
from .environment import STAMP, interpreter, is_ready, read_stamp, ready_stamp
from .errors import SetupError, tail

LOCK = "procanim-setup.lock"

# Stamps on the way to "ready". Killed while CHANGING, pip may have left half a package.
CHANGING = "changing"
INTACT = "intact"

# Run by the environment's Python, because the one that started the script may lack tomllib.
READ_PROJECT = """
import json, sys, sysconfig, tomllib
with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
print("PROCANIM:" + json.dumps([
    project["dependencies"], project["optional-dependencies"]["dev"], sysconfig.get_path("purelib")
]))
"""


def say(message: str) -> None:
    # stdout belongs to the command, whose JSON may be piped somewhere.
    print(message, file=sys.stderr, flush=True)


def set_up(root: Path, folder: Path, line: str | None, *, dev: bool) -> None:
    """Bring `folder` from whatever state it is in to ready."""
    folder.mkdir(exist_ok=True)
    with locked(folder):
        if is_ready(root, folder, dev=dev):
            return
        if not is_reusable(folder, line):
            create(folder, pythons.find(line))
        install(root, folder, dev=dev)
        result = processes.capture([interpreter(folder), "-I", "-c", "import bpy"])
        if result.returncode:
            raise SetupError(diagnosis.import_failure(result.stdout, str(folder)))
        (folder / STAMP).write_text(ready_stamp(root, dev=dev))


def try_lock(file: IO[str]) -> bool:
    """Lock an open file without waiting, and return whether that worked."""
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
    else:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock the folder, so that a second script does not take a running set-up for a broken one."""
    with open(folder / LOCK, "a") as file:
        if not try_lock(file):
            say(f"Waiting for another set-up of {folder} to finish.")
            while not try_lock(file):
                time.sleep(0.2)
        yield


def contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name != LOCK]


def is_reusable(folder: Path, line: str | None) -> bool:
    """Return whether pip can bring `folder` up to date. If not, it is safe to clear."""
    stamp = read_stamp(folder)
    if stamp in (CHANGING, ""):
        say("The last set-up did not finish; starting it afresh.")
        return False
    versions = pythons.versions_for(line)
    python = pythons.probe([str(interpreter(folder))])
    usable = python is not None and python.fits(versions)
    if not usable and stamp is None and contents(folder):
        raise SetupError(
            f"{folder} was not made by this script and has no working Python "
            f"{' or '.join(versions)}. Move or delete it, then run the same command again."
        )
    return usable


def create(folder: Path, python: pythons.Python) -> None:
    """Clear `folder` and make a new virtual environment in it."""
    say(f"Setting up {folder} with Python {python.version} ({python.executable}).")
    (folder / STAMP).write_text(CHANGING)
    for path in contents(folder):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != STAMP:
            path.unlink()
    result = processes.capture([python.executable, "-I", "-m", "venv", "--without-pip", folder])
    if result.returncode:
        raise SetupError(
            f"{python.executable} could not make {folder}. Repair that Python, or start this "
            f"script with another. It said:\n{tail(result.stdout)}"
        )


def pip_install(python: Path, requirements: list[str]) -> tuple[int, str]:
    # pip is added here, not by venv, so that an environment which uv made gets it too.
    if processes.capture([python, "-I", "-c", "import pip"]).returncode:
        processes.capture([python, "-I", "-m", "ensurepip"])
    # Without --only-binary, a platform that has no wheel ends in an attempt to compile LLVM.
    options = ["--only-binary", ":all:", "--disable-pip-version-check", "--no-input"]
    result = processes.capture([python, "-I", "-m", "pip", "install", *options, *requirements])
    return result.returncode, result.stdout


def install(root: Path, folder: Path, *, dev: bool) -> None:
    """Install the dependencies, and add the checkout to the environment's path."""
    python = interpreter(folder)
    result = processes.capture([python, "-I", "-c", READ_PROJECT, root / "pyproject.toml"])
    reply = processes.answer(result.stdout)
    if reply is None:
        raise SetupError(f"pyproject.toml cannot be read. Correct it:\n{tail(result.stdout, 1)}")
    requirements, dev_requirements, site_packages = json.loads(reply)

    say(
        f"Installing bpy and Numba{', with the test tools,' if dev else ''} into {folder.name}. "
        "The first time, this downloads about 500 MB and can take a few minutes."
    )
    # Until set-up has succeeded once, an environment that the user made is not ours to clear.
    stamp = read_stamp(folder)
    if stamp is not None:
        (folder / STAMP).write_text(CHANGING)
    code, output = pip_install(python, requirements + (dev_requirements if dev else []))
    if code:
        if stamp is not None and "Installing collected packages" not in output:
            # Nothing was touched, so what worked before still works, offline too.
            (folder / STAMP).write_text(INTACT if stamp == CHANGING else stamp)
        raise SetupError(diagnosis.pip_failure(output))
    # An import line rather than a bare path: Python 3.11 reads .pth files in the locale's encoding.
    Path(site_packages, "procanim-checkout.pth").write_text(
        f"import sys; sys.path.append({str(root)!a})\n"
    )
    if stamp is not None:
        (folder / STAMP).write_text(INTACT)
