"""The tasks for one scene of a film: bake what is out of date, and render the missing frames."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import bpy

from ....core.base.errors import ProcAnimError
from ....core.base.files import discard, replace
from ....core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ....core.pipeline.film.shot_folder import ShotFolder
from ...bake import resampling, saving, side_by_side
from ...sampling import own_physics
from .. import changes
from ..render import failures_explained, mute_file_outputs, render_png, use_draft_settings
from . import bakes


def bake_stale(
    scene: bpy.types.Scene, span: bakes.Span, progress: Reporter, notify: Notifier
) -> None:
    """Bake the simulations that a scene needs to show these frames, if they are out of date."""

    def plan(obj: bpy.types.Object) -> tuple[bakes.Span, bool] | None:
        resampling.verify([obj])
        return bakes.to_bake(obj, span)

    with bpy.context.temp_override(scene=scene):
        side_by_side.bake(bakes.needed(scene), plan, progress, notify)


def bake(span: list[int], progress: Reporter, notify: Notifier) -> None:
    """Bake the current scene and save its file, as `procanim bake` does."""
    try:
        bake_stale(bpy.context.scene, (span[0], span[1]), progress, notify)
    finally:  # What did get baked is worth keeping.
        stale = saving.save_bakes(notify)
    if stale:
        raise ProcAnimError(f"'{stale[0]}' was edited while it baked. Make the film again.")


def render(
    name: str,
    folder: str,
    span: list[int],
    frames: list[int],
    size: list[int],
    quality: str,
    trusted: bool,
    progress: Reporter,
    notify: Notifier,
) -> int:
    """Render those of the current scene's frames that the folder lacks, and return how many."""
    scene, kept = bpy.context.scene, ShotFolder(Path(folder))
    bakes.require_frames(scene, (span[0], span[1]))
    for obj in bakes.needed(scene):  # The file may have been saved since it was surveyed.
        if bakes.to_bake(obj, (span[0], span[1])):
            raise ProcAnimError(f"'{obj.name}' was edited meanwhile. Make the film again.")
    signature = changes.signature(scene, trusted)
    missing, estimator, playhead = (
        kept.missing(signature, frames),
        TimeEstimator(),
        own_physics.Playhead(scene),
    )
    with failures_explained(kept.path, "make the film again"), ExitStack() as cleanup:
        kept.open(signature)
        cleanup.callback(discard, kept.scratch)
        _set_up(scene, size, quality, cleanup)
        for done, frame in enumerate(missing, start=len(frames) - len(missing)):
            now = Progress(name, "rendering", done, len(frames), estimator.left(done, len(frames)))
            progress(now)
            for _ in playhead.up_to(frame):
                progress(now)  # Which is where a cancel is noticed.
            # With no alpha, a transparent background comes out black.
            render_png(scene, frame, kept.scratch, color_mode="RGB")
            replace(kept.scratch, kept.frame(frame))
    progress(Progress(name, "rendering", len(frames), len(frames)))
    return len(missing)


def _set_up(scene: bpy.types.Scene, size: list[int], quality: str, cleanup: ExitStack) -> None:
    settings = scene.render
    settings.resolution_x, settings.resolution_y = size
    settings.resolution_percentage = 100
    settings.pixel_aspect_x = settings.pixel_aspect_y = 1
    settings.use_multiview = settings.use_crop_to_border = False
    mute_file_outputs(scene, cleanup)
    if quality == "draft":
        use_draft_settings(scene, cleanup)
