"""The graph of simulations: which bakes each one reads, and so the order in which to bake them.

The edges are not stored. They follow from what the kinds declare in `Kind.reads` and
`Kind.provides`, and from the objects that a simulation's inputs lead to. A group is baked at once,
so all its members have the same place in the graph.
"""

from __future__ import annotations

from collections.abc import Iterable

from bpy.types import Object

from ...core.base.errors import InputError
from ...core.solvers.kind import Product
from . import groups, links, memo
from .links import Edge

#: The products that are read from a cache. A pose is read from keys, which the artist may edit.
CACHED = frozenset({Product.SURFACE, Product.WIND, Product.PARTICLES})


@memo.unchanging()
def own_edges(obj: Object, products: Iterable[Product] = Product) -> list[Edge]:
    """Return one simulation's direct uses of other bakes, in an order that ignores names."""
    known, wanted = memo.table("edges"), frozenset(products)
    if (obj, wanted) not in known:
        known[obj, wanted] = links.find(obj, groups.colliders_of, wanted)
    return known[obj, wanted]


@memo.unchanging()
def edges(obj: Object, products: Iterable[Product] = Product) -> list[Edge]:
    """Return the edges of a simulation's job: its own, and those of all that it is solved with."""
    return [edge for member in groups.members(obj) for edge in own_edges(member, products)]


def sources(obj: Object, products: Iterable[Product] = Product) -> list[Object]:
    """Return the simulations whose bakes it reads directly, each once."""
    return list(dict.fromkeys(edge.source for edge in edges(obj, products)))


@memo.unchanging()
def upstream(obj: Object) -> set[Object]:
    """Return its sources and all that those are solved with, their sources, and so on."""
    found = sources(obj)
    for source in found:
        found.extend(o for o in (*groups.members(source), *sources(source)) if o not in found)
    return set(found)


@memo.unchanging()
def in_order(objects: Iterable[Object]) -> list[Object]:
    """Sort simulations so that each comes after all that it reads, directly or not.

    A cycle is cut at an arbitrary edge, so that such a file can still be listed and rendered.
    """
    given, seen, ordered = list(objects), set(), []

    def visit(obj: Object) -> None:
        if obj not in seen:
            group = [obj, *groups.partners(obj)]
            seen.update(group)
            for source in sources(obj):
                visit(source)
            ordered.extend(group)

    for obj in given:
        visit(obj)
    return [obj for obj in ordered if obj in given]


@memo.unchanging()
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
    uses = [f"'{edge.source.name}' is the {edge.role} of '{edge.reader.name}'" for edge in cycle]
    fix = "Remove one of these links."
    if any(edge.role == "collider" for edge in cycle):
        fix += " Collision Collection, under Advanced, limits which colliders act on a simulation."
    if any(edge.role == "source" for edge in cycle):
        fix += " Smoke cannot push its own source, but a second gas can."
    return f"{', '.join(uses[:-1])}, and {uses[-1]}, so none can be baked first. {fix}"


def require_acyclic(objects: Iterable[Object]) -> None:
    if message := cycle_message(objects):
        raise InputError(message)
