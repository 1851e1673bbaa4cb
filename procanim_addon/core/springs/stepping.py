"""The many small steps of one stage, during which loads and contacts hold."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ..jit import bare_helper, bare_kernel, routine
from ..lanes import WIDTH, dot, lane_numbers, load, load_vec, sqrt, store, where
from ..quads import give, take
from ..vectors import Record, cross, fraction
from . import layout as at
from .batches import Batch
from .constraints import bend, pull, steer, twist
from .surface import inflate
from .touching import keep_apart, rest_on

#: The families, then the batches of springs, hinges, rods and joints, then the surface.
Model: TypeAlias = Any


@bare_kernel
def run(
    state: np.ndarray,
    model: Model,
    loads: np.ndarray,
    contacts: Batch,
    layers: Batch,
    step: Record,
    method: Record,
    work: np.ndarray,
) -> None:
    """`state` is the places, the moves, and what rounding has left out of the places.

    `work` is one more such table, or six for the explicit integrators.
    """
    places, moves, lost = state[0], state[1], state[2]
    families, springs = model[0], model[1]
    made = moves if step.implicit else work[3]
    for number in range(step.count):
        if step.implicit:
            _forces(
                model, loads, places, moves, moves, step, work[0], number % step.bend_stride == 0
            )
        else:
            _explicit(model, loads, places, moves, step, method, work)
            _add(moves, moves, made, -1.0)
        keep_apart(layers, places, made, step.self_friction)
        for index in range(len(families)):
            if families[index].limit:
                pull(springs, families[index], places, made, made, np.float32(1), np.float32(1))
        rest_on(contacts, made)
        if not step.implicit:
            _add(moves, moves, made, 1.0)
        _move(places, made, lost, step.points)
        _turn(places, places, made, 1.0, step.points)


@routine
def _forces(
    model: Model,
    loads: np.ndarray,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    step: Record,
    folds: np.ndarray,
    refold: bool,
) -> None:
    """`folds` keeps the hinges' forces until the next call that has `refold`."""
    families, springs, hinges, rods, joints, surface = model
    h, ahead, nothing = step.h, np.float32(step.implicit), np.float32(0)
    spring, damper = step.bending * h * h, step.bending * h * step.bend_damping
    if refold:
        _clear(folds)
        bend(hinges, places, moves, folds, spring, damper, ahead * np.float32(step.bend_stride))
    # The joints' damping comes first and alone. In the midst of a step's corrections, it would take
    # those for motion, and a strand at rest would sag.
    twist(joints, places, moves, out, nothing, damper, ahead)
    for i in range(0, step.vertices, WIDTH):
        move, sail = take(moves, i)[0], load_vec(loads, at.SAIL, i)
        change = load_vec(loads, at.PUSH, i) - move * load(loads, at.DRAG, i)
        change -= sail * dot(sail, move - load_vec(loads, at.WIND, i))
        old, fourth = take(out, i)
        give(out, i, old + (change + take(folds, i)[0]), fourth)
    twist(joints, places, moves, out, spring, nothing, ahead)
    steer(rods, places, moves, out, step.stiffness * h * h, step.damping * h, ahead)
    for index in range(len(families)):
        if not families[index].limit:
            pull(springs, families[index], places, moves, out, h, ahead)
    if step.bulk > 0:
        inflate(surface, places, moves, out, step)


@bare_helper
def _explicit(
    model: Model,
    loads: np.ndarray,
    places: np.ndarray,
    moves: np.ndarray,
    step: Record,
    method: Record,
    work: np.ndarray,
) -> None:
    """Give the moves their next values, and put those to be made in this step in `work[3]`."""
    trial_places, trial, change, made, gained = work[1], work[2], work[4], work[3], work[5]
    _clear(made)
    _clear(gained)
    for stage in range(method.stages):
        when, weight = np.float64(method.when[stage]), np.float64(method.weight[stage])
        _add(trial_places, places, trial if stage else moves, when)
        _turn(trial_places, places, trial if stage else moves, when, step.points)
        _add(trial, moves, change if stage else moves, when)
        _clear(change)
        _forces(model, loads, trial_places, trial, change, step, work[0], stage >= 0)
        _add(made, made, trial, weight)
        _add(gained, gained, change, weight)
    _add(moves, moves, gained, 1.0)
    if method.symplectic:
        _add(made, made, gained, 1.0)


@routine
def _clear(table: np.ndarray) -> None:
    flat = table.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0


@routine
def _add(out: np.ndarray, a: np.ndarray, b: np.ndarray, times: float) -> None:
    """out = a + b * times"""
    shape = (1, out.size)
    result, first, second = out.reshape(shape), a.reshape(shape), b.reshape(shape)
    for i in range(0, out.size, WIDTH):
        store(result, 0, i, load(first, 0, i) + load(second, 0, i) * times)


@routine
def _move(places: np.ndarray, moves: np.ndarray, lost: np.ndarray, points: int) -> None:
    """By Kahan's sum, so that a creep of less than a rounding a step still adds up."""
    shape = (1, places.size)
    totals, terms, errors = places.reshape(shape), moves.reshape(shape), lost.reshape(shape)
    spatial = where(fraction(lane_numbers() * 0.25) < 0.6, 1.0, 0.0)
    for i in range(0, 4 * points, WIDTH):
        old, term = load(totals, 0, i), load(terms, 0, i) * spatial + load(errors, 0, i)
        new = old + term
        store(totals, 0, i, new)
        store(errors, 0, i, term - (new - old))


@routine
def _turn(out: np.ndarray, places: np.ndarray, moves: np.ndarray, times: float, first: int) -> None:
    for i in range(first, len(places), WIDTH):
        (axis, w), half = take(places, i), take(moves, i)[0] * (0.5 * times)
        axis, w = axis + half * w + cross(half, axis), w - dot(half, axis)
        scale = 1.0 / sqrt(dot(axis, axis) + w * w)
        give(out, i, axis * scale, w * scale)
