"""Writes one bake as one USD file, which appears whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

import bpy

from ....core.base import files, identity
from ....core.base.errors import InputError, ProcAnimError
from ....core.base.progress import Progress, Reporter
from ....core.cache import grids
from ....core.cache.bake_folder import Bake
from ....core.cache.manifest import Manifest
from ....core.solvers.registry import kind_named
from ...bake import usd_readers
from ...bake.preview import live as previews
from ...base import timeline
from ...base.scenes import scene_of
from ...base.scratch import helpers, temporary_scene
from ...kinds import adapters, exporters
from ...nodes import playback
from ...scene import simulation
from ...usd import laps
from ...usd.attributes import identifiers
from ...usd.library import pxr
from ...usd.source import Source
from ...usd.stamps import Stamp, stamp_of
from . import checks, playback_prims

#: Saving moves samples from memory to the file, and is done after this much of the cache.
_BYTES_PER_SAVE = 8_000_000


@dataclass(frozen=True)
class Plan:
    """One USD file to write. `play` says whether the object is then to play from it."""

    obj: bpy.types.Object
    bake: Bake
    manifest: Manifest
    exporter: exporters.Exporter
    file: Path
    earlier: Stamp | None  # Of the file that it replaces.
    play: bool

    @property
    def stamp(self) -> Stamp:
        manifest, name = self.manifest, self.bake.folder.name
        # A copy of the .blend may be playing this same bake from the file.
        playable = self.play or bool(self.earlier and self.earlier.playable)
        has_volume = "volume" in manifest.outputs
        return Stamp(
            name, manifest.kind, manifest.frame_start, manifest.frame_end, has_volume, playable
        )

    def bytes_of(self, suffix: str) -> int:
        return sum(size for name, size in self.bake.sizes().items() if name.endswith(suffix))

    @property
    def further_bytes(self) -> int:
        return self.exporter.further_bytes(self.obj) * len(self.manifest.frames)

    @property
    def disk(self) -> int:
        """An upper estimate of the bytes that publishing writes."""
        from_cache = int(self.bytes_of(".ply") * self.exporter.size_ratio) + self.bytes_of(".vdb")
        return from_cache + self.further_bytes


def can_play(obj: bpy.types.Object) -> bool:
    """Return whether the simulation could play from its USD."""
    return adapters.result_of(obj).plays_from_cache and not simulation.is_linked(obj)


def plan(obj: bpy.types.Object, folder: Path, play: bool) -> Plan:
    """Plan the file for one simulation, and raise every error that can be foreseen."""
    bake, manifest = checks.whole_bake(obj)
    exporter = exporters.for_kind(kind_named(manifest.kind))
    if exporter is None:
        raise InputError("this kind of simulation has no USD export. Publish the others by name.")
    if adapters.result_of(obj).plays_from_cache:
        playback.require_modifier(obj)
    file = folder / f"{_file_name(obj)}.usdc"
    files.require_valid_name(file)
    earlier = stamp_of(file)
    if file.exists() and earlier is None:
        raise InputError(
            f"{file} is in the way: ProcAnim did not write it, or it is damaged. "
            "Move it, or choose another folder."
        )
    play = can_play(obj) and (play or usd_readers.is_given(obj, file))
    planned = Plan(obj, bake, manifest, exporter, file, earlier, play)
    volumes = planned.stamp.volumes(file)
    if volumes and identity.is_link(volumes[0].parent) and _missing(volumes):
        raise InputError(
            f"{volumes[0].parent} is a link to another folder, and publishing would write there. "
            "Remove the link, or choose another folder."
        )
    return planned


def _missing(volumes: list[Path]) -> list[Path]:
    return [path for path in volumes if not grids.is_whole_volume(path)]


def _file_name(obj: bpy.types.Object) -> str:
    """Return the object's name made safe, with a digest where that keeps two names apart."""
    safe = re.sub(r"[^\w .-]+|^\.", "_", obj.name)
    digest = hashlib.sha256(obj.name_full.encode()).hexdigest()[:6]
    # Windows and macOS take "Sparks" and "sparks" for one file.
    alike = sum(o.name_full.casefold() == safe.casefold() for o in simulation.all_simulations())
    return safe if safe == obj.name_full and alike == 1 else f"{safe}-{digest}"


