"""Files of many blocks, and the limits."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from robpca import read_table
from robpca.errors import InputError
from robpca.io.formats import delimited
from robpca.io.options import MAX_COLUMNS, MAX_LINE


@pytest.fixture(params=[2503, 4001])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", request.param)


@pytest.fixture
def frame():
    X = np.random.default_rng(0).normal(5, 2, (1500, 2)).round(2)
    return pd.DataFrame(X, pd.date_range("2024-03-01", periods=1500, freq="min", name="Time"), ["a", "b"])


@pytest.mark.parametrize("note", ['two\nlines, "quoted"\n1,2,3', 'a 5" pipe'])
def test_quotes_at_block_borders(frame, small_blocks, note):
    text = frame.assign(note=note).to_csv().replace('"a 5"" pipe"', note)
    assert_array_equal(read_table(io.StringIO(text)).values, frame)


def test_clutter_at_block_borders(frame, small_blocks):
    pages = [frame[first : first + 7].to_csv() + "\n" for first in range(0, 1500, 7)]
    table = read_table(io.StringIO("".join(pages) + "Total,1,2\nEnd of report\n"))
    assert_array_equal(table.values, frame)
    assert table.to_frame().index.tolist() == frame.index.tolist()


def test_late_words_and_codes_keep_their_rows(frame, small_blocks, cli, save):
    frame = frame.astype(object)
    frame.iloc[1200, 0], frame.iloc[1400, 1] = "Bad", -9999
    rows = {found["code"]: found["rows"] for found in cli.json("diagnose", save(frame))["findings"]}
    assert (rows["non_numeric"], rows["sentinel"]) == ([[1201, 1201]], [[1401, 1401]])


def test_a_late_broken_row_is_refused_by_line(frame, small_blocks):
    with pytest.raises(InputError, match="line 1502 has 4 cells"):
        read_table(io.StringIO(frame.to_csv() + "2024-03-03,1,5,2\n"))


def test_a_wide_spectrum(save):
    X = np.random.default_rng(0).random((6, 12_000)).round(3)
    text = "\n".join(",".join(map(str, row)) for row in [range(400, 12_400), *X.tolist()])
    table = read_table(save(text))
    assert table.columns[-1] == "12399"
    assert_array_equal(table.values, X)


@pytest.mark.parametrize("sep", [",", " "])
def test_too_many_columns_are_refused(save, sep):
    with pytest.raises(InputError, match="limit is 100,000"):
        read_table(save((sep.join(["1"] * (MAX_COLUMNS + 1)) + "\n") * 3))


def test_too_long_a_line_is_refused(save):
    with pytest.raises(InputError, match="limit of 4,000,000"):
        read_table(save("a,b\n1,2\n" + "1" * (MAX_LINE + 1)))
