"""Blender's side of a small bake, alone and beside heavy objects that it does not use."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import measures
from .measures import Case, Figures, add_mesh, timed

PREFIX = "sample_"
_FRAMES, _POINTS = 120, 1_000_000


def _moving(obj: Any) -> Any:
    for frame in (1, _FRAMES):
        obj.keyframe_insert("location", frame=frame)
        obj.location.x += 1
    return obj


def _ball() -> Any:
    return add_mesh("ico_sphere", radius=0.4, location=(0, 0, 1))


def _rippling() -> Any:
    ball = _moving(_ball())
    ball.modifiers.new("Wave", "WAVE").height = 0.05
    return ball


def _falling() -> Any:
    """Blender's physics runs only in the real scene, where the heavy objects are."""
    import bpy

    ball = _ball()
    bpy.ops.rigidbody.object_add()
    return ball


def _driven() -> Any:
    """So does a driver that reads the scene, and it is sampled on subframes."""
    import bpy

    ball = _ball()
    driver = ball.driver_add("location", 0).driver
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", bpy.context.scene, "gravity[2]"
    driver.expression = "var * frame / 100"
    return ball


def _flock(leader: Callable[[], Any] = lambda: _moving(_ball())) -> Any:
    from procanim_addon import api

    return api.add("flock", count=200, leader=leader())


def _emitter() -> Any:
    from procanim_addon import api

    return api.add("emitter", source="faces", source_object=_rippling())


def _springs() -> Any:
    from procanim_addon import api

    api.add_collider(_moving(_ball()), shape="sphere")
    return api.add("springs", obj=add_mesh("grid", location=(0, 0, 1.5)))


def _gas(kind: str, **settings: Any) -> Any:
    from procanim_addon import api

    api.add_collider(_moving(_ball()), shape="sphere")
    return api.add(kind, resolution=16, **settings)


def _motion() -> Any:
    from procanim_addon import api

    return api.add("motion", preset="walk_path")


def _add_heavy_objects() -> None:
    """A deforming mesh of 130,000 faces and a baked million particles, both of them shown."""
    from procanim_addon import api

    mesh = add_mesh("monkey", location=(50, 0, 0))
    mesh.modifiers.new("Subdivision", "SUBSURF").levels = 4
    mesh.modifiers.new("Wave", "WAVE")  # Last, or Blender leaves the subdividing to the drawing.
    crowd = api.add("emitter", burst=_POINTS, rate=0, colliders=[], thin_viewport=False)
    api.bake(crowd, frames=(1, 2))


def _bake(obj: Any) -> tuple[float, float]:
    """Polled as by the window. The ms that takes, and the ms of the scene's updates in between."""
    import bpy

    from procanim_addon import api
    from procanim_addon.blender import baking

    api.free(obj)
    bpy.context.view_layer.update()
    own, run = timed(baking.BakeRun, obj)
    going, redrawing = True, 0.0
    while going:
        redrawing += timed(bpy.context.view_layer.update)[0]
        time.sleep(0.01 if run.sampling else 0.1)
        cost, going = timed(run.poll)
        own += cost
    return own, redrawing + timed(bpy.context.view_layer.update)[0]


def _median_bake(obj: Any) -> tuple[float, float]:
    """If the first compiles, and so is polled for longer, it is not the median."""
    return sorted(_bake(obj) for _ in range(measures.ROUNDS))[measures.ROUNDS // 2]


def _compare(build: Callable[[], Any], frames: int, folder: Path) -> Figures:
    import bpy

    import procanim_addon

    procanim_addon.register()
    measures.empty_scene(min(frames, _FRAMES), 24)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    obj = build()
    alone, _ = _median_bake(obj)
    _add_heavy_objects()
    beside, redrawing = _median_bake(obj)
    return {
        "alone_ms": alone,
        "beside_ms": beside,
        "redrawing_ms": redrawing,
        "heavy_frame_ms": timed(bpy.context.scene.frame_set, 2)[0],
    }


_SCENES: dict[str, Callable[[], Any]] = {
    "flock": _flock,
    "flock_rigid_body": partial(_flock, _falling),
    "flock_scene_driver": partial(_flock, _driven),
    "emitter": _emitter,
    "springs": _springs,
    "explosion": partial(_gas, "explosion", particle_count=500),
    "snow": partial(_gas, "snow", flake_count=300),
    "motion": _motion,
}
CASES: dict[str, Case] = {
    PREFIX + name: partial(_compare, build) for name, build in _SCENES.items()
}
