"""The graph of simulations: which bakes each one reads, and so the order in which to bake them.

The edges are not stored. They follow from what the kinds declare in `Kind.reads` and
`Kind.provides`, and from the objects that a simulation's inputs lead to.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bpy.types import Object

from ...core.base.errors import InputError
from ...core.solvers.kind import Product
from ..kinds import adapters
from ..sampling import collider_arrays
from ..sampling.mesh_proxy import is_plain
from ..sampling.reader import Needs
from ..sampling.samples import Request, joined
from ..scene import colliders, gas_source, simulation
from ..scene.products import has_baked_surface, provides

#: The products that are read from a cache. A pose is read from keys, which the artist may edit.
CACHED = frozenset({Product.SURFACE, Product.WIND})


@dataclass(frozen=True)
class Edge:
    """One simulation's use of another's bake."""

    source: Object
    product: Product
    #: What the source is to the simulation that reads it, as a word for messages.
    role: str


def requests(obj: Object) -> list[Request]:
    """Return what to sample for a simulation: its adapter's request, then one for each collider."""
    return _requests(obj, colliders.acting_on(obj))


def _requests(obj: Object, acting: Iterable[colliders.Collider]) -> list[Request]:
    parts = [adapters.request(obj), *map(collider_arrays.request, acting)]
    return [
        replace(part, baked=frozenset(filter(has_baked_surface, part.meshes.keys() - {obj})))
        for part in parts
    ]


def _stands_alone(obj: Object) -> bool:
    """Return True only if nothing else can move or shape the object, as with most of a set."""
    led = obj.parent or obj.constraints or obj.animation_data or obj.rigid_body
    return not led and is_plain(obj) and not simulation.is_simulation(obj)


def edges(obj: Object, products: Iterable[Product] = Product) -> list[Edge]:
    """Return the simulation's direct uses of other bakes, in an order that ignores names.

    A linked simulation has none, as it was baked in another file.
    """
    if not simulation.is_simulation(obj) or simulation.is_linked(obj):
        return []
    wanted, found = simulation.kind_of(obj).reads.intersection(products), []
    if Product.WIND in wanted and (gas := gas_source.of(obj)):
        found.append(Edge(gas, Product.WIND, "gas"))
    wanted -= {Product.WIND}
    others = {o for o in simulation.all_simulations() if any(provides(o, p) for p in wanted)}
    others.discard(obj)
    if not others:  # Most files have none, and the walk below is slow in a large set.
        return found
    acting = [each for each in colliders.acting_on(obj) if not _stands_alone(each.obj)]
    needs, solids = Needs(joined(_requests(obj, acting))), {each.obj for each in acting}
    for other in (block for block in needs.blocks if block in others):
        if Product.POSE in wanted and provides(other, Product.POSE):
            found.append(Edge(other, Product.POSE, "character"))
        if Product.SURFACE in wanted and has_baked_surface(other) and needs.reads_result(other):
            found.append(Edge(other, Product.SURFACE, "collider" if other in solids else "input"))
    return found


def sources(obj: Object, products: Iterable[Product] = Product) -> list[Object]:
    """Return the simulations whose bakes it reads directly, each once."""
    return list(dict.fromkeys(edge.source for edge in edges(obj, products)))


def upstream(obj: Object) -> set[Object]:
    """Return its sources, their sources, and so on."""
    found = sources(obj)
    for source in found:
        found.extend(other for other in sources(source) if other not in found)
    return set(found)


def in_order(objects: Iterable[Object]) -> list[Object]:
    """Sort simulations so that each comes after all that it reads, directly or not.

    A cycle is cut at an arbitrary edge, so that such a file can still be listed and rendered.
    """
    given, seen, ordered = list(objects), set(), []

    def visit(obj: Object) -> None:
        if obj not in seen:
            seen.add(obj)
            for source in sources(obj):
                visit(source)
            ordered.append(obj)

    for obj in given:
        visit(obj)
    return [obj for obj in ordered if obj in given]


def _cycle(objects: Iterable[Object]) -> list[Edge]:
    """Return the edges of a cycle at or upstream of these simulations, or nothing."""
    acyclic: set[Object] = set()

    def search(path: list[Object], taken: list[Edge]) -> list[Edge]:
        for edge in () if path[-1] in acyclic else edges(path[-1]):
            if edge.source in path:
                return [*taken[path.index(edge.source) :], edge]
            if found := search([*path, edge.source], [*taken, edge]):
                return found
        acyclic.add(path[-1])
        return []

    return next(filter(None, (search([obj], []) for obj in objects)), [])


def cycle_message(objects: Iterable[Object]) -> str:
    """Return a message that names a cycle at or upstream of these simulations, or ""."""
    cycle = _cycle(objects)
    if not cycle:
        return ""
    readers = [cycle[-1].source, *(edge.source for edge in cycle[:-1])]
    links = [
        f"'{edge.source.name}' is the {edge.role} of '{reader.name}'"
        for reader, edge in zip(readers, cycle, strict=True)
    ]
    fix = "Remove one of these links."
    if any(edge.role == "collider" for edge in cycle):
        fix += " Colliders, under Advanced, limits which colliders act on a simulation."
    return f"{', '.join(links[:-1])}, and {links[-1]}, so none can be baked first. {fix}"


def require_acyclic(objects: Iterable[Object]) -> None:
    if message := cycle_message(objects):
        raise InputError(message)
