"""Builds a shot's .blend: a preset's staged scene, with its caption."""

from __future__ import annotations

from pathlib import Path

import bpy

from ... import api
from ...blender.bake.blends import save, start_empty
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, no_light_sampling
from ...blender.scene import simulation
from .edit import BLAST, CUTS, FPS, Cut

#: Frames that a caption takes to come or go, and the last shot to fade to black.
_BLINK, _DUSK = 6, 18
_UNSEEN = ("diffuse", "glossy", "transmission", "volume_scatter", "shadow")


def write(cut: Cut, path: Path) -> None:
    """Build a shot and save it. This replaces the open file."""
    start_empty()
    scene = bpy.context.scene
    scene.render.fps = FPS
    api.add_demo(cut.preset)
    # What follows the cut need not be baked, but a character plans all of its frames at once.
    if all(simulation.can_stop_early(obj) for obj in api.simulations()):
        scene.frame_end = cut.frames[1]
    first, last = cut.frames
    if cut is CUTS[-1]:
        _caption(scene, cut, (first + FPS, last + _BLINK), (0, -0.225), 0.085, "CENTER")
        for frame, stops in ((last - _DUSK, 0), (last, -10)):
            scene.view_settings.exposure = stops
            scene.view_settings.keyframe_insert("exposure", frame=frame)
    else:
        # The blast has the picture to itself.
        shown = first + cut.fade, last if cut.drive else BLAST
        _caption(scene, cut, shown, (-0.46, -0.245), 0.034, "LEFT")
    scene.frame_set(first)
    save(path)


def _caption(
    scene: bpy.types.Scene,
    cut: Cut,
    frames: tuple[int, int],
    place: tuple[float, float],
    size: float,
    align: str,
) -> None:
    """Add outlined text. `place` and `size` are in widths of the picture."""
    camera = scene.camera.data
    depth = 4 * camera.clip_start
    width = depth * camera.sensor_width / camera.lens
    ink, edge = (0.005, 0.6) if cut.pale else (0.8, 0.01)
    for name, shade, offset, behind in (("Caption", ink, 0.008, 1), ("Edge", edge, 0.045, 1.01)):
        text = bpy.data.curves.new(name, "FONT")
        text.body, text.align_x, text.offset, text.space_character = (
            cut.caption,
            align,
            offset,
            1.06,
        )
        text.materials.append(_ink(name, shade, frames))
        obj = bpy.data.objects.new(name, text)
        scene.collection.objects.link(obj)
        obj.parent, obj.scale = scene.camera, (behind * size * width,) * 3
        obj.location = [behind * side for side in (place[0] * width, place[1] * width, -depth)]
        for rays in _UNSEEN:
            setattr(obj, f"visible_{rays}", False)


def _ink(name: str, shade: float, frames: tuple[int, int]) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        opacity, (first, last) = nodes.shade("Value"), frames
        for frame, value in ((first, 0), (first + _BLINK, 1), (last - _BLINK, 1), (last, 0)):
            opacity.default_value = value
            opacity.keyframe_insert("default_value", frame=frame)
        glow = nodes.shade("Emission", (shade, shade, shade, 1))
        return nodes.shade("MixShader", opacity, nodes.shade("BsdfTransparent"), glow)

    return no_light_sampling(new_material(name, (shade,) * 3, shader))
