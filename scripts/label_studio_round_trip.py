"""Take documents through a real Label Studio on loopback, correct them in Chromium, and train on its export.

python scripts/label_studio_round_trip.py PROGRAM [--work FOLDER]

PROGRAM is the `label-studio` command, from an environment of its own. The texts have emoji and Windows line ends.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.dataset as ds
from playwright.sync_api import Page, Route, expect, sync_playwright

from elcore.corpus import read_examples

SAMPLE = Path(__file__).resolve().parents[1] / "jobs/sample/nl"
MISSED, TYPE, ENTITY = "mokum", "LOC", "amsterdam"
TEXTS = {
    "emoji": f"🎉 👩‍👩‍👧 🇳🇱 Het regende de hele dag in Gent. 😀 En in {MISSED} ook.",
    "lines": f"Kop 😀\r\n\r\nEen lezing over Rembrandt trok veel publiek.\r\nEn in {MISSED} ook.\n",
    "marks": f"  𠮷 Een cafe\u0301 <b>&amp;</b>.  Het regende de hele dag in Leiden. En in {MISSED} ook.",
}
USER, PASSWORD = "editor@example.org", secrets.token_hex(12)
NO_CALLS_HOME = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
WORD_BOX = """(element, word) => {
    const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!nodes.nextNode().data.includes(word));
    const range = new Range(), start = nodes.currentNode.data.indexOf(word);
    range.setStart(nodes.currentNode, start);
    range.setEnd(nodes.currentNode, start + word.length);
    return range.getBoundingClientRect().toJSON();
}"""

Label = tuple[int, int, str, str, str | None]


def yearmark(command: str, **flags: object) -> Any:
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    program = [sys.executable, "-m", "jobs.cli", command, *arguments, "--json"]
    return json.loads(subprocess.run(program, check=True, stdout=subprocess.PIPE).stdout)


def prepare(work: Path) -> None:
    """Write `model`, its `annotations` of the texts, and their `review` folder."""
    yearmark("kb", source=SAMPLE / "kb.jsonl", language="nl", out=work / "kb")
    labelled = {"train": SAMPLE / "train.jsonl", "dev": SAMPLE / "dev.jsonl"}
    yearmark("train", **labelled, language="nl", preset="crf", encoder="none", kb=work / "kb", out=work / "model")
    rows = (json.dumps({"id": id, "date": "2024", "text": text}) for id, text in TEXTS.items())
    (work / "archive.jsonl").write_text("\n".join(rows))
    yearmark("annotate", archive=work / "archive.jsonl", model=work / "model", out=work / "annotations")
    yearmark("export", annotations=work / "annotations", format="label-studio", out=work / "review")


@contextmanager
def server(program: str, folder: Path) -> Iterator[str]:
    """Yield the address of a new Label Studio."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--no-browser", "--internal-host=127.0.0.1", f"--port={port}", f"--data-dir={folder}"]
    account = {"LABEL_STUDIO_USERNAME": USER, "LABEL_STUDIO_PASSWORD": PASSWORD}
    environment = os.environ | NO_CALLS_HOME | account | {"PYTHONPATH": ""}
    with subprocess.Popen([program, "start", *flags], env=environment, stdout=sys.stderr) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "Label Studio did not start"
                time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def signed_in(address: str) -> Iterator[Page]:
    def keep_local(route: Route) -> None:
        """The server would fetch its tips from the internet."""
        is_local = route.request.url.startswith(f"{address}/") and "heidi-tips" not in route.request.url
        route.continue_() if is_local else route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(base_url=address, service_workers="block", viewport={"width": 1500, "height": 800})
        page.set_default_timeout(120_000)
        page.route("**/*", keep_local)
        page.goto("/user/login/")
        page.fill("[name=email]", USER)
        page.fill("[name=password]", PASSWORD)
        with page.expect_navigation(wait_until="commit"):
            page.keyboard.press("Enter")
        yield page


def review(page: Page, folder: Path, found: dict[str, list[Label]]) -> bytes:
    """Import the folder, correct every task, and return the export."""

    def call(path: str, body: Any = None) -> Any:
        return page.request.fetch(path, method="POST" if body else "GET", data=body, fail_on_status_code=True)

    configuration = (folder / "labeling-config.xml").read_text("utf-8")
    project = call("/api/projects", {"title": "Review", "label_config": configuration}).json()["id"]
    call(f"/api/projects/{project}/import", json.loads((folder / "tasks.json").read_bytes()))
    for task in call(f"/api/tasks?project={project}").json()["tasks"]:
        page.goto(f"/projects/{project}/data?task={task['id']}")
        shown = [label[2] for label in found[task["data"]["id"]]]
        expect(page.locator(".htx-highlight")).to_have_text(shown, timeout=120_000)
        add_missed_name(page)
        with page.expect_response(
            lambda response: "/annotations" in response.url and response.request.method == "POST"
        ):
            page.get_by_role("button", name="Submit").first.click()
    return call(f"/api/projects/{project}/export?exportType=JSON").body()


def add_missed_name(page: Page) -> None:
    """Choose the type, drag the mouse over the word, and type its link."""
    page.locator(".lsf-label", has_text=TYPE).click()
    box = page.locator(".lsf-htx-richtext").evaluate(WORD_BOX, MISSED)
    middle = box["top"] + box["height"] / 2
    page.mouse.move(box["left"] + 1, middle)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, middle, steps=3)
    page.mouse.up()
    page.locator(".htx-highlight", has_text=MISSED).click()
    field = page.get_by_placeholder("The entity's id")
    field.fill(ENTITY)
    field.press("Enter")


def annotated(work: Path) -> dict[str, list[Label]]:
    fields = ("start", "end", "text", "type", "entity_id")
    rows = ds.dataset(work / "annotations").to_table().to_pylist()
    return {row["id"]: [tuple(each[name] for name in fields) for each in row["mentions"]] for row in rows}


def check(work: Path) -> None:
    """The export must hold the texts, the model's mentions and the added ones. Then it must teach the missed name."""
    corrected, found = work / "corrected.json", annotated(work)
    examples = read_examples(corrected)
    assert {each.id: each.text for each in examples} == TEXTS
    for example in examples:
        start = example.text.index(MISSED)
        expected = [*found[example.id], (start, start + len(MISSED), MISSED, TYPE, ENTITY)]
        assert len(expected) > 1
        assert [(*each[:4], each.entity_id) for each in example.mentions] == expected, example
    exported = [
        each["value"] for task in json.loads(corrected.read_bytes()) for each in task["annotations"][0]["result"]
    ]
    assert {(each["start"], each["end"]) for each in exported} == {m[:2] for each in examples for m in each.mentions}
    trained = yearmark("train", base=work / "model", train=corrected, out=work / "better")
    assert trained["mentions"] == sum(len(each.mentions) for each in examples)
    scores = [yearmark("evaluate", model=work / model, test=corrected)["tagging"] for model in ("model", "better")]
    assert scores[0]["recall"] < scores[1]["recall"]
    print(f"{trained['mentions']} mentions in {len(examples)} documents came back with their offsets and links.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--work", type=Path, help="Keep the files here.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        prepare(work)
        with server(options.program, Path(scratch, "label-studio")) as address, signed_in(address) as page:
            (work / "corrected.json").write_bytes(review(page, work / "review", annotated(work)))
        check(work)


if __name__ == "__main__":
    main()
