"""Builds what does not change during a bake from a job: masses, pins and the `Model`."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from . import painting, topology
from . import settings as names
from .batches import concatenate, empty_batch, offsets
from .bending import build_fans
from .mesh import Mesh, Pattern, Pose, weld
from .model import FAMILY, Batch, Model, Springs
from .patches import Partition
from .rest_lengths import RestLengths
from .rip_format import CUTS, can_tear
from .settings import EDGES, LIMITS, MATRIX, PINS, SPRING, TRIANGLES, VERTICES
from .spring_families import FAMILY_COUNT, LIMIT_FAMILY, STRETCH_FAMILY, TETHER_FAMILY, SpringPacker
from .strand_decimation import decimate
from .strand_runs import guides_wanted
from .strands import EARTH_GRAVITY, Strands, find_roots, rigidity_factor
from .surface import build_surface
from .thickness import automatic_thickness
from .topology import NO_SPRINGS, Hinges, Material, SpringSet

if TYPE_CHECKING:
    from .groom import Groom
    from .sewing import Seams
    from .splitting import Rips

#: A pin of at least this weight follows the animation exactly.
_HARD_PIN = 0.999
#: A soft pin's damping over its stiffness, in seconds.
PIN_DAMPING = 0.1
#: A solid's skin is as stiff as a layer this fraction of its size thick, which smooths its surface.
_SKIN = 0.05
_RIGID = 1e9
#: The share of the tearing strain that a weakness of 1 takes away.
_WEAKENING = 0.9
#: The family of `Material.interior`, in which cloth has its open stitches.
_INTERIOR_FAMILY = 2
#: The largest bending rigidity, over the stiffness times an edge's length squared.
_MAX_RIGIDITY = 0.05
#: In `Body.changes`, while others in its group are in a longer pre-roll than its own.
WAITING = "waiting"


class Body:
    """One object as point masses and constraints. `state.State` describes its rows.

    It depends only on the job and on `changes`, which say what has happened to its topology during
    the bake. Sewing gives `welded` (see `Seams`), `welded_at` in seconds, and `welded_shape`, which
    has each vertex's position then. Tearing gives its cuts (see `splitting`). `WAITING` pins all.
    """

    def __init__(self, job: Job, first: Chunk, changes: Arrays | None = None) -> None:
        self._job, settings = job, job.settings
        self.changes = changes or {}
        self._linear = first.arrays[MATRIX][0, :3, :3]
        #: The hair that guides carry, if only those are simulated.
        self.groom: Groom | None = None
        self._full_mesh = self._read_mesh(first.arrays[MATRIX][0])
        self.seams = self._find_seams(self._full_mesh)
        if self.seams:
            self._full_mesh = self.seams.mesh
        #: Whether no stitch is left to weld.
        self.sewing_done = not (self.seams and len(self.seams.open))
        #: How its rips have split the mesh, if it can tear.
        self.rips: Rips | None = None
        if can_tear(job, first) or CUTS in self.changes:
            from . import splitting

            self.rips = splitting.Rips(job, self._full_mesh, self.changes)
            self._full_mesh = self.rips.mesh
        #: The artist's vertices that ride on a decimated strand, if any.
        self.embedded = None
        self.mesh = self._full_mesh
        has_strands = settings["topology"] == "strands" and len(self.mesh.edges) > 0
        if has_strands and not self.groom:
            pinned = self._vertex_group(PINS, 0) >= _HARD_PIN
            self.mesh, self.embedded = decimate(self.mesh, settings["hold"], pinned)
        mesh = self.mesh
        self.count, self.masses = len(mesh.points), topology.vertex_masses(mesh, settings)
        self.mass, self.area = float(self.masses.sum()), float(mesh.areas.sum())

        #: A shape in which neighbours have about their natural distances. Contact goes by it.
        self.reference_points = mesh.points
        if "welded_shape" in self.changes:
            self.reference_points = self.mean_at_points(self.changes["welded_shape"])
        #: In metres: the distance that it keeps from itself and from other bodies.
        self.self_thickness: float = settings["self_thickness"] or min(
            mesh.spacing / 3, 1.5 * (self.thickness(settings) or self._automatic_thickness)
        )

        self._pin_weights = pins = self._vertex_group(PINS, 0)
        #: How far each vertex may stray, over `limit_distance`; infinite with no limit group.
        self.limit_weights = limits = self._vertex_group(LIMITS, np.inf)
        self.pinned = (pins >= _HARD_PIN) | (limits <= 0) | (WAITING in self.changes)
        if settings["topology"] == "strands" and PINS not in job.static and settings["pin_roots"]:
            self.pinned[find_roots(mesh)] = True
        self.inverse_masses = np.where(self.pinned, 0, 1 / self.masses)
        #: The vertices that a soft pin or a limit ties to a target, in the targets' order.
        self.soft_pinned = np.flatnonzero(~self.pinned & ((pins > 0) | (limits < np.inf)))
        soft = pins[self.soft_pinned]
        #: The stiffest soft pin's stiffness, over that of a pin of weight 0.5.
        self.max_pin_ratio = float(np.max(soft / (1 - soft), initial=0))

        #: The rows that the vertices take. The targets start there.
        self.vertex_rows = padded(self.count)
        self.target_rows = self.vertex_rows + np.arange(len(self.soft_pinned))
        self.partition = Partition(self.vertex_rows, padded(len(self.soft_pinned)))
        self.orientation_start = self.partition.spare_start + padded(self.partition.spare_rows)
        self.strands = None
        if has_strands:
            bundle = self.groom.bundle if self.groom else 1
            self.strands = Strands(mesh, self.masses, self.pinned, self.orientation_start, bundle)
        self.rows = self.orientation_start + (self.strands.rows if self.strands else 0)

        #: What the rigidity is multiplied by at each point, if that is painted.
        self.bend_scales: np.ndarray | None = None
        #: The faces that enclose its volume. A solid's are capped where it has holes.
        self.enclosure = mesh
        self.material = self._build_material()
        self._rest_lengths: RestLengths | None = None
        families = np.zeros(FAMILY_COUNT, FAMILY)
        families["rest_scale"] = 1
        families["unilateral"][LIMIT_FAMILY] = families["is_limit"][LIMIT_FAMILY] = 1
        families["unilateral"][_INTERIOR_FAMILY] = self.seams is not None
        #: The setting of that name, or 0 where it does not apply. Cloth must stretch to tear.
        self.max_stretch: float = 0.0
        if settings["max_stretch"] and settings["integrator"] == "xpbd" and self.rips is None:
            self.max_stretch = settings["max_stretch"]
            families["max_ratio"][[STRETCH_FAMILY, TETHER_FAMILY]] = 1 + self.max_stretch
        # Before the springs, which may give more vertices to the seams.
        hinges = self._pack_hinges(self.material.hinges)
        self.model = Model(
            patches=self.partition.records,
            families=families,
            springs=self._pack_springs(),
            hinges=hinges,
            rods=self.strands.rods if self.strands else empty_batch(),
            joints=self.strands.joints if self.strands else empty_batch(),
            surface=build_surface(self.enclosure, self.vertex_rows),
        )

    def _read_mesh(self, matrix: np.ndarray) -> Mesh:
        """Weld the job's mesh, on the world's axes and about its own centre."""
        static, linear = self._job.static, matrix[:3, :3]
        points = static[VERTICES].astype(float) @ linear.T
        #: What all positions are measured from, so that float32 suffices anywhere.
        self.origin = points.mean(axis=0) + matrix[:3, 3]
        self._inverse_rest_linear = np.linalg.pinv(linear)
        edges, triangles = static[EDGES].reshape(-1, 2), static[TRIANGLES].reshape(-1, 3)
        if np.linalg.det(linear) < 0:
            triangles = triangles[:, ::-1]
        coincident = self._job.settings["topology"] in ("cloth", "solid", "all_pairs")
        pattern = None
        if names.REST_VERTICES in static:
            rest = static[names.REST_VERTICES].astype(float) @ linear.T
            pattern = Pattern(rest, rest[triangles])
        #: The artist's vertices as they start.
        self.starting_vertices = points - points.mean(axis=0)
        if guides := guides_wanted(self._job):
            from .groom import find_groom

            self.groom = find_groom(self.starting_vertices, edges, guides)
        if self.groom:
            return self.groom.mesh
        return weld(self.starting_vertices, edges, triangles, coincident, pattern)

    def _find_seams(self, panels: Mesh) -> Seams | None:
        settings = self._job.settings
        if settings["topology"] != "cloth" or not settings["sew"]:
            return None
        # A garment that starts sewn may have no stitch with a length, but its panels rest apart.
        rest = panels.pattern
        starts_sewn = rest and not np.array_equal(rest.points[panels.triangles], rest.corners)
        if not starts_sewn and not panels.loose_edges.any():
            return None
        from .sewing import Seams, find_stitches

        is_stitch = find_stitches(panels)
        if not starts_sewn and not is_stitch.any():
            return None
        pins = self._job.static.get(PINS, np.zeros(len(panels.point_of_vertex)))
        return Seams(panels, is_stitch, pins, self.changes.get("welded"))

    def mean_at_points(self, values: np.ndarray) -> np.ndarray:
        """Return, for each point, the mean of the values (v, k) of its vertices."""
        owners = (self.rips.whole if self.rips else self.mesh).point_of_vertex
        sums = np.column_stack([np.bincount(owners, column, self.count) for column in values.T])
        means = sums / np.maximum(np.bincount(owners, minlength=self.count), 1)[:, None]
        return means[self.rips.origins] if self.rips else means

    @cached_property
    def strengths(self) -> np.ndarray:
        """For each point, the share of `tear_strain` at which it tears."""
        return 1 - _WEAKENING * self._vertex_group(names.WEAKNESS, 0)

    def _vertex_group(self, name: str, default: float) -> np.ndarray:
        """Return a group's weights, the largest where vertices are welded."""
        if name not in self._job.static:
            return np.full(len(self.mesh.points), default, float)
        weights = np.zeros(len(self.mesh.points))
        owners = (self.rips.whole if self.rips else self.mesh).point_of_vertex
        np.maximum.at(weights, owners, self._job.static[name])
        return weights[self.rips.origins] if self.rips else weights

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

    def _pack_hinges(self, hinges: Hinges | None) -> Batch:
        if hinges is None:
            return empty_batch()
        batches = self.partition.split(*build_fans(self.mesh.triangles, hinges), coloured=False)
        columns = offsets(batches)
        self.partition.records["hinges"] = np.column_stack([columns[:-1], columns[1:]])
        return concatenate(batches)

    def _pins_to_stiffen(self) -> np.ndarray:
        """Return the pins near which the stretch springs get more passes.

        Along a whole pinned border, those would crowd the strain into the rest and tear it early.
        """
        if self.rips is None:
            return self.pinned
        holding = np.not_equal(*self.pinned[self.mesh.edges.T]).sum()
        return self.pinned & (holding < np.sqrt(self.count) / 2)

    def _pack_springs(self) -> Springs:
        settings, material, soft = self._job.settings, self.material, self.soft_pinned
        packer = SpringPacker(self.mesh, self.inverse_masses, self.partition)
        if settings["topology"] == "cloth" and settings["integrator"] == "xpbd":
            families = [packer.split_cloth_stretch(material.stretch, self._pins_to_stiffen())]
        else:
            families = [packer.split(material.stretch)]
        gaps = self.mesh.distances(self.seams.open) if self.seams else None
        families += [packer.split(material.shear), packer.split(material.interior, gaps)]

        to_targets = np.column_stack([soft, self.target_rows])
        pins, limits, masses = self._pin_weights[soft], self.limit_weights[soft], self.masses[soft]
        for used, weights, rest_lengths in (
            (pins > 0, masses * pins / (1 - pins), 0 * pins),
            (limits < np.inf, masses, limits),
        ):
            springs = SpringSet(to_targets[used], weights[used])
            families.append(packer.split(springs, rest_lengths[used]))
        # A strand's edges are rods, which have no limit of their own.
        limited = self.max_stretch > 0
        tethers = packer.split_tethers(self.pinned & limited, limited and bool(self.strands))
        families.insert(TETHER_FAMILY, tethers)
        return packer.join(families)

    def update_model(self, settings: Values) -> None:
        """Give the families of springs the present values of their settings."""
        families, pins = self.model.families, settings["pin_strength"] ** 2
        factors = np.array(self.stiffness_factors(settings))
        families["stiffness"] = [*factors * settings["stiffness"], pins, 0, _RIGID]
        families["damping"] = [*factors * settings["damping"], pins * PIN_DAMPING, 0, 0]
        families["rest_scale"][LIMIT_FAMILY] = settings["limit_distance"]

    def update_rest_lengths(self, settings: Values, time: float) -> None:
        """Shorten the stitches and shrink the cloth, for a `time` in seconds from the start.

        It must follow `update_model`.
        """
        families = self.model.families
        if self.seams and not self.sewing_done:
            implicit = settings["integrator"] == "xpbd"
            self.seams.shorten(self.model, _INTERIOR_FAMILY, time, self.seam_thickness, implicit)
        is_cloth = settings["topology"] == "cloth"
        shrink = settings["shrink"] if is_cloth else 0.0
        if self._rest_lengths is None and (shrink or self.mesh.pattern):
            count = _INTERIOR_FAMILY if is_cloth else _INTERIOR_FAMILY + 1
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

    def animated_pose(self, inputs: Chunk, frame: float) -> Pose:
        """Return the mesh as the animation alone has it at `frame`."""
        matrix, vertices = inputs.at(MATRIX, frame), self._job.static[VERTICES]
        if VERTICES in inputs.arrays:
            vertices = inputs.at(VERTICES, frame)
        linear, offset = matrix[:3, :3], matrix[:3, 3] - self.origin
        points = vertices[self.mesh.vertex_of_point] @ linear.T + offset
        return Pose(linear @ self._inverse_rest_linear, points)

    def springs_to_draw(self) -> np.ndarray:
        """Return the material's springs, or a strand's edges, as `settings.SPRING` records."""
        mesh = self._full_mesh
        drawn = self.material.springs[: _INTERIOR_FAMILY + (not self.seams)]
        pairs = mesh.edges if self.strands else np.vstack([springs.pairs for springs in drawn])
        rows = np.empty(len(pairs), SPRING)
        (rows["x"], rows["y"]), rows["z"] = mesh.vertex_of_point[pairs.T], mesh.lengths(pairs)
        return rows
