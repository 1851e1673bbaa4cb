"""Raises the substep rate where cloth is seen to stretch for want of it.

`time_step` foresees the strain of an even sheet that hangs. It cannot know that a whole dress will
hang by two straps, whose few light vertices need far shorter substeps.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...geometry.arrays import spread
from .body import Body
from .member import Member
from .time_step import MAX_XPBD_RATE

#: All but this fraction of the edges should keep the strain that long substeps add under the next.
_OUTLIERS, _ALLOWED_STRAIN = 0.005, 0.12
#: With a `max_stretch` they should pass it by less than this fraction, down to the second figure.
_ALLOWED_OVER_MAX, _MIN_ALLOWED_STRAIN = 0.25, 0.005
_MAX_EDGES = 4096
#: Cloth that is forced long stretches at any rate. So the rate rises by this factor at most, or
#: further only while a second of animation takes no more than this many solves of edges.
_MAX_FACTOR, _CHEAP_WORK = 1.5, 4e7
#: In seconds: the least time in which a raised rate halves.
_HALF_LIFE = 0.2
#: Shorter substeps stiffen stretched cloth, which gives it energy. So h² falls in a frame by no
#: more than a factor 1 + this over the overload.
_MAX_STIFFENING = 2.5


class _Gauge:
    """Measures the strain of some of a body's edges."""

    def __init__(self, body: Body) -> None:
        self.body, springs = body, body.material.stretch
        free = np.flatnonzero(body.inverse_masses[springs.pairs].any(axis=1))
        chosen = free if len(free) <= _MAX_EDGES else np.sort(free[spread(_MAX_EDGES, len(free))])
        self._ends = np.ascontiguousarray(springs.pairs[chosen].T)
        self._lengths = np.maximum(body.mesh.lengths(self._ends.T), 1e-12)
        self._softness = springs.weights[chosen] * body.inverse_masses[self._ends].mean(axis=0)

    def overload(self, positions: np.ndarray, stiffness: float, h: float) -> float:
        """Return the strain that is due to substeps of `h` seconds, over what is allowed."""
        body, (a, b) = self.body, self._ends
        if not len(a):
            return 0.0
        edges = (positions.take(a, axis=0) - positions.take(b, axis=0))[:, :3]
        ratios = np.sqrt(np.einsum("ea,ea->e", edges, edges)) / self._lengths
        if (scales := body.rest_scales) is not None:
            ratios /= np.maximum(scales[a], scales[b])
        # One pass of XPBD adds h²/m to a spring's compliance. This is that over its own.
        added = self._softness * (stiffness * h * h)
        overloads = (ratios - 1) * added / ((1 + added) * _ALLOWED_STRAIN)
        if limit := body.max_stretch:
            allowed = max(_ALLOWED_OVER_MAX * limit, _MIN_ALLOWED_STRAIN)
            overloads = np.maximum(overloads, (ratios - 1 - limit) / allowed)
        rank = len(a) - 1 - int(_OUTLIERS * len(a))
        return max(float(np.partition(overloads, rank)[rank]), 0.0)


class RateControl:
    """Corrects a group's substep rate from frame to frame."""

    def __init__(self, members: list[Member], fps: float) -> None:
        self._members, self._fps = members, fps
        self._gauges: dict[int, _Gauge] = {}
        #: Substeps a second: those of the last frame, and what strain asked for then, if anything.
        self._last = self._raised = 0.0

    def corrected(self, foreseen: float, for_contact: float, settings: list[Values]) -> float:
        """Return the next frame's rate, given those that the springs and the contacts ask for."""
        rate, last = max(foreseen, for_contact), self._last
        overload = self._overload(settings) if last else 0.0
        if overload > 1 or self._raised:
            edges = sum(len(member.body.mesh.edges) for member in self._members)
            most = min(max(_MAX_FACTOR * foreseen, _CHEAP_WORK / edges), MAX_XPBD_RATE)
            fading = self._raised * 0.5 ** (1 / (_HALF_LIFE * self._fps))
            raised = min(max(last * math.sqrt(overload), fading), most)
            self._raised = raised if raised > rate or overload > 1 else 0.0
            rate = max(rate, raised)
        if overload > 1:
            rate = max(min(rate, last * math.sqrt(1 + _MAX_STIFFENING / overload)), foreseen)
        self._last = rate
        return rate

    @property
    def is_raised(self) -> bool:
        """Whether strain asked for more substeps than were foreseen, for the latest frame."""
        return self._raised > 0

    def _overload(self, settings: list[Values]) -> float:
        worst = 0.0
        for i, (member, own) in enumerate(zip(self._members, settings, strict=True)):
            if member.implicit and own["topology"] == "cloth":
                if i not in self._gauges or self._gauges[i].body is not member.body:
                    self._gauges[i] = _Gauge(member.body)
                args = member.state.positions, own["stiffness"], 1 / self._last
                worst = max(worst, self._gauges[i].overload(*args))
        return worst

    def state(self) -> Arrays:
        return {"rates": np.array([self._last, self._raised])}

    def restore(self, state: Arrays) -> None:
        self._last, self._raised = state["rates"].tolist()
