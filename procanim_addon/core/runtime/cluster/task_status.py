"""The status that a worker publishes for a task, now and then and at its end."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

#: The topic of our Dask events. There is only one, since a scheduler never forgets a topic.
TOPIC = "procanim"

#: The task is over.
DONE, REFUSED, FAILED = "done", "refused", "failed"
#: It is to be tried again. The worker has another's task, can never do this one, lost its
#: Blender, or is itself gone.
BUSY, UNFIT, CRASHED, LOST = "busy", "unfit", "crashed", "lost"


@dataclass
class TaskStatus:
    """The whole state of a task, so that it does not matter if some updates are missed."""

    key: str
    outcome: str = ""  # Empty while it runs.
    text: str = ""
    result: Any = None
    progress: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
