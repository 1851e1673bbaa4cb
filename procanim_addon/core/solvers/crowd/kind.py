"""Declares the crowd to the registry."""

from __future__ import annotations

from ...base.settings import COMMON, LOOP
from ..kind import TOGETHER, Kind, Product, by_name
from ..live_settings import capped
from . import columns, limits, settings
from .looping import plan
from .pose_file import PosedPoints

KIND = Kind(
    name="crowd",
    settings=by_name((*settings.SETTINGS, *COMMON, LOOP)),
    result=PosedPoints(columns.decode),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.WIND}),
    needs=limits.needs,
    check=limits.check,
    lead_in=plan.lead_in,
    revision=3,
    plain_preset="walkers",
    together_if={TOGETHER: True},
    plans_routes=True,
    relations=(TOGETHER,),
    live_settings=capped(count=2000),
)
