"""Helpers for lowering a job's settings, so that a live preview keeps up with a slider."""

from __future__ import annotations

from collections.abc import Callable

from ..base.job import SETTING, Chunk, Job
from ..base.settings import Values
from .kind import Kind

#: What a preview can simulate at an interactive rate: particles, and cells along a domain's side.
MAX_PARTICLES, MAX_RESOLUTION = 25_000, 32


def capped(**limits: int) -> Callable[[Job], Values]:
    """Return a `Kind.live_settings` that keeps each named setting at or under its limit."""
    return lambda job: {name: min(job.settings[name], limit) for name, limit in limits.items()}


def lowered(kind: Kind, job: Job) -> Values:
    """Return the preview's values for the settings in which it differs from the job."""
    values = kind.live_settings(job)
    return {name: value for name, value in values.items() if value != job.settings[name]}


def lower_keyed(chunk: Chunk, values: Values) -> None:
    """Scale the keyframed ones among the settings from `lowered` in proportion, in place."""
    for name, value in values.items():
        if SETTING + name in chunk.arrays:
            share = value / chunk.job.settings[name]
            chunk.arrays[SETTING + name] = chunk.arrays[SETTING + name] * share
