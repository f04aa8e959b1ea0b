import cvxpy
import numpy as np
import pandas as pd
import pytest

from benchmarks.scenarios import SCENARIOS, Scenario, f1, make, score
from robpca import ConvergenceWarning, InputError, PursuitPCA, low_rank_plus_sparse
from robpca.numerics.arrays import median_and_spread


def problem(n, p, rank, share, seed=0):
    rng = np.random.default_rng(seed)
    L = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, p))
    return L + (rng.random(L.shape) < share) * rng.uniform(-10, 10, L.shape), L


@pytest.mark.parametrize(
    ("shape", "gaps", "noise"),
    [
        ((60, 40, 2, 0.05), 0, 0),
        ((80, 6, 2, 0.1), 0, 0),
        ((12, 50, 3, 0.2), 0.1, 0),
        ((45, 44, 8, 0.2), 0, 0),
        ((40, 15, 2, 0.05), 0.1, 0.1),
    ],
)
def test_reaches_the_optimum_of_a_general_convex_solver(shape, gaps, noise):
    rng = np.random.default_rng(1)
    M = problem(*shape)[0] + noise * rng.normal(size=shape[:2])
    seen = rng.random(M.shape) >= gaps
    length = max(M.shape) * seen.mean()
    weight = length**-0.5

    def objective(L):
        miss = cvxpy.multiply(seen, M - L)
        soft = noise * np.sqrt(2 * length)
        return cvxpy.normNuc(L) + (
            cvxpy.sum(cvxpy.huber(miss, weight * soft)) / (2 * soft)
            if noise
            else weight * cvxpy.sum(cvxpy.abs(miss))
        )

    best = cvxpy.Problem(cvxpy.Minimize(objective(cvxpy.Variable(M.shape)))).solve(solver="SCS", eps=1e-8)
    split = low_rank_plus_sparse(np.where(seen, M, np.nan), noise=noise)
    assert split.converged
    assert objective(split.low_rank).value == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("shape", [(300, 300, 12, 0.08), (3000, 100, 3, 0.04), (100, 1500, 3, 0.04)])
@pytest.mark.parametrize("unit", [1, 1e200])
def test_recovers_both_parts(shape, unit):
    M, L = problem(*shape)
    split = low_rank_plus_sparse(M * unit)
    assert split.rank == shape[2]
    assert np.linalg.norm(split.low_rank / unit - L) < 1e-6 * np.linalg.norm(L)
    np.testing.assert_allclose(split.sparse / unit, M - L, atol=1e-3)
    assert np.mean((split.sparse != 0) != (M != L)) < 1e-3


@pytest.mark.parametrize("share", [0.2, 0.6])
@pytest.mark.parametrize(
    "with_gaps", [np.ma.masked_array, lambda M, gaps: pd.DataFrame(M, dtype="Float64").mask(gaps)]
)
def test_fills_gaps(share, with_gaps):
    M, L = problem(200, 150, 3, 0.05)
    gaps = np.random.default_rng(2).random(M.shape) < share
    split = low_rank_plus_sparse(with_gaps(M, gaps))
    np.testing.assert_allclose(split.low_rank, L, atol=1e-3)
    assert not split.sparse[gaps].any()


def test_empty_rows_do_not_change_the_weights():
    M = problem(80, 30, 2, 0.1)[0]
    padded = low_rank_plus_sparse(np.pad(M, [(0, 400), (0, 0)], constant_values=np.nan), noise=0.1)
    np.testing.assert_allclose(padded.low_rank[:80], low_rank_plus_sparse(M, noise=0.1).low_rank, atol=0.01)


def test_the_estimator_finds_most_one_sided_spikes():
    cases = [make(SCENARIOS["one_sided"], seed) for seed in range(4)]
    assert np.mean([f1(PursuitPCA(3).fit(case.X).cell_flags_, case.bad_cells) for case in cases]) > 0.7


@pytest.mark.parametrize(
    "M", [np.zeros((4, 3)), np.ones((1, 1)), np.ones((30, 1)), np.ones((50, 60)), np.eye(45)]
)
def test_degenerate_matrices_add_up(M):
    split = low_rank_plus_sparse(M)
    assert split.converged
    np.testing.assert_allclose(split.low_rank + split.sparse, M, atol=1e-5)


