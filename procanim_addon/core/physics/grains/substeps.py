"""Runs a step's substeps on all threads.

A substep is one round for each level of `batches`. In the first, a block finishes the last substep
(planes, then the move), begins the next, and solves its own pairs, all while it is in the cache. So
one more round follows the last substep.
"""

from __future__ import annotations

import numpy as np

from ...compute import spin_barrier
from ...compute.float4 import load_rows, scatter_add, store_rows
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_memory import prefetch, store_where
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, length, limit
from ...compute.wide_rows import load_wide, scatter_add_wide, store_wide
from .batches import Schedule, task
from .contact_law import SLOP, TOUCH, TURNABILITY, Body, Surface, cross, direction, plus, update
from .layout import (
    ACCELERATION,
    AWAKE,
    BATCH_ROWS,
    FIRST,
    FIRST_INVERSE_MASS,
    FORCE,
    FRICTION,
    GAP,
    HIT_NORMAL,
    HIT_POINT,
    HIT_ROWS,
    HIT_TIME,
    HIT_VELOCITY,
    INVERSE_MASS,
    LAST_LEVEL,
    LEAF_ROWS,
    MOVED,
    NORMAL,
    RESTITUTION,
    SECOND,
    SECOND_INVERSE_MASS,
    SPEED,
    START,
    SURFACE_SPIN,
    SURFACE_VELOCITY,
    Sorted,
)
from .pair_rows import gather_relative, gather_spins
from .tiles import layer_count, layer_row, leaves_of, tiled

#: The share of an overlap that a substep undoes. All a grain's pushes are added up.
_RELAXATION = 0.25
#: A collider that presses on a grain drives it to no more than this many times its own speed. Past
#: that, the grain may gain only this many times its outside acceleration.
_MAX_SQUIRT, _MAX_GAIN = 2.0, 3.0
#: Once an overlap is past the slop, it is pushed toward this share of it. So the pushes end.
_SETTLED = 0.75
#: What presses two grains together, as far as their hops go, in m/s².
_GRAVITY = 9.81
#: In batches, and in leaves.
_PREFETCH_DISTANCE, _LEAVES_AHEAD = 12, 6


@bare_kernel
def run(
    barrier: np.ndarray,
    first_block: int,
    grains: Sorted,
    schedule: Schedule,
    batches: np.ndarray,
    hits: np.ndarray,
    step: Record,
    share: int,
) -> bool:
    """Take part in the rounds, for `spin_barrier.run_on_threads`.

    A thread begins with its own `share` of the blocks. It goes through them forth and back in turn,
    so that it starts with those that are still in the cache.
    """
    levels, blocks = schedule.levels, len(schedule.starts)
    while True:
        round_number = spin_barrier.current(barrier)
        if round_number > levels * step.substeps:
            return True
        substep, level = round_number // levels, round_number % levels
        for offset in range(blocks):
            block = (first_block + (share - 1 - offset if substep & 1 else offset)) % blocks
            if not spin_barrier.claim(barrier, block, round_number):
                continue
            if level == 0:
                _advance_block(grains, hits, block, substep, step)
            if substep < step.substeps:
                for own in range(block, block + 1 if level < LAST_LEVEL else blocks * (block == 0)):
                    first, end = task(schedule, own, level)
                    _solve_pairs(grains, batches, first, end, step)
            if spin_barrier.is_last(barrier, blocks):
                spin_barrier.begin(barrier, round_number + 1)
                break
        if not spin_barrier.wait(barrier, round_number):
            return False


@bare_helper
def _body(velocity: Vec, spin: Vec, radius: Lanes, inverse_mass: Lanes) -> Body:
    return Body(
        velocity, spin, radius, inverse_mass, inverse_mass * TURNABILITY / (radius * radius)
    )


