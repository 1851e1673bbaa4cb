"""Promotion: a real armature with an action takes the place of one of a crowd's instances.

The crowd only stores which agents it hides. Each double's collection is stamped with its crowd,
its agent, the bake that it follows, and digests that tell whether the artist has edited it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np
from mathutils.kdtree import KDTree

from ....core.base.formats import require_supported
from ....core.base.job import Chunk
from ....core.cache.manifest import Manifest
from ....core.characters import quaternions
from ....core.characters.footing.levels import Heights
from ....core.physics.colliders import frame_meshes
from ....core.physics.colliders import settings as colliders
from ....core.physics.ground import layout
from ....core.physics.navigation import scenery
from ....core.solvers.crowd.tracks import Track
from ...base import units
from ...base.digests import bulk, digest
from ...base.scenes import scene_of
from ...characters import actions, rig
from ...nodes import playback as nodes
from ...results.geometry import manifest_of
from ...sampling import ground_arrays
from ...scene import retiming
from . import doubles, playback

FORMAT, STAMP = 1, "procanim_agent"
#: How far from its agent's height a foot may stand, in metres, and more for each metre aside.
_STEP, _GRADE = 0.3, 0.7
_LISTED = 5


def _stamped(obj: bpy.types.Object) -> dict[int, bpy.types.Collection]:
    """Return a crowd's doubles by agent, with those that were demoted but kept."""
    found: dict[int, bpy.types.Collection] = {}
    for collection in bpy.data.collections:
        stamp = collection.get(STAMP)
        if stamp and stamp.get("crowd") == obj and any(STAMP in o for o in collection.objects):
            require_supported(stamp["format"], FORMAT, f"the promoted agent '{collection.name}'")
            found.setdefault(stamp["agent"], collection)
    return found


def _armature(collection: bpy.types.Collection) -> bpy.types.Object:
    return next(obj for obj in collection.objects if STAMP in obj)


def promoted(obj: bpy.types.Object) -> dict[int, bpy.types.Object]:
    """Return the armatures that now stand in for a crowd's agents."""
    hidden = playback.hidden_agents(obj)
    found = _stamped(obj) if hidden else {}
    return {agent: _armature(found[agent]) for agent in hidden if agent in found}


def floor(first: Chunk, tracks: Iterable[Track]) -> Heights:
    """Return the heights of what a crowd stands on: its ground, and colliders that keep still."""
    static, parts = first.job.static, []
    if layout.is_in(static):
        origin, points, triangles = layout.stored(static)
        parts.append(scenery.sheet(points + origin, triangles))
    else:
        places = np.vstack([track.columns["position"] for track in tracks])
        parts.append(scenery.level(places[places[:, 2].argmin()]))
    for index, poses in enumerate(
        first.arrays.get(colliders.MATRICES, np.zeros((1, 0))).swapaxes(0, 1)
    ):
        deforms = colliders.vertices(index) in first.arrays or frame_meshes.is_in(first, index)
        if (poses == poses[0]).all() and not deforms:
            points = scenery.collider_points(static, index, poses[0])
            parts.append(scenery.sheet(points, scenery.collider_shape(static, index)[1]))
    whole = scenery.joined(parts)
    return ground_arrays.heights_of(layout.arrays(whole.points, whole.triangles))


def underfoot(heights: Heights, track: Track, size: float) -> Heights:
    """Limit heights to near an agent's own, so that no foot climbs a wall or drops off an edge."""
    places = track.columns["position"].astype(float)
    tree = KDTree(len(places))
    for index, place in enumerate(places - places[0]):
        tree.insert(place, index)
    tree.balance()

    def limited(points: np.ndarray) -> np.ndarray:
        rows = (points - places[0]).reshape(-1, 3) - (0, 0, 2 * _STEP * size)
        near = places[[tree.find(row)[1] for row in np.nan_to_num(rows)]].reshape(points.shape)
        reach = _STEP * size + _GRADE * np.linalg.norm((points - near)[..., :2], axis=-1)
        found = heights(
            np.concatenate([points[..., :2], (near[..., 2] + reach)[..., None]], axis=-1)
        )
        return np.where(np.abs(found - near[..., 2]) <= reach, found, near[..., 2])

    return limited


def _source(obj: bpy.types.Object, manifest: Manifest | None) -> str:
    """Return a digest of all that decides how a crowd's agents move as it plays."""
    made_from = manifest and (manifest.job_hash, list(manifest.chunk_hashes))
    return digest([made_from, retiming.timing_of(obj)])


def is_current(obj: bpy.types.Object, agent: int, manifest: Manifest) -> bool:
    """Return whether an agent has a double, shown or not, that follows this bake."""
    double = _stamped(obj).get(agent)
    return bool(double and double[STAMP]["source"] == _source(obj, manifest))


def as_played(
    obj: bpy.types.Object, manifest: Manifest, first: int, root: np.ndarray, rotations: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray]:
    """Retime a motion from the bake's frame `first` on. Also return its new first frame."""
    if retiming.timing_of(obj) == list(retiming.NEUTRAL.values()):
        return first, root, rotations
    scene = scene_of(obj)
    frames = np.arange(scene.frame_start, scene.frame_end + 1)
    times = np.array([nodes.frame_shown(obj, frame) for frame in frames.tolist()])
    times = np.clip(times, manifest.frame_start, manifest.frame_end) - first
    begins = int(np.argmax(times >= 0))
    times = np.maximum(times[begins:], 0)
    before = times.astype(int)
    after, fraction = np.minimum(before + 1, len(root) - 1), (times - before)[:, None]
    root = root[before] + (root[after] - root[before]) * fraction
    rotations = quaternions.slerp(rotations[before], rotations[after], fraction)
    return int(frames[begins]), root, rotations


