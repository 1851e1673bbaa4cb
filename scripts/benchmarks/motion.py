"""Character motion, on the captured clips in the folder that PROCANIM_MOCAP names.

Blender has no solver to compare with.
"""

from __future__ import annotations

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import measures
from .measures import Case, Figures

_FPS, _MINUTE = 24, 1440


def _character(frames: int) -> Any:
    """Return a character with a circle of radius 5 m to follow."""
    import bpy

    import procanim_addon
    from procanim_addon import api

    measures.empty_scene(frames, _FPS)
    procanim_addon.register()
    bpy.ops.curve.primitive_bezier_circle_add(radius=5)
    path = bpy.context.object
    return api.add("motion", obj=api.import_clips(os.environ["PROCANIM_MOCAP"]), path=path)


def _multiply(obj: Any, times: int) -> None:
    """Add takes that differ as a performer's do: each joint is off by a couple of degrees."""
    import numpy as np

    from procanim_addon import api
    from procanim_addon.blender.characters import actions, library, rig
    from procanim_addon.core.characters import quaternions

    skeleton, random = rig.skeleton_of(obj), np.random.default_rng(0)
    for clip in library.clips(obj, skeleton)[0] * (times - 1):
        axes = quaternions.unit(random.normal(size=(len(skeleton.names), 3)))
        off = quaternions.about(axes, random.normal(0, 0.04, len(axes)))
        turned = quaternions.product(clip.rotations, off)
        api.add_clip(obj, actions.write_action(obj, skeleton, clip.name, clip.root, turned, 1))


def _bake(folder: Path, frames: int, words: bool = False) -> Figures:
    from procanim_addon import api

    if not os.environ.get("PROCANIM_MOCAP"):
        return {}
    obj = _character(frames)
    if words:  # Model-labelled, from CMU's descriptions.
        for clip, word in (
            ("16_15", "walk"),
            ("16_21", "walk"),
            ("16_35", "run"),
            ("16_45", "run"),
        ):
            api.label_clip(obj, clip, word)
        api.label_clip(obj, "141_16", "wave", frames=(12, 48))
        api.update(obj, annotations="1-400 walk; 401-800 run; 801-1100 run wave; 1101-1440 walk")
    figures = measures.bake(obj, frames, folder)
    report = api.motion_report(obj)
    assert not report.graph_cached
    assert not report.unmet
    return figures | {"off_path_m": report.outcomes[0].error}


def _parts(times: int = 1) -> Figures:
    """Time the solver alone, with its kernels loaded."""
    if not os.environ.get("PROCANIM_MOCAP"):
        return {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in the worker.
    obj = _character(_MINUTE)
    _multiply(obj, times)
    measures.share_kernels()

    import numpy as np

    from procanim_addon.blender.characters import library, rig
    from procanim_addon.blender.scene import simulation
    from procanim_addon.core.solvers.motion import prepared_clips
    from procanim_addon.core.solvers.motion.graphs import graph
    from procanim_addon.core.solvers.motion.report import Report
    from procanim_addon.core.solvers.motion.request import MotionRequest
    from procanim_addon.core.solvers.motion.searching import dynamic_program, planning, search
    from procanim_addon.core.solvers.motion.searching.costs import Costs

    skeleton, settings = rig.skeleton_of(obj), simulation.solver_values(obj)
    angles = np.linspace(0, math.tau, 200, endpoint=False)
    circle = 5 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    request = MotionRequest(skeleton, library.clips(obj, skeleton)[0], path=circle, closed=True)
    figures = {"clips_s": sum(map(len, request.clips)) / _FPS}
    warm_up = replace(request, clips=request.clips[:30])
    for source in (warm_up, request):  # The first round loads them.
        prepare_ms, corpus = measures.timed(
            prepared_clips.prepare_corpus, source, settings, [], _FPS, Report()
        )
        graph_ms, built = measures.timed(graph.build, corpus, settings)
        plan_ms, (solved, task) = measures.timed(
            planning.plan, source, corpus, built, [], {}, settings, np.arange(_MINUTE)
        )
        figures |= {"graph_s": (prepare_ms + graph_ms) / 1000, "dp_s": plan_ms / 1000}
        for method in ("local", "horizon", "global"):
            search_ms, walk = measures.timed(search.find, solved, task, method, _FPS)
            figures |= {f"{method}_s": search_ms / 1000, f"{method}_cost": walk.cost}
    costs = Costs(solved.table, solved.row, solved.clearance)
    full_ms, full = measures.timed(dynamic_program.solve_program, corpus, built, costs, 10**9)
    ratio = dynamic_program.start_costs(solved).min() / dynamic_program.start_costs(full).min()
    return figures | {"full_dp_s": full_ms / 1000, "cost_against_full": float(ratio)}


CASES: dict[str, Case] = {
    "motion_minute": lambda _, folder: _bake(folder, _MINUTE),
    "motion_words": lambda _, folder: _bake(folder, _MINUTE, words=True),
    "motion_long": lambda _, folder: _bake(folder, 10 * _MINUTE),
    "motion_parts": lambda *_: _parts(),
    "motion_large_parts": lambda *_: _parts(times=10),
}
