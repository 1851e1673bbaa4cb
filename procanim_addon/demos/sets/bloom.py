"""A halo round all that glows, from the compositor."""

from __future__ import annotations

import bpy

from ...blender.base import compat
from ...blender.nodes.builder import Builder


def add(scene: bpy.types.Scene, strength: float) -> None:
    """Add bloom in the compositor, unless the scene has its own compositing."""
    if made := compat.new_compositor(scene):
        tree, output = made
        # 5.x would take the GPU, and a draft must render on a machine with no OpenGL.
        scene.render.compositor_device = "CPU"
        nodes = Builder(tree)
        glowing = nodes.out("CompositorNodeGlare", nodes.out("CompositorNodeRLayers", scene=scene))
        compat.set_bloom(glowing.node, 0.8, strength)
        nodes.node(output, glowing)
        nodes.arrange()
