"""A scene in which to run Blender's operators, out of the artist's way."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy

from ..base import scratch
from . import transforms


@contextmanager
def operator_scene() -> Iterator[bpy.types.Scene]:
    """Show a temporary scene in the window, and restore the artist's afterwards.

    Importers change the mode, selection, frame and rate of whatever scene the window shows.
    """
    with ExitStack() as cleanup:
        scene = cleanup.enter_context(scratch.temporary_scene(bpy.context.scene))
        window = bpy.context.window or next(iter(bpy.context.window_manager.windows), None)
        if window is None:
            override = bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0])
            cleanup.enter_context(override)
        else:
            if bpy.context.window is None:
                cleanup.enter_context(bpy.context.temp_override(window=window))
            _keep_cameras(cleanup, window.screen)
            _keep_unkeyed_poses(cleanup, window.scene)
            cleanup.callback(setattr, window, "view_layer", window.view_layer)
            cleanup.callback(setattr, window, "scene", window.scene)
            window.scene = scene
        yield scene


def _keep_unkeyed_poses(cleanup: ExitStack, scene: bpy.types.Scene) -> None:
    """Restore unkeyed transforms afterwards, as showing a scene again replays its keys."""
    for obj in (obj for obj in scene.objects if obj.animation_data):
        for owner in (obj, *(obj.pose.bones if obj.pose else ())):
            cleanup.callback(transforms.put, owner, transforms.values_of(owner))


def _keep_cameras(cleanup: ExitStack, screen: bpy.types.Screen) -> None:
    """Restore camera views afterwards, as showing a scene with no camera ends them."""
    for space in (area.spaces.active for area in screen.areas if area.type == "VIEW_3D"):
        for view in (space.region_3d, *space.region_quadviews):
            if view and view.view_perspective == "CAMERA":
                cleanup.callback(setattr, view, "view_perspective", "CAMERA")
        if space.use_local_camera:
            cleanup.callback(setattr, space, "camera", space.camera)
