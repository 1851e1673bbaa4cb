"""The typed records that describe a body's constraints, and one step, to the kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: The settings that a family of springs shares, such as all shear springs or all soft pins.
FAMILY = np.dtype(
    [
        ("stiffness", "f4"),  # Times each spring's own weight, as the damping is.
        ("damping", "f4"),
        ("rest_scale", "f4"),  # Multiplies the rest lengths.
        ("max_ratio", "f4"),  # Under XPBD, the most a length may be over its rest length; 0 is any.
        ("unilateral", "i4"),  # 1 if it only pulls.
        ("is_limit", "i4"),  # 1 if it is rigid, and solved with the contacts.
    ],
    align=True,
)

#: A range of vertices, and the columns of the constraints that touch no other vertex. Or a border
#: or the seams (see `borders`), which have only constraints.
PATCH = np.dtype(
    [
        ("rows", "i4", 2),
        ("hinges", "i4", 2),
        ("springs", "i4", 7),  # Where each family starts, and where the last ends.
    ],
    align=True,
)

#: What is constant during one step. A "spring" is a stiffness times h², a "damper" a damping
#: times h: both turn a constraint's error into a change of displacement.
STEP = np.dtype(
    [
        ("h", "f4"),  # The length of a substep, in seconds.
        ("substeps", "i4"),
        ("implicit", "i4"),  # 1 for XPBD, 0 for an explicit integrator.
        ("target_start", "i4"),  # The first rows of the state's sections (see `state.State`).
        ("spare_start", "i4"),
        ("orientation_start", "i4"),
        ("bend_interval", "i4"),  # Substeps for which the hinges' forces are reused.
        ("bend_spring", "f4"),  # Of hinges and of joints.
        ("bend_damper", "f4"),
        ("stiffness", "f4"),  # Of rods. Their ratio also damps volumes.
        ("damping", "f4"),
        ("bulk_modulus", "f4"),  # In Pa; 0 if no volume is kept.
    ],
    align=True,
)

# Rows of `Springs.data`.
END_WEIGHTS = 0  # 2 rows: the spring's weight times each end's inverse mass.
REST_LENGTH = 2
# Rows of the data of rods and joints.
WEIGHT = 0
REST_VECTOR = 1  # 3 rows; rods only.


class Batch(NamedTuple):
    """Constraints of one type, a column each, padded to whole SIMD lanes (see `batches`)."""

    indices: np.ndarray  # (k, m) int32: the rows of the state that each acts on.
    data: np.ndarray  # (j, m) float32.


class Springs(NamedTuple):
    """All distance constraints, ordered by patch and then by family."""

    indices: np.ndarray  # (2, m) int32.
    data: np.ndarray  # (3, m) float32.
    independent: np.ndarray  # (m / 16,) bool: sixteen share no vertex with the sixteen before.


class Surface(NamedTuple):
    """The triangles, for air, pressure and the volume constraint of each closed part."""

    #: (6, m) int32: patch by patch, those that touch it, facing out of closed parts. The last three
    #: rows are the first three again, with a spare row for each corner in another patch.
    triangles: np.ndarray
    starts: np.ndarray  # (patches + 1, 2): each one's first row and first column, then their ends.
    parts: np.ndarray  # (n,): the connected part that each vertex is in.
    anchors: np.ndarray  # (p,): one vertex of each part.
    volumes: np.ndarray  # (p, 3) float64: each part's rest volume in m³, then work space.
    #: (rows, 4) work space: each vertex's area vector in m², which is the volume's gradient too.
    area_vectors: np.ndarray


class Model(NamedTuple):
    """A body's constraints. Only `families` follows keyed settings; the rest is built once."""

    #: A `PATCH` record for each node of `borders`: patches and borders in turn, then the seams.
    patches: np.ndarray
    families: np.ndarray  # `FAMILY` records.
    springs: Springs
    hinges: Batch  # Bending between triangles (see `bending`).
    rods: Batch  # A strand's stretch and shear: two vertices and an orientation.
    joints: Batch  # A strand's bend and twist: two orientations.
    surface: Surface
