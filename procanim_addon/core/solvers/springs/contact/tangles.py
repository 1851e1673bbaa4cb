"""Finds all that is on the wrong side of something, flags it, and says how to move it back."""

from __future__ import annotations

import numpy as np

from ....geometry.arrays import area_vectors, unit
from ....geometry.solids import components
from ..member import Member
from . import contours, inside, untangling
from .crossings import find_crossings
from .detection import COLLIDER, ITSELF
from .layers import Layers
from .layout import Layout
from .meetings import Searches
from .records import CROSSES_CLOTH, CROSSES_COLLIDER, IGNORES_COLLIDERS, ONE_SIDED, THREADED, Points
from .shapes import FACES
from .untangling import Nudges

#: In thicknesses: how far crossed triangles aim to move. With less, tight gathers stay crossed.
_STRIDE = 5
#: For each vertex: the most crossings that are worth nudging.
_MAX_CROSSINGS = 4
#: For how long cloth that is modelled through itself is given the chance to come apart.
_MODELLED_SECONDS = 2.0
#: A ring is meant to be there if over this fraction of its vertices are pinned.
_INTENDED = 0.2


class Tangles:
    """Searches one layout's `points` for tangles. It remembers none."""

    def __init__(
        self, members: list[Member], layout: Layout, searches: Searches, points: Points
    ) -> None:
        self._members, self._layout, self._searches = members, layout, searches
        self._points, self._layers = points, Layers(members, layout, points)
        #: For each member, the shapes that act on it and have an inside.
        self.solids: list[list[int]] = [[] for _ in members]
        for own, other, against, *_ in searches.meetings:
            if against == COLLIDER and layout.colliders[other - len(members)].grades.any():
                self.solids[own].append(other)
        bodies = [member.body for member in members]
        self._one_of_each_part = [np.unique(b.mesh.parts, return_index=True)[1] for b in bodies]
        self._strides = np.array([_STRIDE * body.self_thickness for body in bodies])
        self._modelled = self._crossed_at_rest()
        is_cloth = [member.job.settings["topology"] == "cloth" for member in members]
        self._patience = np.where(is_cloth, _MODELLED_SECONDS, 0)

    def _crossed_at_rest(self) -> np.ndarray:
        """Return which rows lie at or beside a place where a mesh is modelled through itself."""
        layout, points, searches = self._layout, self._points, self._searches.crossings
        searches = searches[searches["against"] == ITSELF]
        trees = np.unique(searches["own"]).astype(np.int64)
        layout.refit(trees, points.reference, points.strides, 0)
        columns = find_crossings(layout.forest, searches, points.reference)
        rows = np.zeros(layout.cloth_rows, bool)
        rows[layout.forest.indices.T[columns]] = True
        for i, shape in enumerate(layout.members if rows.any() else ()):
            own = rows[layout.rows(i)]
            own[shape.edges[own[shape.edges].any(axis=1)]] = True
        return rows

    def find(self, seconds: float) -> list[Nudges]:
        """Set the points' flags, and return the nudges. The bake has run for `seconds`."""
        layout, points = self._layout, self._points
        points.flags[:] = 0
        columns = find_crossings(layout.forest, self._searches.crossings, points.positions)
        columns = columns[:, self._are_real(layout.forest.indices.T[columns])]
        triangles = layout.forest.indices.T[columns]
        shapes = layout.shape_of(triangles[:, :, 0])
        on_collider = shapes[1] >= len(self._members)
        points.flags[triangles[:, ~on_collider]] = CROSSES_CLOTH
        points.flags[triangles[0, on_collider]] |= CROSSES_COLLIDER

        nudges = self._layers.out_of_order(points.positions)
        for each in nudges:
            points.flags[each.vertices] |= CROSSES_CLOTH
        for member, solids in enumerate(self.solids):
            if solids:
                own = on_collider & (shapes[0] == member)
                nudges += self._out_of_solids(member, triangles[:, own])
        self._flag_one_sided(columns[1, on_collider], triangles[0, on_collider])
        # What has a vertex inside a solid is on its way out already.
        left = ~(on_collider & (points.flags[triangles[0]] & IGNORES_COLLIDERS).any(axis=1))
        # Its springs pull a mesh back to how it was modelled, and pushing for ever would spin it.
        own = np.flatnonzero(shapes[0] == shapes[1])
        modelled = self._modelled[triangles[:, own]].any(axis=2).all(axis=0)
        left[own[modelled & (seconds >= self._patience[shapes[0, own]])]] = False
        # So many are a collapse, which only the cloth's own springs can undo.
        if 0 < left.sum() < _MAX_CROSSINGS * layout.cloth_rows:
            nudges += self._apart(columns[:, left], triangles[:, left], shapes[:, left])
        return [each for each in nudges if len(each.distances)]

    def _flag_one_sided(self, columns: np.ndarray, triangles: np.ndarray) -> None:
        """Keep what is in or across a solid from going through more of its faces.

        Or what one limb has swallowed would sink on into the next, and draw more cloth after it.
        `triangles` cross the colliders' faces in `columns`.
        """
        flags = self._points.flags
        chosen = (flags & (CROSSES_COLLIDER | IGNORES_COLLIDERS) > 0) & (flags & THREADED == 0)
        chosen[triangles[self._layout.grades[0, columns] == 0]] = False  # A sheet has no front.
        flags[chosen] |= ONE_SIDED

    def _are_real(self, triangles: np.ndarray) -> np.ndarray:
        """Return which crossings are neither a hair's root in the skin nor the lips of a rip."""
        points, cloth_rows = self._points, self._layout.cloth_rows
        is_strand = triangles[:, :, 1] == triangles[:, :, 2]
        rooted = (is_strand & (points.displacements[triangles, 3] == 0).any(axis=2)).any(axis=0)
        one, other = points.reference[triangles]
        joined = (one[:, :, None] == other[:, None]).all(axis=3).any(axis=(1, 2))
        return ~rooted & ~(joined & (triangles[1, :, 0] < cloth_rows))

    def _out_of_solids(self, member: int, triangles: np.ndarray) -> list[Nudges]:
        """Flag a member's vertices that are inside, and return nudges to the nearest open face."""
        layout, points, body = self._layout, self._points, self._members[member].body
        solids, own = layout.solids(self.solids[member]), layout.rows(member)
        seeds = triangles[0].ravel() - own.start
        args = layout.forest, solids, points.positions, points.positions[own]
        marks, queue = np.zeros((2, body.count), np.int32)
        # What lies wholly in a solid with holes may belong there, as in a pipe or a vase.
        for starts, grade in (
            (seeds, inside.CAPPED),
            (self._one_of_each_part[member], inside.WATERTIGHT),
        ):
            free = starts[~body.pinned[starts]].astype(np.int64)
            inside.flood(*args, layout.members[member].neighbours, free, float(grade), queue, marks)
        rows = own.start + np.flatnonzero((marks > 0) & ~body.pinned)
        if not len(rows) and not triangles.size:
            return []
        points.flags[rows] |= IGNORES_COLLIDERS

        thickness = max(
            body.thickness(self._members[member].job.settings), 0.01 * body.mesh.spacing
        )
        columns, weights = np.empty(len(rows), np.int64), np.zeros((len(rows), 3), np.float32)
        radii = body.mesh.spacing, 1e4 * body.mesh.spacing
        inside.nearest_faces(*args[:3], rows, radii, 0.5 * thickness, columns, weights)
        found = columns >= 0
        faces = layout.forest.indices.T[columns[found]]
        nudges = untangling.onto_faces(
            points.positions, rows[found], faces, weights[found], thickness
        )
        if not triangles.size or not len(layout.members[member].faces):
            return [nudges]
        return self._off_limbs(member, triangles, nudges)

    def _off_limbs(self, member: int, triangles: np.ndarray, nudges: Nudges) -> list[Nudges]:
        """Where a limb goes right through the cloth, move the cloth outward along it instead.

        The nearest way out is all round the limb, which would keep the cloth threaded on it.
        """
        layout, points, shape = self._layout, self._points, self._layout.members[member]
        positions, own = points.positions, layout.rows(member)
        normals = unit(area_vectors(positions, triangles.reshape(-1, 3))).reshape(triangles.shape)
        piercings = contours.find_piercings(positions, triangles, normals)
        lengths = contours.segment_lengths(positions, triangles, piercings)
        rings = contours.encircle(contours.trace(triangles, piercings)[0], normals[1], lengths)
        if not rings.any():
            return [nudges]
        threaded = np.zeros(len(shape.points), bool)
        threaded[triangles[0, rings] - own.start] = True
        within = threaded | (points.flags[own] & IGNORES_COLLIDERS > 0)
        patches = components(len(within), *shape.edges[within[shape.edges].all(axis=1)].T)
        threaded = np.isin(patches, patches[threaded])
        # A pole or a rail through cloth that is pinned there is meant to be.
        pins = np.bincount(patches, self._members[member].body.pinned) / np.bincount(patches)
        intended = threaded & (pins[patches] > _INTENDED)
        others = ~threaded[nudges.vertices[:, 0] - own.start]
        points.flags[own][intended] |= IGNORES_COLLIDERS
        threaded &= ~intended
        points.flags[own][threaded] |= IGNORES_COLLIDERS | THREADED

        faces = threaded[shape.faces].any(axis=1)
        outward = (
            area_vectors(positions[own], shape.faces[faces])
            * self._layers.outward(member)[faces, None]
        )
        along = np.zeros((len(within), 3))
        np.add.at(along, patches[shape.faces[faces]], outward[:, None])
        partners = np.zeros((len(within), 3), int)
        partners[patches[triangles[0, rings, 0] - own.start]] = triangles[1, rings]
        vertices = np.flatnonzero(threaded)
        sliding = Nudges(
            np.column_stack([vertices + own.start, partners[patches[vertices]]]),
            np.full((len(vertices), 3), 1 / 3),
            unit(along[patches[vertices]]),
            np.full(len(vertices), np.inf),
        )
        return [nudges.where(others), sliding]

    def _apart(
        self, columns: np.ndarray, triangles: np.ndarray, shapes: np.ndarray
    ) -> list[Nudges]:
        """Return nudges that take crossing triangles (2, n, 3) back through each other."""
        layout, positions = self._layout, self._points.positions
        normals = unit(area_vectors(positions, triangles.reshape(-1, 3))).reshape(triangles.shape)
        faces, facing = np.zeros_like(columns), np.ones(columns.shape)
        solid = np.zeros(columns.shape[1], bool)
        for number in np.unique(shapes):
            shape, chosen = layout.shapes[number], shapes == number
            if not len(shape.faces):
                continue
            faces[chosen] = columns[chosen] - layout.columns(number, FACES).start
            if number < len(self._members):
                facing[chosen] = shape.facing[faces[chosen]]
            else:
                grades = layout.colliders[number - len(self._members)].grades
                solid[chosen[1]] = grades[faces[chosen]] > 0
        piercings = contours.find_piercings(positions, triangles, normals * facing[..., None])

        # For each triangle, how far toward the front of the other it belongs.
        curves, crossed = contours.trace(triangles, piercings), np.unique(shapes)
        crossed = crossed[crossed < len(self._members)]
        edges = np.vstack([layout.members[i].edges + layout.starts[i] for i in crossed])
        sides, cuts_off = contours.larger_sides(curves, piercings, edges)
        sides *= facing[::-1]
        sides += [self._layers.sides(shapes[i], shapes[1 - i], faces[1 - i]) for i in (0, 1)]
        sides *= (clearness := contours.clearness(triangles, curves))
        sides[:, solid] = [[1], [0]]
        directions = normals[1] * sides[0, :, None] - normals[0] * sides[1, :, None]
        strides = self._strides[shapes[0]]
        nudges = [
            untangling.merged(untangling.past_each_other(triangles, piercings, directions, strides))
        ]

        knotted = (shapes[0] == shapes[1]) & ~(cuts_off & (clearness > 0.5))
        for member in np.unique(shapes[0, knotted]):
            nudges.append(self._unknot(member, triangles[:, knotted & (shapes[0] == member)]))
        return nudges

    def _unknot(self, member: int, rows: np.ndarray) -> Nudges:
        """Return nudges that smooth the vertices of a knot or a curl, and their neighbours."""
        shape, own = self._layout.members[member], self._layout.rows(member)
        knot = np.zeros(len(shape.points), bool)
        knot[rows - own.start] = True
        knot[shape.edges[knot[shape.edges[:, 0]] | knot[shape.edges[:, 1]]]] = True
        vertices = np.flatnonzero(knot & shape.inner)
        nudges = untangling.smoothing(self._points.positions[own], shape, vertices)
        return nudges._replace(vertices=nudges.vertices + own.start)
