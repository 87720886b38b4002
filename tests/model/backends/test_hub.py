"""Hub models against transformers' own eager attention."""

import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import sentencepiece
import torch
from numpy.testing import assert_allclose

from attention_lab import model
from attention_lab.model import LabError
from attention_lab.model.analysis import ablation
from benchmarks.harness import free_port
from tests.conftest import BERT, GPT2, SMOL, T5, command, hub_model, labels, lacking

try:
    import transformers
except ImportError:
    transformers = None

TEXT, TARGET = "The cat sat on the mat, unhappily.", "Die Katze saß."
SMALL = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 3, "max_position_embeddings": 64}
SMALL |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4, "init_std": 0.2}
SMALL |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 24}
LAYERS = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 24,
}


@pytest.fixture(autouse=True)
def needs_transformers():
    if transformers is None:
        lacking("transformers")


def byte_tokenizer():
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *bytes_to_unicode().values()]
    return transformers.RobertaTokenizer(vocab={p: i for i, p in enumerate(pieces)}, merges=[])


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
    """A hub model by name, or a small random one by kind."""

    @cache
    def get(name):
        if "/" in name:
            return hub_model(name)
        folder, t = tmp_path_factory.mktemp(name), transformers
        torch.manual_seed(0)
        ids = {
            "pad_token_id": 2,
            "decoder_start_token_id": 2,
            "eos_token_id": 0,
            "forced_eos_token_id": None,
        }
        make = {
            "bart": lambda: t.BartForConditionalGeneration(
                t.BartConfig(vocab_size=261, forced_eos_token_id=None, **SMALL)
            ),
            "marian": lambda: t.MarianMTModel(t.MarianConfig(vocab_size=40, **ids, **SMALL)),
            "roberta": lambda: t.RobertaForMaskedLM(
                t.RobertaConfig(vocab_size=261, max_position_embeddings=66, **LAYERS)
            ),
            "distilbert": lambda: t.DistilBertForMaskedLM(
                t.DistilBertConfig(vocab_size=261, dim=16, n_layers=2, n_heads=2, pad_token_id=1)
            ),
            "flan": lambda: t.T5ForConditionalGeneration(
                t.T5Config(
                    vocab_size=261,
                    d_model=16,
                    d_kv=6,
                    num_layers=2,
                    num_heads=3,
                    d_ff=24,
                    feed_forward_proj="gated-gelu",
                    tie_word_embeddings=False,
                    decoder_start_token_id=1,
                    eos_token_id=2,
                )
            ),
        }
        make[name]().save_pretrained(folder)
        tokenizer = (
            marian_tokenizer(tmp_path_factory.mktemp("spm"))
            if name == "marian"
            else byte_tokenizer()
        )
        tokenizer.save_pretrained(folder)
        return model.load(folder)

    return get


def reference(backend):
    folder = backend.network.name_or_path
    eager = type(backend.network).from_pretrained(
        folder, attn_implementation="eager", dtype=torch.float32
    )
    return eager.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(folder)


DECODERS = [GPT2, T5, SMOL, "bart", "marian", "flan"]
EVERY_KIND = [*DECODERS, BERT, "roberta", "distilbert"]


@pytest.mark.parametrize("name", EVERY_KIND)
def test_weights_and_logits_equal_eager_attention(get, name):
    backend = get(name)
    eager, tokenizer = reference(backend)
    inputs = tokenizer(TEXT, return_tensors="pt")
    if backend.info.translates:
        inputs["labels"] = tokenizer(text_target=TARGET, return_tensors="pt").input_ids
    theirs = eager(**inputs, output_attentions=True)
    trace = backend.trace(TEXT, TARGET if backend.info.translates else None)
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
    source = backend.encode("The cat")

    def uncached(outputs):
        return np.stack([backend.run([source], [(*ids, 0)])[0].logits[-1] for ids in outputs])

    _, expected = model.decoding.beam_search(uncached, backend.end_ids, 4, beam)
    with torch.no_grad():
        cached = backend.cached_decoder(source, model.Probe())
        _, found = model.decoding.beam_search(cached, backend.end_ids, 4, beam)
    assert [branch.ids for branch in found] == [branch.ids for branch in expected]
    assert_allclose(*([b.log_probability for b in tree] for tree in (found, expected)), atol=1e-3)


