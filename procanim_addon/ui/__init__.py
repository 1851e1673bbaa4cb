"""Panels, operators and menus: thin calls into the API."""

from __future__ import annotations

import atexit
from contextlib import ExitStack

import bpy

from .. import cli
from ..blender import handlers, properties, setup
from ..blender.colliders import store as collider_store
from ..blender.explosion import charges as charge_store
from ..blender.motion import library as clip_store
from ..blender.motion import store as motion_store
from . import (
    background,
    bake_operators,
    charges,
    clip_import,
    clip_marks,
    clip_operators,
    clips,
    collider_operators,
    collider_outline,
    collider_panels,
    curve_operators,
    curve_panels,
    film,
    live,
    menus,
    motion,
    motion_guesses,
    motion_panels,
    panels,
    publishing,
    render_panel,
    setup_operators,
    springs,
    takes,
    tasks,
    wedge_store,
    wedge_variants,
    wedges,
)

_FINISHING = background, wedge_store, wedge_variants, publishing, film
_undo: ExitStack | None = None


def register() -> None:
    global _undo
    if _undo is not None:
        return
    with ExitStack() as undo:
        properties.register(setup.on_change)
        undo.callback(properties.unregister)
        for store in (collider_store, charge_store, clip_store, motion_store):
            store.register()
            undo.callback(store.unregister)
        for module in (
            setup_operators,
            springs,
            bake_operators,
            collider_operators,
            curve_operators,
            live,
            menus,
            motion,
            panels,
            clip_import,
            clip_marks,
            clip_operators,
            clips,
            motion_guesses,
            motion_panels,
            charges,
            collider_panels,
            curve_panels,
            takes,
            render_panel,
            wedges,
            *_FINISHING,
        ):
            for cls in module.CLASSES:
                bpy.utils.register_class(cls)
                undo.callback(bpy.utils.unregister_class, cls)
        drawing = menus, clip_import, clip_marks, collider_outline, curve_panels, render_panel
        for module in (handlers, tasks, *drawing, *_FINISHING):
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
