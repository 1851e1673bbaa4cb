"""Small things that the tests through Blender share."""

import importlib
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.base import cache_location
from procanim_addon.core.cache import ply, vdb, voxel_rows

GASES = ("explosion", "snow")
ROOT = Path(__file__).resolve().parents[2]


def empty(name="Empty", keys=(), location=(0, 0, 0)):
    """Return an empty that moves in straight lines through {frame: location}."""
    obj = bpy.data.objects.new(name, None)
    obj.location = location
    bpy.context.scene.collection.objects.link(obj)
    for frame, position in dict(keys).items():
        key(obj, "location", frame, position)
    return obj


def mesh_object(name, points, edges=(), faces=()):
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    obj.data.from_pydata(points, edges, faces)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def sheet(name="Sheet", side=8):
    """Return a level square of 2 m, row by row along X."""
    steps = np.linspace(-1, 1, side).tolist()
    corners = (y * side + x for y in range(side - 1) for x in range(side - 1))
    faces = [(i, i + 1, i + side + 1, i + side) for i in corners]
    return mesh_object(name, [(x, y, 0) for y in steps for x in steps], faces=faces)


def poly_line(name, points):
    obj = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    obj.data.dimensions = "3D"
    spline = obj.data.splines.new("POLY")
    spline.points.add(len(points) - 1)
    for point, position in zip(spline.points, points, strict=True):
        point.co = (*position, 1)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def key(owner, name, frame, value):
    from procanim_addon.blender.base import compat

    setattr(owner, name, value)
    owner.keyframe_insert(name, frame=frame)
    for curve in compat.fcurves(owner.id_data):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def go_to(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def vertices(obj, frame=None):
    """Return the world positions of the vertices of an object's evaluated mesh."""
    if frame is not None:
        go_to(frame)
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.original == obj and isinstance(instance.object.data, bpy.types.Mesh):
            points = np.array([vertex.co for vertex in instance.object.data.vertices])
            matrix = np.array(instance.matrix_world)
            return points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]
    return np.zeros((0, 3))


def joints(obj, frame=None):
    """Return the world positions of the heads of an armature's bones, by name."""
    if frame is not None:
        go_to(frame)
    posed = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return {bone.name: np.array(posed.matrix_world @ bone.head) for bone in posed.pose.bones}


def _instanced(obj, data_type, part):
    """Return the world positions of the points of an object's instanced geometry of one type."""
    found = [np.zeros((0, 3))]
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        data = each.object.data
        if each.is_instance and each.parent.original == obj and isinstance(data, data_type):
            positions, matrix = np.zeros((len(getattr(data, part)), 3)), np.array(each.matrix_world)
            data.attributes["position"].data.foreach_get("vector", positions.ravel())
            found.append(positions @ matrix[:3, :3].T + matrix[:3, 3])
    return np.vstack(found)


def _voxels_shown(obj):
    """Return the world positions of the voxels in the file that a gas's Volume object plays."""
    volume = obj.procanim.volume
    volume = volume and volume.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not (volume and volume.data.grids.load() and len(volume.data.grids)):
        return np.zeros((0, 3))
    path, matrix = Path(volume.data.grids.frame_filepath), np.array(volume.matrix_world)
    return voxel_rows.read(path, 0)["position"] @ matrix[:3, :3].T + matrix[:3, 3]


def _translations(positions):
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, :3, 3] = positions
    return matrices


def shown(obj, frame=None):
    """Return world matrices of an object's instanced meshes, vertices, points or voxels."""
    if frame is not None:
        go_to(frame)
    if obj.procanim.kind == "smoke":
        return _translations(_voxels_shown(obj))
    if obj.procanim.kind in ("springs", *GASES):
        is_gas = obj.procanim.kind in GASES
        positions = _instanced(obj, bpy.types.PointCloud, "points") if is_gas else vertices(obj)
        return _translations(positions)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    own = (i for i in instances if i.is_instance and i.parent.original == obj)
    matrices = [np.array(i.matrix_world) for i in own if i.object.type == "MESH"]
    return np.array(matrices).reshape(-1, 4, 4)


