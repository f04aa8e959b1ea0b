"""The tags file: what it states, who takes it, and what is inferred for it."""

import json

import numpy as np
import pandas as pd
import pytest

from robpca import InputError, diagnose, load
from tests.plants import running, steady

ROWS = 600


def found(result, code):
    return [finding for finding in result.findings if finding.code == code]


@pytest.fixture
def limited(save):
    """A healthy table, a tags file with a max for T2, and the three rows above it, counted from 1."""
    frame = steady(ROWS).round(4)
    ordered = np.argsort(frame.T2.to_numpy())
    tags = save(f"name,max\nT2,{frame.T2.iloc[ordered[-4]]}\n", "tags.csv")
    return save(frame), tags, sorted(ordered[-3:] + 1)


def rows_in(spans):
    return [row for first, last in spans for row in range(first, last + 1)]


@pytest.mark.parametrize(
    ("side", "quantile", "severity"),
    [("min", 0.01, "warning"), ("max", 0.99, "warning"), ("max", 0.9, "error")],
)
def test_readings_beyond_a_limit_are_out_of_range_and_one_at_the_limit_is_not(side, quantile, severity):
    frame = steady(ROWS).round(4)
    limit = frame.T2.quantile(quantile, interpolation="nearest")
    result = diagnose(frame, tags=pd.DataFrame({"name": ["t2"], side: [limit]}))
    (finding,) = found(result, "out_of_range")
    beyond = limit > frame.T2 if side == "min" else limit < frame.T2
    assert (finding.columns, finding.severity) == (("T2",), severity)
    assert rows_in(finding.rows) == (np.flatnonzero(beyond) + 1).tolist()
    assert f"against a {side} of {limit:.10g}" in finding.message
    assert result.sensors[2].findings == ("out_of_range",)


def test_a_column_that_never_changes_is_held_to_its_limits_too():
    result = diagnose(steady(ROWS).assign(level=-5.0), tags=pd.DataFrame({"name": ["level"], "min": [0]}))
    assert [(f.columns, f.rows) for f in found(result, "out_of_range")] == [(("level",), ((1, ROWS),))]


@pytest.mark.parametrize("seed", [0, 1], ids=["predicted", "unrelated"])
def test_a_column_stated_to_be_a_state_may_hold_its_value(seed):
    frame = steady(ROWS).assign(T3=steady(ROWS, seed=seed).T3)
    frame.iloc[200:400, 3] = frame.iloc[200, 3]
    assert found(diagnose(frame), "stuck")
    result = diagnose(frame, tags=pd.DataFrame({"name": ["T3"], "kind": ["State"]}))
    assert (result.sensors[3].kind, found(result, "stuck")) == ("state", [])


def test_limits_may_have_decimal_commas(save):
    tags = save("name;min;max\nT1;0,5;99,5\nT2;0,5;50,5\n", "tags.csv")
    (finding,) = found(diagnose(steady(ROWS), tags=tags), "out_of_range")
    assert finding.count == (steady(ROWS).T2 > 50.5).sum()


@pytest.mark.parametrize("command", ["diagnose", "check"])
def test_commands_that_give_findings_apply_the_limits(cli, limited, command):
    table, tags, rows = limited
    assert "out_of_range" not in json.dumps(cli.json(command, table)["findings"])
    (finding,) = (
        f for f in cli.json(command, table, "--tags", tags)["findings"] if f["code"] == "out_of_range"
    )
    assert rows_in(finding["rows"]) == rows


def test_outliers_lists_the_readings_beyond_a_limit(cli, limited):
    table, tags, rows = limited
    assert cli.json("outliers", table)["outliers"]["cells"] == []
    cells = cli.json("outliers", table, "--tags", tags)["outliers"]["cells"]
    assert sorted((cell["row"], cell["column"]) for cell in cells) == [(row, "T2") for row in rows]


def test_clean_changes_the_readings_beyond_a_limit_and_no_other(cli, limited):
    table, tags, rows = limited
    cli.json("clean", table, "--tags", tags, "-o", "clean.csv")
    changed = pd.read_csv("clean.csv", index_col=0) != pd.read_csv(table, index_col=0)
    assert np.argwhere(changed).tolist() == [[row - 1, 2] for row in rows]


@pytest.mark.parametrize(
    "command",
    [
        *("diagnose", "check", "compare", "outliers", "rank", "stability", "interpret", "tags"),
        *("clean -o clean.csv", "decompose --out parts", "fit -o new.model"),
        *("monitor --model plant.model", "check --model plant.model"),
    ],
)
def test_every_command_that_judges_data_reads_the_tags_file(cli, save, limited, command):
    table, tags, _ = limited
    if "--model" in command:
        cli.json("fit", table, "-o", "plant.model")
    bad = save("name,kind\nT2,wobbly\n", "bad.csv")
    assert "wobbly" in cli.refusal(*command.split(), table, "--tags", bad)
    assert cli(*command.split(), table, "--tags", tags).exit_code == 0


def alarms(cli, table, *options):
    cli.json("monitor", table, "--model", "plant.model", "-o", "alarms.csv", *options)
    return set(np.flatnonzero(pd.read_csv("alarms.csv").alarm) + 1)


