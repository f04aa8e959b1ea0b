import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

from robpca import InputError, diagnose, read_table
from robpca.execution import chunks
from tests.shaped import assert_same, history, long

WIDE = history(400)
NOTED = WIDE.assign(Unit=["A", "b c", "D", ""] * 100, Lot=np.arange(400) // 50).rename(
    columns={"T4": "F (kg/h)"}
)


def read(frame, **options):
    return read_table(io.StringIO(frame.to_csv()), **options)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2026-03-14", "2026-03-14"),
        ("2026-03-14 08:00", "2026-03-14T11:50"),
        (None, "2026-03"),
        (pd.Timestamp("2026-03-14 23:55"), None),
    ],
)
def test_both_ends_are_included_and_a_date_is_its_whole_day(start, end):
    assert_same(read(WIDE, start=start, end=end), WIDE[start:end])
    assert_same(read_table(long(WIDE), start=start, end=end), WIDE[start:end])


def test_ends_on_other_clocks():
    assert read(WIDE, end=date(2026, 3, 13)).rows == 144
    zoned = WIDE.tz_localize("+01:00")
    assert read(zoned, start="2026-03-15 00:00").rows == read(zoned, start="2026-03-14T23:00Z").rows == 112
    assert read(WIDE.set_axis(pd.Index(np.arange(400) / 2, name="Time")), start=10, end="12").rows == 5
    assert (
        read(WIDE[:100].set_axis(WIDE.index[100:200].strftime("%H:%M")), start="23:00", end="1:00").rows == 13
    )
    np.testing.assert_array_equal(read_table(WIDE.to_numpy(), start=3, end=5).values, WIDE[2:5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "14/03/2026"}, "such as 2026-03-01"),
        ({"start": "2026-03-14T00:00+02:00"}, "offset only if"),
        ({"start": "2027"}, "runs from 2026-03-13 00:00 to"),
        ({"where": "Unit == Z"}, "Unit is A, b c and D"),
        ({"where": "Unti == A"}, "Did you mean 'Unit'"),
        ({"where": "Unit > A"}, "Give a number"),
        ({"where": "__import__('os').getcwd()"}, "Give comparisons"),
        ({"where": "T1 > 5 and"}, "Give comparisons"),
        ({"where": "(" * 5000}, "Give comparisons"),
        ({"every": "10"}, "such as 30s"),
        ({"every": "1h", "time": "none"}, "needs a time column"),
        ({"every": "1h", "kinds": {"wd": "angle"}}, "no such column"),
        ({"columns": "100:200"}, "no column's name"),
        ({"preprocess": "sqrt"}, "any of log"),
        ({"preprocess": "derivative:15"}, "at least 15 columns"),
        ({"preprocess": "log"}, r"positive values.*Lot"),
    ],
)
def test_a_refusal_names_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        read(NOTED, **options)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("unit = a", "Unit == 'A'"),
        ("Unit == b c or T1>51 and T2<=50", "Unit == 'b c' or T1 > 51 and T2 <= 50"),
        ("(Unit == 'b c' | T1 > 51) & not Lot == 2", "(Unit == 'b c' or T1 > 51) and Lot != 2"),
        ("Unit not in (A, \"b c\") and Unit != ''", "Unit == 'D'"),
        (["F (kg/h) >= 5e1", "Lot in (1, 3.0)"], "`F (kg/h)` >= 50 and Lot in (1, 3)"),
        ("Time > 2026-03-13 and Time < 2026-03-14 06:00", "'2026-03-14' <= Time < '2026-03-14 06:00'"),
    ],
)
@pytest.mark.parametrize("exclude", [(), "Lot,T2"])
def test_where_on_text_numbers_and_columns_that_are_left_out(where, query, exclude):
    assert read(NOTED, where=where, exclude=exclude).index().tolist() == NOTED.query(query).index.tolist()


def test_where_before_and_after_a_pivot():
    table = read_table(long(WIDE), where="Tag != T1 and T2 > 50")
    assert_same(table, WIDE.query("T2 > 50").drop(columns="T1"))


def test_chosen_rows_keep_their_numbers_words_and_codes():
    frame = WIDE.astype(object)
    frame.iloc[[5, 300], 0], frame.iloc[[6, 310], 1], frame.iloc[330:390, 2] = "Bad", -9999, 51.5
    assert read(frame, where="T2 < 1000").rows == 398
    result = diagnose(io.StringIO(frame.to_csv()), start="2026-03-14")
    found = {finding.code: finding for finding in result.findings}
    assert [found[code].rows for code in ("non_numeric", "sentinel", "stuck")] == [
        ((301, 301),),
        ((311, 311),),
        ((331, 390),),
    ]
    assert "rows 331-390" in found["stuck"].message


def test_every_is_the_mean_in_any_order_and_any_chunks(monkeypatch):
    wide = WIDE.mask(np.random.default_rng(0).random(WIDE.shape) < 0.3)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 50)
    for every, rule in (("1h", "h"), (timedelta(days=1), "D"), ("90 min", "90min")):
        assert_same(read(wide[::-1], every=every), wide.resample(rule).mean())
    assert read(wide, every="1h").numbers([0, 1]).tolist() == [1, 7]
    assert read(wide, every="1w").row_names(np.arange(1)) == ["2026-03-09"]


def test_every_minds_angles_states_and_counters():
    turning = np.tile([350.0, 20.0, 355.0, 15.0], 100) + np.arange(400) // 4 % 10 * 30 * (
        np.arange(400) > 200
    )
    wide = WIDE.assign(wd=turning % 360, fan=np.arange(400) // 25 % 3, meter=WIDE.T1.cumsum())
    frame = read(wide, every="40min").to_frame()
    np.testing.assert_allclose(frame.wd[:50], 5)
    np.testing.assert_allclose(frame[["fan", "meter"]], wide[["fan", "meter"]][3::4])
    assert read(wide, every="40min", kinds={"wd": "continuous"}).to_frame().wd.iloc[0] == 185


def test_every_keeps_segments_apart():
    both = pd.concat([WIDE.assign(Pump="A"), (WIDE + 100).assign(Pump="B")]).sort_index(kind="stable")
    hourly = WIDE.resample("h").mean()
    assert_same(read(both, by="Pump", every="1h"), pd.concat([hourly, hourly + 100]))


def test_ranges_of_numeric_names():
    frame = pd.DataFrame(
        history(20, 6).to_numpy(), columns=["900", "950.5", "1000 nm", "X1100", "10-20", "fat"]
    )
    assert read_table(frame, columns="950:1100").columns == ("950.5", "1000 nm", "X1100")
    assert read_table(frame, columns="1100-1000,fat").columns == ("1000 nm", "X1100", "fat")
    assert read_table(frame, exclude=["950..", "10-20"]).columns == ("900", "fat")


def test_preprocessing_matches_its_definition_and_keeps_gaps():
    X = history(30, 25).to_numpy(copy=True)
    logs = np.log(X)
    snv = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, ddof=1, keepdims=True)
    np.testing.assert_allclose(
        read_table(X, preprocess="log,snv,derivative").values, savgol_filter(snv, 11, 2, 1)
    )
    np.testing.assert_allclose(read_table(X, preprocess="derivative2:5").values, savgol_filter(X, 5, 2, 2))
    X[3, 7], X[4] = np.nan, 1.0
    assert read_table(X, preprocess="derivative").gaps.sum() == 1
    assert read_table(X, preprocess="snv").gaps.sum() == 26
