import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from robpca import clean, read_table
from tests.shaped import assert_same, history, long, pairs, stacked, write_sheets

TRUE = history(300, 6)
SPOILT = TRUE.copy()
SPOILT.iloc[100, 1] += 40
SPOILT.iloc[200, 4] -= 40
SHAPES = {
    "long": (long(SPOILT).sort_values("Tag", kind="stable").assign(Quality="Good"), {}),
    "stacked": (stacked(SPOILT)[0], {}),
    "pairs": (pairs(SPOILT.assign(T2=SPOILT.T2[10:])), {}),
    "transposed": (SPOILT.T.rename_axis("Tag").reset_index(), {"transpose": True}),
    "chosen": (SPOILT.reset_index(), {"where": "Time >= 2026-03-13 05:00"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_changed_cells_differ(tmp_path, shape):
    (rows, options), source = SHAPES[shape], tmp_path / "in.csv"
    source.write_text("Plant 7\n\n" + rows.to_csv(index=False, sep=";", decimal=",") + "\n# end\n")
    result = clean(source, tmp_path / "out.csv", flags=tmp_path / "flags.csv", **options)
    before, after, flags = (
        (tmp_path / f"{name}.csv").read_text().splitlines() for name in ("in", "out", "flags")
    )
    cells = zip(
        *([(i, c) for i, line in enumerate(x) for c in line.split(";")] for x in (before, after)), strict=True
    )
    changed = [(old[0] - 2, old[1], new[1]) for old, new in cells if old != new]
    log = result.log()
    assert (
        sorted(zip(log.row, log.old, (str(new).replace(".", ",") for new in log.new), strict=True)) == changed
    )
    assert [i - 2 for i, line in enumerate(flags) if "filled spike" in line] == [row for row, _, _ in changed]
    again = read_table(tmp_path / "out.csv", **options).to_frame()
    np.testing.assert_allclose(again, result.to_frame())
    assert np.abs(again - again.median()).max(axis=None) < 25
    assert result.notes
    assert not result.not_kept


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_a_long_frame_to_other_formats(tmp_path, name):
    result = clean(long(SPOILT), tmp_path / name)
    assert result.changed == {"spike": 2}
    assert read_table(tmp_path / name, shape="wide").rows == SPOILT.size
    assert_same(read_table(tmp_path / name), result.to_frame())


def test_a_gap_with_no_row_is_left_and_one_of_bad_quality_is_filled(tmp_path):
    rows = long(TRUE).assign(Quality="Good").drop(index=301)
    rows.loc[602, ["Value", "Quality"]] = 0, "Bad"
    result = clean(rows, tmp_path / "out.csv")
    assert result.log()[["row", "column", "old"]].values.tolist() == [[602, "T3", "0"]]
    assert result.left == {"gap or held value that the input has no cell for": 1}
    assert "Quality columns stay" in result.notes[-1]
    assert pd.read_csv(tmp_path / "out.csv").Value[601] == pytest.approx(TRUE.T3.iloc[100], abs=0.5)
    assert clean(rows).to_frame().notna().all(axis=None)


def test_a_sheet_for_each_tag_stays_so_in_a_workbook(tmp_path):
    source = write_sheets(SPOILT, tmp_path / "in.xlsx")
    result = clean(source, tmp_path / "out.xlsx", flags=tmp_path / "flags.xlsx")
    assert result.not_kept == ("any formatting and formulas (their values stay)",)
    assert read_table(tmp_path / "out.xlsx").origin.shape == "sheets"
    assert_same(read_table(tmp_path / "out.xlsx"), result.to_frame())
    flags = CalamineWorkbook.from_path(tmp_path / "flags.xlsx").get_sheet_by_name(
        "T5", load_merged_cells=False
    )
    assert flags.to_python()[201][1] == "filled spike"
    result = clean(source, tmp_path / "out.csv")
    assert result.not_kept[0].startswith("the 6 sheets with their own stamps: the copy is the table")
    assert_same(read_table(tmp_path / "out.csv"), result.to_frame())


@pytest.mark.parametrize("options", [{"every": "20min"}, {"preprocess": "log"}])
def test_computed_values_are_written_as_a_table_of_their_own(tmp_path, options):
    result = clean(SPOILT, tmp_path / "out.csv", flags=tmp_path / "flags.csv", **options)
    assert f"after --{next(iter(options))}" in result.not_kept[0]
    assert_same(read_table(tmp_path / "out.csv"), result.to_frame())
    assert (pd.read_csv(tmp_path / "flags.csv") == "filled spike").sum(axis=None) == 2
