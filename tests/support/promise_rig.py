"""What every simulation promises, held for each case in `simulation_cases`.

A bake that a test only starts from is made once for each kind, and tests of code that is the same
for all kinds are `spread` over them.

Character motion has no files of frames. It joins the tests that say `also_motion`, and
tests/blender/kinds/motion/test_setup.py holds it to the other promises, in the form that they take
for an action.
"""

import itertools
import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.blender.base import compat
from procanim_addon.blender.base.digests import keys_digest
from procanim_addon.blender.kinds.crowd import hidden
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.runtime import child
from procanim_addon.core.solvers.registry import KINDS
from support.gates import Gate
from support.helpers import (
    frame_files,
)
from support.simulation_cases import CASES

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")

BY_FRAME = [kind for kind in CASES if KINDS[kind].result.frame_by_frame]
_turns = itertools.cycle(BY_FRAME)
also_motion = pytest.mark.parametrize("case", CASES, indirect=True)


def spread(names="", *variants, also_motion=False):
    """Run a test, or each of its variants, on one kind: the next in turn."""
    rows = [(next(_turns), *(v if isinstance(v, tuple) else [v])) for v in variants or [()]]
    rows += [("motion", *rows[0][1:])] * also_motion
    return pytest.mark.parametrize(("case", *names.split()), rows, indirect=["case"])


def only(applies, among=BY_FRAME):
    kinds = [kind for kind in among if applies(CASES[kind])]
    return pytest.mark.parametrize("case", kinds, indirect=True)


def sim():
    return bpy.data.objects["Sim"]


def start(obj, until=5, **options):
    """Start a bake, and return it once it has finished some frames. It waits there for `finish`."""
    with Gate(until).holding() as gate:
        run = baking.BakeRun(obj, **options)
    run.gate = gate
    while run.progress().done < until:
        assert run.poll(), "the bake did not wait at its gate"
        time.sleep(0.002)
    return run


def finish(run):
    while run.poll():
        if hasattr(run, "gate") and not run.cancelled:
            run.gate.open()
        time.sleep(0.01)


def kill(run):
    os.kill(run.worker_pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    with pytest.raises(api.ProcAnimError, match=r"'Sim': the solver stopped.*Resume"):
        finish(run)


def cancel(run):
    with mock.patch.object(child, "GRACE_SECONDS", 60):  # Time to save, even on a stalled machine.
        run.cancel()
    finish(run)


def half_bake(obj):
    cancel(start(obj, until=11))


def differing(files, others):
    """Return the names of the files that differ. pytest takes minutes to compare megabytes."""
    return sorted(name for name in files | others if files.get(name) != others.get(name))


def finished_files(obj):
    """Return the contents of the files of the frames that count as finished, by name."""
    state = api.status(obj)
    if not state.frames_done:
        return {}
    if not KINDS[obj.procanim.kind].result.frame_by_frame:
        arrays = Bake(state.folder).read_action()
        return {name: array.tobytes() for name, array in arrays.items() if name != "report"}
    last = state.frame_start + state.frames_done - 1
    files = frame_files(obj)
    return {name: files[name] for name in files if int(Path(name).stem.split("_")[-1]) <= last}


def artists_data():
    """Return the file's meshes, vertex groups, keys and materials, but for what a bake gives."""
    volumes = {slot for volume in bpy.data.volumes for slot in volume.materials}
    return {
        "meshes": {
            mesh.name: [(v.co[:], [group.weight for group in v.groups]) for v in mesh.vertices]
            for mesh in bpy.data.meshes
            if mesh.users and hidden.MARK not in mesh
        },
        "keys": {
            action.name: list(map(keys_digest, compat.action_fcurves(action)))
            for action in bpy.data.actions
            if "procanim_result" not in action
        },
        "materials": {material.name for material in set(bpy.data.materials) - volumes},
    }


def is_alive(pid):
    """Return whether a process exists, even one that has ended and that nobody has waited for."""
    return Path("/proc", str(pid)).exists()
