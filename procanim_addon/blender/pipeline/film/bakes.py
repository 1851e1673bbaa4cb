"""The bakes that a shot needs before it can be rendered."""

from __future__ import annotations

import bpy

from ....core.base.errors import InputError, ProcAnimError, about
from ...bake import graph, groups, memo, status
from ...scene import simulation
from ..render_request import rendered, require_baked, where_to_bake

Span = tuple[int, int]


@memo.unchanging()
def needed(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Return the simulations that show in a render and all that move them, in baking order."""
    shown = set(groups.with_partners(rendered(scene)))
    wanted = shown.union(*map(graph.upstream, shown))
    return graph.in_order(sorted(wanted, key=lambda obj: obj.name))


def to_bake(obj: bpy.types.Object, frames: Span) -> tuple[Span, bool] | None:
    """Return the range to bake to show `frames`, and whether to resume; or None if it is ready."""
    if simulation.is_linked(obj):
        return None
    with about(obj.name):
        state = status.status(obj)
    first, last = simulation.frame_range(obj)
    if simulation.can_stop_early(obj):
        first, last = simulation.range_to_show(obj, *frames)
    if state.state == status.BAKED and state.frame_start <= first and last <= state.frame_end:
        return None
    return (first, last), state.can_resume and (state.frame_start, state.frame_end) == (first, last)


def require_frames(scene: bpy.types.Scene, frames: Span, only_linked: bool = False) -> None:
    """Refuse a scene whose bakes lack any of these frames."""
    for obj in rendered(scene):
        if simulation.is_linked(obj) or not only_linked:
            try:
                require_baked(obj, scene, range(frames[0], frames[1] + 1))
            except ProcAnimError as error:
                raise InputError(f"'{obj.name}': {error}{where_to_bake(obj)}") from None
