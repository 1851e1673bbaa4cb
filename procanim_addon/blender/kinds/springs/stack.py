"""Where the springs' modifier belongs among the artist's own."""

from __future__ import annotations

import bpy

from ...scene import followers, mesh_inputs, simulation

#: These dress a finished shape, so they are best applied to the simulated one. All others pose the
#: mesh, make more of it (Mirror, Array) or, like Multires, insist on coming first.
_FINISHING = {
    *("SUBSURF", "SOLIDIFY", "BEVEL", "WIREFRAME", "SKIN", "EDGE_SPLIT", "TRIANGULATE", "MASK"),
    *("BUILD", "DISPLACE", "SMOOTH", "LAPLACIANSMOOTH", "WEIGHTED_NORMAL", "NORMAL_EDIT"),
    *("DATA_TRANSFER", "UV_PROJECT", "UV_WARP", "PARTICLE_SYSTEM", "COLLISION"),
}
_POSING = ("ARMATURE", "HOOK")
#: A mesh with no more vertices, such as Blender's plane or cube, is only a cage for subdividing.
_MAX_CAGE = 16


def _finishes(modifier: bpy.types.Modifier) -> bool:
    group = getattr(modifier, "node_group", None)
    shades = group is not None and group.name.startswith("Smooth by Angle")
    records = followers.is_marked(modifier, followers.DRIVES)
    return modifier.type in _FINISHING or modifier.use_pin_to_last or shades or records


def _is_cage(obj: bpy.types.Object) -> bool:
    if obj.type != "MESH" or len(obj.data.vertices) > _MAX_CAGE:
        return False
    return not any(edge.is_loose for edge in obj.data.edges)  # Stitches must stay whole.


def _subdivides_alike(modifier: bpy.types.Modifier) -> bool:
    """Return whether it subdivides, and as much in the viewport as in renders."""
    is_on = modifier.type == "SUBSURF" and modifier.show_viewport and modifier.show_render
    return is_on and modifier.levels == modifier.render_levels


def move_into_place(obj: bpy.types.Object, playback_modifier: bpy.types.Modifier) -> None:
    """Move a new modifier up past those that only finish the shape."""
    stack = list(obj.modifiers)
    index = now = stack.index(playback_modifier)
    while index and _finishes(stack[index - 1]):
        index -= 1
    if index < now and _subdivides_alike(stack[index]) and _is_cage(obj):
        index += 1
    if index != now:
        obj.modifiers.move(now, index)


def _thins_in_viewport(modifier: bpy.types.Modifier) -> bool:
    """Return whether it is one of Blender's hair modifiers, with a Viewport Amount below 1."""
    return any(
        socket.name == "Viewport Amount" and name and owner.path_resolve(name) != 1
        for socket, owner, name, _ in mesh_inputs.node_inputs(modifier)
    )


def _is_one_face(obj: bpy.types.Object) -> bool:
    return obj.type == "MESH" and obj.mode != "EDIT" and len(obj.data.polygons) == 1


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
        if modifier.show_render and _thins_in_viewport(modifier):
            sentences.append(
                f"'{modifier.name}' makes fewer hairs in the viewport, so renders will not show "
                "the bake. Set its Viewport Amount to 1, or move it below ProcAnim."
            )
    if simulation.stored(obj).topology == "cloth" and not ahead and _is_one_face(obj):
        sentences.append(
            "It is a single face, which cannot fold. Subdivide it in Edit Mode, or put a "
            "Subdivision modifier above ProcAnim."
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
