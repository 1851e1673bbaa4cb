"""Gives an object's mesh its masses, pins and material, and keeps its `Model` up to date."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from . import settings as names
from . import topology
from .body_mesh import HARD_PIN, BodyMesh
from .dressmaking import painting
from .dressmaking.rest_lengths import RestLengths
from .packing import build_model
from .patches import Partition
from .piecewise import side_by_side
from .settings import EARTH_GRAVITY, EDGES, LIMITS, PINS, SPRING, VERTICES
from .spring_families import INTERIOR_FAMILY, LIMIT_FAMILY, TETHER_FAMILY
from .strands.rods import Strands, find_roots, rigidity_factor
from .thickness import automatic_thickness
from .topology import NO_SPRINGS, Material

#: A soft pin's damping over its stiffness, in seconds.
PIN_DAMPING = 0.1
#: A solid's skin is as stiff as a layer this fraction of its size thick, which smooths its surface.
_SKIN = 0.05
_RIGID = 1e9
#: The share of the tearing strain that a weakness of 1 takes away.
_WEAKENING = 0.9
#: The largest bending rigidity, over the stiffness times an edge's length squared.
_MAX_RIGIDITY = 0.05
#: Cloth of this many points is solved as `fine` has it. In smaller cloth, the calls that that makes
#: for each substep would cost more than it saves.
_MIN_FINE_POINTS = 40_000
#: In `Body.changes`, while others in its group are in a longer pre-roll than its own.
WAITING = "waiting"


class Body(BodyMesh):
    """One object as point masses and constraints. `state.State` describes its rows.

    It depends only on the job and on `changes`. Among those, `WAITING` pins all of it.
    """

    def __init__(self, job: Job, first: Chunk, changes: Arrays | None = None) -> None:
        super().__init__(job, first, changes or {})
        mesh, settings = self.mesh, job.settings
        self.area = float(mesh.areas.sum())
        self.masses, spacing, thickness = side_by_side(
            len(mesh.edges),
            lambda: topology.vertex_masses(mesh, settings),
            lambda: mesh.spacing,
            lambda: self.thickness(settings),
        )
        self.mass = float(self.masses.sum())

        #: A shape in which neighbours have about their natural distances. Contact goes by it.
        self.reference_points = mesh.points
        if "welded_shape" in self.changes:
            self.reference_points = self.mean_at_points(self.changes["welded_shape"])
        #: In metres: the distance that it keeps from itself and from other bodies.
        self.self_thickness: float = settings["self_thickness"] or min(
            spacing / 3, 1.5 * (thickness or self._automatic_thickness)
        )

        self.pin_weights = pins = self._vertex_group(PINS, 0)
        #: How far each vertex may stray, over `limit_distance`; infinite with no limit group.
        self.limit_weights = limits = self._vertex_group(LIMITS, np.inf)
        self.pinned = (pins >= HARD_PIN) | (limits <= 0) | (WAITING in self.changes)
        if settings["topology"] == "strands" and PINS not in job.static and settings["pin_roots"]:
            self.pinned[find_roots(mesh)] = True
        self.inverse_masses = np.where(self.pinned, 0, 1 / self.masses)
        #: The vertices that a soft pin or a limit ties to a target, in the targets' order.
        self.soft_pinned = np.flatnonzero(~self.pinned & ((pins > 0) | (limits < np.inf)))
        #: The points that follow the animation: exactly, and then loosely.
        self.held = np.concatenate([np.flatnonzero(self.pinned), self.soft_pinned])
        soft = pins[self.soft_pinned]
        #: The stiffest soft pin's stiffness, over that of a pin of weight 0.5.
        self.max_pin_ratio = float(np.max(soft / (1 - soft), initial=0))

        #: The rows that the vertices take. The targets start there.
        self.vertex_rows = padded(self.count)
        self.target_rows = self.vertex_rows + np.arange(len(self.soft_pinned))
        self.partition = Partition(
            self.vertex_rows, padded(len(self.soft_pinned)), self._has_strands
        )
        self.orientation_start = self.partition.spare_start + padded(self.partition.spare_rows)
        self.strands = None
        if self._has_strands:
            bundle = self.groom.bundle if self.groom else 1
            self.strands = Strands(mesh, self.masses, self.pinned, self.orientation_start, bundle)
        self.rows = self.orientation_start + (self.strands.rows if self.strands else 0)

        #: What the rigidity is multiplied by at each point, if that is painted.
        self.bend_scales: np.ndarray | None = None
        #: The faces that enclose its volume. A solid's are capped where it has holes.
        self.enclosure = mesh
        self.material = self._build_material()
        self._rest_lengths: RestLengths | None = None
        #: The setting of that name, or 0 where it does not apply. Cloth must stretch to tear.
        self.max_stretch: float = 0.0
        if settings["integrator"] == "xpbd" and self.rips is None:
            self.max_stretch = settings["max_stretch"]
        #: Whether `fine.cloth` does its bending. Cloth that tears is built anew too often for that.
        self.is_fine: bool = (
            (settings["topology"], settings["integrator"]) == ("cloth", "xpbd")
            and self.count >= _MIN_FINE_POINTS
            and self.rips is None
            and self.material.hinges is not None
            and len(self.material.hinges.weights) > 0
        )
        self.model = build_model(self, settings)

    @cached_property
    def reference_lengths(self) -> np.ndarray:
        """The edges' lengths between the `reference_points`."""
        return replace(self.mesh, points=self.reference_points).distances(self.mesh.edges)

    @cached_property
    def strengths(self) -> np.ndarray:
        """For each point, the share of `tear_strain` at which it tears."""
        return 1 - _WEAKENING * self._vertex_group(names.WEAKNESS, 0)

    def _build_material(self) -> Material:
        mesh, name = self.mesh, self._job.settings["topology"]
        material = Material(NO_SPRINGS)
        if name in ("cloth", "solid") and len(mesh.edges):
            material = topology.sheet(mesh)
        elif name == "edges":
            material = topology.edges(mesh)
        elif name == "all_pairs":
            material = topology.all_pairs(mesh)
        if name == "solid":
            # Only here, since it loads the colliders' kernel.
            from . import jelly

            self.enclosure = jelly.enclosure(mesh)
            material = material._replace(interior=jelly.filling(mesh, self.enclosure))
        if self.seams:
            material = material._replace(interior=self.seams.springs(material.stretch))
        return self._painted(material) if name == "cloth" else material

    def _painted(self, material: Material) -> Material:
        settings, static = self._job.settings, self._job.static
        if names.STIFFNESS in static:
            weights = self._vertex_group(names.STIFFNESS, 0)
            material = painting.with_stiffness(material, weights, settings["stiffness_factor"])
        if names.BENDING in static and (plain := self.bending_stiffness(settings)):
            # Through the same formula, whose limit then holds for the painted parts too.
            length = settings["bend_length"] * settings["bend_factor"]
            ratio = self.bending_stiffness(settings | {"bend_length": length}) / plain
            self.bend_scales = ratio ** self._vertex_group(names.BENDING, 0)
            material = painting.with_bending(material, self.bend_scales)
        return material

    def update_model(self, settings: Values) -> None:
        """Give the families of springs the present values of their settings."""
        families, pins = self.model.families, settings["pin_strength"] ** 2
        factors = np.array(self.stiffness_factors(settings))
        families["stiffness"] = [*factors * settings["stiffness"], pins, 0, _RIGID]
        families["damping"] = [*factors * settings["damping"], pins * PIN_DAMPING, 0, 0]
        families["rest_scale"][LIMIT_FAMILY] = settings["limit_distance"]

    def update_rest_lengths(self, settings: Values, time: float) -> None:
        """Shorten the stitches and shrink the cloth, for a `time` in seconds from the start.

        Before a step, it must follow `update_model`.
        """
        families = self.model.families
        if self.seams and len(self.seams.open):
            implicit = settings["integrator"] == "xpbd"
            self.seams.shorten(self.model, INTERIOR_FAMILY, time, self.seam_thickness, implicit)
        is_cloth = settings["topology"] == "cloth"
        shrink = settings["shrink"] if is_cloth else 0.0
        if self._rest_lengths is None and (shrink or self.mesh.pattern):
            count = INTERIOR_FAMILY if is_cloth else INTERIOR_FAMILY + 1
            weights = self._vertex_group(names.SHRINK, 1)
            self._rest_lengths = RestLengths(
                self.model, count, self.enclosure, self.reference_points, weights
            )
        if self._rest_lengths:
            self._rest_lengths.update(shrink, time - float(self.changes.get("welded_at", 0)))
            scales = self._rest_lengths.scales
            families["rest_scale"][TETHER_FAMILY] = 1 if scales is None else scales.max()

    @property
    def seam_thickness(self) -> float:
        """How far apart contact holds the two sides of an open seam, in metres."""
        return self.self_thickness if self._job.settings["self_collision"] else 0.0

    @property
    def rest_scales(self) -> np.ndarray | None:
        """For each point, its rest lengths now over `mesh.lengths`. None if that is 1 for all."""
        return self._rest_lengths.scales if self._rest_lengths else None

    def thickness(self, settings: Values) -> float:
        """Return the distance that it keeps from colliders, in metres."""
        if settings["thickness"] or not settings["auto_thickness"]:
            return float(settings["thickness"])
        return self._automatic_thickness

    @cached_property
    def _automatic_thickness(self) -> float:
        # From the job, so that a weld or a rip does not change it.
        static = self._job.static
        return automatic_thickness(static[VERTICES], static[EDGES], self._linear)

    def stiffness_factors(self, settings: Values) -> list[float]:
        """Return what stiffness and damping are multiplied by, for each of `material.springs`."""
        if settings["topology"] != "solid":
            return [1, settings["shear"], 1]
        skin = _SKIN * float(np.cbrt(np.abs(self.enclosure.volumes).max()))
        return [skin, skin, 1]

    def bending_stiffness(self, settings: Values) -> float:
        """Return what the weights of hinges or joints are multiplied by."""
        if self.strands:
            return rigidity_factor(settings)
        density = self.mass / max(self.area, 1e-30)
        # Hinges that overpower the springs would crush their triangles sooner than bend.
        stretch = _MAX_RIGIDITY * settings["stiffness"] * self.stiffness_factors(settings)[0]
        rigidity = density * EARTH_GRAVITY * settings["bend_length"] ** 3
        return min(rigidity, stretch * self.mesh.spacing**2)

    def vertex_table(self, rows: int) -> np.ndarray:
        """Return a zeroed float32 table with a column for each vertex."""
        # Rows a power of two apart would all fall in the same few cache sets.
        return aligned(rows, self.vertex_rows | WIDTH)

    def springs_to_draw(self) -> np.ndarray:
        """Return the material's springs, or a strand's edges, as `settings.SPRING` records."""
        mesh = self._full_mesh
        drawn = self.material.springs[: INTERIOR_FAMILY + (not self.seams)]
        pairs = mesh.edges if self.strands else np.vstack([springs.pairs for springs in drawn])
        rows = np.empty(len(pairs), SPRING)
        (rows["x"], rows["y"]), rows["z"] = mesh.vertex_of_point[pairs.T], mesh.lengths(pairs)
        return rows
