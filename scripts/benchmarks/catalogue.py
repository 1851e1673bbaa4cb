"""Every case by name, and the groups that are run together."""

from __future__ import annotations

from collections.abc import Iterable

from . import (
    clothes,
    crowd,
    curves,
    emitter,
    first_click,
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
from .measures import Case, Figures
from .scenes import LONG, PROJECTED, TENFOLD
from .work import projection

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
    "first_click": first_click.CASES,
}
CASES: dict[str, Case] = _SIMULATIONS | {n: c for each in _OTHERS.values() for n, c in each.items()}
_CORES = {case: projection.case(CASES[baked]) for case, (_, baked) in PROJECTED.items()}
CASES |= _CORES

_SCENES = [case for scene in LONG for case in (scene.peer, scene.ours)]
_TENFOLD = [case for _, case, _ in TENFOLD]
GROUPS = {
    "scenes": _SCENES,
    "tenfold": _TENFOLD,
    "cores": list(_CORES),
    "short_ours": list(short.OURS),
    "short_peers": list(short.PEERS),
    "clothes": list(clothes.CASES),
    "smoke": list(smoke.CASES),
    "crowd": list(crowd.CASES),
    "variants": [case for case in _SIMULATIONS if case not in _SCENES + _TENFOLD],
    **{group: list(cases) for group, cases in _OTHERS.items()},
}
#: Cases whose kernels are compiled for AVX2, which most artists have, even if there is AVX-512.
WITH_AVX2 = {*short.OURS, *short.PEERS, *_CORES}
USUAL = ("short",)


def is_peer(case: str) -> bool:
    return case.startswith(("blender_", "liggghts", "pyrvo"))


def comparisons(results: dict[str, Figures]) -> list[str]:
    """Return the lines in which each subject compares its cases."""
    kinds = flock, emitter, grains, springs, clothes, gas, smoke, crowd
    subjects = *kinds, motion, curves, live, sampling
    return [line for subject in subjects for line in subject.comparisons(results)]


def named(names: Iterable[str]) -> list[str]:
    """Expand names of groups and cases into a list of cases, without repeats."""
    return list(dict.fromkeys(case for name in names for case in GROUPS.get(name, [name])))
