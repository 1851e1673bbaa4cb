"""The list of the kernels and the types that they are called with. It needs no Numba.

`scripts/kernel_list.py` writes it. It only says what to compile early, so an entry that is missing
or out of date never changes a result: that kernel is compiled when it is called.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("kernels.json")


@dataclass(frozen=True, eq=False)
class Entry:
    #: Its module, counted from `core`.
    module: str
    name: str
    #: The kinds whose Add button's set-up calls it, over a still mesh collider.
    kinds: list[str]
    #: Whether any Add button's set-up calls it, there or in another plain scene.
    is_early: bool
    #: The size of its compiled code, which stands for the time that it takes to compile.
    weight: int
    #: See `signatures`.
    arguments: list[Any]

    @property
    def package(self) -> str:
        return self.module.rpartition(".")[0]


@functools.cache
def entries() -> list[Entry]:
    return [Entry(*row) for row in json.loads(PATH.read_bytes())]


def group(name: str) -> list[Entry]:
    """Return what a kind's Add button needs, or else the further kernels of a package."""
    return [e for e in entries() if name in e.kinds or (e.package == name and not e.kinds)]


def weight(some: Iterable[Entry]) -> int:
    return sum(entry.weight for entry in some)


def by_module(some: Iterable[Entry]) -> list[list[Entry]]:
    """Group entries by module, the heaviest first, so that no process ends long after the rest."""
    modules: dict[str, list[Entry]] = {}
    for entry in sorted(some, key=lambda entry: -entry.weight):
        modules.setdefault(entry.module, []).append(entry)
    return sorted(modules.values(), key=weight, reverse=True)
