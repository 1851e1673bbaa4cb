"""Bakes several simulations: each after those that it reads, and independent ones side by side.

No solver keeps every core busy all the time, so two that share the cores end sooner than two in
turn. `baking.py` divides the threads among them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeAlias

import bpy
from bpy.types import Object

from ...core.base import resources
from ...core.base.errors import ProcAnimError
from ...core.base.progress import Notifier, Progress, Reporter
from ...core.runtime.runs import Run, run_to_end
from ..scene import simulation
from . import baking, graph, groups, memo
from .baking import BakeRun

#: Asked when a simulation's turn comes, since its source's new bake may put it out of date. Returns
#: the frames to bake and whether to resume, or None if it needs no bake.
Plan: TypeAlias = Callable[[Object], tuple[tuple[int, int] | None, bool] | None]

#: Blender's one thread samples for them all.
MAX_AT_ONCE = 8
#: Bakes that are shorter than this end sooner in turn, in one warm worker, than by starting more.
_WORTH_A_WORKER_SECONDS = 0.5


class Turns:
    """Decides which waiting simulation may begin beside the bakes that are running."""

    def __init__(self) -> None:
        self._refused_beside: set[BakeRun] = set()
        self._fruitless: object = None

    def next(self, waiting: Sequence[Object], running: Sequence[BakeRun]) -> Object | None:
        """Return the first whose turn has come. With nothing running, there always is one."""
        if not waiting or (running and not self._has_room(running)):
            return None
        # Until one of a kind has stepped, another might compile the same kernels.
        stepping = (run for run in running if run.progress().phase not in ("starting", "compiling"))
        unready = {run.kind for run in running} - {run.kind for run in stepping}
        situation = [obj.session_uid for obj in waiting], list(running), unready
        if situation == self._fruitless:  # Walking the graph on every poll would cost too much.
            return None
        with memo.unchanging():
            free = _independent(waiting, running)
            found = next((obj for obj in free if obj.procanim.kind not in unready), None)
        self._fruitless = situation if running and not found else None
        return found or (None if running else waiting[0])  # Which is then refused, as a cycle.

    def hold(self, running: Sequence[BakeRun]) -> None:
        """Begin nothing until one of these has ended, because a bake was refused beside them.

        It may fit then. If it is refused with nothing running, the refusal stands.
        """
        self._refused_beside = set(running)

    def _has_room(self, running: Sequence[BakeRun]) -> bool:
        if not self._refused_beside <= set(running):
            self._refused_beside = set()
        return (
            not self._refused_beside
            and not any(run.sampling for run in running)
            and max(run.age for run in running) >= _WORTH_A_WORKER_SECONDS
            and len(running) < min(resources.threads(), MAX_AT_ONCE)
        )


def _independent(waiting: Sequence[Object], running: Sequence[BakeRun]) -> Iterator[Object]:
    """Yield those that read no bake which is yet to be made, and that no running bake reads."""
    found = (simulation.by_uid(bpy.data.objects, uid) for run in running for uid in run.uids)
    under_way = set(filter(simulation.is_simulation, found))
    unmade, in_use = under_way.union(waiting), under_way.union(*map(graph.upstream, under_way))
    is_alone = len(waiting) == 1 and not running
    for obj in waiting:
        if is_alone or not (graph.upstream(obj) & unmade or obj in in_use):
            yield obj


class _Batch(Run):
    """The bakes of a script or a command.

    After a failure nothing more is begun, but the bakes under way finish before it is raised.
    """

    uses_open_file = True

    def __init__(self, targets: Sequence[Object], plan: Plan, notify: Notifier) -> None:
        self._waiting, self._plan, self._notify = list(targets), plan, notify
        self._turns = Turns()
        self._members: dict[BakeRun, list[Object]] = {}
        self._running: list[BakeRun] = []
        #: Those that ended in the last poll. They report their progress once more.
        self._ended: list[BakeRun] = []
        self._failure: ProcAnimError | None = None

    def poll(self, seconds: float = 0.05) -> bool:
        while self._ended:
            run = self._ended.pop(0)
            baking.tell_remarks([] if run.cancelled else self._members[run], self._notify)
        earlier = self._running.copy()
        self._begin_next()
        for run in self._running.copy():
            try:
                if not run.poll(seconds / len(self._running), unedited=run not in earlier):
                    self._running.remove(run)
                    self._ended.append(run)
            except ProcAnimError as error:
                self._running.remove(run)
                self._fail(error)
        if self._failure and not (self._running or self._ended):
            raise self._failure
        return bool(self._waiting or self._running or self._ended)

    def _begin_next(self) -> None:
        while first := self._turns.next(self._waiting, self._running):
            with memo.unchanging():
                group = groups.members(first)
            plans = ((obj, self._plan(obj)) for obj in self._waiting if obj in group)
            try:
                due = next(((obj, *work) for obj, work in plans if work), None)
                run = BakeRun(*due, beside=self._running) if due else None
            except ProcAnimError:
                if not self._running:
                    raise
                self._turns.hold(self._running)
                return
            self._waiting = [obj for obj in self._waiting if obj not in group]
            if due and run:
                self._running.append(run)
                self._members[run] = groups.members(due[0])
                baking.tell_notices(self._members[run], self._notify)
                return

    def _fail(self, error: ProcAnimError) -> None:
        self._waiting.clear()
        if self._running:
            self._notify(f"{error} Letting the bakes under way finish.")
        elif self._failure:
            self._notify(str(error))
        self._failure = self._failure or error

    @property
    def ready(self) -> bool:
        return bool(self._ended) or not self._running or any(run.ready for run in self._running)

    def progress(self) -> Progress:
        return next(iter(self.all_progress()), Progress("Bake All", "waiting", 0, 1))

    def all_progress(self) -> list[Progress]:
        return [run.progress() for run in (*self._ended, *self._running)]

    def cancel(self) -> None:
        self.cancelled = True
        self._waiting.clear()
        for run in self._running:
            run.cancel()

    def stop(self) -> None:
        self.cancel()  # All first, so that they save their checkpoints at the same time.
        with ExitStack() as cleanup:
            for run in self._running:
                cleanup.callback(run.stop)


def bake(targets: Sequence[Object], plan: Plan, progress: Reporter, notify: Notifier) -> None:
    """Bake simulations, each with all that it is solved with, and block."""
    run_to_end(_Batch(targets, plan, notify), progress)
