"""Run `procanim` inside Blender: blender -b [shot.blend] --python scripts/bake.py -- ARGS

With no ARGS it bakes the open file. It uses the enabled ProcAnim extension, which brings Numba
along, and otherwise this checkout's code.
"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path

import bpy


def _package() -> str:
    for addon in bpy.context.preferences.addons:
        if addon.module.startswith("bl_ext.") and addon.module.endswith(".procanim"):
            return addon.module
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    return "procanim_addon"


def main() -> int:
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["bake", *arguments]
    try:
        return importlib.import_module(f"{_package()}.cli").main(arguments)
    except Exception:  # Blender would print it and still exit with 0.
        sys.excepthook(*sys.exc_info())
        return 1


if __name__ == "__main__":
    sys.exit(main())
