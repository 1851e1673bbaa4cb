"""Whatever the settings, within their ranges: a finite bake that plays, or one clear refusal.

The scenes are tiny, and so is the memory that seems to be at hand. Whatever would be large must
therefore be refused by its estimate. PROCANIM_TRIALS=500 draws that many combinations for each
kind, and PROCANIM_SEED draws others.
"""

import contextlib
import math
import os
import re
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.core.base import resources
from procanim_addon.core.physics.colliders import settings as collider_settings
from procanim_addon.core.physics.fire.sources import layout as source_layout
from procanim_addon.core.solvers.explosion import charges_layout
from procanim_addon.core.solvers.registry import KINDS
from support import warm_workers
from support.helpers import empty, poly_line, shown
from support.promise_rig import also_motion, linux_only

pytestmark = [linux_only, also_motion, pytest.mark.filterwarnings("error::RuntimeWarning")]

TRIALS, SEED = (
    int(os.environ.get("PROCANIM_TRIALS", "60")),
    int(os.environ.get("PROCANIM_SEED", "0")),
)
FRAMES = 4
#: Of which 200 MB go to the worker itself.
MEMORY = 210_000_000
#: Of a processor, for scenes that usually take a twentieth of one.
HANG_SECONDS = 20
#: These only repeat the work, and would multiply one another.
MAX_SECONDS = {"preroll": 0.5, "run_in": 0.5}
MAX_REPEATS = MAX_SECONDS | {"substeps": 20}
SMALL = {
    "flock": {"count": 40},
    "emitter": {"burst": 30, "paddle": True, "lifetime": 0.1},
    "springs": {"side": 5},
    "explosion": {"resolution": 8, "particle_count": 100},
    "snow": {"resolution": 8, "flake_count": 50},
    "smoke": {"resolution": 8},
    "crowd": {"count": 8},
    "motion": {},
}


class Subject:
    """A simulation with all that its settings can act on. They are named as `owner.setting`."""

    def __init__(self, case, kind):
        self.obj, self.owners = case.build(**SMALL[kind]), {}
        self._own("sim", KINDS[kind].settings, api.settings, api.update, self.obj)
        if kind != "motion":
            post = empty("Post", {1: (0.2, 0, -0.5), 20: (0, 0.3, 0.5)})
            post.empty_display_size = 0.5
            api.add_collider(post, shape="sphere")
            changing = api.collider_settings, api.add_collider
            self._own("collider", collider_settings.SETTINGS, *changing, post)
        if kind == "explosion":
            changing = api.charge_settings, api.update_charge
            self._own("charge", charges_layout.SETTINGS, *changing, bpy.data.objects["Input"])
        if kind == "smoke":
            changing = api.source_settings, api.update_source
            self._own("source", source_layout.SETTINGS, *changing, bpy.data.objects["Input"])
        self.settings = {
            f"{owner}.{name}": setting
            for owner, (declared, _, _) in self.owners.items()
            for name, setting in declared.items()
            if setting.type in ("int", "float", "vector", "bool", "enum")
        }

    def _own(self, owner, declared, read, change, obj):
        self.owners[owner] = declared, read(obj), lambda values: change(obj, **values)

    def _pointer(self, name):
        if name == "gas":
            gas = bpy.data.objects.get("Gas")
            if gas is None:
                small = SMALL["explosion"] | {"volume": False, "wind": (3, 0, 0)}
                gas = api.add("explosion", name="Gas", **small)
                gas.location.z = -2
                api.update(gas, colliders=bpy.data.collections.new("None"))
                api.bake(gas)
            return gas
        if name == "bounds":
            box = bpy.data.objects.get("Box") or empty("Box")
            box.empty_display_size = 4
            return box
        if name == "guide":
            return bpy.data.objects.get("Guide") or poly_line("Guide", [(0, 0, -1), (1, 0, 3)])
        if name == "predators":
            hawks = bpy.data.collections.get("Hawks") or bpy.data.collections.new("Hawks")
            if not hawks.objects:
                hawks.objects.link(empty("Hawk", location=(1, 0, 0)))
            return hawks
        return None

    def in_effect(self, trial):
        """Return the trial with whatever else it takes for its settings to have an effect."""
        extra = {}
        for target in trial:
            owner, needs = target.partition(".")[0], self.settings[target].needs
            declared, now, _ = self.owners[owner]
            if not needs or now[needs[0]] in needs[1:] or (len(needs) == 1 and now[needs[0]]):
                continue
            usual = {"bool": True, "int": 2, "float": 1.0, "text": "Pins"}
            value = needs[1] if needs[1:] else usual.get(declared[needs[0]].type)
            extra[f"{owner}.{needs[0]}"] = value or self._pointer(needs[0])
        for end, other, sign in (("start", "end", 1), ("end", "start", -1)):
            if f"sim.frame_{end}" in trial:
                low, high = self.settings["sim.frame_start"].limits
                frame = trial[f"sim.frame_{end}"] + sign * (FRAMES - 1)
                return extra | trial | {f"sim.frame_{other}": min(max(frame, low), high)}
        return extra | trial

    @contextlib.contextmanager
    def set_to(self, trial):
        parts = {owner: {} for owner in self.owners}
        for target, value in self.in_effect(trial).items():
            parts[target.partition(".")[0]][target.partition(".")[2]] = value
        try:
            for owner, values in parts.items():
                self.owners[owner][2](values)
            yield
        finally:
            for owner, values in parts.items():
                _, before, change = self.owners[owner]
                change({name: before[name] for name in values})


