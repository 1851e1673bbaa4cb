"""The list of kernels to compile early is that of the present sources."""

import importlib
import json

import numpy as np
import pytest

from procanim_addon.core.runtime.compiling import kernel_list
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import ROOT

FIX = "Run the tests with --exhaustive, and then `python scripts/kernel_list.py`."


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("kernel_list")


def variants(entries):
    from procanim_addon.core.runtime.compiling.claims import variant_of

    return {
        f"{entry.module}.{entry.name} {n}": variant_of(entry) for n, entry in enumerate(entries)
    }


def test_every_kernel_is_listed_and_every_entry_fits(script):
    found = variants(kernel_list.entries())
    assert [name for name, variant in found.items() if not variant] == [], FIX
    assert set(script.kernels()) == {variant.kernel for variant in found.values()}, FIX
    assert {kind for entry in kernel_list.entries() for kind in entry.kinds} == set(KINDS), FIX


@pytest.mark.exhaustive
@pytest.mark.one_bpy
@pytest.mark.parametrize("kind", KINDS)
def test_an_add_button_calls_nothing_else(kind, script, scene, cold_workers, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")

    def unlisted(called, entries):
        listed = filter(None, variants(entries).values())
        lines = {f"{each.kernel.__module__} {each.kernel.__name__} {each.types}" for each in listed}
        return {line for line in called - lines if "Literal" not in line}

    first, *others = script.called_by(kind)
    assert first
    assert not unlisted(first, kernel_list.group(kind)), FIX
    assert not unlisted(set().union(*others), [e for e in kernel_list.entries() if e.is_early]), FIX


def test_types_come_back_from_json_as_they_were():
    import numba

    from procanim_addon.core.runtime.compiling import signatures

    packed = np.zeros(2, [("id", "u2"), ("at", "f4", 3)])
    fixed = np.broadcast_to(np.int8(1), (2, 3))
    for value in (None, True, 0.5, (1, packed), packed[0], fixed, np.zeros((2, 2), order="F")):
        code = json.dumps(signatures.encode(numba.typeof(value)))
        assert signatures.decode(json.loads(code)) == numba.typeof(value)
