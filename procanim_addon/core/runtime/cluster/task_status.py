"""What a worker tells of a task, now and then and at its end."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

#: Of Dask's events. One for all, since a scheduler never forgets a topic.
TOPIC = "procanim"

#: The task is over.
DONE, REFUSED, FAILED = "done", "refused", "failed"
#: It is to be tried again. The worker has another's task, can never do this one, lost its
#: Blender, or is itself gone.
BUSY, UNFIT, CRASHED, LOST = "busy", "unfit", "crashed", "lost"


@dataclass
class TaskStatus:
    """Each one is complete in itself, so it does not matter if some are missed."""

    key: str
    outcome: str = ""  # Empty while it runs.
    text: str = ""
    result: Any = None
    progress: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
