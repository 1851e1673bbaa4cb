"""Making, reading and deleting bakes."""

from __future__ import annotations

import numbers
from contextlib import nullcontext
from pathlib import Path

import bpy
import numpy as np

from ..blender.bake import baking, graph, resampling, side_by_side, storage, takes
from ..blender.bake import status as bake_status
from ..blender.bake.executor import on_cluster
from ..blender.bake.status import Status
from ..blender.base import compat, units, user_folders
from ..blender.pipeline.cluster import bakes as cluster_bakes
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, frame_span, object_of, simulation_of, simulations
from ..core.base.errors import InputError, ProcAnimError, about
from ..core.base.progress import Notifier, Reporter, ignore, say
from ..core.cache.bake_folder import Bake
from ..core.cache.manifest import EditedManifest, Manifest
from ..core.runtime.cluster.dispatch import Cluster
from ..core.runtime.compiling.preparation import Preparation
from ..core.runtime.runs import run_to_end
from ..core.solvers import registry, result_types


def bake(
    obj: Target | None = None,
    resume: bool = False,
    frames: tuple[int, int] | None = None,
    progress: Reporter | None = None,
    notify: Notifier = say,
    scheduler: str | None = None,
) -> None:
    """Bake one simulation, or all of the scene's, each after those that it reads, and block.

    Objects that are solved together are always baked together. Those that do not depend on each
    other bake side by side if there are cores and memory for it, so `progress` hears of each.
    `resume` goes on with an unfinished bake, and leaves one that is complete and up to date.
    `frames` is (first, last), for this bake only. An exception in `progress`, or Ctrl-C, cancels.
    `notify` is told of anything in the scene that the bake ignores, such as a force field, and
    afterwards of what character motion left out or did not meet.
    `scheduler` is the address of a Dask cluster to bake on, side by side.
    """
    span, report = frame_span(frames), progress or ignore
    if obj is None:
        targets = graph.in_order(simulation.bakeable(simulations(), notify))
    else:
        targets = [simulation_of(obj)]
    if not targets:
        raise InputError("The scene has no ProcAnim simulation to bake. Add one first.")
    with nullcontext() if scheduler is None else on_cluster(scheduler) as cluster:
        bake_in_order(cluster, targets, resume, span, report, notify)


def prepare(progress: Reporter | None = None) -> Path:
    """Compile every solver that this machine has not compiled yet, on all cores, and block.

    No bake needs this, but none then waits for compiling. Returns the folder that they are in.
    An exception in `progress`, or Ctrl-C, cancels, and keeps what is compiled.
    """
    folder = user_folders.kernels()
    run_to_end(Preparation(folder), progress or ignore)
    return folder


def bake_in_order(
    cluster: Cluster | None,
    targets: list[bpy.types.Object],
    resume: bool,
    span: tuple[int, int] | None,
    progress: Reporter,
    notify: Notifier,
) -> None:
    graph.require_acyclic(targets)
    if resume:
        takes.adopt_unclaimed(
            targets
        )  # With the settings as they are now, a killed batch's may match.
        resampling.verify(targets)
    if cluster:
        cluster_bakes.bake(cluster, targets, resume, span, is_up_to_date, progress, notify)
        return

    def plan(obj: bpy.types.Object) -> tuple[tuple[int, int] | None, bool] | None:
        return None if resume and is_up_to_date(obj, span) else (span, resume)

    side_by_side.bake(targets, plan, progress, notify)


def is_up_to_date(obj: Target, frames: tuple[int, int] | None = None) -> bool:
    """Return whether resuming would have nothing to do."""
    try:
        state = status(obj)
    except EditedManifest:
        return False
    wanted = frame_span(frames) or simulation.frame_range(object_of(obj))
    same_range = wanted == (state.frame_start, state.frame_end)
    return state.state == bake_status.BAKED and same_range and not state.can_resume


def status(obj: Target) -> Status:
    """Return the state of a simulation's bake, with its folder, size and finished frames."""
    found = simulation_of(obj)
    with about(found.name):
        return bake_status.status(found)


def read_frame(obj: Target, frame: int) -> dict[str, np.ndarray]:
    """Return one baked frame in world space and Blender units: `position`, `velocity` and more."""
    found = simulation_of(obj)
    with about(found.name):
        cache, manifest, frame = _baked_with(found, frame)
        arrays = registry.read_frame(cache, manifest, frame)
        return units.frame_in_scene(arrays, manifest.unit_scale)


def read_volume(gas: Target, frame: int) -> dict[str, np.ndarray]:
    """Return one baked frame of smoke or an explosion, with a row for each active voxel.

    The columns are `position` (world space), `density`, `temperature`, `flame`, `color` and, if it
    was baked, `velocity`. `voxel_size` is one number.
    """
    found = simulation_of(gas)
    with about(found.name):
        result = simulation.kind_of(found).result
        if not isinstance(result, result_types.Volume):
            raise InputError("only smoke and explosions have a volume. Use read_frame.")
        cache, manifest, frame = _baked_with(found, frame)
        rows = result.read_voxels(cache, manifest, frame)
        return units.frame_in_scene(rows, manifest.unit_scale)


def _baked_with(found: bpy.types.Object, frame: int) -> tuple[Bake, Manifest, int]:
    """Return the playing bake and its frame for this one, or raise if it has none."""
    cache = storage.playing(found)
    if cache is None:
        raise InputError("it is not baked. Bake it first.")
    manifest = storage.playing_manifest(found)
    if manifest and manifest.period and isinstance(frame, numbers.Real):
        frame = manifest.played(frame)
    if manifest and frame not in manifest.frames:
        raise InputError(
            f"frame {frame} is not in its bake. "
            f"Ask for a whole frame from {manifest.frame_start} to {manifest.frame_end}."
        )
    if manifest is None or not cache.has_frame(manifest, int(frame)):
        raise ProcAnimError(
            f"frame {frame} is missing from {cache.folder}. Resume the bake or bake again."
        )
    if "volume" in manifest.outputs:
        compat.expose_bundled_modules()  # OpenVDB is one.
    return cache, manifest, int(frame)


def free(obj: Target | None = None, notify: Notifier = say) -> None:
    """Delete the bake of one simulation, or of all, unless something else uses it.

    Earlier takes stay. `notify` is told of a bake that is kept for another file.
    """
    for target in (
        simulation.bakeable(simulations(), ignore) if obj is None else [simulation_of(obj)]
    ):
        with about(target.name):
            simulation.require_editable(target)
            if run := baking.running.get(target.session_uid):
                run.stop()
            for kept, users in bake_status.free(target).items():
                files = ", ".join(blend.name for blend in users)
                notify(f"'{target.name}': {kept.folder.name} stays as a take, for {files}.")
            takes.dismiss_unclaimed(target)


def restore(obj: Target) -> None:
    """Play the last complete bake again, after a cancelled re-bake. So does its group."""
    found = simulation_of(obj)
    if not status(found).can_restore:
        raise InputError(f"'{found.name}': it has no earlier complete bake. Resume or bake again.")
    for member, name in takes.of_group(found, found.procanim.spare).items():
        if name == member.procanim.spare and member.session_uid not in baking.running:
            storage.assign(member, name, member.procanim.bake)
