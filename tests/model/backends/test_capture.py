"""`model.capture` against weights that the modules themselves report, or that are worked out."""

import copy
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.nn import functional

from attention_lab import model
from attention_lab.viz.figures import weights as drawn

from .families import tiny, transformers


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Own(nn.Module):
    """A student's module, whose forward pass is the function given."""

    def __init__(self, compute):
        super().__init__()
        self.q, self.k, self.out = nn.Linear(8, 8), nn.Linear(8, 8), nn.Linear(8, 5)
        self.table, self.softmax = nn.Parameter(torch.randn(5, 8)), nn.Softmax(dim=-1)
        self.compute = compute

    def forward(self, x):
        return self.compute(self, self.q(x), self.k(x))


def maps_of(network, *inputs, **named):
    with model.capture(network) as seen:
        network(*inputs, **named)
    return seen.maps


def by_hand(scores):
    exponentials = (scores - scores.max()).exp()
    return exponentials / exponentials.sum(-1, keepdim=True)


def in_place(scores):
    scores /= 2
    scores[:, -1] = -math.inf
    return functional.softmax(scores.float(), dim=-1)


@pytest.mark.parametrize(
    "compute",
    [
        lambda own, q, k: torch.softmax(q @ k.T / math.sqrt(8), dim=-1),
        lambda own, q, k: own.softmax(torch.mm(q, k.t())),
        lambda own, q, k: torch.einsum("qd,kd->qk", q, k).softmax(1),
        lambda own, q, k: (k @ q.T).softmax(dim=0).T,
        lambda own, q, k: by_hand(q @ k.T),
        lambda own, q, k: in_place(q @ k.T),
        lambda own, q, k: ((q[:, None] + k).tanh() @ own.table[0]).softmax(-1),
    ],
)
def test_a_students_own_softmax_is_recorded(compute):
    network, x = Own(compute), torch.randn(4, 8)
    ((name, weights),) = maps_of(network, x).items()
    assert name == "Own"
    assert_allclose(weights, network(x).detach()[None, None], atol=1e-6)


@pytest.mark.parametrize(
    "compute",
    [
        lambda own, q, k: own.out(q).softmax(-1),
        lambda own, q, k: (q @ own.table.T.float()).softmax(-1),
        lambda own, q, k: own.out(q).softmax(-1) @ own.table,
        lambda own, q, k: own.out(q @ k.mT @ k).softmax(-1),
    ],
)
def test_routers_and_output_layers_are_not_attention(compute):
    assert maps_of(Own(compute), torch.randn(2, 4, 8)) == {}


@pytest.mark.parametrize(("shape", "batch", "heads"), [((3, 4, 8), 3, 2), ((4, 8), 1, 2)])
def test_heads_folded_into_the_batch_are_unfolded(shape, batch, heads):
    def compute(own, q, k):
        q, k = (x.reshape(-1, 4, 2, 4).transpose(1, 2).flatten(0, 1) for x in (q, k))
        return torch.bmm(q, k.mT).softmax(-1)

    network, x = Own(compute), torch.randn(shape)
    assert_allclose(maps_of(network, x)["Own"], network(x).detach().view(batch, heads, 4, 4))


def test_fused_attention_with_dropout_and_shared_keys():
    def compute(own, q, k):
        q, k = q.view(2, 5, 4, 2).transpose(1, 2), k[..., :4].reshape(2, 5, 2, 2).transpose(1, 2)
        own.scores = q @ k.repeat_interleave(2, dim=1).mT / math.sqrt(2)
        return functional.scaled_dot_product_attention(
            q, k, k, dropout_p=0.5, is_causal=True, enable_gqa=True
        )

    network = Own(compute)
    weights = maps_of(network, torch.randn(2, 5, 8))["Own"]
    later = torch.ones(5, 5, dtype=torch.bool).triu(1)
    expected = network.scores.detach().masked_fill(later, -math.inf).softmax(-1)
    assert_allclose(weights, expected, atol=1e-6)


def small_transformer():
    network = nn.Transformer(8, 2, 2, 1, 16, dropout=0.3, batch_first=True)
    padding = torch.tensor([[False] * 5, [False] * 3 + [True] * 2])
    masks = {"src_key_padding_mask": padding, "tgt_mask": torch.ones(3, 3).triu(1).bool()}
    return network, (torch.randn(2, 5, 8), torch.randn(2, 3, 8)), masks


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_torchs_transformer_in_its_fast_mode():
    network, inputs, masks = small_transformer()
    with torch.no_grad():
        usual = network.eval()(*inputs, **masks)
        with model.capture(network) as seen:
            watched = network(*inputs, **masks)
        x, padding = inputs[0], masks["src_key_padding_mask"]
        first = network.encoder.layers[0].self_attn(x, x, x, padding, average_attn_weights=False)[1]
    assert_allclose(watched, usual, atol=1e-5)
    assert [(name, weights.shape) for name, weights in seen.maps.items()] == [
        ("encoder.layers.0.self_attn", (2, 2, 5, 5)),
        ("encoder.layers.1.self_attn", (2, 2, 5, 5)),
        ("decoder.layers.0.self_attn", (2, 2, 3, 3)),
        ("decoder.layers.0.multihead_attn", (2, 2, 3, 5)),
    ]
    assert_allclose(seen.maps["encoder.layers.0.self_attn"], first, atol=1e-6)
    assert not network.encoder._forward_hooks


