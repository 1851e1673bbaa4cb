"""Keeps a gas's modifier and its volume in step with its settings."""

from __future__ import annotations

import bpy

from ...core.base.settings import Setting, Values
from ...core.cache.manifest import Manifest
from ...core.physics.fire.look import FIRE_COLOR, SHOWN
from ..base import compat
from ..base.scenes import scene_of
from ..nodes import playback, ramps
from ..results import volume
from ..scene import simulation
from . import firelight, materials
from .wiring import AS_BAKED, ATTRIBUTES, IF_BAKED, WIRING

RESULT = firelight.LitVolume(ATTRIBUTES, materials.volume, SHOWN.index("points"))


def ensure_playback(obj: bpy.types.Object, build: playback.Build) -> None:
    if simulation.add_playback(obj, WIRING, build, takes_geometry=True):
        ramps.add_material_group(obj, simulation.kind_of(obj).settings[FIRE_COLOR.name])
        changed(obj, None)
    volume.undelete(obj)


def baked_inputs(folder: str, manifest: Manifest) -> Values:
    numbers = {label: float(manifest.settings.get(name, 0)) for name, label in AS_BAKED.items()}
    if size := manifest.outputs.get("volume", {}).get("size"):  # Found from the sources.
        numbers[AS_BAKED["size"]] = float(size)
    return numbers | {label: name in manifest.outputs for name, label in IF_BAKED.items()}


def renders_slowly(obj: bpy.types.Object) -> bool:
    """Return whether Cycles would render the volume without its faster, biased ray marching."""
    scene = scene_of(obj)
    if scene.render.engine != "CYCLES" or obj.procanim.volume is None:
        return False
    return any(
        getattr(scene.cycles, name) != v for name, v in compat.ray_marching_settings(scene).items()
    )


def render_quickly(scene: bpy.types.Scene) -> None:
    """Switch the scene's Cycles to biased ray marching for volumes."""
    for name, value in compat.ray_marching_settings(scene).items():
        setattr(scene.cycles, name, value)


def slice_finely(scene: bpy.types.Scene) -> None:
    """Give EEVEE's volumes more steps, unless the artist has chosen how many.

    Its default steps are thicker than the flames on a face, which then go missing.
    """
    steps = scene.eevee.bl_rna.properties["volumetric_samples"]
    if scene.eevee.volumetric_samples == steps.default:
        scene.eevee.volumetric_samples = steps.hard_max


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    modifier, gas = playback.modifier_of(obj), simulation.stored(obj)
    if modifier is None or (setting is not None and not setting.is_look):
        return
    wiring: Values = {"Smoke Color": tuple(gas.smoke_color)}
    if "show" in simulation.kind_of(obj).settings:  # Only a kind with points has it.
        ready = materials.points(obj, playback.get_input(modifier, "Ready Material"))
        wiring |= {"Show": SHOWN.index(gas.show), "Ready Material": ready}
    playback.set_inputs(modifier, wiring)
    volume.undelete(obj)
    RESULT.assign_material(obj)
    firelight.refresh(obj)
