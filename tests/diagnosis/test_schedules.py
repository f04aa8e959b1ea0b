"""Blanks and repeats that are by design."""

import numpy as np
import pytest

from robpca import diagnose
from tests.plants import steady

ROWS = 1440


def severities(frame, code="missing"):
    return [
        (finding.severity, *finding.columns) for finding in diagnose(frame).findings if finding.code == code
    ]


@pytest.mark.parametrize(("shift", "found"), [(100, ["warning"]), (700, ["error", "error"])])
def test_registers_that_take_turns_are_one_warning_and_a_replaced_sensor_is_not(shift, found):
    frame, first = steady(ROWS), np.arange(ROWS) // shift % 2 == 0
    frame = frame.assign(T0=frame.T0.where(first), T1=frame.T1.mask(first))
    assert [severity for severity, *_ in severities(frame)] == found


@pytest.mark.parametrize(("period", "severity"), [(144, "warning"), (100, "error")])
def test_blanks_at_the_same_hours_each_day_are_no_error(period, severity):
    frame = steady(ROWS)
    frame.loc[np.arange(ROWS) % period < 60, "T0"] = np.nan
    assert severities(frame) == [(severity, "T0")]


def test_an_analyser_whose_cycle_is_under_two_rows_has_no_blanks_to_report():
    frame = steady(ROWS)
    frame["T0"] = frame.T0.where(np.diff(np.arange(ROWS + 1) // 1.8) > 0)
    assert severities(frame) == []


@pytest.mark.parametrize("columns", [1, 2])
def test_coarse_readings_within_one_coarse_stamp_are_no_duplicates(columns):
    frame = steady(ROWS, columns).round(1)
    frame.index = frame.index[::8].repeat(8)
    assert severities(frame, "duplicate_rows") == []
