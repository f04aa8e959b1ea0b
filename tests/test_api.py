"""The public names: their signatures, their docstrings, and the page that is made from them."""

import inspect
from dataclasses import fields

import pandas as pd
import pytest

import robpca
from docs import make_api
from robpca.io.options import ReadOptions

PUBLIC = {name: thing for name, thing in make_api.public().items() if not name.endswith("Warning")}
READERS = ["read_table", "diagnose", "find_outliers", "clean", "check", "check_parts", "changes"]
FROM_A_PAPER = [
    "KNNImputer",
    "PursuitPCA",
    "RobustPCA",
    "StandardPCA",
    "StreamingPCA",
    "find_outliers",
    "low_rank_plus_sparse",
]
RESULTS = ["Analysis", "Changes", "Diagnosis", "Finding", "Table"]  # which users get, and do not construct


def test_the_api_page_is_current():
    assert make_api.PAGE.read_text("utf-8") == make_api.page(), "run: python docs/make_api.py"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_numpydoc(name):
    sections = make_api.sections(PUBLIC[name])
    needed = {"Examples", "Attributes" if inspect.isclass(PUBLIC[name]) else "Returns"}
    assert needed | ({"References"} if name in FROM_A_PAPER else set()) <= sections.keys()
    if name not in RESULTS:
        listed = make_api.entries(f"{sections['Parameters']}\n{sections.get('Other Parameters', '')}")
        described = {each for names, _, _ in listed for each in names.split(", ")}
        assert described == set(inspect.signature(PUBLIC[name]).parameters)


@pytest.mark.parametrize("function", [*map(PUBLIC.get, READERS), robpca.Analysis.of])
def test_a_function_lists_its_keywords_and_names_a_misspelt_one(function):
    parameters = inspect.signature(function).parameters
    assert {field.name for field in fields(ReadOptions)} <= parameters.keys()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())
    with pytest.raises(TypeError, match=r"no keyword 'exlude'\. Did you mean 'exclude'"):
        function("unread.csv", exlude="a")


def test_a_name_of_the_command_line_is_pointed_to_its_keyword():
    with pytest.raises(TypeError, match="Did you mean 'random_state'"):
        robpca.diagnose("unread.csv", seed=1)


def test_findings_sensors_and_modes_come_as_frames():
    frame = robpca.datasets.reactor().frame.assign(idle=1.0)
    result = robpca.diagnose(frame)
    findings = result.to_frame().set_index("code")
    assert findings.message.tolist() == [finding.message for finding in result.findings]
    assert findings.loc["spikes", ["start", "end"]].tolist() == frame.index[[33, 87]].tolist()
    newest_first = robpca.diagnose(frame[::-1]).to_frame().set_index("code")
    assert newest_first.start["spikes"] == findings.start["spikes"]
    assert pd.isna(findings.start["constant_column"])
    assert result.to_frame("sensors").index.tolist() == frame.columns.tolist()
    assert result.to_frame("modes").rows.sum() == len(frame)
    assert robpca.diagnose(frame.to_numpy()).to_frame().set_index("code").start["spikes"] == 34
    with pytest.raises(robpca.InputError, match="Give 'findings'"):
        result.to_frame("rank")


def test_changes_come_as_a_frame_with_the_same_columns_if_there_are_none():
    before = robpca.datasets.reactor().frame.drop(columns="pH")
    shifted = robpca.changes(before, before.assign(RPM=before.RPM + 400)).to_frame()
    assert shifted.after["RPM"] - shifted.before["RPM"] == pytest.approx(400, abs=5)
    same = robpca.changes(before, before).to_frame()
    assert (len(same), same.columns.tolist()) == (0, shifted.columns.tolist())
