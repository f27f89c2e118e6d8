"""The library, against PyTorch."""

from random import Random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import needs_gpu
from torch.autograd import forward_ad

import iron
from iron import ops


def attend(q, k, v, **options):
    return F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options)


def decode(q, k, v, lengths):
    seen = torch.arange(k.shape[-2], device=q.device) < lengths[:, None, None, None]
    return attend(q[:, :, None], k, v, attn_mask=seen)[:, :, 0]


def turn(x, cos, sin):
    a, b, cos, sin = x[..., 0::2], x[..., 1::2], cos[:, None], sin[:, None]
    return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)


def convolve(x, w):
    images = F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), None, (2, 1), (0, 1), 1, 2)
    return images.permute(0, 2, 3, 1)


def by_sequence(q, k, v, query_starts, key_starts):
    parts = [
        x.tensor_split(starts[1:-1].cpu())
        for x, starts in [(q, query_starts), (k, key_starts), (v, key_starts)]
    ]
    return torch.cat(
        [
            attend(*(x.transpose(0, 1) for x in qkv)).transpose(0, 1)
            for qkv in zip(*parts, strict=True)
        ]
    )


def by_pages(q, k, v, table, lengths):
    return decode(q, *(x[table].flatten(1, 2).transpose(1, 2) for x in (k, v)), lengths)


def scan(x, delta, a, b, c):
    state, results = torch.zeros_like(a), []
    for t in range(len(x)):
        state = (delta[t, :, None] * a).exp() * state + (delta[t] * x[t])[:, None] * b[t]
        results.append(state @ c[t])
    return torch.stack(results), state


def gradients_of(function, *more):
    """Return a function of the inputs and then the result's gradient."""

    def gradients(*tensors):
        found = torch.func.vjp(function, *tensors[:-1], *(tensors[i] for i in more))[1](tensors[-1])
        return found if len(found) > 1 else found[0]

    return gradients


def losses(logits, targets):
    return F.cross_entropy(logits, targets, reduction="none")


