import pytest

from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.progress import finish
from attention_lab.model.train import toy
from attention_lab.model.train.toy import Recipe


@pytest.mark.slow
@pytest.mark.parametrize("architecture", toy.ARCHITECTURES)
def test_the_toy_task_is_learnt_and_without_the_causal_mask_only_its_loss_falls(architecture):
    masked = finish(toy.train(Recipe(architecture=architecture)))
    peeking = finish(toy.train(Recipe(architecture=architecture, causal=False)))
    assert masked.accuracy[-1][1] >= 0.95
    assert NativeBackend("toy", masked.checkpoint).generate("a b c d e f").text == "f e d c b a"
    assert peeking.losses[-1] < peeking.losses[0] / 4
    assert peeking.accuracy[-1][1] < 0.3


@pytest.mark.parametrize("architecture", toy.ARCHITECTURES)
def test_the_model_so_far_stays_as_it_was_while_the_run_goes_on(architecture):
    run = toy.train(Recipe(task="dates", architecture=architecture))
    share, early = next(run)
    _, later = next(run)
    assert later.losses[-1] < later.losses[0] / 2
    assert early.checkpoint.training["step"] == len(early.losses) == share * toy.STEPS
    answer = NativeBackend("toy", early.checkpoint).generate(early.watched["text"]).text
    assert answer == early.watched["translation"]
    assert early.checkpoint.history["snapshots"][-1]["step"] == len(early.losses)
