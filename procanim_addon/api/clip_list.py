"""An armature's clips. An action's name will do for the action."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy

from ..blender.characters import actions, files, importing, library, rig
from ..blender.kinds.motion import preview
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, frame_ends, object_of, require_registered
from ..core.base.errors import InputError, about, unknown
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, Reporter, ignore, say
from ..core.base.settings import Setting, number
from ..core.characters import mirror
from ..core.characters.clips import LOOPS, ROLES, Mark
from ..core.characters.importing.takes import AXES
from ..core.characters.words import demands

_SCALE = number("scale", 1.0, "Metres in one of the file's units", minimum=1e-6, maximum=1e4)
_UP = Setting("up", "enum", "auto", "The axis that points up", choices=("auto", *AXES))
_ANY = Setting("any_hierarchy", "bool", False, "Carry other humanoids over limb by limb")
_USE = Setting("use", "bool", True, "Let the motion draw on the clip")
_LOOP = Setting("loop", "enum", "auto", "Whether its end leads to its start", choices=LOOPS)
_ROLE = Setting("role", "enum", "auto", "Whether it plays unasked", choices=ROLES)
_HOLDS = Setting("holds", "bool", True, "False says that the frames are not that")


@dataclass(frozen=True)
class ClipInfo:
    """A clip as it stood when it was asked for. `update_clip` changes it."""

    name: str  # Its action's.
    action: bpy.types.Action | None  # None if that has been deleted.
    frames: tuple[int, int] | None  # Its first and last; None if it cannot be played.
    fps: float  # The rate at which those frames play at their true speed.
    use: bool
    loop: str
    marks: tuple[Mark, ...]
    role: str
    #: "gait", "idle" or "other" when the clips were last sorted, and why. Empty before that.
    taken_for: str
    reason: str


ClipName: TypeAlias = bpy.types.Action | ClipInfo | str


def _armature(target: Target, to_change: bool = True) -> bpy.types.Object:
    obj = object_of(target)
    with about(obj.name):
        rig.require_armature(obj)
        if to_change:
            simulation.require_editable(obj)
    return obj


def _name(clip: ClipName) -> str:
    try:
        name = clip.name if isinstance(clip, bpy.types.Action | ClipInfo) else clip
    except ReferenceError:
        raise InputError("that action has been deleted. Choose another.") from None
    if not isinstance(name, str):
        raise InputError(f"{clip!r} is not a clip. Give an action or its name.")
    return name


def _entry(obj: bpy.types.Object, clip: ClipName) -> bpy.types.PropertyGroup:
    entries = {library.name_of(entry): entry for entry in library.entries(obj)}
    if _name(clip) not in entries:
        raise unknown("clip", _name(clip), entries)
    return entries[_name(clip)]


def _action(entry: bpy.types.PropertyGroup) -> bpy.types.Action:
    if entry.action is None:
        raise InputError(f"the action of '{entry.name}' has been deleted. Import it again.")
    return entry.action


def import_clips(
    source: PathLike | Iterable[PathLike],
    obj: Target | None = None,
    *,
    scale: float | None = None,
    up: str = "auto",
    any_hierarchy: bool = False,
    notify: Notifier = say,
    progress: Reporter | None = None,
) -> bpy.types.Object:
    """Import a folder, a file or several as clips of `obj` or of a new armature, and return that.

    `notify` is told of each file that is left out, and why. If all are, that is an InputError.
    `scale` (metres a unit) and `up` are for files whose own are guessed wrongly.
    `progress` is called before each file; an exception in it cancels, and nothing is changed.
    """
    require_registered()
    rig_object, notes = importing.import_files(
        files.listed(source),
        None if obj is None else _armature(obj),
        None if scale is None else _SCALE.checked(scale),
        _UP.checked(up),
        _ANY.checked(any_hierarchy),
        progress or ignore,
    )
    for note in notes:
        notify(note)
    return rig_object


def clips(obj: Target) -> list[ClipInfo]:
    """Return an armature's clips, in the order of its list."""
    armature = _armature(obj, to_change=False)
    with about(armature.name):
        return [_info(armature, entry) for entry in library.entries(armature)]


def _info(obj: bpy.types.Object, entry: bpy.types.PropertyGroup) -> ClipInfo:
    try:
        first, last = actions.frames_of(obj, _action(entry))[[0, -1]].tolist()
        frames = first, last
    except InputError:
        frames = None
    fps = actions.own_rate(obj, entry.action) if entry.action else actions.scene_rate(obj)
    marks = tuple(library.marks_of(entry))
    return ClipInfo(
        library.name_of(entry),
        entry.action,
        frames,
        fps,
        entry.use,
        entry.loop,
        marks,
        entry.role,
        entry.taken_for,
        entry.reason,
    )


def add_clip(obj: Target, action: bpy.types.Action | str) -> None:
    """List an action that was made for this armature as one of its clips."""
    armature = _armature(obj)
    with about(armature.name):
        name = _name(action)
        if name not in bpy.data.actions:
            raise unknown("action", name, bpy.data.actions.keys())
        found = action if isinstance(action, bpy.types.Action) else bpy.data.actions[name]
        actions.frames_of(armature, found)
        library.add_own(armature, found)


