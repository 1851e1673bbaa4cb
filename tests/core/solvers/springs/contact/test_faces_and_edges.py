"""Nothing shows through coarse cloth, and nothing thin slips between its vertices."""

import numpy as np
import pytest

from support.contact_rig import ADDED, crossings, placed
from support.emitter_rig import (
    Collider,
    ball_mesh,
    cone_mesh,
    cube_mesh,
    grid_mesh,
    hull,
    local,
    pose,
)
from support.emitter_rig import transformed as moved
from support.springs_rig import Rig, chain, sheet, together

_ANGLES = np.arange(48) * np.pi / 24
ROD = hull([(np.cos(a), np.sin(a), z) for a in _ANGLES for z in (-1, 1)])
#: For each primitive, a mesh on its surface for the judge.
MESHES = {"box": cube_mesh(), "cylinder": ROD, "sphere": ball_mesh(800), "plane": grid_mesh()}
RAIL = pose(turn=(np.pi / 2, 0, 0.03), scale=(0.005, 0.005, 1.2))
PROPS = {
    "table": ("box", pose(scale=(0.5, 0.3, 0.01))),
    "stool": ("cylinder", pose(scale=(0.3, 0.3, 0.02))),
    "rail": ("cylinder", RAIL),
    "marble": ("sphere", pose(scale=0.03)),
    "card": ("plane", pose(scale=(0.4, 0.25, 1))),
    "mesh rail": (ROD, RAIL),
    "open mesh": (grid_mesh(3), pose(scale=(0.4, 0.25, 1))),
    "spike": (cone_mesh(), pose((0, 0, -0.3), (np.pi, 0, 0), (0.05, 0.05, 0.3))),
}


def surface(collider, seconds=0):
    points, triangles = (
        MESHES[collider.shape] if isinstance(collider.shape, str) else collider.shape
    )
    return moved(collider.at(seconds), points), triangles


@pytest.mark.parametrize("self_collision", [False, True])
@pytest.mark.parametrize("prop", PROPS)
def test_a_coarse_sheet_lies_on_it(prop, self_collision):
    cloth, collider = placed(sheet(12, 1.4), pose((0, 0, 0.1), (0, 0, 0.2))), Collider(*PROPS[prop])
    solid = surface(collider)
    frames = Rig(cloth, [collider], **ADDED | {"self_collision": self_collision}).frames(16)
    assert [crossings((points, cloth.triangles), solid) for points in frames] == [0] * 16
    assert frames[-1, :, 2].min() < -0.2
    assert frames[-1, :, 2].max() - solid[0][:, 2].max() == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize("shape", ["cylinder", ROD], ids=["primitive", "mesh"])
def test_a_rail_lifts_a_sheet_at_speed(shape):
    cloth, rail = sheet(10, 1.2, 0.3), Collider(shape, lambda t: pose((0, 0, 12 * t)) @ RAIL)
    frames = Rig(cloth, [rail], **ADDED).frames(4)
    assert frames[-1, :, 2].max() == pytest.approx(2, abs=0.1)
    assert crossings((frames[-1], cloth.triangles), surface(rail, 4 / 24)) == 0


@pytest.mark.parametrize("prop", ["rail", "mesh rail"])
def test_a_rope_hangs_over_a_rail(prop):
    rope = chain(np.linspace((-0.6, 0, 0.2), (0.6, 0, 0.2), 10))
    settings = {"topology": "strands", "hold": 0, "friction": 0.6, "thickness": 0.003, "drag": 1}
    points = Rig(rope, [Collider(*PROPS[prop])], pin_roots=False, **settings).run(36).position
    along = np.linspace(points[:-1], points[1:], 400).reshape(-1, 3)
    from_axis = np.linalg.norm(local(RAIL, along)[:, :2], axis=1) * 0.005
    assert from_axis.min() == pytest.approx(0.008, abs=5e-4)
    assert points[:, 2].max() > 0
    assert points[[0, -1], 2].max() < -0.2


def test_a_tablecloth_at_rest_neither_creeps_nor_shivers():
    cloth = placed(sheet(20, 1.4), pose((0, 0, 0.03), (0, 0, 0.1)))
    frames = Rig(cloth, [Collider(*PROPS["table"])], **ADDED | {"drag": 1.5}).run(120).frames(48)
    on_top = (np.abs(frames[0, :, :2]) < (0.45, 0.25)).all(axis=1)
    assert np.abs(frames[-1] - frames[0])[on_top].max() < 3e-4
    assert np.abs(np.diff(frames, 2, axis=0)).max() < 2e-4


def seeds(quick, count):
    return [pytest.param(i, marks=[pytest.mark.exhaustive] * (i >= quick)) for i in range(count)]


@pytest.mark.one_bpy
@pytest.mark.parametrize("seed", seeds(2, 20))
def test_a_heap_on_sharp_and_thin_things_never_crosses(seed):
    random, sheets = np.random.default_rng(seed), []
    for i in range(4):
        at, turn = (*random.uniform(-0.15, 0.15, 2), 0.8 + 0.3 * i), random.uniform(-0.2, 0.2, 2)
        matrix = pose(at, (*turn, 0)) @ pose(turn=(0, 0, random.uniform(0, 3)))
        sheets.append(placed(sheet(random.integers(10, 22), 0.9, quads=bool(i % 2)), matrix))
    colliders = [
        Collider("plane", pose(scale=9)),
        Collider(cone_mesh(), pose((0.1, 0, 0.25), (np.pi, 0, 0), (0.06, 0.06, 0.25))),
        Collider("cylinder", pose((-0.2, 0, 0.35), (0, 0, random.uniform(0, 1))) @ RAIL),
        Collider("box", pose((0.3, 0.2, 0.15), (0, 0, random.uniform(0, 3)), (0.002, 0.3, 0.15))),
    ]
    heap, solids = together(*sheets), [surface(collider) for collider in colliders]
    frames = Rig(heap, colliders, **ADDED | {"air_resistance": False}).frames(30)
    for points in frames:
        assert not any(crossings((points, heap.triangles), other) for other in (None, *solids))
    assert frames[-1, :, 2].max() < 0.7


@pytest.mark.one_bpy
def test_a_sheet_wrung_through_three_turns_never_crosses():
    cloth = sheet(30, 1.0)
    x, y, _ = (cloth.points * (1, 0.6, 1)).T
    cloth.points[:, 1] = y

    def wring(seconds):
        done = min(seconds / 2.5, 1)
        angle = np.sign(x) * 3 * np.pi * done
        return np.column_stack([x * (1 - 0.35 * done), y * np.cos(angle), y * np.sin(angle)])

    frames = Rig(cloth, pins=np.abs(x) > 0.499, bend=wring, **ADDED).frames(66)
    assert max(crossings((points, cloth.triangles)) for points in frames) == 0
    assert np.ptp(frames[-1, np.abs(x) < 0.05, 1:], axis=0).max() < 0.15  # It is a rope there.
