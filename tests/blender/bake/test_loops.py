"""A looping bake has no seam, plays on outside its range, and is followed by what reads it."""

from functools import partial
from itertools import pairwise

import bpy
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from procanim_addon import api
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.cache.point_columns import unique_ids
from procanim_addon.core.solvers import registry
from support.crowd_stage import figures
from support.helpers import empty, frame_files, go_to, sheet, shown, vertices
from support.promise_rig import cancel, differing, start
from support.publish_rig import opened
from support.simulation_cases import CASES, stick_figure

PERIOD = 20


@pytest.fixture
def short(shot):
    bpy.context.scene.frame_end = PERIOD


def flag(name="Sim", side=10, **settings):
    obj = sheet(name, side)
    obj.rotation_euler.x = np.pi / 2
    obj.vertex_groups.new(name="Pins").add(range(side), 1, "REPLACE")
    plain = {"pin_group": "Pins", "wind": (1, 5, 0), "gusts": 0.6, "turbulence_time": 0.5}
    return api.add("springs", obj=obj, loop=True, **plain | settings)


def fountain(**settings):
    plain = {"rate": 45, "lifetime": 1.3, "velocity": (0, 0, 5), "spread": 0.5, "model": "sphere"}
    return api.add("emitter", name="Sim", loop=True, **plain | settings)


def stream(**settings):
    """Return a crowd in which two streams swap sides."""
    ends = [empty("End", location=(x, 0, 0)) for x in (-4, 4)]
    for end in ends:
        end.empty_display_type, end.empty_display_size = "CUBE", 1.5
    plain = {"count": 16, "spawn": ends, "goal": ends, "goal_choice": "farthest"}
    return api.add("crowd", name="Sim", character=stick_figure(), loop=True, **plain | settings)


def places(obj, frame):
    return np.sort(shown(obj, frame)[:, :3, 3], axis=0)


def test_a_flag_has_no_seam_between_frames_or_beyond_its_range(short):
    obj = flag()
    api.bake(obj)
    times = np.arange(-2, PERIOD + 3, 0.25)
    shapes = np.array([vertices(obj, time) for time in times])
    np.testing.assert_allclose(shapes[: -4 * PERIOD], shapes[4 * PERIOD :], atol=1e-5)
    jerks = np.linalg.norm(np.diff(shapes, 2, axis=0), axis=2).mean(axis=1)
    at_seam = np.abs(times[1:-1] - PERIOD - 1) < 1
    assert jerks[at_seam].max() < 1.2 * jerks[(times[1:-1] > 2) & (times[1:-1] < PERIOD)].max()
    assert shapes.std(axis=0).max() > 0.02
    np.testing.assert_allclose(
        api.read_frame(obj, 3 - 5 * PERIOD)["position"], shapes[20], atol=1e-5
    )

    state = api.status(obj)
    assert (state.state, state.frame_end, state.frames_done) == ("baked", PERIOD, PERIOD)
    assert not Bake(state.folder).lead_in_files()
    assert not adapters.notices(obj)

    api.update(obj, loop=False)
    api.bake(obj)
    np.testing.assert_array_equal(vertices(obj, PERIOD + 7), vertices(obj, PERIOD))


def test_cloth_that_falls_for_ever_is_refused(short):
    with pytest.raises(api.ProcAnimError, match=r"drifts .* m away.*Pin it"):
        api.bake(flag(side=3, pin_group="", wind=(0, 0, 0), air_resistance=False))


def test_cloth_that_tears_within_its_range_is_refused(short):
    bpy.context.scene.frame_end = 130  # Longer than the lead-in, which so misses the ball.
    obj = flag(side=6, tear_strain=0.3)
    obj.vertex_groups["Pins"].add(range(30, 36), 1, "REPLACE")
    ball = empty("Ball", {1: (0, -3, 0), 13: (0, 3, 0), 25: (0, -3, 0)})
    api.add_collider(ball, shape="sphere")
    with pytest.raises(api.ProcAnimError, match=r"tears or .* cannot loop. Set tear_strain to 0"):
        api.bake(obj)


def test_scraps_that_tore_off_in_the_lead_in_are_not_pulled_back_up(short):
    with pytest.raises(api.ProcAnimError, match=r"scraps fly away.*Set tear_strain to 0"):
        api.bake(flag(side=6, tear_strain=0.01, wind=(0, 40, 0)))


