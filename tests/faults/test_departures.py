"""Offsets, drifts, gains and noise, planted at known rows."""

import numpy as np
import pytest

from robpca import Analysis, diagnose
from tests.plants import cycling, running, stamped, steady, wander

ROWS, KPA = 2000, "T2 [kPa]"


def faults(frame):
    codes = ("stuck", "drift", "offset", "gain", "noise")
    return [finding for finding in diagnose(frame).findings if finding.code in codes]


def size(finding, after):
    return float(finding.message.partition(after)[2].split()[0])


def in_kilopascals(frame):
    """With a deviation of 20, so that a size in deviations cannot pass for one in units."""
    return frame.assign(T2=20 * frame.T2).rename(columns={"T2": KPA})


@pytest.mark.parametrize("plant", [steady, cycling])
@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_plant_has_no_faulty_sensor(plant, seed):
    assert faults(plant(ROWS, seed=seed)) == []


@pytest.mark.parametrize(
    ("start", "stop", "shift", "way"), [(0, 500, 1, "high"), (700, 1200, -1, "low"), (1400, ROWS, 1, "high")]
)
def test_an_offset_is_named_wherever_it_lies_with_its_rows_and_size(start, stop, shift, way):
    frame = steady(ROWS)
    frame.iloc[start:stop, 2] += shift
    (found,) = faults(in_kilopascals(frame))
    assert (found.code, found.severity, found.columns) == ("offset", "error", (KPA,))
    assert found.rows == (pytest.approx((start + 1, stop), abs=2),)
    assert size(found, "reads") == pytest.approx(20, rel=0.1)
    assert f"kPa too {way}" in found.message


@pytest.mark.parametrize(("start", "stop", "reach"), [(1200, ROWS, 2), (200, 800, -2)])
def test_a_drift_is_named_whether_or_not_it_lasts_to_the_end(start, stop, reach):
    frame = steady(ROWS, seed=1)
    frame.iloc[start:stop, 2] += np.linspace(0, reach, stop - start)
    (found,) = faults(in_kilopascals(frame))
    assert (found.code, found.columns) == ("drift", (KPA,))
    assert found.rows == ((pytest.approx(start, abs=60), pytest.approx(stop, abs=2)),)
    assert size(found, "drifts by") == pytest.approx(20 * reach, rel=0.15)


@pytest.mark.parametrize("gain", [0.5, 1.8])
def test_a_gain_is_named_with_its_factor(gain):
    frame = steady(ROWS, seed=2)
    frame.iloc[800:1400, 2] = 50 + gain * (frame.iloc[800:1400, 2] - 50)
    (found,) = faults(in_kilopascals(frame))
    assert (found.code, found.columns) == ("gain", (KPA,))
    assert found.rows == (pytest.approx((801, 1400), abs=40),)
    assert size(found, "moves") == pytest.approx(gain, rel=0.1)


def test_added_noise_is_named_with_its_deviation():
    frame = steady(ROWS, seed=3)
    frame.iloc[800:1400, 2] += np.random.default_rng(0).normal(0, 0.6, 600)
    (found,) = faults(in_kilopascals(frame))
    assert (found.code, found.columns) == ("noise", (KPA,))
    assert found.rows == (pytest.approx((801, 1400), abs=15),)
    assert size(found, "deviation of") == pytest.approx(12, rel=0.2)


@pytest.mark.parametrize("start", [300, 1000], ids=["apart", "overlapping"])
def test_two_faults_in_one_table_are_both_named(start):
    frame = steady(ROWS, seed=4)
    frame.iloc[start : start + 500, 1] -= 1.2
    frame.iloc[1200:, 5] += np.linspace(0, 2, 800)
    drift, offset = sorted(faults(frame), key=lambda finding: finding.code)
    assert (drift.code, drift.columns, offset.code, offset.columns) == ("drift", ("T5",), "offset", ("T1",))
    assert drift.rows == (pytest.approx((1201, ROWS), abs=80),)
    assert offset.rows == (pytest.approx((start + 1, start + 500), abs=2),)


def test_an_offset_is_named_in_a_plant_that_cycles():
    frame = cycling(ROWS)
    frame.iloc[900:1500, 2] += 1.5
    (found,) = faults(frame)
    assert (found.code, found.columns, found.rows) == (
        "offset",
        ("T2",),
        (pytest.approx((901, 1500), abs=2),),
    )


def test_a_sensor_that_is_dead_and_one_that_is_off_do_not_hide_each_other():
    frame = steady(ROWS, seed=5)
    frame.iloc[600:1100, 3] = frame.iloc[600, 3]
    frame.iloc[800:1400, 2] += 1
    assert {(f.code, f.columns) for f in faults(frame)} == {("stuck", ("T3",)), ("offset", ("T2",))}


