"""A source's settings, and the names under which a job holds sources. No Numba here."""

from __future__ import annotations

from ....base.settings import Setting, Values, number, vector

#: The gas's own setting.
SOURCES = Setting(
    "sources", "collection", None, "Collection of the objects that give smoke, fuel or heat"
)

#: The first four are the choices of `emit_from`. An empty is a ball, and an emitter its particles.
SHAPES = ("surface", "volume", "edges", "vertices", "ball", "particles")
SURFACE, VOLUME, EDGES, VERTICES, BALL, PARTICLES = range(len(SHAPES))
IGNITIONS = ("at_once", "from_below", "by_heat")
AT_ONCE, FROM_BELOW, BY_HEAT = range(len(IGNITIONS))

_AMOUNT: Values = {"maximum": 1000, "soft_maximum": 4}
_TIME: Values = {"group": "Timing", "unit": "s", "maximum": 1e6, "soft_maximum": 10}
_TIME["keyable"] = False

# fmt: off
SETTINGS = {setting.name: setting for setting in (
    number("smoke", 1.0, "How much smoke it gives. 1 suits a source of any size", **_AMOUNT),
    number("fuel", 0.0,
           "How much fuel it gives. 1 makes a steady fire. If the source gives no heat, the fuel "
           "drifts unseen until something hot lights it", **_AMOUNT),
    number("heat", 1.0,
           "How much heat it gives, which makes smoke rise. Below 0 the smoke is cold and sinks",
           minimum=-1000, **_AMOUNT),
    Setting("color", "vector", (1.0, 1.0, 1.0),
            "Colour of its smoke, which multiplies the Smoke Color under Look", unit="RGB",
            maximum=1, keyable=True),
    number("sink", 0.0, "How fast it removes the smoke inside it. At 1 next to none gets through",
           maximum=100, soft_maximum=1),
    Setting("emit_from", "enum", "surface",
            "Which part of a mesh gives. A curve without faces gives along its length",
            choices=SHAPES[:BALL]),
    number("radius", 0.05, "Thickness round a curve, an edge, a vertex or a particle", unit="m",
           minimum=1e-4, maximum=1e4, soft_maximum=0.5),

    vector("velocity", (0, 0, 0), "Velocity that it gives the gas, along the object's own axes",
           group="Velocity", unit="m/s"),
    number("normal_speed", 0.0, "Speed that it gives the gas, outward from its surface",
           group="Velocity", unit="m/s", minimum=-300, maximum=300, soft_maximum=10),
    number("inherit", 0.0, "Fraction of its own motion that it gives the gas", group="Velocity",
           maximum=10, soft_maximum=1, title="Object Velocity"),

    Setting("vertex_group", "text", "",
            "Vertex group whose weights scale what it gives. They may be animated", group="Mask"),
    number("noise", 0.0, "How patchy it is. The total that it gives stays the same", group="Mask",
           maximum=1),
    number("noise_size", 0.0, "Width of the patches. 0 chooses it from the size of the source",
           group="Mask", unit="m", maximum=1e4, soft_maximum=2, keyable=False),
    number("noise_speed", 1.0, "How fast the patches change. At 0 they stay where they are",
           group="Mask", maximum=100, soft_maximum=4, keyable=False),

    Setting("ignition", "enum", "at_once",
            "How it starts: all at once, spreading from its lowest point, or spreading from "
            "wherever fire touches it", group="Timing", choices=IGNITIONS),
    number("spread_speed", 0.5, "How fast fire spreads over it", group="Timing", unit="m/s",
           minimum=1e-4, maximum=1e4, soft_maximum=5, keyable=False,
           needs=("ignition", "from_below", "by_heat")),
    number("start", 0.0, "When it starts, counted from the start of the simulation", **_TIME,
           title="Start Time"),
    number("duration", 0.0,
           "How long each place, or each particle, gives before it burns out. 0 means for ever",
           **_TIME),
)}
# fmt: on

#: The settings by which a source adds something to the gas.
GIVING = "smoke", "fuel", "heat", "velocity", "normal_speed", "inherit"


def _columns() -> dict[str, int | slice]:
    columns: dict[str, int | slice] = {}
    at = 0
    for name, setting in SETTINGS.items():
        if setting.type in ("float", "vector"):
            width = 3 if setting.type == "vector" else 1
            columns[name], at = slice(at, at + 3) if width == 3 else at, at + width
    return columns


#: Where each numeric setting is in a row of `VALUES`.
COLUMNS = _columns()

# A job with no sources has none of these arrays. There are n sources and s samples.
#: Static, (n, 2) int: indices into SHAPES and IGNITIONS.
KINDS = "source.kinds"
#: Static, (n, 3) bool: whether each source may give fuel, fuel that is not alight, and a colour.
GIVES = "source.gives"
#: Animated, (s, n, 4, 4): to the world from a mesh's own space, or from a ball of radius 1.
#: Static too, without the first axis, for the first frame.
MATRICES = "source.matrices"
#: Animated, (s, n, columns), and likewise static.
VALUES = "source.values"

# The arrays of one source, for `named`. A mesh's are static, and animated too if they change. They
# are then padded to the longest sample.
POSITIONS = "positions"  # (v, 3) float32.
ELEMENTS = "elements"  # (e, corners) int32: triangles, edges or single vertices.
WEIGHTS = "weights"  # (v,) float32, if it has a vertex group.
#: Animated, (s, 3) int, if the elements change: v, e, and a number that changes with them.
COUNTS = "counts"
# For particles. The bake's files are linked into the job's folder, under `particle_file`.
BAKE = "bake"  # Static: JSON with its content's hash, its kind, settings, frames and fps.
CLOCK = "clock"  # Animated, (s,): the frame of that bake which shows.


def named(index: int, array: str) -> str:
    """Return the name in a job of one source's array."""
    return f"source.{index}.{array}"


def particle_file(index: int, frame: int) -> str:
    return f"source_{index}_{frame}.ply"
