"""The shapes that agents make on a goal and behind a leader."""

import numpy as np
from scipy.spatial.distance import pdist

from procanim_addon.core.solvers.crowd import areas
from procanim_addon.core.solvers.crowd import places as places_module
from procanim_addon.core.solvers.crowd.places import Places
from support.route_rig import CrowdScene, pose
from support.steering_rig import Run, area, closest


def test_places_show_no_rows_and_keep_their_distance():
    points = np.indices((100, 100)).reshape(2, -1).T * 0.2
    places = Places(points, 0.2, 520, (0.57, 1.4), 0)
    free = places.points[places.cells.ravel() > 0]
    assert len(free) >= 520
    assert pdist(free).min() > 0.56
    assert np.abs(free - 9.9).max() < 10
    # The Bragg peak of rows: 1 for a lattice, and about 0 for a liquid.
    assert np.abs(np.exp(2j * np.pi * free / places.pitch).mean(axis=0)).max() < 0.15


def test_rays_that_leap_over_free_tiles_claim_the_same_places(monkeypatch):
    points = np.indices((90, 70)).reshape(2, -1).T.astype(float)
    points = points[np.hypot(*(points - 40).T) > 6]
    random = np.random.default_rng(0)
    starts, directions = random.uniform(-20, 110, (1500, 2)), random.normal(size=(1500, 2))
    directions[:400] = np.tile([(1, 0), (0, 1), (-1, 0), (0, -1)], (100, 1))

    def claimed():
        places = Places(points, 1.0, 3000, (0.5, 1.0), 0)
        return np.r_[tuple(places.claim(starts[k::3], directions[k::3]) for k in range(3))]

    leaping, free_tiles = claimed(), places_module._free_tiles
    assert free_tiles(Places(points, 1.0, 3000, (0.5, 1.0), 0).cells > 0).sum() > 10
    monkeypatch.setattr(places_module, "_free_tiles", lambda free: free_tiles(free & False))
    assert np.array_equal(leaping, claimed())


def test_followers_drift_among_each_other_and_fall_in_behind_a_leader_who_turns():
    def leader(t):
        return 7 + 1.3 * min(t, 16), 1.3 * max(t - 16, 0), 0

    positions = Run(CrowdScene(area(0, 0, 4), leader=leader, count=50)).play(32).column("position")
    shape = positions - positions.mean(axis=1, keepdims=True)
    assert np.median(np.linalg.norm(shape[16 * 24] - shape[11 * 24], axis=1)) > 0.5
    x, y, _ = leader(32) - positions[-1].mean(axis=0)
    assert abs(x) < 0.6 * y
    assert closest(positions) > 0.4


def test_places_turn_with_their_goal():
    def turning(t):
        return [pose((0, 0, 0), turn=np.clip(t - 3, 0, 6) * np.pi / 12)]

    class Turning(CrowdScene):
        def chunk(self, frame=1):
            chunk = super().chunk(frame)
            times = (self.job.sample_frames(chunk.index) - 1) / self.job.fps
            chunk.arrays[areas.matrices(areas.GOAL)] = np.array(list(map(turning, times)))
            return chunk

    scene = Turning(area(0, 5, (4, 1)), area(0, 0, (7, 1)), count=16)
    x, y, _ = Run(scene).play(22).column("position")[-1].T
    assert np.abs(x).max() < 2
    assert np.ptp(y) > 5
