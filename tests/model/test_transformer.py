import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from attention_lab.model import Config, Probe, Transformer
from attention_lab.model.teacher_forcing import pad
from attention_lab.model.transformer import causal_mask, dropout, positional_encoding

ids = st.lists(st.integers(1, 19), min_size=1, max_size=7)


def network(pre_norm=False):
    made = Transformer(Config(20, d_model=16, layers=2, heads=4, d_ff=24, pre_norm=pre_norm))
    rng = torch.Generator().manual_seed(1)
    for parameter in made.requires_grad_(False).parameters():  # so that no bias is 0, no gain 1
        parameter += 0.2 * torch.randn(parameter.shape, generator=rng)
    return made


NETWORK = network()


def torch_twin(layer, kind, pre_norm):
    """torch's own layer, with our layer's weights."""
    twin = kind(16, 4, 24, dropout=0.0, batch_first=True, norm_first=pre_norm)
    attentions = [(layer.self_attention, twin.self_attn)]
    norms = [layer.around_self, layer.around_ffn]
    if kind is nn.TransformerDecoderLayer:
        attentions.append((layer.cross_attention, twin.multihead_attn))
        norms.insert(1, layer.around_cross)
    for ours, theirs in attentions:
        theirs.in_proj_weight.data = torch.cat([w.weight for w in (ours.w_q, ours.w_k, ours.w_v)])
        theirs.in_proj_bias.data = torch.cat([w.bias for w in (ours.w_q, ours.w_k, ours.w_v)])
        theirs.out_proj.load_state_dict(ours.w_o.state_dict())
    for number, around in enumerate(norms, start=1):
        getattr(twin, f"norm{number}").load_state_dict(around.norm.state_dict())
    twin.linear1.load_state_dict(layer.feed_forward.w_1.state_dict())
    twin.linear2.load_state_dict(layer.feed_forward.w_2.state_dict())
    return twin


@pytest.mark.parametrize("pre_norm", [False, True])
def test_the_whole_model_equals_torchs_layers(pre_norm):
    ours = network(pre_norm)
    source, target = pad([[4, 5, 6, 7, 3], [8, 3]]), pad([[2, 9, 10], [2, 11, 12, 13]])
    table = ours.embedding.weight
    memory, x = (table[i] * 4 + positional_encoding(i.size(1), 16) for i in (source, target))
    for layer in ours.encoder:
        twin = torch_twin(layer, nn.TransformerEncoderLayer, pre_norm)
        memory = twin(memory, src_key_padding_mask=source == 0)
    memory = ours.encoder_norm(memory)
    future = nn.Transformer.generate_square_subsequent_mask(4).isinf()
    for layer in ours.decoder:
        twin = torch_twin(layer, nn.TransformerDecoderLayer, pre_norm)
        x = twin(x, memory, future, None, target == 0, source == 0)
    assert_close(ours.encode(source), memory, atol=1e-5, rtol=0)
    assert_close(ours(source, target), ours.decoder_norm(x) @ table.T, atol=1e-5, rtol=0)


def test_sinusoids_equal_the_papers_formula():
    table = positional_encoding(300, 12)
    for pos, i in [(0, 0), (1, 0), (7, 3), (299, 5)]:
        angle = pos / 10000 ** (2 * i / 12)
        pair = table[pos, 2 * i : 2 * i + 2].tolist()
        assert pair == pytest.approx([math.sin(angle), math.cos(angle)], abs=1e-6)
    assert -1 <= table.min() < -0.99


@given(ids, ids, ids)
def test_later_tokens_change_nothing_so_stepping_equals_teacher_forcing(source, start, rest):
    whole = NETWORK(pad([source]), pad([start + rest]))
    assert_close(whole[:, : len(start)], NETWORK(pad([source]), pad([start])), atol=1e-5, rtol=0)


@given(st.lists(st.tuples(ids, ids), min_size=2, max_size=4))
def test_padding_changes_nothing(batch):
    together = NETWORK(*map(pad, zip(*batch, strict=True)))
    for row, (source, target) in zip(together, batch, strict=True):
        alone = NETWORK(pad([source]), pad([target]))[0]
        assert_close(row[: len(target)], alone, atol=1e-5, rtol=0)


@given(ids, ids)
def test_recording_changes_nothing_and_add_conserves(source, target):
    probe = Probe(record=True)
    logits = NETWORK(pad([source]), pad([target]), probe)
    assert torch.equal(logits, NETWORK(pad([source]), pad([target])))
    for site in "encoder.0.self", "decoder.1.cross", "decoder.1.ffn":
        residual, update, total = (
            probe.tensors[f"{site}.{n}"] for n in ("residual", "update", "sum")
        )
        assert torch.equal(residual + update, total)


def test_every_recorded_tensor_can_be_replaced_for_one_call():
    source, target, probe = pad([[4, 5, 6], [7]]), pad([[2, 8, 9], [2]]), Probe(record=True)
    before = NETWORK(source, target, probe)

    def disturb(x):
        return torch.ones_like(x) if x.dtype == torch.bool else x * torch.linspace(1, 3, x.size(-1))

    for name in probe.tensors:
        assert not torch.equal(NETWORK(source, target, Probe(edits={name: disturb})), before), name
    assert len(probe.tensors) > 100
    assert torch.equal(NETWORK(source, target), before)


def test_threads_equal_serial():
    def run(seed):
        probe = Probe(record=True, rng=torch.Generator().manual_seed(seed))
        NETWORK(pad([[4 + seed % 9] * (1 + seed % 5)]), pad([[2, 5]]), probe)
        return probe.tensors

    with ThreadPoolExecutor(8) as pool:
        assert_close(list(pool.map(run, range(32))), [run(n) for n in range(32)], atol=0, rtol=0)


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    dropped = dropout(torch.ones(100_000), 0.25, torch.Generator().manual_seed(0))
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_the_causal_mask_is_the_lower_triangle():
    assert torch.equal(causal_mask(torch.zeros(1, 4)), torch.ones(4, 4).tril().bool())
