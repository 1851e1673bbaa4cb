"""A jump of the wearer carries objects along as if there were none. Nothing else does."""

from functools import cache

import numpy as np
import pytest

from procanim_addon.core.solvers.springs.cuts import carrying
from support.emitter_rig import Collider, ball_mesh, local, pose, transformed
from support.springs_rig import COTTON, Rig, chain, of_triangles, sheet

FPS = 24
JUMP = pose((3, -2, 1), (0, 0, 2.5))
FLOOR = Collider("plane", pose(scale=5))


def share(seconds, frame, spread=False):
    """Return how much of a jump that ends at a frame is made: all at once, or over one frame."""
    made = np.clip(seconds * FPS - frame + 1, 0, 1)
    return made if spread else float(made > 0.999)


def jumped(seconds, frame=5, spread=False):
    made = share(seconds, frame, spread)
    return pose(JUMP[:3, 3] * made, (0, 0, 2.5 * made))


def walk(seconds):
    return pose((1.5 * seconds, 0.1 * np.sin(6 * seconds), 0))


def cape(**settings):
    return Rig(sheet(9, size=1), pins=list(range(9)), **COTTON, **settings)


@cache
def walking_cape():
    return cape(matrix=walk).frames(12)


@pytest.mark.parametrize("frame", [5, 8, 9], ids=["within a chunk", "at its end", "at its start"])
@pytest.mark.parametrize("spread", [False, True], ids=["constant key", "baked keys"])
@pytest.mark.parametrize("by", ["matrix", "vertices"])
def test_a_swinging_cape_goes_on_as_if_there_were_no_cut(frame, spread, by):
    def matrix(seconds):
        return jumped(seconds, frame, spread) @ walk(seconds)

    points = sheet(9, size=1).points
    moved = (
        {"matrix": matrix} if by == "matrix" else {"bend": lambda t: transformed(matrix(t), points)}
    )
    frames = cape(**moved).frames(12)
    frames[frame - 1 :] = local(JUMP, frames[frame - 1 :])
    np.testing.assert_allclose(frames, walking_cape(), atol=0.015)


@pytest.mark.parametrize("spread", [False, True])
def test_a_cut_on_the_first_frame_gives_no_speed(spread):
    carried = cape(matrix=lambda t: jumped(t, 1, spread)).run(4).position
    np.testing.assert_allclose(local(JUMP, carried), cape().run(4).position, atol=2e-3)


def test_a_curl_on_one_pin_turns_with_its_object():
    turn = np.linspace(0, 6, 12)
    curl = chain(np.column_stack([0.05 * turn, 0.05 * np.sin(turn), 0.05 * np.cos(turn)]))
    plain, cut = (Rig(curl, topology="strands", hold=0.7, matrix=m) for m in (None, jumped))
    np.testing.assert_allclose(local(JUMP, cut.run(9).position), plain.run(9).position, atol=1e-3)


def ball(kind, place):
    """Return a ball of radius 0.3 on the floor, which a function of seconds moves from there."""
    matrix, mesh = pose((0, 0, 0.3), scale=0.3), ball_mesh(200)
    if kind == "skinned":
        return Collider(mesh, pose(), bend=lambda t: transformed(place(t) @ matrix, mesh[0]))
    return Collider(mesh if kind == "mesh" else kind, lambda t: place(t) @ matrix)


@pytest.mark.parametrize("kind", ["sphere", "mesh", "skinned"])
def test_unpinned_cloth_goes_with_what_it_is_worn_on(kind):
    shape = sheet(13, size=1.3, height=0.62)
    rig = Rig(shape, [FLOOR, ball(kind, lambda t: jumped(t, 31))], drag=0.7, **COTTON).run(30)
    before = rig.position
    assert before[:, 2].min() < 0.03, "its corners are on the floor"
    after = local(JUMP, rig.run(1).position)
    assert np.linalg.norm(after - before, axis=1).mean() < 0.02
    assert shape.strains(after).max() < 0.1


