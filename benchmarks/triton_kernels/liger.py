"""Liger-Kernel's layers and losses, forward and backward, at the sizes of an 8B model."""

from collections.abc import Callable
from typing import Any

import torch
from liger_kernel.transformers import functional as liger

TOKENS, HIDDEN, INNER, VOCABULARY = 8192, 4096, 14336, 128256


def _input(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda", requires_grad=True)


def _rows() -> torch.Tensor:
    return _input(TOKENS, HIDDEN)


def _log_probabilities() -> torch.Tensor:
    return _input(1024, VOCABULARY).float().log_softmax(-1)


def _rope() -> Any:
    queries, keys = (_input(4, 2048, heads, 128).transpose(1, 2) for heads in (32, 8))
    return liger.liger_rope(queries, keys, _input(1, 2048, 128), _input(1, 2048, 128))


def _cross_entropy(vocabulary: int) -> Any:
    targets = torch.randint(vocabulary, (4096,), device="cuda")
    return liger.liger_cross_entropy(_input(4096, vocabulary), targets)


def _both_ways(forward: Callable[[], Any]) -> Callable[[], None]:
    def program() -> None:
        results = forward()
        results = results if isinstance(results, tuple) else (results,)
        torch.autograd.backward(results, [torch.randn_like(result) for result in results])

    return program


_FORWARDS: dict[str, Callable[[], Any]] = {
    "RMS norm": lambda: liger.liger_rms_norm(_rows(), _input(HIDDEN), 1e-6),
    "RMS norm of heads": lambda: liger.liger_rms_norm(_input(32 * TOKENS, 128), _input(128), 1e-6),
    "add and RMS norm": lambda: liger.liger_fused_add_rms_norm(
        _rows(), _rows(), _input(HIDDEN), 1e-6
    ),
    "layer norm": lambda: liger.liger_layer_norm(_rows(), _input(HIDDEN), _input(HIDDEN), 1e-6),
    "poly norm": lambda: liger.liger_poly_norm(_rows(), _input(3), _input()),
    "group norm": lambda: liger.liger_group_norm(
        _input(32, 256, 4096), _input(256), _input(256), 256, 32, 1e-6
    ),
    "DyT": lambda: liger.liger_dyt(_rows(), _input(1), _input(HIDDEN), _input(HIDDEN)),
    "SwiGLU": lambda: liger.liger_swiglu(_input(TOKENS, INNER), _input(TOKENS, INNER)),
    "GeGLU": lambda: liger.liger_geglu(_input(TOKENS, INNER), _input(TOKENS, INNER)),
    "squared ReLU": lambda: liger.liger_relu_squared(_input(TOKENS, INNER)),
    "RoPE": _rope,
    "softmax": lambda: liger.liger_softmax(_rows()),
    "sparsemax": lambda: liger.liger_sparsemax(_rows()),
    "cross-entropy": lambda: _cross_entropy(VOCABULARY),
    "cross-entropy of 50,257": lambda: _cross_entropy(50257),
    "KL divergence": lambda: liger.liger_kl_div(
        _log_probabilities(), _log_probabilities().detach().exp()
    ),
    "JS divergence": lambda: liger.liger_jsd(_log_probabilities(), _log_probabilities().detach()),
    "total variation": lambda: liger.liger_tvd(
        _log_probabilities().exp(), _log_probabilities().detach().exp()
    ),
}

PROGRAMS = {name: _both_ways(forward) for name, forward in _FORWARDS.items()}
