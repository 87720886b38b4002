"""Reads back the outputs that a view compares, and makes tiny classifiers of every kind."""

import re
from typing import NamedTuple

import torch

from attention_lab import model
from attention_lab.viz.lessons.common.elements import Button

from .reading import plain

_LINE = re.compile(
    r'<div><p>((?:(?!</p>).)*)</p><div class="lab-chips">(.*?)</div>'
    r'(?:<p class="lab-meaning">(.*?)</p>)?</div>'
)
_TOKEN = re.compile(r'<(mark|span) class="lab-chip"><b[^>]*>(.*?)</b>')

CLASSIFIERS = {
    "one": {"num_labels": 3},
    "independent": {"num_labels": 3, "problem_type": "multi_label_classification"},
    "regression": {"num_labels": 1},
}


class Line(NamedTuple):
    title: str
    tokens: list[str]
    marked: list[str]
    meaning: str


def compared(shown):
    """Every line of the view's comparisons."""
    lines = []
    for title, chips, meaning in _LINE.findall(shown.markup):
        found = [(tag, plain(label)) for tag, label in _TOKEN.findall(chips)]
        marked = [label for tag, label in found if tag == "mark"]
        lines.append(Line(plain(title), [label for _, label in found], marked, plain(meaning)))
    return lines


def written_labels(backend, ids):
    """An output's tokens, without its end token."""
    ids = [i for i in ids if i not in backend.end_ids]
    return [token.label for token in backend.tokenizer.tokens(ids, as_target=True)]


def tries(shown):
    return [dict(button.choices) for button in shown.recording.tries]


def button(shown, label):
    return next(e for e in shown.recording.elements() if isinstance(e, Button) and e.label == label)


def classifier(kind):
    """A tiny random BERT as a backend, and a function that gives transformers' own logits."""
    from tests.model.backends.families import byte_tokenizer, tiny, transformers

    task = transformers.AutoModelForSequenceClassification
    network = tiny("bert", task, **CLASSIFIERS[kind])

    def logits(*texts):
        return network(torch.tensor([byte_tokenizer()(*texts)["input_ids"]])).logits[0].numpy()

    return model.load(network, tokenizer=byte_tokenizer()), logits