def promote(
    obj: bpy.types.Object,
    agent: int,
    character: bpy.types.Object,
    track: Track,
    motion: tuple[int, np.ndarray, np.ndarray],
    manifest: Manifest,
    notify: Callable[[str], None],
) -> None:
    """Give an agent a double that plays a motion from `as_played`, or bring its own up to date."""
    double = _stamped(obj).get(agent)
    if double and not _is_edited(double):
        doubles.delete(double)
        double = None
    elif double and double[STAMP]["bones"] != _bones(character):
        _put_aside(double, notify)
        del double[STAMP]
        double = None
    name, unit = f"{obj.name} Agent {agent}", units.of(obj)
    if double is None:
        double = bpy.data.collections.new(name)
        scene_of(obj).collection.children.link(double)
        origin = track.columns["position"][0].astype(float)
        armature = doubles.new_armature(character, name, track.size, double)
        armature.location, armature[STAMP] = origin / unit, True
        variation = nodes.get_input(nodes.require_modifier(obj), "Color Variation")
        doubles.dress(armature, character, agent, variation)
        double[STAMP] = {"format": FORMAT, "crowd": obj, "agent": agent, "origin": origin.tolist()}
        is_new = True
    else:
        armature, is_new = _armature(double), False
        armature.scale *= track.size / double[STAMP]["size"]
    _play(double, character, track, motion, notify)
    enters = motion[0] if track.first_frame > manifest.frame_start else None
    doubles.hide_before(armature, enters)
    double[STAMP].update({"source": _source(obj, manifest), "size": track.size})
    double[STAMP]["bones"] = _bones(character)
    if is_new:
        double[STAMP]["state"] = doubles.state(double)
    show(obj, agent)


def _bones(character: bpy.types.Object) -> str:
    """Return a digest that tells whether a double can play a character's poses."""
    return digest([character.data.bones.keys(), bulk(character.data.bones, "matrix_local", 16)])


def _play(
    double: bpy.types.Collection,
    character: bpy.types.Object,
    track: Track,
    motion: tuple[int, np.ndarray, np.ndarray],
    notify: Callable[[str], None],
) -> None:
    """Give a double a new action. The one that it played is kept unless it is ours, unedited."""
    armature, stamp, (first, root, rotations) = _armature(double), double[STAMP], motion
    # The keys are made on an armature that the artist has not moved or turned.
    plain = doubles.new_armature(character, armature.name, track.size, double)
    try:
        for bone in armature.pose.bones:
            plain.pose.bones[bone.name].rotation_mode = bone.rotation_mode
        skeleton = rig.skeleton_of(plain, rig.overrides_of(character))
        root = root - np.array(stamp["origin"])
        action = actions.write_action(plain, skeleton, armature.name, root, rotations, first)
    finally:
        bpy.data.batch_remove([plain, *[plain.data] * (plain.data != character.data)])
    action.use_fake_user = False
    earlier = armature.animation_data and armature.animation_data.action
    actions.play(armature, action)
    if earlier and not earlier.users and doubles.keys_digest(earlier) == stamp.get("keys"):
        bpy.data.actions.remove(earlier)
    elif earlier:
        earlier.use_fake_user = not earlier.library
        notify(f"Your keys on '{armature.name}' are kept as the action '{earlier.name}'.")
    action.name, stamp["keys"] = armature.name, doubles.keys_digest(action)


def show(obj: bpy.types.Object, agent: int) -> None:
    """Show an agent's double in place of its instance."""
    double = _stamped(obj)[agent]
    double.hide_viewport = double.hide_render = False
    playback.hide_agents(obj, {*playback.hidden_agents(obj), agent})


def demote(obj: bpy.types.Object, agents: list[int], notify: Callable[[str], None]) -> None:
    """Show agents as instances again. Their doubles are deleted, or hidden if they were edited."""
    for agent, double in _stamped(obj).items():
        if agent in agents and _is_edited(double):
            _put_aside(double, notify)
        elif agent in agents:
            doubles.delete(double)
    playback.hide_agents(obj, set(playback.hidden_agents(obj)) - set(agents))


def _is_edited(double: bpy.types.Collection) -> bool:
    return double[STAMP].get("state") != doubles.state(double) or doubles.is_needed(double)


def _put_aside(double: bpy.types.Collection, notify: Callable[[str], None]) -> None:
    double.hide_viewport = double.hide_render = True
    notify(f"'{double.name}' has your edits, so it is kept as a hidden collection.")


def _listed(agents: list[Any]) -> str:
    more = f" and {len(agents) - _LISTED} more" * (len(agents) > _LISTED)
    return f"agent{'s' * (len(agents) > 1)} {', '.join(map(str, agents[:_LISTED]))}{more}"


def notices(obj: bpy.types.Object) -> list[str]:
    """Return sentences on promoted agents whose doubles are gone, or follow another bake."""
    if not (hidden := playback.hidden_agents(obj)):
        return []
    found, manifest, sentences = _stamped(obj), manifest_of(obj), []
    source = _source(obj, manifest)
    stale = [a for a in hidden if a in found and found[a][STAMP]["source"] != source]
    if stale and manifest and manifest.complete:
        sentences.append(
            f"The action of the promoted {_listed(stale)} is from another bake or timing. "
            "Click Update under Promoted Agents."
        )
    if gone := [agent for agent in hidden if agent not in found]:
        sentences.append(
            f"No armature stands in for the hidden {_listed(gone)}. "
            "Click Update or Demote All under Promoted Agents."
        )
    return sentences
