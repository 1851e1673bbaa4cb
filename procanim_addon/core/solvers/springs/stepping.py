"""The many small steps of one stage, during which loads and contacts hold.

`state` is the places, the moves, and what rounding has left out of the places. `work` is one more
such table, for the hinges' forces, or six for the explicit integrators.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...compute import spin_barrier
from ...compute.float4 import load_rows, store_rows
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import WIDTH, dot, lane_numbers, load, load_vec, sqrt, store, where
from ...compute.vectors import Record, cross, fraction
from . import layout as at
from .batches import Batch
from .bending import bend
from .constraints import pull, steer, twist
from .contact_solve import Contacts, keep_apart, rest_on
from .surface import inflate

#: The patches and the families; the batches of springs, hinges, rods and joints; the surface.
Model: TypeAlias = Any


@bare_kernel
def run_implicit(
    board: np.ndarray,
    home: int,
    state: np.ndarray,
    model: Model,
    loads: np.ndarray,
    contacts: Contacts,
    layers: Batch,
    step: Record,
    work: np.ndarray,
) -> bool:
    """One thread's part in the steps (see `crew`), from the patch `home` on.

    A step is two rounds, each of the patches and then the seams: one for bending, and one for all
    else. The first is left out while the hinges' forces are held. A patch ends a step only as it
    begins the next, while its rows are in the cache.
    """
    places, moves, folds, patches = state[0], state[1], work[0], model[0]
    count, seams, jointed = len(patches) - 1, patches[-1], model[5][0].size > 0
    while True:
        turn = spin_barrier.current(board)
        if turn > 2 * step.count:
            return True
        number, second = turn // 2, turn % 2
        refold = number % step.bend_stride == 0 and number < step.count
        for offset in range(count):
            index = (home + offset) % count
            if not spin_barrier.claim(board, index, turn):
                continue
            patch = patches[index]
            if number and not (second and (refold or jointed)):
                rest_on(contacts, patch.rows[0], patch.rows[1], moves)
                _move(state, moves, patch, step)
            if second:
                _load(loads, patch, moves, moves, folds, refold, step.implicit)
                _pull(model, patch, places, moves, moves, step)
            elif refold:
                _fold(model, patch, places, moves, folds, step)
            if not spin_barrier.is_last(board, count):
                continue

            if second:
                _join(model, places, moves, moves, step)
                _restrain(model, layers, places, moves, step)
                number += 1
                second = not (jointed or number % step.bend_stride == 0 or number == step.count)
            else:
                if refold:
                    _fold(model, seams, places, moves, folds, step)
                if number < step.count:
                    _calm(model, places, moves, moves, step)
                second = 1
            spin_barrier.begin(board, 2 * number + second)
            break
        if not spin_barrier.wait(board, turn):
            return False


@bare_kernel
def run_explicit(
    state: np.ndarray,
    model: Model,
    loads: np.ndarray,
    contacts: Contacts,
    layers: Batch,
    step: Record,
    work: np.ndarray,
    method: Record,
) -> None:
    places, moves, made, patches = state[0], state[1], work[3], model[0]
    for _ in range(step.count):
        _explicit(model, loads, places, moves, step, method, work)
        _add(moves, moves, made, -1.0)
        _restrain(model, layers, places, made, step)
        for patch in patches[:-1]:
            rest_on(contacts, patch.rows[0], patch.rows[1], made)
            _move(state, made, patch, step)
        _add(moves, moves, made, 1.0)


@bare_helper
def _fold(
    model: Model,
    patch: Record,
    places: np.ndarray,
    moves: np.ndarray,
    folds: np.ndarray,
    step: Record,
) -> None:
    """Find the hinges' forces."""
    spring, damper = step.bending * step.h * step.h, step.bending * step.h * step.bend_damping
    held = np.float32(step.implicit * step.bend_stride)
    _clear(folds[patch.rows[0] : patch.rows[1]])
    bend(model[3], patch.hinges[0], patch.hinges[1], places, moves, folds, spring, damper, held)


@bare_helper
def _calm(
    model: Model, places: np.ndarray, moves: np.ndarray, out: np.ndarray, step: Record
) -> None:
    """The joints' damping comes first and alone. In the midst of a step's corrections, it would
    take those for motion, and a strand at rest would sag."""
    damper = step.bending * step.h * step.bend_damping
    twist(model[5], places, moves, out, np.float32(0), damper, np.float32(step.implicit))


