"""Rendering the scene to a video."""

from __future__ import annotations

from pathlib import Path

import bpy

from ..blender.bake import graph, resampling
from ..blender.bake.executor import on_cluster
from ..blender.bake.preview import live
from ..blender.pipeline import render_request
from ..blender.pipeline.cluster import frames as cluster_frames
from ..blender.pipeline.render import render_video
from ..blender.scene import simulation
from ..blender.scene.lookup import frame_span, require_registered
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, Reporter, ignore, say


def render(
    output: PathLike,
    frames: tuple[int, int] | None = None,
    quality: str = "final",
    keep_frames: str | None = None,
    progress: Reporter | None = None,
    scheduler: str | None = None,
    notify: Notifier = say,
) -> Path:
    """Render the current scene to an H.264 mp4, going on from an interrupted render's frames.

    `quality` is "draft" or "final", and `keep_frames` is "png", "exr" or None.
    `scheduler` is the address of a Dask cluster to render on. `notify` is told of bakes that are
    out of date, of finished frames that cannot be used, and of lost workers.
    """
    require_registered()
    scene, span, report = bpy.context.scene, frame_span(frames), progress or ignore
    with live.withdrawn():
        here = scheduler is None
        request = render_request.request(scene, output, span, quality, keep_frames, here)
        resampling.verify(graph.in_order(simulation.all_simulations(scene)))
        for sentence in render_request.cautions(scene):
            notify(sentence)
        if scheduler is None:
            render_video(scene, request, report, notify)
        else:
            with on_cluster(scheduler) as cluster:
                cluster_frames.render_video(cluster, scene, request, report, notify)
    return Path(request.output)
