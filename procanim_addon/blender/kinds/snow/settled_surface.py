"""Gives the settled snow to other simulations, at the heights at which it renders."""

from __future__ import annotations

import functools
import math
from pathlib import Path

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.cache.bake_folder import Bake
from ....core.solvers.snow import fixed_mesh
from ....core.solvers.snow.fixed_mesh import FixedMesh, SurfaceFile
from ...base import dependencies, timeline
from ...base.scratch import Helpers, go_to, transform_proxy
from ...nodes import playback
from ...nodes.builder import Builder, Value
from ...sampling.baked_surface import BakedSurface
from ...sampling.mesh_proxy import MeshProxy, rendered_copy, vertices_of
from ...sampling.samples import Surface
from ...scene import colliders, mesh_inputs

#: How many frames, spread over the bake, are searched for cells with snow.
_SEARCHED_FRAMES = 16


@functools.lru_cache(maxsize=2)
def _fixed_mesh(paths: tuple[Path, ...]) -> FixedMesh:
    """Return the fixed mesh of these surface files.

    It is cached: a bake in the window samples in many short slices, and the files never change.
    """
    return fixed_mesh.build(list(paths))


class SettledSnow:
    """A `MeshSource` that evaluates the snow's playback once a frame and interpolates between.

    Playback itself jumps from one frame's mesh to the next, which would kick what lies on it.
    """

    def __init__(self, obj: bpy.types.Object, bake: Bake, helpers: Helpers) -> None:
        self._obj, self._bake, self._unit = obj, bake, playback.unit_played(obj)
        modifier = playback.require_modifier(obj)
        first, last = (playback.get_input(modifier, f"{end} Frame") for end in ("First", "Last"))
        self._range = first, last
        frames = np.unique(np.linspace(first, last, _SEARCHED_FRAMES).round().astype(int))
        self._mesh = _fixed_mesh(tuple(bake.frame_path("surface", n) for n in frames.tolist()))
        self._follower = helpers.link(transform_proxy(obj))
        self._twin = rendered_copy(obj, helpers, played=True)
        for later in mesh_inputs.finishing_modifiers(self._twin):
            self._twin.modifiers.remove(later)
        # In a scene of its own, so that the subframes of the other inputs do not evaluate it.
        self._scene = helpers.keep(bpy.data.scenes.new("ProcAnim Scratch"))
        own = Helpers(self._scene)
        self._proxy = MeshProxy.stand_in(self._fetch, own)
        helpers.blocks += own.blocks
        self._at_frame = functools.lru_cache(maxsize=2)(self._evaluate)

    def _fetch(self, nodes: Builder) -> Value:
        info = nodes.node("GeometryNodeObjectInfo", self._twin, transform_space="RELATIVE")
        # The snow is an instance, and the domain's outline is not.
        parts = nodes.node("GeometryNodeSeparateComponents", info["Geometry"])
        return nodes.geo("RealizeInstances", parts["Instances"])

    def _evaluate(self, frame: int) -> np.ndarray:
        """Return the fixed mesh's vertices at a frame of the bake, in the world, in scene units."""
        file = SurfaceFile(self._bake.frame_path("surface", frame))
        if not len(file.snowy):
            return self._mesh.ground / self._unit
        clamped = {"First Frame": frame, "Last Frame": frame}
        playback.set_inputs(playback.require_modifier(self._twin), clamped)
        shown = vertices_of(self._proxy.evaluated_get(go_to(self._scene, frame)).data)
        if len(shown) != len(file.vertices):
            raise InputError(
                f"the nodes of '{self._obj.name}' no longer show its settled snow as it was baked. "
                "Undo the edit to them, or remove its modifier and bake it again."
            )
        return self._mesh.positions(file, shown * self._unit) / self._unit

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        scene = depsgraph.scene
        now = timeline.key_frame(scene, scene.frame_current + scene.frame_subframe)
        time = float(np.clip(playback.frame_shown(self._obj, now), *self._range))
        before, after = self._at_frame(math.floor(time)), self._at_frame(math.ceil(time))
        world = before + (after - before) * np.float32(time % 1)
        inverse = np.array(self._follower.evaluated_get(depsgraph).matrix_world.inverted_safe())
        return (world @ inverse[:3, :3].T + inverse[:3, 3]).astype(np.float32)

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        return Surface(self.vertices(depsgraph), self._mesh.triangles, may_be_empty=True)

    def weights(self, depsgraph: bpy.types.Depsgraph) -> None:
        return None

    def retire(self) -> None:
        pass


SURFACE = BakedSurface(
    label="its settled snow",
    settings=("smoothing", "lumps", "edge_fade"),
    inputs={"Show Flakes": False, "Show Surface": True, "Thin Viewport": False},
    remesher=SettledSnow,
)


def notices(obj: bpy.types.Object) -> list[str]:
    """Return a sentence if the snow is a collider, and some of it may ride on one that moves."""
    if not colliders.is_own(obj):
        return []
    for other in (collider.obj for collider in colliders.acting_on(obj)):
        if dependencies.can_move(other) or colliders.can_deform(other):
            return [f"As a collider, it leaves out the snow that rides on '{other.name}'."]
    return []
