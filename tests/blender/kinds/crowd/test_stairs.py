"""Instances on stairs and hills, judged by the vertices that Blender draws."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.characters import figures as generated
from procanim_addon.blender.kinds.crowd import characters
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
    assert np.percentile(gaps, 90) < (0.04 if speed else 0.025)
    # The body rises smoothly, though the agent jumps at each riser.
    rises = np.diff(drawn[..., 2].mean(axis=2), axis=0)
    assert np.abs(rises).max() < (speed or 1.3) * RISER / TREAD / 24 + 0.1


def hill_at(x):
    return 0.5 * np.sin(0.6 * x)


@pytest.mark.parametrize(
    ("figure", "ground", "limit"),
    [("person", hill_at, 0.02), ("horse", hill_at, 0.02), ("horse", height_at, 0.07)],
)
def test_planted_feet_rest_on_hills_and_hooves_near_their_treads(scene, figure, ground, limit):
    if ground is hill_at:
        edges = np.arange(-12, 20, 0.5)
        heights, start, end = hill_at(edges), -12, 20
    else:
        edges = np.array([-12, *np.repeat(TREAD * np.arange(STEPS), 2), 20])
        heights, start, end = RISER * (np.arange(len(edges)) // 2), 0, TREAD * STEPS
    points = [(x, y, z) for x, z in zip(edges, heights, strict=True) for y in (-8, 8)]
    mesh = bpy.data.meshes.new("Ground")
    mesh.from_pydata(points, [], [(i, i + 2, i + 3, i + 1) for i in range(0, len(points) - 2, 2)])
    floor = bpy.data.objects.new("Ground", mesh)
    scene.collection.objects.link(floor)
    scene.frame_end = 110
    areas = {k: empty(k, location=(x, 0, ground(x))) for k, x in {"spawn": -2, "goal": 12}.items()}
    character = generated.add(figure, scene.collection)
    crowd = api.add("crowd", count=3, ground=floor, character=character, **areas)
    api.bake(crowd)

    table, gaps = characters.repertoires(crowd)[0], []
    balls = table.skeleton.pose(table.root, table.rotations).soles()[:, :, 1]
    for frame in range(12, scene.frame_end + 1):
        rows = api.read_frame(crowd, frame)
        own = (
            balls[rows["pose"]]
            @ [1, 1j, 0]
            * (rows["size"] * np.exp(1j * rows["heading"]))[:, None]
        )
        offset = own + (rows["shift"] @ [1, 1j])[:, None]
        slope = -(rows["normal"] @ [1, 1j, 0]) / rows["normal"][:, 2]
        z = (rows["position"][:, 2] + rows["lift"])[:, None] + (offset * slope.conj()[:, None]).real
        x = rows["position"][:, :1] + offset.real
        is_judged = table.planted(rows["pose"]) & (x > start) & (x < end)
        gaps += list(np.abs(z - np.interp(x, edges, heights))[is_judged])
    assert len(gaps) > 100
    assert np.percentile(gaps, 90) < limit
