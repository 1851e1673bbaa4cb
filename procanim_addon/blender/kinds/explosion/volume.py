"""The Volume object that plays an explosion's OpenVDB files.

It stands at the world's origin, as the grids are in world space, in metres. Drivers that need no
Python tie it to the explosion's modifier, so that it follows the look and its keys without the
add-on.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import bpy
from bpy.types import Object

from ....core.cache import vdb
from ....core.solvers.explosion.look import SHOWN
from ...base import compat, user_folders
from ...base.dependencies import driven_by
from ...nodes import playback
from ...nodes.shading import READY
from ...scene import simulation
from . import charges, materials
from .playback import ATTRIBUTES

#: Marks the object, and holds the version of its drivers.
_MARK, _VERSION = "procanim_volume", 1
#: On the object: the explosion's own material as it was last put on, if there is one.
_WORN = "procanim_material"
#: On the object: the metres in a Blender unit for which it was last scaled, if not 1.
_UNIT = "procanim_unit"
#: On the data: the path to save, while it plays by another that only this machine knows.
_PORTABLE = "procanim_path"

#: `cache_nodes.bake_time`, rounded. The sequence is one frame long, and its offset picks the file.
_OFFSET = f"floor({playback.TIME} + 0.5) - 1"
_SHOWING = {"show": "Show", "points": "Has Points", "volume": "Has Volume"}
_HIDDEN = f"hidden or not volume or (points and show == {SHOWN.index('points')})"


def _owner(volume: Object) -> Object | None:
    """Through a driver, because a pointer would keep a deleted explosion in the file."""
    return driven_by(volume, f'["{ATTRIBUTES["Baked Size"]}"]')


def _all() -> list[Object]:
    marked = (o for o in (bpy.data.objects if bpy.data.volumes else ()) if _MARK in o)
    return [o for o in marked if o.type == "VOLUME" and not simulation.is_linked(o)]


def of(obj: Object) -> list[Object]:
    """Its Volume object, and any copies that the artist has made of that."""
    return [volume for volume in _all() if _owner(volume) == obj]


def is_deleted(obj: Object) -> bool:
    # Deleting in the viewport only unlinks an object that a property still points to.
    volume = obj.procanim.volume
    return bool(volume and not volume.users_collection and _owner(volume) == obj)


def is_borrowed(obj: Object) -> bool:
    """Whether it is a duplicate that still points to the original's Volume object."""
    return bool(obj.procanim.volume and _owner(obj.procanim.volume) != obj)


def undelete(obj: Object) -> None:
    if is_deleted(obj):
        _put_beside(obj.procanim.volume, obj)


def _put_beside(volume: Object, obj: Object) -> None:
    for collection in obj.users_collection:
        if not simulation.is_linked(collection):
            collection.objects.link(volume)


def follow(obj: Object, folder: str) -> None:
    """Play the volumes in `folder`, or none. A duplicate gets a Volume object of its own here."""
    modifier = playback.modifier_of(obj)
    if modifier is None or not charges.is_explosion(obj):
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
    if is_borrowed(obj) or (path and present is None):
        obj.procanim.volume = next(iter(of(obj)), None) or _new(obj, present, modifier)
        dress(obj)
    for volume in of(obj):
        _tie(volume, modifier)
        _scale(volume, playback.unit_played(obj))
        _read_from(volume.data, path)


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


def make_portable() -> None:
    """Give every volume the path that is to be saved, until the next `follow`."""
    for data in bpy.data.volumes:
        if _PORTABLE in data:
            data.filepath = data.pop(_PORTABLE)


def unreadable() -> str:
    """Why Blender could not play the volumes of this file's bakes; empty if it can."""
    if not compat.has_openvdb():
        return ""
    blend = bpy.data.filepath
    folder = Path(blend).parent if blend else user_folders.unsaved_bakes()
    if not str(folder).isascii():
        with contextlib.suppress(OSError):  # Only a folder that exists has a short name.
            folder.mkdir(parents=True, exist_ok=True)
    return "" if vdb.openable(folder) else vdb.unopenable(folder)


def _new(obj: Object, like: Object | None, modifier: bpy.types.NodesModifier) -> Object:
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
        data.materials.append(materials.volume())
        volume = bpy.data.objects.new(name, data)
        volume.lock_location = volume.lock_rotation = volume.lock_scale = (True,) * 3
        volume[_MARK] = _VERSION
        for label, attribute in ATTRIBUTES.items():
            volume[attribute] = playback.get_input(modifier, label)
    _put_beside(volume, obj)
    _tie(volume, modifier)
    return volume


def _tie(volume: Object, modifier: bpy.types.NodesModifier) -> None:
    obj = modifier.id_data

    def paths(labels: dict[str, str]) -> dict[str, str]:
        return {name: playback.input_path(modifier, label) for name, label in labels.items()}

    others = (other for other in _all() if other != volume and other.data == volume.data)
    if any(_owner(other) != obj for other in others):
        volume.data = volume.data.copy()  # A linked duplicate.
    playback.drive(volume.data, "frame_offset", obj, _OFFSET, paths(playback.CLOCK))
    stretch = playback.stretch_played(obj)
    pace = "speed" if stretch == 1 else f"speed * {stretch}"
    playback.drive(volume.data, "velocity_scale", obj, pace, paths({"speed": "Speed"}))
    for flag in ("hide_viewport", "hide_render"):
        playback.drive(volume, flag, obj, _HIDDEN, paths(_SHOWING) | {"hidden": flag})
    for label, attribute in ATTRIBUTES.items():
        path = playback.input_path(modifier, label)
        parts = enumerate(("[0]", "[1]", "[2]") if label == "Smoke Color" else ("",))
        for index, part in parts:
            playback.drive(volume, f'["{attribute}"]', obj, "value", {"value": path + part}, index)


def dress(obj: Object) -> None:
    """Put on `volume_material` if that has changed. Else what is in the object's slot stays."""
    own = simulation.stored(obj).volume_material
    for volume in of(obj):
        if volume.get(_WORN) != own:
            volume.data.materials.clear()
            volume.data.materials.append(own or materials.volume())
            volume[_WORN] = own


def ready_materials(obj: Object) -> list[bpy.types.Material]:
    worn = (material for volume in of(obj) for material in volume.data.materials)
    return [material for material in worn if material and READY in material]


def remove_orphans() -> None:
    """Delete the Volume objects whose explosion is gone."""
    for volume in _all():
        owner = _owner(volume)
        if owner is None and volume.animation_data is None:
            continue  # The artist has cleared its drivers, and so made it their own.
        if not (owner and charges.is_explosion(owner) and owner.users_collection):
            data = volume.data
            bpy.data.objects.remove(volume)
            if not data.users:
                bpy.data.volumes.remove(data)
