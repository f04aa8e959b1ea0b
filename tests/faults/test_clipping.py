"""Sensors that stop at a limit in one part of the history, and the columns that only seem to."""

import numpy as np
import pytest

from robpca import clean, diagnose
from tests.plants import steady, wander

ROWS, SINCE = 6000, 3000
LATER = np.arange(ROWS) >= SINCE


def level(seed=5):
    """A tag that no other predicts."""
    return 20 + wander(np.random.default_rng(seed), ROWS, 1)[:, 0]


def clipped(x, rows=ROWS):
    findings = diagnose(steady(rows).assign(level=x)).findings
    return [found for found in findings if "clipped" in found.message]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("limit", "stop"), [(20.3, np.minimum), (19.7, np.maximum)], ids=["top", "bottom"])
def test_a_sensor_that_starts_clipping_is_named_with_its_limit(limit, stop, seed):
    x = np.where(LATER, stop(level(seed), limit), level(seed))
    (found,) = clipped(x)
    assert (found.code, found.columns) == ("stuck", ("level",))
    assert f"level is clipped at {limit}," in found.message
    assert all((x[first - 1 : last] == limit).mean() > 0.9 for first, last in found.rows)
    assert found.count > 0.5 * (x == limit).sum()


def test_a_clipped_sensor_needs_attention_for_its_range():
    x = np.where(LATER, np.minimum(level(), 20.3), level())
    (entry,) = diagnose(steady(ROWS).assign(level=x)).analysis.attention
    assert entry.state == "clipped"
    assert entry.advice.startswith("Check the transmitter's range")


def test_clipping_is_found_in_a_long_table():
    x = 20 + wander(np.random.default_rng(0), 150_000, 1)[:, 0]
    x[100_000:] = x[100_000:].clip(max=20.3)
    (found,) = clipped(x, len(x))
    assert found.rows[0][0] > 100_000


def test_clipping_is_found_in_a_column_that_rests_longer_at_its_floor():
    x = np.maximum(level(), 19.6)
    x[LATER] = x[LATER].clip(max=20.7)
    assert (x == 19.6).sum() > (x == 20.7).sum()
    (found,) = clipped(x)
    assert "clipped at 20.7," in found.message


def test_a_limit_that_an_operator_may_have_set_is_a_warning_and_is_not_overwritten():
    x = np.where(LATER, np.minimum(level(), 20.3), level())
    (found,) = clipped(x)
    assert found.severity == "warning"
    assert (clean(steady(ROWS).assign(level=x)).to_frame()["level"].to_numpy() == x)[x == 20.3].all()


def test_a_limit_with_a_hold_that_is_dead_by_itself_is_an_error():
    x = np.where(LATER, np.minimum(level(), 20.3), level())
    x[4000:5000] = 20.3
    (found,) = clipped(x)
    assert found.severity == "error"


def test_a_limit_that_is_never_passed_is_a_rest():
    assert clipped(np.minimum(level(), 20.3)) == []


def test_a_few_readings_past_a_limit_do_not_make_it_a_fault():
    x = np.minimum(level(), 20.3)
    x[:5] = level()[:5].clip(min=20.3) + np.arange(5, 10) / 15
    assert clipped(x) == []


def test_a_set_point_that_is_lower_in_another_recipe_is_not_clipped():
    assert clipped(np.minimum(level(), np.where(LATER, 20.0, 20.8))) == []


def test_a_sensor_that_passes_the_value_between_its_holds_is_not_clipped():
    x = level()
    for start in range(SINCE, ROWS, 500):
        x[start : start + 60] = 20.3
    assert clipped(x) == []


def test_a_load_that_is_switched_off_at_times_is_not_clipped():
    x = level() - 20
    x[LATER] = np.where(np.arange(SINCE) % 200 < 50, 0, 3 + np.abs(x[LATER]))
    assert clipped(x) == []


def test_the_top_digit_of_a_coarse_sensor_in_a_calm_is_no_limit():
    calm = 20 + 0.2 * np.sin(np.arange(ROWS) / 25)
    assert clipped(np.where(LATER, calm, level()).round(1)) == []
