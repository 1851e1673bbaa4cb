"""A crowd's words, and the promotion of its agents to real armatures."""

from __future__ import annotations

import numbers
from collections.abc import Iterable

import bpy
import numpy as np

from ..blender.bake import jobs, storage
from ..blender.bake import status as bake_status
from ..blender.kinds.crowd import characters, playback, promotion
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, simulation_of
from ..core.base.errors import InputError, about
from ..core.base.job import Arrays
from ..core.base.progress import Notifier, say
from ..core.cache.bake_folder import Bake
from ..core.cache.manifest import Manifest
from ..core.characters import repertoire
from ..core.solvers import group, registry
from ..core.solvers.crowd import tracks

MAX_PROMOTED = 500


def _crowd(obj: Target) -> bpy.types.Object:
    found = simulation_of(obj)
    if not simulation.is_kind(found, "crowd"):
        raise InputError(f"'{found.name}': it is not a crowd, so it has no agents.")
    return found


def _ids(agents: int | Iterable[int]) -> list[int]:
    given = list(agents) if isinstance(agents, Iterable) else [agents]
    if not all(isinstance(a, numbers.Integral) and not isinstance(a, bool) for a in given):
        raise InputError(f"agents cannot be {agents!r}. Give ids, as `read_frame` has them.")
    return list(dict.fromkeys(map(int, given)))


def crowd_words(crowd: Target) -> list[str]:
    """Return the words that a crowd's characters know, for its setting `word`."""
    return characters.words(_crowd(crowd))


def promoted_agents(crowd: Target) -> dict[int, bpy.types.Object]:
    """Return the armatures that stand in for a crowd's agents, by id."""
    return promotion.promoted(_crowd(crowd))


def promote_agents(
    crowd: Target, agents: int | Iterable[int] | None = None, notify: Notifier = say
) -> list[bpy.types.Object]:
    """Replace agents of a baked crowd, by id, with armatures that have actions. Return those.

    Without `agents`, it brings those that are promoted up to date. `notify` is told of keys that
    you had edited, and that are kept as another action.
    """
    found = _crowd(crowd)
    with about(found.name):
        simulation.require_editable(found)
        ids = playback.hidden_agents(found) if agents is None else _ids(agents)
        if len(ids) > MAX_PROMOTED:
            raise InputError(
                f"{len(ids):,} agents are too many to promote at once. Choose at most "
                f"{MAX_PROMOTED}, such as those nearest the camera."
            )
        bake, manifest = _finished_bake(found)
        if due := [agent for agent in ids if not promotion.is_current(found, agent, manifest)]:
            _promote(found, _tracks(bake, manifest, due), manifest, notify)
        for agent in set(ids) - set(due):
            promotion.show(found, agent)
        armatures = promotion.promoted(found)
        return [armatures[agent] for agent in ids]


def demote_agents(
    crowd: Target, agents: int | Iterable[int] | None = None, notify: Notifier = say
) -> None:
    """Undo `promote_agents`, for some agents or for all.

    An armature that you have edited is only hidden, and comes back when its agent is promoted.
    """
    found = _crowd(crowd)
    with about(found.name):
        simulation.require_editable(found)
        hidden = playback.hidden_agents(found)
        ids = hidden if agents is None else _ids(agents)
        for agent in set(ids) - set(hidden):
            known = ", ".join(map(str, hidden)) or "(none)"
            raise InputError(f"agent {agent} is not promoted. Choose from: {known}.")
        promotion.demote(found, ids, notify)


def _finished_bake(obj: bpy.types.Object) -> tuple[Bake, Manifest]:
    state = bake_status.status(obj).state
    bake, manifest = storage.playing(obj), storage.playing_manifest(obj)
    if state != bake_status.BAKED or bake is None or manifest is None:
        raise InputError(
            f"agents are promoted from a finished bake, and its state is '{state}'. Bake it first."
        )
    if manifest.period:
        raise InputError("the agents of a loop cannot be promoted. Turn loop off, and bake again.")
    return bake, manifest


def _tracks(bake: Bake, manifest: Manifest, ids: list[int]) -> dict[int, tracks.Track]:
    """Read some agents' rows from every frame of a bake."""
    last = manifest.settings["count"] - 1
    for agent in (agent for agent in ids if not 0 <= agent <= last):
        raise InputError(f"it has no agent {agent}. Choose an id from 0 to {last}.")
    frames: list[Arrays] = []
    for frame in manifest.frames:
        columns = registry.read_frame(bake, manifest, frame)
        rows = np.flatnonzero(np.isin(columns["id"], ids))
        frames.append({name: columns[name][rows] for name in ("id", *tracks.COLUMNS)})
    whole = {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}
    found = {}
    for agent in ids:
        rows = np.flatnonzero(whole["id"] == agent)
        if not len(rows):
            raise InputError(
                f"agent {agent} has not entered by the last frame. Choose another, or demote it."
            )
        own = {name: whole[name][rows] for name in tracks.COLUMNS}
        found[agent] = tracks.Track(manifest.frame_end + 1 - len(rows), own)
    return found


def _promote(
    obj: bpy.types.Object, chosen: dict[int, tracks.Track], manifest: Manifest, notify: Notifier
) -> None:
    with jobs.sampler(obj) as sampler:
        job = sampler.job(manifest.frame_start, manifest.frame_end)
        chunks = group.member_chunks(sampler.chunk(job, 0), group.member_jobs(job))
        first = chunks[sampler.objects.index(obj)]
    tables, floor = repertoire.stored(first.job.static), promotion.floor(first, chosen.values())
    armatures, motions = characters.armatures(obj), {}
    # All is solved before anything is made, so that a refusal leaves the file as it was.
    for agent, track in chosen.items():
        table = tables[track.character]
        heights = promotion.underfoot(floor, track, table.skeleton.size * track.size)
        motion = tracks.performance(table, track, heights, job.fps)
        motions[agent] = promotion.as_played(obj, manifest, track.first_frame, *motion)
    for agent, track in chosen.items():
        character = armatures[track.character]
        promotion.promote(obj, agent, character, track, motions[agent], manifest, notify)
