"""The settings, the job's arrays and the cache's columns of waiting particles. No Numba."""

from __future__ import annotations

from ....base.errors import InputError
from ....base.job import Job
from ....base.settings import Setting, Values, number
from ..extra_rows import Extra
from ..packing.settings import counted

_GROUP: Values = {"group": "Release", "needs": ("source", "vertices", "faces", "volume")}

# fmt: off
SETTINGS = (
    Setting("release_object", "object", None,
            "The Burst waits on the source, and each particle leaves when this mesh or empty "
            "reaches it", **_GROUP, title="Object"),
    Setting("release_group", "text", "",
            "The Burst waits on the source, and each particle leaves when this vertex group's "
            "weight under it rises past 0.5", **_GROUP, title="Vertex Group"),
    number("release_roughness", 0.0,
           "How ragged the edge is between the particles that wait and those that have left",
           **_GROUP, maximum=1, keyable=False, title="Roughness"),
    Setting("vanish", "bool", True, "Cut the source away where its particles have left", **_GROUP,
            title="Source Vanishes"),
    Setting("show_waiting", "bool", True,
            "Keep the particles that still wait in the bake, so that they are drawn", **_GROUP),
)
# fmt: on

#: At a roughness of 1, how far from the object it may release, as a share of the source's size.
ROUGH_REACH = 0.3
#: What releases besides the weights: nothing, a mesh, or the shape of an empty.
SHAPES = ("none", "mesh", "sphere", "box", "half-space")

# Names in a job.
#: Static: an index into SHAPES, and 1 if the source's weights release. It is there if any waits.
RELEASE = "release"
#: Static, (v,): the density on the first frame, when the source's weights are those that release.
DENSITY = "release.density"
#: Static and empty. It is there if the source's surface is only ever cut away, and never moves.
CUT = "release.cut"
#: The object, under names like those of the source. An empty's matrix includes its size.
MATRIX, MESH = "release.matrix", "release.mesh"
MESH_VERTICES, MESH_TRIANGLES = "release.vertices", "release.triangles"

#: The points of the source that decide where it has vanished. They are finer than a frame shows.
PROBES = 60_000
#: The columns of a probe, beside its position in the source's own space: the frame at which it
#: was released, or NEVER; and, while the source deforms, its velocity a second.
RELEASED_AT, SURFACE_VELOCITY = "released_at", ("vx", "vy", "vz")
NEVER = 1e9
_PROBE_BYTES = 28


def waits(job: Job) -> bool:
    """Return whether the job's particles wait to be released."""
    return RELEASE in job.static


#: It has no rows, since waiting particles are not in the buffer.
WAITING = Extra("waiting", waits, (), memory=200)


def disk(job: Job, frames: int, row: int) -> int:
    """Return at most the bytes that the waiting particles, of `row` bytes, and the probes take."""
    settings = counted(job)
    if not waits(job):
        return 0
    shown = settings["show_waiting"] * settings["burst"] * row
    return frames * (shown + settings["vanish"] * PROBES * _PROBE_BYTES)


def check(job: Job) -> None:
    if not waits(job):
        return
    if not counted(job)["burst"]:
        raise InputError(
            "no particles wait to be released, because burst is 0. Set burst to how many should "
            "wait, or clear release_object and release_group."
        )
    if job.period:
        raise InputError(
            "released particles never return to their source, so they cannot loop. "
            "Turn loop off, or clear release_object and release_group."
        )
