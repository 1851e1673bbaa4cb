"""What the faces at an edge spare the searches, and what they must not."""

import numpy as np
import pytest

from procanim_addon.core.geometry.broad_phase import in_tree_order
from procanim_addon.core.solvers.springs.contact import pair_list, records
from procanim_addon.core.solvers.springs.contact.collider_shapes import ColliderShape, Variant
from procanim_addon.core.solvers.springs.contact.detection import COLLIDER, ITSELF, SEARCH
from procanim_addon.core.solvers.springs.contact.layout import Layout
from procanim_addon.core.solvers.springs.contact.shapes import EDGES, NO_FACES, TREES, Shape

SIDE, SEPARATION, REACH = 24, 0.3, 0.8


def grid(layers=1):
    """Return the points and the faces of square sheets with cells of 1, each just over the last."""
    points = np.argwhere(np.ones((layers, SIDE, SIDE)))[:, ::-1] * [1, 1, 0.2]
    a = np.flatnonzero(points[:, :2].max(axis=1) < SIDE - 1)
    return points, np.hstack([[a, a + 1, a + SIDE + 1], [a, a + SIDE + 1, a + SIDE]]).T


def parts(points, faces):
    edges = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    return points, np.arange(len(points))[:, None], in_tree_order(points, edges), faces, NO_FACES


def edge_pairs(layout, now, watched):
    """Return the number of candidates, and the pairs of the first shape's edges with the last's."""
    last = len(layout.shapes) - 1
    if watched:
        layout.watch_creases(last)
    contacts = records.new_contacts([layout.cloth_rows], int(layout.starts[-1]))
    points = contacts.points
    for number, shape in enumerate(layout.shapes):
        rows = layout.rows(number)
        points.reference[rows, :3] = shape.points
        points.positions[rows, :3] = points.paths[rows, :3] = now[number]
    points.strides[:, 3] = 1
    trees = EDGES, TREES * last + EDGES, 0, len(layout.shapes[0].edges)
    rules = REACH, records.EDGE_EDGE, COLLIDER if last else ITSELF, SEPARATION, 0
    finder = pair_list.Finder(layout, np.array([(*trees, *rules)], SEARCH))
    contacts = finder.extend(contacts, list(range(last + 1)), 1, False)
    groups = contacts.control["groups"][0]
    vertices = contacts.pairs.vertices.reshape(-1, 4, 16)[:groups].swapaxes(1, 2)
    data = contacts.pairs.data.reshape(-1, records.PAIR_ROWS, 16)[:groups]
    over = data[:, records.ACTIVE_DISTANCE] > data[:, records.DISTANCE]
    return finder._tallies["candidates"].sum(), set(map(tuple, vertices[over]))


def both_ways(rest, faces, now):
    return (edge_pairs(Layout([Shape(*parts(rest, faces))], []), [now], w) for w in (False, True))


def test_a_gently_bent_sheet_has_few_candidates():
    rest, faces = grid()
    (plain, _), (spared, _) = both_ways(rest, faces, rest + np.sin(rest[:, :1] / 4) * [0, 0, 1])
    assert spared < plain / 4


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("pleat", [1, 2, 5, 12])
def test_pleats_keep_their_contacts(pleat, flipped):
    rest, faces = grid()
    if flipped:  # As a careless model has it, so that the layers of a fold face the same way.
        other = rest[faces, 0].min(axis=1) // pleat % 2 == 1
        faces[other] = faces[other, ::-1]
    x, y = rest[:, 0], rest[:, 1]
    now = np.column_stack([np.abs((x + pleat) % (2 * pleat) - pleat), y + x / 9, 0.2 * x / pleat])
    (_, plain), (_, spared) = both_ways(rest, faces, now)
    assert len(plain) > 100
    assert spared == plain


def test_stacked_sheets_of_one_mesh_keep_their_contacts():
    rest, faces = grid(2)
    (_, plain), (_, spared) = both_ways(rest, faces, rest + rest[:, 2:] * [1.5, 2.5, 0])
    assert len(plain) > 1000
    assert spared == plain


def test_a_deforming_solid_meets_edges_with_its_ridges_and_not_its_valleys():
    rest, faces = grid()
    heights = np.where(rest[:, :1] % 2, 0.1, 0)
    now = [np.add(rest, (0.3, 0.4, 0.25)), rest + heights * [0, 0, 1]]
    ground = ColliderShape(*parts(rest, faces), Variant(0, True), False, False, np.ones(len(faces)))
    layouts = [Layout([Shape(*parts(rest, faces))], [ground]) for _ in range(2)]
    (_, plain), (_, spared) = (edge_pairs(each, now, each is layouts[1]) for each in layouts)

    def is_in_valley(pair):
        ends = rest[np.array(pair[2:]) - layouts[0].starts[1], 0]
        return ends[0] == ends[1] > 0 and ends[0] % 2 == 0

    valleys = set(filter(is_in_valley, plain))
    assert len(valleys) > 100
    assert not spared & valleys
    assert spared == plain - valleys
