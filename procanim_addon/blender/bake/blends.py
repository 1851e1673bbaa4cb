"""Opens and saves .blend files, with messages in place of Blender's tracebacks."""

from __future__ import annotations

import itertools
import keyword
import math
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ...core.base.errors import InputError, ProcAnimError, reason, unknown
from ...core.base.files import is_writable
from ...core.runtime.tasks import Task, entry_point
from ..base import cache_location, dependencies, scratch
from .handlers import scratch_save

#: Blender's own, which overrule its preferences.
_TRUST_FLAGS = {"-y": True, "--enable-autoexec": True, "-Y": False, "--disable-autoexec": False}
#: The words that Blender lets any file's drivers use.
_HARMLESS = {*dir(math), *keyword.kwlist, "frame", "clamp", "lerp", "smoothstep", "abs", "pow"}
_HARMLESS |= {"all", "any", "len", "max", "min", "round", "sum", "bool", "float", "int"}
#: Whether `open_scene` let each file's own Python run, which Blender has no way to ask.
_opened_trusted: dict[str, bool] = {}


def start_empty() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_scene(blend: str | None, scene: str | None, trusted: bool) -> bpy.types.Scene:
    """Open a file, unless that is empty, and return the scene of this name or the active one."""
    if blend:
        path = Path(blend).expanduser().absolute()
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=trusted)
        except RuntimeError as error:
            raise InputError(
                f"Blender cannot open {path}; give it a .blend. {reason(error)}"
            ) from None
        _opened_trusted[bpy.data.filepath] = trusted
    if scene and scene not in bpy.data.scenes:
        raise unknown("scene", scene, bpy.data.scenes.keys())
    return bpy.data.scenes[scene] if scene else bpy.context.scene


def save(path: Path | str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    except (OSError, RuntimeError) as error:
        raise ProcAnimError(
            f"Cannot save {path}. Make room or allow writing. {reason(error)}"
        ) from None


def is_trusted() -> bool:
    """Return whether the open file's own Python runs, and so should in a copy of it."""
    own = itertools.takewhile("--".__ne__, sys.argv if bpy.app.binary_path else ())
    usual = bpy.context.preferences.filepaths.use_scripts_auto_execute
    for flag in own:
        usual = _TRUST_FLAGS.get(flag, usual)
    if bpy.app.autoexec_fail:
        return False
    # Nothing tells of Allow Execution, of Excluded Paths, or of Trusted Source being on or off.
    return _python_runs() if _has_python() else _opened_trusted.get(bpy.data.filepath, usual)


def _needs_trust(driver: bpy.types.Driver) -> bool:
    if driver.type != "SCRIPTED" or driver.is_simple_expression:
        return False
    words = set(re.findall(r"\b[^\W\d]\w*", driver.expression))
    return not words <= _HARMLESS.union(driver.variables.keys())


def _has_python() -> bool:
    """Return whether the file has any Python that Blender runs only for a trusted file."""
    drivers = (curve.driver for curve in dependencies.all_drivers())
    return any(text.use_module for text in bpy.data.texts) or any(map(_needs_trust, drivers))


def _python_runs() -> bool:
    """Test with a driver whether the file's Python runs.

    If it is blocked, Blender warns about the file, so call this only for one that has Python.
    """
    with scratch.temporary_scene(bpy.context.scene) as scene, scratch.helpers(scene) as made:
        probe = made.link(bpy.data.objects.new("ProcAnim Probe", None))
        probe.driver_add("location", 0).driver.expression = "(1).real"
        return bool(probe.evaluated_get(scratch.go_to(scene, 1)).location.x)


@contextmanager
def scratch_copy() -> Iterator[Path]:
    """Save a temporary copy of the open file for a second Blender, and yield its path.

    The copy plays from the caches where they are.
    """
    # Beside the original, so that paths starting with // hold, wherever they are stored.
    folder = Path(bpy.data.filepath).parent
    if not bpy.data.filepath or not is_writable(folder):
        folder = Path(bpy.app.tempdir)
    copy = folder / f"{cache_location.SCRATCH_PREFIX}copy-{secrets.token_hex(4)}.blend"
    try:
        try:
            with scratch_save(), cache_location.stored_for_copy():
                bpy.ops.wm.save_as_mainfile(filepath=str(copy), copy=True, compress=False)
        except RuntimeError as error:
            raise ProcAnimError(f"Cannot save a copy to work from. {reason(error)}") from None
        yield copy
    finally:
        copy.unlink(missing_ok=True)


@contextmanager
def task_on_copy(
    function: Callable[..., Any], name: str, arguments: dict[str, Any], scene: bpy.types.Scene
) -> Iterator[Task]:
    """Yield a task with its own `scratch_copy`, which is deleted even if this Blender dies."""
    with scratch_copy() as copy:
        point = entry_point(function)
        yield Task(point, name, arguments, str(copy), scene.name, is_trusted(), owns_blend=True)
