import re

import numpy as np
import pytest
import torch

from attention_lab.viz.texts import ASSETS
from tests.conftest import GPT2, hub_model

from . import by_hand
from .by_hand import END, START, Pass, assert_close, softmax
from .comparing import tries
from .reading import TEXT, Shown, as_transformers_loads_it, numbers, toy_model

PAIR = {"text": "I like tea.", "target": "我喜欢咖啡。"}


def test_teacher_forcing_scores_each_token_of_the_target(bundled):
    shown, real = Shown("training", bundled, "zh", **PAIR), by_hand.run(bundled, **PAIR)
    fed, right, guesses, probabilities = (row[1:] for row in shown.tables()[0])
    assert fed == ["<s>", *right[:-1]] and "".join(right) == PAIR["target"] + "</s>"
    assert guesses == [bundled.tokenizer.label(i) for i in real.logits.argmax(axis=1)]
    assert_close(shown.bars("losses")[1], real.losses(real.output))
    assert_close(numbers(probabilities), np.exp(-real.losses(real.output)), atol=0.006)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_teacher_forcing_opens_on_a_right_answer_that_is_not_the_models_own(bundled, language):
    shown = Shown("training", bundled, language)
    text, answer = (shown.recording.controls()[name].value for name in ("text", "target"))
    assert f"{text}\t{answer}" in (ASSETS / "watch.tsv").read_text(encoding="utf-8")
    assert answer != bundled.generate(text).text
    real = by_hand.run(bundled, text, answer)
    assert_close(shown.bars("losses")[1], real.losses(real.output))
    wrong = Shown("training", bundled, language, **tries(shown)[0])
    assert wrong.bars("losses")[1].mean() > 2 * shown.bars("losses")[1].mean()


def test_the_lone_decoder_opens_on_the_same_right_answer(bundled, llm):
    first, second = (Shown("training", each).tables()[0][1] for each in (bundled, llm))
    assert first == second and first[0] == "Right next token"


@pytest.mark.parametrize("view", ["forcing", "gradients"])
def test_the_models_own_output_is_not_called_the_right_answer(bundled, view):
    assert "own output" in Shown("training", bundled, view=view, text=TEXT).recording.look
    assert "own output" not in Shown("training", bundled, view=view, **PAIR).recording.look


@pytest.mark.parametrize("choices", [PAIR, {"text": TEXT, "chat": False}])
def test_a_lone_decoder_is_scored_on_its_answer_or_else_on_the_text(llm, choices):
    backend, pieces = llm, llm.checkpoint.tokenizer
    prompt, scored = [START], pieces.encode(choices["text"])
    if "target" in choices:
        prompt, scored = [START, *scored, END], [*pieces.encode(choices["target"]), END]
    logits = backend.network(torch.tensor([prompt + scored[:-1]]))[0, len(prompt) - 1 :]
    losses = torch.nn.functional.cross_entropy(logits, torch.tensor(scored), reduction="none")
    assert_close(Shown("training", backend, **choices).bars("losses")[1], losses.numpy())
    gradients = Shown("training", backend, view="gradients", **choices)
    assert f"right tokens: the loss is {losses.mean():.3f}" in gradients.words
    assert f"has {len(scored)} of them to predict" in gradients.words
    rows = Shown("training", backend, view="dropout", **choices).tables()[0]
    assert_close(numbers(rows[-1][1:]), torch.exp(-losses).numpy(), atol=7e-4)


@pytest.mark.slow
def test_a_decoder_only_model_is_scored_on_the_text_as_transformers_scores_it():
    backend = hub_model(GPT2)
    ids = torch.tensor([backend.tokenizer.encode(TEXT)])
    _, losses = Shown("training", backend, text=TEXT).bars("losses")
    assert_close(
        losses.mean(), as_transformers_loads_it(GPT2, "CausalLM")(ids, labels=ids).loss.item()
    )


def test_the_gradients_are_those_of_the_smoothed_loss(bundled):
    shown, real = Shown("training", bundled, view="gradients", **PAIR), by_hand.run(bundled, **PAIR)
    epsilon, fed = bundled.training["label_smoothing"], (START, *real.output[:-1])

    def loss(parameters):
        result = Pass(bundled, real.source, fed, parameters=parameters)
        on_all = -np.log(softmax(result.logits)).mean()
        return (1 - epsilon) * result.losses(real.output).mean() + epsilon * on_all

    parameters = by_hand.parameters_of(bundled)
    assert f"the loss is {loss(parameters):.3f}" in shown.words
    assert f"{sum(each.size for each in parameters.values()):,} gradients" in shown.words

    # Along a layer's gradient, the loss rises at a rate of that gradient's length.
    names = [name for name in parameters if name.startswith("decoder.1.")]
    weights = {name: torch.tensor(parameters[name]).float().requires_grad_() for name in names}
    inputs = torch.tensor([real.source]), torch.tensor([fed])
    logits = torch.func.functional_call(bundled.network, weights, inputs)[0]
    expected = torch.tensor(real.output)
    torch.nn.functional.cross_entropy(logits, expected, label_smoothing=epsilon).backward()
    step = 1e-6 / torch.cat([each.grad.flatten() for each in weights.values()]).norm()
    moved = {name: parameters[name] + (step * weights[name].grad).numpy() for name in names}
    slope = (loss(parameters | moved) - loss(parameters)) / 1e-6
    lengths = dict(zip(*shown.bars("gradients"), strict=True))
    assert lengths["Decoder 1"] == pytest.approx(slope, rel=0.01)


