"""The ready materials, which show the colour ramp and the glow."""

from __future__ import annotations

import bpy

from ...nodes.builder import Builder, Value
from ...nodes.shading import Shader, new_material, no_light_sampling, ready_material
from .paint.tint import UV_MAP
from .playback import ATTRIBUTES

#: Outputs of the Attribute node, by index.
_COLOR, _VECTOR, _FACTOR = 0, 1, 2


def particle(nodes: Builder) -> dict[str, Value]:
    """Return the particle's attributes by plain name, from a group that artists can use too."""
    return nodes.group("ProcAnim Particle", _attributes, {})


def _attributes(nodes: Builder, _: dict[str, Value]) -> dict[str, Value]:
    outputs = {}
    for label, name in ATTRIBUTES.items():
        # Meshes hold them on their instances and the other models on themselves; one is zero.
        instanced, own = [
            list(nodes.node("ShaderNodeAttribute", attribute_type=t, attribute_name=name).values())
            for t in ("INSTANCER", "GEOMETRY")
        ]
        if label == "Source UV":
            outputs[label] = nodes.vector("ADD", instanced[_VECTOR], own[_VECTOR])
        elif label.endswith("Color"):
            outputs[label] = nodes.mix("RGBA", 1.0, instanced[_COLOR], own[_COLOR], "ADD")
        else:
            outputs[label] = nodes.math("ADD", instanced[_FACTOR], own[_FACTOR])
    return outputs


def _ready(name: str, shader: Shader, image: bpy.types.Image | None = None) -> bpy.types.Material:
    def make(name: str) -> bpy.types.Material:
        # As lamps, a million particles would take longer to sort than the picture takes to render.
        return no_light_sampling(new_material(name, (0.8, 0.8, 0.8), shader))

    return ready_material(name, make, lambda material: _image_of(material) == image)


def _image_of(material: bpy.types.Material) -> bpy.types.Image | None:
    return getattr(material.node_tree.nodes.get("Picture"), "image", None)


def _surface(
    nodes: Builder, own: dict[str, Value], colour: Value, alpha: Value, lit: Value
) -> Value:
    """Mix a lit shader with emission and transparency.

    From a glow of 1 up it takes no light, which makes it quick to render and free of noise.
    """
    strength = nodes.math("MAXIMUM", own["Glow"], 1.0)
    body = nodes.shade("MixShader", own["Glow"], lit, nodes.shade("Emission", colour, strength))
    return nodes.shade("MixShader", alpha, nodes.shade("BsdfTransparent"), body)


def solid() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        own = particle(nodes)
        lit = nodes.shade("BsdfPrincipled", own["Color"], Specular_IOR_Level=0.25)
        return _surface(nodes, own, own["Color"], own["Alpha"], lit)

    return _ready("ProcAnim Particle", shader)


def billboard(image: bpy.types.Image | None) -> bpy.types.Material:
    """Return the material that shows the image tinted by the ramp, or with no image a soft puff."""

    def shader(nodes: Builder) -> Value:
        own = particle(nodes)
        uv = nodes.node("ShaderNodeAttribute", attribute_name=UV_MAP)["Vector"]
        colour = own["Color"]
        if image:
            picture = nodes.node("ShaderNodeTexImage", uv, image=image, extension="EXTEND")
            picture["Color"].node.name = "Picture"
            colour = nodes.mix("RGBA", 1.0, colour, picture["Color"], "MULTIPLY")
        cover = picture["Alpha"] if image else _puff(nodes, uv, own)
        alpha = nodes.math("MULTIPLY", cover, own["Alpha"])
        return _surface(nodes, own, colour, alpha, nodes.shade("BsdfDiffuse", colour))

    material = _ready("ProcAnim Billboard" if image else "ProcAnim Puff", shader, image)
    material.surface_render_method = "BLENDED"
    return material


def _puff(nodes: Builder, uv: Value, own: dict[str, Value]) -> Value:
    """Return the opacity of a ragged cloud that differs by particle and ends inside the square."""
    out = nodes.vector("DISTANCE", uv, (0.5, 0.5, 0))
    position = nodes.vector("MULTIPLY_ADD", own["Random"], (61, 37, 0), uv)
    rags = nodes.shade("TexNoise", position, Scale=3.0, Detail=2.0, noise_dimensions="2D")
    body = nodes.remap(out, 0.0, 0.5, 1.0, 0.0)
    return nodes.math("MULTIPLY", body, nodes.remap(rags, 0.25, 0.7, 0.15, 1.0))
