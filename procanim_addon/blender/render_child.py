"""What the second Blender of `render_process` runs: `... --python THIS -- SCENE REQUEST`."""

from __future__ import annotations

import importlib
import importlib.util
import json
import sys
from pathlib import Path


def main(scene_name: str, request: str) -> None:
    import bpy

    from ..core import lifeline
    from ..core.child import REPORT
    from ..core.errors import ProcAnimError
    from .render import Request, render_video

    copy = Path(bpy.data.filepath)
    lifeline.watch(last_act=copy.unlink)
    try:
        render_video(bpy.data.scenes[scene_name], Request(**json.loads(request)), lambda _: None)
    except ProcAnimError as error:
        print(f"{REPORT}{error}", flush=True)
        sys.exit(1)


if __name__ == "__main__":
    # By path, because the add-on need not be enabled in the saved preferences.
    _spec = importlib.util.spec_from_file_location(
        "procanim_render", Path(__file__).parent.with_name("__init__.py")
    )
    assert _spec is not None
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    importlib.import_module("procanim_render.blender.render_child").main(*sys.argv[-2:])
