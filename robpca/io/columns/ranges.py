"""Ranges of numeric column names, such as the wavelengths 1100:1300."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.options import ReadOptions

_NUMBER = r"-?\d+(?:\.\d+)?"
RANGE = re.compile(rf"\s*({_NUMBER})?\s*(?::|\.\.|(?<=\d)-)\s*({_NUMBER})?\s*")
NUMERIC_NAME = re.compile(r"(-?\d+(?:[.,]\d+)?)(?: ?[^\d\s].*)?|[^\W\d]+ ?(\d+(?:[.,]\d+)?)")  # 900 nm, X900


def with_ranges(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """With the names that each range covers in its place. Both ends are included, and either may be open."""
    return replace(
        options,
        columns=list(_spelt_out(options.columns, names, "--columns")),
        exclude=list(_spelt_out(options.exclude, names, "--exclude")),
    )


def _spelt_out(entries: Sequence[str], names: Sequence[str], option: str) -> Iterator[str]:
    known = Names(names if entries else ())
    for entry in map(str, entries):
        for part in known.split(entry):
            if part in known or not (ends := RANGE.fullmatch(part)):
                yield part
                continue
            low, high = sorted([float(ends[1] or "-inf"), float(ends[2] or "inf")])
            numbers = ((name, NUMERIC_NAME.fullmatch(name)) for name in names)
            within = [n for n, m in numbers if m and low <= float((m[1] or m[2]).replace(",", ".")) <= high]
            if not within:
                raise InputError(
                    f"{option} has the range {part.strip()}, but no column's name is a number in it."
                )
            yield from within
