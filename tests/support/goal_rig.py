"""Goals for the emitter's and the flock's rigs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from procanim_addon.core.physics.goals import layout
from support.emitter_rig import pose


@dataclass
class Shape:
    """`mesh` has triangles or edges. `matrix` may be a function of seconds, as `bend` is."""

    mesh: tuple
    matrix: object = None
    bend: object = None


def goal_arrays(*shapes):
    """Return the keywords that give a rig these shapes."""
    static, animated = {layout.SHAPES: np.arange(len(shapes))}, {}
    for index, shape in enumerate(shapes):
        name, (vertices, elements) = layout.part(index), shape.mesh
        static[name + layout.VERTICES] = np.asarray(vertices, np.float32)
        for ending, width in ((layout.TRIANGLES, 3), (layout.EDGES, 2)):
            own = elements if elements.shape[1] == width else np.zeros((0, width))
            static[name + ending] = np.asarray(own, np.int32)
        animated[name + layout.MATRIX] = pose() if shape.matrix is None else shape.matrix
        if shape.bend:
            animated[name + layout.VERTICES] = shape.bend
    return {"static": static, "animated": animated}


def gaps(points):
    """Return each point's distance from its nearest neighbour."""
    return cKDTree(points).query(points, 2)[0][:, 1]