ROW, ROWS = (20,), (3, 20)
SAME_NAMES = "abs negative exp log sqrt rsqrt sin cos tanh erf sigmoid relu"
UNARY = {name: getattr(torch, name) for name in SAME_NAMES.split()}
UNARY |= {
    "silu": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "softmax": lambda x: x.softmax(-1),
    "cumsum": lambda x: x.cumsum(-1),
    "sum": lambda x: x.sum(-1),
    "max": lambda x: x.amax(-1),
    "argmax": lambda x: x.argmax(-1),
    "transpose": lambda x: x.mT,
}
BINARY = {name: getattr(torch, name) for name in ["add", "subtract", "multiply", "divide"]}
BINARY |= {
    "power": torch.pow,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "swiglu": lambda a, b: F.silu(a) * b,
    "geglu": lambda a, b: F.gelu(a, approximate="tanh") * b,
}
# Each has its inputs, as shapes or as lists of integers, then its options, and then its oracle.
CASES = {name: ([ROWS], {}, oracle) for name, oracle in UNARY.items()}
CASES |= {name: ([ROWS, ROWS], {}, oracle) for name, oracle in BINARY.items()}
CASES |= {
    "matmul": ([(2, 5, 8), (7, 8)], {"transpose_b": True}, lambda a, b: a @ b.T),
    "gemv": ([ROWS, ROW], {}, torch.mv),
    "gather": ([ROWS, [2, 0, 2]], {}, lambda table, i: table[i]),
    "scatter_add": ([ROWS, [2, 0, 2], (4, 20)], {}, lambda r, i, t: t.index_add(0, i, r)),
    "rms_norm": ([ROWS, ROW], {"epsilon": 0.5}, lambda x, w: F.rms_norm(x, ROW, w, 0.5)),
    "layer_norm": ([ROWS, ROW, ROW], {}, lambda x, w, b: F.layer_norm(x, ROW, w, b)),
    "add_rms_norm": ([ROWS, ROWS, ROW], {}, lambda x, r, w: (x + r, F.rms_norm(x + r, ROW, w))),
    "add_layer_norm": (
        [ROWS, ROWS, ROW, ROW],
        {},
        lambda x, r, w, b: (x + r, F.layer_norm(x + r, ROW, w, b)),
    ),
    "attention": (
        [(4, 9, 16), (2, 9, 16), (2, 9, 16)],
        {"causal": True, "scale": 2.0},
        lambda *qkv: attend(*qkv, is_causal=True, scale=2.0),
    ),
    "decode_attention": ([(2, 4, 16), (2, 2, 9, 16), (2, 2, 9, 16), [3, 2**32 + 1]], {}, decode),
    "rope": ([(5, 2, 8), (5, 4), (5, 4)], {"interleaved": True}, turn),
    "conv2d": (
        [(2, 7, 6, 4), (6, 3, 2, 2)],
        {"stride": (2, 1), "padding": (0, 1), "groups": 2},
        convolve,
    ),
    "sort": ([ROWS], {"descending": True}, lambda x: tuple(x.sort(descending=True))),
    "top_k": ([ROWS], {"k": 4, "largest": False}, lambda x: tuple(x.topk(4, largest=False))),
}
CASES |= {
    "linear": ([ROWS, (7, 20)], {"activation": "silu"}, lambda *given: F.silu(F.linear(*given))),
    "grouped_matmul": (
        [ROWS, (2, 7, 20), [1, 3]],
        {},
        lambda x, w, _: torch.cat([x[:1] @ w[0].T, x[1:] @ w[1].T]),
    ),
    "combine_experts": (
        [ROWS, [[2, 0], [1, 1]], (2, 2)],
        {},
        lambda x, slots, w: (x[slots] * w[..., None]).sum(1),
    ),
    "varlen_attention": (
        [(5, 4, 16), (9, 2, 16), (9, 2, 16), [0, 2, 5], [0, 6, 9]],
        {},
        by_sequence,
    ),
    "paged_attention": (
        [(2, 4, 16), (3, 4, 2, 16), (3, 4, 2, 16), [[2, 0], [1, 0]], [7, 3]],
        {},
        by_pages,
    ),
    "sample": ([ROWS, (3,)], {"top_k": 1}, lambda logits, _: logits.argmax(-1)),
    "selective_scan": ([ROWS, ROWS, (20, 4), (3, 4), (3, 4)], {}, scan),
    "cross_entropy": ([ROWS, [2, -100, 19]], {}, losses),
    "cross_entropy_with_gradient": (
        [ROWS, [2, -100, 19], (3,)],
        {},
        lambda x, targets, d: (
            losses(x, targets),
            gradients_of(lambda x: losses(x, targets))(x, d),
        ),
    ),
    "activation_backward": ([ROWS, ROWS], {"activation": "gelu"}, gradients_of(F.gelu)),
    "gated_backward": ([ROWS] * 3, {"activation": "silu"}, gradients_of(BINARY["swiglu"])),
    "softmax_backward": ([ROWS, ROWS], {}, lambda y, d: y * (d - (y * d).sum(-1, True))),
    "rope_backward": (
        [(5, 2, 8), (5, 4), (5, 4)],
        {"interleaved": True},
        lambda d, cos, sin: turn(d, cos, -sin),
    ),
    "rms_norm_backward": ([ROWS, ROW, ROWS], {}, gradients_of(lambda x, w: F.rms_norm(x, ROW, w))),
    "layer_norm_backward": (
        [ROWS, ROW, ROWS],
        {},
        gradients_of(lambda x, w, b: F.layer_norm(x, ROW, w, b), 1),
    ),
}
MAPS = ["exp", "subtract", "softmax", "cumsum", "sum", "argmax", "transpose"]
ROUNDS = 3


def inputs_for(name, device):
    return [
        torch.tensor(one, device=device)
        if isinstance(one, list)
        else torch.rand(one, device=device) + 0.1
        for one in CASES[name][0]
    ]


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=2e-3, atol=1e-4, check_stride=False)


def test_every_operation_has_a_case():
    tested = {*CASES, "quantize", "dequantize", "quantized_gemv", "quantized_matmul"}
    tested |= {"scaled_matmul", "route_tokens", "append_cache", "attention_backward"}
    headers = (iron._build.COMMAND.parents[1] / "include/iron/kernels").glob("*.h")
    lines = [line for header in headers for line in header.read_text().splitlines()]
    declared = {line.split()[2].split("(")[0] for line in lines if line.startswith("IRON_API void")}
    assert declared == tested


