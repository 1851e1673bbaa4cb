"""Where the springs' modifier belongs among the artist's own."""

from __future__ import annotations

import bpy

from ...scene import followers, mesh_inputs

#: These dress a finished shape, so they are best applied to the simulated one. All others pose the
#: mesh, make more of it (Mirror, Array) or, like Multires, insist on coming first.
_FINISHING = {
    *("SUBSURF", "SOLIDIFY", "BEVEL", "WIREFRAME", "SKIN", "EDGE_SPLIT", "TRIANGULATE", "MASK"),
    *("BUILD", "DISPLACE", "SMOOTH", "LAPLACIANSMOOTH", "WEIGHTED_NORMAL", "NORMAL_EDIT"),
    *("DATA_TRANSFER", "UV_PROJECT", "UV_WARP", "PARTICLE_SYSTEM", "COLLISION"),
}
_POSING = ("ARMATURE", "HOOK")


def _finishes(modifier: bpy.types.Modifier) -> bool:
    group = getattr(modifier, "node_group", None)
    shades = group is not None and group.name.startswith("Smooth by Angle")
    records = followers.is_marked(modifier, followers.DRIVES)
    return modifier.type in _FINISHING or modifier.use_pin_to_last or shades or records


def move_into_place(obj: bpy.types.Object, playback_modifier: bpy.types.Modifier) -> None:
    """Move a new modifier up past those that only finish the shape."""
    stack = list(obj.modifiers)
    index = now = stack.index(playback_modifier)
    while index and _finishes(stack[index - 1]):
        index -= 1
    if index != now:
        obj.modifiers.move(now, index)


def notices(obj: bpy.types.Object) -> list[str]:
    """Return sentences on the modifiers and curve settings that would spoil playback."""
    ahead, sentences = mesh_inputs.modifiers(obj), []
    for modifier in ahead:
        counts = (("levels", "render_levels"), ("steps", "render_steps"))
        if modifier.show_render and any(
            hasattr(modifier, b) and getattr(modifier, a) != getattr(modifier, b) for a, b in counts
        ):
            sentences.append(
                f"'{modifier.name}' differs between viewport and render, so only renders will show "
                "the bake. Make the two alike, or move it below ProcAnim."
            )
    data = obj.data
    if getattr(data, "render_resolution_u", 0) not in (0, getattr(data, "resolution_u", 0)):
        sentences.append(
            "The curve has another resolution in renders, so with a bevel only they will show the "
            "bake. Set its Render U to 0."
        )
    for modifier in list(obj.modifiers)[len(ahead) :]:
        if modifier.type in _POSING and modifier.show_render:
            sentences.append(
                f"'{modifier.name}' is below ProcAnim, so pins do not follow it and it moves the "
                "baked shape. Move it above."
            )
    return sentences
