"""Gives separate clouds of smoke windows of their own, and merges those that meet.

One window round two far chimneys, or round a slanted trail, would be nearly all empty air. Each
window is a whole gas with its own padding and steps, and is fed by its own sources. Windows may
overlap, and their volumes are added, so no seam shows. See docs/methods/window.md.
"""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk
from ...base.settings import Values
from ...cache.grids import Wind
from ..gas import tiling, window
from ..gas.fluid import Gas, GasParameters
from ..gas.layout import HEAT
from ..gas.mixed_wind import mixed_wind
from ..gas.occupancy import blocks_round, occupied_blocks
from ..gas.tiling import BLEND, Tile
from .feeders import FIXED, Feeders, is_among
from .parts import AnyPart, Twins
from .stepper import GasStepper, Shared

#: A trail is cut off when the sources have gone this many cells, and this many times their width.
_MIN_LENGTH, _LENGTH = 40, 4
#: No trail is cut off unless the whole domain is this many times as large as the window.
_ROOM = 8
#: Frames between two looks at whether a window should be divided.
_PERIOD = 4
#: It is, if the parts cost under this share of it: with clear air between them, and without.
_PARTED, _TORN = 0.75, 0.55
#: Two windows merge if one would cost under this share of both.
_MERGED = 0.9
#: Clouds that come within this many cells of each other meet.
_NEAR = 10
#: No cut goes through a feeder that is this many cells thick.
_THICK = 8
#: The most particles that are looked at to find where the smoke is.
_SAMPLE = 20_000


class Cloud(GasStepper):
    """Smoke in a further window. It obeys the same laws as the `head`."""

    def __init__(self, shared: Shared, gas: Gas, inputs: Chunk, head: GasStepper) -> None:
        super().__init__(shared, gas, inputs)
        self._head, self.twins = head, Twins(gas, self.parts)
        #: The head's parts that have twins, which are its own.
        self.originals = [part for part in head.parts if self.twins.has(part)]
        self.parts += [self.twins.of(part) for part in self.originals]

    def _gas_parameters(self, settings: Values, frame: float) -> GasParameters:
        return self._head._gas_parameters(settings, frame)

    def _min_step_rate(self) -> float:
        return self._head._min_step_rate()

    def own(self, part: AnyPart) -> AnyPart:
        return self.twins.of(part)


