"""A `Run` with no process behind it, for testing the two drivers."""

from procanim_addon.core.base.progress import Progress
from procanim_addon.core.runtime.runs import Run


class ScriptedRun(Run):
    """Ends on poll number `polls`, with `error` or the result 42. It adds a note on each poll."""

    interval = 0.0

    def __init__(self, polls=3, error=None):
        self.polls, self.error = polls, error
        self.done, self.stopped, self.notes = 0, False, []

    def poll(self, seconds=0.05):
        if self.cancelled or self.stopped:
            return False
        self.done += 1
        self.notes.append(f"note {self.done}")
        if self.done < self.polls:
            return True
        if self.error:
            raise self.error
        self.result = 42
        return False

    def progress(self):
        return Progress("scripted", "baking", self.done, self.polls)

    def cancel(self):
        self.cancelled = True

    def stop(self):
        self.stopped = True