def test_tumbling_twins_keep_their_look_and_pace_over_the_seam_in_slow_motion(short):
    api.add_collider(empty("Floor", location=(0, 0, -1)), shape="plane", restitution=0.0)
    obj = fountain(orientation="tumble", playback_speed=0.5)
    api.bake(obj)
    assert len(set(api.read_frame(obj, 1)["id"])) < len(api.read_frame(obj, 1)["id"])

    def change(time):
        """Return the most that a matrix changes within a moment."""
        before, after = (shown(obj, time + side).reshape(-1, 16) for side in (-0.01, 0.01))
        assert len(before) == len(after) > 50
        scale = np.where(np.arange(16) % 4 < 3, 1 / np.abs(before[:, :3]).max(), 1)
        return np.abs((before[:, None] - after) * scale).max(axis=2).min(axis=1).max()

    assert change(1 + 2 * PERIOD) < 2 * max(change(12), change(23)) < 0.1
    np.testing.assert_allclose(places(obj, 4.6), places(obj, 4.6 - 6 * PERIOD), atol=1e-4)


@pytest.mark.one_bpy
@pytest.mark.parametrize(
    ("build", "loses_lead_in"),
    [
        (flag, False),
        (partial(fountain, repulsion=0.02), False),
        (fountain, True),
        pytest.param(stream, False, marks=pytest.mark.exhaustive),
        *(
            pytest.param(build, False, marks=pytest.mark.exhaustive)
            for build in (
                partial(fountain, collide=True, radius=0.05),
                partial(CASES["flock"].build, loop=True),
                partial(CASES["smoke"].build, loop=True, smoke_life=1),
                partial(CASES["explosion"].build, loop=True, smoke_life=1),
            )
        ),
    ],
    ids=["flag", "spray", "lost", "crowd", "grains", "flock", "smoke", "explosion"],
)
def test_resuming_on_other_threads_gives_the_same_bits(short, build, loses_lead_in, monkeypatch):
    obj = build()
    api.bake(obj)
    unbroken = frame_files(obj)
    api.free(obj)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    cancel(start(obj, until=11))
    kept = Bake(api.status(obj).folder).lead_in_files()
    assert kept
    for path in kept * loses_lead_in:
        path.unlink()
    api.bake(obj, resume=True)
    assert not differing(frame_files(obj), unbroken)


@pytest.mark.parametrize("repeats", [True, False])
def test_it_says_which_input_does_not_repeat(short, repeats):
    keys = {1: (0, 0, 0), 11: (1, 0, 0), PERIOD + 1: (0 if repeats else 2, 0, 0)}
    obj, told = fountain(source_object=empty("Nozzle", keys)), []
    api.bake(obj, notify=told.append)
    assert sum("'Nozzle' does not repeat" in text for text in told) == (not repeats)
    assert len(adapters.notices(obj)) == (not repeats)


@pytest.mark.exhaustive
def test_one_that_is_solved_with_a_loop_loops_too(short):
    first, second = flag(side=4), flag("Other", side=4)
    second.location.y = 0.1
    api.update(second, loop=False)
    api.bake(first)
    np.testing.assert_allclose(vertices(second, PERIOD + 0.999), vertices(second, 1), atol=1e-3)
    assert "solved together" in adapters.notices(second)[0]


@pytest.mark.exhaustive
def test_a_longer_bake_reads_the_surface_of_a_loop_in_every_lap(short):
    cloth = flag("Flag", side=4, frame_start=1, frame_end=8)
    still = {"gravity": (0, 0, 0), "rate": 0, "burst": 200, "burst_interval": 8 / 24}
    dust = api.add("emitter", source="vertices", source_object=cloth, lifetime=0.3, **still)
    api.bake()
    for frame in (1, 9, 17):
        born = api.read_frame(dust, frame)["position"]
        gaps = np.linalg.norm(born[:, None] - api.read_frame(cloth, 1)["position"], axis=2)
        assert gaps.min(axis=1).max() < 1e-4


@pytest.mark.exhaustive
def test_a_live_preview_is_the_loop_that_a_bake_would_be(short):
    obj = fountain()
    api.set_live(obj)
    go_to(PERIOD + 5)
    api.update_live()
    api.update(obj, drag=2)
    api.update_live()
    previewed = places(obj, PERIOD + 5)
    api.set_live(obj, False)
    api.bake(obj)
    np.testing.assert_array_equal(previewed, places(obj, 5))


def test_published_usd_repeats_over_the_scene(short, tmp_path):
    obj = fountain(frame_start=3, frame_end=8)
    api.bake(obj)
    expected = places(obj, 16.5)
    (file,) = api.publish(obj, tmp_path / "usd", play=True)
    np.testing.assert_allclose(places(obj, 16.5), expected, atol=1e-5)
    stage = opened(file)
    points = stage.GetPrimAtPath("/Sim/Points").GetAttribute("points")
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (1, PERIOD)
    for frame in (1, 5, 19):
        baked = np.sort(api.read_frame(obj, frame)["position"], axis=0)
        np.testing.assert_array_equal(np.sort(points.Get(frame), axis=0), baked)