@routine
def _solve_pairs(grains: Sorted, packed: np.ndarray, first: int, end: int, step: Record) -> None:
    bodies, batches, numbers = grains.bodies, tiled(packed), tiled(packed.view(np.int32))
    for top in range(first * BATCH_ROWS, end * BATCH_ROWS, BATCH_ROWS):
        for row in range(BATCH_ROWS):
            prefetch(batches, top + _PREFETCH_DISTANCE * BATCH_ROWS + row, 0)
        light_a = load(batches, top + FIRST_INVERSE_MASS, 0)
        light_b = load(batches, top + SECOND_INVERSE_MASS, 0)
        live = light_a + light_b > 0.0
        if not bits(live):
            continue
        offset, radii, velocity = gather_relative(bodies, numbers, top + FIRST, top + SECOND)
        distance, normal = direction(offset, numbers, top, live)
        gap, old_force = distance - radii, load_vec(batches, top + FORCE, 0)
        held = dot(old_force, old_force) > 0.0
        closing = dot(velocity, normal) * -step.h
        touching = gap < TOUCH * step.radius
        if not bits(live & (held | touching | (gap < closing))):
            continue

        spin_a, radius_a = gather_spins(bodies, numbers, top + FIRST)
        spin_b, radius_b = gather_spins(bodies, numbers, top + SECOND)
        a = _body(velocity, spin_a, radius_a, light_a)
        b = _body(vec(0.0, 0.0, 0.0), spin_b, radius_b, light_b)
        arm = step.rolling_friction * radius_a * radius_b / radii
        bond = where(touching | (held & (gap < step.bond_range)), step.bond, 0.0)
        zero, slop = splat(0.0), minimum(radius_a, radius_b) * SLOP
        surface = Surface(
            zero + step.friction, arm, zero + step.restitution, bond, zero, zero + _GRAVITY, slop
        )
        done = update(batches, top, normal, gap, a, b, surface, step)
        impulse, twist, force, torque, turn, _ = done
        turning = cross(normal, force)
        spin_a = plus(twist, turn, -radius_a) * a.inverse_inertia
        on_a = impulse * light_a, spin_a, force, plus(torque, turning, -radius_a)
        scatter_add_wide(bodies, numbers, top + FIRST, 0, on_a)
        spin_b = plus(twist, turn, radius_b) * -b.inverse_inertia
        on_b = impulse * -light_b, spin_b, -force, plus(-torque, turning, -radius_b)
        scatter_add_wide(bodies, numbers, top + SECOND, 0, on_b)

        deep = live & (gap < -slop)
        if bits(deep):
            excess = -gap - slop * _SETTLED
            push = normal * where(deep, excess * _RELAXATION / (light_a + light_b), 0.0)
            scatter_add(grains.pushes, numbers, top + FIRST, 0, push * light_a)
            scatter_add(grains.pushes, numbers, top + SECOND, 0, push * -light_b)


@bare_helper
def _prefetch_leaf(grains: Sorted, leaf: int) -> None:
    leaves, bodies = tiled(grains.leaves), tiled(grains.bodies)
    for row in range(WIDTH):
        prefetch(bodies, leaf * WIDTH + row, 0)
    for row in range(0, WIDTH, 4):
        prefetch(grains.pushes, leaf * WIDTH + row, 0)
    for row in range(START, START + 3):
        prefetch(leaves, leaf * LEAF_ROWS + row, 0)
    for row in range(ACCELERATION, AWAKE + 1):
        prefetch(leaves, leaf * LEAF_ROWS + row, 0)


@routine
def _advance_block(
    grains: Sorted, hits: np.ndarray, block: int, substep: int, step: Record
) -> None:
    """Finish the substep before `substep`, if there is one, and begin that, if there is one."""
    leaves, zero = tiled(grains.leaves), vec(0.0, 0.0, 0.0)
    first, last = leaves_of(grains, block)
    for leaf in range(first, last):
        top = leaf * LEAF_ROWS
        if not bits(load(leaves, top + AWAKE, 0) > 0.0):
            continue
        _prefetch_leaf(grains, leaf + _LEAVES_AHEAD)
        position, radius, velocity, spin, force, torque = load_wide(grains.bodies, leaf * WIDTH)
        body = _body(velocity, spin, radius, load(leaves, top + INVERSE_MASS, 0))
        acceleration = load_vec(leaves, top + ACCELERATION, 0)
        if substep:
            push = load_rows(grains.pushes, leaf * WIDTH)[0]
            if bits(dot(push, push) > 0.0):
                store_rows(grains.pushes, leaf * WIDTH, zero, zero.x)
                push = limit(push, step.parting_speed * step.h)
            if layer_count(grains, leaf):
                velocity, spin, force, torque, push = _solve_planes(
                    grains, hits, leaf, body, force, torque, push, substep - 1, step
                )
            moved = load_vec(leaves, top + MOVED, 0) + (velocity * step.h + push)
            store(leaves, top + MOVED, 0, moved)
            position = load_vec(leaves, top + START, 0) + moved
        if substep < step.substeps:
            velocity += (acceleration + force * body.inverse_mass) * step.h
            spin += torque * (body.inverse_inertia * step.h)
        store_wide(grains.bodies, leaf * WIDTH, (position, radius, velocity, spin, zero, zero))


