"""Copies to and from the formats that have types."""

import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from pyarrow import parquet

from robpca import read_table
from robpca.errors import InputError
from tests.copying import copy, read, readings, sheet_rows

TARGETS = ["out.csv", "out.xlsx", "out.parquet"]
HOURS = [3600.0 * (i * 7 % 40 + 1) for i in range(40)]


def as_parquet(path, column, **options):
    parquet.write_table(pa.table(readings().to_dict("list") | {"c": column}), path, **options)
    return path


def test_identifiers_keep_their_digits(save, tmp_path):
    serials, long = [str(1772323200123456789 + i * i) for i in range(40)], ["9" * 25, "8" * 25]
    frame = readings(serial=serials, site=["00123", "45678"], long=long, phone=["+4930123", "+4940456"])
    copy(source := save(frame), tmp_path / "out.xlsx", exclude="phone")
    assert [row[2:] for row in sheet_rows(tmp_path / "out.xlsx")[1:]] == frame.iloc[:, 2:].to_numpy().tolist()
    copy(source, tmp_path / "out.parquet", exclude="phone")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.astype({"serial": int}))


def test_words_among_numbers_survive_however_late_they_come(save, tmp_path, monkeypatch):
    monkeypatch.setattr("robpca.io.formats.delimited.BLOCK_CHARACTERS", 2000)
    frame = readings(600, c=["1.50", "2.25"], d=["1.5", "n/a", "3"])
    frame.loc[[590, 595], "c"] = ["<0.05", "A12"]
    source = save("Plant 7\n" + frame.to_csv(index=False) + "Total,1,2,3\n")
    result = copy(source, tmp_path / "out.parquet")
    back = pd.read_parquet(tmp_path / "out.parquet")
    assert (back.c.tolist(), back.d.isna().sum(), back.a.dtype) == (frame.c.tolist(), 200, float)
    assert result.not_kept == (
        "the titles and units above the data",
        "1 row of totals, remarks or repeated names",
        "the types in c, where no one type holds every cell (written as text)",
        "words for a gap, such as n/a, in d (written as null)",
    )
    assert copy(source, tmp_path / "out.xlsx").not_kept == ()
    assert [row[2:] for row in sheet_rows(tmp_path / "out.xlsx")[591:593]] == [[2.25, "n/a"], ["<0.05", 3]]
    copy(source, tmp_path / "out.parquet", {(590, "c"): 1, (595, "c"): np.nan})
    assert pd.read_parquet(tmp_path / "out.parquet").c.dtype == float


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize(
    "column",
    [
        *(
            pa.array(HOURS).cast(kind)
            for kind in (pa.float32(), pa.int32(), pa.uint64(), pa.decimal128(12, 2))
        ),
        *(pa.array(HOURS).cast(kind) for kind in (pa.string(), pa.large_string())),
        pa.array(map(str, HOURS), pa.string_view()),
        pa.array(map(str, HOURS)).dictionary_encode(),
        *(pa.array([timedelta(seconds=s) for s in HOURS], pa.duration(unit)) for unit in ("ms", "ns")),
    ],
    ids=lambda column: str(column.type),
)
def test_a_column_of_any_type_takes_a_value_and_a_blank(tmp_path, column, name):
    source = as_parquet(tmp_path / "in.parquet", column)
    result = copy(source, tmp_path / name, {(1, "c"): 90, (2, "c"): np.nan})
    assert list(map(float, result.old.to_pylist())) == HOURS[1:3]
    assert_array_equal(read_table(tmp_path / name).values[:, 2], [HOURS[0], 90, np.nan, *HOURS[3:]])
    if name == "out.parquet":
        assert parquet.read_schema(tmp_path / name) == parquet.read_schema(source)


