"""Generate text with a Llama-style model, whose every layer runs on iron.ops.

    pip install torch safetensors tokenizers huggingface_hub
    python llama.py HuggingFaceTB/SmolLM2-135M-Instruct "The capital of France is"

PyTorch only holds the tensors. On a GPU, each new token is one CUDA graph.
"""

import argparse
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from iron import ops


def rotation_rates(config: dict[str, Any], size: int) -> Tensor:
    """Return how far each pair of a head turns from one token to the next."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta") or config.get("rope_theta", 1e4)
    rates: Tensor = base ** -(torch.arange(0, size, 2) / size)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "llama3":  # Slows the pairs that turn only a few times in the original context.
        turns = rates * rope["original_max_position_embeddings"] / (2 * math.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        return torch.lerp(rates / rope["factor"], rates, ((turns - low) / (high - low)).clamp(0, 1))
    if kind != "default":
        raise ValueError(f"this example has no rotary embedding of the type {kind}")
    return rates


class Llama:
    """One sequence of up to `capacity` tokens. `weights` has transformers' names."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], capacity: int) -> None:
        if config["model_type"] != "llama" or any(name.endswith("bias") for name in weights):
            raise ValueError("this example runs models of the type llama, with no biases")
        self.heads, self.epsilon = config["num_attention_heads"], config["rms_norm_eps"]
        self.key_heads = config.get("num_key_value_heads", self.heads)
        self.size = config.get("head_dim") or config["hidden_size"] // self.heads
        self.embedding = weights["model.embed_tokens.weight"]
        self.norm = weights["model.norm.weight"]
        self.unembedding = weights.get("lm_head.weight", self.embedding)

        def joined(layer: int, *names: str) -> Tensor:
            return torch.cat([weights.pop(f"model.layers.{layer}.{name}.weight") for name in names])

        parts = {
            "attention_norm": ["input_layernorm"],
            "qkv": [f"self_attn.{name}_proj" for name in "qkv"],
            "mix": ["self_attn.o_proj"],
            "mlp_norm": ["post_attention_layernorm"],
            "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
            "down": ["mlp.down_proj"],
        }
        self.layers = [
            {part: joined(layer, *names) for part, names in parts.items()}
            for layer in range(config["num_hidden_layers"])
        ]
        angles = torch.arange(capacity)[:, None] * rotation_rates(config, self.size)
        self.turns = torch.stack([angles.cos(), angles.sin()], 1).to(self.embedding.device)
        # Each layer's keys and values are one page.
        self.cache = self.embedding.new_zeros(
            len(self.layers), 2, 1, self.key_heads, capacity, self.size
        )

    def __call__(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """Return the logits that follow a whole prompt, or one more token."""
        x = ops.gather(self.embedding, tokens)
        cos, sin = ops.gather(self.turns, positions).unbind(1)
        length = positions[-1:] + 1
        for layer, (keys, values) in zip(self.layers, self.cache, strict=True):
            qkv = ops.linear(
                x, layer["qkv"], norm_weight=layer["attention_norm"], epsilon=self.epsilon
            )
            qkv = qkv.view(len(x), -1, self.size)
            turned = qkv[:, : self.heads + self.key_heads]
            ops.rope(turned, cos, sin, out=turned)
            q, k, v = qkv.split([self.heads, self.key_heads, self.key_heads], 1)
            ops.append_cache(k, v, positions, keys.transpose(1, 2), values.transpose(1, 2))
            if len(x) == 1:
                mixed = ops.decode_attention(q, keys, values, length)
            else:
                mixed = ops.attention(
                    *(one.transpose(0, 1) for one in (q, k, v)), causal=True
                ).transpose(0, 1)
            ops.linear(mixed.flatten(1), layer["mix"], residual=x, out=x)
            hidden = ops.linear(
                x,
                layer["gate_up"],
                norm_weight=layer["mlp_norm"],
                epsilon=self.epsilon,
                activation="silu",
                gated=True,
            )
            ops.linear(hidden, layer["down"], residual=x, out=x)
        return ops.linear(x[-1:], self.unembedding, norm_weight=self.norm, epsilon=self.epsilon)


def graphed(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Return the step as a CUDA graph. It runs once first, to compile and allocate."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def generate(model: Llama, prompt: list[int], count: int) -> Iterator[int]:
    """Yield the likeliest token, again and again."""
    device = model.embedding.device
    positions = torch.arange(len(prompt), dtype=torch.int32, device=device)
    token = ops.argmax(model(torch.tensor(prompt, device=device), positions))
    position = positions[-1:] + 1

    def step() -> Tensor:
        return ops.argmax(model(token, position))

    advance = graphed(step) if device.type == "cuda" else step
    for _ in range(count):
        yield int(token)
        token.copy_(advance())
        position += 1


def load(folder: Path, capacity: int, device: str, dtype: torch.dtype) -> Llama:
    from safetensors.torch import load_file

    weights = {
        name: tensor.to(dtype)
        for path in sorted(folder.glob("*.safetensors"))
        for name, tensor in load_file(path, device).items()
    }
    return Llama(json.loads((folder / "config.json").read_bytes()), weights, capacity)


def main() -> None:
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description="Generate text with a Llama-style model.")
    parser.add_argument("model", help="a folder, or a name at huggingface.co")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add, at most")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=["bfloat16", "float16", "float32"], default="bfloat16")
    options = parser.parse_args()
    folder = Path(options.model)
    if not folder.is_dir():
        wanted = ["config.json", "tokenizer.json", "model*.safetensors"]
        folder = Path(snapshot_download(options.model, allow_patterns=wanted))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokens = tokenizer.encode(options.prompt).ids
    if not tokens or options.tokens < 1:
        parser.error("give a prompt, and ask for a token or more")
    model = load(
        folder, len(tokens) + options.tokens, options.device, getattr(torch, options.dtype)
    )
    ends = json.loads((folder / "config.json").read_bytes()).get("eos_token_id")
    for token in generate(model, tokens, options.tokens):
        if token in (ends if isinstance(ends, list) else [ends]):
            break
        tokens.append(token)
    print(tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
