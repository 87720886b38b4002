"""Records every view of the course, with as many of its choices as there is room for.

A handout has no model, so a choice works only if it was recorded. Each recording is a "sheet".
"""

import base64
import hashlib
import itertools
import json
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

import numpy as np
from cachetools import LRUCache
from cachetools.keys import hashkey

from attention_lab.model import Backend
from attention_lab.viz.figures.payload import Drawing
from attention_lab.viz.lessons.common import page as pages
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.lessons.common.lesson import Lesson
from attention_lab.viz.lessons.common.work import Outcome, Slices, Work, finish

from . import sheets
from .choices import ROUNDS, Choices, state_of

P = ParamSpec("P")
T = TypeVar("T")

# Further choices are recorded until the sheets take this much for each sentence, compressed. With
# Plotly and the scripts, and written as base64, three sentences then stay under 8 MB.
_ROOM = 1_300_000
_ARRAY = re.compile(r'(?<="bdata": ")([^"]{400,})')
_LARGE = 12_000  # characters; a part this long is shared by all views


class _RememberingWork(Work):
    """Sheets share their passes through the model."""

    def __init__(self) -> None:
        self._results: LRUCache[object, Any] = LRUCache(256)
        self.asked_to_train = False

    def compute(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        key = hashkey(function, *args, **kwargs)
        if key not in self._results:
            self._results[key] = function(*args, **kwargs)
        return self._results[key]

    def job(self, function: Callable[..., Slices[T]], args: tuple[Any, ...]) -> Outcome[T]:
        return Outcome("finished", self.compute(_to_the_end, function, args))

    def training(self, function: Callable[..., Slices[T]], args: tuple[Any, ...]) -> Outcome[T]:
        self.asked_to_train = True
        return super().training(function, args)


def _to_the_end(function: Callable[..., Slices[T]], args: tuple[Any, ...]) -> T:
    return finish(function(*args))


class Course:
    """The views of each sentence. `data` has their large parts, by the names that sheets use."""

    def __init__(self, backend: Backend, sentences: Sequence[str], language: str) -> None:
        self._backend, self._language = backend, language
        self._work = _RememberingWork()
        self.data: dict[str, bytes] = {}
        self.size = 0  # compressed, in bytes
        names = [(page, name) for page in PAGES for name in pages.find(page).views]
        self.views = [[View(self, text, page, name) for page, name in names] for text in sentences]
        self._record_choices(room=_ROOM * max(len(sentences), 2))

    def _record_choices(self, room: int) -> None:
        for choices_of, share in ROUNDS:
            for views in zip(*self.views, strict=True):  # one view, on each sentence
                limit = min(room, self.size + share * room)
                wanted = [choices_of(view.opening) for view in views]
                for turn in itertools.zip_longest(*wanted):
                    if self.size > limit:
                        break
                    for view, choices in zip(views, turn, strict=True):
                        if choices is not None:
                            view.record(choices)

    def play(self, page: str, choices: Choices) -> Lesson:
        self._work.asked_to_train = False
        lesson = pages.play(page, self._backend, choices, self._language, self._work)
        if self._work.asked_to_train:
            lesson.notice(sheets.words(lesson)("needs_training"))
        return lesson

    def keep(self, content: bytes) -> str:
        """Returns its name in `data`. Equal content is kept once."""
        name = hashlib.sha256(content).hexdigest()[:16]
        if name not in self.data:
            self.data[name] = content
            self.size += len(zlib.compress(content))
        return name


class View:
    """One view's sheets on one sentence. They share most of their parts, so each is kept once."""

    def __init__(self, course: Course, sentence: str, page: str, name: str) -> None:
        self.page, self.name = page, name
        self.drawn: set[str] = set()  # the scripts that its figures need
        self._course, self._place = course, {"text": sentence, "view": name}
        self._sheets: list[dict[str, Any]] = []
        self._parts: dict[str, int] = {}
        self._zipper = zlib.compressobj()  # to know how much room the parts will take
        self.opening = course.play(page, self._place)
        self._add_sheet(self.opening)

    def record(self, choices: Choices) -> None:
        if any(choices.items() <= sheet["state"].items() for sheet in self._sheets):
            return
        lesson = self._course.play(self.page, self._place | choices)
        if not lesson.recording.rejected:
            self._add_sheet(lesson)

    def as_json(self) -> bytes:
        content = {"sheets": self._sheets, "parts": list(self._parts)}
        return json.dumps(content, separators=(",", ":")).encode()

    def _add_sheet(self, lesson: Lesson) -> None:
        figures = {}
        for name, drawing in lesson.drawings.items():
            whole = _with_every_head(drawing, lesson)
            header = replace(whole, body=b"").packed(lesson.language)[4:].decode()
            figures[name] = {
                "header": [self._part(piece) for piece in _ARRAY.split(header)],
                "body": [self._part(base64.b64encode(whole.body).decode())],
            }
            self.drawn.add(drawing.view)
        html = [self._part(sheets.above(lesson)), self._part(sheets.below(lesson))]
        self._sheets.append({"state": state_of(lesson), "html": html, "figures": figures})

    def _part(self, text: str) -> int | str:
        """Its place among this view's parts, or its name in the course's data."""
        content = text.encode(errors="replace")
        if len(text) > _LARGE and text.isascii():
            return self._course.keep(content)
        if text not in self._parts:
            self._parts[text] = len(self._parts)
            zipped = self._zipper.compress(content) + self._zipper.flush(zlib.Z_SYNC_FLUSH)
            self._course.size += len(zipped)
        return self._parts[text]


def _with_every_head(drawing: Drawing, lesson: Lesson) -> Drawing:
    """In the app, a large explorer fetches each head when it is clicked."""
    if drawing.view != "explorer" or drawing.header["whole"]:
        return drawing
    cells = lesson.files[drawing.header["id"]]
    heads = [cells(layer, head) for layer, head in np.ndindex(drawing.header["shape"][:2])]
    every_head = b"".join(head for head in heads if isinstance(head, bytes))
    thumbnails = drawing.body[len(heads[0]) :]
    return Drawing("explorer", {**drawing.header, "whole": True}, every_head + thumbnails)
