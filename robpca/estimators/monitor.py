"""Alarms on new rows, with limits that hold."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from robpca import pipeline
from robpca.diagnosis.subject import LEAST_ROWS
from robpca.estimators.base import period_of, seconds_of
from robpca.estimators.base_pca import BasePCA
from robpca.estimators.frames import are_positions, index_of
from robpca.execution.chunks import InMemory
from robpca.models.baseline.model import Baseline
from robpca.models.saved.model import Saved, baseline_of, watched_constants
from robpca.models.saved.period import Period
from robpca.monitoring.baseline_fit import check_options, learn_baseline, reference_of
from robpca.monitoring.result import Alarm, Monitoring, monitor_rows
from robpca.monitoring.saved_fit import with_constants, with_period
from robpca.monitoring.stream import statistics_of
from robpca.numerics.arrays import Bools, Floats, Ints


class Monitor(BasePCA):
    """Learn a baseline, which may itself be dirty, and raise alarms on rows that depart from it.

    Parameters
    ----------
    n_components : int, float or None
        For T² and Q. The alarm weighs every direction, and does not depend on it.
    alpha : float
        The share of healthy rows that may raise an alarm.
    lags : int
        Judge each row against what this many rows before it predict.
    smoothing : float
        The newest row's weight in a moving average of the statistic. Lower values catch slow, small faults.
    window : int or None
        Rows in each window of the loading alarm; by default a tenth of the baseline, from 30 to 300.
    random_state : int, numpy generator or None

    Attributes
    ----------
    limit_, t2_limit_, q_limit_ : float
        Set on contiguous blocks of the baseline that the fit did not see.
    periods_ : tuple of Period
        The `source`, `rows`, `start` and `end` of the baseline, and of each period that was added.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1100, 1)) + 0.1 * rng.normal(size=(1100, 6))
    >>> X[1050:, 3] += 1
    >>> episode = Monitor().fit(X[:1000]).episodes(X[1000:])[-1]
    >>> episode.rows[1], episode.columns
    (100, ('x3',))
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        alpha: float = 0.01,
        lags: int = 0,
        smoothing: float = 1.0,
        window: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.lags = lags
        self.smoothing = smoothing
        self.window = window
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the baseline from `X`, which has its rows in time order."""
        options: dict[str, Any] = {
            "alpha": self.alpha,
            "lags": self.lags,
            "smoothing": self.smoothing,
            "window": self.window,
        }
        check_options(**options)
        values = self._in_memory(X, reset=True, least_rows=LEAST_ROWS)
        training = self._training(values, seconds_of(X))
        results = pipeline.run(training.job, training.sample)
        self._keep(results.robust, training)
        reference = reference_of(training.job, results)
        self._baselines = [learn_baseline(reference, self._projection.components, **options)]
        self._periods, self._constants = [period_of(X, len(values))], None
        self._keep_constants(values)
        return self

    def add(self, X: Any) -> Self:
        """Take these rows as normal too, as after a change to the plant. The earlier rows are not needed."""
        values = self._in_memory(X, reset=False, least_rows=LEAST_ROWS)
        model, source = self._saved(), InMemory(self.projection_.narrowed(values))
        model = with_period(model, source, seconds_of(X), period_of(X, len(values)), self._seed())
        self._baselines, self._periods = model.baselines, model.periods
        self._keep_constants(values)
        return self

    def _keep_constants(self, values: Floats) -> None:
        self._constants = with_constants(self._saved(), values, np.isnan(values).mean(axis=0)).constants

    @property
    def baseline_(self) -> Baseline:
        check_is_fitted(self)
        return self._baselines[0]

    @property
    def periods_(self) -> tuple[Period, ...]:
        check_is_fitted(self)
        return tuple(self._periods)

    @property
    def limit_(self) -> float:
        return self.baseline_.limit

    @property
    def t2_limit_(self) -> float:
        return self.baseline_.t2_limit

    @property
    def q_limit_(self) -> float:
        return self.baseline_.q_limit

    def run(self, X: Any) -> Monitoring:
        """Everything about these rows: statistics, episodes and sensor alarms."""
        (source, model, constants), index = self._watched(X), index_of(X)
        names = np.array(self._names() or [f"x{j}" for j in range(self.n_features_in_)])
        found = monitor_rows(
            source, model, constants, np.r_[names[model.projection.live], names[constants]].tolist()
        )
        if index is None or are_positions(index):
            return found
        return replace(
            found,
            episodes=_labelled(found.episodes, index),
            sensor_alarms=_labelled(found.sensor_alarms, index),
        )

    def alarms(self, X: Any) -> Bools:
        """One bool a row. A row with no value raises none, and has NaN in `statistics`."""
        return statistics_of(*self._watched(X)).alarm

    def _watched(self, X: Any) -> tuple[InMemory, Saved, Ints]:
        """The live columns and then the constants; the model; and the constants' positions."""
        values, model = self._in_memory(X, reset=False), self._saved()
        constants, live = watched_constants(model), model.projection.narrowed(values)
        return InMemory(np.hstack([live, values[:, constants]]) if len(constants) else live), model, constants

    def predict(self, X: Any) -> Ints:
        """-1 for a row with an alarm and 1 for any other, as scikit-learn's outlier detectors give."""
        return np.where(self.alarms(X), -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """`predict` for the baseline's own rows."""
        return self.fit(X).predict(X)

    def statistics(self, X: Any) -> pd.DataFrame:
        """For each row: `statistic`, `t2`, `q`, `alarm`, and the first column that is `blamed`."""
        frame, index = self.run(X).to_frame().drop(columns="row"), index_of(X)
        return frame if index is None else frame.set_axis(index)

    def episodes(self, X: Any) -> tuple[Alarm, ...]:
        """Runs of alarms, each with its rows (from 1), their labels, and the columns to blame."""
        return self.run(X).episodes

    def sensor_alarms(self, X: Any) -> tuple[Alarm, ...]:
        """Sensors whose loadings stayed under their baseline limit for five windows in a row."""
        return self.run(X).sensor_alarms

    @classmethod
    def _restored(cls, saved: Saved) -> Self:
        monitor = super()._restored(saved)
        baseline = baseline_of(saved)
        return monitor.set_params(alpha=baseline.alpha, lags=baseline.lags, smoothing=baseline.smoothing)


def _labelled(alarms: tuple[Alarm, ...], index: pd.Index) -> tuple[Alarm, ...]:
    return tuple(
        replace(
            alarm,
            start=str(index[alarm.rows[0] - 1]),
            end=str(index[alarm.rows[1] - 1]),
            blame=tuple(replace(own, left_at=str(index[own.left - 1])) for own in alarm.blame),
        )
        for alarm in alarms
    )
