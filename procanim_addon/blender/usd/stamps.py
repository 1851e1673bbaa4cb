"""The metadata by which ProcAnim recognises a USD file that it published."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...core.base.formats import require_supported
from ...core.cache.bake_folder import is_bake_name
from .library import make_openable, pxr

FORMAT = 1
_STAMP = "procanim"


@dataclass(frozen=True)
class Stamp:
    """What a published file holds, as stored in its `customLayerData`."""

    bake: str
    kind: str
    first: int
    last: int
    has_volume: bool
    playable: bool  # Whether it has the prims that `usd_readers` plays.
    format: int = FORMAT

    def write(self, layer: Any) -> None:
        layer.customLayerData = {_STAMP: asdict(self)}

    def volumes(self, file: Path) -> list[Path]:
        """Return the OpenVDB files that the USD `file` refers to."""
        frames = range(self.first, self.last + 1) if self.has_volume else ()
        return [file.parent / volume_folder(self.bake) / f"volume_{n}.vdb" for n in frames]


def volume_folder(bake_name: str) -> str:
    """Return the name of the folder that holds a published bake's volumes.

    Each bake has its own, so that one rename replaces both the USD and its volumes.
    """
    return f"{bake_name}_volume"


def stamp_of(file: Path) -> Stamp | None:
    """Read a file's stamp. Return None if the file is missing, damaged or not ProcAnim's."""
    make_openable(file)
    if not file.is_file():
        return None
    try:
        # Anonymous, or USD would answer for the file that was here when Blender opened it.
        layer = pxr.Sdf.Layer.OpenAsAnonymous(str(file), metadataOnly=True)
        stored = layer.customLayerData[_STAMP]
        require_supported(stored["format"], FORMAT, str(file))
        return Stamp(**stored) if is_bake_name(stored["bake"]) else None
    except (pxr.Tf.ErrorException, AttributeError, KeyError, TypeError):
        return None
