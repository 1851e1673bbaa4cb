"""Fits a preset, which is made for the air, to the ground and the animal that the artist picks.

Only what is still as ProcAnim left it is changed, and that goes back when the ground is cleared.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Iterable

import numpy as np
from bpy.types import Object

from ....core.base.job import Job
from ....core.base.settings import Values
from ....core.solvers.flock import builds
from ....core.solvers.flock.herd import room
from ....core.solvers.flock.leader_file import LeaderPath
from ....core.solvers.flock.settings import BUILT_IN_MODELS
from ...base import compat, dependencies, units
from ...base.placement import world_bounds
from ...base.scenes import scene_of
from ...base.scratch import world_position
from ...sampling import ground_arrays
from ...scene import simulation
from .. import goal_fitting
from .leader import key_path
from .posing import table

#: Beside a flock's settings, as JSON. `preset` and `fitted` are the values of those that the artist
#: has not chosen, `path` the preset's leader, and `keys` and `place` where ProcAnim last put the
#: leader and the flock. `subject` is what they were fitted to.
_RECORD = "suggested"
_FITTED = ("count", "max_speed", "min_speed", "trail", "preroll")
#: Shares of the ground's width: the radius of the herd, and at most that of the leader's round.
_HERD, _ROUND = 0.14, 0.27
_CORNERING = 1.5  # m/s², which leaves those on the outside some in hand.
_SECONDS = 2.0  # Of Trail and of Pre-roll.
#: Boids are shrunk to suit a goal on which they are closer than this, in metres.
_ROOM_ON_GOAL = 0.2


def _read(obj: Object) -> Values:
    return json.loads(simulation.stored(obj).get(_RECORD, "{}"))


def _write(obj: Object, record: Values) -> None:
    simulation.stored(obj)[_RECORD] = json.dumps(record)


def _keys(leader: Object | None) -> list[list[float]]:
    is_free = leader and not leader.parent and not leader.constraints
    curves = compat.fcurves(leader) if is_free else []
    return [list(key.co) for curve in curves for key in curve.keyframe_points]


def _value(obj: Object, name: str) -> float:
    return simulation.value_of(obj, simulation.kind_of(obj).setting(name))


def remember(obj: Object, given: Values, path: list[list[float]] | None) -> None:
    """Note what a preset has just chosen. `path` is its leader's seconds and places in metres."""
    values = {name: _value(obj, name) for name in _FITTED if name not in given}
    keys = _keys(simulation.stored(obj).leader) if path else None
    _write(obj, {"preset": values, "fitted": values, "path": path, "keys": keys, "subject": None})


def release(obj: Object, names: Iterable[str]) -> None:
    """Note that the artist chooses these settings, even if at the values that they have."""
    if (record := _read(obj)) and (chosen := record["fitted"].keys() & names):
        record["fitted"] = {n: value for n, value in record["fitted"].items() if n not in chosen}
        _write(obj, record)


def place(obj: Object) -> None:
    """Move the flock to where its leader is at the first simulated frame."""
    flock, scene = simulation.stored(obj), scene_of(obj)
    if flock.leader:
        first = simulation.frame_range(obj)[0] - round(flock.preroll * simulation.frame_rate(scene))
        obj.location = world_position(flock.leader, scene, first)
    if record := _read(obj):
        _write(obj, record | {"place": list(obj.location)})


def fit(obj: Object) -> None:
    """Bring what the artist has not chosen up to date with the ground and the model."""
    flock, record = simulation.stored(obj), _read(obj)
    subject = flock.ground and [flock.ground.name, builds.encoded(table.builds_of(obj))]
    if not record or subject == record["subject"] or simulation.is_linked(obj):
        return
    settings = simulation.kind_of(obj).settings
    free = [
        name
        for name, value in record["fitted"].items()
        if _value(obj, name) == value
        and not dependencies.is_animated(obj, simulation.data_path(obj, settings[name]))
    ]
    values = {
        name: record["preset"][name] if name in free else _value(obj, name) for name in _FITTED
    }
    leads = bool(record["path"]) and _keys(flock.leader) == record["keys"]
    path = np.array(record["path"]) if leads else None
    if bounds := flock.ground and world_bounds(ground_arrays.surfaces(obj)):
        path = _suit(obj, np.array(bounds) * units.of(obj), values, free, path)
    simulation.store_values(obj, {name: values[name] for name in free})
    record |= {"fitted": {name: _value(obj, name) for name in free}, "subject": subject}
    if path is not None:
        loop = LeaderPath(path[:, 0], path[:, 1:], None, ())
        key_path(flock.leader, loop, 1, scene_of(obj), endless=True)
        record["keys"] = _keys(flock.leader)
    _write(obj, record)
    if leads and record.get("place") == list(obj.location):
        place(obj)


