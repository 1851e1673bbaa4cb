"""The list of an armature's clips, and the artist's marks on them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
from bpy import props

from ...core.base.errors import InputError, sentence
from ...core.base.formats import require_supported
from ...core.characters import preparation, sorting
from ...core.characters.clips import LOOPS, ROLES, Clip, Mark
from ...core.characters.skeleton import Skeleton
from ..base import compat, digests, key_arrays
from ..scene import properties, simulation
from . import actions, channels, rig

#: Version of what is stored in a .blend, which each entry of the list carries.
FORMAT = 1
PROPERTY, INDEX, PREVIEW = "procanim_clips", "procanim_clip_index", "procanim_preview"

#: By an action's session_uid: a quick checksum of its keys, and their digest.
_digests: dict[int, tuple[int, str]] = {}

_LOOP_TIPS = ("Loop it if it ends as it starts", "Its end leads back to its start", "Never loop it")
_ROLE_TIPS = (
    "Use it freely if it walks, runs or stands plainly, and otherwise only on request",
    "Use it freely, to get about or to wait",
    "Use it only where a word, a constraint or a transplant asks for it",
)


def _changed(self: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    self.id_data.update_tag()


def _group(name: str, **annotations: Any) -> type:
    return properties.new_group(name, annotations)


def register() -> None:
    common = {"options": set(), "update": _changed}
    mark = _group(
        "ProcAnimMark",
        word=props.StringProperty(name="Word", **common),
        whole=props.BoolProperty(name="Whole Clip", default=True, **common),
        first=props.IntProperty(name="Start", description="A frame of the clip", **common),
        last=props.IntProperty(name="End", description="A frame of the clip", **common),
        holds=props.BoolProperty(name="Holds", default=True, **common),
    )
    loops = [(loop, loop.title(), tip) for loop, tip in zip(LOOPS, _LOOP_TIPS, strict=True)]
    roles = [
        (role, role.replace("_", " ").title(), tip)
        for role, tip in zip(ROLES, _ROLE_TIPS, strict=True)
    ]
    clip = _group(
        "ProcAnimClip",
        format=props.IntProperty(options=set()),
        action=props.PointerProperty(type=bpy.types.Action, name="Action", update=_changed),
        use=props.BoolProperty(
            name="Use", description="Use this clip in the motion", default=True, **common
        ),
        loop=props.EnumProperty(name="Loop", items=loops, **common),
        role=props.EnumProperty(name="Role", items=roles, **common),
        taken_for=props.StringProperty(description="A gait, an idle or other, when last sorted"),
        reason=props.StringProperty(description="Why it was taken for that"),
        marks=props.CollectionProperty(type=mark),
        source=props.StringProperty(description="Tells the file and take that it came from"),
        imported=props.StringProperty(description="A digest of its keys as they were imported"),
    )
    preview = _group(
        "ProcAnimPreview",
        shown=props.PointerProperty(type=bpy.types.Action),
        action=props.PointerProperty(type=bpy.types.Action, description="What played before"),
        before=props.StringProperty(description="The pose and preview range from before, as JSON"),
    )
    setattr(bpy.types.Object, PREVIEW, props.PointerProperty(type=preview))
    setattr(bpy.types.Object, PROPERTY, props.CollectionProperty(type=clip))
    setattr(bpy.types.Object, INDEX, props.IntProperty(name="Clip", min=0, options=set()))


def unregister() -> None:
    for name in (PROPERTY, INDEX, PREVIEW):
        delattr(bpy.types.Object, name)


def has_clips(obj: bpy.types.Object | None) -> bool:
    # Merely reading the list would store an empty one.
    return obj is not None and obj.is_property_set(PROPERTY) and len(obj.procanim_clips) > 0


def entries(obj: bpy.types.Object) -> list[bpy.types.PropertyGroup]:
    """Return the clip list's entries, which are valid only until it grows or shrinks.

    An entry's action may have been deleted.
    """
    found = list(obj.procanim_clips) if has_clips(obj) else []
    for entry in found:
        require_supported(entry.format, FORMAT, "its clip list")
    return found


def name_of(entry: bpy.types.PropertyGroup) -> str:
    return (entry.action or entry).name


def entry_of(obj: bpy.types.Object, action: bpy.types.Action) -> bpy.types.PropertyGroup | None:
    return next((entry for entry in entries(obj) if entry.action == action), None)


def add(obj: bpy.types.Object, action: bpy.types.Action) -> bpy.types.PropertyGroup:
    """Return the action's entry, which is new unless it was listed already."""
    rig.require_armature(obj)
    simulation.require_editable(obj)
    if entry := entry_of(obj, action):
        return entry
    entry = obj.procanim_clips.add()
    entry.format, entry.name, entry.action = FORMAT, action.name, action
    return entry


