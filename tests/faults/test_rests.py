"""Holds that the process explains, and those of which the data cannot tell."""

import numpy as np
import pytest

from robpca import diagnose
from robpca.diagnosis.analysis import Analysis
from tests.plants import steady

ROWS = 1500


def holds(frame, column=None):
    """Whether each fault that was found is certain."""
    events = Analysis.of(frame).results.faults.events
    return [event.certain for event in events if column in (None, frame.columns[event.column])]


def unrelated(rows=ROWS):
    return steady(rows, seed=1).T0.to_numpy() - 50


@pytest.mark.parametrize(("rows", "found"), [(45, []), (200, [True])])
def test_a_standby_load_may_sit_on_one_digit_for_a_while(rows, found):
    rng = np.random.default_rng(0)
    load = np.where(np.arange(ROWS) % 100 < 60, rng.integers(30, 120, ROWS), rng.integers(7, 9, ROWS))
    load[660 : 660 + rows] = 7
    load[:10] = np.arange(10) // 2  # so that the standby is not the floor
    load[10::20] = np.where(load[10::20] > 9, 0, load[10::20])
    assert holds(steady(ROWS).assign(load=load / 1000)) == found


def test_a_light_that_is_switched_off_and_returns_with_the_dawn_is_healthy():
    light = 400 + 50 * unrelated()
    light[500:900] = 0
    assert holds(steady(ROWS).assign(light=light)) == [True]
    light[900:1100] *= np.linspace(0, 1, 200)
    assert holds(steady(ROWS).assign(light=light)) == []


def test_the_only_night_of_a_short_history_is_a_warning_and_stays_in():
    frame, night = steady(ROWS), (np.arange(ROWS) >= 400) & (np.arange(ROWS) < 1200)
    frame["light"] = (400 + 50 * unrelated()) * ~night
    assert holds(frame) == [True]
    frame["air"] = (
        np.interp(np.arange(ROWS), [400, 700, 1200, 1260], [0, -9, -9, 0]) + frame.T1.to_numpy()[::-1]
    )
    assert holds(frame) == [False]
    (found,) = (finding for finding in diagnose(frame).findings if finding.code == "stuck")
    assert (found.severity, found.columns) == ("warning", ("light",))
    assert "cannot tell" in found.message


def test_the_page_says_that_a_doubtful_hold_may_be_a_rest(cli, save, tmp_path):
    level = unrelated().round(2)
    level[600:617] = 0.5
    cli("diagnose", save(steady(ROWS).assign(level=level)), "--report", tmp_path / "page.html")
    assert "a fault or a rest" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(("answer", "found"), [(0, [False]), (6, [])])
def test_a_damper_that_is_put_to_a_new_position_is_not_dead(answer, found):
    phase = np.arange(ROWS) % 150
    damper = np.where(phase < 60, 0.0, np.where(phase < 110, 1, 0.85 + 0.03 * unrelated()))
    damper[600:1050] = 0.4
    damper = 10 + 90 * damper
    frame = steady(ROWS).assign(
        damper=damper, flow=unrelated()[::-1] + answer * (np.arange(ROWS) % 1050 >= 600)
    )
    assert holds(frame, "damper") == found


@pytest.mark.parametrize(("moved", "certain"), [(0, False), (1, True)])
def test_an_output_that_goes_on_from_where_it_stopped_may_have_been_in_a_dead_band(moved, certain):
    output = np.sin(np.arange(ROWS - 80) / 1500) + 0.0015 * unrelated(ROWS - 80)
    output = np.insert(output, 400, np.full(80, output[399]))
    output[480:] += moved * np.linspace(0.3, 0, ROWS - 480)
    assert holds(steady(ROWS).assign(output=output))[:1] == [certain]


def test_a_turbine_that_is_stopped_in_a_good_wind_is_in_doubt():
    frame = steady(ROWS)
    power = np.exp((frame.T3 - 50) / 3).to_numpy(copy=True)
    stopped = (np.arange(ROWS) >= 600) & (np.arange(ROWS) < 900)
    power[stopped] = np.quantile(power, 0.003)
    assert holds(frame.assign(power=power)) == [True]
    assert holds(frame.assign(power=power, pitch=unrelated() + 6 * stopped), "power") == [False]


