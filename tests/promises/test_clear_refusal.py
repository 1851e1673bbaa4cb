"""What cannot be baked gets one message, with the object, the cause and the fix."""

import bpy
import pytest

from procanim_addon import api
from support.helpers import (
    assert_plays,
    key,
)
from support.promise_rig import also_motion, only
from support.simulation_cases import CASES


class TestClearRefusal:
    def refused(self, obj, message):
        with pytest.raises(api.InputError, match=f"^'Sim': .*{message}"):
            api.bake(obj)
        assert api.status(obj).state == "not baked"

    @also_motion
    def test_a_setting_out_of_range_changes_nothing(self, case):
        obj = case.build()
        before = api.settings(obj)
        with pytest.raises(api.InputError, match=r"^'Sim': \w+ cannot be .* Set it to"):
            api.update(obj, **case.changed, **case.out_of_range)
        assert api.settings(obj) == before

    @also_motion
    def test_settings_that_make_no_sense_together(self, case):
        self.refused(case.build(**case.nonsense), r"\. [A-Z]")

    @also_motion
    def test_a_backward_range(self, case):
        self.refused(case.build(frame_start=9, frame_end=3), "before frame_start")

    def test_past_memory(self, case):
        if case.past_memory is None:
            pytest.skip("it takes a mesh of millions of vertices")
        self.refused(case.build(**case.past_memory), r"needs about [\d.,]+ [GT]B of memory")

    def test_past_the_disk(self, case):
        self.refused(case.build(**case.past_disk), r"needs about [\d.,]+ [GT]B of disk")

    @only(lambda case: case.names_input, among=CASES)
    @pytest.mark.parametrize("how", ["viewport", "outliner"])
    def test_a_deleted_input(self, case, how):
        obj, gone = case.build(), bpy.data.objects["Input"]
        if how == "viewport":
            with bpy.context.temp_override(selected_objects=[gone]):
                bpy.ops.object.delete()
        else:
            bpy.data.objects.remove(gone)
        self.refused(obj, "'Input' was deleted")

    @also_motion
    def test_an_unwritable_cache_folder(self, case, shot):
        (shot.parent / "procanim_cache").write_text("in the way")
        with pytest.raises(api.ProcAnimError, match=r"^'Sim': cannot write to .*procanim_cache"):
            api.bake(case.build())

    def test_a_state_that_is_not_finite(self, case, baked):
        for frame, x in ((3, 0), (4, 3e38), (5, -3e38)):
            key(bpy.data.objects["Input"], "location", frame, (x, 0, 0))
            # A gas or a crowd takes no harm from what is merely very far away.
            if case.bulk or case is CASES["crowd"]:
                key(bpy.data.objects["Input"], "delta_location", frame, (x, 0, 0))
        with pytest.raises(
            api.ProcAnimError, match=r"^'Sim': .*frame \d.*finite|finite.* frame \d"
        ):
            api.bake(baked)
        # Under a parent that is so far off, a mesh has no digits left to be placed with.
        key(bpy.data.objects["Input"], "location", 12, (0, 0, 0))
        assert_plays(baked, 12)
