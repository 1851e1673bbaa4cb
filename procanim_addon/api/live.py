"""Live tuning."""

from __future__ import annotations

from ..blender.bake.preview import live
from ..blender.scene.lookup import Target, object_of, require_registered, simulation_of
from ..core.base.errors import about


def set_live(obj: Target, on: bool = True) -> None:
    """Turn Live on or off: a light preview then plays whenever the bake is not up to date.

    In the window it follows every edit by itself. A script calls `update_live`.
    """
    found = simulation_of(obj)
    with about(found.name):
        if on:
            live.start(found)
        else:
            live.stop(found.session_uid)


def is_live(obj: Target) -> bool:
    """Return whether Live is on."""
    return object_of(obj).session_uid in live.sessions


def update_live() -> None:
    """Block until the current frame of every live simulation shows its present inputs."""
    require_registered()
    live.wait()
