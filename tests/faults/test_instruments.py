"""One cause is one finding, and each column has a status."""

import numpy as np
import pandas as pd
import pytest

from robpca import diagnose
from tests.plants import running, steady

ROWS = 1500


def found(source, *codes, **options):
    return [finding for finding in diagnose(source, **options).findings if finding.code in codes]


def with_anemometer(mean="wind_avg", most="wind_max"):
    frame = steady(ROWS)
    gust = frame.T3 + 2 + np.random.default_rng(1).normal(0, 0.05, ROWS)
    return frame.rename(columns={"T3": mean}).assign(**{most: gust})


@pytest.mark.parametrize("names", [("wind_avg", "wind_max"), ("wv", "max. wv"), ("WindMean", "WindMax")])
def test_a_mean_and_its_maximum_that_are_off_together_are_one_finding(names):
    frame = with_anemometer(*names)
    frame.loc[frame.index[900:], list(names)] += 1.5
    (finding,) = found(frame, "offset", "drift", "gain", "noise")
    assert (finding.code, set(finding.columns)) == ("offset", set(names))
    assert finding.rows == (pytest.approx((901, ROWS), abs=2),)
    assert "same instrument" in finding.message


def test_the_tags_file_joins_channels_whose_names_share_nothing():
    frame = with_anemometer("speed", "gust")
    frame.loc[frame.index[900:], ["speed", "gust"]] += 1.5
    tags = pd.DataFrame({"name": ["speed", "gust"], "instrument": "mast"})
    (finding,) = found(frame, "offset", "drift", "gain", "noise", tags=tags)
    assert set(finding.columns) == {"speed", "gust"}
    assert "same instrument" in finding.message


def test_a_mean_and_its_maximum_that_die_some_rows_apart_are_one_finding():
    frame = with_anemometer()
    frame.loc[frame.index[600:900], "wind_avg"] = 0
    frame.loc[frame.index[720:900], "wind_max"] = 0
    (finding,) = found(frame, "stuck")
    assert (finding.columns, finding.rows) == (("wind_avg", "wind_max"), ((601, 900),))


def test_sensors_that_die_at_different_times_are_separate_findings():
    frame = steady(ROWS)
    frame.iloc[200:400, 1], frame.iloc[900:1000, 5] = frame.iloc[200, 1], frame.iloc[900, 5]
    places = {finding.columns: finding.rows for finding in found(frame, "stuck")}
    assert places == {("T1",): ((201, 400),), ("T5",): ((901, 1000),)}


@pytest.mark.parametrize("coarse", [[], ["T1", "T4"]], ids=["fine", "coarse"])
def test_a_frozen_logger_is_one_finding(coarse):
    frame = steady(ROWS, 7, noise=0.02)
    frame[coarse] = frame[coarse].round(1)
    frame.iloc[600:620] = frame.iloc[600].to_numpy()
    (finding,) = (f for f in diagnose(frame).findings if f.severity != "info")
    assert (finding.code, set(finding.columns), finding.rows) == ("stuck", set(frame), ((601, 620),))
    assert "logger" in finding.advice


@pytest.mark.parametrize(("cell", "code"), [(np.nan, "missing"), (-9999, "sentinel"), ("Bad", "non_numeric")])
def test_an_outage_that_thirty_tags_share_is_one_finding(save, cell, code):
    frame = steady(600, 36).round(3).astype(object)
    frame.iloc[200:260, :30] = cell
    (finding,) = found(save(frame), "missing", "sentinel", "non_numeric", "stuck")
    assert (finding.code, set(finding.columns)) == (code, set(frame.columns[:30]))
    assert (finding.rows, finding.count) == (((201, 260),), 1800)


@pytest.mark.parametrize(("cell", "told"), [("Bad", "'Bad'"), (-9999, "the code -9999")])
def test_a_tag_that_reads_bad_throughout_is_dead(save, cell, told):
    result = diagnose(save(steady(600).assign(T4=cell)))
    (finding,) = (f for f in result.findings if "T4" in f.columns)
    assert (finding.code, finding.severity) == ("empty_column", "error")
    assert f"T4 is dead: it reads {told} throughout" in finding.message
    assert [(s.status, s.available) for s in result.sensors if s.column == "T4"] == [("error", 0)]


@pytest.fixture
def troubled(save):
    frame = steady(ROWS).assign(pump=running(ROWS).astype(int))
    frame.iloc[900:, 2] += 1.5
    frame.iloc[144:170, 5] = frame.iloc[144, 5]
    frame.iloc[300:450, 6] = np.nan
    return save(frame)


