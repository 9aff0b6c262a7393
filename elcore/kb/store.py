"""The knowledge base as the tagger and the linker use it: entities, their aliases, and alias statistics."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from elcore.arrays import offsets_of, row_sums
from elcore.arrow_files import map_table, write_table
from elcore.errors import InputError
from elcore.kb import search, statistics
from elcore.kb.entities import names_and_aliases, run_offsets, widen
from elcore.kb.forms import Forms
from elcore.kb.index import AliasIndex, alias_keys, column
from elcore.kb.meanings import MEANINGS, Priors, add_up
from elcore.kb.profiles import Profiles
from elcore.text import Tokenizer

if TYPE_CHECKING:
    from elcore.corpus import Example

INDEX_FOLDER, MEANINGS_FOLDER = "index", "meanings"
MAX_SPOTTING_ALIASES = 200_000
_N_FOLDS = 5
_BASIC = ("entities", "names", "usage", "counted")  # A KB of format 1 has only these.
_DERIVED = ("profiles", "topics", "forms", "long_names")
_LEARNED = ("meanings", "priors")


class Fold(NamedTuple):
    """Positions of some training examples, and a KB whose statistics know nothing of those examples."""

    indices: np.ndarray
    kb: "KnowledgeBase"


class Derived:
    """The tables that follow from the entities alone. They are worked out on first use, unless they were stored."""

    def __init__(self, entities: pa.Table, names: AliasIndex) -> None:
        self._entities, self._names = entities, names

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles.build(self._entities, self._names)

    @cached_property
    def forms(self) -> Forms:
        return Forms.build(self._entities, self.profiles)


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    """Entities are addressed by their row in `entities`. After `open` or `load`, the tables are memory-mapped."""

    entities: pa.Table  # sorted by id
    names: AliasIndex  # `candidates`: list<struct<entity, is_name>>
    usage: AliasIndex  # `STATISTICS`, whose candidates also have `entity`
    counted: np.ndarray  # fingerprints of the labelled texts behind `usage`
    derived: Derived
    meanings: pa.Table = field(default_factory=MEANINGS.empty_table)
    priors: Priors = field(default_factory=Priors.empty)
    languages: tuple[tuple[str, str], ...] = ()  # each folder that it was opened from, with that folder's language

    @classmethod
    def build(cls, entities: pa.Table) -> "KnowledgeBase":
        """Index entities that `clean` returned. The result has no statistics."""
        usage = AliasIndex.build(widen(_with_rows(statistics.summarize([]), entities)))
        entities, names = entities.combine_chunks(), _index_names(entities)
        return cls(entities, names, usage, np.empty(0, np.int64), Derived(entities, names))

    @classmethod
    def open(cls, kb: str | Path, aliases: str | Path | None = None) -> "KnowledgeBase":
        """Open the local output of the `kb` command, with that of `aliases` if given."""
        if not Path(kb, INDEX_FOLDER, "names.arrow").is_file():
            raise InputError(f"{kb}: is not a knowledge base. Make one with: yearmark kb --source {kb} --out FOLDER")
        opened = replace(cls.load(Path(kb, INDEX_FOLDER)), languages=_languages(kb, aliases))
        if aliases is None:
            return opened
        if not Path(aliases, "counted").is_dir():
            raise InputError(f"{aliases}: holds no alias statistics. Give the --out of `yearmark aliases`.")
        counted = pq.read_table(Path(aliases, "counted"))["fingerprint"].to_numpy()
        if Path(aliases, MEANINGS_FOLDER).is_dir():
            years = ds.dataset(Path(aliases, MEANINGS_FOLDER), MEANINGS, partitioning="hive")
            opened = opened.with_meanings(years.to_table())
        return opened.with_statistics(pq.read_table(Path(aliases, "aliases")).cast(statistics.STATISTICS), counted)

    @classmethod
    def load(cls, folder: str | Path) -> "KnowledgeBase":
        """Map what `save` wrote."""
        entities, names, usage, counted = _map_tables(folder, _BASIC)
        index = AliasIndex(names)
        fingerprints = column(counted, "fingerprint").to_numpy()
        kb = cls(entities, index, AliasIndex(usage), fingerprints, Derived(entities, index))
        if not _file(folder, _DERIVED[0]).exists():
            return kb
        profiles, topics, forms, long_names = _map_tables(folder, _DERIVED)
        kb.derived.profiles, kb.derived.forms = Profiles(profiles, topics), Forms(forms, long_names)
        meanings, priors = _map_tables(folder, _LEARNED)
        return replace(kb, meanings=meanings, priors=Priors(priors))

    def save(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        basic = self.entities, self.names.table, self.usage.table, pa.table({"fingerprint": self.counted})
        derived = self.profiles.table, self.profiles.topic_table, self.forms.table, self.forms.long_names.table
        learned = self.meanings, self.priors.table
        for name, table in zip(_BASIC + _DERIVED + _LEARNED, basic + derived + learned, strict=True):
            write_table(table, _file(folder, name))

    @property
    def profiles(self) -> Profiles:
        return self.derived.profiles

    @property
    def forms(self) -> Forms:
        return self.derived.forms

    def __len__(self) -> int:
        return self.entities.num_rows

    def check_language(self, language: str) -> None:
        """Refuse to serve text in another language than this KB and its statistics were made for."""
        for folder, own in self.languages:
            if own != language:
                raise InputError(
                    f'{folder}: was made for language "{own}", but is used for "{language}". '
                    f"Make it again with --language {language}."
                )

    def find(self, entity_ids: pa.Array | Sequence[str | None]) -> np.ndarray:
        """Return the row of each id, and -1 for a null or unknown one."""
        return _find_ids(self.entities, pa.array(entity_ids, pa.large_string()))

    def take(self, name: str, rows: np.ndarray) -> pa.Array:
        """Return a column of `entities` in the given rows, and null for row -1."""
        return column(self.entities, name).take(pa.array(rows, mask=rows < 0))

    def link_counts(self, rows: np.ndarray) -> np.ndarray:
        """Return how often each entity is linked to, under any alias."""
        return self._link_counts[rows]

    def with_statistics(self, table: pa.Table, counted: np.ndarray) -> "KnowledgeBase":
        """Return this KB with other `STATISTICS`. Their candidates that it lacks are left out."""
        usage = _with_rows(table.select(statistics.STATISTICS.names).sort_by("alias"), self.entities)
        return replace(self, usage=AliasIndex.build(widen(usage).combine_chunks()), counted=counted)

    def with_meanings(self, meanings: pa.Table) -> "KnowledgeBase":
        """Return this KB with the priors that other `MEANINGS` give."""
        table = add_up([meanings])
        priors = Priors.build(table, self.find(column(table, "entity_id")), self.profiles)
        return replace(self, meanings=table, priors=priors)

    def succeeding(self, earlier: "KnowledgeBase") -> "KnowledgeBase":
        """Return this KB with the statistics of one that it replaces, unless it has its own.

        Where a name has gained an entity, its NIL labels are forgotten: they may have been that entity.
        """
        if len(self.usage) or len(self.priors):
            return self
        table = earlier.usage.table
        owners, named = self.names.members("candidates", self.names.find(earlier.usage.aliases))
        is_new = earlier.find(self.take("entity_id", named.field("entity").to_numpy())) < 0
        nil_counts = column(table, "nil_count").to_numpy().copy()
        nil_counts[owners[is_new]] = 0
        kb = self.with_statistics(_with_column(table, "nil_count", pa.array(nil_counts)), earlier.counted)
        return kb.with_meanings(earlier.meanings)

    def spotting_aliases(self) -> pa.StringArray:
        """Return the aliases that pass Su's filter. Of more than `MAX_SPOTTING_ALIASES`, the most used are kept."""
        table, named = self.usage.table, self.names.find(self.usage.aliases)
        linkable = (named >= 0) | (pc.list_value_length(column(table, "candidates")).to_numpy() > 0)
        seen = table.select(["alias", "label_count", "text_count"]).filter(linkable & statistics.passes_filter(table))
        seen = seen.sort_by([("label_count", "descending"), ("text_count", "descending")])[:MAX_SPOTTING_ALIASES]
        ranked = column(self.names.table, "by_popularity").to_numpy()[: MAX_SPOTTING_ALIASES + len(named)]
        unseen = ranked[~np.isin(ranked, named)][: MAX_SPOTTING_ALIASES - seen.num_rows]
        return pa.concat_arrays([column(seen, "alias"), self.names.aliases.take(unseen)]).cast(pa.string())

    def labelled(self, examples: Sequence["Example"]) -> tuple[pa.Table, int]:
        """Return examples as a `LABELLED` table, and how many of their labels are NIL for pointing outside the KB."""
        mentions = [(mention, example.linked) for example in examples for mention in example.mentions]
        inside = (self.find([mention.entity_id for mention, _ in mentions]) >= 0).tolist()
        labels = [
            {"mention": mention.text, "kb_id": mention.entity_id if known else statistics.NIL if linked else None}
            for (mention, linked), known in zip(mentions, inside, strict=True)
        ]
        offsets = offsets_of([len(example.mentions) for example in examples])
        lists = pa.ListArray.from_arrays(offsets, pa.array(labels, statistics.LABELLED.types[1].value_type))
        outside = sum(mention.entity_id is not None for mention, _ in mentions) - sum(inside)
        return pa.table([[example.text for example in examples], lists], schema=statistics.LABELLED), outside

    def learn(self, examples: Sequence["Example"], tokenizer: Tokenizer) -> tuple["KnowledgeBase", list[Fold]]:
        """Return this KB with the examples counted in, and folds for training on them.

        A fold leaves its own examples out, also where the given statistics had counted them already. Folds are runs of
        examples, since neighbours tend to come from one document.
        """
        self.check_language(tokenizer.language)
        labelled, _ = self.labelled(examples)
        marks = statistics.fingerprints(labelled)
        is_new = ~np.isin(marks, self.counted)
        _, first, copies = np.unique(marks, return_index=True, return_inverse=True)
        fold_of = first[copies] * _N_FOLDS // max(1, len(marks))
        dictionary = statistics.dictionary_of(
            self.names.aliases, self.usage.aliases, statistics.labelled_keys(labelled)
        )

        def count(chosen: np.ndarray) -> list[pa.Table]:
            return statistics.count_labelled(labelled.filter(chosen), dictionary, tokenizer)

        groups = [fold_of == fold for fold in np.unique(fold_of)]
        fresh = [count(group & is_new) for group in groups]
        total = [statistics.counts_in(self.usage.table), *(part for parts in fresh for part in parts)]
        counted = np.union1d(self.counted, marks)
        folds = []
        for group, own in zip(groups, fresh, strict=True):
            table = statistics.summarize(total, own + count(group & ~is_new))
            folds.append(Fold(np.flatnonzero(group), self.with_statistics(table, np.setdiff1d(counted, marks[group]))))
        return self.with_statistics(statistics.summarize(total), counted), folds

    def with_popularity(self, popularity: np.ndarray) -> "KnowledgeBase":
        entities = _with_column(self.entities, "popularity", pa.array(popularity, pa.float32()))
        derived = Derived(entities, self.names)
        derived.profiles, derived.forms = self.profiles.with_popularity(entities), self.forms
        return replace(self, entities=entities, derived=derived)

    @cached_property
    def _link_counts(self) -> np.ndarray:
        links = column(self.usage.table, "candidates").flatten()
        totals = np.zeros(len(self), np.int64)
        np.add.at(totals, links.field("entity").to_numpy(), links.field("count").to_numpy())
        return totals


