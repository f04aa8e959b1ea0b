import base64
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from robpca import RobustPCA, datasets, diagnose
from tests.awkward import awkward_tables

NAMES = {"TI101": "<script>x</script>", "FI103": "温度", "TI105": "$a_$", "PI110": "=1+1", "LI108": "a" * 90}


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.mark.parametrize("command", [["diagnose"], ["compare"], ["monitor", "--model", "plant.model"]])
def test_the_page_works_offline_and_on_a_phone(cli, save, tmp_path, browser, command):
    cli("fit", save(datasets.plant(faults=False).frame.rename(columns=NAMES)), "-o", "plant.model")
    assert (
        cli(*command, save(datasets.plant().frame.rename(columns=NAMES)), "--report", "page.html").exit_code
        == 0
    )
    path, problems, requests = tmp_path / "page.html", [], []
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert not problems
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(
        "document.images.length > 3 && [...document.images].every(image => image.naturalWidth > 0)"
    )
    assert page.locator("script").count() == 0
    assert page.locator("figcaption").count() == page.locator("img").count()
    assert path.stat().st_size < 3e6
    if command == ["diagnose"]:
        assert all(name in page.inner_text("body") for name in NAMES.values())
        assert str(tmp_path) not in path.read_text()


@pytest.mark.filterwarnings("error")
def test_a_notebook_gets_the_same_page_with_names_as_text_in_its_figures():
    result = diagnose(datasets.reactor().frame.rename(columns={"P_out": "压力 <b>"}))
    figure = base64.b64decode(re.search(r'base64,([^"]+)', result.to_html())[1]).decode()
    assert "压力 &lt;b&gt;</text>" in figure
    assert re.fullmatch(r'<iframe sandbox srcdoc="[^"<>]+" [^<]+</iframe>', result._repr_html_())


@pytest.mark.parametrize("name", ["one column", "three rows", "huge", "one huge cell"])
def test_awkward_tables_get_a_page(name):
    assert diagnose(awkward_tables()[name]).to_html().count("<figure>") >= 9


def test_out_saves_plots_and_the_numbers_behind_them(cli, save, tmp_path):
    frame = datasets.reactor().frame
    assert cli("diagnose", save(frame), "--out", "out", "-k", 2).exit_code == 0
    folder, pca = tmp_path / "out", RobustPCA(2).fit(frame)
    np.testing.assert_allclose(
        pd.read_csv(folder / "scores.csv")[["PC1", "PC2"]], pca.transform(frame), atol=1e-9
    )
    np.testing.assert_allclose(
        pd.read_csv(folder / "loadings.csv").query("method == 'robust'").PC1, pca.components_[0]
    )
    assert {34, 88} <= set(pd.read_csv(folder / "cell_flags.csv").row)
    assert (folder / "biplot.png").read_bytes().startswith(b"\x89PNG")
    assert "never overwritten" in cli.refusal("diagnose", "out/scores.csv", "--out", "out")