def update_clip(
    obj: Target,
    clip: ClipName,
    *,
    use: bool | None = None,
    loop: str | bool | None = None,
    role: str | None = None,
) -> None:
    """Say whether a clip is used, and whether it is a cycle: "yes", "no" or "auto".

    Its `role` is "locomotion" to use it freely, "on_request" to use it only where a word, a
    constraint or a transplant asks for it, or "auto".
    """
    armature = _armature(obj)
    with about(armature.name):
        entry = _entry(armature, clip)
        if isinstance(loop, bool):
            loop = "yes" if loop else "no"
        entry.use, entry.loop, entry.role = (
            entry.use if use is None else _USE.checked(use),
            entry.loop if loop is None else _LOOP.checked(loop),
            entry.role if role is None else _ROLE.checked(role),
        )


def sort_clips(obj: Target) -> list[ClipInfo]:
    """Tell an armature's locomotion from its other clips, as a bake would, and return them all."""
    armature = _armature(obj)
    with about(armature.name):
        library.sort(armature, rig.skeleton_of(armature))
    return clips(armature)


def remove_clip(obj: Target, clip: ClipName) -> None:
    """Take a clip and its marks off the list. Its action stays in the file."""
    armature = _armature(obj)
    with about(armature.name):
        entry = _entry(armature, clip)
        if entry.action == preview.shown(armature):
            preview.stop(armature)
        library.remove(armature, entry)


def label_clip(
    obj: Target,
    clip: ClipName,
    word: str,
    frames: tuple[int, int] | None = None,
    holds: bool = True,
) -> None:
    """Say that a clip, or its frames from first to last, is `word`, or without `holds` is not.

    Where marks of one word overlap, the later one wins.
    """
    armature = _armature(obj)
    with about(armature.name):
        entry = _entry(armature, clip)
        span = None if frames is None else _within(armature, _action(entry), frames)
        library.add_mark(entry, _word(word), span, _HOLDS.checked(holds))


def unlabel_clip(
    obj: Target, clip: ClipName, word: str | None = None, frames: tuple[int, int] | None = None
) -> None:
    """Remove a clip's marks: all, or those of `word`, or only those on exactly these frames."""
    armature = _armature(obj)
    with about(armature.name):
        entry = _entry(armature, clip)
        marks = library.marks_of(entry)
        word, frames = None if word is None else _word(word), frames and frame_ends(frames)
        if word and word not in (words := {mark.word for mark in marks}):
            raise unknown(f"word on '{library.name_of(entry)}' like", word, words)
        to_remove = [
            index
            for index, mark in enumerate(marks)
            if word in (None, mark.word) and frames in (None, mark.frames)
        ]
        if frames and not to_remove:
            raise InputError(
                f"'{library.name_of(entry)}' has no such mark on frames {frames[0]}-{frames[1]}. "
                "Give a mark's own first and last frame."
            )
        for index in reversed(to_remove):
            entry.marks.remove(index)
        armature.update_tag()


def _word(word: Any) -> str:
    if not isinstance(word, str):
        raise InputError(f"{word!r} is not a word. Give text, such as 'walk'.")
    return demands.word(word)


def _within(obj: bpy.types.Object, action: bpy.types.Action, frames: Any) -> tuple[int, int]:
    (first, last), own = frame_ends(frames), actions.frames_of(obj, action)
    if last < own[0] or first > own[-1]:
        raise InputError(
            f"frames {first}-{last} lie outside '{action.name}'. Choose from {own[0]}-{own[-1]}."
        )
    return max(first, int(own[0])), min(last, int(own[-1]))


def mirror_clip(obj: Target, clip: ClipName) -> bpy.types.Action:
    """Add a copy of a clip with left and right swapped, in its words too, and return its action."""
    armature = _armature(obj)
    with about(armature.name):
        entry, skeleton = _entry(armature, clip), rig.skeleton_of(armature)
        source, marks, kept = _action(entry), library.marks_of(entry), (entry.loop, entry.role)
        own = actions.read_clip(armature, skeleton, source, actions.own_rate(armature, source))
        mirrored, name = mirror.mirrored(skeleton, own), f"{source.name} mirrored"
        action = actions.write_action(
            armature,
            skeleton,
            name,
            mirrored.root,
            mirrored.rotations,
            own.frames[0],
            hold_all=False,
        )
        action.use_fake_user = True
        if actions.RATE in source:
            action[actions.RATE] = source[actions.RATE]
        entry = library.add(armature, action)
        entry.loop, entry.role = kept
        for mark in marks:
            library.add_mark(entry, mirror.swapped(mark.word), mark.frames, mark.holds)
        return action


def preview_clip(obj: Target, clip: ClipName | None) -> None:
    """Play a clip on its armature. None goes back to the action or pose from before."""
    armature = _armature(obj)
    with about(armature.name):
        if clip is None:
            preview.stop(armature)
        else:
            preview.start(armature, _action(_entry(armature, clip)))
