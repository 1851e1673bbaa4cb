"""Wedges: every combination of some values, side by side."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import bpy

from ..blender.bake import baking, blends, executor, retention, storage
from ..blender.base import cache_location, paths
from ..blender.pipeline.render import require_renderer
from ..blender.sampling import own_physics
from ..blender.scene import simulation
from ..blender.scene.lookup import frame_span, require_registered
from ..core.base import identity
from ..core.base.errors import InputError, about, unknown
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, Reporter, ignore, say
from ..core.base.settings import POINTERS, Setting
from ..core.base.typed_text import require_within_limits
from ..core.pipeline.frame_folder import QUALITIES
from ..core.pipeline.wedge import record, values
from ..core.pipeline.wedge.plan import Plan
from ..core.pipeline.wedge.record import Variant, Wedge
from ..core.pipeline.wedge.variant_folder import VariantFolder
from ..core.runtime.tasks import Task
from . import assignments
from .wedge_tasks import make_wedge

#: Values by NAME.setting, or texts as on the command line.
Given: TypeAlias = Mapping[str, Any] | Iterable[str] | str

_LONGER_SIDE = 480
_SIDE = Setting("size", "int", 0, "", minimum=16, maximum=16384)


def wedge(
    vary: Given,
    output: PathLike,
    settings: Given = (),
    frames: tuple[int, int] | None = None,
    quality: str = "draft",
    size: tuple[int, int] | None = None,
    scheduler: str | None = None,
    progress: Reporter | None = None,
    notify: Notifier = say,
) -> Wedge:
    """Bake and render every combination of values into a folder, with a sheet and a video.

    `vary` is like {"Flock.cohesion": [1, 2]}, and `settings` like {"Flock.count": 500} for all
    variants. Each picture fits within `size`. The open file is taken as it is, and not changed.
    """
    plan = planned(vary, output, settings, frames, quality, size)
    with wedge_task(plan, scheduler) as task:
        made = executor.run_locally(task, progress or ignore, notify)
    finished = read_wedge(plan.folder)
    if kept := sum(not variant.error for variant in finished.variants) - made:
        notify(f"{kept} of {len(finished.variants)} variants had not changed, and were kept.")
    return finished


def read_wedge(folder: PathLike) -> Wedge:
    """Return the finished wedge in a folder."""
    return record.read(folder_at(folder))


def apply_wedge(folder: PathLike, number: int) -> Variant:
    """Give the open file the varied values of a wedge's variant. Its bake is then out of date."""
    require_registered()
    variant = read_wedge(folder).variant(number)
    # First, so that none is changed if one is refused.
    for target, value in variant.values.items():
        _checked(target, changeable(target), value)
    assignments.assign(variant.values)
    return variant


def planned(
    vary: Given,
    output: PathLike,
    settings: Given = (),
    frames: tuple[int, int] | None = None,
    quality: str = "draft",
    size: tuple[int, int] | None = None,
) -> Plan:
    """Return a wedge's plan, after refusing all that can be refused without touching the file."""
    require_registered()
    scene, tried, labels, fixed = bpy.context.scene, {}, {}, {}
    for target, given in _pairs(vary, "vary", "A,B,C"):
        if target in tried:
            raise InputError(f"{target} is varied twice. Give all its values in one list.")
        setting = changeable(target)
        tried[target] = to_try(target, setting, given)
        labels[target] = [values.label(setting, value) for value in tried[target]]
        if (count := math.prod(map(len, tried.values()))) > values.MAX_VARIANTS:
            raise InputError(
                f"That makes at least {count:,} variants, and a wedge takes "
                f"{values.MAX_VARIANTS}. Try fewer values."
            )
    if not tried:
        raise InputError(
            "Nothing is varied. Name a setting and its values, as in --vary seed=1,2,3"
        )
    for target, given in _pairs(settings, "set", "VALUE"):
        if target in tried:
            raise InputError(f"{target} is both varied and set. Leave out one of the two.")
        fixed[target] = _checked(target, changeable(target), given)
    if quality not in QUALITIES:
        raise unknown("quality", quality, QUALITIES)
    require_renderer(scene, quality)
    own_physics.require_found_by_copy(scene)
    if baking.running:
        raise InputError("A bake is running. Wedge when that is done.")
    folder, source = folder_at(output), bpy.data.filepath
    record.require_usable(folder, Path(source) if source else None)
    start, end = frame_span(frames) or (scene.frame_start, scene.frame_end)
    width, height = _fitted(scene, size)
    plan = Plan(str(folder), source, tried, labels, fixed, start, end, quality, width, height)
    for blend in (plan.base, *(variant.blend for variant in plan.variants())):
        VariantFolder(plan, blend).require_usable(cache_location.CACHE_FOLDER)
    return plan


