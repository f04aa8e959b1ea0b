"""The log holds what the copy holds, and the flags lie over the input cell for cell."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca.io.writers import sheet
from tests.plants import steady

TIMED = steady(120, 4).round(2)
TIMED.iloc[50, 1] = np.nan
PLAIN = TIMED.reset_index(drop=True)
LINES = PLAIN.to_csv(index=False).splitlines(keepends=True)

TEXTS = {
    "no header": (TIMED.to_csv(header=False), {"header": None}),
    "date and time": (PLAIN.assign(Date=TIMED.index.date, Time=TIMED.index.time).to_csv(index=False), {}),
    "an unnamed index": (TIMED.rename_axis(None).to_csv(), {}),
    "a title and semicolons": ("Plant 7\n" + TIMED.to_csv(sep=";", decimal=","), {"sep": ";", "skiprows": 1}),
    "empty lines": ("".join([*LINES[:10], ",,,\n", *LINES[10:20], "\n", *LINES[20:]]), {}),
    "spaces": (PLAIN.to_csv(index=False, sep=" ", na_rep="NaN"), {"sep": " "}),
}


def assert_overlays(flags, given):
    """Whatever is no code is the input's own cell, and the one fill is where the gap was."""
    assert flags.index.equals(given.index)
    assert list(flags) == list(given)
    assert ((flags == given) | flags.isna() | flags.isin(["ok", "filled gap"])).all(axis=None)
    assert (flags == "ok").sum().sum() == TIMED.size - 1
    assert given.isna().to_numpy()[flags == "filled gap"].tolist() == [True]


@pytest.mark.parametrize("name", TEXTS)
def test_the_flags_of_text_are_read_as_the_text_is(save, tmp_path, name):
    text, options = TEXTS[name]
    robpca.clean(source := save(text), flags=tmp_path / "flags.csv")
    assert_overlays(pd.read_csv(tmp_path / "flags.csv", **options), pd.read_csv(source, **options))


@pytest.mark.parametrize("frame", [TIMED, PLAIN, TIMED.tz_localize("Asia/Tokyo").rename_axis(None)])
def test_the_flags_of_a_frame_and_of_parquet_keep_the_index(tmp_path, frame):
    frame.to_parquet(tmp_path / "in.parquet")
    for source in (frame, tmp_path / "in.parquet"):
        robpca.clean(source, flags=tmp_path / "flags.parquet")
        assert_overlays(pd.read_parquet(tmp_path / "flags.parquet"), frame)


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_the_flags_of_a_sheet_keep_its_title_and_dates(tmp_path):
    paths = tmp_path / "flags.xlsx", tmp_path / "in.xlsx"
    TIMED.to_excel(paths[1], startrow=2)
    robpca.clean(paths[1], flags=paths[0])
    assert_overlays(*(pd.read_excel(path, engine="calamine", skiprows=2) for path in paths))


def test_no_name_in_the_flags_is_a_formula(save, tmp_path):
    robpca.clean(save(PLAIN.rename(columns={"T0": "=1+1"}).to_csv(index=False)), flags=tmp_path / "flags.csv")
    assert (tmp_path / "flags.csv").read_text().startswith("'=1+1,")


@pytest.mark.parametrize(
    "typed",
    [
        lambda x: x.astype("float32"),
        lambda x: (100 * x).round().astype("Int16"),
        lambda x: x.map(lambda value: Decimal(f"{value:.2f}"), na_action="ignore"),
    ],
)
def test_the_log_and_the_frame_hold_what_the_copy_holds(tmp_path, typed):
    frame = TIMED.assign(T1=typed(TIMED.T1 + np.random.default_rng(0).normal(0, 0.01, len(TIMED))))
    written = robpca.clean(frame, tmp_path / "out.parquet")
    held = float(pd.read_parquet(tmp_path / "out.parquet").T1.iloc[50])
    for result in (written, robpca.clean(frame)):
        assert result.log().new.tolist() == [held] == [result.to_frame().T1.iloc[50]]


def test_the_log_has_the_old_text_though_nothing_is_written(save):
    assert robpca.clean(save(TIMED.to_csv(na_rep="Bad Input"))).log().old.tolist() == ["Bad Input"]


@pytest.mark.parametrize("option", ["output", "flags"])
def test_a_table_too_long_for_a_sheet_is_refused_before_the_fit(tmp_path, monkeypatch, option):
    monkeypatch.setattr(sheet, "SHEET_ROWS", 100)
    monkeypatch.setattr("robpca.pipeline.run", lambda *_: pytest.fail("it was fitted"))
    with pytest.raises(ValueError, match="does not fit on a sheet"):
        robpca.clean(TIMED, **{option: tmp_path / "out.xlsx"})


def test_a_stream_is_not_called_by_the_name_of_its_temporary_copy():
    assert robpca.clean(io.StringIO(TIMED.to_csv())).analysis.table.name == "the table"
