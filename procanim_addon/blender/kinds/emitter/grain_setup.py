"""The settings that make an emitter's particles good grains.

What suits sparks ruins a pile: they die in a second, split, glow, and are too small to see. So
turning grains on replaces the settings that are still as a button left them. Any that the artist
has changed stay.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import bpy
import numpy as np

from ....core.base.errors import InputError, unknown
from ....core.base.settings import Setting, Values
from ....core.pipeline import presets
from ....core.solvers.emitter.packing.settings import fills, radius_for, volume_of
from ....core.solvers.registry import KINDS
from ...base import timeline, units, user_folders
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...base.scratch import go_to, helpers, temporary_scene
from ...sampling.mesh_proxy import ProxyFactory
from ...scene import simulation
from .grain_materials import MATERIALS, Material
from .release.releaser import waits

#: What Emit from Mesh sets.
FROM_MESH: Values = {"source": "faces", "rate": 1000, "normal_speed": 1, "source_color": "on"}
#: Longer than a shot, so that a pile stays.
_LIFETIME = 3600.0
#: What a mesh that starts full needs.
FILLED: Values = {"rate": 0.0, "normal_speed": 0.0, "lifetime": _LIFETIME, "show_emitter": False}

#: For a material of size 1: the grains in a filled mesh, and those born a second.
_FILL_COUNT, _POINT_RATE, _MESH_RATE = 20_000, 1500.0, 1000.0
#: Likewise the radius, in metres from a point and as a share of a mesh's diagonal.
_POINT_RADIUS, _MESH_RADIUS = 0.02, 0.006
_POURED = (0.0, 0.0, -1.0)
#: Of those that the sparks set, the settings that go back to their defaults.
_PLAIN = (
    *("lifetime_random", "velocity_random", "spread", "normal_speed_random", "mass_random"),
    *("drag", "turbulence", "hit_burst", "preroll", "size_ramp", "glow"),
)


class Size(NamedTuple):
    """The measures of a source, in metres. They are zero for a point."""

    diagonal: float
    volume: float


def world_points(source: bpy.types.Object) -> tuple[np.ndarray, np.ndarray]:
    """Return an object's own mesh at the present frame: its vertices in metres, and triangles."""
    scene = scene_of(source)
    with temporary_scene(scene) as scratch, helpers(scratch) as made:
        reader = ProxyFactory(made).of(source)
        surface = reader.surface(go_to(scratch, timeline.key_frame(scene, scene.frame_current)))
    matrix = units.in_metres(world_matrix(source), units.of(source))
    return surface.vertices @ matrix[:3, :3].T + matrix[:3, 3], surface.triangles


def _measure(source: bpy.types.Object) -> Size:
    points, triangles = world_points(source)
    if not len(points):
        return Size(0, 0)
    return Size(float(np.linalg.norm(np.ptp(points, axis=0))), volume_of(points, triangles))


def require_volume(source: bpy.types.Object) -> None:
    if not _measure(source).volume:
        raise InputError(
            f"'{source.name}' has no inside to fill. "
            "Give it some thickness, with Extrude or a Solidify modifier."
        )


def implied(obj: bpy.types.Object, settings: Values) -> Values:
    """Return the settings that go without saying when a script gives these."""
    rolls = settings.get("collide") and simulation.stored(obj).orientation == "velocity"
    return ({"orientation": "roll"} if rolls else {}) | (
        {"source": "volume"} if settings.get("fill") else {}
    )


def after_edit(obj: bpy.types.Object, setting: Setting) -> Values:
    """Return what else to change when Self Collision or Fill has been ticked."""
    emitter = simulation.stored(obj)
    if setting.name not in ("collide", "fill") or not getattr(emitter, setting.name):
        return {}
    rolling = implied(obj, {"collide": emitter.collide})
    if obj.procanim.stage not in ("", KINDS["emitter"].plain_preset):  # A chosen effect stays.
        return rolling
    size, sand = _size_of_source(obj), MATERIALS["dry_sand"]
    now = next((m for m in MATERIALS.values() if m.look["model"] == emitter.model), sand)
    wanted = _births(obj, size, now.size)
    if setting.name == "collide":
        wanted |= _plain() | sand.look | {"radius_random": sand.physics["radius_random"]}
    return rolling | _where_untouched(obj, size, wanted)


def material_named(name: str) -> Material:
    if name not in MATERIALS:
        raise unknown("material", str(name), MATERIALS)
    return MATERIALS[name]


