"""Large files hold the same bytes whichever way they are written."""

import errno
import mmap
import os
import sys

import numpy as np
import pytest

from procanim_addon.core.cache import direct_io


@pytest.mark.parametrize("size", [0, 5, (1 << 20) + 1, (8 << 20) - 4, (17 << 20) + 4093])
def test_every_way_writes_the_same_bytes(size, tmp_path):
    body = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    expected = b"head" + body.tobytes()
    for number in range(3):  # Each way is tried once before the cheaper is chosen.
        direct_io.write(tmp_path / str(number), [b"head", body[:0], body])
        assert (tmp_path / str(number)).read_bytes() == expected
    assert len(list(tmp_path.iterdir())) == 3
    if sys.platform == "linux":
        with (tmp_path / "direct").open("wb") as file:
            written = direct_io.write_directly(file, [np.frombuffer(b"head", np.uint8), body])
        assert (tmp_path / "direct").read_bytes() == (expected if written else b"")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux writes directly")
def test_a_direct_write_that_fails_leaves_the_file_to_the_plain_way(tmp_path, monkeypatch):
    def refuse(descriptor, _):
        os.write(descriptor, mmap.mmap(-1, 4096))
        raise OSError(errno.EOPNOTSUPP, "as a network drive may")

    monkeypatch.setattr(direct_io, "_stream", refuse)
    monkeypatch.setattr(direct_io, "_timings", direct_io._Timings())
    body = np.arange(1 << 19, dtype=np.int32).view(np.uint8)
    direct_io.write(tmp_path / "file", [body])
    assert (tmp_path / "file").read_bytes() == body.tobytes()
