"""Where a model's rows came from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.io.clock import Clock
from robpca.io.table import Table
from robpca.wording import count


@dataclass(frozen=True)
class Period:
    source: str | None  # a file's name without its folders, since a model may be passed on
    rows: int
    start: str | None = None  # the earliest time stamp
    end: str | None = None

    @classmethod
    def of(cls, source: str | None, rows: int, clock: Clock | None) -> Period:
        if clock is None or np.isnan(clock.seconds).all():
            return cls(source, rows)
        ends = np.array([np.nanargmin(clock.seconds), np.nanargmax(clock.seconds)])
        return cls(source, rows, *clock.stamps(ends))

    @classmethod
    def of_table(cls, table: Table) -> Period:
        return cls.of(table.summary().title, table.rows, table.clock)

    def __str__(self) -> str:
        when = f", {self.start} to {self.end}" if self.start else ""
        return f"{count(self.rows, 'row')}{f' of {self.source}' if self.source else ''}{when}"
