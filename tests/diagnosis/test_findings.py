import numpy as np
import pandas as pd
import pytest

from benchmarks.historian import Plant
from benchmarks.scenarios import SCENARIOS, Scenario, make
from robpca import Analysis, datasets
from tests.plants import steady


def found(source, code, **options):
    return [finding for finding in Analysis.of(source, **options).findings if finding.code == code]


def rows_of(findings):
    return {row for finding in findings for first, last in finding.rows for row in range(first, last + 1)}


def sensors(rows=400, seed=0):
    return pd.DataFrame(make(Scenario(rows, 10, 2), seed).X).add_prefix("t")


@pytest.mark.parametrize(
    "plant", [Plant(3), Plant(4, tags=8, drivers=2), Plant(5, tags=60, drivers=5, memory=0.8)]
)
def test_a_faulty_export_gets_one_finding_for_each_cause(plant):
    frame, truth = plant.faulty()
    findings = Analysis.of(frame).findings
    by_code = {code: [f for f in findings if f.code == code] for code in truth}
    for code, slack in {"stuck": 2, "drift": 300, "sentinel": 0, "non_numeric": 0}.items():
        (finding,), (tag, first, last) = by_code[code], truth[code]
        assert finding.columns == (tag,)
        assert finding.rows[0][0] == pytest.approx(first, abs=slack)
        assert finding.rows[-1][1] == pytest.approx(last, abs=2)
    assert by_code["outlying_rows"][0].rows == (truth["outlying_rows"][1:],)
    assert "shutdown" in by_code["outlying_rows"][0].advice
    assert by_code["time_gap"][0].rows == (truth["time_gap"][1:],)
    spikes = {(f.columns[0], row) for f in by_code["spikes"] for row in rows_of([f])}
    assert 2 * len(spikes & truth["spikes"]) / (len(spikes) + len(truth["spikes"])) > 0.88
    assert findings[0].severity == "error"


@pytest.mark.parametrize("rows", [288, 2880])
def test_healthy_exports_are_ok(rows):
    worst = [
        max((f.severity != "info" for f in Analysis.of(Plant(s).healthy(rows)).findings), default=False)
        for s in range(10)
    ]
    assert sum(worst) <= 1


@pytest.mark.parametrize("name", datasets.DEMOS)
@pytest.mark.parametrize("seed", [0, 1])
def test_each_demo_shows_what_it_planted(name, seed):
    data = datasets.DEMOS[name](seed)
    findings = Analysis.of(data.frame, label=data.label).findings
    assert findings
    for planted in data.planted:
        same = [f for f in findings if f.code == planted.code and set(planted.columns) <= set(f.columns)]
        assert same, planted
        assert len(rows_of(same) & rows_of([planted])) >= 0.8 * len(rows_of([planted]))


def test_a_table_saved_newest_first_has_the_same_sensor_findings():
    frame = datasets.plant().frame
    for code in ("stuck", "drift"):
        (forward,), (backward,) = found(frame, code), found(frame[::-1], code)
        assert forward.columns == backward.columns
        assert backward.count == pytest.approx(forward.count, rel=0.05)
    assert not found(frame[::-1], "time_order")


def test_a_slow_sine_rounded_to_integers_is_not_stuck():
    frame = Plant(0).healthy(2880).assign(slow=(10 * np.sin(np.arange(2880) / 230)).round())
    assert not found(frame, "stuck")


def test_a_valve_at_its_limit_is_not_stuck_but_a_dead_sensor_is():
    frame = Plant(0).healthy(2880)
    frame["valve"] = np.minimum(90 + 15 * np.sin(np.arange(2880) / 500), 100) * 1.0
    frame.iloc[1000:1100, 0] = 0.0
    assert [(f.columns, f.rows) for f in found(frame, "stuck")] == [(("TI101",), ((1001, 1100),))]


def test_a_frozen_logger_is_one_finding():
    frame = Plant(0).healthy(1000, odd_tags=False)
    frame.iloc[300:400] = frame.iloc[300].to_numpy()
    (stuck,) = found(frame, "stuck")
    assert (len(stuck.columns), stuck.rows) == (20, ((301, 400),))
    assert not found(frame, "duplicate_rows")


def test_a_trend_is_more_than_wander():
    rng = np.random.default_rng(0)
    frame = (
        Plant(0)
        .healthy(2000)
        .assign(creep=rng.normal(size=2000) + np.linspace(0, 3, 2000), walk=rng.normal(size=2000).cumsum())
    )
    (trend,) = found(frame, "trend")
    assert (trend.columns, trend.severity) == (("creep",), "info")
    tags = pd.DataFrame({"name": ["creep"], "controlled": ["yes"]})
    assert found(frame, "trend", tags=tags)[0].severity == "warning"


