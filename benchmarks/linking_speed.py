"""The linker's speed and memory, on one core.

python benchmarks/linking_speed.py post MODEL LABELLED_FILE    against the procedure of Su's post
python benchmarks/linking_speed.py news MODEL ARCHIVE          tagging and linking against tagging alone
python benchmarks/linking_speed.py growth MODEL                time against mentions and against namesakes
python benchmarks/linking_speed.py scale MODEL FOLDER          a worker with a generated KB of 5M entities
"""

import argparse
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from in_process import seconds
from timed_jobs import read_documents

import elcore
from elcore.corpus import read_examples
from elcore.kb import KnowledgeBase
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.linker import Linker
from elcore.linker.choices import NIL
from elcore.linker.gold import Gold
from elcore.model import Model
from elcore.text import Spans

N_ENTITIES, ALIASES_EACH = 5_000_000, 2  # Beside its name.
WORKER = """
import re, sys, time
started = time.perf_counter()
import elcore
model = elcore.load(sys.argv[1])
texts = open(sys.argv[2]).read().splitlines()
model.annotate(texts[:10])
print(f"first answer after {time.perf_counter() - started:.1f} s, of which CPU time {time.process_time():.1f} s")
linked = [each.entity_id is not None for mentions in model.annotate(texts) for each in mentions]
print(f"{sum(linked):,} of {len(linked):,} mentions linked")
print(*re.findall("Rss(?:Anon|File).*", open("/proc/self/status").read()), sep="\\n")
"""


def against_the_post(folder: Path, labelled: Path) -> None:
    """Both sides get the same shortlists from the same batched features, and ours starts with no encodings."""
    linker = elcore.load(folder).linker
    reader, examples = linker.reader, read_examples(labelled)
    batch = Gold.of(examples, linker.tagger.tokenizer, linker.kb).batch

    def one_at_a_time(batch, text, choices):
        corrections = []
        for group in range(len(choices)):
            one = choices.take(np.array([group]))
            candidates = one.entities[one.entities != NIL]
            descriptions = reader.read_descriptions(reader.descriptions(candidates))
            corrections.append(reader(batch, text, one, descriptions, np.arange(len(candidates))).numpy())
        return np.concatenate(corrections)

    def link():
        return linker.link(batch.tokens, batch.spans, batch.types)[0].to_pylist()

    link()  # Loads the kernels and embeds each spelling, for both sides.
    reader.forget()
    ours, answers = seconds(link)
    again, _ = seconds(link)
    reader.corrections = one_at_a_time
    theirs, expected = seconds(link)
    print(f"{len(batch):,} mentions: one at a time {theirs:.1f} s, batched {ours:.2f} s ({theirs / ours:.1f} times)")
    print(f"with the descriptions already encoded {again:.2f} s ({theirs / again:.1f} times)")
    print(f"{sum(left != right for left, right in zip(answers, expected, strict=True))} answers differ")


def against_tagging_alone(folder: Path, archive: Path) -> None:
    """Time half of the text after the other half, and again with every word and entity cached, as in a long job."""
    texts = [document["text"] for document in islice(read_documents(archive), 200)]
    linking, tagging = elcore.load(folder), Model(elcore.load(folder).tagger)
    for model in tagging, linking:
        model.annotate_arrow(texts[::2])
    for name in "new text", "cached":
        (alone, _), (both, found) = (
            seconds(partial(model.annotate_arrow, texts[1::2])) for model in (tagging, linking)
        )
        mentions, n_tokens = found.field("mentions").flatten(), pc.sum(found.field("n_tokens")).as_py()
        print(
            f"{name}: {n_tokens / alone:,.0f} tokens/s, with linking {n_tokens / both:,.0f} ({alone / both:.0%});"
            f" {pc.count(mentions.field('entity_id')).as_py():,} of {len(mentions):,} mentions linked"
        )


