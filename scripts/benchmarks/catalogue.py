"""Every case by name, and the groups that are run together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from . import (
    crowd,
    curves,
    emitter,
    first_click,
    flock,
    gas,
    live,
    motion,
    sampling,
    scenes,
    scrubbing,
    side_by_side,
    smoke,
)
from .measures import Case
from .scenes import SHORT, Comparison, Shot
from .work import projection

_STREAMS = Shot("Crowd, two streams", 96, crowd.streams)
_PARTS: dict[str, Case] = {
    "step": flock.step,
    "step_dense": partial(flock.step, density=100),
    "step_straggler": partial(flock.step, straggler=True),
    "emitter_steady": emitter.steady,
    "plume_in_large_box": replace(SHORT["plume"], run=partial(smoke.bake, scene="plume", box=4)),
    "crowd_streams": _STREAMS,
    "peer_streams": replace(_STREAMS, run=crowd.rvo),
    "snowdrift": Shot("The `snowdrift` preset", 48, partial(gas.demo, preset="snowdrift")),
}
_OTHERS: dict[str, dict[str, Case]] = {
    "live": live.CASES,
    "scrubbing": scrubbing.CASES,
    "motion": motion.CASES,
    "sampling": sampling.CASES,
    "curves": curves.CASES,
    "parts": _PARTS,
}
CASES: dict[str, Case] = {
    **SHORT,
    **{scene.peer: replace(SHORT[scene.ours], run=scene.run_peer) for scene in scenes.PEERED},
    "explosion_pace": replace(SHORT["short_explosion"], run=gas.pace),
    **first_click.CASES,
    **{case: partial(projection.projected, shot) for case, shot in scenes.PROJECTED.items()},
    **{case: partial(projection.checked, shot) for case, shot in scenes.CHECKED.items()},
    "side_by_side": Shot("Side by side", 96, side_by_side.compare),
    **scenes.LARGE,
    **scenes.TENTHS,
    **{name: case for cases in _OTHERS.values() for name, case in cases.items()},
}
#: The cases of other solvers than ours. Each of their runs needs a new process.
PEERS = {case for case in CASES if case.startswith("peer_")}


def _both_sides(compared: Iterable[Comparison]) -> list[str]:
    return [case for scene in compared for case in (scene.ours, scene.peer)]


#: In the order of a whole run, which has the most telling figures first. Cases whose times are
#: compared are next to each other, as the machine's speed drifts.
GROUPS = {
    "reference": [*_both_sides(scenes.REFERENCE), "explosion_pace"],
    "first_click": list(first_click.CASES),
    "cores": [*scenes.PROJECTED, *scenes.CHECKED, "side_by_side"],
    "further": _both_sides(scenes.FURTHER),
    "sizes": [
        name for case in scenes.TIMED_ONCE for name in (scenes.LARGE[case].tenth, case) if name
    ],
    **{group: list(cases) for group, cases in _OTHERS.items()},
}
USUAL = ("reference",)


def named(names: Iterable[str]) -> list[str]:
    """Expand names of groups and cases into a list of cases, without repeats."""
    return list(dict.fromkeys(case for name in names for case in GROUPS.get(name, [name])))
