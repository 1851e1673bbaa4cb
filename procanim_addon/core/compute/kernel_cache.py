"""Where compiled kernels are kept: a folder for each module and each state of its sources.

Numba alone looks only at a kernel's own file, and so misses edits to what it inlines from others.
The folder's name has no path in it, so an update or a second copy compiles only what differs.

That takes Numba's private parts (`kernel_files`), so it is done only with the release that we ship.
Blender keeps the newest copy of a wheel that any extension brings, and with another release there
is one folder for each state of all the sources, which takes only a documented setting.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numba

#: The release that pyproject.toml pins.
SHIPPED_NUMBA = "0.68.1"

#: Two blank lines before a definition at the top level.
_GAP = re.compile(rb"(\r?\n){3}(@|def |class )")
_FOLDER = re.compile(r".+-[0-9a-f]{16}")
#: Another version of the add-on may be in use beside this one, so its kernels go only when old.
_KEPT_SECONDS = 30 * 86400
#: Modules of this package from which nothing is compiled, so that no kernel depends on them.
_UNHASHED = {
    str(Path(__file__).with_name(f"{name}.py")) for name in ("pool", "kernel_cache", "kernel_files")
}


@functools.cache
def _read(path: str) -> tuple[bytes, list[str]]:
    """Return a module's digest, and the files of the modules of the add-on that it imports.

    Paths are strings here, since making and hashing `Path`s took as long as the parsing.
    """
    with open(path, "rb") as file:
        source, imported = file.read(), []
    # Parsing whole modules would add 0.14 s to a bake, so stop at the gap after the last import.
    gap = _GAP.search(source, max(source.rfind(b"import"), 0))
    for node in _imports(ast.parse(source[: gap.start() if gap else None]).body):
        package = path.rsplit(os.sep, node.level)[0]
        base = os.sep.join([package, *node.module.split(".")]) if node.module else package
        # Each name is a module of its own, or else it comes from the module or package `base`.
        imported += [_source(base + os.sep + name.name) or _source(base) for name in node.names]
    return hashlib.sha256(source).digest(), list(filter(None, imported))


def _imports(statements: Iterable[ast.AST]) -> Iterator[ast.ImportFrom]:
    """Find the relative imports, those inside functions too, without visiting expressions."""
    for node in statements:
        if isinstance(node, ast.ImportFrom) and node.level:
            yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _imports(getattr(node, block, ()))


@functools.cache
def _source(module: str) -> str | None:
    return next(filter(os.path.isfile, (module + os.sep + "__init__.py", module + ".py")), None)


@functools.cache
def folder_name(path: Path) -> str:
    """Return a module's cache folder name, which hashes it and all that it imports."""
    found, waiting = {str(path)}, [str(path)]
    while waiting:
        new = set(_read(waiting.pop())[1]) - found - _UNHASHED
        found |= new
        waiting += new
    digest = hashlib.sha256(b"".join(sorted(_read(module)[0] for module in found)))
    return f"{path.parent.name}.{path.stem}-{digest.hexdigest()[:16]}"


@functools.cache
def make(folder: Path) -> None:
    """Make a folder for kernels, and delete the old ones that it supersedes."""
    if folder.is_dir():
        return
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.parent.glob(folder.name.rpartition("-")[0] + "-*"):
        with contextlib.suppress(OSError):
            if (
                _FOLDER.fullmatch(other.name)
                and other.stat().st_mtime < time.time() - _KEPT_SECONDS
            ):
                shutil.rmtree(other)


def is_shipped_numba() -> bool:
    return numba.__version__ == SHIPPED_NUMBA


def install() -> None:
    """Set up the cache under NUMBA_CACHE_DIR. A worker always has it; else Numba chooses."""
    if is_shipped_numba():
        from .kernel_files import use_locator

        use_locator()
    elif root := os.environ.get("NUMBA_CACHE_DIR"):
        sources = sorted(_read(str(path))[0] for path in Path(__file__).parents[1].rglob("*.py"))
        digest = hashlib.sha256(b"".join([numba.__version__.encode(), *sources]))
        folder = Path(root, "procanim", f"all-{digest.hexdigest()[:16]}")
        with contextlib.suppress(OSError):
            make(folder)
        numba.config.CACHE_DIR = str(folder)
