"""Matches records to F-curves again after a bone, node or shape key was renamed."""

from __future__ import annotations

from typing import Any

import bpy

from ..base import key_arrays
from . import channel as channels
from . import keys
from .channel import Channel


def _kind_of_place(path: str, index: int) -> tuple[str, int]:
    """What a rename leaves as it was."""
    return path.rpartition('"]')[2], index


def relink(action: bpy.types.Action, changed: list[Channel], lost: list[Any]) -> None:
    """`lost` are the records whose F-curve is not where they say."""
    strays, loose = [], list(lost)
    for channel in changed:
        digest = keys.digest(key_arrays.read(channel.curve, "co"))
        if channel.record and channel.record["digest"] == digest:
            continue
        loose += [channel.record] if channel.record else []
        if not channels.is_companion(channel.curve) and keys.is_marked(channel.curve):
            strays.append((channel, digest))

    moves = []
    for record in loose:
        place = _kind_of_place(record["path"], record["index"])
        alike = [
            s
            for s in strays
            if _kind_of_place(s[0].curve.data_path, s[0].curve.array_index) == place
        ]
        # By its keys; or, if it was edited as well, by being the only one that it could be.
        same = [stray for stray in alike if stray[1] == record["digest"]]
        unclaimed = [stray for stray in alike if not stray[0].record and record in lost]
        if found := same or (unclaimed if len(unclaimed) == 1 else None):
            strays.remove(found[0])
            moves.append((found[0][0], record.name, record.to_dict()))

    for _, name, _ in moves:
        del channels.records(action)[name]
    for channel, _, fields in moves:
        path, companion = channel.curve.data_path, fields["companion"]
        if companion.startswith("pose.bones"):
            fields["companion"] = path[: path.index('"]')] + companion[companion.index('"]') :]
        channel.new_record(fields)
