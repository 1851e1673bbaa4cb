"""Pours the pile of `grain_scene` with LIGGGHTS, a discrete element solver, set up for speed."""

from __future__ import annotations

import math
import os
import shutil
import subprocess
import time
from pathlib import Path

from . import grain_scene as scene
from .measures import Figures

#: The contact spring, over a mean grain's weight per radius, for the full count. It is so soft that
#: the resting pile's worst overlap is about 5% of a diameter, which is our own bound.
STIFFNESS = 1000.0
#: Steps in the contact of two of the smallest grains: the fewest with which the pile comes to rest.
STEPS_A_CONTACT = 5.0
#: The neighbour lists' margin in radii, and the bins' width in cutoffs, at which it is fastest.
SKIN, BIN = 1.0, 1.001
_DENSITY, _GRAVITY = 2500.0, 9.81
#: It takes sizes from a list. Its seeds must be distinct primes.
_SIZE_SEEDS = (15485863, 15485867, 32452843, 32452867, 49979687, 49979693, 67867967, 67867979)
_CONTACT = "model hooke/stiffness tangential history rolling_friction epsd2"


def _script(count: int, frames: int) -> tuple[str, int]:
    """Return the input script, and its steps a frame."""
    radius, sizes = scene.radius(count), len(_SIZE_SEEDS)
    radii = [radius * (1 + scene.RADIUS_RANDOM * ((2 * i + 1) / sizes - 1)) for i in range(sizes)]
    lightest, mean = (4 / 3 * math.pi * r**3 * _DENSITY for r in (radii[0], radius))
    # The load on a grain grows with the pile's depth in grains.
    spring = STIFFNESS * (count / scene.COUNT) ** (1 / 3) * mean * _GRAVITY / radius
    contact = math.pi * math.sqrt(lightest / 2 / spring)
    steps = math.ceil(STEPS_A_CONTACT / contact / scene.FPS)
    # For the restitution of two mean grains.
    decrement = -math.log(scene.RESTITUTION)
    damping = 2 * math.sqrt(2 * spring / mean) * decrement / math.hypot(math.pi, decrement)
    cutoff = 2 * radii[-1] + SKIN * radius
    pairs = {"kn": spring, "kt": 2 / 7 * spring, "gamman": damping, "gammat": damping / 7}
    pairs["coefficientFriction"] = scene.FRICTION
    pairs["coefficientRollingFriction"] = scene.ROLLING_FRICTION
    spout = f"0 0 {scene.SPOUT_RADIUS} {scene.SPOUT_BOTTOM} {scene.SPOUT_TOP}"
    lines = [
        "units si\natom_style granular\natom_modify map array sort 1000 0",
        "boundary f f f\nnewton off\ncommunicate single vel yes\nprocessors * 1 1",
        "soft_particles yes",
        f"region all block -1.8 1.8 -1.8 1.8 -0.05 {scene.SPOUT_TOP + 0.1} units box",
        "create_box 1 all",
        f"neighbor {SKIN * radius} bin\nneigh_modify delay 0 binsize {BIN * cutoff}",
        *(f"fix {n} all property/global {n} peratomtypepair 1 {v}" for n, v in pairs.items()),
        f"pair_style gran {_CONTACT}\npair_coeff * *",
        f"timestep {1 / scene.FPS / steps}",
        f"fix weight all gravity {_GRAVITY} vector 0 0 -1",
        f"fix floor all wall/gran {_CONTACT} primitive type 1 zplane 0",
        *(
            f"fix size{i} all particletemplate/sphere {seed} atom_type 1 "
            f"density constant {_DENSITY} radius constant {radii[i]}"
            for i, seed in enumerate(_SIZE_SEEDS)
        ),
        f"fix sizes all particledistribution/discrete/numberbased 86028121 {sizes} "
        + " ".join(f"size{i} {1 / sizes}" for i in range(sizes)),
        f"region spout cylinder z {spout} units box",
        f"fix pour all insert/rate/region seed 86028157 distributiontemplate sizes "
        f"nparticles {count} particlerate {count / scene.POUR_SECONDS} insert_every {steps} "
        f"overlapcheck yes vel constant 0 0 {-scene.SPEED} region spout ntry_mc 10000",
        "fix move all nve/sphere",
        "thermo_modify lost ignore",
        f"dump frames all custom {steps} frame*.bin id x y z vx vy vz omegax omegay omegaz radius",
        f"run {steps * (frames - 1)}",
        "write_dump all custom last.txt id x y z radius vx vy vz",
    ]
    return "\n".join(lines) + "\n", steps


def pour(frames: int, folder: Path, count: int) -> Figures:
    """Time the whole run on all cores. Return no figures if LIGGGHTS or MPI is not installed."""
    import numpy as np

    if not (shutil.which("liggghts") and shutil.which("mpirun")):
        return {}
    script, steps = _script(count, frames)
    (folder / "pour.in").write_text(script)
    command = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", str(os.cpu_count())]
    began = time.perf_counter()
    subprocess.run([*command, "liggghts", "-in", "pour.in"], cwd=folder, check=True)
    seconds = time.perf_counter() - began
    last = np.loadtxt(folder / "last.txt", skiprows=9)
    figures = {"ms_a_frame": 1000 * seconds / frames, "frames": frames, "bake_s": seconds}
    return figures | {"steps_a_frame": steps} | scene.pile(last[:, 1:4], last[:, 4], last[:, 5:])
