"""Works out a channel's control points, taking in what the artist has done since it was written."""

from __future__ import annotations

import numpy as np

from ...core.curves.splines import SAME_FRAME, is_closed
from . import columns, keys
from .channel import Channel
from .keys import Controls


def was_edited(channel: Channel) -> bool:
    record, curve, companion = channel.record, channel.curve, channel.companion
    if keys.digest(columns.read(curve, "co")) != record["digest"]:
        return True
    if keys.handles_digest(keys.read_chain(curve)) != record["handles_digest"]:
        return True
    if record["companion"]:
        return (
            not companion or keys.digest(columns.read(companion, "co")) != record["points_digest"]
        )
    return False


def controls(channel: Channel) -> Controls:
    if companion := channel.companion:
        return _with_real_edits(channel, Controls.of(companion)).in_order()
    found = Controls.of(channel.curve)
    if channel.record["companion"]:  # It was deleted, so the curve's own keys are all there is.
        return Controls.plain(found.points)
    generated = keys.owners(channel.curve) >= 0
    if channel.record["period"]:
        _share_seam_edit(found, generated, channel.record)
    return (
        found[~generated].in_order() if 0 < generated.sum() < len(generated) else found.in_order()
    )


def _share_seam_edit(found: Controls, generated: np.ndarray, record: dict) -> None:
    """A wrap's two end keys are one point, so an edit to the last is one to the first."""
    first, last = record["seam"]
    values = found.points[:, 1]
    closed = generated[-1] or is_closed(found.points[:, 0], record["period"])
    if closed and values[0] == first and values[-1] != last:
        values[0] = values[-1] * record["lap_sign"]


def _with_real_edits(channel: Channel, points: Controls) -> Controls:
    """Keys inserted on the generated curve become control points; other edits carry over."""
    record, now = channel.record, columns.read(channel.curve, "co")
    if keys.digest(now) == record["digest"]:
        return points
    owners = keys.owners(channel.curve)
    inserted = owners < 0
    keep = np.ones(len(points.ids), bool)
    # If the points were edited as well, as by moving everything, that edit is the one meant.
    if keys.digest(points.points) == record["points_digest"]:
        written = np.frombuffer(record["written"], "<f4").reshape(-1, 3)
        before, owned_by = written[:, :2], written[:, 2].astype(int)
        rows = np.clip(owners, 0, len(written) - 1)
        moves = now - before[rows]
        rekeyed = ~inserted & (moves[:, 0] == 0) & (moves[:, 1] != 0)
        # One key given a new value is a key inserted on it. More is a move of the curve.
        if rekeyed.sum() == 1:
            inserted |= rekeyed
        moved = ~inserted & moves.any(axis=1)
        points.points[owned_by[rows[moved]]] += moves[moved]
        keep[np.delete(owned_by, rows[owners >= 0])] = False

    new = []
    for frame, value in now[inserted]:
        same = np.abs(points.points[:, 0] - frame) <= SAME_FRAME
        if record["period"]:
            same |= np.abs(points.points[:, 0] + record["period"] - frame) <= SAME_FRAME
        points.points[same, 1], keep[same] = value, True
        new += [] if same.any() else [(frame, value)]
    edited = points[keep] + Controls.plain(np.reshape(new, (-1, 2)))
    return edited if len(edited.ids) else points
