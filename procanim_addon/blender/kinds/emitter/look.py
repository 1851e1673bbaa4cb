"""Keeps an emitter's modifier in step with its settings."""

from __future__ import annotations

import math
import os

import bpy

from ....core.base.errors import InputError
from ....core.base.settings import Setting, Values
from ....core.cache.manifest import Manifest
from ....core.solvers.emitter.look import FORMS, ORIENTATIONS
from ...assets import models
from ...base import units
from ...base.scenes import scene_of
from ...nodes import playback
from ...scene import simulation
from . import goals, grain_setup, materials, sweet_material
from .playback import AS_BAKED, WIRING, build

#: Under this many, Cycles shows overlapping billboards as black squares.
ENOUGH_TRANSPARENCY = 64


def ensure_playback(obj: bpy.types.Object) -> None:
    if simulation.add_playback(obj, WIRING, build, takes_geometry=True):
        changed(obj, None)
    goals.fit(obj, again=True)


def baked_inputs(folder: str, manifest: Manifest) -> Values:
    return {label: float(manifest.settings[name]) for name, label in AS_BAKED.items()}


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    modifier, emitter = playback.modifier_of(obj), simulation.stored(obj)
    if modifier is None:
        return
    goals.fit(obj)
    unit = units.of(obj)
    velocity, outward = emitter.velocity * unit, abs(emitter.normal_speed) * unit
    stray = math.hypot(*velocity) * math.sin(min(emitter.spread, math.pi / 2))
    start = {"Start Velocity": tuple(velocity), "Start Radius": emitter.radius * unit}
    playback.set_inputs(modifier, start | {"Start Scatter": stray + outward})
    if setting is not None and not setting.is_look:
        return
    flat = emitter.model == "billboards"
    wiring = {
        "Form": FORMS.index(emitter.model) if emitter.model in FORMS else len(FORMS),
        "Orientation": ORIENTATIONS.index(emitter.orientation),
        "Ready Material": materials.billboard(emitter.image) if flat else materials.solid(),
    }
    if emitter.model == "sweet":
        wiring["Ready Material"] = sweet_material.get()
    playback.set_inputs(modifier, wiring)
    models.show(modifier, emitter, scene_of(obj))


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Load an image given by its path, and choose the `model` that a given source implies."""
    values = grain_setup.implied(obj, settings) | settings
    image = values.get("image")
    named = isinstance(image, str) and (image in bpy.data.images or image.lower() in ("", "none"))
    if isinstance(image, str | os.PathLike) and not named:
        values["image"] = _load(os.path.expanduser(image))
    implied = {"model_object": "object", "model_collection": "collection", "image": "billboards"}
    for name, model in implied.items():
        if values.get(name) and str(values[name]).lower() != "none":
            values.setdefault("model", model)
    return values


def _load(path: str) -> bpy.types.Image:
    file = os.path.abspath(bpy.path.abspath(path))
    image = bpy.data.images.load(file, check_existing=True) if os.path.isfile(file) else None
    if image is None or not image.size[0]:
        raise InputError(f"image cannot be {path!r}. Give a Blender image, its name or its file.")
    return image


def lacks_transparency(obj: bpy.types.Object) -> bool:
    """Return whether Cycles has too few transparent bounces for this emitter's billboards."""
    scene = scene_of(obj)
    layered = simulation.stored(obj).model == "billboards" and scene.render.engine == "CYCLES"
    return layered and scene.cycles.transparent_max_bounces < ENOUGH_TRANSPARENCY
