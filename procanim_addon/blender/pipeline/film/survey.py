"""The task that opens all of a film's files, to measure them and refuse what cannot work."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy

from ....core.base.errors import InputError
from ....core.base.files import is_writable
from ....core.base.progress import Notifier, Progress, Reporter
from ....core.pipeline.film import shot_list
from ....core.pipeline.film.shot_list import Shot, concerning
from ....core.pipeline.film.timeline import Footage, in_square_pixels
from ...bake import graph, resampling
from ...bake.blends import open_scene
from ...sampling import own_physics
from ...scene import simulation
from .. import changes
from ..render import require_renderer
from ..render_request import cautions
from . import bakes, media


def survey(
    table: dict[str, Any],
    sources: list[dict[str, Any]],
    progress: Reporter,
    notify: Notifier,
) -> list[dict[str, Any]]:
    """Measure each shot, and refuse those that cannot work.

    `sources` has each shot's file as it is to be opened, and whether that is trusted.
    """
    film = shot_list.checked(table, Path())
    for file in film.sound_files:
        if not media.has_sound(file):
            raise InputError(f"{file} has no sound that Blender can read. Give a WAV, MP3 or FLAC.")
    found = []
    for index, (shot, source) in enumerate(zip(film.shots, sources, strict=True)):
        progress(Progress(Path(film.output).name, "checking", index, len(sources)))
        with concerning(f"Shot {index + 1}, {shot.name}"):
            found.append(_clip(shot) if shot.is_clip else _scene(shot, film.quality, **source))
        if shot.is_clip:
            continue
        for sentence in found[-1].pop("cautions"):
            notify(f"{shot.name}: {sentence}")
        for library in (each for each in bpy.data.libraries if each.is_missing):
            notify(f"{shot.name} links from {library.filepath}, which is missing and cannot show.")
        if not source["trusted"] and bpy.app.autoexec_fail:
            notify(f"{shot.name} has Python of its own, which is not run without --trust-scripts.")
    return found


def _clip(shot: Shot) -> dict[str, Any]:
    whole = media.measure(shot.file)
    if whole is None:
        raise InputError(
            "Blender cannot read it as a video. Give a .blend, or a clip such as an mp4."
        )
    first, last = shot.frames or (whole.first, whole.last)
    if first < whole.first or last > whole.last:
        raise InputError(f"its frames are 1 to {whole.last}. Ask for a range within those.")
    footage = asdict(whole) | {"first": first, "last": last}
    return {"footage": footage, "has_sound": media.has_sound(shot.file)}


def _scene(shot: Shot, quality: str, blend: str, trusted: bool, is_copy: bool) -> dict[str, Any]:
    scene = open_scene(blend, shot.scene, trusted)
    with bpy.context.temp_override(scene=scene):
        require_renderer(scene, quality)
        if is_copy:
            own_physics.require_found_by_copy(scene, ", or save the file and run `procanim film`")
        frames = shot.frames or (scene.frame_start, scene.frame_end)
        resampling.verify(
            graph.in_order({*bakes.needed(scene), *simulation.all_simulations(scene)})
        )
        stale = any(bakes.to_bake(obj, frames) for obj in bakes.needed(scene))
        bakes.require_frames(scene, frames, only_linked=stale)
        if stale and not is_copy and not all(map(is_writable, (Path(blend), Path(blend).parent))):
            raise InputError("it needs baking, and cannot be saved. Allow writing, or use a copy.")
        footage = Footage(frames[0], frames[1], simulation.frame_rate(scene), *_size(scene))
        return {
            "footage": asdict(footage),
            "scene": scene.name,
            "cautions": [] if stale else cautions(scene),
            "signature": "" if stale else changes.signature(scene, trusted),
        }


def _size(scene: bpy.types.Scene) -> tuple[int, int]:
    render = scene.render
    sides = render.resolution_x, render.resolution_y
    width, height = (side * render.resolution_percentage / 100 for side in sides)
    return in_square_pixels(width, height, render.pixel_aspect_x / render.pixel_aspect_y)
