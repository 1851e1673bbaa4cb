"""Gives a baked fire a keyed lamp for EEVEE, in which volumes light nothing."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.settings import Values
from ...core.cache import glow
from ...core.physics.fire.look import CLEAN_GAIN, DULL, FLAME_DEPTH, GAS_DEPTH, WHITE
from ..bake import status, storage
from ..base import compat, timeline, units
from ..base.scenes import scene_of
from ..fire import materials
from ..fire.wiring import AS_BAKED
from ..nodes import playback
from ..scene import simulation, sources

#: On a lamp: the simulation that it was made for.
_OWNER = "procanim_fire"
#: The columns of a frame's light: watts, colour, place, and radius.
_WATTS, _COLOR, _PLACE, _RADIUS = slice(0, 1), slice(1, 4), slice(4, 7), slice(7, 8)


def make(gas: bpy.types.Object, look: Values) -> bpy.types.Object:
    """Key a lamp to the light of the gas's bake under the settings `look`, and return it.

    One that was made before is used again.
    """
    scene, unit = scene_of(gas), units.of(gas)
    first, last = timeline.span(scene)
    frames = np.arange(first, last + 1)
    rows = _lights(gas, [playback.frame_shown(gas, frame) for frame in frames.tolist()], look)
    own = (o for o in scene.objects if o.get(_OWNER) == gas and not simulation.is_linked(o))
    lamp = next(own, None) or _new_lamp(gas)
    _key(lamp.data, "energy", frames, rows[:, _WATTS] / unit**2)
    _key(lamp.data, "color", frames, rows[:, _COLOR])
    _key(lamp.data, "shadow_soft_size", frames, rows[:, _RADIUS] / unit)
    _key(lamp, "location", frames, rows[:, _PLACE] / unit)
    _shine_through(lamp, sources.of(gas))
    return lamp


def _lights(gas: bpy.types.Object, shown: list[float], look: Values) -> np.ndarray:
    """Return a row for each of those frames of the bake."""
    state = status.status(gas).state
    cache, manifest = storage.playing(gas), storage.playing_manifest(gas)
    if state != status.BAKED or cache is None or manifest is None:
        raise InputError(f"it is {state}. Bake it first, to find where its fire is.")
    if "volume" not in manifest.outputs:
        raise InputError("its bake has no volume. Turn volume on, and bake again.")
    compat.expose_bundled_modules()  # OpenVDB is one.
    size = playback.get_input(playback.modifier_of(gas), AS_BAKED["size"])
    files = np.floor(np.add(shown, 0.5)).astype(int).clip(manifest.frame_start, manifest.frame_end)
    files, order = np.unique(files, return_inverse=True)
    samples = (glow.sample(cache.frame_path("volume", frame)) for frame in files.tolist())
    rows = np.array([_light(each, look, size) if each else np.zeros(8) for each in samples])[order]
    lit = np.flatnonzero(rows[:, 0])
    if not len(lit):
        raise InputError("nothing in its bake glows. Give it fuel, or raise fire_heat.")
    for column in rows.T[1:]:  # While it is dark, the lamp waits where the fire will be.
        column[:] = np.interp(np.arange(len(rows)), lit, column[lit])
    return rows


def _light(sample: glow.Sample, look: Values, size: float) -> np.ndarray:
    """Return the row of the light that the built-in material would cast in Cycles."""
    soot = sample.density * look["smoke_density"]
    clean = (sample.flame * FLAME_DEPTH + GAS_DEPTH) / size
    kelvin = np.maximum(sample.temperature * look["fire_heat"], DULL)
    top = 1 + CLEAN_GAIN * clean / (clean + soot)
    position = np.minimum((1 - DULL / kelvin) / (1 - DULL / WHITE) * top, 1)
    ramp = np.minimum(position / materials.ALIGHT, 1)
    alight = ramp * ramp * (3 - 2 * ramp)
    radiance = alight * np.exp(materials.CONTRAST * (position - 1)) * look["fire_brightness"]
    weights = (radiance * glow.seen_areas(soot + clean * alight, sample.spacing)).ravel()
    stops = np.array(look["fire_color"])
    hues = np.minimum(position, materials.FIRELIGHT_HUE).ravel()
    color = np.array([weights @ np.interp(hues, stops[:, 0], part) for part in stops.T[1:4]])
    if not color.max():
        return np.zeros(8)
    places = sample.positions.reshape(-1, 3)
    centre = np.average(places, 0, weights)
    spread = np.average(np.linalg.norm(places - centre, axis=1), weights=weights)
    watts = 4 * np.pi * materials.RADIANCE * materials.FIRELIGHT * color.max()
    return np.array([watts, *color / color.max(), *centre, spread / 2])


def _new_lamp(gas: bpy.types.Object) -> bpy.types.Object:
    data = bpy.data.lights.new(f"{gas.name} Firelight", "POINT")
    data.volume_factor = 0  # It is inside the smoke, which must not glow with it.
    if data.node_tree is None:
        data.use_nodes = True
    # Cycles has the fire's own light, so it gets an output with nothing plugged in.
    data.node_tree.nodes.new("ShaderNodeOutputLight").target = "CYCLES"
    lamp = bpy.data.objects.new(data.name, data)
    lamp[_OWNER] = gas
    scene_of(gas).collection.objects.link(lamp)
    return lamp


def _shine_through(lamp: bpy.types.Object, burning: list[bpy.types.Object]) -> None:
    """Keep those objects from casting the lamp's shadow, since it may well be inside one."""
    linking = lamp.light_linking
    for obj in burning:
        blockers = linking.blocker_collection or bpy.data.collections.new(f"{lamp.name} Blockers")
        linking.blocker_collection = blockers
        if obj not in blockers.objects[:]:
            blockers.objects.link(obj)
            blockers.collection_objects[-1].light_linking.link_state = "EXCLUDE"


def _key(block: bpy.types.ID, path: str, frames: np.ndarray, columns: np.ndarray) -> None:
    for index, values in enumerate(columns.T):
        curve = compat.ensure_fcurve(block, path, index)
        curve.keyframe_points.clear()
        for frame, value in zip(frames, values, strict=True):
            curve.keyframe_points.insert(frame, value, options={"FAST"}).interpolation = "LINEAR"
        curve.update()
    block.update_tag()
