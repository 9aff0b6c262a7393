"""Names support each other: within a document, and through what a collection, a year and the archive are about.

An entity's chance is its share of the KB, mixed with its share of each scope's topics. A scope's lift is how many
times likelier the second is than the first. A name never supports itself.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, row_sums, rows_of
from elcore.jit import kernel
from elcore.kb import KnowledgeBase
from elcore.kb.kinds import KNOWN, PERSON, PLACE
from elcore.kb.meanings import NIL_KEY, NO_SCOPE, WHOLE_ARCHIVE, Count
from elcore.linker.choices import NIL, Choices
from elcore.linker.mentions import NO_YEAR, Mentions
from elcore.text.hashing import combine

# Each scope's part in the mixture, against 1 for the KB's own shares.
PARTS = {"archive": 0.5, "year": 2.0, "collection": 4.0, "document": 6.0}
DOUBTS = {"archive": 20.0, "year": 20.0, "collection": 3.0, "document": 1.0}  # In names, for a scope that has few.
ROUNDS = 2
SMALLEST_SHARE = 1e-6
_SUPPORTS_FROM, _SUPPORTS_FULLY = 0.2, 0.7  # A name's chance of being in the KB at all.
_FEW_DOCUMENTS = 5.0
_FAMOUS_FROM, _MOST_FAME = -2.5, 2.5  # In prominence.
_LONG_NAME = 12  # In bytes. A shorter name is more often shared by chance.
_BROAD_LIFT = 2.0  # In log odds. More than this mostly comes from other names of the entity itself.
_EXCESS = 50.0  # How many times more often than expected a name may occur before that tells against an entity.


class Mixture(NamedTuple):
    """For each row: the sum of the parts times their lifts, and the sum of the parts."""

    lifts: np.ndarray
    parts: np.ndarray

    def joined(self, scope: str, lift: np.ndarray, n_names: np.ndarray) -> "Mixture":
        """Add a scope in which `n_names` other names have lifts that sum to `lift`."""
        weight = PARTS[scope] / (n_names + DOUBTS[scope])
        return Mixture(self.lifts + weight * lift, self.parts + weight * n_names)

    @property
    def log_lift(self) -> np.ndarray:
        return np.log(self.lifts / self.parts)


class Usage(NamedTuple):
    """For each row, in one scope of the archive. The counts are of documents."""

    lift: np.ndarray
    n_other_names: np.ndarray
    n_name: np.ndarray
    n_meaning: np.ndarray


def add_support(kb: KnowledgeBase, batch: Mentions, choices: Choices, weights: np.ndarray) -> None:
    """Fill in the features that other names give. The groups are whole documents', with those of one name together."""
    mixture = Mixture(*np.ones((2, len(choices.entities))))
    if len(kb.priors):
        mixture = _add_archive(kb, batch, choices, mixture)
    mentions, is_entity = choices.mentions, choices.entities != NIL
    starts_name = np.diff(combine(0, batch.documents[mentions], batch.name_hashes[mentions]), prepend=0) != 0
    name_offsets = np.r_[choices.offsets[:-1][starts_name], len(is_entity)]
    documents = batch.documents[mentions[starts_name]]
    document_offsets = np.flatnonzero(np.diff(documents, prepend=-1, append=-1))
    # A name counts once however many types it has, and a person's short form leaves the word to the full one.
    name_of_group = np.cumsum(starts_name) - 1
    votes = ((batch.fuller < 0) | (batch.kinds != PERSON))[mentions] / np.bincount(name_of_group)[name_of_group]

    choices.feature("beside")[:] = _is_named_beside(kb, batch, choices)
    profiles = kb.profiles
    _add_outsiders(kb, batch, choices, weights, mixture)
    for _ in range(ROUNDS):
        probabilities = choices.softmax(choices.scores(weights)).astype(np.float64)
        in_kb = 1 - probabilities[choices.offsets[:-1]]
        sureness = np.interp(in_kb, (_SUPPORTS_FROM, _SUPPORTS_FULLY), (0, 1))
        lift, n_names = _document_lifts(
            document_offsets,
            name_offsets,
            choices.entities,
            probabilities * (votes * sureness)[choices.groups] * is_entity,
            profiles.topic_offsets,
            profiles.topics,
            profiles.topic_shares,
            SMALLEST_SHARE,
        )
        in_document = mixture.joined("document", lift, n_names)
        choices.feature("document_topics")[:] = _evidence(kb, batch, choices, in_document.log_lift - mixture.log_lift)
        _add_outsiders(kb, batch, choices, weights, in_document)


