"""Which simulations have to be baked before which."""

from __future__ import annotations

from collections.abc import Iterable

import bpy

from ..kinds import adapters
from ..sampling import collider_arrays
from ..sampling.reader import Needs
from ..sampling.samples import joined
from ..scene import colliders, gas_source, simulation


def _is_character(obj: bpy.types.Object) -> bool:
    return simulation.is_simulation(obj) and adapters.result_of(obj).posed_object(obj) is not None


def sources(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Those whose results it reads: its gas, and characters that move any of its inputs."""
    if not simulation.is_simulation(obj):
        return []
    found = list(filter(None, [gas_source.of(obj)]))
    others = (other for other in simulation.all_simulations() if other != obj)
    if characters := list(filter(_is_character, others)):
        requests = [adapters.request(obj), *map(collider_arrays.request, colliders.acting_on(obj))]
        blocks = Needs(joined(requests)).blocks
        found += [character for character in characters if character in blocks]
    return found


def upstream(obj: bpy.types.Object) -> set[bpy.types.Object]:
    """Its sources, and theirs, and so on."""
    found = sources(obj)
    for source in found:
        found.extend(other for other in sources(source) if other not in found)
    return set(found)


def in_order(objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Characters, each after any that it follows, then gases, which read no other bakes."""

    def turn(obj: bpy.types.Object) -> tuple[int, int]:
        if _is_character(obj):
            return 0, len(upstream(obj))
        return 1, not gas_source.is_gas(obj)

    return sorted(objects, key=turn)
