"""Reports as Chromium shows them, from local files."""

import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import sync_playwright

import rso_ray as rso
from rso_problems.function import box

pytestmark = pytest.mark.needs("chromium")

FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"]
MARKUP = '</text></svg></pre></title><b id="leak">$\\frac{&amp;$ 厚さ'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS)]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def show(browser, cli):
    """Opens a folder's report. The page must ask for nothing else, log nothing, and fit the window."""
    page, events = browser.new_page(offline=True, viewport={"width": 1000, "height": 800}), []
    page.set_default_timeout(180_000)
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))

    def open_report(folder):
        ran = cli("report", folder)
        assert (ran.code, ran.out, ran.err) == (0, f"{folder / 'report.html'}\n", "")
        page.goto((folder / "report.html").as_uri())
        assert events.pop(0) == page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 1000
        return page

    yield open_report
    page.close()
    assert events == []


def figures(page):
    return page.eval_on_selector_all("figure:has(svg)", "figures => figures.map(figure => figure.className)")


def beam(x):
    return {"mass": x["x1"] + 2 * x["x2"], "stress": 3 - x["x1"] - x["x2"] ** 2}


def test_a_plain_study_opens_with_the_answer_and_its_runs_sort(show, tmp_path):
    def cost(x):
        return None if x["x3"] > 0.8 else 100 * x["x1"] - 30 + 1e-3 * x["x2"]

    result = rso.minimize(cost, box(4), 25, method="lasso1", baseline=dict.fromkeys(box(4).names, 0.75), out=tmp_path)
    page = show(tmp_path)
    answer = page.inner_text("#answer")
    assert answer.startswith(f"The best design is number {result.best.id}, with y = {result.best.y:.6g}.")
    for words in ("better than the baseline's 45.000", "What matters for y: x1", "model of y is good", "only 1 of"):
        assert words in answer
    assert figures(page) == ["convergence", "importance", "effects", "selection", "fit", "timeline"]

    table = page.locator("#runs ~ div table")
    values = sorted(float(f"{run.y:.6g}") for run in result.runs if run.ok)
    for expected in (values, values[::-1]):
        table.get_by_role("button", name="y").click()
        cells = table.locator("tbody td:nth-child(3)").all_inner_texts()
        assert [float(cell) if cell else None for cell in cells] == expected + [None] * (25 - len(values))


def test_a_constrained_study_never_calls_an_infeasible_run_the_best(show, tmp_path):
    options = {"method": "random", "objective": "mass"}
    result = rso.minimize(beam, box(3), 15, constraints="stress <= 2", out=tmp_path / "met", **options)
    page = show(result.folder)
    assert f"number {result.best.id}," in page.inner_text(".lead")
    assert "constraints" in figures(page)
    result = rso.minimize(beam, box(3), 5, constraints="stress <= 0", out=tmp_path / "unmet", **options)
    page = show(result.folder)
    assert page.inner_text(".lead") == "No design is feasible for stress <= 0."
    assert page.inner_text("#design") == f"Design {result.nearest_miss.id}, the nearest miss: not feasible"


def test_two_objectives_show_their_front(show, tmp_path):
    result = rso.minimize(beam, box(3), 15, method="random", objective=["mass", "stress"], out=tmp_path)
    page = show(tmp_path)
    assert page.locator("figure.pareto + div tbody tr").count() == len(result.pareto) > 1


def test_a_study_that_only_failed_shows_why(show, tmp_path):
    with suppress(rso.RsoError):
        rso.minimize(lambda x: 1 / 0, box(2), 25, out=tmp_path)
    page = show(tmp_path)
    assert page.inner_text(".lead") == "No design has succeeded."
    assert page.inner_text("#failures + h3") == "error: 20 designs"
    assert "ZeroDivisionError" in page.inner_text("pre")


def test_names_and_logs_stay_text(show, tmp_path):
    def solve(x):
        if x["_b"] > 0.8:
            raise ValueError(MARKUP)
        return {MARKUP: x[MARKUP] + (x["c"] == MARKUP)}

    solve.__name__ = f"a{MARKUP}"
    space = [rso.Real(MARKUP, 0, 1), rso.Real("_b", 0, 1), rso.Categorical("c", [MARKUP, None, 2])]
    result = rso.minimize(solve, space, 25, method="random", objective=MARKUP, out=tmp_path)
    page = show(tmp_path)
    assert page.locator("b, #leak").count() == 0
    for place in ("h1", "#answer", "pre", "#runs ~ div thead", "#runs ~ div tbody"):
        assert MARKUP in page.inner_text(place)
    assert "frac{&amp;$ 厚さ" in page.text_content("figure.effects")
    page.set_content(result._repr_html_())
    assert page.locator("b, #leak").count() == 0
    assert page.inner_text("pre") == repr(result)


def test_a_sweep_shows_ranks_figures_and_races(show, tmp_path):
    sweep = rso.sweep(["linketal06sin"], ["random", "lasso1"], repetitions=4, budget=20, out=tmp_path, workers=1)
    page = show(tmp_path)
    assert page.inner_text(".lead") == "lasso1 has the best mean rank, 1.00."
    assert page.locator("#ranks ~ div tbody tr").first.locator("td").all_inner_texts() == ["linketal06sin", "2", "1"]
    assert figures(page) == ["results", "convergence", "selection"]
    assert "● x2" in page.text_content("figure.selection")
    races = page.locator("table").last.locator("tbody tr").all()
    assert [row.locator(".first").count() for row in races] == [len(r.winners) for r in sweep.races("linketal06sin")]


@pytest.mark.slow
def test_500_variables_and_2000_runs_stay_readable(show, tmp_path):
    rso.minimize(lambda x: x["x400"] ** 2 + x["x77"] / 2, box(500), 2000, method="random", out=tmp_path)
    page = show(tmp_path)
    assert "The rest: 498 negligible." in page.inner_text("#answer")
    assert page.locator("#runs ~ div th").all_inner_texts()[3:5] == ["x400", "x77"]
    assert page.locator("#runs ~ div tbody tr").count() == 2000
    assert page.evaluate("document.documentElement.scrollHeight") < 7000
    assert (tmp_path / "report.html").stat().st_size < 4e6
