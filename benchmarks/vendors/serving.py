"""The contests of the library's operations for serving a model."""

import itertools
import runpy
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from iron import ops
from vendors.contest import ONE_ROUNDING, Contest, Launch, compiled, normal
from vendors.matrix import ATTENTION_TOLERANCE
from vendors.results import IRON, PLAIN
from vendors.written import FP8_TOLERANCE


def scaled_gemm(n: int, scaling: str) -> Contest:
    a, b = (normal(n, n).to(torch.float8_e4m3fn) for _ in range(2))
    shapes = {
        "tensor": [(1, 1)] * 2,
        "row": [(n, 1)] * 2,
        "block": [(n, n // 128), (n // 128,) * 2],
    }
    left, right = (torch.rand(shape) + 0.5 for shape in shapes[scaling])
    by_columns = left.T.contiguous().T if scaling == "block" else left
    out = normal(n, n)

    def scaled(x: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
        rows, columns = scales.shape
        return (x.float().view(rows, n // rows, columns, -1) * scales[:, None, :, None]).view(n, n)

    return Contest(
        {
            "cuBLAS": lambda: torch._scaled_mm(a, b.T, by_columns, right.T, out_dtype=out.dtype),
            IRON: lambda: ops.scaled_matmul(a, b, left, right, out=out),
        },
        lambda: scaled(a, left) @ scaled(b, right).T,
        FP8_TOLERANCE,
    )


def int8_gemm(n: int) -> Contest:
    a, b = (torch.randint(-128, 128, (n, n), dtype=torch.int8) for _ in range(2))
    return Contest(
        {"cuBLAS": lambda: torch._int_mm(a, b.T), IRON: lambda: ops.scaled_matmul(a, b)},
        lambda: a.double() @ b.double().T,
        0,
    )


def int4_gemm(m: int, n: int, k: int, block: int) -> Contest:
    codes, scales = ops.quantize(normal(n, k), block=block)
    levels = (codes[..., None] >> torch.arange(0, 32, 4) & 15).view(n, -1, block)
    weights = (levels * scales[..., :1].float() + scales[..., 1:]).view(n, k).bfloat16()
    x, out = normal(m, k), normal(m, n)
    return Contest(
        {
            "cuBLAS": lambda: torch.matmul(x, weights.T, out=out),
            IRON: lambda: ops.quantized_matmul(codes, scales, x, block=block, out=out),
        },
        lambda: x.float() @ weights.float().T,
        ONE_ROUNDING,
    )


def grouped_gemm(experts: int, slots: int, n: int, k: int) -> Contest:
    loads = torch.randint(experts, (slots,)).bincount(minlength=experts)
    ends = loads.cumsum(0).int()
    x, w = normal(slots, k), normal(experts, n, k)
    return Contest(
        {
            "eager": lambda: torch._grouped_mm(x, w.mT, ends),
            IRON: lambda: ops.grouped_matmul(x, w, ends),
        },
        lambda: torch.cat(
            [
                rows.float() @ own.float().T
                for rows, own in zip(x.split(loads.tolist()), w, strict=True)
            ]
        ),
        ONE_ROUNDING,
    )


def paged_decode(batch: int, keys: int, size: int) -> Contest:
    """Pages of 16 tokens, in no order."""
    q, k, v = normal(batch, 32, size), normal(batch, 8, keys, size), normal(batch, 8, keys, size)
    table = torch.randperm(batch * keys // 16, dtype=torch.int32)
    pages = [one.transpose(1, 2).reshape(-1, 16, 8, size)[table.argsort()] for one in (k, v)]
    lengths = torch.full((batch,), keys, dtype=torch.int32)
    return Contest(
        {
            PLAIN: lambda: ops.decode_attention(q, k, v, lengths),
            IRON: lambda: ops.paged_attention(
                q, pages[0], pages[1], table.view(batch, -1), lengths
            ),
        },
        lambda: (
            (q.float().view(batch, 8, 4, size) @ k.float().mT * size**-0.5).softmax(-1) @ v.float()
        ),
        ATTENTION_TOLERANCE,
    )


LLAMA_1B: dict[str, Any] = {
    "model_type": "llama",
    "hidden_size": 2048,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "rms_norm_eps": 1e-5,
    "rope_theta": 5e5,
}

# Sixteen layers each round their results several times, which the reference does not.
MODEL_TOLERANCE = 24 * ONE_ROUNDING


def _llama_weights() -> dict[str, torch.Tensor]:
    sides = {"q": (2048, 2048), "k": (512, 2048), "v": (512, 2048), "o": (2048, 2048)}
    shapes = {f"self_attn.{name}_proj": shape for name, shape in sides.items()}
    shapes |= {
        "mlp.gate_proj": (8192, 2048),
        "mlp.up_proj": (8192, 2048),
        "mlp.down_proj": (2048, 8192),
    }
    weights = {"embed_tokens": normal(128256, 2048), "norm": 1 + normal(2048) / 8}
    for layer in range(16):
        weights |= {
            f"layers.{layer}.{name}": normal(*shape) / shape[1] ** 0.5
            for name, shape in shapes.items()
        }
        for name in ("input", "post_attention"):
            weights[f"layers.{layer}.{name}_layernorm"] = 1 + normal(2048) / 8
    return {f"model.{name}.weight": tensor for name, tensor in weights.items()}


def _llama_in_torch(
    model: Any,
    dtype: torch.dtype,
    token: torch.Tensor,
    position: torch.Tensor,
    *caches: torch.Tensor,
) -> torch.Tensor:
    """The last token of a full cache, from the same joined weights."""

    def layer_of(
        x: torch.Tensor, weights: torch.Tensor, norm: torch.Tensor | None = None
    ) -> torch.Tensor:
        if norm is not None:
            x = functional.rms_norm(x, norm.shape, norm.to(dtype), model.epsilon)
        return functional.linear(x, weights.to(dtype))

    x = model.embedding[token].to(dtype)
    cos, sin = model.turns[position].unbind(1)
    for layer, keys, values in zip(model.layers, caches[::2], caches[1::2], strict=True):
        qkv = layer_of(x, layer["qkv"], layer["attention_norm"]).view(1, 48, 1, 64)
        a, b = qkv[:, :40].chunk(2, -1)
        turned = torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(dtype)
        keys[:, :, position], values[:, :, position] = turned[:, 32:], qkv[:, 40:]
        mixed = functional.scaled_dot_product_attention(
            turned[:, :32], keys, values, enable_gqa=True
        )
        x = x + layer_of(mixed.reshape(1, -1), layer["mix"])
        gate, up = layer_of(x, layer["gate_up"], layer["mlp_norm"]).chunk(2, -1)
        x = x + layer_of(functional.silu(gate) * up, layer["down"])
    return layer_of(x, model.unembedding, model.norm)


def llama_token(keys: int) -> Contest:
    """Each side is one CUDA graph, which its second call captures."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/python/llama.py"))
    model = example["Llama"](LLAMA_1B, _llama_weights(), keys)
    model.cache.normal_()
    token, position = torch.tensor([791]), torch.tensor([keys - 1], dtype=torch.int32)
    caches = [one.clone() for one in model.cache.flatten(0, 1)]

    def graphed_later(step: Launch) -> Launch:
        calls, graph = itertools.count(), cache(lambda: example["graphed"](step))
        return lambda: graph()() if next(calls) else step()

    theirs = compiled(partial(_llama_in_torch, model, torch.bfloat16), token, position, *caches)
    return Contest(
        {"compiled": graphed_later(theirs), IRON: graphed_later(lambda: model(token, position))},
        lambda: _llama_in_torch(
            model, torch.float32, token, position, *(one.float() for one in caches)
        ),
        MODEL_TOLERANCE,
    )
