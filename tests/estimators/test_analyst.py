"""What an analyst asks of a fitted PCA in a notebook."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import robpca
from benchmarks.scenarios import SCENARIOS, Scenario, make
from robpca import InputError, Monitor, PursuitPCA, RobustPCA, StandardPCA, StreamingPCA, datasets
from tests.plants import one_mode

PCAS = [StandardPCA, RobustPCA, PursuitPCA, StreamingPCA]


def framed(X):
    return pd.DataFrame(X, pd.Index([f"S{i}" for i in range(len(X))], name="sample")).add_prefix("t")


def chosen(pca, X, most=6):
    search = GridSearchCV(pca, {"n_components": range(1, most + 1)}, cv=3, refit=False, error_score="raise")
    return search.fit(X).best_params_["n_components"]


@pytest.mark.parametrize("kind", PCAS)
@pytest.mark.parametrize("scenario", [Scenario(300, 6, 2), Scenario(300, 14, 4, missing=0.1)], ids=str)
def test_a_grid_search_with_no_scorer_finds_the_true_count(kind, scenario):
    assert chosen(kind(), make(scenario, 1).X) == scenario.k


def test_spikes_gaps_and_a_second_regime_do_not_mislead_the_search():
    assert chosen(RobustPCA(), make(SCENARIOS["narrow"], 1).X, 4) == 2


def test_a_column_on_its_own_is_no_component_and_noise_has_no_need_of_many():
    assert chosen(StandardPCA(), one_mode().sample(600, random_state=0)) == 3
    assert chosen(StandardPCA(), np.random.default_rng(0).normal(size=(900, 6))) == 1


def test_the_score_is_that_of_leaving_out_each_cell():
    X = make(Scenario(120, 7, 2, missing=0.05), 0).X
    pca, errors = StandardPCA(2).fit(X[:100]), []
    Z = (X[100:] - pca.mean_) / pca.scale_
    for i, j in np.argwhere(~np.isnan(Z)):
        rest = ~np.isnan(Z[i]) & (np.arange(7) != j)
        scores = np.linalg.lstsq(pca.components_.T[rest], Z[i, rest])[0]
        errors.append(Z[i, j] - scores @ pca.components_[:, j])
    expected = pytest.approx(1 - np.sum(np.square(errors)) / np.nansum(Z**2))
    assert pca.score(X[100:]) == expected
    assert pca.score(dd.from_pandas(pd.DataFrame(X[100:]), npartitions=2)) == expected


def test_rows_that_are_all_outlying_score_nothing():
    case = make(SCENARIOS["regime"], 0)
    assert RobustPCA(3).fit(case.X).score(case.X[case.bad_rows]) == 0


@pytest.mark.parametrize("kind", PCAS)
def test_distances_tell_a_row_along_the_components_from_one_off_them(kind):
    frame = framed(make(SCENARIOS["clean"], 0).X).assign(constant=1.0)
    pca = kind(3).fit(frame)
    off = np.r_[np.linalg.svd(pca.components_[:, :-1])[2][3:].sum(axis=0), 0]
    off /= np.linalg.norm(off)
    along = 2 * pca.explained_variance_[0] ** 0.5 * pca.components_[0]
    new = frame[:4].copy()
    new[:] = pca.mean_ + pca.scale_ * np.array([along, 0.5 * off, 30 * off, np.nan * off])
    found = pca.distances(new)
    assert found.index.equals(new.index)
    np.testing.assert_allclose(found.iloc[:2, :2], [[2, 0], [0, 0.5]], atol=1e-6)
    assert found.iloc[3, :2].isna().all()
    assert found.flag.tolist() == [False, False, True, False]
    assert pca.distances(frame).flag.mean() < 0.01


def test_a_spike_counts_in_the_orthogonal_distance_and_not_in_the_scores():
    X = make(SCENARIOS["clean"], 0).X
    pca, row = RobustPCA(3).fit(X), X[:1].copy()
    row[0, 4] += 10 * pca.scale_[4]
    clean, spiked = pca.distances(X[:1]).iloc[0], pca.distances(row).iloc[0]
    assert spiked.orthogonal_distance == pytest.approx(10, abs=1)
    assert spiked.score_distance == pytest.approx(clean.score_distance, abs=0.1)


def test_all_the_components_leave_no_row_off_them():
    X = make(Scenario(500, 4, 2), 0).X
    assert StandardPCA(4).fit(X).distances(X).flag.mean() < 0.01


@pytest.mark.parametrize("kind", [RobustPCA, PursuitPCA])
def test_flags_and_loadings_have_the_tables_labels(kind, tmp_path):
    frame = framed(make(Scenario(300, 8, 2), 0).X)
    frame.loc["S7", "t3"] += 10 * frame.t3.std()
    pca = kind(2).fit(frame)
    assert pca.loadings_.loc["t3", "PC2"] == pca.components_[1, 3]
    assert pca.labelled("cell_flags_").loc["S7"].idxmax() == "t3"
    assert pca.labelled("row_flags_").index.equals(frame.index)
    assert pca.flag_frame(frame.iloc[::-1, ::-1]).loc["S7"].idxmax() == "t3"
    np.testing.assert_allclose(pca.reconstruct(frame), pca.inverse_transform(pca.transform(frame)))
    with pytest.raises(InputError, match="Give one of cell_flags_"):
        pca.labelled("mean_")
    pca.save(tmp_path / "model")
    with pytest.raises(InputError, match="does not keep"):
        robpca.load(tmp_path / "model").labelled("cell_flags_")


@pytest.mark.parametrize("kind", [*PCAS, Monitor])
def test_a_pickle_is_fitted_and_a_clone_is_not(kind):
    frame = framed(make(Scenario(200, 6, 2), 0).X)
    pca = kind(2).fit(frame)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(pca)).loadings_, pca.loadings_)
    assert not hasattr(clone(pca), "loadings_")


def test_scores_are_matched_by_name():
    frame = framed(make(Scenario(200, 6, 2), 0).X)
    pca = StandardPCA(2).set_output(transform="pandas").fit(frame)
    np.testing.assert_allclose(
        pca.inverse_transform(pca.transform(frame)[["PC2", "PC1"]]), pca.reconstruct(frame)
    )


def test_a_monitor_labels_its_episodes_and_is_a_baseline_for_the_gate():
    frame = framed(make(Scenario(700, 6, 2), 0).X)
    baseline, new, monitor = frame[:500], frame[500:].copy(), Monitor()
    assert (monitor.fit_predict(baseline) == 1).mean() > 0.97
    assert robpca.check(new, model=monitor).passed
    new.loc["S600":, "t3"] += 10 * frame.t3.std()
    episode = monitor.episodes(new)[-1]
    assert (episode.start, episode.end, episode.blame[0].left_at) == ("S600", "S699", "S600")
    assert (monitor.predict(new)[100:] == -1).all()
    assert "t3" in robpca.check(new, model=monitor).failures[-1]


def test_outlying_cells_have_labels():
    frame = datasets.reactor().frame
    flags = robpca.find_outliers(frame.assign(idle=1.0).iloc[:, ::-1]).flag_frame()
    assert flags.index[flags.P_out].tolist() == frame.index[[33, 87]].tolist()