def test_the_smoothed_loss_is_lowest_at_the_smoothed_target(bundled):
    shown = Shown("training", bundled, view="smoothing", epsilon=0.4)
    assert_close(shown.bars("target")[1], [0.08, 0.08, 0.68, 0.08, 0.08])
    p, (smoothed, plain) = shown.series("loss", "x")[0], shown.series("loss")
    assert_close(smoothed, -0.68 * np.log(p) - 0.32 * np.log((1 - p) / 4), atol=1e-3)
    assert_close(plain, -np.log(p))
    assert p[smoothed.argmin()] == pytest.approx(0.68, abs=0.0125)
    assert re.search(r"gets 0\.68.*0\.60", shown.words)


def test_the_words_on_smoothing_follow_epsilon(bundled):
    assert "68%" in Shown("training", bundled, view="smoothing", epsilon=0.4).recording.look
    none = Shown("training", bundled, view="smoothing", epsilon=0.0)
    assert "no smoothing" in none.recording.look and "dashed" not in none.recording.note
    assert "Some books" not in none.words and not none.layout("loss")["shapes"]


def test_dropout_zeroes_some_features_and_scales_up_the_rest(bundled, real):
    shown = Shown("training", bundled, view="dropout", text=TEXT)
    vector, dropped = real["encoder.input"][0, :64], shown.hidden("dropped")
    survivors = np.where(dropped[:2], 0, vector / (1 - bundled.info.dropout))
    assert_close(shown.values("dropped"), [*survivors, vector, vector])
    assert (dropped[0] != dropped[1]).any() and not dropped[2:].any()
    first, second, third, fourth = (numbers(row[1:]) for row in shown.tables()[0][1:])
    assert first != second and third == fourth
    assert_close(third, np.exp(-real.losses(real.output)), atol=7e-4)


def test_a_model_without_dropout_says_so():
    shown = Shown("training", toy_model(), view="dropout")
    assert "without dropout" in shown.recording.look
    assert len(np.unique(shown.values("dropped"), axis=0)) == 1


def test_the_schedules_are_the_papers_and_the_one_that_was_used():
    shown = Shown("training", toy_model(), view="schedule")
    (steps,), (rates,) = shown.series("paper", "x"), shown.series("paper")
    peak = (512 * 4000) ** -0.5
    expected = np.where(steps < 4000, peak * steps / 4000, peak * np.sqrt(4000 / steps))
    np.testing.assert_allclose(rates, expected, rtol=1e-5)
    used = 5e-3 * np.interp(range(1, 121), [0, 90, 601], [0, 1, 0])
    np.testing.assert_allclose(shown.series("ours")[0], used, rtol=1e-5)


def test_the_warm_ups_peak_is_said_as_it_is_drawn(bundled):
    shown = Shown("training", bundled, view="schedule", warmup=16_000)
    (steps,), (rates,) = shown.series("paper", "x"), shown.series("paper")
    assert steps[rates.argmax()] == 16_000
    assert f"16,000 steps, peaks at {(512 * 16_000) ** -0.5:.2g}," in shown.recording.look
    assert f"a peak of {shown.series('ours')[0].max():.2g}" in shown.layout("ours")["title"]["text"]


def test_a_lone_decoders_replay_opens_on_its_induction_head_and_a_repeated_list(llm):
    shown, copying = Shown("training", llm, view="replay"), llm.history["copying"]
    header, final = shown.header("replay"), np.array(copying[-1]["induction"])
    layer, head = header["layer"], header["head"]
    assert header["kind"] == "decoder" and final[layer, head] == final.max()
    columns = header["frames"][0]["columns"]
    assert len(set(columns)) < 0.7 * len(columns) and "twice" in shown.recording.look
    induction, predicted = (each["y"] for each in header["curves"][1]["data"])
    assert_close(induction, [point["induction"][layer][head] for point in copying])
    assert_close(predicted, [point["predicted"] for point in copying])
    other = Shown("training", llm, view="replay", layer=layer, head=(head + 1) % 8)
    assert f"layer {layer}, head {head}" in other.recording.look


def test_a_chinese_replay_marks_the_tokens_that_the_right_answer_lacks(bundled):
    last = Shown("training", bundled, view="replay", watched=1).header("replay")["frames"][-1]
    assert "".join(last["tokens"]) == last["translation"]
    assert [last["tokens"][i] for i in last["marked"]] == ["妹妹"]  # the right answer has 姐姐


def test_the_replay_runs_from_noise_to_the_weights_that_the_model_now_has():
    backend = toy_model()
    header = Shown("training", backend, view="replay", watched=0, layer=1, head=2).header("replay")
    watched = backend.history["snapshots"][-1]["sentences"][0]
    now = by_hand.run(backend, watched["text"], watched["reference"])
    first, *_, last = header["frames"]
    assert (first["step"], last["step"]) == (0, 120)
    assert_close(last["weights"], now["decoder.1.cross.weights"][2], atol=7e-4)
    assert abs(first["weights"] - last["weights"]).max() > 0.01
    assert last["translation"] == backend.tokenizer.decode(by_hand.greedy(backend, now.source))
    assert_close(header["curves"][0]["data"][0]["y"], [p["loss"] for p in backend.history["train"]])
