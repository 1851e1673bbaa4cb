"""A result that a Volume object plays from OpenVDB files, beside the simulation's own points.

That object stands at the world's origin, as the grids are in world space, in metres. Drivers that
need no Python tie it to the simulation's modifier, so that it follows the look and its keys
without the add-on.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import NodesModifier, Object

from ...core.cache import vdb
from ...core.physics.fire.look import SOLID_GRID, SOLID_TINT
from ...core.solvers import result_types
from ...core.solvers.registry import KINDS
from ..base import cache_location, compat, user_folders
from ..base.dependencies import driven_by
from ..nodes import playback
from ..nodes.shading import READY
from ..scene import simulation
from .geometry import Geometry

#: The attribute that every Volume object has a driver on, by which its simulation is found.
OWNER_ATTRIBUTE = "fireball_size"

#: Marks the object, and holds the version of its drivers.
_MARK, _VERSION = "procanim_volume", 1
#: On the object: the simulation's `volume_material` as it was last assigned, if there is one.
_ASSIGNED_MATERIAL = "procanim_material"
#: On the object: the metres in a Blender unit for which it was last scaled, if not 1.
_UNIT = "procanim_unit"
#: On the data: the path to save, while it plays by another that only this machine knows.
_PORTABLE = "procanim_path"
#: On the data: Solid view was switched to the density, for the artist's own material.
_PLAIN = "procanim_plain"
#: On the data: the density that Solid view was last given.
_DENSITY = "procanim_density"
#: On a material: the viewport colour that it was last given for `SOLID_GRID`.
_TINT = "procanim_tint"
#: The Smoke Color that `SOLID_TINT` shows, the least that is shown, and the power that is.
#: Black smoke would not show against the viewport's grey.
_PLAIN_SMOKE, _DARKEST, _CONTRAST = 0.19, 0.07, 0.75
#: Fire is tinted too. It stays fire above this gain, and with this much green and blue for its red.
_DIMMEST_FIRE, _FIRE_GREEN, _FIRE_BLUE = 0.7, (0.6, 1.25), 2.2
#: Solid view follows Smoke Density only down to this, or the fire would vanish with the smoke.
_THINNEST = 0.2

#: `cache_nodes.bake_time`, rounded. The sequence is one frame long, and its offset picks the file.
_OFFSET = "floor({time} + 0.5) - 1"
_SHOWING = {"show": "Show", "points": "Has Points", "volume": "Has Volume"}


@dataclass(frozen=True)
class Volume(Geometry):
    """Points on the simulation's object, and grids on a Volume object of its own."""

    #: The custom properties that materials read, by the label of the input that drives each.
    #: `OWNER_ATTRIBUTE` must be one.
    attributes: Mapping[str, str]
    #: Returns the material to use while the artist has chosen none, given the simulation and what
    #: its volume has now.
    default_material: Callable[[Object, bpy.types.Material | None], bpy.types.Material]
    #: The value of the modifier's "Show" input that hides the volume.
    show_only_points: int

    def follow(self, obj: Object, folder: str) -> None:
        """Play the volumes in `folder`, or none. A duplicate gets its own Volume object here."""
        modifier = playback.modifier_of(obj)
        if modifier is None:
            return
        if simulation.is_linked(obj):
            if obj.procanim.volume:
                data = obj.procanim.volume.data
                _read_from(data, data.get(_PORTABLE, data.filepath))
            return
        if not obj.users_collection:
            return
        path = ""
        if folder and playback.get_input(modifier, "Has Volume"):
            # Blender pads frame numbers to the length of this one, which no frame is shorter than.
            path = f"{folder}/volume_{max(playback.get_input(modifier, 'First Frame'), 0)}.vdb"
        present = obj.procanim.volume
        if self.shares_players(obj) or (path and present is None):
            obj.procanim.volume = next(iter(of(obj)), None) or self._new(obj, present, modifier)
            self.assign_material(obj)
        for volume in of(obj):
            self._add_drivers(volume, modifier)
            _scale(volume, playback.unit_played(obj))
            _read_from(volume.data, path)
            self._show_solid(obj, volume.data)

    def reload(self, obj: Object) -> None:
        if volume := obj.procanim.volume:  # Else it remembers that the file was missing.
            volume.data.filepath = volume.data.filepath
            self._show_solid(obj, volume.data)
        super().reload(obj)

    def has_fire(self, obj: Object) -> bool:
        """Return whether anything burns in the bake that plays."""
        return False

    def _show_solid(self, obj: Object, data: bpy.types.Volume) -> None:
        _tint(data, simulation.stored(obj).smoke_color, self.has_fire(obj))
        _choose_solid_grid(data)

    def follow_edits(self) -> None:
        for volume in _all():
            if (owner := owner_of(volume)) and (modifier := playback.modifier_of(owner)):
                self._follow_edits_of(owner, volume, modifier)

    def _follow_edits_of(self, obj: Object, shown: Object, modifier: NodesModifier) -> None:
        _follow_density(shown.data, modifier)

    def shares_players(self, obj: Object) -> bool:
        return bool(obj.procanim.volume and owner_of(obj.procanim.volume) != obj)

    def assign_material(self, obj: Object) -> None:
        """Assign `volume_material` if that has changed. Otherwise the object's slot is kept."""
        own = simulation.stored(obj).volume_material
        for volume in of(obj):
            if volume.get(_ASSIGNED_MATERIAL) != own:
                volume.data.materials.clear()
                volume.data.materials.append(own or self.default_material(obj, None))
                volume[_ASSIGNED_MATERIAL] = own
            elif not own and (present := next(iter(volume.data.materials), None)):
                wanted = self.default_material(obj, present)
                if wanted != present:
                    volume.data.materials[0] = wanted  # It has a ramp of its own now.
            self._show_solid(obj, volume.data)

    def on_removed(self, obj: Object) -> list[bpy.types.ID]:
        assigned = [material for volume in of(obj) for material in volume.data.materials]
        obj.procanim.volume = None
        return [material for material in assigned if material and READY in material]

    def remove_orphans(self) -> None:
        for volume in _all():
            owner = owner_of(volume)
            if owner is None and volume.animation_data is None:
                continue  # The artist has cleared its drivers, and so made it their own.
            if not (owner and _bakes_volumes(owner) and owner.users_collection):
                data = volume.data
                bpy.data.objects.remove(volume)
                if not data.users:
                    bpy.data.volumes.remove(data)

    def make_portable(self) -> None:
        for data in bpy.data.volumes:
            if _PORTABLE in data:
                data.filepath = data.pop(_PORTABLE)

    def _new(self, obj: Object, like: Object | None, modifier: NodesModifier) -> Object:
        name = f"{obj.name} Volume"
        if like:
            volume = like.copy()
            volume.name, volume.data = name, like.data.copy()
            for collection in volume.users_collection:
                collection.objects.unlink(volume)
        else:
            data = bpy.data.volumes.new(name)
            data.is_sequence, data.sequence_mode, data.frame_duration = True, "EXTEND", 1
            data.velocity_unit, data.display.wireframe_type = "SECOND", "BOUNDS"
            data.materials.append(self.default_material(obj, None))
            volume = bpy.data.objects.new(name, data)
            volume.lock_location = volume.lock_rotation = volume.lock_scale = (True,) * 3
            volume[_MARK] = _VERSION
            for label, attribute in self.attributes.items():
                volume[attribute] = playback.get_input(modifier, label)
        link_beside(volume, obj)
        self._add_drivers(volume, modifier)
        return volume

    def _add_drivers(self, volume: Object, modifier: NodesModifier) -> None:
        obj = modifier.id_data

        def paths(labels: dict[str, str]) -> dict[str, str]:
            return {name: playback.input_path(modifier, label) for name, label in labels.items()}

        others = (other for other in _all() if other != volume and other.data == volume.data)
        if any(owner_of(other) != obj for other in others):
            volume.data = volume.data.copy()  # A linked duplicate.
        offset = _OFFSET.format(time=playback.time_expression(obj))
        playback.drive(volume.data, "frame_offset", obj, offset, paths(playback.CLOCK))
        stretch = playback.stretch_played(obj)
        speed = "speed" if stretch == 1 else f"speed * {stretch}"
        playback.drive(volume.data, "velocity_scale", obj, speed, paths({"speed": "Speed"}))
        hidden = f"hidden or not volume or (points and show == {self.show_only_points})"
        for flag in ("hide_viewport", "hide_render"):
            playback.drive(volume, flag, obj, hidden, paths(_SHOWING) | {"hidden": flag})
        for label, attribute in self.attributes.items():
            path = playback.input_path(modifier, label)
            is_scalar = isinstance(playback.get_input(modifier, label), int | float)
            for index, part in enumerate(("",) if is_scalar else ("[0]", "[1]", "[2]")):
                reads = {"value": path + part}
                playback.drive(volume, f'["{attribute}"]', obj, "value", reads, index)


