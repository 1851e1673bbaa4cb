"""Closed seams play as one surface, with the artist's own vertices."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.garments import sack
from support.helpers import go_to

pytestmark = pytest.mark.usefixtures("scene")


def sewn(flipped=True, **settings):
    shape, stitches = sack(5, gap=0.1, flipped=flipped)
    mesh = bpy.data.meshes.new("Sack")
    mesh.from_pydata(shape.points.tolist(), stitches.tolist(), shape.triangles.tolist())
    mesh.uv_layers.new().uv.foreach_set("vector", np.linspace(0, 1, 2 * len(mesh.loops)))
    mesh.materials.append(bpy.data.materials.new("Cotton"))
    obj = bpy.data.objects.new("Sack", mesh)
    bpy.context.scene.collection.objects.link(obj)
    obj.vertex_groups.new(name="Painted").add([12], 0.5, "REPLACE")
    api.bake(api.add("springs", obj=obj, gravity=(0, 0, 0), **settings), frames=(1, 12))
    return obj


def shown(obj, frame):
    go_to(frame)
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def border_edges(mesh):
    return int((np.bincount([loop.edge_index for loop in mesh.loops]) == 1).sum())


@pytest.mark.parametrize("tear_strain", [0, 5])
def test_the_faces_join_and_all_else_is_kept(tear_strain):
    obj = sewn(tear_strain=tear_strain)
    assert border_edges(shown(obj, 1)) == 32
    mesh = shown(obj, 12)
    assert border_edges(mesh) == 16  # The two open ends of a tube.
    baked = api.read_frame(obj, 12)["position"]
    assert np.array([v.co for v in mesh.vertices]) == pytest.approx(baked, abs=1e-6)
    uvs = [np.array([uv.vector for uv in m.uv_layers[0].uv]) for m in (mesh, obj.data)]
    assert uvs[0] == pytest.approx(uvs[1])
    assert [material.name for material in mesh.materials] == ["Cotton"]
    assert [(v.index, g.weight) for v in mesh.vertices for g in v.groups if g.weight] == [(12, 0.5)]
    obj.modifiers.new("Subdivision", "SUBSURF").levels = 1
    assert border_edges(shown(obj, 12)) == 32


def test_panels_that_face_opposite_ways_stay_apart():
    assert border_edges(shown(sewn(flipped=False), 12)) == 32


def test_a_subdivided_garment_is_a_collider_while_its_seams_close():
    obj = sewn()
    obj.modifiers.new("Subdivision", "SUBSURF")
    api.add_collider(obj)
    emitter = api.add("emitter")
    api.bake(emitter, frames=(1, 12))
    assert api.status(emitter).frames_done == 12
    assert border_edges(shown(obj, 12)) == 32
