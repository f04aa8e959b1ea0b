"""Codes for "no value" that could also be readings."""

import numpy as np
import pytest

from robpca import diagnose
from tests.plants import steady

AT = [40, 41, 42, 200, 350]


def codes(frame):
    return {f.columns: f for f in diagnose(frame).findings if f.code == "sentinel"}


def plant(level, spread, digits):
    """T2 reads about this level."""
    frame = steady(400).round(2)
    return frame.assign(T2=(level + spread * (frame.T2 - frame.T2.mean())).round(digits))


@pytest.mark.parametrize("code", [7999, 6999, -7999, -6999, 99.0, 99.9])
def test_a_code_far_from_the_readings_is_a_gap(save, code):
    frame = plant(8, 2, 1)
    frame.iloc[AT, 2] = code
    result = diagnose(save(frame))
    (finding,) = (f for f in result.findings if f.severity != "info")
    assert (finding.code, finding.columns) == ("sentinel", ("T2",))
    assert finding.rows == ((41, 43), (201, 201), (351, 351))
    assert f"the code {code:g}" in finding.message
    assert result.sensors[2].available == 1 - len(AT) / 400


@pytest.mark.parametrize(("code", "spread"), [(7999, 10), (6999, 10), (99.0, 3)])
def test_the_same_number_among_the_readings_is_a_reading(code, spread):
    frame = plant(code, spread, 0)
    assert (code == frame.T2).sum() >= 5
    assert codes(frame) == {}


def test_a_humidity_that_saturates_at_99_has_no_code():
    frame = plant(85, 12, 0).clip(upper=99)
    assert frame.T2.mode()[0] == 99
    assert codes(frame) == {}


def test_a_single_99_proves_no_code():
    frame = plant(8, 2, 1)
    frame.iloc[200, 2] = 99
    assert codes(frame) == {}


def test_a_switch_between_0_and_99_has_no_code():
    assert codes(steady(400).assign(valve=99.0 * (np.arange(400) % 50 < 10))) == {}


def test_99_proved_in_one_column_stays_a_reading_in_another():
    frame = plant(8, 2, 1)
    frame.iloc[AT, 2] = 99
    frame["humidity"] = (85 + 12 * (frame.T5 - 50)).round().clip(upper=99)
    assert (frame.humidity == 99).sum() >= 5
    assert list(codes(frame)) == [("T2",)]
