"""Today's network against transformers' Llama, and its parts against known results."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from attention_lab.model import Config, Probe, Transformer
from attention_lab.model.kv_cache import KVCache
from attention_lab.model.modern import ModernConfig, ModernTransformer, RMSNorm
from attention_lab.model.teacher_forcing import pad
from attention_lab.model.transformer import positional_encoding
from benchmarks.llama import as_llama

CONFIG = ModernConfig(20, d_model=32, layers=2, heads=4, kv_heads=2, d_ff=24)
ids = st.lists(st.integers(1, 19), min_size=2, max_size=9)


def shaken(network):
    """With no matrix that is 0 and no gain that is 1."""
    rng = torch.Generator().manual_seed(1)
    for parameter in network.requires_grad_(False).parameters():
        parameter += 0.2 * torch.randn(parameter.shape, generator=rng)
    return network


NETWORK = shaken(ModernTransformer(CONFIG))


@pytest.mark.parametrize("kv_heads", [1, 2, 4])
def test_logits_and_attention_equal_transformers_llama(kv_heads):
    ours, probe = shaken(ModernTransformer(replace(CONFIG, kv_heads=kv_heads))), Probe(record=True)
    batch = pad([[2, 5, 6, 7, 8, 5, 6, 3], [2, 9, 10]])
    theirs = as_llama(ours, "eager")(batch, (batch != 0).long(), output_attentions=True)
    assert_close(ours(batch, probe), theirs.logits, atol=1e-4, rtol=0)
    assert len(theirs.attentions) == CONFIG.layers
    for layer, expected in enumerate(theirs.attentions):
        assert_close(probe.tensors[f"decoder.{layer}.self.weights"], expected, atol=1e-4, rtol=0)


@given(ids)
def test_moving_every_position_on_by_100_changes_no_score(tokens):
    moved = positional_encoding(100 + len(tokens), CONFIG.d_k)[100:]
    probes = Probe(record=True), Probe(record=True, edits={"decoder.rotation": lambda _: moved})
    for probe in probes:
        NETWORK(torch.tensor([tokens]), probe)
    here, there = (probe.tensors for probe in probes)
    assert not torch.allclose(here["decoder.1.self.q"], there["decoder.1.self.q"], atol=0.1)
    for name in "decoder.1.self.scores", "decoder.1.self.weights":
        assert_close(there[name], here[name], atol=1e-4, rtol=1e-4)


def test_rms_norm_subtracts_no_mean_where_layer_norm_does():
    x = torch.tensor([1.0, 0, 0, 0])
    assert RMSNorm(4)(x).tolist() == pytest.approx([2, 0, 0, 0], abs=1e-4)
    layer_norm = Transformer(Config(5, d_model=4, layers=1, heads=1)).encoder[0].around_self.norm
    assert layer_norm(x).tolist() == pytest.approx([1.732, -0.577, -0.577, -0.577], abs=1e-3)


@given(ids, st.integers(1, 19))
def test_a_later_token_changes_no_earlier_logit(tokens, other):
    before, after = (NETWORK(torch.tensor([row])) for row in (tokens, [*tokens[:-1], other]))
    assert_close(before[:, :-1], after[:, :-1])


@given(ids, st.data())
def test_a_text_read_in_parts_through_the_cache_gives_the_same_logits(tokens, data):
    cuts = sorted(data.draw(st.sets(st.integers(1, len(tokens)))) | {len(tokens)})
    row, cache = torch.tensor([tokens]), KVCache()
    parts = [NETWORK(row[:, :cut], cache=cache) for cut in cuts]
    assert_close(torch.cat(parts, dim=1), NETWORK(row), atol=1e-4, rtol=0)


def test_the_cache_keeps_only_the_shared_heads():
    cache = KVCache()
    NETWORK(torch.tensor([[2, 5, 6]]), cache=cache)
    numbers = sum(k.numel() + v.numel() for k, v in cache.kept.values())
    assert numbers == 3 * np.prod([2, CONFIG.layers, CONFIG.kv_heads, CONFIG.d_k])
