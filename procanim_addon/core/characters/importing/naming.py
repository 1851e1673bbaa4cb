"""What a bone's name says of it, by the conventions of the common rigs.

Those are Mixamo's and CMU's ("LeftForeArm"), Bandai-Namco's and Quaternius's ("LowerArm_L"),
Rigify's ("DEF-forearm.L"), Unreal's ("lowerarm_l"), Biped's ("Bip01 L Forearm"), Poser's
("lForeArm"), Acclaim's ("lradius"), and naming by joints ("LeftElbow").
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from .bone_tree import Limb

#: The names of a limb's three bones. Of the first, the less certain ones come second: a "shoulder"
#: is the collarbone unless nothing else is the upper arm.
ARM = (("upperarm|uparm|arm|humerus|shldr", "shoulder"), "forearm|lowerarm|lowarm|elbow|radius",
       "hand|wrist|palm|fist")  # fmt: skip
LEG = (("upleg|upperleg|thigh|femur", "hip|leg"), "lowerleg|lowleg|shin|calf|knee|tibia|leg",
       "foot|ankle")  # fmt: skip
_SIDES = {"l": 1, "left": 1, "r": -1, "right": -1}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """Split a name at capitals, digits and punctuation, and drop its namespace."""
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.split(r"[:|]", name)[-1])
    return tuple(word.lower() for word in found)


def side(name: str) -> int:
    """Return 1 for a left bone, -1 for a right one, and 0 if its name does not say."""
    return next((_SIDES[word] for word in words(name) if word in _SIDES), 0)


@lru_cache(maxsize=16384)
def is_called(name: str, choices: str) -> bool:
    """Return whether a name ends in one of "a|b", but for its side and number."""
    own = [word for word in words(name) if word not in (*_SIDES, "bend", "jnt", "joint", "bone")]
    # "ForeArm" is no "Arm", and "UpLeg" no "Leg".
    joins = len(own) > 1 and own[-2] in ("fore", "up", "upper", "low", "lower")
    return bool(re.fullmatch(f"[lr]?({choices})", "".join(own[-1 - joins :])))


def limb_along(
    names: Sequence[str], line: Sequence[int], parts: tuple[tuple[str, str], str, str]
) -> Limb | None:
    """Return the three bones of a chain that are named as those of `ARM` or `LEG`, if any."""

    def after(start: int, choices: str) -> int:
        places = range(start + 1, len(line))
        return next((at for at in places if is_called(names[line[at]], choices)), len(line))

    for upper in parts[0]:
        middle = after(top := after(-1, upper), parts[1])
        if (end := after(middle, parts[2])) < len(line):
            return line[top], line[middle], line[end]
    return None
