"""The names that a release must keep: those that its manual shows, and those that files store.

Both lists are in tests/fixtures, as lines of `owner: name name ...`. `make.py names` only ever adds
to them.
"""

import argparse
import dataclasses
import inspect
import re
from collections import defaultdict

import bpy

from procanim_addon import api, cli
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT

PUBLIC = ROOT / "tests" / "fixtures" / "public_names.txt"
STORED = ROOT / "tests" / "fixtures" / "stored_names.txt"

_HEADERS = {
    PUBLIC: "# The names that the manual shows. Settings are in stored_names.txt.\n"
    "# An argument is POSITION:NAME, or NAME if it goes by name only. With = it is optional.\n",
    STORED: "# The names that .blend files store: each property's type, or its choices' numbers,\n"
    "# the labels of the Look settings, which name the modifier's inputs, and the presets that an\n"
    "# object or a user's preset may name as its stage.\n",
}
#: The API page names these once, for all functions that take them.
_CALLBACKS = ("progress", "notify")


def read(file):
    """Return a list's (owner, name) pairs, in order."""
    lines = [line for line in file.read_text("utf-8").splitlines() if not line.startswith("#")]
    rows = (line.split(": ") for line in lines)
    return [(owner, name) for owner, names in rows for name in names.split()]


def add(file, pairs):
    """Add (owner, name) pairs to a list."""
    owners = defaultdict(list)
    for owner, name in dict.fromkeys([*read(file), *pairs]):
        owners[owner].append(name)
    lines = (f"{owner}: {' '.join(names)}\n" for owner, names in sorted(owners.items()))
    file.write_text(_HEADERS[file] + "".join(lines), "utf-8")


def public():
    """Return the (owner, name) pairs that the manual shows and the program has."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    manual = "\n".join(page.read_text("utf-8") for page in pages)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`|^    [^\n]+", manual, flags=re.S | re.M))
    words = set(re.findall(r"[\w-]+", code))
    classes = [name for name in api.__all__ if inspect.isclass(getattr(api, name))]
    return [
        *(("api", name) for name in classes if name in words),
        *_functions(),
        *_commands(words),
        *(("presets", name) for name in sorted(api.presets()) if name in words),
    ]


def _functions():
    for row in (ROOT / "docs" / "python.md").read_text("utf-8").splitlines():
        for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", row):
            if name in api.__all__:
                function = getattr(api, name)
                shown = re.findall(r"(?:^|, )\**(\w+)", arguments)
                yield "api", name
                yield from ((f"api.{name}", each) for each in _arguments(function, shown))
                fields = (each for each in _result_fields(function) if f"`{each}`" in row)
                yield from ((f"api.{name} returns", each) for each in fields)


def _arguments(function, shown):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name in shown or each.name in _CALLBACKS:
            in_place = shown[position : position + 1] == [each.name]
            prefix = f"{position}:" if in_place and each.kind == each.POSITIONAL_OR_KEYWORD else ""
            stars = "**" if each.kind == each.VAR_KEYWORD else ""
            yield prefix + stars + each.name + "=" * (each.default is not each.empty)


def _result_fields(function):
    for name in re.findall(r"\w+", str(inspect.signature(function).return_annotation)):
        if dataclasses.is_dataclass(result := getattr(api, name, None)):
            yield from (field.name for field in dataclasses.fields(result))
            yield from (each for each, value in vars(result).items() if isinstance(value, property))


def _commands(words):
    (commands,) = (a for a in cli.parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in commands.choices.items():
        if name in words:
            yield "procanim", name
            for action in command._actions:
                for flag in (flag for flag in action.option_strings if flag in words):
                    given = [f"{flag}={each}" for each in action.choices or () if each in words]
                    yield from ((f"procanim {name}", each) for each in given or [flag])


def stored():
    """Return the (owner, name) pairs that the registered add-on stores in a .blend."""
    pairs = []
    for block in (bpy.types.Object, bpy.types.Collection, bpy.types.Scene, bpy.types.Action):
        ours = [each for each in block.bl_rna.properties if each.identifier.startswith("procanim")]
        pairs += _properties(block.__name__, ours)
    for name, kind in KINDS.items():
        for setting in (setting for setting in kind.settings.values() if setting.is_look):
            pairs.append((f"look of {name}", f"{setting.name}={setting.label.replace(' ', '_')}"))
    return [*pairs, *(("stages", name) for name in sorted(api.presets()))]


def _properties(owner, properties):
    for each in properties:
        if not each.is_runtime:
            continue
        path = f"{owner}.{each.identifier}"
        inner = getattr(each, "fixed_type", None)
        if inner and isinstance(inner, bpy.types.PropertyGroup):
            yield owner, f"{each.identifier}={each.type.lower()}"
            yield from _properties(path, inner.properties)
        else:
            yield owner, f"{each.identifier}={inner.identifier if inner else each.type.lower()}"
            choices = getattr(each, "enum_items", ())
            yield from ((path, f"{choice.identifier}={choice.value}") for choice in choices)
