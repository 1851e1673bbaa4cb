"""Runs in a worker before its work, and makes it meet its end at one exact moment.

PROCANIM_TEST_DEATH is WAY STEM COUNT BYTES. At the COUNTth file whose name starts with STEM, or at
any for "-", it is killed after `writing` BYTES of it, or just before `renaming` it; or with `full`
it is refused more than BYTES of any file from then on.
"""

import os
import resource
import signal
import sys

way, stem, count, size = os.environ["PROCANIM_TEST_DEATH"].split()
seen = []


def watch(event, arguments):
    name = os.path.basename(str(arguments[0])) if arguments else ""
    is_due = event == ("os.rename" if way == "renaming" else "open") and name.endswith(".tmp")
    if is_due and name.startswith(stem.strip("-")):
        seen.append(name)
        if len(seen) == int(count):
            if way == "renaming":
                os.kill(os.getpid(), signal.SIGKILL)
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))


if way == "writing":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
sys.addaudithook(watch)
