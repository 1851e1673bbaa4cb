"""Fills a new body's blank state: as the job starts it, or from the body that it replaces."""

from __future__ import annotations

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk
from .body import Body
from .state import State

#: In m/s: the noise in cloth's starting velocity. A perfectly flat sheet could never buckle.
_STARTING_NOISE = 1e-5


def start(body: Body, state: State, inputs: Chunk, frame: int, points: np.ndarray) -> None:
    """Put a body at `points`, with the displacements of a substep of one second."""
    state.positions[: body.count, :3] = points
    state.positions[body.orientation_start :, 3] = 1
    state.displacements[: body.count, :3] = _velocities(body, inputs, frame, points)
    if body.strands:
        state.displacements[body.strands.rod_rows, :3] = inputs.job.settings["spin"]
    if body.groom:
        body.groom.move_roots(inputs, frame, 1, body.origin)
    reset_inverse_masses(body, state)


def _velocities(body: Body, inputs: Chunk, frame: int, points: np.ndarray) -> np.ndarray:
    """Return (n, 3) in m/s. A part with any pin starts out moving with the animation."""
    parts, settings = body.mesh.parts, inputs.job.settings
    now, soon = (
        body.animated_pose(inputs, frame + sample / SAMPLES_PER_FRAME).points for sample in (0, 1)
    )
    attached = np.isin(parts, parts[body.held])[:, None]
    arms = points - np.average(points, axis=0, weights=body.masses)
    given = np.cross(settings["spin"], arms) + settings["velocity"]
    if settings["topology"] == "cloth":
        noise = np.random.default_rng(settings["seed"]).normal(0, _STARTING_NOISE, given.shape)
        given += noise - np.average(noise, axis=0, weights=body.masses)
    animated = (soon - now) * (SAMPLES_PER_FRAME * inputs.job.fps)
    return animated * attached + given * ~body.pinned[:, None]


def carry_over(old: Body, old_state: State, body: Body, state: State) -> None:
    """Give each point the mean position and velocity that its vertices had in `old`."""
    rows = old.mesh.point_of_vertex
    masses = (old.masses / np.maximum(np.bincount(rows, minlength=old.count), 1))[rows, None]
    totals = body.mean_at_points(masses)
    for table, before in zip(state[:2], old_state[:2], strict=True):
        table[: body.count, :3] = body.mean_at_points(before[rows, :3] * masses) / totals
        if body.rips and old.rips:  # A rip's two sides share their vertices.
            corners = body.rips.split_corners
            then = before[old.rips.point_of_corner[corners], :3]
            table[body.rips.point_of_corner[corners], :3] = then
    reset_inverse_masses(body, state)


def reset_inverse_masses(body: Body, state: State) -> None:
    state.displacements[: body.count, 3] = body.inverse_masses
    if body.strands:
        state.displacements[body.strands.rod_rows, 3] = body.strands.inverse_inertias
