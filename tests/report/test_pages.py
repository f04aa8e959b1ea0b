import base64
import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from robpca import RobustPCA, datasets, diagnose
from robpca.report import diagnosis as page_of
from robpca.report.folder import file_stems
from tests.awkward import awkward_tables
from tests.plants import cycling, steady

NAMES = {"T0": "<script>x</script>", "T5": "温度 `robpca <i>`", "T2": "$a_$", "T3": "=1+1", "T4": "a" * 90}
PHONE, DESKTOP = 360, 1200


def troubled():
    """T2 is 1.5 too high from row 901, T5 is frozen in rows 145-344, and five columns have one spike each."""
    frame = steady(1200)
    frame.iloc[900:, 2] += 1.5
    frame.iloc[144:344, 5] = frame.iloc[144, 5]
    frame.iloc[400:420, 6] = frame.iloc[460:462, 6] = np.nan
    for i, j in enumerate((0, 1, 3, 4, 7)):
        frame.iloc[500 + 60 * i, j] += (20 - i) * frame.iloc[:, j].std()
    return frame


def spectra():
    """Sample S007 has a peak of its own."""
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 650)
    peaks = np.exp(-(((x - np.array([[0.2], [0.5], [0.7], [0.88]])) / 0.12) ** 2))
    amounts = np.c_[rng.normal(2, 0.2, (80, 3)), 3.0 * (np.arange(80) == 7)]
    X = amounts @ peaks + rng.normal(0, 0.002, (80, 650))
    return pd.DataFrame(X, pd.Index([f"S{i:03}" for i in range(80)], name="sample")).add_prefix("nm")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. At the end none may have asked for anything, logged an error or scrolled sideways."""
    path, problems, requests, pages = tmp_path / "page.html", [], [], []

    def open_page(text=None, width=DESKTOP):
        if text is not None:
            path.write_text(text, encoding="utf-8")
        pages.append(page := browser.new_page(viewport={"width": width, "height": 700}))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.close()
    assert not problems
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


@pytest.fixture(scope="module")
def result():
    return diagnose(troubled())


@pytest.fixture(scope="module")
def text(result):
    return result.to_html()


@pytest.mark.parametrize("command", [["diagnose"], ["compare"], ["monitor", "--model", "plant.model"]])
def test_the_page_works_offline_and_on_a_phone(cli, save, tmp_path, visit, command):
    if "--model" in command:
        cli("fit", save(steady(1200).rename(columns=NAMES)), "-o", "plant.model")
    assert cli(*command, save(troubled().rename(columns=NAMES)), "--report", "page.html").exit_code == 0
    page = visit(width=PHONE)
    assert page.evaluate(
        "document.images.length > 3 && [...document.images].every(image => image.naturalWidth > 0)"
    )
    assert page.locator("script").count() == 0
    assert page.locator("figcaption").count() == page.locator("figure").count()
    if command == ["diagnose"]:
        assert all(name in page.inner_text(".columns") for name in NAMES.values())
        assert page.locator(".finding p i:not([class])").count() == 0
        assert str(tmp_path) not in page.content()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_first_screen_says_which_instrument_died_and_when(visit, text, width):
    page = visit(text, width)
    assert (
        page.inner_text(".period") == "2026-03-01 00:00 to 2026-03-09 07:50 (8.33 days, a row every 10 min)"
    )
    dead, off = (" ".join(card.split()) for card in page.locator(".attention li").all_inner_texts())
    assert dead.startswith("T5 dead When 2026-03-02 00:00 to 2026-03-03 09:10 How large held at")
    assert "33.2 h, 17% of the readings What to do Check the transmitter" in dead
    assert re.match(r"T2 offset When since 2026-03-07 06:00 How large off by \+1\.[45]", off)
    assert page.locator(".attention li time").nth(1).bounding_box()["y"] < 600


def test_every_link_leads_to_something_in_view_even_inside_a_fold(visit, text):
    page = visit(text, PHONE)
    assert page.locator(".more .finding").count() == 3
    assert not page.locator(".more .finding").first.is_visible()
    for target in dict.fromkeys(
        page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    ):
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = false)")
        page.locator(f'a[href="{target}"]:visible').first.click()
        assert page.locator(target).is_visible()
        assert -1 <= page.locator(target).bounding_box()["y"] < 700


def test_a_column_links_to_its_findings_and_each_links_back(visit, result, text):
    page = visit(text)
    assert page.locator(".columns tbody tr").count() == page.locator(".columns path.trend").count() == 8
    assert page.inner_text("#c6").split()[:4] == ["T5", "continuous", "error", "100%"]
    for number, finding in enumerate(result.findings, 1):
        for name in finding.columns:
            column = f"#c{result.table.columns.index(name) + 1}"
            assert page.locator(f'{column} a[href="#f{number}"]').count() == 1
            assert page.locator(f'#f{number} a[href="{column}"]').count() == 1
    gaps = page.locator(".finding", has_text="22 blank cells")
    gaps.get_by_text("2 places", exact=True).click()
    assert "2026-03-04 04:40 to 2026-03-04 04:50 (rows 461-462)" in gaps.inner_text()


def test_print_opens_the_folded_findings(visit, text):
    page = visit(text, 700)
    page.emulate_media(media="print")
    assert all(own.evaluate("e => e.checkVisibility()") for own in page.locator(".finding").all())


def extent(path):
    """Of a drawn path, as shares of its drawing: left, right, and the heights of its bottom and top."""
    x, y, width, height = path.evaluate(
        "p => { const b = p.getBBox(); return [b.x, b.y, b.width, b.height] }"
    )
    return np.array([x / 999, (x + width) / 999, 1 - (y + height) / 99, 1 - y / 99])


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_the_whole_table_shows_each_state_where_it_was(visit, order):
    lanes = visit(diagnose(troubled()[::order]).to_html()).locator(".lanes svg")
    truth = {
        (5, "frozen"): (144, 344),
        (2, "drifting"): (900, 1200),
        (6, "gap"): (400, 462),
        (0, "spike"): (500, 501),
    }
    for (lane, state), rows in truth.items():
        np.testing.assert_allclose(1200 * extent(lanes.nth(lane).locator(f".{state}"))[:2], rows, atol=6)
    assert lanes.locator(".frozen, .drifting, .gap").count() == 3


def test_the_band_shows_the_modes_and_scattered_gaps_hide_no_outage(visit):
    frame = cycling(20_000).mask(np.random.default_rng(0).random((20_000, 8)) < 0.01)
    frame.iloc[5000:8000, 2] = np.nan
    page = visit(diagnose(frame, repeats=2).to_html())
    area = "p => [...Array(999).keys()].filter(x => p.isPointInFill(new DOMPoint(x + 0.5, 50))).length / 999"
    assert page.locator(".lanes path.mode1").evaluate(area) == pytest.approx(0.25, abs=0.05)
    (outage,) = page.locator('.lanes path[class="gap"]').all()
    np.testing.assert_allclose(extent(outage)[:2], [0.25, 0.4], atol=0.005)
    assert page.locator(".lanes .gap.faint").count() == 8
    assert page.locator(".described li").count() == 2


def test_chosen_rows_are_drawn_where_they_are_and_keep_their_numbers(cli, save, visit):
    cli("diagnose", save(troubled()), "--from", "2026-03-01 16:40", "--report", "page.html")
    page = visit()
    assert "2026-03-02 00:00 to 2026-03-03 09:10" in page.inner_text(".attention")
    finding = page.locator(".finding", has_text="rows 145-344")
    assert np.ptp(extent(finding.locator("path.faulty"))[2:]) == 0


def test_a_close_up_shows_the_fault_against_what_healthy_neighbours_expect(visit, text):
    page = visit(text)
    chart = page.locator(".finding", has_text="T5 is frozen").locator(".chart")
    left, right, bottom, top = extent(chart.locator("path.faulty"))
    assert (left, right, top - bottom) == pytest.approx((0.25, 0.75, 0), abs=0.01)
    assert np.ptp(extent(chart.locator("path.expected"))[2:]) > 0.5
    assert "03 Mar" in chart.locator(".across").inner_text()
    correlations = steady(1200).corr()["T5"].drop("T5").abs()
    neighbours = [label.split()[0] for label in chart.locator(".label:has(small)").all_inner_texts()]
    assert neighbours[0] == correlations.idxmax()

    panel = page.locator(".finding", has_text="T2 reads").locator(".panel").first
    ticks = panel.locator("span").evaluate_all("all => all.map(t => [parseFloat(t.style.top), +t.innerText])")
    per_unit = np.polyfit(*np.transpose(ticks)[::-1], 1)[0] * 0.99
    measured, expected = (
        np.array(re.findall(r"(\d+) (\d+)", panel.locator(kind).get_attribute("d")), float)[-200:, 1].mean()
        for kind in ("path.measured", "path.expected")
    )
    assert (measured - expected) / per_unit == pytest.approx(1.5, abs=0.25)


def test_spectra_are_drawn_with_an_outlier_beside_the_mean(visit, save):
    page = visit(diagnose(save(spectra())).to_html(), PHONE)
    assert page.inner_text(".period") == "S000 to S079"
    assert page.locator("#spectra + .figures img").count() == 2
    chart = page.locator(".finding", has_text="not belong").locator(".chart")
    assert "S007, less the mean" in chart.inner_text()
    assert "mean of the others" in chart.inner_text()
    assert page.locator(".columns tbody tr").count() == 650
    assert page.locator(".columns tbody tr:visible").count() <= 40
    assert page.locator(".lanes svg").count() < 50


def test_a_wide_table_of_unrelated_sensors_is_not_taken_for_spectra():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 60))
    assert not diagnose(X * 10 ** rng.uniform(-2, 4, 60) + rng.normal(0, 100, 60)).analysis.spectra


def test_a_page_stays_under_three_megabytes_and_says_what_it_leaves_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 2500)) + 0.05 * rng.normal(size=(60, 2500))
    X[rng.integers(60, size=1200), np.arange(1200)] += 30
    result = diagnose(pd.DataFrame(X).add_suffix("温" * 300), repeats=2)
    page = result.to_html()
    assert len(result.findings) > page_of.MOST_FINDINGS
    assert 1e6 < len(page.encode()) < 3e6
    assert re.search(rf"the worst [\d,]+ of {len(result.findings):,} findings", page)
    assert re.search(r"These are [\d,]+ of 2,500 columns", page)
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r' id="(\w+)"', page))


@pytest.mark.filterwarnings("error")
def test_a_notebook_gets_the_same_page_with_names_as_text_and_links_that_stay_in_it(visit):
    result = diagnose(datasets.reactor().frame.rename(columns={"P_out": "压力 <b>"}))
    frame = result._repr_html_()
    assert re.fullmatch(r'<iframe sandbox srcdoc="[^"<>]+" [^<]+</iframe>', frame)
    figures = [base64.b64decode(own).decode() for own in re.findall(r'base64,([^"]+)', html.unescape(frame))]
    assert any("压力 &lt;b&gt;</text>" in figure for figure in figures)
    inner = visit(f'<meta charset="utf-8"><link rel="icon" href="data:,">{frame}').frame_locator("iframe")
    inner.locator('nav a[href="#columns"]').click()
    assert inner.locator("#columns:target").is_visible()


@pytest.mark.parametrize("name", ["one column", "three rows", "huge", "one huge cell"])
def test_awkward_tables_get_a_page(name):
    page = diagnose(awkward_tables()[name]).to_html()
    assert page.count("<figure") >= 9
    assert all(re.fullmatch(r"[\d MHVhz]+", path) for path in re.findall(r' d="([^"]*)"', page))


def test_out_saves_plots_and_the_numbers_behind_them(cli, save, tmp_path):
    frame = datasets.reactor().frame.rename(columns={"T_in": "../T in/out"})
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
    assert {path.stem for path in tmp_path.rglob("column_*")} == {
        f"column_{name}" for name in ("T_in_out", "P_out", "RPM", "pH")
    }
    assert "never overwritten" in cli.refusal("diagnose", "out/scores.csv", "--out", "out")


def test_file_names_are_safe_and_differ_on_any_file_system():
    names = ["a/b", "A\\b", "a_b_2", "..", "\0", "é", "e\u0301", "温" * 200, "温" * 201, "m/s²: x?"]
    stems = file_stems(names)
    assert stems[:7] == ["a_b", "A_b_2", "a_b_2_2", "unnamed", "unnamed_2", "é", "é_2"]
    assert len(set(stems)) == len(names)
    assert all(re.fullmatch(r"\w+", stem) and len(stem.encode()) < 100 for stem in stems)
