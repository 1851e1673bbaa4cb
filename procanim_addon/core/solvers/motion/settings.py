"""The settings of character motion. Lengths in Graph are those of a grown person, and scale."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...base.errors import InputError
from ...base.settings import COMMON, OBJECTS, Setting, number
from ...characters.skeleton import ROLES, bone_setting
from ...characters.words import demands

SEARCHES = ("local", "horizon", "global")


def demand_text(given: Any) -> str:
    """Return demands as text, given text, Demands, or rows such as (49, 96, "run wave -jump")."""
    if not isinstance(given, str | None):
        try:
            given = "; ".join(map(_demand_line, given))
        except (TypeError, ValueError):
            raise InputError(
                f"annotations cannot be {given!r}. Give text such as '1-48 walk; 49-96 run -jump', "
                "or a list such as [(1, 48, 'walk')]."
            ) from None
    return demands.written(demands.parse(given or ""))


def _demand_line(row: Any) -> str:
    if isinstance(row, str | demands.Demand):
        return str(row)
    first, last, words = row
    return f"{first}-{last} {words if isinstance(words, str) else ' '.join(words)}"


def _fixed(name: str, default: float, tooltip: str, **details: object) -> Setting:
    return number(name, default, tooltip, keyable=False, **details)


# fmt: off
SETTINGS = (
    Setting("path", "object", None,
            "Curve for the character to follow. If empty, it wanders at random, depending on Seed"),
    Setting("ground", OBJECTS, None,
            "Hills or stairs to walk on. If empty, the floor is level, at the armature's origin"),
    _fixed("speed", 0.0,
           "Speed to travel at. At 0 the character reaches the end of an open path on the last "
           "frame, and otherwise walks", unit="m/s", maximum=1000, soft_maximum=6),
    Setting("length", "int", 0,
            "Number of frames after which the motion ends and the character holds still. "
            "0 uses the whole frame range", maximum=1_000_000, soft_maximum=1000, unit="frames"),
    Setting("annotations", "text", "",
            "What the character should do on which frames. A minus forbids a word. "
            "For example: 1-48 walk; 49-96 run wave -jump", group="Demand", as_text=demand_text),
    Setting("transplant", "bool", True,
            "If no clip has all the requested words, combine the arms of one clip with the legs "
            "of another", group="Demand"),
    Setting("search", "enum", "global",
            "How far ahead to plan. Local picks the best next transition, Horizon looks three "
            "seconds ahead, and Global plans the whole motion", group="Steering", choices=SEARCHES),
    _fixed("bend", 1.3,
           "Highest rate of extra turning that may be added to the clips to stay on the path",
           group="Steering", unit="rad/s", maximum=6.0),
    _fixed("stretch", 0.1,
           "Fraction by which strides may be lengthened or shortened to arrive on time",
           group="Steering", maximum=0.3),
    _fixed("lean", 0.7, "How far the body leans into turns. At 1 it is physically balanced",
           group="Steering", maximum=2),
    Setting("plant_feet", "bool", True, "Keep each foot from sliding while it is on the ground",
            group="Steering"),
    Setting("avoid_colliders", "bool", True,
            "Walk round the colliders that stand still in its way, and step onto low ones",
            group="Steering"),
    _fixed("wander_radius", 8.0,
           "How far the character wanders from the armature's origin when it has no path",
           group="Steering", unit="m", minimum=0.01, soft_maximum=50),
    Setting("locomotion_only", "bool", True,
            "Get about only with the clips that walk, run, turn or stand plainly, and keep the "
            "others for when they are asked for. If off, any clip may play", group="Graph"),
    Setting("mirror", "bool", False, "Also use each clip with left and right swapped",
            group="Graph"),
    _fixed("tolerance", 0.03,
           "Largest difference between two slow poses that allows a transition. "
           "Fast poses may differ more", group="Graph", unit="m", maximum=1, soft_maximum=0.1),
    _fixed("bridge_tolerance", 0.4,
           "Largest difference between poses for the few transitions that join gaits, such as "
           "walking and running. 0 makes none", group="Graph", unit="m", maximum=1),
    _fixed("blend", 0.33, "Duration of a transition. Bridges between gaits take longer",
           group="Graph", unit="s", minimum=0.1, maximum=1),
    *(Setting(bone_setting(role), "text", "",
              f"The {role.replace('_', ' ')} bone. Set it only if the wrong one is detected",
              group="Bones", title=role.replace("_", " ").title(), names_bone=True)
      for role in ROLES),
)
# fmt: on

_IDLE = "Has no effect, since character motion is not solved in steps"
#: Those of `COMMON` that it has. Keys have no Look.
OF_COMMON = tuple(
    replace(setting, tooltip=_IDLE, unused=True) if setting.name == "substeps" else setting
    for setting in COMMON
    if setting.group == "Time" or setting.name == "colliders"
)
