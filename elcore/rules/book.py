"""Applies rules to a batch: first to the tagger's mentions, and after linking to their links."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, row_at, row_sums
from elcore.kb.kinds import PERSON
from elcore.linker.mentions import Mentions
from elcore.rules.file import Rule
from elcore.rules.fired import Fired
from elcore.rules.names import by_name, keys_of
from elcore.text import Spans, Tokenizer, Tokens
from elcore.text.matcher import PhraseMatcher, without_overlaps

NEAR_TOKENS = 30
_NONE = -1
_ISO_DATE = r"^\d{4}(-\d\d){0,2}$"


class RuleBook:
    """`rules` are grouped by name, and of two about one name the lower index wins. `types` extend the tagger's."""

    def __init__(self, rules: Sequence[Rule], tokenizer: Tokenizer, tagger_types: Sequence[str]) -> None:
        groups = list(by_name(rules, tokenizer).values())
        self.rules = [rule for group in groups for rule in group]
        self._names = PhraseMatcher([group[0].name for group in groups], tokenizer)
        self._rules_of_name = offsets_of(list(map(len, groups)))

        known = {kind.casefold(): kind for kind in tagger_types}
        kinds = [known.get(rule.type.casefold(), rule.type) for rule in self.rules]
        self.types = [*tagger_types, *sorted(set(kinds) - {"", *tagger_types})]
        self._label = np.array([self.types.index(kind) if kind else _NONE for kind in kinds], np.int64)
        self._spelled = pa.array(list(map(str, self.rules)), pa.string())
        self._action = np.array([rule.action for rule in self.rules], np.str_)
        self._entity = pa.array([rule.entity_id or None for rule in self.rules], pa.string())
        self._has_entity = self._entity.is_valid().to_numpy(zero_copy_only=False)
        self._days = np.array([rule.days for rule in self.rules], np.int64).reshape(-1, 2)
        self._is_dated = np.array([bool(rule.since or rule.until) for rule in self.rules], np.bool_)
        self._needs_capital = np.array([rule.name != rule.name.lower() for rule in self.rules], np.bool_)

        first_with_key: dict[tuple[str, ...], int] = {(): _NONE}
        near_words = [rule.near for rule in self.rules]
        keys = keys_of(near_words, tokenizer)
        self._near = np.array([first_with_key.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
        self._near_words = PhraseMatcher(near_words, tokenizer)

    def match(self, tokens: Tokens, dates: pa.Array | None) -> Spans:
        """Return each occurrence of a rule's name at which its conditions hold, with the rule as label."""
        names = self._names.find(tokens)
        first, stop = self._rules_of_name[names.label], self._rules_of_name[names.label + 1]
        matches = Spans(np.repeat(names.first, stop - first), np.repeat(names.stop, stop - first), ranges(first, stop))
        matches = matches.select(self._in_time(tokens, matches, dates) & self._is_near(tokens, matches))
        return matches.select(np.argsort(matches.label, kind="stable"))

    def respan(
        self, tokens: Tokens, matches: Spans, spans: Spans, scores: np.ndarray
    ) -> tuple[Spans, np.ndarray, Fired]:
        """Drop the mentions to ignore, add those to tag, and set the types that rules give."""
        action, label, mention = self._action[matches.label], self._label[matches.label], _same_span(matches, spans)
        type_fits = (label == _NONE) | (label == np.append(spans.label, _NONE)[mention])
        ignores = (action == "ignore") & type_fits
        tags = (action == "tag") & (~self._needs_capital[matches.label] | _has_capital(tokens, matches))
        links = (action == "link") & (mention != _NONE)
        winner = _first_on_each_span(matches, ignores | tags | links)
        is_ignored = (winner != _NONE) & ignores[winner]
        dropped = is_ignored & _is_own(winner) & (mention != _NONE)
        kept = np.setdiff1d(np.arange(len(scores)), mention[dropped])
        spans, scores = spans.select(kept), scores[kept]

        added = matches.select(_is_own(_first_on_each_span(matches, tags & ~is_ignored)))
        added = without_overlaps(added.select(~_inside_longer(added, spans)))
        stays = ~_overlaps(spans, added)
        new = Spans(added.first, added.stop, self._label[added.label])
        spans = Spans(*map(np.concatenate, zip(spans.select(stays), new, strict=True)))
        order = np.argsort(spans.first)
        spans, scores = spans.select(order), np.append(scores[stays], np.ones(len(new.first), scores.dtype))[order]

        mention = _same_span(matches, spans)
        gives_type = (tags | (action == "link")) & (label != _NONE) & (mention != _NONE)
        typed = _is_own(_first_on_each_span(matches, gives_type))
        spans.label[mention[typed]] = label[typed]
        fired = Fired(
            np.append(matches.first[dropped], added.first),
            self._spelled.take(np.append(matches.label[dropped], added.label)),
        )
        return spans, scores, fired

    def relink(
        self, tokens: Tokens, matches: Spans, spans: Spans, entities: pa.Array, link_scores: pa.Array
    ) -> tuple[pa.Array, pa.Array, Fired]:
        """Set the links that rules give, and remove those that they forbid."""
        matches = matches.select(_same_span(matches, spans) != _NONE)
        rule, mention = matches.label, _same_span(matches, spans)
        is_unlink = self._action[rule] == "unlink"
        gives = ~is_unlink & self._has_entity[rule]
        giver = _first_on_each_span(matches, gives)
        given = self._entity.take(pa.array(rule[giver], mask=giver == _NONE))
        linked = pc.coalesce(given, entities.cast(pa.string()).take(mention))
        is_meant = pc.equal(pc.coalesce(self._entity.take(rule), linked), linked).fill_null(False)
        type_fits = (self._label[rule] == _NONE) | (self._label[rule] == spans.label[mention])
        forbids = is_unlink & is_meant.to_numpy(zero_copy_only=False) & type_fits

        decides = np.flatnonzero(_is_own(_first_on_each_span(matches, gives | forbids)))
        decider = np.full(len(spans.first), _NONE)
        decider[mention[decides]] = rule[decides]
        if len(decides):
            decider = _with_short_forms(decider, Mentions(tokens, spans, self.types), entities)
        is_decided = decider != _NONE
        rule = decider[is_decided]
        removed = self._action[rule] == "unlink"
        new_entities = self._entity.take(pa.array(rule, mask=removed))
        new_scores = pa.array(np.ones(len(rule), np.float32), mask=removed)
        counted = self._action[rule] != "tag"  # A tag rule has fired already.
        return (
            pc.replace_with_mask(entities.cast(pa.string()), is_decided, new_entities),
            pc.replace_with_mask(link_scores, is_decided, new_scores),
            Fired(spans.first[is_decided][counted], self._spelled.take(rule[counted])),
        )

    def _in_time(self, tokens: Tokens, matches: Spans, dates: pa.Array | None) -> np.ndarray:
        """A document without a date is in no period. One with only a year or month counts as of its first day."""
        if dates is None or not self._is_dated.any():
            return ~self._is_dated[matches.label]
        dates = pc.utf8_slice_codeunits(dates, 0, 10)
        iso = pc.if_else(pc.match_substring_regex(dates, _ISO_DATE), dates, None)
        digits = pc.binary_join_element_wise(pc.replace_substring(iso, "-", ""), "0101", "")
        days = pc.utf8_slice_codeunits(digits, 0, 8).cast(pa.int64()).fill_null(_NONE).to_numpy()
        day, (first, last) = days[row_at(tokens.documents, matches.first)], self._days[matches.label].T
        return ~self._is_dated[matches.label] | ((first <= day) & (day <= last))

    def _is_near(self, tokens: Tokens, matches: Spans) -> np.ndarray:
        wanted = self._near[matches.label]
        if (wanted == _NONE).all():
            return np.ones(len(wanted), np.bool_)
        words, document = self._near_words.find(tokens), row_at(tokens.documents, matches.first)
        start = np.maximum(matches.first - NEAR_TOKENS, tokens.documents[document])
        stop = np.minimum(matches.stop + NEAR_TOKENS, tokens.documents[document + 1])
        # Each near word has a stretch of numbers of its own, one for each token.
        places, origin = np.sort(words.label * len(tokens) + words.first), wanted * len(tokens)
        return (wanted == _NONE) | (places.searchsorted(origin + stop) > places.searchsorted(origin + start))


def _with_short_forms(decider: np.ndarray, mentions: Mentions, entities: pa.Array) -> np.ndarray:
    """Give a short form the rule of its full name, if the model gave both the same link or, for a person, none."""
    fuller = mentions.fuller
    links = entities.dictionary_encode().indices.fill_null(_NONE).to_numpy()
    follows = (fuller != _NONE) & (links == links[fuller]) & ((links != _NONE) | (mentions.kinds == PERSON))
    return np.where(follows & (decider == _NONE), decider[fuller], decider)


def _same_span(matches: Spans, spans: Spans) -> np.ndarray:
    """Return for each match the mention that has exactly its tokens, if any."""
    at = spans.first.searchsorted(matches.first)
    first, stop = np.append(spans.first, _NONE)[at], np.append(spans.stop, _NONE)[at]
    return np.where((first == matches.first) & (stop == matches.stop), at, _NONE)


def _first_on_each_span(matches: Spans, applies: np.ndarray) -> np.ndarray:
    """Return for each match the first one that `applies` and has the same tokens, if any."""
    _, span = np.unique(np.stack([matches.first, matches.stop]), axis=1, return_inverse=True)
    rows, first = np.flatnonzero(applies)[::-1], np.full(len(applies), _NONE)
    first[span[rows]] = rows
    return first[span]


def _is_own(winners: np.ndarray) -> np.ndarray:
    """Mark the matches that are themselves the winner on their span."""
    return winners == np.arange(len(winners))


def _has_capital(tokens: Tokens, matches: Spans) -> np.ndarray:
    spellings = tokens.vocabulary.take(tokens.forms[ranges(matches.first, matches.stop)])
    has_capital = pc.not_equal(pc.utf8_lower(spellings), spellings).to_numpy(zero_copy_only=False)
    return row_sums(has_capital, offsets_of(matches.stop - matches.first)) > 0


def _inside_longer(matches: Spans, spans: Spans) -> np.ndarray:
    at = spans.first.searchsorted(matches.first, side="right") - 1
    is_covered = np.append(spans.stop, _NONE)[at] >= matches.stop
    return is_covered & (_same_span(matches, spans) == _NONE)


def _overlaps(spans: Spans, others: Spans) -> np.ndarray:
    """Both are sorted and flat."""
    return others.stop.searchsorted(spans.first, side="right") < others.first.searchsorted(spans.stop)
