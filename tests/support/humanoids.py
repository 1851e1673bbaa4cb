"""Skeletons laid out as those of well-known rigs are, and BVH files of them."""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from procanim_addon.core.characters.importing.humanoid import skeleton_from


@dataclass
class Figure:
    names: list
    parents: list
    heads: np.ndarray
    tails: np.ndarray
    roles: dict  # Names, by role.

    @property
    def bones(self):
        return self.names, self.parents, self.heads, self.tails

    def skeleton(self):
        return skeleton_from(*self.bones, {r: self.names.index(n) for r, n in self.roles.items()})

    def turned(self, rotation, below=None):
        """Return it rotated about the origin, or only a bone and all below, about its head."""
        mask = self.below(below) if below else np.ones(len(self.names), bool)
        pivot = self.heads[self.names.index(below)] if below else 0
        heads, tails = self.heads.copy(), self.tails.copy()
        for points in (heads, tails):
            points[mask] = rotation.apply(points[mask] - pivot) + pivot
        return replace(self, heads=heads, tails=tails)

    def scaled(self, factor):
        return replace(self, heads=self.heads * factor, tails=self.tails * factor)

    def arms_lowered(self, degrees):
        figure = self
        for side, sign in (("left", 1), ("right", -1)):
            turn = Rotation.from_euler("y", sign * degrees, degrees=True)
            figure = figure.turned(turn, self.roles[f"{side}_shoulder"])
        return figure

    def renamed(self, name_for):
        new = {name: name_for(name) for name in self.names}
        roles = {role: new[name] for role, name in self.roles.items()}
        return replace(self, names=list(new.values()), roles=roles)

    def below(self, name):
        mask = [own == name for own in self.names]
        for bone, parent in enumerate(self.parents):
            mask[bone] |= parent >= 0 and mask[parent]
        return np.array(mask)

    def without(self, *names):
        kept = np.flatnonzero(~np.any([self.below(name) for name in names], axis=0)).tolist()
        left = [self.names[bone] for bone in kept]
        parents = [kept.index(p) if (p := self.parents[bone]) >= 0 else -1 for bone in kept]
        roles = {role: name for role, name in self.roles.items() if name in left}
        return Figure(left, parents, self.heads[kept], self.tails[kept], roles)


def figure(table, sides=("Left", "Right")):
    """Parse a table with a chain a line: its parent, bones as `name[=role] x y z`, its tip.

    The figure faces -Y. A chain with @ in it is the left one, and has a twin.
    """
    names, parents, heads, tails, roles = [], [], [], [], {}
    for line in table.strip().replace("\n     ", " ").splitlines():
        twins = zip(sides, ("left_", "right_"), (1, -1), strict=True)
        for letter, side, sign in twins if "@" in line else [("", "", 1)]:
            parent, *chain, tip = (part.split() for part in line.replace("@", letter).split(","))
            points = np.array([part[-3:] for part in (*chain, tip)], float) * (sign, 1, 1)
            above = names.index(parent[0]) if parent != ["-"] else -1
            for part in chain:
                name, _, role = part[0].partition("=")
                roles |= {side + role: name} if role else {}
                parents.append(above)
                above = len(names)
                names.append(name)
            heads += list(points[:-1])
            tails += list(points[1:])
    return Figure(names, parents, np.array(heads), np.array(tails), roles)


def _fingers(hand, x, y, z, name="@Hand{}{}"):
    chains = []
    for finger, across in {"Thumb": -0.05, "Index": -0.025, "Middle": 0, "Ring": 0.025}.items():
        start = x + (0.03 if finger == "Thumb" else 0.1)
        joints = [f"{name.format(finger, n)} {start + 0.03 * n} {y + across} {z}" for n in range(3)]
        chains.append(f"{hand}, {', '.join(joints)}, {start + 0.09} {y + across} {z}\n")
    return "".join(chains)


