from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.progress import finish
from attention_lab.model.train import toy
from attention_lab.model.train.toy import Recipe


def test_the_toy_task_is_learnt_and_without_the_causal_mask_only_its_loss_falls():
    masked, peeking = finish(toy.train(Recipe())), finish(toy.train(Recipe(causal=False)))
    assert masked.accuracy[-1][1] >= 0.95
    assert NativeBackend("toy", masked.checkpoint).generate("a b c d e f").text == "f e d c b a"
    assert peeking.losses[-1] < peeking.losses[0] / 4
    assert peeking.accuracy[-1][1] < 0.3


def test_the_model_so_far_stays_as_it_was_while_the_run_goes_on():
    run = toy.train(Recipe(task="dates"))
    share, early = next(run)
    next(run)
    assert early.checkpoint.training["step"] == len(early.losses) == share * toy.STEPS
    answer = NativeBackend("toy", early.checkpoint).generate(early.watched["text"]).text
    assert answer == early.watched["translation"]
    assert early.checkpoint.history["snapshots"][-1]["step"] == len(early.losses)
