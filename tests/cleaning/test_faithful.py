"""An untouched cell keeps its value and its type, from any format or folder to any format."""

import csv
import gzip
import io
import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from pyarrow import feather, parquet

from robpca import read_table
from tests.copying import copy, sheet_rows

ROWS = 120
WORDS = [
    "=1+1",
    "-x",
    "@home",
    "'+1 ",
    "{=A1}",
    "<r><t>x</t></r>",
    "http://example.org",
    "007",
    "12E5",
    "1.10",
]
WORDS += ['a "b", c; d', "温度", "Süd", "x\ny", " padded ", "_x0041_", "1,5", "tab\there", "form\x0cfeed"]
WORDS += [f"batch {i}" for i in range(60)]
FORMATS = ["csv", "xlsx", "parquet", "feather"]


def drawn(rng):
    """Columns of Python values."""
    start, step = datetime(2026, 1, 1), timedelta(hours=int(rng.choice([1, 6, 8])))
    columns = {
        "Time": [start + i * step for i in range(ROWS)],
        "full": (rng.normal(size=ROWS) * 10.0 ** rng.integers(-8, 9)).tolist(),
        "=short": rng.uniform(-50, 50, ROWS).round(3).tolist(),
        "Höhe": rng.uniform(0, 9, ROWS).round(2).tolist(),
        "count": rng.integers(-500, 500, ROWS).tolist(),
        "serial": (1772323200123456789 + rng.integers(0, 10**6, ROWS)).tolist(),
        "site": [f"{site:05}" for site in rng.integers(1, 20_000, ROWS)],
        "note": rng.permutation(np.resize(WORDS, ROWS)).tolist(),
        "on": (rng.random(ROWS) < 0.5).tolist(),
    }
    for name in ("full", "Höhe", "count", "note"):
        for row in rng.choice(ROWS, 5):
            columns[name][row] = None
    return columns


def spelt(cell, decimal):
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return "'" + cell if isinstance(cell, str) and re.match("'?[-=+@]", cell) else cell


def saved(columns, path, rng):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    if path.suffix == ".csv":
        sep, decimal = [",.", ";,", "\t.", "|,", ",,"][rng.integers(5)]
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        with path.open("w", encoding=encoding, newline="") as file:
            ending, quoting = rng.choice(["\n", "\r\n"]), int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
            writer = csv.writer(file, delimiter=sep, lineterminator=ending, quoting=quoting)
            writer.writerows([spelt(cell, decimal) for cell in row] for row in rows)
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            sheet = book.add_worksheet()
            for i, j in np.ndindex(len(rows), len(columns)):
                if isinstance(cell := rows[i][j], str) and cell.startswith("<r>"):
                    sheet.write_rich_string(i, j, "<", cell[1:3], cell[3:])
                else:
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(i, j, cell)
    else:
        (parquet.write_table if path.suffix == ".parquet" else feather.write_feather)(pa.table(columns), path)
    return path


def text_columns(path, like):
    """The cells of a text file, each read as the type that its column should have."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    text = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig")
    sep = re.search("[,;|\t]", text)[0]
    names, *rows = [
        [re.sub("^'(?='?[-=+@])", "", cell) for cell in row]
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=sep)
    ]
    readers = {
        float: lambda cell: float(cell.replace(",", ".")),
        datetime: datetime.fromisoformat,
        bool: lambda cell: {"true": True, "false": False}[cell.lower()],
    }
    kinds = {name: next(type(c) for c in cells if c is not None) for name, cells in like.items()}
    return {
        name: [readers.get(kinds[name], kinds[name])(cell) if cell else None for cell in cells]
        for name, *cells in zip(names, *rows, strict=True)
    }


def typed(cells):
    """A sheet has one type of number, and calamine gives a stamp at midnight as a date."""
    cells = [datetime(*c.timetuple()[:3]) if type(c).__name__ == "date" else c for c in cells]
    return [("number" if type(cell) in (int, float) else type(cell), cell) for cell in cells]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("target", ["csv", "tsv.gz", "xlsx", "parquet"])
@pytest.mark.parametrize("origin", [*FORMATS, "frame", "arrow", "folder of csv", "folder of any"])
def test_untouched_cells_keep_their_value_and_type(tmp_path, monkeypatch, origin, target, seed):
    rng = np.random.default_rng([seed, *origin.encode(), *target.encode()])
    monkeypatch.setattr("robpca.io.formats.delimited.BLOCK_CHARACTERS", int(rng.choice([10**4, 10**6])))
    columns, out = drawn(rng), tmp_path / f"out.{target}"
    formats = {"folder of csv": ["csv"] * 3, "folder of any": rng.permutation(FORMATS).tolist()}
    formats = formats.get(origin, [origin])
    if "xlsx" in formats:  # XlsxWriter keeps 16 digits, and a sheet has no long integers
        columns["full"] = [cell and float(f"{cell:.15g}") for cell in columns["full"]]
        columns["serial"] = list(map(str, columns["serial"]))
    if origin == "arrow":
        source = pa.table(columns)
    elif origin == "frame":
        source = pa.table(columns).to_pandas(integer_object_nulls=True)
    else:
        (source := tmp_path / "in").mkdir()
        for number, rows in enumerate(np.array_split(range(ROWS), len(formats))):
            part = {
                name: [columns[name][row] for row in rows] for name in rng.permutation(list(columns)).tolist()
            }
            saved(part, source / f"{number}.{formats[number]}", rng)

    names = rng.choice(["full", "=short", "Höhe", "count"], 30).tolist()
    changes = {
        (int(rng.integers(ROWS)), name): rng.choice([np.nan, -7 if name == "count" else -7.125])
        for name in names
    }
    copy(source, out, changes)
    for (row, name), new in changes.items():
        columns[name][row] = None if np.isnan(new) else float(new)
    columns["count"] = [cell and int(cell) for cell in columns["count"]]

    if target == "xlsx":
        got = {name: cells for name, *cells in zip(*sheet_rows(out), strict=True)}
        columns["serial"] = list(map(str, columns["serial"]))
    else:
        got = parquet.read_table(out).to_pydict() if target == "parquet" else text_columns(out, columns)
    if set(formats) == {"csv"}:  # text has only numbers, and on a sheet also ISO dates
        for name in {"xlsx": ["on"], "parquet": ["on", "Time"]}.get(target, []):
            columns[name] = list(map(str, columns[name]))
    elif "csv" in formats and target == "xlsx":
        got["on"] = [cell in (True, "True") for cell in got["on"]]
    assert {name: typed(got[name]) for name in got} == {name: typed(columns[name]) for name in columns}
    measured = ["full", "=short", "Höhe", "count"]
    assert_array_equal(
        read_table(out).named(measured).values.T, np.array([columns[n] for n in measured], float)
    )
