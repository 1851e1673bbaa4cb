"""Which vertices get fresh paths."""

import numpy as np

from procanim_addon.core.solvers.springs.contact import paths, records


def test_a_vertex_is_renewed_if_it_has_strayed_or_is_bound_to():
    points = records.new_contacts([16], 16).points
    points.paths[:, 3], points.strides[:, 0] = 1, 0.5
    points.displacements[:, 0] = 0.5
    # Strayed but coming back; drifting off fast, and too slowly; off its path but keeping pace.
    points.positions[:4, 1], points.displacements[:4, 1] = (1.1, 0, 0, 0.6), (-0.1, 0.1, 0.05, 0)

    assert paths.renew(points, 16, 10)
    assert np.flatnonzero(points.strides[:, 3]).tolist() == [0, 1]
    np.testing.assert_array_equal(points.paths[:2, :3], points.positions[:2, :3])
    np.testing.assert_array_equal(points.strides[:2, :3], points.displacements[:2, :3])
    assert not paths.renew(points, 16, 10)
