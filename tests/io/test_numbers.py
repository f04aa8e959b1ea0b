"""Spellings of numbers and of "no value"."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from robpca import read_table
from robpca.errors import InputError

nan = np.nan


def column(cells, sep=";", **options):
    """The values of `cells`, saved beside a column that says nothing about decimal marks."""
    rows = [f'{7 * i % 5}{sep}"{cell}"' for i, cell in enumerate(cells)]
    return read_table(io.StringIO("\n".join([f"n{sep}x", *rows])), **options).values[:, 1]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25", "-0,125"], [1.5, 2.25, -0.125]),
        (["1.234,5", "987,25", "1.000"], [1234.5, 987.25, 1000]),
        (["1,234.5", "987.25", "1,000"], [1234.5, 987.25, 1000]),
        (["1 234,5", "12\u00a0000", "1\u202f000,5"], [1234.5, 12000, 1000.5]),
        (["1'234.5", "1’000", "12,34,567.5"], [1234.5, 1000, 1234567.5]),
        (["1,234,567", "2,500", "12"], [1234567, 2500, 12]),
        (["−1.5", "(2.5)", "3.5-", "+4.5", "1.5e−3"], [-1.5, -2.5, -3.5, 4.5, 0.0015]),
        (["12.5%", "7 %", "-0.5%", "(2.5%)"], [0.125, 0.07, -0.005, -0.025]),
        (["$1,200.50", "-$3.25", "($4.50)", "5.25 €"], [1200.5, -3.25, -4.5, 5.25]),
        (["1.5E+03", "1.5D-02", ".5", "5.", " 2.5 ", "１２.５"], [1500, 0.015, 0.5, 5, 2.5, 12.5]),
        (["1,5E+03", ",5", "2,5"], [1500, 0.5, 2.5]),
        (["1.5", "2.5", "3,5"], [1.5, 2.5, 3.5]),
        (["1.5", "2.5", "3.5", "10²", "1.2.3", "0x10"], [1.5, 2.5, 3.5, nan, nan, nan]),
    ],
)
@pytest.mark.parametrize("sep", [";", ",", "\t"])
def test_spellings(cells, values, sep):
    assert_allclose(column(cells, sep), values, rtol=1e-15)


@pytest.mark.parametrize(
    ("cells", "sep"),
    [(["1,234", "987", "2,500"], ";"), (["1.234", "87", "2.500"], ";"), (["1,234"] * 3, "\t")],
)
def test_an_ambiguous_mark_is_refused_until_it_is_given(cells, sep):
    with pytest.raises(InputError, match=r"line 2 .*--decimal"):
        column(cells, sep)
    assert {column(cells, sep, decimal=mark)[0] for mark in ".,"} == {1.234, 1234}


def test_a_decimal_comma_that_first_shows_late():
    assert column(["0"] * 600 + ["1,5", "1,234"])[-2:].tolist() == [1.5, 1.234]


def test_one_column_of_decimal_commas():
    assert read_table(io.StringIO("T\n20,5\n21,25\n19\n22,75\n")).values.T.tolist() == [
        [20.5, 21.25, 19, 22.75]
    ]


def test_words_and_infinities_are_reported_and_blanks_are_not():
    cells = ["1.5", "", "NA", "n/a", "NULL", "?", "-", "Bad", "inf", "-Infinity", "#DIV/0!", *"2739465"]
    table = read_table(io.StringIO("a,b\n" + "".join(f"{cell},1.5\n" for cell in cells)))
    assert table.gaps.tolist() == [10, 0]
    assert set(table.words[0].texts) == {"Bad", "inf", "-Infinity", "#DIV/0!"}


def test_a_sensor_that_is_bad_for_most_of_the_file():
    values = column(["Bad"] * 700 + ["1.5", "2.5", "3.5", "2.25", "1.75"])
    assert (np.isnan(values).sum(), values[-1]) == (700, 1.75)


@pytest.fixture
def weather():
    rng = np.random.default_rng(0)
    columns = {"T": rng.normal(12, 3, 300).round(1), "hPa": rng.normal(1002, 6, 300).round()}
    return pd.DataFrame(columns | {"valve": rng.normal(40, 1, 300).round(1)})


@pytest.mark.parametrize("code", [-9999, -999, -999.9, -200, 9999, 9999999, 1e30, -1e30, 2147483647])
def test_a_code_apart_from_the_readings_is_a_gap(weather, save, code):
    weather.loc[[5, 9], "T"] = code
    table = read_table(save(weather))
    assert_array_equal(table.values, weather.replace(code, nan))
    assert [float(found.texts[0]) for found in table.sentinels] == [code]
    assert table.low[0] > 0 < 30 - table.high[0]


def test_readings_are_no_codes(weather):
    weather.loc[[5, 9], "valve"] = [0, 100]
    weather.loc[7, "T"] = 999
    assert (weather["hPa"] == 999).any()
    assert read_table(weather).gaps.tolist() == [1, 0, 0]


def test_a_code_proved_in_one_column_holds_in_the_others(weather):
    weather["power"] = np.random.default_rng(1).normal(0, 300, 300).round(2)
    weather.loc[3, "power"] = -200
    assert not read_table(weather).gaps.any()
    weather.loc[8, "T"] = -200
    assert read_table(weather).gaps.tolist() == [1, 0, 0, 1]


def test_codes_in_float32(weather):
    weather.loc[[5, 9], "T"] = [-999.9, 1e30]
    assert read_table(weather.astype("float32")).gaps.tolist() == [2, 0, 0]


def test_missing_replaces_the_guessed_codes():
    cells = ["1.5", "-9999", "-1", "kaputt", "2.5"]
    assert_array_equal(column(cells, missing=[-1, "kaputt"]), [1.5, -9999, nan, nan, 2.5])
    assert_array_equal(column(cells, missing="none"), [1.5, -9999, -1, nan, 2.5])
