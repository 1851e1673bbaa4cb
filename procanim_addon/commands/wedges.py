"""The command `wedge`."""

from __future__ import annotations

from argparse import Namespace

import bpy

from .. import api
from ..api import assignments
from ..blender.bake import saving
from ..core.base.errors import InputError
from ..terminal import note


def wedge(options: Namespace) -> str:
    if options.apply is not None:
        return _apply(options)
    made = api.wedge(
        options.vary,
        options.output,
        options.set,
        options.frames,
        options.quality,
        options.size,
        options.scheduler,
        options.progress,
        note,
    )
    lines = [
        f"{variant.number:3}  {',  '.join(variant.captions)}{'  (failed)' * bool(variant.error)}"
        for variant in made.variants
    ]
    return "\n".join([*lines, f"Wrote {made.sheet}", f"Wrote {made.video}"])


def _apply(options: Namespace) -> str:
    if options.vary:
        raise InputError(
            "--apply takes a variant of a finished wedge. Leave out --vary, or --apply."
        )
    given = assignments.parse(options.set, api.simulations())
    targets = [*api.read_wedge(options.output).variant(options.apply).values, *given]
    before = list(map(assignments.value_of, targets))
    variant = api.apply_wedge(options.output, options.apply)
    assignments.assign(given)
    if left := api.read_wedge(options.output).settings.keys() - given.keys():
        note(f"The wedge also set {', '.join(sorted(left))}. Add --set to apply that too.")
    if changed := before != list(map(assignments.value_of, targets)):
        saving.save()
    stale = [obj.name for obj in api.simulations() if not api.is_up_to_date(obj)]
    after = f" Bake it to bring {', '.join(stale)} up to date." if stale else ""
    outcome = f"Saved {bpy.data.filepath} with" if changed else f"{bpy.data.filepath} already has"
    return f"{outcome} {', '.join(variant.captions)}.{after}"
