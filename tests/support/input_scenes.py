"""Small scenes of many types of input. Each function fills the open file and gives a simulation."""

import struct
from pathlib import Path

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.nodes import playback
from support.helpers import empty, key, poly_line, save, sheet
from support.mesh_rig import mesh, with_nodes

SCENES = {}
LAST = 4


def listed(build):
    SCENES[build.__name__] = build
    return build


def following(leader):
    return api.add("flock", name="Sim", leader=leader)


def hitting(*objects):
    for obj in objects:
        api.add_collider(obj, shape="mesh")
    return api.add("flock", name="Sim")


def keyed(name="Keyed", end=(5, 1, 2)):
    return empty(name, {1: (0.5, 0.2, 0.1), LAST: end})


def beside(name):
    return Path(bpy.data.filepath).with_name(name)


def to_strip(obj):
    animation = obj.animation_data
    action, animation.action = animation.action, None
    return animation.nla_tracks.new().strips.new("Strip", 1, action)


def drive(owner, name, expression, index=-1, **variables):
    curve = owner.driver_add(name, index)
    curve.driver.expression = expression
    for word, (block, path) in variables.items():
        variable = curve.driver.variables.new()
        variable.name, variable.targets[0].id_type = word, block.id_type
        variable.targets[0].id, variable.targets[0].data_path = block, path
    return curve


def rig():
    obj = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    upper, lower = (obj.data.edit_bones.new(name) for name in ("Upper", "Lower"))
    upper.tail, lower.tail = (0, 1, 0), (0, 2, 0)
    lower.parent, lower.use_connect = upper, True
    bpy.ops.object.mode_set(mode="OBJECT")
    key(obj.pose.bones["Upper"], "location", 1, (0, 0, 0))
    key(obj.pose.bones["Upper"], "location", LAST, (0.3, 0, 0.2))
    return obj


def weighted(obj, *names):
    for offset, name in enumerate(names):
        group = obj.vertex_groups.new(name=name)
        group.add(list(range(offset, len(obj.data.vertices), 2)), 0.7, "REPLACE")
    return obj


def write_image(path, grey):
    image = bpy.data.images.new("Written", 2, 2)
    image.pixels = np.repeat(np.linspace(0.1, grey, 4), 4)
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


def write_points(path, lift):
    """Write a PC2 file for a sheet of nine vertices."""
    points = np.arange(27.0).reshape(9, 3) + lift * np.arange(LAST + 1)[:, None, None]
    header = struct.pack("<12siiffi", b"POINTCACHE2", 1, 9, 0, 1, LAST + 1)
    path.write_bytes(header + points.astype("<f4").tobytes())


def displaced(image):
    obj, texture = sheet(side=3), bpy.data.textures.new("Bumps", "IMAGE")
    texture.image = image
    obj.modifiers.new("Displace", "DISPLACE").texture = texture
    return obj


@listed
def nla():
    obj = keyed()
    lower = to_strip(obj)
    lower.use_animated_time = True
    for frame in (1, LAST):
        key(obj, "location", frame, (-frame, frame, 1))
        lower.strip_time = frame / 2 + 1
        lower.keyframe_insert("strip_time", frame=frame)
    upper = to_strip(obj)
    upper.use_animated_influence, upper.influence = True, 0.5
    upper.keyframe_insert("influence", frame=1)
    key(obj, "location", 2, (1, 1, 1))
    obj.animation_data.action_influence = 0.25
    return following(obj)


@listed
def easing_and_curve_modifiers():
    obj = keyed()
    x, y, z = compat.fcurves(obj)
    x.keyframe_points[0].interpolation = "BACK"
    y.keyframe_points[0].interpolation = "ELASTIC"
    z.keyframe_points[0].interpolation = "BEZIER"
    x.modifiers.new("ENVELOPE").control_points.add(3).max = 2
    y.modifiers.new("NOISE")
    z.modifiers.new("GENERATOR").use_additive = True
    return following(obj)


