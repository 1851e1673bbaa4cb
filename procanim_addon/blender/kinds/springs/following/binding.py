"""Binds a follower to its driver, keeps that up to date, and undoes it."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object

from .....core.base.errors import InputError
from ....base.bulk import column
from ....nodes import playback
from ....nodes.unused import remove_unused
from ....sampling import own_geometry
from ....sampling.mesh_proxy import flush_edits
from ....scene import followers, mesh_inputs, simulation
from ....scene.followers import DRIVER, DRIVES, REST_SHAPE
from .. import rips, stack
from . import groom, groups, rest_shapes, surface
from .rest_shapes import Pose, Shape

#: Custom properties that hold what binding has changed: on a follower, the modifiers that it has
#: switched off, and on a driver, how it was shown.
_SWITCHED_OFF, _WAS_SHOWN = "procanim_switched_off", "procanim_was_shown"
#: On a rest shape: the driver's matrix there, and a hash of its edges.
_MATRIX, _TOPOLOGY = "driver_matrix", "topology"
#: A follower at least this fraction of its driver's size stands in for it, as a button does not.
_STANDS_IN = 0.7
#: Of the driver's size: a follower whose nearest point is further off was not modelled on it.
_MAX_GAP = 0.15


def is_follower(obj: Object | None) -> bool:
    """Return whether it follows a driver, or did until its modifier was deleted."""
    return obj is not None and (_SWITCHED_OFF in obj or followers.modifier_of(obj) is not None)


def follow(obj: Object, driver: Object, hide: bool | None) -> None:
    """Bind an object to a driver, or raise InputError and change nothing."""
    _require_pair(obj, driver)
    flush_edits()
    fine, poses = rest_shapes.sample(obj, driver)
    _require_shapes(obj, driver, fine, poses[0][0])
    pose = rest_shapes.best_pose(fine, poses)
    if rest_shapes.distances(fine, pose).min() > _MAX_GAP * pose[0].size:
        raise InputError(
            f"it does not lie on '{driver.name}', in the rest pose or on this frame. "
            "Move it to where that is."
        )
    if followers.driver_of(obj) not in (None, driver):
        unfollow(obj)
    _set_rest_shape(obj, driver, pose)
    _switch_off_posing(obj)
    _equip(driver)
    if hide or (hide is None and fine.placed(pose[1]).size > _STANDS_IN * pose[0].size):
        _hide(driver)
    elif hide is not None:
        _show(driver)


def _require_pair(obj: Object, driver: Object) -> None:
    if obj.type not in ("MESH", "CURVES"):
        raise InputError("only a mesh or hair can follow a simulation. Convert it to one.")
    if simulation.is_simulation(obj):
        raise InputError("it is a simulation itself. Remove that, or choose another to follow.")
    simulation.require_editable(obj)
    if not simulation.is_kind(driver, "springs") or not playback.modifier_of(driver):
        raise InputError(f"'{driver.name}' has no springs to follow. Add springs to it first.")
    if simulation.is_linked(driver) and not followers.modifier_of(driver, DRIVES):
        raise InputError(f"'{driver.name}' is linked. Give it its followers in its own file.")
    if obj.parent and obj.parent_type in ("ARMATURE", "LATTICE"):
        raise InputError(
            "its parent deforms it, which cannot be switched off. Set its Parent Type to Object."
        )
    if obj in mesh_inputs.walk([driver]).read:
        raise InputError(f"'{driver.name}' is shaped by it, so it cannot follow that in turn.")
    if own_geometry.has_bevel(driver):
        raise InputError(f"'{driver.name}' has a bevel. Set that to 0 to use its curves as guides.")


def _require_shapes(obj: Object, driver: Object, fine: Shape, coarse: Shape) -> None:
    if not len(fine.points):
        raise InputError("it has no vertices to move. Choose a mesh or hair that has some.")
    if not (np.isfinite(fine.points).all() and np.isfinite(coarse.points).all()):
        raise InputError(f"it or '{driver.name}' has vertices at no finite place. Mend those.")
    if len(coarse.triangles):
        a, b, c = coarse.points[coarse.triangles.T]
        if not np.cross(b - a, c - a).any():
            raise InputError(f"the faces of '{driver.name}' have no area. Give it a size.")
    elif obj.type != "CURVES":
        raise InputError(
            f"'{driver.name}' has no faces, and only hair can follow strands. "
            "Convert this to hair curves, or simulate a mesh with faces."
        )
    elif coarse.strand_offsets is None:
        raise InputError(
            f"the edges of '{driver.name}' are not separate, open strands. Convert it to curves."
        )


def _set_rest_shape(obj: Object, driver: Object, pose: Pose) -> None:
    """Give the follower its modifier, and an object of its own that holds the driver at rest."""
    coarse, matrix = pose
    of_guides, name = not len(coarse.triangles), f".{driver.name} Rest Shape"
    data = (groom if of_guides else surface).rest_data(name, coarse)
    domain, count = ("CURVE", len(data.curves)) if of_guides else ("FACE", len(data.polygons))
    rest_shapes.add_attribute(
        data, groups.TO_REST, "FLOAT4X4", domain, np.tile(matrix.T, (count, 1))
    )
    data[_MATRIX], data[_TOPOLOGY] = coarse.matrix.ravel().tolist(), _topology(coarse)
    rest = bpy.data.objects.new(name, data)

    modifier, group = followers.modifier_of(obj), groups.for_follower(of_guides)
    replaced = _owned(modifier) if modifier else set()
    if modifier is None:
        modifier = obj.modifiers.new("ProcAnim Follow", "NODES")
        modifier.show_in_editmode = False  # It is the mesh at rest that is edited.
        stack.move_into_place(obj, modifier)
    modifier.node_group = group
    playback.set_inputs(modifier, {DRIVER: driver, REST_SHAPE: rest})
    remove_unused(replaced)


def _topology(shape: Shape) -> str:
    keys = shape.edges.min(axis=1).astype(np.int64) * len(shape.points) + shape.edges.max(axis=1)
    return f"{len(shape.points)} {np.sum(keys**2)}"


def _rest_of(modifier: bpy.types.NodesModifier) -> Object | None:
    has_input = playback.has_input(modifier, REST_SHAPE)
    rest = playback.get_input(modifier, REST_SHAPE) if has_input else None
    return rest if rest and rest.data and _TOPOLOGY in rest.data else None


def _owned(modifier: bpy.types.NodesModifier) -> set[bpy.types.ID]:
    """Return the data-blocks that were made for a follower's modifier."""
    rest = _rest_of(modifier)
    return {modifier.node_group, *((rest, rest.data) if rest else ())}


