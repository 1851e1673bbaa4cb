"""What each command of `cli` does. Each returns the text to print."""

from __future__ import annotations

import json
import tempfile
from argparse import Namespace
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict
from pathlib import Path

import bpy

from . import api, register
from .blender import adapters, order, simulation, stage, user_folders
from .blender.colliders import store as colliders
from .blender.explosion import charges
from .blender.flock import classic
from .blender.render_request import output_path, request
from .cli import FLOCK_FLAGS
from .core import presets as preset_files
from .core.colliders.settings import SETTINGS as COLLIDER_SETTINGS
from .core.errors import InputError, ProcAnimError, unknown
from .core.explosion.charges_layout import SETTINGS as CHARGE_SETTINGS
from .core.resources import in_units
from .terminal import ProgressLine, note, quiet_blender


def execute(options: Namespace) -> None:
    if not hasattr(bpy.types.Object, "procanim"):
        register()
    with (
        quiet_blender(),
        closing(ProgressLine()) as options.progress,
        _opened(options) if "blend" in options else nullcontext(),
    ):
        text = _COMMANDS[options.command](options)
    print(text, flush=True)


def _opened(options: Namespace) -> AbstractContextManager[None]:
    """Open the file, and return a context in which the chosen scene is the current one."""
    if options.blend:
        path = Path(options.blend).expanduser().absolute()
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=options.trust_scripts)
        except RuntimeError as error:
            reason = " ".join(str(error).split())
            raise InputError(f"Blender cannot open {path}; give it a .blend. {reason}") from None
    elif not bpy.data.filepath:
        raise InputError(f"Name a .blend file, as in: procanim {options.command} shot.blend")
    if options.scene and options.scene not in bpy.data.scenes:
        raise unknown("scene", options.scene, bpy.data.scenes.keys())
    scene = bpy.data.scenes[options.scene] if options.scene else bpy.context.scene
    return bpy.context.temp_override(scene=scene)