def test_the_wind_of_a_loop_blows_on_after_its_range(short):
    gas = api.add("smoke", name="Gas", resolution=16, loop=True, frame_start=1, frame_end=6)
    api.add_source(gas, empty("Stove", location=(0, 0, 1)), smoke=1, fuel=1)
    still = {"gravity": (0, 0, 0), "rate": 0, "burst": 1, "burst_interval": 6 / 24}
    mote = api.add("emitter", gas=gas, drag=20, lifetime=0.2, **still)
    mote.location.z = 1.3
    api.bake()
    first, later = (api.read_frame(mote, frame)["velocity"] for frame in (4, 16))
    assert np.linalg.norm(first) > 0.01
    np.testing.assert_allclose(later, first, rtol=1e-3, atol=1e-4)


@pytest.mark.exhaustive
def test_smoke_from_a_loop_of_particles_goes_on_after_its_range(short):
    sparks = fountain(frame_start=1, frame_end=6, lifetime=0.3, gravity=(0, 0, 0))
    gas = api.add("smoke", name="Gas", resolution=16, smoke_life=0.15)
    api.add_source(gas, sparks, smoke=1)
    api.bake()
    amounts = [api.read_volume(gas, frame)["density"].sum() for frame in range(7, PERIOD + 1)]
    assert min(amounts) > 0.6 * max(amounts) > 0


@pytest.mark.parametrize(
    "births", [{"rate": 0, "burst": 60}, {"rate": 60}], ids=["burst", "stream"]
)
@pytest.mark.exhaustive
def test_particles_on_a_goal_stay_in_their_places_over_the_seam(short, births):
    bpy.context.scene.frame_end = period = 72
    obj = fountain(goal=sheet("Shape"), lifetime=1.5, **births)
    api.bake(obj)
    bake = Bake(api.status(obj).folder)
    frames = [registry.read_frame(bake, bake.manifest(), frame) for frame in range(1, period + 2)]
    np.testing.assert_array_equal(*(np.sort(frames[end]["position"], axis=0) for end in (0, -1)))
    moves = []
    for before, after in pairwise(frames):
        _, old, new = np.intersect1d(unique_ids(before), unique_ids(after), return_indices=True)
        moves.append(np.linalg.norm(after["position"][new] - before["position"][old], axis=1))
        lives = (f["age"][rows] / f["lifetime"][rows] for f, rows in ((before, old), (after, new)))
        np.testing.assert_allclose(*lives, atol=0.05)
    assert max(np.percentile(each, 30) for each in moves) < 2e-3
    assert moves[-1].max() < 1.5 * moves[0].max() + 1e-4


def assert_limbs_go_on(obj, period):
    """No vertex of a figure moves more over the seam than between other frames."""
    drawn = [np.array(figures(obj, frame)) for frame in range(period - 14, period + 2)]
    moves = [
        np.linalg.norm(after[:, None] - before, axis=3).max(axis=2).min(axis=1)
        for before, after in pairwise(drawn)
    ]
    assert np.sort(moves[-1])[-2] < 1.3 * max(np.sort(each)[-2] for each in moves[:-1])


def test_a_crowd_with_a_goal_is_a_stream_whose_twins_do_not_meet(short):
    bpy.context.scene.frame_end = period = 48
    obj = stream()
    api.bake(obj)
    frames = [api.read_frame(obj, frame) for frame in range(1, period + 1)]
    assert 12 <= np.mean([len(frame["id"]) for frame in frames]) <= 22
    assert min(pdist(each["position"][each["size"] > 0.9]).min() for each in frames) > 0.3
    for before, after in pairwise(frames):
        for one, other in ((before, after), (after, before)):
            assert (one["size"][~np.isin(unique_ids(one), unique_ids(other))] < 0.1).all()
    assert_limbs_go_on(obj, period)
    middles = (np.mean(figures(obj, period + time), axis=1) for time in (0.99, 1))
    np.testing.assert_allclose(*(np.sort(each, axis=0) for each in middles), atol=0.02)
    with pytest.raises(api.ProcAnimError, match="agents of a loop cannot be promoted"):
        api.promote_agents(obj, [0])


@pytest.mark.parametrize("follows", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_other_crowds_come_back_in_step(short, follows):
    bpy.context.scene.frame_end = period = 250 if follows else 40
    angles = np.linspace(0, 2 * np.pi, 26)
    path = {1 + 10 * n: (2.5 * np.cos(a), 2.5 * np.sin(a), 0) for n, a in enumerate(angles)}
    leader = empty("Leader", path) if follows else None
    obj = api.add("crowd", count=6, character=stick_figure(), leader=leader, loop=True)
    api.bake(obj)
    assert_limbs_go_on(obj, period)
    if not follows:
        last, first = (api.read_frame(obj, frame)["pose"] for frame in (period, 1))
        assert np.median(first - last) in (0, 1, 2, 3)
