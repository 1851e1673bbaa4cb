"""Prepares the artist's clips: grounded, annotated, cast, looped, mirrored and transplanted."""

from __future__ import annotations

from ...base.errors import InputError
from ...base.settings import Values
from ...characters import locomotion, pacing, preparation, sorting
from ...characters.clips import Clip
from ...characters.locomotion import Gait, Locomotion
from ...characters.mirror import mirrored
from ...characters.skeleton import Skeleton
from ...characters.sorting import GAIT, OTHER, Movement
from ...characters.words.annotations import annotate
from ...characters.words.demands import Demand
from . import casting
from .graphs.corpus import Corpus
from .graphs.graph import half_blend
from .report import Report
from .request import MotionRequest
from .transplanting.transplants import transplanted


def annotate_clips(
    request: MotionRequest, fps: float, wanted: bool = True
) -> tuple[list[Clip], list[str]]:
    """Return the grounded clips with their words, marked and guessed, and any notices."""
    clips = [preparation.grounded(request.skeleton, clip, fps) for clip in request.clips]
    return annotate(request.skeleton, clips, request.marks, fps, wanted)


def prepare_corpus(
    request: MotionRequest,
    settings: Values,
    demands: list[Demand],
    fps: float,
    report: Report,
    pace: float = 0.0,
) -> Corpus:
    """Return the corpus of all usable clips. What is left out goes into `report`.

    `pace` is the mean speed that is asked for, in m/s, or 0 if that is left free.
    """
    skeleton, half = request.skeleton, half_blend(settings, fps)
    # Guessing words imports scikit-learn, which takes longer than all the rest of a plain bake.
    annotated, notices = annotate_clips(request, fps, wanted=bool(demands or request.transplants))
    movements = [Movement(skeleton, preparation.trimmed(skeleton, c), fps) for c in annotated]
    found = locomotion.among(movements)
    verdicts = found.verdicts
    if not settings["locomotion_only"]:
        verdicts = sorting.all_free(verdicts, found.clips)
    report.spare = {
        m.clip.name: m.speed * skeleton.size
        for m in movements
        if verdicts[m.clip.name].kind == OTHER and not m.fault and m.goes_ahead
    }
    report.sorted = {name: list(verdict) for name, verdict in verdicts.items()}
    clips, shortest = [], 3 * half + 1  # Half a blend, and then the frames that must follow one.
    chosen = casting.cast(request, found.clips, verdicts, demands)
    if found.clips and not chosen:
        raise InputError("all its clips are On Request. Set the Role of a walk to Auto.")
    for captured in chosen:
        clip = preparation.looped(skeleton, captured, 3 * half, fps)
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
    if settings["bridge_tolerance"]:
        made = _other_paces(skeleton, movements, found, pace)
        clips += [preparation.unrolled(gait.cycle, 3 * half, fps) for gait in made]
    notices += _slow_motion(movements) + casting.notices(request, found.clips, chosen)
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


def _other_paces(
    skeleton: Skeleton, movements: list[Movement], found: Locomotion, pace: float
) -> list[Gait]:
    """Return gaits for the speeds that the clips lack.

    Captured takes speed up and slow down by themselves, while each cycle has one speed.
    """
    if all(m.is_cycle for m in movements if found.verdicts[m.clip.name].kind == GAIT):
        return pacing.between(skeleton, found.gaits) + pacing.beyond(skeleton, found.gaits, pace)
    return pacing.between(skeleton, found.gaits) if pacing.far_apart(found.gaits) else []


def _slow_motion(movements: list[Movement]) -> list[str]:
    """Return a notice if the only clips that travel do so too slowly to be seen as a walk."""
    creeping = [m.clip.name for m in movements if m.creeps]
    if not creeping or not all(m.fault for m in movements):
        return []
    return [
        f"The clip '{creeping[0]}' is too slow to be a walk. If its file has a higher frame rate "
        "than the scene, bring it in with Import Clips, which keeps its true speed."
    ]
