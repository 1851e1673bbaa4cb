"""Checks that a render can succeed, and will not come out empty, before it starts."""

from __future__ import annotations

import math
import os
from pathlib import Path

import bpy

from ...core.base.errors import InputError, ProcAnimError, about, unknown
from ...core.base.files import PathLike, require_valid_name, require_writable
from ...core.pipeline.frame_folder import KEEP_CHOICES, QUALITIES
from ...core.solvers.registry import read_manifest
from ..bake import baking, status, storage, usd_readers
from ..base import paths, timeline
from ..kinds import adapters
from ..nodes import playback
from ..scene import followers, simulation
from .render import Request, require_renderer


def output_path(output: PathLike, *suffixes: str) -> Path:
    """Return the absolute path of an output file, if it has a right suffix and can be written."""
    text = os.fspath(output)
    path = paths.absolute(text)
    require_valid_name(path)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"Cannot write '{text}'. Name a file ending in {' or '.join(suffixes)}.")
    require_writable(path.parent)
    return path


def request(
    scene: bpy.types.Scene,
    output: PathLike,
    frames: tuple[int, int] | None,
    quality: str,
    keep_frames: str | None,
    here: bool = True,
) -> Request:
    """Check the options, the bakes and the renderer, and return what to render."""
    if quality not in QUALITIES:
        raise unknown("quality", quality, QUALITIES)
    if keep_frames and keep_frames not in KEEP_CHOICES:
        raise unknown("frame format", keep_frames, KEEP_CHOICES)
    start, end = frames or (scene.frame_start, scene.frame_end)
    path = output_path(output, ".mp4")
    bakes = []
    for obj in rendered(scene):
        with about(obj.name):
            try:
                bakes.append(require_baked(obj, scene, range(start, end + 1)))
            except ProcAnimError as error:
                raise type(error)(f"{error}{where_to_bake(obj)}") from None
    require_renderer(scene, quality, here)
    asked = Request(str(path), start, end, quality, keep_frames, repr(sorted(bakes)))
    asked.folder.require_usable()
    return asked


def cautions(scene: bpy.types.Scene) -> list[str]:
    """Return a sentence for each simulation that will not render as it is set up.

    Hidden ones count, as they may move what shows.
    """
    sentences = []
    for obj in sorted({*simulation.all_simulations(scene), *rendered(scene)}, key=lambda o: o.name):
        sentences += status.out_of_date_notes(obj, "rendering")
        warnings = adapters.result_of(obj).playback_warnings(obj)
        sentences += [f"'{obj.name}': {each}" for each in warnings]
    return sentences


def where_to_bake(obj: bpy.types.Object) -> str:
    """Return a sentence to follow any advice to bake: empty unless the object is linked."""
    return " It is linked, so do that in its own file." if simulation.is_linked(obj) else ""


def rendered(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the simulations that show in a render, also as instances or through followers."""
    waiting = [layer.layer_collection for layer in scene.view_layers if layer.use]
    objects = []
    background = scene
    while background := background.background_set:
        background.view_layers[0].update()  # 5.x builds its layer collections lazily.
        waiting.append(background.view_layers[0].layer_collection)
    for layer in waiting:
        if not layer.exclude and not layer.collection.hide_render:
            objects += layer.collection.objects
            waiting += layer.children
    found = set()
    for obj in objects:
        if not obj.hide_render and obj not in found:
            found.add(obj)
            objects += obj.instance_collection.all_objects if obj.instance_collection else ()
    return set(filter(simulation.is_simulation, found | set(map(followers.driver_of, found))))


def require_baked(obj: bpy.types.Object, scene: bpy.types.Scene, frames: range) -> str:
    """Raise unless the bake holds all that these frames show. Returns a digest of its inputs."""
    if obj.session_uid in baking.running:
        raise InputError("it is still baking. Render when that is done.")
    result = adapters.result_of(obj)
    if not result.plays_from_cache:  # Keys hold their ends, so they cover any frames.
        if not (name := result.delivered(obj)):
            raise InputError("it is not baked. Bake it first, or hide it from the render.")
        return name
    bake = storage.playing(obj)
    if bake is None or playback.modifier_of(obj) is None:
        raise InputError("it is not baked. Bake it first, or hide it from the render.")
    storage.relink(obj)  # It falls back on the cache if the USD is unfit.
    if usd_readers.plays(obj) and not status.is_whole(bake):
        if problem := usd_readers.problem(obj):
            raise ProcAnimError(f"it plays from USD, but {problem}. Put that back, or bake again.")
        return bake.folder.name
    manifest = read_manifest(bake)
    if manifest is None or not bake.has_statics(manifest):
        raise ProcAnimError(f"its cache is missing from {bake.folder}. Put it back, or bake again.")
    if manifest.statics():
        result.require_fit(obj, bake, scene)

    first, last = simulation.range_to_show(obj, frames[0], frames[-1])
    needed = set()
    for frame in (timeline.key_frame(scene, frame) for frame in frames):
        shown = playback.frame_shown(obj, frame)
        if shown != frame or manifest.period:  # These are meant to run off the ends.
            shown = manifest.played(shown)
        shown = min(max(shown, first), last + bool(manifest.period))
        needed |= {math.floor(shown), math.ceil(shown)}
    if missing := sorted(frame for frame in needed if not bake.has_frame(manifest, frame)):
        span = f"{missing[0]}" if len(missing) == 1 else f"{missing[0]} to {missing[-1]}"
        raise ProcAnimError(
            f"{len(missing)} of the frames to render are missing from its cache (frame {span}). "
            "Resume the bake or bake again, or render only the baked frames."
        )
    return f"{manifest.job_hash}{manifest.fingerprint}"
