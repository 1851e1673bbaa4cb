"""Operators that add and remove colliders."""

from __future__ import annotations

import bpy
from bpy.props import IntProperty

from ... import api
from ...blender.scene import colliders, simulation
from ..base import PASSED, Operator, declare


def _candidates(context: bpy.types.Context) -> list[bpy.types.Object]:
    selected, held = context.view_layer.objects.selected, colliders.held_in(context.scene)
    return [o for o in selected if not (colliders.is_marked(o) or o in held or colliders.unfit(o))]


class PROCANIM_OT_add_collider(Operator, bpy.types.Operator):
    """Turn the selected objects into colliders, which simulations cannot pass through"""

    bl_idname = "procanim.add_collider"
    bl_label = "Add Collider"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a mesh, curve, text or empty that is not a collider yet")
        return bool(_candidates(context))

    def run(self, context: bpy.types.Context) -> None:
        candidates = _candidates(context)
        members = {collider.obj: collider.owner for collider in colliders.in_scene(context.scene)}
        for obj in candidates:
            # One that is a collider through its collection starts from those settings.
            api.add_collider(obj, **(colliders.values(members[obj]) if obj in members else {}))


class PROCANIM_OT_add_collection_collider(Operator, bpy.types.Operator):
    """Turn the solid objects in the active collection into colliders that share settings"""

    bl_idname = "procanim.add_collection_collider"
    bl_label = "Add Collection Collider"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("In the Outliner, click a collection that is not a collider yet")
        collection = context.collection
        return collection not in (None, context.scene.collection) and not colliders.is_own(
            collection
        )

    def run(self, context: bpy.types.Context) -> None:
        api.add_collider(context.collection)


@declare(uid=IntProperty(options=PASSED))
class PROCANIM_OT_remove_collider(Operator, bpy.types.Operator):
    """Stop using this as a collider. The object or collection is not deleted"""

    bl_idname = "procanim.remove_collider"
    bl_label = "Remove Collider"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        owners = (*bpy.data.objects, *bpy.data.collections, context.scene.collection)
        api.remove_collider(simulation.by_uid(owners, self.uid) if self.uid else context.object)


CLASSES = (
    PROCANIM_OT_add_collider,
    PROCANIM_OT_add_collection_collider,
    PROCANIM_OT_remove_collider,
)
