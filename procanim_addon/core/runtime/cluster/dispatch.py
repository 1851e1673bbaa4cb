"""Hands errands to a cluster's workers, one each, and to another if a worker is lost.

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
from ..lifeline import GRACE_SECONDS
from ..tasks import Errand, Terms
from .connection import HOST_ADVICE, PRIVATELY, Attempt, Connection
from .news import BUSY, CRASHED, DONE, LOST, REFUSED, UNFIT, News

#: For an errand that kills whatever runs it.
_TRIES = 3
_POLL_SECONDS, _ROLL_SECONDS = 0.05, 0.25
#: How long to wait for a first worker, and for another once all are lost.
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 2, 60
#: A lost worker's Blender, and then its solver, take this long to let go of their files.
_CLEARING_SECONDS = 2 * GRACE_SECONDS
_CANCEL_SECONDS = 5


@dataclass(eq=False)
class Ticket:
    errand: Errand
    result: Any = None
    error: ProcAnimError | None = None
    attempt: Attempt | None = None
    not_before: float = 0.0
    notes_told: int = 0
    #: The workers on which it came to grief.
    mishaps: list[str] = field(default_factory=list)


class Cluster:
    """A `Crew`. With `add` and `wait`, errands can also be added as others finish."""

    def __init__(self, connection: Connection, terms: Terms) -> None:
        self._connection, self._terms = connection, terms
        self._tickets: list[Ticket] = []
        #: Why each of these is left out, and until when each of those is left alone.
        self._unfit: dict[str, str] = {}
        self._busy: dict[str, float] = {}
        self._has_lost = False
        deadline = time.monotonic() + _FIRST_WORKER_SECONDS
        self._call_roll()
        while not self._workers:
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {connection.address} has no workers. "
                    f"Start some with `dask worker {connection.address} {PRIVATELY}`, {HOST_ADVICE}"
                )
            time.sleep(_ROLL_SECONDS)
            self._call_roll()
        self._deserted_at: float | None = None

    @property
    def size(self) -> int:
        return max(len(self._fit()), 1)

    def run(self, errands: Sequence[Errand], progress: Reporter, notify: Notifier) -> list[Any]:
        tickets = [self.add(errand) for errand in errands]
        try:
            while self._tickets:
                if error := self.wait(progress, notify).error:
                    raise error
        finally:
            self.cancel()
        return [ticket.result for ticket in tickets]

    def add(self, errand: Errand) -> Ticket:
        self._tickets.append(Ticket(errand))
        return self._tickets[-1]

    def wait(self, progress: Reporter, notify: Notifier) -> Ticket:
        """The next that ends, with its result or its error. Raises if the cluster gives out."""
        while True:
            if time.monotonic() > self._called_at + _ROLL_SECONDS:
                self._call_roll()
            for ticket in self._tickets:
                if ticket.attempt and self._follow(ticket, ticket.attempt, progress, notify):
                    self._tickets.remove(ticket)
                    return ticket
            self._require_workers(notify)
            self._hand_out()
            if not any(ticket.attempt for ticket in self._tickets):
                # It is through `progress` that a caller cancels.
                progress(Progress(self._tickets[0].errand.name, "waiting", 0, 1))
            time.sleep(_POLL_SECONDS)

    def withdraw_waiting(self) -> list[Ticket]:
        """Take back, and return, those that no worker is on."""
        waiting = [ticket for ticket in self._tickets if ticket.attempt is None]
        self._tickets = [ticket for ticket in self._tickets if ticket.attempt]
        return waiting

    def cancel(self) -> None:
        """Stop them all, and wait until their Blenders have put their work away."""
        tickets, self._tickets = self._tickets, []
        attempts = [ticket.attempt for ticket in tickets if ticket.attempt]
        for attempt in attempts:
            self._connection.cancel(attempt)
        deadline = time.monotonic() + _CANCEL_SECONDS
        while time.monotonic() < deadline and not all(map(self._connection.has_ended, attempts)):
            time.sleep(_POLL_SECONDS)

    def _call_roll(self) -> None:
        self._workers, self._called_at = self._connection.workers(), time.monotonic()

    def _fit(self) -> list[str]:
        return [worker for worker in self._workers if worker not in self._unfit]

    def _require_workers(self, notify: Notifier) -> None:
        if self._fit():
            self._deserted_at = None
        elif self._unfit and not self._has_lost:
            worker, why = next(reversed(self._unfit.items()))  # The others have had a note.
            raise InputError(f"No worker can do the work. The one at {worker} {why}")
        elif self._deserted_at is None:
            self._deserted_at = time.monotonic()
            notify(f"No worker is left. Waiting {_NEXT_WORKER_SECONDS} seconds for another.")
        elif time.monotonic() > self._deserted_at + _NEXT_WORKER_SECONDS:
            raise ProcAnimError(
                f"The scheduler at {self._connection.address} has no workers left. "
                "Finished work is kept: start some and resume."
            )

    def _hand_out(self) -> None:
        now, taken = time.monotonic(), {t.attempt.worker for t in self._tickets if t.attempt}
        free = [w for w in self._fit() if w not in taken and self._busy.get(w, 0) < now]
        for ticket in self._tickets:
            if ticket.attempt is None and ticket.not_before < now:
                untried = set(self._fit()) - set(ticket.mishaps)
                if worker := next((w for w in free if w in untried or not untried), None):
                    free.remove(worker)
                    ticket.attempt = self._connection.send(ticket.errand, self._terms, worker)

    def _follow(
        self, ticket: Ticket, attempt: Attempt, progress: Reporter, notify: Notifier
    ) -> bool:
        """Pass on its news. True if it is over."""
        news = self._connection.news(attempt)
        if not news.outcome and attempt.worker not in self._workers:
            news.outcome = LOST
        # An errand that is done again says the same things again.
        for note in news.notes[ticket.notes_told :]:
            ticket.notes_told += 1
            notify(note)
        name = ticket.errand.name
        progress(Progress(**news.progress) if news.progress else Progress(name, "waiting", 0, 1))
        if not news.outcome:
            return False
        self._connection.cancel(attempt)
        ticket.attempt = None
        return self._conclude(ticket, attempt.worker, news, notify)

    def _conclude(self, ticket: Ticket, worker: str, news: News, notify: Notifier) -> bool:
        if news.outcome == DONE:
            ticket.result = news.result
        elif news.outcome == BUSY:
            self._busy[worker] = time.monotonic() + 1
        elif news.outcome == UNFIT:
            self._unfit[worker] = news.text
            if self._fit() or self._has_lost:
                notify(f"Leaving out the worker at {worker}, which {news.text}")
        elif news.outcome in (LOST, CRASHED):
            self._retry(ticket, worker, news, notify)
        elif news.outcome == REFUSED:
            ticket.error = InputError(news.text)
        else:
            ticket.error = ProcAnimError(f"{news.text} (On the worker at {worker}.)")
        return news.outcome == DONE or ticket.error is not None

    def _retry(self, ticket: Ticket, worker: str, news: News, notify: Notifier) -> None:
        name = ticket.errand.name
        ticket.mishaps.append(worker)
        ticket.not_before = time.monotonic() + _CLEARING_SECONDS
        self._has_lost |= news.outcome == LOST
        what = f"The worker at {worker} " + ("is gone" if news.outcome == LOST else "lost Blender")
        if len(ticket.mishaps) < _TRIES:
            notify(f"{what}. Going on with {name} from where it got to.")
        else:
            ticket.error = ProcAnimError(
                f"{what}, and {name} has now been tried {_TRIES} times. See the workers' logs, "
                f"and whether they have the memory for it. {news.text}".strip()
            )
