import numpy as np
import pandas as pd
import pytest

import robpca
from robpca.datasets import plant
from tests.plants import one_mode, steady

TRUTH = one_mode(rows=400)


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


@pytest.mark.parametrize("fill", ["model", "linear", "knn", "median"])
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


def test_gaps_that_nothing_predicts_are_reported(cli, save):
    source = save(TRUTH.assign(empty=np.nan))
    assert "400  gap in a constant or empty column" in cli("clean", source, "-o", "out.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "table.csv"], "never overwritten"),
        (["-o", "sub/../link.csv"], "never overwritten"),
        (["-o", "out.csv", "--log", "table.csv"], "never overwritten"),
        (["-o", "out.csv", "--flags", "table.csv"], "never overwritten"),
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


def test_the_library_does_not_overwrite_a_tags_file(save):
    tags = save("name,unit\nTI101,C\n", "tags.csv")
    with pytest.raises(ValueError, match="never overwritten"):
        robpca.clean(TRUTH, flags=tags, tags=tags)


def test_blank_empties_what_is_wrong_and_fills_nothing(cli, save):
    frame = spoilt().astype(object)
    frame.iloc[60, 5] = "Bad Input"
    cli.json("clean", save(frame), "-o", "out.csv", "--fill", "blank")
    log, copy = pd.read_csv("out.changes.csv"), pd.read_csv("out.csv", index_col=0)
    assert log[["row", "why", "method"]].to_numpy().tolist() == [[21, "spike", "blank"], [61, "gap", "blank"]]
    assert log.new.isna().all()
    assert copy.isna().sum().sum() == 30 + 3


@pytest.mark.parametrize("options", [[], ["--missing", "-9999"], ["--only-gaps"]])
def test_a_code_is_filled_or_else_becomes_a_blank(cli, save, options):
    frame = TRUTH.assign(dead=-9999)
    frame.iloc[[50, *range(100, 140)], 3] = -9999
    changed = cli.json("clean", save(frame), "-o", "out.csv", *options)["clean"]["changed"]
    copy = pd.read_csv("out.csv", index_col=0)
    assert changed == {"gap": 1, "code": 40 + 400}
    assert np.flatnonzero(copy.iloc[:, 3].isna()).tolist() == list(range(100, 140))
    assert copy.dead.isna().all()
    assert set(pd.read_csv("out.changes.csv").old) == {-9999}


def test_the_flags_have_the_shape_of_the_input_and_agree_with_the_counts(cli, save):
    source = save(spoilt().assign(note=[f"n{i % 40}" for i in range(400)]))
    told = cli.json("clean", source, "-o", "out.csv", "--flags", "flags.csv")["clean"]
    given, flags = pd.read_csv(source), pd.read_csv("flags.csv")
    assert (flags.shape, list(flags)) == (given.shape, list(given))
    assert pd.to_datetime(flags.iloc[:, 0]).equals(pd.to_datetime(given.iloc[:, 0]))
    assert set(flags.note) == {"unchecked"}
    assert (flags.PI102[20], flags.FI103[40], flags.LI104[110]) == (
        "filled spike",
        "filled gap",
        "left outage",
    )
    counts = flags.iloc[:, 1:-1].stack().value_counts().drop("ok").to_dict()
    fates = {"filled": told["changed"], "left": told["left"]}
    assert counts == {f"{fate} {why}": n for fate, own in fates.items() for why, n in own.items()}
    assert (robpca.clean(source).flags().to_numpy() == flags.iloc[:, 1:-1].to_numpy()).all()


@pytest.mark.parametrize("code", ["stuck", "offset", "drift", "gain", "noise"])
def test_each_sensor_fault_is_left_and_can_be_mended_by_its_name(code):
    truth, rows, rng = steady(1500), slice(600, 900), np.random.default_rng(0)
    frame, part = truth.copy(), truth.T3.to_numpy()[rows]
    frame.iloc[rows, 3] = {
        "stuck": part[0],
        "offset": part + 2,
        "drift": part + np.linspace(0, 4, 300),
        "gain": 50 + 3 * (part - 50),
        "noise": part + rng.normal(size=300),
    }[code]
    assert robpca.clean(frame).left[code] > 240
    for name in (code, "excursions", "all"):
        assert (robpca.clean(frame, include=name).to_frame() - truth).T3[rows].abs().mean() < 0.16


def test_a_gap_in_a_fault_that_stays_does_not_become_a_spike():
    frame = steady(1500)
    frame.iloc[600:900, 3] += 3
    truth, frame.iloc[700, 3] = frame.iloc[700, 3], np.nan
    assert abs(robpca.clean(frame).to_frame().iloc[700, 3] - truth) < 0.7


def test_a_tag_that_says_bad_for_most_of_the_file_can_be_filled():
    truth = steady(1000)
    frame = truth.assign(T3=truth.T3.astype(str).mask(np.arange(1000) >= 400, "Bad Input"))
    assert (robpca.clean(frame, include="outages").to_frame() - truth).T3[400:].abs().mean() < 0.15
