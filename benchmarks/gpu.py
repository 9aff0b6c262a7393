"""Compare a GPU with one CPU core, in results and speed, through the code that executors run. Needs no Spark.

python benchmarks/gpu.py --model MODEL --archive ARCHIVE [--gpu 0] [--share 1]
"""

import argparse
import sys
import time

import pyarrow as pa

import elcore
from elcore.errors import InputError
from elcore.formats.streams import open_local
from elcore.formats.tasks import plan_tasks, read_task
from elcore.worker import load_once
from jobs.archive import list_files
from jobs.settings.archive import ArchiveSettings

MIN_AGREEMENT = 0.99  # Mixed precision may tip a close call.


def annotate(name: str, folder: str, documents: pa.RecordBatch, gpu: str | None, share: float) -> set[tuple]:
    model = load_once(folder, elcore.model_id(folder), 1, gpu, share)
    model.annotate_arrow(documents["text"][:1])
    started = time.monotonic()
    found = model.annotate_arrow(documents["text"], documents["date"])
    print(f"{name}: {found.field('n_tokens').sum().as_py() / (time.monotonic() - started):,.0f} tokens a second")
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
    settings = ArchiveSettings(archive=arguments.archive)
    options = settings.read_options()
    tasks = plan_tasks(list_files(None, settings), options, 1)
    documents = pa.concat_batches([batch for task in tasks for batch in read_task(task, options, open_local)])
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
