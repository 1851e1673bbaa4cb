"""The script that a second Blender runs a task with. Its last argument is the task's folder."""

from __future__ import annotations

import importlib
import importlib.util
import json
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path


def main(folder: Path) -> int:
    """Run the task in a folder, and return the exit code."""
    from . import register
    from .blender.bake.blends import start_empty
    from .blender.bake.executor import perform
    from .core.base.errors import ProcAnimError
    from .core.base.files import InUse, atomic, discard, retry_while_held
    from .core.base.progress import ConcurrentProgress, Progress
    from .core.runtime import child_side, tasks
    from .terminal import use_utf8

    use_utf8()
    if mismatch := _version_mismatch(folder / tasks.VERSIONS):
        return child_side.report_error(child_side.Unfit(mismatch))
    task = tasks.Task(**json.loads((folder / tasks.TASK).read_bytes()))

    def discard_copy() -> None:
        if task.owns_blend:
            discard(Path(task.blend))

    stop = child_side.watch_parent(before_exit=discard_copy)

    def write(name: str, value: object) -> None:
        with atomic(folder / name) as file:
            file.write(json.dumps(value).encode())

    parts = ConcurrentProgress()

    def progress(now: Progress) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        with suppress(InUse):
            write(tasks.PROGRESS, list(map(asdict, parts.add(now))))

    def notify(text: str) -> None:
        notes = folder / tasks.NOTES
        with retry_while_held(notes, lambda: notes.open("a")) as file:
            print(json.dumps(text), file=file)

    register()
    try:
        if not task.blend:
            start_empty()
        write(tasks.RESULT, perform(task, progress, notify))
    except ProcAnimError as error:
        return child_side.report_error(error)
    except KeyboardInterrupt:
        return 1
    finally:
        discard_copy()
    return 0


def _version_mismatch(path: Path) -> str:
    """Say how this Blender differs from the `Versions` in a file, if there is such a file."""
    from .blender.bake.executor import versions

    own = versions()
    asked = json.loads(path.read_bytes()) if path.exists() else asdict(own)
    if asked["blender"] != own.blender:
        return f"has Blender {own.blender}, not {asked['blender']}. Use the same on all."
    if asked["code"] != own.code:
        return "has another version of ProcAnim in its Blender. Install this one there."
    return ""


def _package() -> str:
    """Return the add-on's package: the enabled extension, which brings Numba, or else this code."""
    import bpy

    for addon in bpy.context.preferences.addons:
        if addon.module.startswith("bl_ext.") and addon.module.endswith(".procanim"):
            return addon.module
    spec = importlib.util.spec_from_file_location(
        "procanim_addon", Path(__file__).with_name("__init__.py")
    )
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return spec.name


if __name__ == "__main__":
    _name = _package()
    try:
        _code = importlib.import_module(f"{_name}.task_child").main(Path(sys.argv[-1]))
    except Exception:
        sys.excepthook(*sys.exc_info())
        _code = 1
    sys.stdout.flush()
    importlib.import_module(f"{_name}.terminal").leave(_code)
