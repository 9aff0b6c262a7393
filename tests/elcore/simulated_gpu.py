"""A GPU for machines without one: tensors stay where they are, but say `cuda` and are as strict as if they were."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda:0")
_CROSS_DEVICES = {torch.Tensor.copy_, torch.Tensor.data.__set__, torch._has_compatible_shallow_copy_type}
_INDEXING = {torch.Tensor.__getitem__, torch.Tensor.__setitem__}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _put_on_gpu(result):
    for tensor in _tensors(result):
        tensor.untyped_storage().on_gpu = True
    return result


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


class SimulatedGpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func == torch.Tensor.device.__get__:
            return CUDA if is_on_gpu(args[0]) else func(*args)
        if func == torch.Tensor.is_cuda.__get__:
            return is_on_gpu(args[0])
        if func in (torch.Tensor.numpy, torch.Tensor.__array__) and is_on_gpu(args[0]):
            raise TypeError("can't convert a cuda tensor to numpy")
        if func == torch.Tensor.cpu:
            return args[0].clone()
        if func == torch.Tensor.to:
            return self._move(*args, **kwargs)
        if kwargs.get("device") is not None:
            if torch.device(kwargs["device"]).type != "cuda":
                return func(*args, **kwargs)
            return _put_on_gpu(func(*args, **kwargs | {"device": "cpu"}))

        tensors = _tensors((args, kwargs))
        if func in _CROSS_DEVICES or not any(map(is_on_gpu, tensors)):
            return func(*args, **kwargs)
        has_cpu_indices = func in _INDEXING and is_on_gpu(args[0])
        if not has_cpu_indices and any(tensor.dim() and not is_on_gpu(tensor) for tensor in tensors):
            raise RuntimeError(f"{func}: expected all tensors to be on the same device")
        return _put_on_gpu(func(*args, **kwargs))

    @staticmethod
    def _move(tensor, *args, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = is_on_gpu(tensor) if device is None else device.type == "cuda"
        if args and isinstance(args[0], torch.Tensor):
            to_gpu = is_on_gpu(args[0])
        moved = tensor.to(dtype or tensor.dtype, copy=to_gpu != is_on_gpu(tensor))
        return _put_on_gpu(moved) if to_gpu else moved
