"""The reference scenes: which case is ours, which is its peer, and the ratio that is aimed for."""

from __future__ import annotations

from dataclasses import dataclass

from .measures import Figures


@dataclass(frozen=True)
class Scene:
    name: str
    ours: str
    peer_name: str
    peer: str
    goal: int | None = None
    #: The case that bakes it at its own size and at ten times that, and what that size is.
    tenfold: str = ""
    tenfold_size: str = ""


SCENES = (
    Scene("Flock, 100,000", "reference", "Boids", "blender_boids", 100, "flock_x10", "1,000,000"),
    Scene(
        "Flock, 10,000", "flock_10k", "Boids", "blender_boids_10k", None, "flock_10k_x10", "100,000"
    ),
    Scene(
        "Emitter, 1,000,000",
        "emitter",
        "Particles",
        "blender_particles",
        15,
        "emitter_x10",
        "10,000,000",
    ),
    Scene("Emitter, solver alone", "emitter_solver", "Particles", "blender_particles", 60),
    Scene("Cloth, 128²", "springs", "Cloth", "blender_cloth", 25, "springs_x10", "405²"),
    Scene("Cloth, 128²", "springs", "XPBD nodes", "blender_cloth_nodes", 8, "springs_x10", "405²"),
    Scene(
        "Cloth, 64², self-collision",
        "springs_self",
        "Cloth",
        "blender_self_tuned",
        None,
        "springs_self_x10",
        "202²",
    ),
    Scene("Outfit, 7,043", "outfit", "Cloth, tuned", "blender_outfit", 5),
    Scene("Dress, 15,656", "dress", "Cloth, tuned", "blender_dress", 5),
    Scene("Gas, 128³", "gas", "Mantaflow", "blender_mantaflow", 20, "gas_x10", "276³"),
    Scene("Burning mesh, 128³", "fire", "Mantaflow", "blender_fire", 10),
    Scene("Plume, obstacle, 128³", "plume", "Mantaflow", "blender_plume", 10),
    Scene(
        "Crowd, 10,000",
        "crowd_10k",
        "Boids on land",
        "blender_land_boids",
        5,
        "crowd_x10",
        "100,000",
    ),
)


@dataclass(frozen=True)
class Row:
    """A scene's figures. Those of a case that was not run are empty."""

    scene: Scene
    ours: Figures
    peer: Figures
    tenfold: Figures

    @property
    def ratio(self) -> float | None:
        both = self.ours and self.peer
        return self.peer["ms_a_frame"] / self.ours["ms_a_frame"] if both else None

    @property
    def peak_mb(self) -> float | None:
        """Our peak memory including Blender's own process, as the peer's figure includes it."""
        return self.ours["peak_mb"] + self.ours["blender_mb"] if "peak_mb" in self.ours else None

    def growth(self, figure: str) -> float:
        return self.tenfold[f"large_{figure}"] / self.tenfold[f"small_{figure}"]


def rows(cases: dict[str, Figures]) -> list[Row]:
    """Return a row for each scene of which anything was measured."""
    every = (Row(s, *(cases.get(c, {}) for c in (s.ours, s.peer, s.tenfold))) for s in SCENES)
    return [row for row in every if row.ours or row.peer or row.tenfold]


def once_each(several: list[Row]) -> list[Row]:
    """Keep one row per scene, for figures that do not depend on which peer it is compared with."""
    return list({row.scene.name: row for row in several}.values())
