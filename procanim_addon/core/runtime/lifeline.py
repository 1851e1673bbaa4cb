"""The child's end of `child.Child`: it learns that it should stop when its stdin closes.

That happens on Cancel, and also when the parent dies in any way at all.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

#: Time for a child to put its work away.
GRACE_SECONDS = 0.5
#: Starts the line on which a child reports an error meant for the user.
REPORT = "ProcAnim error: "


def report(message: object) -> None:
    """Tell the parent why this process fails. As JSON, it is one line, alike in any code page."""
    print(f"{REPORT}{json.dumps(str(message))}", flush=True)


def watch(last_act: Callable[[], None] = lambda: None) -> threading.Event:
    """Return an event that is set once the parent lets go. The process ends soon after that.

    It also ends, with a report, if any thread dies: the others might wait for that one for ever.
    """
    # On Windows, a blocked read of the real stdin would hang the loading of any DLL.
    line = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    stop = threading.Event()

    def end() -> NoReturn:
        try:
            last_act()
        finally:
            os._exit(1)

    def wait() -> None:
        while os.read(line, 1):
            pass
        stop.set()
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