def _save(path: Path | str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    except (OSError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise ProcAnimError(f"Cannot save {path}. Make room or allow writing. {reason}") from None


def _start_empty() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def _new_file(options: Namespace, *suffixes: str) -> Path:
    path = output_path(options.output, *suffixes)
    if path.suffix.lower() == ".blend" and path.exists() and not options.force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
    return path


def _apply(assignments: list[str], candidates: list[bpy.types.Object]) -> None:
    changes: dict[str, dict[str, str]] = {}
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        name, _, setting = target.rpartition(".")
        if not equals or not (name or len(candidates) == 1):
            raise InputError(f"--set {assignment} is incomplete. Write NAME.setting=VALUE.")
        changes.setdefault(name or candidates[0].name, {})[setting.strip()] = value
    for name, settings in changes.items():
        _set(name, settings)


def _set(name: str, settings: dict[str, str]) -> None:
    """Change a simulation, a collider, a charge, or an object that is two of those."""
    obj = bpy.data.objects.get(name)
    owner = obj or bpy.data.collections.get(name)
    own = simulation.kind_of(obj).settings if simulation.is_simulation(obj) else {}
    is_collider = colliders.is_marked(owner) or bool(obj and colliders.of_object(obj))
    if obj and (charges.is_marked(obj) or charges.users(obj)):
        fuel = {k: v for k, v in settings.items() if k in CHARGE_SETTINGS or not is_collider}
        api.update_charge(obj, **fuel)
        settings = {key: value for key, value in settings.items() if key not in fuel}
    theirs = {
        key: value
        for key, value in settings.items()
        if is_collider and key not in own and (key in COLLIDER_SETTINGS or not own)
    }
    if theirs:
        api.add_collider(name, **api.collider_settings(name) | theirs)
    if rest := {key: value for key, value in settings.items() if key not in theirs}:
        api.update(name, **rest)


def _film(output: Path, options: Namespace) -> str:
    """Bake a new scene in a folder that is thrown away, and render it."""
    scene = bpy.context.scene
    start, end = options.frames or (scene.frame_start, scene.frame_end)
    # From the scene's own start, so that these frames are the ones that the whole film has.
    # A character plans all of its frames at once, so it needs the scene's own end as well.
    planned = any(map(simulation.is_keyed, api.simulations()))
    last = max(end, scene.frame_end) if planned else end
    scene.frame_start, scene.frame_end = min(start, scene.frame_start), last
    with tempfile.TemporaryDirectory(prefix="procanim-") as folder:
        _save(Path(folder, "shot.blend"))
        for obj in order.in_order(api.simulations()):
            api.bake(obj, progress=options.progress, notify=note)
        api.render(output, (start, end), options.quality, options.keep_frames, options.progress)
        api.free()
    return f"Wrote {output}"


def _presets(_: Namespace) -> str:
    lines = []
    for name, path in preset_files.paths(user_folders.presets()).items():
        try:
            about = preset_files.load(name, user_folders.presets()).description or str(path)
        except InputError as error:
            about = str(error)
        lines.append(f"{name:<16} {path.parent.name:<8} {about}")
    return "\n".join(lines)


def _demo(options: Namespace) -> str:
    output = output_path(options.output or f"{options.preset}.mp4", ".mp4")
    _start_empty()
    obj = api.add_demo(options.preset, options.clips, note)
    _apply(options.set, [obj])
    return _film(output, options)


def _new(options: Namespace) -> str:
    output = _new_file(options, ".blend")
    _start_empty()
    obj = api.add_demo(options.preset, options.clips, note)
    _apply(options.set, [obj])
    _save(output)
    ready = (
        f", with the {sim.procanim.kind} '{sim.name}' ready to bake" for sim in api.simulations()
    )
    return f"Wrote {output}{''.join(ready)}"


def _bake(options: Namespace) -> str:
    everything = api.simulations()
    names = options.object or [obj.name for obj in everything if not obj.library]
    if not names:
        raise InputError(f"{bpy.data.filepath} has no ProcAnim simulation to bake. Add one first.")
    _apply(options.set, [bpy.data.objects[n] for n in names if n in bpy.data.objects])

    def bakes() -> list[api.Status]:
        return [api.status(name) for name in names]

    before = [state.folder for state in bakes()]
    try:
        for obj in order.in_order(bpy.data.objects[name] for name in names):
            api.bake(obj, options.resume, options.frames, options.progress, note)
    except BaseException:
        # What did get baked is worth keeping; a bare refusal leaves the file as it was.
        if [state.folder for state in bakes()] != before or any(s.can_resume for s in bakes()):
            _save(bpy.data.filepath)
        raise
    _save(bpy.data.filepath)
    return "\n".join(_describe(bpy.data.objects[name]) for name in names)


def _render(options: Namespace) -> str:
    # First, so that no note promises a render that is then refused.
    request(bpy.context.scene, options.output, options.frames, options.quality, options.keep_frames)
    for obj in api.simulations():
        if api.status(obj).state == "out of date":
            note(f"'{obj.name}' has changed since it was baked; rendering the bake as it is.")
        for sentence in _eclipsed(obj):
            note(f"'{obj.name}': {sentence}")
    video = api.render(
        options.output, options.frames, options.quality, options.keep_frames, options.progress
    )
    return f"Wrote {video}"


def _describe(obj: bpy.types.Object) -> str:
    state = api.status(obj)
    text = f"{obj.name} ({obj.procanim.kind}): {state.state}, "
    text += f"{state.frames_done} of frames {state.frame_start}-{state.frame_end}"
    return f"{text}, {in_units(state.size)} in {state.folder}" if state.folder else text


def _remarks(obj: bpy.types.Object) -> list[str]:
    remarks = adapters.keys_of(obj).remarks(obj) if simulation.is_keyed(obj) else []
    return [f"  {remark}" for remark in (*_eclipsed(obj), *remarks)]


def _eclipsed(obj: bpy.types.Object) -> list[str]:
    return adapters.keys_of(obj).eclipsed(obj) if simulation.is_keyed(obj) else []


def _report(obj: bpy.types.Object) -> dict[str, object]:
    if not simulation.is_keyed(obj):
        return {}
    baked = adapters.keys_of(obj).delivered(obj)
    return {"report": api.motion_report(obj).plain() if baked else None}


def _info(options: Namespace) -> str:
    scene = bpy.context.scene
    found = api.simulations(scene)
    if not options.json:
        lines = (line for obj in found for line in (_describe(obj), *_remarks(obj)))
        return "\n".join(lines) or "No ProcAnim simulations."
    report = {
        "file": bpy.data.filepath,
        "scene": scene.name,
        "fps": scene.render.fps / scene.render.fps_base,
        "frame_start": scene.frame_start,
        "frame_end": scene.frame_end,
        "simulations": [
            {"name": obj.name, "kind": obj.procanim.kind}
            | asdict(api.status(obj))
            | {"settings": api.settings(obj)}
            | _report(obj)
            for obj in found
        ],
    }
    return json.dumps(report, indent=1, default=lambda v: str(v) if isinstance(v, Path) else v.name)


def _flock(options: Namespace) -> str:
    output = _new_file(options, ".blend", ".mp4")
    flags = {name: getattr(options, flag) for flag, name in FLOCK_FLAGS.items()}
    _start_empty()
    leader = api.import_leader(options.leader, options.loops, options.up, notify=note)
    obj = api.add("flock", leader=leader, **{k: v for k, v in flags.items() if v is not None})
    layout = classic.fit_to_leader(obj, keep_range=flags["range"] is not None)
    _apply(options.set, [obj])
    stage.set_up_scene(bpy.context.scene, layout)
    stage.dress(obj, layout)
    if output.suffix.lower() == ".mp4":
        return _film(output, options)
    if options.frames:
        bpy.context.scene.frame_start, bpy.context.scene.frame_end = options.frames
    api.bake(obj, progress=options.progress)
    _save(output)
    return f"Wrote {output}\n{_describe(obj)}"


_COMMANDS = {
    "presets": _presets,
    "demo": _demo,
    "new": _new,
    "bake": _bake,
    "render": _render,
    "info": _info,
    "flock": _flock,
}
