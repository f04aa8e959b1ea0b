"""What is said of a column's bad cells."""

import numpy as np

from robpca import diagnose
from tests.plants import stamped, wander

ROWS = 10_000


def spikes(values):
    return [finding for finding in diagnose(stamped(values)).findings if finding.code == "spikes"]


def sunshine(seed=0):
    """Quarter hours. On one day in five, clouds pass."""
    rng, rows = np.random.default_rng(seed), np.arange(ROWS)
    cloudy = (rng.random(ROWS // 96 + 1) < 0.2)[rows // 96]
    shade = np.where(cloudy & (rng.random(ROWS) < 0.3), rng.uniform(0.2, 1, ROWS), 1)
    return np.maximum(-np.cos(2 * np.pi * rows / 96), 0) * shade + 0.002 * rng.normal(size=ROWS)


def test_passing_clouds_are_no_reason_to_check_the_wiring():
    (found,) = spikes(sunshine())
    assert (found.severity, "may be the process" in found.advice) == ("info", True)


def test_a_wild_reading_among_clouds_is_a_warning():
    values = sunshine()
    values[5000] = 20
    assert [found.severity for found in spikes(values)] == ["warning"]


def test_a_lone_column_has_no_relation_to_others():
    values = wander(np.random.default_rng(0), 1000, 1, 0.5)
    values[500:507] += 12
    (found,) = spikes(values)
    assert "off its usual range" in found.message
