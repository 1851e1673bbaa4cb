"""Walks bodies straight for their own targets on open ground, with nothing but the avoidance."""

import numpy as np

from procanim_addon.core.physics.avoidance.bodies import Bodies, no_walls
from procanim_addon.core.physics.avoidance.courses import choose_courses
from procanim_addon.core.physics.avoidance.neighbourhood import find_neighbours
from procanim_addon.core.physics.avoidance.parting import part
from procanim_addon.core.physics.avoidance.walkers import new_walkers
from procanim_addon.core.physics.avoidance.walking import set_off, walk

RATE = 24


def bodies_at(points, radius=0.22, half_length=0.0, heading=0.0):
    count = len(points)
    position = np.zeros((count, 3))
    position[:, : np.shape(points)[1]] = points
    radius, half_length, heading, height = (
        np.full(count, value, np.float32) for value in (radius, half_length, heading, 1.75)
    )
    return Bodies(position, np.c_[np.cos(heading), np.sin(heading)], radius, half_length, height)


def cross(bodies, targets, seconds, speed=1.3):
    """Return the positions (steps, n, 2) and headings (steps, n) on the way to `targets`."""
    count = len(targets)
    everyone, walls, zeros = np.arange(count), no_walls(count), np.zeros((2, count), np.float32)
    walkers = new_walkers(np.full(count, speed, "f4"), np.zeros((count, 3), "f4"), *zeros)
    walkers.space[:], walkers.horizon[:] = 0.2, 3
    positions, headings = [], []
    for step in range(seconds * RATE):
        if step % 3 == 0:
            offsets = targets - bodies.position[:, :2]
            distance = np.linalg.norm(offsets, axis=1)
            walkers.wish[:, :2] = offsets / distance[:, None]
            walkers.wish[:, 2] = walkers.walk_speed * (distance > 3 * bodies.radius)
            near = find_neighbours(bodies, everyone, 6.0)
            choose_courses(bodies, near, walkers, walls)
            set_off(bodies, near, walkers, everyone[: 0 if step else None])
        before = bodies.position.copy()
        walk(bodies, near, walkers, walls, 1 / RATE)
        part(bodies, near, walls)
        walkers.velocity[:] = (bodies.position - before) * RATE
        positions.append(bodies.position[:, :2].copy())
        headings.append(walkers.heading.copy())
    return np.array(positions), np.array(headings)
