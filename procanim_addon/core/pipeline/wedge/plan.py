"""What a wedge is to make, in plain values that can go to another Blender."""

from __future__ import annotations

import hashlib
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from ...base.settings import Values
from .record import VARIANTS, Variant
from .values import short_names


@dataclass(frozen=True)
class Plan:
    """The settings to vary, the frames to render and the folder to write."""

    folder: str
    source: str  # Empty if that is unsaved.
    #: By NAME.setting: the values to try, their labels, and the values that all variants get.
    vary: dict[str, list]
    labels: dict[str, list[str]]
    settings: Values
    frame_start: int
    frame_end: int
    quality: str
    width: int
    height: int

    @property
    def frames(self) -> range:
        return range(self.frame_start, self.frame_end + 1)

    @property
    def variants_folder(self) -> Path:
        return Path(self.folder, VARIANTS)

    @property
    def base(self) -> Path:
        """The file that all variants start from, with the bakes that they share."""
        return self.variants_folder / "base" / "base.blend"

    def variants(self) -> list[Variant]:
        """Return every combination of values, with the last setting changing fastest."""
        found = []
        choices = itertools.product(*(range(len(values)) for values in self.vary.values()))
        for number, choice in enumerate(choices, start=1):
            picks = list(zip(self.vary, choice, strict=True))
            values = {target: self.vary[target][index] for target, index in picks}
            labels = {target: self.labels[target][index] for target, index in picks}
            blend = self.variants_folder / _folder_name(values, labels) / "variant.blend"
            found.append(Variant(number, values, labels, blend))
        return found


def _folder_name(values: Values, labels: dict[str, str]) -> str:
    """Name a variant's folder by its values, so that it is found again when values are added."""
    names = short_names(list(labels))
    words = "_".join(f"{names[target]}_{labels[target]}" for target in sorted(labels))
    token = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', words)[:40].strip('._')}-{token}"
