"""What a user's tag list says of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robpca.errors import InputError
from robpca.io.columns.roles import as_text
from robpca.io.formats.sources import open_grid
from robpca.io.options import ReadOptions

YES = {"1", "1.0", "y", "yes", "true", "x", "controlled"}


@dataclass(frozen=True)
class Tag:
    description: str = ""
    unit: str = ""
    controlled: bool = False


def read_tags(source: Any, columns: Sequence[str]) -> dict[str, Tag]:
    """The tags of those `columns` that the list names, in any letter case."""
    with open_grid(source, ReadOptions(header=1)) as grid:
        fields = [name.lower() for name in grid.names]
        if "name" not in fields:
            raise InputError(
                "a tag list needs a column 'name', and any of 'description', 'unit' and 'controlled'."
            )
        lines = [*(grid.preamble or [])[1:]]
        for load in grid.loaders:
            lines += zip(*(as_text(column).to_pylist() for column in load().cells.columns), strict=True)
        listed = {}
        for line in lines:
            entry = {field: (cell or "").strip() for field, cell in zip(fields, line, strict=False)}
            controlled = entry.get("controlled", "").lower() in YES
            listed[entry.get("name", "").casefold()] = Tag(
                entry.get("description", ""), entry.get("unit", ""), controlled
            )
        tags = {name: listed[name.casefold()] for name in columns if name.casefold() in listed}
        if not tags:
            raise InputError(
                f"none of its names is a column of the table, such as {columns[0]!r}. Check --tags."
            )
        return tags
