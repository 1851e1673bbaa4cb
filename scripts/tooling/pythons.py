"""Finding a Python that bpy is built for."""

from __future__ import annotations

import glob
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

from . import processes
from .errors import SetupError

# Blender line to Python, in order of preference. pyproject.toml states the same pairs for pip.
PYTHON_FOR_BPY = {"5.2": "3.13", "4.5": "3.11"}

PROBE = """
import importlib.util, json, sys, sysconfig
print("PROCANIM:" + json.dumps([
    sys.executable,
    "%d.%d" % sys.version_info[:2],
    sys.implementation.name == "cpython"
        and sys.maxsize > 2**32
        and not sysconfig.get_config_var("Py_GIL_DISABLED"),
    all(importlib.util.find_spec(name) for name in ("venv", "ensurepip")),
]))
"""


class Python(NamedTuple):
    executable: str
    version: str
    standard_build: bool  # 64-bit CPython with the GIL: the only kind that bpy has wheels for
    has_venv: bool

    def fits(self, versions: list[str]) -> bool:
        return self.standard_build and self.version in versions


def versions_for(line: str | None) -> list[str]:
    """Return the Python versions that can run a Blender series, or with None any supported one."""
    return [PYTHON_FOR_BPY[line]] if line else list(PYTHON_FOR_BPY.values())


def probe(command: list[str]) -> Python | None:
    """Ask an interpreter what it is. Return None if it does not run."""
    reply = processes.answer(processes.capture([*command, "-I", "-c", PROBE], timeout=30).stdout)
    return Python(*json.loads(reply)) if reply else None


def install_patterns(version: str) -> Iterator[Path]:
    """Yield globs for the folders in which version managers and installers put this Python."""

    def folder(variable: str, default: Path | str) -> Path:
        return Path(glob.escape(os.environ.get(variable) or str(default)))

    home = Path(os.path.expanduser("~"))
    pyenv = folder("PYENV_ROOT", home / ".pyenv")
    yield pyenv / "versions" / f"{version}*"
    yield pyenv / "pyenv-win" / "versions" / f"{version}*"
    if sys.platform == "win32":
        uv = Path(os.environ.get("APPDATA", home)) / "uv" / "python"
        name = "Python" + version.replace(".", "")
        yield folder("LOCALAPPDATA", home) / "Programs" / "Python" / name
        yield folder("PROGRAMFILES", home) / name
    else:
        uv = Path(os.environ.get("XDG_DATA_HOME", home / ".local" / "share")) / "uv" / "python"
    yield folder("UV_PYTHON_INSTALL_DIR", uv) / f"cpython-{version}*"
    if sys.platform == "darwin":
        yield Path("/Library/Frameworks/Python.framework/Versions", version)
        yield Path("/opt/homebrew/opt", f"python@{version}")
    condas = [folder("MAMBA_ROOT_PREFIX", home / "micromamba")]
    condas.append(folder("CONDA_PREFIX", home / ".conda"))
    for name in (".conda", "miniforge3", "mambaforge", "miniconda3", "anaconda3"):
        condas.append(Path(glob.escape(str(home / name))))
    for conda in condas:
        yield conda
        yield conda / "envs" / "*"


def candidates(versions: list[str]) -> Iterator[list[str]]:
    """Yield commands that may start one of these versions, best first."""
    yield [sys.executable]
    # A shim runs only the version that is selected, so version folders are searched instead.
    path = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).name != "shims")
    for name in [*(f"python{version}" for version in versions), "python3", "python"]:
        found = shutil.which(name, path=path)
        if found:
            yield [found]
    launcher = shutil.which("py")
    for version in versions:
        if launcher:
            yield [launcher, f"-{version}"]
        program = "python.exe" if sys.platform == "win32" else f"bin/python{version}"
        for pattern in install_patterns(version):
            for found in sorted(glob.glob(str(pattern / program)), reverse=True):
                yield [found]


def find(line: str | None) -> Python:
    """Return the first Python that can run this Blender series (None: any) and make a venv."""
    versions = versions_for(line)
    without_venv = None
    for command in candidates(versions):
        python = probe(command)
        if python and python.fits(versions):
            if python.has_venv:
                return python
            without_venv = without_venv or python
    if without_venv:
        raise SetupError(
            f"{without_venv.executable} has no venv module, which the set-up needs. On Debian and "
            f"Ubuntu, install it and try again:\n"
            f"    sudo apt install python{without_venv.version}-venv"
        )
    raise SetupError(no_python_message(line))


def no_python_message(line: str | None) -> str:
    versions = versions_for(line)
    version = versions[0]
    native = {
        "win32": f"winget install Python.Python.{version}",
        "darwin": f"brew install python@{version}",
    }.get(
        sys.platform,
        f"sudo apt install python{version}-venv    (or: sudo dnf install python{version})",
    )
    return (
        f"Blender's bpy module{' ' + line if line else ''} needs 64-bit Python "
        f"{' or '.join(versions)}, and none was found (this is Python {sys.version.split()[0]}). "
        f"Install one in any of these ways, then run the same command again:\n"
        f"    {native}\n"
        f"    uv python install {version}\n"
        f"    pyenv install {version}\n"
        f"    conda create -n python{version} python={version}"
    )
