"""Finding the names, the units and the data among everything else in a file."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from robpca import read_table
from robpca.errors import InputError

nan = np.nan
VALUES = [[20.5, 1.25, 310], [21.5, 1.75, 290], [19.5, 1.5, 305], [22.5, 1.125, 280], [20.25, 2.5, 330]]


def read(text, **options):
    return read_table(io.StringIO(text), **options)


def lines(width, timed, sep=","):
    """A header and five rows."""
    rows = [["Temp", "Press", "Flow"][:width], *([str(v) for v in row[:width]] for row in VALUES)]
    stamps = ["Time", *(f"2024-03-01 0{hour}:00" for hour in range(5))]
    return [sep.join([stamp] * timed + row) for stamp, row in zip(stamps, rows, strict=True)]


ABOVE = {
    "nothing": [],
    "blank lines": ["", ""],
    "title": ["Plant 7 report"],
    "title and blank": ["Plant 7, north; line 2", ""],
    "comments": ["# logger 12, firmware 3.1", "# interval: 60 s"],
    "details": ["Site:,North", "Exported:,2024-03-01", "Rows:,5", ""],
    "details, no blank": ["Site,North", "Serial,4711"],
    "date": ["2024-03-01", ""],
    "code fence": ["```csv"],
}
BELOW = {
    "nothing": [],
    "blank lines": ["", "  ", ""],
    "footer": ["", "End of report"],
    "printed": ["Printed 2024-03-02 by J. Smith"],
    "count": ["", "Rows exported:,5"],
    "sentence": ["Source: plant historian, north site, unit 2, line 4, all rights reserved"],
    "sql": ["", "(5 rows affected)"],
    "comment": ["# end, 5, 6, 7, 8, 9"],
}


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    ("above", "below"),
    [*((name, "nothing") for name in ABOVE), *(("nothing", name) for name in list(BELOW)[1:])],
)
def test_lines_around_the_table_are_left_out(above, below, width, timed):
    table = read("\n".join([*ABOVE[above], *lines(width, timed), *BELOW[below]]) + "\n")
    assert table.columns == ("Temp", "Press", "Flow")[:width]
    assert table.time_column == ("Time" if timed else None)
    assert_array_equal(table.values, np.array(VALUES)[:, :width])
    assert bool(table.notes) >= any(line.strip() for line in ABOVE[above] + BELOW[below])


@pytest.mark.parametrize("sep", [",", ";", "\t", "|", " ", "   "])
@pytest.mark.parametrize("header", [False, True])
def test_separators(sep, header):
    table = read("\n".join(lines(3, False, sep)[not header :]))
    assert table.columns == (("Temp", "Press", "Flow") if header else ("column_1", "column_2", "column_3"))
    assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize(
    ("units", "shown"),
    [
        ("°C,bar,kg/h", ("°C", "bar", "kg/h")),
        ("[degC],[-],[m3/h]", ("degC", "", "m3/h")),
        (",mbar,", ("", "mbar", "")),
        ("-,-,%", ("", "", "%")),
        ("K,1,1/min", ("K", "1", "1/min")),
    ],
)
@pytest.mark.parametrize("timed", [False, True])
def test_units_are_kept(units, shown, timed):
    header, *rows = lines(3, timed)
    table = read("\n".join([header, "," * timed + units, *rows]))
    assert (table.columns, table.units) == (("Temp", "Press", "Flow"), shown)
    assert_array_equal(table.values, VALUES)


def test_units_under_descriptions_are_kept():
    header, *rows = lines(3, True)
    table = read("\n".join([header, ",Reactor top,Feed line,Cooling water", ",°C,bar,kg/h", *rows]))
    assert (table.columns, table.units) == (("Temp", "Press", "Flow"), ("°C", "bar", "kg/h"))


@pytest.mark.parametrize("names", ["T,V,A", "m,s,kg", "Error,Fault,Offline", "x,1,2", "Min,Max,Mean"])
@pytest.mark.parametrize("title", ["", "Plant 7\n"])
def test_names_that_look_like_something_else(names, title):
    table = read(title + "\n".join([names, *lines(3, False)[1:]]))
    assert table.columns == tuple(names.split(","))
    assert_array_equal(table.values, VALUES)


def test_group_names_above_the_names():
    table = read("\n".join([",Reactor,,Cooler", *lines(3, True)]))
    assert table.columns == ("Temp", "Press", "Flow")


@pytest.mark.parametrize("word", ["Bad", "Bad Input", "I/O Timeout", "Configure", "#N/A", "NaN", "inf"])
@pytest.mark.parametrize("timed", [False, True])
def test_status_words_in_the_first_rows_are_gaps(word, timed):
    header, *rows = lines(3, timed)
    first = [f"2024-02-29 2{hour}:00," * timed + ",".join([word] * 3) for hour in (2, 3)]
    table = read("\n".join([header, *first, *rows]))
    assert table.columns == ("Temp", "Press", "Flow")
    assert_array_equal(table.values, [[nan] * 3] * 2 + VALUES)


@pytest.mark.parametrize("first", ["Bad,1.5,300", "Configure,1.5,300", ",,300", "-,-,300", "Tag?,Open,300"])
def test_a_first_row_with_gaps_is_data(first):
    header, *rows = lines(3, False)
    table = read("\n".join([header, first, *rows]))
    assert (table.columns, table.rows, table.values[0, 2]) == (("Temp", "Press", "Flow"), 6, 300)


@pytest.mark.parametrize("first", ["Bad,1.5,300", ",,300", "1,2,300"])
def test_a_first_row_with_gaps_is_no_header(first):
    table = read("\n".join([first, *lines(3, False)[1:]]))
    assert (table.rows, table.values[0, 2]) == (6, 300)


def test_columns_that_start_late():
    rows = [f"{i % 7}.5,," for i in range(30)] + lines(3, False)[1:] * 10
    table = read("\n".join(["a,b,c", *rows]))
    assert (table.columns, table.rows, table.gaps.tolist()) == (("a", "b", "c"), 80, [0, 30, 30])


@pytest.mark.parametrize(
    "names",
    [
        [1100, 1102, 1104, 1106, 1108],
        [4000.5, 3998.6, 3996.7, 3994.7, 3992.8],
        [443, 490, 560, 665, 842],
        [0, 1, 2, 3, 4],
    ],
)
@pytest.mark.parametrize("corner", [None, "Sample", ""])
def test_a_header_of_wavelengths_is_a_header(names, corner):
    X = np.random.default_rng(0).random((8, 5)).round(4)
    rows = [names, *X.tolist()]
    if corner is not None:
        rows = [[f"s{i}" if i else corner, *row] for i, row in enumerate(rows)]
    table = read("\n".join(",".join(map(str, row)) for row in rows))
    assert table.columns == tuple(map(str, names))
    assert_array_equal(table.values, X)


def test_a_rising_spectrum_is_no_header():
    X = (np.linspace(1, 2, 6) * np.random.default_rng(0).uniform(0.5, 2, (8, 1))).round(4)
    assert_array_equal(read("\n".join(",".join(map(str, row)) for row in X)).values, X)


def test_repeated_and_blank_names():
    table = read("\n".join(["T,,T", *lines(3, False)[1:]]))
    assert table.columns == ("T", "column_2", "T_2")
    assert_array_equal(table.values, VALUES)


def test_names_are_kept_as_typed():
    names = ("<script>x</script>", "[bold]", "$a_$", "=1+1", "温度")
    assert read(",".join(names) + "\n1.5,2,3,7,5\n2.5,1,4,4,9\n0.5,4,1,5,2\n").columns == names


def test_a_header_behind_a_comment_mark():
    table = read("# made by savetxt\n# Temp Press Flow\n" + "\n".join(lines(3, False, " ")[1:]))
    assert table.columns == ("Temp", "Press", "Flow")
    assert_array_equal(table.values, VALUES)


def test_a_rule_under_the_header():
    header, *rows = (f"| {line} |" for line in lines(3, False, " | "))
    table = read("\n".join([header, "|---|---|---:|", *rows]))
    assert (table.columns, table.units) == (("Temp", "Press", "Flow"), ("", "", ""))
    assert_array_equal(table.values, VALUES)


def test_row_names_without_a_name_above_them():
    table = read('"a" "b"\n"1" 1.5 7\n"2" 2.5 4\n"3" 0.5 6\n')
    assert (table.columns, table.values[0].tolist()) == (("a", "b"), [1.5, 7])


@pytest.mark.parametrize("timed", [False, True])
def test_files_joined_end_to_end(timed):
    header, *rows = lines(3, timed)
    part = ["Plant 7", header, "," * timed + "°C,bar,kg/h", *rows, ""]
    table = read("\n".join(part * 3))
    assert table.columns == ("Temp", "Press", "Flow")
    assert_array_equal(table.values, VALUES * 3)
    assert "repeated header" in " ".join(table.notes)


def test_joined_files_whose_columns_moved_are_refused():
    with pytest.raises(InputError, match="another order"):
        read("\n".join([*lines(3, False), "Flow,Temp,Press", "300,20.5,1.5", "310,21.5,1.25"]))


@pytest.mark.parametrize("label", ["Total", "TOTAL:", "Grand Total", "Summe", "Average", "Total March", ""])
@pytest.mark.parametrize("lead", ["2024-03-0{}", "batch {}"])
def test_totals_are_left_out_and_reported(label, lead):
    rows = [f"{lead.format(i)},{row}" for i, row in enumerate(lines(3, False))]
    table = read("\n".join(["Key,Temp,Press,Flow", *rows[1:], f"{label},104.25,8.125,1515"]))
    assert_array_equal(table.values, VALUES)
    assert "left out 1 totals row" in table.notes


def test_a_class_named_like_a_total_is_data():
    grades = ["grade", "good", "average", "poor", "average", "average"]
    assert read("\n".join(map(",".join, zip(grades, lines(3, False), strict=True)))).rows == 5


def test_a_row_with_a_time_and_no_values_stays():
    assert_array_equal(read("\n".join([*lines(3, True), "2024-03-01 05:00,,,"])).values[-1], [nan] * 3)


def test_a_row_cut_short_is_reported():
    table = read("\n".join([*lines(3, True), "2024-03-01 05:00,20.5"]))
    assert_array_equal(table.values[-1], [20.5, nan, nan])
    assert "ended early" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("row", "message"),
    [("20,5,1.5,300", "line 4 has 4 cells"), ('"20.5,1.5,300', "quotation mark on line 4")],
)
def test_a_broken_row_is_refused_by_line(row, message):
    rows = lines(3, False)
    with pytest.raises(InputError, match=message):
        read("\n".join([*rows[:3], row, *rows[3:]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,5,2,5\n2,25,3,5\n0,5,1,75\n", "line 1 has 2 names"),
        ("a,b\n1,234.5,2.5\n1,250.5,3.5\n3,100.5,1.75\n", "line 1 has 2 names"),
        ("a   b   c\n1.5 2.5 3.5\n2.5     4.5\n0.5 1.5 2.5\n1.2 2.5 3.5\n", "line 3 has 2 cells"),
        ("site,by,x,y\nA,Bob,1.5,2\nB,Al, Jr,2.5,3\nA,Al,0.5,1\nA,Al,0.5,1\n", "line 3 has 5 cells"),
    ],
)
def test_cells_that_would_land_in_the_wrong_column_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("names", ["2020,2021,2022", "2024-01-01,2024-02-01,2024-03-01"])
def test_years_and_dates_as_names(names):
    table = read(f"Site,{names}\nA,1500,2500,3000\nB,2500,1000,4000\nC,3000,3000,1000\n")
    assert (table.columns, table.rows) == (tuple(names.split(",")), 3)


def test_a_repeated_header_of_wavelengths():
    table = read("1100,1102,1104,1106\n.1,.3,.2,.5\n.2,.1,.4,.4\n.3,.3,.1,.2\n" * 2)
    assert (table.columns[0], table.rows) == ("1100", 6)


def test_a_row_with_a_label_and_no_values_stays():
    assert read("s,a,b\nw,1.5,2\nx,,\ny,2.5,1\nz,0.5,7\n").gaps.tolist() == [1, 1]


def test_tags_are_preferred_to_their_descriptions():
    rows = lines(2, True)[1:]
    assert read("\n".join(["Tag,TI1,PI2", "Description,Top,Feed", *rows])).columns == ("TI1", "PI2")


def test_overrides():
    text = "\n".join(["a:b:c", *lines(3, False, ":")])
    assert read(text, sep=":", header=1).columns == ("a", "b", "c")
    assert read(text, sep=":", header=2).columns == ("Temp", "Press", "Flow")
    assert read("0,1,2\n5.5,3,1\n2.5,4,9\n", header=0).rows == 3
    assert read("7,3,5\n5.5,3,1\n2.5,4,9\n", header=1).columns == ("7", "3", "5")
    assert read("sep=:\n" + "\n".join(lines(3, False, ":"))).columns == ("Temp", "Press", "Flow")


@pytest.mark.parametrize("text", ["", "\n\n", "a,b,c\n", "a,b\nx,y\nz,w\nu,v\n"])
def test_a_file_without_numbers_is_refused(cli, save, text):
    assert "table.csv" in cli.refusal("diagnose", save(text))
