"""How a Python worker loads a model. It needs no Spark, so it can be checked on any machine."""

import gc
import os
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import elcore
from elcore.errors import InputError

if TYPE_CHECKING:
    from elcore.model import Model


@lru_cache(maxsize=2)
def load_once(
    folder: str, model_id: str, threads: int, gpu: str | None = None, gpu_share: float = 1.0, **additions: Any
) -> "Model":
    """Load a model for this process: on the GPU with that address, using at most that share of its memory."""
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # The order in which nvidia-smi numbers them.
    import torch

    torch.set_num_threads(threads)
    if gpu is not None:
        if not gpu.isdigit() or int(gpu) >= torch.cuda.device_count():
            raise InputError(
                f"Spark assigned GPU {gpu}, but PyTorch {torch.__version__} on that executor sees "
                f"{torch.cuda.device_count()} GPUs. Install a CUDA build there, or drop the GPU properties."
            )
        torch.cuda.set_per_process_memory_fraction(min(gpu_share, 1.0), int(gpu))
    model = elcore.load(folder, device="cpu" if gpu is None else f"cuda:{gpu}", **additions)
    if model.id != model_id:
        raise RuntimeError(f"{folder} was replaced while the job ran. Run the job again.")
    gc.freeze()  # Spark collects garbage after every task, which would walk all of torch each time.
    return model