def _switch_off_posing(obj: Object) -> None:
    """Switch off the follower's own rig: the driver's bake has that motion in it already."""
    before = dict(obj.get(_SWITCHED_OFF, {}))
    for modifier in filter(rest_shapes.is_posing, obj.modifiers):
        if modifier.show_viewport or modifier.show_render:
            before[str(modifier.persistent_uid)] = [modifier.show_viewport, modifier.show_render]
            modifier.show_viewport = modifier.show_render = False
    obj[_SWITCHED_OFF] = {uid: list(map(int, shown)) for uid, shown in before.items()}


def _equip(driver: Object) -> None:
    """Have the driver record its simulated positions, right after it plays them."""
    if simulation.is_linked(driver):
        return
    modifier = followers.modifier_of(driver, DRIVES)
    if modifier is None:
        modifier = driver.modifiers.new("ProcAnim Drive", "NODES")
        modifier.node_group = groups.for_driver()
    order = list(driver.modifiers)
    now, player = order.index(modifier), len(mesh_inputs.modifiers(driver))
    if now != player + 1:
        driver.modifiers.move(now, player + (now > player))
    springs = simulation.stored(driver)
    # Tubes would take the place of the simulated points.
    if driver.type != "CURVES" and springs.topology == "strands":
        _remember(driver, strand_shape=springs.strand_shape)
        springs.strand_shape = "wires"


def _remember(driver: Object, **values: str | bool) -> None:
    driver[_WAS_SHOWN] = values | dict(driver.get(_WAS_SHOWN, {}))


def _hide(driver: Object) -> None:
    if not simulation.is_linked(driver):
        _remember(driver, hide_render=driver.hide_render, display_type=driver.display_type)
        driver.hide_render, driver.display_type = True, "WIRE"


