"""Finds a channel's control points, with the artist's edits since it was last written."""

from __future__ import annotations

import numpy as np

from ...core.curves.splines import SAME_FRAME, is_closed
from ..base import key_arrays
from . import keys
from .channel import Channel
from .keys import Controls


def was_edited(channel: Channel) -> bool:
    """Return whether a channel's keys, handles or companion differ from what was written."""
    record, chain, companion = channel.record, keys.read_chain(channel.curve), channel.companion
    if keys.digest(chain.points) != record["digest"]:
        return True
    if keys.handles_digest(chain) != record["handles_digest"]:
        return True
    if record["companion"]:
        return (
            not companion
            or keys.digest(key_arrays.read(companion, "co")) != record["points_digest"]
        )
    return False


def controls(channel: Channel) -> Controls:
    """Return a typed channel's control points as they now are, in order."""
    record, companion = channel.record, channel.companion
    closing = None
    if companion:
        found = _with_generated_edits(channel, Controls.of(companion))
    elif record["companion"]:  # It was deleted, so the curve's own keys are all there is.
        return Controls.plain(key_arrays.read(channel.curve, "co"))
    else:
        found = Controls.of(channel.curve)
        marked = np.flatnonzero(key_arrays.read(channel.curve, "period") == keys.CLOSING_MARK)
        if record["period"] and marked.size and len(found.ids) > 1:
            # Pasted copies of the key that closes the wrap are ordinary keys.
            frames = found.points[:, 0]
            closing = marked[np.abs(frames[marked] - frames[0] - record["period"]).argmin()]

    if record["period"] and (
        closing is not None or is_closed(found.points[:, 0], record["period"])
    ):
        # A wrap's two end keys are one point, so an edit to the last is one to the first.
        values, last = found.points[:, 1], -1 if closing is None else closing
        if values[0] == record["seam"][0] and values[last] != record["seam"][1]:
            values[0] = values[last] * record["lap_sign"]
    if closing is not None:
        found = found[np.arange(len(found.ids)) != closing]
    return found.in_order()


def _with_generated_edits(channel: Channel, points: Controls) -> Controls:
    """Apply edits of the generated curve to the points. Inserted keys become control points."""
    record, now = channel.record, key_arrays.read(channel.curve, "co")
    if keys.digest(now) == record["digest"]:
        return points
    written = np.frombuffer(record["written"], "<f4").reshape(-1, 3)
    before, owners = written[:, :2], written[:, 2].astype(int)
    rows = _written_rows(keys.generated_numbers(channel.curve), now, before)
    inserted, keep = rows < 0, np.ones(len(points.ids), bool)
    # If the points were edited as well, as by moving everything, that edit is the one meant.
    if keys.digest(points.points) == record["points_digest"]:
        keep[np.delete(owners, rows[~inserted])] = False
        displacements = (now - before[rows]) * ~inserted[:, None]
        if fit := _fit_scale_and_shift(before[rows[~inserted]], now[~inserted]):
            scale, shift = fit
            points.points[:] = points.points * scale + shift
        else:
            if not channel.dragged:  # A new value at the same frame is a key inserted there.
                inserted |= (displacements[:, 0] == 0) & (displacements[:, 1] != 0)
            moved = ~inserted & displacements.any(axis=1)
            shifts = np.zeros_like(points.points)
            shifts[owners[rows[moved]]] = displacements[moved]
            # A Bézier's inner points have no key, and go along with the two that do.
            keyed, indices = np.unique(owners), np.arange(len(shifts))
            points.points[:] += np.transpose(
                [np.interp(indices, keyed, s) for s in shifts[keyed].T]
            )

    new = []
    for frame, value in now[inserted]:
        same = np.abs(points.points[:, 0] - frame) <= SAME_FRAME
        if record["period"]:
            same |= np.abs(points.points[:, 0] + record["period"] - frame) <= SAME_FRAME
        points.points[same, 1], keep[same] = value, True
        new += [] if same.any() else [(frame, value)]
    edited = points[keep] + Controls.plain(np.reshape(new, (-1, 2)))
    return edited if len(edited.ids) else points


def _written_rows(marks: np.ndarray, now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Return which generated key each key is, or -1. A pasted copy is the one further off."""
    rows = np.where(marks < len(before), marks, -1).clip(-1)
    by_distance = np.argsort(np.abs(now - before[rows]).sum(axis=1), kind="stable")
    nearest = by_distance[np.unique(rows[by_distance], return_index=True)[1]]
    return np.where(np.isin(np.arange(len(rows)), nearest), rows, -1)


def _fit_scale_and_shift(
    before: np.ndarray, now: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each axis's scale and shift, if the keys were moved or scaled as a whole."""
    if len(now) < 3 or np.array_equal(before, now):
        return None
    before, now = before.astype(float), now.astype(float)
    a, b = before - before.mean(axis=0), now - now.mean(axis=0)
    spread = (a * a).sum(axis=0)
    scale = np.divide((a * b).sum(axis=0), spread, out=np.ones(2), where=spread > 0)
    fits = np.all(np.abs(a * scale - b) <= 1e-6 * np.abs(now).max(axis=0) + 1e-9)
    return (scale, now.mean(axis=0) - scale * before.mean(axis=0)) if fits else None
