"""How a worker tells Blender that it waits for kernels, and how many percent are compiled.

The figure is the length of a file, and so is never read half written.
"""

from __future__ import annotations

from contextlib import suppress

from ...cache.bake_folder import Bake


def announce(bake: Bake, percent: int) -> None:
    with suppress(OSError), bake.compiling_flag.open("ab") as file:  # A bake works without it.
        file.truncate(percent)


def percent_compiled(bake: Bake) -> int | None:
    """Return None if the worker waits for no kernel."""
    try:
        return bake.compiling_flag.stat().st_size
    except OSError:
        return None
