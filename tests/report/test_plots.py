import io
import itertools
import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from benchmarks.scenarios import Scenario, make
from robpca import (
    Analysis,
    InputError,
    Monitor,
    PursuitPCA,
    RobustPCA,
    StandardPCA,
    StreamingPCA,
    datasets,
    diagnose,
    plots,
    read_table,
)
from tests.plants import steady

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


def texts_of(ax):
    """As they are drawn. Mathematics comes out glyph by glyph, and so as no text of its own."""
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    return re.findall(r">([^<>]+)</text>", svg.getvalue())


def test_names_are_not_taken_for_mathematics():
    names = ["$a_$", "_b", "$\\frac$", "\\$ and $"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=names)
    assert set(names) <= set(texts_of(plots.loadings(Analysis.of(frame), axes())))


@pytest.mark.parametrize("own_axes", [True, False])
def test_a_returned_plot_can_be_given_a_log_axis(own_axes):
    ax = plots.scree(diagnose(datasets.reactor().frame), axes() if own_axes else None)
    ax.set(yscale="log", ylim=(1e-3, 1))
    assert any("mathdefault" in label.get_text() for label in ax.get_yticklabels())
    assert not [text for text in texts_of(ax) if "$" in text]


@pytest.fixture(scope="module")
def two_modes():
    """A table, and which of its rows are in the smaller mode."""
    frame = steady(600)
    second = np.arange(600) % 150 >= 100
    frame.loc[second] += 12 * frame.std() * np.tile([1, -1, 0, 0], 2)
    return frame, second


@pytest.fixture(scope="module", params=[RobustPCA, StandardPCA, PursuitPCA, StreamingPCA])
def pca(request, two_modes):
    return request.param(2).fit(two_modes[0])


def dots_of(ax):
    return {dots.get_label(): np.asarray(dots.get_offsets()) for dots in ax.collections}


@pytest.mark.parametrize("name", [*OF_A_DIAGNOSIS.split(), "spectra", "time_steps"])
def test_plots_take_a_fitted_estimator(two_modes, name):
    frame = two_modes[0][:200]
    table = {} if name in ("scree", "loadings") else {"X": frame}
    assert getattr(plots, name)(StandardPCA(2).fit(frame), axes(), **table).has_data()


def test_an_estimators_plots_show_its_own_numbers_for_any_rows(pca, two_modes):
    new = two_modes[0][100:300].iloc[:, ::-1]
    (dots,) = dots_of(plots.scores(pca, axes(), X=new, color=np.arange(200.0))).values()
    np.testing.assert_allclose(dots, pca.transform(new), atol=1e-9)
    (dots,) = dots_of(plots.outlier_map(pca, axes(), X=new, color="T0")).values()
    np.testing.assert_allclose(dots, pca.distances(new).iloc[:, :2])
    np.testing.assert_allclose(plots.loadings(pca, axes()).images[0].get_array(), pca.components_)
    bars = plots.scree(pca, axes()).patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], pca.explained_variance_ratio_)
    rebuilt = plots.reconstruction(pca, "T3", axes(), X=new).lines[0].get_ydata()
    np.testing.assert_allclose(rebuilt, pca.inverse_transform(pca.transform(new))[:, 3])


def test_an_estimators_plots_lose_no_spike_of_a_long_table(monkeypatch):
    monkeypatch.setattr("robpca.plots.sources.MOST_ROWS", 50)
    frame = steady(3000)
    pca = StandardPCA(2).fit(frame)
    frame.iloc[1234, 3] += 9
    measured = plots.reconstruction(pca, "T3", axes(), X=frame).lines[1]
    assert measured.get_xdata()[measured.get_ydata().argmax()] == 1235
    assert "2026-03-09 13:40" in [text.get_text() for text in plots.outlier_map(pca, axes(), X=frame).texts]


def test_a_time_stamp_with_seconds_stands_whole_on_the_axis():
    frame = steady(200).set_axis(pd.date_range("2026-03-01", periods=200, freq="7s"))
    labels = [label.get_text() for label in plots.time_steps(Analysis.of(frame), axes()).get_xticklabels()]
    assert "100\n2026-03-01\n00:11:33" in labels


def test_modes_colour_the_scores(two_modes):
    frame = two_modes[0]
    result = diagnose(frame)
    for ax in (plots.scores(result, axes()), plots.scores(RobustPCA(2).fit(frame), axes(), X=frame)):
        assert {name: len(dots) for name, dots in dots_of(ax).items()} == {"mode A": 400, "mode B": 200}


@pytest.mark.parametrize("plot", [plots.scores, plots.biplot, plots.outlier_map])
def test_a_series_colours_the_rows_that_its_index_names(two_modes, plot):
    frame, second = two_modes
    result, shift = diagnose(frame), pd.Series(np.where(second, "night", "day"), frame.index)
    by_mode, by_shift = (dots_of(plot(result, axes(), color=own)) for own in ("mode", shift[::-1]))
    np.testing.assert_array_equal(by_shift["night"], by_mode["mode B"])


@pytest.mark.parametrize("color", ["T1", "Time", pd.Series(np.r_[np.nan, np.arange(599.0)], name="load")])
def test_numbers_and_times_get_a_colour_bar(two_modes, color):
    ax = plots.scores(Analysis.of(two_modes[0]), axes(), color=color)
    assert getattr(color, "name", color) in texts_of(ax)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) > 50


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, read_table])
def test_a_column_of_any_kind_of_table_colours_an_estimators_rows(two_modes, convert):
    frame = two_modes[0]
    pca = StandardPCA(2).fit(frame)
    own, usual = (plots.scores(pca, axes(), X=X, color="T1").collections[0] for X in (convert(frame), frame))
    np.testing.assert_array_equal(own.get_facecolors(), usual.get_facecolors())


def test_a_plot_that_cannot_be_drawn_says_what_to_give(two_modes):
    frame = two_modes[0]
    pca = StandardPCA(2).fit(frame)
    with pytest.raises(InputError, match="X=table"):
        plots.scores(pca, axes())
    with pytest.raises(TypeError, match="X=table"):
        plots.biplot(pca, frame)
    with pytest.raises(InputError, match="each of the 600 rows"):
        plots.scores(pca, axes(), X=frame, color=[1, 2])
    with pytest.raises(InputError, match="no column 'shift'"):
        plots.scores(pca, axes(), X=frame, color="shift")
    with pytest.raises(NotFittedError):
        plots.scree(RobustPCA(), axes())
