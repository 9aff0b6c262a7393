"""The report, in a real browser that has no network."""

import csv
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jobs.commands.report.drift import Year, judge
from jobs.storage.publish import publish


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "features"
    words = {"word": ["</td><b>", "北京", "fijn"], "count": [3, 9, 5], "n_clusters": [2, 2, 8], "cluster": [1, 1, 7]}
    with publish(folder, "features") as staging:
        pq.write_to_dataset(pa.table(words), f"{staging}/word_clusters")
        phrases = {"phrase": ["den haag", "rode duivels"], "count": [3, 2], "cluster": [4, 5], "similarity": [0.5, 1]}
        pq.write_to_dataset(pa.table(phrases), f"{staging}/phrase_clusters")
    return folder


@pytest.fixture(scope="module")
def reports(annotated, two_years, without_kb, features):
    kinds = {
        "full": {"annotations": annotated.out, "features": features},
        "undated": {"annotations": annotated.out, "years": "undated"},
        "hard": {"annotations": annotated.out, "years": "2025"},
        "drifting": {"annotations": two_years.out},
        "without_kb": {"annotations": without_kb.out},
    }
    paths = {kind: features.with_name(f"{kind}.html") for kind in kinds}
    for kind, flags in kinds.items():
        annotated.run("report", out=paths[kind], **flags)
    return paths


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, reports):
    """Opens a report. No test may cause an error, a request or the running of archive text."""
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(10_000)
    page.on("request", lambda request: None if request.url.startswith("file:") else faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)

    def visit(kind, address=""):
        page.goto(reports[kind].as_uri() + address)
        return page

    yield visit
    assert (faults, page.evaluate("window.attacked"), page.locator("img").count()) == ([], None, 0)
    page.close()


def table(page, id):
    rows = page.locator(f"#{id} tbody tr:visible")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def listed(page):
    return page.locator("#name-list tbody tr:visible a").all_text_contents()


def mentions(archive):
    return [each | {"year": row["year"], "id": row["id"]} for row in archive.rows.values() for each in row["mentions"]]


def test_the_page_names_its_archive_and_counts_every_entity(annotated, visit):
    page = visit("full", "#show=linked")
    assert page.text_content("h1 span") == annotated.archive.name
    assert page.locator("header time").count() == 2
    keys = page.locator("#name-list tbody tr:visible").evaluate_all("rows => rows.map(row => row.dataset.key)")
    counts = dict(zip(keys, (int(row[2]) for row in table(page, "name-list")), strict=True))
    assert counts == Counter(f"entity:{each['entity_id']}" for each in mentions(annotated) if each["entity_id"])
    assert ["Amsterdam", "LOC"] in [row[:2] for row in table(page, "name-list")]


def test_one_search_covers_linked_and_unlinked_names(visit):
    page = visit("drifting")
    for query, n_found in {"PARIJS": 1, "anais d’haese": 1, "Anaïs D'Haese": 1, "LOC": 0, "48": 0}.items():
        page.fill("[data-setting=q]", query)
        assert len(listed(page)) == n_found
    page.fill("[data-setting=q]", "it's <b>")
    assert "yearmark search --annotations FOLDER --partial --name='it'\\''s <b>'" in page.inner_text("#names .empty")


def test_a_chosen_name_has_figures_passages_and_companions(annotated, visit):
    page = visit("full")
    page.click("#name-list >> text=Vincent van Gogh")
    own = [each for each in mentions(annotated) if each["entity_id"] == "van-gogh"]
    for year, count, rate in table(page, "timeline"):
        expected = sum(each["year"] == int(year) for each in own)
        tokens = sum(row["n_tokens"] for row in annotated.rows.values() if row["year"] == int(year))
        assert (count, rate) == (str(expected), f"{1e6 * expected / tokens:,.1f}")
    years = set()
    for passage in page.locator("#passages p").all():
        source = passage.locator("small").text_content()
        date, id, scores = source.split(" · ")
        assert passage.text_content().removeprefix(source) in annotated.texts[id]
        assert passage.locator("mark").text_content() in {each["text"] for each in own if each["id"] == id}
        assert (date, "link" in scores) == (annotated.rows[id]["date"], True)
        years.add(date[:4])
    assert len(years) == 3


def test_a_short_archive_has_months_and_a_companion_can_be_chosen(visit):
    page = visit("drifting", "#name=entity:rembrandt")
    assert [row[:2] for row in table(page, "timeline")] == [
        [f"{year}-{month:02}", "1"] for year in (2023, 2024) for month in range(1, 13)
    ]
    page.click("#companions a >> nth=0")
    assert page.text_content("#chosen") == "Leiden"


def test_each_view_has_an_address(visit):
    page = visit("full")
    page.fill("[data-setting=q]", "gogh")
    page.click("#name-list tbody tr:visible")
    page.select_option("[data-setting=measure]", "count")
    page.click("nav >> text=Drift")
    page.reload()
    assert (page.input_value("[data-setting=q]"), listed(page)) == ("gogh", ["Vincent van Gogh"])
    assert (page.text_content("#chosen"), page.input_value("[data-setting=measure]")) == ("Vincent van Gogh", "count")
    for _ in range(3):
        page.go_back()
    page.wait_for_selector("#chosen >> text=All names")
    assert listed(page) == ["Vincent van Gogh"]


def test_samples_are_exact_and_every_name_in_them_can_be_chosen(annotated, visit):
    page = visit("full")
    ids = page.locator("#samples h3 small").all_text_contents()
    assert (len(ids), '=SUM(1,"<b>")' in ids) == (12, True)
    for id, text in zip(ids, page.locator(".sample").all_text_contents(), strict=True):
        assert not id.startswith("nl-") or text == annotated.texts[id]
    chosen = page.locator(".mention").evaluate_all(
        "links => links.map(link => (link.click(), document.getElementById('chosen').textContent))"
    )
    assert len(chosen) > 30
    assert "All names" not in chosen