def of(obj: Object) -> list[Object]:
    """Return a simulation's Volume object, and any copies that the artist has made of that."""
    return [volume for volume in _all() if owner_of(volume) == obj]


def is_deleted(obj: Object) -> bool:
    """Return whether the artist has deleted a simulation's Volume object."""
    # Deleting in the viewport only unlinks an object that a property still points to.
    volume = obj.procanim.volume
    return bool(volume and not volume.users_collection and owner_of(volume) == obj)


def undelete(obj: Object) -> None:
    if is_deleted(obj):
        link_beside(obj.procanim.volume, obj)


def unreadable() -> str:
    """Return why Blender could not play the volumes of this file's bakes, or "" if it can."""
    if not compat.has_openvdb():
        return ""
    blend = bpy.data.filepath
    chosen = cache_location.current().chosen(blend)
    folder = chosen or (Path(blend).parent if blend else user_folders.unsaved_bakes())
    if not str(folder).isascii() and not cache_location.problem(blend):
        with contextlib.suppress(OSError):  # Only a folder that exists has a short name.
            folder.mkdir(parents=True, exist_ok=True)
    return "" if vdb.openable(folder) else vdb.unopenable(folder)


def owner_of(volume: Object) -> Object | None:
    """Find the simulation through a driver. A pointer would keep a deleted one in the file."""
    return driven_by(volume, f'["{OWNER_ATTRIBUTE}"]')


