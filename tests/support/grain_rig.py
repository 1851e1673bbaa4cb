"""Runs the emitter's solver with grains, and measures what they do."""

import numpy as np
from scipy.spatial import cKDTree

from procanim_addon.core.solvers.emitter import extras, layout

from .emitter_rig import Collider, Rig, pose

G, RADIUS = 9.81, 0.01


def floor(**surface):
    return Collider("plane", pose(), endless=True, **surface)


def bin_of(half_width, height=4.0, **surface):
    """Return a box that holds grains, with its floor at z = 0."""
    scale = np.array([half_width, half_width, height / 2])
    return Collider("box", pose((0, 0, height / 2), scale=scale), container=True, **surface)


def placed(positions, velocities=(0, 0, 0), colliders=(), radii=RADIUS, **settings):
    """Return a rig with grains at given positions, whether or not they overlap."""
    positions, velocities = np.broadcast_arrays(np.atleast_2d(positions), velocities)
    rig = Rig(colliders, burst=len(positions), collide=True, radius=RADIUS, **settings)
    state = rig.solver.state()
    grains = state["particles"][:, : len(positions)]
    grains[layout.POSITION : layout.VELOCITY + 3] = np.hstack([positions, velocities]).T
    grains[layout.RADIUS], grains[layout.LIFETIME] = radii, rig.settings["lifetime"]
    grains[layout.FLIGHT_TIME] = grains[layout.ANCHOR] = 0
    rig.solver.restore(state)
    return rig


def block(counts, at=(0, 0, 0), spacing=2.3 * RADIUS):
    """Return the positions of a shaken lattice that stands on `at`, and radii that fit it."""
    rng = np.random.default_rng(0)
    cells = np.indices(counts).reshape(3, -1).T - [(counts[0] - 1) / 2, (counts[1] - 1) / 2, -0.5]
    radii = RADIUS * rng.uniform(0.85, 1.1, len(cells))
    room = spacing / 2 - radii[:, None]
    return cells * spacing + room * rng.uniform(-1, 1, cells.shape) + at, radii


def row_of(rig, rows):
    """Return some rows of the living, by their place in `layout` or by their extra."""
    rows = extras.Rows(rig.job)[rows] if isinstance(rows, extras.Extra) else rows
    particles = rig.solver.state()["particles"]
    return particles[rows, particles[layout.LIFETIME] > 0].T.astype(float)


def speeds(rig):
    return np.linalg.norm(rig.exact().velocities, axis=1)


def worst_overlap(rig):
    """Return the deepest overlap, as a share of the two grains' mean diameter."""
    positions, radii = rig.exact().positions, row_of(rig, layout.RADIUS)
    a, b = cKDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray").T
    distances = np.linalg.norm(positions[a] - positions[b], axis=1)
    return (1 - distances / (radii[a] + radii[b])).max(initial=0)


def angle_of_repose(positions):
    """Return a cone's slope in degrees, between a fifth and four fifths of its height."""
    heights, cell = positions[:, 2] - positions[:, 2].min(), 3 * RADIUS
    centre = np.median(positions[heights > np.percentile(heights, 99) / 2, :2], axis=0)
    cells, own = np.unique((positions[:, :2] - centre) // cell, axis=0, return_inverse=True)
    tops = np.zeros(len(cells))
    np.maximum.at(tops, own.ravel(), heights)
    flank = (tops > 0.2 * tops.max()) & (tops < 0.8 * tops.max())
    reach = np.linalg.norm((cells[flank] + 0.5) * cell, axis=1)
    return np.degrees(np.arctan(-1 / np.polyfit(tops[flank], reach, 1)[0]))
