"""Tells whether a scene would still render as it did. For a second Blender: it alters the file."""

from __future__ import annotations

import glob
import hashlib
import os
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

import bpy

from ...core.film import blend_digest
from .. import simulation, storage
from ..overrides import override

#: ProcAnim's own panels keep these in a scene.
_PANEL_PREFIX = "procanim_"
_READ_WHOLE = 64_000_000


def signature(scene: bpy.types.Scene, trusted: bool) -> str:
    """Covers the scene, all that it uses, its bakes and its files, but no other scene."""
    blend = contents(scene)
    shown = (obj for obj in simulation.all_simulations() if obj.procanim.bake.encode() in blend)
    bakes = [storage.readable_manifest(storage.playing(obj)) for obj in shown if obj.procanim.bake]
    parts = (
        blend_digest.digest(blend),
        sorted((bake.job_hash, bake.chunk_hashes, bake.finished) for bake in bakes if bake),
        sorted((path.name, _stamp(path)) for path in _files(blend)),
        trusted,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def contents(scene: bpy.types.Scene) -> bytes:
    """A .blend of the scene alone, with no playhead, selection or panel settings to it."""
    for each in bpy.data.scenes:
        for prop in each.bl_rna.properties:
            if prop.identifier.startswith(_PANEL_PREFIX):
                each.property_unset(prop.identifier)
    scene.frame_set(scene.frame_start)
    for layer in scene.view_layers:
        layer.update()
        layer.objects.active = None
        for obj in layer.objects:
            obj.select_set(False, view_layer=layer)
        layer.update()
    with tempfile.TemporaryDirectory(dir=bpy.app.tempdir) as folder, ExitStack() as cleanup:
        for obj in simulation.all_simulations():
            override(cleanup, obj.procanim, home="")  # So that a project can be moved.
        path = Path(folder, "scene.blend")
        bpy.data.libraries.write(str(path), {scene}, compress=False)
        return path.read_bytes()


def _absolute(block: bpy.types.ID) -> str:
    return os.path.normpath(bpy.path.abspath(block.filepath, library=block.library))


def _files(blend: bytes) -> set[Path]:
    """The files that the scene in `blend` reads, but for bakes and sounds."""
    every, local = (
        set(map(os.path.normpath, bpy.utils.blend_paths(absolute=True, local=only_local)))
        for only_local in (False, True)
    )
    used = {path for path in every if os.fsencode(Path(path).name) in blend}
    libraries = {os.path.normpath(bpy.path.abspath(lib.filepath)) for lib in bpy.data.libraries}
    if used & libraries:  # What lies behind a link is not in `blend`.
        used |= (every - local) | libraries
    used -= set(map(_absolute, bpy.data.sounds))
    series = [
        *(image for image in bpy.data.images if image.source in ("SEQUENCE", "TILED")),
        *(clip for clip in bpy.data.movieclips if clip.source == "SEQUENCE"),
        *(each for each in (*bpy.data.volumes, *bpy.data.cache_files) if each.is_sequence),
    ]
    files = set(map(Path, used))
    for first in map(Path, used.intersection(map(_absolute, series))):
        files.update(
            first.parent.glob(re.sub(r"(\d|<UDIM>|<UVTILE>)+", "*", glob.escape(first.name)))
        )
    return {path for path in files if path.parent.parent.name != storage.CACHE_FOLDER}


def _stamp(path: Path) -> str:
    """By contents where that is quick, since copying a project changes every date."""
    try:
        if path.is_dir():  # A cache of Blender's own.
            inside = (file for file in sorted(path.rglob("*")) if file.is_file())
            return repr([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in inside])
        status = path.stat()
        if status.st_size > _READ_WHOLE:
            return repr((status.st_size, status.st_mtime_ns))
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return "missing"
