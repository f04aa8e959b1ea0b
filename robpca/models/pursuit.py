"""Principal component pursuit by ADMM, with one pass over the matrix and no full SVD a step."""

from __future__ import annotations

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from robpca.errors import ConvergenceWarning, InputError
from robpca.execution.runtime import cores, one_blas_thread
from robpca.numerics.arrays import TINY, Bools, Floats, Ints, blocks, norms, zero_gaps

MAX_CELLS = 100_000_000  # about 5 GB
CACHE_CELLS = 1 << 17  # a block and its temporaries stay in a core's cache
THREADED_CELLS = 100_000  # a sweep of fewer is over before a thread has woken
SPARE = 6  # singular vectors tracked beyond the rank, to notice new ones
FIRST_SHARE = 14  # columns for each vector at first; a recoverable rank is seldom higher
FIRST_PENALTY = 1.25  # over the largest singular value, as is customary for inexact ALM
FULL_BASIS = 40  # up to this many columns, every singular vector is tracked
# The penalty doubles while the primal residual, times a weight, exceeds the dual one. A matrix that is
# exactly low rank plus sparse is solved within the eager steps; any other needs the two in balance.
EAGER_STEPS, EAGER_WEIGHT, BALANCED_WEIGHT = 36, 700.0, 10.0
STALLED = 0.8  # of the last dual residual; an exact recovery falls faster
# Where so few of the rows make so much of L's squared move, they take so many steps alone.
FEW_ROWS, MOSTLY, LONE_STEPS = 0.01, 0.9, 80
SETTLED = 1e-4  # of the largest squared move: a row that moves less is left out of those steps
HASTENED_STEPS = 100  # after these it is plain ADMM, which is known to converge
LEAST_SINGULAR = 1e-5  # of the largest; a lesser direction is only the rounding of float32


@dataclass(frozen=True, repr=False)
class Decomposition:
    """M = low_rank + sparse, plus dense noise if that was allowed for. At a gap, sparse is 0."""

    low_rank: Floats
    sparse: Floats
    rank: int
    converged: bool
    steps: int
    primal_residual: float
    dual_residual: float

    def __repr__(self) -> str:
        share = np.count_nonzero(self.sparse) / self.sparse.size
        return f"<Decomposition: rank {self.rank}, {share:.2%} sparse, converged={self.converged}>"


def low_rank_plus_sparse(
    M: ArrayLike,
    *,
    sparsity: float | None = None,
    noise: float = 0.0,
    tol: float = 1e-7,
    dual_tol: float = 1e-4,
    max_steps: int = 5000,
) -> Decomposition:
    """Split a matrix into a low-rank and a sparse part, by principal component pursuit.

    Minimises ``|L|_* + sparsity * |S|_1`` subject to ``L + S = M`` on the cells that are there.

    Parameters
    ----------
    M : (n, p) array
        Taken as given, with no centring or scaling. NaN or a mask is a gap, which `low_rank` fills.
    sparsity : float, default ``1 / sqrt(m)``
        The weight of the sparse part. `m` is ``max(n, p)`` times the share of the cells that are there.
    noise : float, default 0
        Standard deviation of dense noise. If positive, the constraint becomes the penalty
        ``|M - L - S|² / (2 mu)``, with ``mu = noise * sqrt(2 m)``: stable pursuit.
    tol, dual_tol : float
        It stops when the primal residual is under `tol` of ``|M|`` and the dual residual is under
        `dual_tol` of the multiplier's norm. Below about 1e-9 and 1e-6, rounding may keep it from stopping.
    max_steps : int
        It warns if it stops here instead.

    Returns
    -------
    Decomposition
        The arrays `low_rank` and `sparse`, the `rank`, and whether it `converged`, in how many `steps`.

    References
    ----------
    Candès, Li, Ma and Wright (2011). Robust principal component analysis? Journal of the ACM 58(3).

    Zhou, Li, Wright, Candès and Ma (2010). Stable principal component pursuit. IEEE International
    Symposium on Information Theory.

    Examples
    --------
    >>> M = np.outer(np.arange(1.0, 31), np.ones(20))
    >>> M[3, 4] += 50
    >>> split = low_rank_plus_sparse(M)
    >>> split.rank, float(split.sparse[3, 4].round(2))
    (1, 50.0)
    """
    try:
        M = M.to_numpy(float, na_value=np.nan) if isinstance(M, pd.DataFrame) else M
        matrix: Floats = np.asarray(np.ma.filled(np.asanyarray(M, float), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"M must be a matrix of finite numbers ({error}).") from None
    if matrix.ndim != 2 or np.isinf(matrix).any() or np.isnan(matrix).all():
        raise InputError("M must be a matrix of finite numbers, with NaN for gaps.")
    if noise < 0 or max_steps < 1 or (sparsity is not None and sparsity <= 0):
        raise InputError("sparsity and max_steps must be positive, and noise must not be negative.")
    refuse_size(*matrix.shape)
    wide = len(matrix) < matrix.shape[1]
    unit = float(np.nanmax(np.abs(matrix)))
    if not unit:
        return Decomposition(np.zeros(matrix.shape), np.zeros(matrix.shape), 0, True, 0, 0.0, 0.0)
    length = _mean_length(~np.isnan(matrix))
    softness = noise / unit * np.sqrt(2 * length)
    tall = np.divide(matrix.T if wide else matrix, unit, order="C")
    with one_blas_thread():
        solver = _Solver(tall, sparsity or length**-0.5, softness)
        steps, primal, dual = solver.run(tol, dual_tol, max_steps)
    if not (converged := primal <= tol and dual <= dual_tol):
        warnings.warn(
            f"pursuit stopped at {steps} steps, with residuals {primal:.1e} and {dual:.1e}. The matrix may "
            "have dense noise: give noise, or leave out --exact. In Python, max_steps can also be raised.",
            ConvergenceWarning,
            stacklevel=2,
        )
    low_rank, sparse = (part.T if wide else part for part in solver.parts(unit))
    return Decomposition(low_rank, sparse, len(solver.right), converged, steps, primal, dual)


def _mean_length(observed: Bools) -> float:
    """How many cells are there along the matrix's longer side. An empty row or column changes nothing."""
    return int(observed.sum()) / min(int(observed.any(axis=axis).sum()) for axis in (0, 1))


def refuse_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"pursuit needs the whole table in memory, and {rows:,} x {columns:,} is past its limit of "
            f"{MAX_CELLS:,} cells. Use the robust method, which streams."
        )


