"""The forms in which people write an entity's names, besides its aliases: a surname, an acronym, a stem."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, rows_of
from elcore.kb.entities import names_and_aliases
from elcore.kb.index import AliasIndex, alias_keys, column
from elcore.kb.kinds import PERSON, PLACE
from elcore.kb.patterns import matches, replaced
from elcore.kb.profiles import Profiles
from elcore.kb.search import hash_ranges
from elcore.kb.statistics import dictionary_of
from elcore.text.hashing import combine, hash_strings

HAN_SUFFIX = (
    "特别行政区|特区|(壮族|回族|维吾尔)?自治[区州县]|地区|省|市|县|区|州|镇|乡|共和国"
    "|(集团|控股)?(股份)?(有限)?(责任)?公司|集团"
)
_LETTERS = {"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "þ": "th", "ð": "d"}  # Which have no accent to drop.
_CODE = r"^(\p{Lu}[.&/-]?){2,5}$"
_PARTICLE = "(?:van|von|de|der|den|du|di|da|del|dos|la|le|el|al|ben|ten|ter|te|het|t|vande|vanden|vander|op|in)"
_FULL_NAME = rf"^(?P<given>\S+(?: \S+)*?) (?P<particles>(?:{_PARTICLE} )*)(?P<last>\S+)$"
_ARTICLE = r"^(the|de|het|der|die|das) "
_STEM_ENDING = r"(land|rijk|reich|i?stan|ie|ia|ium|[aeiouy]|[aeiou][nsl])$"
_COMMON_WORD_FROM = 20  # A word that so many names begin or end with is a kind of thing, like "County".
_WELL_KNOWN = 4000  # How many entities, at most, go by an acronym, an abbreviation or a changed stem.
_SHORT_FIRST_NAME, _ABBREVIATION = range(3, 7), range(2, 6)  # In letters.
_SHORTEST_STEM = 3
_FEW = 3
_LONG_HAN_NAME = 4


class Form(IntEnum):
    NAME = auto()
    ALIAS = auto()
    CODE = auto()  # An alias in capitals, like NYC.
    SURNAME_FIRST = auto()
    SHORT_FIRST_NAME = auto()
    INITIALS = auto()
    SURNAME = auto()
    BARE_SURNAME = auto()  # Without its particles.
    FIRST_NAME = auto()
    SHORTENED = auto()
    ACRONYM = auto()
    ABBREVIATION = auto()
    STEM = auto()


class Written(NamedTuple):
    """Strings, and the entity that each stands for."""

    texts: pa.Array
    entities: np.ndarray

    def where(self, kept: pa.Array | np.ndarray) -> "Written":
        rows = np.flatnonzero(kept)
        return Written(self.texts.take(rows), self.entities[rows])

    def matching(self, pattern: str) -> "Written":
        return self.where(matches(self.texts, pattern))

    def rewritten(self, pattern: str, replacement: str) -> "Written":
        """Return those that the pattern matches, with each match replaced."""
        found = self.matching(pattern)
        return found._replace(texts=replaced(found.texts, pattern, replacement))


class Forms:
    """`table` has `hash, entity, form`, sorted by the hash of a `plain` key. `long_names` have several words."""

    def __init__(self, table: pa.Table, long_names: pa.Table) -> None:
        self.table, self.long_names = table, AliasIndex(long_names)
        self._hashes, self._entities, self._forms = (column(table, name).to_numpy() for name in table.column_names)

    @classmethod
    def build(cls, entities: pa.Table, profiles: Profiles) -> "Forms":
        spellings, bearers = names_and_aliases(entities)
        spellings = spellings.cast(pa.string())
        spelled, keyed = Written(spellings, bearers), Written(alias_keys(spellings), bearers)
        parts = [
            (hash_strings(written.texts), written.entities.astype(np.int32), np.full(len(written.texts), form, np.int8))
            for form, written in _all_forms(spelled, keyed, profiles)
        ]
        hashes, owners, forms = map(np.concatenate, zip(*parts, strict=True))
        _, distinct = np.unique(combine(0, hashes, owners, forms), return_index=True)
        order = distinct[np.argsort(hashes[distinct], kind="stable")]
        table = pa.table({"hash": hashes[order], "entity": owners[order], "form": forms[order]})
        return cls(table, _long_names(keyed, profiles))

    def find(self, keys: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the position in `keys`, the entity and the `Form` of every match of `plain` keys."""
        first, stop = hash_ranges(self._hashes, hash_strings(keys))
        rows = ranges(first, stop)
        return rows_of(offsets_of(stop - first)), self._entities[rows], self._forms[rows]

    def count(self, keys: pa.Array) -> np.ndarray:
        """Return how many matches each alias key has."""
        first, stop = hash_ranges(self._hashes, hash_strings(plain(keys)))
        return stop - first


