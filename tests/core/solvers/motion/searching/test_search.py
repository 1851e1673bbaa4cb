"""The dynamic program and the search, against slow and obvious versions."""

import cmath
import functools
import math

import numpy as np
import pytest

from procanim_addon.core.characters.words import demands
from procanim_addon.core.solvers.motion import prepared_clips
from procanim_addon.core.solvers.motion.graphs import graph
from procanim_addon.core.solvers.motion.report import Report
from procanim_addon.core.solvers.motion.request import Constraint, MotionRequest
from procanim_addon.core.solvers.motion.searching import dynamic_program, planning, pursuit, search
from procanim_addon.core.solvers.motion.searching.costs import Costs
from support.motion_rig import DEFAULTS, FPS, level, library, on_both, s_curve, square

pytestmark = pytest.mark.each_bpy


def problem(lib, frames, path, clips=None, constraints=None, **settings):
    settings |= {key: value for key, value in DEFAULTS.items() if key not in settings}
    asked = demands.parse(settings["annotations"])
    request = MotionRequest(lib.skeleton, clips or lib.clips, lib.marks if asked else [], path=path)
    request.constraints.extend(each for found in (constraints or {}).values() for each in found)
    corpus = prepared_clips.prepare_corpus(request, settings, asked, FPS, Report())
    built = graph.build(corpus, settings)
    rows = np.arange(frames) + 1
    solved, task = planning.plan(request, corpus, built, asked, constraints or {}, settings, rows)
    return corpus, built, Costs(solved.table, solved.row, solved.clearance), solved, task


def successors(corpus, built, node):
    """Yield each way on from a node: its price, its transition, and the nodes it commits to."""
    if corpus.after[node]:
        yield 0.0, -1, [node + 1]
    for edge in np.flatnonzero(built.source == node):
        yield built.cost[edge], edge, list(built.match[edge] + 1 + np.arange(built.hold))


def route(task, along):
    row = min(max(int(along / task.course.spacing), 0), len(task.course.table) - 1)
    point, direction = task.course.table[row].copy().view(complex)
    return point + (along - row * task.course.spacing) * direction, direction


def follow(task, state, frame, node, edge):
    """Return one frame of the route's part of the cost, in complex numbers."""
    position, heading, along = state
    step, onward = task.strides[node - 1], task.strides[node]
    for x, y, turn in ([task.fit[edge]] if edge >= 0 else []) + [step[:3]]:
        position, heading = position + cmath.rect(1, heading) * complex(x, y), heading + turn
    along += math.hypot(*step[:2])
    going = cmath.rect(1, heading) * complex(onward[pursuit.AHEAD_X], onward[pursuit.AHEAD_Y])
    off = cmath.phase((route(task, along + onward[pursuit.AHEAD])[0] - position) / going)
    bend = np.clip(task.course.gain * off, -step[pursuit.LIMIT], step[pursuit.LIMIT])
    point, direction = route(task, along)
    heading, along = (
        heading + bend,
        along + task.course.slip * ((position - point) / direction).real,
    )
    cost = (
        task.path_weight * abs(position - point) ** 2
        + task.bend_weight * max(abs(bend) - task.free_bend, 0) ** 2
    )
    cost += task.due[frame, 1] * (along - task.due[frame, 0]) ** 2
    for target, body in zip(task.targets, task.target_joints, strict=True):
        if target[search.FRAME] == frame:
            joint = position + cmath.rect(1, heading) * complex(*body[node, :2])
            cost += target[search.POINT_WEIGHT] * math.log1p(
                abs((joint - complex(*target[1:3])) / (0.5 * task.size)) ** 2
            )
    return (position, heading, along), cost


