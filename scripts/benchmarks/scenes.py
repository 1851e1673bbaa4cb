"""The simulations that are baked, at what size and for how long, and against which peers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import clothes, crowd, emitter, flock, gas, grains, liggghts, measures, smoke, springs
from .measures import Case, Figures
from .wardrobe import dress, outfit


@dataclass(frozen=True)
class Shot:
    """A case with a length of its own."""

    name: str
    frames: int
    run: Case
    #: The case that has the same scene and frames at a tenth of the size.
    tenth: str = ""
    checkpoints: bool = False

    def __call__(self, frames: int, folder: Path) -> Figures:
        if self.checkpoints:
            measures.checkpoint_every_frame()
        return self.run(min(frames, self.frames), folder)


@dataclass(frozen=True)
class Comparison:
    ours: str
    peer: str
    peer_name: str
    run_peer: Case

    @property
    def name(self) -> str:
        return SHORT[self.ours].name


#: LIGGGHTS takes six times as long over the full pile of 100,000.
_GRAINS = 25_000
#: Shots as artists iterate on. Each has a peer, whose time decides how long it can be.
SHORT = {
    "short_flock": Shot("Flock, 100,000", 96, flock.bake),
    "short_emitter": Shot("Emitter, 1,000,000", 24, partial(emitter.bake, mesh=True)),
    "short_cloth": Shot("Cloth, 128²", 48, partial(springs.bake, mesh=True)),
    "short_explosion": Shot("Explosion, 128³", 24, gas.default_volume),
    "short_outfit": Shot("Outfit, 7,043", 36, partial(clothes.bake, build=outfit)),
    "short_fire": Shot("Burning mesh, 128³", 24, partial(smoke.bake, scene="fire")),
    "plume": Shot("Plume, obstacle, 128³", 32, partial(smoke.bake, scene="plume")),
    "short_crowd": Shot("Crowd, 10,000", 96, crowd.bake),
    "short_dress": Shot("Dress, 15,656", 6, partial(clothes.bake, build=dress)),
    "short_grains": Shot(f"Grains, {_GRAINS:,}", 96, partial(grains.pour, count=_GRAINS)),
}
REFERENCE = (
    Comparison("short_flock", "peer_flock", "Boids", flock.peer),
    Comparison("short_emitter", "peer_emitter", "Particles", emitter.peer),
    Comparison("short_cloth", "peer_cloth", "Cloth", springs.peer),
    Comparison("short_cloth", "peer_nodes", "XPBD nodes", springs.nodes),
    Comparison("short_explosion", "peer_explosion", "Mantaflow", gas.peer),
    Comparison("short_outfit", "peer_outfit", "Cloth", partial(clothes.peer, build=outfit)),
)
FURTHER = (
    Comparison("short_fire", "peer_fire", "Mantaflow", partial(smoke.peer, scene="fire")),
    Comparison("plume", "peer_plume", "Mantaflow", partial(smoke.peer, scene="plume")),
    Comparison("short_crowd", "peer_crowd", "Boids on land", crowd.peer),
    Comparison("short_dress", "peer_dress", "Cloth", partial(clothes.peer, build=dress)),
    Comparison("short_grains", "peer_grains", "LIGGGHTS", partial(liggghts.pour, count=_GRAINS)),
)
PEERED = REFERENCE + FURTHER

_self_colliding = partial(springs.bake, self_collision=True)
_ten_million = partial(emitter.bake, burst=10_000_000)
#: Shots of about ten seconds' work or more.
LARGE = {
    "large": Shot("Flock, 1,500,000", 80, partial(flock.bake, count=1_500_000), "flock_150k"),
    "emitter_x10": Shot("Emitter, 10,000,000", 56, _ten_million, "emitter"),
    "emitter_large": Shot("Emitter, 10,000,000", 4, _ten_million, checkpoints=True),
    "grains": Shot("Grains, 100,000", 96, grains.pour),
    "grains_bed_x10": Shot(
        "Grains, a bed of 1,000,000", 4, partial(grains.bed, count=1_000_000), "grains_bed", True
    ),
    "springs_x10": Shot("Cloth, 405²", 40, partial(springs.bake, side=405), "springs"),
    "springs_self_x10": Shot(
        "Cloth, 202², self-collision", 56, partial(_self_colliding, side=202), "springs_self"
    ),
    "springs_large_self": Shot(
        "Cloth, 500², self-collision", 8, partial(_self_colliding, side=500), checkpoints=True
    ),
    "dress": Shot("Dress, 15,656", 48, partial(clothes.bake, build=dress)),
    "explosion_large": Shot(
        "Explosion, 4,000,000, `upres` 2",
        24,
        partial(gas.bake, particle_count=4_000_000, upres=2),
        checkpoints=True,
    ),
    "add_explosion": Shot("Add Explosion", 64, gas.added),
    "gas_large": Shot("Gas, 256³", 16, partial(gas.bake, resolution=256), checkpoints=True),
    "gas_x10": Shot("Gas, 276³", 16, partial(gas.bake, resolution=276), "gas"),
    "rocket": Shot("The `rocket` preset", 120, partial(gas.demo, preset="rocket"), "", True),
    "fire": Shot("Burning mesh, 128³", 96, partial(smoke.bake, scene="fire")),
    "crowd_x10": Shot("Crowd, 100,000", 250, partial(crowd.bake, count=100_000), "crowd_10k"),
}
_TENTHS: dict[str, Case] = {
    "flock_150k": partial(flock.bake, count=150_000),
    "emitter": emitter.bake,
    "grains_bed": grains.bed,
    "springs": springs.bake,
    "springs_self": partial(_self_colliding, side=64),
    "gas": gas.bake,
    "crowd_10k": crowd.bake,
}
TENTHS = {s.tenth: replace(s, run=_TENTHS[s.tenth], tenth="") for s in LARGE.values() if s.tenth}
#: The others' time and memory would add nothing to those of their short shots.
TIMED_ONCE = [case for case in LARGE if case not in ("dress", "fire")]

#: The large shots that are only there for their memory are left out.
PROJECTED = {
    f"cores_{case.removeprefix('short_')}": SHORT[case]
    for case in dict.fromkeys(scene.ours for scene in REFERENCE)
} | {
    f"cores_{case}": shot
    for case, shot in LARGE.items()
    if case not in ("emitter_large", "grains_bed_x10")
}
# Judging the dress takes longer than baking it, and part of the rocket's flight is work enough.
PROJECTED["cores_dress"] = replace(
    LARGE["dress"], run=partial(clothes.bake, build=dress, judged=False)
)
PROJECTED["cores_rocket"] = replace(LARGE["rocket"], frames=80)
#: Bound by arithmetic, by memory and by barriers.
CHECKED = {f"check_{key}": SHORT[f"short_{key}"] for key in ("flock", "emitter", "cloth")}
