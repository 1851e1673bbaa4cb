"""The settings of an emitter's goal."""

from __future__ import annotations

from ...base.settings import Setting
from ...physics.goals import layout

# fmt: off
SETTINGS = (
    *layout.settings(1.0),
    Setting("goal_keeps", "bool", True,
            "Particles on the goal stay alive until new ones replace them or it lets go",
            title="Keep Alive", **layout.WITH_GOAL),
    Setting("goal_generation", "int", 0,
            "Which particles gather: 0 for those from the source, 1 for their children, and so on",
            maximum=100, soft_maximum=2, title="Generation", **layout.WITH_GOAL),
)
# fmt: on
