"""What each table shows. One yields its head and then its rows, from a reader of figures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from . import sampling, scenes
from .measures import PARTS
from .scenes import Scene
from .typesetting import Cell, Rows, bold, pair
from .work.projection import CORES

#: Gives a case's figure, or NaN.
Read: TypeAlias = Callable[[str, str], float]

_HEADLINE = ("reference", "emitter_mesh", "springs_mesh", "outfit", "dress", "fire", "crowd_10k")
#: A label for each further case of ours that is a whole bake.
_BAKES = {
    "reference": "Flock, 100,000",
    "flock_one_second": "Flock, 100,000, one second",
    "flock_10k": "Flock, 10,000",
    "large": "Flock, 1,500,000",
    "emitter_mesh": "Emitter, 1,000,000",
    "emitter": "Emitter, primitive colliders",
    "emitter_default": "Emitter, primitives, default integrator",
    "emitter_large": "Emitter, 10,000,000 †",
    "grains": "Grains, 100,000",
    "grains_bed_x10": "Grains, a bed of 1,000,000 †",
    "springs_mesh": "Cloth, 128²",
    "springs": "Cloth, 128², primitive sphere",
    "springs_self": "Cloth, 64², self-collision, primitive sphere",
    "springs_large_self": "Cloth, 500², self-collision †",
    "outfit": "Outfit, 7,043",
    "dress": "Dress, 15,656",
    "gas_with_velocity": "Gas, 128³",
    "gas": "Gas, no velocity grid",
    "gas_colliders": "Gas, no velocity grid, a cylinder and a wall",
    "explosion": "Gas, 1,000,000 particles, all points written",
    "explosion_large": "Gas, 4,000,000 particles, `upres` 2 †",
    "gas_large": "Gas, 256³ †",
    "fire": "Burning mesh, 128³",
    "plume": "Plume, obstacle, 128³",
    "plume_in_large_box": "Plume, in 64 times the volume",
    "rocket": "The `rocket` preset †",
    "snowdrift": "The `snowdrift` preset",
    "crowd_10k": "Crowd, 10,000",
    "crowd_streams": "Crowd, two streams",
}
_SCRUBBED = (
    *("fireworks", "fountain", "grass", "snowdrift", "plaza", "murmuration", "waves", "stampede"),
    *("powder_keg", "fireball", "torch", "mannequins"),
)


def ratio(f: Read, scene: Scene) -> float:
    return f(scene.peer, "ms_a_frame") / f(scene.ours, "ms_a_frame")


def peak(f: Read, case: str) -> float:
    """Return our peak memory with Blender's own, as a peer's figure includes that."""
    return f(case, "peak_mb") + f(case, "blender_mb")


def _each(f: Read, case: str, *names: str) -> Iterator[float]:
    return (f(case, name) for name in names)


def _headline(f: Read) -> Rows:
    yield "Scene", "Frames", "Against", "Times faster"
    longer = [s for s in scenes.LONG if s.ours in _HEADLINE and s.peer_name != "XPBD nodes"]
    shots = [scene for scene in scenes.SHORT if ratio(f, scene) > 0]
    for scene in shots + [s for s in longer if s.name not in {shot.name for shot in shots}]:
        yield scene.name, f(scene.ours, "frames"), scene.peer_name, ratio(f, scene)


def _against_peers(listed: Sequence[Scene], f: Read) -> Rows:
    yield "Scene", "Peer", "Frames", "Runs", "ms a frame", "Times faster", "Peak MB"
    for scene in listed:
        both = scene.ours, scene.peer
        frames, runs = (pair(*(f(c, n) for c in both)) for n in ("frames", "rounds"))
        times = pair(*(f(case, "ms_a_frame") for case in both))
        memory = pair(peak(f, scene.ours), f(scene.peer, "peak_mb"))
        yield scene.name, scene.peer_name, frames, runs, times, bold(ratio(f, scene)), memory


def _cores(f: Read) -> Rows:
    yield (
        *("Scene", "Measured, s: 1 / 2 cores", "Projected, s: 1 / 2"),
        "Gain of a second core: bake / arithmetic / memory",
        f"**Projected**, s: {' / '.join(map(str, CORES))}",
        *("Work, s", "Critical path, % of it"),
    )
    for case, (name, _) in scenes.PROJECTED.items():
        one, two, work, path = _each(f, case, "measured_1_s", "measured_2_s", "work_s", "path_s")
        check, far = (pair(*(f(case, f"projected_{n}_s") for n in ns)) for ns in ((1, 2), CORES))
        gains = pair(one / two, *_each(f, case, "arithmetic_gain", "memory_gain"))
        yield name, pair(one, two), check, gains, far, work, 100 * path / work


def _bakes(f: Read) -> Rows:
    parts = " / ".join(PARTS.values()).lower()
    yield "Bake", "Frames", "ms a frame", f"s: {parts}", "Cold, s", "Worker's peak, MB", "Cache, MB"
    for case, label in ({s.ours: f"{s.name}, short" for s in scenes.SHORT} | _BAKES).items():
        split = pair(*(f(case, f"{part}_s") for part in PARTS))
        rest = _each(f, case, "cold_s", "peak_mb", "cache_mb")
        yield label, f(case, "frames"), f(case, "ms_a_frame"), split, *rest


def _tenfold(f: Read) -> Rows:
    yield (
        *("Scene", "Ten times", "Frames", "ms a frame: small / large"),
        *("Times the cost: bake / solving", "Worker's peak, MB"),
    )
    for name, case, size in scenes.TENFOLD:
        small, large = _each(f, case, "small_ms_a_frame", "large_ms_a_frame")
        growth, frames = pair(large / small, f(case, "solving_growth")), f(case, "frames")
        yield name, size, frames, pair(small, large), growth, f(case, "large_peak_mb")


def _parts(f: Read) -> Rows:
    def across(figure: str, *cases: str) -> str:
        return pair(*(f(case, figure) for case in cases))

    yield "Parts; of the solver alone, unless a bake is named", "ms"
    first = (1000 * f(case, "first_frame_s") for case in ("reference", "large"))
    yield "The first frame of a flock's bake: 100,000 / 1,500,000", pair(*first)
    label = "A flock's step: one a cubic metre / 100 times denser / one boid 1,000 km away"
    yield label, across("ms_a_step", "step", "step_dense", "step_straggler")
    label = "The emitter's frame: primitives / meshes"
    yield label, across("ms_a_frame", "emitter_solver", "emitter_solver_mesh")
    label = "Its later frames, with writing: in a bake / solved, packed and written in turn"
    yield label, across("ms_a_later_frame", "emitter", "emitter_in_turn")
    label = "Its step with 100,000 alive: early on / after ten million births"
    yield label, pair(*_each(f, "emitter_steady", "early_ms", "late_ms"))
    label = "A gas's step: 64³ / 128³ / 256³"
    yield label, across("ms_a_step", *(f"gas_steps_{n}" for n in (64, 128, 256)))
    label = "At 128³, with particles: 1,000,000 / 4,000,000"
    yield label, across("ms_a_step", "explosion_steps_1m", "explosion_steps_4m")
    beds = "grains_bed", "grains_bed_x10"
    yield "A frame of a bed of grains: 100,000 / 1,000,000", across("solver_ms_a_frame", *beds)
    yield "A million substeps of a grain in those beds", across("ns_a_grain_step", *beds)
    yield "pyrvo's frame of the crowd's two streams", f("pyrvo_streams", "ms_a_frame")


def _outcomes(f: Read) -> Rows:
    def row(scene: str, ours: str, peer: str, what: str, *names: str) -> list[Cell]:
        return [scene, what, *(pair(*_each(f, case, *names)) for case in (ours, peer))]

    stretch = "Stretch, %: mean / worst", "mean_stretch_pct", "max_stretch_pct"
    yield "Scene", "Measure", "Ours", "Peer"
    spread = "Mean height / spread at the end, m", "height_m", "spread_m"
    yield row("Emitter", "emitter", "blender_particles", *spread)
    yield row("Cloth, 128²", "springs_mesh", "blender_cloth", *stretch)
    yield row("On a primitive; the XPBD nodes", "springs", "blender_cloth_nodes", *stretch)
    what = "ms a frame / stretch, %: mean / worst", "ms_a_frame", *stretch[1:]
    yield row("Cloth, 64², self-collision", "springs_self", "blender_self_tuned", *what)
    what = "ms a frame / crossings: worst / last", "ms_a_frame", "crossings_worst", "crossings_last"
    yield row("Cloth, a heap", "springs_heap", "blender_heap_tuned", *what)
    for case in ("outfit", "dress"):
        sides = case.title(), case, f"blender_{case}"
        yield row(*sides, "Crossings: median / worst", "crossings_median", "crossings_worst")
        label = "Stretch, %: 99th centile / worst"
        yield row(*sides, label, "common_stretch_pct", "max_stretch_pct")
    pace = "Steps a frame / top speed, m/s", "steps_a_frame", "peak_speed"
    yield row("Gas", "gas_solver", "blender_mantaflow", *pace)
    for name, case in (("Burning mesh", "fire"), ("Plume", "plume")):
        yield row(name, case, f"blender_{case}", "Height, m / bulk, m³", "height_m", "bulk_m3")


def _grains(f: Read) -> Rows:
    yield "Solver", "Whole bake, s", "Pile's height, m", "Angle", "Overlap, %: mean / largest"
    for name, case in (("Ours", "grains"), ("LIGGGHTS", "liggghts")):
        overlap = pair(*_each(f, case, "mean_overlap_percent", "max_overlap_percent"))
        yield name, *_each(f, case, "bake_s", "height_m", "angle_degrees"), overlap


def _scrubbing(f: Read) -> Rows:
    yield "Preset", "Nodes, ms: median / worst", "Whole scene, ms: median / worst"
    for name in _SCRUBBED:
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
    yield "Whole bake", "s", "With the graph cached", "Peak MB: worker / Blender"
    for case, label in (
        ("motion_minute", "A minute"),
        ("motion_words", "A minute of walk, run and `run wave`, with training and transplants"),
        ("motion_long", "Ten minutes"),
        ("motion_large", "A minute from ten times the clips"),
    ):
        memory = pair(*_each(f, case, "peak_mb", "blender_mb"))
        yield label, *_each(f, case, "bake_s", "cached_bake_s"), memory


def _motion_parts(f: Read) -> Rows:
    yield (
        *("The solver alone, s", "Preparing and the graph"),
        *("Dynamic programming: coarse to fine / all frames", "`local` / `horizon` / `global`"),
    )
    for case, label in (("motion_parts", "30 clips"), ("motion_large_parts", "300 clips")):
        searches = pair(*_each(f, case, "local_s", "horizon_s", "global_s"))
        yield label, f(case, "graph_s"), pair(*_each(f, case, "dp_s", "full_dp_s")), searches


def _curves(f: Read) -> Rows:
    yield "Type", "Blender's insertion, ms", "Converting, ms", "One edit, ms"
    for case in ("linear", "bezier", "catmull_rom", "b_spline", "natural"):
        yield f"`{case}`", *_each(f, case, "blender_ms", "convert_ms", "edit_ms")


def _live(f: Read) -> Rows:
    yield "Scene", "Frame 1, ms", "Frame 125, ms", "Frame 250, ms", "Slowest of the 30, ms"
    for case, label in (
        ("live_boids", "2,000 boids, with pre-roll"),
        ("live_particles", "20,000 particles"),
        ("live_cloth", "Cloth, 32²"),
    ):
        places = (_each(f, case, f"{p}_ms", f"{p}_whole_ms") for p in ("start", "middle", "end"))
        yield label, *(pair(*times) for times in places), f(case, "worst_ms")


#: By the name that a page's marker gives. See `pages`.
TABLES: dict[str, Callable[[Read], Rows]] = {
    "headline": _headline,
    "short": partial(_against_peers, scenes.SHORT),
    "long": partial(_against_peers, scenes.LONG),
    "cores": _cores,
    "bakes": _bakes,
    "tenfold": _tenfold,
    "parts": _parts,
    "outcomes": _outcomes,
    "grains": _grains,
    "scrubbing": _scrubbing,
    "sampling": _sampling,
    "colliders": _colliders,
    "motion": _motion,
    "motion_parts": _motion_parts,
    "curves": _curves,
    "live": _live,
}
