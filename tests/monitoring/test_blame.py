"""What raises an alarm besides the statistic, how long it stays, and who is blamed."""

import numpy as np
import pandas as pd
import pytest

from robpca import Monitor
from robpca.plots.alarms import episode_signals
from tests.plants import one_mode, steady


def test_a_constant_that_moves_is_an_alarm_until_its_period_is_added():
    monitor = Monitor().fit(one_mode(history=1).assign(fixed=0.1, empty=np.nan))
    later = one_mode(rows=400, history=2).assign(fixed=np.float32(0.1), empty=1.0).astype(float)
    assert monitor.alarms(later).mean() < 0.05
    later.loc[later.index[200:], "fixed"] = 7
    result = monitor.run(later)
    (episode,) = result.longest(1)
    assert (episode.rows[1], episode.alarms >= 200, episode.columns) == (400, True, ("fixed",))
    assert (episode.blame[0].left, episode.blame[0].measured, episode.blame[0].expected) == (201, 7, 0.1)
    assert set(episode_signals(result, episode)[0].lines[0].get_ydata()) == {0.1}
    assert monitor.add(later[200:]).alarms(later).mean() < 0.05


def test_the_command_watches_a_constant_if_the_file_has_it(cli, save):
    cli.json("fit", save(one_mode(history=1).assign(fixed=3.0)), "-o", "m")
    later = one_mode(rows=100, history=2)
    found = cli.json("monitor", save(later.assign(fixed=4.0)), "--model", "m", "--report", "page.html")
    assert (found["monitor"]["alarms"], found["monitor"]["episodes"][0]["columns"]) == (100, ["fixed"])
    assert cli.json("monitor", save(later), "--model", "m")["monitor"]["alarms"] < 10


def test_a_spike_does_not_keep_a_smoothed_alarm_up():
    monitor, later = Monitor(smoothing=0.1).fit(one_mode(history=1)), one_mode(rows=400, history=2)
    later.iloc[100, 3] += 1e4
    alarms = monitor.alarms(later)
    assert (alarms[100], alarms[110:200].any()) == (True, False)


@pytest.mark.parametrize("channels", [["T0", "T0 max"], ["T0", "T0 max", "T0 min"]])
def test_channels_that_fail_together_do_not_outvote_good_sensors(channels):
    rng, frame = np.random.default_rng(0), steady(2400)
    for name in ("A", "B", *channels[1:]):
        frame[name] = frame.T0 + 0.05 * rng.normal(size=len(frame))
    later = frame[2000:].copy()
    later[channels] += 1
    (episode,) = Monitor().fit(frame[:2000]).run(later).longest(1)
    assert set(episode.columns) == set(channels)


@pytest.mark.parametrize(("twins", "failed", "offset"), [(2, 2, 1), (3, 3, 3), (4, 3, 1)])
def test_separate_instruments_that_fail_alike_do_not_outvote_good_sensors(twins, failed, offset):
    rng, frame, names = np.random.default_rng(0), steady(2400), list("ABCD"[:twins])
    frame[names] = frame[["T0"]].to_numpy() + 0.05 * rng.normal(size=(len(frame), twins))
    later = frame[2000:].copy()
    later[names[:failed]] += offset
    (episode,) = Monitor().fit(frame[:2000]).run(later).longest(1)
    assert set(episode.columns) == set(names[:failed])


def test_a_shutdown_is_told_against_the_usual_levels():
    frame = steady(2100, 12)
    frame.iloc[2050:, :10] = np.random.default_rng(0).uniform(0, 30, 10)
    (episode,) = Monitor().fit(frame[:2000]).run(frame[2000:]).longest(1)
    assert [blame.expected for blame in episode.blame] == pytest.approx([50] * 5, abs=0.5)


def test_a_few_unflagged_rows_inside_a_fault_do_not_set_the_limit(public_data):
    train, fault = (pd.read_csv(public_data / f"tep/{name}.csv") for name in ("train", "fault01"))
    dirty = train.copy()
    dirty.iloc[200:250] = fault.iloc[400:450].to_numpy()
    assert Monitor().fit(dirty).limit_ < 1.3 * Monitor().fit(train).limit_
