"""One pipeline stands behind every interface, whatever the chunks."""

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import Analysis, Monitor, RobustPCA
from robpca.models.normal.scan import judge_chunk
from tests.plants import cycling, spiked, steady


@pytest.fixture(scope="module")
def frame():
    """Modes, spikes, gaps, a shutdown, a frozen tag and a hole in time."""
    frame = spiked(cycling(3000), 30)[0]
    frame.iloc[900:1000, :6] = frame.min().to_numpy()[:6] - 6 * frame.std().to_numpy()[:6]
    frame.iloc[900:1000] += 0.01 * np.random.default_rng(0).normal(size=(100, 8))
    frame.iloc[2000:2200, 3] = frame.iloc[2000, 3]
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.02)
    return frame.drop(frame.index[1500:1550])


def test_the_interfaces_agree(frame):
    pca, result = RobustPCA(3).fit(frame), robpca.diagnose(frame, n_components=3)
    assert {"stuck", "outlying_rows", "modes", "spikes"} <= {finding.code for finding in result.findings}
    np.testing.assert_allclose(result.components.robust.loadings, pca.components_, atol=1e-9)
    np.testing.assert_allclose(Monitor(3).fit(frame).components_, pca.components_, atol=1e-9)
    assert [mode.rows for mode in result.modes] == np.bincount(pca.modes_[pca.modes_ >= 0]).tolist()
    outliers = robpca.find_outliers(frame)
    np.testing.assert_array_equal(outliers.cell_flags, pca.cell_flags_)
    np.testing.assert_array_equal(outliers.row_flags, pca.row_flags_)
    changed = (robpca.clean(frame).to_frame().to_numpy() != frame.to_numpy()) & frame.notna().to_numpy()
    assert 15 < changed.sum() == (changed & pca.cell_flags_).sum()


@pytest.mark.parametrize("chunk_rows", [7, 64, 1001])
def test_no_verdict_depends_on_the_chunks(frame, chunk_rows):
    whole, parts = (Analysis.of(frame, chunk_rows=rows).results for rows in (None, chunk_rows))
    for name in ("row", "column", "grade"):
        np.testing.assert_array_equal(
            getattr(parts.verdicts.cells, name), getattr(whole.verdicts.cells, name)
        )
    np.testing.assert_array_equal(parts.verdicts.mode, whole.verdicts.mode)
    np.testing.assert_array_equal(parts.faults.stretches, whole.faults.stretches)
    np.testing.assert_allclose(parts.robust.components.axes, whole.robust.components.axes, atol=1e-8)


@pytest.mark.parametrize("partitions", [3, 70])
def test_dask_gives_the_same_verdicts(frame, partitions):
    dd = pytest.importorskip("dask.dataframe")
    ours, theirs = (RobustPCA(3).fit(X) for X in (dd.from_pandas(frame, partitions), frame))
    np.testing.assert_array_equal(ours.cell_flags_.compute(), theirs.cell_flags_)
    np.testing.assert_array_equal(ours.modes_, theirs.modes_)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-8)


def test_time_stamps_decide_the_order_of_the_rows(frame):
    shuffled = frame.set_axis(
        pd.DatetimeIndex(np.random.default_rng(0).permutation(frame.index), name="Time")
    )
    backward, unordered = (Analysis.of(X).results.faults for X in (frame[::-1], shuffled))
    assert (backward.direction, len(backward.events)) == (-1, 1)
    assert (unordered.direction, unordered.events) == (0, ())


@pytest.mark.parametrize(("size", "stays"), [(0.7, True), (2, False)])
def test_a_doubtful_drift_may_be_a_season_and_stays_in_the_components(size, stays):
    frame = steady(2000)
    frame.iloc[1200:, 3] += np.linspace(0, size, 800)
    assert "drift" in {finding.code for finding in robpca.diagnose(frame).findings}
    assert (abs(robpca.RobustPCA(2).fit(frame).mean_[3] - frame.T3.mean()) < 0.02) == stays


def test_a_brief_fault_is_scanned_again_only_in_its_chunks_and_with_the_same_result(monkeypatch):
    frame, judged = spiked(cycling(6000), 60)[0], []
    frame.iloc[2950:2995, 3] = frame.iloc[2950, 3]
    whole = Analysis.of(frame).results
    monkeypatch.setattr(
        "robpca.job.judge_chunk", lambda *given: judged.append(given[2]) or judge_chunk(*given)
    )
    parts = Analysis.of(frame, chunk_rows=500).results
    assert sorted(judged) == sorted([*range(0, 6000, 500), 2500, 3000])  # the fault is in the latter's margin
    np.testing.assert_array_equal(parts.verdicts.cells.row, whole.verdicts.cells.row)
    np.testing.assert_allclose(parts.robust.components.axes, whole.robust.components.axes, atol=1e-8)
