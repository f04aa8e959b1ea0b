"""Dead sensors, and healthy ones that rest."""

import numpy as np
import pandas as pd
import pytest

from robpca import diagnose
from tests.plants import running, steady

ROWS, START, STOP = 1500, 600, 900


def stuck(frame):
    return [finding for finding in diagnose(frame).findings if finding.code == "stuck"]


def freeze(x):
    return np.full(len(x), x[0])


def flicker(x):
    return x[0] + 0.01 * np.random.default_rng(0).integers(2, size=len(x))


def line(x):
    return np.linspace(x[0], x[-1], len(x))


def zero(x):
    return np.zeros(len(x))


def dead(how, stop=STOP, seed=0):
    frame = steady(ROWS, seed=seed).round(2)
    frame.iloc[START:stop, 3] = how(frame.T3.to_numpy()[START:stop])
    return frame.round(2)


def with_fan(seed):
    frame = steady(ROWS, seed=seed)
    return frame.assign(fan=running(ROWS) * (900 + 10 * frame.T0)).round(2)


@pytest.mark.parametrize(
    ("how", "words"),
    [(freeze, "frozen at"), (flicker, "last digit"), (line, "straight line"), (zero, "reads 0")],
)
@pytest.mark.parametrize("seed", range(2))
def test_each_way_of_dying_is_named_with_its_rows(how, words, seed):
    (found,) = diagnose(dead(how, seed=seed)).findings[:1]
    assert (found.code, found.severity, found.columns) == ("stuck", "error", ("T3",))
    assert found.rows == (pytest.approx((START + 1, STOP), abs=2),)
    assert words in found.message


def test_a_short_freeze_is_a_warning_that_gives_the_value():
    frame = dead(freeze, START + 25, seed=1)
    (found,) = stuck(frame)
    assert (found.severity, found.rows) == ("warning", ((START + 1, START + 25),))
    assert f"frozen at {frame.T3.iloc[START]:g} " in found.message


@pytest.mark.parametrize("starts", [(900, 1000), range(900, 1400, 100), range(800, 1480, 34)], ids=len)
def test_repeated_drops_to_zero_are_one_finding_and_no_habit(starts):
    frame = steady(ROWS).round(2)
    for start in starts:
        frame.iloc[start : start + 20, 3] = 0
    (found,) = stuck(frame)
    assert (found.columns, found.rows) == (("T3",), tuple((start + 1, start + 20) for start in starts))


@pytest.mark.parametrize("seed", range(2))
def test_a_fan_that_is_off_for_most_of_each_day_is_healthy(seed):
    assert stuck(with_fan(seed)) == []


def test_a_fan_that_rests_at_zero_is_still_dead_when_it_freezes_at_speed():
    frame = with_fan(0)
    frame.iloc[580:880, -1] = frame.fan.iloc[580]
    (found,) = stuck(frame)
    assert (found.columns, found.rows) == (("fan",), ((581, 880),))


def test_a_river_that_cools_to_freezing_point_and_rests_there_is_healthy():
    frame = steady(ROWS)
    season = 6 + 8 * np.cos(np.linspace(0, 2 * np.pi, ROWS))
    frame["river"] = np.maximum(season + np.random.default_rng(0).normal(0, 0.05, ROWS), 0).round(2)
    assert (frame.river == 0).sum() > 300
    assert stuck(frame) == []


@pytest.mark.parametrize("starts", [(900,), range(800, 1480, 68)], ids=["once", "often"])
def test_a_flow_that_stops_is_healthy_if_the_plant_responds(starts):
    frame = steady(ROWS).assign(flow=steady(ROWS, seed=1).T0).round(2)
    for start in starts:
        frame.loc[frame.index[start : start + 40], "flow"] = 0
    assert [finding.columns for finding in stuck(frame)] == [("flow",)]
    assert stuck(frame.assign(T1=frame.T1 - 6 * (frame.flow == 0))) == []


