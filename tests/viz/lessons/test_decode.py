import numpy as np
import pytest
import torch

from attention_lab.model.backends import generation
from tests.conftest import BERT, SMOL, T5, hub_model

from .by_hand import START, Pass, assert_close, softmax
from .reading import CLASSIFIER, TEXT, Shown, as_transformers_loads_it


def column(candidates, name):
    return [candidate[name] for candidate in candidates]


def test_each_greedy_step_lists_the_likeliest_tokens_and_where_the_head_looked(bundled, real):
    shown = Shown("decode", bundled, text=TEXT, layer=1, head=2)
    header = shown.header("steps")
    assert tuple(header["output"]) == real.output
    assert shown.results() == [bundled.tokenizer.decode(real.output)]
    for candidates, logits in zip(header["steps"], real.logits, strict=True):
        best = np.argsort(-logits)[:8]
        assert column(candidates, "id") == best.tolist()
        assert_close(column(candidates, "logit"), logits[best])
        assert_close(column(candidates, "probability"), softmax(logits)[best])
    assert_close(header["own"], real["decoder.1.self.weights"][2])
    assert_close(header["cross"], real["decoder.1.cross.weights"][2])


def test_the_chance_of_being_drawn_follows_temperature_and_top_k(bundled, real):
    shown = Shown("decode", bundled, text=TEXT, method="sample", temperature=2.0, top_k=3)
    best = np.sort(real.logits[0])[::-1][:3]
    chances = column(shown.header("steps")["steps"][0], "chance")
    assert_close(chances, [*softmax(best / 2), 0, 0, 0, 0, 0])


def test_beam_search_counts_forced_tokens_in_its_log_probabilities(bundled, real):
    unlikely = int(np.argsort(-real.logits[0])[5])
    header = Shown("decode", bundled, text=TEXT, method="beam", forced=unlikely).header("steps")
    output = header["output"]
    losses = Pass(bundled, real.source, (START, *output[:-1])).losses(output)
    winner = [branch for branch in header["branches"] if branch["won"]]
    assert output[0] == unlikely
    assert_close(column(winner, "score"), -np.cumsum(losses), atol=1e-3)


def test_a_link_to_the_last_step_of_any_beam_opens_the_winners_last(bundled):
    choices = {"text": "I am a student", "method": "beam", "width": 6}
    header = Shown("decode", bundled, **choices).header("steps")
    longest = max(column(header["branches"], "step"))
    header = Shown("decode", bundled, step=longest, **choices).header("steps")
    assert header["step"] == len(header["steps"]) - 1 == len(header["output"]) - 1


def test_an_output_at_the_length_limit_is_shown_as_cut_off(bundled):
    encode = bundled.tokenizer.encode
    endless = ",".join([str(encode("我")[0])] * generation.room(bundled, encode("Hi")))
    assert Shown("decode", bundled, text="Hi", forced=endless).results()[0].endswith("(cut off)")


@pytest.mark.parametrize(
    ("name", "choices"),
    [(T5, {"text": "我喜欢绿茶。"}), (SMOL, {"text": "What is the capital of France?", "chat": 0})],
)
def test_a_model_that_ends_at_once_says_so(name, choices):
    assert "ended at once" in Shown("decode", hub_model(name), **choices).results()[0]


@pytest.mark.parametrize(
    ("name", "task", "text", "figure", "row"),
    [
        (BERT, "MaskedLM", "I like [MASK] tea.", "mask-3", 3),
        (CLASSIFIER, "SequenceClassification", "It was fine.", "labels", ...),
    ],
)
def test_a_model_that_writes_nothing_shows_its_own_probabilities(name, task, text, figure, row):
    backend, network = hub_model(name), as_transformers_loads_it(name, task)
    logits = network(torch.tensor([backend.tokenizer.encode(text)])).logits[0, row]
    _, probabilities = Shown("decode", backend, text=text).bars(figure)
    assert_close(probabilities, np.sort(softmax(logits.numpy()))[::-1][:8])
