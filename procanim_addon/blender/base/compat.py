"""Every difference between the supported Blender versions (4.3, 4.5 and 5.2)."""

from __future__ import annotations

import functools
from typing import Any

import bpy

from ...core.cache import vdb

#: Before 4.5 the Import PLY node takes absolute paths only.
RELATIVE_IMPORT_PATHS = bpy.app.version >= (4, 5, 0)
#: From 4.5, a path property must say that it understands //.
RELATIVE_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5, 0) else set()
#: In 4.3, Cycles reads every Instancer attribute of a point cloud as zero.
POINTS_READ_INSTANCER = bpy.app.version >= (4, 5, 0)
_SLOTTED_ACTIONS = bpy.app.version >= (4, 4, 0)

#: A strip's properties: where its content starts and how long that is, and its trimmed ends.
STRIP_START, STRIP_FRAMES, STRIP_LEFT, STRIP_RIGHT = (
    ("content_start", "content_duration", "left_handle", "right_handle")
    if "left_handle" in getattr(bpy.types, "Strip", bpy.types.Scene).bl_rna.properties
    else ("frame_start", "frame_duration", "frame_final_start", "frame_final_end")
)
#: Arguments of `new_effect`: its input, and its length if it starts at frame 0.
EFFECT_INPUT = "input1" if bpy.app.version >= (4, 5, 0) else "seq1"
EFFECT_LENGTH = "length" if bpy.app.version >= (5, 0, 0) else "frame_end"


def expose_bundled_modules() -> None:
    """Make `openvdb` and `pxr` importable, which under the bpy wheel they are not at first."""
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()


def has_openvdb() -> bool:
    """Return whether a worker can write volumes.

    Under the bpy wheel, this call is also what lets a worker import `openvdb`.
    """
    expose_bundled_modules()  # Each time, since a script may have put its old sys.path back.
    return _finds_openvdb()


@functools.cache
def _finds_openvdb() -> bool:
    return vdb.module_name() is not None


def ray_marching_settings(scene: bpy.types.Scene) -> dict[str, bool]:
    """Return the Cycles settings that ray-march volumes. 5.x's default is far slower on fire."""
    return (
        {"volume_biased": True} if hasattr(getattr(scene, "cycles", None), "volume_biased") else {}
    )


def action_fcurves(action: bpy.types.Action | None, user: Any = None) -> list[bpy.types.FCurve]:
    """Return the F-curves that `user` (animation data or an NLA strip) plays, or with None all."""
    if action is None:
        return []
    if not _SLOTTED_ACTIONS:
        return list(action.fcurves)
    return [
        curve
        for layer in action.layers
        for strip in layer.strips
        for bag in strip.channelbags
        if user is None or bag.slot_handle == user.action_slot_handle
        for curve in bag.fcurves
    ]


def fcurves(id_block: bpy.types.ID) -> list[bpy.types.FCurve]:
    """Return the F-curves of a data-block's active action."""
    animation = getattr(id_block, "animation_data", None)
    return action_fcurves(animation.action, animation) if animation else []


def ensure_fcurve(id_block: bpy.types.ID, data_path: str, index: int) -> bpy.types.FCurve:
    """Find or make an F-curve, along with the action and slot that it needs."""
    animation = id_block.animation_data or id_block.animation_data_create()
    if animation.action is None:
        animation.action = bpy.data.actions.new(f"{id_block.name}Action")
    action = animation.action
    if _SLOTTED_ACTIONS:
        return action.fcurve_ensure_for_datablock(id_block, data_path, index=index)
    return action.fcurves.find(data_path, index=index) or action.fcurves.new(data_path, index=index)


def modifier_input(modifier: bpy.types.NodesModifier, identifier: str) -> tuple[Any, str]:
    """Return the owner and property name of a node modifier's input, for `UILayout.prop`."""
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def get_input(modifier: bpy.types.NodesModifier, identifier: str) -> Any:
    owner, name = modifier_input(modifier, identifier)
    return owner.path_resolve(name)


def set_input(modifier: bpy.types.NodesModifier, identifier: str, value: Any) -> None:
    owner, name = modifier_input(modifier, identifier)
    if name == "value":
        owner.value = value
    else:
        owner[identifier] = value


def modifier_socket(modifier: bpy.types.NodesModifier, socket: Any) -> tuple[Any, str, Any]:
    """Return the owner, property name and attribute name of a node modifier's input or output.

    The property name is empty if the socket has no value, and the attribute is None if it uses
    none.
    """
    identifier, is_input = socket.identifier, socket.in_out == "INPUT"
    if hasattr(modifier, "properties"):
        side = modifier.properties.inputs if is_input else modifier.properties.outputs
        owner = getattr(side, identifier, None)
        is_named = not is_input or getattr(owner, "type", "") == "ATTRIBUTE"
        attribute = getattr(owner, "attribute_name", "") if is_named else None
        return owner, "value" if hasattr(owner, "value") else "", attribute
    is_named = not is_input or modifier.get(f"{identifier}_use_attribute")
    attribute = modifier.get(f"{identifier}_attribute_name", "") if is_named else None
    return modifier, f'["{identifier}"]' if identifier in modifier else "", attribute


