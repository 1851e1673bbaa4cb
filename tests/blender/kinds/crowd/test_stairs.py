"""Instances on stairs, judged by the vertices that Blender draws."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.crowd_stage import figures
from support.helpers import empty

RISER, TREAD, STEPS = 0.17, 0.29, 12


def height_at(x):
    return RISER * np.clip(np.floor(x / TREAD) + 1, 0, STEPS)


@pytest.mark.parametrize(("way", "speed"), [(1, 0), (-1, 0), (1, 3.5)])
def test_an_instances_planted_feet_are_on_the_treads(scene, way, speed):
    edges = [-9, *np.repeat(TREAD * np.arange(STEPS), 2), 15]
    points = [(x, y, RISER * (i // 2)) for i, x in enumerate(edges) for y in (-5, 5)]
    mesh = bpy.data.meshes.new("Stairs")
    mesh.from_pydata(points, [], [(i, i + 2, i + 3, i + 1) for i in range(0, len(points) - 2, 2)])
    stairs = bpy.data.objects.new("Stairs", mesh)
    scene.collection.objects.link(stairs)
    scene.frame_end = 50 if speed else 110
    ends = {"spawn": 1.6 - 3.6 * way, "goal": 1.6 + 8 * way}
    areas = {name: empty(name, location=(x, 0, height_at(x))) for name, x in ends.items()}
    crowd = api.add("crowd", count=4, ground=stairs, speed=speed, **areas)
    api.bake(crowd)

    drawn = np.array([figures(crowd, frame) for frame in range(1, scene.frame_end + 1)])
    first = drawn[0, 0] - drawn[0, 0].mean(axis=0)
    is_low = first[:, 2] < first[:, 2].min() + 0.42
    gaps = []
    for side in (first[:, 1] > 0, first[:, 1] < 0):
        leg = drawn[:, :, is_low & side]
        is_still = np.linalg.norm(np.diff(leg[..., :2], axis=0), axis=-1).min(axis=2) < 0.003
        for x, _, z in leg[1:-1][is_still[1:] & is_still[:-1]].transpose(0, 2, 1):
            # A foot may be over two treads, and rests on one of them.
            under = height_at(x)
            if 0 < x.mean() < TREAD * STEPS:
                gaps.append(min(abs(z[under == tread].min() - tread) for tread in set(under)))
    assert len(gaps) > 50
    assert np.median(gaps) < 0.01
    assert np.percentile(gaps, 90) < 0.04
    # The body rises smoothly, though the agent jumps at each riser.
    rises = np.diff(drawn[..., 2].mean(axis=2), axis=0)
    assert np.abs(rises).max() < (speed or 1.3) * RISER / TREAD / 24 + 0.1
