"""Times, labels and counters, which are no measurements."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import read_table
from robpca.errors import InputError

STAMPS = pd.date_range("2024-03-01 06:00", periods=40, freq="9h")


def read(columns, /, **options):
    """These columns, saved as CSV before two measurements."""
    frame = pd.DataFrame(columns)
    frame[["a", "b"]] = np.random.default_rng(0).normal(size=(len(frame), 2)).round(2)
    return read_table(io.StringIO(frame.to_csv(index=False)), **options)


def assert_times(table, stamps):
    assert table.columns == ("a", "b")
    assert table.to_frame().index.tolist() == list(stamps)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.%f+05:30",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S CET",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d_%H-%M-%S",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%Y%m%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%Y %H:%M -0500",
        "%d-%b-%y %H:%M:%S",
        "%b %d, %Y %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_time_stamps(form):
    assert_times(read({"Time": [stamp.strftime(form) for stamp in STAMPS]}), STAMPS)


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": "%d/%m/%Y", "Time": "%H.%M.%S"},
        {"Time": "%H:%M", "Date": "%Y-%m-%d"},
        {"Date": "%Y-%m-%d 00:00:00", "Time": "%H:%M:%S"},
        {"Date": "%Y%m%d", "Time": "%H:%M"},
        {"Day": "%m/%d/%y", "Clock": "%I:%M %p"},
        {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"},
    ],
)
def test_a_time_in_several_columns(columns):
    assert_times(read({name: STAMPS.strftime(form) for name, form in columns.items()}), STAMPS)


@pytest.mark.parametrize(("unit", "epoch"), [("1s", "1970"), ("1ms", "1970"), ("1D", "1899-12-30")])
def test_times_as_numbers(unit, epoch):
    assert_times(read({"Timestamp": (STAMPS - pd.Timestamp(epoch)) / pd.Timedelta(unit)}), STAMPS)


def test_serial_dates_with_several_rows_a_day():
    days = STAMPS.normalize()
    assert_times(read({"Date": (days - pd.Timestamp("1899-12-30")).days}), days)


def test_elapsed_time_is_no_date():
    table = read({"Time (ms)": np.arange(300) * 250})
    assert table.row_names(np.array([0, 200])) == ["0", "50000"]


@pytest.mark.parametrize("form", ["{h}:{m:02}:00", "{h24:02}:{m:02}", "{h24:02}:{m:02}:00.000"])
def test_times_of_day_run_on_past_midnight(form):
    hours, minutes = np.divmod(np.arange(80) * 30, 60)
    stamps = [form.format(h=h, h24=h % 24, m=m) for h, m in zip(hours, minutes, strict=True)]
    assert set(np.diff(read({"Time": stamps}).clock.seconds)) == {1800}


def test_midnight_written_as_hour_24():
    stamps = ["2024-03-01 23:00", "2024-03-01 24:00", "2024-03-02 01:00"]
    assert_times(read({"Time": stamps}), pd.date_range("2024-03-01 23:00", periods=3, freq="h"))


def test_midnight_written_without_a_time():
    stamps = pd.date_range("2024-03-01", periods=60, freq="6h")
    assert_times(read({"Time": stamps.strftime("%d/%m/%Y %H:%M").str.removesuffix(" 00:00")}), stamps)


def test_a_change_to_summer_time_is_no_gap():
    stamps = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")
    assert set(np.diff(read({"Time": stamps}).clock.seconds)) == {3600}


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
@pytest.mark.parametrize(("step", "rows"), [("D", 13), ("D", 400), ("MS", 30), ("7D", 20)])
def test_day_and_month_are_told_apart_by_the_steps(form, step, rows):
    stamps = pd.date_range("2023-02-01", periods=rows, freq=step)
    table = read({"Date": stamps.strftime(form)})
    assert_times(table, stamps)
    assert "-first)" in " ".join(table.notes)


def test_day_first_can_be_given():
    dates = {"Date": ["01/02/2024", "01/03/2024", "01/04/2024"]}
    assert_times(read(dates, day_first=True), pd.date_range("2024-02-01", periods=3, freq="MS"))
    with pytest.raises(InputError, match="--day-first"):
        read({"Date": STAMPS.strftime("%m/%d/%Y")}, day_first=True)


def test_a_stamp_that_cannot_be_read_is_reported():
    stamps = STAMPS.strftime("%Y-%m-%d %H:%M").tolist()
    stamps[5] = "########"
    table = read({"Time": stamps})
    assert table.rows == 40
    assert "1 row without a readable time" in " ".join(table.notes)


def test_the_time_column_can_be_given():
    columns = {"Start": STAMPS, "End": STAMPS + pd.Timedelta("1h"), "depth": np.arange(40) / 4}
    assert read(columns).time_column == "Start"
    assert read(columns, time="end").time_column == "End"
    assert read(columns, time="depth").columns == ("a", "b")
    assert read(columns, time="none").time_column is None
    with pytest.raises(InputError, match="Did you mean 'Start'"):
        read(columns, time="Strat")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("RECORD", np.arange(500, 540)),
        ("", np.arange(40)),
        ("Unnamed: 0", np.arange(40) * 7 % 40),
        ("ID", np.arange(40) * 3 + 1000),
        ("Sample No.", np.arange(40) % 20),
        ("cycle", np.arange(40)),
    ],
)
def test_counters_are_left_out_unless_chosen(name, values):
    table = read({name: values})
    assert (table.columns, table.ignored[0].reason) == (
        ("a", "b"),
        "identifier" if "No" in name else "counter",
    )
    assert len(read({name: values}, columns=[table.ignored[0].column, "a"]).columns) == 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("NO", np.arange(40) * 37 % 101),
        ("Index", np.arange(40) * 37 % 101 / 2),
        ("rpm", np.arange(40) * 37 % 101),
        ("Temp (°C)", np.arange(20, 60)),
        ("Residence time", np.arange(40) * 37 % 101),
        ("Sediment", np.arange(40) * 1.5),
        ("Consolidated", np.arange(40) * 1.5),
        ("pump", np.arange(40) // 20),
    ],
)
def test_measurements_that_look_like_counters_or_times_stay(name, values):
    assert read({name: values}).columns == (name, "a", "b")


@pytest.mark.parametrize("rows", [4, 40])
def test_row_labels_and_text(rows):
    table = read({"Batch": [f"B-{i}" for i in range(rows)], "Shift": ["day", "night"] * (rows // 2)})
    assert [(entry.column, entry.reason) for entry in table.ignored] == [
        ("Batch", "row labels"),
        ("Shift", "text"),
    ]
    assert table.row_names(np.array([3])) == ["B-3"]


def test_label_and_exclude():
    table = read({"fault": [0, 1, 0, 0], "c": [1.5, 2.5, 0.5, 1]}, label="fault", exclude="c")
    assert (table.columns, table.label.take(np.arange(4))) == (("a", "b"), ["0", "1", "0", "0"])
