"""What a wedge will take, found by trying its values on a throwaway copy of the file."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..blender.bake import blends, graph, groups
from ..blender.bake.fingerprint import fingerprint
from ..blender.pipeline import changes
from ..blender.pipeline.wedge import bakes
from ..blender.scene import simulation
from ..core.base.errors import InputError
from ..core.base.files import nearest_existing
from ..core.base.progress import Progress, Reporter
from ..core.base.resources import require_disk
from ..core.base.settings import POINTERS
from ..core.pipeline.wedge.plan import Plan
from ..core.pipeline.wedge.record import Variant
from ..core.pipeline.wedge.variant_folder import VariantFolder
from . import assignments

#: A pixel of a variant: in its own noisy PNG, in the video's, and a little in two mp4 files.
_BYTES_PER_PIXEL = 5
_NAMED = "ProcAnim Wedge"


@dataclass
class Survey:
    """What is known of a wedge before any work, from trying each variant's values on the file."""

    #: By a variant's number: a digest of all that goes into it, and why it cannot be made.
    keys: dict[int, str] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    to_make: list[Variant] = field(default_factory=list)
    #: The simulations that are the same in all variants, and so are baked once.
    shared: list[str] = field(default_factory=list)
    #: Whether bakes have to go on beyond the frames that are rendered.
    whole: bool = False
    disk: int = 0
    #: Those outside the .blend that a cluster's worker needs.
    files: list[str] = field(default_factory=list)


def _each_tried(plan: Plan, progress: Reporter) -> Iterator[Variant]:
    """Yield each variant, while the file has its values."""
    for variant in plan.variants():
        progress(Progress("the wedge", "checking", 0, 1))
        assignments.assign(plan.settings | variant.values)
        bpy.context.view_layer.update()
        yield variant


@contextmanager
def _with_named(plan: Plan, scene: bpy.types.Scene) -> Iterator[None]:
    """Make the scene use what the values name, such as a material that nothing has yet."""
    named: dict[tuple[str, str], bpy.types.ID] = {}
    for target, tried in (plan.vary | {t: [v] for t, v in plan.settings.items()}).items():
        if (setting := assignments.declared(target)).type in POINTERS:
            named |= {(setting.type, v): simulation.checked_value(setting, v) for v in tried if v}
    scene[_NAMED] = {str(index): named[key] for index, key in enumerate(sorted(named))}
    try:
        yield
    finally:
        del scene[_NAMED]


def survey_variants(plan: Plan, progress: Reporter) -> Survey:
    """Try every variant, to find which must be made, which bakes they share and the disk needed."""
    scene, survey = bpy.context.scene, Survey()
    with _with_named(plan, scene):
        source = changes.signature(scene, blends.is_trusted())
        survey.files = changes.needed_files(scene, with_bakes=False)
    picture = plan.frames, plan.quality, plan.width, plan.height
    fingerprints: dict[bpy.types.Object, set[str]] = {}
    follows: dict[bpy.types.Object, set[bpy.types.Object]] = {}
    for variant in _each_tried(plan, progress):
        inputs: list[Any] = [source, repr(picture), variant.values, plan.settings]
        for obj in bakes.needed(scene):
            fingerprints.setdefault(obj, set()).add(current := fingerprint(obj))
            follows.setdefault(obj, {obj}).update(graph.upstream(obj))
            inputs.append([current, simulation.kind_of(obj).revision])
            survey.whole = survey.whole or bakes.is_retimed(obj)
        key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
        survey.keys[variant.number] = key
    survey.shared = [
        obj.name
        for obj in fingerprints
        if all(len(fingerprints.get(o, ())) <= 1 for o in follows[obj])
    ]

    sizes: dict[tuple[str, int], int] = {}
    for variant in _each_tried(plan, progress):
        if VariantFolder(plan, variant.blend).is_done(survey.keys[variant.number]):
            continue
        try:
            sizes |= _bake_sizes(plan, survey, variant)
            survey.to_make.append(variant)
        except InputError as error:
            survey.errors[variant.number] = str(error)
    survey.disk = sum(sizes.values())
    return survey


def _bake_sizes(plan: Plan, survey: Survey, variant: Variant) -> dict[tuple[str, int], int]:
    """Return the bytes of each bake that a variant lacks, by object and variant (0 if shared)."""
    sizes: dict[tuple[str, int], int] = {}
    for obj in bakes.needed(bpy.context.scene):
        wanted = bakes.span(obj, plan.frames, survey.whole)
        follows = {source.name for source in graph.upstream(obj)} & {name for name, _ in sizes}
        available = bakes.is_ready(obj, wanted) or bakes.earlier(obj, wanted, plan.variants_folder)
        if follows or not available:
            number = 0 if obj.name in survey.shared else variant.number
            with groups.about_any(obj.name, [other.name for other in groups.partners(obj)]):
                sizes[obj.name, number] = bakes.disk_for(obj, wanted)
    return sizes


def require_room(plan: Plan, survey: Survey) -> None:
    """Refuse a wedge that would not fit on its disk."""
    place, copy = nearest_existing(Path(plan.folder)), Path(bpy.data.filepath)
    pictures = plan.width * plan.height * len(plan.frames) * _BYTES_PER_PIXEL
    need = survey.disk + len(survey.to_make) * (pictures + 2 * copy.stat().st_size)
    if survey.to_make and place.stat().st_dev != copy.stat().st_dev:
        need += bakes.present_size()  # They cannot be linked.
    fix = "Try fewer values or frames or a lighter simulation, or choose a folder on another disk."
    require_disk(need, place, "This wedge needs", fix, f" for {len(survey.to_make)} variants")
