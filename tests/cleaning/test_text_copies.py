"""A text copy of text differs from it in the changed cells alone."""

import codecs

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from robpca import read_table
from tests.copying import copy, readings, sheet_rows

REMARK = "# pump tripped, valve shut, crew called, restarted 03:10, DO NOT BILL this hour"
BODY = "".join(f"2026-03-02 00:{i:02},{i}.50,{i % 7}.0,n\n" for i in range(30))
# Each {} is a changed cell.
UNTIDY = (
    'Plant 7,"north"\r\n\nTime, a ,"b",note\n'
    '2026-03-01 00:00,  {} ,"2.50",  led by spaces\r\n'
    '2026-03-01 00:01,1.0,{},"two\r\nlines, ""quoted"""\r'
    f"{REMARK}\n\n"
    '"2026-03-01 00:02","{}","2e0","=1+1"\n'
    "2026-03-01 00:03,+1.5\n"
    "2026-03-01 00:04,1.5,{},form\x0cfeed\u2028\n"
    f"{BODY}2026-03-03 00:00,1.25,{{}},Süd"
)


@pytest.mark.parametrize("block", [1000, 4_000_000])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
def test_only_the_changed_cells_differ(save, tmp_path, monkeypatch, encoding, mark, block):
    monkeypatch.setattr("robpca.io.formats.delimited.BLOCK_CHARACTERS", block)
    text = mark + UNTIDY.replace(BODY, BODY * 4)
    source = save(text.format("9.90", '"Bad, very"', "7", "-9999", "").encode(encoding))
    changes = {(0, "a"): 1.5, (1, "b"): 2, (2, "a"): -3.25, (4, "b"): np.nan, (125, "b"): 4.5}
    result = copy(source, out := tmp_path / "out.csv", changes, **({} if mark else {"encoding": encoding}))
    assert out.read_bytes() == text.format("1.5", "2", "-3.25", "", "4.5").encode(encoding)
    assert (result.old.to_pylist(), result.not_kept) == (["  9.90 ", "Bad, very", "7", "-9999", None], ())


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("a,b,c\n1.5,2\n", 7, "a,b,c\n1.5,2,7\n"),
        ('a,b,c\n1.5, "x, y", 3\n', 7, 'a,b,c\n1.5, "x, y", 7\n'),
        ('a,b,c\n"1,5",2,3\n', 7.5, 'a,b,c\n"1,5",2,"7,5"\n'),
        ("sep=;\na;b;c\n1,5;2;3\n", 7.5, "sep=;\na;b;c\n1,5;2;7,5\n"),
        ("  a   b   c\n1.5\t  2   3  \r\n", 7.5, "  a   b   c\n1.5\t  2   7.5  \r\n"),
        ("  a   b   c\n1.5   2   3\n", np.nan, "  a   b   c\n1.5   2   NaN\n"),
    ],
)
def test_a_changed_cell_fits_its_line(save, tmp_path, before, new, after):
    sep = ";" if ";" in before else "," if "," in before else " "
    mark = "," if "1,5" in before else "."
    rest = (
        readings()
        .assign(c=readings().a[::-1].to_numpy())
        .to_csv(sep=sep, decimal=mark, index=False, header=False)
    )
    copy(save(before + rest), out := tmp_path / "out.csv", {(0, "c"): new})
    assert out.read_bytes().decode() == after + rest
    assert_array_equal(read_table(out).values[0, -1], new)


def test_a_blank_in_a_lone_column_is_no_empty_line(save, tmp_path):
    for source in (readings()[["a"]], save(readings()[["a"]])):
        copy(source, tmp_path / "out.csv", {(1, "a"): np.nan})
        assert (tmp_path / "out.csv").read_text().splitlines()[2] == '""'


def test_a_long_remark_and_leading_spaces_reach_other_formats(save, tmp_path):
    source = save(f"Time,a,b,note\n{BODY}{REMARK}\n2026-03-03 00:00,1,2,  led\n")
    copy(source, tmp_path / "out.tsv")
    copy(source, tmp_path / "out.xlsx")
    *_, remark, last = (tmp_path / "out.tsv").read_text().splitlines()
    assert (remark, last) == (REMARK.replace(",", "\t"), "2026-03-03 00:00\t1\t2\t  led")
    *_, remark, last = sheet_rows(tmp_path / "out.xlsx")
    assert (",".join(remark), last[3]) == (REMARK, "  led")


