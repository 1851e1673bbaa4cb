"""Renders a scene's frames and joins them into a video."""

from __future__ import annotations

import ctypes.util
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...core.base.errors import InputError, ProcAnimError, reason
from ...core.base.files import deliver, replace, write_failure
from ...core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ...core.pipeline.frame_folder import FrameFolder
from ..base import compat, interrupts
from ..base.digests import digest, keys_digest
from ..base.overrides import override, protect_image_settings, set_format
from ..sampling import own_physics
from . import changes, video

DRAFT_PIXELS = 960  # On the longer side.
_DRAFT_RAYS = 4 * 960 * 540  # A frame, so a smaller picture is a cleaner one.


@dataclass(frozen=True)
class Request:
    """What to render, in plain values that another Blender can be sent."""

    output: str
    frame_start: int
    frame_end: int
    quality: str
    keep_frames: str | None
    bakes: str  # Tells these bakes from others.

    @property
    def frames(self) -> range:
        return range(self.frame_start, self.frame_end + 1)

    @property
    def folder(self) -> FrameFolder:
        return FrameFolder(Path(self.output), self.quality, self.frames, self.keep_frames)


def require_renderer(scene: bpy.types.Scene, quality: str, here: bool = True) -> None:
    """Refuse a scene that cannot be rendered. `here` is False if other machines will render it."""
    if scene.camera is None:
        raise InputError(f"The scene '{scene.name}' has no camera. Add one, then render again.")
    if quality == "draft" and not hasattr(scene, "cycles"):
        raise InputError("A draft is rendered by Cycles. Enable that add-on in the preferences.")
    needs_gl = here and quality == "final" and scene.render.engine.startswith("BLENDER_")
    # Blender aborts the whole process when it finds that out for itself.
    if needs_gl and sys.platform == "linux" and not ctypes.util.find_library("EGL"):
        raise InputError(
            "The scene's render engine needs OpenGL, which this machine lacks. Render a draft, "
            "switch the scene to Cycles, or install libegl1 and libgl1-mesa-dri."
        )


def render_video(
    scene: bpy.types.Scene, request: Request, report: Reporter, notify: Notifier
) -> None:
    """Render the frames that an earlier run has not finished, and join all into the video."""
    folder, estimator, total = request.folder, TimeEstimator(), len(request.frames)
    playhead = own_physics.Playhead(scene)

    def still_holds(frame: int) -> bool:
        for _ in playhead.up_to(frame):
            report(Progress(folder.video.name, "checking", 0, total))
        return is_unchanged(scene, frame, folder)

    with failures_explained(folder.video.parent), folder.held():
        with settings_for(scene, request):
            done = resume(scene, request, lambda frames: all(map(still_holds, frames)), notify)
            for count, frame in enumerate(sorted(set(request.frames) - set(done)), len(done)):
                now = Progress(
                    folder.video.name, "rendering", count, total, estimator.left(count, total)
                )
                report(now)
                for _ in playhead.up_to(frame):
                    report(now)  # Which is where a cancel is noticed.
                render_frame(scene, frame, folder)
            report(Progress(folder.video.name, "rendering", total, total))
        finish(scene, folder)


@contextmanager
def failures_explained(folder: Path, again: str = "render again") -> Iterator[None]:
    """Turn disk errors and Blender's own errors into messages for the user."""
    try:
        yield
    except OSError as error:
        raise write_failure(folder, error) from None
    except RuntimeError as error:
        raise ProcAnimError(
            f"Blender could not render: {reason(error)} Put that right and {again}; "
            "finished frames are kept."
        ) from None


@contextmanager
def settings_for(scene: bpy.types.Scene, request: Request) -> Iterator[None]:
    """Apply the render settings of a request for `resume`, `is_unchanged` and `render_frame`.

    Afterwards all is as it was.
    """
    with ExitStack() as cleanup:
        cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        protect_image_settings(cleanup, scene.render.image_settings)
        if request.quality == "draft":
            use_draft_settings(scene, cleanup)
            mute_file_outputs(scene, cleanup)
        override(cleanup, scene.render, use_multiview=False)  # A video has one view.
        yield


