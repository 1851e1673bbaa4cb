"""Gives an inside to meshes with holes, flipped faces or overlapping parts. It imports no Numba."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: A part with less volume than this, over its area to the power 3/2, is a doubled sheet.
_MIN_VOLUME = 1e-6
#: How many of a part's vertices are tested for lying inside another part.
_SAMPLES = 32
#: The inside test's rays run along z after this shear, and so along no modelled edge.
_SHEAR = np.array([[1, 0.0137, 0.2719], [-0.0211, 1, 0.1637], [0, 0, 1]])


class Solid(NamedTuple):
    """A mended mesh. `triangles[solid]` and `caps` together are closed and oriented.

    The signed count of a ray's crossings with them is thus the winding number of its start.
    """

    #: (t, 3) int32: the given triangles in their order, welded and facing outward. A part that is
    #: not solid faces the way that most of it did.
    triangles: np.ndarray
    #: (c, 3) int32: triangles over the given vertices that close the holes of the solid parts.
    caps: np.ndarray
    #: (t,) bool: whether the triangle's part encloses a volume once its small holes are capped.
    solid: np.ndarray
    #: (t,) bool: whether the triangle's part had no holes.
    watertight: np.ndarray


def mend(points: np.ndarray, triangles: np.ndarray, max_holes: float = 0.1) -> Solid:
    """Weld a mesh, turn each connected part outward, and cap the holes of those that are solid.

    Vertices at one position become the lowest of them. A part is solid if its holes have at most
    `max_holes` times its area: those of an open box have 0.2. A part that lies wholly inside
    another and was given facing the other way is the wall of a cavity, and faces into it.
    """
    given = np.asarray(triangles, np.int64).reshape(-1, 3)
    welded = lowest_coincident(points)[given]
    a, b, c = welded.T
    proper = (a != b) & (b != c) & (c != a)
    solid, watertight, caps = np.zeros(len(given), bool), np.zeros(len(given), bool), given[:0]
    if proper.any():
        axes = np.array(np.transpose(points), float, order="C")
        axes -= axes[:, welded[proper.argmax(), :1]]
        welded[proper], caps, solid[proper], watertight[proper] = _mend_proper(
            axes, given[proper], welded[proper], max_holes
        )
    if not proper.all():  # A collapsed triangle belongs to the part that it touches.
        for flags in (solid, watertight):
            touched = np.zeros(len(points), bool)
            touched[welded[flags]] = True
            flags[~proper] = touched[a[~proper]]
    return Solid(welded.astype(np.int32), caps.astype(np.int32), solid, watertight)


def lowest_coincident(points: np.ndarray) -> np.ndarray:
    """Return, for each point, the lowest index of a point at its position."""
    order = np.lexsort(points.T)
    first = np.ones(len(points), bool)
    first[1:] = np.diff(points[order], axis=0).any(axis=1)
    lowest = np.empty(len(points), np.int64)
    lowest[order] = order[first][np.cumsum(first) - 1]
    return lowest


def components(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Label the sets of `count` items that the links from `a` to `b` join, from 0."""
    return _signed_components(count, a, b, np.zeros(len(a), bool))[0]


