"""Code that serves every kind of simulation reaches one only through the registry and its hooks."""

import ast
import re
from importlib.util import resolve_name

import pytest

from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT

PACKAGE = ROOT / "procanim_addon"
GENERIC = (
    *("core/cache", "core/runtime", "core/solvers/*.py"),
    *("blender/bake", "blender/pipeline", "blender/results", "blender/usd", "blender/kinds/*.py"),
    *("ui/*.py", "ui/output", "ui/simulation", "ui/wedges", "api/setup.py", "api/bakes.py"),
)
#: It reproduces the first release's fingerprint, and so must never change.
FROZEN = PACKAGE / "blender" / "bake" / "old_fingerprint.py"
OF_ONE_KIND = re.compile(rf"\.(solvers|kinds)\.({'|'.join(KINDS)})(\.|$)")


def imports_of(path):
    """Yield the full name of everything that a file imports, inside functions too."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_of_one_kind(path):
    return list(filter(OF_ONE_KIND.search, imports_of(path)))


@pytest.mark.parametrize("where", GENERIC)
def test_generic_code_imports_no_kind(where):
    files = set(PACKAGE.glob(where if where.endswith(".py") else f"{where}/**/*.py")) - {FROZEN}
    assert files
    assert {path.name: found for path in files if (found := imports_of_one_kind(path))} == {}


def test_the_check_sees_such_an_import():
    assert imports_of_one_kind(FROZEN)
