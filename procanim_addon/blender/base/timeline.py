"""Time Stretching: conversion between a scene's frames and the frames of its keys.

Keys, drivers, nodes and Blender's physics all count in the frames of keys, and so does a bake.
Only the playhead, the scene's range and a render count in the scene's own.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy


def stretch(scene: bpy.types.Scene) -> float:
    """Return how many frames of keys pass in one frame of the scene."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def key_frame(scene: bpy.types.Scene, frame: float) -> float:
    """Return the frame of the keys that shows at a frame of the scene."""
    return frame * scene.render.frame_map_old / scene.render.frame_map_new


def scene_frame(scene: bpy.types.Scene, frame: float) -> float:
    """Return the frame of the scene at which a frame of the keys shows."""
    return frame * scene.render.frame_map_new / scene.render.frame_map_old


def now(scene: bpy.types.Scene) -> int:
    """Return the whole frame of the keys that is nearest to the playhead."""
    return round(key_frame(scene, scene.frame_current))


def covering(scene: bpy.types.Scene, first: int, last: int) -> tuple[int, int]:
    """Return the smallest range of whole frames of keys that covers these frames of the scene."""
    old, new = scene.render.frame_map_old, scene.render.frame_map_new
    return first * old // new, -(-last * old // new)


def span(scene: bpy.types.Scene) -> tuple[int, int]:
    """Return the scene's frame range, in frames of keys."""
    return covering(scene, scene.frame_start, scene.frame_end)


def start(scene: bpy.types.Scene) -> int:
    return span(scene)[0]


@contextmanager
def unstretched(scene: bpy.types.Scene) -> Iterator[None]:
    """Turn Time Stretching off inside the block.

    Blender's physics needs this, as it runs only from one whole frame of the scene to the next.
    """
    render, old = scene.render, scene.render.frame_map_old
    if old == render.frame_map_new:
        yield
        return
    render.frame_map_old = render.frame_map_new
    try:
        yield
    finally:
        render.frame_map_old = old
