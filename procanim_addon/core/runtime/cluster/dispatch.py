"""Hands tasks to a cluster's workers, one each, and to another if a worker is lost.

Dask's own placement would give a worker as many as it has threads, and knows nothing of a worker
that cannot see the files.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...base.errors import InputError, ProcAnimError
from ...base.progress import Notifier, Progress, Reporter
from ..child_side import GRACE_SECONDS
from ..tasks import Task, Versions
from .connection import HOST_ADVICE, PRIVATE_FLAGS, Attempt, Connection
from .task_status import BUSY, CRASHED, DONE, LOST, REFUSED, UNFIT, TaskStatus

#: The attempts at one task, in case it kills whatever runs it.
_TRIES = 3
_POLL_SECONDS, _LIST_SECONDS = 0.05, 0.25
#: How long to wait for a first worker, and for another once all are lost.
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 2, 60
#: A lost worker's Blender, and then its solver, take this long to let go of their files.
_RELEASE_SECONDS = 2 * GRACE_SECONDS
_CANCEL_SECONDS = 5


@dataclass(eq=False)
class Ticket:
    """A task that was added to a cluster, with its attempts and in the end its result or error."""

    task: Task
    result: Any = None
    error: ProcAnimError | None = None
    attempt: Attempt | None = None
    not_before: float = 0.0
    notes_sent: int = 0
    #: The workers that were lost, or lost their Blender, while running it.
    failed_on: list[str] = field(default_factory=list)


class Cluster:
    """An `Executor` on Dask workers. With `add` and `wait`, tasks can be added as others end."""

    def __init__(self, connection: Connection, versions: Versions) -> None:
        self._connection, self._versions = connection, versions
        self._tickets: list[Ticket] = []
        #: By worker: why it is left out, and until when it is busy with another client's task.
        self._unfit: dict[str, str] = {}
        self._busy: dict[str, float] = {}
        self._has_lost = False
        deadline = time.monotonic() + _FIRST_WORKER_SECONDS
        self._list_workers()
        while not self._workers:
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {connection.address} has no workers. "
                    f"Start some with `dask worker {connection.address} {PRIVATE_FLAGS}`, "
                    f"{HOST_ADVICE}"
                )
            time.sleep(_LIST_SECONDS)
            self._list_workers()
        self._no_workers_since: float | None = None

    @property
    def size(self) -> int:
        """The number of usable workers, and at least 1."""
        return max(len(self._fit()), 1)

    def run(self, tasks: Sequence[Task], progress: Reporter, notify: Notifier) -> list[Any]:
        tickets = [self.add(task) for task in tasks]
        try:
            while self._tickets:
                if error := self.wait(progress, notify).error:
                    raise error
        finally:
            self.cancel()
        return [ticket.result for ticket in tickets]

    def add(self, task: Task) -> Ticket:
        """Queue a task. It is sent to a worker during `wait`."""
        self._tickets.append(Ticket(task))
        return self._tickets[-1]

    def wait(self, progress: Reporter, notify: Notifier) -> Ticket:
        """Block until a task ends, and return its ticket. Raises if no worker is left."""
        while True:
            if time.monotonic() > self._listed_at + _LIST_SECONDS:
                self._list_workers()
            for ticket in self._tickets:
                if ticket.attempt and self._follow(ticket, ticket.attempt, progress, notify):
                    self._tickets.remove(ticket)
                    return ticket
            self._require_workers(notify)
            self._assign()
            if not any(ticket.attempt for ticket in self._tickets):
                # It is through `progress` that a caller cancels.
                progress(Progress(self._tickets[0].task.name, "waiting", 0, 1))
            time.sleep(_POLL_SECONDS)

    def withdraw_waiting(self) -> list[Ticket]:
        """Remove and return the tickets that no worker is on."""
        waiting = [ticket for ticket in self._tickets if ticket.attempt is None]
        self._tickets = [ticket for ticket in self._tickets if ticket.attempt]
        return waiting

    def cancel(self) -> None:
        """Stop all tasks, and wait until their Blenders have saved their work."""
        tickets, self._tickets = self._tickets, []
        attempts = [ticket.attempt for ticket in tickets if ticket.attempt]
        for attempt in attempts:
            self._connection.cancel(attempt)
        deadline = time.monotonic() + _CANCEL_SECONDS
        while time.monotonic() < deadline and not all(map(self._connection.has_ended, attempts)):
            time.sleep(_POLL_SECONDS)

    def _list_workers(self) -> None:
        self._workers, self._listed_at = self._connection.workers(), time.monotonic()

    def _fit(self) -> list[str]:
        return [worker for worker in self._workers if worker not in self._unfit]

    def _require_workers(self, notify: Notifier) -> None:
        if self._fit():
            self._no_workers_since = None
        elif self._unfit and not self._has_lost:
            worker, why = next(reversed(self._unfit.items()))  # The others have had a note.
            raise InputError(f"No worker can do the work. The one at {worker} {why}")
        elif self._no_workers_since is None:
            self._no_workers_since = time.monotonic()
            notify(f"No worker is left. Waiting {_NEXT_WORKER_SECONDS} seconds for another.")
        elif time.monotonic() > self._no_workers_since + _NEXT_WORKER_SECONDS:
            raise ProcAnimError(
                f"The scheduler at {self._connection.address} has no workers left. "
                "Finished work is kept: start some and resume."
            )

    def _assign(self) -> None:
        """Send waiting tasks to free workers, preferring one on which the task has not failed."""
        now, taken = time.monotonic(), {t.attempt.worker for t in self._tickets if t.attempt}
        free = [w for w in self._fit() if w not in taken and self._busy.get(w, 0) < now]
        for ticket in self._tickets:
            if ticket.attempt is None and ticket.not_before < now:
                untried = set(self._fit()) - set(ticket.failed_on)
                if worker := next((w for w in free if w in untried or not untried), None):
                    free.remove(worker)
                    ticket.attempt = self._connection.send(ticket.task, self._versions, worker)

    def _follow(
        self, ticket: Ticket, attempt: Attempt, progress: Reporter, notify: Notifier
    ) -> bool:
        """Pass on an attempt's notes and progress. Return True if its task is over."""
        status = self._connection.status(attempt)
        if not status.outcome and attempt.worker not in self._workers:
            status.outcome = LOST
        # A task that is done again says the same things again.
        for note in status.notes[ticket.notes_sent :]:
            ticket.notes_sent += 1
            notify(note)
        name = ticket.task.name
        progress(
            Progress(**status.progress) if status.progress else Progress(name, "waiting", 0, 1)
        )
        if not status.outcome:
            return False
        self._connection.cancel(attempt)
        ticket.attempt = None
        return self._conclude(ticket, attempt.worker, status, notify)

    def _conclude(self, ticket: Ticket, worker: str, status: TaskStatus, notify: Notifier) -> bool:
        """Record how an attempt ended. Return True unless its task is to be tried again."""
        if status.outcome == DONE:
            ticket.result = status.result
        elif status.outcome == BUSY:
            self._busy[worker] = time.monotonic() + 1
        elif status.outcome == UNFIT:
            self._unfit[worker] = status.text
            if self._fit() or self._has_lost:
                notify(f"Leaving out the worker at {worker}, which {status.text}")
        elif status.outcome in (LOST, CRASHED):
            self._retry(ticket, worker, status, notify)
        elif status.outcome == REFUSED:
            ticket.error = InputError(status.text)
        else:
            ticket.error = ProcAnimError(f"{status.text} (On the worker at {worker}.)")
        return status.outcome == DONE or ticket.error is not None

    def _retry(self, ticket: Ticket, worker: str, status: TaskStatus, notify: Notifier) -> None:
        name = ticket.task.name
        ticket.failed_on.append(worker)
        ticket.not_before = time.monotonic() + _RELEASE_SECONDS
        self._has_lost |= status.outcome == LOST
        what = f"The worker at {worker} " + (
            "is gone" if status.outcome == LOST else "lost Blender"
        )
        if len(ticket.failed_on) < _TRIES:
            notify(f"{what}. Going on with {name} from where it got to.")
        else:
            ticket.error = ProcAnimError(
                f"{what}, and {name} has now been tried {_TRIES} times. See the workers' logs, "
                f"and whether they have the memory for it. {status.text}".strip()
            )
