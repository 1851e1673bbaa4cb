"""A wedge's tasks: one Blender coordinates the wedge, and another makes each variant."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bpy

from ..blender.bake import blends, executor, resampling
from ..blender.base.overrides import override
from ..blender.pipeline.render import mute_file_outputs
from ..blender.pipeline.wedge import bakes, sheet
from ..blender.sampling import own_physics
from ..core.base import identity
from ..core.base.errors import InputError, ProcAnimError, reason
from ..core.base.files import Lock, write_failure
from ..core.base.progress import Notifier, Progress, Reporter
from ..core.pipeline import unused_folders
from ..core.pipeline.wedge import record
from ..core.pipeline.wedge.plan import Plan
from ..core.pipeline.wedge.record import Variant
from ..core.pipeline.wedge.variant_folder import VariantFolder
from ..core.runtime.child import Crashed
from ..core.runtime.tasks import Task, entry_point
from . import assignments, wedge_survey
from .bakes import bake
from .rendering import render
from .wedge_survey import Survey


def make_wedge(progress: Reporter, notify: Notifier, fields: dict, scheduler: str | None) -> int:
    """Make a wedge of the open file, a throwaway copy. Returns how many variants it had to make."""
    plan = Plan(**fields)
    variants, folder = plan.variants(), Path(plan.folder)
    with executor.for_scheduler(scheduler) as runner, _write_errors(folder), ExitStack() as cleanup:
        survey = wedge_survey.survey_variants(plan, progress)
        _require_some(variants, survey.errors, InputError)
        wedge_survey.require_room(plan, survey)
        folder.mkdir(parents=True, exist_ok=True)
        lock = Lock(folder / record.LOCK)
        if not lock.acquire():
            raise InputError(f"Another wedge is being made in {folder}. Wait, or choose another.")
        cleanup.callback(lock.release)
        if survey.to_make:
            _make(plan, survey, runner, scheduler is None, progress, notify)
        _require_some(variants, survey.errors, ProcAnimError)
        for number, error in sorted(survey.errors.items()):
            notify(f"Variant {number} failed. {error}")
        variants = [replace(v, error=survey.errors.get(v.number, "")) for v in variants]
        try:
            sheet.compose(plan, variants, progress, notify)
        except RuntimeError as error:
            raise ProcAnimError(
                f"Blender could not make the sheet and the video: {reason(error)} "
                "Put that right and wedge again; finished variants are kept."
            ) from None
        used = {plan.base.parent, *(variant.blend.parent for variant in variants)}
        if earlier := [
            path for path in plan.variants_folder.iterdir() if path.is_dir() and path not in used
        ]:
            notify(unused_folders.described(earlier, "The variants of earlier wedges"))
    return sum(variant.number not in survey.errors for variant in survey.to_make)


@contextmanager
def _write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise write_failure(folder, error) from None


def _require_some(variants: list[Variant], errors: dict[int, str], kind: type[Exception]) -> None:
    if len(errors) == len(variants):
        raise kind(
            f"No variant can be made. The first, {', '.join(variants[0].captions)}: {errors[1]}"
        )


def _make(
    plan: Plan,
    survey: Survey,
    runner: executor.Executor,
    is_local: bool,
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Bake what the variants share, then make each variant. Errors go into `survey.errors`."""
    scene, trusted, said = bpy.context.scene.name, blends.is_trusted(), set()
    needed = [] if is_local else survey.files

    def task_for(function: Callable[..., Any], name: str, **arguments: Any) -> Task:
        arguments |= {"fields": asdict(plan), "whole": survey.whole}
        return Task(
            entry_point(function),
            name,
            arguments,
            str(plan.base),
            scene,
            trusted,
            needed,
        )

    def notify_once(text: str) -> None:
        if (gist := re.sub(r"^Variant \d+: ", "", text)) not in said:
            said.add(gist)
            notify(text)

    for variant in survey.to_make:
        if (files := VariantFolder(plan, variant.blend)).is_edited():
            notify(f"Variant {variant.number} had been edited, and is kept as {files.set_aside()}.")
    # Workers on other machines see this folder, but perhaps not the copy's.
    bakes.move_to(plan.base)
    shared = [bpy.data.objects[name] for name in survey.shared]
    resampling.verify(shared)
    if not all(bakes.is_ready(obj, bakes.span(obj, plan.frames, survey.whole)) for obj in shared):
        task = task_for(bake_shared, "what the variants share", names=survey.shared)
        runner.run([task], progress, notify_once)
    else:
        bakes.prune()
    tasks = [
        task_for(make_variant, f"variant {v.number}", number=v.number, key=survey.keys[v.number])
        for v in survey.to_make
    ]
    if is_local:
        errors = [_run_variant(each, runner, progress, notify_once) for each in tasks]
    else:
        errors = runner.run(tasks, progress, notify_once)
    survey.errors |= {v.number: e for v, e in zip(survey.to_make, errors, strict=True) if e}


