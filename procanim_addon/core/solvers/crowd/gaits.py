"""Gives each agent a figure that idles, walks, runs and gestures as the agent moves."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...characters import generated, locomotion, repertoire
from ...characters.repertoire import Repertoire
from ...characters.repertoire.table import EXITS, LINKS
from ...compute.jit import parallel
from ...compute.randomness import uniforms
from ...physics.avoidance.bodies import Bodies
from ...physics.avoidance.neighbourhood import Neighbourhood
from ...physics.ground import probe
from . import figure_spacing, footholds, layout, stairs, stepping, treads, words
from .agents import FIRST_FREE_STREAM, Agents, Build
from .looping.cycles import Cycles

_REACTION = 0.3  # s. Agents take up to this long to follow a word that they have heard.
_HURRY = 1.45  # Times its speed that a character with only one gait flees at.


class Gaits:
    """The gaits of one crowd. `job` is that member's own."""

    def __init__(self, job: Job) -> None:
        tables, count = repertoire.stored(job.static) or [_generated(job)], job.settings["count"]
        #: One for each character.
        self.builds = [_build(table) for table in tables]
        self._job, self._rate = job, tables[0].rate
        self._tables = _joined(tables)
        self._figures = np.zeros(count, stepping.FIGURE)
        self._figures["row"] = -1
        self._ramps = np.zeros(count, stairs.RAMP)
        self._ramps["height"] = np.nan
        self._footings = np.zeros(count, treads.FOOTING)
        self._legs = np.array([len(table.skeleton.legs) for table in tables], np.uint8)
        self._has_animals = bool(self._legs.max() > 2)
        self._footholds = np.zeros(count * self._has_animals, footholds.FOOTHOLDS)
        self._footholds["slope"] = self._footholds["ground"] = np.nan
        self._ends = np.concatenate([treads.foot_ends(table) for table in tables])
        keys = np.arange(count, dtype=np.uint32)
        self._numbers = uniforms(job.settings["seed"], keys, FIRST_FREE_STREAM, 3)
        self._cycles = Cycles(self._tables[2]) if job.period else None
        self._hears = np.zeros(count, bool)
        #: By frame, the fraction who do the word at its origin.
        self._shares = np.zeros(job.last_frame - job.first_frame + 1, np.float32)

    def advance(self, agents: Agents, inputs: Chunk, now: float, h: float) -> None:
        """Follow agents that have just moved for `h` seconds, up to the frame `now`."""
        job = self._job
        if job.settings["word"]:
            self._listen(agents, inputs, now)
        # Rows are counted from the first frame, so that a resumed bake takes the same ones.
        done = (now - job.first_frame) / job.fps * self._rate
        for row in range(int(done - h * self._rate + 1e-6) + 1, int(done + 1e-6) + 1):
            parallel(
                stepping.step,
                len(agents),
                self._figures,
                *self._tables,
                *(agents.character, agents.size, agents.position, agents.velocity, agents.heading),
                *(self._numbers[2], self._hears, 1 / self._rate, (done - row) / self._rate),
                math.sqrt(job.settings["size"]),
                grain=2048,
            )
        self.place(agents)

    def climb(self, agents: Agents, floor: probe.Ground, frame: int) -> None:
        """Carry the figures over the steps that their agents have taken on the way to a frame."""
        if len(floor.meshes):
            units = self._tables[0]["unit"][agents.character] * agents.size
            moving = agents.position, agents.velocity, agents.slope, agents.present
            given = self._ramps, floor, units, *moving, frame, 1 / self._job.fps
            parallel(stairs.follow, len(agents), *given, grain=2048)
            parallel(
                treads.follow,
                len(agents),
                *(self._footings, self._ramps, self._figures, self._tables[2], self._ends, floor),
                *(agents.size, units, *moving[:3], frame, 1 / self._job.fps, self._rate),
                grain=2048,
            )
        if len(floor.meshes) and self._has_animals:
            parallel(
                footholds.follow,
                len(agents),
                *(self._footholds, self._footings, self._figures, self._tables[2], floor),
                *(self._legs[agents.character], agents.size, units, agents.position, agents.slope),
                *(1 / self._job.fps, self._rate),
                grain=2048,
            )

    def keep_clear(
        self, agents: Agents, first: int, bodies: Bodies, near: Neighbourhood, walls: np.ndarray
    ) -> None:
        """Hold the figures off their neighbours and walls. `first` is the first agent's body."""
        given = self._figures, agents.position, first, bodies, near, walls
        parallel(figure_spacing.keep_clear, len(near.order), *given, grain=2048)

    def place(self, agents: Agents) -> None:
        """Give a figure to each agent that has just entered."""
        stepping.place(
            self._figures,
            *self._tables,
            *(agents.character, agents.size, agents.position, agents.velocity, agents.heading),
            *(agents.present, self._numbers[2], 1 / self._rate),
        )

    @property
    def figure_rows(self) -> np.ndarray:
        """Each figure's row among those of all the characters."""
        return self._figures["row"]

    def fall_in(self, agents: Agents, rows: np.ndarray, frame: int, left: int) -> None:
        """Bring a loop's figures into step with these `figure_rows`, over the frames `left`."""
        if self._cycles:
            self._cycles.fall_in(self._figures, agents.size, rows, frame, left)

    def _listen(self, agents: Agents, inputs: Chunk, now: float) -> None:
        job, settings = self._job, inputs.settings_at(now)
        shares = self._shares[: round(now) - job.first_frame + 1]
        shares[-1] = settings["word_share"]
        is_set = words.ORIGIN in inputs.arrays
        origin = inputs.at(words.ORIGIN, now) if is_set else job.static[layout.ORIGIN]
        slowness = job.fps / settings["word_speed"] if settings["word_speed"] else 0.0
        stepping.hear(
            *(self._hears, agents.position, agents.fear, self._numbers, np.array(origin, float)),
            *(shares, slowness, _REACTION * job.fps),
        )

    def write(self, agents: Agents, rows: np.ndarray) -> None:
        """Fill in `columns.GAIT`, and correct the heading and the slope. Every agent has a row."""
        self.place(agents)
        characters, _, links = self._tables

        def write_some(start: int, stop: int) -> None:
            some = slice(start, stop)
            stepping.write(
                *(rows[some], self._figures[some], self._footings[some], characters, links),
                *(agents.character[some], agents.position[some]),
            )

        parallel(write_some, len(rows), grain=8192)

    def state(self) -> Arrays:
        return {
            "gait.figures": self._figures.copy(),
            "gait.ramps": self._ramps.copy(),
            "gait.footings": self._footings.copy(),
            "gait.footholds": self._footholds.copy(),
            "gait.shares": np.trim_zeros(self._shares, "b").copy(),
        }

    def restore(self, state: Arrays) -> None:
        self._figures[:], shares = state["gait.figures"], state["gait.shares"][: len(self._shares)]
        self._shares[: len(shares)], self._ramps[:] = shares, state["gait.ramps"]
        self._footings[:], self._footholds[:] = state["gait.footings"], state["gait.footholds"]


