"""Each kind of column is recognised, and is judged and filled as that kind."""

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import RobustPCA
from tests.plants import cycling, steady, wander

ROWS = 2000
KINDS = {"Rain": "burst", "Vane": "angle", "Meter": "counter", "Pump": "state", "Lab": "sampled"}


def with_every_kind(frame):
    """The names give no hint."""
    rng, row = np.random.default_rng(3), np.arange(ROWS)
    return frame.assign(
        Rain=np.where(rng.random(ROWS) < 0.03, 0.2 + rng.exponential(3, ROWS).round(1), 0),
        Vane=(50 * wander(rng, ROWS, 1, 0.95)[:, 0]) % 360,
        Meter=np.cumsum(rng.uniform(1, 3, ROWS)) % 1500,
        Pump=1.0 * (row % 97 == 50),
        Lab=frame.T0.where(row % 48 == 0) + 0.1 * rng.normal(size=ROWS),
    )


def with_one(plant, column):
    return plant.assign(**{column: with_every_kind(plant)[column]})


@pytest.fixture(scope="module", params=[steady, cycling])
def plant(request):
    """With one column more, the factor model judges the first, and the mixture the second."""
    return request.param(ROWS)


def kinds_of(frame):
    return {sensor.column: sensor.kind for sensor in robpca.diagnose(frame, n_components=2).sensors}


def test_the_kinds_are_inferred_from_the_values_and_none_is_a_fault(plant):
    result = robpca.diagnose(with_every_kind(plant), n_components=2)
    assert {s.column: s.kind for s in result.sensors if s.kind != "continuous"} == KINDS
    assert [f.message for f in result.findings if f.severity != "info" and KINDS.keys() & f.columns] == []


@pytest.mark.parametrize("column", KINDS)
def test_showers_turns_past_north_resets_and_switching_are_no_bad_cells(plant, column):
    frame = with_one(plant, column)
    pca = RobustPCA(2).fit(frame)
    assert not pca.cell_flags_[:, -1].any()
    assert not pca.flags(frame)[0][:, -1].any()
    assert not pca.row_flags_.any()


@pytest.mark.parametrize(("column", "value"), [("Rain", -30), ("Vane", 999), ("Meter", 9000), ("Pump", 7)])
def test_a_reading_that_its_kind_cannot_give_is_a_bad_cell(plant, column, value):
    frame = with_one(plant, column)
    frame.iloc[1000, -1] = value
    assert np.flatnonzero(RobustPCA(2).fit(frame).cell_flags_[:, -1]).tolist() == [1000]


@pytest.mark.parametrize(
    ("column", "possible"),
    [("Rain", lambda x: x >= 0), ("Vane", lambda x: x.between(0, 360)), ("Pump", lambda x: x.isin([0, 1]))],
)
def test_gaps_are_filled_with_values_that_the_kind_can_take(plant, column, possible):
    frame = with_one(plant, column)
    frame.iloc[5::7, -1] = np.nan
    assert possible(RobustPCA(2).fit(frame).repair(frame)[column]).all()


def test_a_counter_may_run_past_all_that_was_fitted(plant):
    frame = with_one(plant, "Meter")
    later = frame.assign(Meter=frame.Meter + 50_000)
    np.testing.assert_array_equal(RobustPCA(2).fit(frame).repair(later).Meter, later.Meter)


def test_a_vane_that_reads_from_minus_180_passes_south_and_is_filled_on_its_own_dial():
    frame = cycling(ROWS).assign(Vane=(50 * wander(np.random.default_rng(3), ROWS, 1)[:, 0]) % 360 - 180)
    truth = frame.Vane.copy()
    frame.loc[frame.index[5::50], "Vane"] = np.nan
    pca = RobustPCA(2).fit(frame)
    assert not pca.cell_flags_[:, -1].any()
    repaired = pca.repair(frame).Vane
    assert repaired.between(-180, 180).all()
    assert ((repaired - truth + 180) % 360 - 180).abs().max() < 35


def test_columns_that_only_resemble_a_kind_are_continuous_unless_the_name_tells():
    frame = steady(600)
    level = 180 + 60 * (frame.T0 - 50)
    frame = frame.assign(
        **{"Wind direction": level, "Oven deg C": level + frame.T1, "Level": level - frame.T2},
        Ramp=frame.T3 + np.arange(600) / 20,
        Solar=np.maximum(np.sin(np.arange(600) / 23), 0) * frame.T4,
    )
    assert {name: kind for name, kind in kinds_of(frame).items() if kind != "continuous"} == {
        "Wind direction": "angle"
    }


