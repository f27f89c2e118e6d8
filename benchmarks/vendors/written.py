"""The contests of kernels as users write them. Each side has the best of a few configurations."""

import itertools
import math

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton import cdiv

from vendors import triton_tiles as kernels
from vendors.contest import ONE_ROUNDING, Contest, Launch, launch_of, normal
from vendors.results import IRON
from vendors.tile_launch import tile_launch

# Tensor cores keep about 14 bits of each 128 products of fp8.
FP8_TOLERANCE = 2 * ONE_ROUNDING

# Weights and their gradients are rounded to bf16, and the first rows' gradients nearly cancel.
GRADIENT_TOLERANCE = 8 * ONE_ROUNDING


def _linear_relu(a: torch.Tensor, w: torch.Tensor) -> list[Launch]:
    (m, k), n = a.shape, len(w)
    out = normal(m, n)
    return [
        tile_launch(
            "linear_relu",
            (cdiv(m, rows), cdiv(n, columns), threads),
            a,
            w,
            out,
            m,
            n,
            k,
            tile_m=rows,
            tile_n=columns,
            tile_k=128 // a.element_size(),
        )
        for rows, columns, threads in ((128, 256, 256), (192, 240, 384), (128, 208, 256))
    ]


def linear_relu(m: int, n: int, k: int) -> Contest:
    a, w, no_bias = normal(m, k), normal(n, k), torch.zeros(n, dtype=torch.bfloat16)
    return Contest(
        {"cuBLAS": lambda: torch._addmm_activation(no_bias, a, w.T), IRON: _linear_relu(a, w)},
        lambda: torch.relu(a.float() @ w.float().T),
        ONE_ROUNDING,
    )


def linear_fp8(n: int) -> Contest:
    a, w = (normal(n, n).to(torch.float8_e4m3fn) for _ in range(2))
    one = torch.ones(())

    def product() -> torch.Tensor:
        return a.float() @ w.float().T

    return Contest(
        {
            "cuBLAS": lambda: torch._scaled_mm(a, w.T, one, one, out_dtype=torch.bfloat16),
            IRON: _linear_relu(a, w),
        },
        lambda: torch.relu(product()),
        FP8_TOLERANCE,
        {"cuBLAS": (product, 1.0)},
    )


