"""What Blender needs to know about each kind of simulation.

The classes here list the functions that a kind's module may have, and what stands in for each one
that it leaves out.
"""

from __future__ import annotations

import importlib
from typing import Any

import bpy

from ...core.base.job import Arrays
from ...core.base.settings import Setting, Values
from ...core.cache.bake_folder import Bake, Manifest
from ...core.solvers.registry import KINDS
from ..sampling.samples import Channel, Request, Samples
from ..scene import simulation


class _Functions:
    def __init__(self, module: str | None) -> None:
        own = vars(importlib.import_module(module, __package__)) if module else {}
        for name in own.keys() & vars(type(self)).keys():
            if not name.startswith("_"):
                setattr(self, name, own[name])


class Adapter(_Functions):
    """The functions of the module `blender/<kind>/adapter.py`."""

    def __init__(self, module: str | None) -> None:
        super().__init__(module)
        own = self.notices
        if module:
            vars(self)["notices"] = lambda obj: [*own(obj), *simulation.notices(obj)]

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        """Give the object its playback modifier if it has none."""

    def baked_inputs(self, folder: str, manifest: Manifest) -> dict[str, Any]:
        """Those of the modifier's own inputs, by label, that come from the bake that plays."""
        return {}

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        """Bring the look up to date with one setting, or with all."""

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        """Turn the shorthands that the API accepts into real values."""
        return settings

    def suggest(self, obj: bpy.types.Object, settings: Values) -> Values:
        """What to change in a new simulation's default or preset settings to suit its object."""
        return {}

    def add_helpers(self, obj: bpy.types.Object, scene: Values, given: Values) -> None:
        """Make what a preset's scene table asks for, except for the settings that were given."""

    def place(self, obj: bpy.types.Object) -> None:
        """Move an object that ProcAnim has just made at the cursor to where it should start."""

    def set_up_demo(self, scene: bpy.types.Scene) -> None:
        """Change the render settings of a scene that a preset has taken over."""

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """The other objects whose motion the solver needs."""
        return []

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        """The objects whose evaluated mesh it needs, each with a vertex group to read or "".

        The simulation itself may be one: its mesh is then the one ahead of its playback modifier.
        """
        return {}

    def channels(self, obj: bpy.types.Object) -> list[Channel]:
        """The numbers of other objects that it needs, keyed or not."""
        return []

    def notices(self, obj: bpy.types.Object) -> list[str]:
        """Sentences for the panel about what the simulation ignores."""
        return []

    def describe(self, obj: bpy.types.Object) -> Any:
        """Plain values, for the fingerprint, of whatever else goes into the job."""
        return None

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """The job's static arrays, from the first simulated frame."""
        return {}

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """A chunk's arrays."""
        return {}


class Keys(_Functions):
    """What a keyed kind has in place of playback: the module `blender/<kind>/result.py`."""

    def begin(self, obj: bpy.types.Object) -> None:
        """Take stock of an object that has just been given the simulation."""

    def make_room(self, obj: bpy.types.Object) -> None:
        """End whatever stands in for the object's action just now, or refuse to go on."""

    def deliver(self, obj: bpy.types.Object, bake: Bake) -> None:
        """Make a complete bake the object's action, or raise and change nothing."""

    def delivered(self, obj: bpy.types.Object) -> str:
        """The name of the bake whose action the object has, if it has one."""
        return ""

    def withdraw(self, obj: bpy.types.Object) -> None:
        """Give the object back the action that it had before."""

    def forget(self, obj: bpy.types.Object) -> None:
        """Take off the object all that was stored beside its settings."""

    def remarks(self, obj: bpy.types.Object) -> list[str]:
        """Sentences on what the result left out or did not meet."""
        return []

    def eclipsed(self, obj: bpy.types.Object) -> list[str]:
        """A sentence if something else plays in the result's place, such as a clip in preview."""
        return []


def keys_of(obj: bpy.types.Object) -> Keys:
    """Those of a simulation that is not keyed do nothing."""
    return Keys(f".{obj.procanim.kind}.result" if simulation.is_keyed(obj) else None)


def named(kind: str) -> Adapter:
    """That of a kind which only a newer ProcAnim knows does nothing."""
    return Adapter(f".{kind}.adapter" if kind in KINDS else None)


def of(obj: bpy.types.Object) -> Adapter:
    return named(simulation.kind_of(obj).name)


def request(obj: bpy.types.Object) -> Request:
    """All that a simulation's adapter wants sampled."""
    adapter, kind = of(obj), simulation.kind_of(obj)
    groups = (getattr(simulation.stored(obj), name) for name in kind.vertex_groups)
    bodies = {obj: tuple(filter(None, groups))} if kind.result.moves_own_vertices else {}
    return Request([obj, *adapter.inputs(obj)], adapter.meshes(obj), adapter.channels(obj), bodies)