def test_a_tag_scanned_every_fifth_row_is_dead_if_it_holds_while_its_neighbours_move():
    frame = steady(ROWS, memory=0.99, noise=0.02)
    start = 5 * (int(frame.T3.rolling(90).std().argmax() - 90) // 5)
    frame["T3"] = frame.T3.to_numpy()[::5].repeat(5)
    assert stuck(frame) == []
    frame.iloc[start : start + 90, 3] = frame.iloc[start, 3]
    (found,) = stuck(frame)
    assert (found.columns, found.rows) == (("T3",), (pytest.approx((start + 1, start + 90), abs=5),))


@pytest.mark.parametrize("rows", [25, 60])
def test_a_freeze_near_the_lowest_reading_is_no_rest_if_the_neighbours_rise(rows):
    frame = dead(freeze, START + rows)
    assert (frame.T3.iloc[START] > frame.T3).mean() < 0.01
    assert [(f.columns, f.rows) for f in stuck(frame)] == [(("T3",), ((START + 1, START + rows),))]


def test_a_coarse_slow_column_that_repeats_itself_is_healthy():
    frame = steady(ROWS, memory=0.995, noise=0.02)
    assert stuck(frame.assign(T3=frame.T3.round())) == []


@pytest.mark.parametrize("how", [freeze, flicker, line])
def test_the_gate_fails_a_dead_sensor_with_or_without_a_baseline(cli, save, how):
    cli.json("fit", save(steady(ROWS, seed=1).round(2), "healthy.csv"), "-o", "plant.model")
    path = save(dead(how))
    for options, rule in [((), "findings from error"), (("--model", "plant.model"), "frozen")]:
        failed = {
            r["rule"]: r["columns"] for r in cli.json("check", path, *options)["rules"] if not r["passed"]
        }
        assert failed[rule] == ["T3"]


def test_the_gate_passes_a_fan_that_rests_as_it_did_in_the_baseline(cli, save):
    cli.json("fit", save(with_fan(1), "healthy.csv"), "-o", "plant.model")
    result = cli("check", save(with_fan(0)), "--model", "plant.model")
    assert result.exit_code == 0, result.stdout


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("first", [200, 700, 900])
@pytest.mark.parametrize("at_zero", [True, False])
def test_a_sensor_that_dies_and_stays_dead_is_stuck(seed, first, at_zero):
    frame = steady(1000, seed=seed)
    frame.iloc[first:, 2] = 0 if at_zero else frame.iloc[first, 2]
    told = [(f.columns, f.rows) for f in diagnose(frame).findings if f.code == "stuck"]
    assert told == [(("T2",), ((first + 1, 1000),))]


def with_a_failing_link():
    """T2 and T3 keep dropping to zero. T5 shares their link, and has sunk to about 1 before."""
    frame = steady(ROWS).round(2)
    frame.iloc[790:1400, 5] = 1
    for start in range(830, 1400, 60):
        frame.iloc[start : start + 30, [2, 3, 5]] = 0
    return frame


def test_a_sensor_shares_the_drops_of_others_from_however_low_it_falls():
    shared = next(finding for finding in stuck(with_a_failing_link()) if "T2" in finding.columns)
    assert set(shared.columns) == {"T2", "T3", "T5"}
    assert shared.rows == tuple((start + 1, start + 30) for start in range(830, 1400, 60))


def test_a_sensor_that_only_holds_still_between_its_drops_is_dead_there_too():
    spans = [span for f in stuck(with_a_failing_link()) if "T5" in f.columns for span in f.rows]
    assert {row for first, last in spans for row in range(first - 1, last)} == set(range(790, 1400))


def test_a_few_wild_readings_do_not_cut_a_flicker_into_a_habit():
    frame = dead(flicker, 1200, seed=1)
    frame.iloc[700:1200:100, 3] += 3
    assert [(f.columns, f.rows) for f in stuck(frame)] == [(("T3",), (pytest.approx((601, 1200), abs=2),))]


def test_a_sensor_that_comes_back_to_life_is_no_sign_that_the_plant_moved():
    frame = steady(ROWS).round(2)
    for start in (700, 800, 900, 1000):
        frame.iloc[start : start + 40, 3] = 0
    frame.iloc[1040:1300, 5] = 100
    frame.iloc[1100:1400, 3] = 0
    assert ((1041, 1300),) in [finding.rows for finding in stuck(frame)]


def test_a_freeze_at_the_very_lowest_reading_is_no_gain_of_zero():
    frame = steady(ROWS, seed=27).round(2)
    first = frame.T3.argmin()
    frame.iloc[first : first + 60, 3] = frame.T3.min()
    (found,) = (f for f in diagnose(frame).findings if f.code in ("stuck", "gain"))
    assert found.rows == ((first + 1, first + 60),)
    assert f"T3 is frozen at {frame.T3.min():g} " in found.message


def test_a_river_that_rests_at_freezing_point_each_night_is_dead_when_it_leaps_there():
    days = np.arange(2 * ROWS) / 100
    river = np.maximum(days / 2 - 2 + 2 * np.sin(2 * np.pi * days), 0).round(2)
    frame = steady(2 * ROWS).assign(river=river)
    assert stuck(frame) == []
    frame.iloc[2700:2740, -1] = 0
    assert [(f.columns, f.rows) for f in stuck(frame)] == [(("river",), ((2701, 2740),))]


@pytest.mark.parametrize("rows", [40, 200])
def test_a_coarse_column_is_dead_at_a_value_that_its_rounding_cannot_give(rows):
    frame = steady(ROWS, memory=0.995, noise=0.02)
    frame["T3"] = frame.T3.round()
    frame.iloc[START : START + rows, 3] = frame.T3.mean()
    assert [(f.columns, f.rows) for f in stuck(frame)] == [(("T3",), ((START + 1, START + rows),))]


def test_a_set_point_may_be_put_between_its_usual_values():
    setting = np.tile([20.0, 21, 22, 21], 8).repeat(50)[:ROWS]
    setting[START : START + 50] = 20.5
    assert stuck(steady(ROWS).assign(setting=setting)) == []


def with_gaps(frame, length, seed):
    """About 3% of the cells, in runs of so many rows."""
    starts = np.random.default_rng(seed).random(frame.shape) < 0.03 / length
    return frame.mask(sum(np.roll(starts, shift, axis=0) for shift in range(length)) > 0)


@pytest.mark.parametrize(("length", "seed"), [(1, 0), (1, 1), (12, 0)])
def test_gaps_do_not_make_a_shut_or_fully_open_valve_stuck(length, seed):
    frame = steady(3000, noise=0.02)
    demand = frame.T0 - 50
    demand = (demand.rolling(15, center=True, min_periods=1).mean() + 0.3) / 2
    demand += 1.5 * np.sin(np.linspace(0, 2 * np.pi, 3000)) ** 9
    frame = frame.assign(T1=frame.T1 + 5 * demand, T2=frame.T2 - 5 * demand, valve=demand.clip(0, 1))
    for table in (frame, with_gaps(frame, length, seed)):
        assert not {f.code for f in diagnose(table).findings} & {"stuck", "gain", "offset", "drift"}


@pytest.mark.parametrize("length", [1, 12])
def test_gaps_do_not_make_the_air_handlers_valve_stuck(public_data, length):
    frame = pd.read_parquet(public_data / "field" / "air_handler.parquet").drop(columns="sound")
    assert stuck(with_gaps(frame, length, 0)) == []


def test_a_column_that_rests_each_night_still_has_its_fault_by_day():
    sun = (np.sin(np.arange(3000) / 15) - 0.4).clip(0)
    frame = steady(3000, noise=0.02).add(5 * sun, axis=0).assign(power=sun)
    frame.iloc[1860:2520, -1] *= 0.4
    assert ("power",) in [
        f.columns for f in diagnose(frame).findings if f.code in ("gain", "offset", "drift")
    ]


def test_a_gap_between_a_few_like_readings_is_no_flicker():
    frame = dead(flicker, START + 30)
    assert [finding.columns for finding in stuck(frame)] == [("T3",)]
    frame.iloc[START + 5 : START + 25, 3] = np.nan
    assert stuck(frame) == []


def test_the_fills_of_its_gaps_do_not_bring_a_frozen_sensor_to_life():
    frame = dead(freeze, START + 30, seed=1)
    frame.iloc[START + 2 : START + 28 : 4, 3] = np.nan
    assert [(f.columns, f.rows) for f in stuck(frame)] == [(("T3",), ((START + 1, START + 30),))]


def test_a_smooth_plateau_is_no_flicker():
    frame = steady(ROWS)
    bump = 0.008 * np.sin(np.linspace(0, 2 * np.pi, 40))
    frame.iloc[START : START + 40, 3] = frame.T3.iloc[START] + bump
    assert stuck(frame) == []
    frame.iloc[START : START + 40, 3] = frame.T3.iloc[START] + np.random.default_rng(0).permutation(bump)
    assert [finding.columns for finding in stuck(frame)] == [("T3",)]


@pytest.mark.parametrize(("value", "columns"), [(50.0, []), (50.01, [("setting",)])])
def test_a_column_may_stay_longer_at_a_value_where_it_often_stays(value, columns):
    frame = steady(ROWS).assign(setting=steady(ROWS, seed=1).T0)
    for start in range(0, ROWS, 150):
        frame.iloc[start : start + 10, -1] = 50.0
    frame.iloc[START + 50 : START + 90, -1] = value
    assert [finding.columns for finding in stuck(frame)] == columns


def test_the_largest_of_many_like_drops_to_zero_is_no_more_dead_than_the_rest():
    frame = steady(ROWS)
    level = 30 + 25 * (np.arange(ROWS) // 150 == 4) + 65 * (1 - np.arange(ROWS) % 150 / 60).clip(0)
    assert stuck(frame.assign(steam=(level + frame.T0 - 50) * (np.arange(ROWS) % 150 < 110))) == []


def test_tags_that_are_off_for_the_night_are_no_sign_of_a_frozen_logger():
    frame = steady(ROWS, columns=12)
    frame.iloc[:, 2:] *= running(ROWS)[:, None]
    frame.iloc[650:670, 1] = frame.iloc[650, 1]
    assert [finding.columns for finding in stuck(frame)] == [("T1",)]


@pytest.mark.parametrize("leap", [False, True])
def test_a_valve_that_shuts_at_its_usual_speed_may_stay_shut_for_longer(leap):
    valve = (0.7 + np.sin(np.arange(ROWS) / 3.1)).clip(0)
    shut = START + int(valve[START:].argmin()) - 8 * leap
    valve = np.insert(valve, shut, np.zeros(200))[:ROWS]
    assert [f.columns for f in stuck(steady(ROWS).assign(valve=valve))] == [("valve",)] * leap


def test_one_other_reading_shows_a_coarse_column_to_be_alive():
    frame = steady(ROWS).assign(slow=steady(ROWS, seed=1).T0.to_numpy()[::3].repeat(3))
    frame.iloc[START : START + 99, -1] = frame.slow.iloc[START]
    assert [finding.columns for finding in stuck(frame)] == [("slow",)]
    frame.iloc[START + 49, -1] += 0.1
    assert stuck(frame) == []
