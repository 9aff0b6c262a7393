import json
import shutil
from collections import Counter

import lxml.html
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jobs.commands.report.figures import Year, drift_advice
from jobs.storage.publish import publish


@pytest.fixture(scope="module")
def report(annotated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    words = {"word": ["</td><b>", "北京", "fijn"], "count": [3, 9, 5], "n_clusters": [2, 2, 8], "cluster": [1, 1, 7]}
    with publish(folder / "features", "features") as staging:
        pq.write_to_dataset(pa.table(words), f"{staging}/word_clusters")
        phrases = {"phrase": ["den haag"], "count": [3], "cluster": [4], "similarity": [0.5]}
        pq.write_to_dataset(pa.table(phrases), f"{staging}/phrase_clusters")
    annotated.run("report", annotations=annotated.out, features=folder / "features", out=folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def html(report):
    return lxml.html.parse(report).getroot()


def table(html, id):
    return [[cell.text_content().strip() for cell in row] for row in html.xpath(f"//table[@id='{id}']/tbody/tr")]


def mentions(annotated):
    return [{**each, "year": row["year"]} for row in annotated.rows.values() for each in row["mentions"]]


def test_names_are_counted(annotated, html):
    linked = Counter(each["entity_id"] for each in mentions(annotated) if each["entity_id"])
    rows = html.xpath("//table[@id='entities']/tbody/tr")
    assert {row.findtext("td/small").split(" · ")[0]: int(row[2].text) for row in rows} == linked
    assert "Vincent van Gogh" in [row.findtext("td/button") for row in rows]
    missing = Counter(each["text"] for each in mentions(annotated) if not each["entity_id"])
    name, _, count = table(html, "missing")[0]
    assert int(count) == missing[name] == max(missing.values())


def test_drift_per_year(annotated, html):
    rows = [row for row in annotated.rows.values() if row["year"] == 2025]
    found = [each for row in rows for each in row["mentions"]]
    tokens = sum(row["n_tokens"] for row in rows)
    rates = [
        sum(row["n_unknown"] for row in rows) / tokens,
        sum(each["score"] for each in found) / len(found),
        sum(each["entity_id"] is None for each in found) / len(found),
    ]
    *_, last, undated = table(html, "years")
    assert last == ["2025", str(len(rows)), f"{tokens:,}", str(len(found)), *(f"{rate:.1%}" for rate in rates)]
    assert undated[:2] == ["Undated", "1"]


def test_advice_needs_a_clear_change_in_enough_text():
    steady = [Year(year, 10, 50_000, 100, 80, 0.02, 0.95, 0.2) for year in (2001, 2002)]
    assert drift_advice(steady) == []
    assert drift_advice([*steady, Year(2003, 1, 500, 10, 8, 0.06, 0.95, 0.2)]) == []
    (advice,) = drift_advice([*steady, Year(2003, 10, 50_000, 100, 80, 0.06, 0.95, 0.2)])
    assert "6.0% in 2003" in advice
    assert "--extend" in advice


def test_samples_rejects_and_clusters_show_text_as_text(annotated, html):
    articles = {article.findtext("h3/small"): article.find("p") for article in html.iter("article")}
    assert '=SUM(1,"<b>")' in articles
    assert len(articles) == 8
    for id, paragraph in articles.items():
        if id.startswith("nl-"):
            assert paragraph.text_content() == annotated.texts[id]
            assert [mark.text_content() for mark in paragraph] == [
                each["text"] for each in annotated.rows[id]["mentions"]
            ]
    assert html.findtext(".//section[@id='rejects']//code") == '{"body": "<script>window.attacked = 1</script>'
    assert table(html, "words") == [["1", "北京 · </td><b>"]]
    assert table(html, "phrases") == [["4", "den haag"]]
    assert len(html.findall(".//script")) == 3


def test_in_a_browser_without_a_network(annotated, report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.goto(report.as_uri())
        page.fill("input[data-filters=entities]", "van gogh")
        assert page.locator("#entities tbody tr:visible").count() == 1
        page.click("#entities tbody tr:visible")
        assert page.text_content("#chosen") == "Vincent van Gogh"
        by_year = Counter(each["year"] for each in mentions(annotated) if each["entity_id"] == "van-gogh")
        plotted = json.loads(page.evaluate("JSON.stringify(document.getElementById('timeline').data[0].y)"))
        assert plotted == [by_year[year] for year in range(2019, 2026)]
        assert page.locator("#timeline .bars .point").count() == 7
        assert page.evaluate("window.attacked") is None
        assert (requests, errors) == ([report.as_uri()], [])
