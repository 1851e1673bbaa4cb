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
from ...physics.ground import probe
from . import figures, footholds, layout, output, stairs, stepping, treads, words
from .agents import FIRST_FREE_STREAM, Agents, Build
from .columns import ROW
from .figure_spacing import Surroundings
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
        ends = np.concatenate([treads.foot_ends(table) for table in tables])
        keys = np.arange(count, dtype=np.uint32)
        self._numbers = uniforms(job.settings["seed"], keys, FIRST_FREE_STREAM, 3)
        self._cycles = Cycles(self._tables[2]) if job.period else None
        self._hears = np.zeros(count, bool)
        self._own = figures.Figures(
            *(*self._tables, ends, self._figures, self._ramps, self._footings),
            *(self._numbers[2], self._hears, np.zeros(count, np.float32)),
        )
        #: By frame, the fraction who do the word at its origin.
        self._shares = np.zeros(job.last_frame - job.first_frame + 1, np.float32)

    def place(self, agents: Agents, floor: probe.Ground, first: int, around: Surroundings) -> None:
        """Give a figure to each agent that is there from the start. See `advance`."""
        self._follow(agents, floor, first, around, self._job.first_frame, 0.0)

    def advance(
        self,
        agents: Agents,
        inputs: Chunk,
        frame: int,
        floor: probe.Ground,
        first: int,
        around: Surroundings,
    ) -> None:
        """Follow agents that have just moved to a frame. `first` is the first one's body."""
        if self._job.settings["word"]:
            self._listen(agents, inputs, frame)
        h, own = 1 / self._job.fps, self._own
        self._follow(agents, floor, first, around, frame, h)
        if len(floor.meshes) and self._has_animals:
            parallel(
                footholds.follow,
                len(agents),
                *(self._footholds, own.footings, own.figures, own.links, floor),
                *(self._legs[agents.character], agents.size, own.units),
                *(agents.position, agents.slope, h, self._rate),
                grain=512,
            )

    def _follow(
        self,
        agents: Agents,
        floor: probe.Ground,
        first: int,
        around: Surroundings,
        frame: int,
        h: float,
    ) -> None:
        job, rate = self._job, float(self._rate)
        # Rows are counted from the first frame, so that a resumed bake takes the same ones.
        clock = frame, h, rate, (frame - job.first_frame) / job.fps * rate
        given = self._own, agents.shown, floor, first, around
        tempo = math.sqrt(job.settings["size"])
        parallel(figures.advance, len(agents), *given, *clock, tempo, grain=256)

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

    def rows(self, agents: Agents) -> np.ndarray:
        """Return a frame's row for every agent, entered or not."""
        rows, own = np.empty(len(agents), ROW), self._own
        given = rows, agents.shown, own.figures, own.footings, own.characters, own.links
        parallel(output.write, len(rows), *given, grain=2048)
        return rows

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
