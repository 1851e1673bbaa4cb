"""One bake's folder on disk. docs/cache.md describes the format.

A bake always gets a new folder, because Blender goes on showing a file that is rewritten soon after
it was read.
"""

from __future__ import annotations

import contextlib
import errno
import json
import math
import os
import re
import secrets
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base import identity
from ..base.errors import ProcAnimError
from ..base.files import TEMPORARY, Lock, atomic, discard, link_or_copy, load_arrays, save_arrays
from ..base.job import Arrays
from ..base.settings import Values
from . import grids, ply
from .manifest import ACTION, DeclaredSettings, Manifest, read
from .outputs import REMAINS, SERIES, STATICS, Outputs

#: The viewport reads a copy with only this many points.
PREVIEW_POINTS = 100_000

#: The part of a folder's name that no other bake anywhere has.
TOKEN = r"-pa[0-9a-f]{12}"
_FOLDER = re.compile(r"[A-Za-z0-9_]{1,24}" + TOKEN)
_MANIFEST, _MANIFEST_COPY = "bake.json", "bake.json.bak"
#: The files that a copy of the bake needs. With the next three, all that may ever be deleted.
_RESULT_FILES = (
    r"bake\.json(\.bak)?|checkpoint\.npz|volume_-?\d+\.vdb|wind_-?\d+\.npy|action\.npz|graph\.npz"
    r"|lead_in_-?\d+\.npz"
    rf"|({'|'.join(SERIES)}|{REMAINS})(_preview)?_-?\d+\.ply|static_({'|'.join(STATICS)})\.ply"
)
#: The file suffixes of the outputs that are not PLY.
_SUFFIXES = {"volume": ".vdb", "wind": ".npy"}
_IS_WHOLE = {".ply": ply.is_whole, ".vdb": grids.is_whole_volume, ".npy": grids.is_whole_wind}
_OURS = re.compile(rf"({_RESULT_FILES}|lock)({re.escape(TEMPORARY)})?")
_HALF_WRITTEN = re.compile(rf"({_RESULT_FILES}){re.escape(TEMPORARY)}")
_LEAD_IN = re.compile(r"lead_in_-?\d+\.npz")
_MEMBER_FOLDER = re.compile(r"member_\d+")
_OURS_IN_JOB = re.compile(
    rf"(job\.json|static\.npz|chunk_\d+\.npz|wind_-?\d+\.npy|source_\d+_-?\d+\.ply"
    r"|compiling|phase|timings)"
    rf"({re.escape(TEMPORARY)})?"
)


def is_bake_name(name: str) -> bool:
    return _FOLDER.fullmatch(name) is not None


def name_hint(object_name: str) -> str:
    """Return the start of an object's folder names. It is only for people, so ASCII will do."""
    return re.sub(r"[^A-Za-z0-9]+", "_", object_name).strip("_")[:24] or "bake"


def new_bake_name(object_name: str) -> str:
    return f"{name_hint(object_name)}-pa{secrets.token_hex(6)}"


def bakes_in(root: Path) -> list[Bake]:
    """Return the bakes in a cache folder, by name."""
    return [Bake(path) for path in sorted(_matching(root, _FOLDER))]


