"""Runs in a worker before its work, and makes it wait at a gate. See `support/gates.py`.

Python runs a module of this name as it starts, so it also reaches the worker of a second Blender.
"""

import os
import sys
from pathlib import Path


def is_shut(gate, bake):
    try:
        return bake.manifest().finished >= int(gate.read_text())
    except FileNotFoundError:
        return False


def wait_at(gate):
    from procanim_addon.core.runtime import bake_loop, child_side, writer

    run = bake_loop.run

    def run_to_the_gate(bake, stop, after_step, *others, **options):
        def wait():
            after_step()
            while is_shut(gate, bake) and not stop.wait(0.005):
                pass

        run(bake, stop, wait, *others, **options)

    assert bake_loop._MANIFEST_SECONDS > 0
    bake_loop._MANIFEST_SECONDS = -1  # Every frame counts as finished as soon as it is written.
    assert writer._MOST_WRITERS > 1
    writer._MOST_WRITERS = 1  # Or the solver could be many frames past the gate.
    child_side.GRACE_SECONDS = 60  # A stalled machine must not cost the checkpoint.
    bake_loop.run = run_to_the_gate


is_worker = __name__ == "__main__" or any(Path(word).name == "worker.py" for word in sys.orig_argv)
if is_worker and os.path.exists(os.environ.get("PROCANIM_TEST_GATE", "")):
    wait_at(Path(os.environ["PROCANIM_TEST_GATE"]))
