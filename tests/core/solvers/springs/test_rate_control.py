"""The substep rate follows the strain that is seen, where the foreseen rate is too low."""

import numpy as np

from procanim_addon.core.solvers.springs import rate_control, time_step
from support.emitter_rig import Collider, pose
from support.springs_rig import COTTON, Rig, Shape, sheet, together

RAIL = Collider("cylinder", pose((0, 0, -0.02), (np.pi / 2, 0, 0), (0.02, 0.02, 1)), friction=1)


def bib():
    """Return two sheets that hang over a rail by a strap, one edge wide, that joins them."""
    side, steps = 13, 24
    sheets = [sheet(side, size=0.6) for _ in range(2)]
    for each, x in zip(sheets, (-0.45, 0.45), strict=True):
        each.points[:, 0] += x
    whole = together(*sheets)
    rows, count = np.array([6, 7]) * side, len(whole.points)
    inner = np.linspace(whole.points[rows + side - 1], whole.points[rows + side**2], steps + 1)[
        1:-1
    ]
    rungs = np.vstack(
        [rows + side - 1, count + np.arange(2 * steps - 2).reshape(-1, 2), rows + side**2]
    )
    (a, d), (b, c) = rungs[:-1].T, rungs[1:].T
    return Shape(
        np.vstack([whole.points, inner.reshape(-1, 3)]),
        np.vstack([whole.edges, rungs[1:-1], np.column_stack([a, b]), np.column_stack([d, c])]),
        np.vstack([whole.triangles, np.column_stack([a, b, c]), np.column_stack([a, c, d])]),
    )


def rig(**settings):
    return Rig(bib(), [RAIL], **COTTON | {"stiffness": 1e4, "damping": 0, "drag": 0.3} | settings)


def test_a_strap_holds_its_load_without_a_bounce(monkeypatch):
    monkeypatch.setattr(time_step, "_CHEAP_WORK", 0)  # As for a garment of some size.
    frames = rig().frames(48)
    heights = frames[..., 2].mean(axis=1)
    assert bib().strains(frames[-1]).max() < 0.3
    assert (heights - np.minimum.accumulate(heights)).max() < 0.03
    monkeypatch.setattr(rate_control, "_ALLOWED_STRAIN", np.inf)
    assert bib().strains(rig().run(48).position).max() > 0.6


def test_a_raised_rate_is_in_the_checkpoint(monkeypatch):
    monkeypatch.setattr(time_step, "_CHEAP_WORK", 0)
    whole, resumed = rig().run(24), rig()
    assert whole.solver.state()["rates"][1] > 0
    resumed.solver.restore(whole.solver.state())
    resumed.frame = 24
    np.testing.assert_array_equal(resumed.frames(4), whole.frames(4))


def test_rubber_that_is_pulled_long_takes_no_more_substeps():
    shape = sheet(9, size=1)
    sides = np.abs(shape.points[:, 0]) > 0.49
    pulled = Rig(shape, pins=sides, bend=lambda t: shape.points * (1 + t, 1, 1), stiffness=50)
    assert pulled.run(24).solver.state()["rates"][1] == 0


def test_shrunk_cloth_resumes_at_the_same_rate(monkeypatch):
    monkeypatch.setattr(time_step, "_CHEAP_WORK", 0)
    whole, resumed = (
        rig(shrink=lambda t: 0.1 + 0.2 * t).run(24),
        rig(shrink=lambda t: 0.1 + 0.2 * t),
    )
    resumed.solver.restore(whole.solver.state())
    resumed.frame = 24
    np.testing.assert_array_equal(resumed.frames(4), whole.frames(4))