def _add_outsiders(kb: KnowledgeBase, batch: Mentions, choices: Choices, weights: np.ndarray, mixture: Mixture) -> None:
    """Fill in how likely the best candidate's namesakes outside the KB are.

    What speaks for its region or party speaks for them too. A small place has more of them than a large one, unless
    its name is so unusual that the KB has it only once.
    """
    leaders = choices.best(np.where(choices.entities == NIL, -np.inf, choices.scores(weights)))
    is_place = kb.profiles["kinds"][choices.entities[leaders]] & KNOWN == PLACE
    is_spelled = choices.feature("exact") + choices.feature("respelled") > 0
    fame = (choices.feature("prominence")[leaders] - _FAMOUS_FROM).clip(0, _MOST_FAME)
    fame *= 1 + choices.feature("one_of_many_aliases")[leaders] / 2  # A famous place has a name in every language.
    obscurity = (-choices.feature("prominence")[leaders]).clip(min=0) * choices.feature("is_name")[leaders]
    name_bytes = pc.binary_length(batch.names.dictionary).to_numpy()[batch.name_rows[choices.mentions]]
    obscurity *= (name_bytes / _LONG_NAME).clip(max=1)
    is_plain = is_place * is_spelled[leaders] * (choices.feature("short_name")[leaders] < 1)
    has_candidates = (choices.entities[leaders] != NIL) & ~batch.is_word[choices.mentions]
    choices.fill(
        choices.offsets[:-1],
        nil_topics=mixture.log_lift[leaders].clip(0, np.where(is_place, np.inf, _BROAD_LIFT)) * has_candidates,
        nil_if_famous=fame * is_plain,
        nil_if_unique=obscurity * is_plain / row_sums(is_spelled, choices.offsets).clip(min=1),
    )


def _evidence(kb: KnowledgeBase, batch: Mentions, choices: Choices, log_lift: np.ndarray) -> np.ndarray:
    """That no other name supports an entity says nothing against it if none can. Common words get no support."""
    is_named = (choices.entities != NIL) & ~batch.is_word[choices.mentions][choices.groups]
    can_be_supported = kb.profiles["shares_topics"][choices.entities] > 0
    return np.where(can_be_supported, log_lift, log_lift.clip(min=0)) * is_named


def _is_named_beside(kb: KnowledgeBase, batch: Mentions, choices: Choices) -> np.ndarray:
    """Mark both candidates where one has the other as a fact and is named right before it, as in "Paris, Texas"."""
    rows = np.flatnonzero(choices.entities != NIL)
    names, entities = batch.document_names[choices.mentions[choices.groups[rows]]], choices.entities[rows]
    before, after = batch.neighbours
    with_neighbour = np.flatnonzero(np.isin(names, before))
    topics, owners = kb.profiles.topics_of(entities[with_neighbour])
    holders = with_neighbour[owners]
    first, stop = before.searchsorted(names[holders]), before.searchsorted(names[holders], side="right")
    pairs = rows_of(offsets_of(stop - first))
    wanted, offered = combine(0, after[ranges(first, stop)], topics[pairs]), combine(0, names, entities)
    found = np.isin(wanted, offered) & (topics != entities[holders])[pairs]
    is_beside = np.zeros(len(choices.entities), np.bool_)
    is_beside[rows[holders[pairs[found]]]] = True
    is_beside[rows[np.isin(offered, wanted[found])]] = True
    return is_beside


def _add_archive(kb: KnowledgeBase, batch: Mentions, choices: Choices, mixture: Mixture) -> Mixture:
    mentions, is_entity = choices.mentions, choices.entities != NIL
    years = batch.years[mentions]
    bearers = kb.forms.count(batch.names.dictionary)[batch.name_rows[mentions]]
    archive = _usage(kb, batch, choices, bearers, np.full(len(mentions), WHOLE_ARCHIVE))
    year = _usage(kb, batch, choices, bearers, kb.priors.year_scopes(np.where(years == NO_YEAR, -NO_YEAR, years)))
    collection = _usage(kb, batch, choices, bearers, batch.collection_scopes[mentions])
    with_archive = mixture.joined("archive", archive.lift, archive.n_other_names)
    general = with_archive.joined("year", year.lift, year.n_other_names)
    mixture = general.joined("collection", collection.lift, collection.n_other_names)

    def meaning(counts: np.ndarray) -> np.ndarray:
        return np.log((counts + 1) / (choices.maxima(counts) + 1))

    shares = kb.profiles["share"][choices.entities]
    expected = archive.n_other_names * shares * mixture.lifts / mixture.parts
    excess = (archive.n_name + _FEW_DOCUMENTS) / (_EXCESS * expected + _FEW_DOCUMENTS)
    is_slip = choices.feature("misspelled") + choices.feature("inflected")
    choices.fill(
        slice(None),
        archive_topics=_evidence(kb, batch, choices, general.log_lift),
        collection_topics=_evidence(kb, batch, choices, mixture.log_lift - general.log_lift),
        usual_meaning=meaning(year.n_meaning + _FEW_DOCUMENTS * archive.n_meaning / (archive.n_name + _FEW_DOCUMENTS)),
        too_frequent=np.log(excess).clip(min=0) * is_entity,
        frequent_spelling=np.log(archive.n_name.clip(min=1)) * is_slip,
    )
    return mixture


