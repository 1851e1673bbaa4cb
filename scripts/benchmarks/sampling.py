"""Blender's side of a small bake, alone and beside heavy objects that it does not use.

Also how that grows with the number of colliders.
"""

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
_FEW, _MANY, _COLLIDER_FRAMES = 200, 2000, 6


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
    """Return a rigid body, which must be sampled in the real scene, beside the heavy objects."""
    import bpy

    ball = _ball()
    bpy.ops.rigidbody.object_add()
    return ball


def _driven() -> Any:
    """Return a ball whose driver reads the scene, so it is sampled there too, on subframes."""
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
    return api.add("springs", obj=add_mesh("grid", location=(0, 0, 1.5)), self_collision=False)


def _add_heavy_objects() -> None:
    """Add a deforming mesh of 130,000 faces and a baked million particles, both visible."""
    from procanim_addon import api

    mesh = add_mesh("monkey", location=(50, 0, 0))
    mesh.modifiers.new("Subdivision", "SUBSURF").levels = 4
    mesh.modifiers.new("Wave", "WAVE")  # Last, or Blender leaves the subdividing to the drawing.
    crowd = api.add("emitter", burst=_POINTS, rate=0, colliders=[], thin_viewport=False)
    api.bake(crowd, frames=(1, 2))


def _bake(obj: Any) -> tuple[float, float]:
    """Poll a bake as the window does. Return its ms, and those of the scene updates in between."""
    import bpy

    from procanim_addon import api
    from procanim_addon.blender.bake import baking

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
    """Return the median of several bakes, which leaves out a first one that had to compile."""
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


def _cpu_seconds(work: Callable[[], Any]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _bevelled(obj: Any) -> None:
    obj.modifiers.new("Bevel", "BEVEL")


def _collider_costs(count: int, prepare: Callable[[Any], Any], folder: Path) -> Figures:
    import bpy

    from procanim_addon import api
    from procanim_addon.blender.bake import collider_previews

    measures.empty_scene(_COLLIDER_FRAMES, 24)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"shot_{count}.blend"))
    scene, first = bpy.context.scene, add_mesh("cube")
    cubes = [bpy.data.objects.new(f"Cube {index}", first.data) for index in range(count)]
    bpy.data.objects.remove(first)
    for index, cube in enumerate(cubes):
        cube.location = 3 * (index % 45), 3 * (index // 45), -3
        scene.collection.objects.link(cube)
        prepare(cube)
    emitter = api.add("emitter", rate=2000, velocity=(3, 3, 0))
    stages = {
        "adding": lambda: [api.add_collider(cube) for cube in cubes],
        "baking": lambda: api.bake(emitter),
        "status": lambda: api.status(emitter),
        "outlines": lambda: collider_previews.refresh([scene]),
    }
    return {f"{stage}_{count}_s": _cpu_seconds(work) for stage, work in stages.items()}


def _many_colliders(prepare: Callable[[Any], Any], _frames: int, folder: Path) -> Figures:
    import procanim_addon

    procanim_addon.register()
    _collider_costs(2, prepare, folder)  # So that the smaller scene does not wait for a compile.
    return _collider_costs(_FEW, prepare, folder) | _collider_costs(_MANY, prepare, folder)


_COLLIDERS: dict[str, Callable[[Any], Any]] = {
    "colliders_still": lambda obj: None,
    "colliders_moving": _moving,
    "colliders_bevelled": _bevelled,
}


_SCENES: dict[str, Callable[[], Any]] = {
    "flock": _flock,
    "flock_rigid_body": partial(_flock, _falling),
    "flock_scene_driver": partial(_flock, _driven),
    "emitter": _emitter,
    "springs": _springs,
}
CASES: dict[str, Case] = {
    PREFIX + name: partial(_compare, build) for name, build in _SCENES.items()
} | {name: partial(_many_colliders, prepare) for name, prepare in _COLLIDERS.items()}
