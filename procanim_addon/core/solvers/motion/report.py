"""What a bake of character motion tells the artist. It is stored as JSON."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field

from ...base.settings import Values


@dataclass(frozen=True)
class Outcome:
    """How near the motion came to one thing that was asked of it."""

    name: str
    kind: str  # A constraint's kind, or "path", "path_end", "length", "speed" or "demand".
    error: float
    unit: str  # m, m/s, rad, frames, "share" of a demand's frames, or "" if it was not tried.
    met: bool
    advice: str = ""  # If it is not met: why, and what to change.

    def __str__(self) -> str:
        amounts = {
            "m": f": {self.error:.2f} m off",
            "m/s": f": {self.error:.2f} m/s off",
            "rad": f": {math.degrees(self.error):.0f}° off",
            "frames": f": {self.error:.0f} frames short",
            "share": f": it holds on {1 - self.error:.0%} of its frames",
            "": "",
        }
        if self.met:
            return f"{self.name}{amounts[self.unit]}"
        return f"{self.name} is not met{amounts[self.unit]}. {self.advice}".strip()


@dataclass(frozen=True)
class Bridge:
    """A transition over the tolerance, which joins gaits or clips that would else be dropped."""

    source: str
    source_frame: int
    target: str
    target_frame: int
    distance: float  # m, RMS.


@dataclass(frozen=True)
class Verdict:
    """The plausibility classifier's result for one transplant."""

    name: str
    accepted: bool
    score: float  # Over 0 looks like captured motion.


@dataclass
class Report:
    """The outcomes of a bake, the clips that it left out, and its graph's size."""

    outcomes: list[Outcome] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # By clip, a sentence on why.
    #: By clip, what it was taken for and why, as a `sorting.Verdict`.
    sorted: dict[str, list[str]] = field(default_factory=dict)
    #: The speeds, in m/s, of the clips that could carry the character but play only on request.
    spare: dict[str, float] = field(default_factory=dict)
    bridges: list[Bridge] = field(default_factory=list)
    transplants: list[Verdict] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    clips: list[str] = field(default_factory=list)  # With the mirrored and transplanted ones.
    frames: int = 0  # Of all those clips.
    frames_kept: int = 0
    transitions: int = 0
    graph_cached: bool = False  # The graph was that of an earlier bake.

    @property
    def unmet(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.met]

    def plain(self) -> Values:
        return asdict(self)

    @staticmethod
    def of(plain: Values) -> Report:
        rows = {"outcomes": Outcome, "bridges": Bridge, "transplants": Verdict}
        built: Values = {key: [rows[key](**row) for row in plain[key]] for key in rows}
        return Report(**(plain | built))