def _file(folder: str | Path, name: str) -> Path:
    return Path(folder, f"{name}.arrow")


def _map_tables(folder: str | Path, names: Sequence[str]) -> list[pa.Table]:
    return [map_table(_file(folder, name)) for name in names]


def _languages(*folders: str | Path | None) -> tuple[tuple[str, str], ...]:
    manifests = [Path(folder, "_manifest.json") for folder in folders if folder]
    stated = [(str(path.parent), json.loads(path.read_bytes()).get("language")) for path in manifests if path.exists()]
    return tuple((folder, language) for folder, language in stated if language)


def _with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)


def _find_ids(entities: pa.Table, ids: pa.Array) -> np.ndarray:
    return search.find(search.pack(column(entities, "entity_id")), search.pack(ids.fill_null("")))


def _with_rows(table: pa.Table, entities: pa.Table) -> pa.Table:
    """Give the candidates in a table of statistics their row in `entities`, and drop those that have none."""
    candidates = column(table, "candidates")
    links = candidates.flatten()
    rows = _find_ids(entities, links.field("entity_id"))
    fields = {name: links.field(name) for name in ("entity_id", "count", "prior")} | {"entity": rows.astype(np.int32)}
    kept = pa.StructArray.from_arrays(list(fields.values()), list(fields)).filter(rows >= 0)
    offsets = offsets_of(row_sums(rows >= 0, offsets_of(pc.list_value_length(candidates).to_numpy())))
    return _with_column(table, "candidates", pa.ListArray.from_arrays(offsets, kept))


