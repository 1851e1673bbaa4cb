"""Whole curves as keys, and what ProcAnim notes on each key.

A key has no place for custom data, yet its continuity and its identity must follow it as it is
moved, copied and sorted. So they are kept in two numbers that only elastic interpolation reads.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.curves.chain import AUTOMATIC, Chain
from ..base.key_arrays import read, write

# `period` is _FIRST_ID + a row of the saved originals, or -1 - a generated key's number.
# `amplitude` is _FIRST_NOTE + the continuity, + _NEGATED if the quaternion was turned over.
_FIRST_ID, _FIRST_NOTE, _NEGATED = 1_000_000, 1000, 8
NEW = -1
#: The `period` of the key that closes a wrap.
CLOSING_MARK = -0.5


def resize(curve: bpy.types.FCurve, count: int) -> None:
    keys = curve.keyframe_points
    if len(keys) - count > 8:  # Each removal copies the whole array.
        keys.clear()
    while len(keys) > count:
        keys.remove(keys[-1], fast=True)
    if len(keys) < count:
        keys.add(count - len(keys))


def write_chain(curve: bpy.types.FCurve, chain: Chain) -> None:
    resize(curve, len(chain.points))
    write(curve, co=chain.points, handle_left=chain.left, handle_right=chain.right)
    write(curve, interpolation="BEZIER", handle_left_type="FREE", handle_right_type="FREE")


def write_polyline(curve: bpy.types.FCurve, points: np.ndarray) -> None:
    resize(curve, len(points))
    write(curve, co=points, handle_left=points, handle_right=points, interpolation="LINEAR")


def read_chain(curve: bpy.types.FCurve) -> Chain:
    points = read(curve, "co")
    left, right = read(curve, "handle_left"), read(curve, "handle_right")
    return Chain(points, left, right, np.arange(len(points)))


def selection(curve: bpy.types.FCurve) -> np.ndarray:
    return read(curve, "select_control_point").astype(bool)


def deselect(curve: bpy.types.FCurve) -> None:
    none = np.zeros(len(curve.keyframe_points))
    write(curve, select_control_point=none, select_left_handle=none, select_right_handle=none)


def digest(points: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(points, np.float32).data) >> 1  # Fits a signed int.


def handles_digest(chain: Chain) -> int:
    return digest(chain.left) ^ digest(chain.right) >> 1


def generated_numbers(curve: bpy.types.FCurve) -> np.ndarray:
    """For each generated key, its number when it was written; for the others, below zero."""
    return np.floor(-1 - read(curve, "period")).astype(int)


def is_marked(curve: bpy.types.FCurve) -> bool:
    """Whether ProcAnim wrote any of its keys."""
    marks = read(curve, "period")
    return bool(np.any((marks < 0) | (marks >= _FIRST_ID + NEW)))


def generated_marks(count: int) -> np.ndarray:
    return -1 - np.arange(count)


@dataclass(frozen=True)
class Controls:
    """A curve's control points, with what is noted on each."""

    points: np.ndarray
    ids: np.ndarray  # Its row among the keys as they were before ProcAnim, or NEW.
    continuity: np.ndarray
    negated: np.ndarray

    @staticmethod
    def plain(points: np.ndarray, ids: np.ndarray | None = None) -> Controls:
        count = len(points)
        ids = np.full(count, NEW) if ids is None else ids
        return Controls(points.astype(float), ids, np.full(count, AUTOMATIC), np.zeros(count, bool))

    @staticmethod
    def of(curve: bpy.types.FCurve) -> Controls:
        ids = np.maximum(read(curve, "period").astype(int) - _FIRST_ID, NEW)
        notes = np.maximum(read(curve, "amplitude").astype(int) - _FIRST_NOTE, 0)
        return Controls(read(curve, "co").astype(float), ids, notes % 4, notes >= _NEGATED)

    def marks(self) -> dict[str, np.ndarray]:
        notes = _FIRST_NOTE + self.continuity + _NEGATED * self.negated
        return {"period": _FIRST_ID + self.ids, "amplitude": notes}

    def __getitem__(self, rows: np.ndarray) -> Controls:
        return Controls(
            self.points[rows], self.ids[rows], self.continuity[rows], self.negated[rows]
        )

    def __add__(self, other: Controls) -> Controls:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Controls(*(np.concatenate(pair) for pair in pairs))

    def in_order(self) -> Controls:
        frames = self.points[:, 0]
        return (
            self if np.all(frames[1:] >= frames[:-1]) else self[np.argsort(frames, kind="stable")]
        )

    def negate(self, which: np.ndarray) -> Controls:
        points = self.points.copy()
        points[which, 1] *= -1
        return replace(self, points=points, negated=self.negated ^ which)
