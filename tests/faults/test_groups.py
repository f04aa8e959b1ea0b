"""Tables of samples with no time stamps, which are listed by group."""

import numpy as np
import pandas as pd
import pytest

from robpca import diagnose
from tests.plants import stamped, steady


def faults(frame):
    codes = ("stuck", "drift", "offset", "gain", "noise")
    return [(finding.code, *finding.columns) for finding in diagnose(frame).findings if finding.code in codes]


def species(seed):
    """The third kind is like the first but for one measure."""
    rng = np.random.default_rng(seed)
    size = np.repeat([0.0, 3.0, 0.0], [160, 130, 70]) + rng.normal(size=360)
    X = size[:, None] + 0.35 * rng.normal(size=(360, 5))
    X[290:, 0] += 3
    return pd.DataFrame(X).add_prefix("T")


@pytest.mark.parametrize("seed", range(3))
def test_a_group_of_samples_that_differs_in_one_column_is_no_offset(seed):
    assert faults(species(seed)) == []
    assert faults(stamped(species(seed))) == [("offset", "T0")]


@pytest.mark.parametrize("memory", [0.0, 0.97])
def test_an_offset_needs_no_time_stamps(memory):
    frame = steady(1500, columns=5, memory=memory).reset_index(drop=True)
    frame.loc[1000:, "T2"] += 2
    assert faults(frame) == [("offset", "T2")]


def held(frame, lengths):
    """With a value for each run of rows, and one run that is far the longest."""
    values = np.random.default_rng(1).normal(400, 100, len(frame)).round()
    column = values.repeat(lengths)[: len(frame)]
    column[500:700] = column[500]
    return frame.assign(rate=column).reset_index(drop=True)


def test_the_largest_group_does_not_freeze_what_its_rows_share():
    assert faults(held(steady(900), np.random.default_rng(0).geometric(0.3, 900))) == []


def test_an_analyser_that_keeps_to_a_cycle_is_dead_without_time_stamps_too():
    assert faults(held(steady(900), 3)) == [("stuck", "rate")]


def test_flaws_in_spectra_are_one_finding_about_samples():
    rng, channel = np.random.default_rng(0), np.linspace(0, 3, 80)
    X = 10 * np.sin(channel) + rng.normal(size=(60, 2)) @ [np.ones(80), np.cos(channel)] / 5
    X += 0.01 * rng.normal(size=X.shape)
    X[7, 10:14] += 2
    X[30, 50:53] += 2
    (found,) = (finding for finding in diagnose(pd.DataFrame(X)).findings if finding.code == "spikes")
    assert (found.rows, len(found.columns)) == (((8, 8), (31, 31)), 7)
    assert "samples" in found.advice
