"""Every property of many scenes is changed in turn. If the samples change, the fingerprint must."""

from contextlib import suppress

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.fingerprint import fingerprint
from support import input_scenes
from support.helpers import go_to
from support.input_sweep import EVERY, samples

BLOCKS = (
    *("objects", "meshes", "curves", "lattices", "armatures", "shape_keys", "actions"),
    *("node_groups", "textures", "images", "cache_files", "collections", "scenes"),
)
#: Hundreds of settings for rendering and for tools, which are swept in one scene only.
WIDE = {"cycles", "eevee", "tool_settings", "display", "image_settings", "ffmpeg", "bake"}
WIDE |= {"view_settings", "view_layers", "lineart", "animation_visualization"}
#: Blender crashes when these are changed on their own.
UNSAFE = {"edge_index", "vertex_index", "vertices", "loop_start"}
UNSAFE |= {"use_disk_cache", "hide_value"}
UNSAFE |= {".corner_edge", ".corner_vert", ".edge_verts"}
#: From following the steps to a struct that an earlier change has taken away.
GONE = AttributeError, IndexError, KeyError
#: How often the fingerprint has passed over a property of a type. From the third time on it is
#: not asked: `missed` does so, if the samples change.
never_seen = {}


def structs(struct, route, seen, passed):
    """Yield each struct in a data-block, with the steps to it. Of a collection, three items."""
    if struct is None or struct in seen or getattr(struct, "name", "") in UNSAFE:
        return
    if route[2:] and isinstance(struct, bpy.types.ID):
        return
    seen.add(struct)
    yield struct, route
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if name in passed or name.startswith(("rna_type", "preview", "depsgraph", "uv_layer")):
            continue
        if prop.type == "POINTER":
            is_unused = name.startswith("procanim") and not struct.is_property_set(name)
            is_unused |= route[-1] == "procanim" and name != struct.kind
            if not is_unused:
                yield from structs(getattr(struct, name), (*route, name), seen, passed)
        elif prop.type == "COLLECTION":
            items = getattr(struct, name)
            whole = name in ("nodes", "inputs", "links", "modifiers", "constraints", "attributes")
            for index in range(len(items)):
                if whole or index in (0, 1, len(items) - 1):
                    step = [items[index].name if name == "attributes" else index]
                    yield from structs(items[index], (*route, name, step), seen, passed)


def all_structs(passed):
    seen = set()
    for kind in BLOCKS:
        for block in getattr(bpy.data, kind):
            if "ProcAnim" not in block.name:  # Its own models and playback nodes.
                yield from structs(block, (kind, [block.name]), seen, passed)


def at(route):
    struct = bpy.data
    for step in route:
        struct = struct[step[0]] if isinstance(step, list) else getattr(struct, step)
    return struct


def get(struct, name):
    value = struct.path_resolve(name) if name[0] == "[" else getattr(struct, name)
    is_array = hasattr(value, "__len__") and not isinstance(value, str | set | bpy.types.bpy_struct)
    if is_array and hasattr(value, "row"):
        return value.copy()
    return np.array(value).tolist() if is_array else value


def put(struct, name, value):
    if name[0] == "[":
        struct[name[2:-2]] = value
        struct.id_data.update_tag()
    else:
        setattr(struct, name, value)


def others(struct, prop):
    """Return values that a property does not have now."""
    if prop.identifier.startswith("bl_"):
        return []  # These belong to the type, and would stay changed for later tests.
    now = get(struct, prop.identifier)
    if prop.identifier == "is_valid" and getattr(struct, "driver", struct):
        return []  # Blender's note that a driver has failed, which no file keeps.
    if isinstance(struct, bpy.types.NodeSocket) and prop.identifier in ("enabled", "type"):
        return []  # As with `UNSAFE`.
    if prop.type == "POINTER":
        return [None] if now else []
    if prop.type == "STRING":
        # Bookkeeping: a mesh needs the first kind, and the second makes sampling refuse.
        is_fixed = getattr(struct, "is_required", False) or prop.identifier.endswith("_chosen")
        return [] if is_fixed else [now + "x"]
    if prop.type == "ENUM":
        choices = [choice.identifier for choice in prop.enum_items]
        if prop.is_enum_flag:
            return [now ^ {choice} for choice in choices[:2]]
        return [choice for choice in choices if choice != now][:2]
    if prop.type == "BOOLEAN":
        return [np.logical_not(now).tolist()]
    step = 1 if prop.type == "INT" else 0.37
    return [
        np.where(
            np.add(now, step) > prop.hard_max, np.subtract(now, step), np.add(now, step)
        ).tolist()
    ]