def test_a_brief_offset_is_a_warning():
    frame = steady(ROWS)
    frame.iloc[900:980, 2] += 1.5
    assert [(f.code, f.severity) for f in faults(frame)] == [("offset", "warning")]


def test_a_step_of_the_process_that_every_tag_follows_is_no_fault():
    frame = steady(ROWS)
    frame.iloc[1200:] += 2 * np.cos(np.linspace(0.2, 2.8, 8))
    assert faults(frame) == []


def with_twins(seed):
    """A and B measure one thing that no other tag sees."""
    rng = np.random.default_rng(100 + seed)
    twins = stamped(20 + wander(rng, ROWS, 1, 0.99) + 0.05 * rng.normal(size=(ROWS, 2)))
    return steady(ROWS, 5, seed).assign(A=twins.T0, B=twins.T1)


@pytest.mark.parametrize("moved", ["A", "B"])
@pytest.mark.parametrize("seed", range(2))
def test_the_jump_at_the_onset_tells_which_twin_moved(moved, seed):
    frame = with_twins(seed)
    frame.loc[frame.index[1300:], moved] += 1
    (found,) = faults(frame)
    assert (found.code, found.columns, found.rows) == (
        "offset",
        (moved,),
        (pytest.approx((1301, ROWS), abs=2),),
    )


@pytest.mark.parametrize("reach", [0.5, 1])
@pytest.mark.parametrize("moved", ["A", "B"])
def test_twins_that_part_by_degrees_are_both_named(moved, reach):
    frame = with_twins(0)
    frame.loc[frame.index[1200:], moved] += np.linspace(0, reach, 800)
    (found,) = faults(frame)
    assert (found.code, set(found.columns)) == ("drift", {"A", "B"})
    assert "cannot tell" in found.message
    assert "both" in found.advice


@pytest.mark.parametrize(("rows", "length"), [(400, 15), (400, 22), (1500, 60), (6000, 100), (20000, 200)])
@pytest.mark.parametrize("plant", [steady, cycling])
def test_a_short_gross_offset_is_told_as_a_fault_or_as_bad_cells(plant, rows, length):
    frame, first = plant(rows), rows // 2 + 7
    frame.iloc[first : first + length, 3] += 6
    (told,) = [f for f in diagnose(frame).findings if f.code in ("offset", "spikes", "outlying_rows")]
    assert told.columns == ("T3",)
    assert told.rows == ((first + 1, first + length),)


def test_a_setting_that_is_changed_for_a_while_is_no_offset():
    frame = steady(6000)
    frame["T3"] = frame.T3.clip(lower=50)
    frame.iloc[3000:3100, 3] = 56 + 0.001 * np.sin(np.arange(100))
    assert "offset" not in [f.code for f in diagnose(frame).findings]


def test_an_offset_that_begins_during_an_outage_is_found():
    frame = steady(1000, seed=1)
    frame.iloc[700:, 2] += 2
    frame.iloc[500:700] = np.nan
    told = [(f.columns, f.rows) for f in diagnose(frame).findings if f.code == "offset"]
    assert told == [(("T2",), ((701, 1000),))]


@pytest.mark.parametrize(("rows", "length", "seed"), [(6000, 30, 3), (6000, 30, 11), (30000, 40, 11)])
def test_a_short_step_is_taken_for_neither_a_ramp_nor_a_gain(rows, length, seed):
    frame, first = cycling(rows, seed), rows // 2 + 7 * seed
    frame.iloc[first : first + length, 3] += 6
    assert [(f.code, f.rows) for f in faults(frame)] == [("offset", ((first + 1, first + length),))]


@pytest.mark.parametrize("seed", [1, 3, 13, 33])
def test_a_tag_on_a_curve_has_no_gain_where_the_plant_visits_its_other_branch(seed):
    frame = cycling(400, seed)
    frame.iloc[300:328] *= 0.1
    assert faults(frame) == []


def test_an_offset_has_its_true_size_after_an_outage_of_its_own_column():
    frame = steady(1000, seed=1)
    frame.iloc[700:, 2] += 2
    frame.iloc[500:700, 2] = np.nan
    (found,) = faults(frame)
    assert size(found, "reads") == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize("seed", [2, 3, 6])