@pytest.fixture
def subject(case, shot, request, monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: MEMORY)
    monkeypatch.setenv("PROCANIM_TEST_MEMORY", str(MEMORY))
    monkeypatch.setenv(
        warm_workers.PRELUDE, str(Path(warm_workers.__file__).with_name("thrifty_worker.py"))
    )
    bpy.context.scene.frame_end = FRAMES
    return Subject(case, request.node.callspec.params["case"])


def ends(setting):
    if setting.type in ("bool", "enum"):
        return [value for value in setting.choices or (True, False) if value != setting.default]
    low, high = setting.limits
    if setting.type == "vector":
        return [(low, low, low), (high, 0, 0)]
    return [low, MAX_SECONDS.get(setting.name, high)]


def drawn(setting, random):
    """Draw a value: an end of the range, what a slider can reach, or any order of magnitude."""
    if setting.type in ("bool", "enum"):
        return random.choice(setting.choices or (True, False)).item()
    low, high = setting.limits
    high = MAX_REPEATS.get(setting.name, high)

    def number():
        way = random.uniform()
        if way < 0.15:
            return random.choice([low, high])
        if way < 0.5:
            reach = min(setting.soft_maximum or 20, high)
            return random.uniform(max(low, -reach), max(reach, low))
        minimum = 1 if setting.type == "int" else low if low > 0 else 1e-9
        size = math.exp(random.uniform(math.log(minimum), math.log(high)))
        return min(max(size * random.choice([-1, 1] if low < 0 else [1]), low), high)

    if setting.type == "vector":
        return tuple(float(number()) for _ in "xyz")
    return int(number()) if setting.type == "int" else float(number())


def seconds_used(pid):
    with contextlib.suppress(OSError):
        ticks = Path("/proc", str(pid), "stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return 0


def bake_unless_it_hangs(obj):
    run = baking.BakeRun(obj)
    compiled_at = seconds_used(run.worker_pid)  # It may have done earlier bakes.
    try:
        while run.poll():
            used = seconds_used(run.worker_pid)
            compiled_at = used if run.progress().phase == "compiling" else compiled_at
            assert used < compiled_at + HANG_SECONDS, "it hangs"
            time.sleep(0.01)
    finally:
        run.stop()


def assert_finite(obj):
    state = api.status(obj)
    assert state.state == "baked"
    for frame in range(state.frame_start, state.frame_end + 1):
        for name, values in api.read_frame(obj, frame).items():
            is_number = np.asarray(values).dtype.kind == "f"
            assert not is_number or np.isfinite(values).all(), f"{name} is not finite"
    for path in state.folder.glob("wind_*.npy"):
        with path.open("rb") as file:
            first = np.load(file)
            wind = np.load(file) if first.dtype.names else first  # After a window's record.
        assert np.isfinite(wind).all(), "the wind is not finite"
    assert np.isfinite(shown(obj, state.frame_end)).all(), "what plays is not finite"


def outcome(subject, trial):
    """Bake a trial, and return "baked", "refused", or what went wrong."""
    try:
        with subject.set_to(trial):
            bake_unless_it_hangs(subject.obj)
            assert_finite(subject.obj)
    except api.ProcAnimError as error:
        has_cause_and_fix = re.fullmatch(r"'\w+': .+\. [A-Z].+\.", str(error))
        if not has_cause_and_fix or re.search("solver stopped|ran out of memory", str(error)):
            return str(error)
        return "refused"
    except (AssertionError, ArithmeticError, ValueError, RuntimeWarning) as error:
        return repr(error)
    finally:
        api.free(subject.obj)
    return "baked"


def assert_sound(subject, trials):
    found = [(trial, outcome(subject, trial)) for trial in trials]
    wrong = [f"{trial}: {what}" for trial, what in found if what not in ("baked", "refused")]
    assert not wrong, "\n".join(["", *wrong])
    assert sum(what == "baked" for _, what in found) > len(found) / 3


def combinations(subject, seed, count):
    random = np.random.default_rng(seed)
    for _ in range(count):
        targets = random.choice(list(subject.settings), random.integers(1, 9), replace=False)
        yield {target: drawn(subject.settings[target], random) for target in targets.tolist()}


def test_a_few_combinations(subject):
    assert_sound(subject, combinations(subject, (SEED, 0), 8))


@pytest.mark.exhaustive
@pytest.mark.one_bpy
def test_many_combinations(subject):
    assert_sound(subject, combinations(subject, (SEED, 1), TRIALS))


@pytest.mark.exhaustive
@pytest.mark.one_bpy
def test_each_end_of_each_range_and_each_choice(subject):
    trials = ({target: end} for target, each in subject.settings.items() for end in ends(each))
    assert_sound(subject, trials)
