"""Repeats a loop's time samples over the scene's frames, so that other programs play it on too.

The file stores equal values once, so this adds little to its size.
"""

from __future__ import annotations

from typing import Any

from ...core.cache.manifest import Manifest
from .library import pxr


def repeat(stage: Any, root: Any, manifest: Manifest, first: int, last: int) -> None:
    """Give all that is animated under the path `root` its samples from `first` to `last`."""
    start, period, layer = manifest.frame_start, manifest.period, stage.GetRootLayer()
    if not period or (start <= first and last <= manifest.frame_end):
        return
    stage.SetStartTimeCode(min(first, start))
    stage.SetEndTimeCode(max(last, manifest.frame_end))
    laps = range((first - 1 - start) // period, (last + 1 - start) // period + 1)
    for prim in pxr.Usd.PrimRange.AllPrims(stage.GetPrimAtPath(root)):
        for path in (attribute.GetPath() for attribute in prim.GetAuthoredAttributes()):
            times = [t for t in layer.ListTimeSamplesForPath(path) if start <= t < start + period]
            for time in times:
                value = layer.QueryTimeSample(path, time)
                for lap in filter(None, laps):
                    layer.SetTimeSample(path, time + lap * period, value)
    layer.Save()
