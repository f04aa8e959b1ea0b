"""A copy as Parquet, where a column has one type, which must hold all its cells."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.cleaning.copies.columns import EXACT_WHOLE, Column, Typed, is_text
from robpca.cleaning.copies.original import TITLES, Original, Piece, has_titles
from robpca.io.values.cells import spelt
from robpca.io.write import start_again
from robpca.io.writers.parquet import write_parquet
from robpca.wording import count, listing


@dataclass
class _Seen:
    """What the blocks of a column held."""

    kinds: set[pa.DataType] = field(default_factory=set)
    exact: set[pa.DataType] = field(default_factory=set)  # those with numbers that a float would round
    more_than_text: bool = False
    nulled: bool = False
    nulls: bool = False

    def add(self, typed: Typed) -> None:
        cells, kind = typed.cells, typed.cells.type
        self.kinds.add(kind)
        ends = pc.min_max(cells).as_py().values() if pa.types.is_integer(kind) else ()
        if pa.types.is_decimal(kind) or any(abs(end or 0) > EXACT_WHOLE for end in ends):
            self.exact.add(kind)
        self.more_than_text |= typed.more_than_text
        self.nulled |= typed.nulled
        self.nulls |= cells.null_count > 0

    def kind(self) -> pa.DataType:
        kinds = self.kinds - {pa.null()}
        if not kinds:
            return pa.string() if self.nulled else pa.null()
        if any(map(pa.types.is_timestamp, kinds)):
            kinds -= {pa.date32()}
        with suppress(pa.ArrowException):  # no type holds them all
            schemas = [pa.schema([("", kind)]) for kind in kinds]
            kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
            rounds = self.exact - {kind} and not pa.types.is_decimal(kind)
            if is_text(kind) or (self.more_than_text and not rounds):
                return kind
        return pa.string()


def copy_to_parquet(original: Original, stream: IO[bytes], path: Path) -> list[str]:
    survey = _Survey(original)
    write_parquet(stream, survey.tables())
    if survey.outgrown:
        start_again(stream)
        write_parquet(stream, survey.tables())
    return list(survey.losses())


class _Survey:
    """Learns the columns' types while the copy is written. Mostly the first block shows them."""

    def __init__(self, original: Original) -> None:
        self.original = original
        self.seen: defaultdict[int, _Seen] = defaultdict(_Seen)
        self.outgrown = False  # whether a later block needed other types
        self.asides = 0  # rows that say something, and are not data
        self.overhangs = False

    def tables(self) -> Iterator[pa.Table]:
        """Until the types are outgrown. It looks on to the end, so that a second round has them right."""
        schema, self.outgrown, self.asides = None, False, 0
        with self.original.pieces() as pieces:
            for piece in pieces:
                columns = [column.take(piece.data) for column in piece.columns()]
                typed = [column.typed() for column in columns]
                for position, own in enumerate(typed):
                    self.seen[position].add(own)
                self.asides += _filled_asides(piece)
                self.overhangs |= bool(piece.overhangs())
                needed = self._schema()
                schema = schema or needed
                self.outgrown |= needed != schema
                if not self.outgrown:
                    yield pa.table(list(map(_as, columns, typed, schema.types)), schema=schema)

    @cached_property
    def _given(self) -> pa.Schema:
        first = self.original.first
        saved = _saved_schema(first) or pa.schema([])
        return pa.schema(
            [*saved, *((name, pa.null()) for name in self.original.names[len(saved) :])], saved.metadata
        )

    def _schema(self) -> pa.Schema:
        fields = [
            old.with_type(own.kind()).with_nullable(old.nullable or own.nulls)
            for old, own in zip(self._given, self.seen.values(), strict=True)
        ]
        pairs = zip(self._given, fields, strict=True)
        retyped = {new.name for old, new in pairs if old.type not in (new.type, pa.null())}
        return pa.schema(fields, _metadata(self._given, retyped))

    def losses(self) -> Iterator[str]:
        named = dict(zip(self.original.names, self.seen.values(), strict=True))
        if has_titles(self.original.first.part.grid) and not self.original.keys:
            yield TITLES
        if self.asides:
            yield f"{count(self.asides, 'row')} of totals, remarks or repeated names"
        if self.overhangs:
            yield "cells past the last column"
        if as_text := [name for name, own in named.items() if own.more_than_text and is_text(own.kind())]:
            yield f"the types in {listing(as_text)}, where no one type holds every cell (written as text)"
        if nulled := [name for name, own in named.items() if own.nulled and not is_text(own.kind())]:
            yield f"words for a gap, such as n/a, in {listing(nulled)} (written as null)"


def _metadata(given: pa.Schema, retyped: set[str]) -> dict[bytes, bytes] | None:
    """pandas would try to give a column the type that its notes in the file name."""
    if not retyped:
        return given.metadata
    if not (notes := given.pandas_metadata):
        return None
    for column in notes["columns"]:
        if column.get("field_name", column["name"]) in retyped:
            column.update(pandas_type="object", numpy_type="object", metadata=None)
    return {b"pandas": json.dumps(notes).encode()}


def _filled_asides(piece: Piece) -> int:
    columns = piece.block.cells.take(piece.asides).columns if len(piece.asides) else []
    return sum(map(any, zip(*(column.to_pylist() for column in columns), strict=True)))


def _saved_schema(piece: Piece) -> pa.Schema | None:
    """The source's own, which also tells pandas the index and the type of the labels."""
    saved = piece.block.saved
    if isinstance(saved, pa.Table):
        return saved.schema
    if isinstance(saved, pd.DataFrame):
        width, indexed = saved.shape[1], saved.shape[1] < piece.block.width
        empty = saved.iloc[:0] if indexed else saved.iloc[:0].reset_index(drop=True)
        with suppress(ValueError, TypeError, pa.ArrowException):  # a frame that pandas could not save
            schema = pa.Table.from_pandas(empty, preserve_index=indexed or None).schema
            fields = list(schema)
            return pa.schema(fields[width:] + fields[:width], schema.metadata)
    return None


def _as(column: Column, typed: Typed, kind: pa.DataType) -> pa.Array:
    """Text is taken from the cells as they were, since 1.50 as a number has lost its zero."""
    return (spelt(column.text(".")) if is_text(kind) else typed.cells).cast(kind)