def test_a_kind_stated_in_the_tags_wins_and_decides_the_judging(cli, save):
    frame = steady(600)
    frame["Vent"] = 0.02 * np.abs(np.random.default_rng(0).normal(size=600))
    frame.loc[frame.index[[100, 250, 400]], "Vent"] = [5, 9, 7]
    frame["Step"] = np.arange(600) // 50 % 3
    tags = pd.DataFrame({"name": ["Vent", "Step"], "kind": ["burst", "continuous"]})
    table = save(frame)
    inferred, stated = (
        {s["column"]: s for s in cli.json("diagnose", table, *options)["sensors"]}
        for options in ([], ["--tags", save(tags, "tags.csv")])
    )
    assert (inferred["Vent"]["kind"], inferred["Step"]["kind"]) == ("continuous", "state")
    assert (stated["Vent"]["kind"], stated["Step"]["kind"]) == ("burst", "continuous")
    assert "spikes" in inferred["Vent"]["findings"]
    assert "spikes" not in stated["Vent"]["findings"]


@pytest.mark.parametrize("column", ["Meter", "Vane"])
def test_a_rare_reset_or_a_rare_turn_past_north_is_no_bad_cell(plant, column):
    row, drift = np.arange(ROWS), 4 * (plant.T0 - plant.T0.min())
    rare = {
        "Meter": 1e6 * (row < ROWS - 5) + row + drift / 100,
        "Vane": (drift - np.quantile(drift, 0.01)) % 360,
    }
    frame = plant.assign(**{column: rare[column]})
    tags = pd.DataFrame({"name": [column], "kind": [KINDS[column]]})
    assert not robpca.find_outliers(frame, tags=tags).cell_flags[:, -1].any()


def test_a_counter_that_restarts_in_new_rows_is_not_flagged(plant):
    frame = plant.assign(Meter=1e5 + np.arange(ROWS))
    restarted = frame.assign(Meter=np.arange(ROWS))
    cells, rows = RobustPCA(2).fit(frame).flags(restarted)
    assert not cells[:, -1].any()
    assert not rows.any()


def test_in_a_plant_with_modes_an_unseen_next_step_of_a_state_is_no_bad_cell():
    frame = cycling(ROWS).assign(Fan=1.0 * (np.arange(ROWS) % 97 == 50))
    cells, _ = RobustPCA(2).fit(frame).flags(frame[:2].assign(Fan=[2.0, 9.0]))
    assert cells[:, -1].tolist() == [False, True]


def test_with_no_order_a_dial_ends_at_its_turn_and_a_tail_goes_on():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["A", "B"])
    table = table.assign(Round=rng.uniform(-180, 180, ROWS), Bell=(z := rng.normal(size=ROWS)) - np.median(z))
    table["Bell"] *= 177 / table.Bell.abs().quantile(0.96)
    table["Bell"] -= table.Bell.quantile([0.02, 0.98]).mean()
    kinds = {sensor.column: sensor.kind for sensor in robpca.diagnose(table).sensors}
    assert (kinds["Round"], kinds["Bell"]) == ("angle", "continuous")


def test_spikes_of_nearly_a_turn_make_no_dial():
    frame = steady(ROWS).assign(
        Flow=200 + 75 * wander(np.random.default_rng(0), ROWS, 1, 0.95)[:, 0].clip(-2, 2)
    )
    frame.iloc[np.flatnonzero(frame.Flow > 100)[::200], -1] += 330
    assert robpca.diagnose(frame).sensors[-1].kind == "continuous"


def test_a_vane_and_its_signed_copy_vouch_for_each_other_across_north():
    frame = steady(2000, memory=0)
    wind = 30 * (frame.pop("T2") - 50)
    wind.iloc[wind.abs().argmin()] = 100
    signed = wind + 0.3 * np.random.default_rng(1).normal(size=2000)
    assert not np.any(RobustPCA().fit(frame.assign(wd=wind % 360, signed=signed)).cell_flags_)


@pytest.mark.parametrize("name", ["wind_dir", "x"])
def test_a_vane_that_seldom_passes_north_is_an_angle(name):
    frame = steady(4000, memory=0.8)
    frame[name] = (36 + 15 * (frame.T0 - 50)) % 360
    assert robpca.diagnose(frame).to_dict()["sensors"][-1]["kind"] == "angle"
