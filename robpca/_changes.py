"""`changes`, and its result. That can draw itself, so it stands above the plots and the report."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from robpca.diagnosis.changes.change import Change
from robpca.diagnosis.changes.periods import Period
from robpca.diagnosis.changes.study import Study
from robpca.diagnosis.settings import Settings
from robpca.documents import frame_of
from robpca.errors import InputError
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.read import read_table

SETTINGS = ("n_components", "max_error", "scale", "random_state", "tags")


@dataclass(frozen=True, repr=False)
class Changes(Study):
    """Everything that `changes` found. A notebook shows it as the report.

    Attributes
    ----------
    headline : str
    changes : tuple
        The columns that changed, strongest first. docs/changes.md describes their fields.
    before, after
        The rows and times of each period.
    columns, only_before, only_after : tuple of str
        The columns that were compared, and those that only one period has.
    components
        How far the components turned.
    notes : tuple of str

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> before, after = reactor(1).frame, reactor(2).frame
    >>> changes(before, after.assign(RPM=after.RPM + 400)).to_frame()["kind"].to_dict()
    {'RPM': 'level'}
    """

    def to_frame(self) -> pd.DataFrame:
        """The changes by column, with each period's mean as `before` and `after`, and the onset in words."""
        return (
            frame_of(self.changes, Change)
            .set_index("column")
            .assign(
                before=[change.before.mean for change in self.changes],
                after=[change.after.mean for change in self.changes],
                onset=[str(change.onset or "") for change in self.changes],
            )
        )

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from robpca.report.changes import changes_page  # imports matplotlib

        return changes_page(self)

    def _repr_html_(self) -> str:
        from robpca.report.pages import framed

        return framed(self.to_html())


@keywords(Settings, ReadOptions, without={field.name for field in fields(Settings)} - {*SETTINGS})
def changes(before: Any, after: Any = None, *, at: Any = None, **options: Any) -> Changes:
    """Rank the columns whose level, spread or relation to the others changed by more than they wander.

    Parameters
    ----------
    before, after : path, DataFrame, array or Table
        Anything that `read_table` takes. Columns are matched by name.
    at : str, datetime or number, optional
        In place of `after`: the time at which the second period of `before` begins, or the number of its
        first row, from 1, if the table has no time.

    Returns
    -------
    Changes

    Examples
    --------
    >>> from robpca.datasets import plant
    >>> frame = plant(faults=False).frame.drop(columns="SP200")
    >>> frame.loc["2026-03-04":, "TI105"] += 3
    >>> first = changes(frame, at="2026-03-03").changes[0]
    >>> first.column, round(first.unexpected_shift), first.onset.time
    ('TI105', 3, '2026-03-04 00:00')
    """
    if (after is None) == (at is None):
        raise InputError("give two tables, BEFORE and AFTER, or one table and --at TIME.")
    settings = Settings(**{name: options.pop(name) for name in SETTINGS if name in options})
    first = Period.whole(read_table(before, **options))
    periods = first.split(at) if after is None else (first, Period.whole(read_table(after, **options)))
    return Changes.of(*periods, settings)
