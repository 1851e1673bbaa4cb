"""Which stretch counts as a flaw, and how flaws are summed up."""

import numpy as np
import pytest

from procanim_addon.blender.results import flaw_report
from procanim_addon.core.cache import flaws
from procanim_addon.core.cache.manifest import Manifest
from support.springs_rig import COTTON, Rig, chain, sheet


def marks(rig):
    points = rig.solver.outputs()["points"]
    return points["stretched"] > 0 if "stretched" in points.dtype.names else np.zeros(0, bool)


def pulled(shape, times, **settings):
    """Return a rig whose two ends along X have been pulled apart."""
    ends = np.flatnonzero(abs(shape.points[:, 0]) > 0.999).tolist()

    def bend(seconds):
        return shape.points * (1 + (times - 1) * min(4 * seconds, 1), 1, 1)

    values = COTTON | {"gravity": (0, 0, 0), "damping": 50} | settings
    return Rig(shape, pins=ends, bend=bend, **values).run(9)


@pytest.mark.parametrize(
    ("times", "settings", "is_flaw"),
    [
        (1.3, {}, False),
        (1.8, {}, True),
        (2.5, {"shear": 1}, False),
        (6, {"shear": 1}, True),
        (6, {"topology": "edges"}, False),
        (2.5, {"shear": 1, "max_stretch": 0.1}, True),
        (2.5, {"max_stretch": 2}, False),
        (1, {"shrink": 0.6}, False),
        (1.8, {"shrink": -0.5}, False),
    ],
)
def test_a_sheet_on_a_rack(times, settings, is_flaw):
    assert marks(pulled(sheet(5), times, **settings)).any() == is_flaw


@pytest.mark.parametrize(("times", "is_flaw"), [(1.2, False), (2, True)])
def test_a_rope_on_a_rack(times, is_flaw):
    rope = chain(np.outer(np.linspace(-1, 1, 9), (1, 0, 0)))
    assert marks(pulled(rope, times, topology="strands", hold=0)).any() == is_flaw


def test_soft_cloth_may_sag_under_its_weight():
    shape = sheet(5)
    rig = Rig(shape, pins=list(range(5)), stiffness=2, drag=2, mass=1).run(48)
    assert shape.strains(rig.position).max() > 1
    assert not marks(rig).any()


def test_and_be_shaken_as_far_without_gravity():
    shape = sheet(5)
    rig = Rig(shape, pins=list(range(5)), stiffness=2, gravity=(0, 0, 0), velocity=(0, 4, 0)).run(6)
    assert shape.strains(rig.position).max() > 0.6
    assert not marks(rig).any()


def test_frames_in_any_order_give_one_summary_and_a_short_sentence():
    counts = {frame: 1 + (frame in (7, 30)) for frame in [-2, 6, 7, 8, *range(20, 41, 2)]}
    summaries = [{}, {}]
    for summary, frames in zip(summaries, (counts, [*reversed(counts), 7]), strict=True):
        for frame in frames:
            crossed = {flaws.CROSSED: np.arange(4) < counts[frame]}
            flaws.record(summary, frame, flaws.marked(np.zeros(4, [("x", "<f4")]), crossed))
    assert summaries[0] == summaries[1]
    manifest = Manifest("springs", "", 24, -5, 50, {}, "", "", flaws=summaries[0])
    (sentence,) = flaw_report.sentences(manifest)
    frames = "frames -2, 6 to 8, 20, 22, 24 and 8 more up to 40"
    assert f"{frames} (at worst 2 vertices, on frame 7)" in sentence
