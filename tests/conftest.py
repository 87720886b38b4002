import itertools
import os
import subprocess
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from attention_lab import model
from benchmarks import harness
from benchmarks.visitor import Visitor

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)

GPT2, BERT = "distilbert/distilgpt2", "google-bert/bert-base-uncased"
T5, SMOL = "google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
HOSTILE = "<b>hi</b> $5 or $6 :smile: _a_"
FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}", allow_module_level=True)


@cache
def hub_model(name):
    try:
        return model.load(name)
    except model.LabError as error:
        if error.code not in ("offline", "no_hub"):
            raise
        lacking(name)


def command(*arguments, stdin="", **options):
    """Run attention-lab as a user would."""
    arguments = [*harness.APP, *map(str, arguments)]
    return subprocess.run(arguments, input=stdin, capture_output=True, encoding="utf-8", **options)


def labels(tokens):
    return [token.label for token in tokens]


@pytest.fixture(scope="session")
def bundled():
    return model.load()


@pytest.fixture(scope="session")
def pairs():
    """A made-up corpus of 240 pairs."""
    people = {"I": "我", "You": "你", "We": "我们", "They": "他们"}
    verbs = {"like": "喜欢", "see": "看见", "want": "要", "buy": "买", "draw": "画"}
    colours = {"red": "红", "black": "黑", "white": "白"}
    things = {"cats": "猫", "cars": "车", "books": "书", "flowers": "花"}
    choices = itertools.product(*(words.items() for words in (people, verbs, colours, things)))
    return [
        (" ".join(en for en, _ in words) + ".", "".join(zh for _, zh in words) + "。")
        for words in choices
    ]


@pytest.fixture(scope="session")
def server():
    with harness.app() as running:
        yield running


@pytest.fixture
def visitor(server):
    with Visitor(server.port) as connected:
        yield connected
