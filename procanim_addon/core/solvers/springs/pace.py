"""Chooses the steps from the stiffness, the damping and the speed."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import InputError
from ...base.settings import Values
from .body import Body
from .strands import EARTH

#: The stretch that too few XPBD steps may add at the top of a hanging part, as a share. It is less
#: with pins, since a few springs may then bear all the weight.
_EXTRA_STRETCH, _EXTRA_STRETCH_PINNED = 0.045, 0.025
#: With more hinges than this they are most of the cost, and their forces are held twice as long.
#: That softens those across quads, and a sheet droops about an eighth more.
_MANY_HINGES = 30_000
#: Steps a second.
_FEWEST, _MOST_IMPLICIT, _MOST_EXPLICIT = 240, 12_000, 2_000_000
#: Constraints solved a second of animation: this many cost next to nothing, and buy accuracy.
_CHEAP = 1e7
#: And this many take minutes.
_TOO_DEAR = 5e10
_LONGEST_STRIDE = 8


class Pace:
    def __init__(self, body: Body, seconds: float) -> None:
        self._body, self._seconds, mesh = body, max(seconds, 1.0), body.mesh
        # By Gershgorin's theorem no vibration is faster than twice a point's springs over its mass.
        self._sums = [2 * body.ease * mesh.summed(s.pairs, s.weights) for s in body.springs]
        self._folding = np.zeros(1)
        if body.hinges:
            hinges = body.hinges
            self._folding = body.ease * mesh.summed(
                hinges.corners, 6 * hinges.weights / hinges.heights**2
            )
        if body.strands:
            lengths = mesh.lengths(mesh.edges)
            self._sums[0] = 2 * body.ease * mesh.summed(mesh.edges, 1 / lengths)
            self._sums[0] += body.strands.shearing.max()
            self._folding = body.strands.bending
        free = self._folding[self._folding > 0]
        self._usual_folding = float(np.median(free)) if len(free) else 0.0
        self._area_a_mass = body.area / body.mass
        self._work = sum(len(s.pairs) for s in body.springs) + 2 * len(mesh.edges) + 500

        # Each spring of a hanging chain of N is stretched by about N g h² too far.
        corners = np.full((2, mesh.parts.max() + 1, 3), np.inf)
        np.minimum.at(corners[0], mesh.parts, mesh.points)
        np.minimum.at(corners[1], mesh.parts, -mesh.points)
        self._chain = float((-corners.sum(axis=0)).max()) / mesh.spacing**2

    def _squared_rate(self, settings: Values) -> float:
        """Of the fastest vibration, at a stiffness of 1."""
        shares = self._body.shares(settings)
        return float(np.max(sum(s * share for s, share in zip(self._sums, shares, strict=True))))

    def bend_stride(self, settings: Values, h: float) -> int:
        """Bending is far softer than stretch, so its forces can often be held for some steps."""
        hinges = self._body.hinges
        turn = 3 if hinges and len(hinges.weights) > _MANY_HINGES else 1.5
        rate = math.sqrt(self._usual_folding * self._body.bending(settings))
        return int(min(max(turn / max(rate * h, 1e-9), 1), _LONGEST_STRIDE, 1 + 0.004 / h))

    def rate(self, settings: Values, speed: float, gust: float = 0.0) -> float:
        """Steps a second, where the points' velocities differ by `speed` and a gas adds `gust`."""
        body, springs = self._body, self._squared_rate(settings)
        bending, pins = body.bending(settings), body.tightest * settings["pin_strength"] ** 2
        hurry = 2 * speed / body.mesh.spacing
        stretching = math.sqrt(springs * settings["stiffness"])
        if settings["integrator"] == "xpbd":
            # A sheet in the wind streams, so it takes about a tenth of the wind's pressure.
            push = 0.05 * settings["air_density"] * (math.hypot(*settings["wind"]) + gust) ** 2
            pull = (push + abs(settings["pressure"])) * self._area_a_mass
            pull += max(math.hypot(*settings["gravity"]), EARTH)
            extra = _EXTRA_STRETCH_PINNED if body.held.any() else _EXTRA_STRETCH
            needed = min(math.sqrt(self._chain * pull / extra), 2 * stretching)
            folding = math.sqrt(self._usual_folding * bending)
            wanted = max(
                needed, hurry, min(folding * (2 if body.strands else 0.7), _MOST_IMPLICIT / 2)
            )
            cheap = min(_CHEAP / self._work, 400 * max(stretching, folding))
            return max(min(wanted, _MOST_IMPLICIT), cheap, _FEWEST)

        folding = float(self._folding.max()) * bending
        springs *= 1 + self.bulk(settings) / settings["stiffness"]
        stiff = springs * settings["stiffness"] + folding + pins
        damped = springs * settings["damping"] + folding * settings["bend_damping"] + 0.1 * pins
        damped += settings["drag"] / body.mass
        needed = max(math.sqrt(stiff) + damped, hurry, _FEWEST)
        # These two feed every vibration a little. Damping must take that, or it must stay small.
        calm = settings["damping"] / settings["stiffness"]
        calm = max(min(calm, settings["bend_damping"]) if folding else calm, 1e-30)
        if settings["integrator"] == "euler":
            needed = max(needed, min(2 / calm, stiff * self._seconds * 5))
        elif settings["integrator"] == "midpoint":
            needed = max(needed, min(stiff / calm, stiff**2 * self._seconds) ** (1 / 3))
        if needed > _MOST_EXPLICIT or needed * self._work > _TOO_DEAR:
            raise InputError(
                f"{settings['integrator']} would need {needed:,.0f} steps a second for springs "
                "this stiff or damped. Set integrator to xpbd, or lower stiffness."
            )
        cheap = _CHEAP / self._work
        return max(needed, min(cheap, 400 * math.sqrt(stiff)))

    def bulk(self, settings: Values) -> float:
        """The bulk modulus, in Pa. XPBD can afford a far higher one."""
        if settings["topology"] != "solid":
            return 0
        return settings["stiffness"] * (1000 if settings["integrator"] == "xpbd" else 50)