class _Solver:
    """ADMM on a tall matrix. L is kept as `left @ right`, with orthonormal rows in `right`; S is implicit."""

    def __init__(self, M: Floats, sparsity: float, softness: float) -> None:
        n, p = M.shape
        gaps = np.isnan(M)
        self.observed = ~gaps if gaps.any() else None
        self.M = M if self.observed is None else zero_gaps(M)
        self.sparsity, self.softness = sparsity, softness
        self.rng = np.random.default_rng(0)
        self.left, self.right = np.zeros((n, 0)), np.zeros((0, p))
        self.multiplier = np.zeros(M.shape, np.float32)  # divided by the penalty that it was computed with
        self.basis = self._widened(
            np.zeros((p, 0)), p if p <= FULL_BASIS else max(2 * SPARE, p // FIRST_SHARE)
        )
        top = self.basis[:, 0]
        for _ in range(3):
            top = self.M.T @ (self.M @ (top / np.linalg.norm(top)))
        self.penalty, self.growth = FIRST_PENALTY / float(np.linalg.norm(top)) ** 0.5, 1.0

    def run(self, tol: float, dual_tol: float, max_steps: int) -> tuple[int, float, float]:
        n, size = len(self.M), np.linalg.norm(self.M)
        shares = list(blocks(n, 1, -(-n // cores()))) if self.M.size > THREADED_CELLS else [slice(0, n)]
        eager, dual, least_growth = True, np.inf, 0.0
        with ThreadPoolExecutor(len(shares)) as pool:
            for step in range(1, max_steps + 1):
                earlier = dual
                image = np.empty((n, self.basis.shape[1]))
                sweeps = (pool.map if len(shares) > 1 else map)(partial(self._sweep, image), shares)
                back, gap, weight = (np.sum(part, axis=0) for part in zip(*sweeps, strict=True))
                moves, complete = self._shrink(image, back)
                primal, dual = float(gap**0.5 / size), float(np.sqrt(moves.sum() / max(weight, TINY)))
                if complete and primal <= tol and dual <= dual_tol:
                    break
                if step <= HASTENED_STEPS:
                    self._hasten(moves)
                stalled = self.growth == 1 and dual > max(STALLED * earlier, 4 * EAGER_WEIGHT * primal)
                eager = eager and step <= EAGER_STEPS and not stalled
                self.growth = _growth(primal, dual, dual <= dual_tol, eager, step) if complete else 1.0
                # Once the dual residual has been met, a penalty that fell again would swing to and fro.
                least_growth = 1.0 if dual <= dual_tol and not eager else least_growth
                self.growth = max(self.growth, least_growth)
                self.penalty *= self.growth
        return step, primal, dual

    def _sweep(self, image: Floats, share: slice) -> tuple[Floats, float, float]:
        """Update S and the multiplier, and push the basis through the next target, a cached block at a time.

        The target is A = L + E. Once L is taken off, what is left is small, so float32 carries it exactly
        enough at twice the speed.
        """
        basis = self.basis.astype(np.float32)
        np.matmul(self.left[share], self.right @ self.basis, out=image[share])
        back, gap, weight = np.zeros(basis.shape[::-1]), 0.0, 0.0
        for block in blocks(share.stop - share.start, self.M.shape[1], CACHE_CELLS):
            rows = slice(share.start + block.start, share.start + block.stop)
            multiplier = self.multiplier[rows]
            old = multiplier * np.float32(1 / self.growth)
            self._update(multiplier, old, rows, self.left[rows])
            E = np.subtract(multiplier, old, out=old)
            gap, weight = gap + float(np.vdot(E, E)), weight + float(np.vdot(multiplier, multiplier))
            E += multiplier
            image[rows] += E @ basis
            back += image[rows].astype(np.float32).T @ E
        return back + image[share].T @ self.left[share] @ self.right, gap, weight

    def _update(self, multiplier: Floats, old: Floats, rows: slice | Ints, left: Floats) -> None:
        """Write the next multiplier of these rows, whose part of L is `left @ right`."""
        np.subtract(self.M[rows], left @ self.right, out=multiplier, casting="same_kind")
        multiplier += old
        if self.softness:
            multiplier /= np.float32(1 + self.softness * self.penalty)
        if self.observed is not None:
            multiplier *= self.observed[rows]
        bound = np.float32(self.sparsity / self.penalty)
        multiplier.clip(-bound, bound, out=multiplier)  # what is clipped off is S

    def _hasten(self, moves: Floats) -> None:
        """In a thin matrix a few rows with many spikes settle long after the rest, as their squared `moves`
        show. They take further steps alone, with the singular values and right singular vectors held still.
        """
        count = int(FEW_ROWS * len(moves))
        rows = np.argpartition(-moves, count)[:count]
        if moves[rows].sum() <= MOSTLY * moves.sum():
            return
        rows = rows[moves[rows] > SETTLED * moves.max()]
        singular = norms(self.left)
        shrinkage = singular / (singular + 1 / self.penalty)
        left, old, new = self.left[rows], self.multiplier[rows], self.multiplier[rows]
        for _ in range(LONE_STEPS):
            self._update(new, old, rows, left)
            left = (left + (2 * new - old) @ self.right.T) * shrinkage
            old, new = new, old
        self.left[rows], self.multiplier[rows] = left, old

    def _shrink(self, image: Floats, back: Floats) -> tuple[Floats, bool]:
        """Lower A's singular values, given `image = A @ basis` and `back = image.T @ A`.

        Returns the squared move of each row of L, and whether the basis was wide enough to hold all of L.
        """
        gram = image.T @ image
        length = np.sqrt(np.maximum(np.diag(gram), TINY))
        gram = gram / np.outer(length, length) + 1e-11 * np.eye(len(gram))
        whiten = np.linalg.inv(np.linalg.cholesky(gram)) / length
        small = whiten @ back
        values, vectors = np.linalg.eigh(small @ small.T)
        singular, vectors = np.sqrt(np.maximum(values[::-1], TINY)), vectors[:, ::-1]
        rank, width = int((singular > 1 / self.penalty).sum()), len(singular)
        directions = vectors.T @ small / singular[:, None]
        left = image @ (whiten.T @ vectors[:, :rank] * (singular[:rank] - 1 / self.penalty))
        right = directions[:rank]

        # |new L - old L| from the factors, split into two orthogonal parts so that nothing cancels.
        turn = self.right @ right.T
        inside, outside = left - self.left @ turn, self.right - turn @ right
        moves = np.vecdot(inside, inside) + np.vecdot(self.left @ (outside @ outside.T), self.left).clip(0)
        self.left, self.right = left, right
        p = len(self.basis)
        wanted = p if p <= FULL_BASIS else min(p, rank + SPARE if rank < width else 2 * width)
        self.basis = self._widened(directions[singular > LEAST_SINGULAR * singular[0]].T, wanted)
        return moves, rank < width or width == p

    def _widened(self, basis: Floats, width: int) -> Floats:
        if basis.shape[1] >= width:
            return np.ascontiguousarray(basis[:, :width])
        return np.linalg.qr(np.hstack([basis, self.rng.normal(size=(len(basis), width - basis.shape[1]))]))[0]

    def parts(self, unit: float) -> tuple[Floats, Floats]:
        low_rank = self.left @ self.right
        sparse = self.M - low_rank
        bound = self.sparsity / self.penalty * (1 + self.softness * self.penalty)
        # Where the multiplier is inside its bounds, S is exactly zero; the rest is noise or rounding.
        sparse += self.multiplier
        sparse -= sparse.clip(-bound, bound)
        if self.observed is not None:
            sparse *= self.observed
        low_rank *= unit
        sparse *= unit
        return low_rank, sparse


def _growth(primal: float, dual: float, dual_met: bool, eager: bool, step: int) -> float:
    """What to multiply the penalty by: it doubles for a primal residual that lags, and falls for a dual."""
    if eager:
        return 2.0 if EAGER_WEIGHT * primal > dual else 1.0
    if step > 2 * EAGER_STEPS and step % 10:  # a penalty that changes at every step need not converge
        return 1.0
    ratio = BALANCED_WEIGHT * primal / max(dual, TINY)
    return 2.0 if ratio > 1 or dual_met else max(ratio**0.3, 0.1) if ratio < 0.1 else 1.0
