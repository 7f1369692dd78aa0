"""What a GPU would demand of the code, on a computer that has none."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


class Recording(TorchDispatchMode):
    """Like a CUDA graph: it keeps the operations and their buffers, and a replay runs none of the Python."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation not in (aten._local_scalar_dense.default, aten.nonzero.default), "a value was read back"
        assert operation != aten.lift_fresh.default, "a tensor was made from Python's data"
        result = operation(*args, **kwargs or {})
        self.calls.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        with torch.no_grad():
            for operation, args, kwargs, result in self.calls:
                if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
                    for buffer, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs))):
                        if isinstance(buffer, torch.Tensor) and buffer is not new:
                            buffer.copy_(new)


ELSEWHERE = torch.device("meta")  # the one other device that every build of torch can name


class Remote(torch.Tensor):
    """A tensor that says it is on another device, and keeps its values on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=ELSEWHERE, **layout)
        tensor.values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


def _compute(operation, args, kwargs):
    tensors = [item for item in tree_leaves((args, kwargs)) if isinstance(item, torch.Tensor)]
    remote = any(isinstance(tensor, Remote) for tensor in tensors)
    if remote and operation not in (aten.copy_.default, aten._to_copy.default):
        indexing = operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
        checked = [args[0], *args[2:3]] if indexing else tensors  # as on CUDA, indices and scalars may be on the CPU
        left = [tensor for tensor in checked if not isinstance(tensor, Remote) and tensor.ndim]
        assert not left, f"{operation} mixes devices"
    if kwargs.get("device") is not None:
        remote = kwargs["device"] == ELSEWHERE
        kwargs = kwargs | {"device": torch.device("cpu")}
    local_args, local_kwargs = tree_map_only(Remote, lambda tensor: tensor.values, (args, kwargs))
    result = operation(*local_args, **local_kwargs)
    if args and isinstance(result, torch.Tensor) and result is local_args[0] and operation._schema.is_mutable:
        return args[0]
    return tree_map_only(torch.Tensor, Remote, result) if remote else result


class SecondDevice(TorchDispatchMode):
    """Within it, ELSEWHERE computes as the CPU does, and refuses to mix with the CPU as CUDA does."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def __enter__(self):
        self.literals = _Literals().__enter__()
        return super().__enter__()

    def __exit__(self, *details):
        super().__exit__(*details)
        self.literals.__exit__(*details)


class _Literals(TorchFunctionMode):
    """torch makes a tensor from Python's data before any dispatch, and would drop its values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.tensor and torch.device(kwargs.get("device") or "cpu") == ELSEWHERE:
            return function(*args, **kwargs | {"device": "cpu"}).to(ELSEWHERE)
        if function is torch.Tensor.__getitem__ and isinstance(args[1], list):
            return args[0][torch.tensor(args[1])]
        return function(*args, **kwargs)
