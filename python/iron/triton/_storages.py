"""Where every living tensor is, for the checker to judge the addresses that a kernel computes."""

import gc

import torch


def list_storages() -> list[tuple[int, int]]:
    """Return the start and the bytes of each storage on the host."""
    found = []
    with torch._C.DisableTorchFunction():
        # `isinstance` would run code of any object's that pretends to have another class.
        for value in gc.get_objects():
            if type(value) is torch.UntypedStorage:
                found.append(value)
            elif issubclass(type(value), torch.Tensor) and _has_memory(value):
                found.append(value.untyped_storage())
                # A gradient has no Python object until something asks for it.
                if value.is_leaf and value.grad is not None and _has_memory(value.grad):
                    found.append(value.grad.untyped_storage())
    return [(one.data_ptr(), one.nbytes()) for one in found if one.device.type == "cpu"]


def _has_memory(tensor: torch.Tensor) -> bool:
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return bool(torch._C._has_storage(tensor)) and not is_wrapper
