from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import robpca
from robpca import Rules
from robpca.datasets import plant, reactor
from robpca.gate.rules import FINDING_CODES
from tests.plants import one_mode

BASELINE = one_mode(history=1).assign(fixed=14.62)
SPREAD = BASELINE.std()


def night(history=2):
    return one_mode(rows=288, history=history).assign(fixed=14.62)


def failures(result):
    return {o.rule: set(o.columns) for o in result.rules if not o.passed}


@pytest.fixture(scope="module", params=[0, 1], ids=["no lags", "lags"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("gate") / "plant.model"
    robpca.Monitor(lags=request.param).fit(BASELINE).save(path)
    return path


def test_healthy_nights_pass_in_any_column_order_and_letter_case(model):
    nights = [night(history) for history in range(2, 6)]
    nights += [night().iloc[:, ::-1].rename(columns=str.lower), night().assign(SP200=80.0)]
    assert [failures(robpca.check(frame, model=model)) for frame in nights] == [{}] * 6


ROW = np.arange(288)
FAULTS = {
    "gone": lambda f: f.drop(columns="TI105"),
    "blank": lambda f: f.assign(TI105=np.nan),
    "frozen": lambda f: f.assign(TI105=f.TI105.where(ROW < 200, f.TI105.iloc[200])),
    "frozen at zero": lambda f: f.assign(TI105=f.TI105 * (ROW < 144)),
    "frozen but for jitter": lambda f: f.assign(TI105=f.TI105.mean() + 0.01 * SPREAD.TI105 * np.sin(ROW**2)),
    "shifted": lambda f: f.assign(TI105=f.TI105 + SPREAD.TI105),
    "shifted for a while": lambda f: f.assign(TI105=f.TI105 + 2 * SPREAD.TI105 * (ROW // 50 == 2)),
    "rescaled": lambda f: f.assign(TI105=f.TI105 * 1.8 + 32),
    "rescaled by its sign": lambda f: f.assign(TI105=-f.TI105),
    "swapped": lambda f: f.rename(columns={"TI105": "TI109", "TI109": "TI105"}),
    "shuffled": lambda f: f.assign(TI105=np.random.default_rng(0).permutation(f.TI105)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named_once(model, fault):
    result = robpca.check(FAULTS[fault](night()), model=model)
    assert failures(result) == {fault.split()[0]: {"TI105", "TI109"} if fault == "swapped" else {"TI105"}}


def test_other_units_are_sized_and_can_be_ignored_by_column(model):
    frame = night().assign(PI102=night().PI102 / 1000)
    assert "about 0.001 times" in repr(robpca.check(frame, model=model))
    assert robpca.check(frame, Rules(ignore=["rescaled:pi102"]), model=model)
    assert not robpca.check(frame, Rules(ignore=["rescaled:TI101"]), model=model)


def test_a_constant_column_of_the_baseline_must_be_there(model):
    assert failures(robpca.check(night().drop(columns="fixed"), model=model)) == {"gone": {"fixed"}}


def test_a_logger_that_has_frozen_altogether_fails(cli, save, model):
    frame = night()
    frame[:] = frame.iloc[0].to_numpy()
    result = cli("check", save(frame), "--model", model)
    assert (result.exit_code, "frozen: TI101 stays at" in result.stdout) == (1, True)


def test_a_column_outside_the_baseline_can_still_be_stuck(model):
    frame = night().assign(new=night().TI101 + np.random.default_rng(0).normal(size=288))
    frame.iloc[100:200, -1] = frame.iloc[100, -1]
    assert failures(robpca.check(frame, model=model)) == {"findings from error": {"new"}}


def test_exit_status_json_and_junit_of_several_files(cli, save):
    broken = night().assign(**{"<b>&\x01": np.nan})
    good, bad, empty = save(night(), "good.csv"), save(broken, "bad.csv"), save("", "empty.csv")
    assert [cli("check", *files).exit_code for files in ([good], [good, bad], [empty, bad])] == [0, 1, 2]
    assert [one["passed"] for one in cli.json("check", good, bad)["files"]] == [True, False]
    cli("check", good, bad, empty, "--junit", "gate.xml")
    root = ElementTree.parse("gate.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "<b>&" in root.find(".//failure").text
    assert "never overwritten" in cli.refusal("check", good, "--junit", good)


@pytest.mark.parametrize("text", ["", "a,b\n", "a,b\nx,y\nu,v\nr,s\n", "a,b\n1,2\n", "a,b\n" + "1,1\n" * 10])
def test_what_cannot_be_checked_never_passes(cli, save, text):
    assert "table.csv" in cli.refusal("check", save(text))


@pytest.mark.parametrize("rules", [Rules(fail_on="never"), Rules(ignore=FINDING_CODES)])
def test_no_rule_is_no_pass(rules):
    with pytest.raises(ValueError, match="no rule is left"):
        robpca.check(night(), rules)


@pytest.mark.parametrize(
    ("rule", "passing", "failing"),
    [
        ("max_missing", 10 / 480, 9 / 480),
        ("max_bad_cells", 0.02, 1 / 480),
        ("min_rows", 120, 121),
        ("min_rank", 4, 5),
        ("max_angle", 90, 0.001),
        ("max_loading_change", 2, 0.001),
    ],
)
def test_each_limit(rule, passing, failing):
    frame = reactor().frame
    frame.iloc[:100:10, 0] = np.nan
    results = [robpca.check(frame, Rules(fail_on="never", **{rule: limit})) for limit in (passing, failing)]
    assert [list(failures(result)) for result in results] == [[], [rule]]


def test_the_share_of_outlying_rows():
    (outcome,) = robpca.check(plant(rows=500).frame, Rules(fail_on="never", max_outlying_rows=0.05)).rules
    assert (outcome.passed, outcome.value) == (False, pytest.approx(0.08, abs=0.01))


@pytest.mark.parametrize(("name", "table"), [("robpca.toml", ""), ("pyproject.toml", "[tool.robpca]\n")])
def test_rules_are_found_here_and_flags_win(cli, save, name, table):
    source = save(reactor().frame)
    Path(name).write_text(f"{table}min-rows = 500")
    assert [cli("check", source, *flags).exit_code for flags in ([], ["--min-rows", 100])] == [1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_mising = 0.1", "Did you mean 'max_missing'"),
        ("min_rows = 500\n[tool.other]", "no rule 'tool'"),
        ("[tool.other]", "no [tool.robpca]"),
        ("tool = 3", "no [tool.robpca]"),
        ("max_missing = 5", "give 0.05"),
        ("min_rows = 'many'", "Give a number"),
        ("max_angle = nan", "Give a number"),
        ("ignore = ['stuk']", "Did you mean 'stuck'"),
        ("ignore = 'stuck'", "must be a list"),
        ("fail_on = 'fatal'", "fail_on is"),
        ("min_rows =", "not valid TOML"),
    ],
)
def test_bad_rules_are_refused(cli, save, text, message):
    refusal = cli.refusal("check", save(reactor().frame), "--config", save(text, "rules.toml"))
    assert "rules.toml" in refusal
    assert message in refusal
