"""Keeps an emitter's modifier in step with its settings."""

from __future__ import annotations

import math
import os
from types import SimpleNamespace

import bpy

from ....core.base.errors import InputError
from ....core.base.settings import Setting, Values
from ....core.cache.manifest import Manifest
from ....core.solvers.emitter.look import FORMS, MAIN, OFFSPRING, ORIENTATIONS, Look
from ...assets import models
from ...base import units
from ...base.scenes import scene_of
from ...nodes import playback
from ...scene import simulation
from . import grain_setup, materials, offspring, sweet_material
from .playback import AS_BAKED, WIRING, build
from .release import vanishing

#: Under this many, Cycles shows overlapping billboards as black squares.
ENOUGH_TRANSPARENCY = 64


def ensure_playback(obj: bpy.types.Object) -> None:
    if simulation.add_playback(obj, WIRING, build, takes_geometry=True):
        changed(obj, None)


def baked_inputs(folder: str, manifest: Manifest) -> Values:
    return {label: float(manifest.settings[name]) for name, label in AS_BAKED.items()}


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    modifier, emitter = playback.modifier_of(obj), simulation.stored(obj)
    if modifier is None:
        return
    vanishing.follow_settings(modifier)
    unit = units.of(obj)
    velocity, outward = emitter.velocity * unit, abs(emitter.normal_speed) * unit
    stray = math.hypot(*velocity) * math.sin(min(emitter.spread, math.pi / 2))
    start = {"Start Velocity": tuple(velocity), "Start Radius": emitter.radius * unit}
    playback.set_inputs(modifier, start | {"Start Scatter": stray + outward})
    if setting is not None and not setting.is_look:
        return
    for look in OFFSPRING:
        offspring.follow(obj, look)
    for look in (MAIN, *offspring.in_use(obj)):
        _show(obj, modifier, look)


def _stored_values(obj: bpy.types.Object, look: Look) -> SimpleNamespace:
    """Return a look's settings that are properties, under the main look's names."""
    emitter = simulation.stored(obj)
    names = {base: look.name(base) for base in look.bases}
    return SimpleNamespace(
        **{b: getattr(emitter, n) for b, n in names.items() if hasattr(emitter, n)}
    )


def _show(obj: bpy.types.Object, modifier: bpy.types.NodesModifier, look: Look) -> None:
    own = _stored_values(obj, look)
    flat = own.model == "billboards"
    wiring = {
        "Form": FORMS.index(own.model) if own.model in FORMS else len(FORMS),
        "Orientation": ORIENTATIONS.index(own.orientation),
        "Ready Material": materials.billboard(own.image) if flat else materials.solid(),
    }
    if own.model == "sweet":
        wiring["Ready Material"] = sweet_material.get()
    playback.set_inputs(modifier, {look.label(label): value for label, value in wiring.items()})
    models.show(modifier, own, scene_of(obj), look.label(""))


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Load images given by their paths, and add what the given settings imply."""
    values = grain_setup.implied(obj, settings) | offspring.implied(settings) | settings
    for look in (MAIN, *OFFSPRING):
        _coerce(values, look)
    return offspring.starting_values(obj, values) | values


def _coerce(values: Values, look: Look) -> None:
    """Load one look's image, and choose the `model` that a given source implies."""
    image = values.get(look.name("image"))
    named = isinstance(image, str) and (image in bpy.data.images or image.lower() in ("", "none"))
    if isinstance(image, str | os.PathLike) and not named:
        values[look.name("image")] = _load(os.path.expanduser(image))
    implied = {"model_object": "object", "model_collection": "collection", "image": "billboards"}
    for name, model in implied.items():
        if (source := values.get(look.name(name))) and str(source).lower() != "none":
            values.setdefault(look.name("model"), model)


def _load(path: str) -> bpy.types.Image:
    file = os.path.abspath(bpy.path.abspath(path))
    image = bpy.data.images.load(file, check_existing=True) if os.path.isfile(file) else None
    if image is None or not image.size[0]:
        raise InputError(f"image cannot be {path!r}. Give a Blender image, its name or its file.")
    return image


def lacks_transparency(obj: bpy.types.Object) -> bool:
    """Return whether Cycles has too few transparent bounces for this emitter's billboards."""
    scene = scene_of(obj)
    drawn = (_stored_values(obj, look).model for look in (MAIN, *offspring.in_use(obj)))
    layered = "billboards" in drawn and scene.render.engine == "CYCLES"
    return layered and scene.cycles.transparent_max_bounces < ENOUGH_TRANSPARENCY