_PLAIN = """
-, Hips=root 0 0 1, Spine=spine 0 0 1.1, Chest 0 0 1.3, Neck 0 0 1.5, Head=head 0 0 1.6, 0 0 1.8
Hips, @UpLeg=hip .09 0 .93, @Leg=knee .09 0 .51, @Foot=foot .09 0 .08, @Toe=toe .09 -.13 .02,
      .09 -.2 0
Chest, @Shoulder .05 0 1.44, @Arm=shoulder .18 0 1.44, @ForeArm=elbow .46 0 1.44,
      @Hand=hand .72 0 1.44, .85 0 1.44
"""
PLAIN = figure(_PLAIN)
DRESSED = figure(
    _PLAIN
    + """Hips, Tail1 0 .1 .95, Tail2 0 .2 .6, Tail3 0 .25 .3, Tail4 0 .3 .02, 0 .5 0
Hips, @Skirt1 .16 0 1.02, @Skirt2 .22 0 .55, @Skirt3 .28 0 .08, .29 0 0
Head, @Hair1 .09 .03 1.72, @Hair2 .25 .05 1.55, @Hair3 .3 .05 1.3, .3 .05 1.1
Head, Pony1 0 .1 1.7, Pony2 0 .14 1.6, Pony3 0 .15 1.45, 0 .15 1.3
Head, Jaw 0 -.02 1.61, 0 -.1 1.57
Head, @Eye .03 -.08 1.68, .03 -.1 1.68
Chest, @Cape1 .15 .12 1.45, @Cape2 .2 .2 1.05, @Cape3 .25 .25 .65, .3 .3 .25
"""
    + _fingers("@Hand", 0.72, 0, 1.44)
)
MIXAMO = figure(
    """
-, Hips=root 0 0 1.04, Spine=spine 0 0 1.14, Spine1 0 .01 1.24, Spine2 0 .02 1.34, Neck 0 .04 1.5,
      Head=head 0 .01 1.6, HeadTop_End 0 -.05 1.8, 0 -.1 2
Spine2, @Shoulder .05 .03 1.44, @Arm=shoulder .15 .05 1.44, @ForeArm=elbow .43 .05 1.44,
      @Hand=hand .71 .05 1.44, .81 .05 1.44
Hips, @UpLeg=hip .08 .01 .97, @Leg=knee .08 0 .53, @Foot=foot .08 .03 .09,
      @ToeBase=toe .08 -.08 0, @Toe_End .08 -.17 0, .08 -.26 0
"""
    + _fingers("@Hand", 0.71, 0.05, 1.44)
).renamed("mixamorig:{}".format)
UNREAL = figure(
    """
-, root 0 0 0, pelvis=root 0 .01 .97, spine_01=spine 0 0 1.08, spine_02 0 0 1.27,
      spine_03 0 .03 1.4, neck_01 0 .06 1.56, head=head 0 .04 1.65, 0 .14 1.65
spine_03, clavicle_@ .04 .03 1.52, upperarm_@=shoulder .18 .1 1.5, lowerarm_@=elbow .48 .1 1.5,
      hand_@=hand .75 .08 1.5, .75 .08 1.6
upperarm_@, upperarm_twist_01_@ .185 .1 1.5, .185 .1 1.7
lowerarm_@, lowerarm_twist_01_@ .62 .09 1.5, .62 .09 1.7
pelvis, thigh_@=hip .09 .01 .95, calf_@=knee .14 .02 .53, foot_@=foot .17 .08 .13,
      ball_@=toe .18 -.08 .03, .18 -.08 .13
thigh_@, thigh_twist_01_@ .115 .015 .74, .115 .2 .74
calf_@, calf_twist_01_@ .155 .05 .33, .155 .2 .33
root, ik_foot_root 0 0 0, 0 .2 0
ik_foot_root, ik_foot_@ .17 .08 .13, .17 .2 .13
root, ik_hand_root 0 0 0, ik_hand_gun -.75 .08 1.5, -.75 .2 1.5
ik_hand_gun, ik_hand_@ .75 .08 1.5, .75 .2 1.5
"""
    + _fingers("hand_@", 0.75, 0.08, 1.5, "{}_{}_@"),
    "lr",
).arms_lowered(48)
_RIGIFY = """
-, spine=root 0 .05 1.01, spine.001=spine 0 .02 1.16, spine.002 0 0 1.29, spine.003 0 0 1.47,
      spine.004 0 .01 1.66, spine.005 0 -.01 1.72, spine.006=head 0 -.02 1.78, 0 -.02 1.98
spine, pelvis.@ 0 .05 1.01, .11 -.05 1.15
spine.003, breast.@ .12 .05 1.46, .12 -.09 1.46
spine, thigh.@=hip .1 .01 1.07, thigh.@.001 .1 -.01 .805, shin.@=knee .1 -.03 .54,
      shin.@.001 .1 -.005 .315, foot.@=foot .1 .02 .09, toe.@=toe .1 -.09 .02, .1 -.16 .02
foot.@, heel.02.@ .06 .05 0, .14 .05 0
spine.003, shoulder.@ .02 -.07 1.61, upper_arm.@=shoulder .2 .03 1.58,
      upper_arm.@.001 .32 .06 1.515, forearm.@=elbow .44 .09 1.45, forearm.@.001 .55 .07 1.38,
      hand.@=hand .66 .05 1.31, .72 .04 1.26
hand.@, palm.01.@ .69 .02 1.29, f_index.01.@ .75 0 1.25, f_index.02.@ .77 0 1.21, .78 0 1.19
hand.@, palm.02.@ .7 .04 1.29, f_middle.01.@ .75 .03 1.25, f_middle.02.@ .78 .02 1.2, .78 .02 1.17
"""
RIGIFY = figure(_RIGIFY, "LR").renamed("DEF-{}".format)
METARIG = figure(re.sub(r"\w+\.@\.001 [^,]*,\s+", "", _RIGIFY), "LR")
#: Joints that share a place, and legs that are spread at rest.
CMU = figure(
    """
-, Hips=root 0 0 .93, LowerBack=spine 0 0 .93, Spine 0 .01 1.05, Spine1 0 .02 1.17, Neck 0 .02 1.17,
      Neck1 0 0 1.26, Head=head 0 .01 1.36, 0 .02 1.45
Hips, @HipJoint 0 0 .93, @UpLeg=hip .09 -.04 .83, @Leg=knee .225 -.04 .455,
      @Foot=foot .375 -.04 .04, @ToeBase=toe .385 -.16 0, .385 -.22 0
Spine1, @Shoulder 0 .02 1.17, @Arm=shoulder .19 .05 1.22, @ForeArm=elbow .48 .05 1.22,
      @Hand=hand .69 .05 1.22, @FingerBase .69 .05 1.22, @Index .72 .05 1.22, .75 .05 1.22
@Hand, @Thumb .69 .05 1.22, .72 .03 1.22
"""
)
#: The legs and the spine hang from different bones.
SPLIT_HIPS = figure(
    _PLAIN.replace("\nHips, @UpLeg", "\nHips, Pelvis 0 0 .99, 0 0 .9\nPelvis, @UpLeg")
)


