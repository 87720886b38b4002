"""With no option given, a hub model reads and writes what it would in transformers."""

import json
import pickle

import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.cli import main
from attention_lab.model.analysis import predictions
from attention_lab.model.backends import tracing
from tests.conftest import GPT2, SMOL, T5, hub_model

from .families import T5_START, byte_tokenizer, saved, tiny, word_tokenizer

GERMAN = "translate English to German: "


def read(trace):
    return "".join(token.text for token in trace.source)


@pytest.fixture(scope="module")
def gpt2():
    return model.load(tiny("gpt2"), tokenizer=byte_tokenizer(wraps=False))


@pytest.fixture(scope="module")
def chat_folder(tmp_path_factory):
    folder, tokenizer = saved(tiny("llama"), tmp_path_factory.mktemp("chat")), byte_tokenizer()
    tokenizer.chat_template = "<s>Be brief. Q: {{ messages[0].content }} A:"
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def t5():
    tasks = {"summarization": {"prefix": "tl;dr: "}, "translation_en_to_de": {"prefix": GERMAN}}
    network = tiny("t5", task_specific_params=tasks, **T5_START)
    return model.load(network, tokenizer=byte_tokenizer())


def test_a_chat_template_is_used_with_its_system_prompt_unless_it_is_declined(chat_folder):
    backend = model.load(chat_folder)
    assert read(backend.trace("Hi")) == "Be brief. Q: Hi A:"
    assert read(backend.trace("Hi", chat=False)) == "Hi"
    assert backend.generate("Hi").source == backend.generate("Hi", chat=True).source
    assert "".join(model.explain(backend, "Hi", "a").tokens).endswith("Hi␣A:")


def test_a_text_that_is_already_a_chat_is_not_wrapped_again(chat_folder):
    assert read(model.load(chat_folder).trace("<s>Q: Hi A:")) == "Q: Hi A:"


@pytest.mark.parametrize(("flags", "chat"), [([], None), (["--no-chat"], False)])
def test_the_commands_answer_as_python_does(chat_folder, flags, chat, capsys):
    backend, arguments = model.load(chat_folder), ["Hi", "--model", str(chat_folder), *flags]
    main(["trace", *arguments])
    assert json.loads(capsys.readouterr().out)["source_ids"] == list(
        backend.tokenizer.encode("Hi", chat=chat)
    )
    main(["translate", *arguments, "--new-tokens", "20"])
    written = backend.generate("Hi", chat=chat, new_tokens=20).text
    assert capsys.readouterr().out.split() == written.split()
    main(["explain", *arguments, "--answer", "a", "--method", "direct"])
    expected = model.explain(backend, "Hi", "a", chat=chat).score
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(expected)


@pytest.mark.parametrize("text", ["I like tea.", "Note: no tea.", "Translate it well."])
def test_t5_gets_its_task_prefix(t5, text):
    assert read(t5.trace(text, "a")) == GERMAN + text
    assert read(t5.trace(text, "a", chat=False)) == text


@pytest.mark.parametrize(
    "text",
    [
        "summarize: a",
        "tl;dr: a",
        "Translate English to French: a",
        "cola sentence: a",
        GERMAN + "a",
    ],
)
def test_a_text_with_a_task_of_its_own_gets_no_prefix(t5, text):
    assert read(t5.trace(text, "a")) == text


@pytest.mark.slow
def test_real_models_answer_with_no_option():
    answer = hub_model(SMOL).generate("What is the capital of Italy?")
    assert answer.text == "The capital of Italy is Rome."
    assert hub_model(T5).generate("I like green tea.").text == "Ich mag Grünen Tee."


@pytest.mark.parametrize(
    "settings",
    [
        lambda usual: {"bad_words_ids": [[usual[0]], [2]]},
        lambda usual: {"bad_words_ids": [usual[1:3]]},
        lambda usual: {"suppress_tokens": usual[:2]},
        lambda usual: {"begin_suppress_tokens": usual[:1]},
        lambda usual: {"sequence_bias": [[[40], 9.0]]},
        lambda usual: {"sequence_bias": [[[40], 9.0]], "repetition_penalty": 50.0},
        lambda usual: {"encoder_repetition_penalty": 9.0},
        lambda usual: {"sequence_bias": [[[40], 9.0]], "no_repeat_ngram_size": 2},
        lambda usual: {"sequence_bias": [[[2], 20.0]], "min_length": 7},
        lambda usual: {"sequence_bias": [[[2], 20.0]], "min_new_tokens": 3},
    ],
)
@pytest.mark.parametrize("model_type", ["marian", "gpt2"])
def test_generation_settings_give_the_ids_of_transformers_greedy_search(model_type, settings):
    network, tokenizer = tiny(model_type, decoder_vocab_size=261), byte_tokenizer()
    inputs, before = tokenizer("Hi", return_tensors="pt"), 1 if model_type == "marian" else 4

    def theirs():
        return network.generate(**inputs, max_new_tokens=8)[0, before:].tolist()

    usual = theirs()
    for name, value in settings(usual).items():
        setattr(network.generation_config, name, value)
    found = model.load(network, tokenizer=tokenizer).generate("Hi", new_tokens=8)
    assert list(found.ids) == theirs() != usual


