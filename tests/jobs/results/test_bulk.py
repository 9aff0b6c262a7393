"""The bulk export, sent night after night to a dictionary, and to OpenSearch where it is installed."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest

from elcore.errors import InputError

LONG_ID = "é" * 300


def requests_in(folder):
    """Yield each action with its id, and with its document if it has one."""
    for path in sorted(folder.glob("*.ndjson")):
        assert path.read_bytes().endswith(b"\n")
        lines = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        for line in lines:
            ((action, target),) = line.items()
            yield action, target["_id"], next(lines) if action == "index" else None


def index_after(*folders):
    index = {}
    for folder in folders:
        for action, id, document in requests_in(folder):
            if action == "index":
                index[id] = document
            else:
                del index[id]
    return index


@pytest.fixture(scope="module")
def nights(annotated, tmp_path_factory):
    """Two nights with their exports: `first`, and then the `changes` and the `whole`."""
    folder = tmp_path_factory.mktemp("bulk")
    out, archive = folder / "annotations", folder / "archive.jsonl"
    texts = {
        (id, "2020-01-02"): f"{id} " + annotated.hard_texts[id] for id in ("emoji", "markup", "nul", "line_breaks")
    }
    texts |= {(str(number), "2020"): f"Het regende {number} dagen in Brugge." for number in range(60)}
    texts |= {("still", "2019-05"): "Een lezing over Rembrandt.", (LONG_ID, "onbekend"): "", ("gone", "2018"): "Weg."}

    def annotate():
        rows = [{"id": id, "date": date, "text": text} for (id, date), text in texts.items()]
        archive.write_text("\n".join(map(json.dumps, rows)))
        annotated.run("annotate", archive=archive, model=annotated.model, out=out, prune=True)

    def export(name, **flags):
        return annotated.run("export", annotations=out, format="bulk", out=folder / name, **flags)

    annotate()
    export("first", with_text=True)
    texts["1", "2020"] = "Het regende de hele dag in Gent."
    texts["3", "2021"] = texts.pop(("3", "2020"))
    del texts["2", "2020"], texts["gone", "2018"]
    annotate()
    changes = export("changes", with_text=True, since=folder / "first")
    export("whole", with_text=True)
    return SimpleNamespace(folder=folder, export=export, changes=changes, texts=texts, rows=annotated.read_rows(out))


def test_a_document_has_its_text_names_and_offsets(nights):
    documents = index_after(nights.folder / "whole").values()
    assert {each["id"]: each["text"] for each in documents} == {id: text for (id, _), text in nights.texts.items()}
    for document in documents:
        assert sorted((*span, name["entity_id"]) for name in document["names"] for span in name["offsets"]) == [
            (each["start"], each["end"], each["entity_id"]) for each in nights.rows[document["id"]]["mentions"]
        ]
    (name,) = index_after(nights.folder / "whole")["2019:still"]["names"]
    assert (name["name"], name["type"]) == ("Rembrandt van Rijn", "PER")
    assert name["score"] == pytest.approx(nights.rows["still"]["mentions"][0]["score"], abs=1e-4)


def test_since_sends_only_the_changes_and_ends_like_a_whole_export(nights):
    first, changes, whole = (nights.folder / name for name in ("first", "changes", "whole"))
    assert sorted(request[:2] for request in requests_in(changes)) == [
        *(("delete", id) for id in ("2018:gone", "2020:2", "2020:3")),
        *(("index", id) for id in ("2020:1", "2021:3")),
    ]
    assert (nights.changes.documents, nights.changes.removed, nights.changes.unchanged) == (2, 3, len(nights.texts) - 2)
    assert index_after(first, changes) == index_after(whole)


def test_an_idle_night_sends_nothing_and_may_replace_the_last_export(nights):
    folder = shutil.copytree(nights.folder / "changes", nights.folder / "idle")
    summary = nights.export("idle", with_text=True, since=folder)
    assert (summary.files, summary.unchanged, list(requests_in(folder))) == (0, len(nights.texts), [])


def test_a_new_name_in_the_kb_resends_its_documents_in_the_chosen_years(annotated, nights, tmp_path):
    (tmp_path / "kb.csv").write_text("id,name\nrembrandt,R. van Rijn\ngent,Gand\n")
    annotated.run("kb", source=tmp_path / "kb.csv", language="nl", out=tmp_path / "kb")
    nights.export("renamed", with_text=True, since=nights.folder / "changes", kb=tmp_path / "kb", years="2019")
    sent = index_after(nights.folder / "renamed")
    assert {id: each["keywords"] for id, each in sent.items()} == {"2019:still": ["R. van Rijn"]}


def test_a_document_whose_text_was_missing_is_sent_the_next_time(nights, tmp_path):
    (tmp_path / "part.jsonl").write_text(json.dumps({"text": nights.texts["1", "2020"]}))
    summary = nights.export("partly", with_text=True, since=nights.folder / "first", archive=tmp_path / "part.jsonl")
    assert (summary.documents, summary.without_text) == (1, 1)
    nights.export("rest", with_text=True, since=nights.folder / "partly")
    assert index_after(nights.folder / "rest").keys() == {"2021:3"}


def test_since_takes_only_an_earlier_export(nights):
    with pytest.raises(InputError, match="--since takes the --out of the last export"):
        nights.export("refused", since="2024-01-01")
    with pytest.raises(InputError, match="is inside"):
        nights.export("annotations/bulk")


@pytest.fixture
def opensearch():
    """A function that sends a request to a new server on loopback."""
    program = shutil.which("opensearch")
    if program is None:
        pytest.skip("OpenSearch is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def send(method, path, body=None):
        headers = {"Content-Type": "application/x-ndjson" if "_bulk" in path else "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", body, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        shipped = (Path(program).resolve().parents[1] / "config" / "jvm.options").read_text()
        Path(home, "jvm.options").write_text(shipped.replace("logs/", f"{home}/") + "\n-XX:TieredStopAtLevel=1\n")
        Path(home, "log4j2.properties").write_text("rootLogger.level = error\n")
        settings = {"network.host": "127.0.0.1", "http.port": port, "discovery.type": "single-node"}
        settings |= {"path.data": f"{home}/data", "path.logs": f"{home}/logs"}
        settings |= {"cluster.routing.allocation.disk.threshold_enabled": False}
        Path(home, "opensearch.yml").write_text(json.dumps(settings))
        user = "nobody" if os.geteuid() == 0 else None  # It does not run as root.
        server = subprocess.Popen([program], env=os.environ | {"OPENSEARCH_PATH_CONF": home}, user=user, cwd=home)
        try:
            wait_until_up(server, send)
            yield send
        finally:
            server.terminate()
            server.wait()


def wait_until_up(server, send):
    for _ in range(180):
        assert server.poll() is None
        try:
            return send("GET", "_cluster/health?wait_for_status=yellow")
        except OSError:
            time.sleep(1)
    pytest.fail("OpenSearch did not start")


def test_a_real_server_ends_with_the_whole_export(nights, opensearch):
    opensearch("PUT", "news", (nights.folder / "first" / "mapping.json").read_bytes())
    for night in ("first", "changes"):
        for path in (nights.folder / night).glob("*.ndjson"):
            assert not opensearch("POST", "news/_bulk?refresh", path.read_bytes())["errors"]

    def find(query):
        hits = opensearch("POST", "news/_search?size=1000", json.dumps({"query": query}).encode())["hits"]["hits"]
        return {hit["_id"]: hit["_source"] for hit in hits}

    assert find({"match_all": {}}) == index_after(nights.folder / "whole")
    person = [{"match": {"names.name": "RÉMBRANDT"}}, {"term": {"names.type": "PER"}}]
    assert find({"nested": {"path": "names", "query": {"bool": {"filter": person}}}}).keys() == {"2019:still"}
    assert find({"range": {"date": {"gte": "2021-01-01"}}}).keys() == {"2021:3"}
