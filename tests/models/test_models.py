from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca.datasets import plant
from robpca.models.pca_methods import METHODS
from tests.plants import one_mode

FRAME = plant(rows=400).frame.replace(-9999, np.nan).assign(fixed=14.62)
NEW = one_mode(rows=50, history=2).assign(fixed=14.62)
NEW.iloc[10, 1], NEW.iloc[20, 2], NEW.iloc[30] = 99.0, np.nan, np.nan


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", ["StandardPCA", "RobustPCA", "PursuitPCA", "StreamingPCA", "Monitor"])
def test_a_loaded_estimator_answers_as_the_saved_one(tmp_path, kind, named):
    old, new = (FRAME, NEW) if named else (FRAME.to_numpy(), NEW.to_numpy())
    fitted = getattr(robpca, kind)(3).fit(old)
    fitted.save(tmp_path / "m")
    loaded = robpca.load(tmp_path / "m")
    assert (type(loaded).__name__, loaded.n_components) == (kind.replace("Streaming", "Standard"), 3)
    for method in ("transform", "repair", "statistics"):
        if hasattr(fitted, method):
            ours, theirs = (pd.DataFrame(getattr(model, method)(new)) for model in (fitted, loaded))
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_fits_transforms_and_monitors(cli, save, method):
    assert cli.json("fit", save(FRAME), "-o", "m", "--method", method, "-k", 3)["model"]["count"] == 3
    cli.json("transform", save(NEW.iloc[:, ::-1]), "--model", "m", "-o", "scores.csv")
    scores, loaded = pd.read_csv("scores.csv"), robpca.load("m")
    assert list(scores) == ["row", "time", "PC1", "PC2", "PC3"]
    np.testing.assert_allclose(scores.iloc[:, 2:], loaded.transform(NEW), atol=1e-9)
    assert scores.PC1.isna().tolist() == [row == 30 for row in range(50)]
    assert loaded.monitor_.statistics(NEW).blamed.iloc[10] == "PI102"


def test_reconstruct_rebuilds_in_the_units_of_the_table(cli, save):
    assert "constant or empty: fixed" in cli("fit", save(FRAME), "-o", "m", "-k", 4).stdout
    cli("transform", save(NEW), "--model", "m", "-o", "rebuilt.parquet", "--reconstruct")
    rebuilt, truth = pd.read_parquet("rebuilt.parquet"), one_mode(rows=50, history=2)
    assert abs(rebuilt.PI102[10] - truth.PI102.iloc[10]) < 0.5 * truth.PI102.std()
    assert (rebuilt.fixed == 14.62).all()


def test_one_new_row_is_enough_and_a_missing_column_is_named(cli, save):
    cli.json("fit", save(FRAME), "-o", "m")
    assert cli.json("transform", save(NEW[:1]), "--model", "m", "-o", "s.csv")["table"]["rows"] == 1
    assert "lacks TI105" in cli.refusal(
        "transform", save(NEW.drop(columns="TI105")), "--model", "m", "-o", "s.csv"
    )


def test_a_model_of_a_few_rows_transforms_but_does_not_monitor(cli, save):
    source = save(np.random.default_rng(0).normal(size=(8, 40)))
    assert "not monitor" in cli("fit", source, "-o", "m").stderr
    cli.json("transform", source, "--model", "m", "-o", "s.csv")
    for command in ("monitor", "check"):
        assert "no baseline" in cli.refusal(command, source, "--model", "m")


def test_fit_never_overwrites_its_input_and_a_rerun_gives_the_same_bytes(cli, save):
    source = save(FRAME)
    assert "never overwritten" in cli.refusal("fit", source, "-o", source)
    for name in "ab":
        cli.json("fit", source, "-o", name)
    assert Path("a").read_bytes() == Path("b").read_bytes()
