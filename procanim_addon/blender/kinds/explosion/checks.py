"""Refuses, before the bake starts and by name, the charges that cannot go off."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ....core.base.job import Arrays, Chunk, Job
from ....core.physics.gas.domain import Domain
from ....core.solvers.explosion import placement
from ...base import units
from ...base.scenes import scene_of
from ...sampling import collider_arrays
from ...sampling.reader import Reader, can_change
from ...sampling.samples import Samples, joined
from ...scene import colliders, simulation
from ...scene.products import has_baked_surface
from . import arrays, charges


def check(obj: Object, first: Samples, static: Arrays) -> None:
    """Raise InputError for a charge that has no volume or is badly placed when it goes off.

    `first` is the scene at the job's first frame, and `static` holds the domain.
    """
    kind, fps = simulation.kind_of(obj), simulation.frame_rate(scene_of(obj))
    values = simulation.solver_values(obj)
    job = Job(kind.name, kind.revision, values, fps, *simulation.frame_range(obj), static)
    domain = Domain.of(job)
    # Only the job's own sampler can read a baked surface at the later frames.
    acting = [each for each in colliders.acting_on(obj) if not has_baked_surface(each.obj)]
    fits = collider_arrays.choose(acting, first)
    names = [collider.obj.name for collider, fit in zip(acting, fits, strict=True) if fit]
    fixed = collider_arrays.static(acting, fits, first)

    placed = {}
    for charge in charges.of(obj):
        matrix = arrays.matrices(charge, first)[0]
        placed[charge] = placement.Charge(charge.name, matrix, *arrays.mesh(charge, first))
        placement.require_volume(placed[charge])
    for frame, (samples, due) in _moments(obj, job, first, acting).items():
        then = replace(job, settings=values | {"preroll": 0}, frame_start=round(frame))
        solids = fixed | collider_arrays.animated(acting, fits, samples, Chunk(then, 0, {}))
        when = "" if samples is first else f" when it goes off at frame {round(frame)}"
        for charge in due:
            moved = replace(placed[charge], matrix=arrays.matrices(charge, samples)[0])
            placement.check(moved, domain, solids, names, when)


def _moments(
    obj: Object, job: Job, first: Samples, acting: list[colliders.Collider]
) -> dict[float, tuple[Samples, list[Object]]]:
    """Return, by frame, the sampled scene and the charges that go off then.

    A charge that is still, among still colliders, is listed at the first frame.
    """
    colliders_move = any(can_change(collider_arrays.request(collider)) for collider in acting)
    at_start: list[Object] = []
    later: dict[float, list[Object]] = {}
    for charge in charges.of(obj):
        values = charges.values(charge)
        frame = job.first_frame + values["time"] * job.fps
        if not colliders_move and not can_change(arrays.request(charge)):
            at_start.append(charge)
        elif values["trigger"] == "heat":
            continue  # Only the bake can tell where it will be.
        elif not values["time"]:
            at_start.append(charge)
        elif frame <= job.frame_end:
            later.setdefault(frame, []).append(charge)
    moments = {float(job.first_frame): (first, at_start)} if at_start else {}
    if not later:
        return moments
    requests = [*map(arrays.request, charges.of(obj)), *map(collider_arrays.request, acting)]
    with ExitStack() as cleanup:
        reader = Reader(joined(requests), scene_of(obj), cleanup)
        start, begun = reader.start(job.first_frame, math.ceil(max(later)))
        unit = units.of(obj)
        begun = begun.in_metres(unit)
        # A bake that is given frames of its own may start at another, and times count from that.
        if all(np.allclose(m, first.matrices[o], atol=1e-4) for o, m in begun.matrices.items()):
            for frame in sorted(later):
                moments[frame] = reader.read(np.array([frame]), start).in_metres(unit), later[frame]
    return moments
