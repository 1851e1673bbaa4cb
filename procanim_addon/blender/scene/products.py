"""What a simulation's bake can give to other simulations."""

from __future__ import annotations

import bpy

from ...core.solvers.kind import Product
from ...core.solvers.registry import KINDS
from . import simulation


def provides(obj: bpy.types.Object, product: Product) -> bool:
    """Return whether the object is a simulation of a kind that gives this product."""
    kind = KINDS.get(obj.procanim.kind) if simulation.is_simulation(obj) else None
    return kind is not None and product in kind.provides


def has_baked_surface(obj: bpy.types.Object) -> bool:
    """Return whether other simulations see the object's baked surface in place of its own mesh."""
    return provides(obj, Product.SURFACE)