@pytest.mark.parametrize("name", CASES)
def test_an_operation_agrees_with_pytorch_and_passes_opcheck(name, device):
    _, options, oracle = CASES[name]
    inputs = inputs_for(name, device)
    expected = oracle(*inputs)
    assert_close(getattr(ops, name)(*inputs, **options), expected)

    is_pair = isinstance(expected, tuple)
    out = tuple(map(torch.zeros_like, expected)) if is_pair else torch.zeros_like(expected)
    getattr(ops, name)(*inputs, **options, out=out)
    assert_close(out, expected)

    if name == "conv2d":
        options = {"stride_h": 2, "padding_w": 1, "groups": 2}
    torch.library.opcheck(getattr(torch.ops.iron, name).default, inputs, options)


def test_every_operation_compiles_whole(device):
    inputs = {name: inputs_for(name, device) for name in CASES}

    def everything(inputs):
        return [getattr(ops, name)(*given, **CASES[name][1]) for name, given in inputs.items()]

    compiled = torch.compile(everything, fullgraph=True, backend="aot_eager")
    assert_close(compiled(inputs), everything(inputs))


def test_quantised_weights(device):
    weights, x = torch.randn(6, 100, device=device), torch.randn(100, device=device)
    code = {"bits": 8, "block": 32}
    codes, scales = ops.quantize(weights, **code)
    restored = ops.dequantize(codes, scales, size=100, **code)
    torch.testing.assert_close(restored, weights, rtol=0, atol=0.02)
    assert_close(ops.quantized_gemv(codes, scales, x, **code), restored @ x)
    torch.library.opcheck(torch.ops.iron.quantize.default, [weights], code)
    torch.library.opcheck(torch.ops.iron.dequantize.default, [codes, scales], code | {"size": 100})
    torch.library.opcheck(torch.ops.iron.quantized_gemv.default, [codes, scales, x], code)
    torch.library.opcheck(torch.ops.iron.quantized_matmul.default, [codes, scales, weights], code)


def test_the_operations_with_other_kinds_of_tensors_pass_opcheck(device):
    def check(name, *inputs):
        torch.library.opcheck(getattr(torch.ops.iron, name).default, inputs)

    x, (q, k, v) = torch.randn(5, 32, device=device), torch.randn(3, 2, 4, 8, device=device)
    check("scaled_matmul", x.to(torch.int8), x.to(torch.int8), x[:, 0], None)
    check("route_tokens", x, 2)
    check(
        "append_cache",
        k,
        v,
        torch.tensor([3, 0], device=device),
        *torch.zeros(2, 2, 2, 4, 8, device=device),
    )
    check("attention_with_totals", q, k, v)
    result, totals = ops.attention_with_totals(q, k, v)
    check("attention_backward", q, k, v, result, q * 2, totals)


def test_strides_broadcasting_and_work_in_place(device):
    a, b = torch.randn(2, 3, 20, device=device), torch.randn(3, 20, device=device)
    for left, right in [(a, b), (b, a), (a[:, :1], b[:, :1]), (a.mT, b.T), (a, 2), (2.5, b[0, 0])]:
        assert_close(ops.subtract(left, right), left - right)
    expected = a - b
    assert ops.subtract(a, b, out=a) is a
    assert_close(a, expected)
    expected = b[:-1].exp()
    ops.exp(b[:-1], out=b[1:])
    assert_close(b[1:], expected)
    assert ops.exp(a[:0]).shape == (0, 3, 20)

    table, places = torch.zeros(4, 20, device=device), torch.tensor([2, 0, 2], device=device)
    ops.scatter_add(torch.ones_like(b), places, table, out=table)
    assert table[:, 0].tolist() == [1, 0, 2, 0]


def scattered(tensor, random):
    """Return an equal tensor with its axes stored in any order, and with gaps along some."""
    order = random.sample(range(tensor.ndim), tensor.ndim)
    steps = [random.choice([1, 1, 2]) for _ in order]
    if random.random() < 0.5 and order:  # Contiguous rows, which most kernels take as they are
        order, steps = [*sorted(order, key=lambda axis: axis == tensor.ndim - 1)], [*steps[1:], 1]
    sizes = [tensor.shape[axis] * step + 1 for axis, step in zip(order, steps, strict=True)]
    view = tensor.new_full(sizes, 99)[tuple(slice(1, None, step) for step in steps)]
    return view.permute(np.argsort(order).tolist()).copy_(tensor)


