"""The properties stored on objects, made from the settings' declarations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
from bpy import props

from ...core.base.settings import OBJECTS, POINTERS, RAMPS, Setting
from ...core.solvers.kind import Kind
from ...core.solvers.registry import KINDS
from ..base import units
from ..nodes.playback import in_modifier
from .captions import caption, field_options

#: Version of what is stored in a .blend.
FORMAT = 1

OnChange = Callable[[bpy.types.Object, Setting], None]

_classes: list[type] = []


def chosen_name(setting: Setting) -> str:
    """Return the property that remembers a pointer's target, to tell deleted from never chosen."""
    return f"{setting.name}_chosen"


def picker_name(setting: Setting, picked: str = "type") -> str:
    """Return a property that the panel shows for an object or a collection.

    "type" says which of the two is shown, and "object" and "collection" mirror the setting.
    Blender has no list and no eyedropper for a pointer that takes both.
    """
    return f"{setting.name}_{picked}"


def _pickers(setting: Setting) -> dict[str, Any]:
    def picker(picked: str) -> Any:
        def update(self: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
            target, now = getattr(self, picker_name(setting, picked)), getattr(self, setting.name)
            if target != now and (target or _picked_type(now) == picked):
                setattr(self, setting.name, target)

        return _pointer(picked, name=setting.label, description=setting.description, update=update)

    def switched(self: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
        now = getattr(self, setting.name)
        if now and _picked_type(now) != getattr(self, picker_name(setting)):
            setattr(self, setting.name, None)

    items = [
        ("object", "Object", "Choose one object", "OBJECT_DATA", 0),
        ("collection", "Collection", "Choose a collection", "OUTLINER_COLLECTION", 1),
    ]
    switch = props.EnumProperty(name=setting.label, items=items, update=switched, options=set())
    return {picker_name(setting): switch} | {picker_name(setting, p): picker(p) for p, *_ in items}


def _picked_type(target: bpy.types.ID | None) -> str:
    return "collection" if isinstance(target, bpy.types.Collection) else "object"


def _update_pickers(group: bpy.types.PropertyGroup, setting: Setting) -> None:
    target = getattr(group, setting.name)
    shown: dict[str, Any] = {"object": None, "collection": None}
    if target:
        shown |= {_picked_type(target): target, "type": _picked_type(target)}
    for picked, value in shown.items():
        if getattr(group, picker_name(setting, picked)) != value:
            setattr(group, picker_name(setting, picked), value)


def _pointer(setting_type: str, **details: Any) -> Any:
    return props.PointerProperty(
        type=getattr(bpy.types, "ID" if setting_type == OBJECTS else setting_type.title()),
        poll=lambda self, target: target != self.id_data,
        **details,
    )


def _title(choice: str) -> str:
    return choice.upper() if choice in ("rk4", "xpbd") else choice.replace("_", " ").title()


def _bone_names(self: bpy.types.PropertyGroup, _context: Any, _typed: str) -> list[str]:
    return self.id_data.data.bones.keys() if self.id_data.type == "ARMATURE" else []


def property_for(setting: Setting, on_change: OnChange) -> Any:
    def update(self: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
        units.keep_in_limits(self, setting)
        if setting.type in POINTERS:
            target = getattr(self, setting.name)
            setattr(self, chosen_name(setting), target.name if target else "")
        if setting.type == OBJECTS:
            _update_pickers(self, setting)
        on_change(self.id_data, setting)

    # The sidebar shows angles in degrees, whatever the API takes.
    description = setting.description.replace("(rad", "(degrees")
    common: dict[str, Any] = {"description": description, "update": update}
    common["name"] = caption(setting)
    if setting.type in POINTERS:
        return _pointer(setting.type, **common)
    common |= {"default": setting.default, "options": {"ANIMATABLE"} if setting.keyable else set()}
    if setting.type == "bool":
        return props.BoolProperty(**common)
    if setting.names_bone:
        return props.StringProperty(**common, search=_bone_names, search_options={"SORT"})
    if setting.type == "text":
        return props.StringProperty(**common)
    if setting.type == "enum":
        # Files store a choice's position, so new choices go at the end.
        items = [(choice, _title(choice), "") for choice in setting.choices]
        return props.EnumProperty(items=items, **common)
    low, high = setting.limits
    common |= {"soft_min": low, "soft_max": setting.soft_maximum or high}
    common["min"], common["max"] = units.stored_limits(setting)
    if setting.type == "int":
        return props.IntProperty(**common)
    if setting.type == "vector":
        return props.FloatVectorProperty(**common, **field_options(setting), size=3)
    return props.FloatProperty(**common, **field_options(setting))


def new_group(name: str, annotations: dict[str, Any]) -> type:
    """Register and return a property group, which lasts until `unregister`."""
    group = type(name, (bpy.types.PropertyGroup,), {"__annotations__": annotations})
    bpy.utils.register_class(group)
    _classes.append(group)
    return group


def plain_group(name: str, settings: dict[str, Setting], **more: Any) -> type:
    """Register a group of settings with no update callbacks, and of further properties."""
    annotations = {n: property_for(setting, lambda *_: None) for n, setting in settings.items()}
    return new_group(name, annotations | more)


def _settings_group(kind: Kind, on_change: OnChange) -> type:
    def changed(obj: bpy.types.Object, setting: Setting) -> None:
        group = getattr(obj.procanim, kind.name)
        # After Blender's Unset, the saved file would otherwise stand for the former default.
        if setting.name in kind.former_defaults and not group.is_property_set(setting.name):
            setattr(group, setting.name, setting.default)
        else:
            on_change(obj, setting)

    annotations = {}
    for setting in kind.settings.values():
        if not in_modifier(setting) and setting.type not in RAMPS:
            annotations[setting.name] = property_for(setting, changed)
            if setting.type in POINTERS:
                annotations[chosen_name(setting)] = props.StringProperty()
            if setting.type == OBJECTS:
                annotations |= _pickers(setting)
    return new_group(f"ProcAnim{kind.name.title()}Settings", annotations)


def register(on_change: OnChange) -> None:
    annotations = {
        "format": props.IntProperty(options=set()),
        "kind": props.StringProperty(description="The kind of simulation; empty for none"),
        "order": props.IntProperty(description="Its place among simulations", options=set()),
        "stage": props.StringProperty(description="The built-in preset that it started from"),
        "bake": props.StringProperty(description="Folder name of the bake that plays"),
        "spare": props.StringProperty(
            description="Folder name of the last complete bake, or of a re-bake that failed"
        ),
        "home": props.StringProperty(description="Where those folders were last seen"),
        "adopted": props.StringProperty(
            description="Its first release's fingerprint and its present one, taken together"
        ),
        "volume": props.PointerProperty(
            type=bpy.types.Object, description="The Volume object that plays its OpenVDB files"
        ),
    }
    for kind in KINDS.values():
        annotations[kind.name] = props.PointerProperty(type=_settings_group(kind, on_change))
    bpy.types.Object.procanim = props.PointerProperty(type=new_group("ProcAnimObject", annotations))


def unregister() -> None:
    del bpy.types.Object.procanim
    while _classes:
        bpy.utils.unregister_class(_classes.pop())
