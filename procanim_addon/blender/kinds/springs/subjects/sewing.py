"""The two flat panels of a dress, with a loose edge for each stitch, and a figure between them."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Quaternion

from .....core.base.settings import Values
from ....assets import parts, props
from . import fabrics, figure

_COLUMNS, _BODICE_ROWS, _SKIRT_ROWS = 29, 23, 26
#: How far the panels start from the figure's middle.
_APART = 0.3
#: Down the bodice: a height, and half of a panel's width there.
_BODICE = np.array(
    [(1.63, 0.175), (1.46, 0.175), (1.37, 0.195), (1.32, 0.245), (1.26, 0.23), (1.17, 0.195)]
)
#: The side seams start at this height. The neck takes this share of the width, and dips so far.
_ARMPIT, _NECK, _NECK_DIP = 1.325, 0.48, 0.14
#: The skirt is a sector of a ring: its length, and half of its angle in radians.
_SKIRT, _FLARE = 0.66, 1.0


def make(obj: bpy.types.Object, _: Values) -> None:
    y, z = _panel()
    rows, columns = y.shape
    across = np.abs(np.linspace(-1, 1, columns))
    is_sewn = np.zeros(y.shape, bool)
    is_sewn[0] = across > _NECK
    is_sewn[z[:, 0] < _ARMPIT] = across == 1
    stitches = [(i, i + y.size) for i in np.flatnonzero(is_sewn).tolist()]
    points = np.vstack([np.dstack([0 * y + x, y, z]).reshape(-1, 3) for x in (_APART, -_APART)])
    front = [face[::-1] for face in props.grid_faces(rows, columns)]
    faces = front + props.grid_faces(rows, columns, y.size)
    obj.data.from_pydata(points.tolist(), stitches, faces, shade_flat=False)
    uvs = np.tile(np.dstack(parts.uv_grid(rows, columns)).reshape(-1, 2), (2, 1))
    obj.data.uv_layers.new().data.foreach_set("uv", uvs[np.ravel(faces)].ravel())
    fabrics.dress(obj, "satin")
    parts.subdivide(obj, 1)


def _panel() -> tuple[np.ndarray, np.ndarray]:
    """Return Y and Z of a panel's vertices, in rows from the shoulders down."""
    across, (top, _), (waist, girth) = np.linspace(-1, 1, _COLUMNS), _BODICE[0], _BODICE[-1]
    heights = np.linspace(top, waist, _BODICE_ROWS)[:, None]
    dip = _NECK_DIP * np.sqrt(np.maximum(1 - (across / _NECK) ** 2, 0))
    y = across * np.interp(-heights, -_BODICE[:, 0], _BODICE[:, 1])
    z = heights - dip * ((heights - waist) / (top - waist)) ** 2
    down = np.linspace(0, _SKIRT, _SKIRT_ROWS + 1)[1:, None]
    skirt = girth * across + down * np.sin(_FLARE * across), waist - down * np.cos(_FLARE * across)
    return np.vstack([y, skirt[0]]), np.vstack([z, skirt[1]])


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    rig, body = figure.add(obj)
    for side, sign in ((".L", 1), (".R", -1)):  # The arms are held out, clear of the seams.
        for name, degrees in (("Arm", 48), ("Forearm", 24)):
            rest = rig.data.bones[name + side].matrix_local.to_quaternion()
            turn = Quaternion((1, 0, 0), sign * np.radians(degrees))
            rig.pose.bones[name + side].rotation_quaternion = rest.inverted() @ turn @ rest
    start = obj.rotation_euler.z
    parts.key(rig, "rotation_euler", 2, [(t, start + np.radians(by)) for t, by in layout["turn"]])
    parts.collider(body, "mesh")
