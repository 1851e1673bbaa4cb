"""What each table shows. One yields its head and then its rows, from a reader of figures."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from . import first_click, sampling, scenes, scrubbing
from .measures import PARTS
from .scenes import Comparison
from .typesetting import NONE, Rows, bold, pair
from .work.model import CORES

#: Gives a case's figure, or NaN.
Read: TypeAlias = Callable[[str, str], float]


def seconds(f: Read, case: str) -> float:
    return f(case, "ms_a_frame") * f(case, "frames") / 1000


def ratio(f: Read, scene: Comparison) -> float:
    """Return NaN unless both sides have run the same frames."""
    times = seconds(f, scene.peer) / seconds(f, scene.ours)
    return times if f(scene.peer, "frames") == f(scene.ours, "frames") else math.nan


def peak(f: Read, case: str) -> float:
    """Return our peak memory with Blender's own, as a peer's figure includes that."""
    return f(case, "peak_mb") + f(case, "blender_mb")


def _each(f: Read, case: str, *names: str) -> Iterator[float]:
    return (f(case, name) for name in names)


def _headline(f: Read) -> Rows:
    yield "Scene", "Frames", "Against", "Times faster"
    for scene in (scene for scene in scenes.PEERED if ratio(f, scene) > 0):
        yield scene.name, f(scene.ours, "frames"), scene.peer_name, ratio(f, scene)


def _peers(f: Read) -> Rows:
    yield "Scene", "Peer", "Frames", "Runs", "Whole bake, s", "Times faster", "Peak MB"
    for scene in scenes.PEERED:
        both = scene.ours, scene.peer
        runs, times = pair(*(f(c, "rounds") for c in both)), pair(*(seconds(f, c) for c in both))
        figures = f(scene.ours, "frames"), runs, times, bold(ratio(f, scene))
        memory = pair(peak(f, scene.ours), f(scene.peer, "peak_mb"))
        yield scene.name, scene.peer_name, *figures, memory


def _first_click(f: Read) -> Rows:
    yield (
        *("Add button", "Three frames with nothing compiled, s"),
        "Until it moves, a minute after enabling, s",
    )
    for kind in first_click.KINDS:
        yield kind.title(), f(f"first_{kind}", "first_bake_s"), f("first_prepared", f"{kind}_s")


def _cores(f: Read) -> Rows:
    far = f"**Projected**, s: {' / '.join(map(str, CORES))} cores"
    yield "Scene", "Frames", "Work, s", "Critical path, % of it", far
    for case, shot in scenes.PROJECTED.items():
        frames, work, path = _each(f, case, "frames", "work_s", "path_s")
        times = pair(*(f(case, f"projected_{cores}_s") for cores in CORES))
        yield shot.name, frames, work, 100 * path / work, times


def _check(f: Read) -> Rows:
    yield (
        *("Scene", "Measured, s: 1 / 2 cores", "Projected, s: 1 / 2"),
        "Gain of a second core: bake / arithmetic / memory",
    )
    for case, shot in scenes.CHECKED.items():
        one, two = _each(f, case, "measured_1_s", "measured_2_s")
        projected = pair(*_each(f, case, "projected_1_s", "projected_2_s"))
        gains = pair(one / two, *_each(f, case, "arithmetic_gain", "memory_gain"))
        yield shot.name, pair(one, two), projected, gains


def _side_by_side(f: Read) -> Rows:
    yield "Bake All", "One after another, s", "Side by side, s", "Times faster", "Most at once"
    in_turn, together, most = _each(f, "side_by_side", "in_turn_s", "together_s", "at_once")
    yield "A flock, an emitter, a cloth and a crowd", in_turn, together, in_turn / together, most


def _bakes(f: Read) -> Rows:
    parts = " / ".join(PARTS.values()).lower()
    yield "Scene", "Warm / cold, s", f"s: {parts}", "Worker's peak, MB", "Cache, MB"
    for case, shot in scenes.SHORT.items():
        whole = pair(*_each(f, case, "bake_s", "cold_s"))
        split = pair(*(f(case, f"{part}_s") for part in PARTS))
        yield shot.name, whole, split, *_each(f, case, "peak_mb", "cache_mb")


def _large(f: Read) -> Rows:
    yield (
        *("Scene", "Frames", "Whole bake, s", "Times the cost of a tenth: bake / solving"),
        *("Peak MB: worker / Blender", "Cache, MB"),
    )
    for case in scenes.TIMED_ONCE:
        shot, growth = scenes.LARGE[case], NONE
        if shot.tenth:
            growth = pair(*(f(case, n) / f(shot.tenth, n) for n in ("bake_s", "solving_s")))
        name = f"{shot.name} †" if shot.checkpoints else shot.name
        memory = pair(*_each(f, case, "peak_mb", "blender_mb"))
        yield name, *_each(f, case, "frames", "bake_s"), growth, memory, f(case, "cache_mb")


def _parts(f: Read) -> Rows:
    def across(figure: str, *cases: str) -> str:
        return pair(*(f(case, figure) for case in cases))

    yield "Measure", "ms"
    first = (1000 * f(case, "first_frame_s") for case in ("short_flock", "large"))
    yield "Until a flock's first frame is there: 100,000 / 1,500,000", pair(*first)
    label = "A flock's step: one a cubic metre / 100 times denser / one boid 1,000 km away"
    yield label, across("ms_a_step", "step", "step_dense", "step_straggler")
    label = "An emitter's step with 100,000 alive: early on / after ten million births"
    yield label, pair(*_each(f, "emitter_steady", "early_ms", "late_ms"))
    label = "A frame of the plume's bake: in its box / in 64 times the volume"
    yield label, across("ms_a_frame", "plume", "plume_in_large_box")
    label = "A frame of the crowd's two streams: our whole bake / pyrvo's steps alone"
    yield label, across("ms_a_frame", "crowd_streams", "peer_streams")
    yield "A frame of the `snowdrift` preset's bake", f("snowdrift", "ms_a_frame")


def _outcomes(f: Read) -> Rows:
    stretch = "Stretch, %: mean / worst", "mean_stretch_pct", "max_stretch_pct"
    worn = (
        ("Crossings: median / worst", "crossings_median", "crossings_worst"),
        ("Stretch, %: 99th centile / worst", "common_stretch_pct", "max_stretch_pct"),
    )
    extent = "Height, m / bulk, m³", "height_m", "bulk_m3"
    by_peer: dict[str, Sequence[Sequence[str]]] = {
        "peer_flock": [("How far its centre has followed the leader, m", "moved_m")],
        "peer_emitter": [
            ("Mean height / spread, m / share that leaked", "height_m", "spread_m", "leaked_share")
        ],
        "peer_cloth": [stretch],
        "peer_nodes": [stretch],
        "peer_explosion": [("Steps a frame / top speed, m/s", "steps_a_frame", "peak_speed")],
        "peer_outfit": worn,
        "peer_fire": [extent],
        "peer_plume": [extent],
        "peer_crowd": [("Mean speed at the end, m/s", "speed")],
        "peer_dress": worn,
        "peer_grains": [
            ("The pile's height, m / angle", "height_m", "angle_degrees"),
            ("Overlap, %: mean / largest", "mean_overlap_percent", "max_overlap_percent"),
        ],
    }
    yield "Scene", "Peer", "Measure", "Ours", "The peer's"
    for scene in scenes.PEERED:
        # A bake does not tell how many steps it took.
        ours = "explosion_pace" if scene.ours == "short_explosion" else scene.ours
        for what, *names in by_peer[scene.peer]:
            sides = (pair(*_each(f, case, *names)) for case in (ours, scene.peer))
            yield scene.name, scene.peer_name, what, *sides


def _scrubbing(f: Read) -> Rows:
    yield "Preset", "Nodes, ms: median / worst", "Whole scene, ms: median / worst"
    for name in (*scrubbing.PRESETS, "mannequins"):
        figures = partial(_each, f, f"scrub_{name}")
        nodes, whole = (figures(f"{n}median_ms", f"{n}worst_ms") for n in ("nodes_", ""))
        label = "1,000 mannequins of 8,547 vertices" if name == "mannequins" else f"`{name}`"
        yield label, pair(*nodes), pair(*whole)


def _sampling(f: Read) -> Rows:
    yield "Scene", "Alone", "Beside heavy objects", "Redrawing those", "One frame of those"
    for case in (case for case in sampling.CASES if case.startswith(sampling.PREFIX)):
        figures = _each(f, case, "alone_ms", "beside_ms", "redrawing_ms", "heavy_frame_ms")
        yield f"`{case.removeprefix(sampling.PREFIX)}`", *figures


def _colliders(f: Read) -> Rows:
    stages = "adding", "baking", "status", "outlines"
    yield "Cubes", *map(str.title, stages)
    for way in ("still", "moving", "bevelled"):
        case = f"colliders_{way}"
        yield way.title(), *(pair(*_each(f, case, f"{s}_200_s", f"{s}_2000_s")) for s in stages)


def _motion(f: Read) -> Rows:
    yield "Whole bake, which builds the graph", "s", "Mean distance from the path, m", "Peak MB"
    for case, label in (
        ("motion_minute", "A minute"),
        ("motion_words", "A minute of walk, run and `run wave`, with training and transplants"),
        ("motion_long", "Ten minutes"),
    ):
        yield label, *_each(f, case, "bake_s", "off_path_m"), peak(f, case)


def _motion_parts(f: Read) -> Rows:
    yield (
        *("The solver alone, s", "Preparing and the graph"),
        *("Dynamic programming: coarse to fine / all frames", "`local` / `horizon` / `global`"),
        "Cost of the motion, coarse to fine over all frames",
    )
    for case, label in (("motion_parts", "30 clips"), ("motion_large_parts", "300 clips")):
        searches = pair(*_each(f, case, "local_s", "horizon_s", "global_s"))
        programs = pair(*_each(f, case, "dp_s", "full_dp_s"))
        yield label, f(case, "graph_s"), programs, searches, f(case, "cost_against_full")


def _curves(f: Read) -> Rows:
    yield "Type", "Blender's insertion, ms", "Converting, ms", "One edit, ms: with / without a type"
    for case in ("linear", "bezier", "catmull_rom", "b_spline", "natural"):
        edits = pair(*_each(f, case, "edit_ms", "blender_edit_ms"))
        yield f"`{case}`", *_each(f, case, "blender_ms", "convert_ms"), edits


def _live(f: Read) -> Rows:
    yield "Scene, ms", "Frame 1", "Frame 125", "Frame 250", "Slowest of the 30", "Turning Live on"
    for case, label in (
        ("live_boids", "2,000 boids, with pre-roll"),
        ("live_particles", "20,000 particles"),
        ("live_cloth", "Cloth, 32²"),
    ):
        places = (_each(f, case, f"{p}_ms", f"{p}_whole_ms") for p in ("start", "middle", "end"))
        yield (
            label,
            *(pair(*times) for times in places),
            *_each(f, case, "worst_ms", "switch_on_ms"),
        )


#: By the name that a page's marker gives. See `pages`.
TABLES: dict[str, Callable[[Read], Rows]] = {
    "headline": _headline,
    "peers": _peers,
    "outcomes": _outcomes,
    "first_click": _first_click,
    "cores": _cores,
    "check": _check,
    "side_by_side": _side_by_side,
    "bakes": _bakes,
    "large": _large,
    "parts": _parts,
    "scrubbing": _scrubbing,
    "sampling": _sampling,
    "colliders": _colliders,
    "motion": _motion,
    "motion_parts": _motion_parts,
    "curves": _curves,
    "live": _live,
}
