"""Folders, archives, pipes, sheets and Arrow files, with what tools leave in them."""

import io
import os
import struct
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from pyarrow import parquet

from robpca import read_table
from robpca.errors import InputError
from robpca.io.formats import parts

FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(50, 5, (40, 3)).round(2),
    pd.date_range("2024-03-01", periods=40, freq="h", name="Time"),
    list("abc"),
)


def filled(folder, files):
    for name, part in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(part, str):
            path.write_text(part)
        else:
            part.to_parquet(path) if "parquet" in name else part.to_csv(path)
    return folder


def assert_whole(table):
    assert table.columns == ("a", "b", "c")
    assert_allclose(table.values, FRAME)


def test_backups_checkpoints_and_empty_files_are_no_parts(tmp_path):
    spare = ["a.csv.bak", "a - Copy.csv", "backup/a.csv", ".ipynb_checkpoints/a.csv", "_temporary/a.csv"]
    files = {"0.csv": "", "a.csv": FRAME[:20], "b_old.csv.gz": FRAME[20:]} | dict.fromkeys(spare, FRAME)
    assert_whole(table := read_table(filled(tmp_path, files)))
    assert "4 backup or empty files" in " ".join(table.notes)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_parts_with_no_rows(tmp_path, suffix):
    parts = [FRAME[:0], FRAME[:0], FRAME[:20], FRAME[:0], FRAME[20:]]
    assert_whole(read_table(filled(tmp_path, {f"{i}.{suffix}": part for i, part in enumerate(parts)})))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_names_of_folders_are_columns_but_no_measurements(tmp_path, suffix):
    filled(tmp_path, {f"line=A/year=2024/0.{suffix}": FRAME[:20], f"line=B/year=2025/0.{suffix}": FRAME[20:]})
    assert_whole(table := read_table(tmp_path, by="line"))
    assert table.segments.take(np.array([19, 20])) == ["A", "B"]


def test_small_files_are_joined_unless_they_differ_in_form(tmp_path):
    files = {f"{i}.csv": FRAME[i : i + 4].to_csv(sep=";") for i in range(0, 40, 4)}
    files["8.csv"] += "Total;1;2;3\n"
    files["16.csv"] = FRAME[16:20].to_csv(sep=";", decimal=",")
    files["24.csv"] = FRAME[24:28][["c", "a", "b"]].to_csv(sep=";")
    files["28.csv"] = files["28.csv"].rstrip()
    assert_whole(read_table(filled(tmp_path, files)))
    filled(tmp_path, {"36.csv": FRAME[36:].to_csv(sep=";") + "2024-04-01;1;2;3;4\n"})
    with pytest.raises(InputError, match=r"36\.csv: line 6"):
        read_table(tmp_path)


def test_small_files_of_labelled_rows_keep_their_totals_out(tmp_path):
    labelled = FRAME.set_axis(pd.Index([f"S{i}" for i in range(40)], name="Sample"))
    files = {f"{i}.csv": labelled[i : i + 20].to_csv() + "Mean,50,50,50\n" for i in (0, 20)}
    assert_whole(read_table(filled(tmp_path, files)))


def test_typed_stamps_and_then_stamps_as_text(tmp_path):
    table = read_table(filled(tmp_path, {"1.parquet": FRAME[:20], "2.csv": FRAME[20:]}))
    assert table.to_frame().index.tolist() == FRAME.index.tolist()


def test_a_workbook_with_macros_in_a_folder(tmp_path):
    FRAME[20:].to_excel(tmp_path / "2.xlsx", engine="xlsxwriter")
    (tmp_path / "2.xlsx").rename(tmp_path / "2.xlsm")
    assert_whole(read_table(filled(tmp_path, {"1.csv": FRAME[:20]})))


@pytest.mark.parametrize("name", ["PAR1", "ARROW1", "BZh9"])
def test_a_name_that_starts_like_a_signature(name):
    assert read_table(io.StringIO(FRAME.rename(columns={"a": name}).to_csv(index=False))).columns[0] == name


def zipped(*others):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in (*others, "data/a.csv"):
            archive.writestr(name, FRAME.to_csv())
    return bytearray(packed.getvalue())


def test_a_zip_with_a_file_managers_litter():
    assert_whole(read_table(io.BytesIO(zipped("data/.DS_Store", "__MACOSX/data/._a.csv", "Thumbs.db"))))


