"""Where rows are in order, a bad cell needs two witnesses: its neighbours in time and the other columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from robpca import RobustPCA, clean
from robpca.models.kinds import Kinds
from robpca.models.normal.gross_errors import scattered_spikes
from tests.plants import cycling, f1, spiked, stamped, steady, wander

ROWS = 2000
plants = pytest.mark.parametrize("plant", [steady, cycling])


def flags(X):
    return RobustPCA(2).fit(X).cell_flags_


def flagged(X):
    return np.argwhere(flags(X)).tolist()


def loosely_related():
    """Smooth tags, each mostly its own: the other columns say little of a cell, and its neighbours much."""
    return steady(ROWS, noise=0.02, memory=0.995) + wander(np.random.default_rng(5), ROWS, 8, 0.995)


def with_hole(frame, row):
    return frame.set_axis(frame.index + pd.to_timedelta(1 * (np.arange(len(frame)) >= row), "D"))


@plants
def test_a_healthy_history_has_at_most_three_bad_cells_in_ten_thousand(plant):
    assert np.mean([flags(plant(ROWS, seed=seed)) for seed in range(3)]) <= 3e-4


@plants
def test_spikes_are_found_alike_with_a_time_column_without_one_and_newest_first(plant):
    frame, planted = spiked(plant(ROWS), 40)
    found = flags(frame)
    assert f1(found, planted) > 0.95
    np.testing.assert_array_equal(flags(frame.to_numpy()), found)
    assert f1(flags(frame[::-1])[::-1], planted) > 0.95


def test_a_jump_that_the_related_columns_share_is_no_bad_cell():
    frame, jump = steady(ROWS), 2.5 * np.cos(np.linspace(0.2, 2.8, 8))
    frame.iloc[500] += jump
    frame.iloc[1500, 0] += jump[0]
    assert flagged(frame) == [[1500, 0]]


def test_a_spike_too_small_for_its_row_to_show_is_found_in_order():
    frame, planted = spiked(loosely_related(), 30, size=1.2)
    shuffle = np.random.default_rng(0).permutation(ROWS)
    assert f1(flags(frame), planted) > 0.9
    assert f1(flags(frame.to_numpy()[shuffle]), planted[shuffle]) < 0.5


def test_a_long_smooth_departure_from_the_other_columns_is_no_run_of_bad_cells():
    frame = steady(ROWS)
    frame.iloc[1000:1040, 3] += 2 * np.hanning(40)
    pca = RobustPCA(2).fit(frame)
    assert pca.flags(frame)[0][1000:1040, 3].sum() >= 20  # by their rows alone
    assert not pca.cell_flags_[1000:1040].any()


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_spike_of_a_few_rows_is_flagged_whole_and_its_neighbours_are_not(width):
    frame = loosely_related()
    frame.iloc[700 : 700 + width, 2] += 1.5 * frame.T2.std()
    assert flagged(frame) == [[700 + row, 2] for row in range(width)]


def test_the_good_reading_between_two_spikes_is_no_dip():
    frame = loosely_related()
    frame.iloc[[700, 702], 2] += 3 * frame.T2.std()
    assert flagged(frame) == [[700, 2], [702, 2]]


def test_a_spike_is_seen_across_a_short_gap():
    frame = loosely_related()
    frame.iloc[700, 2] += 1.5 * frame.T2.std()
    frame.iloc[697:700, 2] = np.nan
    assert flagged(frame) == [[700, 2]]


def test_rows_across_a_hole_in_time_are_no_neighbours():
    frame = loosely_related()
    frame.iloc[700, 2] -= 1.5 * frame.T2.std() * np.sign(frame.T2.iloc[700] - frame.T2.mean())
    assert flagged(frame) == [[700, 2]]
    assert flagged(with_hole(with_hole(frame, 700), 701)) == []


def test_a_gross_cell_beside_a_hole_is_still_bad():
    frame = with_hole(steady(ROWS), 700)
    frame.iloc[[699, 700], [2, 5]] += 5 * np.eye(2)
    assert flagged(frame) == [[699, 2], [700, 5]]


@pytest.mark.parametrize("stamps", [True, False])
def test_the_seams_between_batches_are_no_bad_cells(stamps):
    rng, age = np.random.default_rng(0), np.tile(np.linspace(0, 1, 50), ROWS // 50)
    course = np.column_stack([age, age**2, np.exp(-5 * age), np.sqrt(age), np.sin(3 * age), 1 - age])
    frame = stamped(course * rng.normal(1, 0.05, (ROWS // 50, 6)).repeat(50, axis=0))
    frame += 0.01 * rng.normal(size=frame.shape)
    frame.index += pd.to_timedelta(np.arange(ROWS) // 50, "D")
    frame.iloc[1025, 1] += 0.7
    assert flagged(frame if stamps else frame.to_numpy()) == [[1025, 1]]


@plants
def test_spikes_in_four_percent_of_one_column_do_not_pass_for_its_habit(plant):
    rng, frame, planted = np.random.default_rng(0), plant(ROWS), np.zeros((ROWS, 8), bool)
    planted[:, 2] = rng.random(ROWS) < 0.04
    frame += planted * rng.uniform(3, 6, frame.shape) * rng.choice([-1, 1], frame.shape)
    assert f1(flags(frame), planted) > 0.95


def test_a_pulse_that_is_ordinary_in_a_restless_stretch_is_bad_in_a_calm_one():
    frame = loosely_related()
    frame.iloc[[300, 1100], 2] += 1.8
    frame.iloc[np.r_[1085:1099, 1102:1116], 2] += np.tile([0.6, -0.6], 14)
    assert flagged(frame) == [[300, 2]]


def test_a_small_spike_is_found_between_two_large_ones():
    frame = loosely_related()
    frame.iloc[[696, 700, 704], 2] += [12, 1.6, -12]
    assert flagged(frame) == [[696, 2], [700, 2], [704, 2]]


def test_a_departure_that_builds_up_slowly_and_ends_at_a_hole_is_no_bad_cell():
    frame = with_hole(steady(ROWS, noise=0.02, memory=0.999), 1000)
    frame.iloc[980:1000, 3] += np.linspace(0, 0.4, 20)
    assert flagged(frame) == []


def test_a_spike_of_two_rows_is_not_pieced_together_across_a_hole():
    frame = loosely_related()
    frame.iloc[700:702, 2] -= 1.5 * frame.T2.std() * np.sign(frame.T2.iloc[700] - frame.T2.mean())
    assert flagged(frame) == [[700, 2], [701, 2]]
    assert flagged(with_hole(frame, 701)) == []


def test_twin_sensors_vouch_for_each_other():
    frame = steady(ROWS, memory=0)
    frame["Twin"] = frame.T2 + 0.01 * np.random.default_rng(1).normal(size=ROWS)
    frame.iloc[500, [2, 8]] += 3
    frame.iloc[1500, 8] += 3
    assert flagged(frame) == [[1500, 8]]


def test_copies_vouch_for_each_other_though_they_are_three_and_no_row_is_complete():
    frame = steady(ROWS, 16, memory=0)
    frame.iloc[500, 2] += 3
    frame = frame.assign(Raw=frame.T2.mask(np.arange(ROWS) % 3 == 1), Scaled=5 * frame.T2)
    frame["T9"] = frame.T9.where(frame.Raw.isna())
    frame.iloc[1500, 17] += 15
    assert flagged(frame) == [[1500, 17]]


def test_moderate_spikes_that_are_common_in_one_column_are_found():
    frame, planted = loosely_related(), np.zeros((ROWS, 8), bool)
    planted[7::25, 2] = True
    assert f1(flags(frame + 1.3 * planted), planted) > 0.9


def test_a_column_that_stays_calm_while_the_others_jump_is_no_bad_cell():
    frame, jump = steady(ROWS, noise=0.03, memory=0.995), 2.5 * np.cos(np.linspace(0.2, 2.8, 8))
    frame.iloc[500, 1:] += jump[1:]
    pca = RobustPCA(2).fit(frame)
    assert pca.flags(frame)[0][500, 0]  # by its row alone
    assert not pca.cell_flags_[:, 0].any()


@pytest.mark.parametrize("plant", [steady, cycling])
def test_a_run_of_gross_cells_earns_no_cloud(plant):
    frame = plant(2000)
    frame.iloc[700:708, 2] = 50 + np.geomspace(30, 300, 8)
    pca = RobustPCA(2).fit(frame)
    assert np.argwhere(pca.cell_flags_).tolist() == [[row, 2] for row in range(700, 708)]
    assert pca.scale_[2] == pytest.approx(1, abs=0.1)


def test_a_brief_swell_is_no_run_of_bad_cells():
    frame = steady(2000)
    frame.iloc[1000:1020, 3] += 2 * np.hanning(20)
    assert not RobustPCA(2).fit(frame).cell_flags_[1000:1020].any()


def test_clean_replaces_the_spikes_of_a_calm_column_even_where_they_are_its_only_pulses():
    frame = steady(1000)
    dirty = frame.copy()
    dirty.iloc[[20, 150, 400, 620, 900], 4] += 4.5
    assert (clean(dirty).to_frame()[frame.columns] - frame).abs().max(axis=None) < 0.5


def test_a_small_spike_is_found_beside_a_large_one():
    frame, rows = loosely_related(), np.arange(50, 1950, 100)
    frame.iloc[[*rows, *rows + 2], 2] += frame.T2.std() * np.repeat([8, 1.2], len(rows))
    assert flags(frame)[rows + 2, 2].mean() > 0.9


def test_many_spikes_in_one_column_do_not_become_its_habit():
    frame, rows = loosely_related(), np.arange(20, 1980, 50)
    frame.iloc[rows, 2] += frame.T2.std() * np.resize([6, 1.2, 1.2], len(rows))
    assert flags(frame)[rows, 2].mean() > 0.95


@plants
@pytest.mark.parametrize("value", [1e5, 1e6, -1e12, 3.4e38, 1e300])
@pytest.mark.parametrize("rows", [[100], [100, 101], [0], [599]], ids=str)
def test_an_absurd_value_is_mended_and_leaves_no_trace(plant, value, rows):
    truth = plant(600)
    frame = truth.copy()
    frame.iloc[rows, 2] = value
    np.testing.assert_allclose(RobustPCA(2).fit(frame).scale_, truth.std(ddof=0), rtol=0.02)
    assert (clean(frame).to_frame() - truth).abs().max(axis=None) < 1


@pytest.mark.parametrize("regular", [False, True])
def test_pulses_in_a_tenth_of_one_column_are_spikes_unless_they_keep_time(regular):
    frame, planted = cycling(ROWS), np.zeros((ROWS, 8), bool)
    planted[:, 2] = np.arange(ROWS) % 10 == 0 if regular else np.random.default_rng(0).random(ROWS) < 0.1
    frame += planted * 5 * frame.T2.std()
    assert flags(frame).sum() < 10 if regular else f1(flags(frame), planted) > 0.95


def shuffled_modes():
    frame = steady(3000)
    frame.iloc[::2, [1, 4, 5]] += [7, -6, 8]
    return frame.sample(frac=1, random_state=0, ignore_index=True)


@pytest.mark.parametrize("share", [0.01, 0.04, 0.12])
@pytest.mark.parametrize("size", [-4, 6])
def test_with_no_order_spikes_of_one_size_earn_no_cloud(share, size):
    frame, planted = shuffled_modes(), np.zeros((3000, 8), bool)
    planted[:, 2] = np.random.default_rng(0).random(3000) < share
    pca = RobustPCA(3).fit(frame + planted * size * frame.T2.std())
    assert f1(pca.cell_flags_, planted) > 0.95
    assert set(pca.modes_) == {0, 1}


def test_with_no_order_a_rare_level_that_comes_with_the_state_of_the_plant_is_a_habit():
    frame = shuffled_modes()
    frame.loc[frame.T0.quantile(0.95) < frame.T0, "T2"] += 5 * frame.T2.std()
    assert flags(frame).mean() < 1e-3


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.normal(0, 0.8, 3000).round(), lambda rng: rng.pareto(1.2, 3000)]
)
def test_neither_a_coarse_column_nor_a_heavy_tail_has_scattered_spikes(draw):
    X = shuffled_modes().assign(own=draw(np.random.default_rng(0))).to_numpy()
    kinds = replace(Kinds.continuous(9), resolution=np.r_[np.zeros(8), len(set(X[:, -1])) < 20])
    assert not scattered_spikes(X, kinds).any()


def test_lognormal_tails_are_no_spikes_and_hide_none():
    rng = np.random.default_rng(2)
    logs = rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 12)) + 0.5 * rng.normal(size=(2000, 12))
    X, planted = np.exp(logs / logs.std(axis=0)), rng.random(logs.shape) < 0.02
    assert flags(X).sum() < 10
    assert f1(flags(X + planted * X.std(axis=0) * rng.uniform(3, 10, X.shape)), planted) > 0.7


def lognormal(rows, columns, seed):
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + 0.5 * rng.normal(size=(rows, columns))
    return np.exp(logs / logs.std(axis=0)), rng


def test_lognormal_tails_are_no_spikes_in_a_table_too_wide_for_a_mixture():
    assert flags(lognormal(400, 40, 0)[0]).mean() < 0.002


def test_a_few_spikes_do_not_pass_for_more_of_a_lognormal_tail():
    X, rng = lognormal(2000, 12, 5)
    planted = rng.random(X.shape) < 0.005
    assert f1(flags(X + planted * X.std(axis=0) * rng.uniform(3, 10, X.shape)), planted) > 0.7


def test_a_peak_in_a_column_that_surges_is_bad_if_its_neighbours_show_no_storm():
    rng = np.random.default_rng(0)
    storms = np.convolve((rng.random(4000) < 0.01) * rng.lognormal(size=4000), 0.9 ** np.arange(60))[:4000]
    frame = steady(4000, 6).assign(**{name: (storms + 0.1) * rng.lognormal(0, 0.2, 4000) for name in "abc"})
    planted = rng.random(4000) < 0.01
    frame["a"] += 4 * frame.a.std() * planted
    assert f1(flags(frame)[:, 6], planted) > 0.85


def test_a_reading_that_is_held_for_three_rows_is_one_reading():
    frame = cycling(4500)
    frame["noisy"] = np.random.default_rng(0).normal(size=len(frame))
    frame[:] = frame.to_numpy()[np.arange(len(frame)) // 3 * 3]
    frame.iloc[3000:3003, 2] += 5
    flags = np.asarray(RobustPCA().fit(frame).cell_flags_)
    assert flags[3000:3003, 2].all()
    assert flags.sum() <= 9
