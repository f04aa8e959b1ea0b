"""What is a mode, what is not, and what is said of one."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import robpca
from robpca import RobustPCA, StandardPCA
from robpca.models.normal.outlying import is_routine
from tests.plants import cycling, f1, running, spiked, stamped, steady

ROWS = 2880  # 20 days


def clusters(count, seed=0, rows=1500, columns=8):
    """Equal clusters in no order, at least 10 deviations apart, and the cluster of each row."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(rows) % count
    centres = 5 * rng.normal(size=(count, columns))
    while pdist(centres).min() < 10:
        centres = 5 * rng.normal(size=(count, columns))
    return centres[label] + rng.normal(size=(rows, columns)), label


def degrees_between(one, other):
    return np.degrees(subspace_angles(one.components_.T, other.components_.T).max())


def shut_down(frame, rows):
    frame = frame.copy()
    frame.iloc[rows] = 30 + 0.02 * np.random.default_rng(0).normal(size=frame.iloc[rows].shape)
    return frame


@pytest.fixture(scope="module")
def result():
    return robpca.diagnose(cycling(ROWS), n_components=3, by="mode")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [2, 3, 5])
def test_equal_clusters_are_as_many_modes(count, seed):
    X, label = clusters(count, seed)
    pca = RobustPCA(2).fit(X)
    assert set(pca.modes_) == set(range(count))
    assert adjusted_rand_score(label, pca.modes_) > 0.99


def test_nine_clusters_are_merged_whole_into_six_modes():
    X, label = clusters(9, rows=2700)
    modes = RobustPCA(2).fit(X).modes_
    assert set(modes) == set(range(6))
    assert pd.crosstab(label, modes, normalize="index").max(axis=1).min() > 0.98


def test_modes_without_an_order_have_no_visits():
    modes = robpca.diagnose(clusters(3, rows=600)[0], n_components=2).modes
    assert [(mode.name, mode.rows, mode.visits) for mode in modes] == [(name, 200, None) for name in "ABC"]


def test_a_curve_is_one_mode_and_a_cell_off_it_is_bad():
    rng = np.random.default_rng(0)
    t = rng.uniform(-1, 1, 2000)
    X = np.column_stack([t, t**2, t**3, np.sin(2 * t), np.cos(2 * t)]) + 0.03 * rng.normal(size=(2000, 5))
    X[row := np.abs(t).argmin(), 1] = 0.9  # a value that the ends of the curve have
    pca = RobustPCA(2).fit(X)
    assert set(pca.modes_) == {0}
    assert np.argwhere(pca.cell_flags_).tolist() == [[row, 1]]


def test_a_steady_plant_has_one_mode_and_no_finding_about_it():
    result = robpca.diagnose(steady(1500), n_components=2)
    assert [(mode.rows, mode.share, mode.columns) for mode in result.modes] == [(1500, 1, ())]
    assert "modes" not in {finding.code for finding in result.findings}


@pytest.mark.parametrize("in_order", [True, False])
def test_spikes_of_one_size_do_not_become_a_mode(in_order):
    X, planted = steady(2000, memory=0.97 * in_order).to_numpy(copy=True), np.zeros((2000, 8), bool)
    planted[7::25, 2] = True
    pca = RobustPCA(2).fit(X + 6 * planted)
    assert set(pca.modes_) == {0}
    assert f1(pca.cell_flags_, planted) > 0.95


def test_spikes_change_no_row_of_mode():
    frame, planted = spiked(cycling(ROWS), 150, size=5)
    pca = RobustPCA(3).fit(frame)
    assert (pca.modes_ == running(ROWS)).mean() > 0.998
    assert f1(pca.cell_flags_, planted) > 0.95


def test_a_recurring_mode_has_its_share_its_visits_and_its_columns(result):
    usual, unit = result.modes
    assert (usual.name, usual.rows, unit.name, unit.rows) == ("A", 2160, "B", 720)
    assert (unit.share, unit.visits, set(unit.columns)) == (0.25, 20, {"T1", "T4", "T5"})
    assert str(unit).startswith("B, 25% in 20 visits: ")


def test_a_mode_is_information_and_no_fault(result):
    severities = {finding.code: finding.severity for finding in result.findings}
    assert severities["modes"] == "info"
    assert not severities.keys() & {"outlying_rows", "spikes"}
    assert result.verdict == "ok"


def test_a_mode_stays_in_the_components_and_a_shutdown_stays_out():
    frame, down = cycling(ROWS), np.arange(1200, 1500)
    pca = RobustPCA(3).fit(shut_down(frame, down))
    np.testing.assert_array_equal(np.flatnonzero(pca.row_flags_), down)
    np.testing.assert_array_equal(pca.modes_, np.where(pca.row_flags_, -1, running(ROWS)))
    assert degrees_between(pca, StandardPCA(3).fit(frame.drop(frame.index[down]))) < 1


def test_a_shutdown_is_no_mode_however_often_it_recurs():
    down = np.arange(ROWS) % 400 >= 350
    pca = RobustPCA(2).fit(shut_down(steady(ROWS), down))
    np.testing.assert_array_equal(pca.modes_, -1 * down)


def test_a_brief_excursion_is_no_mode():
    frame = steady(ROWS)
    frame.iloc[1000:1060, [1, 4, 5]] += [7, -6, 8]
    pca = RobustPCA(2).fit(frame)
    assert pca.modes_.max() == 0
    assert (pca.row_flags_ | pca.cell_flags_.any(axis=1))[1000:1060].all()
    assert degrees_between(pca, StandardPCA(2).fit(steady(ROWS))) < 2


