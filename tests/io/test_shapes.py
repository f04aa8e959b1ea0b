import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robpca import InputError, diagnose, read_table
from robpca.io.formats import delimited
from tests.shaped import assert_same, history, long, on_change, pairs, stacked, write_sheets

WIDE = history()
LONG = long(WIDE)
BAD = np.arange(len(LONG)) % 37 == 5
RNG = np.random.default_rng(0)


def read(frame, **options):
    return read_table(io.StringIO(frame.to_csv(index=False)), **options)


def said(table):
    return "; ".join(table.summary().remarks)


@pytest.mark.parametrize("shape", ["long", "late", "stacked", "pairs", "sheets", "files", "transposed"])
@settings(max_examples=4)
@given(st.integers(0, 10**6), st.sampled_from(["1s", "10min", "1D"]), st.sampled_from([",.", ";,", "\t."]))
def test_a_table_in_any_shape_reads_back(tmp_path_factory, shape, seed, step, marks):
    rng, folder, options = np.random.default_rng(seed), tmp_path_factory.mktemp("shape"), {}
    wide = history(int(rng.integers(40, 90)), int(rng.integers(4, 7)), seed, step)
    wide.iloc[:, 1:] = wide.iloc[:, 1:].mask(rng.random(wide.iloc[:, 1:].shape) < 0.1)
    source, dialect = folder / "table.csv", {"sep": marks[0], "decimal": marks[1]}
    if shape in ("long", "late"):
        rows = long(wide).dropna().sort_values(["Time", "Tag"][seed % 2], kind="stable")
        if shape == "late":
            rows["Time"] += (pd.Timedelta(step) * rng.uniform(0, 0.2, len(rows))).astype("timedelta64[ms]")
        rows[rng.permutation(rows.columns)].to_csv(source, index=False, **dialect)
    elif shape == "stacked":
        rows, wide = stacked(wide)
        rows.sort_values(["Time", "Turbine"][seed % 2]).to_csv(source, index=False, **dialect)
    elif shape == "pairs":
        pairs(wide).to_csv(source, index=False, **dialect)
    elif shape == "sheets":
        source = write_sheets(wide, folder / "tags.xlsx")
    elif shape == "files":
        for tag in wide:
            wide[tag].dropna().rename("Value").to_csv((source := folder) / f"{tag}.csv", **dialect)
    else:
        wide.T.to_csv(source, **dialect)
        options["transpose"] = True
    assert_same(read_table(source, **options), wide)


def test_long_form_from_any_source(tmp_path, monkeypatch):
    dask = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 6000)
    LONG[:500].to_parquet(tmp_path / "1.parquet")
    LONG[500:].iloc[:, ::-1].to_csv(tmp_path / "2.csv", index=False)
    for source in (LONG, LONG.set_index(["Time", "Tag"]).Value, dask.from_pandas(LONG, 3), tmp_path):
        assert_same(pickle.loads(pickle.dumps(read_table(source))), WIDE)


def test_assets_that_show_only_past_the_first_rows():
    rows, wide = stacked(history(5200, 20))
    assert_same(read_table(rows), wide)


@pytest.mark.parametrize(
    "quality",
    [
        {"Quality": np.where(BAD, "Bad_CommFailure", "Good")},
        {"Quality": BAD * 1, "OPCQuality": np.where(BAD, 24, 192)},
        {"dataintegrity": np.where(BAD, 600, 192)},
        {"Quality": np.where(BAD, "0x08", "0xC0")},
        {"status": np.where(BAD, -246, 0), "questionable": False},
        {"Good": ~BAD},
        {"Validity": 1 - BAD},
    ],
)
def test_a_bad_quality_is_a_gap(quality):
    table = read(LONG.assign(**quality))
    assert_same(table, WIDE.mask(BAD.reshape(WIDE.shape)))
    assert f"{BAD.sum()} readings read as gaps" in said(table)
    assert_same(read(LONG.assign(**quality), good="any"), WIDE)


def test_qualities_of_no_known_scheme_need_the_option():
    rows = LONG.assign(Flag=np.where(BAD, "E", "A"))
    assert_same(read(rows), WIDE)
    assert_same(read(rows, good="A"), WIDE.mask(BAD.reshape(WIDE.shape)))


