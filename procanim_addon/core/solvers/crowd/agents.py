"""The agents of one crowd, and the builds of the characters that they play."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from ...base.settings import Values
from ...compute.randomness import random_factor, uniforms

#: Streams of random numbers below this one are taken here.
FIRST_FREE_STREAM = 8


class Build(NamedTuple):
    """What steering needs to know of a character of size 1, in metres and seconds.

    From above, its body is all that lies within `radius` of a line along its heading.
    """

    radius: float = 0.22
    half_length: float = 0.0  #: Of that line: 0 for a person, about 0.8 for a horse.
    height: float = 1.75
    walk_speed: float = 1.3
    run_speed: float = 4.0


@dataclass
class Agents:
    """Arrays with a row for each agent, in the order of their ids. They are changed in place."""

    # What never changes. Lengths and speeds are the agent's own, with its size and pace in them.
    character: np.ndarray  #: int32.
    size: np.ndarray
    pace: np.ndarray  #: About 1.
    radius: np.ndarray
    half_length: np.ndarray
    height: np.ndarray
    walk_speed: np.ndarray
    run_speed: np.ndarray

    position: np.ndarray  #: (n, 3) float64, in the world, on the ground.
    velocity: np.ndarray  #: (n, 3): what it covered in the last step, over that step's length.
    heading: np.ndarray  #: The angle from +X to the way it faces, from -pi to pi.
    turn_rate: np.ndarray  #: In rad/s, over the last step.
    slope: np.ndarray  #: (n, 2): the ground's rise for each metre along X and along Y.
    present: np.ndarray  #: bool: whether it has entered.
    fear: np.ndarray  #: From 0 to 1.

    def __len__(self) -> int:
        return len(self.size)

    @property
    def shown(self) -> Shown:
        return Shown(*(getattr(self, name) for name in Shown._fields))


class Shown(NamedTuple):
    """The fields of `Agents` that the kernels of figures and of frames take."""

    character: np.ndarray
    size: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    heading: np.ndarray
    slope: np.ndarray
    present: np.ndarray


#: The fields of `Agents` that a checkpoint holds.
CHANGING = ("position", "velocity", "heading", "turn_rate", "slope", "present", "fear")


def joined(crowds: list[Agents]) -> Agents:
    """Return a copy of several crowds' agents, one crowd after another."""
    names = (field.name for field in fields(Agents))
    return Agents(*(np.concatenate([getattr(each, name) for each in crowds]) for name in names))


def rows_of(agents: Agents, rows: slice) -> Agents:
    """Return a view of some of the agents."""
    return Agents(*(getattr(agents, field.name)[rows] for field in fields(Agents)))


def new_agents(settings: Values, builds: list[Build]) -> Agents:
    """Return agents with their own character, size and pace, not yet placed."""
    count = settings["count"]
    numbers = uniforms(settings["seed"], np.arange(count, dtype=np.uint32), 0, 3)
    character = (numbers[0] * len(builds)).astype(np.int32)
    size = random_factor(numbers[1], settings["size_random"]) * np.float32(settings["size"])
    pace = random_factor(numbers[2], settings["speed_random"])
    radius, half_length, height, walk, run = np.array(builds, np.float32)[character].T
    # Bodies of one shape move alike at the same Froude number, speed² / (g size).
    tempo = pace * np.sqrt(size)
    return Agents(
        character=character,
        size=size,
        pace=pace,
        radius=(settings["radius"] or radius) * size,
        half_length=half_length * size,
        height=height * size,
        walk_speed=walk * tempo,
        run_speed=run * tempo,
        position=np.zeros((count, 3)),
        velocity=np.zeros((count, 3), np.float32),
        heading=np.zeros(count, np.float32),
        turn_rate=np.zeros(count, np.float32),
        slope=np.zeros((count, 2), np.float32),
        present=np.ones(count, bool),
        fear=np.zeros(count, np.float32),
    )
