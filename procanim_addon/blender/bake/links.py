"""Finds the other bakes that one simulation's inputs lead to, given the colliders that it uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bpy.types import Object

from ...core.solvers.kind import Product
from ..kinds import adapters
from ..sampling import collider_arrays
from ..sampling.mesh_proxy import is_plain
from ..sampling.reader import Needs
from ..sampling.samples import Request, joined
from ..scene import gas_source, simulation, sources
from ..scene.colliders import Collider
from ..scene.products import has_baked_surface, provides


@dataclass(frozen=True)
class Edge:
    """One simulation's use of another's bake."""

    reader: Object
    source: Object
    product: Product
    #: What the source is to the reader, as a word for messages.
    role: str
    #: For particles, their place among the reader's sources.
    index: int = 0


def requests(obj: Object, acting: Iterable[Collider]) -> list[Request]:
    """Return what to sample for a simulation: its adapter's request, then one for each collider."""
    parts = [adapters.request(obj), *map(collider_arrays.request, acting)]
    return [
        replace(part, baked=frozenset(filter(has_baked_surface, part.meshes.keys() - {obj})))
        for part in parts
    ]


def _stands_alone(obj: Object) -> bool:
    """Return True only if nothing else can move or shape the object, as with most of a set."""
    led = obj.parent or obj.constraints or obj.animation_data or obj.rigid_body
    return not led and is_plain(obj) and not simulation.is_simulation(obj)


def find(
    obj: Object, acting: Callable[[Object], list[Collider]], products: Iterable[Product] = Product
) -> list[Edge]:
    """Return the simulation's direct uses of other bakes, in an order that ignores names.

    `acting` gives its colliders. A linked simulation has no edges, as it was baked in another file.
    """
    if not simulation.is_simulation(obj) or simulation.is_linked(obj):
        return []
    wanted, found = simulation.kind_of(obj).reads.intersection(products), []
    if Product.WIND in wanted and (gas := gas_source.of(obj)):
        found.append(Edge(obj, gas, Product.WIND, "gas"))
    for index, emitter in sources.emitters(obj).items() if Product.PARTICLES in wanted else ():
        found.append(Edge(obj, emitter, Product.PARTICLES, "source", index))
    wanted -= {Product.WIND, Product.PARTICLES}
    others = {o for o in simulation.all_simulations() if any(provides(o, p) for p in wanted)}
    others.discard(obj)
    if not others:  # Most files have none, and the walk below is slow in a large set.
        return found
    led = [each for each in acting(obj) if not _stands_alone(each.obj)]
    needs, solids = Needs(joined(requests(obj, led))), {each.obj for each in led}
    for other in (block for block in needs.blocks if block in others):
        if Product.POSE in wanted and provides(other, Product.POSE):
            found.append(Edge(obj, other, Product.POSE, "character"))
        if Product.SURFACE in wanted and has_baked_surface(other) and needs.reads_result(other):
            role = "source" if other in sources.of(obj) else "input"
            role = "collider" if other in solids else role
            found.append(Edge(obj, other, Product.SURFACE, role))
    return found
