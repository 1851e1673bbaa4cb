"""A container's limits are found, on trees of files laid out as the kernel's are."""

import math
import os
import sys

import pytest

from procanim_addon.core.base import cgroups, resources
from procanim_addon.core.runtime import tasks, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")


@pytest.fixture
def container(tmp_path, monkeypatch):
    top = tmp_path / "cgroup fs"
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)

    def lay_out(own, mounts, files):
        (tmp_path / "cgroup").write_text(own)
        escaped = str(top).replace(" ", r"\040")
        lines = ["22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw"]
        lines += [f"36 27 0:32 {root} {escaped}/{to} rw - {what}" for root, to, what in mounts]
        (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n")
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f"{text}\n")

    return lay_out


def test_version_2_takes_the_tightest_of_nested_groups(container):
    files = {
        "farm/cpu.max": "250000 100000",
        "farm/job/cpu.max": "max 100000",
        "other/cpu.max": "1000 100000",
        "farm/memory.max": 9000,
        "farm/memory.current": 8500,  # Mostly by other jobs.
        "farm/memory.stat": "anon 7000\nfile 1500\nactive_file 200\ninactive_file 300",
        "farm/job/memory.max": 4000,
        "farm/job/memory.current": 1000,
        "farm/job/memory.stat": "anon 1000",
    }
    container("0::/farm/job\n", [("/", "", "cgroup2 cgroup2 rw")], files)
    assert (cgroups.cores(), resources.available_memory()) == (2.5, 1000)


def test_version_1_with_only_the_containers_own_groups_mounted(container):
    own = "4:memory:/docker/a/step\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/\n"
    mounts = [
        ("/docker/a", "cpu,cpuacct", "cgroup cgroup rw,cpu,cpuacct"),
        ("/docker/a", "memory", "cgroup cgroup rw,memory"),
        ("/", "unified", "cgroup2 cgroup2 rw"),
    ]
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": 150000,
        "cpu,cpuacct/cpu.cfs_period_us": 50000,
        "memory/step/memory.limit_in_bytes": 5000,
        "memory/step/memory.usage_in_bytes": 4000,
        "memory/step/memory.stat": "inactive_file 1\ntotal_inactive_file 700",
    }
    container(own, mounts, files)
    assert (cgroups.cores(), resources.available_memory()) == (3, 1700)


def test_no_limit(container):
    assert (cgroups.cores(), cgroups.free_memory()) == (math.inf, math.inf)
    files = {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}
    container("1:cpu:/\n", [("/", "", "cgroup cgroup rw,cpu")], files)
    assert resources.cores() == len(os.sched_getaffinity(0))


def test_workers_tasks_and_renders_keep_to_the_quota(container, scene, monkeypatch, tmp_path):
    import bpy

    from procanim_addon.blender.base import interrupts
    from support.helpers import camera

    container("0::/\n", [("/", "", "cgroup2 cgroup2 rw")], {"cpu.max": "50000 100000"})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    for chosen, threads in (("", "1"), ("0", "1"), ("many", "1"), ("3", "3")):
        monkeypatch.setenv("NUMBA_NUM_THREADS", chosen)
        assert workers.environment(tmp_path)["NUMBA_NUM_THREADS"] == threads
    assert tasks._command("blender")[2:4] == ["--threads", "1"]

    camera((0, -20, 0))
    scene.render.engine, scene.render.resolution_percentage, scene.cycles.samples = "CYCLES", 50, 1
    scene.render.resolution_x = scene.render.resolution_y = 16
    scene.cycles.use_denoising, used = False, []
    bpy.app.handlers.render_pre.append(lambda *_: used.append(scene.render.threads))
    interrupts.render()
    bpy.app.handlers.render_pre.pop()
    assert (used, scene.render.threads_mode) == ([1], "AUTO")
