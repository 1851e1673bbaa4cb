"""The manifest, bake.json: its fields, and a reader for one that may be cut short or edited."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

from ..base.errors import ProcAnimError
from ..base.files import read_bytes
from ..base.formats import require_supported
from ..base.settings import LAST_FRAME, Setting, Values
from .flaws import Summary, is_valid_summary

#: Version 1 lacks `owner`, `lineage` and `unit_scale`, and is read with their defaults.
FORMAT = 2
#: The name and the type of an action result's only output.
ACTION = "action"
#: Far more than the hashes of Blender's longest frame range take.
_MAX_BYTES = 1 << 24
#: What JSON gives for each type of field and of setting.
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("str", "enum", "text"), (str,)),
    **dict.fromkeys(("int", "float", "bool"), (int, float, bool)),
    **dict.fromkeys(("vector", "list[str]"), (list,)),
}

#: Returns the settings that a kind declares, given its name.
DeclaredSettings: TypeAlias = Callable[[str], Mapping[str, Setting]]


class EditedManifest(ProcAnimError):
    """The file is whole, but holds what ProcAnim never writes."""


def edited(path: Path, field: str) -> EditedManifest:
    """Return the error for a manifest in which this field is not valid."""
    return EditedManifest(
        f"{path} has been edited, and its '{field}' is not valid. "
        "Copy bake.json.bak over it, or bake again."
    )


@dataclass
class Manifest:
    """The contents of bake.json."""

    kind: str
    blend: str  # The file that made the bake; empty if that was unsaved.
    fps: float
    frame_start: int
    frame_end: int
    settings: Values
    fingerprint: str
    job_hash: str
    chunk_hashes: list[str] = field(default_factory=list)
    finished: int = 0  # Frames, counted from `frame_start`.
    outputs: dict[str, Values] = field(default_factory=dict)
    flaws: Summary = field(default_factory=dict)  # Of the finished frames.
    reads: list[str] = field(default_factory=list)  # Bakes that this one has as input.
    unit_scale: float = 1.0  # Metres in a Blender unit, as the bake took it.
    owner: str = ""  # The object's name when it was baked.
    lineage: str = ""  # The folder name of the simulation's first take, if this is a later one.
    #: The folder names of all the bakes that were solved together, in order. Empty for a lone one.
    group: list[str] = field(default_factory=list)
    #: Of a loop: the names of the objects whose animation or bake does not repeat with it.
    unrepeating: list[str] = field(default_factory=list)
    created: float = field(default_factory=time.time)
    format: int = FORMAT

    @property
    def period(self) -> int:
        """The frames after which a looping bake repeats, or 0."""
        return self.frame_end - self.frame_start + 1 if self.settings.get("loop") else 0

    @property
    def last_frame(self) -> int:
        """The last frame that has files. A loop has one after its range, which is as its first."""
        return self.frame_end + bool(self.period)

    @property
    def frames(self) -> range:
        """All the frames that have files."""
        return range(self.frame_start, self.last_frame + 1)

    def of_range(self, done: int) -> int:
        """Return a count of finished `frames` as users see it, without a loop's closing frame."""
        return max(done - bool(self.period), 0)

    def played(self, frame: Any) -> Any:
        """Return the time that shows at a frame: a loop repeats, and others hold their ends."""
        if self.period:
            return self.frame_start + (frame - self.frame_start) % self.period
        return min(max(frame, self.frame_start), self.frame_end)

    @property
    def complete(self) -> bool:
        return self.finished >= len(self.frames)

    def stems(self) -> list[str]:
        """Return how the names of each frame's files start."""
        series = [name for name in self.outputs if name not in self.statics()]
        return [*series, *(f"{name}_preview" for name in series if self.outputs[name]["preview"])]

    def statics(self) -> list[str]:
        """Return the names of the outputs that have one file for the whole bake."""
        return [name for name, entry in self.outputs.items() if entry["type"] in ("static", ACTION)]

    def encode(self) -> bytes:
        # With `indent` it would be encoded in Python, while the solver waits for the GIL.
        return json.dumps(vars(self) | {"format": FORMAT}, separators=(",\n", ": ")).encode()


_REQUIRED = {f.name for f in fields(Manifest) if f.default is f.default_factory is MISSING}


def read(path: Path, declared: DeclaredSettings | None = None) -> Manifest | None:
    """Read a manifest. Returns None if it is missing or cut short; a newer or edited one raises."""

    class Table(dict):
        def __missing__(self, name: str) -> Any:
            raise edited(path, name)

    try:
        if path.stat().st_size > _MAX_BYTES:
            return None
        stored = json.loads(read_bytes(path), object_hook=Table)
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(stored, dict):
        return None
    if type(stored.get("format")) is int:
        require_supported(
            stored["format"], FORMAT, f"the cache in {path.parent}", error=ProcAnimError
        )
    if not _REQUIRED & stored.keys():
        return None
    names = (each.name for each in fields(Manifest))
    manifest = Manifest(**{n: stored[n] for n in names if n in stored or n in _REQUIRED})
    if wrong := _wrong_field(manifest, declared):
        raise edited(path, wrong)
    return manifest


def _wrong_field(manifest: Manifest, declared: DeclaredSettings | None) -> str:
    """Return the name of the first field or setting that cannot be used, or "" if none."""
    for each in fields(Manifest):
        allowed = (int,) if each.type == "int" else _JSON_TYPES.get(str(each.type), (dict,))
        if not isinstance(getattr(manifest, each.name), allowed):
            return each.name
    valid = {
        "kind": manifest.kind.isidentifier(),
        "fps": 0 < manifest.fps < 1e9,
        "unit_scale": 0 < manifest.unit_scale < 1e12,
        "created": 0 <= manifest.created < 1e10,
        "frame_start": abs(manifest.frame_start) <= LAST_FRAME,
        "frame_end": manifest.frame_start <= manifest.frame_end <= LAST_FRAME,
        "finished": 0 <= manifest.finished <= manifest.last_frame - manifest.frame_start + 1,
        "flaws": is_valid_summary(manifest.flaws),
        "chunk_hashes": all(isinstance(item, str) for item in manifest.chunk_hashes),
        "unrepeating": all(isinstance(item, str) for item in manifest.unrepeating),
        "reads": all(isinstance(item, str) for item in manifest.reads),
        # Their names become file names.
        "group": all(isinstance(n, str) and re.fullmatch(r"[\w-]+", n) for n in manifest.group),
        "outputs": all(
            name.isidentifier() and isinstance(entry, dict) and {"type", "preview"} <= entry.keys()
            for name, entry in manifest.outputs.items()
        ),
    }
    settings = declared(manifest.kind) if declared else {}
    for name in settings.keys() & manifest.settings.keys():
        allowed = _JSON_TYPES.get(settings[name].type, (object,))
        valid[name] = valid.get(name, True) and isinstance(manifest.settings[name], allowed)
    return next((name for name, holds in valid.items() if not holds), "")
