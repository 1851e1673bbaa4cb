"""What Blender needs to know about each kind of simulation."""

from __future__ import annotations

import importlib
from typing import Any, Protocol

import bpy

from ..core.cache import Bake
from ..core.job import Arrays
from ..core.settings import Setting, Values
from . import simulation
from .samples import Channel, Request, Samples, Surface

__all__ = ["Adapter", "Channel", "Samples", "Surface", "keys_of", "of", "request"]


class Adapter(Protocol):
    """The functions of the module `blender/<kind>/adapter.py`."""

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        """Give the object its playback modifier if it has none."""

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        """Bring the look up to date with one setting, or with all."""

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        """Turn the shorthands that the API accepts into real values."""

    def suggest(self, obj: bpy.types.Object, settings: Values) -> Values:
        """What to change in a new simulation's default or preset settings to suit its object."""

    def add_helpers(self, obj: bpy.types.Object, scene: Values, given: Values) -> None:
        """Make what a preset's scene table asks for, except for the settings that were given."""

    def place(self, obj: bpy.types.Object) -> None:
        """Move an object that ProcAnim has just made to where its simulation should start."""

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """The other objects whose motion the solver needs."""

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        """The objects whose evaluated mesh it needs, each with a vertex group to read or "".

        The simulation itself may be one: its mesh is then the one ahead of its playback modifier.
        """

    def channels(self, obj: bpy.types.Object) -> list[Channel]:
        """The numbers of other objects that it needs, keyed or not."""

    def notices(self, obj: bpy.types.Object) -> list[str]:
        """Sentences for the panel about what the simulation ignores."""

    def describe(self, obj: bpy.types.Object) -> Any:
        """Plain values, for the fingerprint, of whatever else goes into the job."""

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """The job's static arrays, from the first simulated frame."""

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """A chunk's arrays."""


class Keys(Protocol):
    """What a keyed kind has in place of playback: the module `blender/<kind>/result.py`."""

    def begin(self, obj: bpy.types.Object) -> None:
        """Take stock of an object that has just been given the simulation."""

    def make_room(self, obj: bpy.types.Object) -> None:
        """End whatever stands in for the object's action just now, or refuse to go on."""

    def deliver(self, obj: bpy.types.Object, bake: Bake) -> None:
        """Make a complete bake the object's action, or raise and change nothing."""

    def delivered(self, obj: bpy.types.Object) -> str:
        """The name of the bake whose action the object has, if it has one."""

    def withdraw(self, obj: bpy.types.Object) -> None:
        """Give the object back the action that it had before."""

    def forget(self, obj: bpy.types.Object) -> None:
        """Take off the object all that was stored beside its settings."""

    def remarks(self, obj: bpy.types.Object) -> list[str]:
        """Sentences on what the result left out or did not meet."""

    def eclipsed(self, obj: bpy.types.Object) -> list[str]:
        """A sentence if something else plays in the result's place, such as a clip in preview."""


def keys_of(obj: bpy.types.Object) -> Keys:
    return importlib.import_module(f".{simulation.kind_of(obj).name}.result", __package__)


def of(obj: bpy.types.Object) -> Adapter:
    return importlib.import_module(f".{simulation.kind_of(obj).name}.adapter", __package__)


def request(obj: bpy.types.Object) -> Request:
    """All that a simulation's adapter wants sampled."""
    adapter, kind = of(obj), simulation.kind_of(obj)
    groups = (getattr(simulation.stored(obj), name) for name in kind.vertex_groups)
    bodies = {obj: tuple(filter(None, groups))} if kind.deforms else {}
    return Request([obj, *adapter.inputs(obj)], adapter.meshes(obj), adapter.channels(obj), bodies)
