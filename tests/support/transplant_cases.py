"""Clips with a known verdict, to measure the transplant classifier by. Run it for its errors.

The labels come from how each clip is made, and not from a viewer. The bad ones are made from joint
rotations, by other code than the spoilt points that the classifier learns from, but they have the
same four kinds of fault.
"""

from dataclasses import replace

import numpy as np

from procanim_addon.core.characters import quaternions
from procanim_addon.core.characters.words.body import Body
from procanim_addon.core.characters.words.strides import strides
from procanim_addon.core.solvers.motion.transplanting import grafting
from procanim_addon.core.solvers.motion.transplanting.plausibility import PlausibilityClassifier
from support import mocap

GOOD = ("captured", "wave", "arms in step")
BAD = ("arms out of step", "through the body", "bent back", "spliced")
HANDFUL = ("16_15", "16_35", "14_24")
HALF = (*mocap.WALKS[::2], *mocap.RUNS[::2], "16_03", "14_24")


def turned(skeleton, clip, role, turn):
    """Return the clip with a bone turned further on the world's axes."""
    bone, orientations = skeleton.roles[role], skeleton.pose(clip.root, clip.rotations).orientations
    rotations = clip.rotations.copy()
    parent = quaternions.inverse(orientations[:, skeleton.parents[bone]])
    rotations[:, bone] = quaternions.product(
        parent, quaternions.product(turn, orientations[:, bone])
    )
    return replace(clip, rotations=rotations)


def through_the_body(skeleton, clip):
    """Return the clip with its left wrist aimed at the right hip."""
    pose = skeleton.pose(clip.root, clip.rotations)
    shoulder = pose.head("left_shoulder")
    turn = quaternions.between(pose.head("left_hand") - shoulder, pose.head("right_hip") - shoulder)
    return turned(skeleton, clip, "left_shoulder", turn)


def bent_back(skeleton, clip):
    pose = skeleton.pose(clip.root, clip.rotations)
    leftward = quaternions.unit(pose.head("left_hip") - pose.head("right_hip"))
    return turned(skeleton, clip, "spine", quaternions.about(leftward, -np.radians(45)))


def out_of_step(skeleton, clip, fps):
    """Return the clip with its own arms from half a stride later, so shorter by that much."""
    phase = strides(Body.of(skeleton, clip, fps))
    kept = phase + 0.5 <= phase[-1]
    later = grafting.Timing(np.interp(phase[kept] + 0.5, phase, np.arange(len(clip))))
    return grafting.grafted(clip.rows(kept), clip, grafting.bones_of(skeleton, "arms"), later)


def spliced(skeleton, clip, wave, row):
    """Return the clip with a right arm that cuts to a wave half way through."""
    bones, rotations = grafting.bones_of(skeleton, "right_arm"), clip.rotations.copy()
    rotations[len(clip) // 2 :, bones] = wave.rotations[row, bones]
    return replace(clip, rotations=rotations)


def cases(skeleton, clips, fps):
    """Yield each case's kind, its clip, and its base if it is a transplant."""
    (wave,) = mocap.clips(["141_16"], fps)
    bodies = {clip.name: Body.of(skeleton, clip, fps) for clip in (*clips, wave)}
    arm, arms = (grafting.bones_of(skeleton, part) for part in ("right_arm", "arms"))
    for clip in clips:
        yield "captured", clip, None
    for group in (mocap.WALKS, mocap.RUNS):
        gaits = [clip for clip in clips if clip.name in group]
        legs = [bodies[clip.name] for clip in gaits]
        waves = grafting.repeated(legs, bodies[wave.name], "right_arm", range(len(wave)))
        for clip, body, timing in zip(gaits, legs, waves, strict=True):
            yield "wave", grafting.grafted(clip, wave, arm, timing), body
            yield "through the body", through_the_body(skeleton, clip), body
            yield "bent back", bent_back(skeleton, clip), body
            yield "spliced", spliced(skeleton, clip, wave, round(0.8 * fps)), body
        steady = [clip for clip in gaits if strides(bodies[clip.name]) is not None]
        for clip, donor in zip(steady, steady[1:] + steady[:1], strict=True):
            body, bad = bodies[clip.name], out_of_step(skeleton, clip, fps)
            yield "arms out of step", bad, body.rows(range(len(bad)))
            if timing := grafting.in_step(body, bodies[donor.name], range(len(donor))):
                yield "arms in step", grafting.grafted(clip, donor, arms, timing), body


def errors(taught, fps=24):
    """Count the wrong verdicts and all verdicts by kind, on the clips that did not teach it."""
    skeleton = mocap.skeleton()
    # Several takes open with two frames in which the arms are lost.
    clips = [clip.rows(slice(-(-fps // 12), None)) for clip in mocap.clips(fps=fps)]
    classifier = PlausibilityClassifier(
        [Body.of(skeleton, clip, fps) for clip in clips if clip.name in taught]
    )
    counts = {kind: [0, 0] for kind in GOOD + BAD}
    for kind, clip, base in cases(skeleton, [c for c in clips if c.name not in taught], fps):
        score, _ = classifier.score(Body.of(skeleton, clip, fps), base)
        counts[kind][0] += (score > 0) != (kind in GOOD)
        counts[kind][1] += 1
    return counts


if __name__ == "__main__":
    for names in (HALF, HANDFUL):
        print(f"Taught by {len(names)} clips:")
        for name, (wrong, total) in errors(names).items():
            print(f"  {name}: {wrong} of {total} {'rejected' if name in GOOD else 'accepted'}")
