import numpy as np
import pytest
import torch

from attention_lab.model.backends import generation
from tests.conftest import BERT, SMOL, T5, hub_model

from .by_hand import START, Pass, assert_close, softmax
from .comparing import classifier, compared, tries, written_labels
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
    forced, greedy = compared(Shown("decode", bundled, text="Hi", forced=endless))
    assert forced.title.endswith("(cut off)") and "cut off" not in greedy.title


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        (T5, {"text": "我喜欢绿茶。", "chat": 0}),
        (SMOL, {"text": "What is the capital of France?", "chat": 0}),
    ],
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


def test_a_changed_output_is_set_beside_the_greedy_one_and_translated_back(bundled):
    source, he = bundled.tokenizer.encode("I like tea."), bundled.tokenizer.encode("他")[0]
    shown = Shown("decode", bundled, text="I like tea.", forced=he)
    outputs = generation.search(bundled, source, start=(he,)), generation.search(bundled, source)
    for line, output in zip(compared(shown), outputs, strict=True):
        assert line.tokens == written_labels(bundled, output.ids)
        assert line.marked[0] == line.tokens[0] and "。" not in line.marked
        assert line.meaning.startswith("The model's own translation")
        assert f"“{bundled.generate(output.text).text}”" in line.meaning
    in_chinese = Shown("decode", bundled, "zh", text="I like tea.", forced=he)
    assert [line.meaning for line in compared(in_chinese)] == ["", ""]


def test_a_beam_tree_opens_whole(bundled):
    header = Shown("decode", bundled, text=TEXT, method="beam").header("steps")
    assert header["step"] == len(header["output"]) - 1


@pytest.mark.parametrize(
    ("choices", "said"),
    [
        ({"method": "beam", "width": 5}, "the 5 likeliest"),
        ({"method": "sample", "temperature": 0.5}, "below 1"),
        ({"method": "sample", "temperature": 1.5}, "above 1"),
        ({"method": "sample", "top_k": 1}, "same as greedy"),
    ],
)
def test_the_words_follow_the_method_and_its_settings(bundled, choices, said):
    shown = Shown("decode", bundled, text="Hello.", **choices)
    assert said in shown.recording.look and "encoder" not in shown.recording.question
    assert choices["method"] not in [each["method"] for each in tries(shown)]


def test_a_lone_decoder_translates_to_its_end_and_is_asked_nothing_about_an_encoder(llm):
    shown = Shown("decode", llm, text=TEXT)
    assert tuple(shown.header("steps")["output"]) == llm.generate(TEXT).ids
    assert "new_tokens" not in shown.recording.controls()
    assert "encoder" not in shown.recording.question
    assert "new_tokens" in Shown("decode", llm, text=TEXT, chat=False).recording.controls()


@pytest.mark.parametrize("kind", ["one", "independent", "regression"])
def test_a_classifier_is_shown_as_what_it_is_for_the_pair(kind):
    backend, logits_of = classifier(kind)
    shown, logits = Shown("decode", backend, text="tea", target="milk"), logits_of("tea", "milk")
    assert abs(logits - logits_of("tea")).max() > 0.01
    if kind == "regression":
        assert shown.results() == [f"The model's output: {logits[0]:.2f}".replace("-", "−")]
    else:
        expected = softmax(logits) if kind == "one" else 1 / (1 + np.exp(-logits))
        assert_close(shown.bars("labels")[1], np.sort(expected)[::-1])
    assert ("softmax" in shown.recording.formula) == (kind == "one")
    assert not any("method" in each for each in tries(shown))