def test_a_table_too_wide_for_full_covariances_has_its_modes_too():
    frame = steady(1440, columns=100)
    frame.iloc[running(1440), ::3] += 6
    pca = RobustPCA(3).fit(frame)
    np.testing.assert_array_equal(pca.modes_, running(1440))
    assert pca.cell_flags_.mean() < 3e-4
    assert degrees_between(pca, StandardPCA(3).fit(frame)) < 1


def test_gaps_hide_no_mode_and_are_filled_from_their_own():
    frame = cycling(ROWS)
    gaps = np.random.default_rng(0).random(frame.shape) < 0.1
    pca = RobustPCA(3).fit(frame.mask(gaps))
    assert (pca.modes_ == running(ROWS)).mean() > 0.995
    assert np.quantile((pca.repair(frame.mask(gaps)) - frame).T4[gaps[:, 4]].abs(), 0.95) < 0.5


def test_by_mode_gives_each_mode_its_own_components(cli, save):
    frame = cycling(1440)
    segments = cli.json("diagnose", save(frame), "--by", "mode")["segments"]["segments"]
    assert [segment["rows"] for segment in segments] == [1080, 360]
    for segment, own in zip(segments, (~running(1440), running(1440)), strict=True):
        np.testing.assert_allclose(segment["mean"], frame[own].mean(), atol=0.05)
        first = StandardPCA(1).fit(frame[own]).components_[0]
        assert abs(first @ segment["loadings"][0]) > 0.99


def test_a_slight_difference_makes_no_mode_however_sharp():
    frame = steady(ROWS, noise=0.01)
    frame.loc[running(ROWS), ["T1", "T4"]] += [0.45, -0.45]
    pca = RobustPCA(2).fit(frame)
    assert set(pca.modes_) == {0}
    assert pca.cell_flags_.mean() < 3e-4


def test_a_habit_too_rare_to_be_a_mode_is_neither_named_nor_flagged():
    frame = cycling(ROWS)
    frame.loc[np.isin(np.arange(ROWS) % 480, range(60, 72)), ["T2", "T3", "T6"]] += [6, -6, 6]
    pca = RobustPCA(3).fit(frame)
    assert set(pca.modes_) == {0, 1}
    assert pca.cell_flags_.mean() < 3e-4


def test_a_pause_of_a_few_rows_does_not_end_a_visit():
    frame, hour = steady(1440), np.arange(1440) % 144
    frame.loc[running(1440) & (hour // 4 != 4), ["T1", "T4", "T5"]] += [7, -6, 8]
    assert robpca.diagnose(frame, n_components=3).modes[1].visits == 10


def test_a_mode_of_a_few_columns_in_a_wide_table_is_no_bad_cells():
    frame, on = steady(1440, columns=100), np.arange(1440) % 144 < 18
    frame.iloc[on, ::8] += 6
    pca = RobustPCA(3).fit(frame)
    np.testing.assert_array_equal(pca.modes_, on)
    assert pca.flags(frame)[0].mean() < 3e-4


@pytest.mark.parametrize("memory", [0.97, 0], ids=["in order", "no order"])
def test_a_mode_in_a_few_columns_of_a_wide_table_is_no_set_of_bad_cells(memory):
    frame, on = steady(1000, 80, memory=memory), np.arange(1000) % 100 < (25 if memory else 40)
    frame.iloc[on, :8] += 5
    frame = frame if memory else frame.sample(frac=1, random_state=0, ignore_index=True)
    pca = RobustPCA(2).fit(frame)
    assert np.bincount(pca.modes_).tolist() == pytest.approx([(~on).sum(), on.sum()], abs=5)
    assert pca.flags(frame)[0].sum() < 20


def test_the_second_level_of_a_lone_column_is_a_mode():
    rng = np.random.default_rng(0)
    high = rng.random(1000) < 0.3
    pca = RobustPCA(1).fit((rng.normal(size=1000) + 9 * high)[:, None])
    np.testing.assert_array_equal(pca.modes_, high)
    assert not pca.cell_flags_.any()


@pytest.mark.parametrize("memory", [0, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_the_ends_of_a_cube_law_are_no_bad_cells(memory, seed):
    frame = steady(2000, seed=seed, memory=memory)
    z = (frame.T0 - frame.T0.mean()) / frame.T0.std()
    frame["Power"] = z**3 + 0.05 * np.random.default_rng(seed).normal(size=2000)
    assert RobustPCA(3).fit(frame).cell_flags_.sum() < 12


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_a_second_regime_does_not_pass_for_the_end_of_a_curve(seed):
    rng = np.random.default_rng(seed)
    frame = stamped(3 * rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 12)) + rng.normal(size=(1000, 12)))
    shift = rng.normal(size=12)
    frame.iloc[:250] += 12 * shift / np.sqrt(shift @ np.linalg.solve(frame.cov(), shift))
    assert RobustPCA(3).fit(frame).row_flags_[:250].mean() > 0.8


def test_weekends_are_a_mode_though_most_columns_are_far_out():
    frame, weekend = steady(2100, columns=12, noise=0.3), np.arange(2100) % 7 > 4
    frame.iloc[weekend, :8] = 0.2 * frame.iloc[weekend, :8] + 32
    pca = RobustPCA().fit(frame)
    assert not np.any(pca.row_flags_)
    assert adjusted_rand_score(pca.modes_, weekend) == 1


def test_one_long_stretch_that_is_flagged_in_patches_is_no_routine():
    rows = np.arange(2100)
    assert is_routine(rows % 7 > 4)
    assert not is_routine((rows % 10 > 0) & (abs(rows - 1050) < 350))
