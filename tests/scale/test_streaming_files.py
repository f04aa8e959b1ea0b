import contextlib
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import robpca
from benchmarks.historian import Plant
from benchmarks.scenarios import Scenario, make, score
from robpca import Analysis, InputError, RobustPCA, StandardPCA
from robpca.execution.runtime import listening
from robpca.io import store
from robpca.models import pursuit


def peak_bytes(work):
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def test_a_set_of_files_on_disk_gives_the_findings_of_the_table_in_memory(tmp_path, monkeypatch):
    frame = Plant(0, tags=8).faulty(30_000)[0].astype(str).reset_index()
    whole = Analysis.of(frame)
    monkeypatch.setattr(store, "IN_MEMORY_BYTES", 1000)
    for number, first in enumerate(range(0, 30_000, 2500)):
        frame[first : first + 2500].to_parquet(tmp_path / f"part.{number}.parquet")
    stages = []
    with listening(lambda stage, done, total: stages.append((stage, done))):
        streamed = Analysis.of(tmp_path, chunk_rows=1777)
        assert streamed.findings == whole.findings
    assert {"stuck", "drift", "outlying_rows", "spikes"} <= {finding.code for finding in whole.findings}
    assert {("Reading", 30_000), ("Scanning", 30_000)} <= set(stages)
    assert "sample of 10,000 rows" in streamed.summary.notes[-1]


def test_memory_grows_by_a_few_bytes_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "IN_MEMORY_BYTES", 1000)
    X = make(Scenario(200_000, 20, 3, cells=0.001, missing=0.001), 0).X
    pd.DataFrame(X).add_prefix("t").to_parquet(path := tmp_path / "part.parquet")

    def peak(copies):
        """At one size of chunk, since a long table's are longer, once."""
        return peak_bytes(lambda: Analysis.of([path] * copies, chunk_rows=20_000).results)[0]

    assert (peak(5) - peak(1)) / 800_000 < 60  # a row of the table is 160 bytes


@pytest.mark.parametrize("kind", [StandardPCA, RobustPCA])
def test_a_wide_table_makes_no_square_matrix(kind):
    case = make(Scenario(60, 10_000, 2), 0)
    peak, pca = peak_bytes(lambda: kind().fit(case.X))
    assert peak < 10_000**2 * 8 / 4
    assert score(case, pca.components_ * pca.scale_)["angle"] < 5


def test_pursuit_says_at_once_that_a_table_is_too_large(monkeypatch):
    monkeypatch.setattr(pursuit, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="whole table in memory"):
        Analysis.of(np.random.default_rng(0).normal(size=(300, 5)), method="pcp")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_partial_output(tmp_path, stop):
    np.save(tmp_path / "table.npy", make(Scenario(100_000, 10, 2), 0).X)
    code = "import signal; signal.signal(2, signal.default_int_handler); from commands.app import app; app()"
    command = [sys.executable, "-c", code, "outliers", tmp_path / "table.npy", "-o", tmp_path / "rows.xlsx"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.glob(".*.part")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + stop
    assert [path.name for path in tmp_path.iterdir()] == ["table.npy"]


def test_an_interrupt_that_a_library_swallows_still_stops_the_command(cli, monkeypatch):
    def swallowing(*_, **__):
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr(robpca.Analysis, "of", swallowing)
    assert cli("outliers", "table.csv").exit_code == 128 + signal.SIGTERM
