"""Running one of the library's operations: checking its arguments, and making its results."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _arrays, _core
from ._arrays import Shape
from ._errors import UsageError

Tensors = tuple[Any, ...]
Options = tuple[Any, ...]
Extent = tuple[int, int, list[tuple[int, int]]]  # Two addresses, and each axis's size and stride

# A shape, and an input whose dtype it has or else the name of a dtype.
Result = tuple[Shape, Any]

# The type that PyTorch's schemas give an option, or else the words that it may be, and then its
# default or `...`.
Option = tuple[str | tuple[str, ...], Any]

OPERATIONS: dict[str, "Operation"] = {}


class Operation:
    """`results` takes the inputs and then the options.

    An input whose name ends in "?" may be None. With "??" that is its default, and it comes after
    the options in PyTorch's schema. The library lets an output be the same tensor as an input that
    is named in `in_place`, and takes those in `tables` in 32 bits.
    """

    def __init__(
        self,
        name: str,
        inputs: str,
        results: Callable[..., list[Result]],
        options: Mapping[str, Option] | None = None,
        outputs: str = "out",
        in_place: str = "",
        tables: str = "",
    ) -> None:
        self.name, self.results, self.tables = name, results, tables.split()
        self.inputs, self.outputs = inputs.split(), outputs.split()
        self.in_place = in_place.split()
        self.options = options or {}
        self.defaults = tuple(default for _, default in self.options.values())
        self.names = [name.rstrip("?") for name in self.inputs]
        self.early = sum(not name.endswith("??") for name in self.inputs)
        self.parameters = [*self.names[: self.early], *self.options, *self.names[self.early :]]
        self.native = _core.Operation(name, self.names + self.outputs, len(self.outputs))
        OPERATIONS[name] = self

    def schema(self) -> str:
        parameters = [
            f"Tensor? {name[:-1]}" if name.endswith("?") else f"Tensor {name}"
            for name in self.inputs[: self.early]
        ]
        for name, (kind, default) in self.options.items():
            start = f"{kind if isinstance(kind, str) else 'str'} {name}"
            parameters.append(start if default is ... else f"{start}={default!r}")
        parameters += [f"Tensor? {name}=None" for name in self.names[self.early :]]
        results = ", ".join("Tensor" for _ in self.outputs)
        return f"({', '.join(parameters)}) -> " + (f"({results})" if "," in results else results)

    def join(self, tensors: Sequence[Any], options: Sequence[Any]) -> tuple[Any, ...]:
        """Return the arguments in the schema's order."""
        return (*tensors[: self.early], *options, *tensors[self.early :])

    def split(self, arguments: Sequence[Any]) -> tuple[Tensors, Options]:
        """Undo `join`. PyTorch leaves out the last arguments if they have their defaults."""
        usual = self.join([None] * len(self.inputs), self.defaults)
        every = (*arguments, *usual[len(arguments) :])
        late = self.early + len(self.options)
        return every[: self.early] + every[late:], every[self.early : late]

    def refuse(self, reason: str) -> UsageError:
        return UsageError(f"{self.name}: {reason}")

    def _results(self, tensors: Tensors, options: Options) -> list[Result]:
        for name, tensor in zip(self.inputs, tensors, strict=True):
            if not hasattr(tensor, "__dlpack__") and not (tensor is None and name.endswith("?")):
                kind = type(tensor).__name__
                raise self.refuse(f"{name.rstrip('?')} is of the type {kind}, and no tensor")
        try:
            return self.results(*tensors, *options)
        except UsageError as error:
            raise self.refuse(str(error)) from None

    def allocate(self, tensors: Tensors, options: Options) -> Any:
        """Return results that hold nothing yet."""
        made = [_empty(tensors[0], result) for result in self._results(tensors, options)]
        return made[0] if len(made) == 1 else tuple(made)

    def check_outs(self, outs: Sequence[Any], wanted: Sequence[tuple[Shape, object]]) -> None:
        if len(outs) != len(wanted):
            raise self.refuse(f"out is a tensor for each of: {', '.join(self.outputs)}")
        for name, out, (shape, dtype) in zip(self.outputs, outs, wanted, strict=True):
            if not hasattr(out, "__dlpack__"):
                raise self.refuse(f"{name} is of the type {type(out).__name__}, and no tensor")
            if tuple(out.shape) != tuple(shape):
                raise self.refuse(
                    f"{name} must have the shape {tuple(shape)}, and has {tuple(out.shape)}"
                )
            if str(out.dtype).removeprefix("torch.") != str(dtype).removeprefix("torch."):
                raise self.refuse(f"{name} must hold {dtype}, and holds {out.dtype}")

    def run(self, tensors: Tensors, options: Options, outs: Sequence[Any]) -> Any:
        for (name, (kind, _)), value in zip(self.options.items(), options, strict=True):
            if not _suits(kind, value):
                wanted = _KINDS[kind] if isinstance(kind, str) else f"one of {', '.join(kind)}"
                raise self.refuse(f"{name} is {wanted}, and not {value!r}")
        results = self._results(tensors, options)
        if outs:
            self.check_outs(outs, [(s, d if isinstance(d, str) else d.dtype) for s, d in results])
        for name, out in zip(self.outputs, outs, strict=False):
            if reason := _core.refusal_of(out, True):
                raise self.refuse(f"{name} {reason}")
        numbers = tuple(
            value if isinstance(kind, str) else kind.index(value)
            for (kind, _), value in zip(self.options.values(), options, strict=True)
        )
        return self._launch(tuple(map(self._readable, self.names, tensors)), numbers, outs, results)

    def _readable(self, name: str, tensor: Any) -> Any:
        if name in self.tables and tensor is not None and _arrays.dtype_name(tensor) == "i64":
            return _arrays.copy_of(tensor.clip(-1, 2**31 - 1), "int32")
        if tensor is None or _core.extent_of(tensor):
            return tensor
        if reason := _core.refusal_of(tensor, False):
            raise self.refuse(f"{name} {reason}")
        return _arrays.copy_of(tensor)

    def _launch(
        self, tensors: Tensors, options: Options, outs: Sequence[Any], results: Sequence[Result]
    ) -> Any:
        # What a kernel cannot write as it is goes through a new tensor.
        taken = [
            (_core.extent_of(tensor), name in self.in_place)
            for name, tensor in zip(self.names, tensors, strict=True)
            if outs and tensor is not None
        ]
        targets = []
        for out, (shape, dtype) in itertools.zip_longest(outs, results):
            is_index = isinstance(dtype, str) and dtype == "int64"
            if out is not None and not is_index and _claim(out, taken):
                targets.append(out)
            else:
                like = tensors[0] if out is None else out
                made = "int32" if is_index else dtype if out is None else out
                targets.append(_empty(like, (shape, made)))
        self.native.run((*tensors, *targets), options, not outs)

        finished = []
        for out, target, (_, dtype) in itertools.zip_longest(outs, targets, results):
            if out is not None:
                finished.append(out if out is target else _arrays.copy_into(out, target))
            elif isinstance(dtype, str) and dtype == "int64":
                finished.append(_arrays.copy_of(target, dtype))
            else:
                finished.append(target)
        return finished[0] if len(finished) == 1 else tuple(finished)


