"""Panels, operators and menus: thin calls into the API."""

from __future__ import annotations

import atexit
from contextlib import ExitStack

import bpy

from .. import cli
from ..blender.bake import handlers, setup
from ..blender.base import preparing
from ..blender.kinds import adapters
from ..blender.scene import colliders as collider_store
from ..blender.scene import properties
from ..blender.scene import sources as source_store
from ..core.solvers.registry import KINDS
from . import background, kinds, manual, preferences, sources
from .colliders import operators, outline
from .colliders import panels as collider_panels
from .curves import operators as curve_operators
from .curves import panels as curve_panels
from .film import panel
from .output import publishing, render
from .simulation import (
    bake_operators,
    cache,
    cache_line,
    live,
    menus,
    panels,
    playhead,
    running,
    setup_operators,
    status_cache,
    takes,
)
from .wedges import panel as wedges
from .wedges import store as wedge_store
from .wedges import variants

_FINISHING = background, wedge_store, variants, publishing, panel
_undo: ExitStack | None = None


def register() -> None:
    global _undo
    if _undo is not None:
        return
    with ExitStack() as undo:
        properties.register(setup.on_change)
        undo.callback(properties.unregister)
        collider_store.register()
        undo.callback(collider_store.unregister)
        source_store.register()
        undo.callback(source_store.unregister)
        for adapter in map(adapters.named, KINDS):
            adapter.register()
            undo.callback(adapter.unregister)
        for module in (
            manual,
            preferences,
            setup_operators,
            bake_operators,
            operators,
            curve_operators,
            live,
            menus,
            panels,
            sources,
            *kinds.modules(),
            collider_panels,
            curve_panels,
            takes,
            cache,
            render,
            wedges,
            *_FINISHING,
        ):
            for cls in module.CLASSES:
                bpy.utils.register_class(cls)
                undo.callback(bpy.utils.unregister_class, cls)
        own = [module for module in kinds.modules() if hasattr(module, "register")]
        drawing = menus, *own, outline, cache_line, playhead, curve_panels, render
        for module in (
            preferences,
            handlers,
            preparing,
            running,
            status_cache,
            *drawing,
            *_FINISHING,
        ):
            module.register()
            undo.callback(module.unregister)
        command = bpy.utils.register_cli_command("procanim", cli.main)
        undo.callback(bpy.utils.unregister_cli_command, command)
        if not bpy.app.binary_path:
            # The bpy wheel crashes or hangs as Python exits if a handler is still registered.
            atexit.register(unregister)
            undo.callback(atexit.unregister, unregister)
        _undo = undo.pop_all()


def unregister() -> None:
    global _undo
    if _undo is not None:
        undo, _undo = _undo, None
        undo.close()