def _run_variant(
    task: Task, runner: executor.Executor, progress: Reporter, notify: Notifier
) -> str:
    """Run a variant's task and return its error, if any.

    A crash must not cost the other variants.
    """
    try:
        return str(runner.run([task], progress, notify)[0])
    except Crashed as error:
        return str(error)


@contextmanager
def _locked(files: VariantFolder, name: str, progress: Reporter) -> Iterator[None]:
    """Hold a variant's lock, waiting for it if need be.

    A worker taken for lost may still be on the same task.
    """
    lock = files.lock()
    while not lock.acquire():
        progress(Progress(name, "waiting", 0, 1))
        time.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


def bake_shared(
    progress: Reporter, notify: Notifier, fields: dict, whole: bool, names: list[str]
) -> None:
    """Bake the simulations that are the same in all variants, into the base file. A task."""
    plan = Plan(**fields)
    with (
        _write_errors(plan.base.parent),
        _locked(VariantFolder(plan, plan.base), "the wedge", progress),
    ):
        bakes.move_to(plan.base)
        needed = bakes.needed(bpy.context.scene)
        _bake([obj for obj in needed if obj.name in names], plan, whole, progress, notify)
        bakes.save()


def make_variant(
    progress: Reporter, notify: Notifier, fields: dict, whole: bool, number: int, key: str
) -> str:
    """Bake and render one variant, going on from what is there. Return its error, if any."""
    plan = Plan(**fields)
    variants = plan.variants()
    variant, name = variants[number - 1], f"variant {number} of {len(variants)}"
    files = VariantFolder(plan, variant.blend)

    def report(now: Progress) -> None:
        progress(replace(now, name=name))

    def remark(text: str) -> None:
        notify(f"Variant {number}: {text}")

    with _write_errors(variant.blend.parent), _locked(files, name, progress):
        if files.is_done(key):
            return ""
        files.begin(key)
        try:
            assignments.assign(variant.values)
            bakes.move_to(variant.blend)
            _bake(bakes.needed(bpy.context.scene), plan, whole, report, remark)
            cache = bakes.save()
            files.note_save(key)
            _render(plan, files.video, report, remark)
        except ProcAnimError as error:
            if identity.same(bpy.data.filepath, variant.blend):
                bakes.prune()
            return str(error)
        files.finish(key, cache)
    return ""


def _bake(
    objects: list[bpy.types.Object], plan: Plan, whole: bool, progress: Reporter, notify: Notifier
) -> None:
    bpy.context.view_layer.update()
    spans = {obj: bakes.span(obj, plan.frames, whole) for obj in objects}
    # All first, because the end of a bake clears away those that no object has.
    for obj, wanted in spans.items():
        if not bakes.is_ready(obj, wanted) and (
            earlier := bakes.earlier(obj, wanted, plan.variants_folder)
        ):
            bakes.take_over(obj, earlier)
    for obj, wanted in spans.items():
        resampling.verify([obj])
        if not bakes.is_ready(obj, wanted):
            bake(obj, bakes.can_resume(obj, wanted), wanted, progress, notify)


def _render(plan: Plan, video: Path, progress: Reporter, notify: Notifier) -> None:
    """Render a variant at the wedge's size. The saved file keeps the source's render settings."""
    scene = bpy.context.scene
    with ExitStack() as cleanup:
        size = {"resolution_x": plan.width, "resolution_y": plan.height}
        override(cleanup, scene.render, **size, resolution_percentage=100, use_border=False)
        override(cleanup, scene.render, pixel_aspect_x=1, pixel_aspect_y=1, use_sequencer=False)
        mute_file_outputs(scene, cleanup)
        for _ in own_physics.played(scene, scene.frame_start, plan.frame_start):
            progress(Progress(video.name, "rendering", 0, len(plan.frames)))
        render(
            video, (plan.frame_start, plan.frame_end), plan.quality, "png", progress, None, notify
        )
