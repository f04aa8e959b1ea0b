import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import Monitor
from tests.plants import steady

ROWS = 6000


def station(seed):
    """Five related sensors, and a column of each other kind."""
    rng, t = np.random.default_rng(seed), np.arange(ROWS)
    load = np.sin(t / 23) + np.sin(t / 61 + seed) + 0.1 * rng.normal(size=ROWS)
    frame = pd.DataFrame(20 + load[:, None] * [1, 2, -1, 3, 1] + 0.1 * rng.normal(size=(ROWS, 5))).add_prefix(
        "T"
    )
    wind = 10 * rng.normal(size=ROWS).cumsum()
    return frame.assign(
        meter=1e5 * seed + (10 + 2 * load + 0.1 * rng.normal(size=ROWS)).cumsum(),
        wind_dir=(wind + 2 * rng.normal(size=ROWS)) % 360,
        nacelle_dir=(wind + 40 + 2 * rng.normal(size=ROWS)) % 360,
        purge=1.0 * (t % 1000 > 984),
        rain=np.where(t % 97 < 3, rng.lognormal(size=ROWS), 0),
        lab=np.where(t % 12 == 0, 5 + load + 0.2 * rng.normal(size=ROWS), np.nan),
    ).set_axis(pd.date_range("2024-01-01", periods=ROWS, freq="10min"))


@pytest.fixture(scope="module", params=[{}, {"lags": 1}], ids=str)
def monitor(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("kinds") / "m"
    Monitor(**request.param).fit(station(1)).save(path)
    return robpca.load(path)


def test_no_kind_of_column_raises_false_alarms(monitor):
    frame = station(2)
    frame["rain"] *= 5
    alarms = monitor.alarms(frame)
    north = np.abs(frame.wind_dir.diff()) > 180
    assert alarms.mean() < 0.02
    for rows in (frame.purge == 1, frame.rain > 0, frame.lab.notna(), north):
        assert alarms[rows].mean() < 0.05
    assert monitor.sensor_alarms(frame.assign(purge=0.0, rain=0.0)) == ()


@pytest.mark.parametrize("seed", [4, 7])
def test_limits_hold_where_a_mixture_is_only_just_borne_out(seed):
    assert Monitor().fit(station(seed)).alarms(station(seed + 1)).mean() < 0.02


def test_a_counter_may_be_reset_and_rows_may_be_missed(monitor):
    frame = station(2)
    frame["meter"] %= 1000
    found = monitor.statistics(frame[np.arange(ROWS) % 50 > 0])
    assert (found.blamed == "meter").mean() < 0.005
    assert not found.alarm.iloc[0]


@pytest.mark.parametrize(
    ("column", "spoil", "tolerance"),
    [
        ("meter", lambda x: x.iloc[0], None),
        ("wind_dir", lambda x: (x + 90) % 360, None),
        ("wind_dir", lambda x: 7777, 15),
        ("purge", lambda x: 9, None),
        ("rain", lambda x: -20, 0.5),
        ("lab", lambda x: x + 3, 0.7),
    ],
)
def test_each_kind_still_shows_its_faults(monitor, column, spoil, tolerance):
    healthy = station(2)[:200]
    frame = healthy.copy()
    frame.loc[frame.index[108:], column] = spoil(frame[column][108:])
    episode = next(e for e in monitor.episodes(frame) if e.rows[1] > 108)
    assert 109 <= episode.rows[0] <= 110
    blame = episode.blame[0]
    assert blame.column in (
        {"wind_dir", "nacelle_dir"} if tolerance is None and "dir" in column else {column}
    )
    if tolerance:
        assert abs(blame.expected - healthy[column].iloc[blame.row - 1]) < tolerance


def test_a_counter_is_expected_one_step_on(monitor):
    frame = station(2)[:100]
    step = frame.meter.diff()
    frame["meter"] = frame.meter.clip(upper=frame.meter.iloc[50])
    blame = monitor.run(frame).longest(1)[0].blame[0]
    assert blame.expected - blame.measured == pytest.approx(step.iloc[blame.row - 1], abs=0.6)


def two_modes(seed, rows=4000):
    """The second sensor follows the load in one mode, and opposes it in the other. The last is wild."""
    rng, t = np.random.default_rng(seed), np.arange(rows)
    on, load = t // 100 % 2, np.sin(t / 7 + seed)
    X = np.column_stack([load, load * (2 * on - 1), 2 * load, 6 * on + load, 3 * on, 0 * t])
    X += 0.05 * rng.normal(size=X.shape)
    X[:, -1] *= np.exp(2 * (t % 40 == 0) + rng.normal(size=rows))
    return X


def test_a_sensor_is_held_to_its_mode_and_to_its_own_limit():
    monitor, X = Monitor().fit(two_modes(0)), two_modes(1)
    assert monitor.alarms(X).mean() < 0.02
    found = monitor.statistics(X + np.eye(6)[1] * 0.5)
    assert (found.blamed == "x1").mean() > 0.9
    assert monitor.alarms((X[:100] + X[100:200] * [1, 0, 1, 1, 1, 1]) / 2).mean() > 0.9  # between the modes


def test_one_sensor_of_many_is_caught_where_the_row_is_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1)) + 0.1 * rng.normal(size=(4000, 120))
    monitor, later = Monitor().fit(X[:3000]), X[3000:]
    assert monitor.alarms(later).mean() < 0.02
    assert (monitor.statistics(later + 0.6 * np.eye(120)[7]).blamed == "x7").mean() > 0.75


