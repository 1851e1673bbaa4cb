"""Takes figures through a frame: their gait, the steps under them, and their distance from others.

It is one kernel, since on many cores starting a call takes as long as any one of these stages.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_kernel
from ...physics.ground.probe import Ground
from . import stairs, stepping, treads
from .agents import Shown
from .figure_spacing import Surroundings, keep_clear

#: So many figures go through all the stages together, and stay in the processor's cache meanwhile.
_BATCH = 128


class Figures(NamedTuple):
    """The characters' tables, and then arrays with a row for each agent."""

    characters: np.ndarray  #: `stepping.CHARACTER`.
    strides: np.ndarray
    links: np.ndarray
    ends: np.ndarray  #: See `treads.foot_ends`.
    figures: np.ndarray  #: `stepping.FIGURE`.
    ramps: np.ndarray  #: `stairs.RAMP`.
    footings: np.ndarray  #: `treads.FOOTING`.
    phase: np.ndarray  #: Where in a stride it sets off, from 0 to 1.
    hears: np.ndarray  #: bool: whether it does the word.
    units: np.ndarray  #: Its size beside a grown person's, as of the last `advance`.


@bare_kernel
def advance(
    start: int,
    stop: int,
    own: Figures,
    agents: Shown,
    floor: Ground,
    first: int,
    around: Surroundings,
    frame: int,
    h: float,
    rate: float,
    done: float,
    tempo: float,
) -> None:
    """Follow agents that have moved for `h` seconds, up to a frame. At 0, only place the new ones.

    There are `rate` rows in a second, and `done` have passed by that frame.
    """
    character, size, position, velocity, heading, slope, present = agents
    characters, strides, links, ends, figures, ramps, footings, phase, hears, units = own
    # fmt: off
    for low in range(start, stop, _BATCH):
        high = min(low + _BATCH, stop)
        for row in range(int(done - h * rate + 1e-6) + 1, int(done + 1e-6) + 1):
            stepping.step(
                low, high, figures, characters, strides, links, character, size, position, velocity,
                heading, phase, hears, 1 / rate, (done - row) / rate, tempo,
            )
        stepping.place(
            low, high, figures, characters, strides, links, character, size, position, velocity,
            heading, present, phase, 1 / rate,
        )
        if h and len(floor.meshes):
            for i in range(low, high):
                units[i] = characters[character[i]].unit * size[i]
            stairs.follow(
                low, high, ramps, floor, units, position, velocity, slope, present, frame, h
            )
            treads.follow(
                low, high, footings, ramps, figures, links, ends, floor, size, units, position,
                velocity, slope, frame, h, rate,
            )
        if h:
            keep_clear(low, high, figures, position, first, around)
    # fmt: on
