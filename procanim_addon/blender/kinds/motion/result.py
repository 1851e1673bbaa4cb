"""Turns a bake into the armature's action, and keeps whatever that replaces.

The action is stamped with its bake's name, its report and a digest of its keys. So it needs no
cache, and one that the artist has since made their own can be told from one that may be replaced.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError, ProcAnimError
from ....core.base.formats import require_supported
from ....core.base.settings import Values
from ....core.cache.bake_folder import Bake
from ....core.characters.skeleton import Skeleton
from ....core.solvers.motion import output
from ....core.solvers.motion.report import Report
from ...base import compat
from ...base.digests import digest, keys_digest
from ...characters import actions, channels, library, rig, transforms
from ...characters.actions import STAMP
from ...results.action import Action
from . import object_transform, preview, store

FORMAT = 1


class MotionResult(Action):
    """Writes a bake's poses as an action, and keeps what that replaces."""

    def on_added(self, obj: bpy.types.Object) -> None:
        # An armature that came through Blender's own importers has actions, but no list of clips.
        library.adopt(obj)
        if library.has_clips(obj):
            with suppress(InputError):  # Bones that are not found yet are no reason to refuse.
                library.sort(obj, rig.skeleton_of(obj))

    def on_removed(self, obj: bpy.types.Object) -> list[bpy.types.ID]:
        """Clear its constraints and transplants. The constraints' empties stay."""
        stored = store.stored(obj)
        stored.constraints.clear()
        stored.transplants.clear()
        obj.property_unset(store.PROPERTY)
        return []

    def prepare(self, obj: bpy.types.Object) -> None:
        prepare_to_play(obj)
        _stop_travelling_clip(obj)

    def deliver(self, obj: bpy.types.Object, bake: Bake) -> None:
        prepare_to_play(obj)
        manifest, (skeleton, performance) = bake.manifest(), output.read(bake.read_action())
        if manifest is None:
            raise ProcAnimError(f"the cache folder {bake.folder} was removed. Bake again.")
        if not _fits(skeleton, rig.skeleton_of(obj)):
            raise InputError(
                "its bones were changed, turned or scaled while it baked. Bake it again."
            )
        name, stored = (
            f"{obj.name.removesuffix('Motion').strip()} Motion".strip(),
            store.stored(obj),
        )
        new = actions.write_action(
            obj, skeleton, name, performance.root, performance.rotations, manifest.frame_start
        )
        new.use_fake_user = False
        _remember_before(obj)
        earlier, stored.result = stored.result, new
        actions.play(obj, new)
        if kept := _release(earlier):
            performance.report.notices.append(f"The earlier result is kept as the action '{kept}'.")
        library.show_sorted(obj, performance.report.sorted)
        new.name = name
        new[STAMP] = {
            "format": FORMAT,
            "bake": bake.folder.name,
            "name": new.name,
            "keys": _digest(new),
            "report": json.dumps(performance.report.plain()),
        }

    def delivered(self, obj: bpy.types.Object) -> str:
        return _baked_from(obj)

    def withdraw(self, obj: bpy.types.Object) -> None:
        stored = store.stored(obj)
        if stored.before_pose:
            prepare_to_play(obj)
        earlier, before = stored.result, stored.before
        if stored.before_pose and (playing(obj) is None or _is_result(obj, playing(obj))):
            shown = playing(obj)
            _restore_before(obj)
            _release(shown if shown != earlier else None)
        stored.result, stored.before, stored.before_pose = None, None, ""
        _keep(before)
        _release(earlier)

    def remarks(self, obj: bpy.types.Object) -> list[str]:
        told = report(obj) or Report()
        rejected = (verdict.name for verdict in told.transplants if not verdict.accepted)
        return [
            *map(str, told.unmet),
            *(f"The clip '{name}' is left out: {why}" for name, why in told.left_out.items()),
            *(f"The transplant '{name}' is left out: it does not look real." for name in rejected),
            *told.notices,
        ]

    def playback_warnings(self, obj: bpy.types.Object) -> list[str]:
        action, shown = action_of(obj), playing(obj)
        if action is None or _is_result(obj, shown):
            return []
        if shown is None and any(_is_result(obj, each) for each in actions.assigned(obj)):
            return []
        what = f"the action '{shown.name}'" if shown else "no action"
        return [f"It plays {what} in place of its result. Click Play the Result, or bake it again."]

    def details(self, obj: bpy.types.Object) -> Values:
        baked = report(obj)
        return {"report": baked.plain() if baked is not None else None}


def playing(obj: bpy.types.Object) -> bpy.types.Action | None:
    return obj.animation_data.action if obj.animation_data else None


def action_of(obj: bpy.types.Object) -> bpy.types.Action | None:
    """Return the baked action, whether or not it plays."""
    action = store.stored(obj).result
    return action if action and STAMP in action else None


