"""The properties that fingerprints ignore, because they cannot change what is sampled.

Every other property counts, including those that a later Blender adds. A pattern is "Type.name",
with `*` for any text, and also applies to the types derived from that one.
"""

from __future__ import annotations

import fnmatch
import re

import bpy


def _patterns(**by_type: str) -> re.Pattern[str]:
    """Compile each type's space-separated names into one pattern. The type `_` matches any."""
    each = (f"{kind}.{name}" for kind, names in by_type.items() for name in names.split())
    return re.compile("|".join(fnmatch.translate(re.sub(r"^_\.", "*.", p)) for p in each))


#: Selection, locks, tools, labels, and what only the viewport or a render shows.
_INTERFACE = _patterns(
    _="select* active* hide* show_* open_* display* bl_* use_pin use_pin_to_last *_ui "
    "material* lineart* use_lineart* motion_path animation_visualization "
    "color_tag grease_pencil annotation",
    ID="name use_fake_user use_extra_user is_runtime_data tag original library* "
    "override_library asset_data preview",
    Object="lock_* color pass_index visible_* is_holdout is_shadow_catcher light* "
    "shadow_* shader_effects empty_* use_empty_* image_user use_mesh_mirror_* "
    "use_grease_pencil_lights use_shape_key_edit_mode use_camera_lock_parent",
    Mesh="*remesh* use_mirror_* use_paint_* radial_symmetry tex*_mesh",
    Curves="use_mirror_* *_collision*",
    TextCurve="edit_format",
    Spline="use_smooth",
    Armature="*_position collections* use_mirror_x",
    Bone="color collections",
    Pose="use_mirror_* use_auto_ik",
    PoseBone="name color *custom_shape* lock_location lock_rotation* lock_scale",
    ShapeKey="name lock_shape",
    VertexGroup="lock_weight",
    Collection="exporters",
    Constraint="name",
    Modifier="name is_active",
    NodesModifier="panels node_warnings bake_target",
    NodesModifierBake="bake_target",
    ParticleSystem="name",
    NlaTrack="name lock",
    NlaStrip="name use_sync_length",
    FCurve="color* lock auto_smoothing",
    FModifier="name",
    NodeTree="description default_group_node_width is_* use_wait_for_click node_tool_idname",
    Node="name label location* width height parent *color warning_propagation *inspection_index",
    NodeSocket="name description enabled link_limit pin_gizmo",
    NodeTreeInterfaceItem="name description parent default_closed is_* *_expanded optional_label",
    Texture="use_preview_alpha",
    ImageTexture="use_mipmap* filter_type filter_lightprobes filter_eccentricity",
    SubsurfModifier="*adaptive_*",
    Image="render_slots stereo_3d_format seam_margin",
    ImageUser="use_auto_refresh",
    CacheFile="use_render_procedural *prefetch*",
    Camera="background_images composition_*",
    MovieClip="*proxy*",
    MovieTracking="settings dopesheet",
    PointCache="name index compression point_caches",
    FluidDomainSettings="cache_*_format *_pause_* color_ramp* *slice* vector_* gridlines_*",
    NodeTreeInterfaceSocketGeometry="default_input",
    DynamicPaintSurface="name image_output_path",
)
#: Values that Blender computes from the others, often anew for each frame.
_RESULTS = _patterns(
    _="*texspace* is_valid frame_current",
    Object="matrix_world matrix_local matrix_basis dimensions",
    PoseBone="matrix matrix_basis",
    Scene="frame_subframe frame_float",
    Mesh="*_normals loop_tri*",
    MeshVertex="normal groups",
    Curves="normals",
    CurveProfile="segments",
    ClothModifier="solver_result",
    ParticleSystem="particles child_particles",
    NodesModifierBake="data_blocks",
    Node="internal_links",
    Image="pixels resolution file_format",
    CacheFile="object_paths",
    Volume="grids",
)
#: Other views of what is read anyway, or of what the walk reads by a rule of its own.
_READ_ELSEWHERE = _patterns(
    _="rna_type animation_data action action_slot* *_slot_identifier action_suitable_slots "
    "action_tweak_storage packed_file* attributes color_attributes color_srgb",
    Object="data modifiers vertex_groups *instance* particle_systems field collision soft_body "
    "add_rest_position_attribute use_simulation_cache",
    Mesh="vertices edges loops polygons uv_layer* vertex_colors",
    Curves="curves points position_data",
    PointCloud="points",
    Armature="edit_bones",
    Bone="children",
    PoseBone="bone parent child bbone_custom_handle_*",
    Key="user",
    ShapeKey="data points",
    Collection="*objects *children",
    ParticleSystemModifier="particle_system",
    NodesModifier="properties",
    NodesModifierBake="node",
    NodeTree="nodes links",
    Node="inputs outputs",
    NodeSocket="node type",
    AnimData="nla_tracks drivers",
    NlaStrip="*_raw influence strip_time fcurves",
    FCurve="data_path array_index group keyframe_points",
    DriverTarget="id id_type data_path",
    Camera="angle*",
    Image="filepath_raw",
)
#: Where add-ons register properties. Like custom ones, those act only through a driver. Elsewhere
#: a registered property is Blender's own, as many of the nodes' are.
_EXTENDED = _patterns(ID="*", Bone="*", PoseBone="*")
#: These count although a pattern above fits them, or although only an operator can set them.
_KEPT = _patterns(
    Object="type",
    Armature="pose_position",
    Bone="matrix_local length use_connect",
    Modifier="show_render is_bound is_bind total_levels vertex_indices is_cached",
    ExplodeModifier="show_unborn show_alive show_dead",
    ParticleInstanceModifier="show_unborn show_alive show_dead",
    ParticleSettings="display_percentage show_unborn",
    FluidDomainSettings="has_cache_baked_any",
    PointCache="is_baked",
    Attribute="data_type domain",
    VertexGroupElement="group",
    NodeTreeInterfaceSocket="identifier in_out",
    CacheFileLayer="hide_layer",
    MetaElement="hide",
)
#: Second names for one stored value, each mapped to the main name. Keys on either animate both.
_ALIASES = {
    "Constraint": {"enabled": "mute"},
    "BevelModifier": {"width_pct": "width"},
    "SimpleDeformModifier": {"factor": "angle"},
    "ClothSettings": {"goal_spring": "pin_stiffness"},
    "FieldSettings": {
        "linear_drag": "strength",
        "guide_minimum": "strength",
        "inflow": "flow",
        "quadratic_drag": "harmonic_damping",
        "rest_length": "size",
        "use_global_coords": "use_object_coords",
        "use_multiple_springs": "use_2d_force",
    },
    # These are the last number of an array.
    "SplinePoint": {"weight": "co"},
    "ColorRampElement": {"alpha": "color"},
}
_ALIAS_NAMES = {name for names in _ALIASES.values() for name in names}


