"""Holds a file open as a player or a virus scanner does."""

import errno
import os
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock


@contextmanager
def held(path):
    """Hold a file open on Windows. Elsewhere, refuse this process as a Windows server would."""
    if sys.platform == "win32":
        with path.open("rb"):
            yield
        return

    def refusing(function):
        def call(*paths, **options):
            if path in map(Path, paths):
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(paths[0]))
            return function(*paths, **options)

        return call

    changes = {name: refusing(getattr(os, name)) for name in ("replace", "rename", "unlink")}
    with mock.patch.multiple(os, **changes):
        yield


@contextmanager
def held_for_a_moment(path):
    hold = held(path)
    hold.__enter__()
    timer = threading.Timer(0.1, hold.__exit__, (None, None, None))
    timer.start()
    yield
    timer.join()


@contextmanager
def scanner(folder):
    """Keep opening whatever is in a folder, for 30 ms at a time."""
    over = threading.Event()

    def scan():
        while not over.wait(0.02):
            with ExitStack() as opened, suppress(OSError):
                for path in folder.rglob("*"):
                    with suppress(OSError):
                        opened.enter_context(path.open("rb"))
                over.wait(0.03)

    thread = threading.Thread(target=scan)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
