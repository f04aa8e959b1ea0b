"""No command harms an input, replaces a file in silence, leaves half of one, or writes a live formula."""

import csv
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import datasets
from robpca.errors import InputError
from robpca.io.write import protect, write_frames

resource = pytest.importorskip("resource", reason="needs POSIX limits, links and signals")
ROBPCA = str(Path(sys.executable).with_name("robpca"))
WRITERS = [
    "clean in.csv -o {}",
    "clean in.csv -o copy.csv --log {}",
    "fit in.csv -o {}",
    "tags in.csv -o {}",
    "outliers in.csv -o {}",
    "outliers in.csv --cells {}",
    "diagnose in.csv --report {}",
    "compare in.csv --report {}",
    "check in.csv --junit {}",
    "transform in.csv --model model.csv -o {}",
    "monitor in.csv --model model.csv -o {}",
]


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def table(cli, save):
    save("name,unit\npH,-\n", "tags.csv")
    return save(datasets.reactor().frame, "in.csv")


@pytest.mark.parametrize("command", WRITERS)
def test_no_spelling_of_a_path_overwrites_an_input(cli, table, save, command):
    save("a model", "model.csv")
    Path("link.csv").symlink_to("in.csv")
    Path("twin.csv").hardlink_to("in.csv")
    Path("here").symlink_to(".")
    before = contents()
    paths = ["new/../in.csv", "link.csv", "twin.csv", "here/in.csv", "a/b/../../link.csv", table]
    paths += ["new/../model.csv"] * ("model.csv" in command)
    for path in paths:
        assert "never overwritten" in cli.refusal(*command.format(path).split())
    if not command.startswith("transform"):
        assert "never overwritten" in cli.refusal(
            *command.format("x/../tags.csv").split(), "--tags", "tags.csv"
        )
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("check in.csv --junit {}", "robpca.toml"),
        ("check in.csv --config {0} --junit new/../{0}", "rules.toml"),
        ("diagnose in.csv --tags {} --out .", "scores.csv"),
        ("compare in.csv --tags {} --out .", "scree.png"),
        ("decompose in.csv --tags {} --out .", "sparse.csv"),
        ("clean in.csv --tags {} -o copy.csv", "copy.changes.csv"),
    ],
)
def test_rules_and_tags_are_safe_from_outputs_that_nobody_named(cli, table, save, command, name):
    save("min_rows = 1" if name.endswith("toml") else "name,unit\npH,-\n", name)
    before = contents()
    assert "never overwritten" in cli.refusal(*command.format(name).split())
    assert contents() == before


def test_the_library_knows_its_inputs(table, save, tmp_path):
    parts = [table, save(table.read_text(), "scores.csv")]
    before = contents()
    with table.open("rb") as stream, pytest.raises(InputError, match="never overwritten"):
        robpca.clean(stream, table)
    for source in (parts, robpca.read_table(parts)):
        with pytest.raises(InputError, match="never overwritten"):
            robpca.diagnose(source).save(tmp_path)
    assert contents() == before


def test_a_file_behind_standard_input_is_an_input(table, monkeypatch):
    with table.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        with pytest.raises(InputError, match="never overwritten"):
            protect("-", "in.csv")


@pytest.mark.parametrize(
    "command", ["compare in.csv --out . --report loadings.csv", "demo --out . --report plant.csv"]
)
def test_one_output_does_not_replace_another(cli, table, command):
    assert "two outputs have this name" in cli.refusal(*command.split())


@pytest.mark.parametrize("command", WRITERS)
def test_replacing_a_file_is_said_and_keeps_its_permissions(cli, table, command):
    if "model.csv" in command:
        cli("fit", "in.csv", "-o", "model.csv")
    arguments = command.format("mine.csv").split()
    assert "eplaced" not in cli(*arguments).output
    Path("mine.csv").chmod(0o400)
    assert re.search(r"[Rr]eplaced [^\n]*mine\.csv", cli(*arguments).output)
    assert re.search(r"replaced [^\n]*mine\.csv", cli(*arguments, "--json").stderr)
    assert Path("mine.csv").stat().st_mode & 0o777 == 0o400


def test_replacing_a_log_that_nobody_named_is_said(cli, table):
    cli("clean", "in.csv", "-o", "out.xlsx")
    assert "Replaced the earlier out.changes.csv." in cli("clean", "in.csv", "-o", "out.csv").stdout


@pytest.mark.parametrize("name", ["x" * 300 + ".csv", "new/" + "温" * 100 + ".csv", "in.csv/out.csv"])
def test_an_impossible_name_gets_a_plain_message(cli, table, name):
    before = contents()
    assert "it cannot be written" in cli.refusal("outliers", "in.csv", "-o", name)
    assert contents() == before