def plain(keys: pa.Array) -> pa.StringArray:
    """Take the accents and punctuation off alias keys. Single letters close up, so that `u.s.` is `us`."""
    odd = pc.match_substring_regex(keys, "[^a-z0-9 ]")
    changed = replaced(pc.utf8_normalize(keys.filter(odd), "NFKD"), r"[\p{Mn}']", "")
    for letter, usual in _LETTERS.items():
        changed = pc.replace_substring(changed, letter, usual)
    is_ascii = pc.all(pc.string_is_ascii(changed)).as_py()  # Then the class of all letters need not be compiled.
    changed = pc.utf8_trim(replaced(changed, "[^A-Za-z0-9+#]+" if is_ascii else r"[^\pL\pN\pM+#]+", " "), " ")
    initials = matches(changed, r"^[^ 0-9]( [^ 0-9])+$")
    changed = pc.if_else(initials, pc.replace_substring(changed, " ", ""), changed)
    return pc.replace_with_mask(keys, odd, changed)


def _all_forms(spelled: Written, keyed: Written, profiles: Profiles) -> Iterator[tuple[Form, Written]]:
    """The first of the strings are the entities' names, in order; the others are aliases."""
    size, kinds = profiles.table.num_rows, profiles["kinds"][spelled.entities]
    plainly = keyed._replace(texts=plain(keyed.texts))
    is_code = matches(spelled.texts, _CODE)
    is_word = ~is_code & (pc.binary_length(plainly.texts).to_numpy() > 0)
    is_name, is_person = np.arange(len(kinds)) < size, kinds & PERSON != 0
    yield Form.CODE, plainly.where(is_code)
    yield Form.NAME, plainly.where(is_word & is_name)
    yield Form.ALIAS, plainly.where(is_word & ~is_name)
    yield from _person_forms(keyed.where(is_person & is_word))

    well_known = np.zeros(size, np.bool_)
    well_known[np.argsort(-profiles.topic_shares[:size], kind="stable")[:_WELL_KNOWN]] = True
    names = plainly.where(is_name & is_word & ~is_person)
    yield Form.NAME, names.rewritten(_ARTICLE, "")
    yield Form.SHORTENED, plainly.where(~is_person).rewritten(rf"^(\p{{Han}}{{2,}}?)({HAN_SUFFIX})$", r"\1")
    for part in _shortened(names, well_known):
        yield Form.SHORTENED, part
        yield from _stems(part.where(well_known[part.entities] & (profiles["kinds"][part.entities] & PLACE != 0)))

    known = well_known[spelled.entities] & is_word & ~is_person
    is_usual = is_name | (profiles["n_other_aliases"][spelled.entities] <= _FEW)
    may_be_place = (kinds & PLACE != 0) | (is_name & (kinds == 0))
    yield from _acronyms(spelled.where(known & is_usual))
    yield from _stems(plainly.where(known & is_usual & may_be_place))
    for part in _abbreviations(plainly.where(known & is_name & (kinds & PLACE != 0))):
        yield Form.ABBREVIATION, part


def _split_person_names(people: Written) -> Iterator[tuple[np.ndarray, pa.Array, pa.Array, pa.Array]]:
    """Yield entities with their given names, particles and last word, for each way to read their names."""
    ordered = pc.replace_substring_regex(people.texts, r"^([^,]+), ([^,]+)$", r"\2 \1")
    bare = people._replace(texts=pc.replace_substring_regex(ordered, r" \(.*\)$", ""))
    two_part_surname = rf"^(?P<given>\S+) (?P<particles>(?:{_PARTICLE} )*)(?P<last>\S+(?: \S+)+)$"
    for pattern in _FULL_NAME, two_part_surname:
        found = bare.matching(pattern)
        given, particles, last = pc.extract_regex(found.texts, pattern).flatten()
        yield found.entities, given, particles, last