@pytest.mark.parametrize("name", [name for name in CASES if name not in {*UNARY, *BINARY}] + MAPS)
def test_any_strides_give_the_same_results(name, device):
    _, options, oracle = CASES[name]
    random, inputs = Random(name), inputs_for(name, device)
    expected = oracle(*inputs)
    parts = expected if isinstance(expected, tuple) else (expected,)
    for _ in range(ROUNDS):
        given = [scattered(one, random) for one in inputs]
        outs = [scattered(torch.zeros_like(one), random) for one in parts]
        if given[0].shape == outs[0].shape and random.random() < 0.5:
            outs[0] = given[0]
        gaps = [(out._base == 99).sum() for out in outs]
        getattr(ops, name)(*given, **options, out=outs)
        assert_close(outs, list(parts))
        assert [(out._base == 99).sum() for out in outs] == gaps


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
def test_the_usual_views_are_not_copied_by_pytorch():
    x, heads = torch.randn(3, 40), torch.randn(9, 2, 16).transpose(0, 1)
    left, right, column = x[:, :20], x[:, 20:], x[:, :1]
    with torch.profiler.profile() as profile:
        ops.swiglu(left, right), ops.softmax(left, out=left), ops.add(column, x)
        ops.matmul(left, right.T), ops.attention(heads, heads, heads)
    names = {event.name for event in profile.events()}
    assert "aten::new_empty" in names
    assert "aten::copy_" not in names


def test_an_output_that_overlaps_itself_is_refused():
    with pytest.raises(iron.UsageError, match="exp: out is written, so it must not overlap itself"):
        ops.exp(torch.ones(ROWS), out=torch.ones(ROW).expand(ROWS))


def test_jax_gets_jax():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(60, dtype="float32").reshape(ROWS)
    values, indices = ops.top_k(ops.subtract(1, x), 4, largest=False)
    assert isinstance(values, jnp.ndarray)
    assert (values[:, 0].tolist(), indices[0].tolist()) == ([-18, -38, -58], [19, 18, 17, 16])
    totals = [ops.sum(row) for row in x]
    assert [*map(float, totals), float(jnp.zeros(()))] == [190, 590, 990, 0]
    assert ops.scatter_add(x, jnp.array([0, 0, 2]), x)[:, 0].tolist() == [20, 20, 80]
    assert ops.subtract(x.astype("bfloat16"), 1)[:, 0].tolist() == [-1, 19, 39]
    with pytest.raises(iron.UsageError, match="out is read-only"):
        ops.exp(x, out=x)
    assert x[:, 0].tolist() == [0, 20, 40]


def test_numpy_gets_numpy():
    x = np.arange(60, dtype=np.float32).reshape(20, 3).T
    values, indices = ops.top_k(ops.subtract(np.float32(1), x), 4, largest=False)
    assert values[:, 0].tolist() == [-56, -57, -58]
    assert (indices.dtype, indices[0].tolist()) == (np.int64, [19, 18, 17, 16])
    assert np.array_equal(ops.subtract(x[::-1, ::-2], x[:, ::2]), x[::-1, ::-2] - x[:, ::2])


X = torch.ones(ROWS)


