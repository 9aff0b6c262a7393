"""The ways in which a name may stand for an entity without being one of its aliases."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.forms import HAN_SUFFIX, Form, Forms, Written, plain
from elcore.linker.wording import Wording, wording_of

WAYS = (
    *("exact", "respelled", "surname_first", "short_first_name", "initials", "surname", "irregular", "acronym"),
    *("shortened", "derived", "abbreviation", "bare_surname", "borrowed", "inflected", "misspelled"),
)
"""Each is a feature. A candidate that matches in several ways has the first of them."""

POSSESSIVE = r"^(.{3,}?)('s|'|s)$"
_WHOLE = {
    Form.NAME: "respelled",
    Form.ALIAS: "respelled",
    Form.SURNAME_FIRST: "surname_first",
    Form.SHORT_FIRST_NAME: "short_first_name",
    Form.INITIALS: "initials",
    Form.SURNAME: "surname",
}
_AS_WRITTEN = _WHOLE | {
    Form.CODE: "respelled",
    Form.BARE_SURNAME: "bare_surname",
    Form.SHORTENED: "shortened",
    Form.ACRONYM: "acronym",
}
_SHORTEST_STEM = 3


class Matches(NamedTuple):
    names: np.ndarray
    entities: np.ndarray
    ways: np.ndarray  # positions in `WAYS`
    possessive: np.ndarray
    forms: np.ndarray


class Variant(NamedTuple):
    keys: Written  # whose `entities` are positions among the names
    ways: Mapping[Form, str]
    possessive: bool = False


def match_variants(forms: Forms, keys: pa.Array, language: str) -> Iterator[Matches]:
    """Yield the entities that alias keys match in any other way than exactly or by a near spelling."""
    for variant in _variants(keys, wording_of(language)):
        if not len(variant.keys.texts):
            continue
        way_of_form = np.full(max(Form) + 1, -1)
        way_of_form[list(variant.ways)] = [WAYS.index(way) for way in variant.ways.values()]
        queries, entities, found = forms.find(variant.keys.texts)
        kept = way_of_form[found] >= 0
        names, found = variant.keys.entities[queries[kept]], found[kept]
        yield Matches(names, entities[kept], way_of_form[found], np.full(len(names), variant.possessive), found)


def first_name_odds(forms: Forms, keys: pa.Array) -> np.ndarray:
    """Return how many of the KB's people have each key as their first name, for each who has it as a surname."""
    queries, _, found = forms.find(plain(keys))
    first, last = (np.bincount(queries[found == form], minlength=len(keys)) for form in (Form.FIRST_NAME, Form.SURNAME))
    return first / last.clip(min=1)


def _of_aliases(way: str) -> dict[Form, str]:
    return {Form.NAME: way, Form.ALIAS: way}


def _variants(keys: pa.Array, wording: Wording) -> Iterator[Variant]:
    everyone = np.arange(len(keys))
    names, owners = Written(plain(keys), everyone), Written(keys, everyone).rewritten(POSSESSIVE, r"\1")
    yield Variant(names, _AS_WRITTEN | ({Form.ABBREVIATION: "abbreviation"} if wording.clips_places else {}))
    yield Variant(owners._replace(texts=plain(owners.texts)), _WHOLE, possessive=True)
    yield Variant(names.rewritten(r"^(\S)( \S)+ ", r"\1 "), {Form.INITIALS: "initials"})
    yield Variant(names.rewritten(r"^(the|de|het) ", ""), _of_aliases("shortened"))
    yield Variant(names.rewritten(rf"^(\p{{Han}}{{2,}}?)({HAN_SUFFIX})$", r"\1"), _of_aliases("shortened"))
    yield Variant(names.rewritten(r"^(.{3,}).$", r"\1"), _of_aliases("inflected"))
    yield Variant(names.rewritten(r"^(.{4,})..$", r"\1"), _of_aliases("inflected"))

    short_words = names.matching(r"^\S{1,3} | \S{1,3}$")
    for short, full in wording.abbreviations:
        yield Variant(short_words.rewritten(rf"^{short}( )|( ){short}$", rf"\2{full}\1"), _of_aliases("respelled"))

    irregular = names.matching(f"^({'|'.join(pattern for pattern, _ in wording.irregular)})$")
    if len(irregular.texts):
        ways = {Form.SHORTENED: "irregular", **_of_aliases("irregular")}
        for pattern, name in wording.irregular:
            yield Variant(irregular.rewritten(f"^({pattern})$", name), ways)
    regular = names.where(~np.isin(everyone, irregular.entities))
    yield Variant(regular.where(pc.utf8_length(regular.texts).to_numpy() > _SHORTEST_STEM), {Form.STEM: "derived"})
    lengths = pc.utf8_length(regular.texts).to_numpy()
    for ending in wording.endings:
        ends_so = pc.ends_with(regular.texts, ending).to_numpy(zero_copy_only=False)
        found = regular.where(ends_so & (lengths >= _SHORTEST_STEM + len(ending)))
        stems = found._replace(texts=pc.utf8_slice_codeunits(found.texts, 0, -len(ending)))
        yield Variant(stems, {Form.STEM: "derived", **_of_aliases("inflected")})
