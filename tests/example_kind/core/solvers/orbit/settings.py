"""The orbit's settings. Properties, panels, presets, `--set` and the reference derive from them."""

from ...base.settings import LOOK, Setting, number

SETTINGS = (
    Setting("count", "int", 8, "Number of points on the ring", minimum=1, maximum=10**6),
    number("radius", 1.0, "Radius of the ring", unit="m"),
    number("spin", 1.0, "How fast the ring turns", unit="rad/s", maximum=100),
    # A Look setting is an input of the playback modifier, so changing it needs no new bake.
    number("size", 0.1, "Radius of the ball on each point", unit="m", group=LOOK),
)

#: The job's array of the object's (4, 4) matrices to the world, which the adapter samples.
MATRIX = "matrix"
