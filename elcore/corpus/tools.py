"""The exports of Label Studio, doccano and Prodigy, turned into a `text` with `spans`."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from elcore.corpus.spans import COUNTINGS
from elcore.errors import InputError
from elcore.formats.records import by_field_key, field_key, no_field

Fields = dict[str, Any]
_SUPERSEDED = "earlier annotations of the same text, skipped"
_ADDRESS = re.compile(r"(/data/|\w+://)\S+\.(txt|html?)(\?\S*)?")


class Tool(NamedTuple):
    name: str
    recognizes: Callable[[Fields], bool]
    as_spans: Callable[[Fields, str | None, Counter[str]], Fields | None]
    """Takes a record, `--label-column` and the notes. Returns None for a record that is no labelled text."""


def latest_annotations(records: list[tuple[int, Fields]], notes: Counter[str]) -> list[tuple[int, Fields]]:
    """Label Studio's minimal export repeats a task for each of its annotations."""
    latest = {}
    for line, record in records:
        is_task = "annotation_id" in record and "id" in record
        latest[("task", str(record["id"])) if is_task else ("line", str(line))] = line, record
    if len(latest) < len(records):
        notes[_SUPERSEDED] += len(records) - len(latest)
    return list(latest.values())


def _objects(value: Any) -> list[Fields]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _is_full_task(record: Fields) -> bool:
    return isinstance(record.get("data"), dict) and not {"annotations", "completions", "predictions"}.isdisjoint(record)


def _from_full_task(task: Fields, wanted: str | None, notes: Counter[str]) -> Fields | None:
    """Predictions are no labels. Of several annotations, the ground truth counts, or else the latest."""
    annotations = _objects(task.get("annotations") or task.get("completions"))
    done = [each for each in annotations if not each.get("was_cancelled")]
    if not done:
        notes["tasks that nobody has labelled, skipped"] += 1
        return None
    if len(done) > 1:
        notes[_SUPERSEDED] += len(done) - 1
    chosen = max(reversed(done), key=lambda each: (bool(each.get("ground_truth")), str(each.get("updated_at", ""))))
    lists: dict[str, list[Fields]] = {}
    results = _objects(chosen.get("result"))
    links = {str(each.get("id")): _link(_value(each)) for each in results if each.get("from_name") == "entity_id"}
    regions = [each for each in results if "start" in _value(each)]
    for region in filter(_has_labels, regions):
        span = _value(region) | links.get(str(region.get("id")), {})
        lists.setdefault(field_key(str(region.get("from_name", "label"))), []).append(span)
    if unlabelled := set(map(_offsets, regions)) - set(map(_offsets, filter(_has_labels, regions))):
        notes["regions without labels, skipped"] += len(unlabelled)
    own_id = {"id": task["id"]} if "id" in task else {}
    return _task(own_id | by_field_key(task["data"]), lists, wanted)


def _link(value: Fields) -> Fields:
    """A region's text area `entity_id` holds its link, as in the interface that `export` writes."""
    typed = value.get("text")
    return {"kb_id": str(typed[-1]).strip()} if isinstance(typed, list) and typed else {}


def _value(result: Fields) -> Fields:
    return result["value"] if isinstance(result.get("value"), dict) else {}


def _has_labels(region: Fields) -> bool:
    """A choice or a comment about a region has its offsets too, but no labels."""
    return any(name.endswith("labels") for name in _value(region))


def _offsets(region: Fields) -> str:
    return f"{_value(region)['start']}-{_value(region).get('end')}"


def _labelled_lists(record: Fields) -> dict[str, list[Fields]]:
    lists = {name: _objects(value) for name, value in record.items()}
    return {name: spans for name, spans in lists.items() if spans and {"start", "labels"} <= spans[0].keys()}


def _is_minimal_task(record: Fields) -> bool:
    has_spans = any(isinstance(value, list) and value for value in record.values())
    return bool(_labelled_lists(record)) or (not has_spans and ("annotator" in record or "annotation_id" in record))


def _from_minimal_task(task: Fields, wanted: str | None, notes: Counter[str]) -> Fields:
    return _task(task, _labelled_lists(task), wanted)


def _task(data: Fields, lists: dict[str, list[Fields]], wanted: str | None) -> Fields:
    """A project names its own fields. The text is the one that the spans fit, and else `text` or the longest."""
    spans = (
        lists.get(field_key(wanted), [])
        if wanted and not wanted.isdecimal()
        else [span for each in lists.values() for span in each]
    )
    texts = {name: value for name, value in data.items() if isinstance(value, str) and not name.endswith("_at")}
    if not texts:
        raise InputError(no_field("text", data))

    def fit(name: str) -> tuple[int, bool, int]:
        return sum(str(span.get("text", "\0")) in texts[name] for span in spans), name == "text", len(texts[name])

    text = texts[max(texts, key=fit)]
    if _ADDRESS.fullmatch(text):
        raise InputError(f"the task holds only the address of its text, {text[:80]}. Put the text in its place")
    about: Fields = {name: data[name] for name in ("id", "date", "collection") if name in data}
    return {**about, "text": text, "spans": spans}


def _is_doccano_review(record: Fields) -> bool:
    """`export` notes how doccano counts in a row's metadata, which doccano gives back."""
    return record.get("offsets") == "utf-16" and isinstance(record.get("text"), str)


def _from_doccano_review(record: Fields, wanted: str | None, notes: Counter[str]) -> Fields:
    """A project with relations exports `entities`, and any other `label`."""
    text, labels = record["text"], record.get("entities") or record.get("label") or []
    spans = []
    for each in labels if isinstance(labels, list) else [labels]:
        match each:
            case [int(start), int(end), kind] | {"start_offset": int(start), "end_offset": int(end), "label": kind}:
                start, end = COUNTINGS["utf-16"].convert(text, start, end)
                spans.append({"start": start, "end": end, "type": kind, "text": text[start:end]})
            case _:
                raise InputError(f"label {each!r:.60} is not [start, end, type]")
    return {name: record[name] for name in ("text_id", "id", "date", "text") if name in record} | {"spans": spans}


def _is_prodigy(record: Fields) -> bool:
    return record.get("answer") in ("accept", "reject", "ignore")


def _from_prodigy(record: Fields, wanted: str | None, notes: Counter[str]) -> Fields | None:
    """A choice among `options` for a single span is its link. Prodigy's recipes call the lack of one `NIL_...`."""
    if record["answer"] != "accept":
        notes[f"rows with the answer {record['answer']}, skipped"] += 1
        return None
    spans = [span for span in _objects(record.get("spans")) if span.get("answer", "accept") == "accept"]
    choices = record.get("accept") if record.get("options") else None
    if isinstance(choices, list) and len(choices) == len(spans) == 1:
        spans = [spans[0] | {"kb_id": "NIL" if str(choices[0]).startswith("NIL") else choices[0]}]
    elif choices:
        notes["choices that belong to no single span, not read as links"] += 1
    return record | {"spans": spans}


TOOLS = (
    Tool("Label Studio", _is_full_task, _from_full_task),
    Tool("Label Studio (minimal)", _is_minimal_task, _from_minimal_task),
    Tool("doccano", _is_doccano_review, _from_doccano_review),
    Tool("Prodigy", _is_prodigy, _from_prodigy),
)
