"""`max_stretch` bounds the strain of any stiffness, and does nothing below that bound."""

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from procanim_addon.core.solvers.springs.mesh import weld
from procanim_addon.core.solvers.springs.tethers import build_tethers
from support.emitter_rig import Collider, ball_mesh, pose
from support.springs_rig import COTTON, Rig, chain, of_triangles, sheet, together

G = 9.81
SOFT = COTTON | {"stiffness": 2, "damping": 0, "self_collision": False}


def hanging(**settings):
    """Return how much longer a sheet of 1 m and 1 kg gets, hung by one side."""
    settings |= {"shear": 0, "gravity": (0, G, 0), "drag": 20, "self_collision": False}
    rig = Rig(sheet(11, size=1), pins=list(range(11)), **settings)
    return rig.run(48).position[-11:, 1].mean() - 0.5


def test_soft_cloth_stretches_as_its_stiffness_says_up_to_the_limit():
    """The strain at a height y is G y / stiffness, or the limit if that is less."""
    assert hanging(stiffness=50, max_stretch=0.3) == pytest.approx(G / 100, rel=0.03)
    limited = 0.1 - 0.1**2 * 50 / (2 * G)
    assert hanging(stiffness=50, max_stretch=0.1) == pytest.approx(limited, rel=0.03)


@pytest.mark.parametrize("shrink", [0.2, -0.2])
def test_the_limit_counts_from_the_shrunk_length(shrink):
    settings = {"stiffness": 1, "max_stretch": 0.1, "gravity": (0, G, 0), "drag": 20}
    position = (
        Rig(sheet(11, size=1), pins=list(range(11)), shrink=shrink, **settings).run(48).position
    )
    middle = np.linalg.norm(np.diff(position[5::11], axis=0), axis=1)
    assert np.median(middle) == pytest.approx(0.11 * (1 - shrink), rel=0.01)


@pytest.mark.parametrize("held", ["by two corners", "by a ball"])
@pytest.mark.parametrize("quads", [True, False])
def test_no_edge_of_a_falling_sheet_goes_far_past_it(held, quads):
    shape = sheet(24, height=0.6, quads=quads)
    holder = {"pins": [0, 23]}
    if held == "by a ball":
        holder = {"colliders": [Collider("sphere", pose(scale=0.5))]}

    def worst(limit):
        frames = Rig(shape, max_stretch=limit, **holder, **SOFT).frames(24)
        return max(shape.strains(position).max() for position in frames)

    assert worst(0) > 0.3
    assert 0.04 < worst(0.05) < 0.08


@pytest.mark.parametrize("topology", ["strands", "edges"])
def test_a_soft_rope_hangs_at_its_limit(topology):
    rope = chain(np.linspace((0, 0, 0), (0, 0, -1), 21))
    settings = {"topology": topology, "stiffness": 0.5, "hold": 0, "drag": 5}
    position = Rig(rope, pins=[0], max_stretch=0.1, **settings).run(48).position
    assert position[-1, 2] == pytest.approx(-1.1, abs=0.005)
    assert rope.strains(position).max() < 0.11


def test_tethers_are_the_shortest_ways_to_the_pins():
    shape = together(of_triangles(*ball_mesh(200)), sheet(4, height=3))
    mesh = weld(shape.points, shape.edges, shape.triangles, True)
    pinned = np.isin(mesh.vertex_of_point, [0, 77, 150])
    pairs, lengths = build_tethers(mesh, pinned)
    graph = coo_matrix((mesh.lengths(mesh.edges), tuple(mesh.edges.T)), (len(pinned),) * 2)
    distances = dijkstra(graph, directed=False)
    assert len(pairs) == 197, "the loose sheet has none"
    np.testing.assert_allclose(lengths, distances[tuple(pairs.T)], rtol=1e-3)
    np.testing.assert_allclose(lengths, distances[pinned].min(axis=0)[pairs[:, 1]], rtol=1e-3)
