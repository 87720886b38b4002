"""The four lessons on today's models, against the networks themselves and worked examples."""

import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from attention_lab.model.analysis import cache_costs, copying, modern_parts
from attention_lab.model.kv_cache import KVCache
from attention_lab.model.progress import finish
from attention_lab.viz.lessons.common.elements import Button
from attention_lab.viz.texts import Words
from tests.conftest import FULL_GPT2, SMOL, hub_model
from tests.tiny_models import tiny_model, tiny_network

from .reading import Shown, play


def test_the_tops_of_the_trees_are_the_tokens_that_the_model_gets(llm):
    shown = Shown("tokens", llm, text="Unbelievably, 我爱𠮷")
    tops = []
    for boxes in shown.header("merges")["trees"]:
        ends = {box["start"]: box for box in boxes}  # a later box covers an earlier one
        place = 0
        while place in ends:
            tops.append(ends[place]["label"].removeprefix("␣") or "␣")
            place = ends[place]["end"]
    assert ["<s>", *tops] == [label for label, _ in shown.chips()[-1]]


def test_merges_are_learnt_from_the_students_text(llm):
    captions = Shown("tokens", llm, view="learn", corpus="aab aab ab").header("learnt")["captions"]
    assert len(captions) == 3
    assert (
        "a + b → ab" in captions[1] and "3 times" in captions[1] and "a + ab → aab" in captions[2]
    )


@pytest.mark.parametrize("corpus", [" ", "a " * 1001, "a" * 31])
def test_a_text_that_cannot_be_learnt_from_is_refused_and_stays_in_its_box(llm, corpus):
    recording = play("tokens", llm, view="learn", corpus=corpus).recording
    assert recording.refused and recording.controls()["corpus"].value == corpus


def test_costs_are_counted_for_the_chosen_tokenizer_too():
    shown = Shown("tokens", tiny_model("tiny GPT-2"), view="compare")
    assert shown.bars("costs")[0] == ["English", "Chinese", "Digits", "Code"]
    in_bytes, few, all_merges, chosen, _ = (each.tolist() for each in shown.series("costs"))
    assert in_bytes[:2] == [37, 42] and chosen == in_bytes  # it has no merges
    assert all_merges[0] < few[0] < in_bytes[0]


def test_the_framed_corner_is_the_outputs_rows_and_the_prompts_columns(llm):
    shown = Shown("modern", llm, text="I like tea.")
    header, prompt = shown.header("causal"), len(llm.tokenizer.encode("I like tea."))
    (rows, columns, _), *_ = header["outlines"]
    assert header["columns"][slice(*columns)] == ["<s>", "I", "like", "tea", ".", "</s>"]
    assert rows == (prompt - 1, len(header["rows"]))
    trace, head = llm.trace(llm.generate("I like tea.")), header["attention"]
    expected = trace.attention["decoder"].weights[head["layer"], head["head"], :-1, :-1]
    assert_allclose(header["values"], expected, atol=1e-5)


def test_the_last_change_leaves_the_block_that_the_network_has(llm):
    parts = Shown("modern", llm, view="groups").header("block")["parts"]
    assert [part["label"] for part in parts] == [
        *("Embedding", "RMSNorm", "Grouped heads, RoPE", "Add"),
        *("RMSNorm", "Feed-forward, SwiGLU", "Add"),
    ]
    assert [part["state"] for part in parts].count("changed") == 1


def test_both_norms_of_the_worked_example_are_as_the_answer_says():
    layer_norm, rms_norm = modern_parts.both_norms(np.array([1, 0, 0, 0], np.float32))
    assert_allclose(rms_norm, [2, 0, 0, 0], atol=1e-3)
    assert_allclose(layer_norm, [1.732, -0.577, -0.577, -0.577], atol=1e-3)
    assert "[1.732, −0.577, −0.577, −0.577]" in Words("en", "modern")("norm_answer")


def test_a_pre_norm_stream_grows_and_a_post_norm_one_does_not(llm):
    today, in_2017 = Shown("modern", llm, view="norm").series("stream")
    assert today[-1] > 5 * today[0] and in_2017.max() < 3 * in_2017.min()


