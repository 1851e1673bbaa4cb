"""What Blender evaluates from a typed curve, against SciPy."""

import bpy
import numpy as np
import pytest
from scipy.interpolate import BPoly, BSpline, CubicSpline

from procanim_addon import api
from procanim_addon.blender.base import key_arrays
from procanim_addon.blender.curves import keys
from procanim_addon.core.curves.splines import TYPES
from support.curve_rig import evaluate, keyed, random_points


def bezier_segments(points):
    segments, start = [], 0
    while start + 3 < len(points):
        segments.append(points[start : start + 4])
        start += 3
    ends = zip(points[start:-1], points[start + 1 :], strict=True)
    return segments + [np.linspace(a, b, 4) for a, b in ends]


def catmull_rom_segments(padded, tension):
    segments = []
    for before, a, b, after in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        out, into = tension * (b - before) / 3, tension * (after - a) / 3
        fit = min(1, (b[0] - a[0]) / (out[0] + into[0])) if tension else 1
        segments.append([a, a + out * fit, b - into * fit, b])
    return segments


def at_frames(plane_curve, length, frames):
    """Return values of a curve (frame(u), value(u)) at some frames, by bisection."""
    low, high = np.zeros(len(frames)), np.full(len(frames), float(length))
    for _ in range(60):
        middle = (low + high) / 2
        early = plane_curve(middle)[:, 0] < frames
        low, high = np.where(early, middle, low), np.where(early, high, middle)
    return plane_curve(low)[:, 1]


def reference(points, kind, frames, tension=0.5, period=None):
    if period:
        frames = (frames - points[0, 0]) % period + points[0, 0]
        closed = np.vstack([points, points[0] + (period, 0)])
        if kind == "natural":
            return CubicSpline(*closed.T, bc_type="periodic")(frames)
        laps = [points + np.array([lap * period, 0]) for lap in range(-4, 5)]
        points = closed if kind == "bezier" else np.vstack(laps)
    frames = np.clip(frames, points[0, 0], points[-1, 0])
    if kind == "linear" or len(points) < 3:
        return np.interp(frames, *points.T)
    if kind == "natural":
        return CubicSpline(*points.T, bc_type="natural")(frames)
    if kind == "b_spline":
        de_boor = np.vstack([points[[0, 0]], points, points[[-1, -1]]])
        curve = BSpline(np.arange(len(de_boor) + 4) - 3, de_boor, 3)
        return at_frames(curve, len(de_boor) - 3, frames)
    if kind == "bezier":
        segments = bezier_segments(points)
    else:
        segments = catmull_rom_segments(np.vstack([points[0], points, points[-1]]), tension)
    curve = BPoly(np.transpose(segments, (1, 0, 2)), np.arange(len(segments) + 1))
    return at_frames(curve, len(segments), frames)


def assert_matches(curve, points, kind, **style):
    span = style.get("period") or 5
    whole = np.arange(np.floor(points[0, 0]) - span, points[-1, 0] + span)
    whole = whole[:: len(whole) // 300 + 1]
    between = (points[:-1, :1] + np.diff(points[:, :1], axis=0) * [0.13, 0.5, 0.91]).ravel()
    frames = np.concatenate([whole, between]).astype(np.float32).astype(float)
    expected = reference(points, kind, frames, **style)
    scale = max(np.ptp(points[:, 1]), np.ptp(expected), 1e-2)
    np.testing.assert_allclose(evaluate(curve, frames), expected, rtol=0, atol=1e-4 * scale)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6, 7, 40, 200])
@pytest.mark.parametrize("kind", TYPES)
def test_values_match_scipy(scene, kind, count):
    points = random_points(count, count)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, kind)
    assert_matches(curve, points, kind)


@pytest.mark.parametrize("tension", [0, 0.1, 1, 5, 1000])
def test_any_tension(scene, tension):
    points = random_points(30, 1)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, "catmull_rom", tension)
    assert_matches(curve, points, "catmull_rom", tension=tension)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 6, 50])
@pytest.mark.parametrize("kind", TYPES)
def test_wrapped_values_match_scipy(scene, kind, count, closed):
    points = random_points(count, count)
    scene.frame_end = period = int(np.ptp(points[:, 0])) + 7
    obj, curve = keyed(np.vstack([points, points[0] + (period, 9)]) if closed else points)
    api.set_curve(obj, "location", 2, kind, wrap=True)
    assert_matches(curve, points, kind, period=period)


def slopes(curve):
    chain = keys.read_chain(curve)
    with np.errstate(invalid="ignore"):
        return [np.divide(*(h - chain.points).T[::-1]) for h in (chain.left, chain.right)]


