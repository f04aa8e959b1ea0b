"""Models, and batches that are long, stacked, resampled or preprocessed."""

import json

import numpy as np
import pandas as pd
import pytest

import robpca
from tests.shaped import history, long, on_change, stacked

ALL = history(1500, 6)
BASE, NIGHT = ALL[:1300], ALL[1300:]


def fit(cli, rows, *options):
    rows.to_csv("base.csv", index=rows.index.name is not None)
    cli.json("fit", "base.csv", "-o", "m", *options)


def answers(cli, text, *options):
    result = cli("monitor", "-", "--model", "m", *options, input=text)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def statistics(cli, rows):
    """From the file and from a pipe, which must agree."""
    rows.to_csv("night.csv", index=False)
    cli.json("monitor", "night.csv", "--model", "m", "-o", "out.csv")
    whole, live = pd.read_csv("out.csv"), pd.DataFrame(answers(cli, rows.to_csv(index=False)))
    np.testing.assert_allclose(live.statistic, whole.statistic, rtol=1e-6)
    assert live.row.tolist() == whole.row.tolist()
    return whole.statistic


def test_a_held_value_is_no_frozen_sensor_and_a_repeated_one_is(cli):
    def logged(wide):
        level = on_change(wide.T2, 1)
        level.iloc[-120:-40] = np.nan
        setting = pd.Series([5.0, 7.0], wide.index[[60, 150]])
        return long(wide.assign(T2=level, T3=wide.T3[::3], SP=setting)).dropna()

    quiet = ALL.copy()
    for end in (1300, 1500):
        quiet.iloc[end - 121 : end - 40, 1] = quiet.T2.min()
    assert not {"stuck", "missing"} & {own.code for own in robpca.diagnose(logged(quiet[:1300])).findings}
    fit(cli, logged(quiet[:1300]).query("Tag != 'T2' or Time < '2026-03-21'"))
    faults = robpca.check(logged(quiet[1300:]), model="m").faults
    assert not {"frozen", "blank"} & {fault.code for fault in faults}
    frozen = quiet[1300:].assign(T3=50.0)
    assert ("frozen", ("T3",)) in [
        (own.code, own.columns) for own in robpca.check(logged(frozen), model="m").faults
    ]


def test_a_setting_that_did_not_change_may_be_absent(cli):
    setting = pd.Series([5.0, 7.0, 5.0, 6.0, 7.0], BASE.index[[0, 150, 500, 610, 900]])
    fit(cli, long(BASE.assign(T2=on_change(BASE.T2), SP=setting, Mode=setting[:1])).dropna())
    night = long(NIGHT.assign(T2=on_change(NIGHT.T2))).dropna()
    assert robpca.check(night, model="m").passed
    assert statistics(cli, night).notna().all()
    assert [fault.columns for fault in robpca.check(night.query("Tag != 'T2'"), model="m").faults] == [
        ("T2",)
    ]


def test_a_long_batch_against_a_wide_baseline(cli):
    fit(cli, BASE)
    wanted = statistics(cli, NIGHT.reset_index())
    rows = long(NIGHT).assign(Quality="Good")
    np.testing.assert_allclose(statistics(cli, rows), wanted)
    assert robpca.check(rows, model="m").passed
    rows.loc[70, ["Value", "Quality"]] = 0, "Bad"
    assert statistics(cli, rows).max() == pytest.approx(wanted.max())

    absent = rows[rows.Tag != "T4"]
    assert [(own.code, own.columns) for own in robpca.check(absent, model="m").faults] == [("gone", ("T4",))]
    assert statistics(cli, absent).notna().all()
    assert (
        "no reading of T4"
        in cli.json("transform", "night.csv", "--model", "m", "-o", "s.csv")["table"]["notes"]
    )
    late = answers(cli, rows.sort_values("Tag", kind="stable").to_csv(index=False))
    assert "time order" in late[-10]["error"]


def test_a_batch_of_one_asset(cli):
    fit(cli, stacked(BASE)[0])
    rows, wide = stacked(NIGHT)
    wanted = statistics(cli, wide.reset_index())
    np.testing.assert_allclose(statistics(cli, rows.sort_values("Time")), wanted)
    faults = robpca.check(rows[rows.Turbine == "B"], model="m").faults
    assert [fault.columns for fault in faults] == [("A T1",), ("A T2",), ("A T3",)]


@pytest.mark.parametrize(
    "options", [("--preprocess", "log,snv"), ("--every", "30min", "--preprocess", "log")]
)
def test_a_model_reads_later_tables_as_it_read_its_baseline(cli, options):
    fit(cli, BASE, *options)
    night = NIGHT.assign(extra=1.0).iloc[:, ::-1].reset_index()
    night.loc[50, "T1"] = -9999
    assert statistics(cli, night).median() < robpca.load("m").monitor_.baseline_.limit
    assert robpca.check(NIGHT, model="m").passed
    assert robpca.check(robpca.read_table(NIGHT), model="m").passed
    assert "applies that itself" in cli.refusal("check", "night.csv", "--model", "m", "--preprocess", "snv")


def test_a_loaded_model_preprocesses_and_saves_its_steps(cli):
    fit(cli, BASE, "--preprocess", "log")
    cli.json("transform", "base.csv", "--model", "m", "-o", "scores.csv")
    robpca.load("m").save("again")
    for rows in (BASE, robpca.read_table(BASE, preprocess="log")):
        np.testing.assert_allclose(robpca.load("again").transform(rows)[:, 0], pd.read_csv("scores.csv").PC1)


def test_a_live_stream_chooses_rows(cli):
    fit(cli, BASE)
    text = NIGHT.assign(Unit=["A", "B"] * 100).to_csv()
    found = answers(cli, text, "--where", "Unit == B", "--to", str(NIGHT.index[5]))
    assert [answer["row"] for answer in found] == [2, 4, 6]


@pytest.mark.parametrize("names", [["ds", "unique_id", "y"], ["ts", "label", "value"]])
def test_long_lines_under_any_names_are_known_by_the_models_tags(cli, names):
    fit(cli, BASE)
    rows = long(NIGHT).set_axis(names, axis=1)
    if "ts" in rows:
        rows["ts"] = rows.ts.astype("datetime64[s]").astype("int64")
    np.testing.assert_allclose(statistics(cli, rows), statistics(cli, NIGHT.reset_index()))
