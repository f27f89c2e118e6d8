"""A tuned matrix product in Triton. Nothing here is Iron's.

python -m iron.triton examples/triton/matmul.py
"""

import torch
import triton
import triton.language as tl


@triton.autotune(
    [
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 64}, num_warps=8),
        triton.Config({"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 64}),
    ],
    key=["m", "n", "k"],
)
@triton.jit
def matmul(a, b, out, m, n, k, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    steps = tl.arange(0, BLOCK_K)
    left = a + (rows % m)[:, None] * k + steps[None, :]
    right = b + steps[:, None] * n + (columns % n)[None, :]
    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        x = tl.load(left, mask=steps[None, :] < k - start, other=0.0)
        y = tl.load(right, mask=steps[:, None] < k - start, other=0.0)
        sums = tl.dot(x, y, sums)
        left += BLOCK_K
        right += BLOCK_K * n
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(out + rows[:, None] * n + columns[None, :], sums, mask=inside)


def grid(meta):
    return triton.cdiv(meta["m"], meta["BLOCK_M"]), triton.cdiv(meta["n"], meta["BLOCK_N"])


if __name__ == "__main__":
    device = triton.runtime.driver.active.get_active_torch_device()
    m, n, k = 200, 136, 328
    a, b = torch.randn(m, k, device=device).half(), torch.randn(k, n, device=device).half()
    out = a.new_empty(m, n)
    matmul[grid](a, b, out, m, n, k)
    torch.testing.assert_close(out.float(), a.float() @ b.float(), rtol=2e-3, atol=1e-2)
    print(f"Right, with {matmul.best_config.kwargs}")
