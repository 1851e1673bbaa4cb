"""ProcAnim: procedural animation for Blender. Importing this package does not import bpy."""


def register() -> None:
    """Add ProcAnim's properties, panels and operators to Blender. Safe to call twice."""
    from . import ui

    ui.register()


def unregister() -> None:
    """Stop running work and remove everything that `register` added."""
    from . import ui

    ui.unregister()
