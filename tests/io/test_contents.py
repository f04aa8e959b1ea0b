"""Cells with units, identifiers and notes: what is a measurement, and what only looks like one."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from robpca import read_table

X = np.random.default_rng(0).uniform(1, 9, 60).round(2)


def read(name, cells, sep=",", **options):
    frame = pd.DataFrame({"a": X + 1, name: cells, "b": X[::-1]})
    return read_table(io.StringIO(frame.to_csv(index=False, sep=sep)), **options)


@pytest.mark.parametrize("form", ["{} kg", "{}°C", "{}\xa0m³/h"])
def test_a_unit_in_every_cell(form):
    cells = [form.format(x) for x in X]
    cells[5:7] = "", "Bad"
    commas = [cell.replace(".", ",") for cell in cells]
    for table in read("w", cells), read("w", commas, ";"), read_table(pd.DataFrame({"w": cells})):
        assert table.summary().units == {"w": form[2:].strip()}
        assert_allclose(table.to_frame().w, np.where(np.isin(np.arange(60), [5, 6]), np.nan, X))


def test_a_display_that_changes_its_prefix():
    cells = [f"{x} kW" if x > 3 else f"{1000 * x:.0f} W" for x in X]
    assert_allclose(read("P", cells).to_frame().P, X)


def test_a_table_in_which_every_cell_has_a_unit():
    table = read_table(
        io.StringIO("Report\n\nw;T\n" + "".join(f"{x} kg;{x} °C\n" for x in X).replace(".", ","))
    )
    assert table.columns == ("w", "T")
    assert_allclose(table.values.T, [X, X])


@pytest.mark.parametrize("form", ["{:.0f}A", "{:.0f} apples", "{:.0f}th"])
def test_names_that_start_with_a_number_stay_text(form):
    assert read("c", [form.format(x) for x in X]).columns == ("a", "b")


@pytest.mark.parametrize(
    ("name", "form"), [("site", "0{:.0f}104"), ("k", "{:.0f}00000000000000123"), ("SampleID", "20{:.0f}31")]
)
def test_identifiers_are_left_out_unless_chosen(name, form):
    cells = [form.format(x) for x in X]
    assert [(own.column, own.reason) for own in read(name, cells).ignored] == [(name, "identifier")]
    assert read(name, cells, columns=[name]).columns == (name,)


@pytest.mark.parametrize("name", ["Wind dir", "Depth (mm)"])
def test_padded_readings_stay(name):
    assert name in read(name, [f"{40 * x:03.0f}" for x in X]).columns


def test_a_logger_that_pads_every_reading():
    text = "a,b,c\n" + "".join(f"{10 * x:04.0f},{20 * x:04.0f},{x}\n" for x in X)
    assert read_table(io.StringIO(text)).columns == ("a", "b", "c")


@pytest.mark.parametrize(
    ("name", "words", "stays"),
    [
        ("c", ["ok", "checked", "see log"], False),
        ("Notes", ["ok"], False),
        ("c", ["Bad", "I/O Timeout", "Shutdown"], True),
        ("c", ["Wartung"], True),
    ],
)
def test_a_column_with_a_fifth_numbers(name, words, stays):
    cells = [x if i % 5 == 0 else words[i % len(words)] for i, x in enumerate(X)]
    assert (name in read(name, cells).columns) == stays