def _index_names(entities: pa.Table) -> AliasIndex:
    spellings, owners = names_and_aliases(entities)
    owners = owners.astype(np.int32)
    keys = alias_keys(spellings).cast(pa.large_string())
    pairs = pa.table({"alias": keys, "entity": owners, "is_name": np.arange(len(owners)) < entities.num_rows})
    pairs = pairs.filter(pc.field("alias") != "").sort_by([("alias", "ascending"), ("entity", "ascending")])
    if not pairs.num_rows:
        raise InputError('No entity has a name. Check --name-column, or the field "subject".')
    # The sort is stable, so of an alias and a name with one key the name stays.
    distinct = np.diff(column(pairs, "entity").to_numpy(), prepend=-1) != 0
    distinct[run_offsets(pairs["alias"])[:-1]] = True
    pairs = pairs.filter(distinct)
    offsets = run_offsets(pairs["alias"])
    members = pa.StructArray.from_arrays([column(pairs, "entity"), column(pairs, "is_name")], ["entity", "is_name"])
    popularity = column(entities, "popularity").fill_null(0).to_numpy()[column(pairs, "entity").to_numpy()]
    table = {
        "alias": pairs["alias"].take(offsets[:-1]),
        "candidates": pa.ListArray.from_arrays(offsets, members),
        "by_popularity": np.argsort(-np.maximum.reduceat(popularity, offsets[:-1]), kind="stable").astype(np.int32),
    }
    return AliasIndex.build(pa.table(table))
