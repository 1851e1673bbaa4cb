"""What does not change during a bake: masses, pins, and the batches of constraints."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.lanes import WIDTH
from ...geometry.neighbours import padded
from . import layout as at
from . import patches, strands, topology
from . import settings as names
from .batches import Batch, independence, joined
from .bending import fans
from .guides import guides_of
from .mesh import welded
from .surface import surface_of

_HELD = 0.999
_STRETCH, _SHEAR, _CHORDS, _PINS, _LIMITS = range(5)
#: A solid's skin is as stiff as this share of its size in solid, which smooths its surface.
_SKIN = 0.05
#: Seconds, times its stiffness, of a soft pin's damping.
_PIN_DAMPING = 0.1
_RIGID = 1e9
_STIFFEST_HINGE = 0.05
#: Springs this many edges from a pin are solved up to so many times a step, for a share more work.
_NEAR_PINS, _MOST_PASSES, _MORE_WORK = 8, 16, 0.25


def _nothing(rows: int) -> Batch:
    return np.zeros((rows, 0), np.int32), np.zeros((4, 0), np.float32)


class Body:
    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, static, kind = job, job.static, job.settings["topology"]
        matrix = first.arrays[names.MATRIX][0]
        own = static[names.VERTICES].astype(float) @ matrix[:3, :3].T
        #: What all positions are measured from, so that float32 suffices anywhere.
        self.origin = own.mean(axis=0) + matrix[:3, 3]
        self._unturn = np.linalg.pinv(matrix[:3, :3])
        seams = kind in ("cloth", "solid", "all_pairs")
        edges, triangles = (
            static[name].reshape(-1, size)
            for name, size in ((names.EDGES, 2), (names.TRIANGLES, 3))
        )
        if np.linalg.det(matrix[:3, :3]) < 0:
            triangles = triangles[:, ::-1]
        self.mesh = mesh = welded(own - own.mean(axis=0), edges, triangles, seams)
        self._drawn, self.carried = mesh, None
        if kind == "strands" and len(mesh.edges):
            pinned = self._weights(names.PINS, 0) >= _HELD
            self.mesh, self.carried = mesh, _ = guides_of(mesh, job.settings["hold"], pinned)
        self.count, self.masses = len(mesh.points), topology.masses(mesh, job.settings)

        pins, self.reach = self._weights(names.PINS, 0), self._weights(names.LIMITS, np.inf)
        self.held = (pins >= _HELD) | (self.reach <= 0)
        if kind == "strands" and names.PINS not in static and job.settings["pin_roots"]:
            self.held[strands.roots(mesh)] = True
        self.mass, self.area = float(self.masses.sum()), float(mesh.areas.sum())
        self.ease = np.where(self.held, 0, 1 / self.masses)
        #: The points that have ghosts, whose rows follow the vertices'.
        self.haunted = np.flatnonzero(~self.held & ((pins > 0) | (self.reach < np.inf)))
        self.vertices = padded(self.count)
        self.patches, self._owners = patches.cut(self.vertices)
        self.ghosts = self.vertices + padded(len(self.haunted))
        self.points = self.ghosts + padded(patches.spare_rows(self.patches))
        self.strands = None
        if kind == "strands" and len(mesh.edges):
            self.strands = strands.Strands(
                mesh, self.masses, self.held, self.points, self.points - 1
            )
        self.rows = self.points + (self.strands.rows if self.strands else 0)
        self.surface = surface_of(mesh, self.vertices)
        self._lay_out(pins)

    def _weights(self, name: str, missing: float) -> np.ndarray:
        if name not in self._job.static:
            return np.full(len(self.mesh.points), missing, float)
        weights = np.zeros(len(self.mesh.points))
        np.maximum.at(weights, self.mesh.merged, self._job.static[name])
        return weights

    def _lay_out(self, pins: np.ndarray) -> None:
        mesh, kind = self.mesh, self._job.settings["topology"]
        self.springs, self.hinges = [topology.NONE] * 3, None
        self._hinges = _nothing(6)
        if kind in ("cloth", "solid") and len(mesh.edges):
            stretch, shear, hinges = topology.sheet(mesh)
            self.springs[_STRETCH], self.springs[_SHEAR], self.hinges = stretch, shear, hinges
            self._hinges, ends = joined(
                patches.batches(
                    self._owners, *fans(mesh.triangles, hinges), self.ghosts, apart=False
                )
            )
            self.patches["hinges"] = np.column_stack([ends[:-1], ends[1:]])
        elif kind in ("edges", "all_pairs"):
            self.springs[_STRETCH] = getattr(topology, kind)(mesh)
        if kind == "solid":
            from .chords import chords  # Only here, since it needs the colliders' kernel.

            self.springs[_CHORDS] = chords(mesh)
        implicit_cloth = kind == "cloth" and self._job.settings["integrator"] == "xpbd"
        if implicit_cloth and self.held.any():
            families = self._reinforced()
        else:
            families = [self._batches(springs) for springs in self.springs]
            if implicit_cloth:
                # Seams come out of turn, which adds stretch. Two passes at half weight undo that.
                seams = families[_STRETCH][-1]
                seams[1][at.SHARES : at.SHARES + 2] /= 2
                families[_STRETCH][-1] = joined([seams, seams])[0]

        leashes = np.column_stack([self.haunted, self.vertices + np.arange(len(self.haunted))])
        pins, reach, masses = (
            pins[self.haunted],
            self.reach[self.haunted],
            self.masses[self.haunted],
        )
        #: The most that a soft pin is stiffer than one of weight 0.5.
        self.tightest = float(np.max(pins / (1 - pins), initial=0))
        for used, weights, rests in (
            (pins > 0, masses * pins / (1 - pins), 0 * pins),
            (reach < np.inf, masses, reach),
        ):
            families.append(
                self._batches(topology.Springs(leashes[used], weights[used]), rests[used])
            )
        batch, ends = joined([each for own in zip(*families, strict=True) for each in own])
        self._springs = *batch, independence(batch[0], self.ghosts)
        self.patches["springs"] = sliding_window_view(ends, len(families) + 1)[:: len(families)]
        self._families = np.zeros(len(families), at.FAMILY)
        self._families["scale"] = 1
        self._families["slack"][_LIMITS] = self._families["limit"][_LIMITS] = 1

    def _batches(self, springs: topology.Springs, rests: np.ndarray | None = None) -> list[Batch]:
        """For each of the patches. Without `rests`, springs are at rest in the mesh."""
        ease = np.append(self.ease, 0)  # That of every ghost.
        numbers = [springs.weights * ease.take(end, mode="clip") for end in springs.pairs.T]
        numbers.append(self.mesh.lengths(springs.pairs) if rests is None else rests)
        return patches.batches(self._owners, springs.pairs, numbers, self.ghosts)

    def _reinforced(self) -> list[list[Batch]]:
        """A whole sheet may hang from a few springs at a pin, which one pass would leave long."""
        pairs, near = self.springs[_STRETCH].pairs, self.held.copy()
        for _ in range(_NEAR_PINS):
            near[pairs[near[pairs[:, 0]] | near[pairs[:, 1]]]] = True
        loaded = near[pairs].all(axis=1)
        passes = int(
            min(1 + max(_MORE_WORK * len(loaded), 2000) / max(loaded.sum(), 1), _MOST_PASSES)
        )
        # The passes over one such region cannot be shared out, so it must lie in one patch or none.
        owners = self._owners
        if np.not_equal(*owners[pairs[loaded].T]).any():
            owners[np.flatnonzero(near)] = owners[-1]
        weights = self.springs[_STRETCH].weights / np.where(loaded, passes, 1)
        once, again, *others = (
            self._batches(springs)
            for springs in (
                topology.Springs(pairs, weights),
                topology.Springs(pairs[loaded], weights[loaded]),
                *self.springs[_STRETCH + 1 :],
            )
        )
        return [
            [joined([a, *[b] * (passes - 1)])[0] for a, b in zip(once, again, strict=True)],
            *others,
        ]

    def table(self, rows: int) -> np.ndarray:
        """With a column for each vertex. Rows a power of two apart would share a few cache sets."""
        return aligned(rows, self.vertices | WIDTH)

    def shares(self, settings: Values) -> list[float]:
        """What the stiffness and damping are multiplied by, for each of `springs`."""
        if settings["topology"] != "solid":
            return [1, settings["shear"], 0]
        skin = _SKIN * float(np.cbrt(np.abs(self.mesh.volumes).max()))
        return [skin, skin, 1]

    def bending(self, settings: Values) -> float:
        """What the weights of hinges or joints are multiplied by."""
        if self.strands:
            return settings["hold"] ** 3
        density = self.mass / max(self.area, 1e-30)
        # Hinges that overpower the springs would crush their triangles sooner than bend.
        most = (
            _STIFFEST_HINGE
            * settings["stiffness"]
            * self.shares(settings)[0]
            * self.mesh.spacing**2
        )
        return min(density * strands.EARTH * settings["bend_length"] ** 3, most)

    def model(self, settings: Values) -> tuple[Any, ...]:
        """As `stepping.Model`."""
        families, pins = self._families, settings["pin_strength"] ** 2
        shares = np.array(self.shares(settings))
        families["stiffness"] = [*shares * settings["stiffness"], pins, _RIGID]
        families["damping"] = [*shares * settings["damping"], pins * _PIN_DAMPING, 0]
        families["scale"][_LIMITS] = settings["limit_distance"]
        rods = (
            (self.strands.rods, self.strands.joints) if self.strands else (_nothing(3), _nothing(2))
        )
        return self.patches, families, self._springs, self._hinges, *rods, self.surface

    def animated(self, inputs: Chunk, frame: float) -> tuple[np.ndarray, np.ndarray]:
        """How the object is turned and scaled from rest, and where the animation has the points."""
        matrix, vertices = inputs.at(names.MATRIX, frame), self._job.static[names.VERTICES]
        if names.VERTICES in inputs.arrays:
            vertices = inputs.at(names.VERTICES, frame)
        points = vertices[self.mesh.first] @ matrix[:3, :3].T + (matrix[:3, 3] - self.origin)
        return matrix[:3, :3] @ self._unturn, points

    def drawn(self) -> np.ndarray:
        """The springs, as `settings.SPRING`."""
        mesh = self._drawn
        pairs = mesh.edges if self.strands else np.vstack([s.pairs for s in self.springs])
        rows = np.empty(len(pairs), names.SPRING)
        (rows["x"], rows["y"]), rows["z"] = mesh.first[pairs.T], mesh.lengths(pairs)
        return rows
