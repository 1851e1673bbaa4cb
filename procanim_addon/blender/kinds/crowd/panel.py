"""A crowd's icon and buttons, and what Add Crowd does with the selection."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Setting, Values
from ...base import units
from ...base.placement import world_bounds
from ...scene import simulation
from ..panel_hooks import AddRequest, Button, PanelHooks
from . import bodies, characters, promotion, scene_objects

_COUNT = 60
#: A mesh is ground if it is this many agents' squares wide, and this many times wider than high.
_GROUND_WIDTH, _GROUND_FLATNESS = 4.0, 2.0


class CrowdHooks(PanelHooks):
    icon = "COMMUNITY"
    add_tooltip = (
        "Make a crowd of the selected characters, or else of generated figures. "
        "A selected terrain becomes its ground, and other meshes become colliders"
    )
    setting_buttons = {
        "predators": Button("procanim.add_predator", "ADD"),
        "word": Button("procanim.choose_word", "DOWNARROW_HLT"),
    }

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        selected = [obj for obj in context.selected_objects if obj.type in ("ARMATURE", "MESH")]
        rigs = [obj for obj in context.scene.objects if obj.type == "ARMATURE" and obj.data.bones]
        worn = {each: {each, *bodies.parts(each)} for each in rigs}
        rigs = [each for each in rigs if worn[each].intersection(selected)]
        dressing = set().union(*worn.values())
        scenery = [
            obj
            for obj in context.visible_objects
            if obj.type == "MESH" and obj not in dressing and not obj.hide_render
            if not simulation.is_simulation(obj) and obj.data.polygons
        ]
        instancers = [
            obj
            for obj in context.selected_objects
            if obj.type == "EMPTY" and characters.armatures_in(obj)
        ]
        cast, worn = rigs + instancers, worn | {each: {each} for each in instancers}
        rigs = [each for member in cast for each in characters.armatures_in(member)]
        side = scene_objects.room(rigs) / units.scale(context.scene)
        ground = [obj for obj in scenery if obj in selected and _is_ground(obj, side)]
        obstacles = [obj for obj in scenery if obj in selected and obj not in ground]
        centre = np.array(context.scene.cursor.location)
        _, width, way = scene_objects.extents(_COUNT, side)
        if (shown := world_bounds([part for each in cast for part in worn[each]])) and not ground:
            # The crowd passes behind its characters, on their floor, and not through them.
            centre = np.array([(shown[0][0] + shown[1][0]) / 2, shown[1][1] + side + width / 2, 0])
            centre[2] = min(each.matrix_world.translation.z for each in cast)
        # A new collider would act on other simulations too, which the artist has not asked for.
        if not ground and not simulation.all_simulations(context.scene):
            lane = np.array([way / 2, width / 2, side])
            obstacles += [obj for obj in scenery if _stands_in(obj, centre, lane)]

        def fit(obj: bpy.types.Object) -> Values:
            obj.location = centre
            return scene_objects.lay_out(obj)

        chosen = {"character": cast, "ground": ground}
        settings = {name: v[0] if len(v) == 1 else v for name, v in chosen.items() if v}
        return AddRequest(None, settings | {"count": _COUNT}, fit, list(dict.fromkeys(obstacles)))

    def helpers(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return list(promotion.promoted(obj).values())

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        crowd = simulation.stored(obj)
        return setting.name == "goal" and bool(crowd.leader) and not crowd.goal


def _is_ground(obj: bpy.types.Object, side: float) -> bool:
    spans = np.ptp(world_bounds([obj]) or np.zeros((2, 3)), axis=0)
    return spans[:2].min() > _GROUND_WIDTH * side and spans[:2].max() > _GROUND_FLATNESS * spans[2]


def _stands_in(obj: bpy.types.Object, centre: np.ndarray, lane: np.ndarray) -> bool:
    """Return whether a mesh stands between the areas, and leaves room to pass."""
    if not (bounds := world_bounds([obj])):
        return False
    low, high = (corner - centre for corner in bounds)
    is_inside = (low[:2] > -lane[:2]).all() and (high[:2] < lane[:2]).all()
    return is_inside and high[1] - low[1] < lane[1] and low[2] < lane[2] and high[2] > lane[2] / 5


HOOKS = CrowdHooks()
