"""A decoder-only checkpoint behind the interface that every model has."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model import decoding
from attention_lab.model.analysis import experiments, predictions
from attention_lab.model.backends import ablation, generation, tracing
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.modern import ModernTransformer
from attention_lab.model.text.tokenizer import END, START
from benchmarks.llama import as_llama
from tests.conftest import labels
from tests.model.test_modern import CONFIG, shaken

TEXT = "I like tea."


def small(bundled, training=(), **settings):
    config = replace(CONFIG, vocab_size=bundled.info.vocab_size, **settings)
    network = shaken(ModernTransformer(config))
    return NativeBackend(
        "small", replace(bundled.checkpoint, network=network, training=dict(training))
    )


@pytest.fixture(scope="module")
def modern(bundled):
    return small(bundled)


def test_the_bundled_llm_is_a_name_like_any_other(bundled):
    llm = model.load("bundled-llm")
    assert (llm.name, list(llm.info.shapes), llm.info.norm) == ("bundled-llm", ["decoder"], "rms")
    assert llm.tokenizer.encode(TEXT) == (START, *bundled.tokenizer.encode(TEXT))


def test_the_template_asks_for_a_translation_and_a_bare_text_is_continued(modern):
    assert labels(modern.trace(TEXT).source) == ["<s>", "I", "like", "tea", ".", "</s>"]
    assert labels(modern.trace(TEXT, chat=False).source) == ["<s>", "I", "like", "tea", "."]
    assert len(modern.generate(TEXT).ids) == decoding.length_limit(6, 128)
    assert len(modern.generate(TEXT, chat=False).ids) == generation.NEW_TOKENS


def test_a_translation_of_a_long_text_stops_at_the_last_position(bundled):
    short = small(bundled, max_tokens=12)
    translation = short.generate(TEXT)
    assert not translation.finished and len(short.trace(translation).target) == 12


def test_a_model_of_plain_text_has_no_template(bundled):
    plain = small(bundled, training={"plain_text": True})
    assert plain.info.template is None and END not in plain.tokenizer.encode(TEXT, chat=True)


def test_a_continuation_keeps_its_space_and_gets_no_capital(modern):
    source, output = tracing.with_target(modern, "We lost the", "memory.", chat=False)
    assert modern.output_text(source, output) == " memory."
    assert modern.output_text(modern.tokenizer.encode("记忆。"), output) == "Memory."


def test_greedy_decoding_equals_that_of_transformers_llama(modern):
    ours = modern.generate(TEXT, new_tokens=8)
    theirs = as_llama(modern.network).generate(torch.tensor([ours.source]), max_new_tokens=8)
    assert list(ours.source + ours.ids) == theirs[0].tolist()


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("which", ["bundled", "modern"])
def test_the_cache_changes_no_token_and_no_logit_with_a_head_off(which, beam, request):
    backend, off = request.getfixturevalue(which), ["decoder.1.2"]
    source = backend.tokenizer.encode(TEXT)
    cached = backend.cached_decoder(
        source, model.Probe(edits=ablation.edits_for(backend.info, off))
    )

    def both(outputs):
        whole = backend.forward([source] * len(outputs), outputs, off=off).tensors["logits"][:, -1]
        assert_allclose(cached(outputs), whole, atol=1e-4)
        return whole.numpy()

    expected, _ = decoding.beam_search(both, backend.end_ids, 6, beam)
    assert backend.generate(TEXT, beam=beam, off=off, new_tokens=6).ids == expected


def test_a_batch_of_translations_equals_one_at_a_time(modern):
    texts = [TEXT, "你好", "I like cats."]
    assert generation.translate_all(modern, texts) == [modern.generate(t).text for t in texts]


def test_it_lists_the_tensors_that_it_has(modern, bundled):
    assert modern.info.has("ffn.gate", "scores", "decoder.rotation", "decoder.1.self.unrotated_q")
    assert bundled.info.has("ffn.hidden", "encoder.positions", "cross.residual")
    for lacking in "positions", "cross.q", "decoder.2.input", "idden":
        assert not modern.info.has("scores", lacking)


def test_every_switch_changes_the_logits(modern):
    batch = [modern.tokenizer.encode(text) for text in ("Hi", TEXT)]
    intact = modern.forward(batch).tensors["logits"]
    names = ablation.available(modern.info)
    assert {"positions", "decoder.1.ffn.update", "decoder.0.self.residual"} <= names
    for name in names:
        assert not torch.allclose(modern.forward(batch, off=name).tensors["logits"], intact), name


def test_switching_positions_off_equals_a_network_without_rope(modern, bundled):
    expected = small(bundled, positional=False).trace(TEXT).logits
    assert_allclose(modern.trace(TEXT, off="positions").logits, expected, atol=1e-5)


def test_its_parameters_give_what_it_computed(modern):
    weights, trace = modern.weights, modern.trace(TEXT)
    seen, norm = trace.tensors, weights.norm("decoder.1.ffn")
    x = seen["decoder.1.ffn.residual"]
    normed = norm.gain * x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + norm.eps) + norm.bias
    assert_allclose(normed, seen["decoder.1.ffn.normed"], atol=1e-5)
    by_head = seen["decoder.1.self.heads"] @ weights.output_projection("decoder", 1)
    update = by_head.sum(axis=0) + weights.output_bias("decoder", 1)
    assert_allclose(update, seen["decoder.1.self.update"], atol=1e-4)
    assert_allclose(weights.position_table(6), seen["decoder.rotation"][:, 1::2])
    assert_allclose(modern.predict(trace.hidden("decoder")[-1]), trace.logits, atol=1e-5)
    assert not norm.centred and experiments.one_by_one_gap(modern, trace, "decoder", 1) < 1e-4


def test_its_explanations_add_up(modern):
    direct = model.explain(modern, TEXT, "我")
    total = direct.heads["decoder"].sum() + sum(direct.parts.values())
    assert total == pytest.approx(direct.score, abs=1e-4)
    patched = model.explain(modern, TEXT, "我", method="patch", other="I like cats.", by="position")
    assert_allclose(patched.positions["decoder"][0], np.eye(6)[3], atol=1e-3)


def test_a_row_of_a_whole_translation_is_that_tokens_explanation(modern):
    whole = model.explain_translation(modern, TEXT, "我喜欢茶")
    alone = model.explain(modern, TEXT, "茶", target="我喜欢", method="occlusion")
    assert_allclose(whole.words[-1], alone.words[: len(whole.tokens)], atol=1e-4)


@pytest.mark.parametrize("output", [(), (500, 501, END)], ids=["the text", "an output"])
def test_gradient_norms_are_those_of_llamas_loss(modern, output):
    source, llama = modern.tokenizer.encode(TEXT), as_llama(copy.deepcopy(modern.network))
    scored = (-100,) * len(source) + output if output else source
    loss = llama.requires_grad_()(
        torch.tensor([source + output]), labels=torch.tensor([scored])
    ).loss
    gradients = torch.autograd.grad(loss, list(llama.model.layers[1].parameters()))
    found = experiments.gradient_norms(modern, source, output, 0.0)
    assert found.loss == pytest.approx(loss.item(), abs=1e-4)
    length = torch.cat([each.flatten() for each in gradients]).norm()
    assert found.norms["decoder.1"] == pytest.approx(float(length), rel=1e-3)


def test_without_a_causal_mask_each_step_is_replayed_in_its_own_row(bundled):
    peeking = small(bundled, causal=False)
    source, output = peeking.tokenizer.encode(TEXT), (500, 501, 502)
    trace = tracing.record(peeking, [source], [output])[0]
    replay = predictions.replay(peeking, source, output, trace)
    at_first = tracing.record(peeking, [source], [output[:1]])[0].attention["decoder"].weights
    assert_allclose(replay.weights["decoder"][:, :, replay.first, :6], at_first[:, :, -1])