@bare_helper
def _solve_planes(
    grains: Sorted,
    hits: np.ndarray,
    leaf: int,
    body: Body,
    force: Vec,
    torque: Vec,
    push: Vec,
    substep: int,
    step: Record,
) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """Return a leaf's velocity, spin, force, torque and push after its planes have acted.

    Where planes disagree the last one wins, and those of still colliders come last.
    """
    leaves, planes, top = tiled(grains.leaves), tiled(grains.planes), leaf * LEAF_ROWS
    velocity, spin, radius, light, nimble = body
    moved, fall = load_vec(leaves, top + MOVED, 0), load_vec(leaves, top + ACCELERATION, 0) * step.h
    zero = splat(0.0)
    pressed = zero  # The square of the speed of the fastest collider that presses on it.
    for layer in range(layer_count(grains, leaf)):
        row = layer_row(grains, leaf, layer)
        normal = load_vec(planes, row + NORMAL, 0)
        carried = load_vec(planes, row + SURFACE_VELOCITY, 0)
        gap = load(planes, row + GAP, 0) + dot(normal, moved - carried * (substep * step.h))
        old_force, closing = load_vec(planes, row + FORCE, 0), dot(carried - velocity, normal)
        held = dot(old_force, old_force) > 0.0
        wall = Body(carried, load_vec(planes, row + SURFACE_SPIN, 0), zero, zero, zero)
        friction, bounce = load(planes, row + FRICTION, 0), load(planes, row + RESTITUTION, 0)
        falling, arm = -dot(fall, normal), radius * step.rolling_friction
        surface = Surface(friction, arm, bounce, zero, falling, falling / step.h, radius * SLOP)
        own = Body(velocity, spin, radius, light, nimble)
        done = update(planes, row, normal, gap, own, wall, surface, step)
        velocity = plus(velocity, done.impulse, light)
        spin = plus(spin, plus(done.angular_impulse, done.turn, -radius), nimble)
        force += done.force
        torque += done.torque - cross(normal, done.force) * radius
        pressed = where(done.pushes & held, maximum(pressed, dot(carried, carried)), pressed)
        hit = done.pushes & ~held & (closing >= step.hit_speed)
        if bits(hit):
            point = load_vec(leaves, top + START, 0) + moved
            _report(hits, leaf, hit, substep / step.substeps, point, normal, velocity)

        slack = where(light > 0.0, gap + radius * SLOP, np.inf)
        if bits(slack < 0.0):
            push = limit(push - normal * minimum(0.5 * slack, 0.0), step.parting_speed * step.h)
        push -= normal * minimum(dot(push, normal) + maximum(slack, 0.0), 0.0)
    if step.colliders_move:
        speed, before = length(velocity), load(leaves, top + SPEED, 0)
        most = maximum(before + length(fall) * _MAX_GAIN, sqrt(pressed) * _MAX_SQUIRT)
        most = where(pressed > 0.0, minimum(most, speed), speed)
        velocity *= where(most < speed, most / maximum(speed, TINY), 1.0)
        store(leaves, top + SPEED, 0, most)
    return velocity, spin, force, torque, push


@bare_helper
def _report(
    hits: np.ndarray, leaf: int, lanes: Mask, time: float, point: Vec, normal: Vec, velocity: Vec
) -> None:
    top = leaf * HIT_ROWS
    lanes &= load(hits, top + HIT_TIME, 0) == np.inf
    store_where(hits, top + HIT_TIME, 0, lanes, time)
    store_where(hits, top + HIT_POINT, 0, lanes, point)
    store_where(hits, top + HIT_NORMAL, 0, lanes, normal)
    store_where(hits, top + HIT_VELOCITY, 0, lanes, velocity)