def freed(kept=0, first_row=0):
    tensor = torch.ones(first_row + 3, 20)[first_row:]
    tensor.untyped_storage().resize_(kept * tensor.itemsize)
    return tensor


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.add(X, X.half()), "add: b "),
        (lambda: ops.add(X, X.T), "add: a and b do not broadcast"),
        (lambda: ops.exp(X.double()), "exp: x holds torch.float64"),
        (lambda: ops.exp(X.int()), "exp: x "),
        (lambda: ops.exp([1.0]), "exp: x is of the type list"),
        (lambda: ops.exp(X, out=X.T), r"exp: out must have the shape \(3, 20\)"),
        (lambda: ops.exp(X, out=X.half()), "exp: out must hold torch.float32"),
        (lambda: ops.exp(X, out=np.frombuffer(bytes(240), "f4").reshape(ROWS)), "out is read-only"),
        (lambda: ops.exp(freed()), "exp: x has no memory of its own"),
        (lambda: ops.exp(X, out=freed()), "exp: out has no memory of its own"),
        (lambda: ops.exp(freed(79, 1)), "exp: x reaches past its storage"),
        (lambda: ops.exp(X, out=freed(0, 1)), "exp: out reaches past its storage"),
        (lambda: ops.matmul(X, X), "matmul: .*b"),
        (lambda: ops.matmul(X[0], X), "matmul: a needs 2 or more axes"),
        (lambda: ops.top_k(X, 21), "top_k: k is 21"),
        (lambda: ops.top_k(X, -1), "top_k: k is an integer from 0"),
        (lambda: ops.rms_norm(X, X[0], "small"), "rms_norm: epsilon is a number"),
        (lambda: ops.rms_norm(X, X[0, :5]), "rms_norm: weight"),
        (lambda: ops.sort(X, out=X), "sort: out is a tensor for each of: values, indices"),
    ],
)
def test_a_wrong_call_names_its_argument(call, message):
    with pytest.raises(iron.UsageError, match=message):
        call()


@pytest.mark.parametrize("transposes", [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize("batches", [((2,), ()), ((2, 1), (3,))])
def test_matmul_has_a_gradient(device, transposes, batches):
    a = torch.randn(*batches[0], *((8, 5) if transposes[0] else (5, 8)), device=device)
    b = torch.randn(*batches[1], *((7, 8) if transposes[1] else (8, 7)), device=device)
    a.requires_grad_(), b.requires_grad_()
    expected = (a.mT if transposes[0] else a) @ (b.mT if transposes[1] else b)
    actual = ops.matmul(a, b, transpose_a=transposes[0], transpose_b=transposes[1])
    grad = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(y, (a, b), grad) for y in (actual, expected)))
    if transposes == (False, True):
        torch.library.opcheck(torch.ops.iron.matmul.default, [a, b, *transposes])


def test_no_gradient_is_silently_wrong():
    x = torch.ones(ROWS, requires_grad=True)
    with pytest.raises(NotImplementedError, match=r"iron\.ops\.maximum has no gradient"):
        ops.maximum(x, X).sum().backward()
    saved = torch.ones(ROWS)
    product = x * saved
    ops.exp(X, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="no forward-mode"):
        ops.exp(forward_ad.make_dual(X, X))


def test_a_model_with_parameters_compiles_and_only_its_backward_pass_fails():
    weight = torch.full(ROW, 2.0, requires_grad=True)

    def model(x):
        return ops.top_k(ops.add_rms_norm(x, x, weight)[1], 3)[0]

    result = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")(X)
    assert_close(result, torch.full((3, 3), 2.0))
    with pytest.raises(NotImplementedError, match=r"iron\.ops\.top_k has no gradient"):
        result.sum().backward()


@pytest.mark.filterwarnings("ignore")
def test_pytorchs_other_tracers_see_the_operations():
    assert_close(torch.jit.trace(lambda x: ops.exp(x), X)(X * 2), (X * 2).exp())
    assert_close(torch.vmap(ops.exp)(X), X.exp())
    assert ops.matmul(X.to("meta"), X.T.to("meta")).shape == (3, 3)


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=needs_gpu)])
def test_a_users_kernel_compiles_whole_with_any_size(vectors, device, backend):
    @iron.custom_op("test::axpy")
    def axpy(x: torch.Tensor, y: torch.Tensor, a: float) -> torch.Tensor:
        out = y.clone()
        vectors.axpy[(x.numel() + 63) // 64, 64](x, out, a, x.numel())
        return out

    @iron.custom_op("test::accumulate", mutates_args=["y"])
    def accumulate(x: torch.Tensor, y: torch.Tensor) -> None:
        vectors.axpy[(x.numel() + 63) // 64, 64](x, y, 1, x.numel())

    def model(x, y):
        z = axpy(x * 2, y, 3.0)
        accumulate(ops.subtract(x, 1, out=torch.empty_like(x)), z)
        return z

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for size in (10, 200):
        x, y = torch.randn(2, size, device=device)
        assert_close(compiled(x, y), 7 * x + y - 1)
        assert_close(model(x, y), 7 * x + y - 1)
    torch.library.opcheck(torch.ops.test.axpy.default, [x, y, 2.0])
