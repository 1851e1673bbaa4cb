"""The generated characters as armatures, with their clips and words."""

from __future__ import annotations

import bpy

from ...core.base.errors import unknown
from ...core.characters import generated
from ...core.characters.generated import horse
from . import actions, library, mannequin, rig

FIGURES = {"person": generated, "horse": horse}


def add(figure: str, collection: bpy.types.Collection) -> bpy.types.Object:
    """Add one of `FIGURES` at the origin with its mannequin, and return the armature."""
    if figure not in FIGURES:
        raise unknown("figure", figure, FIGURES)
    obj = bpy.data.objects.new(figure.title(), bpy.data.armatures.new(figure.title()))
    collection.objects.link(obj)
    give(obj, figure)
    mannequin.add(obj)
    return obj


def give(obj: bpy.types.Object, figure: str = "person") -> None:
    """Give an armature with no bones a generated skeleton and its clips."""
    source, fps = FIGURES[figure], actions.scene_rate(obj)
    skeleton, marks = source.figure(), source.marks(fps)
    rig.give_bones(obj, skeleton)
    obj.data.display_type = "STICK"
    for clip in source.clips(fps):
        action = actions.write_action(obj, skeleton, clip.name, clip.root, clip.rotations, 1)
        action[actions.RATE] = float(fps)
        entry = library.add(obj, action)
        entry.loop = clip.loop
        for mark in (mark for mark in marks if mark.clip == clip.name):
            library.add_mark(entry, mark.word, mark.frames, mark.holds)
