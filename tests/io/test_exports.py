"""Small imitations of what loggers and portals write. Each holds the same three columns."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from robpca import read_table
from robpca.errors import InputError

STAMPS = pd.date_range("2024-03-14", periods=60, freq="h")
VALUES = (np.random.default_rng(0).normal(size=(60, 3)) * [2, 3, 1] + [20, 55, 8]).round(2)
ISO = "%Y-%m-%d %H:%M:%S"


def rows(form, sep=",", decimal="."):
    """`form` is for strftime, with {v} for the three values, {i} for a count and {h} for hours from 1."""
    cells = (sep.join(f"{x:.2f}".replace(".", decimal) for x in row) for row in VALUES)
    lines = (
        s.strftime(form).format(v=v, i=i + 1, h=s.hour + 1)
        for i, (s, v) in enumerate(zip(STAMPS, cells, strict=True))
    )
    return "\n".join(lines) + "\n"


def read(text, **options):
    return read_table(io.StringIO(text), **options)


NAMED = {
    "station, names, units and statistics": "TOA5,Mast,CR1000,123,Std.27,CPU:x.CR1,264,Hourly\n"
    "TIMESTAMP,RECORD,T,RH,WS,,,\nTS,RN,,,,,,\n,,Avg,Avg,Avg,,,\n" + rows(ISO + ",{i},{v},,,"),
    "serial numbers around the names": "sep=;\nVersion 1|Tool\n\n;SN: 21;SN: 21;SN: 21\n;X 3;X 3;X 3\n"
    ";2100;2100;2100\n;T;RH;WS\n;Counter;Analog;Analog\ndd.MM.yyyy HH:mm;kWh;kW;V\n"
    + rows("%d.%m.%Y %H:%M;{v}", ";", ","),
    "names and units as comments": "#YY  MM DD hh mm T RH WS\n#yr  mo dy hr mn degC % m/s\n"
    + rows("%Y %m %d %H %M {v}", "  "),
    "a short year in a column": "YY MM DD hh T RH WS\n" + rows("%y %m %d %H {v}", " "),
    "field widths under the names": "# Provisional data\n#\nagency\tsite_no\tdatetime\tT\tRH\tWS\n"
    "5s\t15s\t20d\t14n\t14n\t14n\n" + rows("AB\t01646500\t" + ISO + "\t{v}", "\t"),
    "spans under the names": "Tag,T,RH,WS\nDescription,Inlet air,Room air,Roof wind\nZero,0,0,0\n"
    "Span,100,100,50\n" + rows("%d-%b-%y %H:%M:%S,{v}"),
    "a site above the names": '690150,"DRY LAKE",CA,-8.0,34.300,-116.167,626\nDate,Time,T,RH,WS\n'
    + rows("%m/%d/%Y,%H:%M,{v}"),
    "a table of details right above": "Source,Site ID,City,State,Country,Lat,Lon,Zone,Height,Units\n"
    "Model,123,-,-,-,39.7,-105.2,-7,1800,w/m2\nYear,Month,Day,Hour,Minute,T,RH,WS,,\n"
    + rows("%Y,%m,%d,%H,0,{v},,"),
    "statistics above": "Start: 14.03.2024;;Minimum;Maximum;Mittel\nEnde: 16.03.2024;T [°C];15,1;24,2;20,0\n"
    "Kanäle: 3;RH [%];48,0;61,0;55,1\n;;;;\nid;Zeit;T;RH;WS\n" + rows("{i};%d.%m.%Y %H:%M;{v}", ";", ","),
    "a list of channels above": "Channel,Name,Function,Range,Resolution\n101,T,Temp,None,0.1\n"
    "102,RH,Volts,Auto,5.5\nScan,Time,T,RH,WS\n" + rows("{i},%m/%d/%Y %H:%M:%S:000,{v}"),
    "a line for each property": "place,Basel,Basel,Basel\nlat,47.5,47.5,47.5\nvariable,Air,Water,Wind\n"
    "timestamp,T,RH,WS\n" + rows("%Y%m%dT%H%M,{v}"),
    "a legend below": "Latitude:\t45.0\n\ntime,T,RH,WS\n"
    + rows("%Y%m%d:%H%M,{v}")
    + "\nT: air temperature at 2 m (degrees)\n",
    "hours packed into the date": "STATIONS_ID;MESS_DATUM;T;RH;WS;eor\n" + rows("433;%Y%m%d%H;{v};eor", ";"),
    "the day of the year": "Year,DOY,hhmm,T,RH,WS\n" + rows("%Y,%j,%H%M,{v}"),
    "a date and an hour": "YYYYMMDD,HH,T,RH,WS\n" + rows("%Y%m%d,%H,{v}"),
    "parts and a time of day": "Jahr,Monat,Tag,Zeit,T,RH,WS\n" + rows("%Y,%m,%d,%H:%M,{v}"),
    "parts beside the stamp": "Time,Year,Month,Day,T,RH,WS,T Flag\n" + rows(ISO + ",%Y,%m,%d,{v},"),
    "milliseconds apart": "Date,Time,ms,T,RH,WS,Comment\n" + rows("%Y/%m/%d,%I:%M:%S %p,0,{v},"),
    "the year first, and short": "Time,T,RH,WS\n" + rows("%y/%m/%d %H:%M,{v}"),
    "intervals": "Period,T,RH,WS\n" + rows("%d.%m.%Y %H:%M - %d.%m.%Y %H:59,{v}"),
    "the month first, in parts": "MM,DD,YY,HH,MM,SS,T,RH,WS\n" + rows("%m,%d,%y,%H,%M,%S,{v}"),
    "a blank line above the units": "Time,T,RH,WS\n\nunits,°C,%,m/s\n\n" + rows(ISO + ",{v}"),
    "the time before the date": "Time,T,RH,WS\n" + rows("%H:%M:%S %d/%m/%Y,{v}"),
    "spaces in the date": "Time,T,RH,WS\n" + rows("%d %m %Y %H:%M,{v}"),
    "a zone in words": "Time,T,RH,WS\n" + rows("%a %b %d %Y %H:%M:%S GMT+0100 (CET),{v}"),
    "nanoseconds after dots": "Time,T,RH,WS\n" + rows("%d-%b-%y %I.%M.%S.000000000 %p,{v}"),
    "padding of NULs": "Time,T,RH,WS\n" + rows(ISO + ",{v}") + "\0" * 3001,
}


@pytest.mark.parametrize("kind", NAMED)
def test_names_times_and_values(kind):
    frame = read(NAMED[kind]).to_frame()
    assert (list(frame), frame.index.tolist()) == (["T", "RH", "WS"], STAMPS.tolist())
    assert_allclose(frame, VALUES)


@pytest.mark.parametrize("sep", [",", "  "])
@pytest.mark.parametrize(
    "prose",
    [
        "Column data (u1,u2,y).\n(y has been moved by 8 samples to make up for the delay)\n\n\n",
        "# These values may change after checks\n#\n",
        "Data from the plant, kindly given by the operator.\n",
    ],
)
def test_prose_above_a_table_with_no_header(prose, sep):
    table = read(prose + rows("{v}", sep))
    assert table.columns == ("column_1", "column_2", "column_3")
    assert_allclose(table.values, VALUES)


@pytest.mark.parametrize(
    "form", ["%Y %m %d %H {v}", "%Y %j %H%M {v}", "%Y %j %m %d %H %M {v}", "%Y%m%d %H%M {v}"]
)
def test_a_time_in_columns_with_no_names(form):
    frame = read(rows(form, " ")).to_frame()
    assert frame.index.tolist() == STAMPS.tolist()
    assert_allclose(frame, VALUES)


def test_a_time_of_day_in_three_columns():
    assert_allclose(read("Hour,Min,Sec,T,RH,WS\n" + rows("%H,%M,%S,{v}")).clock.seconds, 3600 * np.arange(60))


def test_an_hour_far_from_its_date():
    assert read("Date,T,RH,WS,hr\n" + rows("%Y-%m-%d,{v},%H")).to_frame().index.tolist() == STAMPS.tolist()


def test_short_names_of_readings_are_no_parts_of_the_time():
    assert read("Date,T,H,S,RH,WS\n" + rows("%Y-%m-%d,7.5,5,9,1.5,2.5")).columns[:3] == ("T", "H", "S")


def test_names_with_units_in_them_are_no_line_of_units():
    assert (
        read("Report,North,Line,A\nTime,Temp °C,RH %,Wind (°)\n" + rows(ISO + ",{v}")).columns[0] == "Temp °C"
    )


@pytest.mark.parametrize("sep", [";", "\t"])
@pytest.mark.parametrize("words", [1, 3])
def test_one_decimal_comma_among_words_is_no_separator(sep, words):
    text = "Time;" + "Site;" * words + "T\n" + rows(ISO + ";North" * words + ";{i},57")
    assert read(text.replace(";", sep)).values[:2].tolist() == [[1.57], [2.57]]


def test_years_and_months_in_no_order_and_a_duration_are_measurements():
    rng = np.random.default_rng(0)
    cars = pd.DataFrame({"year": rng.integers(1990, 2020, 60), "month": rng.integers(1, 13, 60), "T": 1.5})
    assert read(cars.to_csv(index=False)).columns == ("year", "month", "T")
    runs = pd.DataFrame(
        {"Date": pd.date_range("2024", periods=60), "Time": rng.integers(5, 50, 60), "T": 1.5}
    )
    assert read(runs.to_csv(index=False)).columns == ("Time", "T")


def test_names_that_change_with_no_break_are_refused():
    with pytest.raises(InputError, match="second table"):
        read("Time,T,RH,WS\n" + rows(ISO + ",{v}") * 2 + "Time,p,q,r\n" + rows(ISO + ",{v}"))


def test_one_name_may_be_a_number():
    assert read("Time,T,101,WS\n,°C,%,m/s\n" + rows(ISO + ",{v}")).columns == ("T", "101", "WS")


def test_files_joined_end_to_end_with_headers_of_many_lines():
    part = "TOA5,Mast,CR1000,123,Std,CPU:x,{},Hourly\nTime,T,RH,WS\n,Avg,Smp,Max\n" + rows(ISO + ",{v}")
    table = read(part.format(264) + part.format(999))
    assert (table.columns, table.rows) == (("T", "RH", "WS"), 120)


def test_lines_of_any_length_above_hours_that_end_at_minute_60():
    above = "LOCATION,Denver,CO,USA,39.83,-104.65\nDESIGN,Heating" + ",3.5" * 30 + "\n"
    above += "PERIODS,2" + ",Summer,Typical" * 5 + "\nHOLIDAYS,No,0\nDATA,1,Sunday,1/ 1\n"
    frame = read(above + rows("%Y,%m,%d,{h},60,?9?9,{v}" + ",7.5" * 6)).to_frame()
    assert frame.index.tolist() == (STAMPS + pd.Timedelta("1h")).tolist()
    assert_allclose(frame.iloc[:, :3], VALUES)


@pytest.mark.parametrize(
    "header",
    [",R1,,R2\nTime,T,P,T\n", "unit,R1,R1,R2\ntag,T,P,T\nTime,,,\n", "Report\n,R1,R1,R2\nTime,T,P,T\n"],
)
def test_names_that_repeat_are_joined_with_their_groups(header):
    table = read(header + rows(ISO + ",{v}"))
    assert (table.columns, table.units) == (("R1 T", "R1 P", "R2 T"), ("", "", ""))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Time,T,RH,WS\n" + rows(ISO + ",{v}"), "\nAlarms\nWhen,code,level,n\n2024-03-14 05:00:00,12,3,1\n"),
        ("Time,T,RH,WS\n" + rows(ISO + ",{v}"), "When,code,level\n2024-03-14 05:00:00,12,3\n"),
        ("T,RH,WS\n" + rows("{v}"), "\nlow,high\n10,30\n40,70\n"),
    ],
    ids=["under a title", "right below", "narrower"],
)
def test_a_second_table_is_left_out(first, second):
    table = read(first + second)
    assert_allclose(table.values, VALUES)
    assert "second-table rows" in " ".join(table.notes)


def test_a_second_table_that_is_the_longer_is_refused():
    with pytest.raises(InputError, match="second table starts under the first, with a, b and c"):
        read("T,RH,WS\n" + rows("{v}") + "\na,b,c\n" + rows("{v}") * 2)


@pytest.mark.parametrize("words", ["BDL,n.d.,trace", "Bad,Error,Offline", "Wartung,Wartung,Wartung"])
def test_a_row_of_words_is_no_second_table(words):
    assert read("T,RH,WS\n" + rows("{v}") * 2 + f"\n{words}\n" + rows("{v}")).rows == 181
