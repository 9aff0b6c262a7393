"""Compare a GPU with one CPU core, in results and speed, through the code that executors run. Needs no Spark.

python benchmarks/gpu.py --model MODEL --archive ARCHIVE [--gpu 0] [--share 1]
"""

import argparse
import sys

import pyarrow as pa
from in_process import archive_batches, seconds

import elcore
from elcore.errors import InputError
from elcore.worker import load_once

MIN_AGREEMENT = 0.99  # Mixed precision may tip a close call.


def annotate(name: str, folder: str, documents: pa.RecordBatch, gpu: str | None, share: float) -> set[tuple]:
    model = load_once(folder, elcore.model_id(folder), 1, gpu, share)
    model.annotate_arrow(documents["text"][:1])
    spent, found = seconds(lambda: model.annotate_arrow(documents["text"], documents["date"]))
    print(f"{name}: {found.field('n_tokens').sum().as_py() / spent:,.0f} tokens a second")
    rows = enumerate(found.field("mentions").to_pylist())
    return {
        (row, each["start"], each["end"], each["type"], each["entity_id"])
        for row, mentions in rows
        for each in mentions
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--archive", required=True, help="A small one: all of it is held in memory.")
    parser.add_argument("--gpu", default="0")
    parser.add_argument("--share", type=float, default=1.0, help="The share of the GPU's memory to use.")
    arguments = parser.parse_args()
    documents = pa.concat_batches(list(archive_batches(arguments.archive)))
    on_cpu = annotate("CPU", arguments.model, documents, None, 1.0)
    on_gpu = annotate("GPU", arguments.model, documents, arguments.gpu, arguments.share)
    agreement = len(on_cpu & on_gpu) / max(1, len(on_cpu | on_gpu))
    print(f"{agreement:.2%} of {len(on_cpu | on_gpu):,} mentions agree")
    sys.exit(agreement < MIN_AGREEMENT)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
