"""Each row's work and floor."""

from functools import partial

import torch

from vendors import matrix, serving, streaming, training, written
from vendors.contest import Row
from vendors.results import PLAIN, Target

MI = 1 << 20
WITHIN_A_TENTH = 1 / 1.1

# ruff: noqa: RUF001
ROWS = [
    Row(Target("unary/exp", "64 Mi f32", 0.95), partial(streaming.exp, 64 * MI, torch.float32)),
    Row(Target("unary/exp", "64 Mi bf16", 0.95), partial(streaming.exp, 64 * MI, torch.bfloat16)),
    Row(Target("reduce/sum", "256 Mi f32", 0.95), partial(streaming.total, 256 * MI)),
    Row(Target("scan/cumsum", "64 Mi f32", 0.9), partial(streaming.cumsum, 64 * MI)),
    Row(
        Target("norm/softmax", "16384 × 4096 bf16", 0.95),
        partial(streaming.softmax, 16384, 4096),
    ),
    Row(
        Target("norm/softmax_wide", "1024 × 131072 bf16", 1.0),
        partial(streaming.softmax, 1024, 131072),
    ),
    Row(Target("norm/rms", "16384 × 4096 bf16", 0.95), partial(streaming.rms_norm, 16384, 4096)),
    Row(
        Target("norm/layer", "16384 × 4096 bf16", 0.95),
        partial(streaming.layer_norm, 16384, 4096),
    ),
    Row(Target("layout/transpose", "8192 × 8192 bf16", 0.95), partial(streaming.transpose, 8192)),
    Row(Target("linalg/gemv", "16384 × 8192 bf16", 1.0), partial(streaming.gemv, 16384, 8192)),
    Row(
        Target("quant/gemv_int4", "16384 × 8192, blocks of 64", 1.0),
        partial(streaming.gemv_int4, 16384, 8192),
    ),
    Row(Target("linalg/gemm", "4096³ bf16", 0.9, "cuBLAS"), partial(matrix.gemm, 4096)),
    Row(Target("linalg/large_gemm", "8192³ bf16", 0.9, "cuBLAS"), partial(matrix.gemm, 8192)),
    Row(
        Target("attention/full", "4 × 32 × 4096 × 128 bf16", 0.75, "cuDNN"),
        partial(matrix.attention, 4, 32, 4096, 128, causal=False),
    ),
    Row(
        Target("attention/causal", "4 × 32 × 4096 × 128 bf16", 0.75, "cuDNN"),
        partial(matrix.attention, 4, 32, 4096, 128, causal=True),
    ),
    Row(
        Target("gemm_gelu", "4096³ bf16, bias and GELU", WITHIN_A_TENTH, PLAIN),
        partial(matrix.gemm_gelu, 4096),
    ),
    Row(
        Target("window_attention", "as causal, window of 2048", WITHIN_A_TENTH, PLAIN),
        partial(matrix.window_attention, 4, 32, 4096, 128),
    ),
    *(
        Row(
            Target("tiles/linear_relu", f"{m} × {n} × {k} bf16", floor, "cuBLAS"),
            partial(written.linear_relu, m, n, k),
        )
        for m, n, k, floor in (
            (4100, 4104, 4096, 0.95),
            (8192, 1280, 8192, 0.95),
            (4096, 4096, 4100, 1.0),
        )
    ),
    Row(Target("tiles/linear_relu", "4096³ fp8", 0.9, "cuBLAS"), partial(written.linear_fp8, 4096)),
    Row(
        Target("tiles/linear_experts", "8 experts, 8192 slots, 4096² bf16", 1.0),
        partial(written.linear_experts, [900, 1100, 1000, 1048, 700, 1348, 1024, 1072], 4096),
    ),
    *(
        Row(
            Target("tiles/linear_int4", f"{m} × 8192², f16", 1.0),
            partial(written.linear_int4, m, 8192),
        )
        for m in (16, 256)
    ),
    Row(
        Target("tiles/attention_backward", "64 × 4096 × 128 bf16, causal", 0.85, "cuDNN"),
        partial(written.attention_backward, 64, 4096, 128),
    ),
    *(
        Row(
            Target("tiles/long_softmax", f"4096 × {n} bf16", 1.0),
            partial(written.long_softmax, 4096, n),
        )
        for n in (50257, 128256)
    ),
    *(
        Row(
            Target("serving/fp8", f"4096³, scales by {scaling}", 0.9),
            partial(serving.scaled_gemm, 4096, scaling),
        )
        for scaling in ("tensor", "row", "block")
    ),
    Row(Target("serving/int8", "4096³", 1.0), partial(serving.int8_gemm, 4096)),
    *(
        Row(
            Target("serving/int4", f"{m} × 14336 × 4096, blocks of {block}", floor),
            partial(serving.int4_gemm, m, 14336, 4096, block),
        )
        for m, floor in ((16, 1.7), (256, 0.8))
        for block in (64, 128)
    ),
    *(
        Row(
            Target("serving/grouped", f"{experts} experts, {slots} × {n} × {k}", 0.95),
            partial(serving.grouped_gemm, experts, slots, n, k),
        )
        for experts, slots, n, k in ((8, 8192, 14336, 4096), (128, 32768, 1536, 2048))
    ),
    *(
        Row(
            Target("serving/paged_decode", f"{batch} × {keys} keys, heads of {size}", 0.9, PLAIN),
            partial(serving.paged_decode, batch, keys, size),
        )
        for batch, keys, size in ((32, 4096, 128), (4, 2048, 64))
    ),
    Row(
        Target("serving/llama", "A token of Llama-3.2-1B, 1024 keys", 1.05),
        partial(serving.llama_token, 1024),
    ),
    *(
        Row(
            Target(
                "training/attention", f"4 × 32 × 4096 × 128, {'causal' if causal else 'full'}", 0.85
            ),
            partial(training.attention_backward, 4, 32, 4096, 128, causal),
        )
        for causal in (False, True)
    ),
    *(
        Row(
            Target(f"training/{name}", f"{rows} × {n}", 1.0, "compiled"),
            partial(training.norm_backward, name, rows, n),
        )
        for name in ("rms_norm", "layer_norm")
        for rows, n in ((16384, 4096), (32768, 768))
    ),
    Row(
        Target("training/cross_entropy", "4096 × 128256", 1.0),
        partial(training.cross_entropy, 4096, 128256),
    ),
]
