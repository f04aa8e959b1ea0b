"""Which plots a diagnosis gets, each with a line on how to read it."""

from __future__ import annotations

from functools import partial

from robpca import plots
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.report.picture import Picture

MOST_COMPARED = 3  # components that get a plot each


_CAPTIONS = {
    "scree": (
        "Bars are each component's share of the variance, and lines the running total. "
        "Where standard and robust differ, outliers are the cause."
    ),
    "biplot": (
        "Dots are rows. Columns whose arrows point the same way rise together; "
        "opposite arrows mean that one falls as the other rises."
    ),
    "loadings": "Red columns rise with a component and blue ones fall. Pale ones take no part in it.",
    "scores": "Where each row lies along the first two components.",
    "outlier_map": "Rows to the right are extreme but follow the usual pattern; rows high up break it.",
    "cell_map": (
        "The table, with a line for each column. Upright bands are events that touch every column; "
        "level streaks are one sensor's trouble."
    ),
    "error_curve": (
        "Error on fitted cells always falls. Once error on held-out cells stops falling, "
        "further components only fit noise."
    ),
    "noise_response": (
        "A component that stays under the limit does not depend on measurement noise. "
        "Dotted lines are standard PCA's."
    ),
    "singular_values": "A cliff at the end means that some columns repeat others.",
}
_MODES = "Each row along the first two components, in the colour of its mode."
_SPECTRA = "A sample of the rows, each drawn across all the columns."


def general_pictures(analysis: Analysis) -> dict[str, Picture]:
    pictures = [
        Picture(name, caption, partial(getattr(plots, name), analysis)) for name, caption in _CAPTIONS.items()
    ]
    if len(analysis.modes) > 1:
        pictures.append(Picture("modes", _MODES, partial(plots.scores, analysis, color="mode")))
    if analysis.spectra:
        pictures.append(Picture("spectra", _SPECTRA, partial(plots.spectra, analysis)))
    if analysis.settings.method == "pcp":
        caption = "Above, the pattern that the columns share. Below, the isolated cells that break it."
        draw = partial(plots.low_rank_and_sparse, analysis)
        pictures.append(Picture("low_rank_and_sparse", caption, draw, panels=2))
    return {picture.name: picture for picture in pictures}


def diagnosis_pictures(analysis: Analysis, comparison: Comparison) -> dict[str, Picture]:
    """The page draws those that it names."""
    pictures = general_pictures(analysis) | {own.name: own for own in loading_pictures(analysis, comparison)}
    if "modes" in pictures and not (analysis.table.label or analysis.table.segments):
        del pictures["scores"]  # it is the same picture
    return pictures


def loading_pictures(analysis: Analysis, comparison: Comparison) -> list[Picture]:
    caption = (
        "Each column's loading on PC{}, with 95% intervals. "
        "Where two intervals do not overlap, the methods disagree."
    )
    draw = partial(plots.compare_loadings, analysis, comparison=comparison)
    return [
        Picture(f"loadings_pc{i}", caption.format(i), partial(draw, component=i))
        for i in range(1, min(comparison.count, MOST_COMPARED) + 1)
    ]
