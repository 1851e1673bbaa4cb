"""The manual's links lead somewhere, and its paths, names, commands and examples are real."""

import ast
import functools
import inspect
import re
import shlex
from pathlib import Path

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import sheet

ROOT = Path(__file__).resolve().parent.parent
README, DOCS, PACKAGE = ROOT / "README.md", ROOT / "docs", ROOT / "procanim_addon"
PAGES = {page: page.read_text(encoding="utf-8") for page in (README, *sorted(DOCS.rglob("*.md")))}


def prose(page):
    return re.sub(r"```.*?```", "", PAGES[page], flags=re.S)


def links(page):
    """Yield the file and anchor of each link and picture that stays in the repository."""
    for target in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_resolves_and_the_readme_leads_to_every_page_and_picture():
    reached, waiting, broken = {README}, [README], []
    while waiting:
        page = waiting.pop()
        for file, anchor in links(page):
            if not file.is_file() or (anchor and anchor not in anchors(file)):
                broken.append(f"{page.name}: {file.name}#{anchor}")
            elif file in PAGES and file not in reached:
                waiting.append(file)
            reached.add(file)
    assert not broken
    assert not {*PAGES, *(DOCS / "images").glob("*.*")} - reached


def code_spans(page):
    """Return the inline code and the indented commands of a page."""
    return re.findall(r"`([^`]+)`", prose(page)) + re.findall(r"^    \S.*", prose(page), flags=re.M)


def is_in_the_source(path):
    """Return whether a cited path exists. `<kind>` matches any kind, and a bare name any folder."""
    pattern = path.replace("<kind>", "*").rstrip("/")
    return any(PACKAGE.glob(pattern if "/" in path else f"**/{pattern}")) or any(ROOT.glob(pattern))


def test_every_cited_source_path_exists():
    folders = {"tests", "scripts", "presets", ".ci", *(path.name for path in PACKAGE.iterdir())}
    cited = {
        word
        for page in PAGES
        for span in code_spans(page)
        for word in span.split()
        if word.endswith(".py") or ("/" in word and word.split("/")[0] in folders)
    }
    assert len(cited) > 80
    cited.remove("scripts/presets/procanim/KIND/")  # That is in Blender's user folder.
    assert not {path for path in cited if not is_in_the_source(path)}


@functools.cache
def definitions(file):
    """Return what a module defines: `name`, and `Class.member`."""

    def names(body):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield node.name
                inner = names(node.body) if isinstance(node, ast.ClassDef) else ()
                yield from (f"{node.name}.{name}" for name in inner)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                yield from map(ast.unparse, getattr(node, "targets", None) or [node.target])

    return set(names(ast.parse(file.read_bytes()).body))


def test_the_architecture_names_real_classes_and_where_they_are():
    text = prose(DOCS / "architecture.md")
    defined = set().union(*map(definitions, PACKAGE.rglob("*.py")))
    assert not set(re.findall(r"`([A-Z][a-z]\w*(?:\.\w+)?)`", text)) - defined
    located = re.findall(r"`([\w.]+)`(?: in | \()`([\w/]+\.py)`", text)
    assert len(located) > 5
    assert not [pair for pair in located if pair[0] not in definitions(PACKAGE / pair[1])]


def test_every_cited_name_occurs_in_the_source():
    files = [*PACKAGE.rglob("*.py"), *(ROOT / "scripts").rglob("*.py"), ROOT / "pyproject.toml"]
    files += [
        *(ROOT / "tests" / "support").glob("*.py"),
        *(ROOT / "tests" / "promises").glob("*.py"),
    ]
    known = {word for file in files for word in re.findall(r"\w+", file.read_text("utf-8"))}
    known |= {*api.presets(), *(name for kind in KINDS.values() for name in kind.settings)}
    cited = {span for page in PAGES for span in code_spans(page) if span.isidentifier()}
    assert len(cited) > 300
    assert not cited - known - {"turn_left", "turn_right"}  # Examples of a user's own words.


def test_the_architecture_lists_the_layers_that_exist():
    listed = set(
        re.findall(r"^\| `((?:core|blender)/\w+)/` \|", PAGES[DOCS / "architecture.md"], re.M)
    )
    packages = (
        file.parent for top in ("core", "blender") for file in (PACKAGE / top).glob("*/__init__.py")
    )
    assert listed == {folder.relative_to(PACKAGE).as_posix() for folder in packages}


def test_the_api_page_gives_the_real_arguments_and_defaults():
    listed = dict(re.findall(r"`(\w+)\((.*?)\)`", prose(DOCS / "python.md")))
    del listed["help"]
    for name, arguments in listed.items():
        real = inspect.signature(getattr(api, name)).parameters
        shown = dict(part.lstrip("*").partition("=")[::2] for part in arguments.split(", ") if part)
        assert list(shown) == [argument for argument in real if argument in shown], name
        for argument, default in shown.items():
            if default not in ("", "..."):
                assert default.replace('"', "'") == repr(real[argument].default), name


def test_every_example_command_parses():
    lines = re.findall(r"^    procanim ([a-z].*)", "\n".join(PAGES.values()), flags=re.M)
    assert len(lines) > 10
    for line in lines:
        cli.parser().parse_args(shlex.split(re.sub(r"[][]", "", line), comments=True))


#: The character's example needs captured clips, which are not shipped. The recipes need Blender's
#: default scene, and test_recipes.py runs them there.
EXAMPLES = {
    page.stem: "".join(blocks)
    for page, text in PAGES.items()
    if (blocks := re.findall(r"```python\n(.*?)```", text, flags=re.S))
    and page != DOCS / "motion.md"
    and page.parent != DOCS / "recipes"
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_python_examples_run(scene, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    Path("path.txt").write_text(re.search(r"```\n(# t .*?)```", PAGES[DOCS / "files.md"], re.S)[1])
    names = {"api": api, "sheet": sheet("Sheet", 4), "flag": api.add("springs")}
    names |= {"coarse": sheet("Coarse", 3), "fine": sheet("Fine", 5)}
    for name in ("cube", "rock", "blob", "barrel", "hut", "pillar"):
        bpy.ops.mesh.primitive_cube_add()
        names[name] = bpy.context.object
    names["rock"].vertex_groups.new(name="Dust")
    names["sheet"].vertex_groups.new(name="Hoist")
    for frame in (1, 5, 9):
        names["cube"].keyframe_insert("location", frame=frame)
    scene.collection.children.link(bpy.data.collections.new("Set"))
    exec(EXAMPLES[page], names)  # noqa: S102
