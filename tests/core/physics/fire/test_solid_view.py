"""The grid for Solid view, decoded as Workbench's shader does."""

import numpy as np
import pytest

from procanim_addon.core.cache.grids import Voxels
from procanim_addon.core.physics.fire import solid_view
from procanim_addon.core.physics.fire.look import SOLID_TINT
from procanim_addon.core.physics.gas.domain import Domain

DOMAIN = Domain((20, 20, 20), 0.25, np.eye(4), np.ones((3, 2), bool))


def shown(density=0.0, temperature=0.0, flame=0.0, color=None, steady=False):
    """Return the density and colour of a cube of 8 cells, from voxels half as wide."""
    given = {"density": density, "temperature": temperature, "flame": flame}
    given |= {"color": color} if color else {}
    to_world = DOMAIN.voxels_to_world(0.125)
    grids = {
        name: Voxels(np.full((16, 16, 16, *np.shape(v)), v, np.float32), (4, 6, 8), to_world)
        for name, v in given.items()
    }
    result = solid_view.grid(grids, DOMAIN, 2.0, steady)
    assert (result.first, result.values.shape) == ((2, 3, 4), (8, 8, 8, 3))
    mean = result.values.mean(axis=-1, keepdims=True)
    return mean[..., 0], result.values / mean * SOLID_TINT / 4


def test_smoke_keeps_its_density_and_is_nearly_grey_and_lighter_on_top():
    density, colour = shown(density=6)
    assert density == pytest.approx(6, rel=1e-5)
    assert colour[7, 4, 7, 1] > 1.3 * colour[7, 4, 0, 1]
    assert (colour.max(axis=-1) < 1.4 * colour.min(axis=-1)).all()


@pytest.mark.parametrize(
    "fire", [{"density": 6, "temperature": 3000}, {"flame": 1, "temperature": 1600}]
)
def test_fire_shows_orange_with_soot_or_without(fire):
    density, colour = shown(**fire)
    red, green, blue = colour[4, 4, 4]
    assert density.min() > 1
    assert red > 0.9 > 0.7 > green > 0.3 > 0.05 > blue


def test_steady_flame_shows_only_where_the_material_draws_it():
    inside, outside = (
        shown(density=1, temperature=1600, flame=flame, steady=True)[1][4, 4, 4]
        for flame in (0.4, 0.2)
    )
    assert inside[0] > 0.9 > 0.2 > outside[0]


def test_coloured_smoke_keeps_its_hue():
    for part in range(3):
        assert shown(density=1, color=tuple(np.eye(3)[part]))[1][4, 4, 7].argmax() == part
