"""Long form whose rows belong together by a sample's name, and not by a time."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import InputError, read_table
from tests.shaped import assert_same, history, long

WIDE = history(60).set_axis([f"S-{i:03}" for i in range(60)]).rename_axis("Sample ID")
WIDE.iloc[5::7, 1] = np.nan
LONG = long(WIDE).dropna().rename(columns={"Tag": "Analyte", "Value": "Result"}).reset_index(drop=True)
NUMBER = LONG["Sample ID"].str[2:].astype(int)


def read(frame, **options):
    return read_table(io.StringIO(frame.to_csv(index=False)), **options)


@pytest.mark.parametrize("order", ["Sample ID", "Analyte"])
@pytest.mark.parametrize("names", [("Sample ID", "Analyte"), ("Bottle", "Parameter"), ("Lab No", "Test")])
def test_a_row_for_each_sample(order, names):
    rows = LONG.sort_values(order, kind="stable").set_axis([*names, "Result"], axis=1)
    assert_same(read(rows), WIDE)
    assert_same(read_table(rows), WIDE)


def test_a_sample_written_once():
    assert_same(read(LONG.assign(**{"Sample ID": LONG["Sample ID"].drop_duplicates()})), WIDE)


def test_what_stands_beside_the_readings():
    rows = LONG.assign(
        Site=np.where(NUMBER % 2, "north", "south"),
        Depth=NUMBER / 4,
        Unit=np.where(LONG.Analyte == "T1", "mg/l", "%"),
        Uncertainty=(LONG.Result / 50).round(3),
        Status=np.where(LONG.index == 0, "Rejected", "Valid"),
    )
    table = read(rows, by="Site")
    assert_same(table, WIDE.mask(WIDE.iloc[0, 0] == WIDE))
    assert table.units == ("mg/l", "%", "%", "%")
    assert table.segments.cells.to_pylist() == ["south", "north"] * 30
    chosen = read(rows, where="Site == north and Analyte != T4 and T1 > 0", exclude=["T3", "Uncertainty"])
    assert_same(chosen, WIDE[1::2][["T1", "T2"]])


def test_a_test_and_its_components_name_the_tag():
    rows = LONG.assign(Analysis=np.where(LONG.Analyte < "T3", "ICP", "GC"), Entered="2026-03-13 11:00:00")
    rows["Name"] = np.where(rows.pop("Analyte").isin(["T1", "T3"]), "first", "second")
    rows = rows.assign(Product="oil", Checked="yes", Analyst="AB")
    table = read(rows)
    assert table.columns == ("ICP first", "ICP second", "GC first", "GC second")
    np.testing.assert_array_equal(table.values, WIDE)


@pytest.mark.parametrize("names", [("Operator", "Device", "Weight"), ("Batch", "Compound", "Yield")])
def test_a_table_of_several_measurements_stays_rows(names):
    rows = LONG.set_axis(names, axis=1).assign(Count=np.arange(len(LONG)) % 7)
    assert read(rows).rows == len(rows)


def test_samples_of_one_date_are_not_mixed():
    days = pd.date_range("2026-01-13", periods=20).repeat(3)
    assert_same(read(LONG.assign(Date=days[NUMBER])), WIDE.set_axis(days))


def test_replicates_are_rows_if_a_column_tells_them_apart():
    twice = pd.concat([LONG.assign(Replicate=1), LONG.assign(Replicate=2, Result=LONG.Result + 1)])
    np.testing.assert_allclose(read(twice).values, pd.concat([WIDE, WIDE + 1]))
    with pytest.raises(InputError, match="--shape wide"):
        read(twice.drop(columns="Replicate"))


@pytest.mark.parametrize("axis", ["Wavelength (nm)", "x"])
@pytest.mark.parametrize("index", [WIDE.index, history(60).index])
def test_spectra_end_to_end(axis, index):
    spectra = history(60, 12).set_axis(index).set_axis([str(900.25 + i / 2) for i in range(12)], axis=1)
    assert_same(read(long(spectra).rename(columns={"Tag": axis, "Value": "Absorbance"})), spectra)


def test_a_copy_keeps_the_shape(cli, tmp_path):
    rows = LONG.copy()
    rows.loc[42, "Result"] = -9999
    rows.to_csv(source := tmp_path / "lab.csv", index=False)
    cli.json("clean", source, "-o", tmp_path / "copy.csv")
    copy = pd.read_csv(tmp_path / "copy.csv")
    pd.testing.assert_frame_equal(copy.drop(42), rows.drop(42))
    assert copy.Result[42] == pytest.approx(LONG.Result[42], abs=2)


def test_a_measured_wavelength_is_no_axis():
    rows = pd.DataFrame({"Sample": NUMBER, "Wavelength": LONG.Result + 800, "Power": LONG.Result / 7})
    assert read(rows).rows == len(rows)


def test_a_decimal_comma_in_the_one_column_of_numbers():
    assert_same(read_table(io.StringIO(LONG.to_csv(sep=";", decimal=",", index=False))), WIDE)


def test_a_result_that_fails_its_specification_is_a_reading():
    assert_same(read(LONG.assign(Status=np.where(LONG.Result > 51, "Fail", "Pass"))), WIDE)


@pytest.mark.parametrize("rows", [LONG, long(history(60)).rename(columns={"Value": "Result"})])
def test_the_sign_of_a_limit_in_a_column_of_its_own(rows):
    low = rows.Result < 48
    table = read(rows.assign(Result=rows.Result.clip(48), Qualifier=np.where(low, "<", "")))
    assert sum(len(own.row) for own in table.censored.values()) == low.sum() > 0


def test_one_sample_against_a_model(cli, save, tmp_path):
    cli.json("fit", save(LONG.to_csv(index=False).encode()), "-o", "m")
    cli.json(
        "transform", save(LONG[4:8].to_csv(index=False).encode()), "--model", "m", "-o", tmp_path / "t.csv"
    )
    assert pd.read_csv(tmp_path / "t.csv").PC1.notna().tolist() == [True]


def test_the_unit_is_in_the_column_that_has_one():
    assert set(read(LONG.assign(DepthUnit="", Unit="mg/l")).units) == {"mg/l"}
