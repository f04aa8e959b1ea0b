import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from robpca import Monitor
from robpca.datasets import plant
from tests.plants import one_mode

BASELINE = one_mode(history=1)


def healthy(rows, history=2):
    return one_mode(rows=rows, history=history)


def independent(seed, rows, columns):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + 0.3 * rng.normal(size=(rows, columns))


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(BASELINE)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks():
    check_estimator(Monitor())


@pytest.mark.parametrize("options", [{}, {"lags": 2}, {"alpha": 0.05}], ids=str)
def test_false_alarms_are_as_promised(options):
    monitor = Monitor(**options).fit(BASELINE)
    assert 0.3 < monitor.alarms(healthy(10_000)).mean() / monitor.alpha < 2


def test_the_statistic_is_the_mahalanobis_distance_and_a_gap_adds_one():
    X = independent(0, 3005, 5)
    monitor, mean, covariance = Monitor().fit(X[:3000]), X[:3000].mean(axis=0), np.cov(X[:3000].T)
    for known in (5, 3):
        rows = np.where(np.arange(5) < known, X[3000:], np.nan)
        miss = (rows - mean)[:, :known]
        by_hand = (miss @ np.linalg.inv(covariance[:known, :known]) * miss).sum(axis=1) + 5 - known
        np.testing.assert_allclose(monitor.statistics(rows).statistic, by_hand, rtol=0.1)


def test_a_dirty_baseline_still_catches_a_small_fault():
    monitor, frame = Monitor().fit(plant().frame), plant(rows=500, faults=False, history=2).frame
    assert monitor.alarms(frame).mean() < 0.03
    assert monitor.alarms(frame.assign(PI102=frame.PI102 + 1.5 * frame.PI102.std())).mean() > 0.95


@pytest.mark.parametrize("options", [{}, {"lags": 2, "smoothing": 0.3}], ids=str)
def test_the_planted_column_alone_is_blamed(options):
    monitor, right = Monitor(**options).fit(BASELINE), []
    for name in BASELINE.columns[:16]:
        for size in (1, -4, 50):
            frame = healthy(100)
            frame.loc[frame.index[50:], name] += size * BASELINE[name].std()
            right.append(monitor.run(frame).longest(1)[0].columns == (name,))
    assert np.mean(right) >= 0.95


def test_an_episode_has_its_rows_times_and_columns(cli, save):
    frame = healthy(200)
    frame.iloc[100:120, [2, 9]] += 3 * BASELINE.std().iloc[[2, 9]].to_numpy()
    cli.json("fit", save(BASELINE), "-o", "m")
    found = cli.json("monitor", save(frame), "--model", "m", "-o", "rows.csv")["monitor"]
    episode = max(found["episodes"], key=lambda e: e["alarms"])
    assert (episode["rows"], set(episode["columns"])) == ([101, 120], {"FI103", "PI110"})
    assert pd.Timestamp(episode["start"]) == frame.index[100]
    assert pd.read_csv("rows.csv").alarm.sum() == found["alarms"]
    assert "101-120" in cli("monitor", "table.csv", "--model", "m").stdout


def test_smoothing_catches_what_single_rows_hide(monitor):
    frame = healthy(400)
    frame["TI101"] += 0.5 * BASELINE.TI101.std()
    assert (
        monitor.alarms(frame).mean() < 0.4 < 0.8 < Monitor(smoothing=0.1).fit(BASELINE).alarms(frame).mean()
    )


def test_a_row_is_judged_by_the_baseline_alone(monitor):
    frame = healthy(50)
    together = monitor.statistics(pd.concat([frame * 2, frame]).iloc[:, ::-1])
    assert together.alarm[:50].all()
    pd.testing.assert_frame_equal(together[50:], monitor.statistics(frame), check_freq=False)


def test_gaps_raise_no_alarm_and_an_empty_row_has_no_score(monitor):
    frame = healthy(2000)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    frame.iloc[7] = np.nan
    found = monitor.statistics(frame)
    assert found.alarm.mean() < 0.02
    assert found[["statistic", "t2", "q"]].iloc[7].isna().all()


def test_the_loading_alarm_names_a_sensor_that_turns_to_noise(monitor):
    frame = healthy(6000)
    assert monitor.sensor_alarms(frame) == ()
    frame.iloc[3000:, 6] = np.random.default_rng(0).permutation(frame.iloc[3000:, 6].to_numpy())
    (alarm,) = monitor.sensor_alarms(frame)
    assert alarm.columns == ("FI107",)
    assert abs(alarm.rows[0] - 3000) <= monitor.baseline_.loadings.window


@pytest.mark.parametrize(("rows", "options"), [(15, {}), (60, {"smoothing": 0.3})], ids=str)
def test_a_short_baseline_keeps_the_promise(rows, options):
    rates = []
    for seed in range(30):
        X = independent(seed, rows + 1000, 5)
        with suppress(ValueError):
            rates.append(Monitor(**options).fit(X[:rows]).alarms(X[rows:]).mean())
    assert len(rates) > 20
    assert np.mean(rates) < 0.02


def creeping(rows):
    return np.linspace(0, 1, rows)[:, None] + 0.01 * np.random.default_rng(0).normal(size=(rows, 5))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (independent(0, 8, 40), {"n_components": 7}, "residual"),
        (independent(0, 30, 4), {"lags": 1}, "at least 50"),
        (creeping(60), {}, "too slowly"),
        (np.ones((10, 2)), {}, "no column varies"),
        (BASELINE, {"alpha": 5}, "alpha is 5"),
        (BASELINE, {"lags": 1.0}, "lags is 1.0"),
        (BASELINE, {"smoothing": 0}, "smoothing is 0"),
        (BASELINE, {"window": 3}, "window is 3"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        Monitor(**options).fit(X)


def test_a_long_baseline_that_only_creeps_gets_a_warning():
    with pytest.warns(UserWarning, match="too slowly"):
        Monitor().fit(creeping(300))


def test_a_tag_that_dithers_between_two_levels_raises_no_alarms():
    rng = np.random.default_rng(0)
    flow = 32 + (rng.random(2000) < 0.3) + 0.01 * rng.normal(size=2000)
    X = np.column_stack([independent(0, 2000, 6), flow])
    assert Monitor().fit(X[:1000]).alarms(X[1000:]).mean() < 0.03


def test_a_slow_cycle_has_shown_its_range_once_it_repeats():
    def cycles(count):
        noise = 0.005 * np.random.default_rng(0).normal(size=(3000, 4))
        return np.sin(np.linspace(0, 2 * np.pi * count, 3000))[:, None] + noise

    with pytest.warns(UserWarning, match="too slowly"):
        Monitor().fit(cycles(0.4))
    with warnings.catch_warnings(action="error"):
        Monitor().fit(cycles(4))
