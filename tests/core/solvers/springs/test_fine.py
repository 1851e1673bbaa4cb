"""Fine cloth's yarns and bending matrix, on meshes small enough to be quick."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from procanim_addon.core.compute import pool
from procanim_addon.core.solvers.springs import body, piecewise, time_step
from procanim_addon.core.solvers.springs.fine import quadratic_bending, tracing
from support.contact_rig import Group, crossings, placed, tube
from support.emitter_rig import WEIGHTLESS, Collider, pose, transformed
from support.garments import panel, stitched
from support.springs_rig import Rig, Shape, cut_small_bodies, of_triangles, sheet

DENSITY, G = 0.15, 9.81
COTTON = {"area_density": DENSITY, "stiffness": 1000, "damping": 0, "shear": 0.02}
COTTON |= {"bend_length": 0.024, "friction": 0.6, "air_resistance": True}
BALL = [Collider("sphere", pose(scale=0.3), friction=0.5)]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(body, "_MIN_FINE_POINTS", 0)
    monkeypatch.setattr(time_step, "_CHEAP_WORK", 0)


@pytest.fixture
def plain(monkeypatch):
    """Return a function that makes a rig whose cloth is solved as a small one is."""

    def rig(*args, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(body, "_MIN_FINE_POINTS", np.inf)
            return Rig(*args, **settings)

    return rig


def substep(rig):
    return rig.solver.members[0]._h


def uses_yarns(rig):
    return rig.solver._plain_h > 0


def hanging(count):
    """Return a square metre of cloth whose first row is on top."""
    return placed(sheet(count, 1.0), pose(turn=(-np.pi / 2, 0, 0)))


def quad_tube(around, along):
    shape = tube(0.2, 0.5, around, along)
    a, b = shape.edges.T
    straight = (a // along == b // along) | (a % along == b % along)
    return Shape(shape.points, shape.edges[straight], shape.triangles)


@pytest.mark.parametrize(("stiffness", "damping"), [(1000, 0), (60, 0.2)])
def test_a_hanging_sheet_stretches_by_its_weight_in_half_the_substeps(plain, stiffness, damping):
    count, own = 48, {"stiffness": stiffness, "damping": damping, "shear": 0, "drag": 3}
    args, settings = (hanging(count), (), list(range(count))), COTTON | own
    rig, usual = Rig(*args, **settings).run(36), plain(*args, **settings).run(1)
    assert uses_yarns(rig)
    assert substep(rig) >= 2 * substep(usual)
    # A chain of springs, each in series with the h²/m of the short substep that yarns match.
    compliance = 1 / stiffness + rig.solver._plain_h**2 * (count - 1) ** 2 / DENSITY
    depths = (np.arange(count - 1) + 0.5) / (count - 1)
    strains = -np.diff(rig.position[count // 2 :: count, 2]) * (count - 1) - 1
    expected = DENSITY * G * (1 - depths) * compliance
    np.testing.assert_allclose(strains[1:], expected[1:], atol=0.05 * expected.max())


@pytest.mark.parametrize("painted", [False, True])
def test_a_cantilever_droops_as_its_bend_length_says(painted):
    count, settings, arrays = 31, COTTON | {"bend_length": 0.12, "drag": 0.24}, None
    if painted:
        settings |= {"bend_length": 0.06, "bend_factor": 2}
        arrays = {body.names.BENDING: np.ones(count**2)}
    rig = Rig(sheet(count, 0.28), pins=list(range(17 * count)), arrays=arrays, **settings)
    free = 0.28 * 14.5 / (count - 1)
    droop = -rig.run(24).position[-count:, 2].mean()
    assert droop == pytest.approx(free**4 / (8 * 0.12**3), rel=0.2)


def test_a_curved_shell_keeps_its_shape_as_it_is_turned():
    shape = sheet(24, 0.2)
    x = shape.points[:, 0]
    shape.points[:, 2] = 0.01 * np.sin(50 * x) + np.maximum(x - x[18], 0)  # Waves and a crease.

    def turned(seconds):
        return pose(turn=np.array([1.0, 0.7, 0.2]) * np.sin(min(seconds, 1) * np.pi / 2) ** 2)

    settings = COTTON | WEIGHTLESS | {"bend_length": 0.08, "drag": 0.04}
    rig = Rig(shape, pins=x < x[2], matrix=turned, **settings).run(72)
    np.testing.assert_allclose(rig.position, transformed(turned(1), shape.points), atol=1e-3)


def test_a_drape_is_the_same_as_without_yarns_and_no_more_stretched(plain):
    shape, settings = sheet(64, 1.2, 0.33), COTTON | {"drag": 0.8}
    rig, usual = (make(shape, BALL, **settings).run(30) for make in (Rig, plain))
    assert uses_yarns(rig)
    ours, theirs = rig.position, usual.position
    assert np.abs(ours[:, 2] - theirs[:, 2]).mean() < 0.01
    assert np.abs(shape.strains(ours)).mean() < 1.1 * np.abs(shape.strains(theirs)).mean()
    assert shape.strains(ours).max() < shape.strains(theirs).max()


def test_a_yank_is_solved_without_yarns(plain):
    def yanked(seconds):
        return pose((0, 0, 0.3 * np.sin(12 * max(seconds - 0.1, 0)) ** 2))

    shape, settings = hanging(48), COTTON | {"pins": list(range(48)), "matrix": yanked}
    rig = Rig(shape, **settings)
    assert uses_yarns(rig.run(1))
    ours, theirs = (
        max(shape.strains(x).max() for x in each.frames(8))
        for each in (rig, plain(shape, **settings).run(1))
    )
    assert 0.2 < ours < 1.5 * theirs


def test_yarns_follow_shrinking():
    shape = sheet(48, 1.0)
    rig = Rig(shape, **COTTON | WEIGHTLESS | {"shrink": 0.2, "drag": 3}).run(24)
    assert uses_yarns(rig)
    np.testing.assert_allclose(shape.strains(rig.position), -0.2, atol=0.005)


def sewn():
    count = 40
    left, right = panel(count, 0.8, 0.8), panel(count, 0.8, 0.8)
    right.points[:, 0] += 0.85
    firsts = count * np.arange(count)
    shape = stitched([left, right], np.column_stack([firsts + count - 1, firsts + count**2]))
    return Rig(shape, **COTTON | {"self_collision": True})


def keyed():
    keys = {"shrink": lambda t: t / 10, "stiffness": lambda t: 1000 - 40 * t}
    keys |= {"bend_length": lambda t: 0.024 * (t > 0.1), "damping": lambda t: 0.2 * (t > 0.2)}
    return Rig(hanging(48), pins=list(range(48)), **COTTON | keys)


@pytest.mark.one_bpy
@pytest.mark.parametrize("make", [sewn, keyed])
def test_resuming_changes_no_bit_after_a_weld_or_with_keys(make, monkeypatch):
    monkeypatch.setattr("procanim_addon.core.solvers.springs.contact.group_contact._MIN_RATE", 0)
    monkeypatch.setattr("procanim_addon.core.solvers.springs.contact.group_contact._MAX_RATE", 0)
    whole, resumed = make().run(4), make()
    resumed.solver.restore(whole.solver.state())
    resumed.frame = whole.frame
    np.testing.assert_array_equal(resumed.frames(4), whole.frames(4))
    assert uses_yarns(whole)


@pytest.mark.parametrize("substeps", [0, 4])
def test_bending_is_stable_on_an_uneven_mesh_however_stiff(substeps):
    flat = np.random.default_rng(0).uniform(-1, 1, (800, 2)) ** 3 * 0.2
    shape = of_triangles(np.column_stack([flat, 0.3 + flat[:, 0] ** 2]), Delaunay(flat).simplices)
    rig = Rig(shape, BALL, **COTTON | {"bend_length": 1, "substeps": substeps, "drag": 0.1})
    assert not uses_yarns(rig.run(24))
    assert np.abs(rig.velocity).max() < 2


def test_building_in_pieces_on_threads_gives_the_same_cloth(monkeypatch):
    shape = sheet(24, 0.4, 0.33)
    shape.points[:, 2] += 0.02 * np.sin(20 * shape.points[:, 0])

    def frames(piece, threads):
        for module in (piecewise, quadratic_bending):
            monkeypatch.setattr(module, "PIECE", piece)
        monkeypatch.setattr(pool, "THREADS", threads)
        return Rig(shape, BALL, **COTTON).frames(2)

    in_pieces = frames(100, 3)
    np.testing.assert_array_equal(in_pieces, frames(100, 1))
    np.testing.assert_allclose(in_pieces, frames(10**6, 1), atol=1e-6)


def test_a_tube_has_rings_and_lines_and_a_colour_shares_no_point():
    shape = quad_tube(40, 12)
    ends, firsts, colours = tracing.trace(shape.points, shape.edges)
    assert sorted(ends // 2) == list(range(len(shape.edges)))
    assert sorted(np.diff(firsts)) == [1] * 12 + [11] * 40 + [39] * 12
    at, seen = shape.edges.ravel(), []
    for yarn, colour in zip(np.split(ends, firsts[1:-1]), colours, strict=True):
        np.testing.assert_array_equal(at[yarn[1:]], at[yarn[:-1] ^ 1])
        seen += [(colour, point) for point in (at[yarn[0]], *at[yarn ^ 1])]
    assert len(seen) == len(set(seen))


def test_layers_keep_apart_and_neither_threads_nor_resuming_change_a_bit(monkeypatch):
    cut_small_bodies(monkeypatch, 512)
    monkeypatch.setattr("procanim_addon.core.solvers.springs.contact.group_contact._MIN_RATE", 0)
    monkeypatch.setattr("procanim_addon.core.solvers.springs.contact.group_contact._MAX_RATE", 0)

    def layers():
        settings = COTTON | {"self_collision": True}
        upright = placed(quad_tube(100, 40), pose((0, 0, 0.5), (0, np.pi / 2, 0)))
        return Group([Rig(sheet(12, 0.6, 0.76), **settings), Rig(upright, **settings)], BALL)

    whole = layers().run(3)
    assert uses_yarns(whole)
    saved = whole.solver.state()
    whole.run(4)
    shapes = [member.job.static[body.names.TRIANGLES] for member in whole.solver.members]
    assert crossings(*zip(whole.positions, shapes, strict=True)) == 0
    monkeypatch.setattr(pool, "THREADS", 3)
    resumed = layers()
    resumed.solver.restore(saved)
    resumed.frame = 3
    resumed.run(4)
    for ours, theirs in zip(resumed.positions, whole.positions, strict=True):
        np.testing.assert_array_equal(ours, theirs)
