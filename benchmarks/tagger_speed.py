"""A tagger beside its peer, on one core and the same sentences of archive-nl.

python benchmarks/tagger_speed.py crf --model M          against python-crfsuite with Python features
python benchmarks/tagger_speed.py transformer --model M  against the Hugging Face pipeline with the same weights
python benchmarks/tagger_speed.py lstm --model M         against this CPU's own rate of multiplying
"""

import argparse
import cProfile
import pstats
import tempfile
from collections.abc import Callable
from itertools import groupby, pairwise
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits

import pycrfsuite
import torch
from accuracy import DUTCH, SETS
from in_process import seconds
from timed_jobs import data_folder, read_documents
from transformers import AutoModelForTokenClassification, PreTrainedTokenizerFast, pipeline

import elcore
from elcore import devices
from elcore.corpus import read_examples
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.tagger import tagger, transformer
from elcore.text import Spans, Tokens
from elcore.training.tagging import gold_spans

SHAPES = str.maketrans(ascii_uppercase + ascii_lowercase + digits, "X" * 26 + "x" * 26 + "9" * 10)


def archive_texts() -> list[str]:
    return [document["text"] for document in read_documents(data_folder("archive-nl"))]


def show(n_tokens: int, ours: float, peer: str, theirs: float) -> None:
    print(f"Yearmark {n_tokens / ours:,.0f} tokens/s; {peer} {n_tokens / theirs:,.0f}; {theirs / ours:.1f} times")


def sentence_words(tokens: Tokens) -> list[list[str]]:
    words = tokens.vocabulary.take(tokens.forms).to_pylist()
    return [words[first:stop] for first, stop in pairwise(tokens.sentences)]


def plain_features(words: list[str]) -> list[list[str]]:
    """Word, affix and case features of a token, and the word and case of two neighbours on each side."""
    own = [(word.lower(), "T" if word.istitle() else "U" if word.isupper() else "l") for word in words]
    features = []
    for place, (word, case) in enumerate(own):
        row = [
            "bias",
            f"p2={word[:2]}",
            f"p3={word[:3]}",
            f"s2={word[-2:]}",
            f"s3={word[-3:]}",
            f"d={word.isdigit()}{case}",
        ]
        for other in range(max(0, place - 2), min(len(own), place + 3)):
            row += [f"w{other - place}={own[other][0]}", f"c{other - place}={own[other][1]}"]
        features.append(row)
    return features


def rich_features(words: list[str]) -> list[list[str]]:
    """The part of the `crf` preset's features that needs no tables: spellings of five tokens, and conjunctions."""
    shapes = ["".join(kind for kind, _ in groupby(word.translate(SHAPES))) for word in words]
    keys = [word.lower() for word in words]
    own = [
        [
            *(f"w={key}", f"ws={key}|{shape}", f"sh={shape}", f"n={shape}{min(len(key), 12)}"),
            *(f"p{size}={key[:size]}" for size in range(1, 5)),
            *(f"s{size}={key[-size:]}" for size in range(1, 6)),
        ]
        for key, shape in zip(keys, shapes, strict=True)
    ]
    keys, shapes, features = ["", *keys, ""], ["", *shapes, ""], []
    for place in range(len(words)):
        (w0, w1, w2), (s0, s1, s2) = keys[place : place + 3], shapes[place : place + 3]
        row = [f"a={w0}|{w1}", f"b={w1}|{w2}", f"c={s0}|{s1}|{s2}", f"d={w0}|{s1}", f"e={s1}|{w2}", f"f={s0}|{w1}|{s2}"]
        for other in range(max(0, place - 2), min(len(own), place + 3)):
            row += map(str(other - place).__add__, own[other])
        features.append(row)
    return features


def crfsuite_speed(model: Model, features: Callable[[list[str]], list[list[str]]], sample: Tokens) -> float:
    """Train python-crfsuite on CoNLL, and return its tokens a second."""
    examples, types = read_examples(data_folder(DUTCH) / SETS[DUTCH].train), model.tagger.architecture.types
    tokens = model.tokenizer([example.text for example in examples])
    tags = ["O"] * len(tokens)
    for first, stop, label in zip(*gold_spans(examples, tokens, types), strict=True):
        tags[first:stop] = [f"B-{types[label]}"] + [f"I-{types[label]}"] * (stop - first - 1)
    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 30}, verbose=False)
    for words, first in zip(sentence_words(tokens), tokens.sentences, strict=False):
        trainer.append(features(words), tags[first : first + len(words)])
    peer, sentences = pycrfsuite.Tagger(), sentence_words(sample)
    with tempfile.NamedTemporaryFile() as file:
        trainer.train(file.name)
        peer.open(file.name)
    return len(sample) / seconds(lambda: [peer.tag(features(words)) for words in sentences])[0]