def test_a_banned_token_is_shown_with_no_chance():
    network = tiny("gpt2")
    best = model.load(network, tokenizer=byte_tokenizer()).generate("Hi").ids[0]
    network.generation_config.bad_words_ids = [[best]]
    backend = model.load(network, tokenizer=byte_tokenizer())
    made = backend.generate("Hi", new_tokens=1)
    trace = tracing.record(backend, [made.source], [made.ids])[0]
    banned, chosen = predictions.replay(backend, made.source, made.ids, trace).steps[0][:2]
    assert (banned.id, banned.chance, chosen.id) == (best, 0, made.ids[0])


SPACINGS = [
    ("I think it", "'s", ""),
    ("I like", "tea", " "),
    ("It costs", "5", " "),
    ("I like", " tea", ""),
    ("I like ", "tea", ""),
    ("Well", ", yes", ""),
    ("def f():\n", "    return 1", ""),
    ("a well-", "known", ""),
    ("f(", "x)", ""),
    ('She said "', "no", ""),
    ("She said “", "no", ""),
    ('She said "no"', "twice", " "),
    ("我爱", "猫", ""),
]


@pytest.mark.parametrize(("text", "target", "between"), SPACINGS)
def test_a_target_is_read_as_it_was_typed(gpt2, text, target, between):
    assert read(gpt2.trace(text, target)) == text + between + target


@pytest.mark.slow
def test_a_text_and_its_target_are_cut_into_the_tokens_of_the_whole():
    backend = hub_model(GPT2)
    for text, target, between in SPACINGS:
        source, output = tracing.with_target(backend, text, target)
        assert source and output
        assert source + output == backend.tokenizer.encode(text + between + target)


def test_a_typed_separator_makes_no_pair_and_a_pair_keeps_its_types():
    network, tokenizer = tiny("bert"), word_tokenizer()
    backend = model.load(network, tokenizer=tokenizer)
    for texts in ["tea [SEP] milk"], ["tea", "milk"], ["tea [SEP] milk", "tea"]:
        expected = network(**tokenizer(*texts, return_tensors="pt")).logits[0]
        assert_allclose(backend.trace(*texts).logits, expected, atol=1e-5)
    typed, pair = (
        backend.tokenizer.encode("tea [SEP] milk"),
        tracing.prepare(backend, "tea", "milk")[0],
    )
    assert list(typed) == list(pair) and len({typed, pair}) == 2  # so no cache mixes them up
    assert pickle.loads(pickle.dumps(pair)) == pair


def test_bigbird_is_shown_only_where_it_uses_full_attention():
    settings = {"block_size": 4, "num_random_blocks": 1, "sep_token_id": 2}
    tokenizer, longest = byte_tokenizer(), "a" * 26
    backend = model.load(tiny("big_bird", **settings), tokenizer=tokenizer)
    expected = tiny("big_bird", **settings)(**tokenizer(longest, return_tensors="pt")).logits[0]
    assert_allclose(backend.trace(longest).logits, expected, atol=1e-4)
    with pytest.raises(model.LabError, match="29 tokens, and this model takes up to 28"):
        backend.trace(longest + "a")


@pytest.mark.parametrize("model_type", ["mixtral", "qwen2_moe", "olmoe"])
def test_a_mixtures_router_logits_can_be_read(model_type):
    network, tokenizer = tiny(model_type), byte_tokenizer()
    backend = model.load(network, tokenizer=tokenizer)
    seen, router = [], network.model.layers[1].mlp.gate
    router.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    with torch.no_grad():
        network(**tokenizer("Hi", return_tensors="pt"))
    assert backend.info.has("ffn.router")
    found = backend.trace("Hi").tensors["decoder.1.ffn.router"]
    assert_allclose(found, (seen[0] @ router.weight.T).view(4, 4), atol=1e-5)