def test_a_slow_column_that_dithers_from_one_digit_to_the_next_has_no_offset(seed):
    rng, level = np.random.default_rng(seed), np.interp(np.arange(1400), [700, 760, 1040, 1100], [0, 1, 1, 0])
    readings = (level + rng.normal(0, 0.15, 1400)).round() + rng.normal(0, 0.02, 1400)
    assert faults(steady(1400, seed=seed).assign(slow=readings)) == []


def test_an_offset_is_named_though_the_process_happens_to_step_at_its_onset():
    frame = steady(ROWS)
    frame.iloc[1200:1230] += 2 * np.cos(np.linspace(0.2, 2.8, 8))
    frame.iloc[1200:, 2] += 2
    assert [(f.code, f.columns, f.rows) for f in faults(frame)] == [("offset", ("T2",), ((1201, ROWS),))]


@pytest.mark.parametrize("every", [2, 12])
@pytest.mark.parametrize("code", ["offset", "drift", "gain", "noise"])
def test_a_tag_that_is_read_less_often_is_searched_in_the_rows_that_it_has(code, every):
    frame, noise = steady(3000), np.random.default_rng(0).normal(0, 0.7, 700)
    frame["T2"] = frame.T2[::every]
    assert faults(frame) == []
    errors = {"offset": 1, "drift": np.linspace(0, 2, 700), "gain": frame.T2[1500:2200] - 50, "noise": noise}
    frame.iloc[1500:2200, 2] += errors[code]
    (found,) = faults(frame)
    assert (found.code, found.columns, found.rows) == (code, ("T2",), (pytest.approx((1501, 2200), abs=70),))


def test_a_laboratory_value_is_not_blamed_for_the_offset_of_its_analyser():
    frame = with_twins(0)
    frame["B"] = frame.B[::4]
    frame.loc[frame.index[1300:], "A"] += 1.5
    assert not any(finding.columns == ("B",) for finding in faults(frame))


def test_noise_is_not_stretched_over_a_wander_that_comes_before_it():
    frame = steady(3000, seed=3)
    frame.iloc[900:1500, 2] += 0.5 * np.sin(np.arange(600) * np.pi / 60)
    frame.iloc[1500:2100, 2] += np.random.default_rng(0).normal(0, 0.6, 600)
    assert [(f.code, f.rows) for f in faults(frame)] == [("noise", (pytest.approx((1501, 2100), abs=15),))]


def test_a_drift_is_named_in_a_signal_that_it_makes_look_like_a_counter():
    frame, opening = steady(3000), 30.0 * running(3000)
    frame = frame.assign(T1=frame.T1 + opening, T4=frame.T4 - opening, damper=opening)
    frame.iloc[1000:1900, -1] += np.linspace(0, 25, 900)
    assert [(f.code, f.columns) for f in faults(frame)] == [("drift", ("damper",))]


