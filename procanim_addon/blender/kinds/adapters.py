"""The interface through which the add-on reaches each kind of simulation in Blender."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection
from typing import Any, TypeAlias

import bpy

from ...core.base.formats import is_newer
from ...core.base.job import Arrays
from ...core.base.settings import Setting, Values
from ...core.cache.manifest import Manifest
from ...core.solvers.registry import KINDS
from ..nodes import playback
from ..results.base import Result
from ..results.geometry import Points, manifest_of
from ..sampling.baked_surface import BakedSurface
from ..sampling.samples import Channel, Request, Samples, joined
from ..scene import simulation
from ..scene.properties import FORMAT

#: Further objects that get a preset's simulation, each with its own changes to the settings.
Companions: TypeAlias = dict[bpy.types.Object, Values]


class Adapter:
    """A kind's Blender side. It holds no state.

    `<kind>/adapter.py` overrides what the kind needs in a subclass, and makes one as `ADAPTER`.
    """

    #: How its bakes play. The type matches that of `Kind.result`.
    result: Result = Points()
    #: How other simulations read its surface, if `Kind.provides` has one.
    baked_surface = BakedSurface()
    #: Those of `baked_inputs` that node groups in older files lack, and play on without.
    optional_inputs: tuple[str, ...] = ()

    def register(self) -> None:
        """Add the properties that the kind stores beside its settings."""

    def unregister(self) -> None:
        """Remove what `register` added."""

    # Playback.

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        """Give the object its playback modifier if it has none."""

    def baked_inputs(self, folder: str, manifest: Manifest) -> dict[str, Any]:
        """Return the values, by label, of the modifier's inputs that come from the playing bake."""
        return {}

    def follow_bake(self, modifier: bpy.types.NodesModifier, manifest: Manifest) -> None:
        """Give the modifier any nodes and inputs that only some bakes need."""

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        """Bring the look up to date with one setting, or with all."""

    # Setting up.

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        """Turn the shorthands that the API accepts into real values."""
        return settings

    def defaults(self, obj: bpy.types.Object, preset: Values, given: Values) -> Values:
        """Return the defaults that depend on a preset's settings and on those that were given."""
        return {}

    def after_edit(self, obj: bpy.types.Object, setting: Setting) -> Values:
        """Return what else to change after a setting was edited in the sidebar, not by the API."""
        return {}

    def fit_to_choice(self, obj: bpy.types.Object, chosen: Collection[str]) -> None:
        """Fit other settings to those that the sidebar or the API has just been given."""

    def partial_preset(self, obj: bpy.types.Object, settings: Values) -> Values:
        """Return what to change on an existing simulation for a partial preset's settings."""
        return settings

    def fitted_preset(self, obj: bpy.types.Object, layout: Values) -> Values:
        """Return the settings that a preset's scene table asks to have fitted to the object."""
        return {}

    def suggest(self, obj: bpy.types.Object, settings: Values) -> Values:
        """Return changes to a new simulation's default or preset settings that suit its object."""
        return {}

    def add_helpers(self, obj: bpy.types.Object, scene: Values, given: Values) -> Companions | None:
        """Make what a preset's scene table asks for, except for the settings that were given."""
        return None

    def place(self, obj: bpy.types.Object) -> None:
        """Move an object that ProcAnim has just made at the cursor to where it should start."""

    def set_up_demo(self, scene: bpy.types.Scene) -> None:
        """Change the render settings of a scene that a preset has taken over."""

    def notices(self, obj: bpy.types.Object) -> list[str]:
        """Return sentences for the panel about what the simulation ignores."""
        return []

    # Sampling.

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """Return the other objects whose motion the solver needs."""
        return []

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        """Return the objects whose evaluated mesh it needs, each with a vertex group to read or "".

        The simulation itself may be one: its mesh is then the one ahead of its playback modifier.
        """
        return {}

    def channels(self, obj: bpy.types.Object) -> list[Channel]:
        """Return the numeric properties of other objects that it needs, keyed or not."""
        return []

    def further_request(self, obj: bpy.types.Object) -> Request:
        """Return what else to sample, for code that several kinds share."""
        return Request()

    def run_in(self, obj: bpy.types.Object) -> tuple[float, float]:
        """Return the seconds of its run-in (see `sampling.run_in`), and of a wait before that."""
        return 0.0, 0.0

    def joins_ends_of(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """Return the inputs that need not repeat with a loop, as the solver hides their jump."""
        return []

    def describe(self, obj: bpy.types.Object) -> Any:
        """Return plain values, for the fingerprint, of whatever else goes into the job."""
        return None

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """Return the job's static arrays, from the first simulated frame."""
        return {}

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        """Return a chunk's arrays."""
        return {}


@functools.cache
def named(kind: str) -> Adapter:
    """Return a kind's adapter. That of a kind which only a newer ProcAnim knows does nothing."""
    if kind not in KINDS:
        return Adapter()
    return importlib.import_module(f".{kind}.adapter", __package__).ADAPTER


def of(obj: bpy.types.Object) -> Adapter:
    """Return a simulation's adapter. Raises for one that this release cannot read."""
    return named(simulation.kind_of(obj).name)


def result_of(obj: bpy.types.Object) -> Result:
    """Return how a simulation's bakes play.

    It never raises, since saving and undo must also look after a newer ProcAnim's simulations.
    Their cache paths are kept up to date, but a result that is stored in the file is left alone.
    """
    result = named(obj.procanim.kind).result
    if is_newer(obj.procanim.format, FORMAT) and not result.plays_from_cache:
        return Adapter.result
    return result


def all_results() -> list[Result]:
    """Return the result of every kind, for what must be done to the whole file."""
    return [named(kind).result for kind in KINDS]


def notices(obj: bpy.types.Object) -> list[str]:
    """Return all sentences about what a simulation ignores: its kind's and the common ones."""
    return [*of(obj).notices(obj), *simulation.notices(obj), *_loop_notices(obj)]


def _loop_notices(obj: bpy.types.Object) -> list[str]:
    manifest = manifest_of(obj) if playback.period_played(obj) else None
    if manifest is None:
        return []
    start, closing = manifest.frame_start, manifest.last_frame
    found = [
        f"'{name}' does not repeat with the loop, so it jumps back after frame "
        f"{manifest.frame_end}. Make it the same on frame {closing} as on frame {start}."
        for name in manifest.unrepeating
    ]
    if manifest.group and not simulation.stored(obj).loop:
        found.append("It loops because it is solved together with an object that does.")
    return found


def request(obj: bpy.types.Object) -> Request:
    """Return all that a simulation's adapter wants sampled."""
    adapter, kind = of(obj), simulation.kind_of(obj)
    groups = (getattr(simulation.stored(obj), name) for name in kind.vertex_groups)
    bodies = {obj: tuple(filter(None, groups))} if kind.result.moves_own_vertices else {}
    own = Request([obj, *adapter.inputs(obj)], adapter.meshes(obj), adapter.channels(obj), bodies)
    further = adapter.further_request(obj)
    return joined([own, further]) if further.placed else own
