"""Live tuning."""

from __future__ import annotations

from ..blender.bake.preview import live
from ..blender.scene.lookup import Target, object_of, require_registered, simulation_of
from ..core.base.errors import about


def set_live(obj: Target, on: bool = True) -> None:
    """Turn Live on or off: a light preview then plays whenever the bake is not up to date.

    It is on or off for all the objects that are solved together.
    In the window it follows every edit by itself. A script calls `update_live`.
    """
    found = simulation_of(obj)
    with about(found.name):
        if on:
            live.start(found)
        elif session := live.session_of(found):
            live.stop(session.uid)


def is_live(obj: Target) -> bool:
    """Return whether Live is on."""
    return live.session_of(object_of(obj)) is not None


def update_live() -> None:
    """Block until the current frame of every live simulation shows its present inputs."""
    require_registered()
    live.wait()