@pytest.mark.parametrize("name", ["bundled-llm", "tiny chat Llama", SMOL])
def test_q_and_k_turn_together_and_their_score_depends_on_distance_alone(llm, name):
    backend = llm if name == "bundled-llm" else (hub_model if name == SMOL else tiny_model)(name)
    frames = Shown("modern", backend, view="rope", pair=1).header("turning")["frames"]
    scores = frames[0]["panels"][1]["values"]
    assert_allclose(scores[1:, 1:], scores[:-1, :-1], atol=2e-3)
    assert scores[0].std() > 1e-2
    q, k = (
        np.array([complex(*(arrow[axis][1] for axis in "xy")) for arrow in arrows])
        for arrows in zip(*(frame["panels"][0]["figure"]["data"] for frame in frames), strict=True)
    )
    turn = 10_000 if name != SMOL else 100_000
    angle = turn ** (-2 / backend.info.d_k)  # of pair 1, for each position
    for arrow in q, k:
        assert_allclose(arrow[1:] / arrow[:-1], np.exp(1j * angle), atol=1e-3)


def test_a_swiglu_unit_is_its_gate_times_its_content(llm):
    gate, up, hidden = Shown("modern", llm, view="swiglu").values("units")
    assert_allclose(hidden, gate * up, atol=1e-5)
    assert abs(gate[:4]).min() > 10 * abs(gate[4:]).max()


def test_a_real_routers_picks_are_those_of_transformers():
    backend = tiny_model("tiny Mixtral")
    header = Shown("modern", backend, view="experts", text="tea").header("router")
    ids = torch.tensor([backend.tokenizer.encode("tea")])
    logits = tiny_network("tiny Mixtral")(ids, output_router_logits=True).router_logits[1]
    assert_allclose(header["values"], logits.softmax(dim=-1), atol=1e-5)
    picked = {(rows[0], columns[0]) for rows, columns, _ in header["outlines"]}
    assert picked == {(i, e) for i, row in enumerate(logits.topk(2).indices.tolist()) for e in row}


def test_a_simulated_router_says_so(llm):
    assert "simulated" in Shown("modern", llm, view="experts").header("router")["title"]


def test_a_model_that_lacks_a_part_gives_way_to_the_bundled_decoder():
    shown = Shown("modern", tiny_model("tiny GPT-2"), view="rope")
    assert "built-in language model" in shown.recording.notices[0]


def test_the_rows_drawn_are_those_in_the_real_cache(llm):
    shown = Shown("cache", llm, text="I like tea.")
    source, output = llm.tokenizer.encode("I like tea."), llm.generate("I like tea.").ids
    cache = KVCache()
    for step, frame in enumerate(shown.header("cache")["frames"]):
        llm.network(torch.tensor([source + output[:step]]), cache=cache)
        keys, values, _ = (panel["values"] for panel in frame["panels"])
        filled = ~np.isnan(keys[:, 0])
        assert filled.sum() == len(source) + step
        assert any(
            np.allclose(k[0, group, :, :10], keys[filled], atol=1e-4)
            and np.allclose(v[0, group, :, :10], values[filled], atol=1e-4)
            for k, v in cache.kept.values()
            for group in range(2)
        )
    assert step == len(output) - 1


def test_the_tokens_run_are_those_that_reach_a_layer(llm):
    shown, seen = Shown("cache", llm, view="work", text="I like tea."), []
    hook = llm.network.decoder[0].register_forward_hook(lambda _, x, y: seen.append(y.size(1)))
    llm.generate("I like tea.")
    with_cache, seen[:] = list(seen), []
    llm.generate("I like tea.", edits={"decoder.input": lambda x: x})  # an edit sees every token
    hook.remove()
    assert shown.values("with").sum(axis=1).tolist() == with_cache
    assert shown.values("without").sum(axis=1).tolist() == seen