@pytest.mark.parametrize("name", EVERY_KIND)
def test_padding_changes_nothing_until_its_mask_is_off(get, name):
    backend = get(name)
    sources, outputs = zip(
        backend.prepare("The cat", "sat"), backend.prepare(TEXT, TARGET), strict=True
    )
    alone = backend.run(sources[:1], outputs[:1])[0].logits
    assert_allclose(backend.run(sources, outputs)[0].logits[: len(alone)], alone, atol=2e-3)
    leaking = backend.run(
        sources, outputs, {"padding_mask", "causal_mask"} & ablation.available(backend.info)
    )
    assert all(attention.allowed.all() for attention in leaking[0].attention.values())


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
    assert backend.output_projection(kind, 1)[2].sum() == pytest.approx(
        weight[head_slice].sum().item(), abs=1e-2
    )
    weight[head_slice] = 0
    expected = eager(**tokenizer(TEXT, return_tensors="pt")).logits[0]
    assert_allclose(backend.trace(TEXT, off=[f"{kind}.1.2"]).logits, expected, atol=1e-5)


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
        ("bart", {"shapes": {"encoder": (2, 2), "decoder": (3, 4), "cross": (3, 4)}}),
        ("roberta", {"max_tokens": 64}),
    ],
)
def test_each_model_is_described_as_it_is(get, name, facts):
    assert {fact: getattr(get(name).info, fact) for fact in facts} == facts


def test_marians_target_is_labelled_by_its_own_vocabulary(get):
    trace = get("marian").trace(TEXT, TARGET)
    assert ("".join(token.text for token in trace.source).strip(), trace.output) == (TEXT, TARGET)


def test_byte_tokens_are_labelled_as_parts_of_their_character(get):
    assert labels(get(GPT2).trace("我爱").source) == [
        "我(1/2)",
        "我(2/2)",
        "爱(1/3)",
        "爱(2/3)",
        "爱(3/3)",
    ]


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


def test_an_encoder_without_its_output_layer_shows_attention_but_predicts_nothing(tmp_path):
    transformers.RobertaModel(transformers.RobertaConfig(vocab_size=261, **LAYERS)).save_pretrained(
        tmp_path
    )
    byte_tokenizer().save_pretrained(tmp_path)
    trace = model.load(tmp_path).trace("hi")
    assert (trace.attention["encoder"].weights.shape, trace.logits.size) == ((2, 2, 4, 4), 0)


def test_what_cannot_be_shown_is_refused_with_its_cause(get, tmp_path, monkeypatch):
    def code(name):
        with pytest.raises(LabError) as refusal:
            model.load(name)
        return refusal.value.code

    transformers.ViTModel(transformers.ViTConfig(**LAYERS)).save_pretrained(tmp_path)
    assert code(tmp_path) == "unsupported"
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", "utf-8")
    remote = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(remote), "utf-8")
    assert code(tmp_path) == "unsupported" and not (tmp_path / "ran").exists()
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    assert code(tmp_path) == "no_safetensors"
    folder = get("bart").name
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    assert code(folder) == "memory"


def test_without_a_network_only_a_downloaded_model_opens(get, tmp_path):
    get(GPT2)
    no_network = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    assert command("analogy", "cat", "--model", GPT2, env=no_network).returncode == 0
    result = command("analogy", "cat", "--model", "nobody/nothing", env=no_network)
    assert "could not be downloaded" in result.stderr and result.stderr.count("\n") == 1
