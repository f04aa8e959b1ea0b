"""A table that can be diagnosed, with its tags and the columns that take part."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from robpca.diagnosis.tags import read_tags
from robpca.errors import InputError
from robpca.io.table import Table
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, varies
from robpca.wording import count

LEAST_ROWS = 3  # two always lie on a line


@dataclass(frozen=True)
class Subject:
    table: Table  # with the tags' units
    live: Bools  # which of its columns vary
    fitted: Table  # those alone. Column positions in the pipeline's results refer to it
    tags: dict[str, Tag]  # as the user states them

    @cached_property
    def fitted_tags(self) -> list[Tag]:
        """One for each fitted column, stated or not."""
        table, tags = self.fitted, []
        for name, unit in zip(table.columns, table.units, strict=True):
            kind = "sampled" if name in table.sampled else ""
            tag = Tag(name, unit=unit, kind=kind, held=name in table.held)
            if stated := self.tags.get(name):
                tag = replace(stated, unit=unit, kind=stated.kind or tag.kind, held=tag.held)
            tags.append(tag)
        return tags

    @classmethod
    def of(cls, table: Table, tag_list: Any = None) -> Subject:
        live = varies(table.low, table.high)
        if (rows := table.rows - int(table.gaps.min())) < LEAST_ROWS:
            raise InputError(
                f"it has only {count(rows, 'row')} of numbers, and at least {LEAST_ROWS} are needed.",
                table.name,
            )
        if not live.any():
            raise InputError("no column varies, so there are no components. Check the export.", table.name)
        tags = {} if tag_list is None else read_tags(tag_list, table.columns)
        units = (
            (name in tags and tags[name].unit) or unit
            for name, unit in zip(table.columns, table.units, strict=True)
        )
        table = replace(table, units=tuple(units))
        return cls(table, live, table.select(np.flatnonzero(live)), tags)
