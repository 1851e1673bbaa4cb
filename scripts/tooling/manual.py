"""The manual as HTML pages that open offline, in the same folders as their Markdown."""

from __future__ import annotations

import functools
import posixpath
from html import escape
from pathlib import Path
from string import Template
from typing import Iterator
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

from . import ROOT

HOME = "README.md"
HERE = Path(__file__).parent

# CommonMark with tables and these anchors is how a forge shows the same files.
_MARKDOWN = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=6)


def html_name(name: str) -> str:
    """Return the name in the manual of a file of the checkout."""
    if name == HOME:
        return "index.html"
    return name[:-3] + ".html" if name.endswith(".md") else name


class Page:
    """One Markdown file, with its links turned to the HTML pages."""

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, posixpath.dirname(name)
        self.tokens = _MARKDOWN.parse((ROOT / name).read_text(encoding="utf-8"))
        self.title = next((text for _, text in self.headings("h1")), name)
        #: The checkout's files that it links to or shows, in order.
        self.targets: list[str] = []
        for token in self.tokens:
            for child in token.children or ():
                self._redirect(child)

    def _redirect(self, token: Token) -> None:
        attribute = "src" if token.type == "image" else "href"
        url = urlsplit(str(token.attrs.get(attribute, "")))
        if url.path and not url.scheme:
            target = posixpath.normpath(posixpath.join(self.folder, url.path))
            self.targets.append(unquote(target))
            token.attrs[attribute] = url._replace(path=self.path_to(target)).geturl()

    def path_to(self, name: str) -> str:
        return posixpath.relpath(f"/{html_name(name)}", f"/{self.folder}")

    def headings(self, tag: str) -> Iterator[tuple[str, str]]:
        """Yield the anchor and the text of each heading of one level."""
        for index, token in enumerate(self.tokens):
            if token.type == "heading_open" and token.tag == tag:
                words = self.tokens[index + 1].children or ()
                yield str(token.attrs["id"]), "".join(word.content for word in words)


def _contents(pages: list[Page], current: Page) -> Iterator[str]:
    """Yield the lines of the side column: the pages by folder, and the current page's sections."""
    folders: dict[str, list[Page]] = {}
    for page in pages:
        folders.setdefault(page.folder[len("docs/") :] or "manual", []).append(page)
    for folder, members in folders.items():
        yield f"<p>{escape(folder)}</p>"
        for page in members:
            mark = ' aria-current="page"' if page is current else ""
            yield f'<a href="{current.path_to(page.name)}"{mark}>{escape(page.title)}</a>'
            for anchor, text in page.headings("h2") if page is current else ():
                yield f'<a class="section" href="#{anchor}">{escape(text)}</a>'


@functools.lru_cache(maxsize=None)
def files() -> dict[str, bytes]:
    """Return every file of the manual by its name."""

    def names(pattern: str) -> list[str]:
        paths = (path for path in ROOT.glob(pattern) if not path.name.startswith("."))
        return sorted(path.relative_to(ROOT).as_posix() for path in paths)

    home = Page(HOME)
    pages = [Page(name) for name in ("CHANGELOG.md", *names("docs/**/*.md"))]
    # In the order of the README's tables of pages, which come after its other links.
    places = {name: place for place, name in enumerate(home.targets)}
    pages.sort(key=lambda page: places.get(page.name, len(home.targets)))

    result = {"manual.css": (HERE / "manual.css").read_bytes()}
    template = Template((HERE / "manual.html").read_text(encoding="utf-8"))
    for page in (home, *pages):
        result[html_name(page.name)] = template.substitute(
            title=escape(page.title),
            style=page.path_to("manual.css"),
            home=page.path_to(HOME),
            contents="\n".join(_contents(pages, page)),
            body=_MARKDOWN.renderer.render(page.tokens, _MARKDOWN.options, {}),
        ).encode()
    linked = {name for page in (home, *pages) for name in page.targets if (ROOT / name).is_file()}
    for name in sorted({*linked, *names("docs/images/**/*.*")}):
        if not name.endswith(".md"):
            result[name] = (ROOT / name).read_bytes()
    return result
