"""Making inputs, and judging results."""

import torch


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype)


def assert_near(got, want, steps=1):
    """Allow so many roundings to the result's dtype, of an element or of the typical one."""
    assert got.shape == want.shape
    finite = want.detach()[want.isfinite()].double()
    step = steps * max(torch.finfo(got.dtype).eps, 4e-6)
    typical = float(finite.square().mean().sqrt()) if finite.numel() else 0
    torch.testing.assert_close(got.double(), want.double(), rtol=step, atol=step * typical + 1e-12)
