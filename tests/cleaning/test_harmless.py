"""By default, `clean` changes no reading that may be true, and invents none where none belongs."""

import numpy as np
import pandas as pd
import pytest

import robpca
from tests.plants import steady

ROWS = 1500
ROW = np.arange(ROWS)


def rng():
    return np.random.default_rng(4)


HEALTHY = {
    "a cube law": lambda f: f.assign(power=(f.T0 - 50) ** 3 + 0.05 * rng().normal(size=ROWS)),
    "lognormal columns": lambda f: np.exp(f - 50),
    "showers": lambda f: f.assign(rain=((rng().random(ROWS) < 0.04) * rng().exponential(2, ROWS)).round(1)),
    "a wet climate": lambda f: f.assign(
        rain=((rng().random(ROWS) < 0.5) * rng().gamma(0.5, 9, ROWS)).round(1)
    ),
    "a north wind": lambda f: f.assign(wind_dir=(30 + 15 * rng().normal(size=ROWS)).round(1) % 360),
    "a mode in one column": lambda _: (f := steady(ROWS, memory=0)).assign(T3=f.T3 + 3 * (ROW % 10 == 3)),
    "a lab value": lambda f: f.assign(lab=f.T0.where(ROW % 12 == 0).round(1)),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_table_is_left_alone(name):
    assert robpca.clean(HEALTHY[name](steady(ROWS))).changed == {}


def test_what_one_column_often_does_and_a_lab_values_blanks_change_when_asked_for():
    assert robpca.clean(HEALTHY["a mode in one column"](None), include="doubtful").changed["doubtful"] >= 150
    frame = HEALTHY["a lab value"](steady(ROWS))
    assert robpca.clean(frame, include="all").changed == {}
    filled = robpca.clean(frame, include="sampled").to_frame()
    assert (filled.lab - filled.T0).abs().mean() < 0.25


@pytest.mark.parametrize("word", ["<49.5", "> 51", "≤49", "5.9 kg", "BDL", "n.d.", "trace", "Over Range"])
def test_a_word_that_tells_of_the_reading_stays_and_a_status_word_is_filled(cli, save, word):
    frame = steady(300).round(2).astype(object)
    frame.iloc[[30, 90], 2], frame.iloc[[50, 60, 70], 2] = word, ["I/O Timeout", "#DIV/0!", "Fehler"]
    told = cli.json("clean", save(frame), "-o", "out.csv")["clean"]
    assert (told["changed"], told["left"]) == ({"gap": 3}, {"censored" if word[0] in "<>≤" else "remark": 2})
    assert pd.read_csv("out.csv").T2[[30, 90]].tolist() == [word, word]


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("lot", str),
        ("BatchNo", str),
        ("Part Number", str),
        ("serial_#", "{}.0".format),
        ("site", "{:07}".format),
        ("tag", lambda n: str(10**18 + 1000 * n)),
    ],
)
def test_an_identifier_gets_no_fill_and_no_repair(save, name, spell):
    cells = [spell(4000 + i // 20) for i in range(300)]
    cells[50], cells[130] = "", spell(9999)
    result = robpca.clean(save(steady(300).assign(**{name: cells})), include="all")
    assert result.changed == {}
    assert (name in result.flags()) == (name == "lot")
    assert name != "lot" or result.flags().lot.iloc[50] == "left identifier"


def test_an_identifier_is_known_as_floats_and_when_its_first_cells_are_blank():
    serial, lot = 123456789012.0 + ROW // 20, 4000.0 + ROW // 20
    serial[50], lot[:400], lot[700] = np.nan, np.nan, np.nan
    assert robpca.clean(steady(ROWS).assign(serial=serial, lot=lot), include="all").changed == {}


@pytest.mark.parametrize(
    ("name", "digits"),
    [("CO2", 1), ("Rejects per lot", 1), ("Kappa number", 1), ("Sn", 1), ("Depth (mm)", 5)],
)
def test_a_measurement_in_whole_numbers_is_filled(save, name, digits):
    frame = steady(300)
    frame[name] = [f"{round(20 * x) - 500:0{digits}}" if i != 50 else "" for i, x in enumerate(frame.T0)]
    assert robpca.clean(save(frame)).changed == {"gap": 1}


def test_a_fault_that_grows_over_adjacent_rows_stays_though_the_rows_show_no_order():
    frame = steady(200, memory=0).reset_index(drop=True)
    frame.iloc[-3:, 2] += [3, 4, 5]
    frame.iloc[40, 5] += 4
    result = robpca.clean(frame)
    assert (result.changed, result.left) == ({"spike": 1}, {"doubtful": 3})


def test_a_stated_kind_makes_a_lot_number_a_measurement(save):
    frame = steady(300)
    frame["lot"] = [f"{round(20 * x) - 500}" if i != 50 else "" for i, x in enumerate(frame.T0)]
    tags = pd.DataFrame({"name": ["lot"], "kind": ["continuous"]})
    assert robpca.clean(save(frame), tags=tags).changed == {"gap": 1}


def test_columns_that_jump_together_stay_unless_they_are_gross():
    frame = steady(ROWS)
    frame.iloc[[200, 700], [1, 6]] += [2.5, 3]
    frame.iloc[1000, [1, 6]] += [300, -400]
    frame.iloc[1200, 3] += 3
    result = robpca.clean(frame)
    assert (result.log().row.tolist(), result.left) == ([1001, 1001, 1201], {"doubtful": 4})


def test_a_gross_cell_stays_where_several_others_moved_with_it_as_a_process_can():
    frame = steady(ROWS, columns=24)
    frame.iloc[400, [1, 4, 6]] += [3, 300, 3]
    result = robpca.clean(frame)
    assert (result.changed, result.left) == ({}, {"doubtful": 3})


def test_a_wet_day_at_a_weather_station_stays(public_data):
    assert "Rain_Tot" not in robpca.clean(public_data / "messy" / "Station_Daily.dat").log().column.tolist()


def test_a_shutdown_makes_no_spike_doubtful():
    sample = robpca.datasets.plant(rows=1000)
    (spikes,) = (fault for fault in sample.planted if fault.code == "spikes")
    log = robpca.clean(sample.frame).log()
    assert log.row[log.column == spikes.columns[0]].tolist() == [first for first, _ in spikes.rows]
