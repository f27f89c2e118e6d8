"""The example of a whole model, against transformers, with seeded weights."""

import runpy
from pathlib import Path

import pytest
import torch

transformers = pytest.importorskip("transformers")

EXAMPLE = Path(__file__).parents[3] / "examples/python/llama.py"
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
    "rope_theta": 500.0,
}


@pytest.mark.parametrize(("is_tied", "rope"), [(True, LLAMA3), (False, None)])
def test_logits_and_greedy_tokens_are_those_of_transformers(is_tied, rope, device, tmp_path):
    config = transformers.LlamaConfig(
        vocab_size=300,
        hidden_size=96,
        intermediate_size=200,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        initializer_range=0.2,
        tie_word_embeddings=is_tied,
        rope_scaling=rope,
    )
    theirs = transformers.LlamaForCausalLM(config).eval()
    theirs.save_pretrained(tmp_path)
    example = runpy.run_path(str(EXAMPLE))
    ours = example["load"](tmp_path, 40, device, torch.float32)

    tokens = torch.randint(300, (19,))
    with torch.no_grad():
        logits = ours(tokens.to(device), torch.arange(19, dtype=torch.int32, device=device))
        torch.testing.assert_close(
            logits.cpu(), theirs(tokens[None]).logits[:, -1], rtol=0, atol=1e-4
        )
        for token in example["generate"](ours, tokens.tolist(), 12):
            assert token == theirs(tokens[None]).logits[0, -1].argmax()
            tokens = torch.cat([tokens, torch.tensor([token])])
