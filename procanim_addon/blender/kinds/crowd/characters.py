"""A crowd's characters: their armatures, their meshes and their pose tables."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.characters import locomotion, repertoire
from ....core.characters.repertoire import Repertoire, vocabulary
from ....core.characters.skeleton import ROLES, bone_setting
from ...base import units
from ...base.digests import bulk, digest
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...characters import actions, library, rig
from ...sampling.mesh_proxy import in_edit_mode
from ...scene import simulation

_REMEMBERED, _WORDS_LISTED = 16, 40
#: By a digest of all that they are made from, since Live and wedges ask for the same ones often.
_tables: dict[str, Repertoire] = {}


def armatures(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armatures that a crowd's Character names."""
    members = simulation.objects_of(obj, "character")
    return list(dict.fromkeys(each for member in members for each in armatures_in(member)))


def armatures_in(member: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armatures that an object stands for: a skin's own, or those that it instances.

    File > Link brings a character in as such an instance of its collection.
    """
    if member.instance_type == "COLLECTION" and member.instance_collection:
        inside = member.instance_collection.all_objects
        return [each for each in inside if each.type == "ARMATURE"]
    return list(filter(None, [member if member.type == "ARMATURE" else member.find_armature()]))


def _unlisted(armature: bpy.types.Object) -> list[bpy.types.Action]:
    """Return the clips of an armature that has no list of them: its active and NLA actions."""
    assigned = [] if library.has_clips(armature) else actions.assigned(armature)
    return [action for action in dict.fromkeys(assigned) if actions.STAMP not in action]


def _clip_names(armature: bpy.types.Object) -> list[str]:
    listed = (entry.action for entry in library.entries(armature) if entry.use and entry.action)
    return [action.name for action in (*listed, *_unlisted(armature))]


def words(obj: bpy.types.Object) -> list[str]:
    """Return the words that some character of a crowd knows."""
    known = (vocabulary.words(_clip_names(each), library.marks(each)) for each in armatures(obj))
    return sorted(set().union(*known))


def _describe(armature: bpy.types.Object) -> list[Any]:
    bones = armature.data.bones
    return [
        [(bone.name, bone.parent and bone.parent.name, bone.use_deform) for bone in bones],
        (bulk(bones, "matrix_local", 16), bulk(bones, "tail_local", 3)),
        [(b.use_connect, b.use_inherit_rotation, b.use_local_location) for b in bones],
        armature.pose and [bone.rotation_mode for bone in armature.pose.bones],
        [[round(value, 5) for value in row] for row in world_matrix(armature).to_3x3()],
        (rig.overrides_of(armature), units.of(armature), actions.scene_rate(armature)),
        library.describe(armature),
        [(action.name, library.keys_digest(armature, action)) for action in _unlisted(armature)],
    ]


def describe(obj: bpy.types.Object) -> list[Any]:
    """Return plain values of all about its characters that goes into a crowd's job."""
    return [_describe(armature) for armature in armatures(obj)]


def repertoires(obj: bpy.types.Object) -> list[Repertoire]:
    """Return each character's pose table, or raise InputError."""
    settings, found = simulation.stored(obj), armatures(obj)
    if not found:
        fault = f"'{settings.character.name}' has no armature" if settings.character else "is empty"
        raise InputError(
            f"its Character {fault}. Choose an armature with clips, or a collection of them."
        )
    word, fps = settings.word.strip(), simulation.frame_rate(scene_of(obj))
    if word and vocabulary.spelt(word) not in (known := words(obj)):
        listed = ", ".join(known[:_WORDS_LISTED]) + ", and more" * (len(known) > _WORDS_LISTED)
        raise InputError(
            f"no character knows the word '{word}'. Choose from: {listed}. Or give a character a "
            "clip with that name, or mark the word on one."
        )
    tables = []
    for armature in found:
        key = digest([_describe(armature), word, fps, settings.size])
        with _blaming(armature):
            if in_edit_mode(armature):
                raise InputError("is in Edit Mode. Leave that first.")
            if key not in _tables:
                _tables[key] = _repertoire(armature, fps, settings.size, word)
        _tables[key] = _tables.pop(key)  # The latest to be used are kept.
        tables.append(_tables[key])
    for key in list(_tables)[:-_REMEMBERED]:
        del _tables[key]
    return tables


@contextmanager
def _blaming(armature: bpy.types.Object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        joint = "" if str(error).startswith(("has ", "is ")) else "cannot be used: "
        message = f"its character '{armature.name}' {joint}{error}"
        names_bones = any(bone_setting(role) in str(error) for role in ROLES)
        if names_bones and not simulation.is_kind(armature, "motion"):
            message += " To get those settings, select the armature and click Add Motion."
        raise InputError(message) from None


def _repertoire(armature: bpy.types.Object, fps: float, size: float, word: str) -> Repertoire:
    skeleton = rig.skeleton_of(armature)
    clips, unread = library.clips(armature, skeleton)
    for action in _unlisted(armature):
        try:
            clips.append(actions.read_clip(armature, skeleton, action))
        except InputError as error:
            unread[action.name] = str(error)
    if not clips:
        why = "".join(f" ('{name}': {why})" for name, why in list(unread.items())[:1])
        raise InputError(
            f"has no gait, since it has no clips{why}. Select it, and use Import Clips to give it "
            "a walk cycle."
        )
    found = locomotion.of(skeleton, clips, actions.scene_rate(armature))
    return repertoire.build(skeleton, found, library.marks(armature), fps, size, word)


def static(obj: bpy.types.Object) -> Arrays:
    """Return the pose tables as a job's arrays."""
    arrays: Arrays = {}
    for index, table in enumerate(repertoires(obj) if simulation.stored(obj).character else ()):
        arrays |= table.arrays(index)
    return arrays


def notices(obj: bpy.types.Object) -> list[str]:
    """Return a sentence if some characters do not know the crowd's word."""
    word = vocabulary.spelt(simulation.stored(obj).word)
    ignorant = [
        f"'{each.name}'"
        for each in (armatures(obj) if word else ())
        if word not in vocabulary.words(_clip_names(each), library.marks(each))
    ]
    if not ignorant:
        return []
    return [f"Agents who play {', '.join(ignorant)} do not know the word '{word}', and ignore it."]