def made_of(obj: bpy.types.Object, material: str) -> Values:
    """Return the settings that make an emitter's particles grains of one of the `MATERIALS`."""
    chosen, size = material_named(material), _size_of_source(obj)
    suited = _where_untouched(obj, size, _births(obj, size, chosen.size) | _plain())
    look = chosen.look | {"orientation": "roll", "glow": 0.0, "scale": 1.0}
    if waits(obj):
        look, suited = _crumbled(obj, look), suited | _falling(obj)
    return suited | chosen.physics | look | {"collide": True, "size_ramp": _plain()["size_ramp"]}


def _crumbled(obj: bpy.types.Object, look: Values) -> Values:
    """Return a look less its colour, if the grains are to have that of the source they leave."""
    if simulation.stored_value(obj, "source_color") == "off":
        return look
    return {name: look[name] for name in look.keys() - {"color_ramp", "hue_random"}}


def _falling(obj: bpy.types.Object) -> Values:
    """Return still air and gravity, in place of those that carry off a dissolve's dust."""
    names = (
        ("gravity", "wind", "turbulence", "drag") if simulation.stored(obj).gravity.z > 0 else ()
    )
    return {name: KINDS["emitter"].settings[name].default for name in names}


def _size_of_source(obj: bpy.types.Object) -> Size:
    emitter = simulation.stored(obj)
    return Size(0, 0) if emitter.source == "point" else _measure(emitter.source_object or obj)


def _plain() -> Values:
    return {name: KINDS["emitter"].settings[name].default for name in _PLAIN}


def _births(obj: bpy.types.Object, size: Size, scale: float) -> Values:
    """Return the births that suit the source, for grains `scale` times the usual size."""
    emitter = simulation.stored(obj)
    if emitter.source == "point":
        return _poured(scale)
    if fills({"fill": emitter.fill, "source": emitter.source}):
        return _filled(size, scale)
    if waits(obj):
        return {"lifetime": _LIFETIME}
    return _from_mesh(size, scale) | ({"show_emitter": False} if emitter.source == "volume" else {})


def _poured(scale: float) -> Values:
    stream = {"radius": _POINT_RADIUS * scale, "rate": _rounded(_POINT_RATE / scale**2.5)}
    return stream | {"velocity": _POURED, "normal_speed": 0.0, "lifetime": _LIFETIME}


def _from_mesh(size: Size, scale: float) -> Values:
    radius = _rounded(_MESH_RADIUS * size.diagonal * scale) or _POINT_RADIUS
    stream: Values = {
        "radius": radius,
        "rate": _rounded(_MESH_RATE / scale**2.5),
        "velocity": (0, 0, 0),
    }
    stream["source_color"] = "auto"  # Snow from a plain grey cloud is still white.
    return stream | {"normal_speed": _rounded(10 * radius**0.5 / 3), "lifetime": _LIFETIME}


def _filled(size: Size, scale: float) -> Values:
    radius = _rounded(radius_for(_FILL_COUNT, size.volume, 0) * scale) or _POINT_RADIUS
    return FILLED | {"radius": radius, "velocity": (0, 0, 0)}


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _left_by_buttons(obj: bpy.types.Object, size: Size) -> Iterator[Values]:
    """Yield the sets of values that the emitter may have without the artist having chosen them."""
    added = {name: setting.default for name, setting in KINDS["emitter"].settings.items()}
    if obj.procanim.stage in presets.paths(user_folders.presets(), "emitter"):
        yield added | presets.load(obj.procanim.stage, user_folders.presets(), "emitter").settings
    else:
        yield from (added, FROM_MESH)
    for material in MATERIALS.values():
        yield from (_poured(material.size), _from_mesh(size, material.size))
        if simulation.stored(obj).fill:
            yield _filled(size, material.size)


def _where_untouched(obj: bpy.types.Object, size: Size, wanted: Values) -> Values:
    known, settings = list(_left_by_buttons(obj, size)), KINDS["emitter"].settings

    def is_untouched(name: str) -> bool:
        now = simulation.value_of(obj, settings[name])
        return any(_alike(now, values[name]) for values in known if name in values)

    return {name: value for name, value in wanted.items() if is_untouched(name)}


def _alike(one: object, other: object) -> bool:
    a, b = np.asarray(one), np.asarray(other)
    return a.shape == b.shape and bool(
        a == b if a.dtype.kind == "U" else np.allclose(a, b, 1e-4, 0)
    )