class Clouds:
    """The windows of a gas: the `head`, whose parts the solver made, and further `pieces`."""

    def __init__(self, shared: Shared, head: GasStepper) -> None:
        self._shared, self._head = shared, head
        self.pieces: list[Cloud] = []

    @property
    def windows(self) -> list[GasStepper]:
        return [*self.pieces, self._head]

    def gases(self) -> list[Gas]:
        return [each.gas for each in self.windows]

    def everywhere(self, part: AnyPart) -> list[AnyPart]:
        """Return one of the head's parts, after its twins."""
        return [each.own(part) for each in self.windows]

    def regroup(self, frame: int, inputs: Chunk) -> None:
        """Divide and merge the windows before a frame, and give each its sources."""
        for each in self.windows:
            each.keep_up(inputs)
        now = self._head.find_feeders(frame)
        has_strays = self._adopt(now)
        is_due = (frame - self._shared.job.first_frame) % _PERIOD == 0
        for each in self.windows:
            looks = is_due or (has_strays and each is self._head)
            self._divide(each, now.of(each.fed.keys), frame, inputs, looks)
        self._allot(now)
        if self.pieces:
            self._merge(now, frame)
            self._allot(now)

    def _allot(self, now: Feeders) -> None:
        for each in self.windows:
            others = now.keys[~is_among(now.keys, each.fed.keys)]
            for part in each.parts:
                part.allot(each.fed.keys, others, bool(self.pieces))

    def _adopt(self, now: Feeders) -> bool:
        """Give each new feeder to a window that it is in. Return whether any is in none."""
        for each in self.windows:
            each.fed = each.fed.of(now.keys)
        taken = np.sort(np.concatenate([each.fed.keys for each in self.windows]))
        if not len((new := now.where(~is_among(now.keys, taken))).keys):
            return False
        for each in sorted(self.windows, key=lambda each: each.is_trail):
            inside = tiling.holds(window.box_of(each.gas.domain), new.centres)
            inside &= (new.keys != FIXED) | (each is self._head)
            each.fed, new = each.fed.joined(new.where(inside)), new.where(~inside)
        self._head.fed = self._head.fed.joined(new)
        return len(new.keys) > 0

    def _divide(
        self, parent: GasStepper, now: Feeders, frame: int, inputs: Chunk, looks: bool
    ) -> None:
        """Cut off a trail that is long enough; else, if it `looks`, whatever saves enough."""
        cut = self._trail_cut(parent, now)
        if not (cut or looks) or not len(boxes := np.vstack([now.boxes, self._blocks(parent)])):
            return
        boxes = np.asfortranarray(boxes)  # As `tiling.tiles` would.
        if cut:
            regions = tiling.halves(tiling.EVERYWHERE, *cut)
            held = [(each, boxes[tiling.holds(each, boxes.mean(axis=1))]) for each in regions]
            found = [Tile(region, tiling.bounds(own)) for region, own in held if len(own)]
            if len(found) > 1:
                self._split(parent, found, now, frame, inputs, tears=True)
            return
        one = tiling.cost(tiling.bounds(boxes))
        if tiling.total_cost(found := tiling.tiles(boxes)) < _PARTED * one:
            self._split(parent, found, now, frame, inputs, tears=False)
            return
        # A plume flows through any cut, so only what travelling sources leave behind is torn.
        travel = np.abs(now.centres - parent.fed.centres)[now.keys != FIXED]
        if parent.is_trail or travel.max(initial=0) > tiling.GAP:
            whole = np.zeros(len(boxes), bool)
            thick = np.diff(now.boxes, axis=1).min(axis=(1, 2)) >= _THICK
            whole[: len(thick)] = thick | (now.keys == FIXED)
            if tiling.total_cost(found := tiling.tiles(boxes, whole)) < _TORN * one:
                self._split(parent, found, now, frame, inputs, tears=True)

    def _trail_cut(self, parent: GasStepper, now: Feeders) -> tuple[int, float] | None:
        """Return a plane behind a window's feeders, if they have all gone far enough.

        That pays even for a straight trail, which would else be stepped at the nozzle's pace.
        """
        domain = parent.gas.domain
        if not len(now.keys) or domain.cells * _ROOM > domain.whole.cells:
            return None
        early, late = tiling.bounds(parent.fed.boxes), tiling.bounds(now.boxes)
        gone = np.array([late[0] - early[1], early[0] - late[1]])
        backward, axis = map(int, np.unravel_index(gone.argmax(), gone.shape))
        length = max(_MIN_LENGTH, _LENGTH * min(late[1] - late[0]))
        if gone.max() < length:
            return None
        return axis, late[1, axis] + length / 2 if backward else late[0, axis] - length / 2

    def _blocks(self, parent: GasStepper) -> np.ndarray:
        """Return small boxes that cover what a window holds."""
        gas = parent.gas
        found = [occupied_blocks(gas.domain, gas.grid, gas.fields, parent.thresholds())]
        for part in parent.parts:
            if carriers := part.carriers():
                (positions, present), stride = carriers, 1 + len(carriers[1]) // _SAMPLE
                sample = positions[:, : len(present) : stride][:, present[::stride]]
                found.append(blocks_round(gas.domain, sample))
        return np.vstack(found)

    def _split(
        self,
        parent: GasStepper,
        found: list[Tile],
        now: Feeders,
        frame: int,
        inputs: Chunk,
        tears: bool,
    ) -> None:
        """Move all tiles but one to new windows. The parent keeps what only it can be fed by."""
        weights = np.where(now.keys == FIXED, len(now.keys), 1)
        kept = max(found, key=lambda tile: weights[tiling.holds(tile.region, now.centres)].sum())
        parent.is_torn |= tears
        fed = now if tears else parent.fed
        for tile in (tile for tile in found if tile is not kept):
            domain = window.fitted(parent.gas.domain, tile.box, window.padding(0), keep=False)
            self._shared.require_memory(domain, parent.gas.scalars, None)
            piece = Cloud(self._shared, parent.gas.copy_in(domain), inputs, self._head)
            piece.is_torn, piece.steps = parent.is_torn, parent.steps
            piece.fed = fed.where(tiling.holds(tile.region, now.centres))
            piece.settle(frame)
            _keep_share(piece.gas, tile.region)
            for part in piece.originals:
                parent.own(part).hand_over(piece.own(part), tile.region)
            self.pieces.append(piece)
        parent.fed = fed.where(tiling.holds(kept.region, now.centres))
        _keep_share(parent.gas, kept.region)

    def _merge(self, now: Feeders, frame: int) -> None:
        """Drop the pieces that have faded away, and merge windows while any two should."""
        boxes = {}
        for each in reversed(self.windows):
            box = window.union(each.occupied().box, each.needed(frame, frame + 1))
            if len(each.fed.keys):
                box = window.union(box, tiling.bounds(now.of(each.fed.keys).boxes))
            if box is not None:
                boxes[each] = box
            elif isinstance(each, Cloud):
                self._drop(each)
            else:
                each.is_torn = False
        while pair := _pair_to_merge(boxes):
            first, second = pair
            assert isinstance(second, Cloud)  # The head comes first.
            boxes[first] = tiling.bounds(np.array([boxes[first], boxes.pop(second)]))
            self._drop(second)
            first.absorb(second, boxes[first], frame)
            for part in second.originals:
                second.own(part).hand_over(first.own(part), tiling.EVERYWHERE)

    def _drop(self, piece: Cloud) -> None:
        self.pieces.remove(piece)
        self._shared.steppers.remove(piece)

    def wind(self) -> Wind:
        """Return the wind in the box round all windows but trails, which would make it coarse."""
        stirred = [each for each in self.windows if not each.is_trail]
        if len(stirred) > 1 and self._head.is_idle():
            stirred = [each for each in stirred if each is not self._head]
        if len(stirred) < 2:
            return (stirred or [self._head])[0].gas.wind()
        box = tiling.bounds(np.array([window.box_of(each.gas.domain) for each in stirred]))
        return mixed_wind([each.gas for each in reversed(self.windows)], box)

    def state(self) -> Arrays:
        return {
            f"cloud.{index}.{name}": array
            for index, piece in enumerate(self.pieces)
            for name, array in piece.state().items()
        }

    def restore(self, state: Arrays, inputs: Chunk) -> None:
        for piece in list(self.pieces):
            self._drop(piece)
        head = self._head.gas
        while (prefix := f"cloud.{len(self.pieces)}.") + "gas.window" in state:
            own = {n.removeprefix(prefix): a for n, a in state.items() if n.startswith(prefix)}
            gas = Gas(window.smallest(head.domain), scalars=head.scalars)
            self.pieces.append(Cloud(self._shared, gas, inputs, self._head))
            self.pieces[-1].restore(own)


