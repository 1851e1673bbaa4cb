"""Holds a fine cloth's bending and yarns, and says how many substeps it needs with them."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from ....base.settings import Values
from .. import model
from ..body import Body
from ..piecewise import side_by_side
from ..spring_families import SHEAR_FAMILY, STRETCH_FAMILY
from ..state import State
from ..topology import Hinges
from . import yarns
from .quadratic_bending import build_bending, find_stiffness, largest_spring, update_rest_forces
from .rounds import PRELUDE, Prelude
from .tracing import trace

#: With yarns, a substep may be this many times as long. Beyond that they bear too little tension.
_MAX_LENGTHENING = 2.6
#: Shear springs are stiffened instead, by taking at most this fraction off their compliance.
_MAX_SHEAR_COMPENSATION = 0.9
#: Cloth is soft where a yarn ends, so they must have this many edges on average.
_MIN_MEAN_EDGES = 12
#: Yarns bear no more tension than goes with about the first strain, so they are not used for a
#: frame that starts beyond it. One that ends beyond the second is solved again without them.
_MAX_STARTING_STRAIN, _MAX_FINAL_STRAIN = 0.12, 0.25
#: This fraction of the edges is let off.
_OUTLIERS = 1e-4


class FineCloth:
    """What a body that `is_fine` has beside its model. None of it outlasts a step."""

    def __init__(self, body: Body) -> None:
        self._body, material = body, body.material
        hinges = cast(Hinges, material.hinges)
        stiffness = find_stiffness(body.mesh, hinges, body.masses, body.bend_scales)
        self._yarns = yarns.no_yarns()
        #: For each edge, its column in the yarns and in the model's springs.
        self._columns = self._spring_columns = np.zeros(0, int)
        self._lengths_are_natural = False
        self._max_bend_spring: float
        self._max_bend_spring, bending, _ = side_by_side(
            body.count,
            lambda: largest_spring(stiffness, body.masses),
            lambda: build_bending(stiffness, body.inverse_masses),
            self._add_yarns,
        )
        rest, step = body.model, np.zeros(1, PRELUDE)
        #: What `prepare` returns, without yarns and with them. It refills the same arrays.
        self._plain = rest, Prelude(bending, self._yarns, rest.patches, rest.families[:0], step)
        self._with_yarns = _without_stretch(*self._plain)
        #: What a typical shear spring's compliance gains from XPBD, over its own, at k h² = 1.
        self._shear_softness = 0.0
        if len(material.shear.pairs):
            inverse_masses = (1 / body.masses)[material.shear.pairs.T].mean(axis=0)
            self._shear_softness = float(np.median(material.shear.weights * inverse_masses))

    def _add_yarns(self) -> None:
        body, stretch = self._body, self._body.material.stretch
        if not _suits_yarns(body):
            return
        traced = trace(body.reference_points, stretch.pairs)
        count = len(traced.colours)
        if len(traced.ends) < _MIN_MEAN_EDGES * count or traced.colours.max() >= yarns.MAX_COLOURS:
            return
        self._yarns, self._columns = yarns.build_yarns(traced, stretch.pairs, body.partition.count)
        edges = traced.ends // 2
        self._yarns.links.data[yarns.WEIGHT, self._columns] = stretch.weights[edges]
        self._spring_columns = _stretch_columns(body, stretch.pairs[edges])

    def rate_for_bending(self, settings: Values) -> float:
        """Return the substeps a second below which its bending goes soft."""
        return math.sqrt(self._body.bending_stiffness(settings) / self._max_bend_spring)

    def rate_with_yarns(self, settings: Values, plain: float) -> float:
        """Return the lowest rate at which it can be as stiff as at the `plain` one."""
        if not len(self._columns):
            return plain
        rate = plain / _MAX_LENGTHENING
        if softness := self._shear_softness * settings["stiffness"] * settings["shear"]:
            rate = max(rate, (plain**-2 + _MAX_SHEAR_COMPENSATION / softness) ** -0.5)
        return rate

    def is_taut(self, state: State, at_end: bool) -> bool:
        """Return whether it is too stretched for yarns, at a frame's start or at its end."""
        if not len(self._columns):
            return False
        self._copy_rest_lengths()
        ratio = 1 + (_MAX_FINAL_STRAIN if at_end else _MAX_STARTING_STRAIN)
        count = yarns.count_stretched(self._yarns, state.positions, ratio)
        return count > _OUTLIERS * len(self._columns)

    def prepare(
        self, state: State, settings: Values, h: float, plain_h: float
    ) -> tuple[model.Model, Prelude]:
        """Return the model for a step, and what to solve before each of its substeps.

        Yarns make the cloth as stiff as with substeps of `plain_h` seconds, unless that is 0.
        """
        body, stiffness, uses_yarns = self._body, settings["stiffness"], 0 < plain_h < h
        uses_yarns = uses_yarns and len(self._columns) > 0
        rest, prelude = self._with_yarns if uses_yarns else self._plain
        step, families = prelude.step[0], prelude.families
        step["bend_spring"] = min(body.bending_stiffness(settings) * h * h, self._max_bend_spring)
        step["colours"] = len(self._yarns.shares) * uses_yarns
        if uses_yarns:
            self._copy_rest_lengths()
            step["response"] = response = (stiffness * h + settings["damping"]) * h
            step["damper_share"] = share = settings["damping"] * h / response
            step["added_compliance"] = (plain_h / h) ** 2 * (1 - share)
            families[:] = rest.families[: len(families)]
            lost = self._shear_softness * stiffness * settings["shear"] * (h**2 - plain_h**2)
            families["stiffness"][SHEAR_FAMILY] /= 1 - min(lost, _MAX_SHEAR_COMPENSATION)
        update_rest_forces(prelude.bending, state.positions)
        return rest, prelude

    def _copy_rest_lengths(self) -> None:
        """Give the yarns the springs' rest lengths, which shrinking changes."""
        are_natural = self._body.rest_scales is None
        if not (are_natural and self._lengths_are_natural):
            lengths = self._body.model.springs.data[model.REST_LENGTH, self._spring_columns]
            self._yarns.links.data[yarns.REST_LENGTH, self._columns] = lengths
        self._lengths_are_natural = are_natural