def test_a_long_name_is_written(cli, table):
    cli("outliers", "in.csv", "-o", name := "温" * 82 + ".csv")
    assert Path(name).read_text().startswith("row,")


def start(*arguments, most_bytes=resource.RLIM_INFINITY):
    def prepare():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    env = os.environ | {"TMPDIR": str(Path("scratch").absolute()), "ROBPCA_DEBUG": ""}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # under the limit, Python would cut its caches, and break later runs
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([ROBPCA, *arguments], env=env, preexec_fn=prepare, text=True, **pipes)


@pytest.mark.parametrize(
    ("command", "most_bytes", "blamed"),
    [
        ("clean in.csv -o new/out.csv", 2000, "out.csv: it"),
        ("clean in.csv -o out.parquet", 2000, "out.parquet: it"),
        ("clean in.csv -o out.xlsx", 2000, "scratch: the temporary folder"),
        ("clean - -o out.csv", 2000, "scratch: the temporary folder"),
        ("fit in.csv -o out.model", 2000, "out.model: it"),
        ("compare in.csv --out new", 5000, ".png: it"),
    ],
)
def test_a_full_disk_gets_one_plain_line_and_leaves_nothing(table, command, most_bytes, blamed):
    Path("scratch").mkdir()
    before = contents()
    process = start(*command.split(), most_bytes=most_bytes)
    [line] = process.communicate(table.read_text() if " - " in command else "")[1].splitlines()
    assert (process.returncode, f"{blamed} cannot be written" in line, contents()) == (2, True, before)


def test_a_full_temporary_folder_is_not_blamed_on_the_input(table, monkeypatch):
    monkeypatch.setattr("robpca.io.store.IN_MEMORY_BYTES", 100)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(InputError, match="temporary folder cannot be written"):
            robpca.read_table(table)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_hang_up_leaves_nothing(cli, save):
    save(np.random.default_rng(0).normal(size=(30_000, 6)), "in.csv")
    Path("scratch").mkdir()
    before = contents()
    process = start("clean", "in.csv", "-o", "out.xlsx")
    while not list(Path("scratch").glob("*/*")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGHUP)
    assert process.communicate()[1] == "robpca: stopped by a kill or a hang-up. No unfinished file is left.\n"
    assert (process.returncode, contents()) == (128 + signal.SIGHUP, before)


def live_cells(path):
    with path.open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    return [cell for cell in cells if re.match(r"\s*[-=+@]", cell) and not re.fullmatch(r"-[\d.e+-]*", cell)]


def test_no_composed_csv_has_a_live_formula_and_names_read_back(cli, tmp_path):
    names = ["=A1+B1", "+dP", "-flow", "@top"]
    frame = datasets.reactor().frame.reset_index(drop=True).set_axis(names, axis=1) - 50
    write_frames("in.xlsx", [frame.assign(sample=[f"=1+{i}" for i in range(len(frame))])])
    for command in [
        "clean in.xlsx -o copy.csv --include all",
        "diagnose in.xlsx --out results",
        "decompose in.xlsx --out parts",
        "tags in.xlsx -o tags.csv",
        "fit in.xlsx -o model",
        "transform copy.csv --model model --reconstruct -o rebuilt.csv",
        "monitor copy.csv --model model -o alarms.csv",
        "demo iris",
    ]:
        assert cli(*command.split()).exit_code == 0
    written = list(tmp_path.rglob("*.csv"))
    assert (len(written), [cell for path in written for cell in live_cells(path)]) == (12, [])
    back = robpca.read_table("copy.csv")
    assert (list(back.columns), back.row_names(np.array([3])), back.values.min() < 0) == (
        names,
        ["=1+3"],
        True,
    )
    pd.read_csv("tags.csv").assign(unit="'=kg").to_csv("tags.csv", index=False)
    tags = cli.json("tags", "in.xlsx", "--tags", "tags.csv")["tags"]
    assert [(tag["name"], tag["unit"]) for tag in tags] == [(name, "=kg") for name in names]
    assert cli("monitor", "-", "--model", "model", input=Path("copy.csv").read_text()).exit_code == 0


def test_numbers_and_dashes_need_no_apostrophe(tmp_path):
    harmless, live = ["-5", "+1.5e-3", "-12%", "-", "a=b", "'tis"], ["-5 kg", "-1+1", "\t=A1", " @x", "'=A1"]
    write_frames(tmp_path / "out.csv", [pd.DataFrame({"text": harmless + live})])
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == harmless + [f"'{cell}" for cell in live]
