"""Every case by name, and the groups that are run together."""

from __future__ import annotations

from collections.abc import Iterable

from . import (
    clothes,
    crowd,
    curves,
    emitter,
    flock,
    gas,
    grains,
    live,
    motion,
    sampling,
    scrubbing,
    short,
    smoke,
    springs,
)
from .measures import Case
from .scenes import SCENES

_SIMULATIONS = flock.CASES | emitter.CASES | springs.CASES | clothes.CASES | gas.CASES | smoke.CASES
_SIMULATIONS |= crowd.CASES
_OTHERS = {
    "short": short.PEERS | short.OURS,
    "sand": grains.CASES,
    "scrubbing": scrubbing.CASES,
    "sampling": sampling.CASES,
    "motion": motion.CASES,
    "curves": curves.CASES,
    "live": live.CASES,
}
CASES: dict[str, Case] = _SIMULATIONS | {n: c for each in _OTHERS.values() for n, c in each.items()}

_SCENES = [case for scene in SCENES for case in (scene.peer, scene.ours)]
_TENFOLD = [scene.tenfold for scene in SCENES if scene.tenfold]
GROUPS = {
    "scenes": _SCENES,
    "tenfold": _TENFOLD,
    "short_ours": list(short.OURS),
    "short_peers": list(short.PEERS),
    "clothes": list(clothes.CASES),
    "smoke": list(smoke.CASES),
    "crowd": list(crowd.CASES),
    "variants": [case for case in _SIMULATIONS if case not in _SCENES + _TENFOLD],
    **{group: list(cases) for group, cases in _OTHERS.items()},
}
#: Cases whose kernels are compiled for AVX2, which most artists have, even if there is AVX-512.
WITH_AVX2 = set(short.OURS)
USUAL = ("scenes", "tenfold", "scrubbing", "sampling")


def named(names: Iterable[str]) -> list[str]:
    """Expand names of groups and cases into a list of cases, without repeats."""
    return list(dict.fromkeys(case for name in names for case in GROUPS.get(name, [name])))
