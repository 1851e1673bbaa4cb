"""The task that joins finished shots and sounds into an mp4, in Blender's sequencer."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import bpy

from ....core.base.errors import InputError, ProcAnimError, reason
from ....core.base.progress import Notifier, Progress, Reporter
from ....core.pipeline.film import shot_list
from ....core.pipeline.film.shot_folder import ShotFolder
from ....core.pipeline.film.timeline import Footage, Place, exact_rate
from ...base import compat, interrupts
from .. import video
from . import media, sequencer

#: Shots take turns on two pairs of channels: one for the picture and one for its speed.
_PICTURE_CHANNELS = (2, 4)
_SOUND_CHANNELS = range(6, 129)
_MUSIC_FADE_SECONDS = 2


def cut(
    table: dict[str, Any],
    pieces: list[dict[str, Any]],
    output: str,
    fps: float,
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Write the film.

    Each piece has a shot's `footage` and `place`, and `folder` or `has_sound`.
    """
    film, scene = shot_list.checked(table, Path()), bpy.context.scene
    assert film.size
    places = [Place(**piece["place"]) for piece in pieces]
    length = places[-1].end
    rate = exact_rate(fps)
    scene.render.fps = math.ceil(rate)
    scene.render.fps_base = float(math.ceil(rate) / rate)
    scene.frame_start, scene.frame_end = 0, length - 1
    video.set_up(scene, film.size, Path(output))
    sound = scene.render.ffmpeg
    sound.audio_codec, sound.audio_channels = "AAC", "STEREO"
    sound.audio_mixrate, sound.audio_bitrate = 48000, 192

    sequencer.new_black(scene, length)
    mixer = _Mixer(scene, fps)
    for index, (shot, piece, place) in enumerate(zip(film.shots, pieces, places, strict=True)):
        fade_out = places[index + 1].fade if index + 1 < len(places) else 0
        footage, channel = Footage(**piece["footage"]), _PICTURE_CHANNELS[index % 2]
        if shot.is_clip:
            strip = _clip(scene, shot.file, place, channel)
        else:
            strip = _frames(scene, ShotFolder(Path(piece["folder"])), place, channel)
        # Added up over black. Alpha Over would not fade the bars beside a shot of another shape,
        # and Cross would fade them twice.
        envelope = _envelope(place, place.fade, fade_out)
        strip.blend_type = "ADD" if len(envelope) > 1 else "ALPHA_OVER"
        sequencer.key(strip, "blend_alpha", envelope)
        if piece.get("has_sound"):
            begin = place.start / fps - float((footage.first - 1) / footage.rate)
            track = mixer.add(shot.file, begin, place.start, place.end)
            if track:
                sequencer.key(track, "volume", envelope)
    if film.music and (track := mixer.add(film.music, 0, 0, length)):
        fade = min(_MUSIC_FADE_SECONDS * fps, length / 4)
        sequencer.key(track, "volume", [(length - 1 - fade, film.music_volume), (length - 1, 0)])
    for effect in film.sounds:
        if track := mixer.add(effect.file, effect.at, 0, length):
            track.volume = effect.volume
    _write(scene, Path(film.output).name, progress)
    written = media.measure(output)
    if length > 1 and (not written or written.last != length or not media.has_sound(output)):
        raise ProcAnimError(
            f"Blender did not write the whole film. Make room in {Path(output).parent.parent} and "
            "make the film again; its shots are kept."
        )


def _envelope(place: Place, fade_in: int, fade_out: int) -> list[tuple[float, float]]:
    """Return (frame, opacity) keys for a shot's fades. The opacity is half in mid-fade."""
    keys = {place.start: 1.0}
    if fade_in:
        keys |= {place.start: 0.0, place.start + fade_in: 1.0}
    if fade_out:
        keys |= {place.end - fade_out: 1.0, place.end: 0.0}
    return sorted(keys.items())


def _frames(scene: bpy.types.Scene, folder: ShotFolder, place: Place, channel: int) -> Any:
    """Add a strip of rendered frames."""
    first, *rest = map(folder.frame, place.frames)
    strip = compat.strips(scene).new_image(
        "shot", str(first), channel, place.start, fit_method="FIT"
    )
    for path in rest:
        strip.elements.append(path.name)
    return strip


def _clip(scene: bpy.types.Scene, file: str, place: Place, channel: int) -> Any:
    """Add a video clip, retimed to the film's frames. Return the strip that is seen."""
    # Made beyond the film's end, as at its full length it could push other strips aside.
    strip = compat.strips(scene).new_movie(
        "clip", file, channel, scene.frame_end + 1, fit_method="FIT"
    )
    sequencer.trim(strip, scene.frame_end + 1, scene.frame_end + 1 + len(place.frames))
    sequencer.move(strip, place.start)
    if (aspect := media.pixel_aspect(strip)) != 1:  # Blender takes every clip's pixels for square.
        picture, frame = strip.elements[0], scene.render
        scale = min(
            frame.resolution_x / (picture.orig_width * aspect),
            frame.resolution_y / picture.orig_height,
        )
        strip.transform.scale_x, strip.transform.scale_y = scale * aspect, scale
    strip.colorspace_settings.name = "sRGB"  # As the output is, so that its values pass unchanged.
    strip.blend_alpha = 0  # Only its retimed self is seen.
    speed = sequencer.new_speed(scene, strip, channel + 1)
    shown = ((at, frame - 1) for at, frame in enumerate(place.frames, start=place.start))
    sequencer.key(speed, "speed_frame_number", shown)
    return speed


class _Mixer:
    """Finds each sound a free channel. Blender would move one that overlaps another."""

    def __init__(self, scene: bpy.types.Scene, fps: float) -> None:
        self._scene, self._fps = scene, fps
        self._taken: dict[int, list[tuple[int, int]]] = {c: [] for c in _SOUND_CHANNELS[:-1]}

    def add(self, file: str, begin: float, start: int, end: int) -> Any:
        """Play a file from `begin` seconds, heard at most from frame `start` up to `end`."""
        fps, strips = self._fps, compat.strips(self._scene)
        frame = math.floor(begin * fps + 1e-6)
        track = strips.new_sound("sound", file, _SOUND_CHANNELS[-1], frame)
        track.sound_offset = begin - frame / fps
        # Its length was rounded to whole frames, which must not cut its tail off.
        start, end = max(start, frame), min(end, sequencer.ends(track)[1] + 2)
        if start >= end:
            strips.remove(track)
            return None
        sequencer.trim(track, start, end)
        for channel, spans in self._taken.items():
            if all(end <= first or last <= start for first, last in spans):
                spans.append((start, end))
                track.channel = channel
                return track
        raise InputError(f"Over {len(self._taken)} sounds play at once. Mix some into one file.")


def _write(scene: bpy.types.Scene, name: str, progress: Reporter) -> None:
    def written(*_: Any) -> None:
        progress(Progress(name, "cutting", scene.frame_current + 1, scene.frame_end + 1))

    bpy.app.handlers.render_post.append(written)
    try:
        interrupts.render(animation=True, scene=scene.name)
    except RuntimeError as error:
        raise ProcAnimError(f"Blender could not write the film: {reason(error)}") from None
    finally:
        bpy.app.handlers.render_post.remove(written)
