"""Attention, its caches, and rotary embeddings."""

from .. import _torch_hook
from ._calls import T, call, one, three, two


def attention(
    q: T,
    k: T,
    v: T,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: T | None = None,
    out: T | None = None,
) -> T:
    """Return `softmax(scale * q @ k.T) @ v` for each head.

    `q` is (..., heads, queries, size), and `k` and `v` are (..., key_heads, keys, size). If it is
    `causal`, the last query sees every key, and each one before it sees one fewer, or the last
    `window` of those. A `soft_cap` turns a scaled score s into `soft_cap * tanh(s / soft_cap)`.
    `sinks` is a float32 score for each head, of one more key whose value is zero.
    """
    return one("attention", (q, k, v, sinks), (causal, scale, window, soft_cap), out)


def varlen_attention(
    q: T,
    k: T,
    v: T,
    query_starts: T,
    key_starts: T,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: T | None = None,
    out: T | None = None,
) -> T:
    """Attend within sequences of different lengths, in tensors of (tokens, heads, size).

    The starts are FlashAttention's `cu_seqlens`: each sequence's first token, and then the end.
    """
    tensors = (q, k, v, query_starts, key_starts, sinks)
    return one("varlen_attention", tensors, (causal, scale, window, soft_cap), out)


def attention_with_totals(
    q: T,
    k: T,
    v: T,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: T | None = None,
    query_starts: T | None = None,
    key_starts: T | None = None,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]:
    """Return `attention`, or with starts `varlen_attention`, and the log-sum-exp of each query."""
    tensors = (q, k, v, sinks, query_starts, key_starts)
    return two("attention_with_totals", tensors, (causal, scale, window, soft_cap), out)


def attention_backward(
    q: T,
    k: T,
    v: T,
    result: T,
    d_out: T,
    log_totals: T,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    deterministic: bool = False,
    query_starts: T | None = None,
    key_starts: T | None = None,
    out: tuple[T, T, T] | None = None,
) -> tuple[T, T, T]:
    """Return the gradients of q, k and v, given what `attention_with_totals` returned.

    The last bits of q's can differ between runs, unless it is `deterministic`, which is slower.
    """
    tensors = (q, k, v, result, d_out, log_totals, query_starts, key_starts)
    return three(
        "attention_backward", tensors, (causal, scale, window, soft_cap, deterministic), out
    )


def decode_attention(
    q: T,
    k: T,
    v: T,
    lengths: T | None = None,
    *,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: T | None = None,
    out: T | None = None,
) -> T:
    """Attend from one token of each sequence, (..., heads, size), to its first `lengths` keys."""
    return one("decode_attention", (q, k, v, lengths, sinks), (scale, window, soft_cap), out)


def paged_attention(
    q: T,
    k_pages: T,
    v_pages: T,
    page_table: T,
    lengths: T,
    *,
    query_starts: T | None = None,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: T | None = None,
    out: T | None = None,
) -> T:
    """Attend causally from (tokens, heads, size) to pages of (pages, page_size, key_heads, size).

    `page_table` lists each sequence's pages, and `lengths` counts its keys, with the new tokens'.
    A sequence has one new token, or else those that `query_starts` gives it.
    """
    tensors = (q, k_pages, v_pages, page_table, lengths, query_starts, sinks)
    return one("paged_attention", tensors, (scale, window, soft_cap), out)


def append_cache(k: T, v: T, slots: T, k_pages: T, v_pages: T) -> None:
    """Write (tokens, key_heads, size) to each slot `page * page_size + place` from 0 up."""
    call("append_cache", (k, v, slots, k_pages, v_pages), (), None)
    if _torch_hook.bridge is not None:
        _torch_hook.bridge.note_writes((k_pages, v_pages))


def rope(x: T, cos: T, sin: T, *, interleaved: bool = False, out: T | None = None) -> T:
    """Rotate (..., tokens, heads, size) by float32 tables of (tokens, pairs).

    A pair is the elements i and i + pairs, or if `interleaved`, 2i and 2i + 1.
    """
    return one("rope", (x, cos, sin), (interleaved,), out)


def rope_backward(
    d_out: T, cos: T, sin: T, *, interleaved: bool = False, out: T | None = None
) -> T:
    """Rotate back, which gives the gradient of `rope`."""
    return one("rope_backward", (d_out, cos, sin), (interleaved,), out)
