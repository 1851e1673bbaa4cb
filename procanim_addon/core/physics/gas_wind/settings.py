"""The settings of every simulation that a gas can blow on, and their names in a job."""

from __future__ import annotations

from ...base.settings import Setting, Values, number

#: The output that a kind which provides wind writes for each frame.
OUTPUT = "wind"

#: Static, text: the hash of the gas's bake, which makes that a part of this job's own.
HASH = "gas.hash"
#: Static, (4, 4): from the wind's indices to its voxels' centres in the world.
MATRIX = "gas.matrix"
#: Static, (3,): the first and last frame of the gas's bake, and its frames a second.
RANGE = "gas.range"
#: Static, (n, 7), only if the gas has any: its `shock.Shock`s.
SHOCKS = "gas.shocks"
#: Animated, (s, 2): the frame of the gas's bake that shows, and how many pass in one frame.
CLOCK = "gas.clock"

#: The custom property that marks a force field as a shock for Blender's own physics. It holds the
#: explosion.
BLAST_FIELD = "procanim_blast"

WITH_GAS: Values = {"group": "Gas", "needs": ("gas",)}

# fmt: off
SETTINGS = (
    Setting("gas", "object", None,
            "Explosion, smoke or snow whose moving air blows on this simulation", group="Gas"),
    number("gas_strength", 1.0, "Multiplies the gas's wind, and an explosion's shock",
           **WITH_GAS, maximum=1000, soft_maximum=4, title="Strength"),
)
# fmt: on