@pytest.mark.parametrize("period", [144, 1700])
def test_totals_that_are_reset_are_healthy(period):
    frame = steady(3000)
    totals = (frame[["T0", "T1", "T6"]] - 47).clip(lower=0).groupby(np.arange(3000) // period).cumsum()
    assert faults(frame.join(totals.add_suffix(" total"))) == []


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_a_relation_is_not_held_against_a_season_far_from_where_it_was_learnt(seed):
    frame = steady(600, seed=seed, noise=0.03)
    season = np.interp(np.arange(600), [400, 600], [0, 5])
    frame += season[:, None] * np.cos(np.linspace(0.2, 2.8, 8))
    frame["T3"] += 0.15 * wander(np.random.default_rng(seed), 600, 1, 0.98)[:, 0] + 0.3 * season
    assert faults(frame) == []


@pytest.mark.parametrize("seed", range(2))
def test_a_storm_that_makes_every_tag_rougher_is_no_noise_in_any(seed):
    frame = steady(ROWS, seed=seed)
    frame.iloc[800:1200] += 0.6 * (steady(400, seed=seed + 100, noise=0.75, memory=0).to_numpy() - 50)
    assert faults(frame) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_step_of_the_process_that_hides_an_onset_does_not_put_the_blame_on_the_twin(seed):
    rng = np.random.default_rng(seed + 100)
    shared = wander(rng, ROWS, 1)
    shared[1300:, 0] -= 0.97 ** np.arange(ROWS - 1300)
    frame = stamped(shared + wander(rng, ROWS, 5, 0.99))
    frame[["A", "B"]] = shared + 0.05 * rng.normal(size=(ROWS, 2))
    frame.loc[frame.index[1300:], "A"] += 1
    (found,) = faults(frame)
    assert "A" in found.columns


def test_an_offset_that_jumps_in_is_named_though_the_season_loosens_its_relation():
    frame = steady(ROWS, noise=0.03)
    frame.iloc[1500:, 2] += 1.5 + 0.6 * np.sin(np.arange(500) / 8)
    assert [(f.code, f.columns, f.rows) for f in faults(frame)] == [("offset", ("T2",), ((1501, ROWS),))]


def test_a_last_row_that_happens_to_fit_does_not_end_an_offset():
    frame = steady(ROWS)
    frame.iloc[1500:, 2] += 1
    frame.iloc[-1, [0, 1, 3, 4]] += 1
    assert [f.rows for f in faults(frame)] == [((1501, ROWS),)]


def test_noise_is_named_in_a_stretch_in_which_the_plant_is_calm():
    frame, rng = steady(ROWS, noise=0.001, memory=0.9), np.random.default_rng(0)
    frame.iloc[1500:] = steady(500, seed=1, noise=0.001, memory=0.9999).to_numpy()
    frame.iloc[1500:, 2] += 0.8 * rng.normal(size=500)
    assert [(f.code, f.columns[0]) for f in faults(frame)] == [("noise", "T2")]


def sure(frame):
    return [(event.column, event.certain) for event in Analysis.of(frame).results.faults.events]


def test_a_reading_in_the_wrong_unit_is_not_called_dead():
    frame = steady(ROWS)
    frame.iloc[700:1100, 2] /= 1000
    assert [(f.code, f.severity, f.rows) for f in faults(frame)] == [("offset", "error", ((701, 1100),))]


def test_two_instruments_that_step_and_recover_at_the_same_rows_are_in_doubt():
    frame = steady(ROWS, columns=12)
    frame.iloc[700:1100, 2] += 1
    assert sorted(sure(frame.assign(T8=frame.T8 + (np.arange(ROWS) >= 1500)))) == [(2, True), (8, True)]
    frame.iloc[700:1100, 8] += 1
    assert sorted(sure(frame)) == [(2, False), (8, False)]


def test_a_pressure_that_climbs_until_its_filter_is_changed_has_no_drift():
    pressure = 0.3 * np.random.default_rng(0).normal(size=ROWS)
    pressure[900:1000] += np.linspace(0, 20, 100)
    assert faults(steady(ROWS).assign(pressure=pressure)) == []


def test_a_loop_that_stops_following_the_others_is_in_doubt():
    frame = steady(ROWS, seed=2)
    frame.iloc[800:1400, 2] = 50 + 0.1 * (frame.T2.iloc[800:1400] - 50)
    frame.iloc[800:1400, 2] += np.random.default_rng(0).normal(0, 0.1, 600)
    assert sure(frame) == [(2, False)]


def test_no_column_is_judged_where_many_of_the_others_are_dead():
    frame = steady(ROWS)
    frame.iloc[1400:, [0, 3, 6]] = frame.iloc[1400, [0, 3, 6]].to_numpy()
    frame.iloc[1400:, 2] += np.linspace(0, 4, 600)  # a controller that winds up on a frozen reading
    assert {finding.code for finding in faults(frame)} == {"stuck"}


@pytest.mark.parametrize(("column", "certain"), [(2, True), (8, False)])
def test_noise_is_certain_only_where_other_columns_show_a_calm_process(column, certain):
    frame = steady(ROWS).assign(alone=steady(ROWS, seed=1, memory=0.7).T0)
    frame.iloc[1200:1600, column] += 2.5 * np.random.default_rng(0).normal(size=400)
    assert sure(frame) == [(column, certain)]


def test_a_code_with_rare_large_values_has_no_added_noise():
    rng, frame = np.random.default_rng(0), steady(ROWS)
    code = rng.integers(40, size=ROWS).astype(float)
    code[800:1400] += 1e4 * (rng.random(600) < 0.08) * rng.integers(1, 30, 600)
    assert faults(frame.assign(code=code)) == []


@pytest.mark.parametrize("seed", range(4))
def test_an_input_that_gives_only_noise_is_dead(seed):
    frame = steady(ROWS, seed=seed)
    frame.iloc[900:1400, 2] = 50 + 0.05 * np.random.default_rng(seed).normal(size=500)
    (found,) = faults(frame)
    assert (found.code, found.columns) == ("stuck", ("T2",))
    assert "only noise" in found.message


def test_an_offset_that_comes_twice_does_not_pass_for_wander():
    frame = steady(ROWS)
    frame.iloc[np.r_[400:600, 1200:1400], 2] += 2
    (found,) = faults(frame)
    assert (found.code, found.columns, found.rows) == ("offset", ("T2",), ((401, 600), (1201, 1400)))
