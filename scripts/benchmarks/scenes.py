"""The scenes that are compared with Blender's solvers: which case is ours, and which its peer."""

from __future__ import annotations

from dataclasses import dataclass

from .short import SHOTS


@dataclass(frozen=True)
class Scene:
    name: str
    ours: str
    peer_name: str
    peer: str


SHORT = tuple(
    Scene(shot.name, f"short_{key}", shot.peer_name, f"blender_short_{key}")
    for key, shot in SHOTS.items()
)
LONG = (
    Scene("Flock, 100,000", "reference", "Boids", "blender_boids"),
    Scene("Flock, 10,000", "flock_10k", "Boids", "blender_boids_10k"),
    Scene("Emitter, 1,000,000", "emitter_mesh", "Particles", "blender_particles"),
    Scene("Cloth, 128²", "springs_mesh", "Cloth", "blender_cloth"),
    Scene("Cloth, 128²", "springs_mesh", "XPBD nodes", "blender_cloth_nodes"),
    Scene("Outfit, 7,043", "outfit", "Cloth", "blender_outfit"),
    Scene("Dress, 15,656", "dress", "Cloth", "blender_dress"),
    Scene("Gas, 128³", "gas_with_velocity", "Mantaflow", "blender_mantaflow"),
    Scene("Burning mesh, 128³", "fire", "Mantaflow", "blender_fire"),
    Scene("Plume, obstacle, 128³", "plume", "Mantaflow", "blender_plume"),
    Scene("Crowd, 10,000", "crowd_10k", "Boids on land", "blender_land_boids"),
)
#: A scene's name, the case that bakes it at its own size and at ten times that, and that size.
TENFOLD = (
    ("Flock, 100,000", "flock_x10", "1,000,000"),
    ("Flock, 10,000", "flock_10k_x10", "100,000"),
    ("Emitter, 1,000,000", "emitter_x10", "10,000,000"),
    ("Cloth, 128²", "springs_x10", "405²"),
    ("Cloth, 64², self-collision", "springs_self_x10", "202²"),
    ("Gas, 128³", "gas_x10", "276³"),
    ("Crowd, 10,000", "crowd_x10", "100,000"),
)
#: By the case that projects a scene onto more cores: its name, and the case that bakes it.
PROJECTED = {
    **{f"cores_{key}": (shot.name, f"short_{key}") for key, shot in SHOTS.items()},
    "cores_fire": ("Burning mesh, 128³", "fire"),
    "cores_crowd": ("Crowd, 10,000", "crowd_10k"),
    "cores_grains": ("Grains, 100,000", "grains"),
}