class ScatterAdd(Operation):
    """The kernel adds to its table, and this to a copy unless `out` is the table."""

    def __init__(self) -> None:
        super().__init__("scatter_add", "rows indices table", lambda _, __, t: [(t.shape, t)])
        self.native = _core.Operation(self.name, self.inputs, 1)

    def _launch(
        self, tensors: Tensors, options: Options, outs: Sequence[Any], results: Sequence[Result]
    ) -> Any:
        *sources, table = tensors
        taken = [(_core.extent_of(source), False) for source in sources]
        is_in_place = bool(outs) and outs[0] is table and _claim(table, taken)
        target = table if is_in_place else _arrays.copy_of(table)
        self.native.run((*sources, target), (), not is_in_place)
        return _arrays.copy_into(outs[0], target) if outs and not is_in_place else target


class AppendCache(Operation):
    """It has no result, and writes to its last two inputs."""

    def __init__(self) -> None:
        super().__init__("append_cache", "k v slots k_pages v_pages", lambda *_: [], outputs="")
        self.native = _core.Operation(self.name, self.inputs, 2)

    def schema(self) -> str:
        return "(Tensor k, Tensor v, Tensor slots, Tensor(a!) k_pages, Tensor(b!) v_pages) -> ()"

    def allocate(self, tensors: Tensors, options: Options) -> None:
        return None

    def _readable(self, name: str, tensor: Any) -> Any:
        return tensor if name.endswith("pages") else super()._readable(name, tensor)

    def _launch(
        self, tensors: Tensors, options: Options, outs: Sequence[Any], results: Sequence[Result]
    ) -> None:
        self.native.run(tensors, (), False)


_KINDS = {
    "bool": "True or False",
    "int": "an integer from 0 to 2^32 - 1",
    "float": "a number",
    "float?": "a number or None",
}


def _suits(kind: str | tuple[str, ...], value: Any) -> bool:
    if not isinstance(kind, str):
        return isinstance(value, str) and value in kind
    if kind == "int":
        return hasattr(value, "__index__") and not hasattr(value, "__len__") and 0 <= value < 2**32
    if kind == "bool":
        return isinstance(value, int)
    is_number = hasattr(value, "__float__") and not hasattr(value, "__len__")
    return is_number or (value is None and kind == "float?")


def _empty(beside: Any, result: Result) -> Any:
    shape, dtype = result
    return (
        _arrays.empty(beside, shape, dtype)
        if isinstance(dtype, str)
        else _arrays.empty(dtype, shape)
    )


def _claim(out: Any, taken: list[tuple[Extent | None, bool]]) -> bool:
    """Return whether kernels can write `out`, beside tensors that each say if it may be them."""
    extent = _core.extent_of(out)
    if extent is None:
        return False
    for other, may_be_same in taken:
        overlaps = other and other[0] < extent[1] and extent[0] < other[1]
        if overlaps and not (may_be_same and other == extent):
            return False
    taken.append((extent, False))
    return True
