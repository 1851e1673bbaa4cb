"""Holds a bake part of the way, so that a test can act on it however fast the machine is."""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.warm_workers import PRELUDE

_SITE = Path(__file__).with_name("held_worker")


class Gate:
    """Stops the workers that know of it, until it is opened or they are told to stop.

    They wait once `frames` frames are finished, or up to two more, as frames are written behind the
    solver. With 0 they wait after their first step, which also holds a solver that has no frames.
    """

    def __init__(self, frames=None):
        self._path = Path(os.environ["BLENDER_USER_RESOURCES"], f"gate-{uuid.uuid4().hex}")
        if frames is not None:
            self.shut(frames)

    def shut(self, frames):
        """Hold the workers that start from now on."""
        self._path.write_text(str(frames))

    def open(self):
        self._path.unlink(missing_ok=True)

    def environment(self, path):
        """Return the variables for a process whose workers it holds, given its PYTHONPATH."""
        return {
            "PROCANIM_TEST_GATE": str(self._path),
            "PYTHONPATH": os.pathsep.join(map(str, [_SITE, *path])),
        }

    @contextmanager
    def holding(self):
        """Make it known to the workers that this process starts meanwhile, warm or cold."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PROCANIM_TEST_GATE", str(self._path))
            patch.setenv(PRELUDE, str(_SITE / "sitecustomize.py"))
            patch.syspath_prepend(_SITE)
            yield self
