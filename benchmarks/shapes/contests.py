"""Each family's work, in iron.ops and in PyTorch's best way."""

import contextlib
from functools import partial

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from vendors.contest import ONE_ROUNDING, Contest, Launch, normal, tuned_alone
from vendors.matrix import ATTENTION_TOLERANCE
from vendors.results import IRON

from iron import ops
from shapes.models import Attention, Convolution, Product, Sort

# cuBLAS may add the parts of a split sum in bf16.
PRODUCT_TOLERANCE = 4 * ONE_ROUNDING


def product(shape: Product) -> Contest:
    m, n, k, layout = shape
    a = normal(k, m).T if layout[0] == "T" else normal(m, k)
    b = normal(n, k).T if layout[1] == "T" else normal(k, n)
    out = normal(m, n)
    return Contest(
        {"cuBLAS": lambda: torch.matmul(a, b, out=out), IRON: lambda: ops.matmul(a, b, out=out)},
        lambda: a.float() @ b.float(),
        PRODUCT_TOLERANCE,
    )


def attention(shape: Attention) -> Contest:
    q, out = (normal(shape.batch, shape.heads, shape.queries, shape.size) for _ in range(2))
    k, v = (normal(shape.batch, shape.key_heads, shape.keys, shape.size) for _ in range(2))

    def by(backend: SDPBackend) -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                q, k, v, is_causal=shape.causal, enable_gqa=True
            )

    def reference() -> torch.Tensor:
        heads = []
        grouped = q.view(-1, shape.heads // shape.key_heads, shape.queries, shape.size)
        for own, keys, values in zip(grouped, k.flatten(0, 1), v.flatten(0, 1), strict=True):
            scores = own.float() @ keys.float().T * shape.size**-0.5
            if shape.causal:
                scores += torch.full_like(scores[0], -torch.inf).triu(1)
            heads.append(scores.softmax(-1) @ values.float())
        return torch.stack(heads)

    sides: dict[str, Launch | list[Launch]] = {}
    for name, backend in (
        ("eager", SDPBackend.FLASH_ATTENTION),
        ("cuDNN", SDPBackend.CUDNN_ATTENTION),
    ):
        with contextlib.suppress(RuntimeError):  # It does not take these sizes.
            by(backend)
            sides[name] = partial(by, backend)
    if shape.queries == 1:
        sides[IRON] = partial(ops.decode_attention, q[:, :, 0], k, v, out=out[:, :, 0])
    else:
        sides[IRON] = partial(ops.attention, q, k, v, causal=shape.causal, out=out)
    return Contest(sides, reference, ATTENTION_TOLERANCE)


def convolution(shape: Convolution) -> Contest:
    torch.backends.cudnn.benchmark = True
    x = normal(shape.batch, shape.side, shape.side, shape.channels)
    weights = normal(shape.filters, shape.taps, shape.taps, shape.channels // shape.groups)

    def by_torch(images: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
        last = (one.permute(0, 3, 1, 2) for one in (images, filters))
        return functional.conv2d(*last, None, shape.stride, shape.padding, 1, shape.groups).permute(
            0, 2, 3, 1
        )

    def reference() -> torch.Tensor:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False):
            return by_torch(x.float(), weights.float())

    ours = partial(
        ops.conv2d, x, weights, stride=shape.stride, padding=shape.padding, groups=shape.groups
    )
    return Contest(
        {"cuDNN": tuned_alone(partial(by_torch, x, weights)), IRON: ours},
        reference,
        PRODUCT_TOLERANCE,
    )


def sort(shape: Sort) -> Contest:
    """What is checked is the values that each side's indices name."""
    x = normal(shape.rows, shape.length, dtype=getattr(torch, shape.dtype))
    is_whole = shape.k == shape.length
    calls = {
        "eager": partial(x.sort, descending=True, stable=True)
        if is_whole
        else partial(x.topk, shape.k),
        IRON: partial(ops.sort, x, descending=True) if is_whole else partial(ops.top_k, x, shape.k),
    }

    def values_of(side: str) -> torch.Tensor:
        values: torch.Tensor = calls[side]()[0]
        return values

    def checked(side: str) -> torch.Tensor:
        values, indices = calls[side]()
        return torch.where(x.gather(1, indices) == values, values, torch.nan)

    return Contest(
        {side: partial(values_of, side) for side in calls},
        lambda: x.float().sort(descending=True)[0][:, : shape.k],
        0,
        outputs={side: partial(checked, side) for side in calls},
    )
