"""Against a baseline, the gate tells broken data from a plant that moved."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import Monitor, Rules
from tests.plants import cycling, one_mode, steady, wander

ROWS, NIGHT = 3168, 288
ROW = np.arange(ROWS)


def noise(seed=1):
    return np.random.default_rng(seed).normal(size=ROWS)


def plant():
    return steady(ROWS, memory=0.9)


def failures(result):
    return {o.rule: set(o.columns) for o in result.rules if not o.passed}


def fitted(frame, folder):
    Monitor().fit(frame[:-NIGHT]).save(folder / "m")
    return folder / "m"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fitted(plant().assign(fixed=3.5), tmp_path_factory.mktemp("gate"))


@pytest.fixture
def night():
    return plant().assign(fixed=3.5)[-NIGHT:]


def shutdowns():
    frame = plant()
    frame.iloc[np.isin(ROW // 40, [20, 50, 75]), :6] = 0.0
    return frame


HABITS = {
    "a lab value": lambda: plant().assign(lab=lambda f: f.T0.where(ROW % 100 == 7)),
    "a rare lab value": lambda: plant().assign(lab=lambda f: f.T0.where(ROW % 576 == 400)),
    "a pump that rests": lambda: plant().assign(pump=np.where(ROW % 144 < 18, 0, 30 + noise())),
    "a pump that rests for longer": lambda: plant().assign(
        pump=np.where((ROW % 144 < 18) | (ROW > 2950), 0, 30 + noise())
    ),
    "a rare flag": lambda: plant().assign(flag=np.where(ROW % 1000 == 7, 1, np.nan)),
    "a pump that stands still for days": lambda: plant().assign(
        pump=np.where((ROW % 1000 < 550) & (ROW < 2500), 30 + noise(), 0.3)
    ),
    "gaps that come in spells": lambda: plant().assign(
        T3=lambda f: f.T3.mask((ROW // NIGHT % 3 == 1) & (ROW % 5 < 3))
    ),
    "a north wind": lambda: plant().assign(wind=(15 + 20 * noise()) % 360),
    "a meter": lambda: plant().assign(kWh=lambda f: (1e5 + f.T1.cumsum() / 6).round(1)),
    "an even meter": lambda: plant().assign(hours=lambda f: 500 + ROW / 8),
    "a storm": lambda: plant().assign(rain=(ROW % 40 < 2) * np.exp(noise()) * np.where(ROW > 2900, 9, 1)),
    "a daily mode": lambda: cycling(ROWS),
    "shutdowns": shutdowns,
    "a logger that sleeps at night": lambda: plant().set_axis(
        pd.Timestamp("2026") + pd.to_timedelta(ROW // 72 * 1440 + ROW % 72 * 10, "min")
    ),
    "rows that are logged on events": lambda: plant().set_axis(
        pd.Timestamp("2026")
        + pd.to_timedelta(
            np.exp(np.where(ROW == 3000, 5.5, 2 * noise().clip(max=2))).cumsum().round(2) * 100, "s"
        )
    ),
    "a tag that is often blank": lambda: plant().assign(T3=lambda f: f.T3.where(ROW % 72 > 25)),
}


@pytest.mark.parametrize("habit", HABITS)
def test_what_the_baseline_also_does_passes(tmp_path, habit):
    frame = HABITS[habit]()
    assert failures(robpca.check(frame[-NIGHT:], model=fitted(frame, tmp_path))) == {}


def test_a_batch_is_not_held_against_itself(tmp_path):
    frame = shutdowns()
    assert not robpca.check(frame[-NIGHT:])
    assert robpca.check(frame[-NIGHT:], model=fitted(frame, tmp_path))


def test_many_spikes_fail_and_a_few_are_a_warning(model, night):
    night.iloc[5::60, 2] += 2
    assert [(f.code, f.severity) for f in robpca.check(night, model=model).findings] == [
        ("spikes", "warning")
    ]
    night.iloc[1::4, 2] += 1.5
    assert "T2" in set().union(*failures(robpca.check(night, model=model)).values())


def test_a_new_operating_point_is_a_warning_that_rules_can_fail(cli, save, model, night):
    night.iloc[:, :8] += 14 * np.cos(np.linspace(0.2, 2.8, 8))
    result = robpca.check(night, model=model)
    assert (result.passed, result.novel) == (True, True)
    assert "novel: " in cli("check", save(night), "--model", model).stdout
    rules = save('fail = ["novel"]', "rules.toml")
    asked = [
        ["--config", rules],
        ["--fail", "novel"],
        ["--fail-on", "warning"],
        ["--fail", "novel", "--ignore", "alarms"],
    ]
    assert [cli("check", save(night), "--model", model, *flags).exit_code for flags in asked] == [1, 1, 1, 0]
    night["T3"] += 5
    assert failures(robpca.check(night, model=model)) == {"shifted": {"T3"}}


def test_a_period_that_was_added_is_normal_and_its_faults_still_fail(tmp_path):
    old, new = plant().assign(fixed=3.5), steady(ROWS, seed=1, memory=0.9).assign(fixed=4.0)
    new["T3"] += 4
    monitor = Monitor().fit(old[:-NIGHT])
    monitor.save(tmp_path / "old")
    assert failures(robpca.check(new[-NIGHT:], model=tmp_path / "old")) == {"shifted": {"T3", "fixed"}}
    monitor.add(new[:150]).save(model := tmp_path / "both")
    changeover = pd.concat([old[-NIGHT:-100], new[-100:]])
    for batch in old[-NIGHT:], new[-NIGHT:], changeover:
        assert robpca.check(batch, Rules(fail=["novel"]), model=model)
    assert failures(robpca.check(new[-NIGHT:].assign(T5=lambda f: f.T5 + 2), model=model)) == {
        "shifted": {"T5"}
    }


DEAD = {
    "jitter": (lambda f: f * 0 + f.mean() + 0.01 * np.outer(noise()[:NIGHT], f.std() > 0), "frozen"),
    "a straight line": (lambda f: f * 0 + np.linspace(f.values[0], f.values[-1], NIGHT), "frozen"),
    "missing hours": (lambda f: f.drop(f.index[100:120]), "time_gap"),
    "many short holes": (lambda f: f[np.arange(NIGHT) % 10 < 7], "time_gap"),
    "one stamp": (lambda f: f.set_axis(f.index[[0] * NIGHT]), "time_order"),
    "a constant that moved": (lambda f: f.assign(fixed=3.6), "shifted"),
    "a constant that is gone blank": (lambda f: f.assign(fixed=np.nan), "blank"),
    "dropouts": (lambda f: f.assign(T2=f.T2.where(np.arange(NIGHT) % 9 > 0, 0)), "noisy"),
}


@pytest.mark.parametrize("name", DEAD)
def test_dead_data_fails(model, night, name):
    spoil, code = DEAD[name]
    assert code in failures(robpca.check(spoil(night), model=model))


def test_a_few_absent_rows_or_stamps_pass(model, night):
    assert robpca.check(night.drop(night.index[100:103]), model=model)
    assert robpca.check(night.set_axis(night.index.where(np.arange(NIGHT) // 20 != 5)), model=model)


@pytest.mark.parametrize("lost", [12, 60, 150])
def test_a_cut_last_line_fails_and_one_with_no_line_end_does_not(save, model, night, lost):
    text = night.to_csv()
    assert "cut" in failures(robpca.check(save(text[:-lost]), model=model))
    assert robpca.check(save(text.rstrip()), model=model)
    assert robpca.check(save(text + "End of report"), model=model)


def test_far_more_gaps_than_the_baseline_had_fail(model, night):
    night.iloc[:90, 2] = np.nan
    assert failures(robpca.check(night, model=model)) == {"findings from error": {"T2"}}


def test_of_two_twins_that_part_both_are_named(tmp_path):
    own = wander(np.random.default_rng(7), ROWS, 1, 0.9)[:, 0]
    frame = plant().assign(A=own + 0.05 * noise(2), B=own + 0.05 * noise(3))
    result = robpca.check(frame[-NIGHT:].assign(A=lambda f: f.A + 1), model=fitted(frame, tmp_path))
    assert failures(result) == {"shifted": {"A", "B"}}
    assert "unless it is" in repr(result)


def test_each_day_of_a_file_is_checked(cli, save, model):
    frame = plant().assign(fixed=3.5)[: 5 * 144 + 1]
    frame.loc["2026-03-03", "T4"] *= 10
    told = cli.json("check", source := save(frame), "--model", model, "--split", "1d")
    assert [part["passed"] for part in told["files"]] == [True, True, False, True, True]
    assert told["files"][2]["table"]["name"].endswith("table.csv 2026-03-03 00:00")
    shown = cli("check", source, "--model", model, "--split", "1d")
    assert (shown.exit_code, "4 of 5 parts passed" in shown.stdout) == (1, True)
    by_rows = robpca.check_parts(frame.reset_index(drop=True), "288rows", model=model)
    assert [(r.table.rows, r.passed) for r in by_rows.values()] == [(288, True), (288, False), (145, True)]
    assert "1h or 1d" in cli.refusal("check", source, "--split", "daily")
    assert "no dates" in cli.refusal("check", save(frame.to_numpy()), "--split", "1d")


def test_fit_says_how_many_parts_of_the_baseline_would_have_failed(cli, save):
    frame = plant()
    assert cli.json("fit", save(frame), "-o", "m")["model"]["gate"] == {
        "parts": 10,
        "failed": 0,
        "columns": [],
    }
    frame.iloc[1000:1200, 4] = frame.iloc[1000, 4]
    assert "1 of the baseline's 10 parts would have failed the gate, for T4" in " ".join(
        cli("fit", save(frame), "-o", "m").stdout.split()
    )


def test_the_page_plots_each_fault_and_keeps_text_as_text(cli, save, model, night):
    bad = save(night.assign(T3=night.T3 * 10, **{"<script>x</script>": np.nan}), "<b>.csv")
    assert (
        cli("check", save(night), bad, "absent.csv", "--model", model, "--report", "gate.html").exit_code == 2
    )
    page = Path("gate.html").read_text()
    assert "1 of 3 tables passed" in page
    assert "T3 is about 10 times what the baseline predicts" in page
    assert (page.count("<img"), "<script>" in page, "<b>" in page, str(bad.parent) in page) == (
        1,
        False,
        False,
        False,
    )


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_not_a_failed_gate(save, night, flags):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", "from commands.app import app; app()", "check", save(night), *flags]
    done = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, cwd=Path(__file__).parents[2], check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def alone(seed, memory=0.9):
    """A column that no other predicts."""
    return wander(np.random.default_rng(seed), ROWS, 1, memory)[:, 0]


LAST = ROW >= ROWS - NIGHT
COMMON = np.cos(np.linspace(0.2, 2.8, 8))  # how one cause moves the tags
SEASONS = {
    "every relation bends": lambda: plant() + np.outer(LAST, [1.2, -1, 0.8, -1.2, 1, -0.8, 1.2, -1]),
    "a smooth storm": lambda: plant().assign(river=alone(3, 0.999) + 1.2 * LAST * np.sin(ROW / 4)),
    "a valve that stays nearly shut": lambda: plant().assign(
        valve=np.where(LAST, (x := alone(4, 0.998)).min() + 0.003 * alone(6), x)
    ),
    "a storm on every tag": lambda: (
        steady(ROWS, noise=0.003, memory=0.999) + np.outer(LAST * np.sin(ROW / 2), 1.5 * COMMON)
    ),
    "a far operating point": lambda: plant() + np.outer(LAST, 25 * COMMON),
    "a smooth cycle that swells": lambda: plant().assign(
        flow=np.sin(ROW / 900) + np.where(LAST, 0.9, 0.09) * np.sin(ROW / 9)
    ),
    "a state that takes a level across zero": lambda: plant().assign(
        SP=np.where(LAST, 0.9, np.where(ROW // 300 % 2, -1.0, -0.1))
    ),
    "a brief hold": lambda: plant().assign(
        T3=lambda f: f.T3.mask(ROW // 40 == 75, f.T3.iloc[3000] + 0.001 * (ROW % 2))
    ),
}


@pytest.mark.parametrize("season", SEASONS)
def test_what_a_process_can_do_passes(tmp_path, season):
    frame = SEASONS[season]()
    assert failures(robpca.check(frame[-NIGHT:], model=fitted(frame, tmp_path))) == {}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: -x, "opposite sign"),
        (lambda x: 1000 * x, "times what"),
        (lambda x: x + 40, "from what the"),
    ],
)
def test_a_column_that_nothing_predicts_fails_by_its_range(tmp_path, spoil, words):
    frame = plant().assign(ambient=1.4 + np.sin(ROW / 450) + 0.02 * noise())
    result = robpca.check(
        frame[-NIGHT:].assign(ambient=lambda f: spoil(f.ambient)), model=fitted(frame, tmp_path)
    )
    assert ([fault.columns for fault in result.faults], words in repr(result)) == ([("ambient",)], True)


def test_a_set_point_may_rest_but_not_at_zero_or_in_other_units(tmp_path):
    frame = plant().assign(SP=np.tile([80.0, 85, 90], 4).repeat(ROWS // 12))
    model, night = fitted(frame, tmp_path), frame[-NIGHT:]
    assert robpca.check(night.assign(SP=85.0), model=model)
    assert [fault.columns for fault in robpca.check(night.assign(SP=night.SP * 10), model=model).faults] == [
        ("SP",)
    ]
    assert failures(robpca.check(night.assign(SP=night.SP * (ROW[:NIGHT] < 150)), model=model)) == {
        "frozen": {"SP"}
    }


def test_a_model_of_version_1_still_gates():
    here = Path(__file__).parents[1] / "models"
    model = here / "version1.model"
    batch = one_mode(rows=NIGHT, history=2)[robpca.load(model).feature_names_in_]
    assert robpca.check(batch, model=model)
    assert failures(robpca.check(batch.assign(FI103=batch.FI103 * 10), model=model)) == {
        "rescaled": {"FI103"}
    }


def test_two_sensors_that_are_off_in_one_night_are_both_named(model, night):
    result = robpca.check(night.assign(T1=night.T1 + 2, T5=night.T5 - 1.5), model=model)
    assert failures(result) == {"shifted": {"T1", "T5"}}


def test_a_level_that_nothing_predicts_fails_with_the_other_sign(tmp_path):
    frame = plant().assign(level=np.clip(6 + 5 * alone(3, memory=0.99), 0.5, None))
    frame.loc[LAST, "level"] = -(14 + alone(4)[LAST])
    assert list(failures(robpca.check(frame[-NIGHT:], model=fitted(frame, tmp_path))).values()) == [{"level"}]


def test_rain_far_below_its_floor_fails(tmp_path):
    frame = plant().assign(rain=(ROW % 40 < 2) * np.exp(noise()) - 1)
    frame.loc[LAST, "rain"] *= 100
    assert list(failures(robpca.check(frame[-NIGHT:], model=fitted(frame, tmp_path))).values()) == [{"rain"}]


def test_two_swapped_columns_are_named_in_a_season_that_the_baseline_lacks(public_data, tmp_path):
    table = pd.read_parquet(public_data / "field/city_air.parquet").drop(columns="sound").dropna()
    half = len(table) // 2
    Monitor().fit(table[:half]).save(tmp_path / "m")
    batch = table[half : half + 290].rename(columns={"AH": "NOx(GT)", "NOx(GT)": "AH"})
    assert failures(robpca.check(batch, model=tmp_path / "m"))["swapped"] == {"AH", "NOx(GT)"}


def test_a_first_shutdown_is_novel_and_a_logger_that_writes_zeros_fails(model, night):
    night.iloc[100:180, :7] = 2 + 0.01 * np.random.default_rng(0).normal(size=(80, 7))
    night.iloc[100:180, 0] = 0.0
    result = robpca.check(night, model=model)
    assert (failures(result), "novel" in {finding.code for finding in result.findings}) == ({}, True)
    night.iloc[100:180, :7] = 0.0
    assert list(failures(robpca.check(night, model=model))) == ["frozen"]


def at_rest(night, level):
    night.iloc[:, :7] = level + 0.01 * np.random.default_rng(0).normal(size=(NIGHT, 7))
    return night


def test_a_first_shutdown_from_end_to_end_is_novel(model, night):
    result = robpca.check(at_rest(night, 2.0), model=model)
    assert (failures(result), result.reason[:7]) == ({}, "novel: ")


FALLS = {
    "other units": lambda f: f / 10,
    "the other sign": lambda f: -f,
    "noise about zero": lambda f: at_rest(f, 0.0).assign(T7=lambda f: f.T0[::-1].to_numpy()),
}


@pytest.mark.parametrize("fall", FALLS)
def test_columns_that_all_fall_for_another_reason_fail(model, night, fall):
    assert not robpca.check(FALLS[fall](night).assign(fixed=3.5), model=model)


def test_parts_keep_the_numbers_of_their_rows_and_the_cut_at_the_end(save, model):
    frame = plant().assign(fixed=3.5)[-3 * NIGHT :]
    frame.iloc[400:500, 2] = frame.iloc[400, 2]
    path = save(frame.rename_axis("time").to_csv()[:-20])
    first, second, third = robpca.check_parts(path, f"{NIGHT}rows", model=model).values()
    assert (failures(first), failures(second), list(failures(third))) == ({}, {"frozen": {"T2"}}, ["cut"])
    assert "for 100 rows from row 401 " in second.reason
    assert second.faults[0].trace.rows[0] == NIGHT


def test_weekends_in_the_baseline_do_not_excuse_missing_hours(tmp_path):
    frame = plant().set_axis(pd.Timestamp("2026") + pd.to_timedelta((ROW + ROW // 576 * 576) * 5, "min"))
    model, night = fitted(frame, tmp_path), frame[-NIGHT:]
    assert robpca.check(frame[-2 * NIGHT :], model=model)
    assert list(failures(robpca.check(night.drop(night.index[70:214]), model=model))) == ["time_gap"]


def test_a_batch_is_not_fitted_and_its_repeats_and_gaps_still_show(monkeypatch, model, night):
    monkeypatch.delattr("robpca.pipeline.fit_normal")
    night.iloc[:, :8] += 14 * np.cos(np.linspace(0.2, 2.8, 8))
    night.iloc[10:90, 2] = np.nan
    batch = pd.concat([night, night[-40:]])[night.columns[::-1]]
    found = {finding.code: finding for finding in robpca.check(batch, model=model).findings}
    assert (found["missing"].columns, found["missing"].rows) == (("T2",), ((11, 90),))
    assert found["duplicate_rows"].rows == ((NIGHT + 1, NIGHT + 40),)


def test_a_model_in_the_place_of_the_rules_is_named(model, night):
    with pytest.raises(robpca.InputError, match="model="):
        robpca.check(night, robpca.load(model))


def test_a_state_whose_readings_are_in_random_order_fails(tmp_path):
    frame = plant().assign(fan=ROW // 50 % 3)
    night = frame[-NIGHT:].assign(fan=lambda f: np.random.default_rng(0).permutation(f.fan))
    assert failures(robpca.check(night, model=fitted(frame, tmp_path)))["shuffled"] == {"fan"}


def test_a_sign_fails_though_a_peak_made_the_range_wide(tmp_path):
    frame = plant().assign(salt=6 + 0.5 * noise() + 30 * np.exp(-(((ROW - 900) / 3) ** 2)))
    night = frame[-NIGHT:].assign(salt=lambda f: -f.salt)
    assert robpca.check(night, model=fitted(frame, tmp_path)).faults[0].columns == ("salt",)


@pytest.mark.parametrize(
    ("history", "part", "spoil", "found"),
    [
        ("gas_turbine", 9, lambda f: f.assign(GTEP=f.GTEP + 8.6), {"shifted": {"GTEP"}}),
        (
            "office",
            1,
            lambda f: f.rename(columns={"Temperature": "Humidity", "Humidity": "Temperature"}),
            {"swapped": {"Temperature", "Humidity"}},
        ),
        (
            "wind_farm",
            3,
            lambda f: f.rename(columns={"R80721 Ba": "R80721 Wa", "R80721 Wa": "R80721 Ba"}),
            {"swapped": {"R80721 Ba", "R80721 Wa"}},
        ),
    ],
    ids=["a steady offset in another season", "a loose pair", "a swap that looks frozen"],
)
def test_faults_in_real_batches(public_data, tmp_path, history, part, spoil, found):
    frame = (
        pd.read_parquet(public_data / f"field/{history}.parquet")
        .query("sound")
        .drop(columns="sound")
        .dropna()
    )
    Monitor().fit(frame[: len(frame) // 2]).save(tmp_path / "m")
    batch = frame.iloc[np.array_split(np.arange(len(frame) // 2, len(frame)), 12)[part]]
    rules = Rules(ignore=("time_gap",))
    assert robpca.check(batch, rules, model=tmp_path / "m")
    assert failures(robpca.check(spoil(batch), rules, model=tmp_path / "m")) == found


def test_a_time_column_of_plain_numbers_is_split_in_its_own_unit(night):
    parts = robpca.check_parts(night.reset_index(drop=True).assign(t=np.arange(NIGHT) / 2), "48", time="t")
    assert [result.table.rows for result in parts.values()] == [96] * 3


def compressed(frame):
    """As a historian gives it back: straight lines between the readings that it kept."""
    kept = np.random.default_rng(0).random(frame.shape) < 0.04
    return frame.where(kept).interpolate(limit_direction="both")


def test_where_a_historian_draws_most_columns_as_lines_any_of_them_may_be_one(tmp_path):
    frame = compressed(plant()).assign(lively=alone(3))
    night = frame[-NIGHT:].assign(lively=lambda f: f.lively.mask(ROW[:NIGHT] // 80 == 1).interpolate())
    model = fitted(frame, tmp_path)
    assert "frozen" not in failures(robpca.check(night, model=model))
    assert failures(robpca.check(night.assign(lively=0.3), model=model))["frozen"] == {"lively"}


def test_a_swap_is_named_in_a_batch_that_is_mostly_a_shutdown(model, night):
    frame = night.rename(columns={"T0": "T5", "T5": "T0"})
    frame.iloc[:170, :8] = 3 + 0.1 * np.random.default_rng(0).normal(size=(170, 8))
    assert failures(robpca.check(frame, model=model)) == {"swapped": {"T0", "T5"}}


def test_a_season_that_began_in_the_baseline_does_not_fail_the_next_batch(public_data, tmp_path):
    frame = pd.read_parquet(public_data / "field/city_air.parquet").query("sound").dropna()
    frame, half = frame.drop(columns="sound"), len(frame) // 2
    Monitor().fit(frame[:half]).save(tmp_path / "m")
    assert robpca.check(frame[half : half + 290], Rules(ignore=("time_gap",)), model=tmp_path / "m")


def test_among_many_columns_that_are_off_no_two_pass_for_swapped(tmp_path):
    frame = steady(ROWS, 24, memory=0.9, noise=0.15)
    offsets = 3 * np.random.default_rng(58).normal(size=24) * (np.random.default_rng(157).random(24) < 0.5)
    assert "swapped" not in failures(robpca.check(frame[-NIGHT:] + offsets, model=fitted(frame, tmp_path)))


def test_a_column_that_moved_and_swings_more_is_not_said_to_be_in_other_units(tmp_path):
    frame = plant().assign(flow=-0.65 + 0.02 * alone(3, 0.99))
    night = frame[-NIGHT:].assign(flow=2.4 + 0.2 * alone(4, 0.99)[-NIGHT:])
    (fault,) = robpca.check(night, model=fitted(frame, tmp_path)).faults
    assert (fault.code, float(fault.message.split()[2])) == ("shifted", pytest.approx(3, abs=0.3))


def test_a_column_that_is_off_to_both_sides_is_not_said_to_be_off_by_its_median(tmp_path):
    frame = plant().assign(A=(own := np.sin(ROW / 11.46)) + 0.02 * noise(2), B=own + 0.02 * noise(3), C=own)
    (fault,) = robpca.check(frame[-NIGHT:].assign(A=lambda f: -f.A), model=fitted(frame, tmp_path)).faults
    assert (fault.columns[0], "to either side of what" in fault.message) == ("A", True)


def test_a_temperature_that_walks_on_passes_and_makes_no_error_of_a_lone_spike(public_data, tmp_path):
    frame = pd.read_parquet(public_data / "field/pump.parquet").query("sound").drop(columns="sound")
    half = len(frame) // 2
    Monitor().fit(frame[half:]).save(tmp_path / "m")
    result = robpca.check(frame.iloc[np.array_split(np.arange(half), 12)[1]], model=tmp_path / "m")
    assert (failures(result), "spikes" in {finding.code for finding in result.findings}) == ({}, True)
