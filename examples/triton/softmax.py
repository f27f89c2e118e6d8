"""A softmax in Triton, whose load lacks `other=-float("inf")`. Nothing here is Iron's.

python -m iron.triton examples/triton/softmax.py               # gives wrong numbers
python -m iron.triton --device sim examples/triton/softmax.py  # says why
"""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * n + columns
    row = tl.load(x + places, mask=columns < n)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + places, weights / tl.sum(weights), mask=columns < n)


if __name__ == "__main__":
    x = torch.randn(8, 1000, device=triton.runtime.driver.active.get_active_torch_device())
    out = torch.empty_like(x)
    softmax[(8,)](x, out, 1000, BLOCK=1024)
    print(f"The first row adds up to {out[0].sum():.3f}")
