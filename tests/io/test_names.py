"""One way to match names, for files, pipes and estimators."""

import json

import numpy as np
import pytest

from robpca import InputError, StandardPCA
from tests.shaped import history

WIDE = history().set_axis(["T", "t", "Flow", "1100.0"], axis=1)


def test_an_estimator_forgives_what_the_reader_does():
    pca = StandardPCA(2).fit(WIDE)
    respelt = WIDE.set_axis(["T", "t", " flow", "1100"], axis=1).iloc[:, ::-1]
    np.testing.assert_allclose(pca.transform(respelt), pca.transform(WIDE))


def test_one_column_does_not_stand_for_two():
    with pytest.raises(InputError, match="lacks T,"):
        StandardPCA(2).fit(WIDE).transform(WIDE.drop(columns="T"))


def test_a_pipe_has_its_time_under_a_vague_name(cli, save):
    rows = history().pipe(lambda own: own.set_axis(own.index.as_unit("s").astype(int).rename("ts")))
    cli.json("fit", save(rows), "--every", "20min", "-o", "m")
    answer = cli("monitor", "-", "--model", "m", input=rows[:2].to_csv())
    assert json.loads(answer.stdout.splitlines()[0])["time"] == "2026-03-13"
