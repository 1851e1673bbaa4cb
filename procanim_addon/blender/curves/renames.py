"""Matches records to F-curves again after a bone, node or shape key was renamed."""

from __future__ import annotations

from typing import Any, NamedTuple

import bpy

from ..base import key_arrays
from . import channel as channels
from . import keys
from .channel import Channel


class _Orphan(NamedTuple):
    """A marked channel with no record that matches the digest of its keys."""

    channel: Channel
    digest: int


def _unrenamed_part(path: str, index: int) -> tuple[str, int]:
    """Return the part of a channel's path and index that no rename changes."""
    return path.rpartition('"]')[2], index


def relink(action: bpy.types.Action, changed: list[Channel], lost: list[Any]) -> None:
    """Move records to the `changed` channels that they belong to.

    `lost` are the records whose F-curve is not where they say.
    """
    orphans, unmatched = [], list(lost)
    for channel in changed:
        digest = keys.digest(key_arrays.read(channel.curve, "co"))
        if channel.record and channel.record["digest"] == digest:
            continue
        unmatched += [channel.record] if channel.record else []
        if not channels.is_companion(channel.curve) and keys.is_marked(channel.curve):
            orphans.append(_Orphan(channel, digest))

    matches = []
    for record in unmatched:
        part = _unrenamed_part(record["path"], record["index"])
        alike = [
            orphan
            for orphan in orphans
            if _unrenamed_part((curve := orphan.channel.curve).data_path, curve.array_index) == part
        ]
        # By its keys; or, if it was edited as well, by being the only one that it could be.
        same = [orphan for orphan in alike if orphan.digest == record["digest"]]
        unclaimed = [orphan for orphan in alike if not orphan.channel.record and record in lost]
        if found := same or (unclaimed if len(unclaimed) == 1 else None):
            orphans.remove(found[0])
            matches.append((found[0].channel, record.name, record.to_dict()))

    for _, name, _ in matches:
        del channels.records(action)[name]
    for channel, _, fields in matches:
        path, companion = channel.curve.data_path, fields["companion"]
        if companion.startswith("pose.bones"):
            fields["companion"] = path[: path.index('"]')] + companion[companion.index('"]') :]
        channel.new_record(fields)
