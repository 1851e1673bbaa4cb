"""A crew for a Blender whose own file does not matter, which saves starting another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....core.base.progress import Notifier, Reporter
from ....core.runtime.tasks import Errand
from ...bake.blends import start_empty
from ...bake.executor import perform


class InPlace:
    def run(self, errands: Sequence[Errand], progress: Reporter, notify: Notifier) -> list[Any]:
        results = []
        for errand in errands:
            start_empty()
            results.append(perform(errand, progress, notify))
        return results
