"""The flock's settings, and the checks that span several of them."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import LOOK, Setting, Values, number
from ...physics.gas_wind import settings as gas
from .layout import BOUNDS_MODES, POINT, WEIGHTS

BUILT_IN_MODELS = ("cone", "sphere", "cube", "bird", "fish")
_ANIMATED_MODEL = ("model", "bird", "fish", "object", "collection")
_OWN_MODEL = ("model", "object", "collection")
_WEIGHT: Values = {"soft_maximum": 5}
_GAIN: Values = {"group": "Advanced", "maximum": 1e6, "soft_maximum": 100}

# fmt: off
SETTINGS = (
    Setting("count", "int", 1000, "Number of boids", minimum=1, soft_maximum=200_000),
    Setting("leader", "object", None, "The animated object that the flock follows, if any"),
    number("avoidance", 1.0, "Weight of keeping clear of neighbours; more makes a looser flock",
           **_WEIGHT),
    number("alignment", 1.0, "Weight of matching neighbours' velocity; more makes smooth streams",
           **_WEIGHT),
    number("cohesion", 1.0, "Weight of moving to the neighbours' centre; more makes clumps",
           **_WEIGHT),
    number("follow", 1.0, "Weight of following the leader; more keeps the flock close to it",
           **_WEIGHT),
    number("range", 2.0, "How far a boid sees its neighbours", unit="m", minimum=1e-4,
           maximum=1e6, soft_maximum=20),
    number("max_speed", 10.0, "No boid flies faster", unit="m/s", minimum=1e-4, maximum=1e6,
           soft_maximum=50),

    number("trail", 0.0, "Each boid follows where the leader was up to this long ago: a streamer",
           group="Flight", unit="s", maximum=600, soft_maximum=10, keyable=False,
           needs=("leader",)),
    number("min_speed", 0.0, "No boid flies slower; near the top speed for birds", group="Flight",
           unit="m/s", maximum=1e6, soft_maximum=50),
    number("max_force", 60.0, "The most that any one rule can pull", group="Flight", unit="N",
           soft_maximum=200),
    number("max_turn_rate", 0.0, "The fastest that a boid changes course; 0 for no limit",
           group="Flight", unit="rad/s", maximum=1000, soft_maximum=4 * math.pi),
    number("banking", 1.0, "How far boids roll into turns; 1 is a bird's, 0 stays level",
           group="Flight", maximum=100, soft_maximum=4),
    number("wander", 0.0, "Strength of aimless steering, as a share of the maximum force",
           group="Flight", maximum=100, soft_maximum=1),
    number("wander_time", 4.0, "How long one swing of wandering takes", group="Flight", unit="s",
           minimum=0.01, soft_maximum=20, needs=("wander",)),
    number("wander_size", 0.0, "Boids within about this distance wander together; 0 for each alone",
           group="Flight", unit="m", soft_maximum=100, needs=("wander",)),

    Setting("max_neighbors", "int", 7, "A boid heeds only this many nearest; 0 heeds all in range",
            group="Senses", maximum=256, soft_maximum=30),
    number("field_of_view", 2 * math.pi, "A boid ignores neighbours outside this angle ahead",
           group="Senses", unit="rad", minimum=0.01, maximum=2 * math.pi, title="Field of View"),

    number("spawn_radius", 5.0, "Boids start in a ball this large round the flock object",
           group="Start", unit="m", maximum=1e7, soft_maximum=100, keyable=False),
    number("spawn_flatness", 1.0, "Height of the starting ball as a share of its width",
           group="Start", maximum=1, keyable=False, title="Spawn Height"),
    number("spawn_speed", 1.0, "Starting speed in a random direction, added to the leader's",
           group="Start", unit="m/s", maximum=1e6, soft_maximum=20, keyable=False),

    number("roost_radius", 0.0,
           "Boids fly freely within this level distance of the leader; 0 follows it closely",
           group="Roost and Bounds", unit="m", soft_maximum=200),
    number("roost_height", 4.0, "Height of the layer about the leader in which boids fly freely",
           group="Roost and Bounds", unit="m", soft_maximum=100, needs=("roost_radius",)),
    Setting("bounds", "object", None, "Boids stay in this object's world-aligned bounding box",
            group="Roost and Bounds"),
    Setting("bounds_mode", "enum", "force",
            "At the box, boids steer away, bounce, or wrap round to the other side",
            group="Roost and Bounds", choices=BOUNDS_MODES, needs=("bounds",)),
    number("bounds_margin", 3.0, "How far from a wall boids begin to steer away",
           group="Roost and Bounds", unit="m", minimum=1e-3, soft_maximum=20, needs=("bounds",)),

    number("look_ahead", 1.0, "Boids steer round a collider that they would meet this soon",
           group="Obstacles", unit="s", maximum=600, soft_maximum=4),
    number("clearance", 0.4, "The room that boids try to leave between them and a collider",
           group="Obstacles", unit="m", maximum=1e6, soft_maximum=5),
    number("body_radius", 0.1, "No collider comes nearer to a boid's centre", group="Obstacles",
           unit="m", maximum=1e4, soft_maximum=1),

    Setting("predators", "collection", None, "Boids flee from every object in this collection",
            group="Predators"),
    number("fear", 2.0, "Strength of fleeing at point blank, as a share of the maximum force",
           group="Predators", maximum=100, soft_maximum=5, needs=("predators",)),
    number("fear_radius", 5.0, "How near a predator must be to be fled", group="Predators",
           unit="m", minimum=1e-4, soft_maximum=50, needs=("predators",)),
    number("startle_roll", 0.0,
           "Boids near a predator roll this far and neighbours copy it, which sends out dark bands",
           group="Predators", unit="rad", maximum=math.pi / 2, needs=("predators",)),

    *gas.SETTINGS,
    number("gas_fright", 1.5, "How fast boids bolt from a sudden blast, as a share of Max Speed",
           **gas.WITH_GAS, maximum=100, soft_maximum=4, title="Fright"),
    number("gas_recovery", 1.0, "How long a boid is carried on after a gust has passed",
           **gas.WITH_GAS, unit="s", minimum=0.01, maximum=600, soft_maximum=4, title="Recovery"),

    number("mass", 1.0, "Heavier boids answer every force more slowly", group="Advanced",
           unit="kg", minimum=1e-4, soft_maximum=10),
    number("follow_time", 1.0, "Time in which a boid means to reach the leader", group="Advanced",
           unit="s", minimum=1e-3, soft_maximum=10),
    number("avoidance_gain", 6.0, "Force for a neighbour one metre away", unit="N·m", **_GAIN),
    number("alignment_gain", 12.0, "Force for a difference in velocity", unit="N·s/m", **_GAIN),
    number("cohesion_gain", 8.0, "Force for distance from the neighbours' centre", unit="N/m",
           **_GAIN),
    number("follow_gain", 6.0, "Force for a difference from the velocity that reaches the leader",
           unit="N·s/m", **_GAIN),

    Setting("model", "enum", "cone", "What each boid is drawn as", group=LOOK,
            choices=(*BUILT_IN_MODELS, "object", "collection")),
    Setting("model_object", "object", None, "The boid's model, with its children and animation",
            group=LOOK, title="Object", needs=("model", "object")),
    Setting("model_collection", "collection", None, "Each boid is one of these models, at random",
            group=LOOK, title="Collection", needs=("model", "collection")),
    Setting("forward_axis", "enum", "-y", "The way that the model faces as it stands in the scene",
            group=LOOK, choices=("x", "y", "z", "-x", "-y", "-z"), needs=_OWN_MODEL),
    Setting("poses", "int", 24, "Poses sampled from one cycle of an animated model", group=LOOK,
            minimum=1, maximum=256, needs=_OWN_MODEL),
    Setting("cycle_frames", "int", 0, "Length of the model's cycle; 0 takes that of its keys",
            group=LOOK, unit="frames", maximum=100_000, soft_maximum=100, needs=_OWN_MODEL),
    Setting("material", "material", None, "Material of the built-in models", group=LOOK,
            needs=("model", *BUILT_IN_MODELS)),
    number("scale", 1.0, "Size of the model; the built-in ones are 0.4 m at 1", group=LOOK,
           maximum=1e6, soft_maximum=10),
    number("scale_random", 0.2, "How much boids differ in size, as a share", group=LOOK,
           maximum=1),
    number("flap_speed", 1.0, "Speed of an animated model's cycle; 1 is its own pace", group=LOOK,
           maximum=100, soft_maximum=4, keyable=False, needs=_ANIMATED_MODEL),
    number("flap_random", 0.2, "How much boids differ in pace, as a share", group=LOOK, maximum=1,
           keyable=False, needs=_ANIMATED_MODEL),
    Setting("realize", "bool", False,
            "Join all boids into one mesh: faster to draw for light models, but takes more memory",
            group=LOOK, title="One Mesh"),
)
# fmt: on

#: Two state tables, the senses, the sort, a checkpoint's copy and two frames in flight.
_MEMORY_A_BOID = 372
_CHECKPOINT_A_BOID = 60


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Bytes of memory and of disk that a bake takes."""
    count = job.settings["count"]
    disk = count * (frames * POINT.itemsize + 2 * _CHECKPOINT_A_BOID)
    return count * _MEMORY_A_BOID, disk


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    inputs.refuse(
        sum(inputs.setting(rule) for rule in WEIGHTS) <= 0,
        "all four weights are zero{when}. Raise avoidance, alignment, cohesion or follow.",
    )
    inputs.refuse(
        inputs.setting("min_speed") > inputs.setting("max_speed"),
        "min_speed is above max_speed{when}. Lower the first or raise the second.",
    )
    if "bounds" in inputs.arrays:
        box = inputs.arrays["bounds"]
        inputs.refuse(
            np.any(box[:, 1] - box[:, 0] < 1e-4, axis=1),
            "the bounds object is flat{when}. Give it a size along X, Y and Z.",
        )
