"""The crowd's settings."""

from __future__ import annotations

import math

from ...base.settings import LOOK, OBJECTS, Setting, Values, number
from ...physics.gas_wind import settings as gas
from . import words

_SPEED: Values = {"group": "Walking", "unit": "m/s", "maximum": 100, "soft_maximum": 10}
_SPEED["keyable"] = False  # A key of 0 would mean the character's own speed, and not a halt.
_BODY: Values = {"group": "Bodies", "keyable": False}

# fmt: off
SETTINGS = (
    Setting("count", "int", 100, "Number of agents", minimum=1, soft_maximum=10_000),
    Setting("character", OBJECTS, None,
            "Armature with clips, or a collection of them. Each agent plays one at random"),
    Setting("spawn", OBJECTS, None,
            "Where the agents start: a mesh as an area, an empty, or a collection of them. "
            "If empty, they start around the crowd object", title="Start Area"),
    Setting("goal", OBJECTS, None,
            "Where the agents go: a mesh as an area, an empty, or a collection of them"),
    Setting("leader", "object", None, "Animated object that the agents follow, in place of a goal"),
    Setting("ground", OBJECTS, None,
            "Object or collection that the agents walk on. If empty, the ground is level"),

    number("speed", 0.0, "Speed at which agents like to go. 0 uses the character's walk", **_SPEED),
    number("pace", 1.0,
           "Multiplies Speed. Key it to 0 to halt the crowd, or above 1 to make it hurry",
           group="Walking", maximum=20, soft_maximum=4),
    number("run_speed", 0.0,
           "Speed at which agents flee, or catch up with the leader. "
           "0 uses the character's fastest gait", **_SPEED),
    number("speed_random", 0.15, "How much agents vary in pace, as a fraction", group="Walking",
           maximum=0.9, keyable=False),
    number("enter_time", 0.0,
           "Agents enter one by one over this time, as room comes free. "
           "At 0, all are there from the start", group="Walking", unit="s", maximum=1e5,
           soft_maximum=60, keyable=False),

    Setting("goal_choice", "enum", "nearest",
            "Which of several goals each agent takes. "
            "With Nearest, one that starts on a goal crosses to the opposite one",
            choices=("nearest", "random", "farthest"), group="Routes", keyable=False),
    number("max_step", 0.4, "Highest kerb or stair that an agent of size 1 steps up or down",
           group="Routes", unit="m", minimum=0.01, maximum=100, soft_maximum=1, keyable=False),
    number("max_slope", math.radians(40), "Agents keep off slopes that are steeper than this",
           group="Routes", unit="rad", minimum=math.radians(1), maximum=math.radians(80),
           keyable=False),

    number("size", 1.0, "Size of the agents, as a multiple of the character's", **_BODY,
           minimum=0.01, maximum=100, soft_maximum=2),
    number("size_random", 0.07, "How much agents vary in size, as a fraction", **_BODY,
           maximum=0.9, soft_maximum=0.3),
    number("radius", 0.0,
           "Half the width of an agent of size 1. 0 measures the character", **_BODY, unit="m",
           maximum=100, soft_maximum=1),
    number("color_variation", 0.6,
           "How much agents vary in colour. The character's own materials are not changed",
           group=LOOK, maximum=1),

    number("personal_space", 0.2,
           "Gap that agents keep from each other where there is room", group="Avoidance",
           unit="m", maximum=100, soft_maximum=1),
    number("look_ahead", 3.0, "Agents step aside if they would meet within this time",
           group="Avoidance", unit="s", minimum=0.5, maximum=10),
    Setting("together", "bool", True,
            "Avoid the scene's other crowds, and bake together with them. "
            "Turn it off to set this one apart", group="Avoidance", title="Meet Others"),

    *words.SETTINGS,

    Setting("predators", "collection", None, "Agents flee from every object in this collection",
            group="Fear"),
    number("fear_radius", 6.0, "Agents flee from predators within this distance", group="Fear",
           unit="m", minimum=1e-3, maximum=1e5, soft_maximum=50, needs=("predators",)),
    Setting("gas", "object", None, "Explosion from whose blast the agents flee", group="Fear",
            title="Explosion"),
    number("gas_strength", 1.0, "Multiplies the explosion's shock. Higher values frighten agents "
           "who are farther away", **gas.WITH_GAS | {"group": "Fear"}, maximum=1000,
           soft_maximum=4, title="Strength"),
    number("calm_time", 4.0, "Time after a fright in which an agent calms down and goes on",
           group="Fear", unit="s", minimum=0.01, maximum=3600, soft_maximum=20),
)
# fmt: on
