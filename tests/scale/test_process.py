"""The library in a long-lived process: threads, pickles, and settings that are not its own."""

import csv
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import robpca
from robpca.datasets import reactor
from robpca.execution.caching import cached_property

X = np.random.default_rng(0).normal(size=(3000, 4))


@pytest.fixture
def on_disk(monkeypatch):
    """Every table is large enough to be kept in a temporary file."""
    monkeypatch.setattr("robpca.io.store.IN_MEMORY_BYTES", 1)


def blas_threads():
    """Of NumPy and SciPy. Other packages bring their own BLAS, which may be built for one thread."""
    own = [
        found for found in threadpool_info() if re.search(r"(num|sci)py", Path(found["filepath"]).parent.name)
    ]
    threads = {library["num_threads"] for library in own if library["user_api"] == "blas"}
    return threads or pytest.skip("NumPy uses the system's BLAS")


@pytest.fixture
def three_blas_threads():
    robpca.RobustPCA().fit(X[:50]).repair(X[:50])  # loads every BLAS
    with threadpool_limits(3, "blas"):
        yield


@pytest.mark.parametrize("rows", [[5, 2, 9], [2999, 0], [7, 7, 3, 2000], [-1, 0], []])
def test_rows_are_taken_in_any_order(rows):
    np.testing.assert_array_equal(robpca.read_table(X).take(rows), X[rows])


@pytest.mark.usefixtures("on_disk")
def test_threads_take_their_own_rows():
    table, picks = robpca.read_table(X), [np.arange(first, 3000, 17) for first in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for rows, taken in zip(picks, pool.map(table.take, picks), strict=True):
            np.testing.assert_array_equal(taken, X[rows])


@pytest.mark.usefixtures("on_disk")
def test_a_table_on_disk_and_its_diagnosis_pickle():
    result = robpca.diagnose(reactor().frame)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    np.testing.assert_array_equal(copy.analysis.table.values, reactor().frame)


def test_reading_a_long_field_leaves_the_limit_of_csv_alone(save):
    path = save(reactor().frame.assign(note=["x" * 2000] + [""] * 119))
    usual = csv.field_size_limit(1000)
    try:
        assert robpca.read_table(path).rows == 120
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(usual)


@pytest.mark.usefixtures("three_blas_threads")
def test_fits_in_threads_leave_blas_as_it_was():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rows: robpca.RobustPCA().fit(X[:rows]), range(50, 450, 50)))
    assert blas_threads() == {3}


@pytest.mark.usefixtures("three_blas_threads")
def test_scans_that_end_out_of_order_leave_blas_as_it_was():
    first, second = (robpca.read_table(X).map(lambda *_: None, 1000) for _ in range(2))
    next(first), next(second), list(first)
    assert blas_threads() == {1}
    list(second)
    assert blas_threads() == {3}


def test_threads_do_not_take_turns_at_the_cached_attributes_of_their_own_objects():
    meeting = threading.Barrier(2, timeout=10)

    class Tile:
        @cached_property
        def filled(self):
            return meeting.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda tile: tile.filled, [Tile(), Tile()])) == [0, 1]
