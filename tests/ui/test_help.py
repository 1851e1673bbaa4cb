"""Every panel leads to a page of the HTML manual, and every link in that leads somewhere."""

import posixpath
import re
import webbrowser
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import bpy
import pytest

from procanim_addon import api
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.ui.manual import GROUP_PAGES
from scripts.tooling import ROOT, manual
from support.drawn_panels import drawn, drawn_header


class Parsed(HTMLParser):
    def __init__(self, data):
        super().__init__()
        self.anchors, self.links, self.loads, self.tags = set(), set(), set(), set()
        self.feed(data.decode())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.anchors.add(attributes.get("id"))
        if url := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).add(url)


@pytest.fixture(scope="module")
def pages():
    return {name: Parsed(data) for name, data in manual.files().items() if name.endswith(".html")}


def exists(pages, name, anchor):
    return name in manual.files() and (not anchor or anchor in pages[name].anchors)


def test_the_manual_is_whole_and_needs_no_network(pages):
    assert len(pages) == len(list(ROOT.glob("docs/**/*.md"))) + 2
    assert {"table", "img", "pre"} <= pages["index.html"].tags
    dead = []
    for name, page in pages.items():
        assert not [url for url in page.loads if urlsplit(url).netloc]
        for url in map(urlsplit, page.links | page.loads):
            target = (
                posixpath.join(posixpath.dirname(name), unquote(url.path)) if url.path else name
            )
            if not url.scheme and not exists(pages, posixpath.normpath(target), url.fragment):
                dead.append(f"{name}: {url.geturl()}")
    assert not dead


def page_of(panel):
    # A popover has no header.
    calls = (
        drawn(panel)
        if getattr(bpy.types, panel).bl_region_type == "HEADER"
        else drawn_header(panel)
    )
    found = re.search(r"operator\(procanim\.open_manual.*\npage = '(.+)'", "\n".join(calls))
    assert found, f"{panel} has no button for the manual"
    return found[1]


def test_every_panel_leads_to_a_page_that_exists(scene, pages):
    panels = [name for name in dir(bpy.types) if name.startswith("PROCANIM_PT_")]
    assert len(panels) > 90
    obj = bpy.context.view_layer.objects.active = api.add("flock")
    wanted = {page_of(panel) for panel in panels}
    for kind in KINDS:
        obj.procanim.kind = kind
        assert page_of("PROCANIM_PT_simulation") == kind
    parts = (page.partition("#") for page in sorted({*wanted, *KINDS}))
    assert not [
        (n, anchor) for n, _, anchor in parts if not exists(pages, f"docs/{n}.html", anchor)
    ]


def test_each_group_with_a_page_exists():
    for kind, groups in GROUP_PAGES.items():
        assert set(groups) <= set(KINDS[kind].groups)


def test_a_checkout_opens_the_markdown_and_says_what_fails(scene, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or len(opened) == 1)
    bpy.ops.procanim.open_manual(page="flock#herds")
    assert opened == [(ROOT / "docs" / "flock.md").as_uri()]
    with pytest.raises(RuntimeError, match=r"No web browser .*flock\.md"):
        bpy.ops.procanim.open_manual(page="flock")
    with pytest.raises(RuntimeError, match="no page 'flocks'"):
        bpy.ops.procanim.open_manual(page="flocks")
