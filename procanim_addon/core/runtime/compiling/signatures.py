"""Numba's types as JSON, and back.

    "float32", null                   a number, and None
    "float32 2C", "int64 1A const"    an array, with its dimensions and layout
    "physics.gas.grid:GRID 1C"        records, by a name that their dtype has in `core`
    {"dtype": {...}, "array": "1C"}   records whose dtype has no name
    ["", ...], ["module:Class", ...]  a tuple, and a named one

An entry that goes by a name outlives a change to that record's fields.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

import numba
import numpy as np
from numba import types

CORE = __package__.removesuffix(".runtime.compiling")


def look_up(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"{CORE}.{module}"), name)


def decode(code: Any) -> Any:
    """Return the type that `encode` wrote. Raise if what it names has gone or changed."""
    if code is None:
        return types.none
    if isinstance(code, list):
        name, members = code[0], [decode(member) for member in code[1:]]
        named = look_up(*name.split(":")) if name else None
        if named and len(named._fields) != len(members):
            raise TypeError(f"{name} has other fields now")
        return types.BaseTuple.from_types(members, named)
    if isinstance(code, dict):
        dtype, array = np.dtype(code["dtype"]), code["array"].split()
    else:
        name, *array = code.split()
        dtype = look_up(*name.split(":")) if ":" in name else np.dtype(name)
    item = numba.from_dtype(dtype)
    if not array:
        return item
    return types.Array(item, int(array[0][:-1]), array[0][-1], readonly="const" in array)


def encode(kind: Any) -> Any:
    """Return a type as JSON's lists and strings, or raise TypeError."""
    code = _encode(kind)
    if decode(code) != kind:
        raise TypeError(f"{kind} cannot be listed")
    return code


def _encode(kind: Any) -> Any:
    if kind == types.none:
        return None
    if isinstance(kind, types.BaseNamedTuple):
        named = kind.instance_class
        return [_name(named.__module__, named.__name__), *map(_encode, kind)]
    if isinstance(kind, types.BaseTuple):
        return ["", *map(_encode, kind)]
    item, array = kind, ""
    if isinstance(kind, types.Array):
        item, array = kind.dtype, f"{kind.ndim}{kind.layout}{'' if kind.mutable else ' const'}"
    name = _record_name(item) if isinstance(item, types.Record) else str(item)
    return f"{name} {array}".strip() if name else {"dtype": _fields(item), "array": array}


def _fields(record: Any) -> dict[str, Any]:
    """Describe a record as `np.dtype` reads it."""
    dtype = record.dtype
    return {
        "names": dtype.names,
        "formats": [f"{dtype[n].shape or ''}{dtype[n].base.str[1:]}" for n in dtype.names],
        "offsets": [dtype.fields[name][1] for name in dtype.names],
        "itemsize": dtype.itemsize,
        "aligned": record.aligned,
    }


def _name(module: str, name: str) -> str:
    return f"{module.removeprefix(f'{CORE}.')}:{name}"


def _record_name(record: Any) -> str | None:
    for module in sorted(name for name in sys.modules if name.startswith(f"{CORE}.")):
        for name, value in vars(sys.modules[module]).items():
            is_alike = isinstance(value, np.dtype) and value.names == record.dtype.names
            if is_alike and numba.from_dtype(value) == record:
                return _name(module, name)
    return None