def unfinished_name(file: Path) -> Path:
    """Return a hidden name beside `file`, at which to write it first."""
    return file.with_name(f".unfinished-{secrets.token_hex(4)}.usdc")


def write(plan: Plan, unfinished: Path, progress: Reporter) -> None:
    """Write the USD at `unfinished`, with its volumes. After a failure neither is left."""
    file, volumes = plan.file, plan.stamp.volumes(plan.file)
    unused = [unfinished, *(path for path in volumes if not path.exists())]
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        for path in _missing(volumes):
            path.parent.mkdir(exist_ok=True)
            files.link_or_copy(plan.bake.folder / path.name, path)
        _write_stage(plan, unfinished, progress)
        if stamp_of(unfinished) != plan.stamp:
            raise ProcAnimError(f"{file} came out incomplete. Free some disk space, and try again.")
        unused = []
    except OSError as error:
        raise files.write_failure(file.parent, error) from None
    except pxr.Tf.ErrorException as error:
        reason = error.args[0].commentary
        raise ProcAnimError(f"cannot write {file} ({reason}). Make room, and try again.") from None
    finally:
        _delete(unused, file.parent)


def put_in_place(unfinished: Path, file: Path) -> None:
    """Replace `file`. If another program holds that open, the new one is kept beside it."""
    earlier = stamp_of(file)
    try:
        with usd_readers.released(file):
            files.deliver(unfinished, file)
    except OSError as error:
        raise files.write_failure(file.parent, error) from None
    finally:
        discard(unfinished)
    _delete_volumes(earlier, file)


def discard(unfinished: Path) -> None:
    """Delete a USD that was never put in place, if it is there, and its volumes."""
    stamp = stamp_of(unfinished)
    files.discard(unfinished)
    _delete_volumes(stamp, unfinished)


def _delete_volumes(stamp: Stamp | None, file: Path) -> None:
    """Delete the volumes of a USD that is gone, unless another USD beside it uses them."""
    if stamp and stamp.has_volume:
        with contextlib.suppress(InputError):  # One is from a newer ProcAnim: there is no telling.
            others = map(stamp_of, file.parent.glob("*.usd*"))
            if all(other.bake != stamp.bake for other in others if other):
                _delete(stamp.volumes(file), file.parent)


def _delete(paths: list[Path], output: Path) -> None:
    """Delete files in the output folder or in folders of its own, and those too if left empty."""
    own = {path.parent for path in paths if not identity.is_link(path.parent)} - {output}
    for path in paths:
        if path.parent == output or path.parent in own:
            files.discard(path)
    for folder in own:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _write_stage(plan: Plan, path: Path, progress: Reporter) -> None:
    obj, manifest = plan.obj, plan.manifest
    stage = pxr.Usd.Stage.CreateNew(str(path))
    pxr.UsdGeom.SetStageUpAxis(stage, "Z")
    pxr.UsdGeom.SetStageMetersPerUnit(stage, 1)
    stage.SetStartTimeCode(manifest.frame_start)
    stage.SetEndTimeCode(manifest.frame_end)
    stage.SetTimeCodesPerSecond(manifest.fps)
    stage.SetFramesPerSecond(manifest.fps)
    plan.stamp.write(stage.GetRootLayer())
    root = pxr.UsdGeom.Xform.Define(stage, f"/{identifiers([obj.name])[0]}")
    stage.SetDefaultPrim(root.GetPrim())

    count, size = len(manifest.frames), plan.bytes_of(".ply") + plan.further_bytes
    frames_per_save = max(_BYTES_PER_SAVE * count // max(size, 1), 1)
    with (
        previews.withdrawn(),
        temporary_scene(scene_of(obj)) as scene,
        helpers(scene) as made,
    ):
        source = Source(obj, plan.bake, manifest, made, stage, root.GetPath())
        writers = plan.exporter.define(source)
        if plan.stamp.playable and adapters.result_of(obj).plays_from_cache:
            writers += playback_prims.define(source)
        for done, frame in enumerate(manifest.frames, 1):
            for writer in writers:
                writer(frame)
            if done % frames_per_save == 0 or done == count:
                stage.GetRootLayer().Save()
            progress(Progress(obj.name, "publishing", done, count))
    laps.repeat(stage, root.GetPath(), manifest, *timeline.span(scene_of(obj)))