def _usage(kb: KnowledgeBase, batch: Mentions, choices: Choices, bearers: np.ndarray, scopes: np.ndarray) -> Usage:
    """Look up each group's name in its scope. Groups with the same candidates in one scope are looked up once."""
    if (scopes == NO_SCOPE).all():
        return Usage(*np.zeros((4, len(choices.entities))))
    count, names = kb.priors.count, batch.name_hashes[choices.mentions]
    alike = combine(0, scopes, batch.shapes[choices.mentions], names)
    _, groups, copies = np.unique(alike, return_index=True, return_inverse=True)
    offsets, entities = offsets_of(np.diff(choices.offsets)[groups]), choices.entities[choices.rows(groups)]
    scopes, names, bearers, owners = scopes[groups], names[groups], bearers[groups], rows_of(offsets)

    candidates = np.flatnonzero(entities != NIL)
    topics, holders = kb.profiles.topics_of(entities[candidates])
    rows = candidates[holders]
    keys = kb.profiles.topic_keys
    support = count(Count.TOPIC, scopes[owners[rows]], keys[topics])
    found = np.flatnonzero(support)
    rows, topics = rows[found], topics[found]
    support = support[found] - count(Count.TOPIC_BY_NAME, scopes[owners[rows]], names[owners[rows]], keys[topics])
    meant = np.where(entities == NIL, NIL_KEY, keys[entities])
    usage = Usage(
        lift=np.bincount(rows, support / kb.profiles.topic_shares[topics].clip(min=SMALLEST_SHARE), len(entities)),
        n_other_names=(count(Count.LINKED, scopes) - count(Count.LINKED_BY_NAME, scopes, names))[owners],
        n_name=count(Count.NAME, scopes, names, bearers)[owners],
        n_meaning=count(Count.MEANING, scopes[owners], names[owners], bearers[owners], meant),
    )
    copied = ranges(offsets[copies], offsets[copies + 1])
    return Usage(*(values.clip(min=0)[copied] for values in usage))


@kernel
def _document_lifts(
    document_offsets: np.ndarray,
    name_offsets: np.ndarray,
    entities: np.ndarray,
    votes: np.ndarray,
    topic_offsets: np.ndarray,
    topics: np.ndarray,
    shares: np.ndarray,
    smallest_share: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each row the lift that the document's other names give, and their number. Both count by `votes`."""
    lifts, n_names = np.zeros(len(entities)), np.zeros(len(entities))
    of_document, of_name = np.zeros(len(shares)), np.zeros(len(shares))
    for document in range(len(document_offsets) - 1):
        first_name, stop_name = document_offsets[document], document_offsets[document + 1]
        whole = name_offsets[first_name], name_offsets[stop_name]
        total = _spread(of_document, whole, entities, votes, topic_offsets, topics)
        for name in range(first_name, stop_name):
            own = name_offsets[name], name_offsets[name + 1]
            n_names[own[0] : own[1]] = max(0.0, total - _spread(of_name, own, entities, votes, topic_offsets, topics))
            for row in range(own[0], own[1]):
                if entities[row] != NIL:
                    for topic in topics[topic_offsets[entities[row]] : topic_offsets[entities[row] + 1]]:
                        of_others = of_document[topic] - of_name[topic]
                        lifts[row] += of_others * (of_others > 0) / max(shares[topic], smallest_share)
            _clear(of_name, own, entities, topic_offsets, topics)
        _clear(of_document, whole, entities, topic_offsets, topics)
    return lifts, n_names


@kernel
def _spread(
    sums: np.ndarray,
    rows: tuple[int, int],
    entities: np.ndarray,
    votes: np.ndarray,
    topic_offsets: np.ndarray,
    topics: np.ndarray,
) -> float:
    """Spread the vote of each row in a range over its entity's topics. Return the votes' total."""
    total = 0.0
    for row in range(rows[0], rows[1]):
        if votes[row] > 0:
            own = topics[topic_offsets[entities[row]] : topic_offsets[entities[row] + 1]]
            total += votes[row]
            for topic in own:
                sums[topic] += votes[row] / len(own)
    return total


@kernel
def _clear(
    sums: np.ndarray, rows: tuple[int, int], entities: np.ndarray, topic_offsets: np.ndarray, topics: np.ndarray
) -> None:
    for row in range(rows[0], rows[1]):
        if entities[row] != NIL:
            for topic in topics[topic_offsets[entities[row]] : topic_offsets[entities[row] + 1]]:
                sums[topic] = 0
