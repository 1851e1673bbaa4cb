"""Lets the smoke that a travelling source leaves behind go on in windows of its own.

One window round a long, slanted trail would be nearly all empty air, stepped at the pace of the
nozzle. So the trail is cut into pieces. Each is a whole gas with its own padding, and takes its
share of the smoke; they overlap, and their volumes are added, so no seam shows.
"""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk
from ...base.settings import Values
from ...cache.grids import Voxels
from ..gas import window
from ..gas.domain import Domain
from ..gas.fluid import Gas, GasParameters
from ..gas.layout import HEAT
from .stepper import GasStepper, Shared

#: A piece is cut off when the sources have gone this many cells, and this many times their width.
_MIN_LENGTH, _LENGTH = 40, 4
#: Nothing is cut off unless the whole domain is this many times as large as the window.
_ROOM = 8
#: Cells over which the smoke passes from one piece to the next.
_BLEND = 6


class Trail(GasStepper):
    """A piece of old smoke. It obeys the same laws as the `head` that it was cut from."""

    _faint_heat = 250.0  # Only what shows, since no other simulation reads a trail's wind.

    def __init__(self, shared: Shared, gas: Gas, inputs: Chunk, head: GasStepper) -> None:
        super().__init__(shared, gas, inputs)
        self._head = head
        self.parts = [own for part in head.parts if (own := part.for_trail(gas))]

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        return self._head._gas_parameters(settings, frame)

    def _min_step_rate(self) -> float:
        return self._head._min_step_rate()

    def _padding(self, width: float) -> int:
        """Return the least: old smoke is slow, and a long trail has many pieces."""
        return window.padding(0)

    def grids(self) -> dict[str, Voxels]:
        return {name: grid for part in self.parts for name, grid in part.grids().items()}


class Trails:
    """The pieces that have been cut off the `head`, which is the window with the sources."""

    def __init__(self, shared: Shared, head: GasStepper) -> None:
        self._shared, self._head = shared, head
        self.pieces: list[Trail] = []
        #: The box round the sources when the last piece was cut off, or when they began.
        self._anchor: np.ndarray | None = None

    def advance(self, frame: int, inputs: Chunk) -> None:
        """Step the pieces through a frame, and drop those that have faded away."""
        for piece in list(self.pieces):
            piece.advance(frame, inputs)
            if piece.occupied().box is None:
                self.pieces.remove(piece)
                self._shared.steppers.remove(piece)

    def cut(self, frame: int, inputs: Chunk) -> None:
        """Cut a piece off the head before a frame, if the sources have gone far enough."""
        sources, domain = self._head.needed(frame, frame + 1), self._head.gas.domain
        if sources is None or self._anchor is None:
            self._anchor = self._anchor if sources is None else sources
            return
        gone = np.array([sources[0] - self._anchor[1], self._anchor[0] - sources[1]])
        backward, axis = map(int, np.unravel_index(gone.argmax(), gone.shape))
        length = max(_MIN_LENGTH, _LENGTH * min(sources[1] - sources[0]))
        if gone.max() < length or domain.cells * _ROOM > domain.whole.cells:
            return
        # A source that goes round and round would pile up pieces.
        earlier = (window.box_of(piece.gas.domain) for piece in self.pieces[:-1])
        if any(window.intersection(box, sources) is not None for box in earlier):
            return
        self._anchor = sources
        along = np.arange(domain.shape[axis]) + domain.first[axis] + 0.5
        behind = along - sources[1, axis] if backward else sources[0, axis] - along
        self._split(inputs, axis, (behind - length / 2) / _BLEND)

    def _split(self, inputs: Chunk, axis: int, past: np.ndarray) -> None:
        """Move the smoke to a new piece where `past`, in blends along an axis, is above zero."""
        head = self._head.gas
        piece = self._new_piece(head.domain, inputs)
        piece.gas.restore(head.state())
        for gas, sign in ((head, -1), (piece.gas, 1)):
            for row in range(HEAT, len(gas.fields)):
                # Each keeps the heat a way into the other, or its end would rise too slowly.
                share = np.clip(sign * past + 0.5 + (row == HEAT), 0, 1).astype(np.float32)
                np.moveaxis(gas.view(row), axis, -1)[:] *= share

    def _new_piece(self, domain: Domain, inputs: Chunk) -> Trail:
        scalars = self._head.gas.scalars
        self._shared.require_memory(domain, scalars, None)
        piece = Trail(self._shared, Gas(domain, scalars=scalars), inputs, self._head)
        self.pieces.append(piece)
        return piece

    def state(self) -> Arrays:
        state = {} if self._anchor is None else {"trails.anchor": self._anchor.copy()}
        for index, piece in enumerate(self.pieces):
            state |= {f"trail.{index}.{name}": array for name, array in piece.state().items()}
        return state

    def restore(self, state: Arrays, inputs: Chunk) -> None:
        for piece in self.pieces:
            self._shared.steppers.remove(piece)
        self._anchor, self.pieces = state.get("trails.anchor"), []
        while (prefix := f"trail.{len(self.pieces)}.") + "gas.window" in state:
            own = {n.removeprefix(prefix): a for n, a in state.items() if n.startswith(prefix)}
            self._new_piece(window.smallest(self._head.gas.domain), inputs).restore(own)
