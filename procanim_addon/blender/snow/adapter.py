"""The snow's side of `adapters.Adapter`."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core.cache import Manifest
from ...core.gas.domain import MATRIX
from ...core.job import Arrays
from ...core.settings import Setting, Values
from ...core.snow.upright import is_tilted, upright
from .. import playback, simulation, units
from ..colliders import store as colliders
from ..enlarging import from_metres
from ..gas import domain
from ..placement import world_matrix
from ..samples import Samples
from ..stage import homestead
from . import graph, materials

_BOX = (8.0, 8.0, 4.0)


def ensure_playback(obj: bpy.types.Object) -> None:
    if simulation.add_playback(obj, graph.WIRING, graph.build, takes_geometry=True):
        changed(obj, None)


def baked_inputs(folder: str, manifest: Manifest) -> Values:
    return {playback.HAS_COARSE_SURFACE: "surface_preview" in manifest.outputs}


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    """The whole look is on the modifier already, but for the ready materials."""
    if setting is None and (modifier := playback.modifier_of(obj)):
        ready = materials.flakes(), materials.surface()
        playback.set_inputs(modifier, dict(zip(graph.READY, ready, strict=True)))


def place(obj: bpy.types.Object) -> None:
    """It stays at the cursor."""
    if not len(obj.data.vertices):
        domain.give_box(obj, _BOX)


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """A preset's box, hut and fence. A box of the artist's own has other things in it."""
    if len(obj.data.vertices):
        return
    anchor = obj.location.copy()
    domain.give_box(obj, scene["domain"]["size"])
    obj.location += Vector(scene["domain"]["location"]) / units.of(obj)
    with from_metres(simulation.scene_of(obj), anchor):
        for part in () if "colliders" in given else homestead.build(obj.users_collection[0]):
            if part.parent is None:
                part.location += anchor
            colliders.add(part, {"shape": "mesh"})


def meshes(obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
    return {obj: ""}


def static(obj: bpy.types.Object, samples: Samples) -> Arrays:
    return {MATRIX: upright(domain.static(obj, samples)[MATRIX])}


def notices(obj: bpy.types.Object) -> list[str]:
    sentences = domain.notices(obj)
    if is_tilted(np.array(world_matrix(obj))):
        sentences.append("The domain is tilted, so the snow falls in the upright box round it.")
    return sentences
