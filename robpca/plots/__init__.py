"""Plots. Each takes optional axes, returns those that it drew on, and leaves matplotlib's settings alone.

Most take a `Diagnosis`, an `Analysis`, or a fitted estimator with a table as `X`. `control_chart` and
`contributions` take the result of `Monitor.run`, and `change` that of `changes`.
"""

from robpca.plots.alarms import contributions, control_chart
from robpca.plots.changes import change
from robpca.plots.columns import pair, reconstruction, time_steps
from robpca.plots.loading_plots import compare_loadings, loadings, noise_response
from robpca.plots.maps import cell_map, low_rank_and_sparse, outlier_map
from robpca.plots.score_plots import biplot, scores
from robpca.plots.spectrum import spectra
from robpca.plots.variance import error_curve, scree, singular_values

__all__ = [
    "biplot",
    "cell_map",
    "change",
    "compare_loadings",
    "contributions",
    "control_chart",
    "error_curve",
    "loadings",
    "low_rank_and_sparse",
    "noise_response",
    "outlier_map",
    "pair",
    "reconstruction",
    "scores",
    "scree",
    "singular_values",
    "spectra",
    "time_steps",
]
