"""The operators and panels that only character motion has."""

from . import clip_import, clip_marks, clip_operators, clips, guesses, operators, panels

_MODULES = operators, clip_import, clip_marks, clip_operators, clips, guesses, panels
CLASSES = tuple(cls for module in _MODULES for cls in module.CLASSES)


def register() -> None:
    clip_import.register()
    clip_marks.register()


def unregister() -> None:
    clip_marks.unregister()
    clip_import.unregister()
