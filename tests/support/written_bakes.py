"""Explosion bakes that are written without a solver, so that what must show is known."""

from pathlib import Path

import bpy
import numpy as np

from procanim_addon.blender.bake import storage
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.base import compat
from procanim_addon.blender.scene import simulation
from procanim_addon.core.cache.bake_folder import Bake, new_bake_name
from procanim_addon.core.cache.grids import Volume, Voxels
from procanim_addon.core.cache.manifest import Manifest
from procanim_addon.core.solvers.explosion import columns
from support.helpers import camera, go_to, picture

VOXEL = 0.25


def block(value, first, shape=(4, 4, 4)):
    to_world = np.diag([VOXEL, VOXEL, VOXEL, 1])
    return Voxels(np.full((*shape, *np.shape(value)), value, np.float32), first, to_world)


def rows(frame):
    """Return two points, hot fuel and half-faded cold soot, that go along X at 1 m a frame."""
    points = np.zeros(2, columns.ROW)
    points["x"], points["z"], points["vx"] = frame, (1, 3), 24 * columns.SPEED_UNIT
    points["id_low"], points["id_high"] = (7, 9), (0, 300)
    points["temperature"], points["kind"], points["opacity"] = (2000, 300), (0, 1), (255, 64)
    return points


def outputs(frame):
    """Return the points and a cube of smoke whose first voxel has the frame as its X index."""
    return {"points": rows(frame), "volume": Volume({"density": block(5, (frame, 0, 0))})}


def write_bake(obj, frames=range(1, 7), make=outputs, finished=None):
    assert compat.has_openvdb()
    settings = simulation.solver_values(obj)
    manifest = Manifest(
        "explosion", bpy.data.filepath, 24, frames[0], frames[-1], settings, fingerprint(obj), ""
    )
    bake = Bake(storage.root() / new_bake_name(obj.name))
    bake.folder.mkdir(parents=True)
    for frame in frames[:finished]:
        bake.write_frame(manifest, frame, make(frame))
        manifest.finished += 1
    bake.save_manifest(manifest)
    storage.assign(obj, bake.folder.name, obj.procanim.bake)
    return bake


def evaluated(kind):
    graph = bpy.context.evaluated_depsgraph_get()
    return (i for i in graph.object_instances if isinstance(i.object.data, kind))


def volume_files(frame):
    """Return the files that the scene's visible volumes read at a frame."""
    go_to(frame)
    volumes = (i.object.data for i in evaluated(bpy.types.Volume))
    return sorted(Path(v.grids.frame_filepath) for v in volumes if v.grids.load() and len(v.grids))


def lit(path, frame=1):
    """Render premultiplied RGBA, with a camera 8 m wide about the origin."""
    camera((0, -20, 0), (32, 32), 8)
    bpy.context.scene.view_settings.view_transform = "Standard"
    bpy.ops.procanim.march_volumes()
    pixels = picture(frame, path / "picture.png").reshape(32, 32, 4)
    return np.dstack([pixels[..., :3] * pixels[..., 3:], pixels[..., 3]])
