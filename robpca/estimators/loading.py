"""From a model file back to an estimator."""

from __future__ import annotations

from os import PathLike
from typing import Any

from robpca.estimators.monitor import Monitor
from robpca.estimators.pca import PursuitPCA, RobustPCA, StandardPCA
from robpca.models.saved.storage import load_model

_ESTIMATORS = {kind.__name__: kind for kind in (RobustPCA, PursuitPCA, Monitor)}


def load(path: str | PathLike[str]) -> Any:
    """The estimator that `save` or `robpca fit` wrote. Loading runs no code from the file.

    A PCA from `robpca fit` also has `monitor_`, a fitted `Monitor`. A `StreamingPCA` comes back as the
    `StandardPCA` of the rows that it had seen. Flags of the fitted table are not stored.

    A model that was fitted with `preprocess` applies those steps itself, unless it is given a `Table` that
    has been through them. What it repairs or rebuilds is in the preprocessed units.

    Parameters
    ----------
    path : path

    Returns
    -------
    StandardPCA, RobustPCA, PursuitPCA or Monitor

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     StandardPCA(1).fit([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]).save(f"{folder}/line.model")
    ...     load(f"{folder}/line.model").mean_
    array([2., 4.])
    """
    saved = load_model(path)
    estimator = _ESTIMATORS.get(saved.estimator, StandardPCA)._restored(saved)
    if saved.baselines and not isinstance(estimator, Monitor):
        estimator.monitor_ = Monitor._restored(saved)
    return estimator
