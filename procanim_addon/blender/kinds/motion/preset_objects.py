"""What a motion preset adds to an armature that lacks it: bones, clips, a body and a path."""

from __future__ import annotations

from collections import Counter

import bpy
import numpy as np

from ....core.base.errors import InputError, about
from ....core.base.settings import Values
from ....core.characters.generated import easing
from ....core.characters.words import demands, root_speeds
from ...base import units
from ...base.placement import world_matrix
from ...characters import actions, figures, library, mannequin, rig
from ...scene import simulation

#: A short frame range cuts a preset's demand off rather than shorten it below this share.
_MIN_TIME_SCALE = 0.7
#: Seconds between standing and walking. A short shot cannot make up the way that they lose.
_SETTING_OFF = 0.6


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Give the armature what it lacks, and fit the preset's demand and path to its clips."""
    if not obj.data.bones:
        figures.give(obj)
    try:
        with about(obj.name):
            skeleton, fps = rig.skeleton_of(obj), actions.scene_rate(obj)
    except InputError:
        obj.procanim.kind = ""  # So that it can be added again, with the bones named.
        raise
    if not mannequin.bodies(obj):
        mannequin.add(obj)

    speeds = root_speeds.by_word(skeleton, library.clips(obj, skeleton)[0], library.marks(obj), fps)
    settings = simulation.stored(obj)
    # The preset's paces would not fit a path of another length.
    if "annotations" not in given and not given.get("path"):
        settings.annotations = demands.written(_fitted(scene["demand"], obj, set(speeds)))
    if "path" not in given:
        walking = speeds.get("walk", root_speeds.WALKING * np.sqrt(skeleton.size))
        length = max(_distance(obj, speeds, walking), 0.1 * skeleton.size)
        settings.path = _add_path(obj, length, skeleton.size, scene["path"])


def label_by_pace(obj: bpy.types.Object, scene: Values) -> str:
    """Mark where new clips walk, run and stand, and return a summary for the artist."""
    skeleton, fps = rig.skeleton_of(obj), actions.scene_rate(obj)
    entries = {library.name_of(entry): entry for entry in library.entries(obj)}
    counts: Counter[str] = Counter()
    for clip in library.clips(obj, skeleton)[0]:
        marks = root_speeds.marks(skeleton, clip, fps)
        counts.update({mark.word for mark in marks})
        for mark in marks:
            library.add_mark(entries[clip.name], mark.word, mark.frames, mark.holds)
    found = ", ".join(f"{word} in {count}" for word, count in sorted(counts.items()))
    said = f"The clips were labelled by their speed alone: {found or 'none walks, runs or stands'}."
    if lacking := {word for _, text in scene["demand"] for word in text.split()} - set(counts):
        said += (
            f" The preset's demand goes without {', '.join(sorted(lacking))}; to ask for a word, "
            "label a clip with it."
        )
    return said


def _fitted(
    script: list[tuple[float, str]], obj: bpy.types.Object, known: set[str]
) -> list[demands.Demand]:
    """Fit a preset's seconds and words to the frame range, without the words that no clip has."""
    first, last = simulation.frame_range(obj)
    seconds = np.cumsum([0, *(length for length, _ in script)])
    rate = max((last + 1 - first) / seconds[-1], _MIN_TIME_SCALE * actions.scene_rate(obj))
    cuts = np.minimum(first + np.round(seconds * rate).astype(int), last + 1).tolist()
    fitted: list[demands.Demand] = []
    for start, stop, (_, text) in zip(cuts, cuts[1:], script, strict=False):
        words = tuple(word for word in text.split() if word in known)
        if words and start < stop:
            goes_on = fitted and (fitted[-1].wanted, fitted[-1].last) == (words, start - 1)
            fitted.append(demands.Demand(fitted.pop().first if goes_on else start, stop - 1, words))
    return fitted


def _distance(obj: bpy.types.Object, speeds: dict[str, float], walking: float) -> float:
    """Return how far the demand takes the character, which walks where it says nothing."""
    (first, last), fps = simulation.frame_range(obj), actions.scene_rate(obj)
    frames = np.arange(first, last + 1)
    asked, free = np.full(len(frames), np.nan), np.full(len(frames), walking)
    for demand in demands.parse(simulation.stored(obj).annotations):
        if known := [speeds[word] for word in demand.wanted if word in speeds]:
            away = np.abs(frames - frames.clip(demand.first, demand.last)) / fps
            asked[away == 0] = max(known)
            free = np.minimum(free, max(known) + walking * away / _SETTING_OFF)
    return float(np.where(np.isnan(asked), free, asked).sum() / fps)


def _add_path(
    obj: bpy.types.Object, length: float, size: float, layout: Values
) -> bpy.types.Object:
    """Add a winding curve from the armature's origin along X, whose heading is a sine."""
    wavelength, fine = layout["wavelength"] * size, 16
    spans = int(np.ceil(6 * length / wavelength))
    along = np.linspace(0, length, fine * spans + 1)
    # It ends toward -Y, from where Blender's views and the preset's camera look.
    ending = easing.ramp(along, max(length - 0.36 * wavelength, 0), max(length, 0.36 * wavelength))
    winding = np.sin(2 * np.pi * along / wavelength) * (1 - ending) - 1.2 * ending
    headings = np.radians(layout["swing"]) * winding
    steps = np.column_stack([np.cos(headings), np.sin(headings), 0 * along]) * along[1]
    steps /= units.of(obj)
    positions = np.cumsum(steps, axis=0) - (steps + steps[0]) / 2

    curve = bpy.data.curves.new(f"{obj.name} Path", "CURVE")
    curve.dimensions = "3D"
    points = curve.splines.new("BEZIER").bezier_points
    points.add(spans)
    for point, position, step in zip(
        points, positions[::fine], steps[::fine] * fine / 3, strict=True
    ):
        point.co, point.handle_left, point.handle_right = position, position - step, position + step
        point.handle_left_type = point.handle_right_type = "ALIGNED"
    path = bpy.data.objects.new(curve.name, curve)
    path.location = world_matrix(obj).translation
    simulation.collection_of(obj).objects.link(path)
    return path
