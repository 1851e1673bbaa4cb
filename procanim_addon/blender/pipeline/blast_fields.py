"""Hands a baked explosion's shocks to Blender's rigid bodies, as keyed force fields."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.physics.gas_wind.settings import BLAST_FIELD, OUTPUT
from ...core.physics.gas_wind.shock import Shock
from ..bake import status, storage
from ..base import compat, timeline, units
from ..base.scenes import scene_of
from ..nodes import playback
from ..scene import simulation

#: The area in m² and the mass in kg of a new rigid body: Blender's cube.
_NEW_BODY = 6.0, 1.0
#: In radii of the fireball: the distances between which a field's falloff is fitted.
_NEAR, _FAR = 0.15, 6.0
#: Blender's limit.
_MAX_POWER = 10.0


def of(explosion: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the fields that were made for an explosion in its scene, by name."""
    found = (obj for obj in scene_of(explosion).objects if obj.get(BLAST_FIELD) == explosion)
    return sorted((obj for obj in found if not simulation.is_linked(obj)), key=lambda o: o.name)


def make(explosion: bpy.types.Object, strength: float) -> list[bpy.types.Object]:
    """Make a field for each shock, and return them. Those made before are used again."""
    shocks, fps = _shocks(explosion)
    scene, unit, old = scene_of(explosion), units.of(explosion), of(explosion)
    rate, world = simulation.frame_rate(scene), scene.rigidbody_world
    # Blender divides a strength by the frame rate to get a force, which then acts for a frame.
    scale = strength * rate**2 / fps * rate / unit / ((world and world.time_scale) or 1)
    fields = []
    for shock in shocks:
        obj = old.pop(0) if old else _new_field(explosion)
        obj.location, obj.empty_display_size = shock.centre / unit, shock.radius / unit
        distance, power, speed = _falloff(shock, unit)
        obj.field.distance_min, obj.field.falloff_power = distance, power
        push = scale * speed * _mass_to_push(scene, shock, unit)
        _key(obj, {frame: push * pace for frame, pace in _crossings(explosion, shock).items()})
        fields.append(obj)
    for obj in old:
        _key(obj, {})
    if world:
        world.time_scale = world.time_scale  # This makes Blender drop the frames that it holds.
    return fields


def _shocks(explosion: bpy.types.Object) -> tuple[list[Shock], float]:
    """Return the shocks of the explosion's bake, and its frames a second."""
    state, manifest = status.status(explosion).state, storage.playing_manifest(explosion)
    if state != status.BAKED or manifest is None:
        raise InputError(f"it is {state}. Bake it first, to find when its charges go off.")
    rows = manifest.outputs[OUTPUT].get("shocks")
    if not rows:
        raise InputError(
            "its bake has no shock. Raise shock and violence above 0, "
            "give it a charge that goes off and is no jet, and bake again."
        )
    return [Shock(*row) for row in rows], manifest.fps


def _new_field(explosion: bpy.types.Object) -> bpy.types.Object:
    obj = bpy.data.objects.new(f"{explosion.name} Blast", None)
    obj[BLAST_FIELD], obj.empty_display_type = explosion, "SPHERE"
    scene_of(explosion).collection.objects.link(obj)
    if obj.field is None:  # Only an operator can give an object a field.
        with bpy.context.temp_override(object=obj, active_object=obj):
            bpy.ops.object.forcefield_toggle()
    field = obj.field
    field.type, field.use_min_distance, field.use_absorption = "FORCE", True, True
    return obj


def _falloff(shock: Shock, unit: float) -> tuple[float, float, float]:
    """Fit Blender's speed · (1 + r - distance)^-power to the shock's air, in Blender's units."""
    radii = np.geomspace(_NEAR, _FAR, 32) * shock.radius
    wanted, fits = np.log(shock.air_speed(radii)), []
    for distance in np.linspace(0, shock.radius, 21) / unit:
        spans = np.log1p(np.maximum(radii / unit - distance, 0))
        power = min(-np.polyfit(spans, wanted, 1)[0], _MAX_POWER)
        levels = wanted + power * spans
        fits.append((np.ptp(levels), distance, power, math.exp((levels.min() + levels.max()) / 2)))
    return min(fits)[1:]


def _mass_to_push(scene: bpy.types.Scene, shock: Shock, unit: float) -> float:
    """Return a typical body's momentum for each m/s of the air. A field pushes all bodies alike."""
    bodies = []
    for obj in scene.objects:
        if obj.rigid_body and obj.rigid_body.type == "ACTIVE":
            x, y, z = np.multiply(obj.dimensions, unit)
            # A convex body presents a quarter of its surface, on average.
            bodies.append(((x * y + y * z + z * x) / 2, obj.rigid_body.mass))
    areas, masses = np.transpose(bodies or [_NEW_BODY])
    return float(np.median(masses * shock.share(areas / masses)))


def _crossings(explosion: bpy.types.Object, shock: Shock) -> dict[int, float]:
    """Return the frames into which the explosion plays past a shock, with its speed there."""
    first, last = timeline.span(scene_of(explosion))
    shown = np.array([playback.frame_shown(explosion, f) for f in range(first - 1, last + 2)])
    paces, found = np.diff(shown), {}
    for index in np.flatnonzero((shown[1:-2] <= shock.frame) & (shock.frame < shown[2:-1])):
        # No faster than on the frames beside it, so that a cut is not taken for a gale.
        found[first + 1 + int(index)] = min(paces[index + 1], paces[[index, index + 2]].max())
    return found


def _key(obj: bpy.types.Object, strengths: dict[int, float]) -> None:
    """Key the field to those strengths on those frames, and to 0 on all others."""
    obj.field.strength, curve = 0, compat.ensure_fcurve(obj, "field.strength", 0)
    curve.keyframe_points.clear()
    for frame in sorted({each + side for each in strengths for side in (-1, 0, 1)}):
        curve.keyframe_points.insert(
            frame, max(strengths.get(frame, 0), 0)
        ).interpolation = "CONSTANT"
    obj.update_tag()