@pytest.mark.parametrize("seed", range(60))
def test_properties_under_very_uneven_keys(scene, seed):
    random = np.random.default_rng(seed)
    kind, wrap = list(TYPES)[seed % 5], bool(seed % 2)
    points = random_points(int(random.integers(1, 201)), seed, shortest=0.1, longest=300)
    scene.frame_end = period = int(np.ptp(points[:, 0])) + 20
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, kind, random.choice([0.01, 0.5, 50]), wrap)

    chain = keys.read_chain(curve)
    frames = np.column_stack(
        [chain.points[:-1, 0], chain.right[:-1, 0], chain.left[1:, 0], chain.points[1:, 0]]
    )
    assert np.all(np.diff(frames) >= -np.spacing(np.float32(period)) * 2)
    if TYPES[kind].on_curve:
        np.testing.assert_allclose(evaluate(curve, points[:, 0]), points[:, 1], atol=1e-5)
    if wrap:
        assert np.ptp(chain.points[:, 0]) == pytest.approx(period)
        assert chain.points[0, 1] == pytest.approx(chain.points[-1, 1], abs=1e-5)
        if kind not in ("linear", "bezier"):
            arriving, leaving = slopes(curve)
            assert arriving[-1] == pytest.approx(leaving[0], rel=0.05, abs=1e-3)


@pytest.mark.parametrize("tolerance", [0.3, 0.01])
@pytest.mark.parametrize("seed", range(15))
def test_adaptive_sampling_stays_within_its_tolerance(scene, seed, tolerance):
    points = random_points(int(np.random.default_rng(seed).integers(1, 60)), seed, 0.3, 60)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, list(TYPES)[seed % 5], tension=seed)
    frames = np.linspace(points[0, 0] - 1, points[-1, 0] + 1, 5000)
    before = evaluate(curve, frames)
    api.sample_curve(obj, "location", 2, tolerance=tolerance)
    assert np.abs(evaluate(curve, frames) - before).max() <= tolerance + 5e-4
    assert {key.interpolation for key in curve.keyframe_points} == {"LINEAR"}
    assert len(curve.keyframe_points) <= len(points) * 12 / tolerance**0.5
    assert api.curve_info(obj, "location", 2) is None
    assert not obj.keys()


def test_sampling_by_density(scene):
    points = random_points(7, 0)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, "bezier")
    api.sample_curve(obj, "location", 2, density=5)
    expected = BPoly(np.transpose(bezier_segments(points), (1, 0, 2)), [0, 1, 2])
    np.testing.assert_allclose(
        key_arrays.read(curve, "co"), expected(np.linspace(0, 2, 11)), atol=1e-4
    )


@pytest.mark.parametrize("kind", TYPES)
def test_a_corner_splits_the_curve_in_two(scene, kind):
    points = random_points(12, 3)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, kind)
    api.set_continuity(obj, "location", 2, frames=points[4, 0], continuity="c0")
    for part in (points[:5], points[4:]):
        frames = np.linspace(part[0, 0], part[-1, 0], 50)
        np.testing.assert_allclose(
            evaluate(curve, frames), reference(part, kind, frames), atol=1e-3
        )


def test_a_c1_key_of_a_natural_spline_fixes_its_slope(scene):
    points = random_points(9, 4)
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, "natural")
    api.set_continuity(obj, "location", 2, frames=[points[4, 0]], continuity=1)
    run, rise = points[5] - points[3]
    expected = CubicSpline(*points[:5].T, bc_type=("natural", (1, rise / run)))
    frames = np.linspace(points[0, 0], points[4, 0], 50)
    np.testing.assert_allclose(evaluate(curve, frames), expected(frames), atol=1e-3)


@pytest.mark.parametrize("joint", [0, 1])
def test_a_c1_key_smooths_a_bezier_joint_or_seam(scene, joint):
    points = random_points(6, 5)
    scene.frame_end = int(np.ptp(points[:, 0])) + 5
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, "bezier", wrap=True)
    assert abs(slopes(curve)[0][joint or -1] - slopes(curve)[1][joint]) > 0.05
    api.set_continuity(obj, "location", 2, frames=points[3 * joint, 0], continuity="c1")
    assert slopes(curve)[0][joint or -1] == pytest.approx(slopes(curve)[1][joint], abs=1e-4)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("kind", TYPES)
def test_quaternions_take_the_short_way_round(scene, kind, wrap):
    scene.frame_end = 48
    obj = keyed([(1, 0)])[0]
    obj.rotation_mode = "QUATERNION"
    for step in range(6):
        half = np.radians(30 * step)
        obj.rotation_quaternion = np.array([np.cos(half), 0, 0, np.sin(half)]) * (-1) ** step
        obj.keyframe_insert("rotation_quaternion", frame=1 + 8 * step)
    api.set_curve(obj, "rotation_quaternion", 1, kind, wrap=wrap)
    angles = []
    for frame in range(1, 98 if wrap else 42):
        scene.frame_set(frame)
        angles.append(obj.matrix_world.to_euler().z)
    steps = np.degrees(np.diff(np.unwrap(angles)))
    assert 3 < steps.min() <= steps.max() < 10
    api.set_curve(obj, "rotation_quaternion", kind=None)
    bpy.context.scene.frame_set(9)
    assert obj.rotation_quaternion.z == pytest.approx(-0.5)