def drawn_at(stored):
    """Return where a frame's rows are drawn. An agent's figure stays with its planted feet."""
    if "shift" not in stored:
        return stored["position"]
    rise = -(stored["shift"] * stored["normal"][:, :2]).sum(axis=1) / stored["normal"][:, 2]
    return stored["position"] + np.column_stack([stored["shift"], rise])


def assert_plays(obj, frame):
    stored = api.read_frame(obj, frame)
    expected = drawn_at(stored)
    if obj.type == "ARMATURE":
        heads = joints(obj, frame)
        np.testing.assert_allclose([heads[name] for name in stored["bone"]], expected, atol=1e-4)
        return
    np.testing.assert_allclose(shown(obj, frame)[:, :3, 3], expected, atol=1e-4)
    folder = api.status(obj).folder
    if (path := folder / f"surface_{frame}.ply").exists():
        surface = _instanced(obj, bpy.types.Mesh, "vertices")
        assert len(surface) == len(ply.read(path)["position"]) > 0
    if (path := folder / f"volume_{frame}.vdb").exists():
        playing = obj.procanim.volume.evaluated_get(
            bpy.context.evaluated_depsgraph_get()
        ).data.grids
        assert playing.load(), playing.error_message
        assert Path(playing.frame_filepath).samefile(path)


def frame_file(obj, frame):
    """Return the name of the file that a frame's points are in, or its volume if it has none."""
    return f"volume_{frame}.vdb" if obj.procanim.kind == "smoke" else f"points_{frame}.ply"


def frame_files(obj):
    """Return the contents of all the files of a bake's frames, by name."""
    paths = [p for p in api.status(obj).folder.iterdir() if re.search(r"_-?\d+$", p.stem)]
    return {p.name: _voxels(p) if p.suffix == ".vdb" else p.read_bytes() for p in paths}


def _voxels(path):
    """Return a volume as bytes, without the random id in its file's header."""
    parts = []
    for grid in importlib.import_module(vdb.module_name()).readAll(str(path))[0]:
        low, high = grid.evalActiveVoxelBoundingBox()
        parts.append(repr((grid.name, grid.transform.indexToWorld((1, 2, 3)), low, high)).encode())
        if grid.activeVoxelCount():
            values = np.zeros((*np.subtract(high, low) + 1, *np.shape(grid.background)), "f4")
            grid.copyToArray(values, low)
            parts.append(values.tobytes())
    return b"".join(parts)


def bake_folders(shot):
    """Return what is in the cache of `shot`. If that is in a chosen folder, it must be open."""
    if cache_location.current().folder:
        return set(api.cache_folder().iterdir()) - {api.cache_folder() / "folder.json"}
    return set((shot.parent / "procanim_cache").iterdir())


def save(path=None, **options):
    if path:
        path.parent.mkdir(exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path or bpy.data.filepath), **options)


def reopen(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))


def python_command(source, *arguments):
    return [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]


def python(source, *arguments, addon=True):
    """Run Python in a new process, and return its output."""
    environment = os.environ | {"PYTHONPATH": str(ROOT) if addon else ""}
    command = python_command(source, *arguments)
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=ROOT.anchor, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def camera(location, size=(96, 96), width=12):
    """Add an orthographic camera that looks along +Y, with a transparent background."""
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler = location, (np.pi / 2, 0, 0)
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", width
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    scene.cycles.use_adaptive_sampling = False


def file_output(folder):
    """Have the compositor write each rendered frame there."""
    from procanim_addon.blender.base import compat

    tree, last = compat.new_compositor(bpy.context.scene)
    layers, files = map(tree.nodes.new, ("CompositorNodeRLayers", "CompositorNodeOutputFile"))
    if hasattr(files, "base_path"):
        files.base_path = folder
    else:
        files.directory = folder
        files.file_output_items.new("RGBA", "Image")
    for node in (files, tree.nodes.new(last)):
        tree.links.new(layers.outputs[0], node.inputs[0])


def picture(frame, path):
    from procanim_addon.blender.pipeline.video import pixels

    go_to(frame)
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return pixels(path)