def test_training_gives_the_same_outputs_and_gradients():
    network, inputs, masks = small_transformer()

    def step(network):
        torch.manual_seed(1)
        output = network(*inputs, **masks)
        output[..., 0].sum().backward()
        return [output.detach(), *(parameter.grad for parameter in network.parameters())]

    usual = step(copy.deepcopy(network))
    with model.capture(network) as seen:
        watched = step(network)
    torch.testing.assert_close(watched, usual)
    assert len(seen.maps) == 4
    for weights in seen.maps.values():
        assert_allclose(weights.sum(axis=-1), 1, atol=1e-5)  # so they are from before dropout


def test_other_threads_and_other_models_are_not_seen():
    network, other = (Own(lambda own, q, k: (q @ k.T).softmax(-1)) for _ in range(2))
    with model.capture(network) as seen, ThreadPoolExecutor() as pool:
        pool.submit(network, torch.randn(7, 8)).result()
        other(torch.randn(6, 8))
        network(torch.randn(3, 8))
        network.forward(torch.randn(4, 8))
    network(torch.randn(5, 8))
    assert {name: w.shape[-1] for name, w in seen.maps.items()} == {"Own": 3, "Own#2": 4}


def test_a_compiled_module():
    network, x = Own(lambda own, q, k: (q @ k.T).softmax(-1)), torch.randn(4, 8)
    (weights,) = maps_of(torch.compile(network, backend="eager"), x).values()
    assert_allclose(weights[0, 0], network(x).detach())


def test_what_is_no_module_is_refused():
    with pytest.raises(model.LabError, match="not a function"), model.capture(lambda x: x):
        pass


SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 24, "initializer_range": 0.3}
FAMILIES = {
    "vit": {"image_size": 8, "patch_size": 4},
    "mixtral": {"num_key_value_heads": 1, "num_local_experts": 4},
    "gemma2": {"num_key_value_heads": 1, "head_dim": 8},
    "albert": {"embedding_size": 8},
    "bloom": {},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "mpnet": {},
    "gpt2": {},
}


@pytest.mark.parametrize("family", FAMILIES)
def test_transformers_models_equal_their_eager_attention(family):
    config = transformers.AutoConfig.for_model(family, vocab_size=50, **SIZES, **FAMILIES[family])
    network = transformers.AutoModel.from_config(config).eval()
    x = torch.randn(2, 3, 8, 8) if family == "vit" else torch.randint(3, 50, (2, 6))
    as_loaded = maps_of(network, x)
    network.set_attn_implementation("eager")
    eager = torch.stack(network(x, output_attentions=True).attentions).detach()
    for maps in as_loaded, maps_of(network, x):
        assert_allclose(np.stack(list(maps.values())), eager, atol=1e-3)


def test_arithmetic_on_plain_numbers_is_left_alone():
    with model.capture(nn.Linear(2, 2)):
        assert torch.div(12, 2) == 6


def test_a_sink_is_the_last_column_and_is_labelled():
    network, ids = tiny("gpt_oss"), torch.tensor([[5, 6, 7]])
    with model.capture(network) as seen:
        eager = network(ids, output_attentions=True).attentions
    for weights, expected in zip(seen.maps.values(), eager, strict=True):
        assert_allclose(weights[..., :-1], expected, atol=1e-6)
        assert_allclose(weights.sum(axis=-1), 1, atol=1e-5)
    ((explorer,),) = drawn.captured(seen.maps, ["a", "b", "c"], None, seen.sinks)
    assert (explorer.rows, explorer.columns) == (["a", "b", "c"], ["a", "b", "c", "(sink)"])


def test_the_keys_that_torch_adds_are_sinks():
    network, x = nn.MultiheadAttention(8, 2, add_bias_kv=True, add_zero_attn=True), torch.ones(3, 8)
    with model.capture(network) as seen:
        network(x, x, x)
    assert seen.sinks == {"MultiheadAttention": 2}


@pytest.mark.parametrize(
    ("model_type", "settings", "use_cache"),
    [
        ("gpt2", {}, True),
        ("gpt2", {}, False),
        ("mistral", {"sliding_window": 4}, True),
        ("gpt_oss", {"sliding_window": 4}, True),
        ("bart", {}, True),
        ("bart", {}, False),
    ],
)
def test_the_steps_of_generate_are_joined_into_the_map_of_one_pass(model_type, settings, use_cache):
    network, ids = tiny(model_type, **settings), torch.tensor([[5, 6, 7], [8, 9, 10]])
    with model.capture(network) as seen:
        for _ in range(2):
            output = network.generate(ids, min_new_tokens=6, max_new_tokens=6, use_cache=use_cache)
    if network.config.is_encoder_decoder:
        whole = maps_of(network, ids, decoder_input_ids=output[:, :-1])
    else:
        whole = maps_of(network, output[:, :-1])
    assert list(seen.maps) == [*whole, *(f"{name}#2" for name in whole)]
    for name, expected in whole.items():
        assert_allclose(seen.maps[name], expected, atol=1e-5)


def test_beams_change_places_so_their_steps_are_kept_apart():
    network = tiny("gpt2")
    with model.capture(network) as seen:
        network.generate(torch.tensor([[5, 6]]), max_new_tokens=3, min_new_tokens=3, num_beams=2)
    assert [weights.shape[2:] for weights in seen.maps.values()][::2] == [(2, 2), (1, 3), (1, 4)]