@listed
def constraints():
    obj, target, acted = empty("Led", location=(1, 2, 3)), keyed(), keyed("Acted")
    action = obj.constraints.new("ACTION")
    action.action, action.frame_start, action.frame_end = acted.animation_data.action, 1, LAST
    action.use_eval_time, action.eval_time = True, 0.5
    if hasattr(action, "action_slot"):
        action.action_slot = action.action.slots[0]
    bpy.data.objects.remove(acted)
    for kind in ("CHILD_OF", "COPY_LOCATION", "TRANSFORM", "LIMIT_DISTANCE"):
        constraint = obj.constraints.new(kind)
        constraint.target, constraint.influence = target, 0.5
    return following(obj)


@listed
def drivers():
    obj, dial, scene = empty("Led"), keyed("Dial"), bpy.context.scene
    shaped = sheet(side=2)
    shaped.shape_key_add(name="Basis")
    shaped.shape_key_add(name="Key").value = 0.25
    dial["reach"], scene["reach"] = 2.0, 3.0
    reads = {"a": (dial, '["reach"]'), "b": (dial, "location.x"), "c": (dial, "empty_display_size")}
    drive(obj, "location", "a * b + c", 0, **reads)
    reads = {"a": (scene, '["reach"]'), "b": (shaped, 'data.shape_keys.key_blocks["Key"].value')}
    drive(obj, "location", "a + b + c", 1, **reads, c=(shaped, "dimensions[0]"))
    variable = drive(obj, "location", "var", 2).driver.variables.new()
    variable.type, variable.targets[0].id = "TRANSFORMS", dial
    return following(obj)


@listed
def python_drivers():
    obj, dial = empty("Led"), empty("Dial", location=(1, 2, 3))
    dial["reach"] = obj["own"] = bpy.context.scene["gain"] = 2.0
    text = bpy.data.texts.new("rig.py")
    text.write(
        "import bpy\n"
        "def reach():\n"
        "    dial = bpy.data.objects.get('Dial')\n"
        "    return dial['reach'] * dial.color[0] if dial else 0\n"
        "bpy.app.driver_namespace['reach'] = reach\n"
    )
    text.use_module = True
    drive(obj, "location", "reach()", 0)
    drive(obj, "location", "bpy.data.objects['Dial'].location.y * bpy.context.scene['gain']", 1)
    drive(obj, "location", "self['own']", 2).driver.use_self = True
    return following(obj)


@listed
def inverse_kinematics():
    obj, armature = empty("Led", location=(0.3, 0, 0)), rig()
    armature.pose.bones["Lower"].constraints.new("IK").target = keyed(end=(1, 1, 0.5))
    obj.parent, obj.parent_type, obj.parent_bone = armature, "BONE", "Lower"
    return following(obj)


@listed
def skin():
    obj, armature = weighted(sheet(side=3), "Upper", "Lower"), rig()
    armature.data.bones["Lower"].bbone_segments = 3
    armature.pose.bones["Lower"].bbone_curveinx = 0.4
    obj.modifiers.new("Rig", "ARMATURE").object = armature
    return hitting(obj)


@listed
def paths():
    bpy.ops.curve.primitive_nurbs_path_add()
    path, obj = bpy.context.object, empty("Led")
    path.data.splines[0].points[1].co.y = 2
    follow = obj.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_fixed_location, follow.offset_factor = path, True, 0.2
    bpy.ops.curve.primitive_bezier_curve_add()
    path.parent = bpy.context.object
    path.parent.data.use_path, path.parent.data.eval_time = True, 30
    return following(obj)


@listed
def vertex_parent():
    parent, obj = sheet(side=2), empty("Led")
    parent.shape_key_add(name="Basis")
    lifted = parent.shape_key_add(name="Lifted")
    lifted.data[0].co.z, lifted.value = 2, 0.5
    parent.modifiers.new("Cast", "CAST")
    obj.parent, obj.parent_type = parent, "VERTEX"
    return following(obj)


