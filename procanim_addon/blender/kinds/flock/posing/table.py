"""Puts the right poses on a flock's modifier, and tells the solver what they measure."""

from __future__ import annotations

from collections.abc import Iterable

import bpy
import numpy as np

from .....core.solvers.flock import builds
from .....core.solvers.flock.builds import Build
from ....assets import models, pigeon
from ....assets.shapes import BUILT_INS, Shape, bird_with_legs
from ....base import compat, dependencies, units
from ....base.scenes import scene_of
from ....base.scratch import Helpers, helpers
from ....nodes import playback
from ....scene import simulation
from .. import pose_nodes
from . import perching, shapes, storage, walking
from .shapes import Pose
from .sources import Cycle, Source

#: On the collection of poses: the setting that they were made for, and their `builds.encoded`.
_ROLE, _BUILDS = "procanim_role", "procanim_builds"
#: A gait has this many poses for each of a wing beat's, since its feet are seen against the ground.
_FINER = 2
_FLYING, _PERCHED = "fly|flap|flight", "idle|perch|sit|stand"

_Variant = tuple[list[list[Pose]], Build, float]  # Its rows, its build, and its own cycle's period.


def role_of(obj: bpy.types.Object) -> str:
    """Return "ground" for a herd, "perch" for birds that land, and "" for those that only fly."""
    flock = simulation.stored(obj)
    return "ground" if flock.ground else "perch" if flock.perch else ""


def _shown(obj: bpy.types.Object) -> bpy.types.Collection | dict[str, str]:
    return models.shown_by(obj) or {}


def is_due(obj: bpy.types.Object) -> bool:
    """Return whether its poses were made for another role than it has now."""
    return _shown(obj).get(_ROLE, "") != role_of(obj)


def show(obj: bpy.types.Object, modifier: bpy.types.NodesModifier) -> None:
    """Make the modifier draw the flock's model."""
    flock, scene, role = simulation.stored(obj), scene_of(obj), role_of(obj)
    if not role:
        models.show(modifier, flock, scene)
        pose_nodes.set_rows(modifier, 0, False)
        return
    with helpers(scene) as made:
        sources = [Source(parts, flock, scene, made) for parts in models.variants(flock)]
        build = _animal if role == "ground" else _bird
        name = flock.model if flock.model in BUILT_INS else "cone"
        variants = [build(source, flock.poses) for source in sources] or [
            _built_in(name, role, made)
        ]
        rows, count = max(len(v[0]) for v in variants), max(len(v[0][0]) for v in variants)
        tables = [[*table, *table[-1:] * (rows - len(table))] for table, _, _ in variants]
        poses = storage.collection(
            [
                [row[i * len(row) // count] for row in table for i in range(count)]
                for table in tables
            ]
        )
    poses[_ROLE], poses[_BUILDS] = role, builds.encoded([variant[1] for variant in variants])
    periods = [period for _, _, period in variants if period]
    rate = len(periods) / sum(periods) if periods else 0.0
    models.install(modifier, models.Poses(poses, rows * count, rate), len(sources))
    pose_nodes.set_rows(modifier, rows, role == "ground")


def _animal(source: Source, poses: int) -> _Variant:
    count = _FINER * poses
    idle, gaits = (None, []) if source.look.cycle_frames else source.gaits(count)
    if not gaits:
        own = walking.measured(source.playing(count))
        idle, gaits = (None, [own]) if own.stride else (own, [])
        count = len(own.poses)
    table, build = walking.rows(idle, gaits, count)
    return table, build, 0.0 if gaits else build.idle_period


def _bird(source: Source, poses: int) -> _Variant:
    flight = source.named(_FLYING, poses) or source.playing(poses)
    perched = source.named(_PERCHED, poses) or perching.folded(flight)
    count = max(len(flight.poses), len(perched.poses))
    return *perching.rows(flight, flight, perched, count), flight.period


def _built_in(name: str, role: str, made: Helpers) -> _Variant:
    model = BUILT_INS[name]
    phases = (np.arange(model.poses) / model.poses * 2 * np.pi).tolist()

    def cycle(each: Iterable[Shape], period: float) -> Cycle:
        meshes = (made.keep(models.built_in_mesh(model, shape)) for shape in each)
        return Cycle(list(map(shapes.of_mesh, meshes)), period)

    own = cycle(map(model.at, phases), 1 / model.cycles_a_second if model.cycles_a_second else 0)
    flare, feet = own, None
    if name == "pigeon":
        flare, feet = cycle(map(pigeon.flaring, phases), own.period), pigeon.FEET
        standing = cycle(map(pigeon.perched, phases), pigeon.IDLE_PERIOD)
    elif name == "bird":
        own, flare = (
            cycle((bird_with_legs(p, down) for p in phases), own.period) for down in (False, True)
        )
        standing = perching.folded(flare)
    else:
        standing = own if role == "ground" else Cycle(own.poses[:1], 0.0)
    if role == "perch":
        return *perching.rows(own, flare, standing, model.poses, feet), own.period
    gaits = [cycle(map(pigeon.walking, phases), pigeon.STEP_PERIOD)] if name == "pigeon" else []
    gaits = [gait._replace(stride=pigeon.STRIDE) for gait in gaits]
    return *walking.rows(standing, gaits, len(standing.poses)), standing.period


def builds_of(obj: bpy.types.Object) -> list[Build]:
    """Return the builds of the models that it shows, in metres and at its Scale."""
    modifier, shown = playback.modifier_of(obj), _shown(obj)
    if modifier is None or _BUILDS not in shown:  # A bake would restore them first.
        return [Build(0.0, 0.0, 0.0)]
    size = _largest(obj, modifier, "scale") * (
        1 if playback.get_input(modifier, "Built In") else units.of(obj)
    )
    largest = size * (1 + _largest(obj, modifier, "scale_random"))
    return [build.scaled(max(size, 1e-6), largest) for build in builds.decoded(shown[_BUILDS])]


def _largest(obj: bpy.types.Object, modifier: bpy.types.NodesModifier, name: str) -> float:
    """Return a setting of the look, or its highest key, which is the same on every frame."""
    setting = simulation.kind_of(obj).setting(name)
    path = playback.input_path(modifier, setting.label)
    if not dependencies.is_animated(obj, path):
        return float(f"{playback.look_value(modifier, setting):.5g}")
    curves = (curve for curve in compat.fcurves(obj) if curve.data_path == path)
    return max(
        (key.co.y for curve in curves for key in curve.keyframe_points), default=setting.default
    )
