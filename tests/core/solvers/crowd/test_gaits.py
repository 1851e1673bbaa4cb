"""Agents that are moved by a script, judged by where their figures' joints end up in the world."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.base.job import SETTING, Chunk, Job
from procanim_addon.core.characters import generated, locomotion, planar, repertoire
from procanim_addon.core.characters.generated import horse
from procanim_addon.core.characters.repertoire import vocabulary
from procanim_addon.core.physics.avoidance.bodies import Bodies, no_walls
from procanim_addon.core.physics.avoidance.neighbourhood import find_neighbours
from procanim_addon.core.physics.ground import layout as ground_layout
from procanim_addon.core.physics.ground import probe
from procanim_addon.core.solvers.crowd import columns, layout
from procanim_addon.core.solvers.crowd.agents import new_agents
from procanim_addon.core.solvers.crowd.figure_spacing import Surroundings
from procanim_addon.core.solvers.crowd.gaits import Gaits
from procanim_addon.core.solvers.crowd.kind import KIND


@functools.cache
def table_of(figure=generated, fps=24, word="", size=1.0, without=(), stagger=0.0):
    skeleton = figure.figure()
    clips = [clip for clip in figure.clips(fps) if not clip.name.startswith(without)]
    if stagger:  # An idle with its legs apart, one ahead of the other.
        stand = next(clip for clip in clips if clip.name == "stand")
        stand.rotations[:] = clips[0].rotations[1]
        stand.root[:, 2] = clips[0].root[1, 2]
    found = locomotion.of(skeleton, clips, fps)
    return repertoire.build(skeleton, found, figure.marks(fps), fps, size, word)


class Walk:
    """Plays `drive(seconds) -> (velocity ahead + i aside, heading)`, a value for each agent."""

    def __init__(self, table, seconds, drive, fps=24, start=0.0, share=None, resume=-1, **settings):
        floor = settings.pop("floor", None)
        count = np.broadcast(*drive(0.0), start).size
        values = {name: each.default for name, each in KIND.settings.items()}
        values |= {"count": count, "size_random": 0.0} | settings
        frames = round(seconds * fps)
        job = Job(
            "crowd", 1, values, fps, 0, frames, table.arrays(0) | {layout.ORIGIN: np.zeros(3)}
        )
        gaits = Gaits(job)
        agents, found = new_agents(values, gaits.builds), []
        agents.position[:, 1], agents.present[:] = start, True
        sizes = agents.radius, agents.half_length, agents.height
        bodies = Bodies(agents.position, np.zeros((count, 2), "f4"), *map(np.copy, sizes))
        alone = Surroundings(bodies, find_neighbours(bodies, [], 1.0), no_walls(count))
        for frame in range(frames):
            speed, heading = drive(frame / fps)
            velocity = speed * np.exp(1j * np.asarray(heading))
            agents.heading[:] = planar.wrap_angle(heading)
            agents.velocity[:, 0], agents.velocity[:, 1] = velocity.real, velocity.imag
            agents.position += agents.velocity / fps
            keyed = {SETTING + "word_share": np.full(2, share(frame / fps))} if share else {}
            if frame == resume:
                state, gaits = gaits.state(), Gaits(job)
                gaits.restore(state)
            if floor:
                agents.position[:, 2] = probe.probe(floor, agents.position, 1.0)[0]
            chunk = Chunk(job, 0, keyed)
            gaits.advance(agents, chunk, frame + 1, floor or probe.level(0.0), 0, alone)
            found.append(gaits.rows(agents))
        self.table, self.fps, self.size, self.rows = table, fps, values["size"], np.array(found)
        self.shift = (self.rows["shift_x"] + 1j * self.rows["shift_y"]) / columns.SHIFT_UNIT
        self.clips = np.array(table.clips)[self.rows["clip"]]
        self.pose = table.skeleton.pose(table.root, table.rotations)

    def in_world(self, points):
        """Return (frames, agents, k, 3) for (rows, k, 3) points of the table."""
        heading = self.rows["heading"][..., None] / columns.HEADING_UNIT
        origin = self.rows["x"] + 1j * self.rows["y"] + self.shift
        offset = np.stack([origin.real, origin.imag, 0 * origin.real], axis=-1)
        return planar.rotate_z(points[self.rows["pose"]] * self.size, heading) + offset[:, :, None]

    def slide(self):
        """Return each agent's median speed of the feet that are as low as when it stands."""
        soles = self.pose.soles()
        low = (soles[..., 2] - soles[self.table.idle[0], ..., 2] < 0.01).any(axis=-1)
        low = low[self.rows["pose"]]
        ends = [self.in_world(soles[:, :, end])[..., :2] for end in range(2)]
        speeds = np.linalg.norm(np.diff(ends, axis=1), axis=-1).min(axis=0) * self.fps
        assert (low[1:] & low[:-1]).mean(axis=(0, 2)).min() > 0.08
        return np.nanmedian(np.where(low[1:] & low[:-1], speeds, np.nan), axis=(0, 2))

    def hand_is_up(self):
        hand, head = (self.pose.head(role)[:, 2] for role in ("right_hand", "right_shoulder"))
        return (hand > head)[self.rows["pose"]]

    def jumps(self):
        """Return the most that any joint moves in a frame, apart from the figure's travel."""
        return np.linalg.norm(np.diff(self.pose.heads[self.rows["pose"]], axis=0), axis=-1).max(-1)


