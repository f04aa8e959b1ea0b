import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.historian import Plant
from robpca import datasets
from tests.awkward import awkward_tables

READERS = ["diagnose", "compare", "rank", "stability", "interpret", "outliers"]
ODD_NAMES = ["<script>x</script>", "[bold]", "$a_$", "=1+1", "温度", ":smile:"]
TOO_LITTLE = {
    "": "empty",
    "a,b,c\n": "no rows",
    "a,b\nx,y\nz,w\nu,v\n": "number",
    "a,b,c\n1,2,3\n": "1 row",
    "a,b\n" + "1,14.62\n" * 50: "no column varies",
}


def test_diagnose_json_has_the_documented_shape(cli, save):
    result = cli.json("diagnose", save(datasets.plant().frame.assign(Site="North")))
    assert (result["schema"], result["verdict"]) == (1, "error")
    table = result["table"]
    assert (table["rows"], table["time_column"], table["missing_cells"]) == (2016, "Time", 8)
    assert table["ignored"] == [{"column": "Site", "reason": "text"}]
    assert set(result["findings"][0]) == {"code", "severity", "columns", "rows", "count", "message", "advice"}
    components = result["components"]
    assert (
        np.shape(components["robust"]["loadings"])
        == (components["count"], len(components["columns"]))
        == (3, 17)
    )
    assert len(result["stability"]["components"]) == len(result["interpretation"]["components"]) == 3


@pytest.mark.parametrize(
    ("command", "section"),
    [
        ("compare", "components"),
        ("rank", "rank"),
        ("stability", "stability"),
        ("interpret", "interpretation"),
    ],
)
def test_a_section_is_the_same_alone_as_in_the_diagnosis(cli, save, command, section):
    path = save(datasets.correlated().frame)
    assert cli.json(command, path, "-k", 2)[section] == cli.json("diagnose", path, "-k", 2)[section]


def test_the_terminal_view_opens_with_the_verdict_and_fits_a_screen(cli, save, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    lines = cli("diagnose", save(Plant(0).faulty()[0]).name).stdout.splitlines()
    assert lines[0] == "table.csv: ERROR (2,880 rows, 22 columns)"
    assert lines[2] == "Instruments that need attention"
    assert [line.split()[1:4] for line in lines[3:5]] == [
        ["dead", "2026-03-08", "02:55"],
        ["drifting", "since", "2026-03-07"],
    ]
    assert "rows 865-1152 (2026-03-04 00:00 to" in lines[7]
    assert len(lines) <= 60


@pytest.mark.parametrize("command", READERS)
def test_a_wide_table_stays_readable_at_80_characters(cli, save, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    frame = datasets.wide().frame.add_prefix("absorbance at wavelength ")
    text = cli(command, save(frame).name).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert len(text.splitlines()) < 100
    assert "…" not in text
    assert "\x1b" not in text


@pytest.mark.parametrize("command", ["compare", "rank", "interpret"])
def test_names_are_shown_as_typed_and_control_codes_are_not_sent(cli, save, command):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(50, 1)) + 0.01 * np.eye(50, 7),
        columns=[*ODD_NAMES, "a\x1b[31m"],
    )
    text = cli(command, save(frame)).stdout
    assert sum(name in text for name in ODD_NAMES) >= (4 if command == "rank" else 6)
    assert "\x1b" not in text


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("text", TOO_LITTLE)
def test_too_little_is_refused_naming_the_file_and_the_cause(cli, save, command, text):
    message = cli.refusal(command, save(text, "bad.csv"))
    assert "bad.csv" in message
    assert TOO_LITTLE[text] in message


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["-k", "0"], "Give a count"),
        (["-k", "three"], "give a count"),
        (["--method", "svd"], "Give one of robust"),
        (["--label", "pH2"], "Did you mean"),
        (["--seed", "-1"], "--seed"),
        (["-k", "2", "--max-error", "1"], "cannot be combined"),
        (["--report", "table.csv"], "never overwritten"),
        (["--tags", "absent.csv"], "no such file"),
    ],
)
def test_a_bad_option_is_refused_with_a_remedy(cli, save, options, remedy):
    assert remedy in cli.refusal(
        "diagnose", save(datasets.reactor().frame.rename(columns={"pH": "pH1"})), *options
    )


@pytest.mark.parametrize(
    "name", ["one column", "three rows", "most rows repeated", "huge", "flags only", "one huge cell"]
)
@pytest.mark.parametrize("command", [*READERS, "decompose --out parts", "compare --method all"])
def test_awkward_tables_get_an_answer_from_every_command(cli, save, command, name):
    result = cli(*command.split(), save(awkward_tables()[name]))
    assert (result.exit_code, "Warning" in result.stderr, " nan" in result.stdout) == (0, False, False)


def test_shared_options_choose_columns_and_scaling(cli, save):
    path = save(datasets.reactor().frame)
    assert cli.json("compare", path, "--exclude", "pH,RPM")["components"]["columns"] == ["T_in", "P_out"]
    unscaled = cli.json("compare", path, "--no-scale", "-k", 0.9)["components"]
    assert (unscaled["count"], unscaled["robust"]["loadings"][0][2] > 0.98) == (1, True)


def test_demo_writes_its_table_and_spares_another_of_that_name(cli, tmp_path):
    demos = cli.json("demo", "all")["demos"]
    assert {path.stem for path in (tmp_path / "robpca-demo").iterdir()} == set(demos) == set(datasets.DEMOS)
    assert "Planted: two pressure" in " ".join(cli("demo", "reactor").stdout.split())
    assert "another table has this name" in cli.refusal("demo", "reactor", "--seed", 1)


def imported_by(*arguments):
    code = (
        "import sys; from commands.app import app; app(sys.argv[1:], "
        "standalone_mode=False); print(*sys.modules)"
    )
    return set(subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True).split())


def test_heavy_libraries_load_only_when_needed(save):
    assert not {"numpy", "pandas", "rich"} & imported_by("--help")
    assert not {"matplotlib", "jinja2", "dask"} & imported_by("diagnose", save(datasets.reactor().frame))


def test_the_library_imports_no_terminal_library():
    code = "import sys, robpca; [getattr(robpca, name) for name in robpca.__all__]; print(*sys.modules)"
    assert not {"click", "rich"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
