"""Hatchling's hook that puts the HTML manual into ProcAnim's own wheel."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ManualHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, str(Path(self.root, "scripts")))
        from tooling import manual

        self._folder = tempfile.TemporaryDirectory()  # It goes when this hook does.
        for name, data in manual.files().items():
            path = Path(self._folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        build_data["force_include"][self._folder.name] = "procanim_addon/manual"
