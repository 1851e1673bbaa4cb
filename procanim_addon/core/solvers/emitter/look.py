"""The emitter's settings that change only how it is drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, Values, number

#: The models that are not meshes on points. The node group knows them by these positions.
FORMS = ("points", "streaks", "billboards")
MESH_MODELS = ("sphere", "cube", "cone", "leaf", "object", "collection")
ORIENTATIONS = ("velocity", "tumble", "fixed")

_OWN_MODEL: Values = {"group": LOOK, "needs": ("model", "object", "collection")}
_BILLBOARD: Values = {"group": LOOK, "needs": ("model", "billboards")}

# fmt: off
SETTINGS = (
    Setting("model", "enum", "points", "What each particle is drawn as", group=LOOK,
            choices=(*FORMS, *MESH_MODELS)),
    Setting("model_object", "object", None, "The particle's model, with its children and animation",
            group=LOOK, title="Object", needs=("model", "object")),
    Setting("model_collection", "collection", None,
            "Each particle is one of these models, at random", group=LOOK, title="Collection",
            needs=("model", "collection")),
    Setting("forward_axis", "enum", "-y", "The way that the model faces as it stands in the scene",
            choices=("x", "y", "z", "-x", "-y", "-z"), **_OWN_MODEL),
    Setting("poses", "int", 24, "Poses sampled from one cycle of an animated model", minimum=1,
            maximum=256, **_OWN_MODEL),
    Setting("cycle_frames", "int", 0, "Length of the model's cycle; 0 takes that of its keys",
            unit="frames", maximum=100_000, soft_maximum=100, **_OWN_MODEL),
    Setting("orientation", "enum", "velocity",
            "Meshes face the way they fly, tumble and come to lie flat, or do not turn", group=LOOK,
            choices=ORIENTATIONS, needs=("model", *MESH_MODELS)),
    number("tumble_speed", 1.0, "Swings a second of a tumbling mesh", group=LOOK, maximum=100,
           soft_maximum=4, keyable=False, needs=("orientation", "tumble")),
    number("streak_time", 0.04, "A streak is as long as its particle flies in this time",
           group=LOOK, unit="s", maximum=60, soft_maximum=0.5, needs=("model", "streaks")),
    Setting("image", "image", None, "The billboards' picture, with alpha; with none, a soft puff",
            **_BILLBOARD),
    number("random_turn", 1.0, "How far billboards are turned at random; 0 is upright, 1 any way",
           maximum=1, **_BILLBOARD),
    number("spin", 0.0, "The most turns a second that a billboard makes, either way", maximum=100,
           soft_maximum=2, keyable=False, **_BILLBOARD),
    number("stretch", 0.0, "How much longer billboards are along their way, as for flames",
           maximum=100, soft_maximum=4, **_BILLBOARD),
    Setting("material", "material", None,
            "With none, a ready material shows the colour and glow; your own models keep theirs",
            group=LOOK),
    number("scale", 1.0, "Drawn size, as a multiple of the radius", group=LOOK, maximum=1e6,
           soft_maximum=10),
    Setting("size_ramp", "curve", ((0.0, 1.0), (1.0, 1.0)),
            "Multiplies the drawn size, from birth to death", group=LOOK, title="Size over Life"),
    Setting("color_ramp", "gradient", ((0.0, 0.8, 0.8, 0.8, 1.0), (1.0, 0.8, 0.8, 0.8, 1.0)),
            "Colour and opacity, from birth to death", group=LOOK, title="Color over Life"),
    number("glow", 0.0, "Light given off, as a multiple of the colour", group=LOOK, maximum=1e6,
           soft_maximum=50),
    number("hue_random", 0.0,
           "How much of the colour wheel hues spread over; children keep their parent's",
           group=LOOK, maximum=1),
    number("shade_random", 0.0, "How much darker than the ramp a particle may be, as a share",
           group=LOOK, maximum=1),
    Setting("show_emitter", "bool", True, "Draw the object's own mesh as well", group=LOOK),
    Setting("exact_subframes", "bool", False,
            "Follow each particle between frames even at full speed",
            group=LOOK),
)
# fmt: on
