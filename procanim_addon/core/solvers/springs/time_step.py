"""Chooses the substep's length from the stiffness, the damping and the speed."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.errors import InputError
from ...base.settings import Values
from .body import PIN_DAMPING, Body
from .settings import EARTH_GRAVITY

if TYPE_CHECKING:
    from .fine.cloth import FineCloth

#: The strain that too few XPBD substeps may add at the top of a hanging part. It is less with pins,
#: since a few springs may then bear all the weight.
_EXTRA_STRAIN, _EXTRA_STRAIN_PINNED = 0.045, 0.025
#: With a `max_stretch` it is at most this fraction of that, down to the second figure.
_EXTRA_OVER_MAX, _MIN_EXTRA_STRAIN = 0.25, 0.005
#: Nor may it be over this share of the strain at which cloth tears.
_EXTRA_OVER_TEAR = 0.1
#: With more hinges than this they are most of the cost, and their forces are reused twice as long.
#: That softens those across quads, and a sheet droops about an eighth more.
_MANY_HINGES = 30_000
_MAX_BEND_INTERVAL = 8
#: Substeps a second.
_MIN_RATE, MAX_XPBD_RATE, _MAX_EXPLICIT_RATE = 240, 12_000, 2_000_000
#: Constraints solved for a second of animation: this many cost next to nothing, and buy accuracy.
_CHEAP_WORK = 1e7
#: And this many take minutes.
_MAX_WORK = 5e10


class Interval(NamedTuple):
    """The time that one step covers."""

    frame: int
    start: float  # As fractions of that frame.
    end: float
    substeps: int
    h: float  # A substep's length, in seconds.

    @property
    def middle(self) -> float:
        """The frame, with its fraction, halfway through."""
        return self.frame + (self.start + self.end) / 2


class Rates(NamedTuple):
    """The substeps a second that a body needs."""

    plain: float
    with_yarns: float  # Lower, if it has yarns to make up the difference (see `fine.yarns`).


def bulk_modulus(settings: Values) -> float:
    """Return a solid's bulk modulus in Pa, or else 0. XPBD can afford a far higher one."""
    if settings["topology"] != "solid":
        return 0
    return settings["stiffness"] * (1000 if settings["integrator"] == "xpbd" else 50)