def test_units_words_and_codes_are_a_tags_own():
    values = LONG.Value.astype(object)
    values[[4, 9, 14]] = "I/O Timeout", -9999, "<0.05"
    table = read(LONG.assign(Value=values, Unit=np.where(LONG.Tag == "T1", "°C", "bar")))
    assert table.units == ("°C", "bar", "bar", "bar")
    assert [(own.column, own.texts) for own in (*table.words, *table.sentinels)] == [
        (0, ("I/O Timeout",)),
        (1, ("-9999",)),
    ]
    assert table.censored[2].row.tolist() == [3]


def test_a_tag_in_two_units_is_two_columns():
    table = read(LONG.assign(Unit=np.where((LONG.Tag == "T1") & (LONG.index > 600), "kW", "W")))
    assert table.columns == ("T1 (W)", "T1 (kW)", "T2", "T3", "T4")


def test_a_value_column_for_each_type_and_tags_by_number():
    number, stamps = pd.factorize(LONG.Tag)[0] + 101, LONG.Time.astype("datetime64[ms]").astype(int)
    whole = LONG.Value.round().where(number == 101).astype("Int64")
    rows = {
        "tagid": number,
        "intvalue": whole,
        "floatvalue": LONG.Value.where(number > 101),
        "t_stamp": stamps,
    }
    wanted = WIDE.assign(T1=WIDE.T1.round()).set_axis(["101", "102", "103", "104"], axis=1)
    assert_same(read(pd.DataFrame(rows)), wanted)


def test_two_columns_name_a_tag_and_others_only_describe_it():
    rows = pd.concat([LONG.assign(Site=site, lat=lat) for site, lat in (("N", 1.5), ("S", 2.5))])
    rows = rows.assign(id=range(len(rows)), Month=rows.Time.dt.day.map("d{}".format))
    assert_same(read(rows), pd.concat([WIDE.add_prefix("N "), WIDE.add_prefix("S ")], axis=1))
    by_site = read(rows, by="Site")
    assert_same(by_site, pd.concat([WIDE, WIDE]))
    assert by_site.segments.cells.to_pylist() == ["N"] * 300 + ["S"] * 300