def linear_experts(loads: list[int], n: int) -> Contest:
    """Each expert has so many slots, which share out `n` tokens."""
    ends = list(itertools.accumulate(loads))
    spans = list(itertools.pairwise([0, *ends]))
    x, w, out = normal(n, n), normal(len(loads), n, n), normal(ends[-1], n)
    tokens = torch.randint(n, (ends[-1],), dtype=torch.int32)
    tiles = [(e, slot) for e, span in enumerate(spans) for slot in range(*span, 128)]
    tables = [torch.tensor(table, dtype=torch.int32) for table in (ends, *zip(*tiles, strict=True))]
    tensors = (x, tokens, *tables, w, out)
    return Contest(
        {
            "Triton": [
                launch_of(
                    kernels.linear_experts,
                    (len(tiles), n // columns),
                    *tensors,
                    N=n,
                    K=n,
                    BM=128,
                    BN=columns,
                    BK=64,
                    num_warps=8,
                    num_stages=stages,
                )
                for columns, stages in ((256, 3), (256, 4), (128, 4))
            ],
            IRON: tile_launch(
                "linear_experts",
                (len(tiles), n // 256, 256),
                *(one.view(torch.uint32) if one.dtype == torch.int32 else one for one in tensors),
                n,
                n,
                tile_m=128,
                tile_n=256,
                tile_k=64,
            ),
        },
        lambda: torch.cat(
            [x[tokens[slice(*span)]].float() @ w[e].float().T for e, span in enumerate(spans)]
        ),
        ONE_ROUNDING,
    )


def linear_int4(m: int, n: int) -> Contest:
    a, out = (normal(m, n, dtype=torch.float16) for _ in range(2))
    codes = torch.randint(256, (n, n // 128, 64), dtype=torch.uint8)
    scales = normal(n // 128, n, dtype=torch.float16) / 8
    tensors = (a, codes, scales, out)
    shapes = list(itertools.product({min(m, 128), m}, (64, 128)))

    def reference() -> torch.Tensor:
        weights = (torch.cat([codes & 15, codes >> 4], 2).half() - 8) * scales.T[:, :, None]
        return a.float() @ weights.flatten(1).float().T

    return Contest(
        {
            "Triton": [
                launch_of(
                    kernels.linear_int4,
                    (m // bm, n // bn),
                    *tensors,
                    N=n,
                    K=n,
                    BM=bm,
                    BN=bn,
                    num_warps=bn // 16,
                    num_stages=3 if bm > 128 else 4,
                )
                for bm, bn in shapes
            ],
            IRON: [
                tile_launch(
                    "linear_int4",
                    (m // bm, n // bn, 2 * bn),
                    *tensors,
                    m,
                    n,
                    n,
                    tile_m=bm,
                    tile_n=bn,
                )
                for bm, bn in shapes
            ],
        },
        reference,
        ONE_ROUNDING,
    )


def long_softmax(rows: int, n: int) -> Contest:
    x, out = normal(rows, n), normal(rows, n)
    shapes = ((16384, 1024), (8192, 512), (4096, 512), (4096, 256))
    return Contest(
        {
            "Triton": [
                launch_of(
                    kernels.long_softmax, (rows,), x, out, N=n, BLOCK=block, num_warps=threads // 32
                )
                for block, threads in shapes
            ],
            IRON: [
                tile_launch("long_softmax", (rows, 1, threads), x, out, rows, n, tile_n=block)
                for block, threads in shapes
            ],
        },
        lambda: x.float().softmax(-1),
        ONE_ROUNDING,
    )


def head_gradients(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, d_out: torch.Tensor, causal: bool = True
) -> torch.Tensor:
    """Return one head's dq, dk and dv in f32, side by side."""
    inputs = [each.detach().float().requires_grad_() for each in (q, k, v)]
    with sdpa_kernel(SDPBackend.MATH):
        out = functional.scaled_dot_product_attention(*inputs, is_causal=causal)
    return torch.cat(torch.autograd.grad(out, inputs, d_out.float()), -1)


def attention_backward(heads: int, n: int, width: int) -> Contest:
    """Iron is given each row's `delta`, and leaves `dq` in f32. cuDNN does both steps itself."""
    q, k, v = (normal(1, heads, n, width).requires_grad_() for _ in range(3))
    d_out, dk, dv = (normal(1, heads, n, width) for _ in range(3))
    dq = torch.zeros(q.shape)
    scale = width**-0.5
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        out = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    with torch.no_grad():
        hidden = torch.full((n, n), -math.inf).triu(1)
        scores = (a.float() @ b.float().T * scale + hidden for a, b in zip(q[0], k[0], strict=True))
        log_total = torch.stack([each.logsumexp(-1) for each in scores]) / math.log(2)
        delta = (out.float() * d_out).sum(-1)
    ours = tile_launch(
        "attention_backward",
        (n // 128, heads, 256),
        q,
        k,
        v,
        d_out,
        log_total,
        delta,
        dq,
        dk,
        dv,
        n,
        scale,
        head_size=width,
        tile_queries=64,
        tile_keys=128,
    )
    theirs: list[torch.Tensor] = []

    def by_cudnn() -> torch.Tensor:
        theirs[:] = torch.autograd.grad(out, (q, k, v), d_out, retain_graph=True)
        return theirs[0]

    def by_iron() -> torch.Tensor:
        dq.zero_()
        return ours()

    return Contest(
        {"cuDNN": by_cudnn, IRON: by_iron},
        lambda: torch.stack(
            [head_gradients(*each) for each in zip(q[0], k[0], v[0], d_out[0], strict=True)]
        ),
        GRADIENT_TOLERANCE,
        outputs={"cuDNN": lambda: torch.cat(theirs, -1), IRON: lambda: torch.cat([dq, dk, dv], -1)},
    )
