"""Declares smoke and fire to the registry."""

from __future__ import annotations

from ...base.settings import COMMON
from ...physics.fire import checks
from ..kind import Kind, Product, by_name
from ..result_types import Volume
from . import limits, preview, settings


class _Voxels(Volume):
    """OpenVDB grids with no points, so that a frame is read as its voxels."""

    read_frame = Volume.read_voxels


KIND = Kind(
    name="smoke",
    settings=by_name(settings.SETTINGS + COMMON),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.PARTICLES}),
    result=_Voxels(),
    provides=frozenset({Product.WIND}),
    needs=limits.needs,
    check=checks.check,
    revision=1,
    plain_preset="chimney",
    live_settings=preview.lowered,
    bulk="resolution, upres or markers",
    takes_article=False,
    title="Smoke & Fire",
)
