import itertools

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from benchmarks.scenarios import Scenario, make
from robpca import Analysis, Monitor, datasets, diagnose, plots

OF_A_DIAGNOSIS = (
    "scree biplot scores loadings compare_loadings outlier_map cell_map "
    "error_curve noise_response singular_values"
)


def axes():
    return Figure((5.6, 3.3), layout="constrained").subplots()


@pytest.fixture(scope="module", params=["reactor", "wide", "iris"])
def result(request):
    data = datasets.DEMOS[request.param](0)
    return diagnose(data.frame, label=data.label)


@pytest.mark.parametrize("name", OF_A_DIAGNOSIS.split())
def test_draws_on_the_given_axes_and_leaves_settings_alone(result, name):
    before, ax = dict(mpl.rcParams), axes()
    assert getattr(plots, name)(result, ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data()
    assert dict(mpl.rcParams) == before


def test_makes_its_own_axes():
    frame = datasets.plant().frame
    run = Monitor().fit(frame[:600]).run(frame[900:])
    drawn = [
        plots.control_chart(run),
        plots.contributions(run),
        *plots.low_rank_and_sparse(Analysis.of(frame[:300])),
    ]
    assert all(ax.has_data() and pyplot.fignum_exists(ax.figure.number) for ax in drawn)
    assert drawn[1].get_yticklabels()[-1].get_text() == "TI105"
    pyplot.close("all")


def test_biplot_labels_do_not_collide(result):
    ax = plots.biplot(result, axes())
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert len(boxes) >= 4
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert f"{result.components.robust.explained_variance_ratio[0]:.0%}" in ax.get_xlabel()


def test_thinning_a_long_series_keeps_its_spike():
    X = make(Scenario(200_000, 3, 1), 0).X
    X[123_457, 0] = X[:, 0].mean() + 7 * X[:, 0].std()
    ax = plots.reconstruction(Analysis.of(X), "column_1", axes())
    (measured,) = (line for line in ax.lines if line.get_label() == "measured")
    assert len(measured.get_xdata()) < 2000
    assert measured.get_xdata()[measured.get_ydata().argmax()] == 123_458


def test_one_extreme_row_leaves_the_bulk_and_the_limits_in_view():
    X = make(Scenario(60, 5, 2), 0).X
    X[10] *= 50
    analysis = Analysis.of(X)
    ax = plots.outlier_map(analysis, axes())
    limits = ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]
    corner = ax.transAxes.inverted().transform(ax.transData.transform(limits))
    assert (corner > 0.05).all()
    assert (corner < 1).all()
    assert "row 11" in [text.get_text() for text in ax.texts]


def test_a_class_keeps_its_colour_whatever_the_row_order():
    def colours(frame):
        ax = plots.scores(Analysis.of(frame, label="species", method="standard"), axes())
        return {dots.get_label(): dots.get_facecolor().tolist() for dots in ax.collections}

    frame = datasets.iris().frame
    assert colours(frame) == colours(frame[::-1])


def test_names_are_not_taken_for_mathematics():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["$a_$", "_b", "$\\frac$"])
    ax = plots.loadings(Analysis.of(frame), axes())
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_xticklabels()] == list(frame.columns)
