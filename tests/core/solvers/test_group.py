"""The format of a job that holds several objects."""

from pathlib import Path

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.physics.colliders.settings import KINDS
from procanim_addon.core.solvers import group


def test_each_member_sees_its_own_arrays_and_the_shared_ones(tmp_path):
    count = 12  # So that "member.1." must not catch "member.11.".
    settings = group.joined_settings([{"preroll": n / 4, "mass": n} for n in range(count)])
    static = group.join([{"mesh.a": np.full(n, n)} for n in range(count)])
    Job("springs", 1, settings, 24, 1, 9, static | {KINDS: np.ones((2, 5))}).save(tmp_path)
    job = Job.load(tmp_path)
    members = group.member_jobs(job)
    chunk = Chunk(job, 0, group.join([{"setting.mass": np.full(33, -n)} for n in range(count)]))
    for n, view in enumerate(group.member_chunks(chunk, members)):
        assert view.job.static.keys() == {"mesh.a", KINDS}
        assert view.job.static["mesh.a"].tolist() == [n] * n
        assert (view.job.settings["mass"], view.settings_at(-60)["mass"]) == (n, -n)
        assert view.job.first_frame == job.first_frame == 1 - 66
        assert group.colliders_used(view.job).tolist() == [True, True]
    assert len({member.folder for member in members}) == count


def test_a_lone_job_is_left_as_it_is():
    settings, arrays = {"preroll": 0}, {"a": 1}
    job = Job("springs", 1, group.joined_settings([settings]), 24, 1, 9, folder=Path("job"))
    assert job.settings == settings
    assert group.member_jobs(job)[0] is job
    assert group.split(group.join([arrays]), 1) == [group.join([arrays])] == [arrays]


@pytest.mark.parametrize(("count", "expected"), [(1, "it tore."), (2, "'Skirt': it tore.")])
def test_an_error_is_given_its_members_name(count, expected):
    with (
        pytest.raises(InputError) as error,
        group.blaming(0, count),
        group.blaming(count - 1, count),
    ):
        raise InputError("it tore.")
    assert group.named(str(error.value), ["Shirt", "Skirt"], None) == expected
