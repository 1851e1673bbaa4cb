"""Draws panels and menus without a window, into a list of the calls that they make."""

from operator import attrgetter
from types import SimpleNamespace

import bpy

_ICONS = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()


class _Layout:
    """Stands in for a `UILayout`, and for what its methods return. It fails where Blender would."""

    def __init__(self, calls):
        vars(self)["_calls"] = calls

    def __setattr__(self, name, value):
        self._calls.append(f"{name} = {value!r}")

    def __getattr__(self, name):
        def call(*arguments, **options):
            assert options.get("icon", "NONE") in _ICONS
            if name == "operator":
                attrgetter(arguments[0])(bpy.ops).get_rna_type()
            words = [each for each in arguments if isinstance(each, str)]
            words += [
                f"{key}={value}" for key, value in sorted(options.items()) if value is not None
            ]
            self._calls.append(f"{name}({', '.join(words)})")
            return (_Layout(self._calls), None) if name == "panel" else _Layout(self._calls)

        return call


class _Context:
    region = SimpleNamespace(width=2000)

    def __getattr__(self, name):
        return getattr(bpy.context, name)


def drawn(class_name):
    """Return the calls that a registered panel or menu makes, or [] if it is not shown."""
    cls, calls, context = getattr(bpy.types, class_name), [], _Context()
    if not hasattr(cls, "poll") or cls.poll(context):
        stand_in = SimpleNamespace(layout=_Layout(calls))
        if hasattr(cls, "draw_with"):
            stand_in.draw_with = cls.draw_with.__get__(stand_in)
        cls.draw(stand_in, context)
    return calls


def drawn_header(class_name):
    """Return the calls that a panel makes at the right of its header."""
    cls, calls = getattr(bpy.types, class_name), []
    page = getattr(cls, "manual_page", None)
    cls.draw_header_preset(SimpleNamespace(layout=_Layout(calls), manual_page=page), _Context())
    return calls