class SubstepEstimator:
    """Bounds a body's natural frequencies, for a bake that lasts `seconds`.

    By Gershgorin's theorem, no squared angular frequency (ω²) is above twice the sum of a vertex's
    stiffnesses over its mass. Those bounds are kept for each vertex, at a stiffness of 1.
    """

    def __init__(self, body: Body, seconds: float, fine: FineCloth | None = None) -> None:
        self._body, self._seconds, self._fine = body, max(seconds, 1.0), fine
        mesh, material, w = body.mesh, body.material, body.inverse_masses
        self._spring_bounds = [
            2 * w * mesh.sum_at_points(s.pairs, s.weights) for s in material.springs
        ]
        self._bend_bounds = np.zeros(1)
        if hinges := material.hinges:
            weights = 6 * hinges.weights / hinges.heights**2
            self._bend_bounds = w * mesh.sum_at_points(hinges.corners, weights)
        if body.strands:
            stretch = 2 * w * mesh.sum_at_points(mesh.edges, 1 / mesh.lengths(mesh.edges))
            self._spring_bounds[0] = stretch + body.strands.shear_bounds.max()
            self._bend_bounds = body.strands.bend_bounds
        typical = self._bend_bounds
        if body.bend_scales is not None:
            # The stiffest painted part, however small, must be resolved.
            typical = typical * (body.bend_scales.max() / body.bend_scales)
        bendable = typical[typical > 0]
        self._median_bend_bound = float(np.median(bendable)) if len(bendable) else 0.0
        self._area_per_mass = body.area / body.mass
        #: A substep's cost, in springs.
        self._work = sum(len(s.pairs) for s in material.springs) + 2 * len(mesh.edges) + 500

        # Each spring of a hanging chain of N is stretched by about N g h² too far.
        by_part = np.argsort(mesh.parts, kind="stable")
        firsts = np.flatnonzero(np.diff(mesh.parts[by_part], prepend=-1))
        axes = mesh.points.T.take(by_part, axis=1)
        sizes = np.maximum.reduceat(axes, firsts, 1) - np.minimum.reduceat(axes, firsts, 1)
        #: N over a spring's length, for the largest part: the strain, over g h².
        self._chain_strain = float(sizes.max()) / mesh.spacing**2
        #: The latest `Body.stiffness_factors`, and the bound that they gave.
        self._factors: list[float] = []
        self._bound = 0.0

    def bend_interval(self, settings: Values, h: float) -> int:
        """Return for how many substeps the hinges' forces can be reused: bending is soft."""
        if self._fine:  # Its model has no hinges.
            return MAX_XPBD_RATE
        hinges = self._body.material.hinges
        max_phase = 3 if hinges and len(hinges.weights) > _MANY_HINGES else 1.5
        substeps = max_phase / max(self._bend_frequency(settings) * h, 1e-9)
        return int(min(max(substeps, 1), _MAX_BEND_INTERVAL, 1 + 0.004 / h))

    def rate(self, settings: Values, speed: float, gust: float = 0.0) -> Rates:
        """Return substeps a second, if velocities differ by `speed` and a gas adds `gust` m/s."""
        courant_rate = 2 * speed / self._body.mesh.spacing
        if settings["integrator"] == "xpbd":
            return self._xpbd_rate(settings, courant_rate, gust)
        rate = self._explicit_rate(settings, courant_rate)
        return Rates(rate, rate)

    def _spring_bound(self, settings: Values) -> float:
        """Return the springs' largest ω² at a stiffness of 1."""
        if (factors := self._body.stiffness_factors(settings)) != self._factors:
            pairs = zip(self._spring_bounds, factors, strict=True)
            self._factors, self._bound = factors, float(np.max(sum(b * f for b, f in pairs)))
        return self._bound

    def _bend_frequency(self, settings: Values) -> float:
        """Return a typical vertex's fastest bending, in rad/s."""
        return math.sqrt(self._median_bend_bound * self._body.bending_stiffness(settings))

    def _xpbd_rate(self, settings: Values, courant_rate: float, gust: float) -> Rates:
        """Return a substep rate at which XPBD does not go soft. It is stable at any rate."""
        body = self._body
        stretching = math.sqrt(self._spring_bound(settings) * settings["stiffness"])
        bending = self._bend_frequency(settings)
        # A sheet in the wind streams, so it takes about a tenth of the wind's pressure.
        pressure = 0.05 * settings["air_density"] * (math.hypot(*settings["wind"]) + gust) ** 2
        acceleration = (pressure + abs(settings["pressure"])) * self._area_per_mass
        acceleration += max(math.hypot(*settings["gravity"]), EARTH_GRAVITY)
        strain = _EXTRA_STRAIN_PINNED if body.pinned.any() else _EXTRA_STRAIN
        if body.max_stretch:  # At its limit, the softest spring is rigid.
            strain = min(strain, max(_EXTRA_OVER_MAX * body.max_stretch, _MIN_EXTRA_STRAIN))
            stretching = math.inf
        if body.rips and settings["tear_strain"]:
            weakest = settings["tear_strain"] * float(body.strengths.min())
            strain = min(strain, max(_EXTRA_OVER_TEAR * weakest, _MIN_EXTRA_STRAIN))
        for_stretch = min(math.sqrt(self._chain_strain * acceleration / strain), 2 * stretching)
        for_bending = min(bending * (2 if body.strands else 0.7), MAX_XPBD_RATE / 2)
        needed = min(max(for_stretch, courant_rate, for_bending), MAX_XPBD_RATE)
        cheap = min(_CHEAP_WORK / self._work, 400 * max(stretching, bending))
        plain = max(needed, cheap, _MIN_RATE)
        if not self._fine:
            return Rates(plain, plain)
        least = max(min(self._fine.rate_for_bending(settings), MAX_XPBD_RATE / 2), cheap, _MIN_RATE)
        return Rates(max(plain, least), max(self._fine.rate_with_yarns(settings, plain), least))

    def _explicit_rate(self, settings: Values, courant_rate: float) -> float:
        """Return enough substeps to be stable, or refuse if that would take too long."""
        body, stiffness, damping = self._body, settings["stiffness"], settings["damping"]
        springs = self._spring_bound(settings) * (1 + bulk_modulus(settings) / stiffness)
        bending = float(self._bend_bounds.max()) * body.bending_stiffness(settings)
        pins = body.max_pin_ratio * settings["pin_strength"] ** 2
        omega_squared = springs * stiffness + bending + pins
        decay_rate = springs * damping + bending * settings["bend_damping"] + PIN_DAMPING * pins
        decay_rate += settings["drag"] / body.mass
        needed = max(math.sqrt(omega_squared) + decay_rate, courant_rate, _MIN_RATE)

        # These two add energy to every vibration. Damping must take that, or it must stay small.
        damping_time = damping / stiffness
        if bending:
            damping_time = min(damping_time, settings["bend_damping"])
        damping_time = max(damping_time, 1e-30)
        if settings["integrator"] == "euler":
            needed = max(needed, min(2 / damping_time, omega_squared * self._seconds * 5))
        elif settings["integrator"] == "midpoint":
            cubed = min(omega_squared / damping_time, omega_squared**2 * self._seconds)
            needed = max(needed, cubed ** (1 / 3))

        if needed > _MAX_EXPLICIT_RATE or needed * self._work > _MAX_WORK:
            raise InputError(
                f"{settings['integrator']} would need {needed:,.0f} steps a second for springs "
                "this stiff or damped. Set integrator to xpbd, or lower stiffness."
            )
        return max(needed, min(_CHEAP_WORK / self._work, 400 * math.sqrt(omega_squared)))
