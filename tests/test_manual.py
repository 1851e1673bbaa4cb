"""The manual's links lead somewhere, and its names, commands and examples are the program's."""

import inspect
import re
import shlex
from pathlib import Path

import bpy
import pytest

from procanim_addon import api, cli
from support.helpers import sheet

ROOT = Path(__file__).resolve().parent.parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = {page: page.read_text(encoding="utf-8") for page in (README, *sorted(DOCS.rglob("*.md")))}


def prose(page):
    return re.sub(r"```.*?```", "", PAGES[page], flags=re.S)


def links(page):
    """The file and anchor of each link and picture that stays in the repository."""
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


#: The character's example needs captured clips, which are not shipped.
EXAMPLES = {
    page.stem: "".join(blocks)
    for page, text in PAGES.items()
    if (blocks := re.findall(r"```python\n(.*?)```", text, flags=re.S))
    and page != DOCS / "motion.md"
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_python_examples_run(scene, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    Path("path.txt").write_text(re.search(r"```\n(# t .*?)```", PAGES[DOCS / "files.md"], re.S)[1])
    names = {"api": api, "sheet": sheet("Sheet", 4), "flag": api.add("springs")}
    for name in ("cube", "rock", "blob", "barrel", "hut", "pillar"):
        bpy.ops.mesh.primitive_cube_add()
        names[name] = bpy.context.object
    names["rock"].vertex_groups.new(name="Dust")
    names["sheet"].vertex_groups.new(name="Hoist")
    for frame in (1, 5, 9):
        names["cube"].keyframe_insert("location", frame=frame)
    scene.collection.children.link(bpy.data.collections.new("Set"))
    exec(EXAMPLES[page], names)  # noqa: S102
