"""Declares character motion to the registry."""

from __future__ import annotations

from ..kind import Kind, Product, by_name
from ..result_types import Action
from . import limits, output, settings

KIND = Kind(
    name="motion",
    settings=by_name(settings.SETTINGS + settings.OF_COMMON),
    result=Action(output.frame),
    reads=frozenset({Product.POSE, Product.SURFACE}),
    provides=frozenset({Product.POSE}),
    needs=limits.needs,
    check=limits.check,
    revision=2,
    former_defaults={"avoid_colliders": False, "locomotion_only": False},
    takes_article=False,
    plain_preset="walk_path",
    bulk="the number of clips or of frames",
)