def crf(folder: Path) -> None:
    """The peer is given its tokens for nothing; our time includes tokenizing."""
    model, texts = elcore.load(folder), archive_texts()
    model.annotate(["Guy Verhofstadt"])
    ours, n_tokens = seconds(lambda: model.annotate_arrow(texts))[0], len(model.tokenizer(texts))
    for features in plain_features, rich_features:
        speed = crfsuite_speed(model, features, model.tokenizer(texts[::25]))
        show(n_tokens, ours, f"python-crfsuite with {len(features(['a'] * 5)[2])} features a token", n_tokens / speed)


def lstm(folder: Path) -> None:
    model, texts = elcore.load(folder), archive_texts()
    model.annotate(["Guy Verhofstadt"])
    with cProfile.Profile() as profile:
        total, _ = seconds(lambda: model.annotate_arrow(texts))
    n_tokens, encoder = len(model.tokenizer(texts)), model.tagger.encoder
    weights = [weight for weight in (*encoder.lstm.parameters(), encoder.output.weight) if weight.dim() == 2]
    operations = 2 * sum(weight.numel() for weight in weights)
    square = torch.ones(2048, 2048, dtype=torch.int8)
    peak = 2 * 2048**3 / min(seconds(lambda: torch._int_mm(square, square))[0] for _ in range(10))
    print(f"{n_tokens / total:,.0f} tokens/s")
    print(f"{operations:,} operations a token at {peak / 1e9:,.0f} G/s allow {peak / operations:,.0f}")
    calls = pstats.Stats(profile).stats.items()
    spent = {name: cumulative for (*_, name), (*_, cumulative, _) in calls}
    spent["tokenize"] = max(cumulative for (file, *_), (*_, cumulative, _) in calls if file.endswith("tokenizer.py"))
    stages = {"matrix products": "multiply", "gates": "_activate", "new spellings": "_embed_exactly"}
    stages |= {
        "CRF": "viterbi",
        "scores": "path_probabilities",
        "document context": "share_in_document",
        "tokenizing": "tokenize",
    }
    print("; ".join(f"{stage} {spent[name] / total:.0%}" for stage, name in stages.items()))


def transformer_peer(folder: Path) -> None:
    """The pipeline reads sentences, as it cannot read documents. Its head is untrained, which costs no less."""
    model = elcore.load(folder)
    texts = [text[len(text) // 2 :][:4000] for text in archive_texts()[::50]]
    tokens = model.tokenizer(texts)
    sentences = tokens.span_texts(Spans(tokens.sentences[:-1], tokens.sentences[1:], tokens.sentences[1:]))
    network = AutoModelForTokenClassification.from_pretrained(folder / "tagger/encoder", dtype=torch.float32)
    splitter = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tagger/tokenizer.json"), pad_token="[PAD]")
    peer = pipeline("ner", network, tokenizer=splitter, aggregation_strategy="simple", device="cpu")
    by_length = sorted(sentences, key=len)
    trials = {
        size: seconds(lambda size=size: peer(by_length[size % 4 :: 4], batch_size=size))[0] for size in (1, 8, 32)
    }
    best = min(trials, key=trials.get)
    model.annotate(texts[:1])
    ours, _ = seconds(lambda: model.annotate(texts))
    show(
        len(tokens),
        ours,
        f"pipeline at batch size {best}, sorted by length,",
        seconds(lambda: peer(by_length, batch_size=best))[0],
    )

    dev = read_examples(data_folder(DUTCH) / SETS[DUTCH].dev)[::3]
    gold, dev_texts = [each.mentions for each in dev], [each.text for each in dev]
    fast = tagging_scores(gold, model.annotate(dev_texts))["f1"]
    devices.fast_float = tagger.fast_float = lambda _: torch.float32
    transformer.fast_integers = lambda: torch.float32
    exact = tagging_scores(gold, elcore.load(folder).annotate(dev_texts))["f1"]
    print(f"F1 on a third of testa: {100 * fast:.2f}, and {100 * exact:.2f} in float32")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("preset", choices=("crf", "lstm", "transformer"))
    parser.add_argument("--model", type=Path, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    {"crf": crf, "lstm": lstm, "transformer": transformer_peer}[arguments.preset](arguments.model)
