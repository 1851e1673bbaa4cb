"""Large files hold the same bytes whichever way they are written."""

import errno
import mmap
import os
import sys

import numpy as np
import pytest

from procanim_addon.core.cache import direct_io, ply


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


@pytest.mark.parametrize("count", [2, 100_001, 1 << 17])
def test_points_lie_in_memory_as_in_their_file(count, tmp_path):
    row = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("id_low", "<u2")])
    points = ply.new_points(count, row, lambda length: np.empty(length, np.float32))
    points.view(np.uint8)[:] = np.random.default_rng(count).integers(0, 256, points.nbytes)
    after = np.arange(700, dtype="<u2").view([("more", "<u2")])
    ply.write(tmp_path / "alone", points)
    data = (tmp_path / "alone").read_bytes()
    assert data.endswith(points.tobytes())
    assert (len(data) - points.nbytes - points.ctypes.data) % direct_io.SECTOR == 0
    if sys.platform == "linux":
        header = np.frombuffer(data[: -points.nbytes], np.uint8)
        with (tmp_path / "direct").open("wb") as file:
            pieces = [header, points.view(np.uint8), after.view(np.uint8)]
            written = direct_io.write_directly(file, pieces)
        assert (tmp_path / "direct").read_bytes() == (data + after.tobytes() if written else b"")


@pytest.mark.parametrize("ratio", [1.2, 30])
def test_trying_the_slower_way_costs_little_and_finds_a_change(ratio):
    timings, costs, spent = direct_io._Timings(), [ratio, 1], 0
    for _ in range(1000):
        direct = timings.choose_direct(1 << 20)
        timings.record(direct, costs[direct], 1 << 20)
        spent += costs[direct]
    assert 1000 + ratio <= spent <= 1050 + ratio
    costs[1] = 100
    for _ in range(5):
        direct = timings.choose_direct(1 << 20)
        timings.record(direct, costs[direct], 1 << 20)
    assert not timings.choose_direct(1 << 20)
