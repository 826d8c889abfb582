import shutil

import pandas as pd
import pytest

from cofactbench_reports import html_report, human_table, rating_pack, read_key, read_ratings, results_table
from report_samples import METRICS, SYSTEMS, records, scores_of

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
MARKUP = "</script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\"> <!-- &amp;"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask for nothing but its own file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page, tmp_path):
    def show(found, **options):
        table = results_table(scores_of(found), METRICS, SYSTEMS, caption=found[0]["system"])
        (tmp_path / "report.html").write_text(
            html_report({"table": table}, found, METRICS, SYSTEMS, **options), "utf-8"
        )
        page.goto((tmp_path / "report.html").as_uri())

    return show


def test_browser_sorts_and_filters_by_any_score(page, show):
    show(records(40))
    expect(page.locator("figure td .best").last).to_have_text("51.25")
    page.select_option("#metric", label="QAGS")
    page.select_option("#system", label="CoFactSum")
    page.select_option("#minus", label="Backbone")
    page.select_option("#order", label="highest first")
    expect(page.locator("#list button").first).to_have_text("e3975.00")
    expect(page.locator(".summary").last).to_contain_text("cofactsum 39")
    page.click("#next")
    expect(page.locator("#heading")).to_have_text("Article e14")
    page.fill("#to", "-20")
    expect(page.locator("#list button span:first-child")).to_have_text(["e1", "e0"])
    page.fill("#search", "absent")
    expect(page.locator("#count")).to_have_text("No example matches.")


def test_browser_marks_evidence_and_the_trace(page, show):
    show(records(2))
    expect(page.locator("#outputs .unsupported")).to_have_text(["Friday"])
    expect(page.locator("#article .evidence")).to_have_text(["Monday"])  # after an emoji, which JavaScript counts twice
    expect(page.locator(".trace .changed s")).to_have_text(["Friday"])
    page.hover(".trace .changed")
    expect(page.locator("#article .masked")).to_have_text(["Ossen", "Monday"])
    expect(page.locator("#key")).to_contain_text("strength 0.90")


def test_browser_keeps_text_as_text_and_shows_any_evidence(page, show):
    odd = {"scores": {MARKUP: 0.5, "none": None}, "evidence": {MARKUP: [1, {MARKUP: float("nan")}, [MARKUP]]}}
    names = dict.fromkeys(("dataset", "id", "system", "document", "reference", "summary"), MARKUP)
    show([records(1)[0] | names | odd], title=MARKUP)
    for place in (".summary", "#article", "h1", "figure td", "#outputs details"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator("#outputs")).to_contain_text("none\u00a0–")
    assert page.title() == MARKUP
    assert page.locator("img").count() == 0


def test_a_full_page_says_which_texts_it_lacks(page, show):
    show(records(40), text_megabytes=0.0015)
    expect(page.locator("body")).to_contain_text("texts of 16 of the 40 examples")
    page.check("#textless")
    page.fill("#search", "e39")
    expect(page.locator("#outputs")).to_contain_text("QAGS\u00a0100.00")


def test_rating_page_keeps_answers_and_saves_them(page, tmp_path):
    found = [record | {"document": MARKUP} for record in records(3)]
    page.goto(rating_pack(found, "backbone", raters=1).write(tmp_path)[1].as_uri())
    for done in (1, 2):
        expect(page.locator("#article")).to_have_text(MARKUP)
        page.check(f"[name=consistency][value={'A' if 'Monday' in page.inner_text('#A') else 'B'}]")
        page.check("[name=informativeness][value=tie]")
        page.reload()
        expect(page.locator("#progress")).to_have_text(f"Pair {done + 1} of 3; {done} answered")
        assert page.locator("input:checked").count() == 0
    with page.expect_download() as download:
        page.click("#save")
    ratings = read_ratings(pd.read_csv(download.value.path()), read_key(tmp_path))
    assert [human_table(ratings, name).records[0]["wins"] for name in ("consistency", "informativeness")] == [2, 0]
