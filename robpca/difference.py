"""`changes`, and its result. That can draw itself, so it stands above the plots and the report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from robpca.diagnosis.changes.periods import Period
from robpca.diagnosis.changes.study import Study
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.io.read import read_table

SETTINGS = ("n_components", "max_error", "scale", "random_state", "tags")


@dataclass(frozen=True, repr=False)
class Changes(Study):
    """Everything that `changes` found. docs/changes.md describes each field."""

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from robpca.report.changes import changes_page  # imports matplotlib

        return changes_page(self)

    def _repr_html_(self) -> str:
        from robpca.report.pages import framed

        return framed(self.to_html())


def changes(before: Any, after: Any = None, *, at: Any = None, **options: Any) -> Changes:
    """Rank the columns whose level, spread or relation to the others changed by more than they wander.

    Parameters
    ----------
    before, after
        Anything that `read_table` takes, or a `Table`. Columns are matched by name.
    at : str, datetime or number, optional
        In place of `after`: the time at which the second period of `before` begins, or the number of its
        first row, from 1, if the table has no time.
    **options
        Those of `read_table`, and `tags`, `n_components`, `max_error`, `scale` and `random_state`.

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