def test_the_multiplications_are_those_that_torch_counts(llm):
    from torch.utils.flop_counter import FlopCounterMode

    ids, totals = torch.arange(10, 15)[None], []
    for cache in None, KVCache():
        with FlopCounterMode(display=False) as counter:
            for length in range(1, 6):
                llm.network.decode(ids[:, :length], cache=cache)
        totals.append(counter.get_total_flops() / 2)  # it counts the additions too
    assert [each[-1] for each in cache_costs.multiplications(llm.info, 5)] == totals


def test_smollm2s_cache_is_a_third_of_what_it_would_be(llm):
    table = Shown("cache", llm, view="size", of=1, length=1024).tables()[0]
    assert ["= numbers for one token", "34,560", "11,520"] in table
    assert_allclose(
        Shown("cache", llm, view="size", of=1, length=1024).series("size")[0][1], 23.59296
    )


@pytest.mark.parametrize(("name", "listed"), [(SMOL, "SmolLM2 135M"), (FULL_GPT2, "GPT-2")])
def test_the_published_sizes_are_the_models_own(name, listed):
    assert cache_costs.CacheShape.of(hub_model(name).info) == cache_costs.PUBLISHED[listed]


@pytest.mark.parametrize("keep_first", [False, True])
def test_a_window_hides_all_but_that_many_keys(llm, keep_first):
    shown = Shown("cache", llm, view="window", window=4, keep_first=keep_first)
    visible = ~shown.hidden("window")
    assert (
        visible.sum(axis=1).max() == 4 and visible[-1, 0] == keep_first and visible[-1, -3:].all()
    )
    assert_allclose((shown.values("window") * visible).sum(axis=1), 1, atol=1e-5)


def test_the_losses_on_a_repeat_are_the_networks_cross_entropy(llm):
    first_time, repeated = Shown("context", llm, text="red dog sun red dog sun").series("losses")
    ids = torch.tensor([llm.tokenizer.encode("red dog sun red dog sun", chat=False)])
    expected = torch.nn.functional.cross_entropy(
        llm.network(ids)[0, :-1], ids[0, 1:], reduction="none"
    )
    assert_allclose(first_time[:4], expected[:4], atol=1e-3)
    assert_allclose(repeated[4:], expected[4:], atol=1e-3)
    assert np.isnan(first_time[4:]).all() and np.isnan(repeated[:4]).all()


@pytest.mark.parametrize("name", [FULL_GPT2])
def test_gpt2s_known_heads_are_found(name):
    found = finish(copying.find_circuit(hub_model(name)))
    assert set(found.induction[:5]) == {(5, 5), (6, 9), (5, 1), (7, 10), (7, 2)}
    assert found.previous[0] == (4, 11)
    assert found.copied["induction"] < found.copied["none"]


def test_switching_off_the_first_head_blinds_the_second(llm):
    def on_the_path(**choices):
        header = Shown("context", llm, view="circuit", **choices).header("induction")
        ((query, _), (key, _), _), *_ = header["outlines"]
        assert header["columns"][key - 1] == header["columns"][query]
        return header["values"][query, key]

    assert on_the_path() > 0.5 > 2 * on_the_path(no_previous=True)


def test_a_text_with_no_repeat_is_not_said_to_teach_and_can_be_said_twice(llm):
    recording = Shown("context", llm, text="My students read books.").recording
    (button,) = [each for each in recording.elements() if isinstance(each, Button)]
    assert recording.note == "" and Shown("context", llm, **button.choices).recording.note


def test_a_chat_shows_who_wrote_each_token():
    markup = Shown("context", tiny_model("tiny chat Llama"), view="chat", text="hi").markup
    templated, bare = (
        re.findall(r'class="lab-chip ?(\w*)"><b[^>]*>(.*?)</b>', row)
        for row in markup.split('class="lab-chips"')[1:]
    )
    assert "".join(label for look, label in templated if look == "") == "hi"
    assert "user:" in "".join(label for look, label in templated if look == "faint")
    assert [look for look, _ in bare].count("faint") == 2 and templated[-1][0] == "marked"