def test_a_row_of_data_with_a_note_past_its_end_still_changes(save, tmp_path):
    source = save(f"Time,a,b,note\n{BODY}2026-03-03 00:00,,,n,probe out\n")
    lost = [
        copy(source, tmp_path / f"out.{kind}", {(30, "a"): 7}).not_kept for kind in ("tsv", "xlsx", "parquet")
    ]
    assert (tmp_path / "out.tsv").read_text().endswith("00:00\t7\t\tn\tprobe out\n")
    assert sheet_rows(tmp_path / "out.xlsx")[-1][1:] == [7, None, "n", "probe out"]
    assert lost == [(), (), ("cells past the last column",)]


def test_files_of_one_form_are_joined_as_they_are(save, tmp_path):
    parts = [
        save(f"Time,a,b,note\n{BODY}".rstrip(), "1.csv"),
        save(f'Page 2\nTime,a,b,note\n"{BODY[:16]}"{BODY[16:]}'),
    ]
    result = copy(parts, out := tmp_path / "out.csv")
    assert out.read_text() == f'Time,a,b,note\n{BODY}"{BODY[:16]}"{BODY[16:]}'
    assert result.not_kept == ("the titles and units above the data of later files",)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_folder_gets_one_decimal_mark(save, tmp_path, step, name):
    frame = readings(c=[42.715, 1.5, 1234.25, "Bad"])
    commas = frame.iloc[:, ::-1].astype(str).replace(r"\.", ",", regex=True).replace("1234,25", "1.234,25")
    parts = [save(frame, "1.csv"), save(commas.to_csv(sep=";", index=False), "2.csv")][::step]
    copy(parts, tmp_path / name)
    assert_array_equal(read_table(tmp_path / name).values, read_table(parts).values)


def test_a_comment_stays_in_front_when_columns_move(save, tmp_path):
    later = "note,b,a,Time\nn,1.5,2.5,2026-03-03 00:00\n# checked\nn,3.5,4.5,2026-03-03 00:01\n"
    copy([save(f"Time,a,b,note\n{BODY}", "1.csv"), save(later)], out := tmp_path / "out.csv")
    assert out.read_text().splitlines()[-2:] == ["# checked,,,", "2026-03-03 00:01,4.5,3.5,n"]


def test_a_folder_that_outgrows_its_first_encoding_is_written_as_utf8(save, tmp_path):
    parts = [
        save(readings(Größe=[note]).to_csv(index=False).encode(encoding), f"{encoding}.csv")
        for note, encoding in [("Süd", "cp1252"), ("温度", "utf-8")]
    ]
    result = copy(parts, out := tmp_path / "out.csv", {(3, "a"): 1})
    assert [out.read_text().count(word) for word in ("Größe", "Süd", "温度")] == [1, 40, 40]
    assert (len(result.old), "UTF-8" in result.not_kept[0]) == (1, True)


def test_a_byte_order_mark_survives_a_change_of_separator(save, tmp_path):
    copy(save(codecs.BOM_UTF16_BE + readings().to_csv(index=False).encode("utf-16-be")), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_bytes().startswith("\ufeffa\tb\n".encode("utf-16-be"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_plain_rows_keep_their_padding_and_their_letters(save, tmp_path, newline):
    lines = ["place,a,b", "Süd, {} ,2.50", "北,1.5,{}", "Süd,{},  {}", *["Ost,1.25,3", "West,2,4.5"] * 20]
    text = newline.join([*lines, ""])
    changes = {(0, "a"): 1.5, (1, "b"): np.nan, (2, "a"): -3.25, (2, "b"): 7}
    copy(save(text.format("9.90", "8.125", "", "").encode()), out := tmp_path / "out.csv", changes)
    assert out.read_bytes() == text.format("1.5", "", "-3.25", "7").encode()
