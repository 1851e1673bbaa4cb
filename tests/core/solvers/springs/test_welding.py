"""No weld makes cloth cross itself. Blender's BVHTree is the judge."""

import numpy as np
import pytest

from procanim_addon.core.geometry.solids import components
from procanim_addon.core.solvers.springs.dressmaking.welding import weld_without_crossing
from procanim_addon.core.solvers.springs.mesh import Mesh
from support.contact_rig import ADDED, Group, crossings
from support.emitter_rig import WEIGHTLESS
from support.garments import gaps, panel, stitched
from support.springs_rig import Rig

N = 9
GRID = np.arange(N * N).reshape(N, N)


def crossed(shape, stitches, position):
    """Count the crossings, with the ends of each closed stitch as one vertex."""
    closed = stitches[gaps(position, stitches) == 0]
    labels = components(len(position), *closed.T)
    faces = np.unique(labels, return_index=True)[1][labels][shape.triangles]
    return crossings((position, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]))


def pleated(gap, seed):
    """Return a skirt in uneven knife pleats, stitched to the nearest vertices of a band above.

    Its top is uneven too, so that some stitches pass close by a fold, and some through one.
    """
    count, rng = 25, np.random.default_rng(seed)
    skirt, band = panel(count, 1, 0.24), panel(count, 0.13, 0.24)
    x = np.cumsum(np.resize([1, 1, 1, 1, 1, 1, -1, -1], count) * rng.uniform(0.008, 0.012, count))
    x -= x.mean()
    skirt.points[:, 0] = np.tile(x, count)
    skirt.points[:, 1] = np.tile(np.linspace(-0.006, 0.006, count), count)
    skirt.points[:, 2] += np.tile(rng.uniform(-0.004, 0.004, count), count)
    band.points[:, 1] = band.points[:, 0] * 0.012 / 0.13 + gap
    band.points[:, 2] += 0.238
    nearest = np.abs(x[:, None] - band.points[:count, 0]).argmin(axis=1)
    stitches = np.column_stack([np.arange(count) + count**2 - count, count**2 + nearest])
    return stitched([skirt, band], stitches), stitches


def with_flap(gap, **settings):
    """Return two panels whose seam has a pinned flap in its top half for a second."""
    left, right, flap = panel(N, 0.3, 0.3), panel(N, 0.3, 0.3), panel(N, 0.2, 0.3)
    left.points[:, 0] -= 0.15 + gap / 2
    right.points[:, 0] += 0.15 + gap / 2
    flap.points[:] = flap.points[:, [1, 0, 2]] + (0, 0.01, 0.17)
    stitches = np.column_stack([GRID[:, -1], GRID[:, 0] + N * N])
    shape = stitched([left, right, flap], stitches)
    in_flap = np.arange(len(shape.points)) >= 2 * N * N
    pins = in_flap.copy()
    pins[GRID[0, -1]] = True

    def bend(seconds):
        return shape.points + np.outer(in_flap, (0, 0, 0.5 * max(seconds - 1, 0)))

    given = ADDED | WEIGHTLESS | settings
    return Rig(shape, pins=pins, bend=bend, **given), shape, stitches


def as_mesh(shape):
    numbers = np.arange(len(shape.points))
    return Mesh(shape.points, shape.edges, shape.triangles.astype("i4"), numbers, numbers)


@pytest.mark.parametrize(("gap", "seed"), [(0.0025, 0), (0.03, 0), (0.03, 2)])
def test_a_pleated_seam_closes_and_never_crosses(gap, seed):
    shape, stitches = pleated(gap, seed)
    rig = Rig(shape, **ADDED | WEIGHTLESS)
    assert np.abs(rig.position - shape.points).max() < 1e-6
    assert not any(crossed(shape, stitches, frame) for frame in rig.frames(16))
    widths = gaps(rig.position, stitches)
    assert np.count_nonzero(widths) <= 3
    assert widths.max() < 2.5 * rig.solver.members[0].body.self_thickness


