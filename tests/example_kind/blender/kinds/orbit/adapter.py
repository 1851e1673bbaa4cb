"""What the orbit samples from the scene, and how its bake gets a playback modifier."""

import bpy

from ....core.base.job import Arrays
from ....core.solvers.orbit.settings import MATRIX
from ...results.geometry import Points
from ...sampling.samples import Samples
from ...scene import simulation
from ..adapters import Adapter
from .playback import build


class OrbitAdapter(Adapter):
    result = Points()

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        simulation.add_playback(obj, {}, build)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        # A simulation's own object is always sampled. `inputs` would ask for others.
        return {MATRIX: samples.matrices[obj]}


ADAPTER = OrbitAdapter()
