"""The flock's settings, and the checks that span several of them."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import LOOK, OBJECTS, Setting, Values, number
from ...physics import field_settings
from ...physics.gas_wind import settings as gas
from ...physics.goals import layout as goal
from ...physics.ground import layout as ground
from ...physics.guides import layout as guides
from .herd import room
from .looping import timing
from .perching import layout as perch
from .records import BIRD_POINT, BOUNDS_MODES, HERD_POINT, POINT, WEIGHTS

BUILT_IN_MODELS = ("cone", "sphere", "cube", "bird", "fish")
_ANIMATED_MODEL = ("model", "bird", "fish", "pigeon", "object", "collection")
_OWN_MODEL = ("model", "object", "collection")
_LANDED = "Ground and Perch"
_WEIGHT: Values = {"soft_maximum": 5}
_GAIN: Values = {"group": "Advanced", "maximum": 1e6, "soft_maximum": 100}

# fmt: off
SETTINGS = (
    Setting("count", "int", 1000, "Number of boids", minimum=1, soft_maximum=200_000),
    Setting("leader", "object", None, "Animated object for the flock to follow. It is optional"),
    number("avoidance", 1.0,
           "How much boids keep away from their neighbours. Higher values make a looser flock",
           **_WEIGHT, title="Separation"),
    number("alignment", 1.0,
           "How much boids match their neighbours' velocity. Higher values make smooth streams",
           **_WEIGHT),
    number("cohesion", 1.0,
           "How much boids move toward the centre of their neighbours. Higher values make clumps",
           **_WEIGHT),
    number("follow", 1.0,
           "How much boids follow the leader. Higher values keep the flock closer to it",
           **_WEIGHT, title="Follow Leader"),
    number("range", 2.0, "Distance within which a boid sees its neighbours", unit="m", minimum=1e-4,
           maximum=1e6, soft_maximum=20),
    number("max_speed", 10.0, "Highest speed at which a boid flies", unit="m/s", minimum=1e-4,
           maximum=1e6, soft_maximum=50),

    number("trail", 0.0,
           "Each boid follows an earlier position of the leader, up to this long ago. "
           "This stretches the flock along the leader's path", group="Flight", unit="s",
           maximum=600, soft_maximum=10, keyable=False, needs=("leader",)),
    number("min_speed", 0.0,
           "Lowest speed at which a boid flies. For birds, set it close to Max Speed",
           group="Flight", unit="m/s", maximum=1e6, soft_maximum=50),
    number("max_force", 60.0, "Largest force that any one steering rule can apply", group="Flight",
           unit="N", soft_maximum=200),
    number("max_turn_rate", 0.0, "Highest rate at which a boid can turn. 0 means no limit",
           group="Flight", unit="rad/s", maximum=1000, soft_maximum=4 * math.pi,
           title="Max Angular Velocity"),
    number("banking", 1.0,
           "How much boids roll into turns. 1 is natural for a bird, and 0 keeps them level",
           group="Flight", maximum=100, soft_maximum=4),
    number("wander", 0.0, "Strength of random steering, as a fraction of Max Force", group="Flight",
           maximum=100, soft_maximum=1),
    number("wander_time", 4.0, "Time over which the random steering changes direction",
           group="Flight", unit="s", minimum=0.01, soft_maximum=20, needs=("wander",)),
    number("wander_size", 0.0,
           "Boids within about this distance wander together. At 0, each boid wanders alone",
           group="Flight", unit="m", soft_maximum=100, needs=("wander",)),

    Setting("max_neighbors", "int", 7,
            "A boid reacts only to this many nearest neighbours. "
            "At 0, it reacts to all within Range", group="Senses", maximum=256, soft_maximum=30),
    number("field_of_view", 2 * math.pi,
           "Angle of a boid's forward view. It ignores neighbours outside this angle",
           group="Senses", unit="rad", minimum=0.01, maximum=2 * math.pi, title="Field of View"),

    number("spawn_radius", 5.0,
           "Radius of the sphere around the flock object in which the boids start", group="Start",
           unit="m", maximum=1e7, soft_maximum=100, keyable=False, title="Start Radius"),
    number("spawn_flatness", 1.0, "Height of the starting sphere, as a fraction of its width",
           group="Start", maximum=1, keyable=False, title="Start Height"),
    number("spawn_speed", 1.0,
           "Starting speed in a random direction, added to the leader's velocity", group="Start",
           unit="m/s", maximum=1e6, soft_maximum=20, keyable=False, title="Start Speed"),

    number("roost_radius", 0.0,
           "Boids fly freely within this horizontal distance of the leader. "
           "At 0, they follow it closely", group="Roost and Bounds", unit="m", soft_maximum=200),
    number("roost_height", 4.0, "Height of the layer around the leader in which boids fly freely",
           group="Roost and Bounds", unit="m", soft_maximum=100, needs=("roost_radius",)),
    Setting("bounds", "object", None, "Boids stay in this object's world-aligned bounding box",
            group="Roost and Bounds"),
    Setting("bounds_mode", "enum", "force",
            "What boids do at the bounds: steer away (Force), bounce off, or wrap around to the "
            "opposite side", group="Roost and Bounds", choices=BOUNDS_MODES, needs=("bounds",)),
    number("bounds_margin", 3.0, "Distance from a wall at which boids start to steer away",
           group="Roost and Bounds", unit="m", minimum=1e-3, soft_maximum=20, needs=("bounds",)),

    number("look_ahead", 1.0, "Boids steer around a collider if they would hit it within this time",
           group="Obstacles", unit="s", maximum=600, soft_maximum=4),
    number("clearance", 0.4, "Distance that boids try to keep from colliders", group="Obstacles",
           unit="m", maximum=1e6, soft_maximum=5),
    number("body_radius", 0.1,
           "Collision radius of a boid. No collider gets closer than this to its centre",
           group="Obstacles", unit="m", maximum=1e4, soft_maximum=1),

    Setting("ground", OBJECTS, None,
            "Object or collection to run on. This makes the flock a herd", group=_LANDED),
    number("max_slope", math.radians(40), "Steepest slope on which the herd goes up or down",
           group=_LANDED, unit="rad", minimum=0.01, maximum=math.radians(80), keyable=False,
           needs=("ground",)),
    Setting("perch", OBJECTS, None,
            "Object or collection for birds to land on. Curves and loose edges are wires",
            group=_LANDED),
    number("landing", 1.0,
           "Share of the birds that sit on the perch. Key it to have them land and take off",
           group=_LANDED, maximum=1, needs=("perch",)),

    *goal.settings(2.0),
    number("goal_flutter", 0.25,
           "How far birds sway about their places, as a fraction of the distance between those",
           maximum=100, soft_maximum=2, title="Flutter", **goal.WITH_GOAL),

    Setting("predators", "collection", None, "Boids flee from every object in this collection",
            group="Predators"),
    number("fear", 2.0,
           "How strongly boids flee from a very close predator, as a multiple of Max Force",
           group="Predators", maximum=100, soft_maximum=5, needs=("predators",)),
    number("fear_radius", 5.0, "Boids flee from predators within this distance", group="Predators",
           unit="m", minimum=1e-4, soft_maximum=50, needs=("predators",)),
    number("startle_roll", 0.0,
           "Boids near a predator roll by this angle and their neighbours copy them, which sends "
           "dark bands through the flock", group="Predators", unit="rad", maximum=math.pi / 2,
           needs=("predators",)),

    *field_settings.SETTINGS,
    *guides.for_riders("boids", "suits it to the curve and to Max Speed"),

    *gas.SETTINGS,
    number("gas_fright", 1.5, "How fast boids flee from a sudden blast, as a multiple of Max Speed",
           **gas.WITH_GAS, maximum=100, soft_maximum=4, title="Fright"),
    number("gas_recovery", 1.0, "How long a boid keeps drifting after a gust has passed",
           **gas.WITH_GAS, unit="s", minimum=0.01, maximum=600, soft_maximum=4, title="Recovery"),

    number("mass", 1.0, "Mass of a boid. Heavier boids react to every force more slowly",
           group="Advanced", unit="kg", minimum=1e-4, soft_maximum=10),
    number("follow_time", 1.0, "Time in which a boid tries to reach the leader", group="Advanced",
           unit="s", minimum=1e-3, soft_maximum=10),
    number("avoidance_gain", 6.0, "Separation force from a neighbour that is one metre away",
           unit="N·m", **_GAIN, title="Separation Gain"),
    number("alignment_gain", 12.0,
           "Alignment force for each m/s of difference from the neighbours' velocity", unit="N·s/m",
           **_GAIN),
    number("cohesion_gain", 8.0, "Cohesion force for each metre from the neighbours' centre",
           unit="N/m", **_GAIN),
    number("follow_gain", 6.0,
           "Follow force for each m/s of difference from the velocity needed to reach the leader",
           unit="N·s/m", **_GAIN),

    Setting("model", "enum", "cone", "Model that is drawn for each boid", group=LOOK,
            choices=(*BUILT_IN_MODELS, "object", "collection", "pigeon")),
    Setting("model_object", "object", None,
            "Object to draw for each boid, with its children and animation", group=LOOK,
            title="Object", needs=("model", "object")),
    Setting("model_collection", "collection", None,
            "Collection of models. Each boid uses one of them at random", group=LOOK,
            title="Collection", needs=("model", "collection")),
    Setting("forward_axis", "enum", "-y",
            "Direction in which the model faces where it stands in the scene", group=LOOK,
            choices=("x", "y", "z", "-x", "-y", "-z"), needs=_OWN_MODEL),
    Setting("poses", "int", 24, "Number of poses to sample from one cycle of an animated model",
            group=LOOK, minimum=1, maximum=256, needs=_OWN_MODEL),
    Setting("cycle_frames", "int", 0,
            "Length of the model's animation cycle. 0 uses the range of its keys", group=LOOK,
            unit="frames", maximum=100_000, soft_maximum=100, needs=_OWN_MODEL),
    Setting("material", "material", None, "Material of the built-in models", group=LOOK,
            needs=("model", *BUILT_IN_MODELS, "pigeon")),
    number("scale", 1.0, "Scale of the model. At 1, the built-in models are about 0.4 m long",
           group=LOOK, maximum=1e6, soft_maximum=10),
    number("scale_random", 0.2, "How much boids vary in size, as a fraction", group=LOOK,
           maximum=1),
    number("flap_speed", 1.0, "Playback speed of the model's animation. 1 is its original speed",
           group=LOOK, maximum=100, soft_maximum=4, keyable=False, needs=_ANIMATED_MODEL),
    number("flap_random", 0.2, "How much boids vary in animation speed, as a fraction", group=LOOK,
           maximum=1, keyable=False, needs=_ANIMATED_MODEL),
    Setting("realize", "bool", False,
            "Join all boids into one mesh. "
            "This draws faster for simple models, but uses more memory", group=LOOK,
            title="One Mesh"),
)
# fmt: on

#: Two state tables, the rules' forces, the sort, a checkpoint's copy and two frames in flight.
_MEMORY_A_BOID = 372
_CHECKPOINT_A_BOID, _RIDE_A_BOID = 60, 64
_MEMORY_IN_LOOP = 350
#: What each animal of a herd adds, mostly for its feelers, and each bird for the spots it tries.
_MEMORY_ON_GROUND, _CHECKPOINT_ON_GROUND = 4500, 160
#: Its hold, and the copies that a step works on.
_MEMORY_ON_GOAL = 400


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    count = job.settings["count"]
    riding = count * _RIDE_A_BOID * (guides.SEGMENTS in job.static)
    memory, disk = _needs_unguided(job, frames)
    memory += count * (goal.memory(job.static) + _MEMORY_ON_GOAL * goal.is_in(job.static))
    return memory + 4 * riding, disk + 2 * riding


def _needs_unguided(job: Job, frames: int) -> tuple[int, int]:
    count = job.settings["count"]
    frames += timing.closing_frames(job) * bool(job.period)  # Those are recorded.
    memory_a_boid = _MEMORY_A_BOID + _MEMORY_IN_LOOP * bool(job.period)
    for name, point in ((ground.GROUND, HERD_POINT), (perch.PERCH, BIRD_POINT)):
        if ground.is_in(job.static, name) or (name == perch.PERCH and perch.is_in(job.static)):
            memory = count * (memory_a_boid + _MEMORY_ON_GROUND) + ground.memory(job.static, name)
            checkpoint = _CHECKPOINT_A_BOID + _CHECKPOINT_ON_GROUND
            return memory, count * (frames * point.itemsize + 2 * checkpoint)
    disk = count * (frames * POINT.itemsize + 2 * _CHECKPOINT_A_BOID)
    return count * memory_a_boid, disk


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
    if inputs.index == 0 and ground.is_in(inputs.job.static):
        room.check(inputs.job)
    if "bounds" in inputs.arrays:
        box = inputs.arrays["bounds"]
        inputs.refuse(
            np.any(box[:, 1] - box[:, 0] < 1e-4, axis=1),
            "the bounds object is flat{when}. Give it a size along X, Y and Z.",
        )
