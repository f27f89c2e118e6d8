"""The library's operations: the shapes of their results, and fitting tensors to their kernels."""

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

# The type that PyTorch's schemas give an option, and its default or else `...`.
Option = tuple[str, Any]

OPERATIONS: dict[str, "Operation"] = {}


class Operation:
    """`results` takes the inputs and then the options. `fit` returns inputs as the kernels want.

    The library lets an output be the same tensor as an input that is named in `in_place`.
    """

    def __init__(
        self,
        name: str,
        inputs: str,
        results: Callable[..., list[Result]],
        options: Mapping[str, Option] | None = None,
        outputs: str = "out",
        in_place: str = "",
        fit: Callable[..., Tensors] | None = None,
    ) -> None:
        self.name, self.results, self.fit = name, results, fit
        self.inputs, self.outputs = inputs.split(), outputs.split()
        self.in_place = in_place.split()
        self.options = options or {}
        self.defaults = tuple(default for _, default in self.options.values())
        names = [name.removesuffix("?") for name in self.inputs] + self.outputs
        self.native = _core.Operation(name, names, len(self.outputs))
        OPERATIONS[name] = self

    def schema(self) -> str:
        parameters = [
            f"Tensor? {name[:-1]}" if name.endswith("?") else f"Tensor {name}"
            for name in self.inputs
        ]
        for name, (kind, default) in self.options.items():
            parameters.append(f"{kind} {name}" + ("" if default is ... else f"={default}"))
        results = ", ".join("Tensor" for _ in self.outputs)
        return f"({', '.join(parameters)}) -> " + (f"({results})" if "," in results else results)

    def refuse(self, reason: str) -> UsageError:
        return UsageError(f"{self.name}: {reason}")

    def _results(self, tensors: Tensors, options: Options) -> list[Result]:
        for name, tensor in zip(self.inputs, tensors, strict=True):
            if not hasattr(tensor, "__dlpack__") and not (tensor is None and name.endswith("?")):
                raise self.refuse(f"{name} is of the type {type(tensor).__name__}, and no tensor")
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
                raise self.refuse(f"{name} is {_KINDS[kind]}, and not {value!r}")
        results = self._results(tensors, options)
        if outs:
            self.check_outs(outs, [(s, d if isinstance(d, str) else d.dtype) for s, d in results])
        for name, out in zip(self.outputs, outs, strict=False):
            if reason := _core.refusal_of(out, True):
                raise self.refuse(f"{name} {reason}")
        tensors = tuple(map(self._readable, self.inputs, tensors))
        return self._launch(self.fit(*tensors) if self.fit else tensors, options, outs, results)

    def _readable(self, name: str, tensor: Any) -> Any:
        if tensor is None or _core.extent_of(tensor):
            return tensor
        if reason := _core.refusal_of(tensor, False):
            raise self.refuse(f"{name.removesuffix('?')} {reason}")
        return _arrays.copy_of(tensor)

    def _launch(
        self, tensors: Tensors, options: Options, outs: Sequence[Any], results: Sequence[Result]
    ) -> Any:
        # What a kernel cannot write as it is goes through a new tensor.
        taken = [
            (_core.extent_of(tensor), name in self.in_place)
            for name, tensor in zip(self.inputs, tensors, strict=True)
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


_KINDS = {
    "bool": "True or False",
    "int": "an integer from 0 to 2^32 - 1",
    "float": "a number",
    "float?": "a number or None",
}


def _suits(kind: str, value: Any) -> bool:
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


def _shape(name: str, tensor: Any, rank: int) -> tuple[int, ...]:
    shape = tuple(tensor.shape)
    if len(shape) < rank:
        raise UsageError(f"{name} needs {rank} or more axes, and has the shape {shape}")
    return shape


def _broadcast(a: Shape, b: Shape) -> tuple[int, ...]:
    sizes = []
    for x, y in itertools.zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x != 1 and y != 1 and x != y:
            raise UsageError(f"a and b do not broadcast: they have {tuple(a)} and {tuple(b)}")
        sizes.append(y if x == 1 else x)
    return tuple(reversed(sizes))


def _like_first(x: Any, *rest: Any) -> list[Result]:
    return [(x.shape, x)]


def _matmul_results(a: Any, b: Any, transpose_a: bool, transpose_b: bool, _: bool) -> list[Result]:
    left, right = _shape("a", a, 2), _shape("b", b, 2)
    rows, columns = left[-1 if transpose_a else -2], right[-2 if transpose_b else -1]
    return [((*_broadcast(left[:-2], right[:-2]), rows, columns), a)]


def _fit_lengths(q: Any, k: Any, v: Any, lengths: Any) -> Tensors:
    if lengths is not None and _arrays.dtype_name(lengths) in ("i32", "i64"):
        lengths = _arrays.copy_of(lengths.clip(0, 2**31 - 1), "int32")
    return q, k, v, lengths


def _conv_results(x: Any, weights: Any, *options: int) -> list[Result]:
    image, filters = _shape("x", x, 4), _shape("weights", weights, 4)
    sides = []
    for axis in (0, 1):
        stride, padding, dilation = options[axis:6:2]
        room = image[1 + axis] + 2 * padding - dilation * (filters[1 + axis] - 1) - 1
        if stride < 1 or room < 0:
            raise UsageError("stride is at least 1, and the weights must fit in x with its padding")
        sides.append(room // stride + 1)
    return [((image[0], *sides, filters[0]), x)]


def _top_results(x: Any, k: int, _: bool) -> list[Result]:
    *rows, size = _shape("x", x, 1)
    if k > size:
        raise UsageError(f"k is {k}, and a row of x has {size} elements")
    return [((*rows, k), x), ((*rows, k), "int64")]


def _quantize_results(weights: Any, bits: int, block: int) -> list[Result]:
    if bits not in (4, 8) or block not in (32, 64, 128, 256):
        raise UsageError(f"bits is 4 or 8 and block 32, 64, 128 or 256, and not {bits} and {block}")
    *rows, size = _shape("weights", weights, 1)
    blocks = (size + block - 1) // block
    return [((*rows, blocks * (block * bits // 32)), "int32"), ((*rows, blocks, 2), weights)]


def _dequantize_results(_: Any, scales: Any, bits: int, block: int, size: Any) -> list[Result]:
    *rows, blocks, _ = _shape("scales", scales, 2)
    return [((*rows, size or blocks * block), scales)]


def _attention_results(q: Any, k: Any, v: Any, *rest: Any) -> list[Result]:
    return [((*_shape("q", q, 2)[:-1], _shape("v", v, 3)[-1]), q)]


def _transpose_results(x: Any) -> list[Result]:
    *batch, rows, columns = _shape("x", x, 2)
    return [((*batch, columns, rows), x)]


def _twice(x: Any, *rest: Any) -> list[Result]:
    return [(x.shape, x), (x.shape, x)]


def _define() -> None:
    unary = "abs negative exp log sqrt rsqrt sin cos tanh erf sigmoid relu silu gelu gelu_tanh"
    for name in [*unary.split(), "softmax", "cumsum"]:
        Operation(name, "x", _like_first, in_place="x")
    binary = "add subtract multiply divide power maximum minimum swiglu geglu"
    for name in binary.split():
        Operation(name, "a b", lambda a, b: [(_broadcast(a.shape, b.shape), a)], in_place="a b")
    for name in ("sum", "max"):
        Operation(name, "x", lambda x: [(_shape("x", x, 1)[:-1], x)])
    Operation("argmax", "x", lambda x: [(_shape("x", x, 1)[:-1], "int64")])
    Operation("transpose", "x", _transpose_results)
    Operation("gemv", "matrix x", lambda matrix, x: [(_shape("matrix", matrix, 2)[:1], x)])
    Operation("gather", "table indices", lambda t, i: [((*i.shape, *_shape("table", t, 1)[1:]), t)])
    ScatterAdd()

    off, on = ("bool", False), ("bool", True)
    flags = {"transpose_a": off, "transpose_b": off, "allow_tf32": off}
    Operation("matmul", "a b", _matmul_results, flags)

    small, larger = {"epsilon": ("float", 1e-6)}, {"epsilon": ("float", 1e-5)}
    Operation("rms_norm", "x weight", _like_first, small, in_place="x")
    Operation("layer_norm", "x weight bias", _like_first, larger, in_place="x")
    Operation("add_rms_norm", "x residual weight", _twice, small, "sum out", "x residual")
    Operation("add_layer_norm", "x residual weight bias", _twice, larger, "sum out", "x residual")

    scale: dict[str, Option] = {"scale": ("float?", None)}
    Operation("attention", "q k v", _attention_results, {"causal": off, **scale})
    Operation("decode_attention", "q k v lengths?", _attention_results, scale, fit=_fit_lengths)
    Operation("rope", "x cos sin", _like_first, {"interleaved": off}, in_place="x")

    pairs = {"stride": 1, "padding": 0, "dilation": 1}
    sides = {f"{name}_{side}": ("int", usual) for name, usual in pairs.items() for side in "hw"}
    Operation("conv2d", "x weights", _conv_results, {**sides, "groups": ("int", 1)})

    ranked = "values indices"
    Operation(
        "sort", "x", lambda x, _: [(x.shape, x), (x.shape, "int64")], {"descending": off}, ranked
    )
    Operation("top_k", "x", _top_results, {"k": ("int", ...), "largest": on}, ranked)

    code = {"bits": ("int", 4), "block": ("int", 64)}
    Operation("quantize", "weights", _quantize_results, code, "codes scales")
    Operation("dequantize", "codes scales", _dequantize_results, {**code, "size": ("int", 0)})
    Operation(
        "quantized_gemv",
        "codes scales x",
        lambda codes, _, x, *rest: [(_shape("codes", codes, 2)[:1], x)],
        code,
    )


_define()
