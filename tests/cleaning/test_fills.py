"""Fills are close, respect their columns, say how close they are, and do not depend on the chunks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robpca
from robpca import RobustPCA
from robpca.filling.autoregression import Regimes, daily_inputs, windows
from robpca.filling.smoother import Smoother
from tests.plants import cycling, stamped, steady, wander


def hidden(shape, length, seed=0, share=0.04):
    rng, mask = np.random.default_rng(seed), np.zeros(shape, bool)
    for _ in range(int(share * mask.size / length)):
        first = rng.integers(1, shape[0] - length - 1)
        mask[first : first + length, rng.integers(shape[1])] = True
    return mask


def cleaned(frame, **options):
    return robpca.clean(frame, only_gaps=True, include="outages", **options).to_frame()


def repaired(frame):
    return RobustPCA(2).fit(frame).repair(frame)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def error(filled, truth, mask):
    return np.abs(filled.to_numpy() - truth.to_numpy())[mask].mean()


def with_own_wander(rows=3000):
    """Neither time nor the other columns are enough: each tag shares fast causes, and has a slow one."""
    return steady(rows, noise=0.03, memory=0.6) + wander(np.random.default_rng(9), rows, 8, 0.995)


@pytest.mark.parametrize("fill", [cleaned, repaired])
@pytest.mark.parametrize("length", [1, 12, 60])
def test_time_and_the_other_columns_together_beat_either(fill, length):
    truth = with_own_wander()
    frame = truth.mask(mask := hidden(truth.shape, length))
    peers = frame.interpolate(), pd.DataFrame(robpca.KNNImputer().fit_transform(frame))
    assert error(fill(frame), truth, mask) < 0.6 * min(error(peer, truth, mask) for peer in peers)


def test_the_smoother_gives_the_least_squares_values_of_a_dense_solve():
    Z, inputs, follows = wander(np.random.default_rng(0), 200, 3), daily_inputs(None, 200), np.arange(200) > 0
    regimes = Regimes.learn(windows(Z, inputs)[2:], 3, 1, np.random.default_rng(0))
    unknown = hidden(Z.shape, 4, share=0.2) & (np.arange(200) > 1)[:, None]
    root = np.sqrt(regimes.expect(windows(Z, inputs)).precision)[2:]

    def innovations(values):
        trial = Z.copy()
        trial[unknown] = values
        return (windows(trial, inputs)[2:] @ regimes.whiteners[:, 0] * root).ravel()

    at_zero = innovations(0.0)
    slopes = np.column_stack([innovations(unit) - at_zero for unit in np.eye(unknown.sum())])
    Smoother(np.ones(3, bool), (regimes,)).fill(found := Z.copy(), unknown, follows, inputs)
    np.testing.assert_allclose(found[unknown], np.linalg.lstsq(slopes, -at_zero)[0], atol=1e-4)


def test_a_long_gap_follows_the_time_of_day():
    truth = steady(3000, 3)
    truth["light"] = np.sin(np.arange(3000) * 2 * np.pi / 144) + 0.2 * np.random.default_rng(0).normal(
        size=3000
    )
    frame = truth.assign(light=truth.light.mask(np.arange(3000) // 150 == 9))
    assert error(cleaned(frame), truth, frame.isna().to_numpy()) < 0.25


def test_a_fill_does_not_reach_across_a_hole_in_time():
    truth = steady(2000, 3).assign(level=wander(np.random.default_rng(1), 2000, 1, 0.99)[:, 0])
    truth = truth[np.arange(2000) % 200 < 100]
    frame = truth.assign(level=truth.level.mask(np.isin(np.arange(1000) % 100, [0, 99])))
    mask = frame.isna().to_numpy()
    assert error(cleaned(frame), truth, mask) < 0.4 * error(frame.interpolate().bfill(), truth, mask)


ROW = np.arange(2000)
KINDS = {  # the column, and the most that a fill may miss by
    "meter": (lambda: 1e5 + np.cumsum(4 + np.random.default_rng(0).random(2000)).round(1), 1.5),
    "meter with a reset": (lambda: 5.0 * ((ROW - 206) % 700) + np.sin(ROW).round(1), 20),
    "set point": (lambda: np.tile([95.0, 60, 80, 60], 5).repeat(100), 0),
    "rain": (lambda: (ROW % 50 == 30) * np.random.default_rng(0).exponential(2, 2000).round(1), 0),
}


@pytest.mark.parametrize("fill", [cleaned, repaired])
@pytest.mark.parametrize("name", KINDS)
def test_a_fill_respects_the_kind_of_its_column(fill, name):
    truth = steady(2000).assign(own=KINDS[name][0]())
    frame = truth.assign(own=truth.own.mask(np.isin(ROW % 50, [5, 6])))
    assert (fill(frame) - truth).own.abs().max() <= KINDS[name][1]


def test_a_pump_that_is_off_stays_at_exactly_zero():
    truth = steady(2000)
    truth["pump"] = np.where(ROW // 200 % 2, 0, truth.T0 - 20)
    frame = truth.assign(pump=truth.pump.mask(ROW % 50 == 25))
    assert (cleaned(frame).pump[truth.pump == 0] == 0).all()


@pytest.mark.parametrize("fill", [cleaned, repaired])
@pytest.mark.parametrize("plant", [steady, cycling])
@pytest.mark.parametrize(("order", "most"), [(pd.DataFrame.copy, 20), (shuffled, 70)])
def test_a_vane_is_filled_on_the_right_side_of_north(fill, plant, order, most):
    truth = order(plant(2000).assign(wind=(25 * wander(np.random.default_rng(3), 2000, 1)[:, 0]) % 360))
    vane = fill(truth.assign(wind=truth.wind.mask(ROW % 50 == 5))).wind
    # Without its order, the running quarter is outlying, and `clean` leaves such rows as they are.
    assert vane.between(0, 360).sum() == vane.count() >= 2000 - (15 if order is shuffled else 0)
    assert ((vane - truth.wind + 180) % 360 - 180).abs().max() < most


@given(seed=st.integers(0, 999), ordered=st.booleans(), fill=st.sampled_from([cleaned, repaired]))
def test_shares_stay_in_their_range_and_add_up(seed, ordered, fill):
    raw = np.exp(1.5 * wander(np.random.default_rng(seed), 400, 4, 0.9 * ordered))
    shares = stamped(100 * raw / raw.sum(axis=1, keepdims=True))
    truth = pd.concat([shares, steady(400, 4, seed, memory=0.9 * ordered).add_prefix("S")], axis=1)
    mask = hidden(truth.shape, 2, seed, 0.08)
    filled = fill(truth.mask(mask)).iloc[:, :4]
    filled = filled[filled.notna().all(axis=1)]
    assert len(filled) > 350
    np.testing.assert_allclose(filled.sum(axis=1), 100, atol=1e-6)
    assert filled.min(axis=None) >= 0


def test_a_saved_model_keeps_the_relations_for_repair(tmp_path):
    truth = shuffled(steady(600)).assign(total=lambda f: f.T0 + f.T5)
    RobustPCA(2).fit(truth).save(tmp_path / "m")
    row = robpca.load(tmp_path / "m").repair(truth[:1].assign(T0=np.nan))
    assert row.T0[0] == pytest.approx(truth.T0[0], abs=1e-9)


@pytest.mark.parametrize(
    ("length", "order"), [(1, pd.DataFrame.copy), (10, pd.DataFrame.copy), (1, shuffled)]
)
@pytest.mark.parametrize("rows", [300, 3000])
def test_the_stated_intervals_cover_and_are_not_idly_wide(length, order, rows):
    ratios = []
    for seed in range(3000 // rows // 3 + 1):
        truth = order(cycling(rows, seed))
        log = robpca.clean(truth.mask(hidden(truth.shape, length, seed, 0.06)), only_gaps=True).log()
        true = truth.to_numpy()[log.row - 1, truth.columns.get_indexer(log.column)]
        ratios += list((log.new - true).abs() / log.uncertainty)
    assert np.mean(np.less_equal(ratios, 1)) > 0.92
    assert np.mean(np.less_equal(ratios, 0.5)) < 0.9


def test_linear_is_the_straight_line_even_across_a_gap_longer_than_a_tile(monkeypatch):
    monkeypatch.setattr("robpca.filling.tiles.TILE_CELLS", 1)
    frame = steady(3000).mask(hidden((3000, 8), 3))
    frame.iloc[300:2500, 2] = np.nan
    np.testing.assert_allclose(cleaned(frame, fill="linear"), frame.interpolate(), atol=1e-5)


def test_auto_chooses_for_each_column():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 110)  # too few rows for local models
    curve = np.column_stack([f(k * angle) for k in (1, 2) for f in (np.sin, np.cos)])
    plane = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 20))
    tables = (X + 0.02 * rng.normal(size=X.shape) for X in (curve, plane))
    results = [robpca.clean(np.where(hidden(X.shape, 1), np.nan, X)) for X in tables]
    assert [set(result.fillers.values()) for result in results] == [{"knn"}, {"model"}]
    assert all(min(r.trial_errors, key=r.trial_errors.get) == r.filler for r in results)


def test_no_chunk_size_or_partition_changes_a_fill(monkeypatch):
    dask = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("robpca.filling.tiles.TILE_CELLS", 1)
    frame = cycling(1500).mask(hidden((1500, 8), 20) | hidden((1500, 8), 1))
    whole = cleaned(frame)
    assert whole.notna().all(axis=None)
    for other in (cleaned(frame, chunk_rows=211), cleaned(dask.from_pandas(frame, npartitions=7))):
        np.testing.assert_array_equal(other, whole)


def test_rows_with_most_cells_absent_are_solved_in_groups_about_as_well(monkeypatch):
    truth = with_own_wander(1500)
    frame = truth.mask(mask := hidden(truth.shape, 3, share=0.35))
    at_once = error(cleaned(frame, fill="model"), truth, mask)
    monkeypatch.setattr("robpca.filling.smoother.PAIRS_A_ROW", 2)
    assert at_once != (in_groups := error(cleaned(frame, fill="model"), truth, mask))
    assert in_groups < 1.25 * at_once


@pytest.mark.parametrize(("size", "rounded_first"), [(1, True), (60, True), (1, False)])
def test_sums_that_share_a_column_hold_to_the_last_digit(size, rounded_first):
    true = steady(1500, memory=0.9).assign(T3=lambda f: size * f.T3)
    table = true.round(2).assign(S=lambda f: f.eval("T0 + T1 + T2"))
    table = table.assign(U=(table if rounded_first else true).eval("T0 + T3 + T4")).round(2)
    gaps = np.random.default_rng(0).random(table.shape) < 0.1
    filled = robpca.clean(table.mask(gaps), only_gaps=True).to_frame()
    assert filled.eval("T0 + T1 + T2 - S").abs().max() < 1e-6
    assert filled.eval("T0 + T3 + T4 - U").abs().max() < (1e-6 if rounded_first else 0.021)


def test_the_trial_hides_nothing_in_a_shutdown():
    table = steady(1500, memory=0.9)
    table.iloc[600:750, :6] = 0.0
    table.iloc[5:500:25, 1] = np.nan
    assert robpca.clean(table).trial_errors["median"] < 2
