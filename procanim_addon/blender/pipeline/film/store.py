"""A film's shot list as a scene stores it, for the panel."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy
from bpy import props

from ....core.base.errors import InputError
from ....core.base.formats import require_supported
from ....core.pipeline.film import shot_list
from ....core.pipeline.film.shot_list import ShotList
from ...base import compat
from ...base.paths import located
from ...base.units import as_typed
from .production import is_open

FORMAT = 1
#: A .blend stores a rate by its place here, so add new ones at the end.
_STORED_RATES = (24, 30, 23.976, 25, 29.97, 48, 50, 59.94, 60)


def _path(name: str, description: str, default: str = "") -> Any:
    options = compat.RELATIVE_PATH_OPTIONS
    return props.StringProperty(
        name=name, description=description, default=default, subtype="FILE_PATH", options=options
    )


def _seconds(name: str, description: str) -> Any:
    return props.FloatProperty(
        name=name, description=description, min=0, step=10, unit="TIME_ABSOLUTE", options=set()
    )


def _volume() -> Any:
    return props.FloatProperty(
        name="Volume", default=1, min=0, soft_max=2, max=shot_list.MAX_VOLUME, options=set()
    )


def _group(name: str, /, **properties: Any) -> type:
    return type(name, (bpy.types.PropertyGroup,), {"__annotations__": properties})


_Shot = _group(
    "ProcAnimFilmShot",
    file=_path("File", "A .blend or a video clip"),
    scene_name=props.StringProperty(
        name="Scene", description="Scene of that file. If empty, its active one is used"
    ),
    scene=props.PointerProperty(
        type=bpy.types.Scene, name="Scene", description="A scene of this file, as it is now"
    ),
    custom_range=props.BoolProperty(
        name="Custom Range", description="Use only some frames of the shot", options=set()
    ),
    frame_start=props.IntProperty(name="Start", default=1, options=set()),
    frame_end=props.IntProperty(name="End", default=48, options=set()),
    fade=_seconds("Fade In", "Length of the cross-fade from the previous shot. 0 is a cut"),
)
_Sound = _group(
    "ProcAnimFilmSound",
    file=_path("File", "A sound effect"),
    at=_seconds("At", "Time in the film at which the sound starts"),
    volume=_volume(),
)
_Film = _group(
    "ProcAnimFilm",
    format=props.IntProperty(options={"HIDDEN"}),
    shots=props.CollectionProperty(type=_Shot),
    shots_index=props.IntProperty(name="Shot", options=set()),
    sounds=props.CollectionProperty(type=_Sound),
    sounds_index=props.IntProperty(name="Sound", options=set()),
    music=_path("Music", "Plays from the start, and fades out as the film ends"),
    music_volume=_volume(),
    output=_path("Output", "The mp4 to write", "//film.mp4"),
    fps=props.EnumProperty(
        name="Frame Rate",
        items=[
            ("auto", "Auto", "Use the frame rate that covers the most running time", 0),
            *(
                (str(rate), str(rate), "", _STORED_RATES.index(rate) + 1)
                for rate in shot_list.RATES
            ),
        ],
        options=set(),
    ),
    custom_size=props.BoolProperty(
        name="Custom Size",
        description="Set the size instead of using the largest shot's",
        options=set(),
    ),
    size=props.IntVectorProperty(
        name="Size", size=2, default=(1920, 1080), min=16, max=16384, subtype="XYZ", options=set()
    ),
    quality=props.EnumProperty(
        name="Quality",
        items=[
            ("draft", "Draft", "Cycles on the CPU, at most 960 pixels, few samples"),
            ("final", "Final", "Each scene's own render settings"),
        ],
        options=set(),
    ),
    max_seconds=_seconds("Limit", "Refuse a longer film before any work is done. 0 is no limit"),
)
CLASSES = (_Shot, _Sound, _Film)


def editable(scene: bpy.types.Scene) -> Any:
    """Return the scene's stored film, marked with this format. Refuse a newer one."""
    stored = scene.procanim_film
    require_supported(stored.format, FORMAT, "This film")
    stored.format = FORMAT
    return stored


def stored_path(path: str) -> str:
    """Return a path relative to the .blend where possible, so that a project can be moved."""
    try:
        return bpy.path.relpath(path) if path and bpy.data.filepath else path
    except ValueError:  # On another drive.
        return path


def read(scene: bpy.types.Scene) -> ShotList:
    """Return the scene's stored film as a checked shot list."""
    stored = editable(scene)
    table = {
        "shot": [_shot(shot, number) for number, shot in enumerate(stored.shots, start=1)],
        "sound": [
            {
                "file": located(sound.file),
                "at": as_typed(sound.at),
                "volume": as_typed(sound.volume),
            }
            for sound in stored.sounds
        ],
        "music": located(stored.music),
        "music_volume": as_typed(stored.music_volume),
        "output": located(stored.output),
        "fps": None if stored.fps == "auto" else float(stored.fps),
        "quality": stored.quality,
    }
    size = {"size": tuple(stored.size)} if stored.custom_size else {}
    folder = Path(bpy.data.filepath).parent.absolute()
    return shot_list.checked(table | size, folder)


def _shot(shot: Any, number: int) -> dict[str, Any]:
    if not shot.file and not shot.scene:
        raise InputError(f"Shot {number} has no scene or file. Choose one, or remove the shot.")
    scene = shot.scene_name * shot.file.lower().endswith(".blend") if shot.file else shot.scene.name
    frames = (shot.frame_start, shot.frame_end) if shot.custom_range else None
    fade = as_typed(shot.fade)
    return {"file": located(shot.file), "scene": scene, "frames": frames, "fade": fade}


def write(scene: bpy.types.Scene, film: ShotList) -> None:
    """Replace the scene's stored film with a shot list."""
    stored = editable(scene)
    stored.shots.clear()
    stored.sounds.clear()
    stored.shots_index = stored.sounds_index = 0
    for shot in film.shots:
        item = stored.shots.add()
        if is_open(shot) and shot.scene in bpy.data.scenes:
            item.scene = bpy.data.scenes[shot.scene]
        else:
            item.file, item.scene_name = stored_path(shot.file), shot.scene
        item.fade, item.custom_range = shot.fade, shot.frames is not None
        if shot.frames:
            item.frame_start, item.frame_end = shot.frames
    for sound in film.sounds:
        item = stored.sounds.add()
        item.file, item.at, item.volume = stored_path(sound.file), sound.at, sound.volume
    stored.music, stored.music_volume = stored_path(film.music), film.music_volume
    stored.output = stored_path(film.output) or stored.output
    stored.fps, stored.quality = str(film.fps or "auto"), film.quality
    stored.custom_size, stored.size = film.size is not None, film.size or stored.size


def register() -> None:
    bpy.types.Scene.procanim_film = props.PointerProperty(type=_Film)


def unregister() -> None:
    del bpy.types.Scene.procanim_film
