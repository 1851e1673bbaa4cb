"""Mantaflow's side of the gas benchmark. It runs in a Blender that may be as old as 3.4.

blender -b --factory-startup --python mantaflow_scene.py -- FRAMES RESOLUTION FOLDER
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from types import FrameType

import bpy


def main(frames: int, resolution: int, folder: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_end = frames

    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.6, location=(0, 0, 1.35))
    source = bpy.context.object.modifiers.new("Fluid", "FLUID")
    source.fluid_type = "FLOW"
    flow = source.flow_settings
    flow.flow_type, flow.flow_behavior, flow.volume_density = "BOTH", "INFLOW", 1
    flow.fuel_amount, flow.use_initial_velocity, flow.velocity_normal = 2, True, 10
    for frame, on in ((4, True), (5, False)):
        flow.use_inflow = on
        flow.keyframe_insert("use_inflow", frame=frame)

    bpy.ops.mesh.primitive_cube_add(size=8, location=(0, 0, 4))
    box = bpy.context.object.modifiers.new("Fluid", "FLUID")
    box.fluid_type = "DOMAIN"
    domain = box.domain_settings
    domain.resolution_max, domain.use_collision_border_bottom = resolution, True
    domain.cache_type, domain.cache_data_format = "ALL", "OPENVDB"
    domain.cache_frame_end, domain.cache_directory = frames, str(folder / "cache")
    domain.vorticity = 0.1
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "peer.blend"))

    speeds, watching = [], 0.0

    def watch(frame: FrameType, event: str, _: object) -> None:
        """Count steps and speeds by tracing Mantaflow's Python calls, as it reports neither."""
        nonlocal watching
        if event == "return" and frame.f_code.co_name.startswith("smoke_step_"):
            began, number = time.perf_counter(), frame.f_code.co_name.rpartition("_")[2]
            cells = frame.f_globals[f"vel_s{number}"].getMax()
            cells *= frame.f_globals[f"s{number}"].frameLength  # Now it is in cells a frame.
            speeds.append(cells * 24 * 8 / resolution)
            watching += time.perf_counter() - began

    began = time.perf_counter()
    sys.setprofile(watch)
    bpy.ops.fluid.bake_all()
    sys.setprofile(None)
    figures = {"ms_a_frame": 1000 * (time.perf_counter() - began - watching) / frames}
    figures.update(
        frames=frames, steps_a_frame=len(speeds) / frames, peak_speed=max(speeds, default=0)
    )
    status = Path("/proc/self/status")
    if status.exists():
        figures["peak_mb"] = int(status.read_text().partition("VmHWM:")[2].split()[0]) / 976.56
    (folder / "peer.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    _frames, _resolution, _folder = sys.argv[sys.argv.index("--") + 1 :]
    main(int(_frames), int(_resolution), Path(_folder))
