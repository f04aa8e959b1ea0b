"""A table that is written in any dialect reads back the same."""

import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from robpca import read_table

NAMES = ["Temp °C", "FI-101.PV", "Druck, oben", 'Pipe 2"', "Level; tank", "pH"]
UNITS = ["°C", "kg/h", "bar", "mm", "%", "mV"]


def spell(value, marks, negative, gap):
    if np.isnan(value):
        return gap
    decimal, thousands = marks
    text = f"{abs(value):,.2f}".translate({ord("."): decimal, ord(","): thousands})
    return negative.format(text) if value < 0 else text


@settings(max_examples=120)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(3, 40),
    width=st.integers(2, 6),
    sep=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", " "), (".", "'")]),
    negative=st.sampled_from(["-{}", "−{}", "({})", "{}-"]),
    gap=st.sampled_from(["", "NaN", "n/a", "Bad Input", "#N/A", "-"]),
    stamp=st.sampled_from([None, "%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    extras=st.sets(st.sampled_from(["title", "units", "text", "blank", "repeat", "footer", "trailing"])),
)
def test_round_trip(seed, rows, width, sep, marks, negative, gap, stamp, quoting, newline, encoding, extras):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(rows, width)) * 10.0 ** rng.integers(0, 5, width)).round(2)
    X[rng.integers(rows), rng.integers(width)] = np.nan
    times = pd.date_range("2024-03-13", periods=rows, freq="7h")

    def line(time, cells, text):
        return [time] * bool(stamp) + cells + [text] * ("text" in extras) + [""] * ("trailing" in extras)

    header = line("Time", NAMES[:width], "Remark")
    body = [
        line(time.strftime(stamp or ""), [spell(value, marks, negative, gap) for value in row], "ok, seen")
        for time, row in zip(times, X, strict=True)
    ]
    middle = [[]] * ("blank" in extras) + [header] * ("repeat" in extras)
    above = [["Plant 7"], []] * ("title" in extras)
    units = [line("", UNITS[:width], "")] * ("units" in extras)
    below = [[], ["End of report"]] * ("footer" in extras)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, quoting=quoting, lineterminator=newline)
    writer.writerows([*above, header, *units, *body[:2], *middle, *body[2:], *below])

    table = read_table(io.BytesIO(text.getvalue().encode(encoding)))
    assert table.columns == tuple(NAMES[:width])
    assert table.units == (tuple(UNITS[:width]) if units else ("",) * width)
    assert_array_equal(table.values, X)
    assert not stamp or table.to_frame().index.tolist() == times.tolist()
