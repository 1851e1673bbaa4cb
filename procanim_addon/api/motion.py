"""Character motion: its constraints, transplants and words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy

from ..blender.base.scenes import scene_of
from ..blender.characters import mannequin
from ..blender.kinds.motion import constraints as _constraints
from ..blender.kinds.motion import result, store, training
from ..blender.kinds.motion import transplants as _transplants
from ..blender.kinds.motion.training import Guesses, Ranges
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, object_of
from ..core.base.errors import InputError, about, unknown
from ..core.base.progress import Notifier, say
from ..core.base.settings import Values, number, vector
from ..core.runtime.runs import run_to_end
from ..core.solvers.motion.report import Report
from ..core.solvers.motion.request import Transplant

ClipName: TypeAlias = bpy.types.Action | str

_LOCATION = vector("location", (0, 0, 0), "Of the empty, in the world")
_HEADING = number("heading", 0.0, "From +X toward +Y", unit="rad", minimum=-7, maximum=7)


@dataclass(frozen=True)
class MotionConstraint:
    """A constraint as it stood when it was asked for. `update_constraint` changes it."""

    name: str
    kind: str
    frame: int
    target: bpy.types.Object | None
    limb: str
    clip: str | None
    clip_frame: int
    use: bool


def _armature(target: Target) -> bpy.types.Object:
    obj = object_of(target)
    if obj.type != "ARMATURE":
        raise InputError(f"'{obj.name}': it is not an armature. Give the one that holds the clips.")
    return obj


def _character(target: Target, to_edit: bool = False) -> bpy.types.Object:
    obj = object_of(target)
    with about(obj.name):
        if not store.has_motion(obj):
            raise InputError("it has no character motion. Add that to an armature first.")
        if to_edit:
            simulation.require_editable(obj)
    return obj


def _described(row: bpy.types.PropertyGroup) -> MotionConstraint:
    plain = {name: getattr(row, name) for name in ("name", "target", *store.CONSTRAINT)}
    return MotionConstraint(clip=row.clip.name if row.clip else None, **plain)


def _index(obj: bpy.types.Object, which: MotionConstraint | str | int) -> int:
    names = _constraints.rows(obj).keys()
    if isinstance(which, int) and -len(names) <= which < len(names):
        return which % len(names)
    name = str(getattr(which, "name", which))
    if name not in names:
        raise unknown("constraint", name, names)
    return names.index(name)


def _require_pose(values: Values, row: bpy.types.PropertyGroup | None = None) -> None:
    kind, clip = (values.get(name, getattr(row, name, None)) for name in ("kind", "clip"))
    if kind == "pose":
        if clip is None:
            raise InputError("a pose constraint needs a clip. Give clip and clip_frame.")
        if "clip" in values:
            values.setdefault("clip_frame", round(clip.frame_range[0]))
        frame = values["clip_frame"] if "clip_frame" in values else getattr(row, "clip_frame", 1)
        store.require_frames(clip, "the constraint", frame)


def add_constraint(
    obj: Target,
    kind: str,
    frame: int,
    target: Target | None = None,
    location: Sequence[float] | None = None,
    heading: float | str | None = None,
    **settings: Any,
) -> MotionConstraint:
    """Ask for a "position", "heading", "placement" (both), "pose" or "limb" at a frame.

    With no `target`, an empty is made at `location`, by default the 3D cursor, and its arrow points
    along `heading`. `settings` are `name`, `use`, `limb`, and for a pose `clip` and `clip_frame`.
    """
    found = _character(obj, to_edit=True)
    with about(found.name):
        given = {"kind": kind, "frame": frame, "target": target} | settings
        values = _constraints.checked(found, given)
        _require_pose(values)
        makes_empty = values["kind"] != "pose" and values["target"] is None
        if not makes_empty and (location is not None or heading is not None):
            raise InputError("location and heading are for a new empty. Leave them out.")
        cursor = scene_of(found).cursor.location
        position = cursor if location is None else _LOCATION.checked(location)
        angle = -math.pi / 2 if heading is None else _HEADING.checked(heading)
    row = _constraints.add(found, values)
    if makes_empty:
        _constraints.give_empty(row, position, angle)
    return _described(row)


def constraints(obj: Target) -> list[MotionConstraint]:
    """Return a character's constraints, in the order in which they were added."""
    return list(map(_described, _constraints.rows(_character(obj))))


def update_constraint(obj: Target, which: MotionConstraint | str | int, **settings: Any) -> None:
    """Change a constraint, given as itself, its name or its index.

    If one setting is refused, none is changed.
    """
    found = _character(obj, to_edit=True)
    with about(found.name):
        row = _constraints.rows(found)[_index(found, which)]
        values = _constraints.checked(found, settings, row)
        _require_pose(values, row)
    _constraints.change(row, values)


def remove_constraint(obj: Target, which: MotionConstraint | str | int) -> None:
    """Remove a constraint, and the empty made for it unless that has keys or another use."""
    found = _character(obj, to_edit=True)
    with about(found.name):
        _constraints.remove(found, _index(found, which))


def add_transplant(
    obj: Target,
    base: ClipName,
    donor: ClipName,
    part: str = "arms",
    frames: tuple[int, int] | None = None,
) -> Transplant:
    """Put the "arms", "left_arm", "right_arm" or "upper_body" of `donor` on the rest of `base`.

    `frames` are the donor's. The bake judges the new clip, and uses it if it looks real.
    """
    found = _character(obj, to_edit=True)
    with about(found.name):
        return _transplants.of(_transplants.add(found, base, donor, part, frames))


def transplants(obj: Target) -> list[Transplant]:
    """Return the transplants that were asked for.

    `motion_report` has the verdicts on them, and those that a demand added.
    """
    return list(map(_transplants.of, _transplants.rows(_character(obj))))


def remove_transplant(obj: Target, which: Transplant | int) -> None:
    """Remove a transplant, given as itself or by its index."""
    found = _character(obj, to_edit=True)
    known = transplants(found)
    if isinstance(which, int) and -len(known) <= which < len(known):
        index = which % len(known)
    elif isinstance(which, Transplant) and which in known:
        index = known.index(which)
    else:
        raise InputError(f"'{found.name}': it has no transplant {which!r}. See `transplants`.")
    _transplants.rows(found).remove(index)
    found.update_tag()


def motion_report(obj: Target) -> Report:
    """Return the last bake's error on each thing that was asked, and what it left out."""
    found = _character(obj)
    with about(found.name):
        if (report := result.report(found)) is None:
            raise InputError("it is not baked. Bake it first.")
    return report


def train(obj: Target, notify: Notifier = say) -> Ranges:
    """Guess every clip's words from the marks, and block. It needs clips, but no motion or bake.

    Returns {clip: {word: [(first, last), ...]}}, which the armature also keeps for `guesses`.
    """
    found = _armature(obj)
    run_to_end(training.TrainRun(found))
    made = training.guesses(found)
    assert made is not None
    for notice in made.notices:
        notify(f"'{found.name}': {notice}")
    return made.ranges


def guesses(obj: Target) -> Guesses | None:
    """Return the last `train`'s `ranges` and `notices`, and whether they are `stale`.

    Before any training it returns None.
    """
    return training.guesses(_armature(obj))


def add_mannequin(obj: Target) -> bpy.types.Object:
    """Give an armature a plain figure that renders, and return that."""
    found = _armature(obj)
    with about(found.name):
        return mannequin.add(found)
