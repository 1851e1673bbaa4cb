"""Prepares the artist's clips: grounded, annotated, looped, mirrored and transplanted."""

from __future__ import annotations

from ...base.errors import InputError
from ...base.settings import Values
from ...characters import preparation
from ...characters.clips import Clip
from ...characters.mirror import mirrored
from ...characters.words.annotations import annotate
from ...characters.words.demands import Demand
from .graphs.corpus import Corpus
from .graphs.graph import half_blend
from .report import Report
from .request import MotionRequest
from .transplanting.transplants import transplanted


def annotate_clips(request: MotionRequest, fps: float) -> tuple[list[Clip], list[str]]:
    """Return the grounded clips with their words, marked and guessed, and any notices."""
    clips = [preparation.grounded(request.skeleton, clip, fps) for clip in request.clips]
    return annotate(request.skeleton, clips, request.marks, fps)


def prepare_corpus(
    request: MotionRequest, settings: Values, demands: list[Demand], fps: float, report: Report
) -> Corpus:
    """Return the corpus of all usable clips. What is left out goes into `report`."""
    skeleton, half = request.skeleton, half_blend(settings, fps)
    annotated, notices = annotate_clips(request, fps)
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
    for transplant in request.transplants:
        if short := sorted({transplant.base, transplant.donor} & report.left_out.keys()):
            notices.append(
                f"The transplant of '{transplant.donor}' onto '{transplant.base}' is not made, "
                f"since '{short[0]}' is left out. {report.left_out[short[0]]}"
            )
        else:
            asked.append(transplant)
    to_supply = demands if settings["transplant"] else []
    grafts, report.transplants, more = transplanted(skeleton, clips, asked, to_supply, fps)
    report.notices += notices + more
    return Corpus.of(skeleton, clips + grafts, fps)
