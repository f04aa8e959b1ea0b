"""The examples and the manual's code run, and the manual names what there is."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import robpca
from commands.app import app
from robpca import datasets
from robpca.diagnosis.codes import FINDING_CODES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    "standard_vs_robust": r"standard: \[0\.8.*robust: +\[0\.4.*161 rows",
    "pipeline": r"StandardPCA: R2 0\.[0-7].*RobustPCA: R2 0\.9",
    "nightly_gate": r"passed.*failed.*PI102 is about",
    "stream": r"2016 rows, equal to standard PCA: True",
    "k_per_segment": r"standby: k = [12].*running: k = 3",
}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_example(script, capsys):
    runpy.run_path(script)
    assert re.search(EXAMPLES[script.stem], capsys.readouterr().out, re.DOTALL)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda path: path.stem
)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(ROOT / "examples", "examples")
    datasets.plant().frame.to_csv("plant.csv")
    datasets.plant(faults=False, history=1).frame.to_csv("healthy.csv")
    datasets.plant(rows=288, faults=False, history=2).frame.to_csv("today.csv")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr


def test_the_readme_shows_real_output(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(ROOT)
    shown = re.search(r"```text\n(examples/plant.csv.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    assert cli("diagnose", "examples/plant.csv").stdout.startswith(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("findings", FINDING_CODES),
        ("commands", list(app.commands)),
        ("python", [*robpca.__all__, *robpca.plots.__all__]),
    ],
)
def test_the_manual_names_everything(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        path.parent.relative_to(ROOT).parts
        for top in ("robpca", "commands")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    assert {".".join(parts).replace("commands", "robpca_commands") for parts in found} == set(listed)
