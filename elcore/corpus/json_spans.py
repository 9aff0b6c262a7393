"""Labelled JSON and Parquet: CCKS, lists of spans, hyperlinks, tokens with tags, and the exports of labelling tools."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from elcore.corpus import tools
from elcore.corpus.example import Example
from elcore.corpus.options import Corpus, LabelOptions
from elcore.corpus.spans import Draft, Span, with_mentions
from elcore.corpus.tags import TAG, checked, is_chinese, sentence_tokens, tagged_example
from elcore.corpus.tools import Fields
from elcore.errors import InputError
from elcore.formats.files import read_json_lines, read_parquet
from elcore.formats.records import by_field_key, field_key, no_field, without_surrogates
from elcore.mentions import UNTYPED

_TEXTS = ("text", "data", "content")
_LISTS = ("mention_data", "mentions", "spans", "entities", "labels", "label", "links", "annotations")
_TOKENS = ("tokens", "words")
_TAGS = ("ner_tags", "ner", "tags", "labels", "label")
_NIL = (None, "", "NIL")


def read_json_spans(path: str | Path, options: LabelOptions) -> Corpus:
    return _read_records(path, read_json_lines(path, options.encoding), options, "JSON")


def read_parquet_spans(path: str | Path, options: LabelOptions) -> Corpus:
    return _read_records(path, read_parquet(path), options, "Parquet")


def _read_records(path: str | Path, numbered: Iterable[tuple[int, Fields]], options: LabelOptions, kind: str) -> Corpus:
    corpus, formats = Corpus(), Counter[str]()
    drafts: dict[object, Draft] = {}
    records = [(line, by_field_key(record)) for line, record in numbered]
    for line, record in tools.latest_annotations(records, corpus.notes):
        place = f"{path}:{line}"
        try:
            tool = next((tool for tool in tools.TOOLS if tool.recognizes(record)), None)
            plain = tool.as_spans(record, options.label_column, corpus.notes) if tool else record
            if plain is not None:
                is_tagged = tool is None and _tag_list(plain, options) is not None
                draft = (_from_tags if is_tagged else _from_spans)(plain, options, place)
                key = (str(record["_input_hash"]), draft.example.text) if "_input_hash" in record else line
                drafts[key] = _merged(drafts[key], draft, corpus.notes) if key in drafts else draft
                formats[tool.name if tool else "tokens with tags" if is_tagged else "spans"] += 1
        except InputError as error:
            raise InputError(str(error) if str(error).startswith(place) else f"{place}: {error}.") from None
    corpus.format = f"{kind}, " + " and ".join(formats)
    corpus.examples = with_mentions(list(drafts.values()), options.offsets, corpus.notes)
    return corpus


def _merged(earlier: Draft, later: Draft, notes: Counter[str]) -> Draft:
    """Prodigy may ask about each span of a text in a row of its own. Of spans that overlap, the later one counts."""
    notes["rows about the same text, merged"] += 1
    kept = [old for old in earlier.spans if not any(old.start < new.end and new.start < old.end for new in later.spans)]
    example = later.example._replace(linked=earlier.example.linked or later.example.linked)
    return later._replace(example=example, spans=kept + later.spans)


def _example(record: Fields, text: str, linked: bool, place: str) -> Example:
    id = record.get("text_id", record.get("id", place.rpartition(":")[2]))
    date, collection = (str(record[name]) if record.get(name) else None for name in ("date", "collection"))
    return Example(str(id), without_surrogates(text), [], date, linked, collection)


def _tag_list(record: Fields, options: LabelOptions) -> list[Any] | None:
    if any(isinstance(record.get(name), list) for name in _TOKENS):
        lists = (record.get(name) for name in (field_key(options.label_column or ""), *_TAGS))
        return next((tags for tags in lists if isinstance(tags, list) and _are_tags(tags, record)), None)
    return None


def _are_tags(values: list[Any], record: Fields) -> bool:
    return all(isinstance(each, str | int) for each in values) and bool(values or "text" not in record)


def _from_tags(record: Fields, options: LabelOptions, place: str) -> Draft:
    words = [str(word) for word in next(record[name] for name in _TOKENS if isinstance(record.get(name), list))]
    tags = [checked(_tag_name(tag, options.tag_names), place) for tag in _tag_list(record, options) or []]
    if len(words) != len(tags):
        raise InputError(f"{len(words)} tokens, but {len(tags)} tags")
    own_text = record["text"] if isinstance(record.get("text"), str) else None
    tokens = sentence_tokens([word or " " for word in words], tags, is_chinese(words), own_text)
    tagged = tagged_example("", tokens) if tokens else Example("", "", [])
    example = _example(record, tagged.text, False, place)
    spans = [
        Span(each.start, each.end, each.type, None, example.text[each.start : each.end]) for each in tagged.mentions
    ]
    return Draft(example, spans, place)


def _tag_name(tag: str | int, names: tuple[str, ...]) -> str:
    if isinstance(tag, str) and (TAG.fullmatch(tag) or not tag.isdecimal()):
        return tag
    if not 0 <= int(tag) < len(names):
        raise InputError(f"the tag {tag} is a number. Name all tags in their order, as in --tag-names O B-PER I-PER")
    return names[int(tag)]


def _from_spans(record: Fields, options: LabelOptions, place: str) -> Draft:
    text = next((record[name] for name in _TEXTS if isinstance(record.get(name), str)), None)
    if text is None:
        raise InputError(no_field("text", record))
    names = [name for name in (field_key(options.label_column or ""), *_LISTS) if name in record]
    names = [name for name in names if isinstance(record[name] or [], list)]
    if not names:
        raise InputError(f"no list of mentions; expected one of {', '.join(_LISTS)}")
    # doccano may write a document's categories, or an empty list, beside its spans.
    filled = [name for name in names if record[name] and not isinstance(record[name][0], str)]
    name = next((name for name in filled if name != "links" or name == names[0]), names[0])
    spans = [_as_fields(span, name) for span in record[name] or []]
    # An export of a model without a KB has a null `entity_id` everywhere, which is no NIL label.
    linked = name == "links" or any(span.get("kb_id") or span.get("entity_id") for span in spans)
    return Draft(_example(record, text, linked, place), list(map(_span, spans)), place)


def _as_fields(span: Any, list_name: str) -> Fields:
    if isinstance(span, list) and len(span) == 3:
        return dict(zip(("start", "end", "entity_id" if list_name == "links" else "type"), span, strict=True))
    if not isinstance(span, dict):
        raise InputError(f"mention {span!r:.60} is neither an object nor [start, end, type]")
    return by_field_key(span)


def _span(span: Fields) -> Span:
    spelled = span.get("mention", span.get("text"))
    try:
        start = _whole(next(span[name] for name in ("offset", "start", "start_offset") if name in span))
        end = next((_whole(span[name]) for name in ("end", "end_offset") if name in span), None)
        end = start + len(span["mention"]) if end is None else end
    except (StopIteration, KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"mention {span!r:.100} needs whole numbers in start and end, or mention and offset") from None
    entity = span.get("kb_id", span.get("entity_id"))
    kinds = (span.get(name) for name in ("type", "label", "labels", "tag", "entity_group", "entity_type"))
    kind = next((kind for kind in kinds if kind not in (None, "", [])), UNTYPED)
    kind = kind[0] if isinstance(kind, list) else kind
    spelled = None if spelled is None else without_surrogates(str(spelled))
    return Span(start, end, str(kind).strip(), None if entity in _NIL else str(entity), spelled)


def _whole(value: Any) -> int:
    if not float(value).is_integer():
        raise ValueError(value)
    return int(float(value))
