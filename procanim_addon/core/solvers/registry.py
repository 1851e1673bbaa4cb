"""The list of the kinds of simulation. Importing it loads no solver, and so no Numba."""

from __future__ import annotations

from ..base.errors import unknown
from ..base.job import Arrays
from ..base.settings import Setting
from ..cache.bake_folder import Bake
from ..cache.manifest import Manifest
from .kind import Kind, load_kind

#: The packages beside this module. Files store the order, so add a new one at the end.
_PACKAGES = (
    "flock",
    "emitter",
    "springs",
    "explosion",
    "snow",
    "motion",
    "smoke",
    "crowd",
)

KINDS: dict[str, Kind] = {name: load_kind(name) for name in _PACKAGES}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("kind of simulation", name, KINDS)
    return KINDS[name]


def _declared_settings(name: str) -> dict[str, Setting]:
    return KINDS[name].settings if name in KINDS else {}


def read_manifest(bake: Bake) -> Manifest | None:
    """Read a bake's manifest like `Bake.manifest`, and check its settings against its kind's."""
    return bake.manifest(_declared_settings)


def read_frame(bake: Bake, manifest: Manifest, frame: int) -> Arrays:
    """Return one finished frame of a bake of any kind, as plain quantities."""
    return kind_named(manifest.kind).result.read_frame(bake, manifest, frame)
