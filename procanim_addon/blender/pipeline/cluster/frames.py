"""Renders ranges of frames side by side, into the same folder as a local render."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import bpy

from ....core.base.errors import InputError, ProcAnimError
from ....core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ....core.runtime.child_side import Unfit
from ....core.runtime.cluster.dispatch import Cluster
from ....core.runtime.tasks import Task, entry_point
from ...bake import blends
from ...sampling import own_physics
from .. import changes, render


def render_video(
    cluster: Cluster,
    scene: bpy.types.Scene,
    request: render.Request,
    report: Reporter,
    notify: Notifier,
) -> None:
    """Render the missing frames on a cluster, and join all into the video here."""
    own_physics.require_found_by_copy(scene, ", or work without a scheduler")
    folder, estimator, total = request.folder, TimeEstimator(), len(request.frames)
    counts: dict[str, int] = {}

    def add_up(part: Progress) -> None:
        counts[part.name] = max(part.done, counts.get(part.name, 0))
        count = len(done) + sum(counts.values())
        report(Progress(folder.video.name, "rendering", count, total, estimator.left(count, total)))

    def task_for(function: Callable[..., Any], frames: list[int]) -> Task:
        return Task(
            entry_point(function),
            _name(frames),
            {"request": asdict(request), "frames": frames},
            blend=str(copy),
            scene=scene.name,
            trusted=blends.is_trusted(),
            shares_blend=True,
            shared=[str(folder.record), *needed],
        )

    def are_unchanged(frames: list[int]) -> bool:
        """Compare on a worker, as this machine may be unable to render, or render differently."""
        checking = Progress(folder.video.name, "checking", 0, total)
        return all(
            cluster.run([task_for(compare_frames, frames)], lambda _: report(checking), notify)
        )

    with (
        render.failures_explained(folder.video.parent),
        folder.held(),
        blends.scratch_copy() as copy,
    ):
        needed = changes.needed_files(scene)
        with render.settings_for(scene, request):
            done = render.resume(scene, request, are_unchanged, notify, here=False)
        batches = _batches(sorted(set(request.frames) - set(done)), cluster.size)
        cluster.run([task_for(render_frames, batch) for batch in batches], add_up, notify)
        report(Progress(folder.video.name, "rendering", total, total))
        if missing := folder.missing():
            raise ProcAnimError(
                f"The workers rendered frame {missing[0]}, but it is not in {folder.path}. "
                "Render to storage that every machine has at the same path."
            )
        render.finish(scene, folder)


def _batches(frames: list[int], workers: int) -> Iterator[list[int]]:
    """Split frames into batches: long ones first, as each starts a Blender, and short ones last."""
    shortest = max(math.ceil(len(frames) / (6 * workers)), min(len(frames) // workers, 3), 1)
    while frames:
        size = max(math.ceil(len(frames) / (2 * workers)), shortest)
        yield frames[:size]
        frames = frames[size:]


def _name(frames: list[int]) -> str:
    return f"frames {frames[0]}-{frames[-1]}" if len(frames) > 1 else f"frame {frames[0]}"


def render_frames(
    progress: Reporter, notify: Notifier, request: dict[str, Any], frames: list[int]
) -> None:
    """Render frames into the shared folder, skipping those that are finished. A task."""
    asked, scene = render.Request(**request), bpy.context.scene
    folder, playhead = asked.folder.shared(), own_physics.Playhead(scene)
    with _ready(scene, asked):
        for count, frame in enumerate(frames):
            now = Progress(_name(frames), "rendering", count, len(frames))
            progress(now)
            if not folder.is_done(frame):
                for _ in playhead.up_to(frame):
                    progress(now)
                render.render_frame(scene, frame, folder)
    progress(Progress(_name(frames), "rendering", len(frames), len(frames)))


def compare_frames(
    progress: Reporter, notify: Notifier, request: dict[str, Any], frames: list[int]
) -> bool:
    """Return whether an earlier render's frames still come out the same. A task."""
    asked, scene = render.Request(**request), bpy.context.scene
    playhead = own_physics.Playhead(scene)
    with _ready(scene, asked):
        for frame in frames:
            for _ in playhead.up_to(frame):
                progress(Progress(_name(frames), "checking", 0, len(frames)))
            if not render.is_unchanged(scene, frame, asked.folder.shared()):
                return False
    return True


@contextmanager
def _ready(scene: bpy.types.Scene, request: render.Request) -> Iterator[None]:
    try:
        render.require_renderer(scene, request.quality)
    except InputError as error:
        raise Unfit(f"cannot render this. {error}") from None
    with (
        render.failures_explained(request.folder.video.parent),
        render.settings_for(scene, request),
    ):
        yield
