"""Keeps the poses that a crowd instances in step with its bake and with its characters.

They are a hidden collection with an object for each character (see `skinning`). Its rows are those
of the playing bake, or one idle pose before there is any. Crowds that would make the same share it.
"""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.app import handlers

from ....core.base.errors import InputError, ProcAnimError
from ....core.cache import ply
from ....core.cache.bake_folder import Bake
from ....core.characters import quaternions
from ....core.characters.skeleton import Skeleton
from ....core.solvers.crowd import pose_file
from ....core.solvers.crowd.pose_file import Poses
from ...base import events
from ...base.digests import digest
from ...characters import rig
from ...nodes import playback
from ...scene import simulation
from . import bodies, characters, hidden, skinning

#: On the collection: a digest of its rows, and one of the characters that it shows in them.
_TABLE, _LOOK = "procanim_table", "procanim_look"
_IDLE = "idle"
#: Seconds after an edit at which a window's crowds follow it, so that a slider drags freely.
_DELAY = 0.4

#: By each crowd that is known to be in step: its armatures, and all that its poses are made from.
#: All are session_uids.
_casts: dict[int, list[int]] = {}
_watched: dict[int, set[int]] = {}
_edited: set[int] = set()


def follow(obj: bpy.types.Object, thorough: bool = False) -> None:
    """Give a crowd the poses of the bake that its modifier plays.

    Unless `thorough`, its characters count as unchanged if no edit of them has been seen.
    """
    modifier = playback.modifier_of(obj)
    if not playback.has_input(modifier, hidden.POSES) or simulation.is_linked(obj):
        return
    present, stored = playback.get_input(modifier, hidden.POSES), None
    if files := playback.get_input(modifier, "Files"):
        path = Bake(Path(bpy.path.abspath(files)).parent).static_path(pose_file.POSES)
        if not ply.is_whole(path):  # Not written yet, or the cache is away and its USD plays.
            return
        stored = ply.read_elements(path)["vertex"]
    table = _IDLE if stored is None else hashlib.sha256(stored.tobytes()).hexdigest()[:16]
    has_table = bool(present) and present.get(_TABLE) == table
    armatures = characters.armatures(obj)
    cast = [armature.session_uid for armature in armatures]
    if has_table and not thorough and _casts.get(obj.session_uid) == cast:
        return

    _casts[obj.session_uid] = cast
    parts = [part for armature in armatures for part in bodies.parts(armature)]
    sources = *_sources(armatures, parts), simulation.stored(obj).character
    _watched[obj.session_uid] = {block.session_uid for block in sources if block}
    # A mesh in Edit Mode cannot be copied. Leaving any mode is an edit, which leads back here.
    modes = {each.mode for each in (*armatures, *parts)} - {"OBJECT", "POSE"}
    if "EDIT" in modes or (modes and has_table):
        return
    try:
        skeletons = list(map(rig.skeleton_of, armatures))
    except InputError:  # Bake says why.
        skeletons = []
    poses = [] if stored is None else pose_file.decode(stored)
    fits = len(skeletons) == len(poses) and all(map(_fits, skeletons, poses))
    if poses and not fits and (has_table or not skeletons):
        return  # It is out of date, and plays on as it was baked.
    # Reading the clips takes long, so stand-ins follow only their names.
    idles = (
        None if poses else (characters.words(obj), [s.heads.round(4).tolist() for s in skeletons])
    )
    look = digest([idles, list(map(bodies.describe, armatures))]) if skeletons else ""
    if not (has_table and present.get(_LOOK) == look):
        made = _shared(table, look)
        if skeletons and not made:
            made = _new(armatures, skeletons, poses or _idle(obj, skeletons))
            made[_TABLE], made[_LOOK] = table, look
        playback.set_inputs(modifier, {hidden.POSES: made})
        hidden.remove_orphans()


def _sources(
    armatures: list[bpy.types.Object], parts: list[bpy.types.Object]
) -> list[bpy.types.ID]:
    paints = [slot.material for part in parts for slot in part.material_slots if slot.material]
    homes = [collection for part in parts for collection in part.users_collection]
    trees = filter(None, (material.node_tree for material in paints))
    return [*armatures, *parts, *(part.data for part in parts), *paints, *trees, *homes]


