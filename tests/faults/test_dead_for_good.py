"""Sensors that die for much of a history, or in ways that look like a rest."""

import numpy as np
import pytest

import robpca
from tests.plants import steady, wander
from tests.test_real_histories import history

ROWS, DEATH = 3000, 900


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def stuck(frame):
    found = [finding for finding in robpca.diagnose(frame).findings if finding.code == "stuck"]
    return [(finding.columns, finding.severity, *finding.rows) for finding in found]


def is_named(frame, column, first=DEATH, last=ROWS):
    [(columns, _, (start, end))] = stuck(frame)
    return columns == (column,) and max(abs(start - first), abs(end - last)) <= 10


@pytest.mark.parametrize("death", [DEATH, 2700])
@pytest.mark.parametrize("level", [50, 0])
def test_an_open_input_reads_faint_noise_about_zero(rng, death, level):
    frame = steady(ROWS, noise=0.002, memory=0.995)
    frame["T2"] += level - 50
    frame.iloc[death:, 2] = 0.003 * rng.normal(size=ROWS - death)
    assert is_named(frame, "T2", death)
    assert any("only noise left" in finding.message for finding in robpca.diagnose(frame).findings)


def test_noise_about_zero_is_no_fault_every_night_nor_throughout(rng):
    frame = steady(ROWS)
    day = np.maximum(np.sin(np.arange(ROWS) * 2 * np.pi / 288), 0)
    frame["sun"] = 800 * day + rng.normal(size=ROWS)
    frame["vibration"] = 0.003 * rng.normal(size=ROWS)
    assert stuck(frame) == []


def test_gaps_at_the_end_of_a_hold_are_no_return_to_life(rng):
    frame = steady(ROWS)
    frame.iloc[2500:, 2] = np.where(rng.random(500) < 0.3, np.nan, 20.0)
    frame.iloc[-9:, 2] = np.nan
    assert is_named(frame, "T2", 2500)


def test_a_leap_is_no_running_down_however_far_the_column_travels():
    frame = steady(ROWS).assign(tide=5 - 2 * np.cos((np.arange(ROWS) - DEATH) / 12))
    frame.iloc[DEATH + 1810 :, -1] = 2.4
    assert is_named(frame, "tide", DEATH + 1810)


def test_a_season_that_agrees_by_chance_leaves_a_leap_in_doubt():
    frame = steady(ROWS) - 6 * np.clip((np.arange(ROWS)[:, None] - 300) / 1500, 0, 1)
    frame.iloc[DEATH:, 2] = 46.0
    assert stuck(frame) == [(("T2",), "warning", (DEATH + 1, ROWS))]


def calms(rng):
    """Three anemometers, and a calm just before row DEATH."""
    wind = np.abs(2 + wander(rng, ROWS, 1)) * np.minimum(np.abs(np.arange(ROWS) - DEATH) / 60, 1)[:, None]
    frame = steady(ROWS)
    frame[["A", "B", "C"]] = np.abs(wind * [1, 1.2, 0.9] + 0.05 * rng.normal(size=(ROWS, 3)))
    return frame


def test_an_anemometer_that_stops_in_a_calm_is_dead_once_the_others_turn(rng):
    frame = calms(rng)
    frame.iloc[DEATH : DEATH + 500, -3] = 0.0
    frame.iloc[DEATH + 500 : DEATH + 560, -3:] *= np.linspace(0, 1, 60)[:, None]
    assert is_named(frame, "A", last=DEATH + 500)


def test_so_is_a_lone_one_that_never_turns_again(rng):
    frame = calms(rng).drop(columns=["B", "C"])
    frame.iloc[DEATH:, -1] = 0.0
    assert is_named(frame, "A")


def test_a_freeze_for_good_at_a_record_high_is_no_limit():
    rising = np.sin(np.arange(ROWS) / 50) * np.linspace(1, 3, ROWS)
    frame = steady(ROWS).assign(room=rising + 0.01 * np.random.default_rng(1).normal(size=ROWS))
    frame.iloc[1330:, -1] = frame.iloc[1330, -1]
    assert is_named(frame, "room", 1330)


@pytest.mark.parametrize(
    ("name", "column", "rows", "value"),
    [("dryer", "DryerTemp", (3000, 4000), None), ("dryer", "DryerPressure", (0, 1500), 0.0)],
    ids=["a near reading beside it makes it no flicker", "zero is the column's limit"],
)
def test_a_freeze_in_a_real_history_is_named(public_data, name, column, rows, value):
    frame = history(public_data, name)[:6000]
    frame.iloc[slice(*rows), frame.columns.get_loc(column)] = (
        frame[column].iloc[rows[0] - 1] if value is None else value
    )
    assert [found[2] for found in stuck(frame) if found[0] == (column,)] == [pytest.approx(rows, abs=10)]


@pytest.mark.parametrize("first", [0, 6000])
def test_the_two_nights_of_a_real_office_light_are_no_leap(public_data, first):
    assert stuck(history(public_data, "office")[first : first + 1500]) == []


def test_a_rain_gauge_may_rest_at_its_floor_but_not_at_a_peak(rng):
    rain = np.where(np.arange(ROWS) % 97 < 3, rng.lognormal(size=ROWS), 0).round(2)
    frame = steady(ROWS).assign(rain=rain)
    assert stuck(frame) == []
    frame.iloc[DEATH : DEATH + 400, -1] = 1.7
    assert is_named(frame, "rain", last=DEATH + 400)