@pytest.mark.parametrize("gap", [0.003, 0.02])
def test_stitches_through_a_layer_hold_it_and_are_welded_once_it_has_gone(gap):
    rig, shape, stitches = with_flap(gap)
    assert not any(crossed(shape, stitches, frame) for frame in rig.frames(24))
    widths, caught = gaps(rig.position, stitches), shape.points[stitches[:, 0], 2] > 0.02
    assert np.array_equal(widths > 0, caught)
    assert widths.max() < 2.5 * rig.solver.members[0].body.self_thickness
    assert "stretched" not in rig.solver.outputs()["points"].dtype.names
    assert not any(crossed(shape, stitches, frame) for frame in rig.frames(18))
    assert not gaps(rig.position, stitches).any()


def test_without_self_collision_a_stitch_through_a_layer_is_welded():
    rig, _, stitches = with_flap(0.003, self_collision=False)
    assert not gaps(rig.run(1).position, stitches).any()


@pytest.mark.parametrize("frame", [2, 28])
def test_resuming_while_welds_wait_gives_the_same_bits(frame):
    unbroken, resumed = with_flap(0.003)[0].run(frame), with_flap(0.003)[0]
    resumed.solver.restore(unbroken.solver.state())
    resumed.frame = frame
    assert np.array_equal(unbroken.frames(10), resumed.frames(10))


def test_points_step_aside_so_that_most_stitches_are_welded():
    plain = kept = moved_aside = 0
    for seed in range(20):
        shape, stitches = pleated(0.004, seed)
        start, count = shape.points, len(shape.points)
        labels, pinned = components(count, *stitches.T), np.zeros(count, bool)
        jumped = start.copy()
        for end in stitches.ravel():
            jumped[end] = start[labels == labels[end]].mean(axis=0)
        points, welded = weld_without_crossing(
            as_mesh(shape), start, stitches, np.ones(count), pinned
        )
        assert crossed(shape, stitches, points) == crossed(shape, stitches, start) == 0
        assert np.array_equal(gaps(points, stitches) == 0, welded)
        plain += crossed(shape, stitches, jumped) > 0
        moved_aside += crossed(shape, stitches, jumped) > 0 and welded.all()
        kept += welded.sum()
    assert plain >= moved_aside >= 2
    assert kept > 0.9 * 20 * len(stitches)


def test_a_seam_that_is_modelled_through_other_cloth_is_welded():
    left, right, shelf = panel(N, 0.3, 0.3), panel(N, 0.3, 0.3), panel(N, 0.5, 0.5)
    left.points[:, 0] -= 0.151
    right.points[:, 0] += 0.151
    shelf.points[:] = shelf.points[:, [0, 2, 1]] + (0.013, 0.02, 0.017)
    stitches = np.column_stack([GRID[:, -1], GRID[:, 0] + N * N])
    shape = stitched([left, right, shelf], stitches)
    assert not gaps(Rig(shape, **ADDED).run(1).position, stitches).any()


@pytest.mark.parametrize("pinned", [False, True])
def test_a_seam_that_skips_vertices_of_a_straight_border_is_welded(pinned):
    band, skirt = panel(N, 0.3, 0.3), panel(5, 0.3, 0.3)
    skirt.points[:] += (0, 0.001, -0.302)
    stitches = np.column_stack([GRID[0, ::2], N * N + 20 + np.arange(5)])
    shape = stitched([band, skirt], stitches)
    rig = Rig(shape, pins=GRID.ravel().tolist() if pinned else None, **ADDED).run(1)
    assert not gaps(rig.position, stitches).any()
    assert not pinned or np.abs(rig.position - shape.points)[: N * N].max() < 1e-6


def test_a_garment_that_waits_for_a_longer_pre_roll_is_welded_as_it_would_be_alone():
    shape, _ = pleated(0.0025, 0)
    early = Rig(panel(N, 0.3, 0.3, y=1), **ADDED, preroll=2 / 24)
    group = Group([early, Rig(shape, **ADDED)], start=2).run(2)
    alone, waited = Rig(shape, **ADDED).solver.members[0], group.solver.members[1]
    assert np.abs(waited.state.positions - alone.state.positions).max() < 1e-6
