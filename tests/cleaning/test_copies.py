"""Everything that `clean` does not change comes out as it went in."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import robpca
from tests.copying import read

TEXTS = [
    "=1+1",
    "{=A1}",
    "<r><t>x</t></r>",
    "http://example.org",
    "007",
    "12E5",
    'a "b", c; d',
    "温度",
    "x\ny",
]
NAMES = ["<script>x</script>", "[bold]", "$a_$", "=1+1", "温度"]


def sample(rows=90):
    """Full-precision numbers, awkward text, and one gap in row 31."""
    rng = np.random.default_rng(1)
    X = rng.uniform(10, 20, size=(rows, 1)) + rng.uniform(0, 1, size=(rows, 5))
    frame = pd.DataFrame(X, columns=NAMES)
    frame.insert(0, "Time", pd.date_range("2026-01-01", periods=rows, freq="min"))
    frame["note"] = np.resize([*TEXTS, *(f"batch {i}" for i in range(40))], rows)
    frame.iloc[30, 2] = np.nan
    return frame


@pytest.mark.parametrize(
    ("sep", "decimal", "encoding", "newline"),
    [(";", ",", "cp1252", "\r\n"), ("\t", ".", "utf-16", "\r\n"), ("|", ".", "utf-8-sig", "\n")],
)
def test_a_dialect_its_titles_units_and_totals_stay_byte_for_byte(
    save, tmp_path, sep, decimal, encoding, newline
):
    X = sample().iloc[:, 1:4].fillna(15).to_numpy()
    rows = [
        [f"{i // 60:02}:{i % 60:02}", *(f"{x:.2f}".replace(".", decimal) for x in row)]
        for i, row in enumerate(X)
    ]
    rows[30][2] = "Bad Input"
    head = [["Kläranlage Süd"], [], ["Zeit", "Höhe", "b", "c"], ["", "°C", "bar", "m³/h"]]

    def text():
        lines = [*head, *rows[:50], head[2], *rows[50:], ["Total", "1", "2", "3"]]
        return "".join(sep.join(line) + newline for line in lines).encode(encoding)

    log = robpca.clean(save(text()), tmp_path / "out.csv", only_gaps=True).log()
    assert log.old.tolist() == ["Bad Input"]
    rows[30][2] = f"{log.new[0]:g}".replace(".", decimal)
    assert (tmp_path / "out.csv").read_bytes() == text()


def test_parquet_keeps_its_types_and_its_index(tmp_path):
    frame = sample().set_index("Time").tz_localize("Europe/Berlin").rename_axis(None)
    frame = frame.assign(
        whole=(frame["$a_$"] * 100).round().astype("Int32"), small=frame["=1+1"].astype("f4")
    )
    frame = frame.assign(note=frame.note.astype("category"), lists=[[1, 2]] * len(frame))
    frame.iloc[5, -3] = frame.iloc[6, -2] = np.nan
    frame.to_parquet(tmp_path / "in.parquet")
    for name in ("out.parquet", "out.csv", "out.xlsx"):
        robpca.clean(tmp_path / "in.parquet", tmp_path / name, only_gaps=True, fill="model")
        assert not read(tmp_path / name).isna().any(axis=None)
    assert parquet.read_schema(tmp_path / "out.parquet") == parquet.read_schema(tmp_path / "in.parquet")
    assert read(tmp_path / "out.parquet").index.equals(frame.index)


def test_changes_land_in_their_rows_across_blocks_and_files(save, tmp_path, monkeypatch):
    monkeypatch.setattr("robpca.io.formats.delimited.BLOCK_CHARACTERS", 6000)
    frame = sample(1500).drop(columns="note")
    for j in range(1, 6):
        frame.iloc[j::37, j] = np.nan
    parts = [
        save(frame[:900].to_csv(index=False).replace("\n", "\n\n", 5), "a.csv"),
        save(frame[900:].iloc[:, ::-1], "b.csv"),
    ]
    result = robpca.clean(parts, tmp_path / "out.parquet", only_gaps=True, fill="model", chunk_rows=211)
    copy = read(tmp_path / "out.parquet")[NAMES]
    assert (copy.to_numpy() == result.to_frame().to_numpy()).all()
    pd.testing.assert_frame_equal(copy.where(frame[NAMES].notna()), frame[NAMES], check_exact=True)
    assert (copy.max(axis=1) - copy.min(axis=1)).max() < 1.2


def test_a_sheet_has_no_formula_link_or_error_cell(tmp_path):
    robpca.clean(sample().assign(empty=np.nan), tmp_path / "out.xlsx", log=tmp_path / "log.xlsx")
    for name in ("out.xlsx", "log.xlsx"):
        sheet = zipfile.ZipFile(tmp_path / name).read("xl/worksheets/sheet1.xml").decode()
        assert not [tag for tag in ("<f>", "<f ", "<hyperlink", 't="e"') if tag in sheet]


def test_a_failure_in_writing_keeps_the_earlier_copy(tmp_path, save):
    out = save("earlier", "out.xlsx")
    with pytest.raises(ValueError, match=r"out\.xlsx: a cell's text is too long"):
        robpca.clean(sample().assign(essay="x" * 40_000), out, log=tmp_path / "log.csv")
    assert (out.read_text(), list(tmp_path.iterdir())) == ("earlier", [out])


def test_tsv_has_tabs_and_a_pipe_is_read_twice(cli, tmp_path):
    cli.json("clean", "-", "-o", "out.tsv.gz", input=sample().to_csv(index=False))
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).startswith(b"Time\t<script>")


def test_whole_numbers_too_large_for_a_sheet_keep_their_digits(tmp_path):
    table = pa.Table.from_pandas(sample().assign(key=2**60 + np.arange(90)))
    robpca.clean(table, tmp_path / "out.xlsx", exclude="key")
    assert read(tmp_path / "out.xlsx").key[1] == str(2**60 + 1)


@pytest.mark.parametrize(
    "name", ["LDPE.csv", "kamyr-digester.csv", "water-treatment.data", "Station_Daily.dat"]
)
def test_real_files_read_back_as_repaired(public_data, tmp_path, name):
    result = robpca.clean(public_data / "messy" / name, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(robpca.read_table(tmp_path / "out.csv").to_frame(), result.to_frame())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_notes_with_some_numbers_among_them_are_not_filled(tmp_path, name):
    frame = sample().assign(note=np.resize(["ok", "7", "flushed", "ok", "12", "ok", "leak"], 90), fixed=14.62)
    robpca.clean(frame, tmp_path / name, include="all")
    assert read(tmp_path / name)[["note", "fixed"]].equals(frame[["note", "fixed"]])
