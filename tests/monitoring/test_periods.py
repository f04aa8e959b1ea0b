from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import Monitor
from tests.plants import one_mode

BASELINE = one_mode(history=1)
DEVIATION = BASELINE.std()
OLD = one_mode(rows=2000, history=2)
NEW = one_mode(rows=2000, history=3) + 3 * DEVIATION * (np.arange(17) % 3 - 1)
MODELS = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("options", [{}, {"lags": 2, "smoothing": 0.3}], ids=str)
def test_150_rows_make_a_new_state_normal_and_faults_are_still_caught(options):
    monitor = Monitor(**options).fit(BASELINE)
    before = monitor.alarms(OLD)
    assert monitor.alarms(NEW).mean() > 0.99
    monitor.add(NEW[:150])
    assert monitor.alarms(NEW[150:]).mean() < 0.02
    assert monitor.alarms(OLD).tolist() == before.tolist()
    assert monitor.alarms(pd.concat([OLD[:100], NEW[150:250]] * 5)).mean() < 0.06
    assert monitor.sensor_alarms(NEW) == ()
    for frame in (OLD, NEW[150:]):
        result = monitor.run(frame.assign(PI102=frame.PI102 + 2 * DEVIATION.PI102))
        (blame,) = result.longest(1)[0].blame
        assert result.statistics.alarm.mean() > 0.9
        assert blame.column == "PI102"
        assert (blame.measured - blame.expected) / DEVIATION.PI102 == pytest.approx(2, abs=0.5)


def test_a_period_may_hold_a_set_point_still_and_lack_a_lab_value():
    def with_tags(frame, set_point):
        t = np.arange(len(frame))
        return frame.assign(sp=set_point + t // 300 % 2, lab=frame.TI101.where(t % 200 == 199))

    monitor, new = Monitor().fit(with_tags(BASELINE, 50.0)), with_tags(NEW, 70.0)
    alarms = monitor.add(new[:150]).alarms(new)
    assert alarms.mean() < 0.02
    assert not alarms[new.lab.notna()].any()


def test_a_long_period_brings_its_own_modes():
    on = (np.arange(len(NEW)) // 100 % 2)[:, None]
    new = NEW + on * 6 * DEVIATION.to_numpy() * (np.arange(17) % 2)
    monitor = Monitor().fit(BASELINE.iloc[:, :8]).add(new.iloc[:1500, :8])
    assert monitor.alarms(new.iloc[1500:, :8]).mean() < 0.03
    assert (
        monitor.alarms((new - (on - 0.5) * 6 * DEVIATION.to_numpy() * (np.arange(17) % 2)).iloc[:, :8]).mean()
        > 0.8
    )


def test_the_command_adds_a_period_and_the_model_records_each(cli, save):
    Path("exports").mkdir()
    first = cli.json("fit", save(BASELINE, "exports/old.csv"), "-o", "m")["model"]
    period = {"source": "old.csv", "rows": len(BASELINE)}
    period |= {name: f"{BASELINE.index[i]:%Y-%m-%d %H:%M}" for name, i in (("start", 0), ("end", -1))}
    assert (first["periods"], first["written_by"]) == ([period], f"robpca {robpca.__version__}")
    shown = cli("fit", save(NEW[:150], "new.csv"), "--add-to", "m", "-o", "again").stdout
    assert "150 rows of new.csv" in shown
    assert cli.json("fit", "new.csv", "--add-to", "m", "-o", "both")["model"]["periods"][0] == period
    assert "never overwritten" in cli.refusal("fit", "new.csv", "--add-to", "m", "-o", "m")
    Path("both").replace("m")
    assert Path("m").read_bytes() == Path("again").read_bytes()
    assert b"exports" not in Path("m").read_bytes()
    assert [p.source for p in robpca.load("m").monitor_.periods_] == ["old.csv", "new.csv"]
    assert cli.json("monitor", save(NEW[150:]), "--model", "m")["monitor"]["alarms"] < 37

    pca = robpca.load("m")
    pca.monitor_.add(OLD[:100])
    pca.save("third")
    assert [p.rows for p in robpca.load("third").monitor_.periods_] == [len(BASELINE), 150, 100]

    assert "Leave those out" in cli.refusal("fit", "new.csv", "--add-to", "m", "-o", "x", "--lags", "1")
    assert "at least 50" in cli.refusal("fit", save(NEW[:20]), "--add-to", "m", "-o", "x")
    assert "lacks TI101" in cli.refusal("fit", save(NEW.drop(columns="TI101")), "--add-to", "m", "-o", "x")


def test_rows_that_a_period_sets_aside_get_a_warning():
    with pytest.warns(UserWarning, match="still raise alarms"):
        Monitor().fit(BASELINE).add(pd.concat([OLD[:900], NEW[900:1000]]))


def test_a_version_1_model_takes_a_period():
    monitor, X = (
        robpca.load(MODELS / "released" / "monitor.model"),
        pd.read_csv(MODELS / "released" / "rows.csv"),
    )
    moved = X.median().to_numpy() + 1000 + 0.1 * np.random.default_rng(0).normal(size=(300, X.shape[1]))
    moved, before = pd.DataFrame(moved, columns=X.columns), monitor.alarms(X)
    assert monitor.add(moved[:150]).alarms(moved).mean() < 0.1
    assert monitor.alarms(X).tolist() == before.tolist()
    assert [period.source for period in monitor.periods_] == [None, None]


def test_fit_names_the_stretch_that_it_leaves_out(cli, save):
    frame = BASELINE.copy()
    frame.iloc[500:800, 0] = frame.iloc[500, 0]
    assert f"leaves out {frame.columns[0]} in rows 50" in cli("fit", save(frame), "-o", "m").stdout