def test_sensors_gives_each_columns_kind_status_availability_and_findings(cli, troubled):
    truth = {f"T{j}": ("continuous", "ok", 1, ()) for j in range(8)} | {
        "T2": ("continuous", "error", 1, ("offset",)),
        "T5": ("continuous", "warning", 1, ("stuck",)),
        "T6": ("continuous", "warning", 0.9, ("missing",)),
        "pump": ("state", "ok", 1, ()),
    }
    in_python = [vars(sensor) for sensor in diagnose(troubled).sensors]
    for sensors in in_python, cli.json("diagnose", troubled)["sensors"]:
        assert [s["column"] for s in sensors] == list(truth)
        assert {
            s["column"]: (s["kind"], s["status"], s["available"], (*s["findings"],)) for s in sensors
        } == truth


def test_the_terminal_view_opens_with_the_instruments_by_name_and_date(cli, troubled):
    title, *lines = cli("diagnose", troubled).stdout.split("\n\n")[1].splitlines()
    assert title == "Instruments that need attention"
    assert [" ".join(line.split()) for line in lines] == [
        "T2 offset since 2026-03-07 06:00",
        "T5 dead 2026-03-02 00:00 to 2026-03-02 04:10",
        "T6 gaps 2026-03-03 02:00 to 2026-03-04 02:50",
    ]


def test_a_table_saved_newest_first_has_the_same_date_of_onset(cli, save):
    frame = steady(ROWS)
    frame.iloc[900:, 2] += 1.5
    assert "since 2026-03-07 06:00" in cli("diagnose", save(frame[::-1])).stdout


def test_a_healthy_plant_has_no_instrument_that_needs_attention(cli, save):
    shown = cli("diagnose", save(steady(600))).stdout
    assert "OK" in shown.split()
    assert "need attention" not in shown


@pytest.mark.parametrize(("share", "severity"), [(0.003, "info"), (0.02, "warning"), (0.1, "error")])
def test_scattered_blanks_are_as_severe_as_they_are_many(share, severity):
    frame = steady(600)
    blank = np.random.default_rng(0).random(frame.shape) < share
    assert [(f.severity, f.count) for f in found(frame.mask(blank), "missing")] == [(severity, blank.sum())]


@pytest.mark.parametrize(("rows", "severity"), [(60, "warning"), (200, "error")])
def test_an_outage_of_one_tag_is_an_error_only_if_it_is_long(rows, severity):
    frame = steady(600)
    frame.iloc[100 : 100 + rows, 2] = np.nan
    assert [(f.severity, f.rows) for f in found(frame, "missing")] == [(severity, ((101, 100 + rows),))]


def test_a_laboratory_value_taken_twice_a_shift_is_not_missing():
    frame = steady(ROWS)
    result = diagnose(frame.assign(T7=frame.T7.where(np.arange(ROWS) % 24 == 0)))
    assert (result.verdict, result.sensors[7].kind, result.sensors[7].findings) == ("ok", "sampled", ())


def test_equal_readings_at_different_times_are_no_duplicates():
    frame = steady(600)
    frame.iloc[400:500] = frame.iloc[100:200].to_numpy()
    assert found(frame, "duplicate_rows") == []


@pytest.mark.parametrize(("overlap", "severity"), [(3, "info"), (12, "warning"), (60, "error")])
def test_overlapping_exports_are_as_severe_as_the_overlap_is_long(overlap, severity):
    frame = steady(600)
    (finding,) = found(pd.concat([frame[: 300 + overlap], frame[300:]]), "duplicate_rows")
    assert (finding.severity, finding.rows) == (severity, ((301 + overlap, 300 + 2 * overlap),))


def test_a_column_with_a_freeze_of_its_own_still_shares_that_of_the_logger():
    frame = steady(3000)
    frame.iloc[500:560] = frame.iloc[500]
    frame.iloc[2000:2100, 5] = frame.iloc[2000, 5]
    stuck = {f.rows: len(f.columns) for f in diagnose(frame).findings if f.code == "stuck"}
    assert stuck == {((501, 560),): 8, ((2001, 2100),): 1}


@pytest.mark.parametrize("shift", [2, 6])
def test_a_tag_that_was_exported_twice_has_one_offset_and_no_outlying_rows(shift):
    frame = steady(1000)
    frame.iloc[700:, 2] += shift
    (finding,) = found(frame.assign(copy=frame.T2), "offset", "outlying_rows")
    assert (finding.code, set(finding.columns), finding.rows) == ("offset", {"T2", "copy"}, ((701, 1000),))


@pytest.mark.parametrize(("factor", "code"), [(1.1, "offset"), (0, "stuck")])
def test_channels_that_fail_together_are_no_upset_of_the_plant(factor, code):
    frame, names = with_anemometer(), ["wind_avg", "wind_max"]
    frame.loc[frame.index[900:1100], names] *= factor
    (finding,) = found(frame, code, "outlying_rows")
    assert (finding.code, set(finding.columns), finding.rows) == (code, set(names), ((901, 1100),))