@dataclass(frozen=True)
class Bake:
    """The files of one bake. The folder need not exist."""

    folder: Path

    @property
    def job_folder(self) -> Path:
        return self.folder / "job"

    @property
    def compiling_flag(self) -> Path:
        return self.job_folder / "compiling"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.npz"

    def lead_in_path(self, frame: int) -> Path:
        return self.folder / f"lead_in_{frame}.npz"

    def lead_in_files(self) -> list[Path]:
        """Return the files of `lead_in.LeadIn`, which belong with the checkpoint."""
        return sorted(_matching(self.folder, _LEAD_IN))

    @property
    def precomputed(self) -> Path:
        """The file in which a solver may keep work for the object's next bake to use again."""
        return self.folder / "graph.npz"

    @property
    def take_record(self) -> Path:
        """The file that lists the .blend files that use it. It is neither copied nor packed."""
        return self.folder / "take.json"

    @property
    def is_redirected(self) -> bool:
        """Whether the folder or its job folder is a link, which is never written through."""
        return identity.is_link(self.folder) or identity.is_link(self.job_folder)

    def solved_with(self, manifest: Manifest) -> list[Bake]:
        """Return the bakes of all the members of its job, itself included. Some may be gone."""
        return [Bake(self.folder.parent / name) for name in manifest.group] or [self]

    def announce(self, phase: str, share: float) -> None:
        """Record the progress, from 0 to 1, of a solver that has no frames to show."""
        with atomic(self.job_folder / "phase") as file:
            file.write(json.dumps([phase, float(share)]).encode())

    def phase(self) -> tuple[str, float] | None:
        """Return the phase and the progress that were last announced, if any."""
        try:
            phase, share = json.loads((self.job_folder / "phase").read_bytes())
        except (OSError, ValueError):
            return None
        return phase, share

    def lock(self) -> Lock:
        """Return the lock that is held while baking into the folder."""
        return Lock(self.folder / "lock")

    def frame_path(self, stem: str, frame: int) -> Path:
        return self.folder / f"{stem}_{frame}{_SUFFIXES.get(stem, '.ply')}"

    def static_path(self, name: str) -> Path:
        return self.folder / ("action.npz" if name == ACTION else f"static_{name}.ply")

    def manifest(self, declared: DeclaredSettings | None = None) -> Manifest | None:
        """Read the manifest. Returns None if it is missing, or it and its copy are damaged.

        A newer or edited one raises. With `declared`, the types of its settings are checked too.
        """
        manifest = read(self.folder / _MANIFEST, declared)
        if (manifest and manifest.complete) or not os.path.exists(self.folder / _MANIFEST):
            return manifest
        if manifest is None:
            return read(self.folder / _MANIFEST_COPY, declared)
        with contextlib.suppress(ProcAnimError):  # The copy is ahead if bake.json was held open.
            copy = read(self.folder / _MANIFEST_COPY, declared)
            return copy if copy and copy.finished > manifest.finished else manifest
        return manifest

    def save_manifest(self, manifest: Manifest) -> None:
        """Write the manifest and a backup copy.

        No frame can be used without it, and unlike a frame it cannot be made again.
        """
        text = manifest.encode()

        def write(name: str) -> None:
            with atomic(self.folder / name) as file:
                file.write(text)

        try:
            write(_MANIFEST_COPY)
        finally:
            write(_MANIFEST)

    def write_statics(self, manifest: Manifest, outputs: dict[str, np.ndarray]) -> None:
        """Write the outputs that have one file for the whole bake, unless they are there."""
        for name, rows in outputs.items():
            path = _known(self.static_path(name))
            if not ply.is_whole(path):
                ply.write(path, rows)
            manifest.outputs[name] = {"type": "static", "count": len(rows), "preview": False}

    def has_statics(self, manifest: Manifest) -> bool:
        return all(_is_whole(self.static_path(name)) for name in manifest.statics())

    def write_action(self, manifest: Manifest, arrays: Arrays) -> None:
        """Write a whole action, and mark all frames as finished in `manifest`."""
        save_arrays(self.static_path(ACTION), arrays)
        manifest.outputs[ACTION] = {"type": ACTION, "preview": False}
        manifest.finished = len(manifest.frames)

    def read_action(self) -> Arrays:
        try:
            return load_arrays(self.static_path(ACTION))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise ProcAnimError(
                f"its motion is missing from {self.folder}, or damaged. Bake again."
            ) from None

    def write_frame(
        self, manifest: Manifest, frame: int, outputs: Outputs, thin: bool = True
    ) -> None:
        """Write a frame's files. With `thin`, many points also get a copy for the viewport."""
        self.write_files(frame, outputs, thin)
        self.record_frame(manifest, frame, outputs, thin)

    def write_files(self, frame: int, outputs: Outputs, thin: bool) -> None:
        """Do the part of `write_frame` that may run beside that of other frames."""
        for name, output in outputs.items():
            path = _known(self.frame_path(name, frame))
            if isinstance(output, grids.Volume):
                grids.write_volume(path, output)
            elif isinstance(output, grids.Wind):
                grids.write_wind(path, output)
            elif isinstance(output, ply.Mesh):
                ply.write(path, output.vertices, face=output.faces, **output.tables)
            else:
                ply.write(path, output)
                if thin and len(output) > PREVIEW_POINTS:
                    ply.write(self.frame_path(f"{name}_preview", frame), _thinned(output))

    def discard_frame(self, frame: int, outputs: Outputs) -> None:
        """Delete what `write_files` wrote."""
        for name in outputs:
            for stem in (name, f"{name}_preview"):
                discard(self.frame_path(stem, frame))

    def record_frame(self, manifest: Manifest, frame: int, outputs: Outputs, thin: bool) -> None:
        """Describe a frame's files in the manifest, once those of earlier frames are written."""
        for name, output in outputs.items():
            if isinstance(output, grids.Volume):
                entry = {"type": "volume", "grids": list(output.grids), "preview": False}
                entry |= {"size": output.size} if output.size else {}
            elif isinstance(output, grids.Wind):
                entry = {"type": "wind", "matrix": output.to_world.tolist(), "preview": False}
                # Resume may fill in an early frame, which knows of fewer.
                known = manifest.outputs.get(name, {}).get("shocks", [])
                if shocks := max(known, list(map(list, output.shocks)), key=len):
                    entry["shocks"] = shocks
            elif isinstance(output, ply.Mesh):
                entry = {"type": "mesh", "tables": list(output.tables), "preview": False}
            else:
                entry = self._record_points(manifest, name, frame, output, thin)
            manifest.outputs[name] = entry

    def _record_points(
        self, manifest: Manifest, name: str, frame: int, points: np.ndarray, thin: bool
    ) -> Values:
        if not thin:
            return {"type": "points", "count": len(points), "preview": False}
        max_count = max(len(points), manifest.outputs.get(name, {}).get("count", 0))
        if len(points) <= PREVIEW_POINTS < max_count:
            self._link_as_preview(name, frame)
        if max_count > PREVIEW_POINTS and f"{name}_preview" not in manifest.stems():
            for earlier in range(manifest.frame_start, frame):
                self._link_as_preview(name, earlier)
        return {"type": "points", "count": max_count, "preview": max_count > PREVIEW_POINTS}

    def _link_as_preview(self, name: str, frame: int) -> None:
        """Link a small frame as its own thinned copy, since the viewport reads only one series."""
        link_or_copy(self.frame_path(name, frame), self.frame_path(f"{name}_preview", frame))

    def read_columns(self, manifest: Manifest, frame: int) -> Arrays:
        """Return the stored columns of a frame's points, and the tables of its meshes."""
        stored = ply.read(self.frame_path("points", frame))
        for name, output in manifest.outputs.items():
            if output["type"] == "mesh":
                elements = ply.read_elements(self.frame_path(name, frame))
                stored |= {table: elements[table] for table in output["tables"]}
        return stored

    def has_frame(self, manifest: Manifest, frame: int) -> bool:
        """Return whether a frame is finished and all its files are whole."""
        return 0 <= frame - manifest.frame_start < manifest.finished and all(
            _is_whole(self.frame_path(stem, frame)) for stem in manifest.stems()
        )

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each file that ProcAnim wrote, by name."""
        sizes = {}
        for path in _matching(self.folder, _OURS):
            with contextlib.suppress(OSError):  # The worker renames files as we look.
                sizes[path.name] = path.stat().st_size
        return sizes

    def copy_to(self, other: Bake) -> None:
        """Give `other` the files that it lacks. Nothing happens if both are one folder."""
        if identity.same(self.folder, other.folder):
            return
        if other.is_redirected:
            raise OSError(errno.EEXIST, "it is a link to another folder", str(other.folder))
        other.folder.mkdir(parents=True, exist_ok=True)
        # The manifest goes last: with it, the copy counts as a bake.
        kept = sorted(
            _matching(self.folder, re.compile(_RESULT_FILES)), key=lambda p: p.suffix == ".json"
        )
        ours, theirs = self._frames_finished(), other._frames_finished()
        for path in kept:
            target = other.folder / path.name
            is_behind = theirs > ours and path.name.startswith((_MANIFEST, self.checkpoint.name))
            if not (is_behind or _is_whole(target)):
                link_or_copy(path, target)

    def _frames_finished(self) -> int:
        with contextlib.suppress(ProcAnimError):
            return manifest.finished if (manifest := self.manifest()) else 0
        return 0

    def clear_job(self) -> None:
        """Delete a worker's inputs, and whatever it was writing as it was killed."""
        if not identity.is_link(self.folder):
            if not identity.is_link(self.job_folder):
                for member in _matching(self.job_folder, _MEMBER_FOLDER):
                    _delete(member, _OURS_IN_JOB)
            _delete(self.job_folder, _OURS_IN_JOB)
            for path in _matching(self.folder, _HALF_WRITTEN):
                with contextlib.suppress(OSError):
                    path.unlink()

    def is_locked(self) -> bool:
        """Return whether a Blender is baking it, or holds it unsaved."""
        lock = self.lock()
        try:
            return (self.folder / "lock").exists() and not lock.acquire()
        except OSError:  # A read-only cache, in which nobody bakes.
            return False
        finally:
            lock.release()

    def delete(self) -> None:
        """Delete ProcAnim's own files, unless they are locked; and the folder if empty."""
        if self.is_locked():
            return
        if not identity.is_link(self.folder):
            self.clear_job()
            with contextlib.suppress(OSError):
                self.take_record.unlink()
        _delete(self.folder, _OURS)


