import json
import re
import zipfile
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca.models.saved import schema
from robpca.models.saved.migration import migrate
from robpca.models.saved.storage import load_model, save_model

HERE = Path(__file__).parent
RELEASED, MANUAL = HERE / "released", HERE.parents[1] / "docs" / "models.md"


def test_a_version_1_file_gives_the_same_answers_for_ever():
    """If this fails, migrate the old format on loading. Never write these two files again."""
    model, recorded = robpca.load(HERE / "version1.model"), pd.read_csv(HERE / "version1.csv")
    X = recorded[model.feature_names_in_]
    found = model.monitor_.statistics(X)
    np.testing.assert_allclose(model.transform(X), recorded[["PC1", "PC2"]], atol=1e-6)
    np.testing.assert_allclose(found[["statistic", "t2", "q"]], recorded[["statistic", "t2", "q"]], rtol=1e-6)
    assert found.alarm.tolist() == recorded.alarm.tolist()
    assert found.blamed.tolist() == recorded.blamed.fillna("").tolist()


def answers(model, X):
    if isinstance(model, robpca.Monitor):
        return model.statistics(X).replace({"blamed": {"": np.nan}})
    found = pd.DataFrame(model.transform(X)).add_prefix("score")
    if isinstance(model, robpca.StandardPCA):
        return found
    cells, rows = (np.asarray(flags, int) for flags in model.flags(X))
    repaired = pd.DataFrame(np.asarray(model.repair(X))).add_prefix("repair")
    return found.join([pd.DataFrame(cells).add_prefix("cell"), repaired]).assign(row=rows)


@pytest.mark.parametrize("name", ["robust", "pursuit", "standard", "monitor"])
def test_released_files_give_the_recorded_answers_also_when_saved_again(tmp_path, name):
    """robpca 0.1.0 wrote these, from a simulated table with spikes, gaps, a set point and a second regime."""
    X, recorded = pd.read_csv(RELEASED / "rows.csv"), pd.read_csv(RELEASED / f"{name}.csv")
    robpca.load(RELEASED / f"{name}.model").save(tmp_path / "m")
    for path in (RELEASED / f"{name}.model", tmp_path / "m"):
        found = answers(robpca.load(path), X.to_numpy() if name == "standard" else X)
        pd.testing.assert_frame_equal(found, recorded, check_dtype=False, rtol=1e-7, atol=1e-8)


def entries(value, path=()):
    """The paths of a model's values and arrays."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return entries(value[0], path)
    if not isinstance(value, dict) or "array" in value:
        return {path}
    return {found for name, part in value.items() for found in entries(part, (*path, name))}


def index_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def test_a_new_file_has_the_entries_of_a_migrated_one_and_the_manual_names_them(tmp_path):
    save_model(load_model(HERE / "version1.model"), tmp_path / "m")
    old, new = index_of(HERE / "version1.model"), index_of(tmp_path / "m")
    assert (old["version"], new["version"]) == (1, 2)
    assert entries(migrate(old["model"], 1)) <= entries(new["model"])
    manual = set(re.findall(r"\w+", " ".join(re.findall(r"`([\w.]+)`", MANUAL.read_text("utf-8")))))
    records = [value for value in vars(schema).values() if isinstance(value, schema.Record)]
    assert {name for record in records for name in record.entries} <= manual


def test_the_schema_leaves_no_field_out():
    for record in (value for value in vars(schema).values() if isinstance(value, schema.Record)):
        assert {field for field, _ in record.entries.values()} == {f.name for f in fields(record.kind)}


def test_an_optional_entry_may_be_absent(tmp_path):
    assert load_model(edited(tmp_path / "m", lambda index: index["model"].pop("watch"))).baselines == ()


def edited(path, edit):
    with zipfile.ZipFile(HERE / "version1.model") as old, zipfile.ZipFile(path, "w") as new:
        index = json.loads(old.read("model.json"))
        edit(index)
        for name in old.namelist():
            new.writestr(name, json.dumps(index) if name == "model.json" else old.read(name))
    return path


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda index: index.update(version=3, model=None), "version 3.*Upgrade"),
        (lambda index: index.update(format="other"), "no robpca model"),
        (lambda index: index["model"].update(type="Path"), "damaged"),
        (lambda index: index["model"].update(surplus=1), "unknown entry, 'surplus'"),
        (lambda index: index["model"]["projection"].pop("components"), "damaged"),
        (lambda index: index["model"]["columns"].pop(), "damaged"),
        (lambda index: index["model"]["watch"].update(lags=7), "damaged"),
    ],
)
def test_newer_and_inconsistent_files_are_refused(tmp_path, edit, message):
    with pytest.raises(ValueError, match=message):
        robpca.load(edited(tmp_path / "m", edit))


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    path = edited(tmp_path / "m", lambda index: index["model"].update(parameters={"array": "objects.npy"}))
    with zipfile.ZipFile(path, "a") as archive, archive.open("objects.npy", "w") as member:
        np.save(member, np.array({}, object))
    with pytest.raises(ValueError, match="damaged"):
        robpca.load(path)


def test_a_damaged_byte_is_refused_or_harmless(save):
    whole, refused = (HERE / "version1.model").read_bytes(), 0
    expected = robpca.load(HERE / "version1.model").components_
    for at in range(0, len(whole), 101):
        refused += 1
        with suppress(robpca.InputError):
            model = robpca.load(save(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :], "m"))
            refused -= 1
            assert (model.components_ == expected).all()
    assert refused > 50


def test_what_is_no_model_is_named(cli, save):
    table, half = HERE / "version1.csv", save((HERE / "version1.model").read_bytes()[:5000], "half.model")
    for model, message in ((half, "damaged"), (table, "no robpca model"), ("absent", "no such model")):
        assert message in cli.refusal("monitor", table, "--model", model)


def test_a_version_2_file_gives_the_same_answers_for_ever():
    """Of a simulated plant with modes, an angle, a meter, an exact relation and an added period."""
    model, recorded = robpca.load(HERE / "version2.model"), pd.read_csv(HERE / "version2.csv")
    X = recorded[model.feature_names_in_]
    found = model.monitor_.statistics(X)
    assert index_of(HERE / "version2.model")["version"] == 2
    np.testing.assert_allclose(model.transform(X), recorded[["PC1", "PC2"]], atol=1e-6)
    np.testing.assert_allclose(found.statistic, recorded.statistic, rtol=1e-5)
    assert found.alarm.tolist() == recorded.alarm.tolist()
    assert [
        fault.columns for fault in robpca.check(X.assign(T2=X.T2 * 10), model=HERE / "version2.model").faults
    ] == [("T2",)]
