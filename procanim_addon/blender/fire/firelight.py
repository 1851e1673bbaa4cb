"""Gives each fire of a bake a lamp for EEVEE, in which volumes light nothing.

The keys of a driver's curve map its value to another. So each driver here picks a row and a column
of a table, from the time that plays and the look, and the lamps follow both without the add-on.
"""

from __future__ import annotations

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import NodesModifier, Object

from ...core.cache import glow
from ...core.physics.fire.look import FIRE_COLOR
from ..base import compat, dependencies, key_arrays
from ..base.scenes import scene_of
from ..nodes import playback, ramps
from ..results import volume
from ..scene import simulation, sources
from . import lamp_tables
from .lamp_tables import HEATS, ROOT
from .shader_parts import HAS_FIRELIGHT

#: On a lamp: which of its gas's fires it lights. A driver on it leads to that gas.
_FIRE = "procanim_fire"
#: On a lamp and its data: a checksum of each driver as it was written, to tell the artist's edits.
_WRITTEN = "procanim_written"
#: On a lamp: the names of the sources that were kept from casting its shadow.
_SOURCES = "procanim_sources"
#: On the Volume object: the bake that the lamps are for, its files, and what else they depend on.
_BAKE, _FILES, _LOOK = "procanim_lit_bake", "procanim_lit_files", "procanim_lit_look"
#: On it too: how many lamps it was last seen with. Append leaves them behind unseen.
_COUNT = "procanim_lamps"
#: While frames arrive, the lamps are written again once there are this many times as many.
_GROWTH = 1.5
#: The metres at which a lamp has faded out.
_REACH = 200.0

_ROW = "(floor({time} + 0.5) - first)"
_CELL = f"{_ROW} * {HEATS} + min({HEATS} * heat / (1 + heat), {HEATS - 1})"
_SOOT = (
    "(thin + (1 - thin) * sqrt(soot) if soot < 1 else "
    f"pow(thick, log(soot) / log({glow.DENSITIES[-1]:g})))"
)
_ENERGY = f"brightness * pow(power, {ROOT}) * {_SOOT}"
_LOOK_INPUTS = {"brightness": "Fire Brightness", "soot": "Smoke Density"}

#: By a driver's variable, the data path that it reads.
Reads = dict[str, str]


@dataclass(frozen=True)
class LitVolume(volume.Volume):
    """A volume whose fires have lamps."""

    def follow(self, obj: Object, folder: str) -> None:
        super().follow(obj, folder)
        refresh(obj, patient=True)

    def reload(self, obj: Object) -> None:
        refresh(obj)
        super().reload(obj)

    def has_fire(self, obj: Object) -> bool:
        folder, modifier = _folder(obj), playback.modifier_of(obj)
        if not (folder and modifier and compat.has_openvdb()):
            return False
        return any(map(lamp_tables.has_fire, filter(None, _files(folder, modifier))))

    def _follow_edits_of(self, obj: Object, shown: Object, modifier: NodesModifier) -> None:
        super()._follow_edits_of(obj, shown, modifier)
        own = obj.procanim.volume
        if own and _BAKE in own:
            own[_COUNT] = len(of(obj))
            if own[_LOOK] != _look(obj):
                refresh(obj)

    def remove_orphans(self) -> None:
        super().remove_orphans()
        for lamp in _all():
            owner = _owner(lamp)
            is_artists = owner is None and not dependencies.drivers(lamp)
            if not is_artists and not (owner and owner.users_collection and owner.procanim.volume):
                _remove(lamp)


def of(gas: Object) -> list[Object]:
    """Return a gas's lamps, in the order of its fires."""
    return sorted((lamp for lamp in _all() if _owner(lamp) == gas), key=lambda lamp: lamp[_FIRE])


def notices(gas: Object) -> list[str]:
    return [
        f"The lamp '{lamp.name}' has edited drivers, which no longer follow the fire. "
        "To undo that, turn Firelight off and on."
        for lamp in of(gas)
        if any(
            _checksum(block, name) != written
            for block in (lamp, lamp.data)
            for name, written in block.get(_WRITTEN, {}).items()
        )
    ]


