"""The format of a job that holds several objects, its *members*, which are solved together.

A member's arrays carry the prefix `member.INDEX.`. Those without one, the colliders', are shared.
The job of a lone object has no prefixes, so every function here passes it through unchanged.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..base.errors import ProcAnimError
from ..base.job import Arrays, Chunk, Job
from ..base.settings import Values
from ..physics.colliders.settings import KINDS

#: In a group's settings: the list of its members' settings.
MEMBERS = "members"
#: Static, (n,) bool, for each member of a group with colliders: those that act on it.
COLLIDERS_USED = "colliders_used"
_PREFIX, _OWN_PREROLL = "member.", "own_preroll"
_BLAME = re.compile(r"<member (\d+)> ")
_MENTION = re.compile(r"<object (\d+) of (\w+)>")

_Item = TypeVar("_Item")


def join(members: Sequence[Mapping[str, _Item]]) -> dict[str, _Item]:
    """Put the members' arrays into one mapping. Those of a lone member keep their names."""
    if len(members) == 1:
        return dict(members[0])
    return {
        f"{_PREFIX}{index}.{name}": item
        for index, member in enumerate(members)
        for name, item in member.items()
    }


def split(arrays: Mapping[str, _Item], count: int) -> list[dict[str, _Item]]:
    """Undo `join`, without copying. Every member also gets the arrays that have no prefix."""
    shared = {name: item for name, item in arrays.items() if not name.startswith(_PREFIX)}
    members = [dict(shared) for _ in range(count)]
    for name, item in arrays.items():
        if name not in shared:
            index, _, own_name = name.removeprefix(_PREFIX).partition(".")
            members[int(index)][own_name] = item
    return members


def joined_settings(members: Sequence[Values]) -> Values:
    """Return a group's settings. All members take the longest pre-roll, and loop or do not."""
    if len(members) == 1:
        return members[0]
    preroll, loop = max(each["preroll"] for each in members), bool(members[0].get("loop"))
    return {"preroll": preroll, MEMBERS: list(members)} | ({"loop": True} if loop else {})


def member_settings(job: Job) -> list[Values]:
    """Return each member's settings, as its object has them."""
    return job.settings.get(MEMBERS, [job.settings])


def member_folder(job_folder: Path, index: int, count: int) -> Path:
    """Return where a job keeps the files of other bakes that one member reads."""
    return job_folder if count == 1 else job_folder / f"member_{index}"


def member_jobs(job: Job) -> list[Job]:
    """Return each member's own job. All have the same frames, pre-roll and colliders."""
    if MEMBERS not in job.settings:
        return [job]
    members = member_settings(job)
    statics, shared = split(job.static, len(members)), {"preroll": job.settings["preroll"]}
    return [
        replace(
            job,
            settings=settings | shared | {_OWN_PREROLL: settings["preroll"]},
            static=statics[index],
            folder=member_folder(job.folder, index, len(members)),
        )
        for index, settings in enumerate(members)
    ]


def own_first_frame(member: Job) -> int:
    """Return the frame at which a member would start alone. It waits until then."""
    preroll = member.settings[_OWN_PREROLL if _OWN_PREROLL in member.settings else "preroll"]
    return member.frame_start - round(preroll * member.fps)


def member_chunks(chunk: Chunk, jobs: Sequence[Job]) -> list[Chunk]:
    """Return each member's view of a chunk. `jobs` are from `member_jobs`."""
    if len(jobs) == 1:
        return [chunk]
    arrays = split(chunk.arrays, len(jobs))
    return [Chunk(job, chunk.index, own) for job, own in zip(jobs, arrays, strict=True)]


def colliders_used(member: Job) -> np.ndarray:
    """Return (n,) bool: which of the job's n colliders act on a member."""
    arrays: Arrays = member.static
    return arrays.get(COLLIDERS_USED, np.ones(len(arrays.get(KINDS, ())), bool))


@contextmanager
def blaming(index: int, count: int) -> Iterator[None]:
    """Mark errors raised inside as being about one of `count` members. A job holds no names."""
    try:
        yield
    except ProcAnimError as error:
        if count == 1 or _BLAME.search(str(error)):
            raise
        raise type(error)(f"<member {index}> {error}") from None


def mention(setting: str, number: int) -> str:
    """Return what stands in a message for the name of one of the objects in a setting."""
    return f"<object {number} of {setting}>"


def named(message: str, names: Sequence[str], name_in: Callable[[str, str, int], str]) -> str:
    """Return a message with its mentions filled in, and the member from `blaming` in front.

    `name_in` takes a member's name, and a mention's setting and number.
    """
    found = _BLAME.search(message)
    member = names[int(found[1]) if found else 0]
    message = _MENTION.sub(lambda it: f"'{name_in(member, it[2], int(it[1]))}'", message)
    return f"'{names[int(found[1])]}': {_BLAME.sub('', message)}" if found else message
