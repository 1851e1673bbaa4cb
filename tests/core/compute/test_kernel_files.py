"""Whatever has happened to the folder of compiled kernels, a worker gets the right ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = '''
import os, pickle, resource
from pathlib import Path

from procanim_addon.core.runtime import worker

worker._load_numba()
import numba
from procanim_addon.core.compute.jit import kernel


def double(number):
    return 2 * number


def is_loaded(number):
    """As in a new worker: checks the result, and tells whether it took no compiling."""
    fresh = kernel(double)
    assert repr(fresh(number)) == repr(2 * number)
    return bool(fresh.stats.cache_hits)


def files(pattern):
    return list(Path(os.environ["NUMBA_CACHE_DIR"]).rglob(pattern))


# A full disk.
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
assert not is_loaded(1)
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
assert not is_loaded(1) and is_loaded(1)

# A power cut.
for pattern, size in (("*.nbc", 100), ("*.nbi", 0)):
    for path in files(pattern):
        os.truncate(path, size)
    assert not is_loaded(1) and is_loaded(1)

# An index that names a class, or a module, of another version of the add-on.
for named in (b"os\\nGone", b"gone\\nGone"):
    files("*.nbi")[0].write_bytes(pickle.dumps(numba.__version__) + b"c" + named + b"\\n.")
    assert not is_loaded(1) and is_loaded(1)

# Two workers that each found no index, and of which the first wrote its own last.
(index,) = files("*.nbi")
first = index.read_bytes()
index.unlink()
assert not is_loaded(0.25)
index.write_bytes(first)
assert is_loaded(1)
'''


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_damaged_or_shared_folder_costs_only_time(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    root = str(Path(__file__).parents[3])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONPATH": root}
    subprocess.run([sys.executable, script], env=environment, check=True, timeout=300)