def test_two_gross_cells_among_modes_are_both_blamed_alone():
    monitor, X = Monitor(lags=1).fit(two_modes(0)), two_modes(1, 200)
    for pair in ([0, 2], [1, 3], [2, 3], [3, 4]):
        result = monitor.run(X + 1000 * np.eye(6)[pair].sum(axis=0))
        assert set(result.longest(1)[0].columns) == {f"x{j}" for j in pair}


@pytest.mark.filterwarnings("ignore:.*too slowly")
def test_a_real_plant_may_leave_its_modes_while_its_relations_hold(public_data):
    table = pd.read_parquet(public_data / "field/office.parquet").query("sound").drop(columns="sound")
    half = len(table) // 2
    assert Monitor().fit(table[:half]).alarms(table[half:]).mean() < 0.26  # the modes alone give 35%


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_table_of_flags_and_rain_alone_has_a_limit():
    old, new = (station(seed)[["purge", "rain"]] for seed in (1, 2))
    monitor = Monitor().fit(old)
    assert not monitor.alarms(new).any()
    assert monitor.alarms(new.assign(purge=9)).all()


def test_a_season_that_looks_like_a_drift_is_learnt(public_data):
    table = pd.read_parquet(public_data / "field/river.parquet").query("sound").drop(columns="sound").dropna()
    odd = np.arange(len(table)) * 40 // len(table) % 2 == 1
    assert Monitor().fit(table[~odd]).alarms(table[odd]).mean() < 0.02


@pytest.mark.parametrize(("rows", "columns"), [(300, 20), (1000, 100)], ids=["short", "wide"])
def test_a_row_between_two_modes_is_an_alarm_where_no_mixture_fits(tmp_path, rows, columns):
    frame = steady(rows + 800, columns, memory=0.5)
    step = 15 * np.random.default_rng(0).normal(size=columns) * (np.arange(columns) % 3 == 0)
    plant = frame + np.outer(np.arange(len(frame)) // 40 % 2, step)
    Monitor().fit(plant[:rows]).save(tmp_path / "m")
    monitor, later = robpca.load(tmp_path / "m"), plant[rows:]
    assert monitor.alarms(frame[rows:] + step / 2).mean() > 0.95
    assert monitor.alarms(later).mean() < 0.03
    assert monitor.alarms(later.mask(np.tile(step != 0, (800, 1)))).mean() < 0.03