def growth(folder: Path, _: None) -> None:
    """Link one document of ever more mentions, and one name with ever more namesakes."""
    tagger = elcore.load(folder).tagger

    def time_of(n_mentions: int, n_namesakes: int) -> float:
        facts = ([("region", f"region {row % 100}")] for row in range(n_namesakes))
        rows = [make_entity(str(row), "Bergen", facts=each) for row, each in enumerate(facts)]
        rows += [make_entity(f"other {row}", f"Dorp{row}") for row in range(n_mentions)]
        linker = Linker(tagger, KnowledgeBase.build(clean(pa.Table.from_pylist(rows, SCHEMA))[0]))
        tokens = tagger.tokenizer([" ".join(f"Bergen Dorp{row}" for row in range(n_mentions // 2))])
        first = np.arange(len(tokens))
        link = partial(linker.link, tokens, Spans(first, first + 1, 0 * first), ["LOC"])
        link()
        return seconds(link)[0]

    for size in 10_000, 20_000, 40_000, 80_000:
        print(
            f"{size:,} mentions: {time_of(size, 4):.2f} s; {size:,} namesakes, 20 mentions: {time_of(20, size):.2f} s"
        )


def generated_entities(rng: np.random.Generator) -> pa.Table:
    syllables = np.array([start + vowel for start in "bdfghklmnprstvwz" for vowel in ("a", "e", "i", "o", "u", "en")])
    words = pa.array(["".join(parts).title() for parts in rng.choice(syllables, (200_000, 3))])

    def phrases(count: int, n_words: int) -> pa.Array:
        return pc.binary_join_element_wise(
            *(words.take(rng.integers(len(words), size=count)) for _ in range(n_words)), " "
        )

    def lists(values: pa.Array) -> pa.Array:
        return pa.ListArray.from_arrays(np.arange(N_ENTITIES + 1) * (len(values) // N_ENTITIES), values)

    about = phrases(N_ENTITIES, 8)
    columns = [
        pa.array(np.arange(N_ENTITIES)).cast(pa.string()),
        phrases(N_ENTITIES, 2),
        lists(phrases(ALIASES_EACH * N_ENTITIES, 2)),
        lists(pa.repeat("mens", N_ENTITIES)),
        pc.binary_join_element_wise("summary", about, ": "),
        lists(pa.StructArray.from_arrays([pa.repeat("summary", N_ENTITIES), about], ["predicate", "object"])),
        rng.zipf(2, N_ENTITIES).astype(np.float32),
        rng.integers(1800, 2000, N_ENTITIES, np.int32),
    ]
    return pa.table(columns, SCHEMA.names).cast(SCHEMA)


def at_scale(folder: Path, work: Path) -> None:
    """Give the model a generated KB, then annotate text full of its names in a new process."""
    if not work.exists():
        rng, model = np.random.default_rng(0), elcore.load(folder)
        entities = generated_entities(rng)
        spent, kb = seconds(lambda: KnowledgeBase.build(clean(entities)[0]))
        print(f"indexed {len(kb):,} entities and {len(kb.names):,} aliases in {spent:.0f} s")
        model.linker = Linker.load(folder / "linker", model.tagger, kb)
        model.tagger.use_aliases(model.linker.kb.spotting_aliases())
        (work / "model").mkdir(parents=True)
        model.save(work / "model")
        names = kb.take("name", rng.integers(len(kb), size=100_000)).to_pylist()
        lines = (f"Gisteren zei minister {name} dat het plan niet doorgaat." for name in names)
        (work / "texts.txt").write_text("\n".join(lines))
    subprocess.run([sys.executable, "-c", WORKER, work / "model", work / "texts.txt"], check=True)


def main() -> None:
    measures = {"post": against_the_post, "news": against_tagging_alone, "growth": growth, "scale": at_scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("model", type=Path)
    parser.add_argument("path", type=Path, nargs="?")
    options = parser.parse_args()
    torch.set_num_threads(1)
    measures[options.measure](options.model, options.path)


if __name__ == "__main__":
    main()