def main_name(kind: bpy.types.Struct, name: str) -> str:
    """Return the main name of a property that has two names for one stored value."""
    while kind and name in _ALIAS_NAMES:
        if first := _ALIASES.get(kind.identifier, {}).get(name):
            return first
        kind = kind.base
    return name


def _fits(patterns: re.Pattern[str], kind: bpy.types.Struct, name: str) -> bool:
    while kind:
        if patterns.match(f"{kind.identifier}.{name}"):
            return True
        kind = kind.base
    return False


def is_result(kind: bpy.types.Struct, prop: bpy.types.Property) -> bool:
    """Return whether Blender computes a value from others, so that those count in its place."""
    name, plain = prop.identifier, prop.type not in ("POINTER", "COLLECTION")
    read_only = plain and prop.is_readonly and not _fits(_KEPT, kind, name)
    return read_only or _fits(_RESULTS, kind, name)


def is_ignored(kind: bpy.types.Struct, prop: bpy.types.Property) -> bool:
    """Return whether fingerprints leave a property out."""
    name = prop.identifier
    if _fits(_KEPT, kind, name):
        return False
    is_an_addons = prop.is_runtime and _fits(_EXTENDED, kind, name)
    listed = _fits(_INTERFACE, kind, name) or _fits(_READ_ELSEWHERE, kind, name)
    return listed or main_name(kind, name) != name or is_an_addons or is_result(kind, prop)
