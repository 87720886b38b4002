"""`model.explain` against plain hooks, Captum, and values measured with those."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.cli import main
from attention_lab.model import LabError
from attention_lab.model.analysis import question as questions
from attention_lab.model.analysis import words
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.progress import finish
from tests.conftest import BERT, FULL_GPT2, GPT2, SMOL, SST2, T5, hub_model, labels
from tests.model.analysis.oracles import inputs_of, plain
from tests.model.backends.families import T5_START, byte_tokenizer, tiny

IOI = "When Mary and John went to the store, John gave a drink to"
SWAPPED = IOI.replace("John gave", "Mary gave")
REVIEW = "The plot was dull, but the acting was wonderful."
SHE, HE = "She likes green tea.", "He likes green tea."


def total(found):
    return sum(grid.sum() for grid in found.heads.values()) + sum(found.parts.values())


def own_logits(backend, text, target=None, **probe):
    """The last logits, from the bare network."""
    source = torch.tensor([backend.tokenizer.encode(text)])
    written = backend.tokenizer.encode(target, as_target=True)[:-1] if target else ()
    probe = model.Probe(record=True, **probe)
    logits = backend.network(source, torch.tensor([backend.start_ids + written]), probe)
    return logits[0, -1], probe.tensors


def first_tokens(backend):
    """The ids that begin two translations, and their names."""
    ids = [backend.generate(text).ids[0] for text in (SHE, HE)]
    return ids, [f"<id:{i}>" for i in ids]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "score", "heads"),
    [
        (IOI, 2.0064, {(9, 6): 1.162, (10, 0): 0.723, (10, 7): -1.028}),
        (
            "<|endoftext|>" + IOI,
            3.3616,
            {(9, 9): 2.125, (9, 6): 2.105, (10, 0): 0.838, (10, 7): -2.248, (11, 10): -0.803},
        ),
    ],
)
def test_gpt2s_name_movers_have_their_measured_shares(text, score, heads):
    found = model.explain(hub_model(FULL_GPT2), text, " Mary", versus=" John")
    assert found.score == pytest.approx(score, abs=1e-3)
    assert {at: found.heads["decoder"][at] for at in heads} == pytest.approx(heads, abs=2e-3)
    assert total(found) == pytest.approx(score, abs=1e-3)


@pytest.mark.slow
def test_patching_gpt2_recovers_the_measured_shares():
    text, other = ("<|endoftext|>" + each for each in (IOI, SWAPPED))
    found = model.explain(
        hub_model(FULL_GPT2), text, " Mary", versus=" John", method="patch", other=other
    )
    heads = {(8, 10): 0.253, (9, 9): 0.245, (8, 6): 0.220, (10, 7): -0.461}
    assert found.baseline_score == pytest.approx(-2.4787, abs=1e-3)
    assert {at: found.heads["decoder"][at] for at in heads} == pytest.approx(heads, abs=2e-3)


@pytest.mark.slow
def test_gpt2s_parts_equal_plain_hooks():
    network, tokenizer = plain(GPT2, "CausalLM")
    ids, body = tokenizer(IOI, return_tensors="pt").input_ids, network.transformer
    with inputs_of([body.ln_f, body.h[4].mlp.c_proj]) as seen:
        network(ids)
    mary, john = tokenizer.encode(" Mary John")
    direction = body.wte.weight[mary] - body.wte.weight[john]
    scale = (seen[0][0, -1].var(correction=0) + body.ln_f.eps).rsqrt()

    def share(x):
        return float((x - x.mean()) * scale * body.ln_f.weight @ direction)

    expected = {
        "embedding": share(body.wte.weight[ids[0, -1]]),
        "positions": share(body.wpe.weight[ids.size(1) - 1]),
        "ffn.4": share(body.h[4].mlp.c_proj(seen[1])[0, -1]),
        "biases": sum(share(block.attn.c_proj.bias) for block in body.h)
        + float(body.ln_f.bias @ direction),
    }
    parts = model.explain(hub_model(GPT2), IOI, " Mary", versus=" John").parts
    assert {name: parts[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_t5s_cross_heads_equal_plain_hooks():
    network, tokenizer = plain(T5, "Seq2SeqLM")
    text, decoder = "translate English to German: She is a teacher.", network.decoder
    fed = [0, *tokenizer.encode("Sie ist", add_special_tokens=False)]
    w_o = decoder.block[5].layer[1].EncDecAttention.o
    with inputs_of([decoder.final_layer_norm, w_o]) as seen:
        network(**tokenizer(text, return_tensors="pt"), decoder_input_ids=torch.tensor([fed]))
    stream, heads = seen[0][0, -1], seen[1][0, -1].view(8, 64)
    table = network.lm_head.weight
    direction = table[tokenizer.convert_tokens_to_ids("▁Lehrer")] - table.mean(dim=0)
    direction = direction * decoder.final_layer_norm.weight / stream.square().mean().sqrt()
    expected = torch.einsum("hk,dhk,d->h", heads, w_o.weight.view(512, 8, 64), direction) / 512**0.5

    found = model.explain(hub_model(T5), text, " Lehrer", target="Sie ist")
    assert list(found.heads) == ["decoder", "cross"]
    assert_allclose(found.heads["cross"][5], expected, atol=2e-3)
    assert total(found) == pytest.approx(found.score, abs=1e-2)


@pytest.mark.slow
def test_smollm2s_heads_equal_plain_hooks():
    network, tokenizer = plain(SMOL, "CausalLM")
    text, w_o = "The capital of France is", network.model.layers[27].self_attn.o_proj
    with inputs_of([network.model.norm, w_o]) as seen:
        network(**tokenizer(text, return_tensors="pt"))
    stream, heads = seen[0][0, -1], seen[1][0, -1].view(9, 64)
    paris, rome = network.lm_head.weight[tokenizer.encode(" Paris Rome")]
    direction = (paris - rome) * network.model.norm.weight / stream.square().mean().sqrt()
    expected = torch.einsum("hk,dhk,d->h", heads, w_o.weight.view(576, 9, 64), direction)

    found = model.explain(hub_model(SMOL), text, " Paris", versus=" Rome", chat=False)
    assert_allclose(found.heads["decoder"][27], expected, atol=2e-3)
    assert total(found) == pytest.approx(found.score, abs=1e-2)


@pytest.mark.parametrize("pre_norm", [False, True])
def test_our_heads_equal_their_outputs_carried_through_every_later_norm(bundled, pre_norm):
    config = replace(bundled.network.config, d_model=16, heads=4, layers=2, pre_norm=pre_norm)
    network, rng = model.Transformer(config).requires_grad_(False), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter += 0.3 * torch.randn(parameter.shape, generator=rng)
    backend = NativeBackend("small", replace(bundled.checkpoint, network=network))
    logits, seen = own_logits(backend, SHE, "她喜欢")

    w_o = network.decoder[0].cross_attention.w_o.weight.view(16, 4, 4)
    x = torch.einsum("hk,dhk->hd", seen["decoder.0.cross.heads"][0, :, -1], w_o)
    later = ["0.around_cross", "0.around_ffn", "1.around_self", "1.around_cross", "1.around_ffn"]
    norms = [
        (network.decoder.get_submodule(name).norm, f"decoder.{name.replace('around_', '')}.sum")
        for name in later
    ]
    for norm, read in [(network.decoder_norm, "decoder.1.output")] if pre_norm else norms:
        scale = (seen[read][0, -1].var(correction=0) + norm.eps).rsqrt()
        x = (x - x.mean(dim=-1, keepdim=True)) * scale * norm.weight
    expected = x @ (network.embedding.weight[300] - network.embedding.weight[301])

    found = model.explain(backend, SHE, "<id:300>", versus="<id:301>", target="她喜欢")
    assert_allclose(found.heads["cross"][0], expected, atol=1e-4)
    assert found.score == pytest.approx(float(logits[300] - logits[301]), abs=1e-4)
    assert total(found) == pytest.approx(found.score, abs=1e-4)
    assert list(found.parts) == ["embedding", "positions", "ffn.0", "ffn.1", "biases"]


@pytest.mark.parametrize(
    ("name", "text", "answer"), [(BERT, "A red [MASK].", "car"), (SST2, REVIEW, "POSITIVE")]
)
def test_direct_attribution_says_why_it_cannot_pass_a_non_linear_head(name, text, answer):
    with pytest.raises(LabError, match="output layer is not linear"):
        model.explain(hub_model(name), text, answer)


@pytest.mark.parametrize(
    ("by", "key", "row", "column", "name"),
    [
        ("head", "encoder", 1, 2, "encoder.1.self.heads"),
        ("head", "cross", 1, 3, "decoder.1.cross.heads"),
        ("head", "decoder", 1, 0, "decoder.1.self.heads"),
        ("position", "encoder", 2, 0, "encoder.1.output"),
        ("position", "decoder", 1, 0, "decoder.0.output"),
    ],
)
def test_a_patch_equals_a_whole_pass_with_that_edit(bundled, by, key, row, column, name):
    (she, he), (answer, versus) = first_tokens(bundled)
    (high, wanted), (low, _) = own_logits(bundled, SHE), own_logits(bundled, HE)

    def copy_in(x):
        x = x.clone()
        x[:, column] = wanted[name][:, column]
        return x

    patched, _ = own_logits(bundled, HE, edits={name: copy_in})
    high, low, patched = (float(logits[she] - logits[he]) for logits in (high, low, patched))
    found = model.explain(bundled, SHE, answer, versus=versus, method="patch", other=HE, by=by)
    grid = (found.heads or found.positions)[key]
    assert grid[row, column] == pytest.approx((patched - low) / (high - low), abs=1e-4)


@pytest.mark.slow
def test_patching_by_position_runs_from_the_changed_word_to_the_last():
    options = {"method": "patch", "other": SWAPPED, "by": "position", "versus": " John"}
    grid = model.explain(hub_model(GPT2), IOI, " Mary", **options).positions["decoder"]
    assert_allclose(grid[0], np.eye(14)[9], atol=1e-3)
    assert_allclose(grid[-1], np.eye(14)[13], atol=1e-3)


@pytest.mark.slow
def test_occlusion_of_a_review_has_its_measured_values():
    found = model.explain(
        hub_model(SST2), REVIEW, "POSITIVE", versus="negative", method="occlusion"
    )
    falls = dict(zip(found.tokens, found.words, strict=True))
    assert found.score == pytest.approx(8.534, abs=2e-3)
    assert (falls["wonderful"], falls["but"]) == pytest.approx((11.851, 3.239), abs=2e-3)


@pytest.mark.slow
def test_a_classifiers_words_equal_captums():
    from captum.attr import FeatureAblation, LayerIntegratedGradients

    network, tokenizer = plain(SST2, "SequenceClassification")
    text = "A dull film."
    ids = tokenizer(text, return_tensors="pt").input_ids
    masks = torch.full_like(ids, tokenizer.mask_token_id)

    def score(ids):
        logits = network(ids).logits
        return logits[:, 1] - logits[:, 0]

    def ours(method):
        return model.explain(hub_model(SST2), text, "POSITIVE", versus="NEGATIVE", method=method)

    assert_allclose(
        ours("occlusion").words, FeatureAblation(score).attribute(ids, masks)[0], 0, 2e-3
    )
    table = network.get_input_embeddings()
    expected = LayerIntegratedGradients(score, table).attribute(ids, masks, n_steps=300)
    found = ours("gradients")
    assert_allclose(found.words, expected[0].sum(dim=-1), atol=0.05)
    assert found.baseline_score == pytest.approx(float(score(masks)), abs=1e-3)


@pytest.mark.slow
def test_without_a_mask_token_the_words_equal_captums_from_zeros(bundled):
    from captum.attr import FeatureAblation, IntegratedGradients

    (she, _), (answer, _) = first_tokens(bundled)
    source = torch.tensor([bundled.tokenizer.encode(SHE)])
    x = bundled.network.embedding(source)

    def score(x):
        probe = model.Probe(edits={"encoder.embedding": lambda _: x})
        start = torch.tensor([bundled.start_ids] * len(x))
        logits = bundled.network(source.expand(len(x), -1), start, probe)[:, 0]
        return logits[:, she] - logits.mean(dim=-1)

    by_token = torch.arange(x.size(1))[None, :, None]
    hidden = FeatureAblation(score).attribute(x, feature_mask=by_token)[0, :, 0]
    assert_allclose(model.explain(bundled, SHE, answer, method="occlusion").words, hidden, 0, 1e-3)
    expected = IntegratedGradients(score).attribute(x, n_steps=200)[0].sum(dim=-1)
    found = model.explain(bundled, SHE, answer, method="gradients")
    assert_allclose(found.words, expected, atol=0.02 * float(expected.abs().sum()))


@pytest.mark.slow
def test_integrated_gradients_add_up_for_gpt2():
    text = "The girl lost the game, so"
    found = model.explain(hub_model(GPT2), text, " she", versus=" he", method="gradients")
    assert found.words.sum() == pytest.approx(found.score - found.baseline_score, rel=0.02)


@pytest.mark.slow
def test_integrated_gradients_add_up_even_where_a_norm_makes_the_score_jump():
    t5 = hub_model(T5)
    question = questions.ask(t5, "translate English to German: She sings.", " Sie", " Er")
    found = finish(words.integrated_gradients(t5, question))
    assert found.words.sum() == pytest.approx(found.change, rel=0.02)
    assert found.adds_up


@pytest.mark.parametrize(
    ("change", "error", "adds_up"), [(2.05, 0.1, True), (2.2, 0.2, False), (2.0, 3.0, False)]
)
def test_a_sum_must_be_near_the_change_and_not_by_luck(change, error, adds_up):
    assert words.Integrated(np.array([3.0, -1.0]), change, error).adds_up == adds_up


def test_gradients_that_do_not_add_up_are_refused_for_a_word_and_for_a_translation():
    network = tiny("t5", initializer_factor=3.0, **T5_START)
    backend = model.load(network, tokenizer=byte_tokenizer())
    with pytest.raises(LabError, match="use the method occlusion"):
        model.explain(backend, "abc", "d", method="gradients")
    with pytest.raises(LabError, match="use the method occlusion"):
        model.explain_translation(backend, "abc", "d", method="gradients")


@pytest.mark.slow
def test_smollm2s_gradients_are_refused():
    with pytest.raises(LabError, match="do not add up"):
        model.explain(hub_model(SMOL), "The sky is", " blue", method="gradients", chat=False)


@pytest.mark.parametrize("method", ["occlusion", pytest.param("gradients", marks=pytest.mark.slow)])
def test_a_row_of_a_whole_translation_is_that_tokens_explanation(bundled, method):
    whole = model.explain_translation(bundled, "I like tea", "我喜欢茶", method=method)
    tea = bundled.tokenizer.encode("我喜欢茶", as_target=True)[-2]
    alone = model.explain(bundled, "I like tea", f"<id:{tea}>", target="我喜欢", method=method)
    assert whole.words.shape == (len(whole.outputs), len(whole.tokens))
    assert_allclose(whole.words[-2], alone.words, atol=1e-3)


@pytest.mark.slow
def test_a_masked_word_is_explained_at_its_mask():
    bert, text = hub_model(BERT), "The [MASK] barked."
    logits = bert.trace(text).logits[2]
    dog, cat = (bert.tokenizer.encode_word(word)[0] for word in ("dog", "cat"))
    found = model.explain(bert, text, "Dog", versus="cat", method="occlusion")
    assert found.score == pytest.approx(logits[dog] - logits[cat], abs=1e-3)
    assert found.words[2] == pytest.approx(0, abs=1e-3)
    with pytest.raises(LabError, match="same position"):
        model.explain(bert, text, "dog", method="patch", other="The dog [MASK].")
    with pytest.raises(LabError, match=r"put \[MASK\]"):
        model.explain(bert, "No mask.", "dog", method="occlusion")


@pytest.mark.parametrize("name", [None, GPT2, BERT])
def test_every_answers_name_leads_back_to_it(name):
    backend = hub_model(name) if name else model.load()
    question = questions.Question((5,))
    logits = questions.answer_logits(backend, question)
    for i in range(0, backend.info.vocab_size, 7):
        spelt = questions.answer_name(backend, question, i, logits)
        assert questions.answer_id(backend, question, spelt, logits) == i


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"answer": "unbelievableness"}, "not one token"),
        ({"answer": ""}, "text of a token"),
        ({"versus": "她"}, "with itself"),
        ({"method": "magic"}, "must be one of"),
        ({"method": "patch"}, "needs the other text"),
        ({"other": HE}, "only the method patch"),
        ({"method": "patch", "other": SHE}, "same score"),
        ({"method": "patch", "other": "I like tea"}, r"4 tokens \(I \| like \| tea \| </s>\)"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(bundled, options, cause):
    with pytest.raises(LabError, match=cause):
        model.explain(bundled, SHE, **{"answer": "她"} | options)


@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("direct", ["heads", "parts"]),
        ("patch", ["heads"]),
        ("occlusion", ["words"]),
        ("gradients", ["words"]),
    ],
)
def test_the_json_has_only_its_methods_keys(bundled, method, keys):
    other = HE if method == "patch" else None
    found = model.explain(bundled, SHE, "她", versus="他", method=method, other=other)
    assert list(json.loads(found.to_json())) == ["score", "answer", "versus", "tokens", *keys]


def test_the_command_prints_what_python_returns(bundled, capsys):
    main(["explain", SHE, "--answer", "她", "--versus", "他", "--method", "gradients"])
    printed = json.loads(capsys.readouterr().out)
    found = model.explain(bundled, SHE, "她", versus="他", method="gradients")
    assert printed["tokens"] == labels(bundled.trace(SHE).source)
    assert_allclose(printed["words"], found.words, atol=1e-3)


@pytest.mark.slow
def test_an_answer_without_its_space_is_the_likelier_spelling_and_is_named():
    gpt2 = hub_model(FULL_GPT2)
    found = model.explain(gpt2, IOI, "Mary", versus="John")
    assert (found.answer, found.versus) == (" Mary", " John")
    assert found.score == pytest.approx(2.0064, abs=1e-3)
    assert model.explain(gpt2, IOI, "<id:24119>").answer == "Mary"


def test_which_spelling_is_likelier_depends_on_the_place(bundled):
    assert model.explain(bundled, "我有一只猫。", "a", target="I have").answer == " a"
    assert model.explain(bundled, "我喜欢茶。", ".", target="I like tea").answer == "."
    logits = np.zeros(bundled.info.vocab_size)
    spaced = questions.answer_id(bundled, questions.Question((5,)), " a")
    logits[spaced] = -1
    bare = questions.answer_id(bundled, questions.Question((5,)), "a", logits)
    assert questions.answer_spelling(bundled, bare) == "a"