@listed
def hooks_and_lattices():
    obj = weighted(sheet(side=3), "Soft")
    hook = obj.modifiers.new("Hook", "HOOK")
    hook.object, hook.falloff_type, hook.falloff_radius = keyed(), "CURVE", 3
    hook.vertex_indices_set([0, 1])
    bpy.ops.object.add(type="LATTICE")
    bpy.context.object.data.points[0].co_deform.z -= 3
    bend = obj.modifiers.new("Lattice", "LATTICE")
    bend.object, bend.vertex_group = bpy.context.object, "Soft"
    return hitting(obj)


@listed
def lattice_parent():
    obj = sheet(side=3)
    bpy.ops.object.add(type="LATTICE")
    bpy.context.object.data.points[0].co_deform.z = -3
    obj.parent, obj.parent_type = bpy.context.object, "LATTICE"
    return hitting(obj)


@listed
def bevels_and_text():
    line = poly_line("Line", [(0, 0, 0), (1, 0, 0), (1, 1, 1)])
    line.data.bevel_mode = "OBJECT"
    line.data.bevel_object = poly_line("Profile", [(0, 0, 0), (0.1, 0.2, 0)])
    bpy.ops.object.text_add()
    bpy.context.object.data.body, bpy.context.object.data.resolution_u = "I", 1
    return hitting(line, bpy.context.object)


@listed
def modifiers():
    obj, cutter = mesh(), mesh(location=(1, 1, 1))
    cutter.modifiers.new("Taper", "SIMPLE_DEFORM")
    obj.modifiers.new("Cut", "BOOLEAN").object = cutter
    for kind in ("BEVEL", "MIRROR", "SOLIDIFY"):
        obj.modifiers.new(kind, kind)
    return hitting(obj)


@listed
def deformers():
    obj = sheet(side=3)
    for kind in ("WAVE", "SMOOTH", "CORRECTIVE_SMOOTH", "LAPLACIANSMOOTH", "SUBSURF", "ARRAY"):
        obj.modifiers.new(kind, kind)
    return hitting(obj)


@listed
def nodes():
    other = keyed()

    def build(nodes, inputs):
        position = nodes.node("GeometryNodeObjectInfo", other)["Location"]
        ramp = nodes.shade("FloatCurve", 1, nodes.attribute("lift"))
        offset = nodes.shade("CombineXYZ", inputs["Amount"], ramp, 0.5)
        moved = nodes.geo("SetPosition", inputs["Geometry"], Offset=offset)
        return nodes.geo("SetPosition", moved, Offset=position)

    obj = sheet(side=2)
    obj.data.attributes.new("lift", "FLOAT", "POINT").data[0].value = 0.5
    modifier = with_nodes(obj, build)
    compat.set_input(modifier, playback.identifier(modifier, "Amount"), 0.5)
    return hitting(obj)


@listed
def simulation_zone():
    def build(nodes, inputs):
        start, end = (nodes.tree.nodes.new(f"GeometryNodeSimulation{n}put") for n in ("In", "Out"))
        start.pair_with_output(end)
        nodes.tree.links.new(inputs["Geometry"], start.inputs["Geometry"])
        moved = nodes.geo("SetPosition", start.outputs["Geometry"], Offset=(0, 0, 0.25))
        nodes.tree.links.new(moved, end.inputs["Geometry"])
        return end.outputs["Geometry"]

    with_nodes(obj := sheet(side=2), build)
    return hitting(obj)


@listed
def instances():
    parts, inner = bpy.data.collections.new("Parts"), bpy.data.collections.new("Inner")
    parts.children.link(inner)
    for collection in (parts, inner):
        collection.objects.link(part := sheet(side=2))
        bpy.context.scene.collection.objects.unlink(part)
    obj = empty("Instance")
    obj.instance_type, obj.instance_collection = "COLLECTION", parts
    return hitting(obj)


@listed
def textures():
    write_image(beside("bumps.png"), 0.9)
    obj = displaced(bpy.data.images.load("//bumps.png"))
    clouds = obj.modifiers.new("Clouds", "DISPLACE")
    clouds.texture = bpy.data.textures.new("Clouds", "CLOUDS")
    clouds.texture.use_color_ramp = True
    return hitting(obj)


