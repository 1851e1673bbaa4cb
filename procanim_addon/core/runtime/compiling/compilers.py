"""Starts the processes of `compiler.py`. It needs no Numba."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from ...base import resources
from ..child import Child

#: Each first spends seconds on Numba's own start, and a kind's heaviest kernel bounds the gain.
_MOST = 8
#: The bytes that one may come to hold.
_MEMORY = 700_000_000


def room_for(wanted: int) -> int:
    """Return how many of so many compilers may start. They leave half of the free memory."""
    return min(wanted, _MOST, resources.available_memory() // 2 // _MEMORY)


def start(order: Mapping[str, object], environment: dict[str, str] | None = None) -> Child:
    script = Path(__file__).with_name("compiler.py")
    return Child([sys.executable, "-P", str(script), json.dumps(order)], environment)