def fit_to_goal(obj: Object, chosen: Collection[str]) -> None:
    """Shrink built-in models that would blot out the goal's shape. See `goal_fitting.fit`."""

    def suit(spacing: Callable[[float], float]) -> Values:
        flock = simulation.stored(obj)
        if flock.model not in BUILT_IN_MODELS or table.role_of(obj):
            return {}
        return {"scale": min(float(f"{spacing(flock.count) / _ROOM_ON_GOAL:.2g}") or 1.0, 1.0)}

    goal_fitting.fit(obj, chosen, {"scale": 1.0}, suit)


def goal_notices(obj: Object) -> list[str]:
    """Return a sentence if most of a herd would find no room on its goal."""
    flock = simulation.stored(obj)
    if not flock.goal or table.role_of(obj) != "ground":
        return []
    places = goal_fitting.room_in_plan(obj, room.stall(_plain_job(obj)).prod())
    if places is None or places > flock.count / 2:
        return []
    return [
        f"Seen from above, its goal has room for about {round(places):,} of the {flock.count:,} "
        "animals, so the others stand round it. Lay it flat and enlarge it, or lower Count."
    ]


def _plain_job(obj: Object) -> Job:
    """Return a job with only the settings and the animals' sizes."""
    sizes = builds.arrays(table.builds_of(obj))
    return Job("flock", 0, simulation.solver_values(obj), 1, 0, 0, sizes)


def _suit(
    obj: Object, box: np.ndarray, values: Values, free: list[str], path: np.ndarray | None
) -> np.ndarray | None:
    """Change the `free` ones of `values` for a ground in `box`. Return a round for `path`."""
    models, width = table.builds_of(obj), max(float(np.ptp(box, axis=0)[:2].min()), 1e-3)
    stall = room.roomy_stall(_plain_job(obj))
    if "count" in free:
        values["count"] = int(
            np.clip(np.pi * (_HERD * width) ** 2 / stall.prod(), 1, values["count"])
        )
    if path is None:  # Speeds must then suit the artist's own leader.
        return None
    herd = math.sqrt(values["count"] * stall.prod() / math.pi)
    radius = min(_ROUND * width, max(3 * herd, 10 * stall[0]))
    # A run that the slowest of the models keeps up with ease. One with no gait goes by its size.
    top = min(
        each.strides[-1] / each.periods[-1] if each.strides else 5 * math.sqrt(stall[0])
        for each in models
    )
    speed = min(0.85 * top, math.sqrt(_CORNERING * radius), 0.3 * radius, values["max_speed"] / 1.5)
    wanted = {"trail": _SECONDS, "preroll": _SECONDS}
    wanted["max_speed"] = max(
        round(1.8 * speed, 2), values["min_speed"] * ("min_speed" not in free)
    )
    wanted["min_speed"] = round(0.3 * speed, 2)
    values.update({name: value for name, value in wanted.items() if name in free})

    margin = radius + (0.5 - _ROUND) * width
    centre = np.clip(path[:-1, 1:3].mean(axis=0), box[0, :2] + margin, box[1, :2] - margin)
    angles = np.linspace(0, math.tau, 9)
    places = centre + radius * np.column_stack([np.sin(angles), -np.cos(angles)])
    places[-1] = places[0]
    return np.column_stack([angles * radius / speed, places, np.full(len(angles), box[1, 2])])
