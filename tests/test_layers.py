"""The import rules of docs/architecture.md, read from the source."""

import ast
import shutil
from pathlib import Path

import pytest

from support.helpers import ROOT, python

PACKAGE = ROOT / "procanim_addon"
#: From the bottom up. A module may import from its own layer and from those before it.
LAYERS = [
    *(f"core.{name}" for name in ("base", "compute", "geometry", "cache", "physics", "curves")),
    *(f"core.{name}" for name in ("characters", "solvers", "runtime", "pipeline")),
    *(f"blender.{name}" for name in ("base", "nodes", "scene", "sampling", "curves", "assets")),
    *(f"blender.{name}" for name in ("usd", "results", "fire", "characters", "kinds")),
    *(f"blender.{name}" for name in ("bake", "pipeline")),
    *("api", "demos", "terminal", "task_child", "cli", "ui", "commands"),
]
#: The entry points whose whole job is to make a demo.
DEMO_ENTRIES = {"api.demos", "commands.staging", "commands.reel"}
#: The parser is below the commands, which read its flags, and loads them once it has parsed.
LATE_IMPORTS = {("cli", "commands")}


def imports_in(package):
    """Return (importer, imported) as dotted names. Other packages start with a colon."""
    found = set()
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {(name, f":{alias.name}") for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add((name, f":{node.module}"))
            elif isinstance(node, ast.ImportFrom):
                base = [*parts[: -node.level], *filter(None, (node.module or "").split("."))]
                for alias in node.names:
                    target = package.joinpath(*base, alias.name)
                    is_module = target.is_dir() or Path(f"{target}.py").is_file()
                    found.add((name, ".".join([*base, alias.name] if is_module else base)))
    return found


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def level(module):
    return next((n for n, layer in enumerate(LAYERS) if within(module, layer)), None)


def kind_of(module, package):
    """Return the name of the kind whose folder holds a module, if one does."""
    for parent in ("core.solvers", "blender.kinds"):
        if within(module, parent) and module != parent:
            name = module.split(".")[2]
            return name if package.joinpath(*parent.split("."), name).is_dir() else None
    return None


def fault(importer, imported, package):
    if imported.startswith(":"):
        top = imported[1:].partition(".")[0]
        if top == "procanim_addon":
            return "is absolute, and an extension is renamed on installation"
        is_blender = top in ("bpy", "bpy_extras", "bmesh", "mathutils", "gpu")
        return "needs Blender" if is_blender and within(importer, "core") else None
    if within(imported, "demos") and not within(importer, "demos"):
        return None if importer in DEMO_ENTRIES else "makes the product need the demos"
    own, other = kind_of(importer, package), kind_of(imported, package)
    if own and other and own != other:
        return "joins two kinds"
    if own and within(importer, "core") and imported == "core.solvers.registry":
        return "lets a solver see the other kinds"
    levels = level(importer), level(imported)
    if None not in levels and levels[0] < levels[1] and (importer, imported) not in LATE_IMPORTS:
        return "points up the layers"
    return None


def faults(package):
    found = ((pair, fault(*pair, package)) for pair in sorted(imports_in(package)))
    return [f"{importer} -> {imported} {why}" for (importer, imported), why in found if why]


def test_every_import_keeps_the_rules():
    assert faults(PACKAGE) == []


def test_every_module_is_in_a_layer():
    modules = {importer for importer, _ in imports_in(PACKAGE)}
    assert {module for module in modules if level(module) is None} <= {"__init__"}


@pytest.mark.parametrize(
    ("module", "line", "why"),
    [
        ("core/base/x.py", "from ..cache import ply", "points up"),
        ("core/base/x.py", "def f():\n    import bpy", "needs Blender"),
        ("core/solvers/snow/x.py", "from .. import flock", "joins two kinds"),
        ("core/solvers/snow/x.py", "from ..registry import KINDS", "see the other kinds"),
        ("blender/kinds/snow/x.py", "from ....core.solvers.flock import y", "joins two kinds"),
        ("ui/x.py", "from ..demos import sets", "need the demos"),
        ("ui/x.py", "import procanim_addon.api", "is absolute"),
    ],
)
def test_a_broken_rule_is_found(tmp_path, module, line, why):
    for folder in ("core/solvers/flock", Path(module).parent):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / module).write_text(line)
    (found,) = faults(tmp_path)
    assert why in found


def test_core_imports_without_blender():
    python(
        """
        import importlib, pkgutil, sys
        sys.modules["bpy"] = sys.modules["mathutils"] = None
        from procanim_addon import cli, core
        names = [m.name for m in pkgutil.walk_packages(core.__path__, core.__name__ + ".")]
        assert len([importlib.import_module(name) for name in names]) > 20
        """
    )


@pytest.mark.each_bpy
def test_every_add_button_works_with_the_demos_deleted(tmp_path):
    """This also holds for imports by name, which the source does not show."""
    shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("demos"))
    shutil.copytree(ROOT / "presets", tmp_path / "presets")
    python(
        """
        import sys
        sys.path.insert(0, sys.argv[1])
        import bpy, procanim_addon
        from procanim_addon import api
        from procanim_addon.core.solvers.registry import KINDS

        assert procanim_addon.__file__.startswith(sys.argv[1])
        procanim_addon.register()
        for kind in KINDS:
            bpy.ops.wm.read_homefile(use_empty=True)
            bpy.ops.procanim.add(kind=kind)
            assert [api.status(obj).state for obj in api.simulations()] == ["not baked"]
        """,
        tmp_path,
        addon=False,
    )
