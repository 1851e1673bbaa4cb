"""The pool of threads."""

import threading
import weakref

import numpy as np
import pytest

from procanim_addon.core.compute import pool


@pytest.fixture(params=[2, 64])
def threads(request, monkeypatch):
    monkeypatch.setattr(pool, "THREADS", request.param)
    return request.param


@pytest.mark.parametrize(("count", "grain"), [(0, 1), (1, 1), (65, 1), (100, 64), (10**6, 7)])
def test_each_item_is_in_one_of_few_pieces(threads, count, grain):
    pieces = []
    pool.parallel(lambda start, stop: pieces.append(range(start, stop)), count, grain=grain)
    pieces.sort(key=lambda piece: piece.start)
    assert [0, *(piece.stop for piece in pieces)] == [*(piece.start for piece in pieces), count]
    assert all(len(piece) >= grain for piece in pieces[:-1])
    assert len(pieces) <= max(64, 2 * threads)


def test_every_thread_joins_in_call_after_call(threads):
    for _ in range(20):
        meeting = threading.Barrier(threads, timeout=60)
        pool.parallel(lambda _start, _stop, all_here: all_here.wait(), threads, meeting, grain=1)
        assert not meeting.broken


def test_a_piece_may_have_pieces_of_its_own(threads):
    table = np.zeros((40, 40), int)

    def cells(start, stop, row):
        row[start:stop] += 1

    def rows(start, stop):
        for row in table[start:stop]:
            pool.parallel(cells, len(row), row, grain=1)

    pool.parallel(rows, len(table), grain=1)
    assert (table == 1).all()


def test_a_failure_is_raised_once_the_other_pieces_have_ended(threads):
    both, ended = threading.Barrier(2, timeout=60), []

    def work(start, _):
        both.wait()
        if not start:
            raise MemoryError
        threading.Event().wait(0.02)
        ended.append(start)

    with pytest.raises(MemoryError):
        pool.parallel(work, 2, grain=1)
    assert ended == [1]


def test_no_array_outlives_its_call(threads):
    for _ in range(50):
        array = np.zeros(100_000)
        watched = weakref.ref(array)
        pool.parallel(lambda start, stop, a: np.sin(a[start:stop]), len(array), array, grain=1)
        del array
        assert watched() is None