def test_stamps_that_repeat_or_run_backwards():
    frame = Plant(0).healthy(300)
    stamps = frame.index.to_numpy().copy()
    stamps[[100, 101]], stamps[200] = stamps[[101, 100]], stamps[199]
    assert found(frame.set_axis(pd.Index(stamps, name="Time")), "time_order")[0].rows == (
        (102, 102),
        (201, 201),
    )


def test_rows_that_lack_only_their_stamps_are_not_absent():
    stamps = pd.Series(pd.date_range("2026-01-01", periods=400, freq="min"))
    stamps[100:119] = stamps[300] = pd.NaT
    frame = sensors().set_axis(pd.DatetimeIndex(stamps))
    assert not found(frame, "time_gap")
    (hole,) = found(frame.iloc[np.r_[:301, 306:400]], "time_gap")
    assert "1 hole" in hole.message
    assert "5 rows are absent" in hole.message


def test_an_irregular_time_axis_has_no_gaps():
    stamps = pd.Timestamp("2026-01-01") + pd.to_timedelta(
        np.random.default_rng(0).exponential(600, 400).cumsum(), "s"
    )
    assert not found(sensors().set_axis(stamps), "time_gap")


@pytest.mark.parametrize(("cells", "severity"), [(20, "info"), (60, "warning"), (250, "error")])
def test_gaps_are_judged_by_their_share(cells, severity):
    X = sensors().to_numpy(copy=True)
    X.flat[np.random.default_rng(0).choice(X.size, cells, replace=False)] = np.nan
    (finding,) = found(X, "missing")
    assert (finding.severity, finding.count) == (severity, cells)
    assert rows_of([finding]) == set(np.flatnonzero(np.isnan(X).any(axis=1)) + 1)


def test_a_long_gap_is_its_own_finding():
    frame = sensors()
    frame.loc[:99, "t3"] = np.nan
    (finding,) = found(frame, "missing")
    assert (finding.columns, finding.rows, finding.severity) == (("t3",), ((1, 100),), "error")


def test_repeated_rows_but_not_coarse_readings_that_coincide():
    frame = sensors()
    (finding,) = found(pd.concat([frame, frame[10:20]], ignore_index=True), "duplicate_rows")
    assert (finding.rows, finding.severity) == (((401, 410),), "warning")
    assert not found(np.random.default_rng(0).normal(size=(3000, 3)).round(1), "duplicate_rows")


def test_empty_and_constant_columns():
    frame = sensors(200).assign(dead=np.nan, flat=14.62)
    assert [(f.columns, f.severity) for f in found(frame, "empty_column")] == [(("dead",), "error")]
    assert [(f.columns, f.severity) for f in found(frame, "constant_column")] == [(("flat",), "warning")]


def test_outliers_that_turn_standard_pca_but_not_a_tie():
    assert found(make(SCENARIOS["regime"], 0).X, "distorted_components")[0].severity == "error"
    rng = np.random.default_rng(0)
    tie = np.linalg.qr(rng.normal(size=(1000, 2)))[0].repeat(4, axis=1) * 32 + 0.1 * rng.normal(
        size=(1000, 8)
    )
    tie[5, 0] += 6
    assert Analysis.of(tie, n_components=1).components.angle_degrees > 10
    assert not found(tie, "distorted_components", n_components=1)


def test_one_spike_in_many_rows_is_seen_though_no_sample_holds_it():
    X = make(Scenario(60_000, 6, 2), 0).X
    row = next(row for row in range(30_000, 60_000) if row not in Analysis.of(X).sample.rows)
    X[row, 2] += 2000 * X[:, 2].std()
    analysis = Analysis.of(X)
    assert [(f.columns, row + 1 in rows_of([f])) for f in analysis.findings if f.code == "spikes"] == [
        (("column_3",), True)
    ]
    assert analysis.components.angle_degrees > 10
    assert analysis.components.causes[0].columns == ("column_3",)


def test_a_column_of_its_own_and_a_controlled_one():
    frame = sensors().assign(alone=np.random.default_rng(9).normal(size=400))
    assert found(frame, "poorly_explained", n_components=2)[0].columns == ("alone",)
    assert [(f.columns, f.severity) for f in found(frame, "pseudo_dominance", n_components=3)] == [
        (("alone",), "info")
    ]
    tags = pd.DataFrame({"Name": ["ALONE"], "controlled": [True]})
    assert found(frame, "pseudo_dominance", n_components=3, tags=tags)[0].severity == "warning"


@pytest.mark.parametrize(("value", "size"), [(1e300, "+1e+300"), (-1e300, "-1e+300"), (1e25, "+1e+25")])
def test_an_absurd_cell_is_told_at_its_true_size_and_row(value, size):
    frame = steady(500)
    frame.iloc[[50, 100], 2] = value / 1e10, value
    (finding,) = found(frame, "spikes")
    assert f"the worst {size} from expected at row 101 " in finding.message