def test_a_model_keeps_its_tags_for_check_and_monitor(cli, limited):
    table, tags, rows = limited
    cli.json("fit", table, "-o", "plant.model")
    assert not alarms(cli, table) >= set(rows)
    assert alarms(cli, table, "--tags", tags) >= set(rows)

    cli.json("fit", table, "--tags", tags, "-o", "plant.model")
    tags.unlink()
    assert alarms(cli, table) >= set(rows)
    findings = cli.json("check", table, "--model", "plant.model")["findings"]
    assert [rows_in(f["rows"]) for f in findings if f["code"] == "out_of_range"] == [rows]


def test_a_tags_file_takes_the_place_of_the_one_that_a_model_kept(cli, save, limited):
    table, tags, rows = limited
    cli.json("fit", table, "--tags", tags, "-o", "plant.model")
    wider = save("name,max\nT2,100\n", "wider.csv")
    assert not alarms(cli, table, "--tags", wider) >= set(rows)
    findings = cli.json("check", table, "--model", "plant.model", "--tags", wider)["findings"]
    assert "out_of_range" not in [finding["code"] for finding in findings]


@pytest.fixture
def station(save):
    frame = steady(ROWS).rename(columns={"T0": "wind_avg", "T1": "wind_max", "T2": "flow [m3/h]"})
    frame["pump"], frame["total"] = running(ROWS).astype(int), frame.T3.cumsum()
    return save(frame.assign(lab=frame.T4.where(np.arange(ROWS) % 12 == 0) + 0.1 * frame.T7).round(3))


def written(cli, *args):
    cli.json("tags", *args, "-o", "inferred.csv")
    return pd.read_csv("inferred.csv", index_col="name", dtype=str, keep_default_na=False)


def test_tags_writes_the_kinds_units_and_instruments_that_it_inferred_and_no_limit(cli, station):
    tags = written(cli, station)
    assert list(tags.index) == list(pd.read_csv(station).columns[1:])
    assert " ".join(tags) == "description unit controlled kind min max instrument lowest_seen highest_seen"
    assert dict(tags.kind[tags.kind != "continuous"]) == {
        "pump": "state",
        "total": "counter",
        "lab": "sampled",
    }
    assert dict(tags.instrument[tags.instrument != ""]) == {"wind_avg": "wind", "wind_max": "wind"}
    assert tags.unit["flow [m3/h]"] == "m3/h"
    assert (tags[["min", "max"]] == "").all(axis=None)


def test_the_inferred_tags_change_nothing_and_corrections_survive_a_round_trip(cli, save, station):
    tags = written(cli, station)
    plain, tagged = cli.json("diagnose", station), cli.json("diagnose", station, "--tags", "inferred.csv")
    assert (tagged["findings"], tagged["sensors"]) == (plain["findings"], plain["sensors"])

    stated = ["description", "unit", "controlled", "kind", "min", "max", "instrument"]
    tags.loc["T5", stated] = ["Vane, on the roof", "deg", "yes", "angle", "0.5", "359.5", "vane"]
    pd.testing.assert_frame_equal(written(cli, station, "--tags", save(tags, "corrected.csv")), tags)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("tag,max\nT2,3\n", "needs a column 'name'"),
        ("name,kind\nT2,analogue\n", "the kind of T2 is 'analogue'. Give one of continuous, state"),
        ("name,max\nT2,high\n", "the max of T2 is 'high'. Give a number"),
        ("name,min,max\nT2,60,40\n", "the min of T2, 60, is above its max, 40"),
        ("name,max\nFI101,3\n", "none of its names is a column of the table"),
    ],
)
def test_a_bad_tags_file_is_refused_by_name_with_the_reason(cli, save, content, words):
    table, tags = save(steady(200)), save(content, "bad_tags.csv")
    message = " ".join(cli.refusal("diagnose", table, "--tags", tags).split())
    assert words in message
    assert "bad_tags.csv" in message
    with pytest.raises(InputError, match=words):
        diagnose(table, tags=tags)


def test_a_tags_file_that_is_not_there_is_refused_by_name(cli, save):
    assert "absent.csv" in cli.refusal("diagnose", save(steady(200)), "--tags", "absent.csv")


def test_a_model_that_is_loaded_and_saved_again_keeps_its_tags(cli, save):
    frame = steady(600)
    cli("fit", save(frame), "--tags", save("name,max\nT2,60\n", "tags.csv"), "-o", "first")
    load("first").save("second")
    frame.iloc[300, 2] = 61
    reports = [cli.json("check", save(frame), "--model", model) for model in ("first", "second")]
    assert "out_of_range" in str(reports[1])
    assert str(reports[0]).count("T2") == str(reports[1]).count("T2")


def test_limits_in_the_wrong_unit_put_every_reading_out_of_range():
    findings = diagnose(steady(300)[["T0"]], tags=pd.DataFrame({"name": ["T0"], "max": [1]})).findings
    assert [(f.code, f.count) for f in findings] == [("out_of_range", 300)]
