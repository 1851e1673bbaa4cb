"""Declares springs to the registry.

Their points are the artist's own vertices, so neither a live preview nor the viewport thins them.
"""

from __future__ import annotations

from ...base.settings import COMMON, LOOP
from ..kind import Kind, Product, by_name
from . import limits, settings
from .tearing.rip_format import TearableMesh

KIND = Kind(
    name="springs",
    settings=by_name((*settings.SETTINGS, *(s for s in COMMON if s.name != "thin_viewport"), LOOP)),
    result=TearableMesh(),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.WIND}),
    provides=frozenset({Product.SURFACE}),
    needs=limits.needs,
    check=limits.check,
    lead_in=limits.lead_in,
    revision=7,
    takes_article=False,
    plain_preset="cotton",
    vertex_groups=(
        *("pin_group", "limit_group", "tear_group"),
        *("shrink_group", "stiffness_group", "bend_group"),
    ),
    relations=("rest_shape_key", "together", "layer"),
    former_defaults={
        "thickness": 0.005,
        "auto_thickness": False,
        "self_collision": False,
        "sew": False,
        "together": False,
    },
    together_if={"integrator": "xpbd"},
    tunable=("mass", "area_density", "turbulence_size", "turbulence_time"),
)
