import numpy as np
import pytest
import torch
from torch.nn import functional

from attention_lab import model
from tests.conftest import FORMAT_1, GPT2, hub_model

from .by_hand import Pass, assert_close, padded, parameters_of, softmax
from .reading import TEXT, Shown, as_transformers_loads_it, numbers


def stream(real, stack, layers):
    return [real[f"{stack}.input"], *(real[f"{stack}.{n}.ffn.normed"] for n in range(layers))]


def test_a_block_adds_and_then_normalises(bundled, real):
    choices = {"stack": "decoder", "layer": 1, "sublayer": "cross", "token": 2}
    shown = Shown("layers", bundled, text=TEXT, **choices)
    residual, update, total, standard, gain, bias, normed = rows = shown.values("block")
    for row, name in (residual, "x"), (update, "update"), (normed, "normed"):
        assert_close(row, real[f"decoder.1.cross.{name}"][2])
    assert_close(residual + update, total)
    assert_close(standard * gain + bias, normed)
    table = [numbers(row[1:]) for row in shown.tables()[0][1:]]
    assert_close(table, np.transpose([rows.mean(axis=1), rows.var(axis=1)]), atol=0.006)
    assert table[3] == [0, 1]


def test_a_pre_norm_block_normalises_and_then_adds():
    shown = Shown("layers", model.load(FORMAT_1 / "checkpoint"))
    residual, standard, gain, bias, normed, update, total = shown.values("block")
    assert_close(standard, (residual - residual.mean()) / residual.std(), atol=1e-3)
    assert_close(standard * gain + bias, normed)
    assert_close(residual + update, total)


@pytest.mark.slow
def test_a_hub_models_layer_is_shown_between_its_own_hidden_states():
    backend = hub_model(GPT2)
    ids = torch.tensor([backend.tokenizer.encode(TEXT)])
    states = as_transformers_loads_it(GPT2, "CausalLM")(
        ids, output_hidden_states=True
    ).hidden_states
    before, change, after = Shown("layers", backend, text=TEXT, layer=1, token=2).values("block")
    assert_close([before, after], [states[1][0, 2].numpy(), states[2][0, 2].numpy()], atol=1e-3)
    assert_close(before + change, after, atol=1e-3)


def test_padding_moves_batch_norm_and_not_layer_norm(bundled):
    shown = Shown("layers", bundled, view="norms", text=TEXT, batch="Hello.", padding=8)
    layer_norm, batch_norm = (
        np.array([numbers(row[1:]) for row in table[1:]]).T for table in shown.tables()
    )
    sources = [bundled.tokenizer.encode(text) for text in (TEXT, "Hello.")]
    for column, extra in enumerate([0, 8]):
        passes = [Pass(bundled, padded(ids, len(sources[0]) + extra)) for ids in sources]
        x = torch.tensor(np.vstack([each["encoder.0.ffn.normed"] for each in passes]))
        for table, cells, normed in (
            (layer_norm, x[0], functional.layer_norm(x, x.shape[1:])),
            (batch_norm, x[:, 0], functional.batch_norm(x, None, None, training=True)),
        ):
            expected = [cells.mean(), cells.var(correction=0), normed[0, 0]]
            assert_close(table[column], expected, atol=7e-4)
    assert_close(shown.values("batch_norm"), x[:, :10].numpy().T)
    assert (layer_norm[0] == layer_norm[1]).all() and (batch_norm[0] != batch_norm[1]).any()


def test_the_order_view_marks_this_model_and_measures_its_vectors(bundled, real):
    shown = Shown("layers", bundled, view="order", text=TEXT)
    vectors = np.array(stream(real, "encoder", bundled.info.shapes["encoder"][0]))
    assert_close(shown.bars("lengths")[1], np.sqrt((vectors**2).sum(axis=2)).mean(axis=1))
    assert "Norm(x + Sublayer(x)) ← this model" in shown.words
    tiny = Shown("layers", model.load(FORMAT_1 / "checkpoint"), view="order")
    assert "x + Sublayer(Norm(x)) ← this model" in tiny.words


def test_the_feed_forward_view_shows_the_hidden_units(bundled, real):
    shown = Shown("layers", bundled, view="ffn", text=TEXT, stack="decoder", layer=1)
    hidden = real["decoder.1.ffn.hidden"]
    assert_close(shown.values("hidden"), hidden)
    assert_close(shown.bars("active")[1], np.count_nonzero(hidden, axis=1) / hidden.shape[1], 0.003)
    assert float(shown.words.split("within ")[1].rstrip(".")) < 1e-4


def test_the_lens_reads_each_layer_through_the_output_matrix(bundled, real):
    shown = Shown("layers", bundled, view="lens", text=TEXT)
    vectors = np.array(stream(real, "decoder", bundled.info.shapes["decoder"][0]))
    probabilities = softmax(vectors @ parameters_of(bundled)["embedding.weight"].T)
    assert_close(shown.values("lens"), probabilities.max(axis=2).T)
    likeliest = probabilities.argmax(axis=2).T
    assert shown.header("lens")["text"] == [
        list(map(bundled.tokenizer.label, r)) for r in likeliest
    ]
    assert tuple(likeliest[:, -1]) == real.output
    assert_close(shown.bars("final")[1], (real.output == likeliest.T).mean(axis=1))


@pytest.mark.parametrize(("language", "is_english"), [("en", True), ("zh", False)])
def test_the_lens_opens_on_a_translation_into_the_readers_language(bundled, language, is_english):
    rows = Shown("layers", bundled, language, view="lens").header("lens")["text"]
    assert "".join(row[-1] for row in rows).isascii() == is_english
