"""Check and time every preset on a GPU, through the code that executors run. Needs neither Spark nor a network.

python benchmarks/gpu.py [--gpu 0]

It ends with status 1 if the GPU's mentions differ from the CPU's, or with the batch, by more than rounding explains.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

import torch
from gpu_models import archive_texts, excerpts, train_on_gpu
from transformers import AutoModelForTokenClassification, PreTrainedTokenizerFast, pipeline

import elcore
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.text import Spans
from elcore.worker import load_once

MIN_AGREEMENT = 0.99  # F1. A CPU multiplies in 8 bits, and its gate skips text.
N_TASKS, N_RUNS = 4, 3
CHECKED_CHARACTERS = {"crf": 1_000_000, "lstm": 1_000_000, "transformer": 200_000}
PEER_CHARACTERS, PEER_BATCH_SIZES = 600_000, (32, 128, 512)


def agreement(folder: Path, texts: Sequence[str], device: str) -> tuple[float, float]:
    """Return the F1 of the GPU's mentions against the CPU's, and against its own in small batches."""
    model = elcore.load(folder, device)
    chosen = excerpts(texts, CHECKED_CHARACTERS[model.tagger.architecture.preset])
    found = model.annotate(chosen)
    in_fives = [mentions for at in range(0, len(chosen), 5) for mentions in model.annotate(chosen[at : at + 5])]
    return tagging_scores(elcore.load(folder).annotate(chosen), found)["f1"], tagging_scores(in_fives, found)["f1"]


def timed(model: Model, texts: Sequence[str]) -> tuple[int, float]:
    """Return the number of tokens and the seconds."""
    started = time.perf_counter()
    n_tokens = model.annotate_arrow(texts).field("n_tokens").sum().as_py()
    return n_tokens, time.perf_counter() - started


def speed(folder: Path, texts: Sequence[str], device: str) -> float:
    """Return the median of the tokens a second. Each run has a fresh model, which has met no spelling."""
    runs = [timed(elcore.load(folder, device), texts) for _ in range(N_RUNS)]
    return statistics.median(n_tokens / seconds for n_tokens, seconds in runs)


def as_a_task(folder: Path, texts: Sequence[str], gpu: str, start: Barrier) -> tuple[int, float]:
    model = load_once(str(folder), elcore.model_id(folder), 1, gpu, 1 / N_TASKS)
    model.annotate_arrow(excerpts(texts, 50_000))
    start.wait(300)
    return timed(model, texts)


def shared_speed(tasks: ProcessPoolExecutor, start: Barrier, folder: Path, texts: Sequence[str], gpu: str) -> float:
    """Return the tokens a second of several processes that share the GPU, each of which reads all texts."""
    futures = [tasks.submit(as_a_task, folder, texts, gpu, start) for _ in range(N_TASKS)]
    n_tokens, seconds = zip(*(future.result() for future in futures), strict=True)
    return sum(n_tokens) / max(seconds)


def against_pipeline(folder: Path, texts: Sequence[str], device: str) -> str:
    """The peer has the same network in bfloat16, and gets sentences sorted by length, at its best batch size."""
    chosen = excerpts(texts, PEER_CHARACTERS)
    tokens = elcore.load(elcore.starter("nl")).tokenizer(chosen)
    sentences = sorted(tokens.span_texts(Spans(tokens.sentences[:-1], tokens.sentences[1:], tokens.sentences)), key=len)
    network = AutoModelForTokenClassification.from_pretrained(folder / "tagger/encoder", dtype=torch.bfloat16)
    network.classifier.bias.data[0] = 100  # Its head is untrained. With no mentions to build, it has the least to do.
    splitter = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tagger/tokenizer.json"), pad_token="[PAD]")
    options = {"aggregation_strategy": "simple", "ignore_labels": ["LABEL_0"], "device": device}
    peer = pipeline("ner", network, tokenizer=splitter, **options)
    peer(sentences[::20], batch_size=32)
    speeds = {}
    for size in PEER_BATCH_SIZES:
        started = time.perf_counter()
        peer(sentences, batch_size=size)
        speeds[size] = len(tokens) / (time.perf_counter() - started)
    best, ours = max(speeds, key=speeds.get), speed(folder, chosen, device)
    return (
        f"On {len(tokens):,} tokens: transformer {ours:,.0f} a second, Hugging Face's pipeline {speeds[best]:,.0f} "
        f"at batch size {best}; {ours / speeds[best]:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", default="0")
    gpu = parser.parse_args().gpu
    if not torch.cuda.is_available():
        sys.exit("Skipped: torch finds no GPU.")
    device, all_threads, spawn = f"cuda:{gpu}", torch.get_num_threads(), multiprocessing.get_context("spawn")
    dutch, chinese = archive_texts("nl"), archive_texts("zh")
    lines = [
        f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}; tokens a second",
        f"{'':12}{'1 core':>12}{'1 task':>12}{f'{N_TASKS} tasks':>12}{'as on CPU':>12}{'in any batch':>14}",
    ]
    agreements = []
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(N_TASKS, spawn) as tasks, spawn.Manager() as hub:
        transformer = train_on_gpu("transformer", dutch, device, Path(scratch))
        cases = {
            "lstm, nl": (elcore.starter("nl"), dutch, dutch),
            "lstm, zh": (elcore.starter("zh"), chinese, chinese),
            "crf": (train_on_gpu("crf", dutch, device, Path(scratch)), dutch, dutch),
            "transformer": (transformer, excerpts(dutch, 8_000_000), excerpts(dutch, 5000)),
        }
        for name, (folder, texts, for_cpu) in cases.items():
            torch.set_num_threads(all_threads)
            with_cpu, with_itself = agreement(folder, texts, device)
            agreements += [with_cpu, with_itself]
            torch.set_num_threads(1)
            n_tokens, seconds = timed(elcore.load(folder), for_cpu)
            speeds = n_tokens / seconds, speed(folder, texts, device)
            speeds += (shared_speed(tasks, hub.Barrier(N_TASKS), folder, texts, gpu),)
            figures = "".join(f"{each:12,.0f}" for each in speeds)
            lines.append(f"{name:12}{figures}{with_cpu:12.2%}{with_itself:14.2%}")
            print(lines[-1], flush=True)
        lines.append(against_pipeline(transformer, dutch, device))
    print("", *lines, sep="\n")
    sys.exit(min(agreements) < MIN_AGREEMENT)


if __name__ == "__main__":
    main()
