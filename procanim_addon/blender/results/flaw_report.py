"""Says on which frames a deformed mesh is left with crossings or great stretch."""

from __future__ import annotations

from ...core.cache.flaws import CROSSED, STRETCHED
from ...core.cache.manifest import Manifest

#: The most ranges of frames that a sentence lists.
_MAX_RANGES = 6

_FAULTS = {
    CROSSED: "It crosses itself or another object",
    STRETCHED: "It is stretched far more than its material explains",
}
_FIXES = {
    CROSSED: "Give it room there: move apart what pinches it, or unpin what is pulled through.",
    STRETCHED: "Free it there: move what it is caught on, or unpin what pulls it apart.",
}


def sentences(manifest: Manifest) -> list[str]:
    """Return a message for each kind of flaw that the finished frames have."""
    messages = []
    for name, fault in _FAULTS.items():
        if entry := manifest.flaws.get(name):
            frame, count = entry["worst"]
            worst = f"{count:,} {'vertex' if count == 1 else 'vertices'}"
            if entry["frames"] != [[frame, frame]]:
                worst = f"at worst {worst}, on frame {frame}"
            where = "To see where, set Draw to Flaws under Look."
            fix = _FIXES[name]
            if manifest.settings.get("substeps"):
                fix = f"Set Substeps to 0 (automatic). Or {fix[0].lower()}{fix[1:]}"
            messages.append(f"{fault} on {_listed(entry['frames'])} ({worst}). {where} {fix}")
    return messages


def _listed(ranges: list[list[int]]) -> str:
    parts = [str(first) if first == last else f"{first} to {last}" for first, last in ranges]
    if len(ranges) > _MAX_RANGES:
        more = sum(last - first + 1 for first, last in ranges[_MAX_RANGES - 1 :])
        parts[_MAX_RANGES - 1 :] = [f"{more} more up to {ranges[-1][1]}"]
    noun = "frame" if ranges[0][0] == ranges[-1][1] else "frames"
    return f"{noun} {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}"
