"""A looping emitter's closing frame is its first, and nothing jumps on the way there."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

from procanim_addon.core.base.errors import InputError, ProcAnimError
from procanim_addon.core.base.job import SETTING, Chunk
from procanim_addon.core.cache.point_columns import unique_ids
from support.emitter_rig import KIND, WEIGHTLESS, Collider, Rig, pose

SPRAY = {"rate": 310.0, "lifetime": 0.9, "velocity": (0, 0, 4), "spread": 0.6, "radius": 0.02}
FLOOR = [Collider("plane", pose((0, 0, -0.3)), endless=True, friction=0.2)]
BOX = [Collider("box", pose(), container=True, restitution=0.9)]
TABLE = [Collider("box", pose((0, 0, -0.7), scale=0.25), friction=0.5)]
GRAINS = {"collide": True, "radius": 0.03, "friction": 0.5}
POURED = GRAINS | {"rate": 200.0, "velocity": (0, 0, -1), "spread": 0.2}


class Loop(Rig):
    """A rig that has run through its lead-in to frame 0."""

    def __init__(self, folder, period=24, colliders=(), **settings):
        super().__init__(colliders, **settings)
        job = replace(self.job, settings=self.settings | {"loop": True}, frame_end=period - 1)
        keyed = {SETTING + name: np.zeros(0) for name in settings if callable(settings[name])}
        lead_in = KIND.lead_in(replace(job, static=keyed))
        self.settings = job.settings | {"preroll": lead_in / job.fps}
        self.job = replace(job, settings=self.settings, folder=folder / "job")
        self.frame, self._chunk = -lead_in, self._new_chunk(0)
        self.solver = KIND.solver(self.job, self._chunk)
        self.run(lead_in)

    def lap(self):
        return [self.read(), *(self.run(1).read() for _ in range(self.job.period))]


def matched(before, after):
    """Return the rows, in each of two frames, of the particles that are in both."""
    return np.intersect1d(unique_ids(before), unique_ids(after), return_indices=True)[1:]


def assert_closes(frames, max_slip):
    """`max_slip` is how far, in metres, a particle may move beyond what its velocities explain."""
    first, closing = frames[0], frames[-1]
    assert len(first["id"])
    orders = [np.argsort(unique_ids(each)) for each in (first, closing)]
    for name in first.keys() - {"lap"}:
        np.testing.assert_array_equal(first[name][orders[0]], closing[name][orders[1]], name)
    for before, after in pairwise(frames):
        old, new = matched(before, after)
        moved = np.linalg.norm(after["position"][new] - before["position"][old], axis=1)
        ends = before["velocity"][old], after["velocity"][new]
        assert (moved <= np.linalg.norm(ends, axis=2).max(axis=0) / 24 + max_slip).all()
        # Any other is just born, dies of old age, or is too small to see.
        came, went = (
            {name: np.delete(each[name], rows) for name in ("age", "lifetime", "radius")}
            for each, rows in ((after, new), (before, old))
        )
        assert ((came["age"] < 0.043) | (came["radius"] < 0.001)).all()
        assert ((went["lifetime"] - went["age"] < 0.046) | (went["radius"] < 0.001)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"turbulence": 8.0, "turbulence_time": 0.4, "lifetime_random": 0.3},
        {"lifetime": 2.6, "turbulence": 3.0},
        {"rate": 0.0, "burst": 20, "delay": 0.3, "death_burst": 5, "trail_rate": 9.0},
        {"rate": 0.0, "burst": 20, "burst_interval": 0.37},
        {"delay": 0.8, "duration": 0.4},
        {"rate": lambda t: 200 + 150 * np.sin(2 * np.pi * t)},
    ],
    ids=["swirled", "outliving", "fireworks", "pulses", "puffs", "keyed"],
)
def test_free_particles_repeat_by_themselves(tmp_path, settings):
    rig = Loop(tmp_path, **SPRAY | settings)
    first = rig.exact()
    assert_closes(rig.lap(), 0.003)
    # The solve itself, with nothing faded out of it.
    for ours, theirs in zip(rig.exact(), first, strict=True):
        np.testing.assert_allclose(np.sort(ours, axis=0), np.sort(theirs, axis=0), atol=1e-3)


def test_a_fractional_count_of_births_is_evenly_spaced_over_the_seam(tmp_path):
    ages = np.sort(Loop(tmp_path, **SPRAY | {"rate": 3.4, "lifetime": 3.0}).read()["age"])
    np.testing.assert_allclose(np.diff(ages), np.full(8, 1 / 3), atol=2e-3)


def test_it_is_in_full_swing_on_its_first_frame(tmp_path):
    counts = [len(frame["id"]) for frame in Loop(tmp_path, **SPRAY | {"lifetime": 3.0}).lap()]
    assert set(counts) <= {929, 930, 931}


@pytest.mark.parametrize("lifetime", [0.8, 2.5])
def test_particles_that_repel_each_other_close(tmp_path, lifetime):
    settings = SPRAY | {"rate": 90.0, "lifetime": lifetime, "repulsion": 0.02, "softening": 0.05}
    assert_closes(Loop(tmp_path, 36, FLOOR, **settings).lap(), 0.02)


def overlaps(frames):
    """Return by what share of its width each grain of each frame is inside its nearest."""
    nearest = [KDTree(each["position"]).query(each["position"], 2)[0][:, 1] for each in frames]
    return 1 - np.concatenate(nearest) / (2 * GRAINS["radius"])


@pytest.mark.parametrize(
    ("colliders", "lifetime", "period", "deep"),
    [(TABLE, 2.0, 72, 0.01), (TABLE, 2.0, 24, 0.02), (FLOOR, 4.0, 36, 0.06)],
    ids=["stream", "outliving", "pile"],
)
def test_poured_grains_come_round_without_passing_through_each_other(
    tmp_path, colliders, lifetime, period, deep
):
    frames = Loop(tmp_path, period, colliders, **POURED, lifetime=lifetime).lap()
    assert_closes(frames, 0.06)
    assert np.mean(overlaps(frames) > 0.25) < deep


def test_poured_grains_resume_in_their_closing_bit_for_bit(tmp_path):
    rig, resumed = (Loop(tmp_path, 24, TABLE, **POURED, lifetime=1.5) for _ in range(2))
    resumed.solver = KIND.solver(resumed.job, resumed._new_chunk(0))
    resumed.solver.restore(rig.solver.state())
    np.testing.assert_array_equal(rig.run(12).exact(), resumed.run(12).exact())


def test_a_pile_that_keeps_growing_is_refused(tmp_path):
    rig = Rig(FLOOR, **POURED, lifetime=3600.0, loop=True)
    with pytest.raises(InputError, match=r"keeps growing cannot loop. Lower lifetime to \d+ s"):
        KIND.check(Chunk(replace(rig.job, frame_end=48), 0, {}))


def test_a_burst_of_grains_loops_at_rest_and_is_refused_if_it_is_stirred(tmp_path):
    burst = GRAINS | {"burst": 300, "normal_speed": 0.5, "lifetime": 3600.0}
    tub = Collider("box", pose(scale=(0.25, 0.25, 0.6)), container=True, friction=0.6)
    assert overlaps(Loop(tmp_path, 48, [tub], **burst).lap()).max() < 0.1

    def stirring(seconds):
        return pose((0, 0, -0.5), (0, 0, np.pi * seconds), (0.17, 0.02, 0.2))

    with pytest.raises(ProcAnimError, match="only through each other"):
        Loop(tmp_path, 48, [tub, Collider("box", stirring)], **burst).lap()


def test_a_burst_that_lasts_is_steered_back_inside_its_box(tmp_path):
    settings = {"burst": 50, "normal_speed": 1.0, "radius": 0.02, **WEIGHTLESS}
    frames = Loop(tmp_path, 96, BOX, **settings).lap()
    assert_closes(frames, 0.005)
    assert {len(frame["id"]) for frame in frames} == {50}
    assert max(np.abs(frame["position"]).max() for frame in frames) < 0.99
    assert np.abs(np.diff([np.sort(frame["age"]) for frame in frames], axis=0)).max() < 0.05


def test_a_burst_that_lasts_and_falls_for_ever_is_refused(tmp_path):
    with pytest.raises(ProcAnimError, match=r"drift .* m away.*collider"):
        Loop(tmp_path, burst=50, normal_speed=1.0).lap()
