"""The motion does not depend on the frame rate, the steps or where the scene stands."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.helpers import (
    frame_files,
)
from support.promise_rig import differing, only


@pytest.mark.one_bpy
class TestPhysical:
    def one_second(self, case, fps=24, shift=(0, 0, 0), **settings):
        """Return where everything is after a second, or the case's `bulk`."""
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        scene.render.fps, scene.frame_end = fps, 1 + fps
        obj = case.build(shift, **case.smooth, **settings)
        api.bake(obj)
        if case.bulk:
            return case.bulk(api.read_frame(obj, 1 + fps), shift)
        start, end = (api.read_frame(obj, f)["position"] - shift for f in (1, 1 + fps))
        assert np.linalg.norm(end - start, axis=1).mean() > 2
        return end

    @only(lambda case: not case.bulk)
    def test_frame_rate_and_substeps_change_only_the_integration_error(self, case):
        fine = self.one_second(case, substeps=40)
        assert np.abs(self.one_second(case, fps=60, substeps=16) - fine).max() < 1e-3
        coarse = np.abs(self.one_second(case, substeps=1) - fine).max()
        assert coarse < 0.2
        assert np.abs(self.one_second(case, substeps=4) - fine).max() < coarse / 2
        assert np.abs(self.one_second(case, fps=6) - fine).max() < 0.2

    @only(lambda case: case.bulk)
    def test_the_bulk_of_a_gas_does_not_depend_on_frame_rate_steps_or_position(self, case):
        usual = self.one_second(case)
        assert min(usual.values()) > 0
        # A fire's mean heat differs by 6% from the usual steps to far shorter ones; the rest by 2%.
        for change in ({"fps": 60, "substeps": 2}, {"fps": 8}):
            found = self.one_second(case, **change)
            for name, value in usual.items():
                assert found[name] == pytest.approx(value, 0.1 if name == "heat" else 0.05), name
        assert self.one_second(case, shift=(1000, -1000, 1000)) == pytest.approx(usual, 0.01)

    @only(lambda case: not case.bulk)
    def test_a_kilometre_away(self, case):
        far = self.one_second(case, shift=(1000, -1000, 1000))
        assert np.abs(far - self.one_second(case)).max() < 2e-3

    def test_preroll_is_the_same_as_starting_earlier(self, case):
        obj = case.build(frame_start=-11)
        api.bake(obj)
        early = frame_files(obj)
        api.update(obj, frame_start=1, preroll=0.5)
        api.bake(obj)
        rolled = frame_files(obj)
        assert 0 < len(rolled) < len(early)
        assert not differing(rolled, {name: early[name] for name in rolled})
