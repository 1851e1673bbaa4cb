"""Kernels on the pool's threads, which enter them without the GIL."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import pytest

from procanim_addon.core.base import thread_share
from procanim_addon.core.compute import atomics, pool, spin_barrier
from procanim_addon.core.compute.inlining import Compiler

#: As `jit.kernel`, but not cached, since the cache would not see edits to the add-on from here.
kernel = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=Compiler)


class Tables(NamedTuple):
    rows: tuple
    scale: float


@pytest.fixture(params=[2, 64])
def threads(request, monkeypatch):
    monkeypatch.setattr(pool, "THREADS", request.param)
    return request.param


@kernel
def accumulate(start, stop, sums, step):
    for item in range(start, stop):
        if step < 0 and item % 100 == 99:
            raise IndexError("no such item")
        sums[item] += step * item


@kernel
def mix(start, stop, tables, record, flip, nothing, out, offset=0.5):
    first, second = tables.rows
    part = first[start:stop].copy()
    for item in range(start, stop):
        value = part[item - start] * tables.scale + second[item] + record.shift + offset
        out[item] = -value if flip else value
    return part


@kernel
def meet(start, stop, counters, expected, spins):
    """Stay until so many threads have come. Note the most that were here at once."""
    atomics.raise_to(counters, 1, atomics.add(counters, 0, 1) + 1)
    while spins and atomics.read(counters, 1) < expected:
        atomics.pause()
        spins -= 1
    atomics.add(counters, 0, -1)


@kernel
def rotate(barrier, first_task, cells, rounds, failing):
    """In each round, every task takes its neighbour's number from the round before, plus one."""
    tasks = cells.shape[1]
    while True:
        now = spin_barrier.current(barrier)
        if now == rounds:
            return True
        for offset in range(tasks):
            task = (first_task + offset) % tasks
            if spin_barrier.claim(barrier, task, now):
                if now == failing and task == 0:
                    raise IndexError("no such task")
                cells[1 - now % 2, task] = cells[now % 2, (task + 1) % tasks] + 1
                if spin_barrier.is_last(barrier, tasks):
                    spin_barrier.begin(barrier, now + 1)
        if not spin_barrier.wait(barrier, now):
            return False


def check_sums(count, calls):
    sums = np.zeros(count, np.int64)
    for _ in range(calls):
        pool.parallel(accumulate, count, sums, 1, grain=1)
    assert (sums == calls * np.arange(count)).all()


def check_rounds(tasks, rounds, function=rotate):
    cells = np.tile(np.arange(tasks) * 1000, (2, 1))
    spin_barrier.run_on_threads(function, tasks, cells, rounds, -1)
    assert (cells[rounds % 2] == np.roll(np.arange(tasks) * 1000, -rounds) + rounds).all()


def test_a_kernel_is_entered_from_python_once_and_with_no_new_types(threads, monkeypatch):
    sums, entries = np.zeros(5000, np.int64), []

    def spy(*args):
        entries.append(args)
        accumulate(*args)

    assert pool.is_native(accumulate)
    monkeypatch.setattr(pool, "is_native", lambda _: True)
    pool.parallel(spy, len(sums), sums, 1, grain=1)
    accumulate(0, len(sums), sums, 2)
    assert (sums == 3 * np.arange(5000)).all()
    assert len(entries) == len(accumulate.signatures) == 1


@pytest.mark.parametrize("count", [0, 1, 2, 63, 1000, 100_001])
def test_each_item_is_done_once(threads, count):
    check_sums(count, 20)


def test_arguments_of_every_sort_arrive_and_none_outlives_the_call(threads):
    first, second = np.random.default_rng(0).random((2, 3000))
    record, out = np.array([(3.0,)], [("shift", "f8")])[0], np.zeros(3000)
    pool.parallel(mix, 3000, Tables((first, second[::-1]), 2.0), record, True, None, out, grain=1)
    assert (out == -(first * 2 + second[::-1] + 3 + 0.5)).all()
    assert (
        mix(5, 9, Tables((first, second[::-1]), 2.0), record, True, None, out) == first[5:9]
    ).all()
    watched = weakref.ref(first), weakref.ref(out)
    del first, out
    gc.collect()
    assert [each() for each in watched] == [None, None]


def test_a_failure_in_a_kernel_reaches_the_caller_and_the_next_call_works(threads):
    for _ in range(20):
        with pytest.raises(IndexError, match="no such item"):
            pool.parallel(accumulate, 5000, np.zeros(5000, np.int64), -1, grain=1)
        check_sums(5000, 1)


def test_a_kernel_that_cannot_be_called_gives_its_job_back(threads):
    for _ in range(40):
        with pytest.raises(TypeError):
            pool.parallel(accumulate, 5000, grain=1)
    counters = np.zeros(2, np.int64)
    pool.parallel(meet, 2, counters, 2, 10**9, grain=1)
    assert counters[1] == 2


def test_more_callers_than_jobs_and_calls_from_within_pieces(threads):
    def caller(number):
        pool.parallel(lambda start, stop: check_sums(500 + start, 5), 4, grain=1)
        check_rounds(2 + number, 6)

    with ThreadPoolExecutor(24) as callers:
        list(callers.map(caller, range(24)))


def test_no_more_threads_work_than_the_share_allows(monkeypatch):
    monkeypatch.setattr(pool, "THREADS", 64)
    check_sums(1000, 1)
    monkeypatch.setattr(thread_share, "limit", 3)
    helpers = set()

    def note(*_):
        helpers.add(threading.get_ident())
        time.sleep(0.001)

    for _ in range(10):
        pool.parallel(note, 64, grain=1)
    assert 1 < len(helpers) <= 3


def test_idle_helpers_sleep(threads):
    check_sums(1000, 5)
    for _ in range(100):
        before = time.process_time() - time.thread_time()
        time.sleep(0.05)
        if time.process_time() - time.thread_time() - before < 0.001:
            return
    pytest.fail("They still spin.")


@pytest.mark.parametrize("patience", [1, 1000])
@pytest.mark.parametrize("function", [rotate, partial(rotate)], ids=["native", "python"])
def test_rounds_keep_their_order_though_threads_give_up(threads, patience, function, monkeypatch):
    monkeypatch.setattr(pool, "patience", lambda: patience)
    for tasks in (1, 2, 7, 100):
        check_rounds(tasks, 500, function)


def test_a_failure_in_a_round_frees_the_threads_that_wait_for_it(threads, monkeypatch):
    monkeypatch.setattr(pool, "patience", lambda: 100)
    for _ in range(10):
        with pytest.raises(IndexError, match="no such task"):
            spin_barrier.run_on_threads(rotate, 64, np.zeros((2, 64), np.int64), 900, 800)
    check_rounds(64, 10)
