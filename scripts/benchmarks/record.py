"""A run's figures and where they were measured, as kept in its JSON file."""

from __future__ import annotations

import importlib.metadata
import json
import math
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path

from tooling import errors

from .measures import Figures

_MACHINE = "machine"


def _processor() -> dict[str, str]:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return {name.strip(): text.strip() for name, _, text in (n.partition(":") for n in lines)}


def avx2() -> dict[str, str]:
    """Return the variables with which Numba compiles for AVX2, if this processor has more."""
    has_more = "avx512f" in _processor().get("flags", "")
    return {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": ""} if has_more else {}


def this_machine(variables: dict[str, str]) -> str:
    """Describe where a case runs, given its environment."""
    listed = _processor()
    name = listed.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in listed:  # A virtual machine's name may say no more than the brand.
        name += f" (family {listed['cpu family']}, model {listed['model']})"
    if target := variables.get("NUMBA_CPU_NAME"):
        name += f", {'AVX2' if target == avx2().get('NUMBA_CPU_NAME') else target} code"
    elif "avx2" in listed.get("flags", ""):
        name += f", {'AVX-512' if avx2() else 'AVX2'} code"
    blender = importlib.metadata.version("bpy")
    return f"Blender {blender}, {platform.system()}, {os.cpu_count()} cores of {name}"


@dataclass
class Record:
    """Each case's figures and machine."""

    cases: dict[str, Figures] = field(default_factory=dict)
    machines: dict[str, str] = field(default_factory=dict)

    def figure(self, case: str, name: str) -> float:
        """Return a figure, or NaN if it has not been measured."""
        return self.cases.get(case, {}).get(name, math.nan)

    def save(self, path: Path) -> None:
        lines = (
            f"{json.dumps(case)}: {json.dumps({_MACHINE: self.machines[case], **figures})}"
            for case, figures in sorted(self.cases.items())
        )
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def load(*paths: Path) -> Record:
    """Read files of figures. A case in a later one replaces that in an earlier."""
    record = Record()
    for path in paths:
        try:
            stored = json.loads(path.read_bytes())
            for_all = stored.pop(_MACHINE, "")
            for case, figures in stored.items():
                record.machines[case], record.cases[case] = figures.pop(_MACHINE, for_all), figures
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise errors.UsageError(
                f"{path} holds no benchmark's figures. Name a file that --json or --report wrote."
            ) from None
    return record
