"""Gathers the animations in files as clips of one armature."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...core.base.errors import InputError, about
from ...core.base.progress import Progress, Reporter
from ...core.characters.clips import Clip
from ...core.characters.importing import retargeting, takes
from ...core.characters.importing.resampling import resampled
from ...core.characters.skeleton import Skeleton
from ..sampling.mesh_proxy import in_edit_mode
from ..scene import simulation
from . import actions, files, library, rig
from .operator_scene import operator_scene


@dataclass(frozen=True)
class _Found:
    label: str  # What messages call it.
    source: str  # The same whenever this take of this file is imported.
    capture: takes.Capture


@contextmanager
def _skipping(label: str, notes: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        notes.append(f"{label} was not imported: {error}")


def import_files(
    paths: list[Path],
    obj: bpy.types.Object | None,
    scale: float | None,
    up: str,
    any_hierarchy: bool,
    progress: Reporter,
) -> tuple[bpy.types.Object, list[str]]:
    """Import files as clips, and return the armature and notes for the artist.

    Nothing changes until at least one clip is ready.
    """
    skeleton = None if obj is None else _skeleton_of(obj)
    fps = simulation.frame_rate(bpy.context.scene) if obj is None else actions.scene_rate(obj)
    notes: list[str] = []
    found: list[_Found] = []
    with operator_scene():  # One for all files, or the artist's scene is evaluated after each.
        for done, path in enumerate(paths):
            progress(Progress(path.name, "importing", done, len(paths)))
            found += _read(path, fps, scale, up, notes)
    if not found:
        raise InputError("\n".join(notes))
    model = retargeting.commonest([one.capture for one in found])
    is_new, skeleton = skeleton is None, skeleton or model.skeleton
    ready = _fitted(found, skeleton, any_hierarchy, fps, notes)
    if not ready:
        raise InputError("\n".join(notes))
    if obj is None:
        obj = rig.new_rig(skeleton, "Character", simulation.active_collection())
    elif is_new:
        rig.give_bones(obj, skeleton)
    notes += _about_new_rig(model) if is_new else rig.notices(obj, skeleton)
    for one, clip in ready:
        notes += _store(obj, skeleton, one, clip, fps)
    return obj, notes


def _skeleton_of(obj: bpy.types.Object) -> Skeleton | None:
    """Return the armature's skeleton, or None if it has no bones and will get the files'."""
    with about(obj.name):
        simulation.require_editable(obj)
        library.entries(obj)
        if rig.rest_of(obj).names:
            return rig.skeleton_of(obj)
        if in_edit_mode(obj):
            raise InputError("it is in Edit Mode. Leave that first.")
        return None


def _read(path: Path, fps: float, scale: float | None, up: str, notes: list[str]) -> list[_Found]:
    found, held = [], []
    with _skipping(f"'{path.name}'", notes):
        held = files.takes_in(path, fps)
    for index, take in enumerate(held):
        label = f"'{take.name}' in '{path.name}'" if len(held) > 1 else f"'{path.name}'"
        namesakes = sum(other.name == take.name for other in held[:index])
        # A digest, so that the .blend does not give away the artist's folders.
        source = hashlib.sha256(ascii((os.path.realpath(path), take.name, namesakes)).encode())
        with _skipping(label, notes):
            found.append(_Found(label, source.hexdigest(), takes.capture(take, scale, up)))
    return found


def _fitted(
    found: list[_Found], skeleton: Skeleton, any_hierarchy: bool, fps: float, notes: list[str]
) -> list[tuple[_Found, Clip]]:
    """Retarget and resample each take, and add to `notes` for those that do not fit."""
    ready, unlike = [], defaultdict(list)
    for one in found:
        with _skipping(one.label, notes):
            clip, difference = retargeting.retargeted(one.capture, skeleton, any_hierarchy)
            clip = resampled(clip, one.capture.fps, fps)
            if len(clip) < 2:
                raise InputError(
                    f"it lasts only one frame at {fps:.4g} fps, so it is a pose and not a motion. "
                    "Choose a longer clip."
                )
            ready.append((one, clip))
            unlike[difference].append(one.label)
    for difference, labels in unlike.items():
        if difference:
            notes.append(f"The hierarchy differs a little in {', '.join(labels)}: {difference}.")
    return ready


def _about_new_rig(model: takes.Capture) -> Iterator[str]:
    if not model.is_sized:
        yield (
            f"No usual unit fits '{model.clip.name}', so the rig has a grown person's size. "
            "For another, import with a scale: the metres in one of the file's units."
        )
    if model.is_posed:
        yield f"'{model.clip.name}' has no true rest pose, so the rig's is made from its frames."


def _store(
    obj: bpy.types.Object, skeleton: Skeleton, one: _Found, clip: Clip, fps: float
) -> list[str]:
    """Store a clip as an action, and return notes for the artist.

    A take that was imported before is brought up to date, unless the artist has edited it.
    """
    action = actions.write_action(
        obj, skeleton, clip.name, clip.root, clip.rotations, 1, hold_all=False
    )
    action[actions.RATE], action.use_fake_user = fps, True
    notes = []
    entry = next((entry for entry in library.entries(obj) if entry.source == one.source), None)
    if entry and entry.action and library.import_digest(obj, entry.action) != entry.imported:
        notes.append(
            f"'{entry.action.name}' has been edited since it was imported, so it stays, and "
            f"{one.label} is now also '{action.name}'."
        )
        entry.source, entry = "", None
    if entry is None:
        entry = library.add(obj, action)
    else:
        library.replace_action(obj, entry, action)
    entry.source, entry.imported = one.source, library.import_digest(obj, action)
    return notes
