"""The bake that is being exported, and the stage that it is written to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.base.job import Arrays
from ...core.cache.bake_folder import Bake
from ...core.cache.manifest import Manifest
from ...core.cache.point_columns import unique_ids
from ...core.solvers import registry
from ..base.scratch import Helpers
from ..nodes import playback
from ..scene import simulation

#: Writes one frame of some prims.
FrameWriter = Callable[[int], None]


@dataclass
class Source:
    """What a kind's exporter is given. `made` holds a scratch scene and temporary data-blocks."""

    obj: bpy.types.Object
    bake: Bake
    manifest: Manifest
    made: Helpers
    stage: Any
    root: Any  # The path of the file's default prim.

    def path(self, name: str) -> Any:
        """Return the path of a prim under the root."""
        return self.root.AppendChild(name)

    def look(self, name: str) -> float:
        """Return a Look setting as the modifier has it, and so at the bake's own Unit Scale."""
        label = simulation.kind_of(self.obj).settings[name].label
        return playback.get_input(playback.require_modifier(self.obj), label)

    def points(self, frame: int) -> Arrays:
        """Return a frame's points in the order of their ids.

        Other programs blend two frames with the same count row by row.
        """
        arrays = registry.read_frame(self.bake, self.manifest, frame)
        arrays = {k: v for k, v in arrays.items() if np.ndim(v) and k != "depth"}
        if np.all(arrays["id"][1:] > arrays["id"][:-1]):
            return arrays
        order = np.argsort(unique_ids(arrays))
        return {name: values[order] for name, values in arrays.items()}
