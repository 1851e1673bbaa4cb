"""Declares snow to the registry."""

from __future__ import annotations

from ...base.settings import COMMON
from ...physics import field_settings
from ..kind import Kind, Product, by_name
from ..live_settings import MAX_PARTICLES, MAX_RESOLUTION, capped
from ..result_types import Points
from . import columns, limits, settings

KIND = Kind(
    name="snow",
    settings=by_name(settings.SETTINGS + COMMON),
    result=Points(columns.decode),
    reads=frozenset({Product.POSE, Product.SURFACE}),
    provides=frozenset({Product.SURFACE, Product.WIND}),
    needs=limits.needs,
    check=limits.check,
    revision=2,
    takes_article=False,
    plain_preset="snowdrift",
    former_defaults=field_settings.FORMER_DEFAULTS,
    live_settings=capped(resolution=MAX_RESOLUTION, detail=2, flake_count=MAX_PARTICLES // 5),
    tunable=("turbulence_size",),
    bulk="resolution, detail or flake_count",
)