@routine
def _load(
    loads: np.ndarray,
    patch: Record,
    moves: np.ndarray,
    out: np.ndarray,
    folds: np.ndarray,
    refolded: bool,
    implicit: int,
) -> None:
    for i in range(patch.rows[0], patch.rows[1], WIDTH):
        if refolded:
            store(loads, at.BENT, i, load_vec(loads, at.PUSH, i) + load_rows(folds, i)[0])
        (move, ease), sail = load_rows(moves, i), load_vec(loads, at.SAIL, i)
        change = load_vec(loads, at.BENT, i) - move * load(loads, at.DRAG, i)
        change -= sail * dot(sail, move - load_vec(loads, at.WIND, i))
        old, fourth = (move, ease) if implicit else load_rows(out, i)
        store_rows(out, i, old + change, fourth)


@bare_helper
def _pull(
    model: Model,
    patch: Record,
    places: np.ndarray,
    moves: np.ndarray,
    out: np.ndarray,
    step: Record,
) -> None:
    families, ends, ahead = model[1], patch.springs, np.float32(step.implicit)
    for i in range(len(families)):
        if not families[i].limit:
            pull(model[2], ends[i], ends[i + 1], families[i], places, moves, out, step.h, ahead)


@bare_helper
def _join(
    model: Model, places: np.ndarray, moves: np.ndarray, out: np.ndarray, step: Record
) -> None:
    """The forces that belong to no one patch."""
    patches, _, _, _, rods, joints, surface = model
    h, ahead = step.h, np.float32(step.implicit)
    twist(joints, places, moves, out, step.bending * h * h, np.float32(0), ahead)
    steer(rods, places, moves, out, step.stiffness * h * h, step.damping * h, ahead)
    _pull(model, patches[-1], places, moves, out, step)
    if step.bulk > 0:
        inflate(surface, places, moves, out, step)


@bare_helper
def _restrain(
    model: Model, layers: Batch, places: np.ndarray, moves: np.ndarray, step: Record
) -> None:
    keep_apart(layers, places, moves, step.self_friction)
    families, ends, one = model[1], model[0][-1].springs, np.float32(1)
    for i in range(len(families)):
        if families[i].limit:
            pull(model[2], ends[i], ends[i + 1], families[i], places, moves, moves, one, one)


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
        for patch in model[0]:
            _fold(model, patch, trial_places, trial, work[0], step)
        _calm(model, trial_places, trial, change, step)
        for patch in model[0][:-1]:
            _load(loads, patch, trial, change, work[0], stage >= 0, step.implicit)
            _pull(model, patch, trial_places, trial, change, step)
        _join(model, trial_places, trial, change, step)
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
def _move(state: np.ndarray, moves: np.ndarray, patch: Record, step: Record) -> None:
    """By Kahan's sum, so that a creep of less than a rounding a step still adds up.

    The last patch takes the ghosts and the turns along.
    """
    places, lost, (first, last) = state[0], state[2], patch.rows
    if last == step.vertices:
        last = step.ghosts
        _turn(places, places, moves, 1.0, step.points)
    shape = (1, places.size)
    totals, terms, errors = places.reshape(shape), moves.reshape(shape), lost.reshape(shape)
    spatial = where(fraction(lane_numbers() * 0.25) < 0.6, 1.0, 0.0)
    for i in range(4 * first, 4 * last, WIDTH):
        old, term = load(totals, 0, i), load(terms, 0, i) * spatial + load(errors, 0, i)
        new = old + term
        store(totals, 0, i, new)
        store(errors, 0, i, term - (new - old))


@routine
def _turn(out: np.ndarray, places: np.ndarray, moves: np.ndarray, times: float, first: int) -> None:
    for i in range(first, len(places), WIDTH):
        (axis, w), half = load_rows(places, i), load_rows(moves, i)[0] * (0.5 * times)
        axis, w = axis + half * w + cross(half, axis), w - dot(half, axis)
        scale = 1.0 / sqrt(dot(axis, axis) + w * w)
        store_rows(out, i, axis * scale, w * scale)