def test_an_encrypted_zip_is_refused():
    data = zipped()
    data[data.find(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(InputError, match="encrypted"):
        read_table(io.BytesIO(data))


def test_a_pipe_that_claims_to_be_seekable(monkeypatch):
    class Pipe(io.FileIO):
        seekable, tell, seek = (lambda self: True), (lambda self: 0), (lambda self, *_: 0)

    out, into = os.pipe()
    threading.Thread(target=lambda: (os.write(into, FRAME.to_csv().encode()), os.close(into))).start()
    with Pipe(out) as pipe:
        monkeypatch.setattr(sys, "stdin", type("Stdin", (), {"buffer": pipe}))
        assert_whole(read_table("-"))


@pytest.fixture
def workbook(tmp_path):
    def write(more):
        with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([FRAME.columns, *FRAME.to_numpy()]):
                sheet.write_row(i, 1, row)
            more(book, sheet)
        return tmp_path / "w.xlsx"

    return write


def test_an_error_cell_is_a_word(workbook):
    table = read_table(workbook(lambda _, sheet: sheet.write_formula(7, 2, "=1/0", None, "#DIV/0!")))
    assert [(own.column, own.texts) for own in table.words] == [(1, ("#DIV/0!",))]


@pytest.mark.parametrize("place", [(100_000, 5), (3, 16_000), (1_048_575, 16_383)])
def test_a_stray_cell_adds_no_rows_or_columns(workbook, place):
    table = read_table(workbook(lambda _, sheet: sheet.write(*place, "x")))
    assert_whole(table)
    assert len(table.header) < 10


def test_hours_that_run_past_midnight(workbook):
    def clock(book, sheet):
        sheet.write_column(
            0, 0, ["Time", *(0.75 + np.arange(40) / 24)], book.add_format({"num_format": "hh:mm"})
        )

    assert_allclose(read_table(workbook(clock)).clock.seconds, 3600 * np.arange(18, 58))


def test_a_merged_cell_holds_for_all_its_rows(workbook):
    def groups(_, sheet):
        sheet.write(0, 0, "Line")
        sheet.merge_range(1, 0, 25, 0, "A")
        sheet.merge_range(26, 0, 40, 0, "B")

    assert read_table(workbook(groups), by="Line").segments.take(np.arange(40)) == ["A"] * 25 + ["B"] * 15


def test_a_workbook_whose_zip_directory_was_rewritten(workbook):
    data, at = bytearray(workbook(lambda *_: None).read_bytes()), -1
    while (at := data.find(b"PK\x01\x02", at + 1)) >= 0:
        struct.pack_into("<HH", data, at + 12, 0x09F1, 0x5B5E)
    assert_whole(read_table(io.BytesIO(data)))


@pytest.mark.parametrize(
    "column",
    [
        pa.array([b"\xff\xfe"] * 40),
        pa.array([b"\xff"] * 40).dictionary_encode(),
        pa.array([pa.MonthDayNano([1, 2, 3])] * 40),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((40, 2, 2))),
        pa.DictionaryArray.from_arrays(pa.array([0, 1] * 20, pa.uint32()), pa.array("uv", pa.string_view())),
    ],
    ids=["bytes", "categories of bytes", "intervals", "tensors", "categories of polars"],
)
def test_a_column_of_another_type_is_left_out_by_name(tmp_path, column):
    stored = pa.table(FRAME.reset_index(drop=True)).append_column("x", column)
    with pa.ipc.new_file(tmp_path / "t.feather", stored.schema) as writer:
        writer.write(stored)
    assert_whole(table := read_table(tmp_path / "t.feather"))
    assert [own.column for own in table.ignored] == ["x"]


@pytest.mark.parametrize("step", ["h", "W", "M", "Q"])
def test_periods_and_labels_in_levels_are_the_same_from_parquet(tmp_path, step):
    periods = pd.period_range("2024-01-01", periods=40, freq=step, name="When")
    frame = FRAME.set_axis(periods).set_axis(pd.MultiIndex.from_product([["R1"], list("abc")]), axis=1)
    parquet.write_table(pa.table(frame), tmp_path / "t.parquet")
    for source in frame, tmp_path / "t.parquet":
        got = read_table(source).to_frame()
        assert (list(got), list(got.index)) == (["R1 a", "R1 b", "R1 c"], list(periods.start_time))


def test_cyrillic_names():
    names = ["Температура", "Давление", "Расход"]
    assert (
        list(read_table(io.BytesIO(FRAME.set_axis(names, axis=1).to_csv().encode("cp1251"))).columns) == names
    )


def test_small_files_with_dated_titles_are_opened_as_one(tmp_path, monkeypatch):
    rows = pd.DataFrame(np.arange(100).reshape(20, 5) ** 2 + 0.5, columns=list("abcde"))
    for day in range(4):
        text = rows[5 * day : 5 * day + 5].to_csv(index=False)
        (tmp_path / f"{day}.csv").write_text(f"Export {day}\nDate,2026-03-1{day}\n\n{text}")
    opened, open_grid = [], parts.open_grid
    monkeypatch.setattr(parts, "open_grid", lambda *given: opened.append(given) or open_grid(*given))
    assert (read_table(tmp_path).values.tolist(), len(opened)) == (rows.to_numpy().tolist(), 1)
