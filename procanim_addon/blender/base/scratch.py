"""A scene in which to evaluate a few objects without the cost of all the others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from mathutils import Vector

from . import dependencies, timeline


@contextmanager
def temporary_scene(like: bpy.types.Scene) -> Iterator[bpy.types.Scene]:
    """Yield an empty scene with the frame rate and range of `like`, and delete it afterwards."""
    scene = bpy.data.scenes.new("ProcAnim Scratch")
    try:
        scene.render.fps, scene.render.fps_base = like.render.fps, like.render.fps_base
        scene.frame_start, scene.frame_end = timeline.span(like)
        yield scene
    finally:
        bpy.data.scenes.remove(scene)


@contextmanager
def evaluation_scene(real: bpy.types.Scene, needs_real: bool) -> Iterator[bpy.types.Scene]:
    """Yield a temporary scene, or with `needs_real` the real one, whose frame is then restored."""
    if not needs_real:
        with temporary_scene(real) as scene:
            yield scene
        return
    frame, subframe = real.frame_current, real.frame_subframe
    try:
        yield real
    finally:
        real.frame_set(frame, subframe=subframe)


def go_to(scene: bpy.types.Scene, frame: float) -> bpy.types.Depsgraph:
    """Evaluate the scene at a frame counted in the keys' time, and return its depsgraph."""
    frame = timeline.scene_frame(scene, frame)
    whole = math.floor(frame)
    scene.frame_set(whole, subframe=float(frame - whole))
    return scene.view_layers[0].depsgraph


class Helpers:
    """Temporary data-blocks, deleted together. Deleting them one by one takes quadratic time."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene = scene
        self.blocks: list[bpy.types.ID] = []

    def keep(self, block: Any) -> Any:
        self.blocks.append(block)
        return block

    def link(self, obj: bpy.types.Object) -> bpy.types.Object:
        self.scene.collection.objects.link(self.keep(obj))
        return obj


@contextmanager
def helpers(scene: bpy.types.Scene) -> Iterator[Helpers]:
    """Yield a `Helpers`, and delete its data-blocks afterwards."""
    made = Helpers(scene)
    try:
        yield made
    finally:
        bpy.data.batch_remove(made.blocks)


def transform_proxy(target: bpy.types.Object) -> bpy.types.Object:
    """Create an empty that copies an object's transform.

    Linking the object itself would not do: a hidden one is not evaluated, and a visible one has its
    geometry evaluated too.
    """
    proxy = bpy.data.objects.new("ProcAnim Proxy", None)
    proxy.constraints.new("COPY_TRANSFORMS").target = target
    return proxy


def channel_proxy(channels: list[tuple[bpy.types.Object, str]]) -> bpy.types.Object:
    """Create an empty whose properties "0", "1", ... are driven by these (object, path) channels.

    A copy of a force field or a rigid body would take part in the physics being sampled.
    """
    proxy = bpy.data.objects.new("ProcAnim Channels", None)
    for index, (obj, path) in enumerate(channels):
        proxy[str(index)] = 0.0
        curve = proxy.driver_add(f'["{index}"]')
        curve.keyframe_points.clear()
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        curve.driver.type = "SUM"
        target = curve.driver.variables.new().targets[0]
        target.id, target.data_path = obj, path
    return proxy


def world_position(obj: bpy.types.Object, real: bpy.types.Scene, frame: float) -> Vector:
    """Return an object's world position at a frame, without moving the playhead."""
    needs_real = dependencies.needs_real_scene(dependencies.closure([obj]))
    with evaluation_scene(real, needs_real) as scene, helpers(scene) as made:
        proxy = made.link(transform_proxy(obj))
        return proxy.evaluated_get(go_to(scene, frame)).matrix_world.translation.copy()
