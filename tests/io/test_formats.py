"""The same table from every kind of source."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robpca import read_table
from robpca.errors import InputError


@pytest.fixture
def frame():
    X = np.random.default_rng(0).normal(5, 2, (30, 3)).round(3)
    X[4, 1] = np.nan
    times = pd.date_range("2024-03-01", periods=30, freq="5h", name="Time")
    return pd.DataFrame(X, times, ["Temp °C", "Flow m³/h", "Flow"])


def assert_same(table, frame):
    assert table.columns == tuple(frame.columns)
    assert_array_equal(table.values, frame)
    assert table.to_frame().index.tolist() == frame.index.tolist()


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.csv", content)
    return buffer.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd, zipped])
def test_compressed_text_whatever_its_name(frame, save, pack):
    packed = pack(frame.to_csv().encode())
    assert_same(read_table(save(packed)), frame)
    with pytest.raises(InputError, match=r"table\.csv"):
        read_table(save(packed[:-40]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(frame, save, encoding, newline):
    assert_same(read_table(save(frame.to_csv(lineterminator=newline).encode(encoding))), frame)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Größe", "Druck", "Fluss"], "cp1252"),
        (["Température", "Pression", "Débit"], "cp1252"),
        (["Unité [%]", "à vide", "Coût"], "cp1252"),
        (["PM10 µg/m³", "Dir °", "Err ±"], "cp1252"),
        (["温度", "压力", "流量"], "gb18030"),
        (["データ", "ポンプ", "レベル"], "cp932"),
        (["Ciśnienie", "Przepływ", "Wilgotność"], "cp1250"),
        (["Sıcaklık", "Basınç", "Akış"], "cp1254"),
        (["온도", "압력", "유량"], "cp949"),
    ],
)
def test_a_few_names_among_many_numbers_tell_the_encoding(frame, save, names, encoding):
    frame.columns = names
    assert_same(read_table(save(frame.to_csv().encode(encoding))), frame)


def test_the_encoding_can_be_given(frame, save):
    frame.columns = ["Температура", "Давление", "Расход"]
    path = save(frame.to_csv().encode("cp1251"))
    assert_same(read_table(path, encoding="cp1251"), frame)
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read_table(path, encoding=wrong)


@pytest.mark.parametrize(
    ("suffix", "method"),
    [("xlsx", "to_excel"), ("ods", "to_excel"), ("parquet", "to_parquet"), ("feather", "to_feather")],
)
def test_typed_files(frame, tmp_path, suffix, method):
    getattr(frame, method)(path := tmp_path / f"table.{suffix}")
    assert_same(read_table(path), frame)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="table"):
        read_table(path)


def test_npy(frame, tmp_path):
    np.save(path := tmp_path / "table.npy", frame.to_numpy())
    assert_array_equal(read_table(path).values, frame)
    np.save(path, frame.to_records(index=False).astype([(name, ">f8") for name in "abc"]))
    assert read_table(path).columns == ("a", "b", "c")
    np.save(path, np.zeros((2, 2, 2)))
    with pytest.raises(InputError, match="3 dimensions"):
        read_table(path)


def test_sheets(frame, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Plant 7", "Revision 3"]}).to_excel(book, sheet_name="Cover")
        frame.to_excel(book, sheet_name="March", startrow=3, startcol=2)
        (2 * frame).to_excel(book, sheet_name="April")
    assert_same(table := read_table(path), frame)
    assert "sheet 'March' of 3 (--sheet)" in table.notes
    assert_same(read_table(path, header=4), frame)
    for sheet in ("April", 3, "3"):
        assert_allclose(read_table(path, sheet=sheet).values, 2 * frame)
    with pytest.raises(InputError, match="Cover, March and April"):
        read_table(path, sheet="May")


def test_a_sheet_with_date_and_time_apart_and_numbers_as_text(frame, tmp_path):
    sheet = frame.reset_index(drop=True)
    sheet["Flow"] = [str(value).replace(".", ",") for value in sheet["Flow"]]
    sheet.insert(0, "Date", frame.index.date)
    sheet.insert(1, "Time", frame.index.time)
    sheet.to_excel(path := tmp_path / "book.xlsx", index=False)
    assert_same(read_table(path), frame)


def test_standard_input(frame, cli, save):
    piped = cli.json("diagnose", "-", input=frame.to_csv())
    saved = cli.json("diagnose", save(frame))
    assert piped["table"].pop("name") == "standard input"
    del saved["table"]["name"]
    assert piped == saved


def test_a_folder_is_one_table_with_columns_matched_by_name(frame, save, tmp_path):
    parts = [
        save(frame[:10], "part2.csv"),
        save(frame[10:20].iloc[:, ::-1].to_csv(sep=";", decimal=","), "part10.csv"),
        tmp_path / "part11.parquet",
    ]
    frame[20:].to_parquet(parts[2])
    assert_same(read_table(tmp_path), frame)
    assert_same(read_table(parts), frame)
    save(frame.add_suffix(" 2"), "part12.csv")
    with pytest.raises(InputError, match=r"part12.*Flow, Flow 2"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped("a\n1\n", "a\n2\n"), "2 files"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "neither text nor a table"),
        (json.dumps([{"a": 1.5, "b": 2}] * 9, indent=1), "CSV"),
        ('{"a": 1.5, "b": 2, "c": [1, 2, 3, 4]}\n' * 9, "CSV"),
        ("<html><table>\n" + "<tr><td>1.5</td><td>2</td></tr>\n" * 9, "CSV"),
    ],
    ids=["archive", "picture", "json", "json lines", "html"],
)
def test_what_is_no_table_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.date_range("2024-03-01 06:00", periods=30, freq="h", tz="Asia/Tokyo"), "2024-03-01 06:00"),
        (pd.period_range("2024-03", periods=30, freq="M"), "2024-03-01"),
        (pd.timedelta_range(0, periods=30, freq="5h"), "0"),
        (pd.Index([f"s{i}" for i in range(30)]), "s0"),
        (pd.Index(np.arange(30)[::-1] * 3), ""),
        (pd.Index(np.arange(30) / 4), "0"),
        (pd.Index(np.arange(30) // 2, name="batch"), ""),
        (pd.MultiIndex.from_product([["x", "y"], range(15)]), ""),
    ],
)
def test_an_index_is_no_measurement(frame, index, first, tmp_path):
    frame.index = index
    frame.to_parquet(path := tmp_path / "table.parquet")
    for table in (read_table(frame), read_table(path)):
        assert table.columns == tuple(frame.columns)
        assert_array_equal(table.values, frame)
    assert read_table(frame).row_names(np.array([0])) == [first]


@pytest.mark.parametrize(
    "dtype",
    ["float16", "float32", "Float64", "Int8", "object", "category", "str", "float64[pyarrow]", "Sparse"],
)
def test_dtypes(dtype):
    values = pd.DataFrame({"a": [4, 1, np.nan, 9], "b": [3.0, 7, 2, 2]})
    assert_array_equal(read_table(values.astype({"a": dtype})).values, values)


def test_columns_of_other_things():
    frame = pd.DataFrame(
        {
            "money": [Decimal("1.5"), Decimal("2.25"), None],
            "mixed": [1.5, "Bad", 2],
            "lists": [[1], [2, 3], []],
            "on": [True, False, True],
            "z": [1j, 2, 3],
        }
    )
    table = read_table(frame)
    assert_array_equal(table.values, [[1.5, 1.5], [2.25, np.nan], [np.nan, 2]])
    assert [entry.column for entry in table.ignored] == ["lists", "on", "z"]


def test_columns_in_levels(frame):
    frame.columns = pd.MultiIndex.from_tuples([("T", "top"), ("T", "bottom"), ("Flow", "")])
    assert read_table(frame).columns == ("T top", "T bottom", "Flow")


def test_arrays_and_their_kin():
    rows = [[4, 3], [1, 7], [9, 2]]
    columns = {"a": [4, 1, 9], "b": [3, 7, 2]}
    for source in (rows, np.array(rows, "uint8"), np.array(rows, ">f4"), columns, pa.table(columns)):
        assert read_table(source).values.tolist() == rows
    assert read_table(np.ma.masked_equal(rows, 7)).gaps.tolist() == [0, 1]
    assert read_table(pd.Series([4, 1, 9], name="a")).columns == ("a",)
    for nothing in (pd.DataFrame(), np.empty((0, 3)), [], [[1, 2], [3]], None):
        with pytest.raises(InputError):
            read_table(nothing)


def test_real_files(public_data):
    for name, expected in json.loads((public_data / "messy/expected.json").read_text()).items():
        table = read_table(public_data / "messy" / name)
        assert (table.rows, table.gaps.sum()) == (expected["rows"], expected["missing"]), name
        assert (expected["time_column"] or "") in (table.time_column or ""), name


def test_overrides_on_the_command_line(frame, cli, save):
    frame.iloc[2, 0] = -1
    text = frame.to_csv(sep="!", decimal=",", date_format="%d.%m.%Y %H:%M")
    path = save(("Plant 7\n" + text).encode("cp850"))
    options = "--sep ! --decimal , --header 2 --missing -1 --time Time --day-first --encoding cp850"
    table = cli.json("diagnose", path, *options.split())["table"]
    assert (table["columns"], table["rows"], table["missing_cells"]) == (list(frame.columns), 30, 2)