@listed
def mesh_cache():
    write_points(beside("points.pc2"), 1)
    obj = sheet(side=3)
    cache = obj.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath = "PC2", "//points.pc2"
    return hitting(obj)


def export_alembic(path, height):
    obj = sheet("Hero", side=2)
    obj.modifiers.new("Wave", "WAVE").height = height
    bpy.ops.wm.alembic_export(filepath=str(path), selected=False, as_background_job=False)
    bpy.data.batch_remove([obj, obj.data])


@listed
def alembic():
    if not beside("hero.abc").exists():
        export_alembic(beside("hero.abc"), 1)
    bpy.ops.wm.alembic_import(filepath=str(beside("hero.abc")), set_frame_range=False)
    bpy.data.cache_files[0].filepath = "//hero.abc"
    return hitting(bpy.data.objects["Hero"])


@listed
def cloth():
    obj = weighted(sheet(side=3), "Pin")
    obj.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    floor = sheet("Floor", side=2)
    floor.location.z = -0.04
    floor.modifiers.new("Collision", "COLLISION")
    bpy.ops.object.effector_add(type="WIND", rotation=(1, 0, 0))
    bpy.context.object.field.strength = 200
    return hitting(obj)


@listed
def rigid_bodies():
    mesh(location=(0.5, 0, -2))
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    obj = mesh(rotation=(0.1, 0, 0))
    bpy.ops.rigidbody.object_add()
    return following(obj)


@listed
def emitter_with_fields():
    bpy.ops.object.effector_add(type="VORTEX")
    key(bpy.context.object.field, "strength", 1, 2.0)
    api.add_collider(empty("Box"))
    source = weighted(sheet(side=2), "Dense")
    obj = api.add("emitter", name="Sim", source="faces", source_object=source)
    api.update(obj, density_group="Dense")
    key(obj.procanim.emitter, "rate", 1, 50.0)
    return obj


@listed
def goal_and_guide():
    bpy.ops.object.text_add()
    word, later = bpy.context.object, bpy.data.collections.new("Later")
    word.data.body, word.data.resolution_u = "I", 1
    later.objects.link(sheet(side=2))
    bpy.ops.curve.primitive_bezier_curve_add()
    guide = bpy.context.object
    guide.data.bevel_depth = 0.1
    bpy.ops.object.effector_add(type="HARMONIC")
    return api.add("emitter", name="Sim", goal=word, goal_next=later, guide=guide)


@listed
def curve_guide_field():
    bpy.ops.object.effector_add(type="GUIDE")
    bpy.ops.object.effector_add(type="DRAG")
    return api.add("emitter", name="Sim")


@listed
def charges():
    charge = mesh(size=0.5, location=(0, 0, 1))
    obj = api.add("explosion", name="Sim", resolution=16)
    api.add_charge(obj, charge)
    return obj


@listed
def sources():
    source = weighted(sheet("Source", side=3), "Hot")
    source.modifiers.new("Build", "BUILD").frame_duration = 2
    obj = api.add("smoke", name="Sim", resolution=16)
    api.add_source(obj, source, vertex_group="Hot")
    source.procanim_source.keyframe_insert("velocity", index=2, frame=1)
    api.add_source(obj, empty("Ball", location=(0, 0, 2)), fuel=1)
    return obj


@listed
def springs():
    obj = weighted(sheet("Sim", side=3), "Pin")
    obj.modifiers.new("Wave", "WAVE")
    return api.add("springs", obj=obj, pin_group="Pin")


def build(name, folder):
    """Make one of the scenes of the open, empty file, and save that in the folder."""
    bpy.context.scene.frame_end = LAST
    save(folder / "shot.blend")
    SCENES[name]()
    bpy.context.view_layer.update()
    save()
    return reopened(folder)


def reopened(folder):
    bpy.ops.wm.open_mainfile(filepath=str(folder / "shot.blend"), use_scripts=True)
    return bpy.data.objects["Sim"]
