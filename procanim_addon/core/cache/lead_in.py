"""What a looping bake keeps of its lead-in, for the solver to steer back onto at the end.

It is a file for each frame in the bake's folder, so memory does not grow with the frames. The files
last as long as the checkpoint: through Cancel and Save As, and until the bake is complete.
"""

from __future__ import annotations

import zipfile

from ..base.errors import ProcAnimError
from ..base.files import load_arrays, save_arrays
from ..base.job import Arrays, Job
from .bake_folder import Bake


class LeadIn:
    """Arrays by frame. `job` is the whole job, as loaded from a bake's folder, and no member's."""

    def __init__(self, job: Job) -> None:
        self._bake = Bake(job.folder.parent)

    def keep(self, frame: int, arrays: Arrays) -> None:
        """Write a frame's arrays. After Resume the same may be written again."""
        save_arrays(self._bake.lead_in_path(frame), arrays)

    def recall(self, frame: int) -> Arrays:
        path = self._bake.lead_in_path(frame)
        try:
            return load_arrays(path)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            path.unlink(missing_ok=True)  # Resume then starts over, and makes it again.
            raise ProcAnimError(f"{path}, which closes its loop, is missing or damaged.") from None
