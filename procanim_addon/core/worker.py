"""The worker process: `python worker.py BAKE_FOLDER KERNEL_FOLDER TASK`.

TASK is the module of `core` whose `run` does the work: `bake_loop`, but for Train.

It loads the add-on by its path under a fixed name, since its name in Blender depends on how it was
installed. That is the name that the tests import, so they and their workers share compiled kernels.
"""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

#: The exit code for a full disk, where the message itself may not get through.
DISK_FULL = 3
#: The exit code for input that only the solver can find to be bad.
REFUSED = 4


@contextmanager
def _without(*modules: str) -> Iterator[None]:
    """Numba imports these if it can, for features that no kernel uses."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _load_numba() -> None:
    """Load no more of Numba than cached kernels need. It fetches the rest if it has to compile."""
    with _without("scipy", "yaml"):
        from numba.core import caching, runtime

    from .kernel_files import Files

    def load_overload(cache: Any, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it can compile, which is a third of start-up."""
        runtime.rtsys.initialize(context)
        with _without("scipy.linalg.cython_blas"), cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    caching.FunctionCache.load_overload = load_overload
    caching.IndexDataCacheFile = Files


def main(bake_folder: str, kernels: str, task: str = "bake_loop") -> int:
    from . import lifeline

    stop = lifeline.watch()
    os.environ["NUMBA_CACHE_DIR"] = kernels

    from .cache import Bake
    from .child import REPORT
    from .errors import InputError, ProcAnimError
    from .files import NO_SPACE, write_failure

    try:
        _load_numba()
        from numba.core import event
    except ImportError as error:
        print(
            f"{REPORT}Numba does not load in Python {sys.version.split()[0]} ({error}). Install "
            "the ProcAnim zip made for this platform and Python: scripts/build.py --install."
        )
        return 1

    bake = Bake(Path(bake_folder))

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            bake.compiling_flag.touch()

        def on_end(self, _: Any) -> None:
            pass

    def after_step() -> None:
        bake.compiling_flag.unlink(missing_ok=True)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()

    event.register("numba:compile", Announcer())
    try:
        importlib.import_module(f".{task}", __package__).run(bake, stop, after_step)
    except ProcAnimError as error:
        print(f"{REPORT}{error}")
        return REFUSED if isinstance(error, InputError) else 1
    except MemoryError:
        print(f"{REPORT}the bake ran out of memory. Close other programs or simulate less.")
    except OSError as error:
        if error.errno in NO_SPACE:
            return DISK_FULL
        print(f"{REPORT}{write_failure(bake.folder, error)}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    gc.disable()  # Until the first step: collecting while Numba loads only costs start-up time.
    _spec = importlib.util.spec_from_file_location(
        "procanim_addon", Path(__file__).parents[1] / "__init__.py"
    )
    assert _spec is not None
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _code = importlib.import_module("procanim_addon.core.worker").main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(_code)  # Everything is on disk, and unloading LLVM takes a tenth of a second.
