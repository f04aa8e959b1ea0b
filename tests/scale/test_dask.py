import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from benchmarks.historian import Plant
from benchmarks.scenarios import Scenario, make
from robpca import RobustPCA, StandardPCA, diagnose
from robpca.execution.cluster import on_cluster
from robpca.execution.runtime import listening

X = make(Scenario(12_000, 10, 2, cells=0.02, rows=0.05, missing=0.02), 0).X


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.mark.parametrize("kind", [StandardPCA, RobustPCA])
@pytest.mark.parametrize("framed", [False, True])
def test_estimators_give_the_in_memory_result_and_transform_lazily(client, kind, framed):
    data = pd.DataFrame(X).add_prefix("t") if framed else X
    lazy = dd.from_pandas(data, npartitions=5) if framed else da.from_array(X, (2500, 4))
    expected, pca = kind().fit(data), kind().fit(lazy)
    np.testing.assert_allclose(pca.components_, expected.components_, atol=1e-9)
    scores = pca.transform(lazy)
    assert isinstance(scores, da.Array)
    np.testing.assert_allclose(scores.compute(), expected.transform(data), atol=1e-8)
    if kind is RobustPCA:
        np.testing.assert_array_equal(pca.row_flags_, expected.row_flags_)
        np.testing.assert_array_equal(pca.cell_flags_.compute(), expected.cell_flags_)


def test_diagnose_gives_the_in_memory_findings(client):
    frame = Plant(0, tags=8).faulty()[0]
    assert diagnose(dd.from_pandas(frame.astype(str), npartitions=4)).findings == diagnose(frame).findings
    assert diagnose(da.from_array(X, 5000)).findings == diagnose(X).findings


def test_the_command_line_uses_an_existing_or_a_new_cluster(client, cli, tmp_path):
    np.save(path := tmp_path / "table.npy", np.tile(X, (6, 1)))
    alone = cli.json("outliers", path)
    done = client.cluster.scheduler.n_tasks
    assert cli.json("outliers", path, "--scheduler", client.scheduler.address) == alone
    assert client.cluster.scheduler.n_tasks > done
    assert cli.json("outliers", path, "--workers", 1) == alone
    assert "either" in cli.refusal("outliers", path, "--workers", 0)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_worker_killed_mid_run_changes_nothing(client):
    alive = list(client.run(os.getpid).values())

    def kill_one(stage, done, total):
        if stage == "Scanning" and done > 3000 and len(alive) == 2:
            os.kill(alive.pop(), signal.SIGKILL)

    with on_cluster(scheduler=client.scheduler.address), listening(kill_one):
        findings = diagnose(X, chunk_rows=500).findings
    assert len(alive) == 1
    assert findings == diagnose(X).findings
