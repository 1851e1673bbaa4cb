"""Which simulations are solved together, in one job. A *group* may have a single member.

Groups are not stored. Objects of one scene and kind, with the settings of `Kind.together_if` and
the same frame range, are *peers*. Peers form one group, unless some need the bakes of others.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bpy.types import Object

from ...core.base.errors import ProcAnimError, about
from ...core.base.formats import is_newer
from ...core.solvers.kind import TOGETHER
from ...core.solvers.registry import KINDS
from ..base.scenes import scene_of
from ..scene import colliders, retiming, simulation
from ..scene.colliders import Collider
from ..scene.followers import driver_or_self
from ..scene.properties import FORMAT
from . import links, memo

#: A message lists this many objects at most.
_MAX_NAMES = 4


def _is_willing(obj: Object) -> bool:
    """Return whether a simulation asks to be solved with others, whether or not it can be."""
    kind = KINDS.get(obj.procanim.kind) if simulation.is_simulation(obj) else None
    if kind is None or not kind.together_if or is_newer(obj.procanim.format, FORMAT):
        return False
    return simulation.stored_value(obj, TOGETHER) and not simulation.is_linked(obj)


def _obstacles(obj: Object) -> list[str]:
    """Return the names of a willing simulation's settings that make it bake alone."""
    stored, wanted = simulation.stored(obj), simulation.kind_of(obj).together_if
    return [name for name, value in wanted.items() if getattr(stored, name) != value]


def _willing_with(obj: Object) -> list[Object]:
    """Return the willing simulations of the object's scene and kind, or none if it is not one."""
    if not _is_willing(obj):
        return []
    known = memo.table("willing")
    if obj not in known:
        scene, kind = scene_of(obj), obj.procanim.kind
        alike = (o for o in simulation.all_simulations(scene) if o.procanim.kind == kind)
        found = [other for other in alike if _is_willing(other) and scene_of(other) == scene]
        known |= {obj: []} | dict.fromkeys(found, found)
    return known[obj]


def _peers(obj: Object) -> list[Object]:
    """Return the object and its peers."""
    known = memo.table("peers")
    if obj not in known:
        by_range: dict[tuple[int, int], list[Object]] = {}
        for other in (each for each in _willing_with(obj) if not _obstacles(each)):
            known[other] = by_range.setdefault(simulation.frame_range(other), [])
            known[other].append(other)
    return known.get(obj, [obj])


def _needed_first(obj: Object) -> list[tuple[Object, int]]:
    """Return the simulations that it uses, each with 1 if that takes it to a later stage."""
    peers, acting = _peers(obj), colliders.acting_on(obj)
    apart = [each for each in acting if driver_or_self(each.obj) not in peers]
    sources = (edge.source for edge in links.find(obj, lambda _: apart))
    # A peer that is only its collider, or carries one, can be met as a member in the same stage.
    met = [(peer, 0) for each in acting if (peer := driver_or_self(each.obj)) in peers]
    return met + [(source, int(len(_peers(source)) > 1)) for source in sources]


def _stages(peers: list[Object]) -> dict[Object, int]:
    """Return how many groups must be baked before each peer. Those after a cycle are left out."""
    needs, waiting = {}, list(peers)
    for obj in waiting:
        if obj not in needs:
            needs[obj] = _needed_first(obj)
            waiting += (source for source, _ in needs[obj])
    # Longest paths, by Bellman and Ford. Only a cycle gives one as long as there are objects.
    stages, endless = dict.fromkeys(needs, 0), len(needs)
    while True:
        later = {
            obj: min(max((stages[source] + step for source, step in used), default=0), endless)
            for obj, used in needs.items()
        }
        if later == stages:
            return {obj: stages[obj] for obj in peers if stages[obj] < endless}
        stages = later


@memo.unchanging()
def members(obj: Object) -> list[Object]:
    """Return the object's group, itself included, in the order in which they were added.

    Duplicates tie in that order. `fingerprint.members_in_order` settles it for a job.
    """
    known = memo.table("members")
    if obj not in known:
        peers = _peers(obj)
        known |= {peer: [peer] for peer in peers}
        by_stage: dict[int, list[Object]] = {}
        stages = _stages(peers) if len(peers) > 1 else {}
        for peer in sorted(stages, key=lambda peer: peer.procanim.order):
            known[peer] = by_stage.setdefault(stages[peer], [])
            known[peer].append(peer)
    return list(known[obj])


def partners(obj: Object) -> list[Object]:
    """Return the other members of the object's group."""
    return [member for member in members(obj) if member != obj]


@memo.unchanging()
def with_partners(objects: Iterable[Object]) -> list[Object]:
    """Return the objects, each followed by those that it is solved with, and each only once."""
    return list(dict.fromkeys(each for obj in objects for each in (obj, *partners(obj))))


def colliders_of(obj: Object) -> list[Collider]:
    """Return the colliders that act on a simulation, less its partners and their followers."""
    acting = [(each, driver_or_self(each.obj)) for each in colliders.acting_on(obj)]
    met = partners(obj) if any(simulation.is_simulation(baked) for _, baked in acting) else []
    return [each for each, baked in acting if baked not in met]


def listed(names: Iterable[str]) -> str:
    """Return names for a sentence, such as "'Hat', 'Shirt' and 'Skirt'"."""
    words = [f"'{name}'" for name in sorted(names)]
    if len(words) > _MAX_NAMES:
        words[_MAX_NAMES - 1 :] = [f"{len(words) - _MAX_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@contextmanager
def about_any(name: str, group: Iterable[str]) -> Iterator[None]:
    """Make errors raised inside name an object, unless they name a member of its group already."""
    try:
        yield
    except ProcAnimError as error:
        if str(error).startswith(tuple(f"'{member}': " for member in group)):
            raise
        with about(name):
            raise


@memo.unchanging()
def notices(obj: Object) -> list[str]:
    """Return sentences on whom a simulation is not solved with, or plays out of step with."""
    others = [other for other in _willing_with(obj) if other != obj]
    if not others:
        return []
    kind = simulation.kind_of(obj)
    if obstacles := _obstacles(obj):
        label, wanted = kind.setting(obstacles[0]).label, kind.together_if[obstacles[0]]
        return [
            f"With this {label} it bakes alone, and not together with "
            f"{listed(other.name for other in others)}. That needs {label} set to {wanted}."
        ]
    peers, group = _peers(obj), members(obj)
    reasons = {
        "the frame ranges differ": [o for o in others if o not in peers and not _obstacles(o)],
        "one has to be baked before the other": [o for o in peers if o not in group],
    }
    return [
        f"It is not solved together with {listed(other.name for other in apart)}, because {reason}."
        for reason, apart in reasons.items()
        if apart
    ] + _playback_notices(obj, group)


def _playback_notices(obj: Object, group: list[Object]) -> list[str]:
    out_of_step = [other.name for other in group if not retiming.are_in_step(obj, other)]
    if not out_of_step:
        return []
    return [
        f"It plays out of step with {listed(out_of_step)}, so they may cross. "
        "Give them the same Time Offset and Speed."
    ]