@pytest.mark.parametrize(
    ("figure", "fps", "size"),
    [(generated, 24, 1.0), (horse, 24, 1.0), (generated, 60, 1.0), (generated, 30, 3.0)],
)
def test_no_foot_slides_at_any_speed_and_the_figure_keeps_up(figure, fps, size):
    speeds = np.geomspace(0.15, 6, 24) * np.sqrt(size)
    table = table_of(figure, fps, size=size)
    walk = Walk(table, 7, lambda t: (np.minimum(speeds, 2 * t), 0.4), fps, size=size)
    assert walk.slide().max() < 0.05 * size
    assert np.abs(walk.shift[-2 * fps :]).max() < 0.35 * size
    walks = np.char.startswith(walk.clips[-1], "walk")
    assert walks[:8].all()
    assert not walks[-4:].any()


@pytest.mark.parametrize("fps", [8, 120])
def test_far_frame_rates_keep_the_cadence_and_a_table_of_the_usual_size(fps):
    table = table_of(fps=fps)
    walk = Walk(table, 6.5, lambda t: (np.full(1, 1.28), 0.0), fps)
    foot = walk.pose.soles()[walk.rows["pose"][:, 0], 0, 0, 0]
    assert np.sum((foot[1:] > 0) & (foot[:-1] <= 0)) in (5, 6, 7)
    assert np.abs(walk.shift).max() < 0.3
    assert len(table) < 3 * len(table_of())


def test_at_the_clips_own_speed_it_plays_the_clip_frame_by_frame():
    walk = Walk(table_of(), 4, lambda t: (np.full(1, 1.28), 0.0))
    rows = walk.rows["pose"][:, 0]
    assert (walk.table.following[rows[:-1]] == rows[1:]).all()
    own = generated.clips(24)[0]
    wanted = generated.figure().pose(own.root, own.rotations).heads[..., 2]
    errors = np.abs(walk.pose.heads[rows, None, :, 2] - wanted).max(axis=-1).min(axis=1)
    assert errors.max() < 0.025


def test_a_speed_that_wavers_between_two_gaits_does_not_flicker():
    speeds = np.linspace(1.6, 2.4, 33)
    walk = Walk(table_of(), 12, lambda t: (speeds * (1 + 0.03 * np.sin(5 * t)), 0.0))
    changes = (walk.clips[49:] != walk.clips[48:-1]).sum(axis=0)
    assert changes.max() <= 2
    assert set(walk.clips[-1]) == {"walk", "run"}


@pytest.mark.parametrize(
    "table", [{}, {"stagger": 1.0}, {"without": ("stand", "wave", "jump", "walk_")}]
)
def test_it_eases_from_idle_to_a_run_and_back(table):
    delays = np.linspace(0, 1, 12)
    table = table_of(**table)
    walk = Walk(table, 10, lambda t: (np.clip(2 * np.minimum(t - 1 - delays, 6 - t), 0, 3), 0.0))
    first, count = table.idle
    idles = (walk.rows["pose"] >= first) & (walk.rows["pose"] < first + count)
    assert idles[:24].all()
    assert idles[-1].all()
    assert (walk.clips[95] == "run").all()
    # A change of stride goes to the nearest row, which is up to half a row further on.
    steady = Walk(table, 2, lambda t: (np.array([1.9, 3.8]), 0.0))
    assert walk.jumps().max() < 1.5 * steady.jumps().max()
    assert walk.jumps()[np.abs(table.step[walk.rows["pose"][1:]]) < 0.02].max() < 0.17
    assert walk.jumps()[-48:].max() < 0.12
    assert walk.slide().max() < 0.03
    assert np.abs(walk.shift[-1]).max() < 0.13


def test_it_steps_to_turn_on_the_spot_or_to_go_aside_or_back():
    speeds, turns = np.array([0, 0.13j, -0.13j, -0.2]), np.array([1.5, 0, 0, 0])
    walk = Walk(table_of(), 6, lambda t: (speeds * (t < 3), turns * min(t, 2)))
    heights = walk.in_world(walk.pose.soles()[:, :, 1])[..., 2]
    assert np.ptp(heights[:72], axis=0).min() > 0.03
    assert np.ptp(heights[-12:], axis=0).max() < 0.005
    assert walk.slide().max() < 0.03
    assert np.abs(walk.shift[-1]).max() < 0.13
    assert walk.rows["heading"][-1, 0] / columns.HEADING_UNIT == pytest.approx(3, abs=0.1)