def test_a_label_beside_long_rows_goes_with_their_time():
    table = read(LONG.assign(Shift=LONG.Time.dt.hour // 8), label="Shift")
    assert table.label.cells.to_pylist() == (WIDE.index.hour // 8).astype(str).tolist()


def test_names_need_not_tell_and_time_may_be_a_number():
    assert_same(read(LONG.set_axis(["ts", "k", "x"], axis=1)), WIDE)
    elapsed = LONG.assign(Time=np.arange(len(LONG)) // 4 * 0.5)
    assert_same(read(elapsed), WIDE.set_axis(np.arange(300) * 0.5))


def test_an_hour_that_comes_twice_keeps_its_rows():
    wide = WIDE.set_axis(WIDE.index[np.r_[0:20, 14:294]])
    assert_same(read(long(wide)), wide)


def test_a_stray_second_reading_is_counted():
    table = read(pd.concat([LONG, LONG[:1].assign(Value=7.0)]))
    assert table.values[0, 0] == 7
    assert "left out 1 reading of T1" in said(table)


def test_a_scan_that_drifts_and_months():
    scans = pd.Timestamp("2026-03-13") + pd.to_timedelta(np.arange(300) * 10_370, "ms")
    polled = long(WIDE.set_axis(scans.rename("Time")))
    polled["Time"] += pd.to_timedelta(polled.index % 4 * 10, "ms")
    assert_same(read(polled), WIDE.set_axis(scans))
    monthly = WIDE.set_axis(pd.date_range("1990", periods=300, freq="MS", name="Time"))
    assert_same(read(long(monthly)), monthly)


def test_samples_at_uneven_times_are_never_held():
    wide = WIDE.iloc[np.sort(RNG.choice(300, 60, replace=False))].copy()
    wide.iloc[np.arange(60) % 7 > 0, 2] = np.nan
    assert_same(read(long(wide).dropna()), wide)


def test_a_slower_tag_is_blank_between_readings_and_a_lone_fast_one_is_thinned():
    wide = WIDE.assign(T2=WIDE.T2[::6])
    table = read(long(wide).dropna())
    assert_same(table, wide)
    assert table.sampled == {"T2"}
    assert_same(read(long(wide).dropna(), held="T2"), wide.ffill())
    wide = history(3000, 12, step="1s")
    rows = long(wide)
    table = read(rows[(rows.Tag == "T1") | (rows.Time.dt.second == 0)])
    assert_same(table, wide[::60])
    assert "left out 2,950 readings of T1" in said(table)


@pytest.mark.parametrize("tags", [["T2"], list(WIDE)])
def test_a_tag_logged_on_change_is_held(tags):
    wide = WIDE.assign(**{tag: on_change(WIDE[tag]) for tag in tags}).dropna(how="all")
    table = read(long(wide).dropna())
    assert_same(table, wide.reindex(WIDE[: wide.index[-1]].index).ffill())
    assert list(table.held) == tags
    assert not read(long(wide).dropna(), held="none").held


def test_a_change_that_is_logged_late_counts_at_its_scan():
    wide = WIDE.assign(T2=on_change(WIDE.T2))
    rows = long(wide).dropna()
    assert_same(read(rows.assign(Time=rows.Time + pd.to_timedelta(rows.index % 29, "s"))), wide.ffill())


def test_two_tags_of_one_device_do_not_make_the_others_samples():
    rng = np.random.default_rng(1)
    clocks = [WIDE.index + pd.to_timedelta(rng.exponential(600, 300).cumsum().round(), "s") for _ in range(3)]
    starts = [WIDE.index[0] + (clock - WIDE.index) for clock in (clocks[0], *clocks)]
    rows = pd.concat(long(WIDE[[tag]].set_axis(own)) for tag, own in zip(WIDE, starts, strict=True))
    assert list(read(rows).held) == list(WIDE)


COARSE = WIDE.set_axis(WIDE.index.floor("30min"))


@pytest.mark.parametrize("lost", [0, 0.1])
@pytest.mark.parametrize("direction", [1, -1])
def test_coarse_stamps_get_a_row_for_each_scan(lost, direction):
    wide = COARSE.mask((np.random.default_rng(3).random(COARSE.shape) < lost) & [True, False, False, True])
    assert_same(read(long(wide).dropna()[::direction]), wide)


def test_a_slower_tag_is_spread_over_coarse_stamps():
    wide = COARSE.assign(T4=COARSE.T4.where(~COARSE.index.duplicated()))
    table = read(long(wide).dropna().sort_values("Tag", kind="stable"))
    assert_same(table, wide)
    assert table.sampled == {"T4"}


def test_two_passes_that_cannot_be_paired_are_refused():
    twice = pd.concat([LONG, LONG.assign(Value=LONG.Value + 1)], ignore_index=True)
    assert read(twice).rows == 600
    with pytest.raises(InputError, match="go over the same times again"):
        read(twice[twice.index % 17 != 1])


def test_changes_at_any_time_stand_until_the_next():
    rows = long(WIDE.apply(on_change)).dropna()
    rows["Time"] += pd.to_timedelta(RNG.integers(0, 600, len(rows)), "s")
    table = read(rows, step="5min")
    latest = rows.pivot(index="Time", columns="Tag", values="Value").ffill()
    assert_same(table, latest.reindex(table.index(), method="ffill"))
    assert set(np.diff(table.clock.seconds)) == {300}


def test_a_held_value_lapses_when_its_tag_falls_silent():
    wide = WIDE.assign(T2=on_change(WIDE.T2)[:140])
    assert np.isnan(read(long(wide).dropna()).to_frame().T2[160:]).all()
    wide.iloc[-1, 1] = wide.T2.dropna().iloc[-1] + 1
    assert not read(long(wide).dropna()).gaps.any()
    wide.iloc[[140, -1], 1] = 0, np.nan
    assert (read(long(wide).dropna()).to_frame().T2[160:] == 0).all()


def test_changes_go_on_while_the_scheduled_tags_are_out():
    wide = WIDE.assign(T2=on_change(WIDE.T2))
    wide.iloc[100:220, [0, 2, 3]] = np.nan
    frame = read(long(wide).dropna()).to_frame()
    assert frame.T2[wide.T2.dropna().index].tolist() == wide.T2.dropna().tolist()


ROWS = WIDE.reset_index()


@pytest.mark.parametrize(
    "rows",
    [
        ROWS.assign(Unit=["A", "B"] * 150),
        ROWS[["Time", "T1"]].assign(Unit=["A", "B"] * 150),
        ROWS.assign(Time=ROWS.Time[::3].repeat(3).array, Shift=list("ABC") * 100),
        ROWS.assign(Time=ROWS.Time[::3].repeat(3).array, Status=["run", "idle", "stop"] * 100),
        ROWS.assign(Time=ROWS.Time.dt.date, Species=RNG.choice(list("abc"), 300)),
        ROWS.assign(Time=ROWS.Time.dt.floor("20min"), Colour=RNG.choice(list("abc"), 300)),
        pd.concat([ROWS, ROWS]).assign(Site="north"),
        ROWS.assign(Time=ROWS.Time[np.r_[0:20, 14:294]].array, Zone=["CEST"] * 20 + ["CET"] * 280),
        ROWS.assign(Sensor=np.repeat(["old", "new"], 150)),
        ROWS.assign(Device=["a", "b"] * 150),
        ROWS.assign(Name=RNG.choice(["Ann", "Bob"], 300)),
        ROWS.assign(Signal=RNG.integers(0, 4, 300)),
        ROWS.assign(Value=ROWS.T1 + 1, Parameter="x"),
        ROWS.assign(End=ROWS.Time + pd.Timedelta("1h"))[["Time", "T1", "End", "T2"]],
        pd.concat([ROWS.assign(Batch=name) for name in "XYZ"]),
        pd.concat([ROWS.assign(Engine=name, Time=np.arange(300.0)) for name in "XYZ"]),
    ],
)
def test_an_ordinary_table_stays_as_it_is(rows):
    table = read(rows)
    assert table.origin is None
    np.testing.assert_array_equal(table.to_frame().T1, rows.T1)


def test_sheets_and_files_of_one_series_stay_as_they_are(tmp_path):
    with pd.ExcelWriter(tmp_path / "months.xlsx", engine="xlsxwriter") as book:
        for number, part in enumerate([WIDE.T1[:150], WIDE.T1[150:]]):
            part.to_excel(book, sheet_name=f"part {number}")
            part.to_csv(tmp_path / f"{number}.csv")
    assert_same(read_table(tmp_path / "months.xlsx"), WIDE[["T1"]][:150])
    assert_same(read_table([tmp_path / "0.csv", tmp_path / "1.csv"]), WIDE[["T1"]])


def test_a_long_sheet_is_no_sheet_of_one_tag(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "sites.xlsx", engine="xlsxwriter") as book:
        for number in range(2):
            long(WIDE[:50] + number).to_excel(book, sheet_name=f"site {number}", index=False)
    assert_same(read_table(path), WIDE[:50])
    with pytest.raises(InputError, match="several tags"):
        read_table(path, shape="sheets")


def test_stacked_assets_stay_rows_as_segments_or_when_one_is_chosen():
    rows, wide = stacked(WIDE)
    assert read(rows, by="Turbine").rows == read(rows, shape="wide").rows == 600
    assert read(rows, where="Turbine == B").values.tolist() == WIDE[["T3", "T4"]].values.tolist()
    assert_same(read(rows, columns="T2"), wide[["A T2", "B T2"]])
    assert_same(read(rows, exclude="B T1"), wide.drop(columns="B T1"))
    assert_same(read(rows.rename(columns={"Turbine": "Shift"}), series="Shift"), wide)


def test_a_restarting_clock_is_no_fault():
    def codes(rows, **options):
        return {finding.code for finding in diagnose(rows, **options).findings}

    runs = [history(100, seed=seed).reset_index() for seed in range(3)]
    assert "time_order" in codes(pd.concat(runs))
    assert "time_order" not in codes(pd.concat(run.assign(Time=np.arange(100.0)) for run in runs))
    named = pd.concat(run.assign(Lot=name) for run, name in zip(runs, "XYZ", strict=True))
    assert "time_order" not in codes(named) | codes(named.rename(columns={"Lot": "Pump"}), by="Pump")


def test_an_ambiguous_shape_names_the_option():
    in_turn = LONG.assign(Time=history(1200).index, Value=LONG.Value + LONG.index % 4 * 100)
    in_turn.columns = ["ts", "k", "x"]
    with pytest.raises(InputError, match=r"take turns.*--shape long.*--shape wide"):
        read(in_turn)
    assert read(in_turn, shape="long").columns == tuple(WIDE)
    numbered = LONG.assign(Time=LONG.index // 4).rename(columns={"Time": "Sample"})
    with pytest.raises(InputError, match=r"no column of times or samples.*--time"):
        read(numbered.drop(columns="Sample"))
    assert_same(read(numbered, time="Sample"), WIDE.set_axis(range(300)))
    unlike = pairs(WIDE.assign(T2=WIDE.T2[20:])[["T1", "T2"]]).set_axis(
        ["Time A", "x", "Time B", "y"], axis=1
    )
    with pytest.raises(InputError, match="--shape pairs"):
        read(unlike)
    assert read(unlike, shape="pairs").gaps.tolist() == [0, 20]


@pytest.mark.parametrize("names", [["{}", "Value"], ["{}", ""], ["{}", "Unnamed: 1"], ["{} Time", "{}"]])
def test_the_tags_name_may_stand_over_either_column(names):
    wide = WIDE.assign(T2=WIDE.T2[20:])
    assert_same(read(pairs(wide).set_axis([own.format(tag) for tag in wide for own in names], axis=1)), wide)


def test_a_pair_may_start_far_down_and_end_early():
    wide = WIDE.assign(T1=WIDE.T1[:200], T2=WIDE.T2[50:])
    rows = pairs(wide)
    rows.iloc[:, 2:4] = rows.iloc[:, 2:4].shift(30)
    assert_same(read(rows), wide)
    assert_same(read_table(rows), wide)


def test_lines_about_the_samples_become_columns_when_transposed():
    spectra = pd.DataFrame(WIDE.to_numpy()[:30], np.arange(900, 960, 2), list("abcd"))
    text = "Sample,a,b,c,d\nGroup:,1,1,2,2\n" + spectra.to_csv(header=False)
    table = read_table(io.StringIO(text), transpose=True, by="Group", columns="900:910")
    np.testing.assert_array_equal(table.values, spectra.T.loc[:, :910])
    assert (table.row_names(np.arange(4)), table.segments.take(np.arange(4))) == (list("abcd"), list("1122"))
    np.testing.assert_array_equal(read_table(WIDE.to_numpy()[:30], transpose=True).values, spectra.T)


@pytest.mark.parametrize(
    "names",
    [
        {"Device": RNG.choice(list("ABC"), len(WIDE))},
        {"Logger": np.repeat(["old", "new"], len(WIDE) // 2)},
        {"Name": [f"part {i}" for i in range(len(WIDE))]},
    ],
)
@pytest.mark.parametrize("value", ["Value", "pH value", "Result"])
def test_a_column_named_value_among_other_measurements_is_no_long_form(names, value):
    wide = WIDE.rename(columns={"T2": value})
    assert_same(read(wide.assign(**names).reset_index()), wide)


def test_devices_keep_what_they_measure_beside_their_value():
    rows, wide = stacked(WIDE.rename(columns={"T2": "pH value"}), "Device")
    assert_same(read(rows), wide)


def test_names_with_no_time_and_two_measurements_stay_rows():
    rows = pd.DataFrame({"Name": RNG.choice(["Ann", "Bo"], len(WIDE)), "Value": WIDE.T1, "Weight": WIDE.T2})
    assert read(rows).columns == ("Value", "Weight")


def test_tags_that_differ_in_every_row_are_no_series():
    wide = WIDE[["T1"]].rename(columns={"T1": "Value"})
    assert_same(read(wide.assign(Tag=[f"cow {i}" for i in range(len(wide))]).reset_index()), wide)


@pytest.mark.parametrize("name", ["Team", "Period", "Turno"])
def test_the_shifts_of_a_day_stay_rows(name):
    rows = WIDE.assign(
        Day=np.repeat(pd.date_range("2026-01-01", periods=100), 3), **{name: list("ABC") * 100}
    )
    assert read(rows).rows == len(WIDE)


def test_a_label_names_the_tags_if_each_has_its_own_level():
    wide = WIDE * [1, 10, 100, 1000]
    assert_same(read(long(wide).rename(columns={"Tag": "Label"})), wide)
    assert read(long(WIDE).rename(columns={"Tag": "Label"})).columns == ("Value",)


@pytest.mark.parametrize("key", ["TurbID", "WTG"])
def test_numbered_assets(key):
    rows, wide = stacked(WIDE, key)
    rows[key] = rows[key].map({"A": 1, "B": 2})
    assert_same(read(rows), wide.set_axis(["1 T1", "1 T2", "2 T1", "2 T2"], axis=1))


def test_numbered_tags_among_more_columns():
    rows = LONG.assign(TagIndex=LONG.Tag.str[1].astype(int), Marker="").drop(columns="Tag")
    assert_same(read(rows), WIDE.set_axis(list("1234"), axis=1))


@pytest.mark.parametrize("name", ["ts", "clock"])
def test_unix_time_under_a_short_name(name):
    rows = LONG.assign(Time=LONG.Time.astype("datetime64[s]").astype("int64"))
    assert_same(read(rows.rename(columns={"Time": name})), WIDE)


@pytest.mark.parametrize("column", ["Tag", "Time"])
def test_a_tag_or_time_written_once_holds_for_its_rows(column, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 3000)
    rows = LONG.sort_values(column, kind="stable")
    rows[column] = rows[column].mask(rows[column].duplicated())
    assert_same(read(rows), WIDE)
    assert_same(read_table(rows), WIDE)
    with pytest.raises(InputError, match=f"'{column}' is blank"):
        read(rows[1:])


@pytest.mark.parametrize("title", ["Tag: {}\n", "{}\n", "Tag name,{}\nUnit,bar\n\n"])
def test_tags_in_blocks_under_titles_are_not_read_as_one_signal(title, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 5000)
    blocks = {tag: WIDE[tag].rename("Value").to_csv() for tag in WIDE}
    text = "Trend report\n\n" + "\n".join(title.format(tag) + rows for tag, rows in blocks.items())
    assert_same(read_table(io.StringIO(text)), WIDE)
    with pytest.raises(InputError, match="same times again"):
        read_table(io.StringIO("\n".join(blocks.values())))
    assert_same(read_table(io.StringIO(text), columns="T2"), WIDE[["T2"]])
    parts = (
        title.format(day) + rows.rename("Value").to_csv() for day, rows in WIDE.T1.groupby(WIDE.index.day)
    )
    assert read_table(io.StringIO("".join(parts))).columns == ("Value",)


@pytest.mark.parametrize("extra", ["index", "quality"])
def test_pairs_after_an_index_or_unevenly_spaced(extra):
    wide = WIDE.copy()
    wide.iloc[5, 1] = wide.iloc[9, 3] = np.nan
    rows = pairs(wide)
    rows.insert(*((0, "index", range(len(rows))) if extra == "index" else (2, "Quality", "Good")))
    assert_same(read(rows), wide)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d-%H.%M.%S.%f", "%b %d, %Y @ %H:%M:%S.000", "%Y_%m_%d %H:%M", "%d.%m.%Y - %H:%M"]
)
def test_long_form_with_other_joints_in_its_stamps(form):
    assert_same(read(LONG.assign(Time=LONG.Time.dt.strftime(form))), WIDE)


@pytest.mark.parametrize("on_the_hour", [False, True])
def test_a_dead_band_with_a_heartbeat_is_logged_on_change(on_the_hour):
    wide = history(1200)

    def logged(column):
        kept = [0]
        for i, value in enumerate(column):
            due = i % 6 == 0 if on_the_hour else i - kept[-1] == 6
            kept += [i] * bool(i and (due or abs(value - column.iloc[kept[-1]]) > 0.4 * column.std()))
        return column.iloc[kept]

    rows = wide.apply(logged).reindex(wide.index)
    table = read(long(rows).dropna())
    assert set(table.held) == set(wide)
    assert_same(table, rows.ffill()[: rows.last_valid_index()])


@pytest.mark.parametrize(("key", "each"), [("Person", 60), ("Sample ID", 5)])
def test_subjects_that_share_their_dates_stay_rows(key, each):
    days = np.repeat(pd.date_range("2026-01-13", periods=len(WIDE) // each), each)
    names = [f"p{i}" if key == "Person" else i for i in np.arange(len(WIDE)) % each]
    assert read(WIDE.assign(Date=days, **{key: names})).rows == len(WIDE)


def test_an_asset_that_starts_late():
    rows, wide = stacked(WIDE)
    late = WIDE.index[200]
    wide.loc[wide.index < late, ["B T1", "B T2"]] = np.nan
    assert_same(read(rows[(rows.Turbine == "A") | (rows.Time >= late)]), wide)


@pytest.mark.parametrize("shaped", [pd.DataFrame.reset_index, long])
@pytest.mark.parametrize(("step", "kept"), [("1D", "%d/%m/%Y %H:%M"), ("2h", "%m/%d/%Y %H:%M")])
def test_dates_that_a_spreadsheet_has_half_turned(shaped, step, kept):
    rows = shaped(wide := history(step=step, rows=400))
    stamps = rows.Time.dt
    rows["Time"] = stamps.strftime(kept).where(stamps.day > 12, stamps.strftime("%Y-%d-%m %H:%M:%S"))
    assert_same(table := read(rows), wide)
    assert "exchanged" in said(table)


def test_a_stored_index_gives_the_names_when_transposed(tmp_path):
    spectra = pd.DataFrame(WIDE.to_numpy()[:30], np.arange(900, 960, 2.0), list("abcd")).rename_axis("nm")
    spectra.to_parquet(tmp_path / "spectra.parquet")
    table = read_table(tmp_path / "spectra.parquet", transpose=True)
    np.testing.assert_array_equal(table.values, spectra.T)
    assert table.find(["900", "902.0", "904,0", "9"]) == [0, 1, 2, None]


def test_a_comma_between_numeric_names_still_joins_them():
    assert read_table(WIDE.set_axis(["1", "2", "1.2", "3"], axis=1), columns="1,2").columns == ("1", "2")


@pytest.mark.parametrize("step", ["snv", "derivative"])
def test_preprocessing_is_not_blamed_on_the_columns(step):
    assert "dependent_columns" not in diagnose(history(tags=12), preprocess=step).to_frame().code.tolist()


def test_assets_on_clocks_of_their_own():
    rows, wide = stacked(WIDE)
    rows.loc[rows.Turbine == "B", "Time"] += pd.Timedelta("3min")
    assert_same(read(rows), wide)


@pytest.mark.parametrize(("poll", "band"), [(3, 0.1), (6, 0.4), (30, 0.05)])
def test_a_busy_tag_that_is_also_polled_is_held(poll, band):
    wide, kept = history(1200), [0]
    for i, value in enumerate(wide.T2):
        kept += [i] * bool(
            i and (i % poll == 1 or abs(value - wide.T2.iloc[kept[-1]]) > band * wide.T2.std())
        )
    logged = wide.assign(T2=wide.T2.iloc[kept])
    assert_same(read(long(logged).dropna()), logged.ffill())
    lossy = wide.assign(T2=wide.T2.where(np.random.default_rng(poll).random(1200) < len(kept) / 1200))
    assert_same(read(long(lossy).dropna()), lossy)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_assets_stay_columns_whichever_rows_are_chosen(share):
    rows, _ = stacked(WIDE)
    rows["Mode"] = np.where(np.random.default_rng(2).random(len(rows)) < share, "run", "stop")
    wanted = rows[rows.Mode == "run"].pivot(index="Time", columns="Turbine", values=["T1", "T2"])
    wanted.columns = [f"{asset} {name}" for name, asset in wanted]
    assert_same(read(rows, where="Mode == run"), wanted)
