"""Estimates an emitter's memory, disk and step rate, and checks its settings. No Numba."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...base.errors import InputError
from ...base.job import SETTING, Chunk, Job
from ...base.settings import Values
from ...physics import closing, integrators
from ...physics.colliders.settings import FLAGS, KINDS
from ...physics.goals import layout as goal
from . import columns, laps
from .extras import Rows
from .packing.settings import counted
from .release import settings as release

#: Bytes a living particle for the plain columns of the frames on their way to the disk.
_FRAME_MEMORY = 50
_PAIR_MEMORY = 120
#: More descendants of one particle than this are taken for a mistake.
_MAX_DESCENDANTS = 1e8
#: Seconds that a particle is assumed to live when a collider kills.
_KILLED_AFTER = 0.5

#: The minimum steps a second. The first-order integrators need more to fall true to a percent.
BASE_RATE, _FIRST_ORDER_RATE = 24, 96
_MAX_PAIR_RATE, _MAX_RATE = 16 * BASE_RATE, 4096 * BASE_RATE


def has_children(settings: Values) -> bool:
    """Return whether particles emit others."""
    return bool(settings["death_burst"] or settings["hit_burst"] or settings["trail_rate"])


def optional_columns(settings: Values, keyed: set[str]) -> columns.OptionalColumns:
    """Return which of lifetime, radius and lineage differ among the particles."""
    lineage = has_children(settings)
    lifetime, radius = (
        lineage or bool(settings[f"{name}_random"] or keyed & {name, f"{name}_random"})
        for name in ("lifetime", "radius")
    )
    radius |= bool(settings.get("loop"))  # Closing may shrink a particle away.
    return columns.OptionalColumns(lifetime, radius, lineage)


def born_within(settings: Values, seconds: float, span: float) -> float:
    """Return the most particles that the source emits in `span` seconds of a bake that long."""
    span, interval = min(span, _emitting(settings, seconds)), settings["burst_interval"]
    return settings["rate"] * span + settings["burst"] * (1 + (interval and span // interval))


def _emitting(settings: Values, seconds: float) -> float:
    return max(min(seconds - settings["delay"], settings["duration"] or math.inf), 0)


def max_alive(settings: Values, seconds: float) -> float:
    """Estimate how many live at once in a bake that long, if each hits something at most once."""
    emitting = _emitting(settings, seconds)
    total, each = born_within(settings, seconds, settings["lifetime"]), 1.0
    for generation in range(settings["generations"]):
        first_death = settings["lifetime"] + generation * settings["child_lifetime"]
        dies = first_death * (1 - settings["lifetime_random"]) <= seconds
        each *= settings["hit_burst"] + settings["death_burst"] * dies
        total += min(each, _MAX_DESCENDANTS) * born_within(
            settings, seconds, settings["child_lifetime"]
        )
        each = min(each, _MAX_DESCENDANTS)
    longest = max(settings["lifetime"], settings["child_lifetime"] * bool(each))
    trail_seconds = min(
        settings["trail_lifetime"], seconds, longest + emitting * bool(settings["rate"])
    )
    return total * (1 + settings["trail_rate"] * trail_seconds)


def memory_per_particle(job: Job) -> int:
    """Return the bytes of memory that a living particle takes."""
    rows = Rows(job)
    state = 2 * 4 * rows.count  # With a checkpoint's copy.
    frames = _FRAME_MEMORY + 2 * sum(column.size for column in rows.columns)
    pairs = _PAIR_MEMORY * bool(job.settings["repulsion"])
    return state + frames + rows.memory + pairs + goal.memory(job.static)


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    settings, fps = laps.steady(job, counted(job)), job.fps
    if KINDS in job.static and job.static[KINDS][:, 1 + FLAGS.index("kill")].any():
        # A collider that kills may end lives at any age. The solver stops what does outgrow memory.
        settings = settings | {"lifetime": min(settings["lifetime"], _KILLED_AFTER)}
    if laps.is_kept_alive(job):  # One that is replaced stays until the new one has arrived.
        flight = settings["goal_time"] + settings["goal_stagger"]
        settings = settings | {"lifetime": settings["lifetime"] + flight}
    seconds = frames / fps
    alive = max_alive(settings, settings["preroll"] + seconds)
    optional, rows = (
        optional_columns(settings, {"lifetime"} if laps.is_kept_alive(job) else set()),
        Rows(job),
    )
    row = columns.row(optional, rows.columns).itemsize
    endless = (settings["rate"] or settings["burst_interval"]) and not settings["duration"]
    lasting = settings["duration"] + settings["lifetime"]
    lasting += optional.lineage * settings["generations"] * settings["child_lifetime"]
    busy = frames if endless or laps.is_kept_alive(job) else min(frames, lasting * fps + 1)
    states = 2 + closing.length(job, laps.closing_seconds(job))  # Checkpoints, and a lead-in.
    disk = alive * (busy * row + states * 4 * rows.count) + release.disk(job, frames, row)
    return int(alive * memory_per_particle(job)), int(disk)


def min_mass(settings: Values) -> float:
    """Return the minimum mass of a particle born under these settings, or of its descendants."""
    generations = settings["generations"] * bool(settings["death_burst"] or settings["hit_burst"])
    mass = settings["mass"] * (1 - settings["mass_random"])
    return max(mass * min(settings["child_mass"], 1) ** generations, 1e-30)


@dataclass(frozen=True)
class Stability:
    """The step rates that the forces of one moment require for the lightest particle."""

    settings: Values
    mass: float  # kg, of the lightest particle.
    field_drag: float = 0  # N·s/m.
    field_stiffness: float = 0  # N/m.

    @property
    def damping(self) -> float:
        """The rate, in 1/s, at which drag of any kind takes a velocity away."""
        now = self.settings
        fluid = now["fluid_drag"] * bool(now["fluid_density"])
        return (now["drag"] + fluid + abs(now["field_weight"]) * self.field_drag) / self.mass

    @property
    def step_rate(self) -> float:
        """The steps a second that the integrator needs."""
        now, mass = self.settings, self.mass
        first_order = integrators.stages(now["integrator"]) == 1
        gyrofrequency = abs(now["charge"]) * math.hypot(*now["magnetic_field"]) / mass
        waterline = math.pi * (now["radius"] * (1 + now["radius_random"])) ** 2
        stiffness = now["fluid_density"] * math.hypot(*now["gravity"]) * waterline
        stiffness += abs(now["field_weight"]) * self.field_stiffness
        pair_stiffness = abs(now["repulsion"]) / (mass * now["softening"] ** 3)
        return max(
            _FIRST_ORDER_RATE if first_order and not now["repulsion"] else BASE_RATE,
            self.damping / 0.5,
            gyrofrequency / (0.005 if now["integrator"] == "euler" else 0.1),
            math.sqrt(stiffness / mass) / 0.2,
            min(math.sqrt(pair_stiffness) * 2, _MAX_PAIR_RATE),
        )

    def require_stable(self, fps: float, when: str) -> None:
        """Raise if the motion would blow up. `when` is the message's words for the moment."""
        substeps, min_steps = self.settings["substeps"], math.ceil(self.damping / 2 / fps)
        if 0 < substeps < min_steps <= 1000:
            raise InputError(
                f"drag is too strong for this mass{when} with substeps at {substeps}: "
                "the motion would blow up. Set substeps to 0 (automatic) or at least "
                f"{min_steps:,}."
            )
        if substeps < min_steps if substeps else self.step_rate > _MAX_RATE:
            raise InputError(
                f"its particles are too light{when} ({self.mass:.3g} kg) for their drag, force "
                "fields, magnetic field or buoyancy. Raise mass or child_mass, or weaken those."
            )


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    settings, job = inputs.job.settings, inputs.job
    release.check(job)
    laps.check(job)
    children, generations = settings["death_burst"] + settings["hit_burst"], settings["generations"]
    if children > 1 and generations * math.log(children) > math.log(_MAX_DESCENDANTS):
        raise InputError(
            f"its chain of emitters runs away: {children:,} children each over {generations} "
            f"generations make about 10^{generations * math.log10(children):.0f} particles from "
            "one. Lower generations, death_burst or hit_burst."
        )
    if 0 < settings["burst_interval"] < 1e-3:
        raise InputError("burst_interval is under a millisecond. Raise it, or emit by rate.")
    keyed = any(name.startswith(SETTING) for name in inputs.arrays)
    for frame in job.sample_frames(inputs.index)[: None if keyed else 1]:
        now, when = inputs.settings_at(frame), f" at frame {frame:g}" * keyed
        if now["mass"] <= 1.001e-12:  # Blender holds a key or driver at the setting's minimum.
            raise InputError(f"mass is zero or less{when}. Keep it above zero.")
        Stability(now, min_mass(now)).require_stable(job.fps, when)
