"""Handing a bake on: as USD, to a render farm, or as keyframes."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import bpy

from ..blender.bake import executor, storage, usd_readers
from ..blender.pipeline.publish import keyframes, packing, publishing
from ..blender.scene import followers, simulation
from ..blender.scene.lookup import Target, object_of, require_registered, simulation_of, simulations
from ..core.base.errors import InputError, about
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, Reporter, ignore, say


def publish(
    obj: Target | Iterable[Target] | None = None,
    output: PathLike | None = None,
    play: bool = False,
    progress: Reporter | None = None,
    notify: Notifier = say,
) -> list[Path]:
    """Write the bakes of some simulations, or of all the scene's, as USD. Returns the files.

    `output` is a folder, by default NAME_usd beside NAME.blend. With `play` the objects then play
    from their USD, which render-farm packers find. If one bake is refused, nothing is written.
    `notify` is told of each bake that is out of date. A follower goes in its driver's file.
    """
    require_registered()
    if obj is None:
        targets = simulations()
    else:
        named = obj if isinstance(obj, Iterable) and not isinstance(obj, str) else [obj]
        baked = (followers.driver_or_self(object_of(each)) for each in named)
        targets = list(dict.fromkeys(map(simulation_of, baked)))
    plans = publishing.plans(targets, output, play)
    for plan in plans:
        publishing.write(plan, play, progress or ignore, notify)
        if plan.play:
            publishing.play(plan.obj, plan.file)
    return [plan.file for plan in plans]


def play_from_cache(obj: Target) -> None:
    """Stop playing a simulation from its USD. The published files stay."""
    found = simulation_of(obj)
    with about(found.name):
        simulation.require_editable(found)
        if usd_readers.plays(found) and not storage.readable_manifest(storage.playing(found)):
            raise InputError("its cache is missing, so only the USD can play. Bake it again.")
        usd_readers.detach(found)
        storage.relink(found)


def pack(
    output: PathLike,
    progress: Reporter | None = None,
    notify: Notifier = say,
) -> Path:
    """Copy the open file as it is now, and all that it uses, into a folder. Returns the copy.

    The folder must be new, empty or this file's earlier pack. `notify` is told of each bake that is
    out of date, and of what is left out.
    """
    require_registered()
    with ExitStack() as cleanup:
        task = packing.pack_task(output, cleanup)
        packed = executor.run_locally(task, progress or ignore, notify)
    return Path(packed)


def convert_to_keyframes(
    obj: Target, limit: int = keyframes.LIMIT, notify: Notifier = say
) -> list[bpy.types.Object]:
    """Make a keyed object of each boid over the scene's frames, hide the flock, and return them.

    A flock of more than `limit` boids is refused. `notify` is told if its bake is out of date.
    """
    found = simulation_of(obj)
    if isinstance(limit, bool) or not isinstance(limit, int):
        raise InputError(f"limit cannot be {limit!r}. Give a whole number of boids.")
    with about(found.name):
        return keyframes.convert(found, limit, notify)
