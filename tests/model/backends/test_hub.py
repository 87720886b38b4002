"""Hub models against transformers' own eager attention."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import sentencepiece
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model import LabError
from attention_lab.model.backends.tracing import prepare, record
from tests.conftest import BERT, GPT2, SMOL, SST2, T5, hub_model, labels

from .families import byte_tokenizer, tiny, transformers

TEXT, TARGET = "The cat sat on the mat, unhappily.", "Die Katze saß."


def marian_tokenizer(folder):
    """Source and target have their own pieces, and their own ids."""
    for name, text in ("source", TEXT), ("target", TARGET):
        proto = io.BytesIO()
        options = {
            "vocab_size": 40,
            "hard_vocab_limit": False,
            "model_type": "bpe",
            "minloglevel": 2,
        }
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([text]), model_writer=proto, **options
        )
        (folder / f"{name}.spm").write_bytes(proto.getvalue())
        spm = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
        pieces = ["</s>", "<unk>", "<pad>", *map(spm.id_to_piece, range(3, len(spm)))]
        (folder / f"{name}.json").write_text(
            json.dumps({p: i for i, p in enumerate(pieces)}), "utf-8"
        )
    files = [
        str(folder / name) for name in ("source.spm", "target.spm", "source.json", "target.json")
    ]
    return transformers.MarianTokenizer(*files, separate_vocabs=True)


@pytest.fixture(scope="session")
def get(tmp_path_factory):
    """A hub model by name, or a small random Marian with two vocabularies."""

    @cache
    def get(name):
        if "/" in name:
            return hub_model(name)
        folder = tmp_path_factory.mktemp(name)
        ids = {"pad_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 0}
        sizes = {"vocab_size": 40, "decoder_vocab_size": 40, "decoder_layers": 3}
        tiny("marian", encoder_attention_heads=2, **ids, **sizes).save_pretrained(folder)
        marian_tokenizer(tmp_path_factory.mktemp("spm")).save_pretrained(folder)
        return model.load(folder)

    return get


def reference(backend):
    folder = backend.network.name_or_path
    eager = type(backend.network).from_pretrained(
        folder, attn_implementation="eager", dtype=torch.float32
    )
    return eager.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(folder)


DECODERS = [GPT2, T5, SMOL, "marian"]
EVERY_KIND = [*DECODERS, BERT]


@pytest.mark.parametrize("name", EVERY_KIND)
def test_weights_and_logits_equal_eager_attention(get, name):
    backend = get(name)
    eager, tokenizer = reference(backend)
    inputs = tokenizer(TEXT, return_tensors="pt")
    if backend.info.translates:
        inputs["labels"] = tokenizer(text_target=TARGET, return_tensors="pt").input_ids
    theirs = eager(**inputs, output_attentions=True)
    trace = backend.trace(TEXT, TARGET if backend.info.translates else None, chat=False)
    assert [token.id for token in trace.source] == inputs.input_ids[0].tolist()
    assert_allclose(trace.logits, theirs.logits[0], atol=1e-5, rtol=0)
    for kind, ours in trace.attention.items():
        expected = theirs[f"{kind}_attentions" if backend.info.translates else "attentions"]
        assert_allclose(ours.weights, torch.cat(expected), atol=1e-5, rtol=0)
        from_q_and_k = torch.tensor(ours.steps(1, 1).masked).softmax(-1)
        assert_allclose(from_q_and_k, ours.weights[1, 1], atol=1e-4)
    last = trace.hidden("decoder" if backend.info.has_decoder else "encoder")[-1]
    assert_allclose(backend.predict(last), trace.logits, atol=1e-3)


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize("beam", [1, 3])
def test_reusing_keys_and_values_equals_a_full_pass_for_each_step(get, name, beam):
    backend = get(name)
    source = backend.tokenizer.encode("The cat", chat=False)

    def uncached(outputs):
        return np.stack([record(backend, [source], [(*ids, 0)])[0].logits[-1] for ids in outputs])

    _, expected = model.decoding.beam_search(uncached, backend.end_ids, 4, beam)
    with torch.no_grad():
        cached = backend.cached_decoder(source, model.Probe())
        _, found = model.decoding.beam_search(cached, backend.end_ids, 4, beam)
    assert [branch.ids for branch in found] == [branch.ids for branch in expected]
    assert_allclose(*([b.log_probability for b in tree] for tree in (found, expected)), atol=1e-3)


@pytest.mark.parametrize("name", EVERY_KIND)
def test_padding_changes_nothing_until_its_mask_is_off(get, name):
    backend = get(name)
    short = prepare(backend, "The cat", "sat" if backend.info.has_decoder else None, chat=False)
    long = prepare(backend, TEXT, TARGET, chat=False)
    sources, outputs = zip(short, long, strict=True)
    alone = record(backend, sources[:1], outputs[:1])[0].logits
    assert_allclose(record(backend, sources, outputs)[0].logits[: len(alone)], alone, atol=2e-3)

    # A lone decoder's causal mask hides the padding too, so there both have to go.
    off = {"padding_mask"} if backend.info.has_encoder else {"padding_mask", "causal_mask"}
    leaking = record(backend, sources, outputs, off=off)[0]
    alone = record(backend, sources[:1], outputs[:1], off=off)[0].logits
    assert abs(leaking.logits[: len(alone)] - alone).max() > 0.05
    if backend.info.has_encoder:  # the same as transformers, when it is given no mask
        inputs = {"input_ids": torch.tensor([[token.id for token in leaking.source]])}
        if backend.info.translates:
            inputs["decoder_input_ids"] = torch.tensor([[token.id for token in leaking.target]])
        assert_allclose(leaking.logits, reference(backend)[0](**inputs).logits[0], atol=2e-3)


@pytest.mark.parametrize("off", ["padding_mask", "causal_mask"])
def test_a_sliding_window_stays_when_another_mask_is_off(off):
    backend = model.load(tiny("mistral", sliding_window=3), tokenizer=byte_tokenizer())
    short = record(backend, [(5, 6, 7, 8, 9), (5, 6, 7, 8, 9, 10, 11)], [(), ()], off=off)[0]
    query, key = np.indices((7, 7))
    other_mask = key <= query if off == "padding_mask" else key < 5
    seen = short.attention["decoder"].weights[1, 0] > 0
    assert (seen == (other_mask & (abs(query - key) < 3))).all()


@pytest.mark.parametrize(
    ("name", "w_o", "head_slice"),
    [
        (GPT2, "transformer.h.1.attn.c_proj", np.s_[128:192]),
        (BERT, "bert.encoder.layer.1.attention.output.dense", np.s_[:, 128:192]),
        (SMOL, "model.layers.1.self_attn.o_proj", np.s_[:, 128:192]),
    ],
)
def test_switching_a_head_off_equals_zeroing_its_slice_of_w_o(get, name, w_o, head_slice):
    backend = get(name)
    eager, tokenizer = reference(backend)
    kind, weight = next(iter(backend.info.shapes)), eager.get_submodule(w_o).weight
    assert backend.weights.output_projection(kind, 1)[2].sum() == pytest.approx(
        weight[head_slice].sum().item(), abs=1e-2
    )
    weight[head_slice] = 0
    expected = eager(**tokenizer(TEXT, return_tensors="pt")).logits[0]
    assert_allclose(
        backend.trace(TEXT, off=[f"{kind}.1.2"], chat=False).logits, expected, atol=1e-5
    )


@pytest.mark.slow
def test_a_sentence_pair_equals_transformers(get):
    eager, tokenizer = reference(get(BERT))
    expected = eager(**tokenizer("It rains.", "I stay.", return_tensors="pt")).logits[0]
    assert_allclose(get(BERT).trace("It rains.", "I stay.").logits, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        (GPT2, {"positions": "learned", "pre_norm": True, "max_tokens": 512, "d_ff": 3072}),
        (BERT, {"positions": "learned", "pre_norm": False, "has_decoder": False}),
        (T5, {"positions": "relative", "scaled": False, "translates": True}),
        (SMOL, {"positions": "rotary", "kv_heads": 3, "shapes": {"decoder": (30, 9)}}),
        ("marian", {"positions": "sinusoidal", "pre_norm": False, "max_tokens": 64}),
        ("marian", {"shapes": {"encoder": (2, 2), "decoder": (3, 4), "cross": (3, 4)}}),
    ],
)
def test_each_model_is_described_as_it_is(get, name, facts):
    assert {fact: getattr(get(name).info, fact) for fact in facts} == facts


def test_marians_target_is_labelled_by_its_own_vocabulary(get):
    trace = get("marian").trace(TEXT, TARGET)
    assert ("".join(token.text for token in trace.source).strip(), trace.output) == (TEXT, TARGET)


@pytest.mark.slow
def test_byte_tokens_are_labelled_as_parts_of_their_character(get):
    assert labels(get(GPT2).trace("我爱").source) == [
        "我(1/2)",
        "我(2/2)",
        "爱(1/3)",
        "爱(2/3)",
        "爱(3/3)",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expression", "answer"),
    [("king - man + woman", "queen"), ("father + (female - male)", "mother")],
)
def test_the_larger_model_solves_the_classics(get, expression, answer):
    assert get(GPT2).embeddings.solve(expression).ranked[0][0] == answer


def test_threads_equal_serial(get):
    backend = get("marian")

    def run(n):
        return backend.trace(TEXT[: 8 + n], TARGET, off=[f"cross.1.{n % 4}"]).logits

    with ThreadPoolExecutor(6) as pool:
        assert all((logits == run(n)).all() for n, logits in enumerate(pool.map(run, range(24))))


@pytest.mark.slow
def test_a_gated_network_costs_three_matrices(get):
    between, alone = get(SMOL).info.layer_cost(np.array([1, 3072]))
    assert alone[0] == 3_538_944 and between[1] == alone[1]


@pytest.mark.slow
def test_a_classifier_keeps_its_head_and_its_labels(get):
    backend = get(SST2)
    negative, positive = backend.trace("The plot was dull, but the acting was wonderful.").logits[0]
    assert backend.info.labels == ("NEGATIVE", "POSITIVE")
    assert positive - negative == pytest.approx(8.534, abs=1e-3)


@pytest.mark.slow
def test_a_chat_template_is_used_unless_it_is_declined(get):
    backend, question = get(SMOL), "What is the capital of France?"
    answer = backend.generate(question)
    assert (answer.text, answer.finished) == ("The capital of France is Paris.", True)
    message = {"role": "user", "content": question}
    prompt = reference(backend)[1].apply_chat_template([message], add_generation_prompt=True)
    expected = [*prompt["input_ids"], *answer.ids]
    assert ids(backend.trace(question, answer)) == expected
    assert ids(backend.trace(question, answer.text)) == expected[:-1]
    assert "".join(token.text for token in backend.trace(question, chat=False).source) == question
    assert ids(get(GPT2).trace(question, chat=True)) == ids(get(GPT2).trace(question))


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["It is unbeliev", "def f(x):\n    if x:\n"])
def test_a_generation_is_traced_token_for_token(get, prompt):
    backend = get(GPT2)
    eager, tokenizer = reference(backend)
    inputs = tokenizer(prompt, return_tensors="pt")
    expected = eager.generate(**inputs, max_new_tokens=5, do_sample=False)[0].tolist()
    generated = backend.generate(prompt, new_tokens=5)
    assert ids(backend.trace(prompt, generated)) == ids(backend.trace(generated)) == expected
    assert prompt + backend.trace(generated).output == tokenizer.decode(expected)


def test_the_number_of_new_tokens_can_be_set_up_to_256():
    network = tiny("gpt2", n_positions=300)
    network.generation_config.eos_token_id = []
    backend = model.load(network, tokenizer=byte_tokenizer())
    lengths = [len(backend.generate("a", new_tokens=n).ids) for n in (None, 1, 256)]
    assert lengths == [16, 1, 256]
    to_the_end = backend.generate("a" * 290, new_tokens=256)
    assert not to_the_end.finished and len(backend.trace(to_the_end).target) == 300
    for wrong in 0, 257, 2.5:
        with pytest.raises(LabError, match="from 1 to 256"):
            backend.generate("a", new_tokens=wrong)


def test_a_forced_first_token_begins_every_output():
    network, tokenizer = tiny("m2m_100"), byte_tokenizer()
    network.generation_config.forced_bos_token_id = 77
    expected = network.generate(**tokenizer("Hi", return_tensors="pt"), max_new_tokens=4)
    found = model.load(network, tokenizer=tokenizer).generate("Hi", new_tokens=4).ids
    assert found[0] == 77 and list(found) == expected[0, 1:].tolist()


def ids(trace):
    return [token.id for token in trace.target]