def refresh(gas: Object, patient: bool = False) -> None:
    """Bring a gas's lamps up to date. If `patient`, a few more frames of a bake do not count."""
    own, modifier = gas.procanim.volume, playback.modifier_of(gas)
    if not (own and modifier) or simulation.is_linked(gas) or volume.owner_of(own) != gas:
        return
    if not _is_wanted(gas):
        for lamp in of(gas):
            _remove(lamp)
        own.pop(_BAKE, None)
        return
    folder = _folder(gas)
    files: list[Path | None] = _files(folder, modifier) if folder else [None]
    bake, count = f"{gas.name}/{folder and folder.name}", sum(map(bool, files))
    if folder and not count and own.get(_BAKE) == bake:
        return  # Its cache may only be on its way here.
    is_same, look = own.get(_BAKE) == bake and len(of(gas)) >= own[_COUNT], _look(gas)
    if is_same and own[_LOOK] == look:
        enough = min(own[_FILES] * _GROWTH, len(files)) if patient else 0
        if count == own[_FILES] or own[_FILES] < count < enough:
            return
    # A lamp that the artist has deleted comes back only with another bake.
    may_add = not is_same or count != own[_FILES]
    tables = lamp_tables.lights(files, ramps.read(gas, FIRE_COLOR))
    for fire in range(len(tables)) if may_add else ():
        if all(lamp[_FIRE] != fire for lamp in of(gas)):
            _new_lamp(gas, fire)
    own[_BAKE], own[_FILES], own[_LOOK], own[_COUNT] = bake, count, look, len(of(gas))
    for lamp in of(gas):
        has_fire = lamp[_FIRE] < len(tables) and not volume.is_deleted(gas)
        _play(lamp, gas, tables[lamp[_FIRE]] if has_fire else None)
        _shine_through(lamp, sources.of(gas) if has_fire else [])


def _is_wanted(gas: Object) -> bool:
    scene = scene_of(gas)
    is_staged = any(block and block.get(HAS_FIRELIGHT) for block in (scene, scene.world))
    return simulation.stored_value(gas, "firelight") and not is_staged and compat.has_openvdb()


def _look(gas: Object) -> str:
    """Return what the tables depend on besides the bake, since no driver can follow that."""
    modifier = playback.require_modifier(gas)
    parts = ramps.read(gas, FIRE_COLOR), playback.unit_played(gas), volume.is_deleted(gas)
    return str(zlib.crc32(repr((parts, modifier.name)).encode()))


def _folder(gas: Object) -> Path | None:
    path = gas.procanim.volume and gas.procanim.volume.data.filepath
    return Path(bpy.path.abspath(path)).parent if path else None


def _files(folder: Path, modifier: NodesModifier) -> list[Path | None]:
    first, last = (playback.get_input(modifier, label) for label in ("First Frame", "Last Frame"))
    compat.expose_bundled_modules()  # OpenVDB is one.
    names = os.listdir(folder) if folder.is_dir() else []
    matches = filter(None, (re.fullmatch(r"volume_(-?\d+)\.vdb", name) for name in names))
    found = {int(match[1]): folder / match[0] for match in matches}
    return [found.get(frame) for frame in range(first, last + 1)]


def _all() -> list[Object]:
    marked = (obj for obj in (bpy.data.objects if bpy.data.lights else ()) if _FIRE in obj)
    return [obj for obj in marked if obj.type == "LIGHT" and not simulation.is_linked(obj)]


def _owner(lamp: Object) -> Object | None:
    return dependencies.driven_by(lamp, f'["{_FIRE}"]')


def _new_lamp(gas: Object, fire: int) -> None:
    data = bpy.data.lights.new(f"{gas.name} Firelight", "POINT")
    data.volume_factor = 0  # It is inside the smoke, which must not glow with it.
    # EEVEE would fade out a torch within a few metres.
    data.use_custom_distance, data.cutoff_distance = True, _REACH / playback.unit_played(gas)
    if data.node_tree is None:
        data.use_nodes = True
    # Cycles has the fire's own light, so it gets an output with nothing plugged in.
    data.node_tree.nodes.new("ShaderNodeOutputLight").target = "CYCLES"
    lamp = bpy.data.objects.new(data.name, data)
    lamp[_FIRE] = fire
    playback.drive(lamp, f'["{_FIRE}"]', gas, str(fire), {"gas": "pass_index"})
    volume.link_beside(lamp, gas)


def _remove(lamp: Object) -> None:
    used = lamp.data, lamp.light_linking.blocker_collection
    bpy.data.objects.remove(lamp)
    bpy.data.batch_remove([block for block in used if block and not block.users])


