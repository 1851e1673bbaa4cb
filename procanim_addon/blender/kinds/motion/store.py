"""What an armature stores for character motion beside its settings and its clips."""

from __future__ import annotations

from typing import Any

import bpy
from bpy import props

from ....core.base.errors import InputError, unknown
from ....core.base.settings import LAST_FRAME, Setting
from ....core.solvers.motion.request import CONSTRAINTS, LIMBS, PARTS
from ...characters import library
from ...scene import properties, simulation
from . import demand_rows

KIND = "motion"
PROPERTY = "procanim_motion"
#: Train's last answer, as JSON. It belongs to the clips, and so outlasts the simulation.
GUESSES = "procanim_guesses"


def _frame(name: str, tooltip: str, title: str = "") -> Setting:
    return Setting(name, "int", 1, tooltip, minimum=-LAST_FRAME, maximum=LAST_FRAME, title=title)


# fmt: off
#: The plain values of a constraint. It also has a `name`, a `target` and a `clip`.
CONSTRAINT = {setting.name: setting for setting in (
    Setting("kind", "enum", "position",
            "What to set: the root's position, its heading, both, a pose, or a limb's position",
            choices=CONSTRAINTS),
    _frame("frame", "Frame of the scene at which the constraint must be met"),
    Setting("limb", "enum", "right_hand", "Body part that must reach the target", choices=LIMBS),
    _frame("clip_frame", "The frame of that clip to show"),
    Setting("use", "bool", True, "Use this constraint in the bake"),
)}
#: Likewise of a transplant, which also has a `base` and a `donor`.
TRANSPLANT = {setting.name: setting for setting in (
    Setting("part", "enum", "arms", "Body part to take from the donor clip", choices=PARTS),
    Setting("whole", "bool", True, "Use all frames of the donor clip", title="Whole Clip"),
    _frame("first", "The first frame of the donor to use"),
    _frame("last", "The last frame of the donor to use"),
)}
# fmt: on


def _clip(name: str, description: str) -> Any:
    def is_clip(row: bpy.types.PropertyGroup, action: bpy.types.Action) -> bool:
        return action in clip_actions(row.id_data)

    return props.PointerProperty(
        type=bpy.types.Action, name=name, description=description, poll=is_clip
    )


def register() -> None:
    constraint = properties.plain_group(
        "ProcAnimMotionConstraint",
        CONSTRAINT,
        target=props.PointerProperty(
            type=bpy.types.Object,
            name="Target",
            description="Object that gives the position or direction, at the constraint's frame",
            poll=lambda row, target: target != row.id_data,
        ),
        clip=_clip("Clip", "Clip that the pose is taken from"),
    )
    transplant = properties.plain_group(
        "ProcAnimMotionTransplant",
        TRANSPLANT,
        base=_clip("Base", "Clip that the legs are taken from"),
        donor=_clip("Donor", "Clip that the body part is taken from"),
    )
    motion = properties.plain_group(
        "ProcAnimMotion",
        {},
        constraints=props.CollectionProperty(type=constraint),
        transplants=props.CollectionProperty(type=transplant),
        result=props.PointerProperty(type=bpy.types.Action, description="The last bake's action"),
        before=props.PointerProperty(type=bpy.types.Action, description="What played before that"),
        before_slot=props.IntProperty(options=set()),
        before_pose=props.StringProperty(description="The bones' channels before that, as JSON"),
        **demand_rows.views(),
    )
    setattr(bpy.types.Object, PROPERTY, props.PointerProperty(type=motion))
    setattr(bpy.types.Object, GUESSES, props.StringProperty(options={"HIDDEN"}))


def unregister() -> None:
    for name in (PROPERTY, GUESSES):
        delattr(bpy.types.Object, name)


def has_motion(obj: bpy.types.Object | None) -> bool:
    return simulation.is_kind(obj, KIND)


def stored(obj: bpy.types.Object) -> bpy.types.PropertyGroup:
    return getattr(obj, PROPERTY)


def clip_actions(obj: bpy.types.Object, in_use: bool = False) -> list[bpy.types.Action]:
    return [row.action for row in library.entries(obj) if row.action and (row.use or not in_use)]


def clip_named(obj: bpy.types.Object, clip: Any) -> bpy.types.Action:
    """Return one of the armature's clips, given as an action or by its name."""
    known = {action.name: action for action in clip_actions(obj)}
    name = clip.name if isinstance(clip, bpy.types.Action) else clip
    if not isinstance(name, str) or name not in known:
        raise unknown("clip", str(name), known)
    return known[name]


def require_clip(obj: bpy.types.Object, action: bpy.types.Action | None, asker: str) -> str:
    """Return the name of the clip that a constraint or a transplant points to, or raise."""
    if action is None:
        raise InputError(f"{asker} lacks a clip. Choose one, or remove it.")
    if action not in clip_actions(obj, in_use=True):
        raise InputError(
            f"{asker} needs '{action.name}', which is not among the clips in use. "
            "Put that back in use, or choose another."
        )
    return action.name


def require_frames(action: bpy.types.Action, asker: str, *frames: int) -> None:
    """Raise InputError unless the action has all these frames."""
    first, last = (round(end) for end in action.frame_range)
    for frame in frames:
        if not first <= frame <= last:
            raise InputError(
                f"{asker} asks for frame {frame} of '{action.name}', which runs from {first} to "
                f"{last}. Choose one of those."
            )