def changes(passed):
    """Return the changes to try, each as the steps to a struct, a property's name and a value."""
    found = []
    for struct, route in all_structs(passed):
        for prop in struct.bl_rna.properties:
            if (
                not prop.is_readonly
                and prop.type != "COLLECTION"
                and prop.identifier not in passed | UNSAFE
            ):
                found += [(route, prop.identifier, value) for value in others(struct, prop)]
        with suppress(TypeError):
            numbers = [(k, v) for k, v in struct.items() if type(v) is float]
            found += [(route, f'["{name}"]', value + 0.37) for name, value in numbers]
    return found


def outcome(read, obj):
    try:
        return read(obj)
    except api.InputError:
        return "refused"


def attempt(struct, name, value):
    """Set a property, unless Blender refuses the value, as a choice that is not on offer."""
    with suppress(TypeError, ValueError, AttributeError, RuntimeError):
        put(struct, name, value)


def unseen(build, passed):
    """Return the changes that leave the fingerprint as it is, and the number of all."""
    obj, found = build(), []
    before, every = fingerprint(obj), changes(passed)
    for route, name, value in every:
        with suppress(*GONE):
            struct = at(route)
            was, kind = get(struct, name), (type(struct).__name__, name)
            if never_seen.get(kind, 0) > 2:
                found.append((route, name, value))
                continue
            attempt(struct, name, value)
            if outcome(fingerprint, obj) == before:
                found.append((route, name, value))
                attempt(struct, name, was)
                never_seen[kind] = never_seen.get(kind, 0) + 1
                continue
            never_seen[kind] = -np.inf
            attempt(at(route) if name == "type" else struct, name, was)
        if outcome(fingerprint, obj) != before:
            obj = build()
            assert fingerprint(obj) == before
    return found, len(every)


def missed(build, expected, suspects):
    """Return the suspects that change the samples, by making all at once and then halving."""
    obj = build()
    before = fingerprint(obj)
    for route, name, value in sorted(suspects, key=lambda change: change[1] == "name"):
        with suppress(*GONE):
            attempt(at(route), name, value)
    if outcome(samples, obj) in (expected, "refused" if len(suspects) == 1 else expected):
        return []
    if len(suspects) == 1:
        return suspects if outcome(fingerprint, obj) == before else []
    half = len(suspects) // 2
    return missed(build, expected, suspects[:half]) + missed(build, expected, suspects[half:])


@pytest.mark.parametrize("name", EVERY)
def test_no_property_changes_the_samples_unseen(scene, tmp_path, name):
    def build():
        return input_scenes.reopened(tmp_path)

    expected = samples(input_scenes.build(name, tmp_path))
    suspects, count = unseen(build, set() if name == "cloth" else WIDE)
    assert count - len(suspects) > 40
    found = missed(build, expected, suspects)
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize("name", EVERY)
def test_no_keyed_property_brings_in_the_playhead(scene, tmp_path, name):
    obj = input_scenes.build(name, tmp_path)
    for struct, route in list(all_structs(WIDE)):
        for prop in struct.bl_rna.properties if route[0] not in ("scenes", "actions") else ():
            if prop.type == "FLOAT" and prop.is_animatable and not prop.is_readonly:
                with suppress(AttributeError, TypeError, RuntimeError, ValueError):
                    struct.keyframe_insert(prop.identifier, frame=1)
                    put(struct, prop.identifier, *others(struct, prop))
                    struct.keyframe_insert(prop.identifier, frame=input_scenes.LAST)
    go_to(1)
    before = fingerprint(obj)
    go_to(3)
    assert fingerprint(obj) == before


@pytest.mark.parametrize("name", ["cloth", "constraints", "modifiers", "paths"])
def test_keys_under_one_name_cover_a_value_that_has_two(scene, tmp_path, name):
    obj = input_scenes.build(name, tmp_path)
    twofold = ("strength", "inflow", "size", "enabled", "width", "factor", "weight")
    for struct, route in list(all_structs(WIDE)):
        for prop in struct.bl_rna.properties if route[0] in ("objects", "curves") else ():
            if prop.identifier in twofold and prop.is_animatable:
                struct.keyframe_insert(prop.identifier, frame=1)
                put(struct, prop.identifier, *others(struct, prop))
                struct.keyframe_insert(prop.identifier, frame=2)
    go_to(1)
    before = fingerprint(obj)
    go_to(2)
    assert fingerprint(obj) == before
