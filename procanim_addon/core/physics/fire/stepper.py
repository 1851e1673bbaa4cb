"""Steps a gas and its parts, in a window that follows the smoke. See docs/methods/window.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...base import resources
from ...base.errors import ProcAnimError
from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ..colliders.scene import Colliders
from ..gas import window
from ..gas.domain import Domain
from ..gas.fluid import MAX_STEPS, Gas, GasParameters
from ..gas.layout import HEAT
from ..gas.limits import is_adaptive, window_memory
from ..gas.occupancy import Occupancy, occupied
from ..gas.solids import Voxeliser
from .far_colliders import FarColliders
from .feeders import FIXED, Feeders
from .parts import AnyPart, Part, Step

#: Kelvin. A window does not follow clear air that is nearer to the ambient temperature; and that of
#: a trail follows only what shows, since no other simulation reads its wind.
_FAINT_HEAT, _SHOWN_HEAT = 20.0, 250.0


@dataclass
class Shared:
    """What all the windows of one bake have in common."""

    job: Job
    #: They are in the space of the window that last moved them.
    colliders: Colliders
    far: FarColliders
    memory: int  # Bytes for all the windows.
    steppers: list[GasStepper] = field(default_factory=list)

    def require_memory(self, new: Domain, scalars: int, replaced: GasStepper | None) -> None:
        """Raise unless a new window fits in memory beside the others."""
        windows = [new, *(each.gas.domain for each in self.steppers if each is not replaced)]
        needed = sum(window_memory(self.job, each.shape, scalars) for each in windows)
        if needed > self.memory:
            raise ProcAnimError(
                f"its smoke has spread so far that it needs about {resources.format_size(needed)} "
                f"of memory, and {resources.format_size(self.memory)} is free. The frames so far "
                "are kept. Close other programs and Resume; or lower resolution or smoke_life, or "
                "make the domain smaller."
            )


class GasStepper:
    """A gas, the parts that act on it, and the colliders as it sees them."""

    def __init__(self, shared: Shared, gas: Gas, inputs: Chunk) -> None:
        self._shared, self._job, self._colliders = shared, shared.job, shared.colliders
        self.gas, self._adaptive = gas, is_adaptive(shared.job)
        self.parts: list[Part] = []
        self._voxeliser = Voxeliser(gas.domain, self._colliders)
        self._take(inputs)
        #: Of the last frame: its steps, and the greatest component of the gas's velocity in them.
        self.steps, self.peak_speed = 0, 0.0
        #: What feeds it, each with its box when it joined or when the smoke was last torn.
        self.fed = Feeders.none()
        #: Whether a cut has gone through its smoke, which so goes on in another window.
        self.is_torn = False
        shared.steppers.append(self)

    @property
    def is_trail(self) -> bool:
        """Whether it holds only old smoke that its sources have left behind."""
        return self.is_torn and not len(self.fed.keys)

    def is_idle(self) -> bool:
        """Return whether it is neither fed nor holds anything."""
        carriers = filter(None, (part.carriers() for part in self.parts))
        if len(self.fed.keys) or any(present.any() for _, present in carriers):
            return False
        return self.occupied().box is None

    def own(self, part: AnyPart) -> AnyPart:
        """Return its part that does what one of the first window's does."""
        return part

    @property
    def _domain(self) -> Domain:
        return self.gas.domain

    def _localised(self, inputs: Chunk) -> Chunk:
        """Return a chunk with its matrices in the window's space."""
        return self._domain.localised(inputs)

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        """Return what acts on the gas at a frame, with the noise's offset for the whole domain."""
        raise NotImplementedError

    def _min_step_rate(self) -> float:
        """Return the fewest steps a second."""
        raise NotImplementedError

    def _take(self, inputs: Chunk) -> None:
        """Keep a chunk as it came, and as the present window sees it."""
        self._world_inputs = inputs
        self._inputs, self._near = self._shared.far.parked(self._localised(inputs), self._domain)

    def keep_up(self, inputs: Chunk) -> None:
        if inputs.index != self._inputs.index:
            self._take(inputs)

    def advance(self, frame: int, inputs: Chunk) -> None:
        self.keep_up(inputs)
        for part in self.parts:
            part.begin_frame(frame - self._job.first_frame)
        done, self.steps, self.peak_speed = 0.0, 0, 0.0
        while done < 1:
            speeds = (
                part.expected_speed(self._inputs, frame + done, frame + 1) for part in self.parts
            )
            speed = max([self.gas.max_speed, *speeds])
            left = self._steps_left(frame, done, speed)
            start, done = done, done + (1 - done) / left if left > 1 else 1.0
            self._follow(frame, start, done, speed)
            self._step(frame, start, done)
            self.steps, self.peak_speed = self.steps + 1, max(self.peak_speed, self.gas.max_speed)

    def _steps_left(self, frame: int, done: float, speed: float) -> int:
        """Return how many steps the rest of the frame needs, judged again before each one."""
        settings, seconds = self._job.settings, (1 - done) / self._job.fps
        if settings["substeps"]:
            return settings["substeps"] - self.steps
        wanted = max(
            self.gas.cfl_steps(seconds, settings["cfl"], speed),
            math.ceil(seconds * self._min_step_rate()),
            self._colliders.steps_wanted(self._inputs, frame) - self.steps,
        )
        return min(wanted, MAX_STEPS - self.steps)

    def _step(self, frame: int, start: float, end: float) -> None:
        """Advance from one fraction of the way through the frame to another."""
        h, inputs = (end - start) / self._job.fps, self._inputs
        settings = inputs.settings_at(frame + (start + end) / 2)
        self._move_colliders(frame, start, end)
        step = Step(inputs, settings, frame + start, frame + end, h)
        for part in self.parts:
            part.before_step(step)
        self.gas.step(h, self._in_window(self._gas_parameters(settings, frame + (start + end) / 2)))
        for part in self.parts:
            part.after_step(step)

    def _in_window(self, parameters: GasParameters) -> GasParameters:
        """Keep the noise where it is as the window moves, and the wind from between two walls."""
        if not self._adaptive:
            return parameters
        offset = parameters.noise_offset + self._domain.corner / parameters.noise_size
        wind = parameters.wind * self._domain.whole.open.any(axis=1)
        return replace(parameters, noise_offset=offset, wind=wind)

    def _move_colliders(self, frame: int, start: float, end: float) -> None:
        self._colliders.move(self._inputs, frame, start, end)
        if self._near or self.gas.grid["has_solids"]:
            self.gas.set_solids(self._voxeliser.solids(), (end - start) / self._job.fps)

    def needed(self, frame: float, until: float) -> np.ndarray | None:
        """Return the box of cells that the parts add to between two frames, if they do."""
        points = (part.needs_cells(self._inputs, frame, until) for part in self.parts)
        return window.union(*(window.box_round(self._domain, each) for each in points))

    def find_feeders(self, frame: int) -> Feeders:
        """Return all that its parts add in the coming frame, to whichever window."""
        found = []
        for part in self.parts:
            if (own := part.feeders(self._inputs, frame, frame + 1)) is not None:
                found.append(own)
            elif len(points := part.needs_cells(self._inputs, frame, frame + 1)):
                found.append(Feeders.round(self._domain, np.array([FIXED]), points[None]))
        return Feeders.none().joined(*found)

    def thresholds(self) -> dict[int, float]:
        """Return, by row, the values up to which the window need not follow."""
        thresholds = {HEAT: _SHOWN_HEAT if self.is_trail else _FAINT_HEAT}
        for part in self.parts:
            thresholds |= part.faint()
        return thresholds

    def occupied(self) -> Occupancy:
        """Find the cells that hold heat or matter."""
        return occupied(self._domain, self.gas.grid, self.gas.fields, self.thresholds())

    def absorb(self, other: GasStepper, box: np.ndarray, frame: int) -> None:
        """Take in another's gas and feeders before a frame. `box` is round what both hold."""
        self._move_to(window.fitted(self._domain, box, window.padding(min(box[1] - box[0]))))
        self.gas.absorb(other.gas)
        self.fed, self.steps = self.fed.joined(other.fed), max(self.steps, other.steps)
        self.is_torn &= other.is_torn
        self.settle(frame)

    def widen(self, box: np.ndarray, frame: int) -> None:
        """Have the window hold a box of cells too, at the end of a frame's last step."""
        present = window.box_of(self._domain)
        if (box[0] < present[0]).any() or (box[1] > present[1]).any():
            both = np.array([np.minimum(box[0], present[0]), np.maximum(box[1], present[1])])
            self._move_to(window.fitted(self._domain, both, 0))
            self.settle(frame, 1, 1)

    def settle(self, frame: int, start: float = 0, end: float = 0) -> None:
        """Carry the flow round the colliders, once the gas has moved to a new window."""
        self._move_colliders(frame, start, end)
        self.gas.settle()

    def _follow(self, frame: int, start: float, end: float, speed: float) -> None:
        """Fit the window for a step in which the gas may reach `speed`."""
        if not self._adaptive:
            return
        smoke, needed = self.occupied(), self.needed(frame + start, frame + 1)
        if (box := window.union(smoke.box, needed)) is not None:
            # Not the box's width, which round a slanted trail is far more than the smoke's.
            width = max(smoke.cells ** (1 / 3), 0 if needed is None else min(needed[1] - needed[0]))
            travel = speed * (end - start) / self._job.fps / self._domain.cell
            # Old smoke is slow, and a long trail has many pieces.
            pad = window.padding(0 if self.is_trail else width)
            pad = max(pad, math.ceil(travel if travel < 1e4 else 0) + 2)
            new = window.fitted(self._domain, box, pad)
        elif self._domain.cells > window.SMALL_DOMAIN:
            new = window.smallest(self._domain)
        else:
            return
        if new is not self._domain:
            self._move_to(new)
            self.settle(frame, start, end)

    def _move_to(self, new: Domain) -> None:
        old = self._domain
        self._shared.require_memory(new, self.gas.scalars, self)
        self.gas.move_to(new)
        self._voxeliser = Voxeliser(new, self._colliders)
        self._take(self._world_inputs)
        for part in self.parts:
            part.window_moved(old)

    def state(self) -> Arrays:
        state = self.gas.state() | {
            "gas.window": window.box_of(self._domain),
            "window.keys": self.fed.keys.copy(),
            "window.origins": self.fed.boxes.copy(),
            "window.numbers": np.array([self.steps, self.is_torn]),
        }
        return state | {name: rows for part in self.parts for name, rows in part.state().items()}

    def restore(self, state: Arrays) -> None:
        if self._adaptive:
            self._move_to(self._domain.window(*state["gas.window"]))
        self.gas.restore(state)
        self.fed = Feeders(state["window.keys"], state["window.origins"])
        self.steps, self.is_torn = int(state["window.numbers"][0]), bool(state["window.numbers"][1])
        for part in self.parts:
            part.restore(state)
