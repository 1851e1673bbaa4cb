"""Grounds with closed forms, and measures of how a motion treads on them."""

import numpy as np

from procanim_addon.core.characters.footing import soles

_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)


def box(low, high):
    points = np.where(_CORNERS, high, low).astype(float)
    return points, np.vstack([_QUADS[:, :3], _QUADS[:, [0, 2, 3]]])


def grid(height, half=20.0, count=81):
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-half, half, count)] * 2))
    a = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).ravel()
    triangles = np.r_[np.c_[a, a + 1, a + count + 1], np.c_[a, a + count + 1, a + count]]
    return np.c_[x, y, height(x, y) + 0 * x], triangles


def joined(*meshes):
    firsts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    triangles = [each + first for (_, each), first in zip(meshes, firsts, strict=False)]
    return np.vstack([points for points, _ in meshes]), np.vstack(triangles)


def hills(x, y):
    return 0.6 * np.sin(0.5 * x + 1) + 0.5 * np.sin(0.45 * y)


def stairs(start=1.5, count=8, tread=0.28, riser=0.17):
    """Return the height of a flight that rises along X, with a floor on either side."""
    return lambda x, y: riser * np.clip(np.floor((x - start) / tread) + 1, 0, count) + 0 * y


def under(height):
    """Return a closed form as `levels.Heights`."""
    return lambda points: height(points[..., 0], points[..., 1])


def above(height, skeleton, root, rotations, between=1):
    """Return (t, legs, 5): how far each point of the soles is above the ground."""
    points = soles.posed(skeleton.pose(root, rotations))
    shares = np.arange(between)[:, None, None, None] / between
    points = points[:-1, None] + np.diff(points, axis=0)[:, None] * shares
    return (points[..., 2] - under(height)(points)).reshape(-1, *points.shape[2:4])


def knee_jerk(skeleton, root, rotations):
    """Return the greatest change in any knee's rate of bending, in radians per frame squared."""
    heads = skeleton.pose(root, rotations).heads[:, [leg[:3] for leg in skeleton.legs]]
    upper, lower = np.moveaxis(np.diff(heads, axis=2), 2, 0)
    angles = np.arctan2(np.linalg.norm(np.cross(upper, lower), axis=-1), (upper * lower).sum(-1))
    return np.abs(np.diff(angles, 2, axis=0)).max()
