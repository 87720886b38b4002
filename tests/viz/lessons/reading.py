"""Plays a view, and reads back what it showed: words, tables, matrices and charts."""

import html
import itertools
import re
from functools import cache

import numpy as np

from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.train import toy
from attention_lab.viz.lessons.common import page
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.lessons.common.elements import Html, written
from attention_lab.viz.lessons.common.work import Outcome, Work
from tests.conftest import hub_model

TEXT = "The cat saw the dog."
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ALL_VIEWS = [(name, view) for name in PAGES for view in page.find(name).views]


class RememberingWork(Work):
    """Does equal work once, as the app does."""

    def __init__(self):
        self._results = {}

    def compute(self, function, *args, **kwargs):
        key = function, args, tuple(kwargs.items())
        if key not in self._results:
            self._results[key] = function(*args, **kwargs)
        return self._results[key]


class StartedWork(RememberingWork):
    """Presses Start, and leaves the training at its first report."""

    def __init__(self, status):
        super().__init__()
        self._status = status

    def training(self, function, args):
        _, progress = next(function(*args))
        return Outcome(self._status, progress)


def play(name, backend, language="en", work=None, **choices):
    """The lesson, whether or not its view ran to the end."""
    texts = {key: written(value) for key, value in choices.items() if value is not None}
    return page.play(name, backend, texts, language, work or RememberingWork())


class Shown:
    """A view that took every choice, and ran to its end."""

    def __init__(self, name, backend, language="en", work=None, **choices):
        self.lesson = play(name, backend, language, work, **choices)
        self.recording = recording = self.lesson.recording
        assert not (recording.failed or recording.refused or recording.rejected), recording.notices
        assert choices.keys() <= recording.used.keys()
        self.markup = markup_of(recording)
        self.words = plain(self.markup)

    def header(self, name):
        return self.lesson.drawings[name].header

    def values(self, name):
        return self.header(name)["values"]

    def hidden(self, name):
        """True on a matrix's hatched cells."""
        shape, body = self.header(name)["shape"], self.lesson.drawings[name].body
        return np.frombuffer(body, bool).reshape(shape) if body else np.zeros(shape, bool)

    def series(self, name, axis="y"):
        return [np.asarray(each[axis]) for each in self.header(name)["figure"]["data"]]

    def layout(self, name):
        return self.header(name)["figure"]["layout"]

    def bars(self, name):
        """The labels and the lengths of a chart's first series of bars."""
        sideways = self.header(name)["figure"]["data"][0]["orientation"] == "h"
        place, value = ("y", "x") if sideways else ("x", "y")
        labels = [plain(label) for label in self.layout(name)[f"{place}axis"]["ticktext"]]
        return labels, self.series(name, value)[0]

    def tables(self):
        """Each table as rows of texts."""
        return [
            [list(map(plain, re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row))) for row in rows]
            for rows in (re.findall("<tr>(.*?)</tr>", t) for t in self._all("<table>(.*?)</table>"))
        ]

    def chips(self):
        """Each row of tokens, as (label, note) pairs."""
        gloss = '(?:<span class="lab-gloss"[^>]*>.*?</span>)?'
        chip = f"<b[^>]*>(.*?)</b>{gloss}(?:<small>(.*?)</small>)?"
        return [
            [(plain(label), plain(note)) for label, note in re.findall(chip, row)]
            for row in self._all('<div class="lab-chips">(.*?)</div>')
        ]

    def results(self):
        return list(map(plain, self._all('<p class="lab-result"[^>]*>(.*?)</p>')))

    def _all(self, pattern):
        return re.findall(pattern, self.markup, re.DOTALL)


def markup_of(recording):
    return "\n".join(each.markup for each in recording.elements() if isinstance(each, Html))


def plain(markup):
    """The text, without tags or the marks that set its direction."""
    return html.unescape(re.sub("<.*?>|[\u2066-\u2069\u200e]", "", markup))


def numbers(texts):
    return [float(text.replace("−", "-").replace("∞", "inf").rstrip("%")) for text in texts]


def as_transformers_loads_it(name, task):
    """A hub model with none of our hooks in it."""
    hub_model(name)
    import transformers

    return getattr(transformers, f"AutoModelFor{task}").from_pretrained(name).requires_grad_(False)


@cache
def toy_model(reports=4, **recipe):
    """A visitor's own model, stopped early. After four reports it writes something."""
    *_, (_, progress) = itertools.islice(toy.train(toy.Recipe(**recipe)), reports)
    return NativeBackend("mine", progress.checkpoint)
