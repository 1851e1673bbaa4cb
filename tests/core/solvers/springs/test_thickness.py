"""The automatic thickness goes by a typical piece."""

import numpy as np
import pytest

from procanim_addon.core.solvers.springs.thickness import automatic_thickness
from support.emitter_rig import pose
from support.springs_rig import Shape, sheet, together

FOR_2_M = pytest.approx(0.002 * 2 * 2**0.5)


def thickness(shape, linear=None):
    return automatic_thickness(shape.points, shape.edges, np.eye(3) if linear is None else linear)


def test_scale_counts_and_rotation_does_not():
    assert thickness(sheet(3, size=1), pose(turn=(0.3, 0.5, 0.7), scale=2)[:3, :3]) == FOR_2_M


def test_scattered_pieces_and_small_ones_do_not_count():
    buttons = [sheet(9, size=0.01, height=z) for z in range(1, 20)]
    assert thickness(together(sheet(3), sheet(3, height=50), *buttons)) == FOR_2_M


def test_pieces_that_are_sewn_or_split_along_a_seam_are_one():
    halves = together(sheet(2), sheet(2))
    halves.points = halves.points * (0.5, 1, 1) + np.repeat([(-0.5, 0, 0), (0.5, 0, 0)], 4, axis=0)
    assert thickness(halves) == FOR_2_M
    halves.points[[1, 3], 0] -= 0.1
    assert thickness(halves) < 0.005
    halves.edges = np.vstack([halves.edges, (1, 4)])
    assert thickness(halves) == FOR_2_M


def test_points_with_no_edges_have_one():
    assert thickness(Shape(np.eye(3), np.zeros((0, 2), int), np.zeros((0, 3), int))) == 0.002
