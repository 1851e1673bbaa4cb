"""Tells whether a mesh is still the one that was baked, both in NumPy and in stock nodes.

Each vertex has a topology hash: the mean of a hash of its edges. It changes with the order of the
vertices and with what is joined to what, but not with the order of the edges, which Blender does
not keep.
"""

from __future__ import annotations

import numpy as np

from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value

#: The column of the rest data that holds the hashes.
COLUMN = "knot"
#: Primes whose products a float32 holds exactly. Bakes store the result, so they cannot change.
_LOW, _HIGH, _RANGE = 2039, 2029, 1021
_ROUNDING = 0.02


def vertex_hashes(count: int, edges: np.ndarray) -> np.ndarray:
    """Return the topology hash of each of `count` vertices, given (n, 2) edges."""
    low, high = edges.min(axis=1), edges.max(axis=1)
    hashes = (low % _LOW + 1) * (high % _HIGH + 1) % _RANGE + 1
    ends = edges.ravel()
    totals = np.bincount(ends, hashes.repeat(2), count)
    return totals / np.maximum(np.bincount(ends, minlength=count), 1)


def same(one: np.ndarray, other: np.ndarray) -> bool:
    """Return whether two arrays of hashes agree, within the rounding of float32."""
    return one.shape == other.shape and bool(np.all(np.abs(one - other) < _ROUNDING))


def fits(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return whether "Mesh" has the vertex count and the hashes of "Baked"."""
    mesh, baked = inputs["Mesh"], inputs["Baked"]
    one, other, *_ = nodes.node("GeometryNodeInputMeshEdgeVertices").values()

    def folded(number: Value, prime: int) -> Value:
        return nodes.math("ADD", nodes.math("MODULO", number, prime), 1)

    low, high = nodes.math("MINIMUM", one, other), nodes.math("MAXIMUM", one, other)
    hashes = folded(nodes.math("MULTIPLY", folded(low, _LOW), folded(high, _HIGH)), _RANGE)
    vertex_hash = nodes.geo("FieldOnDomain", hashes, domain="EDGE", data_type="FLOAT")
    error = nodes.math("SUBTRACT", vertex_hash, nodes.row(baked, "FLOAT", nodes.attribute(COLUMN)))
    wrong = nodes.math("GREATER_THAN", nodes.math("ABSOLUTE", error), _ROUNDING)
    # Of the wrong vertices alone, since the node sorts what it is given.
    any_wrong = nodes.node("GeometryNodeAttributeStatistic", mesh, wrong, 1.0)["Sum"]
    return nodes.math("GREATER_THAN", cache_nodes.same_count(nodes, mesh, baked), any_wrong)
