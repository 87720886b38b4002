"""The quicker linear layer against torch's own."""

import copy
import platform

import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from attention_lab.viz.shell.runner.messages import Budget
from attention_lab.viz.shell.runner.models import LargeModels
from attention_lab.viz.shell.runner.quick_linear import use_quick_linear
from tests.conftest import BERT, T5, hub_model

from .waiting import once_loaded


def plain_and_quick(bias=True):
    torch.manual_seed(0)
    plain = nn.Linear(16, 5, bias=bias)
    quick = copy.deepcopy(plain)
    use_quick_linear(quick)
    return plain, quick


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("tokens", [(), (0,), (1,), (9,), (2, 9), (2, 0), (2, 3, 2, 4, 9)])
@torch.no_grad()
def test_it_gives_the_same_numbers_for_any_shape_and_layout(bias, tokens):
    plain, quick = plain_and_quick(bias)
    every_other = torch.randn(*tokens, 32)[..., ::2]
    for x in every_other, every_other.contiguous(), torch.randn(16).expand(*tokens, 16):
        assert_close(quick(x), plain(x))
    assert_close(quick.double()(x.double()), plain.double()(x.double()))


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it is used only on x86")
@torch.no_grad()
def test_torch_still_has_the_operator_and_a_quick_layer_runs_it():
    class Watcher(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            called.append(function)
            return function(*args, **(kwargs or {}))

    called, (_, quick) = [], plain_and_quick()
    with Watcher():
        quick(torch.randn(9, 16))
    assert torch.ops.mkldnn._linear_pointwise in called
    assert nn.functional.linear not in called


def test_a_torch_without_the_operator_keeps_its_usual_layers(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert type(plain_and_quick()[1]) is nn.Linear


def test_gradients_still_flow():
    plain, quick = plain_and_quick()
    x = torch.randn(9, 16, requires_grad=True)
    assert_close(*(torch.autograd.grad(layer(x).square().sum(), x) for layer in (quick, plain)))


@pytest.mark.parametrize("name", [BERT, T5])
def test_a_workers_model_gives_the_trace_that_the_library_gives(name):
    text = "translate English to German: The house is small."
    expected = hub_model(name).trace(text)
    found = once_loaded(LargeModels(Budget(), (), on_free=list), name).trace(text)
    for kind, maps in expected.attention.items():
        assert found.attention[kind].columns == maps.columns
        assert_allclose(found.attention[kind].weights, maps.weights, atol=1e-4, rtol=0)
