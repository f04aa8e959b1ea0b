"""The page of `changes`."""

from __future__ import annotations

from functools import partial

from robpca import plots
from robpca.diagnosis.changes.change import Change
from robpca.diagnosis.changes.study import Study
from robpca.report.pages import options_of, render
from robpca.report.picture import Picture

MOST_PLOTTED = 60  # each plot adds to the page's size and time


def changes_page(result: Study) -> str:
    options = options_of(result.workings.settings)
    del options["method"]
    pictures = [_picture(result, change) for change in result.changes[:MOST_PLOTTED]]
    return render("changes.html", result=result, table=result.reading, pictures=pictures, options=options)


def _picture(result: Study, change: Change) -> Picture:
    what = f"The rate of {change.column}" if change.column_kind == "counter" else change.column
    caption = f"{what} through both periods, without spikes."
    if change.partners:
        caption += " Below is what the other columns leave of it, by the relations of the period before."
    return Picture("change", caption, partial(plots.change, result, change.column), 1 + bool(change.partners))
