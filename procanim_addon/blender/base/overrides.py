"""Temporary changes to Blender's settings."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from . import compat


def override(cleanup: ExitStack, owner: Any, **values: Any) -> None:
    """Set properties of `owner`, and restore them when `cleanup` closes."""
    for name, value in values.items():
        if getattr(owner, name) != value:
            if not owner.is_property_set(name):  # Else the file would store an add-on's default.
                cleanup.callback(owner.property_unset, name)
            cleanup.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)


def protect_image_settings(cleanup: ExitStack, settings: Any) -> None:
    """Restore image settings when `cleanup` closes.

    Choosing a format resets the options that it lacks, so those are restored after the format.
    """
    names = [*compat.output_format(settings, "PNG"), "color_mode", "color_depth"]
    for name in reversed([*names, "compression", "exr_codec"]):
        cleanup.callback(_put_back, settings, name, getattr(settings, name))


def _put_back(owner: Any, name: str, value: Any) -> None:
    # An option that the format does not offer reads as empty, and cannot be assigned.
    if value != "" and getattr(owner, name) != value:
        setattr(owner, name, value)


def set_format(settings: Any, file_format: str, **options: Any) -> None:
    """Choose a file format in image settings, and then set its options."""
    for name, value in (compat.output_format(settings, file_format) | options).items():
        setattr(settings, name, value)
