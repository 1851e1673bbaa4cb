"""A job: all that a solver needs, as plain values and arrays in world space and SI units.

It has a static part and chunks of frames. Blender writes both into a folder, the chunks while the
worker is already reading them.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .errors import InputError
from .files import atomic, load_arrays, save_arrays
from .settings import Values

Arrays: TypeAlias = dict[str, np.ndarray]

SAMPLES_PER_FRAME = 4
CHUNK_FRAMES = 8
#: Prefix of the arrays that hold keyframed settings.
SETTING = "setting."
#: Prefix of static arrays that are not for the solver, but are kept in the cache for playback.
KEPT = "kept."


def _digest(plain: Any, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(plain, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Job:
    """The static part of a job: settings, frame range, and the arrays that are not animated."""

    kind: str
    revision: int
    settings: Values  # Keyframed ones have their value at `first_frame`.
    fps: float
    frame_start: int
    frame_end: int
    static: Arrays = field(default_factory=dict)
    #: Where it was loaded from, and has the files of other bakes. No part of its digest.
    folder: Path = Path()

    @property
    def first_frame(self) -> int:
        """The frame at which the simulation starts: `frame_start` less the pre-roll."""
        return self.frame_start - round(self.settings["preroll"] * self.fps)

    @property
    def period(self) -> int:
        """The frames after which a looping job repeats, or 0. Its inputs repeat likewise."""
        return self.frame_end - self.frame_start + 1 if self.settings.get("loop") else 0

    @property
    def last_frame(self) -> int:
        """The last frame to solve. A loop has a *closing frame* more, which is as its first."""
        return self.frame_end + bool(self.period)

    def wrapped(self, frame: Any) -> Any:
        """Return the time in the frame range that a loop repeats at a frame, or at many."""
        start, period = self.frame_start, self.period
        return start + (frame - start) % period if period else frame

    @property
    def chunk_count(self) -> int:
        return self.chunk_index(max(self.last_frame - 1, self.first_frame)) + 1

    def chunk_index(self, frame: int) -> int:
        """Return the index of the chunk that leads from `frame` to the next frame."""
        return (frame - self.first_frame) // CHUNK_FRAMES

    def sample_frames(self, index: int) -> np.ndarray:
        """Return the subframes that a chunk samples, both ends included."""
        start = self.first_frame + index * CHUNK_FRAMES
        frames = max(min(CHUNK_FRAMES, self.last_frame - start), 1)
        return start + np.arange(frames * SAMPLES_PER_FRAME + 1) / SAMPLES_PER_FRAME

    def _plain(self) -> Values:
        plain = (f.name for f in fields(self) if f.name not in ("static", "folder"))
        return {name: getattr(self, name) for name in plain}

    def digest(self) -> str:
        """Return a hash of the static part, which a bake stores to compare with later jobs."""
        return _digest(self._plain(), self.static)

    def save(self, folder: Path) -> None:
        save_arrays(folder / "static.npz", self.static)
        with atomic(folder / "job.json") as file:
            file.write(json.dumps(self._plain()).encode())

    @staticmethod
    def load(folder: Path) -> Job:
        plain = json.loads((folder / "job.json").read_bytes())
        return Job(**plain, static=load_arrays(folder / "static.npz"), folder=folder)


def chunk_path(folder: Path, index: int) -> Path:
    return folder / f"chunk_{index}.npz"


@dataclass(frozen=True)
class Chunk:
    """A job's animated inputs over a few frames. Each array has one row per sampled subframe."""

    job: Job
    index: int
    arrays: Arrays

    def at(self, name: str, frame: float) -> np.ndarray:
        """Return an array's value at any time in the chunk, interpolated between samples."""
        samples = self.arrays[name]
        offset = (frame - self.job.first_frame - self.index * CHUNK_FRAMES) * SAMPLES_PER_FRAME
        row = min(max(int(offset), 0), len(samples) - 2)
        return samples[row] + (samples[row + 1] - samples[row]) * (offset - row)

    def settings_at(self, frame: float) -> Values:
        """Return all settings, with the keyframed ones interpolated at `frame`."""
        keyed = (name for name in self.arrays if name.startswith(SETTING))
        return self.job.settings | {n[len(SETTING) :]: self.at(n, frame).tolist() for n in keyed}

    def setting(self, name: str) -> Any:
        """Return a setting's samples if it is keyframed, or else its one value."""
        return self.arrays.get(SETTING + name, self.job.settings[name])

    def refuse(self, wrong: Any, message: str) -> None:
        """Raise `message` if `wrong` is true: one boolean, or one per sample.

        `{when}` in the message becomes the first frame at which it is true.
        """
        if np.any(wrong):
            frame = self.job.sample_frames(self.index)[np.argmax(wrong)]
            when = f" at frame {frame:g}" if np.ndim(wrong) else ""
            raise InputError(message.replace("{when}", when))

    def refuse_non_finite(self) -> None:
        for name, samples in self.arrays.items():
            self.refuse(
                ~np.isfinite(samples.reshape(len(samples), -1)).all(axis=1),
                f"{name.removeprefix(SETTING)} is not a finite number{{when}}. "
                "Check its keys, drivers and constraints.",
            )

    def digest(self) -> str:
        return _digest(self.index, self.arrays)
