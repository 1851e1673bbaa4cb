"""Smoke, fire and explosions that loop."""

import numpy as np
import pytest

from procanim_addon.blender.base import compat
from procanim_addon.core.physics.fire.looping.timing import Schedule
from support.explosion_rig import Rig, ball, jet
from support.plume_rig import Disc, Plume

pytestmark = pytest.mark.one_bpy

NAMES = "density", "flame"


@pytest.fixture(autouse=True)
def _openvdb():
    compat.expose_bundled_modules()


def dense(grid):
    """Return a grid's voxels in an array for the whole domain."""
    values = np.zeros((48, 48, 72, *grid.values.shape[3:]), np.float32)
    for tile in (*grid.under, grid):
        box = tuple(map(slice, tile.first, np.add(tile.first, tile.values.shape[:3])))
        values[box] = np.where(tile.values, tile.values, values[box])
    return values


def volumes(rig, step, names=NAMES):
    """Return each grid from the first frame to the closing one, as [frame, x, y, z]."""
    while rig.frame < 0:
        step()
    frames = []
    for _ in range(rig.job.period + 1):
        grids = rig.solver.outputs()["volume"].grids
        frames.append([dense(grids[name]) for name in names])
        if len(frames) <= rig.job.period:
            step()
    return [np.array(each) for each in zip(*frames, strict=True)]


def steps(frames):
    """Return how much the range's frames change, the last one into the first."""
    shown = frames[:-1].reshape(len(frames) - 1, -1)
    return np.abs(np.roll(shown, -1, axis=0) - shown).sum(axis=1)


def assert_seamless(frames, before_flash=False):
    change = steps(frames)
    assert change[-1] < 1.15 * change[:-1].max()
    assert before_flash or change.max() < 1.6 * np.median(change)
    assert np.abs(frames[-1] - frames[0]).sum() < 0.1 * change[-1]


def contrast(frames):
    """Return the mean value that a grid's matter is at, which a cross-fade lowers."""
    return np.square(frames).sum(axis=(1, 2, 3)) / frames.sum(axis=(1, 2, 3))


def fire(lap=None, **settings):
    disc = Disc((0, 0, 0.3), fuel=1, heat=1, color=(1, 0.5, 0.2))
    return Plume(disc, box=(3, 3, 5), lap=lap, **{"smoke_life": 1.0, "fade": 0.1} | settings)


@pytest.mark.parametrize("period", [24, 60])
def test_a_fire_comes_round_with_no_pop_and_as_crisp_as_ever(tmp_path, period):
    rig = fire((tmp_path, period), upres=2)
    *grids, color = volumes(rig, lambda: rig.run(1 / 24), (*NAMES, "color"))
    free = fire(upres=2).run(2)
    usual = [free.run(1 / 6).solver.outputs()["volume"].grids for _ in range(12)]
    for name, frames in zip(NAMES, grids, strict=True):
        assert_seamless(frames)
        plain = np.array([dense(each[name]) for each in usual])
        assert contrast(frames).min() > 0.9 * contrast(plain).min()
        assert frames.sum() / len(frames) == pytest.approx(plain.sum() / len(plain), rel=0.15)
    assert_seamless(color)


def test_the_air_brings_the_smoke_round_so_that_little_is_left_to_exchange(tmp_path, monkeypatch):
    """The exchange alone would hide the seam too, but as a cross-fade."""
    monkeypatch.setattr(Schedule, "turn", lambda *_: None)
    rig = fire((tmp_path, 72))
    for frames in volumes(rig, lambda: rig.run(1 / 24)):
        unrelated = np.abs(frames[20] - frames[0]).sum()
        assert np.abs(frames[-1] - frames[0]).sum() < 0.2 * unrelated


def test_smoke_that_lingers_is_brought_round_by_the_air_too(tmp_path, monkeypatch):
    monkeypatch.setattr(Schedule, "turn", lambda *_: None)
    stove = Disc((0, 0, 0.3), smoke=1, heat=0.15)
    rig = Plume(stove, lap=(tmp_path, 240), resolution=24, smoke_life=12, open_top=False)
    [frames] = volumes(rig, lambda: rig.run(1 / 24), ["density"])
    assert np.abs(frames[-1] - frames[0]).sum() < 0.01 * frames[0].sum()


def test_smoke_on_markers_comes_round(tmp_path):
    rig = Plume(
        Disc((0, 0, 0.3), smoke=1, heat=1),
        box=(3, 3, 5),
        lap=(tmp_path, 30),
        markers=8000,
        smoke_life=1,
    )
    assert_seamless(volumes(rig, lambda: rig.run(1 / 24), ["density"])[0])


EXPLOSION = {"volume": True, "burn_time": 0.3, "smoke_life": 2.0, "breakup": 1.0}


@pytest.mark.parametrize("particle_count", [4000, 0])
def test_a_charge_goes_off_once_on_each_lap(tmp_path, particle_count):
    charges = [ball((0, 0, 1.5), time=0.25)]
    rig = Rig(charges, lap=(tmp_path, 36), particle_count=particle_count, dust=1, **EXPLOSION)
    density, flame = volumes(rig, lambda: rig.run(1))
    assert_seamless(density, before_flash=True)
    burning = flame.sum(axis=(1, 2, 3))
    assert burning[:6].max() < 0.1 * burning[7:16].max()
    assert density[0].sum() > 0.2 * density.sum(axis=(1, 2, 3)).max()
    assert [shock.frame for shock in rig.solver.outputs()["wind"].shocks] == [6]


def test_the_billows_of_old_smoke_come_round(tmp_path):
    """Slow smoke ages its layers at a pace that is only sampled, and they grow."""
    slow = EXPLOSION | {"size": 6.0, "violence": 0.3, "buoyancy": 0.3, "smoke_life": 4.0}
    rig = Rig([ball((0, 0, 2), radius=1)], box=(16, 16, 24), lap=(tmp_path, 60), **slow)
    first, second, closing = (
        dense(rig.run(frame - rig.frame).solver.outputs()["volume"].grids["density"])
        for frame in (-1, 0, 60)
    )
    assert np.abs(closing - second).sum() < 0.02 * np.abs(second - first).sum()


def test_a_jet_comes_round_and_resumes_in_its_closing_bit_for_bit(tmp_path):
    rig, resumed = (Rig([jet((0, 0, 1))], lap=(tmp_path, 30), **EXPLOSION) for _ in range(2))
    resumed.solver.restore(rig.run(-rig.frame - 3).solver.state())
    resumed.frame = rig.frame
    grids = volumes(rig, lambda: rig.run(1))
    for frames in grids:
        assert_seamless(frames)
    np.testing.assert_array_equal(volumes(resumed, lambda: resumed.run(1)), grids)
