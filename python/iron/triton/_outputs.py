"""Saving, restoring and comparing the memory that a kernel's configurations write."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from ._arguments import tensors_in
from ._recording import Launch

# A kernel may reach all of a tensor's storage. Of a larger one than this, only the tensor is kept.
_LARGEST_WHOLE_STORAGE = 256 << 20
_CHUNK = 1 << 24
_SAMPLE = 1 << 16

# By the coarsest numbers that a kernel rounds to, as TTIR spells them.
_TOLERANCES = (
    (r"fp_to_fp[^\n]*-> \S*f8E", 0.26),
    (r"bf16", 3e-2),
    (r"f16|tf32|f8E", 4e-3),
    (r"f32", 1e-4),
    (r"", 1e-9),
)


def _span(tensor: Any) -> tuple[int, int]:
    """Return its first byte in its storage, and the end of its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    first = tensor.storage_offset() * tensor.element_size()
    return first, first + (last + 1) * tensor.element_size()


class Region:
    """Some bytes that a launch may write, and what they held before any did."""

    def __init__(self, name: str, tensor: Any, is_whole: bool, is_read: bool) -> None:
        self.name, self._dtype = name, tensor.dtype
        storage = tensor.untyped_storage()
        whole = storage.nbytes() // tensor.element_size() * tensor.element_size()
        first, end = (0, whole) if is_whole else _span(tensor)
        self._origin = (_span(tensor)[0] - first) // tensor.element_size()
        with torch._C.DisableTorchFunction():  # A mode would take it for a new tensor.
            everything = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
        self._bytes = everything[first:end]
        self._original = self.copy()
        # What a caller has filled with one value is meant to show where nothing is stored.
        own = everything[slice(*_span(tensor))].view(-1, tensor.element_size())
        self._may_be_stale = not is_read and not torch.equal(own[1:], own[:-1])

    def copy(self) -> Any:
        """Tuning must not run a GPU out of memory, so a large copy is kept on the host."""
        place = self._bytes.device
        if self._bytes.is_cuda and len(self._bytes) > torch.cuda.mem_get_info(place)[0] // 16:
            place = torch.device("cpu")
        return self._bytes.to(place, copy=True)

    def load(self, contents: Any) -> None:
        self._bytes.copy_(contents)

    def restore(self) -> None:
        self.load(self._original)

    def prepare(self) -> None:
        """An output may hold the right answer from before, which would hide a missing store."""
        if self._may_be_stale:
            self._bytes.fill_(0xFF)
        else:
            self.restore()

    def _numbers(self, contents: Any) -> Any:
        numbers = contents.to(self._bytes.device).view(self._dtype)
        return numbers.float() if numbers.is_floating_point() and numbers.itemsize < 4 else numbers

    def _chunks(self, expected: Any) -> Iterator[tuple[int, Any, Any]]:
        step = _CHUNK * self._dtype.itemsize
        for start in range(0, len(expected), step):
            wanted, found = (one[start : start + step] for one in (expected, self._bytes))
            if not torch.equal(wanted.to(found.device), found):
                yield start // self._dtype.itemsize, self._numbers(wanted), self._numbers(found)

    def _typical_size(self, expected: Any) -> float:
        """Sums cancel, so a small element carries the rounding of the larger ones."""
        size = self._dtype.itemsize
        step = len(expected) // size // _SAMPLE | 1
        now, before = (
            self._numbers(one.view(-1, size)[::step].reshape(-1))
            for one in (expected, self._original)
        )
        is_result = now.isfinite() & (now != 0)
        if not self._may_be_stale:
            is_result &= now != before
        sizes = now[is_result].abs()
        return float(sizes.quantile(0.9, interpolation="lower")) if len(sizes) else 0

    def difference(self, expected: Any, ttir: str) -> str:
        """Say how it differs from an earlier copy by more than rounding would, or return ""."""
        rtol = next(value for pattern, value in _TOLERANCES if re.search(pattern, ttir))
        atol, count, example = None, 0, ""
        for start, wanted, found in self._chunks(expected):
            if wanted.is_floating_point():
                atol = rtol * self._typical_size(expected) if atol is None else atol
                is_wrong = ~torch.isclose(found, wanted, rtol, atol, equal_nan=True)
            else:
                is_wrong = found != wanted
                # A float that was near a step may have been rounded to the next integer.
                if "arith.fpto" in ttir and is_wrong.sum() <= len(found) // 100:
                    is_wrong = (found.double() - wanted.double()).abs() > 1
            count += int(is_wrong.sum())
            if count and not example:
                place = int(is_wrong.byte().argmax())
                example = (
                    f"at offset {start + place - self._origin} it has {found[place].item():.6g}, "
                    f"and not {wanted[place].item():.6g}"
                )
        plural = "s" * (count != 1)
        return f"'{self.name}' differs in {count} element{plural}: {example}" if count else ""


def _storages(values: Iterable[Any]) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors_in(values)}


def find_regions(arguments: dict[str, Any], launches: Sequence[Launch] | None) -> list[Region]:
    """Return what the launches may write of a call's arguments. With none known, that is all."""
    read = written = _storages(arguments.values())
    if launches is not None:
        values = [
            (one.kernel.launcher, *pair) for one in launches for pair in enumerate(one.values)
        ]
        read = _storages(value for kernel, place, value in values if kernel.reads(place))
        written = _storages(value for kernel, place, value in values if kernel.writes(place))
    sharers: dict[int, list[tuple[str, Any]]] = {}
    for name, value in arguments.items():
        for tensor in tensors_in([value]):
            if tensor.numel() > 0 and (storage := tensor.untyped_storage().data_ptr()) in written:
                sharers.setdefault(storage, []).append((name, tensor))
    regions = []
    for storage, named in sharers.items():
        is_whole = (
            len({tensor.dtype for _, tensor in named}) == 1
            and named[0][1].untyped_storage().nbytes() <= _LARGEST_WHOLE_STORAGE
        )
        for name, tensor in named[:1] if is_whole else named:
            regions.append(Region(name, tensor, is_whole, storage in read))
    return regions
