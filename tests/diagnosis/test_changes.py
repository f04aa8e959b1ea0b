"""`changes`, on tables whose differences are known."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import robpca
from robpca import InputError

ROWS = 600
AT = "2026-01-03 02:00"  # row 301 of a period


def periods(seed=0, memory=0.8):
    """Two periods of a plant in which a, b, c and d, e, f each follow one signal, and g follows none."""
    rng = np.random.default_rng(seed)
    signals = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(2 * ROWS, 3)), axis=0)
    X = 50 + signals[:, [0, 0, 0, 1, 1, 1, 2]] + 0.05 * rng.normal(size=(2 * ROWS, 7))
    index = pd.date_range(end="2026-01-04 02:55", periods=2 * ROWS, freq="5min", name="time")
    frame = pd.DataFrame(X, index, list("abcdefg"))
    return frame[:ROWS].copy(), frame[ROWS:].copy()


def listed(result):
    return {change.column: change.kind for change in result.changes}


def only(before, after, **options):
    (change,) = robpca.changes(before, after, **options).changes
    return change


@pytest.mark.parametrize(("memory", "most"), [(0, 0), (0.8, 0), (0.99, 2)])
def test_a_plant_that_only_wanders_seldom_has_a_change(memory, most):
    assert sum(bool(robpca.changes(*periods(seed, memory)).changes) for seed in range(10)) <= most


def test_a_step_has_its_size_sign_and_onset():
    before, after = periods()
    after.loc[AT:, "g"] -= 8
    change = only(before, after)
    assert (change.column, change.kind, change.unexpected, change.partners) == ("g", "level", True, ())
    assert change.shift == pytest.approx(-8, abs=0.5)
    assert (change.onset.time, change.onset.row, change.onset.gradual) == (AT, 301, False)


def test_a_ramp_is_dated_from_its_foot():
    before, after = periods()
    after.loc[AT:, "g"] += np.linspace(0, 20, 300)
    change = only(before, after)
    assert (change.kind, change.onset.gradual) == ("level", True)
    assert change.onset.row == pytest.approx(301, abs=20)


def test_columns_that_move_together_are_expected_and_one_that_moves_alone_is_not():
    before, after = periods()
    after[["a", "b", "c", "e"]] += 6
    found = {change.column: change for change in robpca.changes(before, after).changes}
    assert {name: own.unexpected for name, own in found.items()} == {name: name == "e" for name in "abce"}
    assert (set(found["a"].partners), found["a"].onset.at_start) == ({"b", "c"}, True)
    assert next(iter(found)) == "e"


def test_the_earliest_step_is_named_though_it_is_the_smaller():
    before, after = periods()
    after.iloc[100:, 6] += 10
    after.iloc[300:, :3] += 30
    assert f"step is in g, from {after.index[100]:%Y-%m-%d %H:%M}" in robpca.changes(before, after).headline


def test_a_shift_that_is_lost_in_a_wider_spread_is_a_spread():
    before, after = periods(memory=0)
    assert only(before, after.assign(g=55 + 10 * (after.g - 50))).kind == "spread"


def test_a_curve_far_from_where_it_was_learnt_is_no_surprise():
    before, after = periods()
    after[["a", "b", "c"]] += 10
    before["c"], after["c"] = ((own.c / 50) ** 2 for own in (before, after))
    assert [change.unexpected for change in robpca.changes(before, after).changes] == [False] * 3


def test_turbines_that_stop_do_not_put_the_blame_on_thermometers(public_data):
    frame = pd.read_parquet(public_data / "field/wind_farm.parquet").drop(columns="sound")
    found = list(listed(robpca.changes(frame[:1008], frame[1008:2016])))
    assert {name.split()[1] for name in found[:3]} <= {"Ba", "P"}  # the pitch and the power
    assert found[0].endswith("Ba")
    assert [name for name in found if "Ot" in name] == []


def test_a_quantity_that_rose_all_through_one_period_is_no_counter():
    before, after = periods()
    change = only(before.assign(g=np.linspace(0, 1, ROWS)), after)
    assert (change.column_kind, round(change.shift, -1)) == ("continuous", 50)


def test_a_unit_that_changed_is_told(save):
    paths = [
        save(own[["a", "g"]].to_csv().replace("\n", f"\n,bar,{unit}\n", 1), f"{unit}.csv")
        for own, unit in zip(periods(), ("kPa", "psi"), strict=True)
    ]
    assert "The unit of g was kPa, and is psi" in repr(robpca.changes(*paths))


def test_an_offset_within_the_wander_shows_in_the_relation_and_blames_no_partner():
    before, after = periods()
    after.loc[AT:, "b"] += 0.5
    change = only(before, after)
    assert (change.column, change.kind, change.onset.time) == ("b", "relation", AT)
    assert change.unexpected_shift == pytest.approx(0.5, abs=0.03)


def test_of_two_columns_that_part_both_are_named():
    before, after = (own[["a", "b"]] for own in periods())
    change = only(before, after.assign(b=after.b + 0.6))
    assert {change.column, *re.findall(r"or (\w) is the one", change.message)} == {"a", "b"}


def test_the_same_readings_at_the_wrong_times_turn_the_components():
    before, after = periods()
    assert robpca.changes(before, after).components.angle_degrees < 5
    after["a"] = after["d"].to_numpy() + 0.05 * np.random.default_rng(0).normal(size=ROWS)
    result = robpca.changes(before, after, n_components=3)
    assert listed(result) == {"a": "relation"}
    axes = [robpca.RobustPCA(3).fit(own).components_ for own in (before, after)]
    angle = np.degrees(np.arccos(np.linalg.svd(axes[0] @ axes[1].T)[1].min()))
    assert result.components.angle_degrees == pytest.approx(angle, abs=1)
    assert result.components.explained_after_by_before < result.components.explained_after - 0.05


@pytest.mark.parametrize(("gain", "words"), [(5, "times as much"), (0, "stands still at 50")])
def test_a_spread(gain, words):
    before, after = periods()
    after.loc[AT:, "g"] = 50 + gain * (after.loc[AT:, "g"] - 50)
    change = only(before, after)
    assert (change.kind, change.spread_ratio) == ("spread", pytest.approx(gain, rel=0.25))
    assert change.onset.row == pytest.approx(301, abs=10)
    assert words in change.message


def test_swings_that_end_high_are_no_new_level():
    before, after = periods()
    after["g"] += 8 * np.sin(np.linspace(0, 6.7 * np.pi, ROWS))
    assert only(before, after).kind == "spread"


def test_noise_shows_under_slow_swings():
    before, after = periods(memory=0.995)
    after["g"] += 0.6 * np.random.default_rng(0).normal(size=ROWS)
    assert "as noisy" in only(before, after).message


def test_another_logging_interval_is_no_noise():
    before, after = (own[["g"]] for own in periods(memory=0.995))
    assert listed(robpca.changes(pd.concat([before, after]), pd.concat([before, after])[::40])) == {}


def test_spikes_codes_and_a_shutdown_are_set_aside():
    before, after = periods()
    after.iloc[[20, 90, 410], 1] += 60
    after.iloc[200:230, 6] = -9999
    after.iloc[300:340] -= 45
    before.iloc[100, 3] = 1e9
    result = robpca.changes(before, after.assign(d=after.d + 0.5))
    assert listed(result) == {"d": "relation"}
    assert result.after.upset_rows == ((301, 340),)
    assert result.after.bad_cells >= 3


def test_a_shutdown_that_lasts_is_a_change():
    before, after = periods()
    after.iloc[480:] -= 45
    assert {(c.kind, c.onset.row) for c in robpca.changes(before, after).changes} == {("level", 481)}


def test_a_late_step_in_rough_columns_is_not_taken_for_spikes():
    before, after = periods(memory=0)
    after.iloc[520:, 0] += 10
    assert only(before, after).onset.row == 521


@pytest.mark.parametrize("faster", [1, 2])
def test_a_counter_is_judged_by_its_rate_through_a_reset(faster):
    before, after = periods()
    total = np.cumsum(np.random.default_rng(0).normal(50, 2, 2 * ROWS) / 12 * np.repeat([1, faster], ROWS))
    total[800:] -= total[799]
    pair = before.assign(meter=total[:ROWS]), after.assign(meter=total[ROWS:])[::2]
    found = [(c.column, c.unit, round(c.shift)) for c in robpca.changes(*pair).changes]
    assert found == [("meter", "per h", 50)] * (faster - 1)


def test_an_angle_moves_on_its_dial():
    before, after = periods()
    tags = pd.DataFrame({"name": ["g"], "kind": ["angle"], "unit": ["deg"], "description": ["Vane"]})
    before["g"], turned = (350 + 5 * (before.g - 50)) % 360, 350 + 5 * (after.g - 50)
    assert listed(robpca.changes(before, after.assign(g=(turned + 3) % 360), tags=tags)) == {}
    change = only(before, after.assign(g=(turned + 50) % 360), tags=tags)
    assert (change.shift, change.after.mean) == pytest.approx((50, 40), abs=3)
    assert (change.unit, change.description) == ("deg", "Vane")


def test_a_vane_is_held_against_other_vanes():
    pair = [(own[["a", "b", "c"]] - 50).mul(100).mod(360).add_prefix("direction ") for own in periods()]
    pair[1]["direction b"] = (pair[1]["direction b"] + 40) % 360
    change = only(*pair)
    assert (change.column, change.unexpected_shift) == ("direction b", pytest.approx(40, abs=3))


def test_states_constants_bursts_and_lab_values():
    before, after = periods()
    rng = np.random.default_rng(0)
    for own, setting, storm in ((before, 55, 1), (after, 65, 8)):
        own["set point"], own["fan"] = setting, np.arange(ROWS) // 40 % 2
        own["rain"] = storm * rng.exponential(size=ROWS) * (np.arange(ROWS) % 150 < 4 * storm**0.5)
        own["lab"] = (own.a + 0.6 * (own is after))[::12]
    found = {change.column: change for change in robpca.changes(before, after).changes}
    assert {name: own.column_kind for name, own in found.items()} == {"set point": "state", "lab": "sampled"}
    assert found["set point"].message == "is at 65, and was at 55"
    assert found["lab"].unexpected_shift == pytest.approx(0.6, abs=0.05)


def test_columns_are_matched_by_name():
    before, after = periods()
    later = after.drop(columns="a").assign(b=np.nan, h=after.a, g=after.g + 9).rename(columns={"g": "G"})
    result = robpca.changes(before, later.iloc[:, ::-1])
    assert (listed(result), set(result.only_before), result.only_after) == (
        {"G": "level"},
        {"a", "b"},
        ("h",),
    )


@pytest.mark.parametrize("order", ["forward", "backward", "shuffled"])
def test_one_table_is_cut_at_a_time_however_it_is_sorted(order):
    frame = pd.concat(periods())
    frame.loc[AT:, "g"] += 8
    frame = {"forward": frame, "backward": frame[::-1], "shuffled": frame.sample(frac=1, random_state=0)}[
        order
    ]
    result = robpca.changes(frame, at=frame.index.sort_values()[ROWS])
    (change,) = result.changes
    assert (result.before.rows, change.onset.time) == (ROWS, AT)
    assert frame.index[change.onset.row - 1] == pd.Timestamp(AT)


def test_short_tables_with_no_order():
    rng = np.random.default_rng(0)
    pairs = [rng.normal(size=(2, rows, 6)) for rows in (3, 5, 12, 12, 30, 30)]
    assert [listed(robpca.changes(*pair)) for pair in pairs] == [{}] * 6
    change = only(pairs[-1][0], pairs[-1][1] + [0, 2, 0, 0, 0, 0])
    assert (change.shift, change.onset) == (pytest.approx(2, abs=0.6), None)


def test_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 400)) + 0.05 * rng.normal(size=(100, 400))
    X[50:, 7] += 0.6
    assert listed(robpca.changes(pd.DataFrame(X).add_prefix("w"), at=51)) == {"w7": "relation"}


@pytest.mark.parametrize("searched", [5000, 200])
def test_a_long_table_is_sampled_and_its_onset_is_exact(monkeypatch, searched):
    monkeypatch.setattr("robpca.diagnosis.changes.change.SEARCHED_ROWS", searched)
    X = np.random.default_rng(0).normal(size=(300_000, 2))
    X[223_456:, 1] += 10
    X[:, 0] = lfilter([1], [1, -0.9], X[:, 0])
    result = robpca.changes(X, at=100_001)
    assert ([c.onset.row for c in result.changes], result.after.rows_compared) == ([223_457], 20_000)


def test_the_command_prints_json_a_view_and_a_page_and_names_stay_text(cli, save, tmp_path):
    name = "<b>[red]$a_$"
    before, after = (own.rename(columns={"a": name}) for own in periods())
    after.loc[AT:, name] += 0.5
    paths = save(before.assign(gone=1.0), "before.csv"), save(after, "after.csv")
    assert cli.json("changes", *paths) == robpca.changes(*map(str, paths)).to_dict()
    said = " ".join(cli("changes", *paths, "--report", "page.html").stdout.split())
    assert re.search(rf"! relation {re.escape(name)} is 0\.\d+ above what .* predict\. From {AT}", said)
    assert "before has readings of gone" in said
    page = (tmp_path / "page.html").read_text()
    assert ("<b>" in page, "&lt;b&gt;[red]$a_$" in page, "://" in page) == (
        False,
        True,
        False,
    )
    (image,) = re.findall(r'base64,([^"]+)', page)
    assert {name, "onset"} <= set(ElementTree.parse(io.BytesIO(base64.b64decode(image))).getroot().itertext())


def test_refusals(cli, save):
    before, after = periods()
    first, second = save(before, "before.csv"), save(after.add_prefix("x"), "after.csv")
    for args, words in {
        (first,): "--at TIME",
        (first, second, "--at", AT): "--at TIME",
        (first, first, first): "at most two",
        (first, second): "no column in common",
        (first, "--at", "3/1/26"): "such as 2026-03-01",
        (first, "--at", "2026-01-01 10:00+02:00"): "offset only if",
        (first, "--at", "2030-01-01"): "between 2025-12-30 23:00 and 2026-01-02 00:55",
        (first, "--at", "noon", "--time", "none"): "a row number",
        (first, save(before[:2], "short.csv")): "only 2 rows",
        (first, second, "--report", second): "after.csv",
    }.items():
        assert words in cli.refusal("changes", *args)
    with pytest.raises(InputError, match="none"):
        robpca.plots.change(robpca.changes(before, after))


@pytest.mark.parametrize(
    ("run", "leaders"),
    [
        ("normal", {}),
        ("fault01", {"XMEAS_1": "level", "XMV_3": "level"}),
        ("fault04", {"XMV_10": "level"}),
        ("fault14", dict.fromkeys(("XMV_10", "XMEAS_9", "XMEAS_21"), "spread")),
    ],
)
def test_tennessee_eastman(public_data, run, leaders):
    found = robpca.changes(public_data / "tep/train.csv", public_data / f"tep/{run}.csv").changes
    assert {change.column: change.kind for change in found[: len(leaders) or None]} == leaders
    assert all(161 <= change.onset.row <= 180 for change in found[: len(leaders)])


def test_a_run_that_ends_in_a_swing_needs_more_to_be_listed(public_data):
    found = robpca.changes(public_data / "tep/train.csv", public_data / "tep/fault16.csv").changes
    assert [change.column for change in found] == ["XMV_9"]


def walks(seed, columns=10):
    return np.random.default_rng(seed).normal(size=(2 * ROWS, columns)).cumsum(axis=0)


def test_random_walks_have_no_new_level_and_no_relation_to_lose():
    assert sum(len(robpca.changes(walks(seed), at=ROWS + 1).changes) for seed in range(10)) <= 2


@pytest.mark.parametrize("row", [ROWS, ROWS + 200])
def test_a_jump_shows_in_a_walk_that_could_have_gone_as_far(row):
    X = walks(3, 1)
    X[row:] += 70
    assert only(X, None, at=ROWS + 1).onset.row == pytest.approx(row + 1, abs=5)


@pytest.mark.parametrize(("column", "size", "kind"), [("g", 9, "level"), ("b", 0.6, "relation")])
def test_a_level_that_came_and_went(column, size, kind):
    before, after = periods()
    after.loc[after.index[150:300], column] += size
    change = only(before, after)
    assert (change.column, change.kind) == (column, kind)
    assert change.unexpected_shift == pytest.approx(size, rel=0.1)
    assert (change.onset.row, change.onset.last_row) == pytest.approx((151, 300), abs=10)
    assert f"until {change.onset.last_time}" in str(change.onset)


@pytest.mark.parametrize("stated", [False, True])
def test_two_channels_that_fail_together_do_not_outvote_a_good_sensor(stated):
    before, after = periods()
    for own in (before, after):
        own["twin" if stated else "a max"] = own.a + 0.02 * np.sin(np.arange(ROWS))
    channels = ["a", before.columns[-1]]
    after[channels] += 0.6
    tags = pd.DataFrame({"name": channels, "instrument": "A"}) if stated else None
    assert listed(robpca.changes(before, after, tags=tags)) == dict.fromkeys(channels, "relation")


def test_a_light_sensor_that_halves_is_named_and_not_the_one_beside_it(public_data):
    path = public_data / "messy/mpi_roof.csv"
    found = robpca.changes(path, at="2024-08-02 09:00", start="2024-07-15", end="2024-08-03 20:00")
    assert set(listed(found)) == {"PAR (µmol/m²/s)", "max. PAR (µmol/m²/s)"}
    assert found.changes[0].onset.at_start


@pytest.mark.parametrize("every", [1, 30])
def test_a_relation_holds_though_noise_or_gaps_hide_the_short_steps(every):
    rng, row = np.random.default_rng(0), np.arange(2 * ROWS)
    X = np.sin(row / 100)[:, None] + rng.normal(size=(2 * ROWS, 4)) * [
        0.02 if every > 1 else 0.4,
        0.4,
        0.4,
        0.4,
    ]
    X[ROWS:, 0] *= -1
    X[row % every > 0, 0] = np.nan
    assert listed(robpca.changes(pd.DataFrame(X, columns=list("abcd")), at=ROWS + 1)) == {"a": "relation"}
