"""The child's end of `child.Child`: it learns that it should stop when its stdin closes.

That happens on Cancel, and also when the parent dies in any way at all.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable

#: Time for a child to put its work away.
GRACE_SECONDS = 0.5


def watch(last_act: Callable[[], None] = lambda: None) -> threading.Event:
    """Return an event that is set once the parent lets go. The process ends soon after that."""
    # On Windows, a blocked read of the real stdin would hang the loading of any DLL.
    line = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    stop = threading.Event()

    def wait() -> None:
        while os.read(line, 1):
            pass
        stop.set()
        time.sleep(GRACE_SECONDS)
        try:
            last_act()
        finally:
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    return stop
