"""The command `showreel`."""

from __future__ import annotations

from argparse import Namespace

from .. import api
from ..blender.bake.blends import start_empty
from ..blender.pipeline.render_request import output_path
from ..demos.showreel import sources
from ..terminal import note


def showreel(options: Namespace) -> str:
    output = output_path(options.output, ".mp4")
    shot_list = sources.prepare(output, note)
    start_empty()  # A film does not save the bakes of a shot that is open.
    made = api.film(
        shot_list,
        output,
        fps=options.fps,
        size=options.size,
        quality=options.quality,
        progress=options.progress,
        notify=note,
    )
    return f"{made}\nTo re-cut it, edit {shot_list} or its shots, and run this again."