def test_a_jelly_goes_with_the_tray_that_it_stands_on():
    points, triangles = ball_mesh(40)
    jelly = of_triangles(0.1 * points + (0, 0, 0.11), triangles)
    tray = Collider("plane", lambda t: jumped(t) @ pose(scale=0.3), friction=1)
    frames = Rig(jelly, [tray], topology="solid", stiffness=2e4, damping=100).frames(5)
    np.testing.assert_allclose(local(JUMP, frames[4]), frames[3], atol=0.01)


@pytest.mark.parametrize("kind", ["sphere", "skinned"])
def test_cloth_on_the_floor_stays_when_its_object_and_a_ball_on_it_jump(kind):
    shape = sheet(13, size=1.3, height=0.005)
    on_it = ball(kind, lambda t: jumped(t) @ pose((0, 0, 0.01)))
    rig = Rig(shape, [FLOOR, on_it], matrix=jumped, **COTTON)
    np.testing.assert_allclose(rig.run(7).position, shape.points, atol=2e-3)


def test_a_character_that_jumps_past_a_curtain_does_not_touch_it():
    curtain = sheet(9, size=1)
    curtain.points[:] = curtain.points[:, [0, 2, 1]] + (0, 0, 0.4)
    passing = ball("skinned", lambda t: pose((0, 3 * share(t, 3) - 1.5, 0)))
    rig = Rig(curtain, [passing], pins=list(range(72, 81)), **COTTON)
    np.testing.assert_allclose(rig.run(5).position, curtain.points, atol=5e-3)


def eased(seconds, start, frames):
    t = np.clip((seconds * FPS - start) / frames, 0, 1)
    return t * t * (3 - 2 * t)


SMOOTH = {
    "100 m/s": lambda t: pose((100 * t, 0, 0)),
    "a sudden start": lambda t: pose((20 * max(t - 4 / FPS, 0), 0, 0)),
    "a sudden stop": lambda t: pose((20 * min(t, 4.25 / FPS), 0, 0)),
    "a late stop": lambda t: pose((20 * min(t, 7.75 / FPS), 0, 0)),
    "a dash from a chunk's end": lambda t: pose((5 * eased(t, 7, 3), 0, 0)),
    "a lunge in two frames": lambda t: pose((2 * eased(t, 3, 2), 0, 0)),
    "a shake": lambda t: pose((0.5 * np.sin(40 * t), 0, 0)),
    "a spin": lambda t: pose(turn=(0, 0, 60 * t)),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_fast_motion_is_no_cut(monkeypatch, name):
    monkeypatch.setattr(carrying, "carry", lambda *_: pytest.fail("it was taken for a cut"))
    cape(matrix=SMOOTH[name], substeps=8).run(11)


def test_cloth_survives_a_cut_to_another_pose():
    """The bar that it lies on turns into an arch, and is elsewhere."""
    points, triangles = ball_mesh(300)
    bar = points * (0.7, 0.12, 0.12)
    arch = bar + (0, 0, 0.6) * (1 - (bar[:, :1] / 0.7) ** 2)

    def posed(seconds):
        return transformed(JUMP, arch) if share(seconds, 11) else bar

    shape, body = sheet(13, size=0.9, height=0.14), (bar.astype("f4"), triangles)
    rig = Rig(shape, [Collider(body, pose(), bend=posed)], drag=0.5, **COTTON).run(11)
    assert np.linalg.norm(rig.velocity, axis=1).max() < 1.5
    for position in (rig.position, rig.run(6).position):
        assert local(JUMP, position)[:, 2].max() == pytest.approx(0.725, abs=0.03)
        assert shape.strains(position).max() < 0.1


def test_a_checkpoint_just_before_a_cut_gives_the_same_frames():
    def rig():
        return cape(matrix=lambda t: jumped(t, 9, spread=True) @ walk(t))

    whole, resumed = rig().run(8), rig()
    resumed.solver.restore(whole.solver.state())
    resumed.frame = 8
    np.testing.assert_array_equal(resumed.frames(3), whole.frames(3))
