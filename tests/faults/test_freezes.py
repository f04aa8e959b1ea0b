"""Sensors and loggers that freeze again and again, or together."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from robpca import diagnose
from robpca.faults.holds import lines
from tests.plants import stamped, steady, wander

ROWS, STARTS, LENGTH = 3000, range(200, 2800, 300), 60
SPANS = tuple((start + 1, start + LENGTH) for start in STARTS)


def stuck(frame):
    return [finding for finding in diagnose(frame).findings if finding.code == "stuck"]


def frozen(frame, columns, starts=STARTS, length=LENGTH):
    for start in starts:
        frame.iloc[start : start + length, columns] = frame.to_numpy()[start, columns]
    return frame


@pytest.mark.parametrize("memory", [0.0, 0.99])
@pytest.mark.parametrize("columns", [[3], [3, 5]], ids=len)
def test_a_sensor_that_keeps_freezing_has_no_habit_of_rest(columns, memory):
    (found,) = stuck(frozen(steady(ROWS, memory=memory), columns))
    assert (set(found.columns), found.severity, found.rows) == ({f"T{j}" for j in columns}, "error", SPANS)


def test_an_output_that_is_often_in_manual_is_not_frozen():
    steps = np.diff(wander(np.random.default_rng(1), ROWS + 1, 1, 0.995)[:, 0])
    for start in STARTS:
        steps[start + 1 : start + LENGTH] = 0
    assert stuck(steady(ROWS).assign(output=steps.cumsum())) == []


def test_a_vane_that_stands_in_each_calm_is_not_frozen():
    frame = frozen(steady(ROWS), [3])
    frame["wind"] = np.maximum(frame.T0 - 47, 0)
    for start in STARTS:
        frame.iloc[start : start + LENGTH, -1] = 0
    assert not any("T3" in found.columns for found in stuck(frame))


def test_a_level_that_is_held_until_each_batch_starts_is_not_frozen():
    frame = frozen(steady(ROWS, memory=0.99), [3])
    frame["fed"] = (np.arange(ROWS) - STARTS[0] - LENGTH) % STARTS.step + frame.T0
    assert stuck(frame) == []


def test_slow_coarse_columns_that_happen_to_repeat_together_are_no_frozen_logger():
    X = gaussian_filter1d(np.random.default_rng(0).normal(size=(8000, 3)), 60, axis=0)
    assert stuck(stamped(X / X.std(axis=0)).round(1)) == []


def test_a_logger_that_gives_one_reading_between_two_freezes_is_one_finding():
    frame = steady(ROWS).assign(humidity=lambda own: (10 * own.T0).clip(upper=500).round())
    start = int(np.argmax(frame.humidity.to_numpy()[500:] == 500)) + 500
    (found,) = stuck(frozen(frame, slice(None), [start, start + 100], 100))
    assert (len(found.columns), found.rows) == (9, ((start + 1, start + 200),))


@pytest.mark.parametrize("columns", [5, 8, 12])
@pytest.mark.parametrize("blank", [slice(1050, 1400), slice(900, 1150)], ids=["end", "start"])
def test_a_frozen_logger_is_one_finding_though_a_column_is_blank_for_a_part(columns, blank):
    frame = frozen(steady(ROWS, columns), slice(None), [1000], 200)
    frame.iloc[blank, 2] = np.nan
    (found,) = stuck(frame)
    assert (len(found.columns), found.rows) == (columns, ((1001, 1200),))


def test_the_deviation_of_a_dead_instrument_is_dead_too():
    frame = steady(ROWS).rename(columns={"T3": "Dir58mS"})
    frame["Dir58mSStd"] = np.maximum(wander(np.random.default_rng(3), ROWS, 1)[:, 0] + 1, 0)
    start = int(np.argmax(frame.Dir58mSStd.to_numpy()[2000:] == 0)) + 2000
    (found,) = stuck(frozen(frame, [3, 8], [start], ROWS))
    assert found.columns == ("Dir58mS", "Dir58mSStd")


def test_two_stretches_of_a_sample_are_not_joined_by_a_straight_line():
    rows = np.r_[0:10, 400:410]
    battery = np.where(rows < 400, 13.0, 12.5) + 0.01 * (rows == 3)
    assert not len(lines(rows, battery[:, None]).count)


def test_the_channels_of_a_dead_instrument_are_no_witnesses_for_each_other():
    frame = steady(ROWS, 6)
    death = 2300 + frame.T0.to_numpy()[2300:2500].argmax()
    speed = np.maximum(frame.T0 - 48, 0) * (np.arange(ROWS) < death)
    frame = frame.assign(speed=speed, speed_max=1.3 * speed, speed_std=speed * (frame.T5 - 46) / 20)
    (found,) = stuck(frame)
    assert (set(found.columns), found.severity) == ({"speed", "speed_max", "speed_std"}, "error")


def joined(x, points):
    return np.interp(np.arange(len(x)), points, x[points])


def test_outages_that_a_historian_bridged_are_no_habit_and_compression_is():
    frame, rows = steady(ROWS, memory=0.8), np.arange(ROWS)
    read = rows[(rows - STARTS[0]) % STARTS.step >= LENGTH]
    (found,) = stuck(frame.assign(T3=joined(frame.T3.to_numpy(), np.r_[0, read])))
    assert (found.columns, len(found.rows)) == (("T3",), 10)
    points = np.random.default_rng(0).geometric(0.15, 400).cumsum()
    assert (
        stuck(frame.assign(T3=joined(frame.T3.to_numpy(), np.r_[0, points[points < ROWS], ROWS - 1]))) == []
    )