def _keep_share(gas: Gas, region: np.ndarray) -> None:
    """Leave a gas only a region's share of what it carries."""
    box = window.box_of(gas.domain)
    # Each keeps the heat a way into the other, or its end would rise too slowly.
    gas.view(HEAT)[:] *= tiling.shares(region + np.array([[-BLEND], [BLEND]]), box)
    shares = tiling.shares(region, box)
    for row in range(HEAT + 1, len(gas.fields)):
        gas.view(row)[:] *= shares


def _pair_to_merge(held: dict[GasStepper, np.ndarray]) -> tuple[GasStepper, GasStepper] | None:
    """Return two windows, in their order, that have met or that would cost less as one."""
    if len(held) < 2:
        return None
    windows, boxes = list(held), np.array(list(held.values()))
    torn, trail = np.array([(each.is_torn, each.is_trail) for each in windows]).T
    steps = np.array([max(each.steps, 1) for each in windows])
    low, high = boxes[:, 0], boxes[:, 1]
    near = (np.maximum(low, low[:, None]) < np.minimum(high, high[:, None]) + _NEAR).all(axis=2)
    # Two that were torn apart always touch, so only their cost counts.
    meet = near & ~(torn & torn[:, None]) & ~(trail | trail[:, None])
    unions = np.stack([np.minimum(low, low[:, None]), np.maximum(high, high[:, None])], axis=2)
    apart = tiling.cost(boxes) * steps
    ratios = tiling.cost(unions) * np.maximum(steps, steps[:, None]) / (apart + apart[:, None])
    ratios[trail != trail[:, None]] = np.inf  # A trail slows down only once it is on its own.
    ratios[meet] = 0
    ratios[np.tril_indices(len(windows))] = np.inf
    first, second = np.unravel_index(ratios.argmin(), ratios.shape)
    return (windows[first], windows[second]) if ratios.min() < _MERGED else None