def motion(skeleton, seconds):
    """Return the root and rotations at these times of a stroll with bent knees and elbows."""
    # By place and not by index, since Blender lists bones in an order of its own.
    phases = skeleton.heads / skeleton.size @ np.random.default_rng(1).uniform(2, 9, (3, 3))
    joint_rotations = 0.15 * np.sin(3 * seconds[:, None, None] + phases)
    for side, sign in (("left", -1), ("right", 1)):
        joint_rotations[:, skeleton.roles[f"{side}_knee"], 0] += 0.7
        joint_rotations[:, skeleton.roles[f"{side}_elbow"], 2] += 0.8 * sign
    joint_rotations[:, 0, 2] += seconds
    rotations = np.roll(Rotation.from_rotvec(joint_rotations.reshape(-1, 3)).as_quat(), 1, axis=1)
    root = skeleton.heads[0] + np.outer(seconds, (0.3, -1.2, 0)) * skeleton.size
    return root, rotations.reshape(len(seconds), -1, 4)


Y_UP = Rotation.from_euler("x", -90, degrees=True)


def bvh(skeleton, root, rotations, fps=60, unit=0.01, axes=Y_UP, orders=("ZXY", "YXZ", "XYZ")):
    """Return the text of a file, whose joints take turns at the rotation orders."""
    lines, columns = ["HIERARCHY"], [axes.apply(root) / unit]

    def offset(vector):
        return "OFFSET " + " ".join(f"{x:.6f}" for x in axes.apply(vector) / unit)

    def joint(bone):
        parent, order = skeleton.parents[bone], orders[bone % len(orders)]
        joint_rotations = (
            axes * Rotation.from_quat(np.roll(rotations[:, bone], -1, axis=1)) * axes.inv()
        )
        columns.append(joint_rotations.as_euler(order, degrees=True))
        channels = [f"{a}position" for a in "XYZ" if not bone] + [f"{a}rotation" for a in order]
        lines.extend([f"{'JOINT' if bone else 'ROOT'} {skeleton.names[bone]}", "{"])
        lines.append(offset(skeleton.heads[bone] - skeleton.heads[parent if bone else 0]))
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        for child in np.flatnonzero(skeleton.parents == bone):
            joint(child)
        if bone not in skeleton.parents:
            lines.extend(["End Site", "{", offset((skeleton.tails - skeleton.heads)[bone]), "}"])
        lines.append("}")

    joint(0)
    lines += ["MOTION", f"Frames: {len(root)}", f"Frame Time: {1 / fps:.6f}"]
    lines += [" ".join(f"{x:.5f}" for x in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n"
