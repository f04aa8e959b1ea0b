"""Every kind of table gives what a plain array gives, and comes back with its own labels."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import robpca
from benchmarks.scenarios import Scenario, make
from robpca import InputError, KNNImputer, Monitor, PursuitPCA, RobustPCA, StandardPCA, StreamingPCA

ESTIMATORS = [StandardPCA, RobustPCA, PursuitPCA, StreamingPCA, KNNImputer, Monitor]
FRAME = pd.DataFrame(make(Scenario(200, 5, 2, cells=0.01, missing=0.02), 0).X, columns=list("abcde"))


def polars(frame):
    return pytest.importorskip("polars").from_pandas(frame)


FORMS = {
    "masked": lambda frame: np.ma.masked_equal(frame.fillna(-9999).to_numpy(), -9999),
    "nullable": lambda frame: frame.astype("Float64"),
    "objects": lambda frame: frame.astype("Float64").astype(object),
    "arrow": pa.table,
    "polars": polars,
    "table": robpca.read_table,
    "dask nullable": lambda frame: dd.from_pandas(frame.astype("Float64"), npartitions=3),
    "dask masked": lambda frame: da.from_array(FORMS["masked"](frame), (70, 2), asarray=False),
}


def outcome(kind, X):
    fitted = kind(2).fit(X)
    return np.asarray(fitted.statistics(X).q if kind is Monitor else fitted.transform(X))


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_a_table_gives_the_same(kind, form):
    np.testing.assert_allclose(outcome(kind, FORMS[form](FRAME)), outcome(kind, FRAME.to_numpy()), atol=1e-6)


def test_streaming_takes_dask_in_several_batches(monkeypatch):
    monkeypatch.setattr("robpca.estimators.streaming.BATCH_CELLS", 300)
    frame = FRAME.dropna()
    streamed = StreamingPCA(2).partial_fit(dd.from_pandas(frame, npartitions=2))
    np.testing.assert_allclose(streamed.components_, StandardPCA(2).fit(frame).components_, atol=1e-9)


@pytest.mark.parametrize("method", ["repair", "reconstruct"])
@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, polars])
def test_a_table_comes_back_in_its_own_shape(method, form):
    apply = getattr(RobustPCA(2).fit(FRAME), method)
    given = FRAME.assign(note="x")[["e", "note", "c", "d", "b", "a"]]
    got = apply(form(given))
    assert type(got) is type(form(given))
    expected = apply(FRAME).assign(note="x")[given.columns]
    pd.testing.assert_frame_equal(got if form is pd.DataFrame else got.to_pandas(), expected)


def test_an_arrow_table_keeps_the_index_that_pandas_stored():
    frame = FRAME.set_axis(pd.date_range("2026", periods=200, freq="h", name="Time"))
    pca, table = RobustPCA(2).fit(frame), pa.table(frame).select(["Time", *"edcba"])
    repaired = pca.repair(table)
    assert repaired["Time"] == table["Time"]
    np.testing.assert_allclose(repaired["a"], pca.repair(frame).a)


def test_other_columns_of_polars_keep_their_types():
    pl = pytest.importorskip("polars")
    table = polars(FRAME).with_columns(unit=pl.lit("A", pl.Enum(["B", "A"])))
    assert RobustPCA(2).fit(FRAME).repair(table).schema == table.schema


LABELS = [
    [0, 1, 2, 3, 4],
    [1100.0, 1102.5, 1105.0, 1107.5, 1110.0],
    ["a", 1, "c", 3, "e"],
    pd.MultiIndex.from_product([["T"], range(5)]),
]


@pytest.mark.parametrize("labels", LABELS, ids=["positions", "wavelengths", "mixed", "levels"])
def test_labels_of_any_type_are_matched_and_kept(labels):
    frame = FRAME.set_axis(labels, axis=1)
    pca, backwards = RobustPCA(2).fit(frame), frame.iloc[:, ::-1]
    pd.testing.assert_frame_equal(pca.repair(backwards), pca.repair(frame).iloc[:, ::-1])
    assert pca.loadings_.index.equals(frame.columns)


def test_a_saved_model_matches_numeric_labels(tmp_path):
    frame = FRAME.set_axis(LABELS[1], axis=1)
    pca = StandardPCA(2).fit(frame)
    pca.save(tmp_path / "model")
    loaded = robpca.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.transform(frame.iloc[:, ::-1]), pca.transform(frame))


def test_columns_with_no_names_are_taken_in_order():
    pca = RobustPCA(2).fit(FRAME)
    with pytest.warns(UserWarning, match="feature names"):
        repaired = pca.repair(pd.DataFrame(FRAME.to_numpy()))
    pd.testing.assert_frame_equal(repaired, pd.DataFrame(pca.repair(FRAME).to_numpy()))


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.assign(c=np.inf), "column c holds infinity"),
        (FRAME.assign(c="Bad", d=pd.Timestamp("2026")), "more than numbers in c and d"),
        (dd.from_pandas(FRAME.assign(c="Bad"), npartitions=2), "more than numbers in c"),
        ([["a", "b"], ["c", "d"]], "could not convert"),
        (FRAME.a, "2-dimensional"),
        (FRAME[:0], "0 sample"),
        (dd.from_pandas(FRAME[:0], npartitions=1), "0 sample|no rows|no column varies"),
        ("plant.csv", "read_table"),
    ],
)
def test_what_is_no_table_of_numbers_is_an_input_error(kind, X, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X)


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, FORMS["dask nullable"]])
def test_a_missing_column_is_named(form):
    with pytest.raises(InputError, match="lacks b and d"):
        StandardPCA(2).fit(FRAME).transform(form(FRAME.drop(columns=["b", "d"])))


def test_columns_that_cannot_be_matched_are_refused():
    pca = StandardPCA(2).fit(FRAME.set_axis(LABELS[1], axis=1))
    with pytest.raises(InputError, match="expecting 5"):
        pca.transform(np.eye(4))
    with pytest.raises(InputError, match="share a name"):
        pca.transform(FRAME.set_axis(LABELS[1], axis=1).iloc[:, [0, 1, 2, 3, 4, 4]])


@pytest.mark.parametrize("state", [None, np.random.default_rng(0), np.random.RandomState(0)])
def test_any_random_state_of_scikit_learn_is_taken(state):
    assert RobustPCA(random_state=state).fit(FRAME).n_components_ == 2
    assert robpca.diagnose(FRAME, random_state=state).components.count == 2


@pytest.mark.parametrize("state", [-1, 0.5, "0"])
def test_a_bad_seed_is_refused(state):
    with pytest.raises(InputError, match="random_state"):
        StandardPCA(random_state=state).fit(FRAME)


def test_a_model_file_keeps_the_preprocessing_of_its_table(tmp_path):
    raw = robpca.datasets.wide().frame
    table = robpca.read_table(raw, preprocess="snv")
    pca = StandardPCA(2).fit(table)
    pca.save(tmp_path / "model")
    loaded = robpca.load(tmp_path / "model")
    for scores in (loaded.transform(raw), loaded.transform(table), pca.transform(table.to_frame())):
        np.testing.assert_allclose(scores, pca.transform(table), atol=1e-9)
    with pytest.raises(InputError, match="needs preprocess='snv'"):
        loaded.transform(robpca.read_table(raw, preprocess="derivative"))
    np.testing.assert_allclose(loaded.fit(raw).mean_, raw.mean())