def _known(path: Path) -> Path:
    """Return an output's path. Raise if Save As would leave the file behind, and Free keep it."""
    if not _OURS.fullmatch(path.name):
        raise ValueError(f"{path.name} is not a cache file. Add its name to core/cache/outputs.py.")
    return path


def _is_whole(path: Path) -> bool:
    """Return whether an output's file is complete. Manifests and checkpoints never count."""
    if path.stem == ACTION:
        return zipfile.is_zipfile(path)  # It looks for the directory, which is at the very end.
    return path.suffix in _IS_WHOLE and _IS_WHOLE[path.suffix](path)


def _thinned(points: np.ndarray) -> np.ndarray:
    """Return at most about PREVIEW_POINTS, spread through space and the same on each frame."""
    if "id_low" not in (points.dtype.names or ()):
        return points[:PREVIEW_POINTS]
    halvings = math.ceil(math.log2(len(points) / PREVIEW_POINTS))
    shuffled = points["id_low"] * np.uint16(40503)  # 2**16 over the golden ratio.
    rows = points.view(f"V{points.itemsize}")  # Copied whole, not field by field.
    return rows.take(np.flatnonzero(shuffled < 2**16 >> halvings)).view(points.dtype)


def _matching(folder: Path, names: re.Pattern[str]) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if names.fullmatch(path.name)]
    except OSError:
        return []


def _delete(folder: Path, names: re.Pattern[str]) -> None:
    """Delete the matching files, and the folder if that empties it.

    Of a link only the link goes, since what it leads to is not ours.
    """
    if identity.is_link(folder):
        with contextlib.suppress(OSError):
            folder.unlink()
        return
    for path in _matching(folder, names):
        with contextlib.suppress(OSError):
            path.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()