def _at_rest(skeleton: Skeleton, rows: int) -> Poses:
    """Return so many rows of the rest pose, facing +X."""
    rotations = np.tile(quaternions.IDENTITY, (rows, len(skeleton.names), 1))
    half = -np.arctan2(skeleton.forward[1], skeleton.forward[0]) / 2
    rotations[:, 0] = np.cos(half), 0, 0, np.sin(half)
    root = np.tile(skeleton.heads[0] * quaternions.UP, (rows, 1))
    return Poses(skeleton.heads[1:], root, rotations, np.arange(rows), 0.0)


def _idle(obj: bpy.types.Object, skeletons: list[Skeleton]) -> list[Poses]:
    """Return one pose of each character: standing, or at rest if they cannot be baked."""
    with contextlib.suppress(InputError):
        return [
            Poses(
                t.skeleton.heads[1:], t.root[t.idle[:1]], t.rotations[t.idle[:1]], np.arange(1), 0
            )
            for t in characters.repertoires(obj)
        ]
    return [_at_rest(skeleton, 1) for skeleton in skeletons]


def _fits(skeleton: Skeleton, poses: Poses) -> bool:
    heads = skeleton.heads[1:]
    return heads.shape == poses.heads.shape and np.allclose(heads, poses.heads, atol=1e-4)


def _shared(table: str, look: str) -> bpy.types.Collection | None:
    local = (each for each in bpy.data.collections if not each.library)
    return next((c for c in local if (c.get(_TABLE), c.get(_LOOK)) == (table, look)), None)


def _new(
    armatures: list[bpy.types.Object], skeletons: list[Skeleton], poses: list[Poses]
) -> bpy.types.Collection:
    collection = hidden.marked(bpy.data.collections.new("Crowd"), "Crowd")
    first = 0
    for index, own in enumerate(poses):
        # An older take may be of characters that have since been reordered, or are gone.
        order = np.roll(np.arange(len(skeletons)), -index).tolist()
        which = next((each for each in order if _fits(skeletons[each], own)), order[0])
        skeleton = skeletons[which]
        is_usable = len(own.heads) == len(skeleton.heads) - 1
        shown = own if is_usable else _at_rest(skeleton, len(own.root))
        character = skinning.posed(armatures[which], skeleton, shown, f"Character {index:04}")
        character.location.x = first  # The nodes read from this where its rows start.
        first += len(own.root)
        collection.objects.link(character)
    return collection


def size(obj: bpy.types.Object) -> int:
    """Return the vertices of all a crowd's poses."""
    collection = hidden.held_by(obj, hidden.POSES)
    return sum(
        len(each.data.vertices) * playback.get_input(each.modifiers[0], "Poses")
        for each in (collection.objects if collection else ())
        if each.modifiers
    )


def forget() -> None:
    """Have each crowd check its characters afresh, as after opening a file or an undo."""
    _casts.clear()


def _follow_edits() -> float | None:
    if bpy.app.is_job_running("RENDER"):
        return _DELAY
    while _edited:
        obj = simulation.by_uid(bpy.data.objects, _edited.pop())
        if simulation.is_kind(obj, "crowd"):
            with contextlib.suppress(ProcAnimError):
                follow(obj, thorough=True)
    return None


@handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph, *_: Any) -> None:
    if not _watched or scene != bpy.context.scene:
        return
    blocks = [update.id.original for update in depsgraph.updates]
    blocks += [block.parent for block in blocks if getattr(block, "parent", None)]  # New props.
    changed = {block.session_uid for block in blocks}
    if crowds := {crowd for crowd, sources in _watched.items() if sources & changed}:
        _edited.update(crowds)
        if bpy.app.background:  # It runs no timers.
            _follow_edits()
        else:
            events.stop_timers(_follow_edits)
            events.start_timer(_follow_edits, first_interval=_DELAY)


_HANDLERS = (("depsgraph_update_post", _after_update),)


def register() -> None:
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    events.remove_handlers(_HANDLERS)
    events.stop_timers(_follow_edits)
    forget()
    _watched.clear()
