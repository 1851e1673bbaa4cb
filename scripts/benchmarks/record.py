"""A run's figures and where they were measured, as kept in its JSON file."""

from __future__ import annotations

import importlib.metadata
import json
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path

from tooling import errors

from .measures import Figures

_MACHINE = "machine"


def avx2() -> dict[str, str]:
    """Return the variables with which Numba compiles for AVX2, if this processor has more."""
    listing = Path("/proc/cpuinfo")
    has_more = listing.exists() and "avx512f" in listing.read_text()
    return {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": ""} if has_more else {}


def _this_machine() -> str:
    processor, listing = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if listing.exists() and (named := listing.read_text().partition("model name")[2]):
        processor = named.splitlines()[0].strip("\t :")
    blender = importlib.metadata.version("bpy")
    return f"Blender {blender}, {platform.system()}, {os.cpu_count()} cores of {processor}"


@dataclass
class Record:
    machine: str = field(default_factory=_this_machine)
    cases: dict[str, Figures] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({_MACHINE: self.machine, **self.cases}, indent=1))


def load(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        return Record(stored.pop(_MACHINE), stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise errors.UsageError(
            f"{path} holds no benchmark's figures. Name a file that --json or --report wrote."
        ) from None
