"""What a wedge does in other Blenders: one conducts it, and one makes each variant."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy

from . import api, assignments
from .blender import blends, crew, order, simulation
from .blender.film.changes import signature
from .blender.fingerprint import fingerprint
from .blender.overrides import override
from .blender.wedge import bakes, sheet
from .core.errands import Errand
from .core.errors import InputError, ProcAnimError, about
from .core.files import Lock, nearest_existing, write_failure
from .core.progress import Progress
from .core.resources import in_units
from .core.settings import POINTERS
from .core.wedge import record
from .core.wedge.plan import Plan
from .core.wedge.record import Variant
from .core.wedge.variant_folder import VariantFolder

Reporter = Callable[[Progress], None]
Notifier = Callable[[str], None]

#: A pixel of a variant: in its own noisy PNG, in the video's, and a little in two mp4 files.
_BYTES_A_PIXEL = 5
_NAMED = "ProcAnim Wedge"


@dataclass
class _Survey:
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


def conduct(progress: Reporter, notify: Notifier, fields: dict, scheduler: str | None) -> int:
    """Make a wedge of the open file, a throwaway copy. Returns how many variants it had to make."""
    plan = Plan(**fields)
    variants, folder = plan.variants(), Path(plan.folder)
    with crew.hired(scheduler) as hands, _written(folder), ExitStack() as cleanup:
        survey = _survey(plan, progress)
        _require_some(variants, survey.errors, InputError)
        _require_room(plan, survey)
        folder.mkdir(parents=True, exist_ok=True)
        lock = Lock(folder / record.LOCK)
        if not lock.acquire():
            raise InputError(f"Another wedge is being made in {folder}. Wait, or choose another.")
        cleanup.callback(lock.release)
        if survey.to_make:
            _make(plan, survey, hands, progress, notify)
        _require_some(variants, survey.errors, ProcAnimError)
        for number, error in sorted(survey.errors.items()):
            notify(f"Variant {number} failed. {error}")
        variants = [replace(v, error=survey.errors.get(v.number, "")) for v in variants]
        try:
            sheet.compose(plan, variants, progress, notify)
        except RuntimeError as error:
            reason = " ".join(str(error).removeprefix("Error:").split())
            raise ProcAnimError(
                f"Blender could not make the sheet and the video: {reason} Put that right and "
                "wedge again; finished variants are kept."
            ) from None
    return sum(variant.number not in survey.errors for variant in survey.to_make)


@contextmanager
def _written(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise write_failure(folder, error) from None


def _each_tried(plan: Plan, progress: Reporter) -> Iterator[Variant]:
    """Each variant, while the file has its values."""
    for variant in plan.variants():
        progress(Progress("the wedge", "checking", 0, 1))
        assignments.assign(plan.settings | variant.values)
        bpy.context.view_layer.update()
        yield variant


def _source_signature(plan: Plan, scene: bpy.types.Scene) -> str:
    """Of the scene, and of what the values name, such as a material that nothing has yet."""
    named: dict[tuple[str, str], bpy.types.ID] = {}
    for target, tried in (plan.vary | {t: [v] for t, v in plan.settings.items()}).items():
        if (setting := assignments.declared(target)).type in POINTERS:
            named |= {(setting.type, v): simulation.checked_value(setting, v) for v in tried if v}
    scene[_NAMED] = {str(index): named[key] for index, key in enumerate(sorted(named))}
    try:
        return signature(scene, blends.is_trusted())
    finally:
        del scene[_NAMED]


def _survey(plan: Plan, progress: Reporter) -> _Survey:
    scene, survey = bpy.context.scene, _Survey()
    source = _source_signature(plan, scene)
    picture = plan.frames, plan.quality, plan.width, plan.height
    prints: dict[bpy.types.Object, set[str]] = {}
    follows: dict[bpy.types.Object, set[bpy.types.Object]] = {}
    for variant in _each_tried(plan, progress):
        inputs: list[Any] = [source, repr(picture), variant.values, plan.settings]
        for obj in bakes.needed(scene):
            prints.setdefault(obj, set()).add(current := fingerprint(obj))
            follows.setdefault(obj, {obj}).update(order.upstream(obj))
            inputs.append([current, simulation.kind_of(obj).revision])
            survey.whole = survey.whole or bakes.is_retimed(obj)
        key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
        survey.keys[variant.number] = key
    survey.shared = [
        obj.name for obj in prints if all(len(prints.get(o, ())) <= 1 for o in follows[obj])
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


def _bake_sizes(plan: Plan, survey: _Survey, variant: Variant) -> dict[tuple[str, int], int]:
    """Bytes for each bake that a variant lacks, by the object and the variant: 0 for all."""
    sizes: dict[tuple[str, int], int] = {}
    for obj in bakes.needed(bpy.context.scene):
        wanted = bakes.span(obj, plan.frames, survey.whole)
        follows = {source.name for source in order.upstream(obj)} & {name for name, _ in sizes}
        at_hand = bakes.is_ready(obj, wanted) or bakes.earlier(obj, wanted, plan.variants_folder)
        if follows or not at_hand:
            number = 0 if obj.name in survey.shared else variant.number
            with about(obj.name):
                sizes[obj.name, number] = bakes.disk_for(obj, wanted)
    return sizes


def _require_some(variants: list[Variant], errors: dict[int, str], kind: type[Exception]) -> None:
    if len(errors) == len(variants):
        raise kind(
            f"No variant can be made. The first, {', '.join(variants[0].captions)}: {errors[1]}"
        )


def _require_room(plan: Plan, survey: _Survey) -> None:
    place, copy = nearest_existing(Path(plan.folder)), Path(bpy.data.filepath)
    pictures = plan.width * plan.height * len(plan.frames) * _BYTES_A_PIXEL
    need = survey.disk + len(survey.to_make) * (pictures + 2 * copy.stat().st_size)
    if survey.to_make and place.stat().st_dev != copy.stat().st_dev:
        need += bakes.present_size()  # They cannot be linked.
    if need > (free := shutil.disk_usage(place).free):
        raise InputError(
            f"This wedge needs about {in_units(need)} of disk for {len(survey.to_make)} variants, "
            f"and {in_units(free)} is free in {place}. Try fewer values or frames or a lighter "
            "simulation, or choose a folder on another disk."
        )


def _make(
    plan: Plan, survey: _Survey, hands: crew.Crew, progress: Reporter, notify: Notifier
) -> None:
    scene, trusted, said = bpy.context.scene, blends.is_trusted(), set()

    def errand(task: str, name: str, **arguments: Any) -> Errand:
        arguments |= {"fields": asdict(plan), "whole": survey.whole}
        return Errand(f"wedge_errands:{task}", name, arguments, str(plan.base), scene.name, trusted)

    def notify_once(text: str) -> None:
        if (gist := re.sub(r"^Variant \d+: ", "", text)) not in said:
            said.add(gist)
            notify(text)

    # Workers on other machines see this folder, but perhaps not the copy's.
    bakes.move_to(plan.base)
    shared = [bpy.data.objects[name] for name in survey.shared]
    if not all(bakes.is_ready(obj, bakes.span(obj, plan.frames, survey.whole)) for obj in shared):
        task = errand("bake_shared", "what the variants share", names=survey.shared)
        hands.run([task], progress, notify_once)
    errands = [
        errand("make_variant", f"variant {v.number}", number=v.number, key=survey.keys[v.number])
        for v in survey.to_make
    ]
    errors = hands.run(errands, progress, notify_once)
    survey.errors |= {v.number: e for v, e in zip(survey.to_make, errors, strict=True) if e}


@contextmanager
def _alone(files: VariantFolder, name: str, progress: Reporter) -> Iterator[None]:
    """A worker that was given up for lost may still be at the same errand."""
    lock = files.lock()
    while not lock.acquire():
        progress(Progress(name, "waiting", 0, 1))
        time.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


def bake_shared(
    progress: Reporter, notify: Notifier, fields: dict, whole: bool, names: list[str]
) -> None:
    plan = Plan(**fields)
    with _written(plan.base.parent), _alone(VariantFolder(plan, plan.base), "the wedge", progress):
        bakes.move_to(plan.base)
        needed = bakes.needed(bpy.context.scene)
        _bake([obj for obj in needed if obj.name in names], plan, whole, progress, notify)
        bakes.save()


def make_variant(
    progress: Reporter, notify: Notifier, fields: dict, whole: bool, number: int, key: str
) -> str:
    """Bake and render one variant, going on from what is there. Returns why not, or nothing."""
    plan = Plan(**fields)
    variants = plan.variants()
    variant, name = variants[number - 1], f"variant {number} of {len(variants)}"
    files = VariantFolder(plan, variant.blend)

    def report(now: Progress) -> None:
        progress(replace(now, name=name))

    def remark(text: str) -> None:
        notify(f"Variant {number}: {text}")

    with _written(variant.blend.parent), _alone(files, name, progress):
        if files.is_done(key):
            return ""
        files.begin(key)
        try:
            assignments.assign(variant.values)
            bakes.move_to(variant.blend)
            _bake(bakes.needed(bpy.context.scene), plan, whole, report, remark)
            cache = bakes.save()
            _render(plan, files.video, report)
        except ProcAnimError as error:
            return str(error)
        files.finish(key, cache)
    return ""


def _bake(
    objects: list[bpy.types.Object], plan: Plan, whole: bool, progress: Reporter, notify: Notifier
) -> None:
    bpy.context.view_layer.update()
    spans = {obj: bakes.span(obj, plan.frames, whole) for obj in objects}
    # All first, because the end of a bake clears away those that no object has.
    for obj, wanted in spans.items():
        if not bakes.is_ready(obj, wanted) and (
            bake := bakes.earlier(obj, wanted, plan.variants_folder)
        ):
            bakes.take_over(obj, bake)
    for obj, wanted in spans.items():
        if not bakes.is_ready(obj, wanted):
            api.bake(obj, bakes.can_resume(obj, wanted), wanted, progress, notify)


def _render(plan: Plan, video: Path, progress: Reporter) -> None:
    """The saved variant keeps the source's own render settings."""
    scene = bpy.context.scene
    with ExitStack() as cleanup:
        size = {"resolution_x": plan.width, "resolution_y": plan.height}
        override(cleanup, scene.render, **size, resolution_percentage=100, use_border=False)
        override(cleanup, scene.render, pixel_aspect_x=1, pixel_aspect_y=1, use_sequencer=False)
        # They would write over the artist's own renders.
        for tree in filter(None, (getattr(scene, "node_tree", None), *bpy.data.node_groups)):
            for node in (node for node in tree.nodes if node.type == "OUTPUT_FILE"):
                override(cleanup, node, mute=True)
        api.render(video, (plan.frame_start, plan.frame_end), plan.quality, "png", progress)