def test_a_required_column_takes_a_blank(tmp_path):
    schema = pa.schema([pa.field(name, pa.float64(), nullable=False) for name in "ab"])
    copy(pa.table(readings().to_dict("list"), schema), tmp_path / "out.parquet", {(39, "b"): np.nan})
    assert [field.nullable for field in parquet.read_schema(tmp_path / "out.parquet")] == [False, True]


@pytest.mark.parametrize("origin", ["frame", "parquet"])
def test_parquet_keeps_categories_labels_and_rare_types(tmp_path, origin):
    frame = readings().assign(
        grade=pd.Categorical(["high", "low"] * 20, ["low", "unused", "high"], ordered=True),
        view=pd.array(["x", "y"] * 20, "string"),
        month=pd.period_range("2026-01", periods=40, freq="M"),
        wait=pd.to_timedelta(HOURS, "s"),
        on=pd.array([True, None] * 20, "boolean"),
        day=[date(2026, 1, 1)] * 40,
        raw=[b"x"] * 40,
    )
    frame = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.Index([f"s{i}" for i in range(40)]))
    frame.to_parquet(tmp_path / "in.parquet")
    source = frame if origin == "frame" else tmp_path / "in.parquet"
    assert copy(source, tmp_path / "out.parquet", {(0, "0"): frame.iloc[0, 0]}).not_kept == ()
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("out", "in")))
    copy(source, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().count(",high,x,2026-01,3600,true,2026-01-01,") == 1


@pytest.mark.parametrize(
    "stamps",
    [
        pa.array([datetime(2026, 1, 1), datetime(9999, 12, 31)] * 20),
        pa.array([1772323200123456789 + i for i in range(40)], pa.timestamp("ns")),
    ],
    ids=["far", "fine"],
)
def test_int96_stamps_are_unchanged(tmp_path, stamps):
    copy(
        as_parquet(tmp_path / "in.parquet", stamps, use_deprecated_int96_timestamps=True),
        tmp_path / "out.parquet",
    )
    assert parquet.read_table(tmp_path / "out.parquet")["c"].combine_chunks() == stamps


@pytest.mark.parametrize("name", TARGETS)
def test_hive_partitions_become_columns(tmp_path, name):
    frame = readings(site=["a/b c"] * 20 + ["north"] * 10 + [None] * 10, year=[2026])
    parquet.write_to_dataset(pa.table(frame), tmp_path / "in", ["site", "year"])
    copy(tmp_path / "in", tmp_path / name)
    back = read(tmp_path / name)
    both = (table.sort_values(["a", "b"], ignore_index=True) for table in (back, frame))
    pd.testing.assert_frame_equal(*both, check_dtype=name != "out.xlsx")


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet("Data")
        codes = ("yyyy-mm-dd hh:mm", "hh:mm", "[h]:mm:ss", "yyyy-mm-dd")
        stamp, clock, span, day = (book.add_format({"num_format": code}) for code in codes)
        sheet.write_row(0, 0, ["Report", 7])
        sheet.write_row(2, 0, ["Time", "a", "b", "site", "on", "wait", "version", "shift", "due"])
        for i, row in enumerate(readings().to_numpy(), 3):
            sheet.write_datetime(i, 0, datetime(2026, 1, 1) + timedelta(hours=8 * (i - 3)), stamp)
            sheet.write_row(i, 1, [*row, f"{i * i:05}", bool(i % 2)])
            sheet.write_datetime(i, 5, timedelta(seconds=HOURS[i - 3]), span)
            sheet.write_string(i, 6, ["v2", "1.10", "2026-01-01", "v4"][i % 4])
            sheet.write_datetime(i, 7, time(i % 3 * 8), clock)
            sheet.write_datetime(i, 8, date(2027, 1, 1 + i % 5), day)
        sheet.write_formula(5, 1, "=1/0", None, "#DIV/0!")
        sheet.write_formula(6, 1, "=6*7", None, 42)
        book.add_worksheet("Notes").write(0, 0, "keep me")
    return path


def test_a_sheet_keeps_every_cell_and_names_what_it_leaves(workbook, tmp_path):
    result = copy(workbook, tmp_path / "out.xlsx", {(0, "b"): np.nan, (1, "wait"): 90})
    rows = sheet_rows(workbook)
    rows[3][2], rows[4][5] = None, timedelta(seconds=90)
    assert repr(sheet_rows(tmp_path / "out.xlsx")) == repr(rows)
    assert result.not_kept == ("the sheet Notes", "any formatting and formulas (their values stay)")
    assert "sheet 'Data'" in read_table(tmp_path / "out.xlsx").notes


def test_a_sheet_to_text_and_to_parquet(workbook, tmp_path):
    copy(workbook, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[3] == "2026-01-01 00:00:00,60.96,31.58,00009,True,3600,v4,00:00:00,2027-01-04"
    assert ",#DIV/0!," in lines[5]
    assert copy(workbook, tmp_path / "out.parquet", {(2, "a"): 1}).old.to_pylist() == ["#DIV/0!"]
    assert list(map(str, parquet.read_schema(tmp_path / "out.parquet").types)) == [
        *["timestamp[us]", "double", "double", "string", "bool", "duration[us]"],
        *["string", "time64[us]", "date32[day]"],
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (datetime(2026, 1, 1, tzinfo=UTC), "2026-01-01 00:00:00+00:00"),
        (datetime(2026, 1, 1, microsecond=5), "2026-01-01 00:00:00.000005"),
        (date(1850, 1, 1), "1850-01-01"),
        (Decimal("0.12345678901234567890123"), "0.12345678901234567890123"),
        (10**15 + 1, "1000000000000001"),
        (-np.inf, "-inf"),
        ([1, 2], "[1, 2]"),
        (pa.scalar(2**58, pa.timestamp("us")), "11103-08-29 17:22:31.711744"),
        (pa.scalar(1, pa.time64("ns")), "00:00:00.000000001"),
    ],
)
def test_what_a_sheet_cannot_hold_is_text_and_is_named(tmp_path, value, text):
    result = copy(as_parquet(tmp_path / "in.parquet", [value] * 40), tmp_path / "out.xlsx")
    assert sheet_rows(tmp_path / "out.xlsx")[1][2] == text
    assert result.not_kept == ("the type of values in c that a sheet cannot hold (written as text)",)


def test_a_frame_of_mixed_objects(tmp_path):
    frame = readings().assign(c=pd.Series([1.5, "<0.05", 2, None, 3.25] * 8, dtype=object), z=1j)[1:]
    assert copy(frame, tmp_path / "out.xlsx").not_kept[0] == "the unnamed index of whole numbers"
    assert [row[2] for row in sheet_rows(tmp_path / "out.xlsx")[1:5]] == ["<0.05", 2, None, 3.25]
    copy(frame, tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet")["c"].to_pylist()[:4] == ["<0.05", "2", None, "3.25"]


def test_a_frame_with_intervals_and_stamps_as_objects(tmp_path):
    stamps = pd.Series([pd.Timestamp(1772323200123456789)] * 40, dtype=object)
    copy(readings().assign(band=pd.cut(readings().a, [0, 50, 99]), at=stamps), tmp_path / "out.parquet")
    assert read(tmp_path / "out.parquet").iloc[0, 2:].tolist() == ["(50, 99]", stamps[0]]


def test_a_sheet_past_the_limit_of_a_plain_zip_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 2000)  # in place of 2 GiB
    copy(readings(), tmp_path / "out.xlsx")
    assert sheet_rows(tmp_path / "out.xlsx")[1:] == readings().to_numpy().tolist()


def test_too_many_rows_for_a_sheet_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("robpca.io.writers.sheet.SHEET_ROWS", 40)
    with pytest.raises(InputError, match="does not fit on a sheet"):
        copy(readings(), tmp_path / "out.xlsx")
