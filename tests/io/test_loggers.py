"""Habits of loggers and instruments, each of which once spoilt a reading."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import read_table
from tests.shaped import assert_same, history, long

WIDE = history(200)
TEXT = WIDE.to_csv()


def read(text):
    return read_table(io.StringIO(text))


def test_an_uneven_axis_as_names():
    spectra = history(30, 20).set_axis([f"{45 + i // 2 + i * 0.1:.1f}" for i in range(20)], axis=1)
    table = read(spectra.to_csv(index=False))
    assert (table.columns, table.rows) == (tuple(spectra), 30)


def test_a_header_that_comes_twice_gives_no_units():
    assert read(TEXT.partition("\n")[0] + "\n" + TEXT).units == ("",) * 4


def test_one_name_beside_an_unnamed_time():
    assert_same(read(WIDE[["T1"]].rename_axis(None).to_csv()), WIDE[["T1"]])


def test_a_sign_in_a_place_of_its_own():
    assert_same(read((WIDE - 50).to_csv(float_format=lambda v: f"{'+-'[int(v < 0)]} {abs(v)}")), WIDE - 50)


@pytest.mark.parametrize("zone", ["", "CET "])
def test_stamps_with_the_year_last(zone):
    assert_same(read(WIDE.to_csv(date_format=f"%a %b %d %H:%M:%S {zone}%Y")), WIDE)


def test_a_date_only_on_each_days_first_row():
    days = WIDE.index.strftime("%Y-%m-%d").to_series().mask(lambda own: own.duplicated()).to_numpy()
    table = read(WIDE.assign(Date=days, Clock=WIDE.index.strftime("%H:%M")).to_csv(index=False))
    assert set(np.diff(table.clock.seconds)) == {600}


def test_one_date_that_fits_both_orders_and_has_no_times_is_no_time():
    table = read(WIDE.assign(Date="1/3/2019").to_csv(index=False))
    assert (table.time_column, table.rows) == (None, 200)


def test_the_space_of_a_stamp_is_no_separator_among_many_words():
    rows = long(WIDE).assign(**dict.fromkeys("abcdefg", "word"))
    assert_same(read(rows[[*rows.columns[1:], "Time"]].to_csv(index=False)), WIDE)


def test_details_in_a_column_that_the_rows_leave_blank():
    details = "Samples,200,200,200,200\nX0,0.0,0.0,0.0,0.0\nDelta_X,0.001,0.001,0.001,0.001\nEnd,,,,\n"
    rows = WIDE.set_axis([""] * 200).rename_axis("X").to_csv()
    np.testing.assert_array_equal(read(details + rows).to_frame()[WIDE.columns], WIDE)


@pytest.mark.parametrize("name", ["{} Quality", "Quality"])
@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad_Stale"), (192, 24)])
def test_a_quality_beside_each_tag_of_a_wide_table(cli, save, tmp_path, name, good, bad):
    spoilt = np.arange(WIDE.size).reshape(WIDE.shape) % 37 == 5
    said = WIDE.transform(lambda own: np.where(spoilt[:, WIDE.columns.get_loc(own.name)], bad, good))
    parts = (own for tag in WIDE for own in (WIDE.mask(spoilt, 0)[tag], said[tag].rename(name.format(tag))))
    rows = pd.concat(parts, axis=1)
    assert_same(read(rows.to_csv()), WIDE.mask(spoilt))
    assert_same(read_table(rows), WIDE.mask(spoilt))
    assert not read_table(rows, good="any").gaps.any()
    cli.json("clean", save(rows.to_csv().encode()), "-o", tmp_path / "copy.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "copy.csv")[WIDE.columns], WIDE, atol=2)


def test_a_lone_quality_is_a_class():
    assert_same(read_table(WIDE.assign(quality=np.where(WIDE.T4 > 48, "good", "bad"))), WIDE)
