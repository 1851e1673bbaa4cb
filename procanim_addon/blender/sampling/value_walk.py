"""Turns structs, and all that they lead to, into plain values that do not depend on the frame.

An animated property is stood for by its curves, and a pointer by the number that its target got
when first met. So names and data paths do not count, and keys count only if their property does.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

from ..base import compat, dependencies, digests, driver_scripts, ignored, key_arrays, rna
from ..base.bulk import column
from . import file_digests

#: Which number of an array an F-curve animates, the NLA strip that plays it, if any, and the curve.
Source = tuple[int, bpy.types.NlaStrip | None, bpy.types.FCurve]

#: Reached from an input, these would bring in the whole file, or only ever change how it looks.
_OPAQUE = (bpy.types.Scene, bpy.types.Material, bpy.types.Light)
#: Texts that only link a user to a bone or a vertex group: renaming changes both ends.
_LINKING = ("subtarget", "vertex_group", "parent_bone", "bone_target", "bone_from", "bone_to")


class ValueWalk:
    """Collects values for a digest: call `visit` and `read`, then `digest`.

    It evaluates nothing and writes nothing. Walks of an unchanged scene may share a table of what
    is `known`, so that a character's keys and weights are read once for all its garments.
    """

    def __init__(self, scene: bpy.types.Scene, known: dict[Any, Any] | None = None) -> None:
        self.scene, self._known = scene, {} if known is None else known
        #: The files on disk that count.
        self.files: list[Path] = []
        #: By struct, further properties that do not count.
        self.left_out: dict[Any, set[str]] = {}
        self._values: list[Any] = []
        self._numbers: dict[Any, int] = {}
        #: The steps that have been asked for, in order. They are taken later, so nothing recurses.
        self._steps: list[tuple[Any, ...]] = []
        self._asked: set[tuple[Any, ...]] = set()
        self._keyed: dict[Any, dict[str, list[Source]]] = {}
        self._keyed_types: set[tuple[bpy.types.ID, type]] = set()
        self._known_blocks: set[bpy.types.ID] = set()

    def finish(self) -> None:
        """Take every step that has been asked for."""
        for step, *arguments in self._steps:
            self.add(self.number(arguments[0]))
            step(*arguments)
        self._steps.clear()

    def digest(self) -> str:
        self.finish()
        return digests.digest(self._values)

    def met(self, kind: Any) -> list[Any]:
        """Return the structs of a type that the walk has reached."""
        return [struct for struct in self._numbers if isinstance(struct, kind)]

    def add(self, *values: Any) -> None:
        self._values += values

    def number(self, thing: Any) -> int:
        """Return a number that stands for a struct or a text, counted in the order met."""
        return self._numbers.setdefault(thing, len(self._numbers))

    def once(self, find: Callable[..., Any], *arguments: Any) -> Any:
        """Return `find(*arguments)`, which must not depend on the walk, from `known` if it can."""
        if (key := (find, *arguments)) not in self._known:
            self._known[key] = find(*arguments)
        return self._known[key]

    def later(self, step: Callable[..., None], struct: Any, *more: Any) -> int:
        """Queue a step, unless it is queued already, and return its struct's number."""
        if (task := (step, struct, *more)) not in self._asked:
            self._asked.add(task)
            self._steps.append(task)
        return self.number(struct)

    def was_asked(self, step: Callable[..., None], struct: Any) -> bool:
        return (step, struct) in self._asked

    def visit(self, struct: Any) -> int:
        return self.later(self._struct, struct)

    def follow(self, holder: Any, name: str, target: Any) -> Any:
        """Visit what a pointer leads to, and return the value that stands for the pointer."""
        return None if target is None or isinstance(target, _OPAQUE) else self.visit(target)

    def result(self, block: bpy.types.ID, name: str) -> None:
        """Count what one of a data-block's evaluated properties comes from."""
        self.add(name, self.follow(None, name, block))

    def read(self, block: bpy.types.ID, path: str) -> None:
        """Count what is at a data path, even if it is otherwise ignored."""
        found = rna.resolve(block, path)
        if found and _at(block, path) is not None:
            self._property(*found)
            self.add(path.rpartition(found[1])[2])  # Which of an array's numbers.
        else:
            self.add(None)

    def _property(self, owner: Any, name: str) -> None:
        kind = owner.bl_rna
        name = ignored.main_name(kind, name)
        if name in kind.properties and ignored.is_result(kind, kind.properties[name]):
            self.add(self.number(owner))
            self.result(owner.id_data, name)
            return
        is_custom = name.startswith("[")
        value = owner[bpy.utils.unescape_identifier(name[2:-2])] if is_custom else _at(owner, name)
        if isinstance(value, bpy.types.bpy_struct | bpy.types.bpy_prop_collection):
            self.add(self.number(value if isinstance(value, bpy.types.bpy_struct) else owner))
            self.result(value.id_data, name)
        else:
            self.value(owner, name, value)

    def value(self, owner: Any, name: str, value: Any) -> None:
        """Count a property's value, or its curves where it has any."""
        if hasattr(value, "to_dict"):  # A group of custom properties.
            self.add(list(value.keys()))
            self.value(owner, name, list(value.values()))
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self.value(owner, f"{name} {index}", item)
        elif isinstance(value, bpy.types.ID):
            self.add(self.follow(owner, name, value))
        else:
            items = rna.numbers(value.to_list() if hasattr(value, "to_list") else value)
            sources = self.keyed(owner).get(name, ())
            for index, _, _ in sources:
                if index < len(items) or len(items) == 1:
                    items[min(index, len(items) - 1)] = None
            plain = [item for item in items if isinstance(item, int | float | str | None)]
            self.add(plain, [self._source(*source) for source in sources])
            if any(not curve.driver for *_, curve in sources):
                self._count_nla(owner.id_data)

    def _count_nla(self, block: bpy.types.ID) -> None:
        animation = getattr(block, "animation_data", None)
        if animation and dependencies.nla_tracks(animation):
            self.add(self.visit(animation))

    def keyed(self, struct: Any) -> dict[str, list[Source]]:
        """Return the curves of each of a struct's animated properties."""
        if (block := struct.id_data) not in self._known_blocks:
            self._known_blocks.add(block)
            for found in self.once(_keyed_properties, block):
                self._animate(*found)
        return self._keyed.get(struct, {})

    def _animate(self, owner: Any, name: str, strip: Any, curve: bpy.types.FCurve) -> None:
        first = ignored.main_name(owner.bl_rna, name)
        source = curve.array_index if first == name else -1, strip, curve
        self._keyed.setdefault(owner, {}).setdefault(first, []).append(source)
        self._keyed_types.add((owner.id_data, type(owner)))

    def has_keyed(self, block: bpy.types.ID, kind: type) -> bool:
        """Return whether any struct of a type is animated in a data-block."""
        self.keyed(block)
        return (block, kind) in self._keyed_types

    def _source(self, index: int, strip: Any, curve: bpy.types.FCurve) -> Any:
        return index, strip and self.visit(strip), self.visit(curve)

    def _struct(self, struct: Any) -> None:
        layout, keyed, add = rna.layout(struct), self.keyed(struct), self._values.append
        special = keyed.keys() | self.left_out.get(struct, ())
        add(layout.title)
        for name, blank in layout.scalars:
            if name in special:
                self._animated(struct, name)
            elif (value := getattr(struct, name)) != blank:
                add((name, value))
        for name in layout.arrays:
            if name in special:
                self._animated(struct, name)
            elif any(items := rna.numbers(getattr(struct, name))):
                add((name, items))
        for name in layout.texts:
            if text := getattr(struct, name):
                add((name, self.text(text, _is_link(struct, name))))
        for name in layout.paths:
            self.add_files(struct, file_digests.files_of(struct, name))
        for name in layout.pointers:
            target = None if name in special else getattr(struct, name)
            if target is not None and (number := self.follow(struct, name, target)) is not None:
                add((name, number))
        for name in layout.collections:
            if len(items := getattr(struct, name)):
                add((name, self.items(items)))
        self.beyond_properties(struct)

    def _animated(self, struct: Any, name: str) -> None:
        if name not in self.left_out.get(struct, ()):
            self.add(name)
            self.value(struct, name, getattr(struct, name))

    def text(self, text: str, is_link: bool = False) -> Any:
        """Return the value that stands for a text.

        Every text gets a number, since nodes can name a vertex group too.
        """
        return self.number(text) if is_link else (self.number(text), text)

    def add_files(self, owner: Any, files: list[Path]) -> None:
        self.files += files
        self.add(*file_digests.contents(owner, files))

    def items(self, items: Any) -> Any:
        """Return plain values for a collection, which is read in bulk if that is possible."""
        first = items[0] if len(items) else None
        # Items may be of several types, unless theirs has no base.
        alike = first is not None and not first.bl_rna.base and rna.layout(first).columns
        if not alike or self.has_keyed(items.id_data, type(first)):
            return [self.follow(None, "", item) for item in items]
        arrays = ((spec[0], column(items, *spec)) for spec in rna.layout(first).columns)
        return len(items), [(name, digests.hashed(array)) for name, array in arrays if array.any()]

    def beyond_properties(self, struct: Any) -> None:
        """Count what a struct depends on without having a property for it."""
        if isinstance(struct, bpy.types.FCurve):
            self.add(self.once(_keys_digest, struct))
            if struct.driver:
                self._driver(struct)
        elif isinstance(struct, bpy.types.NlaStrip):
            self._strip(struct)
        elif isinstance(struct, bpy.types.AnimData):
            self.add([self.visit(track) for track in dependencies.nla_tracks(struct)])
            self._action_range(struct.action, struct.action_extrapolation != "HOLD")
        elif isinstance(struct, bpy.types.ActionConstraint):
            self._action_constraint(struct)

    def _strip(self, strip: bpy.types.NlaStrip) -> None:
        # Unless they are switched to be animated, Blender works these out for each frame.
        used = {"influence": strip.use_animated_influence, "strip_time": strip.use_animated_time}
        for curve in filter(dependencies.plays, strip.fcurves):
            self._animate(strip, curve.data_path, None, curve)
        for name in filter(used.get, used):
            self._animated(strip, name)
        self._action_range(strip.action, False)

    def _action_range(self, action: bpy.types.Action | None, ends_count: bool) -> None:
        if action and (ends_count or action.use_frame_range):
            self.add(action.frame_range[:], action.use_cyclic)

    def _action_constraint(self, constraint: bpy.types.ActionConstraint) -> None:
        bone = constraint.path_from_id().rpartition("constraints[")[0]
        start = "" if constraint.use_bone_object_action else bone
        for curve in compat.action_fcurves(constraint.action, constraint):
            if curve.data_path.startswith(start) and dependencies.plays(curve):
                self.add(
                    curve.data_path.removeprefix(start),
                    self._source(curve.array_index, None, curve),
                )

    def _driver(self, curve: bpy.types.FCurve) -> None:
        given = []
        for variable, target in dependencies.driver_targets(curve):
            block = target.id
            if variable.type == "CONTEXT_PROP":
                is_scene = target.context_property == "ACTIVE_SCENE"
                block = self.scene if is_scene else self.scene.view_layers[0]
                self.number(self.scene)
            if block is None:
                self.add(None)
            elif variable.type in ("SINGLE_PROP", "CONTEXT_PROP"):
                self.read(block, target.data_path)
                given.append(_at(block, target.data_path))
            else:
                self.result(block, "matrix_world")
        if code := driver_scripts.sources(curve.driver):
            own = curve.driver.use_self and rna.resolve(curve.id_data, curve.data_path)
            given = [x for x in (*given, own and own[0]) if isinstance(x, bpy.types.bpy_struct)]
            self.add(code)
            for owner, name in driver_scripts.reads("\n".join(code), given, self.scene):
                if name:
                    self._property(owner, name)
                else:
                    self.result(owner, "")


def _keyed_properties(block: bpy.types.ID) -> list[tuple[Any, ...]]:
    """Return the struct, the property's name, the strip and the curve of each curve that plays."""
    each = ((rna.resolve(block, c.data_path), s, c) for s, c in dependencies.playing_curves(block))
    return [(*found, strip, curve) for found, strip, curve in each if found]


def _keys_digest(curve: bpy.types.FCurve) -> str:
    return digests.hashed(key_arrays.value_properties(curve))


def _is_link(struct: Any, name: str) -> bool:
    if name == "name":
        return isinstance(struct, bpy.types.Bone | bpy.types.VertexGroup)
    return any(word in name for word in _LINKING)


def _at(struct: Any, path: str) -> Any:
    try:
        return struct.path_resolve(path)
    except ValueError:
        return None
