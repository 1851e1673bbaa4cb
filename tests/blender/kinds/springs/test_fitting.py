"""Jellies are fitted to their size and to the cloth that they meet. Saved ones are left alone."""

import bpy
import numpy as np
import pytest

from procanim_addon import api

pytestmark = pytest.mark.usefixtures("scene")


def cube(size, height=0.0):
    bpy.ops.mesh.primitive_cube_add(size=size, location=(0, 0, height))
    return bpy.context.object


def clicked(obj):
    bpy.ops.procanim.add(kind="springs")
    return obj


def hammock():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=12, y_subdivisions=12, size=2)
    obj = bpy.context.object
    rim = [v.index for v in obj.data.vertices if np.abs(v.co).max() > 0.99]
    obj.vertex_groups.new(name="Rim").add(rim, 1, "REPLACE")
    api.update(clicked(obj), pin_group="Rim")
    return obj


@pytest.mark.parametrize("size", [0.1, 2])
def test_the_jelly_preset_is_as_dense_as_water_whether_applied_or_added(size):
    applied = api.add("springs", obj=cube(size), topology="solid")
    api.apply_preset(applied, "jelly_cube")
    assert api.settings(applied)["mass"] == pytest.approx(1000 * size**3)
    assert api.settings(applied) == api.settings(api.add("springs", cube(size), "jelly_cube"))


def test_a_saved_jelly_keeps_its_figures():
    jelly = api.add("springs", preset="jelly_cube", mass=3, stiffness=900, thickness=0.03)
    api.save_preset(jelly, "mine")
    applied = api.add("springs", obj=cube(2))
    api.apply_preset(applied, "mine")
    for obj in (applied, api.add("springs", cube(1), "mine"), api.add("springs", preset="mine")):
        values = [api.settings(obj)[name] for name in ("mass", "stiffness", "thickness")]
        assert values == pytest.approx([3, 900, 0.03])


@pytest.mark.parametrize("jelly_first", [False, True])
def test_the_buttons_cloth_bears_the_buttons_jelly(jelly_first):
    first = clicked(cube(0.5, 0.4)) if jelly_first else hammock()
    before = api.settings(first)
    second = hammock() if jelly_first else clicked(cube(0.5, 0.4))
    jelly, notes = first if jelly_first else second, []
    api.bake(frames=(1, 20), notify=notes.append)
    assert -0.6 < min(api.read_frame(jelly, f)["position"][:, 2].min() for f in range(1, 21)) < -0.1
    assert (notes, api.settings(first)) == ([], before)


def test_what_is_set_apart_makes_no_difference():
    api.update(hammock(), together=False)
    jelly = clicked(cube(1))
    assert api.settings(jelly)["mass"] == pytest.approx(1000)
    api.update(jelly, together=False)
    assert api.settings(hammock())["max_stretch"] == 0
