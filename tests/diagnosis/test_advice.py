"""Findings say what is so, and their advice can be followed."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robpca import diagnose
from robpca.diagnosis import checks, reconstruction
from tests.plants import cycling, spiked, steady

NAMED = re.compile(r"`robpca [^`]+`|--[a-z][a-z-]+|(?<!\S)-k\b")
ROWS = 600


def found(source, code, **options):
    return [finding for finding in diagnose(source, **options).findings if finding.code == code]


def changed(rows, columns, value):
    frame = steady(ROWS).round(3).astype(object)
    frame.iloc[rows, columns] = value
    return frame


def distorted():
    frame = steady(ROWS)
    frame.iloc[25:500:40] += 30 * np.tile([1, -1], 4)
    return frame


def tied():
    """Two causes of equal weight, of which one is kept."""
    return steady(150, memory=0)


# The code of a finding, a table that has it, options, and whether to follow the advice makes it go away.
CASES = [
    ("spikes", lambda: spiked(steady(ROWS), 6, size=5)[0], (), True),
    ("out_of_range", lambda: changed(300, 2, 70), ("--tags", "limits.csv"), True),
    ("missing", lambda: changed(slice(50, None, 50), 2, np.nan), (), True),
    ("missing", lambda: changed(slice(100, 300), 2, np.nan), (), True),
    ("non_numeric", lambda: changed(slice(50, None, 50), 2, "Calibrating"), (), True),
    ("censored", lambda: changed(slice(0, 400), 2, "<49"), (), True),
    ("empty_column", lambda: steady(ROWS).assign(T2=np.nan), (), True),
    ("constant_column", lambda: steady(ROWS).assign(T2=1.5), (), True),
    ("modes", lambda: cycling(1000), (), False),
    ("distorted_components", distorted, (), False),
    ("unstable_loadings", tied, ("-k", 1), False),
]
# An option that is named alone is one of `diagnose`.
VALUES = {"--exclude": "T2", "--missing": "Calibrating", "--tags": "sampled.csv"}


@pytest.fixture
def provoke(cli, save):
    save("name,max\nT2,60\n", "limits.csv")
    save("name,kind\nT2,sampled\n", "sampled.csv")

    def advice(code, table, options):
        findings = cli.json("diagnose", table, *options)["findings"]
        return [finding["advice"] for finding in findings if finding["code"] == code]

    return advice


@pytest.mark.parametrize(("code", "make", "options", "cures"), CASES, ids=[case[0] for case in CASES])
def test_every_command_that_advice_names_runs_and_helps(cli, save, provoke, code, make, options, cures):
    table = save(make())
    (named,) = {name for advice in provoke(code, table, options) for name in NAMED.findall(advice)}
    if named in VALUES:
        options = (*options, named, VALUES[named])
    else:
        command = named.strip("`").split()[1:]
        output = ("-o", "clean.csv") if command[0] == "clean" else ()
        result = cli(*command, table, *options, *output)
        assert result.exit_code == 0, result.stderr
        table = output[-1] if output else table
    assert bool(provoke(code, table, options)) != cures


def test_the_count_of_components_that_advice_names_rebuilds_the_table(cli, save):
    table = save(steady(ROWS, memory=0.5))
    (k,) = re.findall(r"Try -k (\d+)", cli.json("diagnose", table, "-k", 1)["reconstruction"]["advice"])
    assert (k, cli.json("diagnose", table, "-k", k)["reconstruction"]["advice"]) == ("2", "")


def test_no_advice_in_the_source_names_a_command_that_is_not_run_here(save, provoke):
    given = [advice for code, make, options, _ in CASES for advice in provoke(code, save(make()), options)]
    paths = [*Path(checks.__file__).parent.glob("*.py"), Path(reconstruction.__file__)]
    texts = {
        node.value
        for path in paths
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and NAMED.search(node.value)
    }
    (other,) = (text for text in texts if not any(text in advice for advice in given))
    assert other.endswith("Try -k ")


def test_the_advice_on_modes_gives_components_for_each(cli, save):
    table = save(cycling(1000))
    (finding,) = found(table, "modes")
    command = NAMED.search(finding.advice)[0].strip("`").split()[1:]
    assert len(cli.json(*command, table)["segments"]["segments"]) == finding.count == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: 49.4 + 4 * (x - 50), "moves about (.+) times as much"),
        (lambda x: 4 * x, "is about (.+) times what"),
    ],
    ids=["spread", "level"],
)
def test_the_gate_does_not_tell_a_ratio_of_spreads_as_one_of_levels(cli, save, change, words):
    cli.json("fit", save(steady(1500, seed=1), "healthy.csv"), "-o", "plant.model")
    frame = steady(ROWS)
    rules = cli.json("check", save(frame.assign(T2=change(frame.T2))), "--model", "plant.model")["rules"]
    (message,) = (rule["message"] for rule in rules if rule["rule"] == "rescaled")
    assert [float(factor) for factor in re.findall(f"T2 {words}", message)] == [pytest.approx(4, rel=0.1)]


def test_a_distortion_that_changes_no_share_of_variance_quotes_none_and_is_no_error():
    frame = steady(ROWS, 20, memory=0)
    frame = 0.2 * frame + frame.T0.to_numpy()[:, None]
    frame.iloc[25:500:40] += 0.9 * np.tile([1, -1], 10)
    (finding,) = found(frame, "distorted_components", n_components=2)
    assert finding.severity == "warning"
    assert "gives PC1" not in finding.message


def test_a_distortion_that_misleads_is_an_error_and_quotes_shares_that_differ():
    (finding,) = found(distorted(), "distorted_components")
    standard, robust = re.search(r"PC1 (\d+)% of the variance, against (\d+)%", finding.message).groups()
    assert finding.severity == "error"
    assert int(standard) > int(robust) + 20


def test_the_spans_that_a_message_leaves_out_are_counted_as_places():
    frame = steady(ROWS)
    for start in range(50, 550, 50):
        frame.iloc[start : start + 2, 2] = -9999
    (finding,) = found(frame, "sentinel")
    assert finding.message.endswith(
        "rows 51-52, 101-102, 151-152 and 7 more places (between 2026-03-01 08:20 and 2026-03-04 11:30)."
    )


def test_a_bad_cell_of_a_spectrum_names_its_sample_and_no_sensor(save):
    rng, waves = np.random.default_rng(0), np.arange(900, 1100, 5)
    peaks = np.exp(-(((waves - np.array([[950], [1000], [1050]])) / 30) ** 2))
    X = rng.uniform(size=(120, 3)) @ peaks + rng.normal(0, 0.002, (120, len(waves)))
    X[94, 20] += 0.5
    names = pd.Index([f"wheat-{i + 300}" for i in range(120)], name="sample")
    (finding,) = found(save(pd.DataFrame(X, names, [f"nm{wave}" for wave in waves])), "spikes")
    assert "row 95 (wheat-394)" in finding.message
    assert "sensor" not in finding.advice


def test_a_bad_cell_of_a_history_points_to_its_sensor():
    (finding,) = found(changed(300, 2, 70).astype(float), "spikes")
    assert "sensor" in finding.advice


@pytest.mark.parametrize("command", ["check", "monitor", "transform -o scores.csv"])
def test_a_second_model_is_refused(cli, save, command):
    table = save(steady(ROWS))
    for name in ("a.model", "b.model"):
        cli.json("fit", table, "-o", name)
    assert "give one model" in cli.refusal(
        *command.split(), table, "--model", "a.model", "--model", "b.model"
    )


def test_a_fault_whose_first_row_has_no_stamp_is_not_dated_by_its_end():
    frame = steady(1000)
    frame.iloc[700:800, 2] = frame.iloc[700, 2]
    frame.index = frame.index.where(np.arange(1000) != 700)
    (message,) = [finding.message for finding in diagnose(frame).findings if finding.code == "stuck"]
    assert "rows 701-800 (unknown to 2026-03-06 13:10)" in message


def test_components_of_equal_variance_are_not_said_to_move():
    """With limits so wide, only the tie makes PC1 unstable."""
    design = np.array([[a, a, b, b] for a in (-1.0, 1.0) for b in (-1.0, 1.0)])
    X = np.tile(design, (500, 1)) + np.random.default_rng(0).normal(0, 0.01, (2000, 4))
    (finding,) = found(X, "unstable_loadings", n_components=1, noise_limit=2, resampling_limit=2)
    assert finding.message == "PC1 and PC2 have nearly equal variance, so any mix of them fits as well."


def test_the_channels_of_a_smooth_spectrum_are_not_called_computed_unless_one_is():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 60)
    X = (2 + rng.normal(0, 0.2, (200, 9))) @ np.exp(-(((x - np.linspace(0, 1, 9)[:, None]) / 0.2) ** 2))
    frame = pd.DataFrame(X.round(4)).add_prefix("nm")
    result = diagnose(frame.assign(copy=frame.nm59))
    assert len(result.rank.relations) > 1
    assert [own.columns for own in result.findings if own.code == "dependent_columns"] == [("nm59", "copy")]