@on_both
def test_global_equals_exhaustive_search_on_a_small_graph(name):
    lib = library(name)
    clips = lib.only("16_21", "16_27", "16_35", "walk", "walk_left")
    corner = level([0, 0.8, 1.4], [0, 0, 1.2])
    frames = 24 if name == "generated" else 40
    corpus, built, costs, solved, task = problem(lib, frames, corner, clips)
    frames, options = (
        len(costs.row),
        functools.cache(lambda node: [*successors(corpus, built, node)]),
    )
    totals = []

    def explore(frame, node, state, cost):
        if frame == frames - 1:
            totals.append(cost)
            return
        for price, edge, nodes in options(node):
            at, total, played = state, cost + price, nodes[: frames - 1 - frame]
            for index, shown in enumerate(played, 1):
                at, more = follow(task, at, frame + index, shown, edge if index == 1 else -1)
                total += more + costs.table[costs.row[frame + index], shown]
            if math.isfinite(total):
                explore(frame + len(played), played[-1], at, total)

    for node in np.flatnonzero(built.played):
        ahead = task.strides[node]
        goal, _ = route(task, ahead[pursuit.AHEAD])
        heading = cmath.phase(goal / complex(ahead[pursuit.AHEAD_X], ahead[pursuit.AHEAD_Y]))
        explore(0, node, (0j, heading, 0.0), costs.table[costs.row[0], node])

    found = {method: search.find(solved, task, method, FPS).cost for method in ("local", "global")}
    assert len(totals) > 1000
    assert found["global"] == pytest.approx(min(totals), rel=1e-6)
    assert found["local"] > found["global"]


@on_both
def test_a_longer_view_follows_a_square_better(name):
    *_, solved, task = problem(library(name), 650, square())
    local, horizon, whole = (
        search.find(solved, task, m, FPS).cost for m in ("local", "horizon", "global")
    )
    assert local > horizon >= whole


def test_the_whole_view_can_beat_the_horizon_and_is_never_worse():
    costs = []
    for frames in (560, 650):
        *_, solved, task = problem(library("generated"), frames, square())
        costs.append([search.find(solved, task, m, FPS).cost for m in ("horizon", "global")])
    assert all(whole <= horizon for horizon, whole in costs)
    assert any(whole < 0.9 * horizon for horizon, whole in costs)


def full_dynamic_program(corpus, built, costs):
    """Return the lowest cost, by a forward pass over every node and frame."""
    table, frames, hold = costs.table[costs.row].astype(float), len(costs.row), built.hold
    table = np.concatenate([table, np.zeros((hold, len(corpus)))])
    best = np.full(table.shape, np.inf)
    best[0], onward = table[0], np.flatnonzero(corpus.after)
    for frame in range(frames - 1):
        np.minimum.at(
            best[frame + 1], onward + 1, best[frame, onward] + table[frame + 1, onward + 1]
        )
        held = sum(table[frame + k, built.match + k] for k in range(1, hold + 1))
        total = np.where(built.half < costs.clearance[frame], best[frame, built.source], np.inf)
        np.minimum.at(best[frame + hold], built.match + hold, total + built.cost + held)
    return best[frames - 1 :].min()


@on_both
@pytest.mark.parametrize(
    "demand", ["", "1-100 walk; 101-200 run; 201-300 walk", "1-60 run; 130-145 jump; 240-300 wave"]
)
def test_coarse_to_fine_is_within_a_tenth_of_the_full_dynamic_program(name, demand):
    lib = library(name)
    pose = {200: [Constraint("Jump", "pose", 201, clip=lib.jump, clip_frame=30)]}
    corpus, built, costs, solved, _ = problem(
        lib, 300, np.zeros((0, 3)) if demand else s_curve(), constraints={} if demand else pose,
        annotations=demand, mirror=True,
    )  # fmt: skip
    best = full_dynamic_program(corpus, built, costs)
    exact = dynamic_program.solve_program(corpus, built, costs, 10**9)
    assert dynamic_program.start_costs(exact).min() == pytest.approx(best, rel=1e-4)
    narrow = dynamic_program.solve_program(corpus, built, costs, len(corpus) // 2)
    assert narrow.cost_to_go.shape[1] <= len(corpus) // 2
    assert solved.cost_to_go.shape[1] <= 1536 < len(corpus)
    for coarse in (solved, narrow):
        assert best * 0.9999 <= dynamic_program.start_costs(coarse).min() <= 1.1 * best
