"""How a Python worker loads a model. It needs no Spark, so it can be checked on any machine."""

import gc
import os
from typing import TYPE_CHECKING, Any

import elcore
from elcore.errors import InputError

if TYPE_CHECKING:
    from elcore.model import Model

MAX_MODELS = 2
CONTEXT_BYTES = 1 << 30  # What CUDA takes of a GPU for each process, outside torch's count.
_MODELS: dict[tuple[Any, ...], "Model"] = {}  # The last one was used last.


def load_once(
    folder: str, model_id: str, threads: int, gpu: str | None = None, gpu_share: float = 1.0, **additions: Any
) -> "Model":
    """Load a model for this process: on the GPU with that address, using at most that share of its memory."""
    key = (folder, model_id, threads, gpu, gpu_share)
    if key not in _MODELS:
        os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # The order in which nvidia-smi numbers them.
        import torch

        torch.set_num_threads(threads)
        if gpu is not None:
            _claim(gpu, gpu_share)
        _make_room()
        model = elcore.load(folder, device="cpu" if gpu is None else f"cuda:{gpu}", **additions)
        if model.id != model_id:
            raise RuntimeError(f"{folder} was replaced while the job ran. Run the job again.")
        _MODELS[key] = model
        gc.freeze()  # Spark collects garbage after every task, which would walk all of torch each time.
    _MODELS[key] = _MODELS.pop(key)
    return _MODELS[key]


def _claim(gpu: str, share: float) -> None:
    import torch

    if not gpu.isdigit() or int(gpu) >= torch.cuda.device_count():
        raise InputError(
            f"Spark assigned GPU {gpu}, but PyTorch {torch.__version__} on that executor sees "
            f"{torch.cuda.device_count()} GPUs. Install a CUDA build there, or drop the GPU properties."
        )
    total = torch.cuda.get_device_properties(int(gpu)).total_memory
    usable = min(share, 1.0) - CONTEXT_BYTES / total
    if usable <= 0:
        raise InputError(
            f"a share of {share:g} of GPU {gpu} is {share * total / 2**30:.1f} GB, and CUDA itself needs "
            f"{CONTEXT_BYTES / 2**30:g} GB for each task. Raise spark.task.resource.gpu.amount."
        )
    torch.cuda.set_device(int(gpu))  # Or this process would take memory on the first GPU too.
    torch.cuda.set_per_process_memory_fraction(usable, int(gpu))


def _make_room() -> None:
    """Free the model that was used longest ago. Its parts refer to each other, so only the collector can."""
    if len(_MODELS) >= MAX_MODELS:
        del _MODELS[next(iter(_MODELS))]
        gc.unfreeze()
        gc.collect()
