"""Finding the user's Blender and installing an extension zip into it."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

from . import extension, processes
from .errors import SetupError, UsageError, tail
from .wheels import Target

REPOSITORY = "user_default"
MACHINES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}

# One line each, since a launcher script may not pass line breaks on. sysconfig knows the build's
# own architecture on Windows, where platform.machine() gives the host's under emulation.
DESCRIBE = (
    "import bpy, json, platform, sys, sysconfig; "
    "machine = sysconfig.get_platform()[4:] if sys.platform == 'win32' else platform.machine(); "
    "print('\\nPROCANIM:' + json.dumps("
    "[bpy.app.version, platform.system(), machine, sys.version_info[:2]]), flush=True)"
)
CONFIRM = (
    "import bpy, importlib.util, sys; "
    "loaded = getattr(sys.modules.get({module!r}), '__addon_enabled__', False); "
    "print('\\nPROCANIM:', bool(loaded and importlib.util.find_spec('numba')), flush=True)"
)


class Blender(NamedTuple):
    program: str
    version: str
    target: Target


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def describe(program: str) -> Blender:
    """Ask a Blender what it is, and refuse one that cannot take the extension."""
    command = [program, "--background", "--factory-startup", "--python-expr", DESCRIBE]
    output = processes.capture(command, timeout=120).stdout
    reply = processes.answer(output)
    if reply is None:
        raise UsageError(
            f"{program} did not start as Blender. Give Blender's executable with --blender PATH.\n"
            f"{tail(output, 3)}".rstrip()
        )
    release, system, machine, python = json.loads(reply)
    version = ".".join(map(str, release))
    oldest = extension.manifest_field("blender_version_min")
    if release < numbers(oldest):
        raise UsageError(
            f"{program} is Blender {version}, and ProcAnim needs {oldest} or later. "
            "Install a newer Blender and give it with --blender PATH."
        )
    system = system.lower().replace("darwin", "macos")
    machine = MACHINES.get(machine.lower(), machine.lower())
    return Blender(program, version, Target(f"{system}-{machine}", f"{python[0]}.{python[1]}"))


def candidates() -> Iterator[str]:
    """Yield the `blender` on PATH, then those in the usual folders, newest name first."""
    on_path = shutil.which("blender")
    if on_path:
        yield on_path
    home = Path(os.path.expanduser("~"))
    steam = "Steam/steamapps/common/Blender"
    if sys.platform == "win32":
        locations = [
            (Path(os.environ.get(variable, home)), pattern)
            for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)")
            for pattern in ("Blender Foundation/*/blender.exe", f"{steam}/blender.exe")
        ]
    elif sys.platform == "darwin":
        folders = [Path("/Applications"), home / "Applications"]
        folders.append(home / "Library/Application Support" / steam)
        locations = [(folder, "Blender*.app/Contents/MacOS/Blender") for folder in folders]
    else:
        flatpak = "flatpak/exports/bin/org.blender.Blender"
        locations = [
            (Path("/opt"), "blender*/blender"),
            (home, "blender*/blender"),
            (Path("/snap/bin"), "blender"),
            (Path("/var/lib"), flatpak),
            (home / ".local/share", flatpak),
            (home / ".local/share", f"{steam}/blender"),
        ]
    for folder, pattern in locations:
        yield from map(str, sorted(folder.glob(pattern), reverse=True))


def find() -> Blender | None:
    """Return the first Blender on this machine that is new enough, if there is one."""
    try:
        return require(None)
    except UsageError:
        return None


def require(given: str | None) -> Blender:
    """Return the Blender that the user named, or else the first that is new enough."""
    if given:
        return describe(resolve(given))
    refusals = []
    for program in candidates():
        try:
            return describe(program)
        except UsageError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    raise UsageError(
        "No Blender was found on PATH or in the usual folders. Give its executable with "
        "--blender PATH; `bpy.app.binary_path` in Blender's Python console shows it."
    )


def resolve(given: str) -> str:
    """Return the executable for a command name, a file, Blender's folder or a macOS application."""
    path = Path(os.path.expanduser(given))
    for option in (path, path / "blender", path / "blender.exe", path / "Contents/MacOS/Blender"):
        if option.is_file():
            return os.path.abspath(option)
    on_path = shutil.which(given)
    if not on_path:
        raise UsageError(f"There is no Blender at {given}. Give its executable with --blender.")
    return on_path


def install(blender: Blender, path: Path) -> None:
    """Install and enable the zip in the user's own preferences."""
    command = [blender.program, "--command", "extension", "install-file", "--repo", REPOSITORY]
    installed = processes.capture([*command, "--enable", str(path)])
    # install-file exits with 0 even when the add-on fails to load, so ask a fresh Blender.
    module = f"bl_ext.{REPOSITORY}.{extension.manifest_field('id')}"
    fresh = [blender.program, "--background", "--python-expr", CONFIRM.format(module=module)]
    if installed.returncode or processes.answer(processes.capture(fresh).stdout) != "True":
        raise SetupError(
            f"Blender {blender.version} did not enable ProcAnim. Close every Blender window and "
            f"try again, or drag {path} into Blender. It said:\n{tail(installed.stdout, 12)}"
        )
