"""Declares smoke and fire to the registry."""

from __future__ import annotations

from ...base.settings import COMMON
from ...physics.fire import checks
from ..kind import Kind, Product, by_name
from ..live_settings import MAX_RESOLUTION, capped
from ..result_types import VolumeOnly
from . import limits, settings

KIND = Kind(
    name="smoke",
    settings=by_name(settings.SETTINGS + COMMON),
    result=VolumeOnly(),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.PARTICLES}),
    provides=frozenset({Product.WIND}),
    needs=limits.needs,
    check=checks.check,
    revision=1,
    plain_preset="chimney",
    live_settings=capped(resolution=MAX_RESOLUTION),
    bulk="resolution",
    takes_article=False,
    title="Smoke & Fire",
)