def _without_stretch(whole: model.Model, prelude: Prelude) -> tuple[model.Model, Prelude]:
    """Return a model and a prelude that leave stretch to the yarns, and shear to the prelude."""
    early, late = whole.patches.copy(), whole.patches.copy()
    early["springs"][:, STRETCH_FAMILY] = early["springs"][:, SHEAR_FAMILY]
    late["springs"][:, : SHEAR_FAMILY + 1] = late["springs"][:, SHEAR_FAMILY + 1, None]
    families = whole.families[: SHEAR_FAMILY + 1].copy()
    return whole._replace(patches=late), prelude._replace(patches=early, families=families)


def _suits_yarns(body: Body) -> bool:
    """Return whether only its stretch springs need short substeps, and share the load widely."""
    if body.max_stretch or (body.seams and len(body.seams.open)) or body.pinned.all():
        return False
    # The few edges at a lone pin bear far more tension than yarns can.
    holding = np.not_equal(*body.pinned[body.mesh.edges.T]).sum()
    return not 0 < holding < math.sqrt(body.count) / 2


def _stretch_columns(body: Body, pairs: np.ndarray) -> np.ndarray:
    """Return a column of the model's springs for each of some stretch springs."""
    ranges = body.model.patches["springs"][:, STRETCH_FAMILY : STRETCH_FAMILY + 2]
    columns = np.concatenate([np.arange(*each) for each in ranges])
    ends = body.model.springs.indices[:, columns]
    real = ends[0] < body.count
    keys = body.mesh.pair_keys(ends[:, real].T)
    order = np.argsort(keys, kind="stable")
    return columns[real][order[np.searchsorted(keys[order], body.mesh.pair_keys(pairs))]]
