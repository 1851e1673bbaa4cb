"""The child's side of `child.Child`: reporting errors, and ending when the parent lets go.

The child learns that it should stop when its stdin closes. That happens when the parent asks, and
also when it dies in any way at all.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from ..base.errors import InputError, ProcAnimError

#: Time for a child to save its work.
GRACE_SECONDS = 0.5
#: Starts the line on which a child reports an error meant for the user.
REPORT = "ProcAnim error: "


class Unfit(ProcAnimError):
    """This machine cannot run a task that another might. The text follows "The worker"."""


#: The exit codes by which a reported error keeps its type. Any other error exits with 1.
EXIT_CODES: dict[type[ProcAnimError], int] = {InputError: 4, Unfit: 5}
#: A worker's exit code for a full disk, where a report might not get through.
DISK_FULL = 3
#: A worker's exit code when it has waited for a job for long enough.
RETIRED = 6


def report_error(error: ProcAnimError) -> int:
    """Report an error, and return the exit code for it."""
    report(error)
    return next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1)


def report(message: object) -> None:
    """Tell the parent why this process fails. As JSON, the text is one line in any code page."""
    print(f"{REPORT}{json.dumps(str(message))}", flush=True)


def empty_log() -> None:
    """Discard all that this process has printed. See `Child.mark_log`."""
    sys.stdout.flush()
    sys.stderr.flush()
    os.lseek(1, 0, os.SEEK_SET)
    os.ftruncate(1, 0)


def watch_parent(
    before_exit: Callable[[], None] = lambda: None,
    hear: Callable[[Any], None] = lambda message: None,
) -> threading.Event:
    """Return an event that is set when stdin closes. `before_exit` and the exit follow soon after.

    `hear` is called, on another thread, with each message of `Child.send`, and last with None.
    The process also ends, with a report, if any thread dies: the others might wait for that one for
    ever.
    """
    # On Windows, a blocked read of the real stdin would hang the loading of any DLL.
    stdin = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    stop = threading.Event()

    def end() -> NoReturn:
        try:
            before_exit()
        finally:
            os._exit(1)

    def wait() -> None:
        rest = b""
        while received := os.read(stdin, 4096):
            *lines, rest = (rest + received).split(b"\n")
            for line in lines:
                hear(json.loads(line))
        stop.set()
        hear(None)
        time.sleep(GRACE_SECONDS)
        end()

    def thread_died(death: threading.ExceptHookArgs) -> None:
        if death.exc_type is SystemExit:
            return
        try:
            traceback.print_exception(death.exc_value, file=sys.stdout)
            cause = f"{death.exc_type.__name__}: {death.exc_value}"
            report(f"a background thread failed ({cause}). Try again.")
        finally:
            end()

    threading.excepthook = thread_died
    threading.Thread(target=wait, daemon=True).start()
    return stop
