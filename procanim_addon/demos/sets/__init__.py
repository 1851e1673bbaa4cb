"""The staged scenes of the presets: camera, light and a set, all made by code."""

from __future__ import annotations

import math

import bpy
from mathutils import Vector

from ...blender.base import compat, timeline, units
from ...blender.base.prop_scaling import from_metres
from ...blender.base.scenes import scene_of
from ...blender.scene import colliders, simulation
from ...core.base.settings import Values
from .. import timing
from . import (
    bailey,
    bloom,
    camp,
    cast,
    courtyard,
    dolly,
    dunes,
    dusk,
    gallery,
    garden,
    harbour,
    jetty,
    kitchen,
    meadow,
    park,
    proving_ground,
    ramparts,
    salon,
    studio,
    underwater,
    winter,
    workshop,
)

_SETS = {"dusk": dusk.build, "studio": studio.build, "underwater": underwater.build}
#: Sets that an effect touches, and that so have to stand where it does: about the 3D cursor.
_ABOUT_CURSOR = {
    "bailey": bailey.build,
    "camp": camp.build,
    "courtyard": courtyard.build,
    "dunes": dunes.build,
    "gallery": gallery.build,
    "garden": garden.build,
    "harbour": harbour.build,
    "jetty": jetty.build,
    "kitchen": kitchen.build,
    "meadow": meadow.build,
    "park": park.build,
    "proving_ground": proving_ground.build,
    "ramparts": ramparts.build,
    "salon": salon.build,
    "winter": winter.build,
    "workshop": workshop.build,
}


def set_up_scene(scene: bpy.types.Scene, layout: Values) -> None:
    """Set the frame range and render settings. Call it first: a preset's keys depend on them."""
    last = timeline.start(scene) + round(layout["frames"] * timing.frame_scale(scene)) - 1
    scene.frame_end = round(timeline.scene_frame(scene, last))
    render = scene.render
    render.resolution_x, render.resolution_y, render.resolution_percentage = 1920, 1080, 100
    render.use_motion_blur, render.motion_blur_shutter = layout.get("motion_blur", True), 0.3
    scene.view_settings.view_transform = "Standard"
    if hasattr(scene, "cycles"):
        render.engine = "CYCLES"
        # The sets are lit softly and need no denoiser, which would smear distant birds.
        scene.cycles.samples, scene.cycles.use_denoising = 48, False
        scene.cycles.max_bounces = layout.get("max_bounces", 2)
        scene.cycles.caustics_reflective = scene.cycles.caustics_refractive = False
        scene.cycles.use_light_tree = False
        scene.cycles.filter_width = 1.2
        if "transparent_layers" in layout:
            scene.cycles.transparent_max_bounces = layout["transparent_layers"]
            # Cycles ends faint rays at random, which would speckle the flames.
            scene.cycles.min_transparent_bounces = 32
        if "bounces" in layout:
            scene.cycles.diffuse_bounces = layout["bounces"]
    if "bloom" in layout:
        bloom.add(scene, layout["bloom"])


def dress(obj: bpy.types.Object, layout: Values) -> None:
    """Build the set and camera round a simulation."""
    scene = scene_of(obj)
    collection = bpy.data.collections.new(f"{layout['set'].title()} Set")
    scene.collection.children.link(collection)
    is_at_cursor = layout["set"] in _ABOUT_CURSOR or bool(layout.keys() & {"domain", "dissolve"})
    anchor = scene.cursor.location if is_at_cursor else Vector()
    with from_metres(scene, anchor):
        scene.world = (_SETS | _ABOUT_CURSOR)[layout["set"]](collection, obj, layout)
        for part in collection.objects:
            if part.parent is None:
                part.location += anchor
    for part in collection.objects:
        if part.name.partition(".")[0] in layout.get("solid", ()):
            colliders.add(part, {})
    if "perch" in layout:
        _add_to_perch(obj, collection, layout["perch"]["set"])
    if hasattr(scene.world, "cycles"):
        # The skies are smooth, so a map of where they are bright would only cost time.
        scene.world.cycles.sampling_method = "NONE"
    mount = dolly.add(collection, obj) if layout["camera"].get("follows") else None
    scene.camera = _camera(collection, scene, layout["camera"], Vector() if mount else anchor)
    scene.camera.parent = mount
    for member in layout.get("cast", ()):
        cast.add(obj, member)


def _add_to_perch(
    obj: bpy.types.Object, collection: bpy.types.Collection, names: list[str]
) -> None:
    perch = simulation.stored(obj).perch
    if isinstance(perch, bpy.types.Collection) and perch.name.startswith(obj.name):
        for part in collection.objects:
            if part.name.partition(".")[0] in names:
                perch.objects.link(part)


def _camera(
    collection: bpy.types.Collection, scene: bpy.types.Scene, layout: Values, anchor: Vector
) -> bpy.types.Object:
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    collection.objects.link(camera)
    camera.data.lens = layout["lens"]
    distance = (Vector(layout["target"][0]) - Vector(layout["location"][0])).length
    unit = units.scale(scene)
    distance /= unit
    camera.data.clip_start, camera.data.clip_end = distance / 500, distance * 200
    shots = zip(timeline.span(scene), layout["location"], layout["target"], strict=True)
    for frame, location, target in shots:
        camera.location = anchor + Vector(location) / unit
        aim = (Vector(target) - Vector(location)).to_track_quat("-Z", "Y")
        camera.rotation_euler = aim.to_euler("XYZ", camera.rotation_euler)
        camera.keyframe_insert("location", frame=frame)
        camera.keyframe_insert("rotation_euler", frame=frame)
    for curve in compat.fcurves(camera):
        for key in curve.keyframe_points:
            key.interpolation = "LINEAR"
        if "jolt" in layout and curve.data_path == "rotation_euler":
            _jolt(curve, scene, **layout["jolt"])
    return camera


def _jolt(
    curve: bpy.types.FCurve, scene: bpy.types.Scene, at: float, lasts: float, degrees: float
) -> None:
    """Add a camera shake that starts `at` seconds into the scene and dies away."""
    rate, shake = simulation.frame_rate(scene), curve.modifiers.new("NOISE")
    shake.strength, shake.scale = math.radians(degrees), rate / 16
    shake.phase, shake.use_restricted_range = 1 + 7 * curve.array_index, True
    shake.frame_end = timeline.start(scene) + (at + lasts) * rate
    shake.frame_start, shake.blend_out = timeline.start(scene) + at * rate, lasts * rate
