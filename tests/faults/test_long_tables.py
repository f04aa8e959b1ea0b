"""A table too long to be searched whole gives the faults that a short one would, to the row."""

import numpy as np
import pytest

import robpca
from robpca.execution.chunks import InMemory
from robpca.execution.sampling import stretches
from robpca.faults.edges import rows_at_edges
from tests.plants import cycling, steady

ROWS, FIRST = 60_000, 31_234


@pytest.fixture(autouse=True)
def small_excerpt(monkeypatch):
    """Thirty stretches of 200 rows, as far apart as those of a year of minutes."""

    monkeypatch.setattr(
        "robpca.fault_search.even_rows", lambda rows, _, seed: stretches(rows, 6000, seed, 30)
    )


@pytest.fixture
def history():
    return steady(ROWS, memory=0.99).round(3)


def faults_of(frame, **options):
    findings = robpca.diagnose(frame, **options).findings
    return [(f.code, f.columns, f.rows) for f in findings if f.code in ("stuck", "offset", "drift", "noise")]


def test_a_healthy_table_has_none(history):
    assert faults_of(history) == []


@pytest.mark.parametrize("length", [150, 3000])
@pytest.mark.parametrize("chunk_rows", [None, 7777])
def test_an_offset_is_found_and_dated_wherever_it_falls(history, length, chunk_rows):
    history.iloc[FIRST : FIRST + length, 2] += 2
    assert faults_of(history, chunk_rows=chunk_rows) == [("offset", ("T2",), ((FIRST + 1, FIRST + length),))]


def test_a_dead_sensor_that_flickers_is_found_though_nothing_predicts_it(history):
    rng = np.random.default_rng(1)
    history["T2"] = (50 + 0.3 * rng.normal(size=ROWS)).round(3)
    history.iloc[FIRST : FIRST + 150, 2] = 50 + 0.001 * rng.integers(2, size=150)
    assert faults_of(history) == [("stuck", ("T2",), ((FIRST + 1, FIRST + 150),))]


def test_brief_noise_is_named_as_noise(history):
    history.iloc[FIRST : FIRST + 200, 5] += np.random.default_rng(1).normal(size=200)
    [(code, columns, [(first, last)])] = faults_of(history)
    assert (code, columns) == ("noise", ("T5",))
    assert max(abs(first - FIRST), abs(last - FIRST - 200)) < 25


def test_noise_in_a_hundredth_of_the_searched_rows_is_found_by_its_onset(monkeypatch):
    monkeypatch.undo()
    history = steady(20_000).round(3)
    history.iloc[11_234:11_434, 5] += np.random.default_rng(1).normal(size=200)
    assert [fault[:2] for fault in faults_of(history)] == [("noise", ("T5",))]


def test_a_limit_that_is_met_by_degrees_is_no_fault_between_the_stretches(history):
    time = np.arange(ROWS) - FIRST
    demand = np.cos(time / 37) + 0.2 * np.exp(-((time / 10) ** 2))
    history["T2"] = np.minimum(demand + 0.01 * np.random.default_rng(1).normal(size=ROWS), 1.04).round(3)
    assert (history["T2"] == 1.04).sum() >= 20
    assert faults_of(history) == []


def test_a_step_that_a_column_often_makes_is_not_singled_out():
    history = steady(200_000, memory=0.99)
    for first in range(1234, len(history), 9311):
        history.iloc[first : first + 60, 2] -= 4
    history.iloc[FIRST : FIRST + 150, 5] += 2
    model = robpca.RobustPCA().fit(history).projection_.model
    rows = rows_at_edges(InMemory(history.to_numpy()), model.kinds, model.scale, 5000)
    assert {FIRST, FIRST + 150} < set(rows.tolist())
    assert len(rows) < 1000


def test_a_freeze_is_still_one_after_the_closer_look(history):
    history.iloc[FIRST : FIRST + 30, 2] = history.iloc[FIRST, 2]
    assert faults_of(history) == [("stuck", ("T2",), ((FIRST + 1, FIRST + 30),))]


@pytest.mark.parametrize("readings", [100, 500])
def test_a_tag_that_was_only_just_installed_is_learnt_from_its_own_rows(readings):
    frame = cycling(400_000).round(3)
    deviation = frame["T2"].std()
    frame.iloc[:-readings, 2] = np.nan
    pca = robpca.RobustPCA().fit(frame)
    assert not np.asarray(pca.cell_flags_)[:, 2].any()
    assert readings < 500 or pca.scale_[2] == pytest.approx(deviation, rel=0.1)
