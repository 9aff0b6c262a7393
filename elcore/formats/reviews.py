"""Annotated documents as the work of a labelling tool. Each has `id`, `date`, `text`, `model_id` and `mentions`."""

from collections.abc import Iterable
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

Document = dict[str, Any]

_CONFIGURATION = """<View>
  <Labels name="label" toName="text">
{labels}
  </Labels>
  <Text name="text" value="$text"/>
  <TextArea name="entity_id" toName="text" perRegion="true" editable="true" maxSubmissions="1" rows="1"
            placeholder="The entity's id, or NIL"/>
</View>
"""


def label_studio_configuration(types: Iterable[str]) -> str:
    """Return the labelling interface: a label for each type, and a field for the chosen mention's entity."""
    return _CONFIGURATION.format(labels="\n".join(f"    <Label value={quoteattr(each)}/>" for each in types))


def label_studio_task(document: Document, is_linked: bool) -> dict[str, Any]:
    """Return a task with the mentions as its prediction. Label Studio counts code points, as Python does."""
    results = []
    for number, mention in enumerate(document["mentions"]):
        span = {key: mention[key] for key in ("start", "end", "text")}
        region = {"id": f"m{number}", "to_name": "text"}
        results.append(region | {"from_name": "label", "type": "labels", "value": span | {"labels": [mention["type"]]}})
        if is_linked:
            link = span | {"text": [mention["entity_id"] or "NIL"]}
            results.append(region | {"from_name": "entity_id", "type": "textarea", "value": link})
    return {
        "data": {key: document[key] for key in ("id", "date", "text")},
        "predictions": [{"model_version": document["model_id"], "result": results}],
    }


def doccano_row(document: Document) -> dict[str, Any]:
    """Return a row whose offsets count UTF-16 units, as doccano does.

    doccano shows the other fields as metadata, and exports them again. `offsets` then tells the reader how to count.
    """
    text, mentions = document["text"], document["mentions"]
    widths = 1 + (np.frombuffer(text.encode("utf-32-le"), np.uint32) > 0xFFFF)
    units_before = [0, *np.cumsum(widths).tolist()]
    return {
        "text": text,
        "label": [(units_before[each["start"]], units_before[each["end"]], each["type"]) for each in mentions],
        "offsets": "utf-16",
        "text_id": document["id"],
        "date": document["date"],
        "entity_links": {each["text"]: each["entity_id"] for each in mentions if each["entity_id"]},
    }
