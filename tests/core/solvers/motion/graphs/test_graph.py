"""Rotations, prepared clips, the distance and the graph."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation, Slerp

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters import contacts, generated, preparation, quaternions
from procanim_addon.core.characters.mirror import mirrored
from procanim_addon.core.solvers.motion.graphs import distance, graph
from procanim_addon.core.solvers.motion.graphs.corpus import RUN, WALK, Corpus
from support import mocap
from support.motion_rig import DEFAULTS, FPS, library, on_both, slide, speeds

pytestmark = pytest.mark.each_bpy


def scipy_of(q):
    return Rotation.from_quat(np.roll(q, -1, axis=-1))


def test_quaternions_agree_with_scipy():
    random = np.random.default_rng(0)
    a, b = quaternions.unit(random.normal(size=(2, 20, 4)))
    u, v = quaternions.unit(random.normal(size=(2, 20, 3)))
    v[0] = -u[0]
    both = scipy_of(a) * scipy_of(b)
    assert np.allclose(scipy_of(quaternions.product(a, b)).as_matrix(), both.as_matrix())
    assert np.allclose(quaternions.rotate(a, u), scipy_of(a).apply(u))
    assert np.allclose(scipy_of(quaternions.between(u, v)).apply(u), v)
    assert np.allclose(
        quaternions.angle_between(a, b), (scipy_of(a).inv() * scipy_of(b)).magnitude()
    )
    for one, other, mine in zip(a, b, quaternions.slerp(a, b, 0.3), strict=True):
        theirs = Slerp([0, 1], scipy_of([one, other]))(0.3)
        assert np.allclose(scipy_of(mine).as_matrix(), theirs.as_matrix())


@functools.cache
def built(name, **settings):
    lib = library(name)
    corpus = Corpus.of(lib.skeleton, lib.clips, FPS)
    return corpus, graph.build(corpus, DEFAULTS | settings)


@on_both
def test_the_distance_equals_a_numerical_minimisation(name):
    corpus, _ = built(name)
    skeleton, clouds = corpus.skeleton, distance.PointClouds(corpus, 4)

    def cloud(node):
        clip = corpus.clips[corpus.clip[node]].rows(corpus.before[node] + distance.window(4))
        return skeleton.pose(clip.root, clip.rotations).heads[:, [*skeleton.roles.values()]]

    for a, b in np.random.default_rng(1).choice(np.flatnonzero(clouds.whole), (6, 2)):
        still, moved = cloud(a).reshape(-1, 3), cloud(b).reshape(-1, 3)

        def square(fit, still=still, moved=moved):
            placed = Rotation.from_euler("z", fit[2]).apply(moved) + np.append(fit[:2], 0)
            return np.mean(np.sum((placed - still) ** 2, axis=1))

        best = min(
            (minimize(square, (0, 0, turn), tol=1e-9) for turn in (0, 3)), key=lambda r: r.fun
        )
        (apart,), (fit,) = clouds.fit([a], [b])
        assert apart == pytest.approx(np.sqrt(best.fun), abs=1e-5)
        assert clouds.squares([a], [b])[0, 0] == pytest.approx(best.fun, abs=1e-6)
        turn = corpus.placements[a, 2] + fit[2] - corpus.placements[b, 2] - best.x[2]
        assert np.cos(turn) == pytest.approx(1, abs=1e-6)


def reachable(starts, onward):
    found, fresh = set(starts), list(starts)
    while fresh:
        for node in onward.get(fresh.pop(), ()):
            if node not in found:
                found.add(node)
                fresh.append(node)
    return found


@on_both
def test_the_kept_frames_are_one_strong_component_with_every_clip(name):
    corpus, found = built(name)
    links = [(node, node + 1) for node in np.flatnonzero(corpus.after)]
    links += zip(found.source, found.match + found.hold, strict=True)
    onward, back = {}, {}
    for a, b in links:
        onward.setdefault(a, []).append(b)
        back.setdefault(b, []).append(a)
    first = [found.kept.argmax()]
    assert reachable(first, onward) & reachable(first, back) == set(np.flatnonzero(found.kept))
    assert set(corpus.clip[found.played]) == set(range(len(corpus.clips)))
    assert (np.minimum(corpus.before, corpus.after)[found.pairs] >= found.half[:, None]).all()


@on_both
def test_ordinary_transitions_are_the_local_minima_under_the_threshold(name):
    lib = library(name)
    corpus = Corpus.of(lib.skeleton, lib.only(lib.walk, lib.run, "16_32", "walk_left"), FPS)
    found, clouds = (
        graph.build(corpus, DEFAULTS | {"bridge_tolerance": 0}),
        distance.PointClouds(corpus, 4),
    )
    nodes = np.arange(len(corpus))
    apart = np.array([clouds.fit(np.full(len(nodes), node), nodes)[0] for node in nodes])
    apart[~clouds.whole] = apart[:, ~clouds.whole | (corpus.after < 8)] = np.inf
    limits = 0.03 * (lib.skeleton.size + corpus.joint_speed)
    clear, possible = set(), set()
    for a, b in np.argwhere(apart < (limits[:, None] + limits) / 2):
        if corpus.clip[a] != corpus.clip[b] or abs(a - b) >= 8:
            lowest, second = np.sort(apart[a - 1 : a + 2, b - 1 : b + 2] ** 2, axis=None)[:2]
            if apart[a, b] ** 2 < lowest + 1e-6:  # Ties are for rounding to decide.
                (clear if second > lowest + 1e-6 else possible).add((a, b))
    assert clear
    assert clear <= set(map(tuple, found.pairs)) <= clear | possible


@on_both
def test_only_bridges_keep_both_gaits_and_they_are_in_step(name):
    lib = library(name)
    two = lib.only(lib.walk, lib.run)
    alone = lib.perform(30, clips=two, bridge_tolerance=0).report
    assert list(alone.left_out) == [lib.run]
    assert "no transition to or from" in alone.left_out[lib.run]
    assert not alone.bridges
    joined = lib.perform(30, clips=two).report
    assert not joined.left_out
    # A gait at another pace has its clip's name, and then its speed.
    ends = {(b.source.split()[0], b.target.split()[0]) for b in joined.bridges}
    assert {pair for pair in ends if len(set(pair)) > 1} == {
        (lib.walk, lib.run),
        (lib.run, lib.walk),
    }

    corpus, found = built(name)
    gaits = np.sort(corpus.gait[found.pairs], axis=1)
    between = found.bridge & (gaits == (WALK, RUN)).all(axis=1)
    feet = corpus.planted[found.pairs[between]].astype(int)
    leading = feet[..., 0] - feet[..., 1]
    assert between.any()
    assert (leading[:, 0] * leading[:, 1] >= 0).all()
    assert found.half[between].max() > found.half[~found.bridge].max()


def test_clips_with_no_transitions_are_named():
    lib = library("generated")
    step = replace(lib.only("walk")[0].rows(slice(0, 14)), name="one step", loop="no")
    with pytest.raises(InputError, match=r"no transitions among its clips \('one step'\)"):
        lib.perform(30, clips=[step])
    still = replace(step.rows(slice(0, 1)), name="still")
    used = [replace(still, role="locomotion"), *lib.only("walk")]
    assert "1 frame," in lib.perform(30, clips=used).report.left_out["still"]
    with pytest.raises(InputError, match="'still': It has 1 frame"):
        lib.perform(30, clips=[still])


def test_the_graph_is_cached_until_its_clips_or_settings_change(tmp_path):
    corpus, fresh = built("generated")
    file = tmp_path / "graph.npz"
    assert not graph.load_or_build(corpus, DEFAULTS, file)[1]
    loaded, was_cached = graph.load_or_build(corpus, DEFAULTS | {"bend": 0}, file)
    assert was_cached
    assert all(np.array_equal(value, getattr(loaded, key)) for key, value in vars(fresh).items())
    file.write_bytes(file.read_bytes()[:900])
    assert not graph.load_or_build(corpus, DEFAULTS, file)[1]
    assert not graph.load_or_build(corpus, DEFAULTS | {"tolerance": 0.02}, file)[1]
    edited = [replace(corpus.clips[0], root=corpus.clips[0].root * 1.01), *corpus.clips[1:]]
    other = Corpus.of(corpus.skeleton, edited, FPS)
    assert not graph.load_or_build(other, DEFAULTS | {"tolerance": 0.02}, file)[1]


@on_both
def test_a_mirrored_clip_is_the_reflection_with_its_limbs_swapped(name):
    lib = library(name)
    (clip,) = lib.only("walk_left", "16_17")
    left = np.arange(len(clip)) < 5
    twin = mirrored(lib.skeleton, replace(clip, words={"turn_left": left, "turn_right": ~left}))
    pose, reflected = (lib.skeleton.pose(c.root, c.rotations) for c in (clip, twin))
    for role in lib.skeleton.roles:
        other = role.replace("left", "RIGHT").replace("right", "left").lower()
        # The captured performer's two sides differ by a few centimetres.
        slack = 1e-6 if name == "generated" else 0.05
        assert np.allclose(reflected.head(role) * (-1, 1, 1), pose.head(other), atol=slack)
    assert np.array_equal(twin.words["turn_right"], left)


@on_both
@pytest.mark.parametrize("gait", ["walk", "run"])
def test_an_in_place_clip_gets_its_speed_from_its_feet(name, gait):
    lib = library(name)
    (clip,) = lib.only(getattr(lib, gait))
    travel = np.linspace(clip.root[0], clip.root[-1], len(clip)) * (1, 1, 0)
    moving = preparation.grounded(lib.skeleton, replace(clip, root=clip.root - travel), FPS)
    wanted = (travel[-1] - travel[0])[:2]
    found = (moving.root[-1] - moving.root[0])[:2]
    assert np.linalg.norm(found - wanted) < 0.1 * np.linalg.norm(wanted)


@on_both
def test_other_clips_are_only_put_on_the_floor(name):
    lib = library(name)
    for clip in lib.clips:
        raised = preparation.grounded(
            lib.skeleton, replace(clip, root=np.add(clip.root, (0, 0, 0.5))), FPS
        )
        assert np.allclose(raised.root[:, :2], clip.root[:, :2]), clip.name
        assert np.allclose(raised.root[:, 2], clip.root[:, 2], atol=0.05), clip.name


def test_a_hard_landing_does_not_make_a_take_with_unlike_ends_a_cycle():
    lib = library("generated")
    (jump,) = lib.only("jump")
    root = jump.root.copy()
    root[:, 2] -= np.linspace(0, 0.02, len(root))
    same, lower = (replace(jump, root=r, loop="auto") for r in (jump.root, root))
    assert len(preparation.looped(lib.skeleton, same, 12, FPS)) > len(jump)
    assert preparation.looped(lib.skeleton, lower, 12, FPS) is lower


def test_a_pop_at_the_start_is_cut_off():
    lib = library("generated")
    (walk,) = lib.only("walk")
    rotations = walk.rotations.copy()
    rotations[:2] = quaternions.IDENTITY
    rotations[:2, lib.skeleton.roles["left_shoulder"]] = quaternions.about(np.eye(3)[0], 3.0)
    popped = preparation.trimmed(lib.skeleton, replace(walk, rotations=rotations))
    assert np.array_equal(popped.frames, walk.frames[2:])
    assert all(preparation.trimmed(lib.skeleton, clip) is clip for clip in lib.clips)


@pytest.mark.parametrize("repeats_its_first_frame", [True, False])
def test_a_single_cycle_is_found_and_loops(repeats_its_first_frame):
    lib = library("generated")
    (walk,) = lib.only("walk")
    apart = quaternions.angle_between(walk.rotations[0], walk.rotations[1:]).max(axis=1)
    period = np.flatnonzero(apart < 1e-3)[0] + 1
    cycle = replace(walk.rows(slice(0, period + repeats_its_first_frame)), loop="auto")
    longer = preparation.looped(lib.skeleton, cycle, 12, FPS)
    assert len(longer) == period + 25
    assert (
        quaternions.angle_between(longer.rotations[12 : 12 + period], walk.rotations[:period]).max()
        < 0.06
    )
    assert speeds(longer.root).mean() == pytest.approx(speeds(walk.root).mean(), rel=0.02)
    down = contacts.planted(lib.skeleton, longer, FPS)
    assert slide(lib.skeleton, longer.root, longer.rotations, down) < 0.05
    assert (
        preparation.looped(lib.skeleton, replace(cycle, loop="no"), 12, FPS).frames is cycle.frames
    )
    part = replace(walk.rows(slice(0, period - 6)), loop="auto")
    assert preparation.looped(lib.skeleton, part, 12, FPS) is part


@pytest.mark.parametrize("fps", [12, 60])
@on_both
def test_a_walk_always_has_a_foot_down_and_a_run_flies(name, fps):
    lib = library(name)
    clips = {c.name: c for c in (mocap.clips(fps=fps) if name == "cmu" else generated.clips(fps))}
    walk, run = (contacts.planted(lib.skeleton, clips[n], fps) for n in (lib.walk, lib.run))
    assert walk.any(axis=1).mean() > 0.9
    assert 0.45 < walk.mean() < 0.7
    assert 0.1 < run.mean() < 0.45
    assert not run.all(axis=1).any()