def _show(driver: Object) -> None:
    before = driver.get(_WAS_SHOWN, {})
    if "hide_render" in before:
        driver.hide_render = bool(before.pop("hide_render"))
        driver.display_type = before.pop("display_type")


def refresh(driver: Object) -> None:
    """Bind the driver's followers to its present rest shape, since it is about to be baked."""
    for obj in followers.followers_of(driver):
        modifier = followers.modifier_of(obj)
        if simulation.is_linked(obj):
            continue
        _equip(driver)
        flush_edits()
        fine, poses = rest_shapes.sample(obj, driver)
        # A follower that cannot be bound stays at rest and says so. That must not stop the bake.
        with contextlib.suppress(InputError):
            _require_shapes(obj, driver, fine, poses[0][0])
            rest = _rest_of(modifier)
            kept = _as_bound(rest.data, poses[0][0]) if rest else []
            _set_rest_shape(obj, driver, rest_shapes.best_pose(fine, [*kept, poses[0]]))


def _as_bound(data: bpy.types.ID, coarse: Shape) -> list[Pose]:
    """Return the driver's present shape placed as it was bound and, if it fits, its shape then.

    So moving the driver takes the follower along, and so does reshaping the driver alone.
    """
    matrix = np.array(data[_MATRIX]).reshape(4, 4)
    beside = np.array(data.attributes[groups.TO_REST].data[0].value)
    poses = [(coarse.placed(matrix), beside)]
    if data[_TOPOLOGY] == _topology(coarse):
        points = column(data.attributes["position"].data, "vector", "f4", 3).astype(float)
        poses.append((replace(coarse, points=points, matrix=matrix), beside))
    return poses


def unfollow(obj: Object) -> None:
    """Return a follower to how it was before, and likewise its driver if that has no other."""
    if not is_follower(obj):
        raise InputError("it does not follow a simulation.")
    simulation.require_editable(obj)
    driver, loose = followers.driver_of(obj), set()
    while modifier := followers.modifier_of(obj):
        loose |= _owned(modifier)
        obj.modifiers.remove(modifier)
    before = obj.get(_SWITCHED_OFF, {})
    for modifier in obj.modifiers:
        if shown := before.get(str(modifier.persistent_uid)):
            modifier.show_viewport, modifier.show_render = map(bool, shown)
    obj.pop(_SWITCHED_OFF, None)
    remove_unused(loose)
    if driver and not followers.followers_of(driver):
        release(driver)


def release(driver: Object) -> None:
    """Return a driver and its followers to how they were before."""
    for obj in followers.followers_of(driver):
        if not simulation.is_linked(obj):
            unfollow(obj)
    if simulation.is_linked(driver):
        return
    _show(driver)
    shape = driver.get(_WAS_SHOWN, {}).get("strand_shape")
    if shape and simulation.is_kind(driver, "springs"):
        simulation.stored(driver).strand_shape = shape
    driver.pop(_WAS_SHOWN, None)
    while modifier := followers.modifier_of(driver, DRIVES):
        group = modifier.node_group
        driver.modifiers.remove(modifier)
        remove_unused({group})


def notices(obj: Object) -> list[str]:
    """Return sentences on what keeps a follower from following properly."""
    modifier, driver = followers.modifier_of(obj), followers.driver_of(obj)
    if modifier is None or driver is None or not driver.users_collection:
        return ["Its driver or its modifier is gone. Click ✕ to switch its own rig back on."]
    found = [
        f"'{other.name}' moves it as well as '{driver.name}' does. Click Bind Again."
        for other in filter(rest_shapes.is_posing, obj.modifiers)
        if other.show_render
    ]
    if rips.plays_rips(driver):
        found.append(
            f"'{driver.name}' can tear, and this would be stretched across its rips. "
            "Simulate this mesh itself, or set that one's Tear At to 0."
        )
    if any(warning.message == groups.MISMATCH for warning in modifier.node_warnings):
        found.append(
            f"'{driver.name}' does not show the vertices that this was bound to, so it stays at "
            "rest. Set that one's Draw to Surface, turn off any Mask on it, or click Bind Again."
        )
    return found