def test_warns_when_it_runs_out_of_steps():
    with pytest.warns(ConvergenceWarning, match="3 steps"):
        assert not low_rank_plus_sparse(problem(60, 40, 2, 0.05)[0], max_steps=3).converged


def test_refuses_what_is_no_finite_matrix_or_too_large():
    for M in ([1.0, 2.0], [[np.inf, 1.0]], [[np.nan]], [["a"]]):
        with pytest.raises(InputError, match="matrix of finite"):
            low_rank_plus_sparse(M)
    with pytest.raises(InputError, match="limit"):
        low_rank_plus_sparse(np.broadcast_to(1.0, (10_000_000, 50)))


def test_the_estimator_keeps_the_sparse_part_sparse_on_noisy_sensors():
    case = make(SCENARIOS["spikes"], 0)
    case.X[3, 3] = np.nan
    pca = PursuitPCA().fit(case.X)
    got = score(case, pca.components_ * pca.scale_, pca.cell_flags_)
    assert (pca.n_components_, got["angle"] < 1.5, got["cell_f1"] > 0.98) == (3, True, True)
    assert np.nanstd((case.X - pca.low_rank_ - pca.sparse_) / pca.scale_) < 0.25
    assert PursuitPCA().fit(case.clean).cell_flags_.mean() < 5e-4


@pytest.mark.parametrize("exact", [False, True])
def test_decompose_writes_both_parts_in_the_tables_units(cli, save, tmp_path, exact):
    case = make(SCENARIOS["spikes"], 0)
    frame = pd.DataFrame(case.X).add_prefix("t").assign(constant=7.5)
    figures = cli.json("decompose", save(frame), "--out", "parts", *["--exact"] * exact)["decomposition"]
    low_rank, sparse = (
        pd.read_csv(tmp_path / f"parts/{name}.csv", index_col="row") for name in ("low_rank", "sparse")
    )
    assert list(low_rank.columns) == list(frame.columns)
    left = np.abs(frame.to_numpy() - low_rank - sparse) / np.append(case.clean.std(axis=0), 1)
    assert left.to_numpy().max() < (1e-3 if exact else 1.5)
    assert figures["sparse_cells"] == np.count_nonzero(sparse)
    if not exact:
        assert (figures["rank"], figures["sparse_share"]) == (3, pytest.approx(0.1, abs=0.01))


def test_a_long_table_is_split_by_a_sample_with_the_weight_that_was_asked_for():
    case = make(Scenario(40_000, 12, 2, cells=0.1), 0)
    usual, asked = PursuitPCA(2).fit(case.X), PursuitPCA(2, sparsity=40_000**-0.5).fit(case.X)
    assert f1(usual.cell_flags_, case.bad_cells) > 0.99
    np.testing.assert_allclose(asked.components_, usual.components_, atol=1e-6)


def test_the_exact_problem_converges_on_a_tall_noisy_table():
    X = make(Scenario(10_000, 20, 3), 0).X
    centre, spread = median_and_spread(X)
    assert low_rank_plus_sparse((X - centre) / spread, tol=1e-6, max_steps=800).converged


@pytest.mark.parametrize("seed", range(3))
def test_a_few_rows_with_many_spikes_do_not_hold_up_a_thin_matrix(seed):
    M = problem(8000, 50, 3, 0.05, seed)[0]
    assert low_rank_plus_sparse(M).steps < 45


def test_daylight_is_no_sparse_part_but_one_offset_is():
    rng = np.random.default_rng(0)
    sun = np.maximum(np.sin(np.arange(2000) * np.pi / 24) - 0.4, 0)[:, None] * rng.uniform(0.5, 1, (2000, 1))
    solar = sun * [5, 3] + 0.01 * rng.normal(size=(2000, 2))
    solar[700, 0] = 500
    flags = PursuitPCA().fit(solar).cell_flags_
    assert flags[700, 0]
    assert flags.mean() < 0.005
    X = make(Scenario(2000, 12, 2), 0).X
    X[500:700, 3] += 5 * X[:, 3].std()
    assert PursuitPCA().fit(X).cell_flags_[500:700, 3].all()
