import numpy as np
import pytest

from robpca import Analysis, pipeline
from robpca.datasets import plant
from robpca.execution.chunks import InMemory

FRAME = plant().frame.replace(-9999, np.nan)
SECONDS = 300.0 * np.arange(len(FRAME))


@pytest.mark.parametrize("seconds", [SECONDS, None])
def test_plain_rows_give_the_results_of_a_table(seconds):
    ours, theirs = pipeline.run(InMemory(FRAME.to_numpy()), seconds), Analysis.of(FRAME).results
    assert len(ours.faults.stuck.column) == len(ours.faults.drifts) == 1
    np.testing.assert_array_equal(ours.faults.stretches, theirs.faults.stretches)
    np.testing.assert_array_equal(ours.survey.verdicts.row_flags, theirs.survey.verdicts.row_flags)
    np.testing.assert_allclose(ours.robust.components.axes, theirs.robust.components.axes, atol=1e-9)


def test_time_stamps_decide_the_order_of_the_rows():
    source, shuffled = InMemory(FRAME.to_numpy()), np.random.default_rng(0).permutation(SECONDS)
    backward, unordered = (pipeline.run(source, seconds).faults for seconds in (SECONDS[::-1], shuffled))
    assert (backward.direction, unordered.direction, len(unordered.stretches)) == (-1, 0, 0)


def test_a_question_runs_only_the_stages_that_it_needs():
    analysis = Analysis.of(FRAME)
    analysis.outliers("mad")
    assert "model" not in vars(analysis)
    analysis.outliers("robust")
    assert "survey" not in vars(analysis)
