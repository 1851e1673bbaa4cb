"""Tells whether a scene would still render as it did.

It hashes the scene's own saved bytes, without pointers, which errs towards rendering again.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.cache.bake_folder import Bake
from ...core.cache.manifest import Manifest
from ...core.pipeline.film import blend_digest
from ...core.pipeline.film.session_state import PANEL_PREFIX
from ..bake import storage
from ..base import cache_location, dependencies
from ..base.overrides import override, protect_image_settings, set_format
from ..sampling import file_digests
from ..scene import simulation
from . import scene_files

_READ_WHOLE = 64_000_000


def signature(scene: bpy.types.Scene, trusted: bool) -> str:
    """Return a hash of the scene, all that it uses, its bakes and its files, but no other scene.

    It clears the selection and the panels' settings, so it is for a second Blender.
    """
    _tidy(scene)
    blend = _contents(scene)
    bakes = sorted((m.job_hash, m.chunk_hashes, m.finished) for _, m in _bakes(blend))
    return _hashed(blend_digest.digest(blend), bakes, _stamps(scene, blend), trusted)


def session_signature(scene: bpy.types.Scene, here: bool = True) -> str:
    """Return a hash like `signature`, but change nothing, and ignore the last frame and bake names.

    `here` is False if a copy of the file will be rendered, which lacks unsaved painting.
    """
    with ExitStack() as cleanup:
        cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        scene.frame_set(scene.frame_start)
        # A render chooses its own output, which leaves marks even when that is undone.
        override(cleanup, scene.render, filepath="")
        protect_image_settings(cleanup, scene.render.image_settings)
        for file_format in ("OPEN_EXR", "PNG"):
            set_format(scene.render.image_settings, file_format, color_mode="RGB", color_depth="16")
        if not _reads_last_frame(scene):
            override(cleanup, scene, frame_end=scene.frame_start)
        for obj in simulation.all_simulations():
            override(cleanup, obj.procanim, spare="")
        for obj in (obj for obj in scene.objects if obj.mode == "EDIT"):
            obj.update_from_editmode()
        for shot in (shot for each in bpy.data.scenes for shot in each.procanim_film.shots):
            override(cleanup, shot, scene=None)  # Or that scene would be written too.
        blend = _contents(scene)
    stamps = _stamps(scene, blend)
    for bake, made in _bakes(blend):
        name = bake.folder.name.encode()
        inputs = _hashed(made.job_hash, made.chunk_hashes).ljust(len(name))[: len(name)]
        blend = blend.replace(name, inputs.encode())
    painted = sorted(_painted(blend)) if here else []
    return _hashed(blend_digest.digest(blend, True), stamps, painted, bpy.app.autoexec_fail)


def needed_files(scene: bpy.types.Scene, with_bakes: bool = True) -> list[str]:
    """Return the files that another machine needs to render the scene, except Blender's own."""
    blend, own = _contents(scene), bpy.utils.system_resource("DATAFILES")
    bakes = [bake.folder for bake, _ in _bakes(blend) if with_bakes]
    present = filter(os.path.exists, {*scene_files.read_by(scene, blend), *bakes})
    return sorted(str(path) for path in present if not (own and identity.is_inside(path, own)))


def _hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _tidy(scene: bpy.types.Scene) -> None:
    """Clear the panels' settings, the selection and the current frame, which no render uses."""
    for each in bpy.data.scenes:
        for prop in each.bl_rna.properties:
            if prop.identifier.startswith(PANEL_PREFIX):
                each.property_unset(prop.identifier)
    scene.frame_set(scene.frame_start)
    for layer in scene.view_layers:
        layer.update()
        layer.objects.active = None
        for obj in layer.objects:
            obj.select_set(False, view_layer=layer)
        layer.update()


def _contents(scene: bpy.types.Scene) -> bytes:
    """Return the bytes of a .blend that holds the scene alone."""
    with tempfile.TemporaryDirectory(dir=bpy.app.tempdir) as folder, ExitStack() as cleanup:
        for obj in simulation.all_simulations():
            override(cleanup, obj.procanim, home="")  # So that a project can be moved.
        cleanup.enter_context(cache_location.left_out())
        path = Path(folder, "scene.blend")
        bpy.data.libraries.write(str(path), {scene}, compress=False)
        return path.read_bytes()


def _reads_last_frame(scene: bpy.types.Scene) -> bool:
    for curve in dependencies.all_drivers():
        paths = (target.data_path for _, target in dependencies.driver_targets(curve))
        if any("frame_end" in text for text in (curve.driver.expression, *paths)):
            return True
    return scene.render.use_stamp or any(text.use_module for text in bpy.data.texts)


def _bakes(blend: bytes) -> list[tuple[Bake, Manifest]]:
    shown = (obj for obj in simulation.all_simulations() if obj.procanim.bake.encode() in blend)
    playing = filter(None, map(storage.playing, shown))
    return [(bake, made) for bake in playing if (made := storage.readable_manifest(bake))]


def _painted(blend: bytes) -> Iterator[str]:
    """Yield a hash of each image with unsaved painting, which is in no file."""
    for image in bpy.data.images:
        if image.is_dirty and f"IM{image.name}\0".encode() in blend:
            yield file_digests.of_pixels(image)


def _stamps(scene: bpy.types.Scene, blend: bytes) -> list[tuple[str, str]]:
    return sorted((path.name, _stamp(path)) for path in scene_files.read_by(scene, blend))


def _stamp(path: Path) -> str:
    """Identify a file's state: by contents where that is quick, as copying changes every date."""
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