def test_four_legs_turn_with_their_hooves_planted_and_then_stand():
    speeds, rates = (each.ravel() for each in np.meshgrid([0, 0.7, 1.4], [-1.1, -0.45, 0.45, 1.1]))
    table = table_of(horse)
    walk = Walk(table, 13, lambda t: (speeds * np.clip(10 - t, 0, 1), rates * min(t, 9)))
    heading = np.unwrap(walk.rows["heading"] / columns.HEADING_UNIT, axis=0)
    assert heading[-1] == pytest.approx(9 * rates, abs=0.1)
    assert (walk.rows["pose"][-1] < sum(table.idle)).all()
    assert np.abs(walk.shift[96:]).max() < 0.45
    # A straight stride would drag each hoof at the rate times its distance from the middle.
    ends = [walk.in_world(walk.pose.soles()[:, :, end])[48:216, ..., :2] for end in range(2)]
    down = table.planted(np.arange(len(table)))[walk.rows["pose"][48:216]]
    slips = np.linalg.norm(np.diff(ends, axis=1), axis=-1).min(axis=0) * 24
    slips = np.nanpercentile(np.where(down[1:] & down[:-1], slips, np.nan), 75, axis=(0, 2))
    assert slips.max() < 0.1


def test_those_who_set_off_together_do_not_march():
    walk = Walk(table_of(), 4, lambda t: (np.full(200, np.clip(2 * t - 1, 0, 1.28)), 0.0))
    assert len(np.unique(walk.rows["pose"][0])) > 50
    ahead = walk.pose.soles()[walk.rows["pose"][-1], 0, 0, 0]
    assert 0.3 < np.mean(ahead > np.median(walk.pose.soles()[walk.rows["pose"], 0, 0, 0])) < 0.7


def test_a_word_spreads_from_its_origin_over_those_who_stand_or_walk_and_ends():
    start, speeds = np.repeat([0.0, 12, 24], 3), np.tile([0, 0.5, 1.3], 3)
    walk = Walk(
        table_of(word="wave"),
        14,
        lambda t: (speeds * (t < 10), 0.0),
        start=start,
        share=lambda t: float(1 < t < 6),
        word="wave",
        word_speed=6.0,
    )
    up = walk.hand_is_up()
    late = up.argmax(axis=0) / 24 - 1 - start / 6
    assert late.min() > 0.2
    assert late.max() < 2.2
    assert up.sum(axis=0).min() > 3 * 24
    assert not up[-1].any()
    assert walk.slide().max() < 0.03
    assert walk.jumps().max() < 0.3


def test_a_share_of_the_agents_do_the_word_and_runners_drop_it():
    speeds = np.repeat([1.2, 4.0], 100)
    walk = Walk(
        table_of(word="wave"),
        6,
        lambda t: (np.minimum(speeds, max(1.2, 3 * (t - 3))), 0.0),
        word="wave",
        word_share=0.5,
        word_speed=0.0,
    )
    up = walk.hand_is_up()
    assert 0.35 < up[70].mean() < 0.65
    assert (up[-1, :100] == up[70, :100]).all()
    assert not up[-24:, 100:].any()
    assert np.abs(walk.shift).max() < 0.5


def test_a_word_for_the_whole_body_is_done_by_those_who_stand():
    walk = Walk(table_of(word="jump"), 5, lambda t: (np.array([0, 1.3]), 0.0), word="jump")
    clearance = walk.in_world(walk.pose.soles()[:, :, 1])[..., 2].min(axis=-1).max(axis=0)
    assert clearance[0] > 0.2
    assert clearance[1] < 0.1


@pytest.mark.parametrize("table", [{"word": "wave"}, {"figure": horse}])
def test_it_goes_on_from_a_checkpoint_bit_for_bit(table):
    edges = [-20, *np.repeat(0.4 * np.arange(1, 9), 2), 20]
    points = np.array([(x, y, 0.1 * (i // 2)) for i, x in enumerate(edges) for y in (-20, 20)])
    treads = [np.add(i, half) for i in range(0, len(points), 4) for half in ((0, 2, 3), (0, 3, 1))]
    floor = probe.of(ground_layout.arrays(points, np.array(treads)))

    def play(resume):
        drive = lambda t: (np.linspace(0, 3, 8) * min(t, 1), 0.3 * t)  # noqa: E731
        settings = {"word": "wave", "word_speed": 2.0, "floor": floor}
        return Walk(table_of(**table), 4, drive, resume=resume, **settings)

    unbroken = play(-1).rows
    assert unbroken["lift"][31].any()
    assert unbroken.tobytes() == play(31).rows.tobytes()


def test_a_table_is_the_same_each_time_and_after_it_is_stored():
    table = table_of(word="wave")
    assert table_of.__wrapped__(word="wave").digest() == table.digest()
    assert repertoire.stored(table.arrays(0))[0].digest() == table.digest()
    assert replace(table, rate=25).digest() != table.digest()


def test_a_character_that_only_stands_is_refused_with_what_to_do():
    with pytest.raises(InputError, match=r"has no gait.*'stand'.*Import Clips"):
        table_of(without=("walk", "run"))


@pytest.mark.parametrize(
    ("name", "word"),
    [("Idle_Talking_Loop.001", "talking"), ("PickUp_Table", "pick_up_table"), ("Idle", "idle")],
)
def test_a_clips_name_is_a_word(name, word):
    assert vocabulary.spelt(name) == word == vocabulary.spelt(word)
