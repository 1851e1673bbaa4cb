"""Work that is done in a second Blender, so that the first one's file and window stay as they are.

It needs no bpy, so a cluster's worker can start an errand too. `task_child.py` is the other end.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..base.errors import InputError, ProcAnimError
from ..base.files import read_bytes
from ..base.progress import Progress
from .child import Child

#: The files by which an errand and its parent talk.
ERRAND, PROGRESS, NOTES, RESULT = "errand.json", "progress.json", "notes.jsonl", "result.json"
TERMS = "terms.json"
#: The child's exit codes for bad input, and for `Unfit`.
REFUSED, UNFIT = 2, 3


class Unfit(ProcAnimError):
    """This machine cannot do an errand that another might. The text follows "The worker"."""


class Crashed(ProcAnimError):
    """The second Blender ended without saying why."""

    def __init__(self, message: str, how: str = "") -> None:
        super().__init__(message)
        self.how = how


@dataclass(frozen=True)
class Terms:
    """What a Blender on another machine must have, for its results to be those of this one."""

    code: str  # `release.digest`
    blender: str  # As "4.5".


@dataclass(frozen=True)
class Errand:
    #: "module:function", from the top of the add-on. It is called with `progress`, `notify` and
    #: the arguments, with the add-on registered, and returns plain values.
    task: str
    name: str  # For messages.
    arguments: dict[str, Any] = field(default_factory=dict)  # Plain values.
    blend: str = ""  # Opened first. With none, the file is empty.
    scene: str = ""
    trusted: bool = False  # Whether the file's own Python runs.
    #: Files that a cluster's worker must see, besides `blend`: one in each folder that it writes.
    shared: Sequence[str] = ()
    #: `blend` is a scratch copy for this errand alone, which it deletes if its parent dies.
    owns_blend: bool = False
    #: It is one that several share, which a cluster's worker deletes if they are called off.
    shares_blend: bool = False


class ErrandRun:
    """Polled like a `BakeRun`. `blender` is the program; without it, this Python's bpy is used."""

    def __init__(
        self,
        errand: Errand,
        blender: str = "",
        terms: Terms | None = None,
        temporary_folder: str | None = None,
    ) -> None:
        self.errand, self.cancelled = errand, False
        self.result: Any = None
        self._notes_read = 0
        self._temporary = tempfile.TemporaryDirectory(
            "", "procanim-errand-", temporary_folder, ignore_cleanup_errors=True
        )
        self._folder = Path(self._temporary.name)
        (self._folder / ERRAND).write_text(json.dumps(asdict(errand)))
        if terms:
            (self._folder / TERMS).write_text(json.dumps(asdict(terms)))
        script = str(Path(__file__).parents[2] / "task_child.py")
        if blender:
            command = [blender, "--background", "--python-exit-code", "1", "--python", script, "--"]
        else:
            command = [sys.executable, "-P", script]
        self._child = Child([*command, str(self._folder)])

    def progress(self) -> Progress:
        """Of one task, and the same one while it lasts."""
        return min(self.tasks(), key=lambda each: (each.done == each.total, each.name))

    def tasks(self) -> list[Progress]:
        """There are several if the errand has itself hired a cluster."""
        try:
            return [Progress(**each) for each in json.loads(read_bytes(self._folder / PROGRESS))]
        except (OSError, ValueError):
            return [Progress(self.errand.name, "preparing", 0, 1)]

    def notes(self) -> list[str]:
        """What it has had to say since this was last asked."""
        try:
            lines = (self._folder / NOTES).read_bytes().split(b"\n")[:-1]
        except OSError:
            return []
        new, self._notes_read = lines[self._notes_read :], len(lines)
        return list(map(json.loads, new))

    def poll(self) -> bool:
        """True while it runs. Then `result` is set, or this raises; either way, call `stop`."""
        if self._child.running():
            return True
        if (self._folder / RESULT).exists():
            self.result = json.loads(read_bytes(self._folder / RESULT))
        elif not self.cancelled:
            reported, text = self._child.failure()
            if not reported:
                message = f"Blender stopped while working on {self.errand.name} ({text})."
                raise Crashed(f"{message} Try again.", text)
            errors = {REFUSED: InputError, UNFIT: Unfit}
            raise errors.get(self._child.process.returncode, ProcAnimError)(text)
        return False

    def cancel(self) -> None:
        """Polling on sees it out within a second."""
        self.cancelled = True
        self._child.ask_to_stop()

    def stop(self) -> None:
        self._child.close()
        self._temporary.cleanup()
