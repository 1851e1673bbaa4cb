"""Finds the materials that an emitter's source may have, and reads what their formulas need."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object

from .....core.base.job import Arrays
from .....core.solvers.emitter.paint import settings as names
from ....base.scenes import scene_of
from ....sampling import file_digests, mesh_digests
from ....sampling.value_walk import ValueWalk
from ....scene import mesh_inputs, simulation
from . import channels, images
from .shaders import Channel, Translator

#: Modifiers that may bring in the faces, and so the materials, of other objects.
_MERGING = ("BOOLEAN", "NODES", "ARRAY")


class Palette:
    """The formulas of all the materials that a source may have on any frame. It evaluates nothing.

    With `is_forced`, particles take even a colour that is the same everywhere.
    """

    def __init__(
        self, emitter: Object, source: Object, is_forced: bool, for_digest: bool = False
    ) -> None:
        self._source, self._is_forced = source, is_forced
        self._by_vertex = simulation.stored(emitter).source == "vertices"
        self._objects, self._materials = _ingredients(source)
        self._translator = Translator(simulation.frame_range(emitter)[0], for_digest)
        self._uv = self._translator.first_of(Channel("uv"))
        self._formulas = list(map(self._translator.base_color, self._materials))

    @cached_property
    def _meshes(self) -> list[Mesh]:
        return [obj.data for obj in self._objects if obj.type == "MESH"]

    def _varies(self, numbers: list[int], has_colours: bool) -> bool:
        formulas = [self._formulas[number] for number in numbers]
        if not has_colours:
            formulas = list(map(self._translator.without_own_colours, formulas))
        return any(each != formulas[0] or not _is_uniform(each) for each in formulas)

    @cached_property
    def may_apply(self) -> bool:
        """Whether the particles may take colours. If not, nothing needs to be read."""
        has_colours = any(mesh.color_attributes for mesh in self._meshes)
        is_bare = any(not obj.material_slots for obj in self._objects)
        slots = [slot.material for obj in self._objects for slot in obj.material_slots]
        first = 0 if is_bare or None in slots else 1
        return self._is_forced or self._varies([*range(first, len(self._materials))], has_colours)

    def read(self, mesh: Mesh) -> Arrays:
        """Return the `CORNERS` of an evaluated mesh, and whether it has UVs and colours."""
        reader = channels.Reader(mesh, self._source, self._by_vertex)
        slots = [material and material.original for material in mesh.materials] or [None]
        for index, slot in enumerate(self._source.material_slots[: len(slots)]):
            slots[index] = slot.material if slot.link == "OBJECT" else slots[index]
        numbers = np.array([self._materials.index(m) if m in self._materials else 0 for m in slots])
        columns = list(map(reader.values, self._translator.channels))
        columns.append(numbers.take(reader.material_indices(), mode="clip"))
        has = bool(mesh.uv_layers), bool(mesh.color_attributes)
        return {"corners": np.concatenate(columns, axis=2, dtype=np.float32), "has": np.array(has)}

    def static(self, read: Arrays) -> Arrays:
        """Return the job's arrays, given what was `read` on its first frame."""
        corners, (has_uv, has_colours) = read["corners"], read["has"]
        used = np.unique(corners[:, 0, -1]).astype(int).tolist()
        if used and not self._is_forced and not self._varies(used, has_colours):
            return {}
        stored = json.dumps({"materials": self._formulas, "uv": self._uv}).encode()
        arrays = {names.FORMULAS: np.frombuffer(stored, np.uint8), names.CORNERS: corners}
        for number, image in enumerate(self._translator.images):
            arrays[f"{names.IMAGE}{number}"] = images.pixels_of(image)
        if has_uv or (not used and any(mesh.uv_layers for mesh in self._meshes)):
            arrays[names.HAS_UV] = np.zeros(0)
        return arrays

    def describe(self) -> Any:
        """Return plain values that change with any colour or UV that a particle could take."""
        walk, wanted = ValueWalk(scene_of(self._source)), self._translator.channels
        found: list[Any] = [json.dumps(self._formulas), [each.kind for each in wanted]]
        for obj in self._objects:
            found.append([self._materials.index(slot.material) for slot in obj.material_slots])
        for mesh in self._meshes:
            stored = {name: rest for name, *rest in mesh_digests.attributes(mesh, True, walk)}
            read = ["material_index", *(channels.name_of(each, mesh) for each in wanted)]
            found.append([stored.get(name) for name in read])
            if not mesh.use_auto_texspace:
                found.append([*mesh.texspace_location, *mesh.texspace_size])
        for image in self._translator.images:
            files = file_digests.files_of(image, "filepath")
            found += [file_digests.contents(image, files), images.describe(image)]
        return found

    def notices(self) -> list[str]:
        """Return sentences on the colours that particles cannot take."""
        missing = [image.name for image in self._translator.images if images.is_missing(image)]
        found = [f"The image '{name}' is missing, so its particles are pink." for name in missing]
        if skipped := self._translator.skipped:
            found.append(
                f"Particles only approximate these nodes of the source's material: "
                f"{', '.join(skipped)}. For exact colours, bake the material to an image."
            )
        return found


def _is_uniform(formula: list[Any]) -> bool:
    inner = (part for part in formula if isinstance(part, list))
    return formula[0] != "channels" and all(map(_is_uniform, inner))


def _ingredients(source: Object) -> tuple[list[Object], list[Material | None]]:
    """Return the objects whose faces the source may show, and the materials. The first is None."""
    stack, objects, given = mesh_inputs.modifiers(source), [source], []
    if mesh_inputs.instanced(source) or any(modifier.type in _MERGING for modifier in stack):
        inputs = mesh_inputs.walk([source], peers=False)
        objects = [obj for obj in inputs.shaped if hasattr(obj.data, "materials")]
        for modifier in (each for obj in objects for each in mesh_inputs.modifiers(obj)):
            sockets = mesh_inputs.node_inputs(modifier)
            given += [owner.path_resolve(name) for _, owner, name, _ in sockets if name]
        for tree in (block for block in inputs.blocks if isinstance(block, bpy.types.NodeTree)):
            given += [s.default_value for node in tree.nodes for s in mesh_inputs.sockets(node)]
            given += [getattr(node, "material", None) for node in tree.nodes]
    given = [slot.material for obj in objects for slot in obj.material_slots] + given
    return objects, [None, *dict.fromkeys(each for each in given if isinstance(each, Material))]
