"""Sets a dissolve up on any object: settings that suit its size, and an empty that sweeps it."""

from __future__ import annotations

import math
from contextlib import ExitStack
from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from .....core.base.settings import Values
from .....core.geometry.arrays import area_vectors
from .....core.solvers.emitter.release.settings import ROUGH_REACH
from ....base import compat, units
from ....base.scenes import scene_of
from ....nodes.builder import Builder, Value
from ....nodes.shading import new_material
from ....sampling.idle_modifiers import switched_off
from ....sampling.reader import Reader
from ....sampling.samples import Request
from ....scene import simulation, vanishing
from .releaser import waits

#: The preset's settings that are lengths, speeds or accelerations, and so go with the size.
_SCALED = ("velocity", "normal_speed", "gravity", "wind", "turbulence", "turbulence_size")
#: A particle's radius over the side of its share of the surface. They then about cover it.
_COVER = 0.62
#: Where the sweep starts, from the middle of the source and in its half sizes, as seen from -Y.
#: The wind blows that way too, so the dust clears what is left.
_START = np.array([1.0, -0.25, 1.0])
#: The sweep follows a character that strays by this share of its size, with so many keys.
_STRAYS, _FOLLOWING_KEYS = 0.1, 17


class _Shape(NamedTuple):
    """An emitter's source on one frame, in Blender's units."""

    source: Object
    matrix: np.ndarray
    points: np.ndarray  # In the world.
    area: float


def _shape(obj: Object, frame: int) -> _Shape:
    source = vanishing.source_of(obj)
    with ExitStack() as cleanup:
        cleanup.enter_context(switched_off(vanishing.off_while_sampling()))
        request = Request(meshes={source: ""})
        _, samples = Reader(request, scene_of(obj), cleanup).start(frame, frame)
    surface, (matrix,) = samples.meshes[source], samples.matrices[source]
    points = surface.vertices @ matrix[:3, :3].T + matrix[:3, 3]
    area = float(np.linalg.norm(area_vectors(points, surface.triangles), axis=1).sum()) / 2
    return _Shape(source, matrix, points, area)


def set_up(
    emitters: list[Object], layout: Values, settings: Values, follows_camera: bool = True
) -> list[Values]:
    """Dissolve these emitters' sources as one, and return the changes to `settings` for each.

    They get an empty, unless something releases them already. `layout` has the seconds that the
    sweep `lasts`, and the `size` that the settings were made for, unless they are to stay.
    """
    first = emitters[0]
    shapes = [_shape(emitter, simulation.frame_range(first)[0]) for emitter in emitters]
    unit, area = units.of(first), sum(shape.area for shape in shapes)
    if not area:
        return [{} for _ in emitters]  # The bake will say so.
    points = np.vstack([shape.points for shape in shapes])
    size = float(np.linalg.norm(np.ptp(points, axis=0)))
    turn = _as_seen(scene_of(first).camera if follows_camera else None)
    if not waits(first):
        reach = ROUGH_REACH * settings["release_roughness"] * size
        empty = _add_empty(first, *_sphere(points, turn, reach), layout["lasts"])
        empty.parent = shapes[0].source
        empty.matrix_parent_inverse = Matrix(shapes[0].matrix).inverted_safe()
        _follow_bones(empty, first, shapes[0], size)
        for emitter in emitters:
            simulation.stored(emitter).release_object = empty
    if "size" not in layout:
        return [{} for _ in emitters]
    ratio, count = size * unit / layout["size"], max(settings["burst"], 1)
    fitted = {n: np.multiply(settings[n], ratio).tolist() for n in _SCALED if n in settings}
    fitted["wind"] = (turn @ fitted["wind"]).tolist()
    fitted["radius"] = _COVER * unit * math.sqrt(area / count)
    return [fitted | {"burst": max(round(count * shape.area / area), 1)} for shape in shapes]


def _as_seen(camera: Object | None) -> np.ndarray:
    """Return the turn about Z that takes +X to the right of a camera's picture."""
    x, y, _ = camera.matrix_world.col[0].xyz if camera else (1, 0, 0)
    return np.array(Matrix.Rotation(math.atan2(y, x), 3, "Z"))


