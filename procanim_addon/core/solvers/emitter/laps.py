"""Plans a looping emitter: its lead-in, its closing, and the rows that it adds. No Numba.

A *lap* is one period. Births and their keys repeat in each, so a particle has a twin in every lap.
"""

from __future__ import annotations

import math

from ...base.errors import InputError
from ...base.job import SETTING, Job
from ...base.settings import Values
from ...physics import closing
from ...physics.goals import layout as goal
from .extra_rows import Column, Extra

#: In seconds: the longest lead-in for lives, unless the loop itself is longer.
_LONGEST = 20.0
#: Likewise: how long a burst that lasts is left to settle, and is steered for.
_SETTLING, _STEERING = 3.0, 3.0
#: And how long particles that do not meet take to close. Only rounding parts them from their twins.
_FADING = 0.4


def _loops(job: Job) -> bool:
    return bool(job.period)


#: 1 for a family that is born in the frame range, and 1 more for each lap by which it is older.
#: 0 for a burst that lasts. It tells twins apart, which share their id.
LAP = Extra("lap", _loops, (0,), Column(("lap_code",), "<u2", "FLOAT"), inherited=True)
#: The frame in which the family began, counted from the range's first. NaN until that is noted.
FOUNDED = Extra("founded", _loops, (math.nan,), inherited=True, memory=100)


def _longest_life(job: Job) -> float:
    """Return the most seconds from a particle's birth to the death of its last descendant."""
    settings = job.settings
    generations = settings["generations"] * bool(settings["death_burst"] or settings["hit_burst"])
    seconds = settings["lifetime"] + generations * settings["child_lifetime"]
    seconds += settings["trail_lifetime"] * bool(settings["trail_rate"])
    if is_kept_alive(job):  # Until a newborn has come for its slot.
        seconds += settings["goal_time"] + settings["goal_stagger"]
    return seconds * (1 + settings["lifetime_random"])


def is_kept_alive(job: Job) -> bool:
    """Return whether a goal keeps the particles alive."""
    return bool(goal.is_in(job.static) and job.settings["goal_keeps"])


def lasts(job: Job) -> bool:
    """Return whether a loop has one burst that outlives the bake, and so is not born again."""
    settings, bake = job.settings, job.period / job.fps + _SETTLING + _STEERING
    is_for_good = is_kept_alive(job) and not (settings["rate"] or settings["goal_generation"])
    outlives = is_for_good or settings["lifetime"] > max(_LONGEST, bake)
    return outlives and not settings["burst_interval"]


def is_steered(job: Job) -> bool:
    """Return whether its particles do not repeat by themselves."""
    meet = job.settings["repulsion"] or job.settings.get("collide")
    return bool(meet or goal.is_in(job.static) or lasts(job))


def _max_life(job: Job) -> float:
    """Return the seconds of the longest life that a loop waits for."""
    return max(_LONGEST, job.period / job.fps)


def check(job: Job) -> None:
    """Refuse a loop of grains that are poured faster than they can go."""
    settings = job.settings
    if not (job.period and settings.get("collide")) or is_kept_alive(job):
        return
    if (settings["rate"] or not lasts(job)) and settings["lifetime"] > _max_life(job):
        raise InputError(
            f"its grains live for {settings['lifetime']:,g} s while more are poured, and a pile "
            f"that keeps growing cannot loop. Lower lifetime to {math.floor(_max_life(job))} s or "
            "less, or turn loop off."
        )


def closing_seconds(job: Job) -> float:
    """Return how long it takes to close: at best a whole life, so that none has to be steered."""
    lap, life = job.period / job.fps, _longest_life(job)
    if lasts(job) or not is_steered(job):
        return min(_STEERING if lasts(job) else _FADING, lap)
    if goal.is_in(job.static):  # Its slots are dealt anew in each lap.
        return min(life + 1 / job.fps, lap)
    # Grains are never left to be steered, as they would pass through each other.
    return (life if job.settings.get("collide") else min(life, _max_life(job))) + 1 / job.fps


def lead_in(job: Job) -> int:
    """Return the frames before a loop: until births and deaths balance, and those to close onto."""
    settings, period = job.settings, job.period
    seconds = min(_longest_life(job), _max_life(job))
    if lasts(job) and not settings["rate"]:
        seconds = settings["delay"] + max(settings["preroll"], _SETTLING)
        seconds += settings["goal_time"] + settings["goal_stagger"] if is_kept_alive(job) else 0
    frames = math.ceil(seconds * job.fps) + closing.length(job, closing_seconds(job)) + 1
    if SETTING + "rate" in job.static:  # Births are then counted from the start of their lap.
        frames = max(frames, job.frame_start - job.first_frame)
        frames = (math.ceil(frames / period) + bool(settings["duration"])) * period
    return frames


def steady(job: Job, settings: Values) -> Values:
    """Change a loop's settings to those of a plain bake that has as many alive at once."""
    seconds = job.period / job.fps
    if not seconds:
        return settings
    life, duration = settings["lifetime"], settings["duration"]
    share = min(duration * math.ceil(life / seconds) / life, 1) if duration else 1
    interval = 0 if lasts(job) else min(settings["burst_interval"] / share or seconds, seconds)
    unending = {"delay": 0.0, "duration": 0.0, "rate": settings["rate"] * share}
    return settings | unending | {"burst_interval": interval}