def input_number(owner: Any, name: str) -> Any:
    """Return the value of a `modifier_input`. A menu gives its number, as 4.x stores no more."""
    value = owner.path_resolve(name)
    choices = getattr(owner.bl_rna.properties.get(name), "enum_items", ())
    return next((choice.value for choice in choices if choice.identifier == value), value)


def node_tree(owner: bpy.types.Material | bpy.types.World) -> bpy.types.ShaderNodeTree:
    """Return a material's or world's shader tree. 5.x always has one, and warns on `use_nodes`."""
    if bpy.app.version < (5, 0, 0):
        owner.use_nodes = True
    return owner.node_tree


def strips(scene: bpy.types.Scene) -> Any:
    """Return a scene's sequencer strips, creating its sequence editor if needed."""
    editor = scene.sequence_editor or scene.sequence_editor_create()
    return editor.strips if hasattr(editor, "strips") else editor.sequences


def output_format(image_settings: Any, file_format: str) -> dict[str, str]:
    """Return the image settings that select a file format, in the order in which to assign them."""
    if not hasattr(image_settings, "media_type"):
        return {"file_format": file_format}
    media_type = "VIDEO" if file_format == "FFMPEG" else "IMAGE"
    return {"media_type": media_type, "file_format": file_format}


def slot_handle(animation: bpy.types.AnimData) -> int:
    """Return the handle of the action slot that a data-block plays, or 0 without slots."""
    return animation.action_slot_handle if _SLOTTED_ACTIONS else 0


def curves_by_slot(action: bpy.types.Action) -> dict[int, Any]:
    """Return each slot's F-curves by its handle. Without slots, the only handle is 0."""
    if not _SLOTTED_ACTIONS:
        return {0: action.fcurves}
    strips = (strip for layer in action.layers for strip in layer.strips)
    return {bag.slot_handle: bag.fcurves for strip in strips for bag in strip.channelbags}


def own_slots(obj: bpy.types.Object, action: bpy.types.Action) -> set[int]:
    """Return the handles of the action's slots that an object plays, or else that have its name."""
    slots = action.slots if _SLOTTED_ACTIONS else ()
    played = {slot.handle for slot in slots if obj in slot.users()}
    return played or {slot.handle for slot in slots if slot.name_display == obj.name}


def assign_action(
    animation: bpy.types.AnimData, action: bpy.types.Action | None, handle: int
) -> None:
    """Assign an action and the slot that has this handle."""
    animation.action = action
    if _SLOTTED_ACTIONS and action:
        animation.action_slot = next((s for s in action.slots if s.handle == handle), None)


def new_action(name: str, obj: bpy.types.Object) -> tuple[bpy.types.Action, Any]:
    """Return a new, unassigned action for an object, and a function that adds a curve to it."""
    action = holder = bpy.data.actions.new(name)
    if _SLOTTED_ACTIONS:
        strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
        holder = strip.channelbags.new(action.slots.new("OBJECT", obj.name))
    else:
        action.id_root = "OBJECT"

    def new_curve(data_path: str, index: int, group: str) -> bpy.types.FCurve:
        curve = holder.fcurves.new(data_path, index=index)
        curve.group = holder.groups.get(group) or holder.groups.new(group)
        return curve

    return action, new_curve


def set_option(node: bpy.types.Node, name: str, value: str, label: str = "") -> None:
    """Choose from a node's menu. In 5.x the menu is an input, named after `label` or `name`."""
    if hasattr(node, name):
        setattr(node, name, value)
    else:
        socket, choice = (text.replace("_", " ").title() for text in (label or name, value))
        node.inputs[socket].default_value = choice


def new_compositor(scene: bpy.types.Scene) -> tuple[bpy.types.NodeTree, str] | None:
    """Create an empty compositing tree, and return it and the type of its output node.

    Return None if the scene already has one.
    """
    if hasattr(scene, "compositing_node_group"):
        if scene.compositing_node_group:
            return None
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Glow", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        return tree, "NodeGroupOutput"
    if scene.node_tree:
        return None
    scene.use_nodes = True
    scene.node_tree.nodes.clear()
    return scene.node_tree, "CompositorNodeComposite"


def set_bloom(glare: bpy.types.Node, threshold: float, strength: float) -> None:
    """Set up a Glare node as a bloom."""
    set_option(glare, "glare_type", "BLOOM", label="Type")
    if "Strength" in glare.inputs:
        for name, value in (("Threshold", threshold), ("Strength", strength), ("Size", 0.6)):
            glare.inputs[name].default_value = value
    else:  # 4.3 mixes from -1, the picture alone, to 0, where the glare is added in full.
        glare.threshold, glare.mix, glare.size = threshold, min(strength / 8, 1) - 1, 8
