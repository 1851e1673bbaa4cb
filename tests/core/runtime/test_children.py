"""What goes wrong in a child process reaches the user, in the user's own letters."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from procanim_addon.core.base import files
from procanim_addon.core.base.errors import InputError, ProcAnimError
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.runtime import bake_loop, preview_loop
from procanim_addon.core.runtime.child import Child, Crashed
from procanim_addon.core.runtime.child_side import Unfit
from procanim_addon.core.runtime.preview_requests import PreviewRequest

#: A pipe on Windows, wherever this runs.
ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[3]), "PYTHONIOENCODING": "cp1252"}
NAME = "Étourneaux 群れ"


def failure_of(source):
    source = "from procanim_addon.core.runtime import child_side\n" + textwrap.dedent(source)
    child = Child([sys.executable, "-c", source], ENVIRONMENT)
    while child.running():
        time.sleep(0.01)
    error = child.error("It stopped", "Try again.")
    child.close()
    return type(error), str(error)


def test_a_report_arrives_as_it_was_made():
    message = f"'{NAME}\u2028\udce9': first line\nsecond line " + "long " * 1000
    assert failure_of(f"child_side.report({message!a}); exit(1)") == (ProcAnimError, message)


@pytest.mark.parametrize("kind", [ProcAnimError, InputError, Unfit])
def test_a_reported_error_keeps_its_type(kind):
    source = f"exit(child_side.report_error(child_side.{kind.__name__}('why')))"
    assert failure_of(source) == (kind, "why")


def test_a_child_that_reports_nothing_has_crashed_whatever_its_exit_code():
    assert failure_of("exit(4)") == (Crashed, "It stopped (exit code 4). Try again.")


def test_a_thread_that_dies_ends_its_process_with_a_report():
    kind, text = failure_of("""
        import threading, time
        child_side.watch_parent()
        threading.Thread(target=lambda: {}["request"], daemon=True).start()
        time.sleep(60)
    """)
    assert kind is ProcAnimError
    assert "KeyError: 'request'" in text


def test_the_command_prints_any_name_into_a_pipe(shot):
    import bpy

    from procanim_addon import api

    api.add("flock", name=NAME)
    bpy.ops.wm.save_mainfile()
    program = [sys.executable, "-c", "from procanim_addon.cli import run; run()"]
    for arguments, code in ((["info", shot], 0), (["bake", shot, "--frames", NAME], 2)):
        done = subprocess.run(
            [*program, *arguments], capture_output=True, env=os.environ | ENVIRONMENT, check=False
        )
        assert done.returncode == code, done.stderr
        assert NAME.encode() in done.stdout + done.stderr


def test_a_notice_to_a_script_survives_its_pipe():
    source = f"from procanim_addon.core.base.progress import say; say({NAME!a})"
    output = subprocess.check_output([sys.executable, "-c", source], env=os.environ | ENVIRONMENT)
    assert output.decode("cp1252").strip() == r"Étourneaux \u7fa4\u308c"


@pytest.mark.parametrize("error", [FileNotFoundError, PermissionError])
def test_live_takes_each_request_once_though_reads_fail_in_mid_replace(
    tmp_path, monkeypatch, error
):
    read, reads, baked, stop = Path.read_bytes, [], [], threading.Event()

    def unsteady_read(path):
        reads.append(path)
        if len(reads) % 2:
            raise error
        return read(path)

    def bake(bake, over, *_, **__):
        """Stand in for a bake that lasts until the next request has been noticed."""
        baked.append(bake.folder.name)
        seen = len(reads)
        while len(reads) < seen + 6 and not over.is_set():
            time.sleep(0.002)
        baked.append("cut short" if over.is_set() else "left to work")
        PreviewRequest("2").write(tmp_path)
        if not over.wait(30 * (bake.folder.name == "1")):
            stop.set()

    monkeypatch.setattr(Path, "read_bytes", unsteady_read)
    monkeypatch.setattr(bake_loop, "run", bake)
    if sys.platform != "win32":
        monkeypatch.setattr(files, "_is_held", lambda error: isinstance(error, PermissionError))
    PreviewRequest("1").write(tmp_path)
    preview_loop.run(Bake(tmp_path), stop, lambda: None)
    assert baked == ["1", "left to work", "2", "left to work"]