def _generated(job: Job) -> Repertoire:
    """Return the table of the generated figure, which a job without characters plays."""
    skeleton, fps, settings = generated.figure(), job.fps, job.settings
    found = locomotion.of(skeleton, generated.clips(fps), fps)
    marks = generated.marks(fps)
    return repertoire.build(skeleton, found, marks, fps, settings["size"], settings["word"])


def _joined(tables: list[Repertoire]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the characters, their strides and their links, with rows counted over them all."""
    characters, links = (
        np.zeros(len(tables), stepping.CHARACTER),
        np.zeros(sum(map(len, tables)), LINKS),
    )
    strides: list[tuple[int, int]] = []
    first = 0
    for index, table in enumerate(tables):
        own = links[first : first + len(table)]
        own[:] = table.links
        for name in ("following", *EXITS):
            own[name] += first * (own[name] >= 0)
        hips = table.skeleton.heads[[leg.hip for leg in table.skeleton.legs]]
        length = np.ptp(hips @ table.skeleton.forward)
        characters[index] = (
            *(first, first + table.idle[0], table.idle[1]),
            *(len(strides), len(strides) + len(table.strides)),
            *(table.skeleton.size, length, table.gesture_step),
        )
        strides += [(first + start, count) for start, count in table.strides]
        first += len(table)
    return characters, np.array(strides, np.int32), links


def _build(table: Repertoire) -> Build:
    """Measure a character as it stands."""
    skeleton, (walk, run), row = table.skeleton, table.speeds, [table.idle[0]]
    joints, size = skeleton.pose(table.root[row], table.rotations[row]).heads[0], skeleton.size
    tops = [bone for role, bone in skeleton.roles.items() if role.endswith(("_hip", "_shoulder"))]
    half_width = np.ptp(joints[tops, 1]) / 2
    radius, half_length = max(Build().radius * size, half_width + 0.02 * size), 0.0
    if len(skeleton.legs) > 2:
        radius = max(radius, half_width + 0.15 * size)
        # Its head reaches farther ahead than its rump does behind, and a tail gives way.
        reach = (joints[:, 0].max() - joints[tops, 0].min() + 0.3 * size) / 2
        half_length = max(reach - radius, 0.0)
    height = joints[:, 2].max() + 0.2 * size
    return Build(radius, half_length, height, walk, max(run, _HURRY * walk))