def _person_forms(people: Written) -> Iterator[tuple[Form, Written]]:
    for entities, given, particles, last in _split_person_names(people):
        given, surname = plain(given), plain(_joined(particles, last, separator=""))
        initials = pc.replace_substring_regex(given, r"(\S)\S*", r"\1")
        first_name = pc.replace_substring_regex(given, " .*", "")
        for form, texts in (
            (Form.SURNAME, surname),
            (Form.BARE_SURNAME, plain(last)),
            (Form.FIRST_NAME, first_name),
            (Form.SURNAME_FIRST, _joined(surname, given)),
            (Form.SURNAME_FIRST, plain(_joined(last, given, particles))),
            (Form.INITIALS, _joined(initials, surname)),
            (Form.INITIALS, _joined(pc.replace_substring(initials, " ", ""), surname)),
            (Form.INITIALS, _joined(surname, initials)),
            (Form.INITIALS, _joined(pc.utf8_slice_codeunits(given, 0, 1), surname)),
            (Form.SHORT_FIRST_NAME, _joined(first_name, surname)),
        ):
            yield form, Written(pc.utf8_trim(texts, " "), entities)
        for length in _SHORT_FIRST_NAME:
            short = Written(_joined(pc.utf8_slice_codeunits(first_name, 0, length), surname), entities)
            yield Form.SHORT_FIRST_NAME, short.where(pc.utf8_length(first_name).to_numpy() > length + 1)
    foreign = people.rewritten(r"^\p{Han}.*[·•・]", "")  # In Chinese, a dot parts a foreign name.
    yield Form.SURNAME, foreign._replace(texts=plain(foreign.texts))


def _shortened(names: Written, well_known: np.ndarray) -> Iterator[Written]:
    """Yield names without a first or last word that many names have.

    A well-known entity drops any last word, if what is left begins few names: Saudi, but not United.
    """
    last, first = r"^(?P<rest>.{3,}) (?P<word>\pL\S*)$", r"^(?P<word>\S{5,}) (?:of |de |van )?(?P<rest>.{3,})$"
    for pattern in last, first:
        found = names.matching(pattern)
        parts = pc.extract_regex(found.texts, pattern)
        kept = _frequencies(parts.field("word")) >= _COMMON_WORD_FROM
        if pattern == last:
            kept |= well_known[found.entities] & (_frequencies(parts.field("rest")) <= _FEW)
        yield Written(parts.field("rest"), found.entities).where(kept)
    yield names.where(well_known[names.entities]).rewritten(r"^.* (republic|kingdom|state) of (the )?", "")


def _frequencies(strings: pa.Array) -> np.ndarray:
    distinct = strings.dictionary_encode().indices.to_numpy()
    return np.bincount(distinct)[distinct]


def _stems(names: Written) -> Iterator[tuple[Form, Written]]:
    yield Form.STEM, names
    yield Form.STEM, names.rewritten(rf"^(.{{{_SHORTEST_STEM},}}?){_STEM_ENDING}", r"\1")
    yield Form.STEM, names.rewritten(rf"^(.{{{_SHORTEST_STEM},}})[aeiouy]$", r"\1")


def _acronyms(spelled: Written) -> Iterator[tuple[Form, Written]]:
    long = spelled.matching(r"^\p{Lu}\S* (.* )?\p{Lu}")
    for initial in r"(?:^|[ -])(\p{Lu})|.", r"(?:^|[ -])(\pL)|.":
        letters = pc.replace_substring_regex(long.texts, initial, r"\1")
        yield Form.ACRONYM, long._replace(texts=plain(alias_keys(letters)))


def _abbreviations(names: Written) -> Iterator[Written]:
    """Yield the beginnings of names (Calif.) and their contractions (Ky., Fla., W. Va.)."""
    for length in _ABBREVIATION:
        yield names.rewritten(rf"^([a-z]{{{length}}})[a-z]{{2,}}$", r"\1")
    yield names.rewritten(r"^([a-z])[a-z]{3,}([a-z])$", r"\1\2")
    yield names.rewritten(r"^([a-z]{2})[a-z]{3,}([a-z])$", r"\1\2")
    yield names.rewritten(r"^([a-z])[a-z]* ([a-z])[a-z]{3,}([a-z])$", r"\1 \2\3")


def _long_names(keyed: Written, profiles: Profiles) -> pa.Table:
    """Return `alias, kinds` of the names that a tagger may cut up, also those of people with the surname first."""
    kinds = profiles["kinds"]
    parts = [keyed.matching(rf"^\p{{Latin}}.* |^\p{{Han}}.{{{_LONG_HAN_NAME - 1}}}")]
    for entities, given, particles, last in _split_person_names(keyed.where(kinds[keyed.entities] & PERSON != 0)):
        parts.append(Written(_joined(_joined(particles, last, separator=""), given), entities))
    texts = pa.concat_arrays([part.texts for part in parts])
    index = dictionary_of(texts)
    of_alias = np.zeros(len(index), np.int64)
    np.bitwise_or.at(of_alias, index.find(texts), kinds[np.concatenate([part.entities for part in parts])])
    return index.table.append_column("kinds", pa.array(of_alias))


def _joined(*parts: pa.Array, separator: str = " ") -> pa.Array:
    return pc.binary_join_element_wise(*parts, separator)
