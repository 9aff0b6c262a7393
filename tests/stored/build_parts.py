"""Store what the sample's pipeline does not make. It uses only the command line, so any release can run it.

python tests/stored/build_parts.py tests/stored/version-N
"""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertModel

import elcore

WORK = Path("/tmp/yearmark-stored")  # Manifests record paths, so build where they say nothing about the machine.
NAMES = [first + last for first in ("Bal", "Dor", "Kem") for last in ("ax", "ino", "uur", "este")]
SENSES = {"boot": ("vaartuig", "zinkende"), "paard": ("rijdier", "hinnikende"), "NIL": (None, "onbekende")}
PAPERS = {
    "trouw/2001/03/25/krant/p1.txt": "Op 1 zag Balax de zinkende Dorino weer.",
    "trouw/2001/03/25/krant/p2.txt": "Op 2 zag Kemax de hinnikende Baluur weer.",
    "parool/2002/p1.txt": "Op 3 zag Dorax de onbekende Kemino weer.",
}


def yearmark(command: str) -> None:
    subprocess.run([sys.executable, "-m", "jobs.cli", *command.split()], cwd=WORK, check=False)


def write_lines(name: str, rows: list[dict], tail: str = "") -> None:
    (WORK / name).write_text("".join(json.dumps(row) + "\n" for row in rows) + tail)


def labelled(count: int, rng: random.Random) -> list[dict]:
    """Boats and horses with the same made-up names, which only the word before them tells apart."""
    rows = []
    for _ in range(count):
        name, sense = rng.choice(NAMES), rng.choice(list(SENSES))
        before = f"Op {rng.randrange(99)} zag men de {SENSES[sense][1]} "
        mention = {"mention": name, "offset": len(before), "kb_id": "NIL" if sense == "NIL" else f"{name}-{sense}"}
        rows.append({"text": f"{before}{name} weer.", "mention_data": [mention]})
    return rows


def write_encoder(texts: list[str]) -> None:
    words = {word for text in texts for word in text.replace(".", " .").split()}
    letters = set("".join(texts + [text.upper() for text in texts])) - {" "}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(words | letters | {f"##{each}" for each in letters})]
    pieces = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(vocabulary)}, unk_token="[UNK]"))
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=64, **sizes)).save_pretrained(
        WORK / "bert"
    )
    pieces.save(str(WORK / "bert/tokenizer.json"))


def build_models(target: Path) -> None:
    rng = random.Random(0)
    train, dev = labelled(600, rng), labelled(150, rng)
    write_lines("train.jsonl", train)
    write_lines("dev.jsonl", dev)
    facts = {sense: [{"predicate": "soort", "object": about}] for sense, (about, _) in SENSES.items() if about}
    entities = [
        {"subject_id": f"{name}-{sense}", "subject": name, "data": facts[sense]} for name in NAMES for sense in facts
    ]
    write_lines("kb.jsonl", entities)
    write_encoder([row["text"] for row in train] + ["soort: vaartuig rijdier"])
    yearmark("kb --source kb.jsonl --language nl --out kb")
    texts = [row["text"] for row in dev[:12]] + [dev[12]["text"].upper()]
    for preset in ("lstm", "transformer"):
        data = "--train train.jsonl --dev dev.jsonl --language nl --kb kb"
        yearmark(f"train {data} --encoder bert --preset {preset} --epochs 20 --out {preset}")
        model = shutil.copytree(WORK / preset, target / "models" / preset / "model")
        expected = dict(zip(texts, elcore.load(model).annotate(texts), strict=True))
        (model.parent / "expected.json").write_text(json.dumps(expected))


def build_nights(target: Path) -> None:
    """Two papers of text files, and a feed that has a revised row and is then cut short, read with other options."""
    for name, text in PAPERS.items():
        (WORK / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        (WORK / "archive" / name).write_text(text)
    story = "Op 4 zag Baleste de zinkende Kemuur weer."
    texts = [("a", story), ("a", f"{story} Zo gaat dat."), ("b", story), ("c", story)]
    rows = [{"url": url, "date": "2003", "text": text} for url, text in texts]
    common = "--model lstm --out annotations"
    yearmark(f"annotate --archive archive/trouw {common}")
    for feed, tail in (rows, ""), (rows[:3], '{"url": "c", "da'):
        write_lines("archive/feed.jsonl", feed, tail)
        yearmark(f"annotate --archive archive/feed.jsonl --id-field url {common}")
    yearmark(f"annotate --archive archive/parool --id-field url {common}")
    for name in ("archive", "annotations"):
        shutil.copytree(WORK / name, target / "nights" / name, ignore=shutil.ignore_patterns(".*", "_work"))


if __name__ == "__main__":
    WORK.mkdir()
    build_models(Path(sys.argv[1]).resolve())
    build_nights(Path(sys.argv[1]).resolve())
    shutil.rmtree(WORK)
