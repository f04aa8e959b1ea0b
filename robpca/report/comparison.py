"""The page of `compare`."""

from __future__ import annotations

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.checks.components import DISTORTED_DEGREES
from robpca.diagnosis.comparison import Comparison
from robpca.report.figures import general_pictures, loading_pictures
from robpca.report.pages import options_of, render


def comparison_page(analysis: Analysis, comparison: Comparison) -> str:
    general, loadings = general_pictures(analysis), loading_pictures(analysis, comparison)
    return render(
        "comparison.html",
        comparison=comparison,
        apart=comparison.angle_degrees > DISTORTED_DEGREES,
        table=analysis.summary,
        pictures=[general["scree"], *loadings, general["outlier_map"], general["cell_map"]],
        options=options_of(analysis.settings),
    )
