"""Which systems get an extension zip, and the wheels that go into each."""

from __future__ import annotations

import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import ROOT, diagnosis, processes
from .errors import SetupError, UsageError

# Never NumPy: Blender has its own, and a second copy would shadow it for every add-on.
BUNDLED = (
    *("numba", "llvmlite", "scipy"),
    *("scikit-learn", "joblib", "cloudpickle", "narwhals", "threadpoolctl"),
)
#: What makes the HTML manual. It is pure Python, and runs straight from its wheels.
MARKDOWN = ("markdown-it-py", "mdit-py-plugins", "mdurl")
CACHE = ROOT / "build" / "wheels"
PYTHONS = ("3.11", "3.13")

# Blender's name for a platform, and pip's. Numba has no wheels for Intel Macs.
PLATFORM_TAGS = {
    "linux-x64": "manylinux_2_28_x86_64",
    "linux-arm64": "manylinux_2_28_aarch64",
    "windows-x64": "win_amd64",
    "windows-arm64": "win_arm64",
    "macos-arm64": "macosx_12_0_arm64",
}


class Target(NamedTuple):
    """A platform and a Python version that get a zip."""

    platform: str
    python: str

    def __str__(self) -> str:
        return f"{self.platform}-py{self.python}"


WITHOUT_WHEELS = {Target("windows-arm64", "3.11")}


def check_supported(target: Target) -> None:
    if target.platform not in PLATFORM_TAGS or target in WITHOUT_WHEELS:
        raise UsageError(
            f"Numba, which ProcAnim needs, has no wheel for {target.platform} with Python "
            f"{target.python}. Use a Blender for one of: {', '.join(map(str, targets()))}."
        )


def targets(platform: str | None = None, python: str | None = None) -> list[Target]:
    """Return every system that gets a zip, narrowed to a platform or a Python if given."""
    if platform and python:
        check_supported(Target(platform, python))
    every = [
        Target(name, version)
        for name in ([platform] if platform else PLATFORM_TAGS)
        for version in ([python] if python else PYTHONS)
    ]
    return [target for target in every if target not in WITHOUT_WHEELS]


def pins(names: tuple[str, ...] = BUNDLED) -> dict[str, str]:
    """Return the version of each package, as pyproject.toml pins it."""
    # A pattern rather than tomllib, which Python 3.8 lacks.
    text = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    pinned = dict(re.findall(r'"([\w-]+)==([\w.]+)"', text))
    return {name: pinned[name] for name in names}


def fetch(target: Target, cache: Path = CACHE, names: tuple[str, ...] = BUNDLED) -> list[Path]:
    """Return the wheels for `target`, downloading those that are not in the cache."""
    check_supported(target)
    folder = cache / str(target)
    paths = []
    for name, version in pins(names).items():
        cached = next(folder.glob(f"{name.replace('-', '_')}-{version}-*.whl"), None)
        paths.append(cached or download(f"{name}=={version}", target, folder))
    return paths


def download(requirement: str, target: Target, folder: Path) -> Path:
    print(f"Downloading {requirement} for {target}", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    # Only a finished download is moved to where `fetch` looks.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        command = [sys.executable, "-m", "pip", "download", requirement, "--dest", scratch]
        command += ["--no-deps", "--only-binary", ":all:", "--disable-pip-version-check"]
        command += ["--platform", PLATFORM_TAGS[target.platform], "--implementation", "cp"]
        command += ["--python-version", target.python]
        result = processes.capture(command)
        if "No module named pip" in result.stdout:
            raise SetupError(
                f"{sys.executable} has no pip to download wheels with. Install it and try again:\n"
                "    Debian, Ubuntu:  sudo apt install python3-pip\n"
                f"    Elsewhere:       {sys.executable} -m ensurepip"
            )
        if result.returncode:
            raise SetupError(diagnosis.pip_failure(result.stdout, str(target)))
        (wheel,) = Path(scratch).glob("*.whl")
        return wheel.replace(folder / wheel.name)