@contextmanager
def wedge_task(plan: Plan, scheduler: str | None) -> Iterator[Task]:
    """Yield the task that makes a wedge. Its copy of the open file lasts while inside."""
    for obj in [] if bpy.data.filepath else simulation.all_simulations():
        for bake in storage.bakes_of(obj):
            # A Blender that saves its copy would take an unsaved bake for moved, and clear it.
            if identity.same(bake.folder.parent, storage.root()) and bake.folder.exists():
                retention.lock(bake)
    arguments = {"fields": asdict(plan), "scheduler": scheduler}
    with blends.task_on_copy(make_wedge, "the wedge", arguments, bpy.context.scene) as task:
        yield task


def folder_at(output: PathLike) -> Path:
    text = os.fspath(output)
    if not text.strip():
        raise InputError("The wedge has no folder. Name one.")
    return paths.absolute(text)


def _pairs(given: Given, verb: str, example: str) -> Iterator[tuple[str, Any]]:
    """Yield each NAME.setting, with its NAME filled in, and what is given for it."""
    candidates = simulation.all_simulations(bpy.context.scene)
    if not candidates:
        raise InputError("The scene has no ProcAnim simulation to wedge. Add one first.")
    if isinstance(given, Mapping):
        parts = [(str(target), "=", value) for target, value in given.items()]
    else:
        parts = [str(text).partition("=") for text in values.assignments(given)]
    for target, equals, value in parts:
        if not equals:
            raise InputError(
                f"Cannot {verb} '{target}'. Write NAME.setting={example}, quoted if it has spaces."
            )
        if not (whole := assignments.in_full(target, candidates)):
            names = ", ".join(obj.name for obj in candidates)
            raise InputError(f"Say whose {target} to {verb}: NAME.{target}, with one of {names}.")
        yield whole, value


def changeable(target: str) -> Setting:
    """Return the setting that NAME.setting names. Refuse one that is animated."""
    setting = assignments.declared(target)
    if assignments.is_animated(target):
        raise InputError(
            f"{target} has keyframes or a driver, which would override any value. "
            "Clear them, or choose another setting."
        )
    return setting


def _checked(target: str, setting: Setting, value: Any) -> Any:
    """Check a value and return it as a plain one, with a data-block as its name."""
    with about(target.rpartition(".")[0]):
        require_within_limits(setting.name, value)
        checked = simulation.checked_value(setting, value)
    return simulation.name_of(setting, checked) if setting.type in POINTERS else checked


def to_try(target: str, setting: Setting, given: Any) -> list[Any]:
    """Return the checked values to try for one setting."""
    with about(target.rpartition(".")[0]):
        tried = [_checked(target, setting, value) for value in values.listed(setting, given)]
        if not tried:
            raise InputError(f"{setting.name} has no values to try. Give some, as in 1,2,3.")
        if setting.unused:
            raise InputError(f"{setting.name} has no effect on it. Choose another setting.")
        for index, value in enumerate(tried):
            if value in tried[:index]:
                raise InputError(
                    f"{setting.name} has the value {values.label(setting, value)} twice. Give each "
                    "once, with a point for decimals."
                )
    return tried


def _fitted(scene: bpy.types.Scene, size: Any) -> tuple[int, int]:
    """Return a picture size within `size` that has the scene's shape, and so the same framing."""
    render = scene.render
    shape = render.resolution_x * render.pixel_aspect_x, render.resolution_y * render.pixel_aspect_y
    try:
        width, height = map(
            _SIDE.checked, size or [max(min(_LONGER_SIDE, max(shape)) // 1, 16)] * 2
        )
    except (TypeError, ValueError):
        raise InputError(f"size cannot be {size!r}. Give (width, height).") from None
    scale = min(width / shape[0], height / shape[1])
    width, height = (max(round(side * scale) // 2 * 2, 4) for side in shape)
    return width, height
