"""Tells of agents who never had a way to their goal or leader.

That is no refusal: only the last frame shows whether a gate opens, and a wait may be meant.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

from ....core.base.errors import ProcAnimError
from ....core.cache.bake_folder import Bake, is_bake_name
from ....core.solvers.crowd.columns import BARRED
from ...scene import simulation


def remarks(obj: bpy.types.Object) -> list[str]:
    if not (count := _barred(obj)):
        return []
    who = "One agent" if count == 1 else f"{count:,} agents"
    if leader := simulation.stored(obj).leader:
        return [
            f"{who} had no way to the leader '{leader.name}' on any frame. Leave a way between "
            "the colliders and over the ground, or raise Max Step or Max Slope."
        ]
    return [
        f"{who} had no way to the goal on any frame, since an animated collider never left it "
        "open. Key that to open within the frame range, or leave another way."
    ]


def _barred(obj: bpy.types.Object) -> int:
    """Return how many agents are barred on the last frame of a finished bake."""
    if is_bake_name(obj.procanim.bake):
        with suppress(ProcAnimError, OSError, ValueError):  # Its status says what is wrong.
            bake = Bake(Path(obj.procanim.home, obj.procanim.bake))
            if manifest := bake.manifest():
                columns = bake.read_columns(manifest, manifest.frame_end)
                return int(np.count_nonzero(columns.get(BARRED, ())))
    return 0
