"""The contests that tensor cores bound."""

from functools import partial

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from vendors import triton_matrix as kernels
from vendors.contest import ONE_ROUNDING, Contest, launch_of, normal
from vendors.library import iron
from vendors.results import IRON, PLAIN
from vendors.tile_launch import tile_launch

# Each probability is rounded to bf16 too, and the worst of 64 Mi sums of those errors is six
# deviations out.
ATTENTION_TOLERANCE = 3 * ONE_ROUNDING


def gemm(n: int) -> Contest:
    a, b, out = (normal(n, n) for _ in range(3))
    ours = partial(launch_of, kernels.gemm, num_warps=8, N=n, BK=64)
    return Contest(
        {
            "cuBLAS": lambda: torch.matmul(a, b, out=out),
            "Triton": [
                ours((n * n // (bm * bn),), a, b, out, BM=bm, BN=bn, num_stages=stages)
                for bm, bn, stages in ((128, 256, 3), (128, 256, 4), (256, 128, 4))
            ],
            IRON: iron("matmul", a, b, out),
        },
        lambda: a.float() @ b.float(),
        ONE_ROUNDING,
    )


def gemm_gelu(n: int) -> Contest:
    a, b, out = (normal(n, n) for _ in range(3))
    b /= n**0.5  # Sums near 1, where GELU bends and the bias counts
    bias = normal(n)
    tiles = {"tile_m": 128, "tile_n": 256, "tile_k": 64}

    def product() -> torch.Tensor:
        return a.float() @ b.float()

    return Contest(
        {
            "cuBLAS": lambda: torch._addmm_activation(bias, a, b, use_gelu=True),
            PLAIN: iron("matmul", a, b, out),
            IRON: tile_launch(
                "gemm_gelu", (n // 128, n // 256, 256), a, b, bias, out, n, n, n, **tiles
            ),
        },
        lambda: functional.gelu(product() + bias, approximate="tanh"),
        ONE_ROUNDING,
        {PLAIN: (product, 1.0)},
    )


def _attend(inputs: list[torch.Tensor], window: int | None) -> torch.Tensor:
    """Attend in f32, head by head, to every key or else to the last `window` up to each query."""
    q, k, v = (each.flatten(0, 1).float() for each in inputs)
    places = torch.arange(q.shape[1], device=q.device)
    behind = places[:, None] - places[None, :]
    hidden = None if window is None else (behind < 0) | (behind >= window)
    heads = []
    for head in range(len(q)):
        scores = q[head] @ k[head].T * q.shape[-1] ** -0.5
        if hidden is not None:
            scores.masked_fill_(hidden, float("-inf"))
        heads.append(scores.softmax(-1) @ v[head])
    return torch.stack(heads)


def attention(batch: int, heads: int, n: int, width: int, causal: bool) -> Contest:
    *inputs, out = (normal(batch, heads, n, width) for _ in range(4))

    def by(backend: SDPBackend) -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(*inputs, is_causal=causal)

    grid = (n // 128, batch * heads)
    ours = partial(launch_of, kernels.attention, grid, *inputs, out, N=n, D=width, CAUSAL=causal)
    return Contest(
        {
            "eager": partial(by, SDPBackend.FLASH_ATTENTION),
            "cuDNN": partial(by, SDPBackend.CUDNN_ATTENTION),
            "Triton": [ours(BM=128, BN=bn, num_warps=8, num_stages=3) for bn in (64, 128)],
            IRON: iron("attention", *inputs, out, causal=causal),
        },
        partial(_attend, inputs, n if causal else None),
        ATTENTION_TOLERANCE,
    )


def window_attention(batch: int, heads: int, n: int, width: int) -> Contest:
    """Attend to the last half of the tokens. Only pairs that see each other count as operations."""
    *inputs, out = (normal(batch, heads, n, width) for _ in range(4))

    def pairs(window: int) -> int:
        return sum(min(token + 1, window) for token in range(n))

    return Contest(
        {
            PLAIN: iron("attention", *inputs, out, causal=True),
            IRON: [
                tile_launch(
                    "window_attention",
                    (n // 128, batch * heads, 256),
                    *inputs,
                    out,
                    n,
                    n // 2,
                    head_size=width,
                    tile_queries=128,
                    tile_keys=keys,
                )
                for keys in (64, 128)
            ],
        },
        partial(_attend, inputs, n // 2),
        ATTENTION_TOLERANCE,
        {PLAIN: (partial(_attend, inputs, n), pairs(n // 2) / pairs(n))},
    )
