"""Cells that have been put in the wide shape, parsed as any other table's are."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from robpca.io.blocks import table_of_grid
from robpca.io.formats.grid import Grid
from robpca.io.options import ReadOptions
from robpca.io.origin import Origin
from robpca.io.rows.where import Comparison
from robpca.io.table import Ignored, Table


def reshaped_table(
    wide: Grid, source: Grid, origin: Origin, options: ReadOptions, where: Iterable[Comparison]
) -> Table:
    """`where` is what is left of --where for the new columns. The `wide` grid's index describes samples."""
    table = table_of_grid("", wide, replace(options, where=[own.text for own in where]))
    ignored = (
        Ignored(own.column, "about the samples") if own.reason == "index" else own for own in table.ignored
    )
    return replace(
        table,
        notes=(*source.notes, *source.layout.notes, *table.notes),
        ignored=tuple(ignored),
        has_clutter=True,  # of the source
        origin=origin,
    )


def with_spare_columns(table: Table, names: Iterable[str]) -> Table:
    return replace(table, ignored=(*table.ignored, *(Ignored(name, "beside the readings") for name in names)))