def test_the_sample_of_a_long_document_is_from_its_middle(visit):
    page = visit("hard")
    assert any(text.startswith("… ") for text in page.locator(".sample").all_text_contents())


def test_the_missing_names_download_as_plain_csv(annotated, visit):
    page = visit("full")
    with page.expect_download() as download:
        page.click("text=names missing from the KB")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    missing = Counter(each["text"] for each in mentions(annotated) if not each["entity_id"])
    assert int(rows[0]["mentions"]) == missing[rows[0]["name"]] == max(missing.values())
    assert sum(int(row["mentions"]) for row in rows) == missing.total()


def test_doubtful_links_come_with_a_rule(annotated, visit):
    scores = {}
    for each in mentions(annotated):
        if each["entity_id"]:
            scores.setdefault((each["text"], each["entity_id"]), []).append(each["link_score"])
    doubtful = [link for link, found in scores.items() if sum(found) / len(found) < 0.9]
    doubtful.sort(key=lambda link: (round(sum(scores[link]) - len(scores[link]), 3), link))
    rules = list(csv.reader(visit("full").locator(".rule").all_text_contents()))
    assert rules == [["unlink", text, "", entity, "", "", "", ""] for text, entity in doubtful[:30]] != []


def test_drift_has_a_verdict_and_its_figures(two_years, visit):
    page = visit("drifting")
    assert "Add the missing names to the KB." in page.inner_text("#verdict.warning")
    rows = [row for row in two_years.rows.values() if row["year"] == 2024]
    found = [each for each in mentions(two_years) if each["year"] == 2024]
    doubt = 1 - sum(each["score"] for each in found) / len(found)
    unlinked = sum(each["entity_id"] is None for each in found) / len(found)
    sizes = [str(len(rows)), f"{sum(row['n_tokens'] for row in rows):,}", str(len(found))]
    assert table(page, "years")[-1] == ["2024", f"{doubt:.1%}", f"{unlinked:.1%}", *sizes]
    assert visit("full").inner_text("#verdict").startswith("Too little text")


def test_advice_needs_a_clear_change_in_enough_text():
    def year(number, tokens, unknown_share):
        return Year(number, 10, tokens, unknown=int(tokens * unknown_share), mentions=100, linked=80, scores=95)

    steady = [year(2001, 50_000, 0.02), year(2002, 50_000, 0.022)]
    assert judge(steady[:1]).kind == "too little text"
    assert judge(steady).kind == judge([*steady, year(2003, 500, 0.06)]).kind == "nothing to do"
    (advice,) = judge([*steady, year(2003, 50_000, 0.06)]).reasons
    assert "6.0% in 2003" in advice
    assert "--extend" in advice


def test_rejects_and_clusters_show_text_as_text(visit):
    page = visit("full")
    assert page.text_content("#rejects code") == '{"body": "<script>window.attacked = 1</script>'
    assert table(page, "words") == [["1", "北京 · </td><b>"]]
    page.fill("[data-setting=phrase]", "Haag")
    assert table(page, "phrases") == [["4", "den haag"]]


def test_undated_documents(visit):
    assert table(visit("full"), "years")[-1][0] == "Undated"
    page = visit("undated", "#name=entity:gent")
    assert "No document has a date." in page.inner_text("#profile")
    assert page.inner_text("#passages").startswith('Undated · =SUM(1,"<b>")')


def test_without_a_kb_nothing_speaks_of_links(without_kb, visit):
    page = visit("without_kb")
    name, count = Counter(each["text"] for each in mentions(without_kb)).most_common(1)[0]
    assert table(page, "name-list")[0][::2] == [name, str(count)]
    assert page.locator("#doubtful, .flag, [data-setting=show]").count() == 0
    assert "Without a link" not in page.inner_text("#years")


def test_the_keyboard_reaches_everything_in_few_stops(visit):
    page = visit("full")
    page.focus("[data-setting=show]")
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#chosen") == listed(page)[1]
    stops = []
    for _ in range(25):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.closest('#name-list, section')?.id"))
    assert [stops.count(part) for part in ("name-list", "doubtful", "samples")] == [0, 1, 1]
    assert "phrase-clusters" in stops


@pytest.mark.parametrize("kind", ["full", "hard", "drifting"])
def test_a_narrow_window_cuts_nothing_off(visit, kind):
    page = visit(kind)
    page.set_viewport_size({"width": 320, "height": 640})
    page.click("#name-list tbody tr >> nth=0")
    assert 0 <= page.locator("#chosen").bounding_box()["y"] < 320
    too_wide = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).map(part => part.innerText)"
    assert page.locator("html, .scroll").evaluate_all(too_wide) == []
    assert page.locator("#years .gauge").first.is_visible()
    assert page.locator("#years tbody th").first.bounding_box()["height"] < 40


def test_printing_shows_the_lists_whole(visit):
    page = visit("full")
    is_cut = "parts => parts.some(part => part.scrollHeight > part.clientHeight + 1)"
    assert page.locator(".scroll").evaluate_all(is_cut)
    page.emulate_media(media="print")
    assert not page.locator(".scroll").evaluate_all(is_cut)


def test_spark_makes_the_same_page_from_remote_annotations(annotated, features, reports, hadoop_root, tmp_path):
    shutil.copytree(annotated.out, tmp_path / "remote")
    annotated.run("report", annotations=f"{hadoop_root}/remote", features=features, out=tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == reports["full"].read_text("utf-8")
