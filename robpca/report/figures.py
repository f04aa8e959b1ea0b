"""Which figures a result gets, each with a line on how to read it."""

from __future__ import annotations

import io
import re
import unicodedata
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, count
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from robpca import plots
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.monitoring.result import Monitoring
from robpca.plots.alarms import episode_signals, signals_shown
from robpca.plots.style import SIZE, settings

MOST_COMPARED, MOST_EPISODES = 3, 4  # components and episodes that get a plot each
LONGEST_STEM = 80  # bytes, well within the 255 of a file name


@dataclass(frozen=True)
class Picture:
    name: str  # of its file
    caption: str
    draw: Callable[[Any], object]  # on the axes that it is given
    panels: int = 1

    @cached_property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.render("svg")).decode()

    @rc_context(settings())
    def render(self, kind: str) -> bytes:
        """The figure as "svg" or "png". It never touches pyplot."""
        figure, output = (
            Figure((SIZE[0], SIZE[1] * (1 + 0.3 * (self.panels - 1))), layout="constrained"),
            io.BytesIO(),
        )
        self.draw(figure.subplots(self.panels, sharex=True))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(
                output,
                format=kind,
                dpi=150,
                metadata={"Date": None, "Creator": None} if kind == "svg" else None,
            )
        # In an SVG the reader's browser draws the text, with its own fonts.
        if kind == "png" and any("missing from font" in str(warning.message) for warning in caught):
            warnings.warn(
                "no installed font has some of the characters in the plots. Install Noto Sans CJK.",
                stacklevel=2,
            )
        return output.getvalue()


_CAPTIONS = {
    "scree": (
        "Bars are each component's share of the variance, and lines the running total. "
        "Where standard and robust part, outliers are at work."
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
        pictures.append(
            Picture("low_rank_and_sparse", caption, partial(plots.low_rank_and_sparse, analysis), 2)
        )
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
        "Where the methods lie apart, they tell different stories."
    )
    return [
        Picture(
            f"loadings_pc{i}",
            caption.format(i),
            partial(plots.compare_loadings, analysis, component=i, comparison=comparison),
        )
        for i in range(1, min(comparison.count, MOST_COMPARED) + 1)
    ]


def column_pictures(analysis: Analysis, most: int) -> list[Picture]:
    caption = "The measured column, and what the components rebuild. Rings mark bad cells."
    columns = _worst_columns(analysis, most)
    return [
        Picture(f"column_{stem}", caption, partial(plots.reconstruction, analysis, name))
        for name, stem in zip(columns, file_stems(columns), strict=True)
    ]


def file_stems(names: Sequence[str]) -> list[str]:
    """Names that any file system takes, that lead to no other folder, and that differ in any case."""
    stems: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", name)).strip("_")
        plain = plain.encode()[:LONGEST_STEM].decode(errors="ignore") or "unnamed"
        tries = chain([plain], (f"{plain}_{number}" for number in count(2)))
        stem = next(stem for stem in tries if stem.casefold() not in stems)
        stems[stem.casefold()] = stem
    return list(stems.values())


def _worst_columns(analysis: Analysis, most: int) -> list[str]:
    """Those named in findings first, then the least explained."""
    names = analysis.fitted.columns
    named = [name for finding in analysis.findings for name in finding.columns[:1] if name in names]
    return list(
        dict.fromkeys([*named, *(names[j] for j in np.argsort(-analysis.reconstruction.column_unexplained))])
    )[:most]


def episode_pictures(result: Monitoring) -> list[Picture]:
    return [
        Picture(
            f"episode_{number}",
            f"Rows {episode.span}: the readings of the columns to blame, and what the others expect of them.",
            partial(episode_signals, result, episode),
            panels=len(signals_shown(episode)),
        )
        for number, episode in enumerate((e for e in result.longest(MOST_EPISODES) if e.blame), 1)
    ]


def monitoring_pictures(result: Monitoring) -> list[Picture]:
    return [
        Picture(
            "control_chart",
            "How far each row is from the baseline. Points over the limit are alarms.",
            partial(plots.control_chart, result),
        ),
        Picture(
            "contributions",
            "The columns whose absence brings the alarmed rows back to normal.",
            partial(plots.contributions, result),
        ),
        *episode_pictures(result),
        Picture(
            "t2",
            "T² rises when the process is in an unusual state of its usual pattern.",
            partial(plots.control_chart, result, statistic="t2"),
        ),
        Picture(
            "q",
            "Q rises when the columns no longer agree with each other.",
            partial(plots.control_chart, result, statistic="q"),
        ),
    ]
