import numpy as np
import pandas as pd
import pytest

import robpca
from robpca.datasets import plant

TRUTH = plant(rows=400, faults=False).frame


def spoilt():
    """One spike, one gap, an outage, an excursion and a shutdown."""
    frame = TRUTH.copy()
    frame.iloc[20, 1] += 8 * TRUTH.iloc[:, 1].std()
    frame.iloc[40, 2] = np.nan
    frame.iloc[100:130, 3] = np.nan
    frame.iloc[200:215, 4] += 6 * TRUTH.iloc[:, 4].std()
    frame.iloc[300:330, :16] *= 0.1
    return frame


def changes(result):
    return {(row, column): why for row, column, why in result.log()[["row", "column", "why"]].to_numpy()}


def test_only_isolated_faults_change_and_they_come_back_near_the_truth():
    result = robpca.clean(spoilt())
    assert changes(result) == {(21, "PI102"): "spike", (41, "FI103"): "gap"}
    assert result.left["outage"] == 30
    assert result.left["excursion"] >= 15
    assert result.left["outlying row"] >= 30 * 16
    error = (result.to_frame() - TRUTH.to_numpy()).abs() / TRUTH.std()
    assert max(error.iloc[20, 1], error.iloc[40, 2]) < 0.6


def test_only_gaps_leaves_the_spike():
    result = robpca.clean(spoilt(), only_gaps=True)
    assert changes(result) == {(41, "FI103"): "gap"}
    assert result.left["spike"] == 1


@pytest.mark.parametrize(
    ("kind", "cell"), [("outages", (110, "LI104")), ("excursions", (205, "TI105")), ("rows", (310, "TI101"))]
)
def test_what_may_be_real_changes_only_when_asked_for(kind, cell):
    assert cell in changes(robpca.clean(spoilt(), include=kind, fill="model"))


@pytest.mark.parametrize("fill", ["model", "knn", "median"])
def test_the_log_is_exactly_the_difference_between_the_files(cli, save, fill):
    source = save(plant(rows=600).frame)
    cli.json("clean", source, "-o", "out.csv", "--include", "all", "--fill", fill)
    before, after, log = (pd.read_csv(name, dtype=str) for name in (source, "out.csv", "out.changes.csv"))
    assert not log.duplicated(["row", "column"]).any()
    for row, column, old, new in log[["row", "column", "old", "new"]].to_numpy():
        assert before.loc[int(row) - 1, column] == old
        before.loc[int(row) - 1, column] = new
    assert len(log) > 500
    pd.testing.assert_frame_equal(after, before)


def test_auto_takes_the_filler_that_restores_hidden_cells_best():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 110)  # too few rows for local models
    curve = np.column_stack([f(k * angle) for k in (1, 2) for f in (np.sin, np.cos)])
    plane = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 20))
    fillers = [robpca.clean(X + 0.02 * rng.normal(size=X.shape)).filler for X in (curve, plane)]
    assert fillers == ["knn", "model"]


def test_gaps_that_nothing_predicts_are_reported(cli, save):
    source = save(TRUTH.assign(empty=np.nan))
    assert "400  gap in a constant or empty column" in cli("clean", source, "-o", "out.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "table.csv"], "never overwritten"),
        (["-o", "sub/../link.csv"], "never overwritten"),
        (["-o", "out.csv", "--log", "table.csv"], "never overwritten"),
        (["-o", "out.csv", "--log", "out.csv"], "two outputs"),
        (["-o", "out.doc"], "must end in"),
        (["-o", "out.csv", "--log", "table.csv/log.csv"], "cannot be written"),
        (["-o", "out.csv", "--fill", "zero"], "--fill"),
        (["-o", "out.csv", "--include", "everything"], "--include"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(cli, save, tmp_path, arguments, message):
    source = save(spoilt())
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "sub").mkdir()
    before = source.read_bytes(), sorted(tmp_path.iterdir())
    assert message in cli.refusal("clean", source, *arguments)
    assert (source.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_a_table_that_is_already_read_cannot_be_copied(tmp_path):
    with pytest.raises(ValueError, match="Give the file"):
        robpca.clean(robpca.read_table(TRUTH), tmp_path / "out.csv")
