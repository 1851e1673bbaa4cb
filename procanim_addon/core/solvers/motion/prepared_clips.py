"""From the artist's clips to the corpus: grounded, annotated, looped, mirrored and transplanted."""

from __future__ import annotations

from ...base.errors import InputError
from ...base.settings import Values
from .clips import Clip
from .graphs import preparation
from .graphs.corpus import Corpus
from .graphs.graph import half_blend
from .graphs.mirror import mirrored
from .report import Report
from .request import Brief
from .words.annotations import annotate
from .words.demands import Demand
from .words.transplants import transplanted


def guess(brief: Brief, fps: float) -> tuple[list[Clip], list[str]]:
    """The clips with their words, marked and guessed, and any notices."""
    clips = [preparation.grounded(brief.skeleton, clip, fps) for clip in brief.clips]
    return annotate(brief.skeleton, clips, brief.marks, fps)


def gather(
    brief: Brief, settings: Values, demands: list[Demand], fps: float, report: Report
) -> Corpus:
    skeleton, half = brief.skeleton, half_blend(settings, fps)
    annotated, notices = guess(brief, fps)
    clips, shortest = [], 3 * half + 1  # Half a blend, and then the frames that must follow one.
    for captured in annotated:
        clip = preparation.looped(skeleton, preparation.trimmed(skeleton, captured), 3 * half)
        if len(clip) >= shortest:
            clips.append(clip)
        else:
            report.left_out[clip.name] = (
                f"It has {len(clip)} frame{'s' * (len(clip) != 1)}, and a transition needs "
                f"{shortest}. Use a longer clip, or shorten Blend."
            )
    if not clips:
        reasons = " ".join(f"'{name}': {why}" for name, why in list(report.left_out.items())[:3])
        raise InputError(f"it has no clip to use. {reasons or 'Import clips first.'}")
    if settings["mirror"]:
        clips += [mirrored(skeleton, clip) for clip in clips]
    asked = []
    for transplant in brief.transplants:
        if short := sorted({transplant.base, transplant.donor} & report.left_out.keys()):
            notices.append(
                f"The transplant of '{transplant.donor}' onto '{transplant.base}' is not made, "
                f"since '{short[0]}' is left out. {report.left_out[short[0]]}"
            )
        else:
            asked.append(transplant)
    wishes = demands if settings["transplant"] else []
    grafts, report.transplants, more = transplanted(skeleton, clips, asked, wishes, fps)
    report.notices += notices + more
    return Corpus.of(skeleton, clips + grafts, fps)