def _signed_components(
    count: int, a: np.ndarray, b: np.ndarray, opposed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's component, and whether it is opposed to that component's first item.

    It is union-find by hooking and pointer jumping (Shiloach and Vishkin 1982).
    """
    links = 2 * np.arange(count)  # Twice the parent, plus 1 if opposed to it.
    while len(a):
        one, other = links[a], links[b]
        opposed = ((one ^ other) & 1).astype(bool) ^ opposed
        apart = np.flatnonzero((one ^ other) > 1)
        a, b, opposed = one[apart] >> 1, other[apart] >> 1, opposed[apart]
        np.minimum.at(links, np.maximum(a, b), 2 * np.minimum(a, b) + opposed)
        while not np.array_equal(links, jumped := links[links >> 1] ^ (links & 1)):
            links = jumped
    roots = links >> 1
    return (np.cumsum(roots == np.arange(count)) - 1)[roots], (links & 1).astype(bool)


def _mend_proper(
    axes: np.ndarray, given: np.ndarray, welded: np.ndarray, max_holes: float
) -> Solid:
    """Mend triangles of three distinct corners, over the points `axes` (3, n)."""
    parts, flipped, rim = _orient(given, welded, axes.shape[1])
    count = int(parts.max()) + 1
    triangles = _flip(welded, flipped)
    caps, cap_parts = _caps(axes, rim)

    # From a point of the part itself, so that rounding follows its size and not its position.
    anchors = np.empty(count, np.int64)
    anchors[parts] = triangles[:, 0]
    areas, cones = _measure(axes, triangles, anchors[parts])
    cap_areas, cap_cones = _measure(axes, caps, anchors[cap_parts])
    area = np.bincount(parts, areas)
    volumes = np.bincount(parts, cones) + np.bincount(cap_parts, cap_cones, count)
    solid = np.bincount(cap_parts, cap_areas, count) <= max_holes * area
    solid &= np.abs(volumes) > _MIN_VOLUME * area**1.5

    mostly_flipped = np.bincount(parts, areas * flipped) > area / 2
    turned = np.where(solid, volumes < 0, mostly_flipped)
    given_inward = turned != mostly_flipped
    if given_inward[solid].any() and not given_inward[solid].all():
        closed, owners = np.vstack([triangles, caps]), np.append(parts, cap_parts)
        turned ^= _cavities(axes, closed, owners, np.abs(volumes) * solid, given_inward)
    caps = _flip(caps, turned[cap_parts])[solid[cap_parts]]
    watertight = np.bincount(rim.parts, minlength=count) == 0
    return Solid(_flip(triangles, turned[parts]), caps, solid[parts], watertight[parts])


class _Rim(NamedTuple):
    """The half-edges of each part that no other of its half-edges cancels."""

    parts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def _orient(
    given: np.ndarray, welded: np.ndarray, point_count: int
) -> tuple[np.ndarray, np.ndarray, _Rim]:
    """Return each triangle's part, whether to flip it to match that part, and the rim then."""
    starts, ends = welded.ravel(), np.roll(welded, -1, axis=1).ravel()
    # Edges that were shared before welding come first, so that parts that only touch stay apart.
    one, other, left = _twins(_keys(given.ravel(), np.roll(given, -1, axis=1).ravel(), point_count))
    second, third, rest = _twins(_keys(starts[left], ends[left], point_count))
    one, other, left = np.append(one, left[second]), np.append(other, left[third]), left[rest]
    opposed = starts[one] == starts[other]
    parts, flipped = _signed_components(len(given), one // 3, other // 3, opposed)
    twisted = (flipped[one // 3] != flipped[other // 3]) != opposed  # As on a Möbius strip.
    left = np.concatenate([left, one[twisted], other[twisted]])
    starts, ends, faces = starts[left], ends[left], left // 3

    def uncancelled() -> np.ndarray:
        forward = (starts < ends) != flipped[faces]
        edges = np.unique(_keys(starts, ends, point_count), return_inverse=True)[1]
        return _surplus(edges * len(given) + parts[faces], forward)

    # Where four or more faces meet, as in a voxel model, open parts join if their normals agree.
    still = uncancelled()
    edges = _keys(starts[still], ends[still], point_count)
    balanced = ~np.isin(edges, edges[_surplus(edges, (starts < ends)[still])])
    meeting = faces[still[balanced][np.argsort(edges[balanced], kind="stable")]]
    if len(meeting):
        same = np.flatnonzero(np.diff(np.sort(edges[balanced])) == 0)
        a, b = meeting[same], meeting[same + 1]
        joined, turned = _signed_components(
            parts.max() + 1, parts[a], parts[b], flipped[a] != flipped[b]
        )
        parts, flipped = joined[parts], flipped ^ turned[parts]
        still = uncancelled()
    starts, ends = np.where(flipped[faces], (ends, starts), (starts, ends))[:, still]
    return parts, flipped, _Rim(parts[faces[still]], starts, ends)


def _keys(starts: np.ndarray, ends: np.ndarray, point_count: int) -> np.ndarray:
    return np.minimum(starts, ends) * point_count + np.maximum(starts, ends)


def _twins(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each key that occurs exactly twice is first and second, and where others are."""
    order = np.argsort(keys, kind="stable")
    same = np.zeros(len(keys) + 2, bool)
    same[2:-1] = np.diff(keys[order]) == 0
    second = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    single = np.ones(len(keys), bool)
    single[second] = single[second - 1] = False
    return order[second - 1], order[second], order[single]


def _surplus(keys: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """Return the items left once forward and backward ones of a key have cancelled in pairs."""
    order = np.lexsort((forward, keys))
    _, first, group, sizes = np.unique(
        keys[order], return_index=True, return_inverse=True, return_counts=True
    )
    net = np.bincount(group, 2.0 * forward[order] - 1, len(first))[group]
    rank = np.arange(len(keys)) - first[group]
    return order[(rank < -net) | (rank >= sizes[group] - net)]


def _caps(axes: np.ndarray, rim: _Rim) -> tuple[np.ndarray, np.ndarray]:
    """Return a fan over each hole, from the vertex nearest to its centre, and the fans' parts."""
    on_parts = np.append(rim.starts, rim.ends) + np.tile(rim.parts, 2) * axes.shape[1]
    nodes, numbers = np.unique(on_parts, return_inverse=True)
    starts, ends = numbers.reshape(2, -1)
    holes = components(len(nodes), starts, ends)[starts]
    sizes, positions = np.bincount(holes), axes[:, rim.starts]
    distances = sum((x - (np.bincount(holes, x) / sizes)[holes]) ** 2 for x in positions)
    apexes = rim.starts[np.lexsort((distances, holes))[np.cumsum(sizes) - sizes]][holes]
    proper = (apexes != rim.starts) & (apexes != rim.ends)
    return np.column_stack([rim.ends, rim.starts, apexes])[proper], rim.parts[proper]


def _flip(triangles: np.ndarray, which: np.ndarray) -> np.ndarray:
    return np.where(which[:, None], triangles[:, ::-1], triangles)


def _measure(
    axes: np.ndarray, triangles: np.ndarray, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the triangles' areas, and the signed volumes of their cones from the `anchors`."""
    a, b, c = (axes.take(corner, axis=1) for corner in triangles.T)
    b -= a
    c -= a
    a -= axes.take(anchors, axis=1)
    normals = np.array([b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2] for i in range(3)])
    return np.sqrt(np.einsum("am,am->m", normals, normals)) / 2, (a * normals).sum(axis=0) / 6


def _cavities(
    axes: np.ndarray,
    triangles: np.ndarray,
    parts: np.ndarray,
    volumes: np.ndarray,
    given_inward: np.ndarray,
) -> np.ndarray:
    """Return which closed parts were given facing against the smallest part that holds them."""
    order = np.argsort(parts, kind="stable")
    bounds = np.searchsorted(parts[order], np.arange(len(volumes) + 1))
    corners = (_SHEAR @ axes).take(triangles[order].T, axis=1)  # Axis, corner, triangle.
    lows, highs = corners.min(axis=1), corners.max(axis=1)
    low = np.minimum.reduceat(lows, bounds[:-1], axis=1)
    high = np.maximum.reduceat(highs, bounds[:-1], axis=1)
    along_x = np.argsort(low[0])
    firsts, lasts = np.searchsorted(low[0, along_x], [low[0], high[0]])

    cavities = np.zeros(len(volumes), bool)
    for outer in np.argsort(-volumes)[: np.count_nonzero(volumes)]:
        near = along_x[firsts[outer] : lasts[outer]]
        hollow = (given_inward[near] != given_inward[outer]) & ~cavities[outer]
        held = (hollow != cavities[near]) & (volumes[near] > 0) & (volumes[near] < volumes[outer])
        held &= ((low[:, near] >= low[:, [outer]]) & (high[:, near] <= high[:, [outer]])).all(0)
        wall = slice(bounds[outer], bounds[outer + 1])
        for inner in near[held]:
            over = (lows[:2, wall] <= high[:2, [inner]]) & (highs[:2, wall] >= low[:2, [inner]])
            faces = bounds[outer] + np.flatnonzero(over.all(axis=0))
            samples = np.linspace(bounds[inner], bounds[inner + 1] - 1, _SAMPLES).astype(int)
            points = corners[:, samples % 3, samples].T
            cavities[inner] ^= _holds(corners[..., faces], points)
    return cavities


def _holds(corners: np.ndarray, points: np.ndarray) -> bool:
    """Return whether the triangles (3, 3, t) wind round all the points, by rays along z."""
    low, high = corners[:2].min(axis=1), corners[:2].max(axis=1)
    for point in points[:, :, None]:
        over = ((low <= point[:2]) & (high >= point[:2])).all(axis=0)
        x, y, z = corners[..., over] - point[:, None]
        weights = np.array([x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2] for i in range(3)])
        height = (weights * z).sum(axis=0)
        leaving = (weights > 0).all(axis=0) & (height > 0)
        entering = (weights < 0).all(axis=0) & (height < 0)
        if leaving.sum() == entering.sum():
            return False
    return True
