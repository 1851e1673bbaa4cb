"""The fabric presets in Cusick's drape test: a disc of radius 15 cm on a support of 9 cm."""

import numpy as np
import pytest

from procanim_addon.core.pipeline import presets
from support.emitter_rig import Collider, pose
from support.springs_rig import Rig, Shape, sheet

DISC, SUPPORT = 0.15, 0.09
RANGES = {"silk": (20, 40), "cotton": (60, 76), "denim": (70, 90)}


def specimen(cells):
    """Cut a disc from a sheet of quads, as from a woven fabric."""
    square = sheet(cells + 1, size=2 * DISC)
    points, quads = square.points, square.triangles.reshape(2, -1, 3)
    quads = quads[:, np.hypot(*points[quads[0][:, [0, 2]]].mean(axis=1).T[:2]) < DISC]
    used, triangles = np.unique(quads, return_inverse=True)
    sides = np.sort(triangles.reshape(-1, 3)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    sides, uses = np.unique(sides, axis=0, return_counts=True)
    points, rim = points[used], np.unique(sides[uses == 1])
    edges = sides[np.diff(used[sides])[:, 0] != cells + 2]
    # Halfway, which rounds the steps off but makes no slivers.
    points[rim] *= (1 + DISC / np.linalg.norm(points[rim], axis=1, keepdims=True)) / 2
    return Shape(points, edges, triangles.reshape(-1, 3))


def shadow(points, triangles, pixel=0.001):
    """Return the area that the triangles cover when seen from above."""
    weights = np.random.default_rng(0).dirichlet(np.ones(3), 1_500_000 // len(triangles))
    pixels = np.floor(weights @ points[triangles][..., :2] / pixel).astype(int)
    return len(np.unique(pixels @ (1, 10_000))) * pixel**2


def drape_coefficient(settings, cells):
    """Return in percent how much of the overhang's area still casts a shadow."""
    cloth, gap = specimen(cells), 0.0005
    support = Collider("cylinder", pose((0, 0, -gap - 0.001), scale=(SUPPORT, SUPPORT, 0.001)))
    held = np.hypot(*cloth.points.T[:2]) < SUPPORT - 2 * DISC / cells  # By the upper plate.
    weight = settings["area_density"] * np.pi * DISC**2
    # The drag stands for the slow lowering of the tester's table.
    calm = {"drag": 20 * weight, "thickness": gap, "self_collision": True}
    rig = Rig(cloth, [support], pins=held, **settings | calm).run(36)
    flat, draped = (shadow(x, cloth.triangles) for x in (cloth.points, rig.position))
    return 100 * (draped - np.pi * SUPPORT**2) / (flat - np.pi * SUPPORT**2)


@pytest.mark.parametrize("cells", [30, pytest.param(60, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("fabric", RANGES)
def test_a_fabric_drapes_within_its_range(fabric, cells, tmp_path):
    low, high = RANGES[fabric]
    assert low < drape_coefficient(presets.load(fabric, tmp_path).settings, cells) < high