def resume(
    scene: bpy.types.Scene,
    request: Request,
    are_unchanged: Callable[[list[int]], bool],
    notify: Notifier,
    here: bool = True,
) -> list[int]:
    """Open the render's folder, and return the frames in it that show the scene as it is now.

    `are_unchanged` renders some again, to catch what only a script or the machine decides.
    """
    folder, signature = request.folder, changes.session_signature(scene, here)
    # ProcAnim's first release recorded too little of the scene, so more frames are compared.
    is_unsure = _has_keys_signature(scene, request) and any(map(folder.is_done, folder.frames))
    if not is_unsure and (dropped := folder.open(signature)):
        notify(f"The scene has changed since its last {dropped} frames, so those are not used.")
    done = list(filter(folder.is_done, request.frames))
    if not done:
        return []
    compared = sorted({done[0], done[len(done) // 2], done[-1]}) if is_unsure else done[-1:]
    if not are_unchanged(compared):
        notify(f"A finished frame now renders differently, so all {len(done)} are rendered again.")
        folder.clear()
        done = []
    elif is_unsure:
        notify(
            f"Going on from {len(done)} frames of an earlier ProcAnim, of which {len(compared)} "
            f"still render the same. If you edited the scene since, delete {folder.path}."
        )
    folder.label(signature)
    return done


def is_unchanged(scene: bpy.types.Scene, frame: int, folder: FrameFolder) -> bool:
    """Return whether a finished frame comes out the same when it is rendered again."""
    return _same_picture(_render(scene, frame, folder), folder.frame(frame))


def render_frame(scene: bpy.types.Scene, frame: int, folder: FrameFolder) -> None:
    picture = _render(scene, frame, folder)
    if folder.keep == "exr":
        _save(scene, folder.scratch("exr"), "OPEN_EXR", color_depth="16", exr_codec="ZIP")
        replace(folder.scratch("exr"), folder.frame(frame, "exr"))
    replace(picture, folder.frame(frame))


def finish(scene: bpy.types.Scene, folder: FrameFolder) -> None:
    """Join the frames, which are all there, into the video."""
    video.encode([folder.frame(n) for n in folder.frames], scene, folder.scratch("mp4"))
    deliver(folder.scratch("mp4"), folder.video)
    folder.close()


def use_draft_settings(scene: bpy.types.Scene, cleanup: ExitStack) -> None:
    """Switch the scene to a small, quick Cycles render, until `cleanup` closes."""
    render, cycles = scene.render, scene.cycles
    fitting = 100 * DRAFT_PIXELS // max(render.resolution_x, render.resolution_y)
    percentage = max(min(render.resolution_percentage, fitting), 1)
    override(cleanup, render, engine="CYCLES", resolution_percentage=percentage)
    override(cleanup, render, use_persistent_data=True, use_freestyle=False)
    override(cleanup, cycles, device="CPU", use_denoising=False, use_adaptive_sampling=False)
    pixels = render.resolution_x * render.resolution_y * (percentage / 100) ** 2
    override(cleanup, cycles, samples=min(cycles.samples, max(int(_DRAFT_RAYS / pixels), 4), 16))
    override(cleanup, cycles, sampling_pattern="TABULATED_SOBOL")  # A fifth faster than blue noise.
    override(cleanup, cycles, max_bounces=min(cycles.max_bounces, 3))
    override(cleanup, cycles, **compat.ray_marching_settings(scene))


def mute_file_outputs(scene: bpy.types.Scene, cleanup: ExitStack) -> None:
    """Mute the compositor's File Output nodes, which would overwrite the artist's own renders."""
    for tree in filter(None, (getattr(scene, "node_tree", None), *bpy.data.node_groups)):
        for node in (node for node in tree.nodes if node.type == "OUTPUT_FILE"):
            override(cleanup, node, mute=True)


def render_png(scene: bpy.types.Scene, frame: int, path: Path, **options: object) -> None:
    scene.frame_set(frame)
    interrupts.render(scene=scene.name)
    _save(scene, path, "PNG", color_depth="8", compression=15, **options)


def _has_keys_signature(scene: bpy.types.Scene, request: Request) -> bool:
    """Return whether the folder has the first release's hash of these bakes, keys and cuts."""
    render, stored = scene.render, request.folder.signature()
    if stored is None or len(stored) != len(digest(())):
        return False
    size = render.resolution_x, render.resolution_y, render.resolution_percentage
    curves = [curve for action in bpy.data.actions for curve in compat.action_fcurves(action)]
    keys = sorted(repr(keys_digest(curve)) for curve in curves)
    cuts = sorted((m.frame, m.camera.name) for m in scene.timeline_markers if m.camera)
    parts = (request.bakes, render.engine, size, keys, cuts)
    return digest(parts) == stored


def _render(scene: bpy.types.Scene, frame: int, folder: FrameFolder) -> Path:
    render_png(scene, frame, folder.scratch("png"))
    return folder.scratch("png")


def _save(scene: bpy.types.Scene, path: Path, file_format: str, **options: object) -> None:
    mode = "RGBA" if scene.render.film_transparent else "RGB"
    set_format(scene.render.image_settings, file_format, **{"color_mode": mode} | options)
    result = next(image for image in bpy.data.images if image.type == "RENDER_RESULT")
    result.save_render(str(path), scene=scene)


def _same_picture(first: Path, second: Path) -> bool:
    a, b = video.pixels(first), video.pixels(second)
    # A GPU does not render quite the same pixels twice.
    return a.shape == b.shape and bool(np.mean(np.abs(a - b) > 2.5 / 255) < 1e-4)