@pytest.mark.parametrize(("rows", "certain"), [(17, False), (40, True)])
def test_a_brief_flicker_is_in_doubt(rows, certain):
    level = unrelated().round(2)
    level[600 : 600 + rows] = 0.5 + 0.01 * (np.arange(rows) % 2)
    assert holds(steady(ROWS).assign(level=level)) == [certain]


def test_a_level_at_which_a_column_rests_for_longer_is_a_rest_again():
    level = 4 + unrelated()
    level[900:] *= np.interp(np.arange(900, ROWS), [900, 1000, 1300, 1400], [1, 0, 0, 1])
    level[300:400] = 0
    assert holds(steady(ROWS).assign(level=level - 1.45)) == []


def test_calms_in_which_speed_and_direction_read_0_are_no_dropouts():
    rng = np.random.default_rng(0)
    calm = rng.random(ROWS) < 0.12
    for start in (900, 1000, 1100, 1200):
        calm[start : start + 17] = True
    wind = {"speed": rng.uniform(2, 6, ROWS) * ~calm, "bearing": rng.uniform(10, 360, ROWS) * ~calm}
    assert holds(steady(ROWS).assign(**wind)) == []


def test_a_laboratory_value_may_be_held_a_little_longer_than_ever_while_the_plant_moves():
    frame = steady(ROWS, memory=0.999, noise=0.02)
    frame.iloc[650:750] += 2 * np.cos(np.linspace(0.2, 2.8, 8) - 1.3)
    lab = frame.T3.to_numpy()[::50].repeat(50)
    lab[100:200], lab[600:750] = lab[100], lab[600]
    assert holds(frame.assign(lab=lab), "lab") == []


@pytest.mark.parametrize(("rows", "found"), [(70, []), (400, [True])])
def test_a_compressed_tag_holds_its_last_point_to_the_end_of_the_export(rows, found):
    archived = np.arange(0, ROWS - rows, 50)
    tag = np.interp(np.arange(ROWS), archived, unrelated()[archived])
    assert holds(steady(ROWS).assign(tag=tag)) == found


def test_a_pump_that_is_mostly_off_is_not_certainly_dead_when_it_is_off_for_long():
    flow = np.random.default_rng(0).normal(0, 0.01, ROWS)
    flow[[*range(100, 200), *range(700, 800), *range(1200, 1300)]] += 50 + unrelated(300)
    flow[800:1200] = 0.001
    assert True not in holds(steady(ROWS).assign(flow=flow))


def test_a_spare_pump_that_is_often_off_is_not_certainly_dead_in_its_two_longest_rests():
    flow = 50 + unrelated()
    for start, stop in [(50, 70), (150, 170), (250, 270), (400, 700), (900, 1220)]:
        flow[start:stop] = 1
    flow[[100, 200]] = 0.9
    assert holds(steady(ROWS).assign(flow=flow)) == [False, False]


def test_nights_at_zero_excuse_no_freeze_just_above_it():
    power = (np.sin(np.arange(ROWS) * np.pi / 48)).clip(0) * (1 + 0.1 * unrelated())
    power[624:700] = 0.06
    assert holds(steady(ROWS).assign(power=power), "power") == [True]


def test_a_reading_in_too_large_a_unit_is_not_called_dead():
    frame = steady(ROWS)
    frame.iloc[700:1000, 2] /= 1000
    assert [f.code for f in diagnose(frame).findings if f.severity == "error"][:1] == ["offset"]


def test_a_shorter_hold_at_the_value_of_a_doubtful_one_is_in_doubt_too():
    frame, stopped = steady(ROWS), (np.arange(ROWS) >= 600) & (np.arange(ROWS) < 900)
    power = np.exp((frame.T3 - 50) / 3).to_numpy(copy=True)
    power[stopped] = power[1200:1260] = np.quantile(power, 0.003)
    assert holds(frame.assign(power=power, pitch=unrelated() + 6 * stopped), "power") == [False, False]
