"""Times in rarer spellings and under vague names, and columns that only look like times."""

import io

import numpy as np
import pandas as pd
import pytest

from robpca import InputError, read_table
from tests.shaped import assert_same, history, long

WIDE = history()
STAMPS = WIDE.index.to_series()
UNIX = STAMPS.astype("datetime64[s]").astype(int)
ELAPSED = (UNIX - UNIX.iloc[0]).to_numpy()
RNG = np.random.default_rng(0)


def read(rows, **options):
    return read_table(io.StringIO(rows.to_csv(index=False, **options)))


def led_by(**columns):
    return pd.DataFrame(columns, WIDE.index).join(WIDE)


@pytest.mark.parametrize(
    "form",
    [
        "[%Y-%m-%d %H:%M:%S]",
        "'%Y-%m-%d %H:%M:%S",
        '="%Y-%m-%d %H:%M:%S"',
        "%Y:%m:%d %H:%M:%S",
        "%d.%m.%Y %H.%M",
        "%Y/%m/%d,%H:%M:%S",
        "%m/%d/%y %H时%M分%S秒",
        "%d%b%y:%H:%M:%S",
    ],
)
def test_spellings(form):
    assert_same(read(led_by(Time=[stamp.strftime(form) for stamp in STAMPS])), WIDE)


@pytest.mark.parametrize("halves", [("上午", "下午"), ("오전", "오후")])
def test_the_half_of_the_day_before_the_time(halves):
    stamps = [f"{stamp:%Y-%m-%d} {halves[stamp.hour >= 12]} {stamp:%I:%M:%S}" for stamp in STAMPS]
    assert_same(read(led_by(Time=stamps)), WIDE)


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda span: str(span.to_pytimedelta()),
        lambda span: f"{span.days}.{str(span)[-8:]}",
        lambda span: f"{span.seconds // 60 % 60:02}:00.0",
    ],
    ids=["pandas", "Python", ".NET", "minutes alone"],
)
def test_durations(spell):
    table = read(led_by(Elapsed=list(map(spell, STAMPS - STAMPS.iloc[0]))))
    assert table.clock.seconds.tolist() == ELAPSED.tolist()


def test_lap_times_are_no_axis():
    assert read(led_by(Lap=[f"01:{second:04.1f}" for second in RNG.uniform(0, 59, 300)])).clock is None


@pytest.mark.parametrize(
    "time",
    [
        {"ts": UNIX * 1000},
        {"UTC": UNIX},
        {"Timestamp": (UNIX + 62_135_596_800) * 10**7},
        {"Timestamp": (UNIX + 11_644_473_600) * 10**7},
    ],
)
def test_counts_from_an_epoch(time):
    assert_same(read(led_by(**time)), WIDE)


def test_unix_time_with_no_header():
    assert read(led_by(x=UNIX), header=False).clock.seconds.tolist() == UNIX.tolist()


@pytest.mark.parametrize("name", ["t", "millis", "Czas", "Время"])
def test_elapsed_time_under_other_names(name):
    assert read(led_by(**{name: ELAPSED})).time_column == name
    assert name in read(led_by(**{name: RNG.normal(size=300)})).columns


def test_nanoseconds_after_the_value_are_part_of_the_time():
    rows = long(WIDE)
    rows = rows.assign(Time=rows.Time.map(UNIX), Tag=rows.Tag.str[1], ns=RNG.integers(10**9, size=len(rows)))
    table = read(rows.set_axis(["clock", "itemid", "value", "ns"], axis=1))
    assert_same(table, WIDE.set_axis(list("1234"), axis=1))


@pytest.mark.parametrize("column", [{"US": RNG.integers(900, size=300)}, {"ms": RNG.uniform(5, 90, 300)}])
def test_a_measurement_is_no_fraction_of_a_second(column):
    assert read(led_by(Time=STAMPS, **column)).columns == (*column, *WIDE)


def test_a_number_named_time_is_left_out_only_if_it_keeps_pace():
    table = read(led_by(Stamp=STAMPS, run_time=ELAPSED / 3600, equation_of_time=-5 - ELAPSED / 2e5))
    assert table.columns == ("equation_of_time", *WIDE)


def test_the_date_that_every_row_has_is_the_time():
    rows = led_by(AnalysisDate=STAMPS.where(np.arange(300) % 4 == 0), Taken=STAMPS)
    assert read(rows).time_column == "Taken"


def test_a_printed_frame_keeps_its_names():
    assert_same(read_table(io.StringIO(WIDE.reset_index().to_string())), WIDE)


def test_rows_in_one_cell_are_refused_by_their_cause():
    with pytest.raises(InputError, match="each row is one cell"):
        read(pd.DataFrame(WIDE.to_csv().splitlines()), header=False)


def test_a_tag_in_two_units_at_once_is_named_by_them():
    rows = long(WIDE).replace({"Tag": {"T2": "T1"}})
    rows = rows.assign(DepthUnit="", Unit=["mg/L", "mmol/L", "bar", "bar"] * 300)
    assert read(rows).columns == ("T1 (mg/L)", "T1 (mmol/L)", "T3", "T4")


def test_a_name_does_not_repeat_its_heading():
    text = ",Mast,Mast,Roof\nTime,Mast wind,T,T\n" + WIDE.iloc[:, :3].to_csv(header=False)
    assert read_table(io.StringIO(text)).columns == ("Mast wind", "Mast T", "Roof T")


DAYS = (STAMPS - pd.Timestamp("1899-12-30")).dt.days


@pytest.mark.parametrize(
    "time",
    [
        {"Date": DAYS, "Time": (UNIX % 86400 / 86400).round(8)},
        {"Date": STAMPS.dt.strftime("%Y%m%d"), "Time": STAMPS.dt.strftime("%H%M%S").astype(int)},
        {"Date": STAMPS.dt.date, "Time": [f"{own.hour}:{own.minute}:{own.second}" for own in STAMPS]},
    ],
    ids=["a fraction of the day", "digits", "no leading zeros"],
)
def test_a_time_of_day_beside_the_date(time):
    assert_same(read(led_by(**time)), WIDE)


def test_an_offset_before_the_year():
    assert_same(read(led_by(Time=STAMPS.dt.strftime("%a %b %d %H:%M:%S GMT+01:00 %Y"))), WIDE)


@pytest.mark.parametrize(
    ("name", "step", "kind"),
    [("Time (ms)", 1, "number"), ("Time", 20, "number"), ("Time", 0.1, "number"), ("Time", 7, "date")],
)
def test_elapsed_time_in_the_range_of_serial_dates(name, step, kind):
    assert read(led_by(**{name: 36_000 + step * np.arange(300)})).clock.kind == kind


def test_a_last_line_of_words_is_no_row():
    assert_same(read_table(io.StringIO(WIDE.to_csv() + ",CPU,CPU,Board,Board\n")), WIDE)


def test_sizes_in_bytes():
    table = read(pd.DataFrame({"x": [1.5, 2.5, 3.0], "Used": ["512 MiB", "1.5 GiB", "640 MiB"]}))
    assert (table.units[1], table.values[:, 1].tolist()) == ("MiB", [512, 1536, 640])
