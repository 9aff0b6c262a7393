"""Texts and models for the GPU benchmark, made from the checkout alone."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from timed_jobs import data_folder, read_documents
from transformers import BertConfig, BertModel

import elcore
from elcore.corpus import Example
from elcore.tagger.pieces import PieceSplitter
from elcore.training.recipe import Recipe, train

SAMPLE = Path(elcore.__file__).parents[1] / "jobs/sample"
_SAMPLE_DOCUMENTS, _LINES_PER_DOCUMENT = 8000, 12
_LABELLED_CHARACTERS, _EPOCHS = 600_000, 2


def archive_texts(language: str) -> list[str]:
    """Without YEARMARK_DATA the sample's texts are shuffled into an archive, whose few words flatter the speed."""
    if "YEARMARK_DATA" in os.environ:
        return [document["text"] for document in read_documents(data_folder(f"archive-{language}"))]
    rows, random = (SAMPLE / language / "archive.jsonl").read_text("utf-8").splitlines(), Random(0)
    lines = [json.loads(row)["text"] for row in rows]
    return ["\n".join(random.sample(lines, _LINES_PER_DOCUMENT)) for _ in range(_SAMPLE_DOCUMENTS)]


def excerpts(texts: Sequence[str], n_characters: int, seed: int = 0) -> list[str]:
    """Return random stretches the size of a news item."""
    random, chosen = Random(seed), []
    while n_characters > 0:
        text = random.choice(texts)
        chosen.append(text[random.randrange(max(1, len(text) - 2000)) :][:2000])
        n_characters -= len(chosen[-1]) + 1
    return chosen


def train_on_gpu(preset: str, texts: Sequence[str], device: str, folder: Path) -> Path:
    """Teach a Dutch model the starter's answers. The transformer has the size of BERT base, and starts at random."""
    starter = elcore.load(elcore.starter("nl"), device)
    chosen = excerpts(texts, _LABELLED_CHARACTERS, seed=1)
    labelled = [Example("", text, found) for text, found in zip(chosen, starter.annotate(chosen), strict=True)]
    encoder = str(_random_encoder(starter.tagger.pretrained.splitter, folder)) if preset == "transformer" else None
    recipe = Recipe(
        starter.tokenizer, labelled[20:], labelled[:20], preset, encoder=encoder, epochs=_EPOCHS, device=device
    )
    model, _ = train(recipe, lambda line: print(f"Training {preset}: {line}"))
    (folder / preset).mkdir()
    model.save(folder / preset)
    return folder / preset


def _random_encoder(splitter: PieceSplitter, parent: Path) -> Path:
    folder, n_pieces = parent / "encoder", len(json.loads(splitter.definition)["model"]["vocab"])
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=n_pieces)).save_pretrained(folder)
    splitter.save(folder)
    return folder
