"""Runs the flock solver directly, and holds the slow, obvious version of its rules."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from procanim_addon.core.base.job import SETTING, Chunk, Job
from procanim_addon.core.cache import ply
from procanim_addon.core.physics.flocking import boid_state
from procanim_addon.core.solvers.flock.records import WEIGHTS
from procanim_addon.core.solvers.registry import KINDS
from support.emitter_rig import collider_samples, collider_statics, sampled
from support.looped_jobs import looped

DEFAULTS = {name: setting.default for name, setting in KINDS["flock"].settings.items()}


class Boids(NamedTuple):
    positions: np.ndarray
    velocities: np.ndarray
    orientations: np.ndarray


class Rig:
    """`leader` and `predator` are functions of seconds; `bounds` is two corners.

    A setting may be such a function too. `static` and `animated` hold further arrays.
    With `lap`, a folder and a number of frames, it loops, and starts with its lead-in.
    """

    def __init__(
        self,
        leader=None,
        predator=None,
        bounds=None,
        colliders=(),
        fps=24,
        static=(),
        animated=(),
        lap=None,
        **settings,
    ):
        self._keyed = {name: value for name, value in settings.items() if callable(value)}
        self.settings = DEFAULTS | settings | {n: value(0) for n, value in self._keyed.items()}
        self._colliders, self._animated = colliders, dict(animated)
        static = {"origin": np.zeros(3)} | collider_statics(colliders) | dict(static)
        self.job = Job("flock", 1, self.settings, fps, 0, 10**6, static)
        self.job = looped(self.job, *lap) if lap else self.job
        self._leader, self._predator, self._bounds = leader, predator, bounds
        self.frame = self.job.first_frame
        self.solver = KINDS["flock"].solver(self.job, self._chunk())

    def _chunk(self):
        index = self.job.chunk_index(self.frame)
        times = self.job.wrapped(self.job.sample_frames(index)) / self.job.fps
        arrays = {"predators": np.zeros((len(times), 0, 3))}
        arrays |= {name: sampled(value, times) for name, value in self._animated.items()}
        for name, value in self._keyed.items():
            arrays[SETTING + name] = np.array([value(t) for t in times], float)
        if self._predator:
            arrays["predators"] = np.array([[self._predator(t)] for t in times], float)
        if self._leader:
            arrays["leader"] = np.array([self._leader(t) for t in times], float)
        if self._bounds is not None:
            arrays["bounds"] = np.array([self._bounds] * len(times), float)
        return Chunk(self.job, index, arrays | collider_samples(self._colliders, times))

    def place(self, position, velocity, guess=0):
        state = self.solver.state()
        state["boids"][boid_state.KNN_GUESS] = guess
        count = self.settings["count"]
        state["boids"][boid_state.POSITION : boid_state.POSITION + 3, :count] = np.transpose(
            position
        )
        state["boids"][boid_state.VELOCITY : boid_state.VELOCITY + 3, :count] = np.transpose(
            velocity
        )
        self.solver.restore(state)
        return self

    def read(self):
        """Return positions, velocities and quaternions (w first), in id order."""
        points = self.solver.outputs()["points"]
        groups = ("x", "y", "z"), ("vx", "vy", "vz"), ("qw", "qx", "qy", "qz")
        x, v, q = (np.stack([points[name] for name in group], 1).astype(float) for group in groups)
        return Boids(x, v, q / np.linalg.norm(q, axis=1, keepdims=True))

    def run(self, frames):
        """Return what `read` gives, with a leading axis of `frames` + 1."""
        history = [self.read()]
        for _ in range(frames):
            self.solver.advance(self.frame, self._chunk())
            self.frame += 1
            history.append(self.read())
        return Boids(*(np.array(series) for series in zip(*history, strict=True)))

    def columns(self, frames):
        """Return all that is cached, by name, with a leading axis of `frames` + 1."""
        history = [ply.grouped(self.solver.outputs()["points"])]
        for _ in range(frames):
            self.solver.advance(self.frame, self._chunk())
            self.frame += 1
            history.append(ply.grouped(self.solver.outputs()["points"]))
        return {name: np.array([each[name] for each in history]) for name in history[0]}


def assert_resumes(start, before, after):
    """Check that a rig from `start()` goes on from a checkpoint as if it had never stopped."""
    whole, resumed = start(), start()
    whole.run(before)
    resumed.solver.restore(whole.solver.state())
    resumed.frame = whole.frame
    np.testing.assert_equal(resumed.columns(after), whole.columns(after))


def body_axes(quaternions):
    """Return the forward, left and up directions."""
    matrices = Rotation.from_quat(np.roll(quaternions, -1, axis=-1).reshape(-1, 4)).as_matrix()
    return np.moveaxis(matrices.reshape(*quaternions.shape[:-1], 3, 3), -1, 0)


def limit(vectors, longest):
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors * np.minimum(1, longest / np.maximum(lengths, 1e-30))


def brute_force(x, v, s, leader=None, leader_velocity=None, period=None):
    """Return each boid's acceleration, by comparing every pair."""
    rules = {rule: np.zeros_like(x) for rule in WEIGHTS}
    for i in range(len(x)):
        offsets = x - x[i]
        if period is not None:
            offsets -= period * np.round(offsets / period)
        distances = np.linalg.norm(offsets, axis=1)
        distances[i] = np.inf
        cosines = offsets @ v[i] / (distances * np.linalg.norm(v[i]))
        seen = (distances < s["range"]) & (np.arccos(cosines.clip(-1, 1)) <= s["field_of_view"] / 2)
        near = [j for j in np.argsort(distances) if seen[j]][: s["max_neighbors"] or None]
        if near:
            rules["cohesion"][i] = offsets[near].mean(axis=0)
            rules["alignment"][i] = v[near].mean(axis=0) - v[i]
            rules["avoidance"][i] = -(offsets[near] / distances[near, None] ** 2).sum(axis=0)
    if leader is not None:
        speed = min(s["max_speed"], s["range"] * 24)
        rules["follow"] = limit(leader_velocity + (leader - x) / s["follow_time"], speed) - v
    total = sum(s[rule] for rule in rules)
    forces = (s[r] / total * limit(s[f"{r}_gain"] * f, s["max_force"]) for r, f in rules.items())
    return sum(forces) / s["mass"]