def _play(lamp: Object, gas: Object, table: np.ndarray | None) -> None:
    """Have the lamp play a table of `lamp_tables.LIGHT`, or with None be dark and hidden."""
    if any(other.data == lamp.data and _owner(other) != gas for other in _all()):
        lamp.data = lamp.data.copy()  # A linked duplicate.
    data, unit, modifier = lamp.data, playback.unit_played(gas), playback.require_modifier(gas)

    def paths(labels: dict[str, str]) -> Reads:
        return {name: playback.input_path(modifier, label) for name, label in labels.items()}

    for flag in ("hide_viewport", "hide_render"):
        _drive(lamp, flag, 0, gas, "1" if table is None else "hidden", {"hidden": flag})
    table = np.zeros(1, lamp_tables.LIGHT) if table is None else table
    clock, heated = paths(playback.CLOCK), paths(playback.CLOCK | {"heat": "Fire Heat"})
    row, cell = (each.format(time=playback.time_expression(gas)) for each in (_ROW, _CELL))
    for axis in range(3):
        _drive(lamp, "location", axis, gas, row, clock, table["place"][:, axis] / unit)
        _drive(data, "color", axis, gas, cell, heated, table["color"][..., axis])
    _drive(data, "shadow_soft_size", 0, gas, row, clock, table["radius"] / unit)
    own = {name: f'["{name}"]' for name in ("power", "thin", "thick")}
    for name in own.keys() - data.keys():
        data[name] = 0.0
    _drive(data, own["power"], 0, gas, cell, heated, table["power"] / unit ** (2 / ROOT))
    for name in ("thin", "thick"):
        _drive(data, own[name], 0, gas, row, clock, table[name].clip(1e-3))
    _drive(data, "energy", 0, gas, _ENERGY, paths(_LOOK_INPUTS), own=own)


def _drive(
    block: bpy.types.ID,
    path: str,
    index: int,
    gas: Object,
    expression: str,
    reads: Reads,
    table: np.ndarray | None = None,
    own: Reads | None = None,
) -> None:
    """Write a driver that reads the gas, and a light's `own`, unless the artist has edited it."""
    name = f"{path}{index}"
    if _WRITTEN not in block:
        block[_WRITTEN] = {}
    if name in block[_WRITTEN] and block[_WRITTEN][name] != _checksum(block, name):
        return
    playback.drive(block, path, gas, expression, reads, index)
    curve = block.animation_data.drivers.find(path, index=index)
    for label, data_path in (own or {}).items():
        if label not in curve.driver.variables:
            variable = curve.driver.variables.new()
            variable.name, target = label, variable.targets[0]
            target.id_type, target.id, target.data_path = "LIGHT", block, data_path
    if table is not None:
        values = table.ravel()
        # The inside of a level run needs no keys, and most lamps are dark for most of a bake.
        steps = np.diff(values, prepend=np.nan, append=np.nan) != 0
        kept = np.flatnonzero(steps[:-1] | steps[1:])
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(kept))
        key_arrays.write(curve, co=np.column_stack([kept, values[kept]]), interpolation="LINEAR")
        curve.extrapolation = "CONSTANT"
        curve.update()
    block[_WRITTEN][name] = _checksum(block, name)
    block.update_tag()


def _checksum(block: bpy.types.ID, name: str) -> str:
    """Return that of the driver whose data path and index make `name`, or "" if it is gone."""
    for curve in dependencies.drivers(block):
        if f"{curve.data_path}{curve.array_index}" == name:
            keys = key_arrays.read(curve, "co").tobytes()
            return str(zlib.crc32(keys + curve.driver.expression.encode()))
    return ""


def _shine_through(lamp: Object, burning: list[Object]) -> None:
    """Keep those objects from casting the lamp's shadow, since it may well be inside one."""
    linking, names = lamp.light_linking, [obj.name for obj in burning]
    if blockers := linking.blocker_collection:
        for name in set(lamp.get(_SOURCES, ())).difference(names) & set(blockers.objects.keys()):
            blockers.objects.unlink(blockers.objects[name])
    lamp[_SOURCES] = names
    for obj in burning:
        blockers = linking.blocker_collection or bpy.data.collections.new(f"{lamp.name} Blockers")
        linking.blocker_collection = blockers
        if obj not in blockers.objects[:]:
            blockers.objects.link(obj)
            blockers.collection_objects[-1].light_linking.link_state = "EXCLUDE"
