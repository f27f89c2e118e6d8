"""Causal flash attention in Triton, with plain pointers. Nothing here is Iron's.

python -m iron.triton examples/triton/attention.py
"""

import torch
import triton
import triton.language as tl


@triton.jit
def attention(q, k, v, out, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    queries = tl.load(q + head + rows[:, None] * WIDTH, mask=rows[:, None] < length, other=0.0)
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    sums = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        others = start + tl.arange(0, BLOCK)
        places, inside = head + others[:, None] * WIDTH, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + places, mask=inside, other=0.0))) * scale
        scores = tl.where(others[None, :] <= rows[:, None], scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        values = tl.load(v + places, mask=inside, other=0.0)
        sums = tl.dot(weights.to(values.dtype), values, sums * fade[:, None])
        peak, total = higher, total * fade + tl.sum(weights, 1)
    tl.store(out + head + rows[:, None] * WIDTH, sums / total[:, None], mask=rows[:, None] < length)


if __name__ == "__main__":
    device = triton.runtime.driver.active.get_active_torch_device()
    heads, length, width = 2, 200, 64
    q, k, v, out = (torch.randn(heads, length, width, device=device).half() for _ in range(4))
    attention[(triton.cdiv(length, 64), heads)](q, k, v, out, length, width**-0.5, width, 64)
    expected = torch.nn.functional.scaled_dot_product_attention(
        q.float(), k.float(), v.float(), is_causal=True
    )
    torch.testing.assert_close(out.float(), expected, rtol=2e-3, atol=2e-3)
    print("Right")