def _baked_from(obj: bpy.types.Object) -> str:
    action = action_of(obj)
    return action[STAMP]["bake"] if action else ""


def report(obj: bpy.types.Object) -> Report | None:
    action = action_of(obj)
    if action:
        require_supported(action[STAMP]["format"], FORMAT, "its baked motion")
    return Report.of(json.loads(action[STAMP]["report"])) if action else None


def notices(obj: bpy.types.Object) -> list[str]:
    """Return sentences on what keeps the result from showing as it was baked."""
    animation, sentences = obj.animation_data, []
    if obj.data.pose_position == "REST":
        sentences.append("The armature is in Rest Position, so no motion shows.")
    if animation and (animation.action_influence < 1 or animation.action_blend_type != "REPLACE"):
        sentences.append("Its action is mixed with NLA strips, so the feet may slide.")
    if animation and any(track.is_solo for track in animation.nla_tracks):
        sentences.append("An NLA track is solo, so no other motion shows.")
    return sentences


def prepare_to_play(obj: bpy.types.Object) -> None:
    """End any clip preview. Raise InputError if the armature's action cannot be changed now."""
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise InputError("one of its NLA strips is being tweaked. Leave that with Tab first.")
    preview.stop(obj)


def play(obj: bpy.types.Object) -> None:
    """Make the baked action the active one again."""
    prepare_to_play(obj)
    _remember_before(obj)
    actions.play(obj, store.stored(obj).result)


def _stop_travelling_clip(obj: bpy.types.Object) -> None:
    """If the active clip moves the armature object, put that where the clip starts, and unlink it.

    An importer leaves it so when a file's root motion is on the armature and not on a bone. The
    result would replace the clip anyway, and Free and Remove bring it back.
    """
    action = playing(obj)
    if action is None or not library.entry_of(obj, action):
        return
    curves = channels.curves_of(obj, action)
    moving = [curve for curve in object_transform.moving_curves(obj) if curve in curves.values()]
    if moving:
        _remember_before(obj)
        actions.play(obj, None)
        first = channels.span(action, curves.values())[0]
        for curve in moving:
            getattr(obj, curve.data_path)[curve.array_index] = curve.evaluate(first)
        bpy.context.view_layer.update()


def _fits(baked: Skeleton, now: Skeleton) -> bool:
    return baked.names == now.names and np.allclose(baked.heads, now.heads, atol=1e-4)


def _is_result(obj: bpy.types.Object, action: bpy.types.Action | None) -> bool:
    """Return whether an action is the result, or a copy of it such as Duplicate makes."""
    return action is not None and STAMP in action and action[STAMP]["bake"] == _baked_from(obj)


def _remember_before(obj: bpy.types.Object) -> None:
    """Store the action and the pose that the result is about to replace."""
    stored, action = store.stored(obj), playing(obj)
    if action and (action == stored.result or _is_result(obj, action)):
        if action != stored.result:
            action.use_fake_user = True
        return
    # Looking at a clip for a moment does not make it the artist's choice.
    if stored.before_pose and (action is None or action in store.clip_actions(obj)):
        return
    displaced, stored.before = stored.before, action
    _keep(displaced)
    stored.before_slot = compat.slot_handle(obj.animation_data) if action else 0
    if not stored.before_pose:
        pose = {bone.name: transforms.values_of(bone) for bone in obj.pose.bones}
        stored.before_pose = json.dumps(pose)


def _restore_before(obj: bpy.types.Object) -> None:
    """Restore the earlier action and pose. Unkeyed bones would otherwise stay in mid-stride."""
    stored = store.stored(obj)
    if obj.animation_data:
        compat.assign_action(obj.animation_data, stored.before, stored.before_slot)
    for name, values in json.loads(stored.before_pose).items():
        if name in obj.pose.bones:
            transforms.put(obj.pose.bones[name], values)
    obj.update_tag(refresh={"OBJECT", "DATA", "TIME"})


def _keep(action: bpy.types.Action | None) -> None:
    """Give an unused action a fake user, or Blender would not save it."""
    if action and not action.users and not action.library:
        action.use_fake_user = True


def _release(action: bpy.types.Action | None) -> str:
    """Delete an earlier result that is unused and unedited. Otherwise return its name."""
    if action is None or STAMP not in action:
        _keep(action)
        return ""
    names = {re.sub(r"\.\d{3}$", "", name) for name in (action.name, action[STAMP]["name"])}
    is_plain = len(names) == 1 and not (action.users or action.asset_data or action.library)
    if is_plain and _digest(action) == action[STAMP]["keys"]:
        bpy.data.actions.remove(action)
        return ""
    _keep(action)
    return action.name


def _digest(action: bpy.types.Action) -> str:
    parts: list[Any] = [keys_digest(curve) for curve in compat.action_fcurves(action)]
    parts += [(marker.name, marker.frame) for marker in action.pose_markers]
    return digest(parts)
