"""Reads and writes whole F-curves, and the marks that ProcAnim keeps on each key.

A key has no place for custom data, yet its continuity and its identity must follow it as it is
moved, copied and sorted. So they are marked in two numbers that only elastic interpolation reads.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.curves.chain import AUTOMATIC, Chain
from ..base.key_arrays import read, write

# `period` is _FIRST_ID + a row of the saved originals, or -1 - a generated key's number.
# `amplitude` is _FIRST_NOTE + the continuity, + _NEGATED if the quaternion was negated.
_FIRST_ID, _FIRST_FLAGS, _NEGATED = 1_000_000, 1000, 8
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
    """Return a checksum of the points as float32."""
    return zlib.crc32(np.ascontiguousarray(points, np.float32).data) >> 1  # Fits a signed int.


def handles_digest(chain: Chain) -> int:
    return digest(chain.left) ^ digest(chain.right) >> 1


def generated_numbers(curve: bpy.types.FCurve) -> np.ndarray:
    """Return each generated key's number when it was written; below zero for other keys."""
    return np.floor(-1 - read(curve, "period")).astype(int)


def is_marked(curve: bpy.types.FCurve) -> bool:
    """Return whether ProcAnim wrote any of the curve's keys."""
    marks = read(curve, "period")
    return bool(np.any((marks < 0) | (marks >= _FIRST_ID + NEW)))


def generated_marks(count: int) -> np.ndarray:
    """Return the `period` of each of `count` generated keys."""
    return -1 - np.arange(count)


@dataclass(frozen=True)
class Controls:
    """A curve's control points, with what their marks say."""

    points: np.ndarray
    ids: np.ndarray  # Its row among the keys as they were before ProcAnim, or NEW.
    continuity: np.ndarray
    negated: np.ndarray

    @staticmethod
    def plain(points: np.ndarray, ids: np.ndarray | None = None) -> Controls:
        """Return control points with automatic continuity, new unless they are given `ids`."""
        count = len(points)
        ids = np.full(count, NEW) if ids is None else ids
        return Controls(points.astype(float), ids, np.full(count, AUTOMATIC), np.zeros(count, bool))

    @staticmethod
    def of(curve: bpy.types.FCurve) -> Controls:
        """Read the control points of a curve from its keys and their marks."""
        ids = np.maximum(read(curve, "period").astype(int) - _FIRST_ID, NEW)
        flags = np.maximum(read(curve, "amplitude").astype(int) - _FIRST_FLAGS, 0)
        return Controls(read(curve, "co").astype(float), ids, flags % 4, flags >= _NEGATED)

    def marks(self) -> dict[str, np.ndarray]:
        """Return the values to write to the keys' `period` and `amplitude`."""
        flags = _FIRST_FLAGS + self.continuity + _NEGATED * self.negated
        return {"period": _FIRST_ID + self.ids, "amplitude": flags}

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
