"""Samples the cycles of one variant of a model: the animation that it has on, or a rig's clips."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from .....core.base.errors import InputError
from .....core.characters import locomotion, pacing
from .....core.characters.locomotion import Gait
from .....core.characters.skeleton import Skeleton
from ....assets import models
from ....base import units
from ....base.scratch import Helpers, go_to, helpers
from ....characters import actions, library, rig
from ....scene import simulation
from . import shapes
from .shapes import Pose


class Cycle(NamedTuple):
    poses: list[Pose]
    period: float  #: In seconds; 0 for a still one.
    stride: float = 0.0  #: How far it goes in that time, in the poses' units.


@dataclass(frozen=True)
class Source:
    """An artist's model. The meshes of its poses go when `made` does."""

    parts: models.Variant
    look: bpy.types.PropertyGroup
    scene: bpy.types.Scene
    made: Helpers

    @property
    def armature(self) -> bpy.types.Object | None:
        found = (part if part.type == "ARMATURE" else part.find_armature() for part in self.parts)
        return next(filter(None, found), None)

    def clips(self) -> list[bpy.types.Action]:
        """Return its rig's list of clips, or else the actions that are assigned or stashed."""
        if (armature := self.armature) is None:
            return []
        if library.has_clips(armature):
            return [e.action for e in library.entries(armature) if e.use and e.action]
        return list(dict.fromkeys(actions.assigned(armature)))

    def playing(self, count: int) -> Cycle:
        """Return the animation that it has on, without any travel."""
        start, length = models.cycle(self.parts, self.look.cycle_frames, self.scene)
        with models.evaluating(self.parts, self.scene) as scene:
            frames = np.linspace(start, start + length, count + 1 if length else 1)
            poses = [self._at(scene, frame, self.parts[0]) for frame in frames]
        if not length:
            return Cycle(poses, 0.0)
        first, last = (np.mean(shapes.box([pose]), axis=0) for pose in (poses[0], poses[-1]))
        travel = (last - first) * (1, 1, 0)
        poses = [pose.moved(-travel * index / count) for index, pose in enumerate(poses[:-1])]
        return Cycle(poses, length / simulation.frame_rate(self.scene))

    def named(self, pattern: str, count: int) -> Cycle | None:
        """Return the clip with the shortest name that has a word which starts like `pattern`."""
        found = [a for a in self.clips() if re.search(f"(?<![a-z])({pattern})", a.name.lower())]
        if not found:
            return None
        action = min(found, key=lambda action: len(action.name))
        with suppress(InputError), self._stand_in() as (scene, root, play):
            armature, frames = play(action), actions.frames_of(self.armature, action)
            times = np.linspace(frames[0], frames[-1], count, endpoint=False)
            period = (frames[-1] - frames[0]) / actions.own_rate(armature, action)
            return Cycle([self._at(scene, frame, root) for frame in times], float(period))
        return None

    def gaits(self, count: int) -> tuple[Cycle | None, list[Cycle]]:
        """Return its rig's idle and its gaits from the slowest, if it has legs and clips."""
        if (armature := self.armature) is None or not (known := self.clips()):
            return None, []
        try:
            skeleton = rig.skeleton_of(armature)
        except InputError:  # It has neither two legs nor four, and plays what it has on.
            return None, []
        clips, _ = library.clips(armature, skeleton)
        for action in () if library.has_clips(armature) else known:
            with suppress(InputError):  # A single pose, or another rig's action.
                clips.append(actions.read_clip(armature, skeleton, action))
        found = locomotion.of(skeleton, clips, actions.scene_rate(armature)) if clips else None
        if not found or not found.gaits:
            return None, []
        facing = Matrix.Rotation(-math.atan2(skeleton.forward[1], skeleton.forward[0]), 4, "Z")
        cycles = []
        with self._stand_in() as (scene, _, play):
            for gait in filter(None, [*_bridged(skeleton, found.gaits), found.idle]):
                rows = gait.at(np.arange(count) / count)
                action = actions.write_action(
                    armature, skeleton, "Gait", rows.root, rows.rotations, 1
                )
                copy, poses = play(self.made.keep(action)), []
                for joint in skeleton.roles.values():  # Or IK would undo the keys.
                    for constraint in copy.pose.bones[skeleton.names[joint]].constraints:
                        constraint.enabled = False
                for frame in range(1, count + 1):
                    depsgraph = go_to(scene, frame)
                    origin = copy.evaluated_get(depsgraph).matrix_world.translation
                    poses.append(
                        shapes.captured(depsgraph, facing @ Matrix.Translation(-origin), self.made)
                    )
                cycles.append(Cycle(poses, gait.period, gait.stride / units.of(armature)))
        return cycles.pop() if found.idle else None, cycles

    def _at(self, scene: bpy.types.Scene, frame: float, root: bpy.types.Object) -> Pose:
        depsgraph = go_to(scene, frame)
        return shapes.captured(depsgraph, models.placing(root, self.look, depsgraph), self.made)

    @contextmanager
    def _stand_in(
        self,
    ) -> Iterator[
        tuple[bpy.types.Scene, bpy.types.Object, Callable[[bpy.types.Action], bpy.types.Object]]
    ]:
        """Yield a scene with a copy of the model, its root, and a way to play a clip on its rig."""
        armature = self.armature
        assert armature
        with models.evaluating([], self.scene, self.parts) as scene, helpers(scene) as made:
            copies = {
                part: made.link(part.copy()) for part in dict.fromkeys([*self.parts, armature])
            }
            for copy in copies.values():
                inverse = copy.matrix_parent_inverse.copy()
                copy.parent = copies.get(copy.parent, copy.parent)
                copy.matrix_parent_inverse = inverse
                for modifier in copy.modifiers:
                    if getattr(modifier, "object", None) in copies:
                        modifier.object = copies[modifier.object]
                if copy.is_property_set("procanim"):
                    copy.procanim.kind = ""  # No handler is to take it for a duplicate.
            own = copies[armature]
            if own.data.pose_position == "REST":
                own.data = made.keep(own.data.copy())
                own.data.pose_position = "POSE"
            animation = own.animation_data or own.animation_data_create()
            animation.use_tweak_mode = animation.use_nla = False
            animation.action_influence, animation.action_blend_type = 1, "REPLACE"

            def play(action: bpy.types.Action) -> bpy.types.Object:
                for bone in own.pose.bones:
                    bone.matrix_basis = Matrix()
                actions.play(own, action)
                return own

            yield scene, copies[self.parts[0]], play


def _bridged(skeleton: Skeleton, gaits: list[Gait]) -> list[Gait]:
    """Add a gait in each wide gap, where a walk would scurry or a run would float."""
    found = gaits[:1]
    for slow, fast in itertools.pairwise(gaits):
        made = pacing.between(skeleton, [slow, fast]) if pacing.far_apart([slow, fast]) else []
        misses = [abs(math.log(gait.speed**2 / (slow.speed * fast.speed))) for gait in made]
        found += [made[np.argmin(misses)], fast] if made else [fast]
    return found
