import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.scenarios import SCENARIOS, Scenario, f1, make
from robpca import InputError, find_outliers


@pytest.mark.parametrize("rows", [500, 12_000])
def test_zscore_is_the_plain_rule(rows):
    X = make(Scenario(rows, 6, 2, cells=0.02, missing=0.05), 0).X
    z = np.abs(stats.zscore(X, nan_policy="omit"))
    found = find_outliers(X, "zscore")
    np.testing.assert_array_equal(found.cell_flags, z > 3)
    np.testing.assert_allclose(found.row_scores, np.nanmax(z, axis=1))
    np.testing.assert_array_equal(find_outliers(X, "zscore", threshold=2).row_flags, (z > 2).any(axis=1))


def test_mad_is_the_plain_rule():
    X = make(SCENARIOS["spikes"], 0).X
    z = (X - np.median(X, axis=0)) / (1.4826 * stats.median_abs_deviation(X))
    np.testing.assert_array_equal(find_outliers(X, "mad").cell_flags, np.abs(z) > 3.5)


def test_the_robust_detector_lists_the_worst_first():
    case = make(SCENARIOS["mixed"], 0)
    case.X[17, 3] += 1000 * case.clean[:, 3].std()
    found = find_outliers(case.X)
    assert f1(found.row_flags, case.bad_rows) > 0.98
    assert found.worst_cells(1)[["row", "column"]].to_numpy().tolist() == [[18, "column_4"]]
    assert found.worst_rows().score.is_monotonic_decreasing


@pytest.mark.parametrize(
    "X",
    [
        make(SCENARIOS["clean"], 0).X,
        make(Scenario(1000, 8, 1, missing=0.05), 0).X,
        np.linspace(0, 1, 200)[:, None] * [1, 2],
        np.random.default_rng(0).lognormal(size=(1000, 5)),
    ],
)
def test_isolation_forest_leaves_clean_rows_alone(X):
    assert find_outliers(X, "isolation-forest").row_flags.mean() < 0.01


def test_isolation_forest_finds_odd_rows_or_a_given_share():
    X = 1e9 + np.random.default_rng(0).normal(size=(500, 6))
    X[:5] += 8
    assert find_outliers(X, "isolation-forest").row_flags[:5].all()
    assert find_outliers(X, "isolation-forest", contamination=0.1).row_flags.sum() == 50


@pytest.mark.parametrize("method", ["robust", "zscore", "mad", "isolation-forest"])
def test_a_row_with_no_value_has_no_score_and_no_flag(method):
    X = make(Scenario(100, 5, 1), 0).X
    X[7] = np.nan
    found = find_outliers(X, method)
    assert np.flatnonzero(np.isnan(found.row_scores)).tolist() == [7]
    assert not found.row_flags[7]


@pytest.mark.parametrize(
    "options", [{"method": "lof"}, {"threshold": 2}, {"method": "mad", "contamination": 0.1}]
)
def test_an_option_that_does_not_apply_is_refused(options):
    with pytest.raises(InputError):
        find_outliers(np.eye(5), **options)


def test_the_command_writes_every_row(cli, save, tmp_path):
    X = make(SCENARIOS["narrow"], 0).X
    listed = cli.json("outliers", save(X), "-o", "rows.csv", "--cells", "cells.parquet")["outliers"]
    rows, cells = pd.read_csv(tmp_path / "rows.csv"), pd.read_parquet(tmp_path / "cells.parquet")
    assert rows.row.tolist() == list(range(1, 301))
    assert set(rows.row[rows.flag]) == {entry["row"] for entry in listed["rows"]}
    assert rows.flagged_cells.sum() == len(cells) == listed["flagged_cells"] > 0
    assert "never overwritten" in cli.refusal("outliers", save(X), "-o", "table.csv")
