"""Write the list of the kernels that are compiled ahead of their first call.

    python scripts/kernel_list.py [KERNEL_FOLDER]

It bakes each Add button's set-up in a few plain scenes, to see what those call. The types of the
other kernels come from the folder, by default NUMBA_CACHE_DIR or else `build/kernels`. So run it
after the tests, which call every kernel. One that is not in the folder keeps its entries.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from benchmarks.first_click import add_over_a_collider  # noqa: E402

from procanim_addon.core.runtime.compiling import kernel_list  # noqa: E402
from procanim_addon.core.runtime.compiling.kernel_list import Entry  # noqa: E402

_KERNEL = re.compile(rb"^@(\w+\.)?(bare_)?kernel\b", re.MULTILINE)
#: Long enough for what falls or is emitted to meet the collider.
_FRAMES = 8
#: With the folder on its path, a worker notes there each kernel that it loads or compiles.
_SPY = """
import os
from numba.core.dispatcher import Dispatcher

def add_overload(kernel, result, add=Dispatcher.add_overload):
    if kernel.stats.cache_path:
        with open(os.path.join(os.path.dirname(__file__), "called"), "a") as file:
            print(kernel.__module__, kernel.__name__, result.signature.args, file=file)
    add(kernel, result)

Dispatcher.add_overload = add_overload
"""


def first_scenes(kind: str, folder: Path) -> Iterator[Any]:
    """Yield a kind's new object over a still mesh, among other colliders, and by Blender's cube."""
    import bpy

    from procanim_addon import api

    obj = add_over_a_collider(kind, _FRAMES, folder)
    yield obj
    cube = bpy.data.objects["Cube"]
    for frame in (1, _FRAMES):
        cube.location.x += 0.1
        cube.keyframe_insert("location", frame=frame)
    bpy.ops.mesh.primitive_plane_add(size=8)
    api.add_collider(bpy.context.object)
    yield obj
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.context.scene.frame_end = _FRAMES
    bpy.ops.procanim.add(kind=kind)
    yield bpy.context.object


def called_by(kind: str) -> list[set[str]]:
    """Bake a kind's first scenes in a new worker. Return the "module name types" that each adds."""
    from procanim_addon import api
    from procanim_addon.core.runtime import workers

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(_SPY)
        called, found = Path(folder, "called"), []
        sys.path.insert(0, folder)
        try:
            for obj in first_scenes(kind, Path(folder)):
                called.write_text("")
                api.bake(obj)
                found.append(set(called.read_text().splitlines()))
        finally:
            sys.path.remove(folder)
            workers.dismiss()
        return found


def kernels() -> Iterator[Any]:
    from numba.core.dispatcher import Dispatcher

    for path in sorted((ROOT / "procanim_addon" / "core").rglob("*.py")):
        if _KERNEL.search(path.read_bytes()):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            for each in list(vars(importlib.import_module(name)).values()):
                if isinstance(each, Dispatcher) and each.__module__ == name:
                    yield from [each] if each.stats.cache_path else []


def entries_of(kernel: Any, called: dict[str, list[set[str]]]) -> list[Entry]:
    """Return an entry for each set of types with which a kernel is in the folder."""
    from numba.core.types import Literal

    from procanim_addon.core.runtime.compiling import claims, signatures

    module, name = kernel.__module__.removeprefix(f"{signatures.CORE}."), kernel.__name__
    files, found = kernel._cache._cache_file, {}
    for (types, *_), file in files._load_index().items():
        line = f"{kernel.__module__} {name} {tuple(types)}"
        kinds = [kind for kind, scenes in called.items() if line in scenes[0]]
        is_early = any(line in scene for scenes in called.values() for scene in scenes)
        if any(isinstance(each, Literal) for each in types):
            continue  # Only another kernel calls it so, and compiles it with itself.
        try:
            arguments = [signatures.encode(each) for each in types]
        except TypeError as error:
            print(f"{module}.{name} is left out: {error}", file=sys.stderr)
            continue
        with suppress(OSError):
            # Two figures, so that the list does not change with every processor.
            weight = int(float(f"{os.path.getsize(files._data_path(file)) / 1000:.2g}"))
            found[line] = Entry(module, name, kinds, is_early, weight, arguments)
    if found or files._load_index():
        return [found[line] for line in sorted(found)]
    former = (e for e in kernel_list.entries() if (e.module, e.name) == (module, name))
    kept = [
        replace(entry, kinds=[], is_early=False) for entry in former if claims.variant_of(entry)
    ]
    if not kept:
        print(f"{module}.{name} is not in the kernel folder. Have a test run it.", file=sys.stderr)
    return kept


def main(arguments: list[str]) -> None:
    folder = next(iter(arguments), os.environ.get("NUMBA_CACHE_DIR", ROOT / "build" / "kernels"))
    # Some kernels are called only with several threads.
    os.environ.update(NUMBA_CACHE_DIR=os.path.abspath(folder), NUMBA_NUM_THREADS="2")
    from procanim_addon.core.compute.kernel_files import use_files
    from procanim_addon.core.solvers.registry import KINDS

    use_files()
    called = {kind: called_by(kind) for kind in KINDS}
    entries = [entry for kernel in list(kernels()) for entry in entries_of(kernel, called)]
    rows = (json.dumps(astuple(entry), separators=(",", ":")) for entry in entries)
    kernel_list.PATH.write_text("[\n" + ",\n".join(rows) + "\n]\n", newline="\n")
    first = sum(entry.is_early for entry in entries)
    print(f"{len(entries)} kernels, of which the Add buttons need {first}", flush=True)


if __name__ == "__main__":
    from procanim_addon.terminal import leave

    main(sys.argv[1:])
    leave(0)