def _bakes_volumes(obj: Object) -> bool:
    kind = KINDS.get(obj.procanim.kind) if simulation.is_simulation(obj) else None
    return kind is not None and isinstance(kind.result, result_types.Volume)


def _all() -> list[Object]:
    marked = (o for o in (bpy.data.objects if bpy.data.volumes else ()) if _MARK in o)
    return [o for o in marked if o.type == "VOLUME" and not simulation.is_linked(o)]


def link_beside(volume: Object, obj: Object) -> None:
    for collection in obj.users_collection:
        if not simulation.is_linked(collection):
            collection.objects.link(volume)


def _follow_density(data: bpy.types.Volume, modifier: NodesModifier) -> None:
    """Have Solid view follow Smoke Density, until the artist sets its own. No driver can."""
    wanted = float(np.float32(max(playback.get_input(modifier, "Smoke Density"), _THINNEST)))
    is_ours = data.display.density == data.get(_DENSITY, 1)
    if is_ours and wanted != data.display.density and _is_tinted(next(iter(data.materials), None)):
        data[_DENSITY] = data.display.density = wanted


def _is_tinted(material: bpy.types.Material | None) -> bool:
    """Return whether its viewport colour is the one for `SOLID_GRID`, and not the artist's."""
    return bool(
        material and np.allclose(material.diffuse_color[:3], material.get(_TINT, SOLID_TINT))
    )


def _tint(data: bpy.types.Volume, smoke: Sequence[float], has_fire: bool) -> None:
    """Have Solid view show the smoke in this colour, as far as any fire still looks like fire."""
    material = next(iter(data.materials), None)
    if material and _is_tinted(material) and not material.library:
        gains = (np.maximum(smoke, _DARKEST) / _PLAIN_SMOKE) ** _CONTRAST
        tint = np.multiply(SOLID_TINT, _fit_for_fire(gains) if has_fire else gains)
        if not np.allclose(material.diffuse_color[:3], tint):
            material[_TINT] = material.diffuse_color[:3] = tint.tolist()


def _fit_for_fire(gains: np.ndarray) -> np.ndarray:
    """Return gains near these under which fire is neither dim, lime, pink nor plain red."""
    red, green, blue = gains * max(_DIMMEST_FIRE / gains.max(), 1)
    least, most = _FIRE_GREEN
    red = max(red, _DIMMEST_FIRE, min(green / most, 1))
    green = np.clip(green, min(least * red, 1), most * red)
    return np.array([red, green, min(blue, _FIRE_BLUE * red)])


def _choose_solid_grid(data: bpy.types.Volume) -> None:
    """Have Solid view draw the density, under a material that would show `SOLID_GRID` in blue."""
    is_tinted = _is_tinted(next(iter(data.materials), None))
    if is_tinted and _PLAIN in data:
        del data[_PLAIN]
        data.grids.active_index = 0
    elif not is_tinted and _PLAIN not in data and data.filepath and data.grids.load():
        names = [grid.name for grid in data.grids]
        if SOLID_GRID in names:
            data.grids.active_index, data[_PLAIN] = names.index("density"), True


def _scale(volume: Object, unit: float) -> None:
    if (before := volume.get(_UNIT, 1.0)) != unit:
        volume.scale *= before / unit
        volume[_UNIT] = unit


def _read_from(data: bpy.types.Volume, path: str) -> None:
    """Set the path, or one to the same files that Blender's reader can open."""
    real = Path(os.path.abspath(bpy.path.abspath(path, library=data.library)))
    openable = vdb.openable(real) if path and compat.has_openvdb() else None
    if openable in (None, real):
        data.pop(_PORTABLE, None)
    else:
        data[_PORTABLE], path = path, str(openable)
    if data.filepath != path:
        data.filepath = path
