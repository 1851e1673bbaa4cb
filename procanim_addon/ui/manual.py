"""Opening the manual, which the build puts into the package as HTML."""

from __future__ import annotations

import webbrowser
from html import escape
from pathlib import Path

import bpy
from bpy.props import StringProperty

from ..blender.base import user_folders
from ..core.base import files
from ..core.base.errors import ProcAnimError
from .base import PASSED, Operator, declare

_PACKAGE = Path(__file__).resolve().parents[1]
#: A checkout has no HTML, only what that is made from.
_PLACES = (_PACKAGE / "manual" / "docs", ".html"), (_PACKAGE.parent / "docs", ".md")

#: Groups of settings that a page explains, by kind. The others lead to the settings reference.
GROUP_PAGES = {
    "flock": {
        "Ground and Perch": "flock#herds",
        "Goal": "directing",
        "Gas": "chains#a-gas-as-wind",
    },
    "emitter": {
        "Look": "emitter#look",
        "Child Look": "emitter#the-look-of-children-and-trails",
        "Trail Look": "emitter#the-look-of-children-and-trails",
        "Emission": "emitter#births",
        "Release": "dissolve#waiting-and-release",
        "Goal": "directing",
        "Gas": "chains#a-gas-as-wind",
        "Grains": "grains",
    },
    "springs": {
        "Look": "springs#look",
        "Pins": "springs#pins",
        "Tearing": "tearing",
        "Dressmaking": "dressmaking",
        "Gas": "chains#a-gas-as-wind",
        "Collision": "springs#thickness-and-self-collision",
    },
    "explosion": {"Look": "look", "Blast": "blast"},
    "smoke": {"Look": "look"},
    "crowd": {
        "Look": "crowd#look",
        "Walking": "crowd#walking",
        "Routes": "crowd#routes",
        "Word": "crowd#a-word",
        "Fear": "crowd#fear",
    },
}


def group_page(kind: str, group: str) -> str:
    """Return the page for one group of a kind's settings."""
    reference = f"settings#{kind}-{group.lower().replace(' ', '-')}"
    return GROUP_PAGES.get(kind, {}).get(group, reference)


def _file_of(name: str) -> Path:
    for folder, suffix in _PLACES:
        if (path := folder / (name + suffix)).is_file():
            return path
    raise ProcAnimError(f"The manual has no page '{name}'. Install ProcAnim again.")


def _forwarding_to(url: str) -> Path:
    """Write a page that goes on to `url`: Windows and macOS drop the anchor from a file's URL."""
    path = user_folders.manual_link()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={escape(url)}">'
            f'<a href="{escape(url)}">ProcAnim manual</a>',
            encoding="utf-8",
        )
    except OSError as error:
        raise files.write_failure(path, error) from None
    return path


@declare(page=StringProperty(default="baking", options=PASSED))
class PROCANIM_OT_open_manual(Operator, bpy.types.Operator):
    """Open the manual's page about this in your browser. It needs no internet"""

    bl_idname = "procanim.open_manual"
    bl_label = "Manual"
    bl_options: set[str] = set()

    def run(self, context: bpy.types.Context) -> None:
        name, _, anchor = self.page.partition("#")
        opened = path = _file_of(name)
        if anchor and path.suffix == ".html":
            opened = _forwarding_to(f"{path.as_uri()}#{anchor}")
        if not webbrowser.open(opened.as_uri()):
            raise ProcAnimError(f"No web browser was found. The page is {path}")


CLASSES = (PROCANIM_OT_open_manual,)