def _sphere(points: np.ndarray, turn: np.ndarray, reach: float) -> tuple[Vector, list[float]]:
    """Return the centre, and the first and last radius, of a sphere that grows over the points.

    It starts over `reach` away, so that the first frames show the source whole.
    """
    seen = points @ turn
    middle, half = (seen.max(axis=0) + seen.min(axis=0)) / 2, np.ptp(seen, axis=0) / 2
    outward = _START * (half + 0.2 * half.max())
    centre = middle + outward * (1 + 1.5 * reach / np.linalg.norm(outward))
    distances = np.linalg.norm(seen - centre, axis=1)
    # A face of a coarse mesh may be nearer than any of its vertices.
    nearest = min(
        distances.min(), np.linalg.norm(np.maximum(abs(centre - middle) - half, 0)) + reach / 2
    )
    return Vector(turn @ centre), [
        max(float(nearest) - 1.2 * reach, 0.01 * half.max()),
        distances.max(),
    ]


def _add_empty(obj: Object, centre: Vector, radii: list[float], lasts: float) -> Object:
    empty = bpy.data.objects.new(f"{obj.name} Release", None)
    simulation.collection_of(obj).objects.link(empty)
    empty.empty_display_type, empty.location = "SPHERE", centre
    first, last = simulation.frame_range(obj)
    frames = max(round(min(lasts * simulation.frame_rate(scene_of(obj)), 0.7 * (last - first))), 1)
    # A third key has it catch up with a limb that has swung away.
    for number, radius in enumerate([*radii, 3 * radii[-1]]):
        empty.scale = (radius,) * 3
        empty.keyframe_insert("scale", frame=first + number * frames)
    empty.scale = (radii[0],) * 3
    _make_linear(empty)
    return empty


def _follow_bones(empty: Object, emitter: Object, start: _Shape, size: float) -> None:
    """Key the empty to go with a character whose bones carry it away from its object's origin."""
    if not start.source.find_armature():
        return
    frames = np.unique(np.linspace(*simulation.frame_range(emitter), _FOLLOWING_KEYS).astype(int))
    shifts = []
    for frame in frames.tolist():
        shape = _shape(emitter, frame)
        centre = shape.points.mean(axis=0) if len(shape.points) else start.points.mean(axis=0)
        to_start = Matrix(start.matrix) @ Matrix(shape.matrix).inverted_safe()
        shifts.append(to_start @ Vector(centre))
    shifts = [shift - shifts[0] for shift in shifts]
    if max(shift.length for shift in shifts) < _STRAYS * size:
        return
    # Its Location stays free for the artist.
    for frame, shift in reversed(list(zip(frames.tolist(), shifts, strict=True))):
        empty.delta_location = shift
        empty.keyframe_insert("delta_location", frame=frame)
    _make_linear(empty)


def _make_linear(empty: Object) -> None:
    for curve in compat.fcurves(empty):
        for key in curve.keyframe_points:
            key.interpolation = "LINEAR"


def add_subject(obj: Object) -> None:
    """Give an emitter that has no mesh something to dissolve: a marbled monkey."""
    mesh = bmesh.new()
    bmesh.ops.create_monkey(mesh, matrix=Matrix.Scale(0.5 / units.of(obj), 4))
    mesh.to_mesh(obj.data)
    mesh.free()
    obj.data.shade_smooth()
    obj.data.materials.append(new_material("Marbled", (0.9, 0.3, 0.05), _marbled))
    smooth = obj.modifiers.new("Subdivision", "SUBSURF")
    smooth.levels = smooth.render_levels = 2
    obj.modifiers.move(len(obj.modifiers) - 1, 0)


def _marbled(nodes: Builder) -> Value:
    place = nodes.node("ShaderNodeTexCoord")["Object"]
    veins = nodes.shade("TexNoise", place, Scale=1.7, Detail=2.0, Distortion=1.2)
    stops = [(0.36, (0.0, 0.25, 0.42)), (0.46, (0.05, 0.62, 0.62)), (0.5, (0.95, 0.85, 0.65))]
    stops += [(0.55, (1.0, 0.42, 0.03)), (0.66, (0.75, 0.04, 0.06))]
    return nodes.shade("BsdfPrincipled", nodes.ramp(veins, stops), Roughness=0.4)
