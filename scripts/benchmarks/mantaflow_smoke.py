"""Mantaflow's side of the smoke benchmarks. It runs in a Blender that may be as old as 3.4.

blender -b --factory-startup --python mantaflow_smoke.py -- SCENE FRAMES RESOLUTION FOLDER
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy

sys.path.insert(0, str(Path(__file__).parent))
smoke_scenes = importlib.import_module("smoke_scenes")


def _fluid(obj: Any, fluid_type: str) -> Any:
    modifier = obj.modifiers.new("Fluid", "FLUID")
    modifier.fluid_type = fluid_type
    return getattr(modifier, f"{fluid_type.lower()}_settings")


def _build(scene: str, frames: int, resolution: int, folder: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_end, bpy.context.scene.render.fps = frames, smoke_scenes.FPS
    flow = _fluid(smoke_scenes.add_source(scene), "FLOW")
    flow.flow_type, flow.flow_behavior = "FIRE" if scene == "fire" else "SMOKE", "INFLOW"
    if scene == "plume":
        _fluid(smoke_scenes.add_obstacle(), "EFFECTOR")

    bpy.ops.mesh.primitive_cube_add(size=smoke_scenes.SIDE, location=(0, 0, smoke_scenes.SIDE / 2))
    domain = _fluid(bpy.context.object, "DOMAIN")
    domain.resolution_max, domain.use_adaptive_domain = resolution, True
    domain.use_collision_border_bottom = True
    domain.cache_type, domain.cache_data_format = "ALL", "OPENVDB"
    domain.cache_frame_end, domain.cache_directory = frames, str(folder / "cache")
    domain.vorticity = 0.1  # With it the smoke rises and spreads about as far as ours.
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "peer.blend"))


def main(scene: str, frames: int, resolution: int, folder: Path) -> None:
    _build(scene, frames, resolution, folder)
    began, cpu = time.perf_counter(), time.process_time()
    bpy.ops.fluid.bake_all()
    figures = {"ms_a_frame": 1000 * (time.perf_counter() - began) / frames, "frames": frames}
    figures["cpu_s"] = time.process_time() - cpu
    if len(list(folder.rglob("*.vdb"))) < frames:
        return
    status = Path("/proc/self/status")
    if status.exists():
        figures["peak_mb"] = int(status.read_text().partition("VmHWM:")[2].split()[0]) / 976.56
    (folder / "peer.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    _scene, _frames, _resolution, _folder = sys.argv[sys.argv.index("--") + 1 :]
    main(_scene, int(_frames), int(_resolution), Path(_folder))
