"""Makes a baked frame the shape that an object starts from, as a new shape key."""

from __future__ import annotations

from collections.abc import Callable

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.cache.bake_folder import Bake
from ...base.bulk import column
from ...base.scenes import scene_of
from ...base.scratch import Helpers, evaluation_scene, go_to, helpers, transform_proxy
from ...sampling.mesh_proxy import in_edit_mode, rendered_copy
from ...sampling.own_geometry import BodyProxy
from ...sampling.reader import Needs
from ...sampling.samples import Request
from ...scene import simulation
from . import fitting, rest_data, rest_shape

STARTING_KEY, REST_KEY = "Starting Shape", "Rest Shape"
#: As fractions of the mesh's size: the step of finite differences, the error at which Newton's
#: method stops, and the error that is refused.
_STEP, _EXACT, _TOLERANCE = 1e-2, 1e-6, 1e-3
_MAX_ITERATIONS = 8


def require_applicable(obj: bpy.types.Object) -> None:
    """Refuse an object that cannot take a starting shape."""
    simulation.require_editable(obj)
    if obj.type != "MESH" or simulation.stored(obj).topology == "strands":
        raise InputError(
            "strands are always at rest in their starting shape. Use Pre-roll to settle them."
        )
    if simulation.is_linked(obj.data):
        raise InputError(
            "its mesh is linked from another file, so it cannot be given a shape key. Make that "
            "local too (Object > Relations > Make Local > Selected Objects and Data)."
        )
    if in_edit_mode(obj):
        raise InputError("it is in Edit Mode. Leave that first.")
    if obj.data.shape_keys and (obj.show_only_shape_key or not obj.data.shape_keys.use_relative):
        raise InputError(
            "a new shape key would not show. Under Shape Keys, turn on Relative and turn off "
            "Shape Key Lock."
        )


def require_same_mesh(obj: bpy.types.Object, bake: Bake, baked_count: int) -> None:
    """Refuse a baked frame with `baked_count` vertices, if those are not the object's."""
    surface = fitting.surface_now(obj, scene_of(obj))
    if not rest_data.matches(bake, surface):
        raise InputError("its vertices or edges are not those that were baked. Bake again.")
    if baked_count != len(surface.vertices):
        raise InputError(
            "it is torn on that frame, which a shape key cannot hold. Choose an earlier frame."
        )


def apply(obj: bpy.types.Object, positions: np.ndarray, frame: int) -> str:
    """Add a shape key with which the object has these world `positions` at `frame`.

    Return the key's name. The old starting shape stays as the rest shape, unless one is set.
    Nothing is changed before all is known to work.
    """
    preroll = simulation.stored(obj).preroll * simulation.frame_rate(scene_of(obj))
    first_frame = simulation.frame_range(obj)[0] - round(preroll)
    needs = Needs(Request([obj], {obj: ""}))
    with evaluation_scene(scene_of(obj), needs.real_scene) as scene, helpers(scene) as made:
        rest = None if rest_shape.key_name(obj) else _rest_key(obj, first_frame, made)
        start = _starting_key(obj, positions, frame, made)

    if any(other != obj and other.data == obj.data for other in bpy.data.objects):
        obj.data = obj.data.copy()
    key = _add_starting_key(obj)
    key.data.foreach_set("co", start.ravel())
    if rest is not None:
        kept = obj.data.shape_keys.reference_key
        if not np.array_equal(rest, _basis(obj)):
            kept = obj.shape_key_add(name=REST_KEY, from_mix=False)
            kept.value = 0
            kept.data.foreach_set("co", rest.ravel())
        simulation.stored(obj).rest_shape_key = kept.name
    obj.data.update()
    return key.name


def _basis(obj: bpy.types.Object) -> np.ndarray:
    keys = obj.data.shape_keys
    return column(keys.reference_key.data if keys else obj.data.vertices, "co", "f4", 3)


def _add_starting_key(obj: bpy.types.Object) -> bpy.types.ShapeKey:
    """Add a key that is fully on, and turn off those that were applied before."""
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    for earlier in obj.data.shape_keys.key_blocks:
        if earlier.name.startswith(STARTING_KEY):
            earlier.value = 0
    key = obj.shape_key_add(name=STARTING_KEY, from_mix=False)
    key.value = 1
    return key


def _starting_key(
    obj: bpy.types.Object, positions: np.ndarray, frame: int, made: Helpers
) -> np.ndarray:
    twin, place = rendered_copy(obj, made, own_data=True), made.link(transform_proxy(obj))
    key = _add_starting_key(twin)
    evaluate = _evaluator(twin, key.data, frame, made)
    matrix = np.array(place.evaluated_get(go_to(made.scene, frame)).matrix_world)
    wanted = (positions - matrix[:3, 3]) @ np.linalg.pinv(matrix[:3, :3]).T
    return _inverted(evaluate, _basis(obj), wanted)


def _rest_key(obj: bpy.types.Object, first_frame: int, made: Helpers) -> np.ndarray:
    """Return the key that gives the rest shape which the object has now: often just its basis."""
    start = rendered_copy(obj, made)
    if simulation.stored(obj).run_in:  # That starts from the rest pose.
        for modifier in [modifier for modifier in start.modifiers if modifier.type == "ARMATURE"]:
            start.modifiers.remove(modifier)
    wanted = BodyProxy(start, (), made).vertices(go_to(made.scene, first_frame))
    twin = rest_shape.unposed_copy(obj, made)
    evaluate = _evaluator(twin, twin.data.shape_keys.reference_key.data, first_frame, made)
    return _inverted(evaluate, _basis(obj), wanted)


def _evaluator(
    twin: bpy.types.Object, points: bpy.types.bpy_prop_collection, frame: int, made: Helpers
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that sets the twin's `points`, and returns its vertices at `frame`."""
    proxy = BodyProxy(twin, (), made)

    def evaluate(coordinates: np.ndarray) -> np.ndarray:
        points.foreach_set("co", coordinates.astype("f4").ravel())
        twin.data.update()
        return proxy.vertices(go_to(made.scene, frame)).astype(float)

    return evaluate


def _inverted(
    evaluate: Callable[[np.ndarray], np.ndarray], guess: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return the coordinates that evaluate to `wanted`, by Newton's method for each vertex.

    Skinning is affine in each vertex, so one iteration undoes it, whatever its options.
    """
    size, found = float(np.ptp(wanted, axis=0).max()), evaluate(guess)
    if not len(guess) == len(found) == len(wanted):
        raise InputError(
            "a modifier above ProcAnim adds or removes vertices, which a shape key cannot hold. "
            "Apply that modifier, and bake again."
        )
    for _ in range(_MAX_ITERATIONS):
        if np.abs(wanted - found).max() <= _EXACT * size:
            break
        steps = np.eye(3) * (_STEP * size)
        jacobians = np.stack([evaluate(guess + step) - found for step in steps], axis=2)
        inverses = np.linalg.pinv(jacobians / (_STEP * size), rcond=1e-3)
        guess = (guess + np.einsum("vij,vj->vi", inverses, wanted - found)).astype("f4")
        found = evaluate(guess)
    if not np.abs(wanted - found).max() <= _TOLERANCE * size:
        raise InputError(
            "no shape key gives this shape through the modifiers above ProcAnim. Apply or remove "
            "those that decide the shape by themselves, such as Shrinkwrap or Mesh Cache."
        )
    return guess
