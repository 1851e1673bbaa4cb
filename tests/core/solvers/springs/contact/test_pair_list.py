"""The list of pairs does not depend on the threads or the room that it was made with."""

import numpy as np

from procanim_addon.core.compute import pool
from procanim_addon.core.solvers.springs.contact import pair_list
from support.contact_rig import ADDED, Group, crossings, placed
from support.emitter_rig import pose
from support.springs_rig import Rig, sheet


def test_threads_and_a_lack_of_room_change_no_bit(monkeypatch):
    lower, upper = sheet(20, 0.5), placed(sheet(16, 0.3), pose((0, 0, 0.03), (0.1, 0, 0.3)))
    rim = np.abs(lower.points).max(axis=1) > 0.249

    def positions():
        return Group([Rig(lower, pins=rim, **ADDED), Rig(upper, **ADDED)]).run(6).positions

    expected = positions()
    assert expected[1][:, 2].min() > expected[0][:, 2].min()
    assert crossings((expected[0], lower.triangles), (expected[1], upper.triangles)) == 0

    for name, value in (("_CANDIDATES", 16), ("_PAIRS_AN_ITEM", 0), ("_MIN_ITEMS", 0)):
        monkeypatch.setattr(pair_list, name, value)
    monkeypatch.setattr(pool, "THREADS", 3)
    np.testing.assert_array_equal(np.vstack(positions()), np.vstack(expected))
