"""Short shots, as artists iterate on, with the same frames and colliders as the peer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from . import clothes, emitter, flock, gas, springs
from .measures import ROUNDS, Case


@dataclass(frozen=True)
class Shot:
    name: str
    frames: int
    peer_name: str
    ours: Case
    peer: Case

    def case(self, side: Case) -> Case:
        return lambda frames, folder: side(min(frames, self.frames), folder)


SHOTS = {
    "flock": Shot(
        "Flock, 100,000",
        96,
        "Boids",
        partial(flock.ours, rounds=ROUNDS),
        partial(flock.peer, longest=96),
    ),
    "emitter": Shot(
        "Emitter, 1,000,000",
        24,
        "Particles",
        partial(emitter.bake, rounds=ROUNDS, mesh=True),
        emitter.peer,
    ),
    "cloth": Shot(
        "Cloth, 128²", 48, "Cloth", springs.drape_on_mesh, springs.CASES["blender_cloth"]
    ),
    "explosion": Shot(
        "Explosion, 128³", 24, "Mantaflow", gas.default_volume, gas.CASES["blender_mantaflow"]
    ),
    "outfit": Shot(
        "Outfit, 7,043", 36, "Cloth", clothes.CASES["outfit"], clothes.CASES["blender_outfit"]
    ),
}
PEERS = {f"blender_short_{key}": shot.case(shot.peer) for key, shot in SHOTS.items()}
OURS = {f"short_{key}": shot.case(shot.ours) for key, shot in SHOTS.items()}