def add_own(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    """List an action that did not come through Import Clips, and so has no known frame rate."""
    is_new = entry_of(obj, action) is None
    add(obj, action)
    if is_new:
        with suppress(InputError):  # Bones that are not found yet are no reason to refuse.
            actions.recover_rate(obj, action)


def replace_action(
    obj: bpy.types.Object, entry: bpy.types.PropertyGroup, action: bpy.types.Action
) -> None:
    """Put a newer import in the old action's place, with its name and users.

    The marks are moved to the same moments at the new frame rate.
    """
    old, entry.action = entry.action, action
    if old is None:
        return
    ratio = actions.own_rate(obj, action) / actions.own_rate(obj, old)
    for mark in entry.marks:
        mark.first, mark.last = (round((end - 1) * ratio) + 1 for end in (mark.first, mark.last))
    name = old.name
    old.user_remap(action)
    bpy.data.actions.remove(old)
    action.name = name
    if obj.animation_data and obj.animation_data.action == action:
        actions.play(obj, action)


def remove(obj: bpy.types.Object, entry: bpy.types.PropertyGroup) -> None:
    """Take an entry off the list. Its action stays in the file."""
    simulation.require_editable(obj)
    if entry.action and not entry.action.library:
        entry.action.use_fake_user = True
    obj.procanim_clips.remove(entries(obj).index(entry))
    obj.procanim_clip_index = max(min(obj.procanim_clip_index, len(obj.procanim_clips) - 1), 0)
    obj.update_tag()


def adopt(obj: bpy.types.Object) -> None:
    """Start an empty list with those of the armature's own actions that are motions.

    They are its active and NLA actions, and the other takes of the FBX file that it came from.
    """
    takes = [action for action in bpy.data.actions if action.name.startswith(f"{obj.name}|")]
    for action in () if has_clips(obj) else [*actions.assigned(obj), *takes]:
        if actions.STAMP in action:  # A bake's result is a clip only if the artist says so.
            continue
        try:
            actions.frames_of(obj, action)
        except InputError:
            continue
        add_own(obj, action)


def add_mark(
    entry: bpy.types.PropertyGroup, word: str, frames: tuple[int, int] | None, holds: bool
) -> None:
    """Add a mark, in place of those of the same word that it covers."""
    for index, old in reversed(list(enumerate(marks_of(entry)))):
        within = old.frames and frames and frames[0] <= old.frames[0] <= old.frames[1] <= frames[1]
        if old.word == word and (frames is None or within):
            entry.marks.remove(index)
    mark = entry.marks.add()
    mark.word, mark.whole, mark.holds = word, frames is None, holds
    mark.first, mark.last = frames or (0, 0)


def marks_of(entry: bpy.types.PropertyGroup) -> list[Mark]:
    return [
        Mark(name_of(entry), m.word, None if m.whole else _ordered(m.first, m.last), m.holds)
        for m in entry.marks
    ]


def _ordered(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def _used(obj: bpy.types.Object) -> list[bpy.types.PropertyGroup]:
    return [entry for entry in entries(obj) if entry.use]


def marks(obj: bpy.types.Object) -> list[Mark]:
    """Return the marks of the clips in use, each clip's in the order in which they were made."""
    return [mark for entry in _used(obj) if entry.action for mark in marks_of(entry)]


def clips(obj: bpy.types.Object, skeleton: Skeleton) -> tuple[list[Clip], dict[str, str]]:
    """Return the clips in use, and by name why any of them cannot be read."""
    found, unread = {}, {}
    for entry in _used(obj):
        if entry.action is None:
            unread[entry.name] = "Its action has been deleted. Import it again, or remove the clip."
            continue
        try:
            clip = actions.read_clip(obj, skeleton, entry.action)
            found[clip.name] = replace(clip, loop=entry.loop, role=entry.role)
        except InputError as error:
            unread[entry.action.name] = sentence(str(error))
    return list(found.values()), unread


def sort(obj: bpy.types.Object, skeleton: Skeleton) -> None:
    """Tell locomotion from the other clips, as a bake does, and show that in the list."""
    fps, read = actions.scene_rate(obj), clips(obj, skeleton)[0]
    grounded = (preparation.trimmed(skeleton, preparation.grounded(skeleton, c, fps)) for c in read)
    verdicts = sorting.sort([sorting.Movement(skeleton, clip, fps) for clip in grounded])
    if simulation.is_kind(obj, "motion") and not simulation.stored_value(obj, "locomotion_only"):
        verdicts = sorting.all_free(verdicts, read)
    show_sorted(obj, verdicts)


def show_sorted(obj: bpy.types.Object, verdicts: Mapping[str, Sequence[str]]) -> None:
    """Keep what each clip was taken for, and why. It is only shown: a bake sorts them anew."""
    for entry in entries(obj):
        entry.taken_for, entry.reason = verdicts.get(name_of(entry), ("", ""))


def notices(obj: bpy.types.Object) -> Iterator[str]:
    """Yield a sentence if some clips have keys that no longer reach a bone.

    Blender does not carry a bone's new name or mode into actions that are not playing.
    """
    used = (entry.action for entry in _used(obj) if entry.action)
    if dead := {a.name: bones for a in used if (bones := actions.dead_keys(obj, a))}:
        (clip, bones), more = next(iter(dead.items())), len(dead) - 1
        others = f" and {more} more" * bool(more)
        yield (
            f"Keys in the clip '{clip}'{others} are ignored: the bone '{bones[0]}' has been "
            "renamed or deleted, or has another rotation mode. Change that back, or import the "
            "clips again."
        )


def describe(obj: bpy.types.Object) -> list[Any]:
    """Return plain values that change when the clips in use, or their marks, do."""
    return [
        [
            *(name_of(entry), entry.loop, entry.action and keys_digest(obj, entry.action)),
            *([entry.role] if entry.role != "auto" else []),
            *([mark.word, mark.frames, mark.holds] for mark in marks_of(entry)),
        ]
        for entry in _used(obj)
    ]


def import_digest(obj: bpy.types.Object, action: bpy.types.Action) -> str:
    """Return a digest of the keys and of what else an artist may add, such as markers."""
    added = len(compat.action_fcurves(action)), len(action.pose_markers), bool(action.asset_data)
    return f"{keys_digest(obj, action)} {added}"


def keys_digest(obj: bpy.types.Object, action: bpy.types.Action) -> str:
    """Return a digest of all in an action that decides the armature's motion."""
    manual = action.use_frame_range and (action.frame_start, action.frame_end)
    timing, curves = repr((action.get(actions.RATE), manual)), channels.curves_of(obj, action)
    if any(curve.modifiers or not curve.keyframe_points for curve in curves.values()):
        return _digest(timing, curves)
    # A library has tens of thousands of curves, and the sidebar asks at every change of the scene.
    each = ((name, c.extrapolation, key_arrays.checksum(c)) for name, c in curves.items())
    stamp = hash((timing, *each))
    if _digests.get(action.session_uid, (None, ""))[0] != stamp:
        _digests[action.session_uid] = stamp, _digest(timing, curves)
    return _digests[action.session_uid][1]


def _digest(timing: str, curves: channels.Curves) -> str:
    digest = hashlib.sha256(timing.encode())
    for (path, index), curve in curves.items():
        keys = key_arrays.read(curve, "co")
        digest.update(f"{path}{index}".encode() + keys.tobytes())
        # With a key on every frame, nothing else about a curve counts.
        if curve.modifiers or not len(keys) or len(keys) <= keys[-1, 0] - keys[0, 0]:
            digest.update(repr(digests.keys_digest(curve)).encode())
    return digest.hexdigest()


def vocabulary(obj: bpy.types.Object) -> list[str]:
    """Return the words that some clip is marked with, in order."""
    return sorted({mark.word for mark in marks(obj) if mark.holds})
