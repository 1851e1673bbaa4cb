"""The API as a whole. Each function is tested with its own tool."""

import inspect
import re

from procanim_addon import api
from support.helpers import ROOT


def test_it_has_just_the_functions_that_the_manual_lists():
    manual = (ROOT / "docs" / "python.md").read_text("utf-8")
    functions = {name for name, value in vars(api).items() if inspect.isfunction(value)}
    assert functions == set(re.findall(r"`(\w+)\(", manual)) - {"help"}
    assert functions == {name for name in api.__all__ if name.islower()}


def test_frames_may_be_a_list_or_a_range(scene):
    flock = api.add("flock", count=4)
    api.bake(flock, frames=[1, 3])
    assert api.is_up_to_date(flock, [1, 3])
    assert api.is_up_to_date(flock, range(1, 4))
    assert not api.is_up_to_date(flock, [1, 4])
