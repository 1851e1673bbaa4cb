"""Tells rope, grass and hair apart by their shape, and gives each realistic settings."""

from __future__ import annotations

import numpy as np

from ....core.base.settings import Values
from ....core.solvers.springs.strands.runs import strand_offsets

#: In kg/m: a rope 15 mm thick, a blade of grass, and a hair 70 µm thick at 1,300 kg/m³.
_ROPE, _BLADE, _HAIR = 0.1, 1e-3, 5e-6
#: Hairs on a square metre of scalp, and on a whole head. A groom's curves stand for that many.
_HAIRS_PER_AREA, _HAIRS_ON_A_HEAD = 2e6, 120_000
#: In metres: how far a lock of hair sticks out before it droops. One hair alone does for 5 cm.
_HAIR_BEND_LENGTH = 0.07
#: In m/s²: the stiffness over a strand's mass. Its own weight then stretches it by a thousandth.
_FIRMNESS = 1e4
#: Fewer strands than this are ropes, unless they are a hair object.
_MIN_HAIRS = 20
#: A groom with over twice as many hairs gets this many guides. Grass has many more separate tufts.
_HAIR_GUIDES, _GRASS_GUIDES = 400, 5000


def settings_for_strands(points: np.ndarray, edges: np.ndarray, is_hair_object: bool) -> Values:
    """Return the settings for edges, whose points are in metres on the world's axes."""
    a, b = points[edges.T]
    length, count = float(np.linalg.norm(a - b, axis=1).sum()), max(len(points) - len(edges), 1)
    each = max(length / count, 1e-3)
    offsets = strand_offsets(len(points), edges)
    if count == 1:
        return _material(_ROPE * each, each, 1) | {"hold": 0.1, "taper": 0}
    upright = {"hold": 0.8, "taper": 0.8}
    if offsets is None or (count < _MIN_HAIRS and not is_hair_object):
        return _material(_ROPE * each * count, each, count) | upright
    roots, tips = points[offsets[:-1]], points[offsets[1:] - 1]
    if _is_grass(roots, tips, each):
        return _material(_BLADE * length, each, count) | upright | _guides(count, _GRASS_GUIDES)

    # A scalp's area is about eight times the variance of the places on it.
    hairs = min(8 * float(roots.var(axis=0).sum()) * _HAIRS_PER_AREA, _HAIRS_ON_A_HEAD)
    mass = _HAIR * max(hairs, count) * each
    hair = {"hold": min(max(_HAIR_BEND_LENGTH / each, 0.2), 2), "hair_volume": 1}
    hair |= {"hair_friction": 0.3, "friction": 0.3, "drag": 1.5 * mass}
    # Drawn as tubes, few strands must be thick to cover the scalp.
    look = {"strand_radius": each / max(2 * count**0.5, 100), "taper": 0.8}
    return _material(mass, each, count) | hair | look | _guides(count, _HAIR_GUIDES)


def _material(mass: float, length: float, count: int) -> Values:
    """Return the settings of `count` strands of this length, and of this mass in all."""
    mass = max(mass, 1e-9)
    stiffness = max(_FIRMNESS * mass / count, 1e-6)
    values = {"topology": "strands", "mass": mass, "drag": 0.5 * mass, "friction": 0.5}
    values |= {"stiffness": stiffness, "damping": stiffness / 1000}
    return values | {"strand_radius": length / 100}


def _guides(count: int, enough: int) -> Values:
    return {"guides": enough} if count > 2 * enough else {}


def _is_grass(roots: np.ndarray, tips: np.ndarray, length: float) -> bool:
    """Return whether strands stand up from ground: from a flat patch, or from one beyond a head."""
    if np.median(tips[:, 2] - roots[:, 2]) < 0.5 * length:
        return False
    thinnest, _, widest = np.sqrt(np.linalg.eigvalsh(np.cov(roots.T)).clip(0))
    return bool(thinnest <= 0.1 * widest or widest > 0.25)
