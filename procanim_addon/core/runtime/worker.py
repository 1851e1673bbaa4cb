"""The worker process: `python worker.py BAKE_FOLDER KERNEL_FOLDER MODULE`.

MODULE is the module of `core` whose `run` does the work: by default, `runtime.bake_loop`.

It loads the add-on by its path under a fixed name, since its name in Blender depends on how it was
installed. That is the name that the tests import, so they and their workers share compiled kernels.
"""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any


def _load_numba() -> None:
    from ..compute.hidden_modules import hide_modules

    with hide_modules("scipy", "yaml"):
        from ..compute.kernel_cache import is_shipped_numba

    if is_shipped_numba():
        from ..compute.kernel_files import use_files

        use_files()


def _announce_compiling(flag: Path) -> None:
    """Create the file `flag` whenever Numba compiles. A bake works without it."""
    with suppress(ImportError, AttributeError):
        from numba.core import event

        class Announcer(event.Listener):
            def on_start(self, _: Any) -> None:
                with suppress(OSError):
                    flag.touch()

            def on_end(self, _: Any) -> None:
                pass

        event.register("numba:compile", Announcer())


def main(bake_folder: str, kernels: str, module: str = "runtime.bake_loop") -> int:
    """Run a module of `core` on the job in a folder, and return the exit code."""
    from . import child_side

    stop = child_side.watch_parent()
    os.environ["NUMBA_CACHE_DIR"] = kernels

    from ..base.errors import ProcAnimError
    from ..base.files import NO_SPACE, discard, write_failure
    from ..cache.bake_folder import Bake

    try:
        _load_numba()
    except ImportError as error:
        child_side.report(
            f"Numba does not load in Python {sys.version.split()[0]} ({error}). Install the "
            "ProcAnim zip made for this platform and Python: scripts/build.py --install. If "
            "another extension brings a newer Numba, Blender uses that one; disable the extension."
        )
        return 1

    from ..compute.kernel_cache import SHIPPED_NUMBA, is_shipped_numba

    bake = Bake(Path(bake_folder))

    def after_step() -> None:
        discard(bake.compiling_flag)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()

    _announce_compiling(bake.compiling_flag)
    try:
        importlib.import_module(f"..{module}", __package__).run(bake, stop, after_step)
    except ProcAnimError as error:
        return child_side.report_error(error)
    except MemoryError:
        child_side.report("the bake ran out of memory. Close other programs or simulate less.")
    except OSError as error:
        if error.errno in NO_SPACE:
            return child_side.DISK_FULL
        child_side.report(write_failure(bake.folder, error))
    except Exception as error:
        if is_shipped_numba():
            raise
        traceback.print_exc()
        child_side.report(
            f"the solver failed ({type(error).__name__}) with Numba "
            f"{sys.modules['numba'].__version__}, in place of ProcAnim's {SHIPPED_NUMBA}. Update "
            "ProcAnim, or disable the extension that brings that Numba and restart Blender."
        )
    else:
        return 0
    return 1


if __name__ == "__main__":
    gc.disable()  # Until the first step: collecting while Numba loads only costs start-up time.
    _spec = importlib.util.spec_from_file_location(
        "procanim_addon", Path(__file__).parents[2] / "__init__.py"
    )
    assert _spec is not None
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _code = importlib.import_module("procanim_addon.core.runtime.worker").main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(_code)  # Everything is on disk, and unloading LLVM takes a tenth of a second.
