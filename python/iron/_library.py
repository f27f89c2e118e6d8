"""The library's operations: their parameters, and the shapes of their results."""

import itertools
from collections.abc import Callable
from typing import Any

from ._arrays import Shape
from ._errors import UsageError
from ._operations import OPERATIONS, AppendCache, Operation, Option, Result, ScatterAdd

__all__ = ["OPERATIONS"]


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


def _with_totals(q: Any, k: Any, v: Any, *rest: Any) -> list[Result]:
    return [*_attention_results(q, k, v), (q.shape[:-1], "float32")]


def _linear_results(x: Any, weights: Any, *rest: Any) -> list[Result]:
    *_, is_gated, _ = rest
    rows = _shape("weights", weights, 2)[0]
    return [((*_shape("x", x, 1)[:-1], rows // 2 if is_gated else rows), x)]


def _scaled_results(a: Any, b: Any, a_scales: Any, b_scales: Any, dtype: str) -> list[Result]:
    return [((_shape("a", a, 2)[0], _shape("b", b, 2)[0]), dtype)]


def _routing_results(logits: Any, k: int, _: bool) -> list[Result]:
    tokens, experts = _shape("logits", logits, 2)[-2:]
    tables = [(shape, "int32") for shape in ((tokens, k), (tokens * k,), (experts,))]
    return [((tokens, k), "float32"), *tables]


def _grouped_results(x: Any, weights: Any, ends: Any, rows: Any) -> list[Result]:
    slots = _shape("x", x, 2)[0] if rows is None else _shape("rows", rows, 1)[0]
    return [((slots, _shape("weights", weights, 3)[1]), x)]


def _scan_results(x: Any, delta: Any, a: Any, *rest: Any) -> list[Result]:
    return [(x.shape, x), ((*_shape("x", x, 2)[:-2], *a.shape), "float32")]


def _losses(logits: Any, *rest: Any) -> list[Result]:
    return [(_shape("logits", logits, 1)[:-1], "float32")]


def _like_inputs(*places: int) -> Callable[..., list[Result]]:
    return lambda *given: [(given[place].shape, given[place]) for place in places]


_OFF, _ON = ("bool", False), ("bool", True)
_ACTIVATIONS = ("none", "relu", "silu", "gelu", "gelu_tanh", "sigmoid", "tanh")
_CODE: dict[str, Option] = {"bits": ("int", 4), "block": ("int", 64)}
_RMS: dict[str, Option] = {"epsilon": ("float", 1e-6)}
_LAYER: dict[str, Option] = {"epsilon": ("float", 1e-5)}


def _define_attention() -> None:
    scores: dict[str, Option] = {
        "scale": ("float?", None),
        "window": ("int", 0),
        "soft_cap": ("float", 0.0),
    }
    options = {"causal": _OFF, **scores}
    starts, any_starts = "query_starts key_starts", "query_starts?? key_starts??"
    Operation("attention", "q k v sinks??", _attention_results, options)
    Operation(
        "varlen_attention", f"q k v {starts} sinks??", _attention_results, options, tables=starts
    )
    Operation(
        "attention_with_totals",
        f"q k v sinks?? {any_starts}",
        _with_totals,
        options,
        "out log_totals",
        tables=starts,
    )
    Operation(
        "attention_backward",
        f"q k v out d_out log_totals {any_starts}",
        _like_inputs(0, 1, 2),
        {**options, "deterministic": _OFF},
        "d_q d_k d_v",
        tables=starts,
    )
    Operation(
        "decode_attention", "q k v lengths? sinks??", _attention_results, scores, tables="lengths"
    )
    Operation(
        "paged_attention",
        "q k_pages v_pages page_table lengths query_starts?? sinks??",
        _attention_results,
        scores,
        tables="page_table lengths query_starts",
    )
    AppendCache()
    Operation("rope", "x cos sin", _like_first, {"interleaved": _OFF}, in_place="x")
    Operation(
        "rope_backward", "d_out cos sin", _like_first, {"interleaved": _OFF}, in_place="d_out"
    )


def _define_serving() -> None:
    steps: dict[str, Option] = {"activation": (_ACTIVATIONS, "none"), "gated": _OFF, **_RMS}
    inputs = "x weights bias?? norm_weight?? residual??"
    Operation("linear", inputs, _linear_results, steps, in_place="residual")
    dtype: dict[str, Option] = {"dtype": (("bfloat16", "float16", "float32", "int32"), "bfloat16")}
    Operation("scaled_matmul", "a b a_scales? b_scales?", _scaled_results, dtype)
    Operation(
        "quantized_matmul",
        "codes scales x",
        lambda codes, _, x, *rest: [((*_shape("x", x, 1)[:-1], _shape("codes", codes, 2)[0]), x)],
        _CODE,
    )
    choices: dict[str, Option] = {"k": ("int", ...), "renormalize": _ON}
    Operation("route_tokens", "logits", _routing_results, choices, "weights slots rows ends")
    Operation("grouped_matmul", "x weights ends rows??", _grouped_results, tables="ends rows")
    Operation(
        "combine_experts",
        "x slots weights",
        lambda x, slots, _: [((_shape("slots", slots, 2)[0], _shape("x", x, 2)[1]), x)],
        tables="slots",
    )
    Operation(
        "sample",
        "logits uniforms",
        lambda logits, *rest: [(_shape("logits", logits, 1)[:-1], "int64")],
        {
            "temperature": ("float", 1.0),
            "top_k": ("int", 0),
            "top_p": ("float", 1.0),
            "min_p": ("float", 0.0),
        },
    )
    inputs = "x delta a b c skip?? gate?? start??"
    Operation("selective_scan", inputs, _scan_results, {"softplus": _OFF}, "out state", "start")


def _define_training() -> None:
    function: dict[str, Option] = {"activation": (_ACTIVATIONS, ...)}
    Operation("activation_backward", "x d_out", _like_first, function, "d_x")
    Operation("gated_backward", "a b d_out", _twice, function, "d_a d_b")
    Operation("softmax_backward", "out d_out", _like_first, outputs="d_x")
    inputs = "x weight d_out d_sum??"
    Operation("rms_norm_backward", inputs, _like_inputs(0, 1), _RMS, "d_x d_weight")
    Operation("layer_norm_backward", inputs, _like_inputs(0, 1, 1), _LAYER, "d_x d_weight d_bias")
    Operation("cross_entropy", "logits targets", _losses, outputs="losses")
    Operation(
        "cross_entropy_with_gradient",
        "logits targets d_losses??",
        lambda logits, *rest: [*_losses(logits), (logits.shape, logits)],
        outputs="losses d_logits",
        in_place="logits",
    )


def _define_basics() -> None:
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

    flags = {"transpose_a": _OFF, "transpose_b": _OFF, "allow_tf32": _OFF}
    Operation("matmul", "a b", _matmul_results, flags)

    Operation("rms_norm", "x weight", _like_first, _RMS, in_place="x")
    Operation("layer_norm", "x weight bias", _like_first, _LAYER, in_place="x")
    Operation("add_rms_norm", "x residual weight", _twice, _RMS, "sum out", "x residual")
    Operation("add_layer_norm", "x residual weight bias", _twice, _LAYER, "sum out", "x residual")

    pairs = {"stride": 1, "padding": 0, "dilation": 1}
    sides = {f"{name}_{side}": ("int", usual) for name, usual in pairs.items() for side in "hw"}
    Operation("conv2d", "x weights", _conv_results, {**sides, "groups": ("int", 1)})

    ranked = "values indices"
    Operation(
        "sort", "x", lambda x, _: [(x.shape, x), (x.shape, "int64")], {"descending": _OFF}, ranked
    )
    Operation("top_k", "x", _top_results, {"k": ("int", ...), "largest": _ON}, ranked)

    Operation("quantize", "weights", _quantize_results, _CODE, "codes scales")
    Operation("dequantize", "codes scales", _dequantize_results, {**_CODE, "size": ("int", 0)})
    Operation(
        "quantized_gemv",
        "codes scales x",
        lambda codes, _, x, *rest: [(_shape("codes", codes, 2)[:1], x)],
        _CODE,
    )


_define_basics()
_define_attention()
_define_serving()
_define_training()
