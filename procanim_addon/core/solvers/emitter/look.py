"""The emitter's settings that change only how it is drawn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ...base.settings import LOOK, Setting, Values, number

#: The models that are not meshes on points. The node group knows them by these positions.
FORMS = ("points", "streaks", "billboards")
MESH_MODELS = ("sphere", "cube", "cone", "leaf", "object", "collection", "pebble", "sweet")
ORIENTATIONS = ("velocity", "tumble", "fixed", "roll")

_OWN_MODEL: Values = {"group": LOOK, "needs": ("model", "object", "collection")}
_BILLBOARD: Values = {"group": LOOK, "needs": ("model", "billboards")}

# fmt: off
_OF_A_LOOK = (
    Setting("model", "enum", "points", "Model that is drawn for each particle", group=LOOK,
            choices=(*FORMS, *MESH_MODELS)),
    Setting("model_object", "object", None,
            "Object to draw for each particle, with its children and animation", group=LOOK,
            title="Object", needs=("model", "object")),
    Setting("model_collection", "collection", None,
            "Collection of models. Each particle uses one of them at random", group=LOOK,
            title="Collection", needs=("model", "collection")),
    Setting("forward_axis", "enum", "-y",
            "Direction in which the model faces where it stands in the scene",
            choices=("x", "y", "z", "-x", "-y", "-z"), **_OWN_MODEL),
    Setting("poses", "int", 24, "Number of poses to sample from one cycle of an animated model",
            minimum=1, maximum=256, **_OWN_MODEL),
    Setting("cycle_frames", "int", 0,
            "Length of the model's animation cycle. 0 uses the range of its keys", unit="frames",
            maximum=100_000, soft_maximum=100, **_OWN_MODEL),
    Setting("orientation", "enum", "velocity",
            "How mesh particles turn: they face along their velocity, tumble and then lie flat, "
            "stay fixed, or roll as they collide", group=LOOK, choices=ORIENTATIONS,
            needs=("model", *MESH_MODELS)),
    number("tumble_speed", 1.0,
           "How many times per second a tumbling particle swings back and forth", group=LOOK,
           maximum=100, soft_maximum=4, keyable=False, needs=("orientation", "tumble"), unit="1/s"),
    number("streak_time", 0.04,
           "Length of a streak, as the time that its particle takes to fly that far", group=LOOK,
           unit="s", maximum=60, soft_maximum=0.5, needs=("model", "streaks")),
    Setting("image", "image", None,
            "Image for the billboards, with alpha. If empty, a soft puff is drawn", **_BILLBOARD),
    number("random_turn", 1.0,
           "Random rotation of billboards. 0 keeps them upright, and 1 allows any angle", maximum=1,
           **_BILLBOARD),
    number("spin", 0.0, "Highest spin of a billboard in either direction",
           maximum=100, soft_maximum=2, keyable=False, **_BILLBOARD, unit="turns/s"),
    number("stretch", 0.0,
           "How much billboards are stretched along their direction of travel, for example for "
           "flames", maximum=100, soft_maximum=4, **_BILLBOARD),
    Setting("material", "material", None,
            "Material of the particles. If empty, a built-in one shows the colour and glow, and "
            "your own models keep their materials", group=LOOK),
    number("scale", 1.0, "Drawn size of a particle, as a multiple of its radius", group=LOOK,
           maximum=1e6, soft_maximum=10),
    Setting("size_ramp", "curve", ((0.0, 1.0), (1.0, 1.0)),
            "Multiplies the drawn size over a particle's life, from birth to death", group=LOOK,
            title="Size over Life"),
    Setting("color_ramp", "gradient", ((0.0, 0.8, 0.8, 0.8, 1.0), (1.0, 0.8, 0.8, 0.8, 1.0)),
            "Colour and opacity over a particle's life, from birth to death", group=LOOK,
            title="Color over Life"),
    number("glow", 0.0, "Light that particles emit, as a multiple of their colour", group=LOOK,
           maximum=1e6, soft_maximum=50),
    number("hue_random", 0.0,
           "Random variation of hue, as a fraction of the colour wheel. "
           "Children keep their parent's hue", group=LOOK, maximum=1),
    number("shade_random", 0.0, "Largest fraction by which a particle is randomly darkened",
           group=LOOK, maximum=1),
)
_OF_THE_WHOLE = (
    Setting("show_emitter", "bool", True, "Also draw the emitter object's own mesh", group=LOOK),
    Setting("exact_subframes", "bool", False,
            "Follow each particle's bounces, birth and death between frames at normal speed too, "
            "not only in slow motion", group=LOOK),
)
# fmt: on

SAME, OWN = "same", "own"


@dataclass(frozen=True)
class Look:
    """One way in which an emitter draws particles. The main one has no prefix."""

    prefix: str = ""
    plural: str = "particles"
    needs: tuple[str, ...] = ()

    @property
    def switch(self) -> str:
        return self.name("look")

    @property
    def group(self) -> str:
        return self.label(LOOK)

    @property
    def bases(self) -> dict[str, Setting]:
        """The main look's settings, of which every look has its own."""
        return {setting.name: setting for setting in _OF_A_LOOK}

    @cached_property
    def settings(self) -> dict[str, Setting]:
        return {self.name(name): self._own(setting) for name, setting in self.bases.items()}

    def name(self, base: str) -> str:
        return f"{self.prefix}_{base}" if self.prefix else base

    def label(self, base: str) -> str:
        """Return its label for one of the main look's inputs. Ready materials begin with Ready."""
        if base.startswith("Ready "):
            return "Ready " + self.label(base.removeprefix("Ready "))
        return f"{self.prefix.title()} {base}".lstrip()

    def _own(self, base: Setting) -> Setting:
        if not self.prefix:
            return base
        needs = (self.name(base.needs[0]), *base.needs[1:]) if base.needs else (self.switch, OWN)
        name, title = self.name(base.name), self.label(base.label)
        return replace(base, name=name, title=title, group=self.group, needs=needs, on_demand=True)

    def declared(self) -> tuple[Setting, ...]:
        """Return the switch and the settings of a further look."""
        tooltip = (
            f"Whether {self.plural} are drawn like the other particles, or with their own model, "
            "material, ramps and glow"
        )
        details: Values = {"group": self.group, "choices": (SAME, OWN), "needs": self.needs}
        return Setting(self.switch, "enum", SAME, tooltip, **details), *self.settings.values()


MAIN, CHILD, TRAIL = Look(), Look("child", "children"), Look("trail", "trails", ("trail_rate",))
OFFSPRING = CHILD, TRAIL
SETTINGS = (*_OF_A_LOOK, *_OF_THE_WHOLE, *CHILD.declared(), *TRAIL.declared())
