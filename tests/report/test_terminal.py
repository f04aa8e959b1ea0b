import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from robpca import diagnose
from robpca.wording import percent
from tests.plants import steady


def messy():
    """Twenty columns, of which eight die at different times, and a finding of nearly every other kind."""
    frame = steady(2000, 19)
    for j in range(8):
        frame.iloc[200 * j + 50 : 200 * j + 150, j] = frame.iloc[200 * j + 50, j]
    frame.iloc[[300, 900, 1500], 10] += 30
    frame.iloc[700:705, 11] = -9999
    frame.iloc[::50, 12] = np.nan
    return frame.assign(total=frame["T15"] + frame["T16"]).drop(frame.index[1900:1920])


@pytest.mark.parametrize("width", [80, 120])
def test_twenty_columns_fit_one_screen_and_what_does_not_is_named(cli, save, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    path = save(messy())
    findings = cli.json("diagnose", path)["findings"]
    shown, everything = (cli("diagnose", path.name, *more).stdout for more in ((), ["--all"]))
    assert len(shown.splitlines()) <= 40 < len(everything.splitlines())
    assert shown.splitlines()[2] == "Instruments that need attention  and 2 more with --all"
    assert all(finding["code"] in shown for finding in findings)
    assert all("".join(f["message"].split()) in "".join(everything.split()) for f in findings)
    assert "Meaning" in everything


def test_a_low_terminal_keeps_the_instruments_in_view(cli, save, monkeypatch):
    for name, value in {"COLUMNS": "80", "LINES": "24", "TTY_COMPATIBLE": "1"}.items():
        monkeypatch.setenv(name, value)
    lines = cli("diagnose", save(messy()).name).stdout.splitlines()
    assert len(lines) < 24
    assert "--all also prints the components" in lines[-1]


def test_a_column_needs_attention_if_it_loses_many_more_readings_than_the_others():
    frame, rng = steady(1000), np.random.default_rng(0)
    assert not diagnose(frame.mask(rng.random(frame.shape) < 0.1)).analysis.attention
    frame.iloc[100:400, 3] = np.nan
    (own,) = diagnose(frame).analysis.attention
    assert (own.finding.columns, own.extent) == (("T3",), "2.08 days, 30% of the readings")


@pytest.mark.parametrize("order", [1, -1])
def test_a_sensor_that_is_still_out_is_dated_from_its_last_reading(order):
    frame = steady(1000)
    frame.iloc[[10, 50], 3] = frame.iloc[720:, 3] = np.nan
    (own,) = diagnose(frame[::order]).analysis.attention
    assert own.when == "since 2026-03-06 00:00, and 2 times before"


def test_a_hold_that_may_be_a_rest_is_not_called_dead():
    frame, rng, row = steady(2000), np.random.default_rng(1), np.arange(2000)
    frame["light"] = (400 + 50 * rng.normal(size=2000)) * ((row < 400) | (row >= 1200))
    frame["air"] = np.interp(row, [400, 700, 1200, 1260], [0, -9, -9, 0]) + frame.T1.to_numpy()[::-1]
    states = {own.finding.columns: own.state for own in diagnose(frame).analysis.attention}
    assert states[("light",)] == "dead or at rest"


def test_a_mode_is_told_from_each_of_the_others():
    frame, mode = steady(1800), np.arange(1800) // 50 % 6
    on, hot = mode >= 3, mode == 5
    frame = frame.add(np.outer(on, [30, 30, 0, 0, 0, 0, 0, 0]) + np.outer(hot, [0, 0, 30, 30, 0, 0, 0, 0]))
    _, running, _ = diagnose(frame).modes
    assert {"T0", "T1"} & set(running.columns)
    assert {"T2", "T3"} & set(running.columns)
    assert " in A)" in running.summary
    assert " in C)" in running.summary


def test_the_error_of_a_lone_column_is_no_more_than_all_of_it(cli, save):
    assert re.search(r"\n +1 +0% +100% ", cli("rank", save(steady(300)[["T0"]])).stdout)


def test_the_page_tells_of_the_components_of_the_chosen_method():
    frame = steady(600)
    frame.iloc[100:160] = 0.01 * frame.iloc[100:160]
    result = diagnose(frame, method="standard", n_components=1)
    share = result.components.standard.explained_variance_ratio[0]
    assert share > result.components.robust.explained_variance_ratio[0] + 0.1
    assert f"<p>1 standard component explains {percent(share)} of" in result.to_html()


def test_detectors_are_compared_by_outliers_and_on_request(cli, save):
    path = save(steady(300))
    assert cli.json("diagnose", path)["detectors"] is None
    compared = cli.json("outliers", path)["detectors"]
    assert len(compared["opinions"]) == 4
    assert cli.json("diagnose", path, "--detectors")["detectors"] == compared
    assert "isolation-forest" in cli("outliers", path).stdout
    assert "isolation-forest" in cli("diagnose", path, "--detectors").stdout
    assert "isolation-forest" in diagnose(path, detectors=True).to_html()


def test_diagnose_and_check_need_neither_scikit_learn_nor_a_notebooks_backend(
    cli, save, tmp_path, pytestconfig
):
    path = str(save(messy()))
    cli("fit", save(steady(600, 19), "baseline.csv"), "-o", model := str(tmp_path / "plant.model"))
    runs = [
        ["diagnose", path, "--report", str(tmp_path / "page.html")],
        ["check", path],
        ["check", path, "--model", model],
    ]
    script = (
        "import json, sys; from commands.app import app\n"
        "codes = [app(run, standalone_mode=False) or 0 for run in json.loads(sys.argv[1])]\n"
        "print(codes, 'sklearn' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, json.dumps(runs)],
        capture_output=True,
        text=True,
        cwd=pytestconfig.rootpath,
        env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"},
    )
    assert done.stdout.splitlines()[-1] == "[0, 1, 1] False", done.stderr
