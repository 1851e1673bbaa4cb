"""What a kind of simulation adds to the sidebar, the menus and the Add button.

The defaults here draw every declared setting and nothing more. A kind that wants more has a
`panel.py` in its folder, whose `HOOKS` is an instance of a subclass. Hooks name operators only by
id. Those that one kind alone has are in `ui/kinds/<kind>`, since they call the API.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, TypeVar

import bpy

from ...core.base.settings import Setting, Values
from ...core.solvers.registry import KINDS
from ..scene import simulation
from .lookup import optional_module

Layout: TypeAlias = bpy.types.UILayout
_Answer = TypeVar("_Answer")


class Sidebar(Protocol):
    """The sidebar as it is being drawn, for the simulation `obj`. A helper may be active."""

    context: bpy.types.Context
    obj: bpy.types.Object

    def paragraph(self, layout: Layout, text: str, alert: bool = False) -> None:
        """Draw text wrapped to the sidebar's width."""

    def labelled(self, layout: Layout, label: str) -> tuple[Layout, str]:
        """Return where to draw a property and with what text, so that its label is whole."""

    def cached(self, question: Callable[[bpy.types.Object], _Answer]) -> _Answer:
        """Return `question(obj)`, which is computed again only after something has changed."""


@dataclass(frozen=True)
class Button:
    """An operator, as a button or a menu entry. With no `text` it shows the operator's label."""

    operator: str
    icon: str
    text: str | None = None
    opens_dialog: bool = False


#: For the settings that choose the model which is drawn on each point.
MODEL_BUTTONS = dict.fromkeys(
    ("model_object", "model_collection"), Button("procanim.refresh_model", "FILE_REFRESH")
)


def _no_changes(obj: bpy.types.Object) -> Values:
    return {}


@dataclass(frozen=True)
class AddRequest:
    """What the Add button is to make of the selection."""

    #: The object to put the simulation on, or None for a new one.
    obj: bpy.types.Object | None = None
    settings: Values = field(default_factory=dict)
    #: Called once the simulation exists. Returns settings to change, or None for the plain preset.
    fit: Callable[[bpy.types.Object], Values | None] = _no_changes
    #: Objects to make colliders, unless they already are.
    colliders: Sequence[bpy.types.Object] = ()


class PanelHooks:
    icon = "PHYSICS"
    #: The Add button's tooltip, if it looks at the selection.
    add_tooltip = ""
    #: Under the Add buttons, each shown only while its operator can run.
    add_buttons: Sequence[Button] = ()
    #: At the foot of the Add menu.
    menu_entries: Sequence[Button] = ()
    #: A small button beside a setting, by the setting's name.
    setting_buttons: Mapping[str, Button] = {}

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        """Return what Add does with the selection, or None to add the plain preset."""
        return None

    def added(self, obj: bpy.types.Object) -> Values:
        """Complete the scene after Add, unless a demo set came too. Return settings to change."""
        return {}

    def draw_result(
        self, layout: Layout, sidebar: Sidebar, can_resume: bool, cache_missing: bool
    ) -> None:
        """Draw more rows in the box that shows the state of the bake."""

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        """Draw warnings and buttons above the main settings."""

    def draw_group(self, layout: Layout, sidebar: Sidebar, group: str) -> bool:
        """Draw a sub-panel's settings in a way of the kind's own, and return whether it did."""
        return False

    def draw_setting(self, layout: Layout, sidebar: Sidebar, setting: Setting) -> bool:
        """Draw one setting in a way of the kind's own, and return whether it did."""
        return False

    def unit(self, obj: bpy.types.Object, setting: Setting) -> str:
        """Return the unit to show for a setting, where that depends on other settings."""
        return setting.unit

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        """Return whether a setting has no effect, for a reason that its `needs` cannot express."""
        return False

    def vertex_group_owner(
        self, obj: bpy.types.Object, setting: Setting
    ) -> bpy.types.Object | None:
        """Return whose vertex groups to offer, for a setting not in `Kind.vertex_groups`."""
        return None

    def parts(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """Return the other objects that hold settings of this simulation, for a wedge to vary."""
        return []

    def helpers(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """Return the objects that show its panel when selected, beyond those in its settings."""
        return []


_DEFAULT = PanelHooks()


def named(kind: str) -> PanelHooks:
    """Return a kind's hooks. A name that is no known kind has the defaults."""
    module = optional_module(f"{__package__}.{kind}", "panel") if kind in KINDS else None
    return module.HOOKS if module else _DEFAULT


def of(obj: bpy.types.Object) -> PanelHooks:
    return named(obj.procanim.kind) if simulation.is_simulation(obj) else _DEFAULT
