"""Records every view of the course, with as many of its choices as there is room for.

A handout has no model, so a choice works only if it was recorded. Each recording is a "sheet".
"""

import base64
import hashlib
import itertools
import json
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache

from ...model import Backend
from ..lessons.common import page as pages
from ..lessons.common.course import PAGES
from ..lessons.common.lesson import Lesson
from ..lessons.common.work import LongWork, Outcome, Work, to_the_end
from . import packing, sheets
from .choices import ROUNDS, Choices, kinds, state_of

P = ParamSpec("P")
T = TypeVar("T")

# Further views and choices are recorded until the sheets take this much for each sentence,
# compressed. With Plotly and the scripts, and as base64, three sentences then stay under 8 MB.
_ROOM = 1_300_000
_ARRAY = re.compile(r'(?<="bdata": ")([^"]{400,})')
_LARGE = 2000  # bytes; so many numbers are kept apart, and shared by all views


class _RememberingWork(Work):
    """Sheets share their passes through the model."""

    def __init__(self) -> None:
        self._results: LRUCache[object, Any] = LRUCache(256)
        self.asked_to_train = False

    def compute(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        key = function, args, tuple(kwargs.items())
        if key not in self._results:
            self._results[key] = function(*args, **kwargs)
        return self._results[key]

    def job(self, function: Callable[..., LongWork[T]], args: tuple[Any, ...]) -> Outcome[T]:
        return Outcome("finished", self.compute(to_the_end, function, *args))

    def training(self, function: Callable[..., LongWork[T]], args: tuple[Any, ...]) -> Outcome[T]:
        self.asked_to_train = True
        return super().training(function, args)


class Course:
    """The views of each sentence. `data` has their large arrays, by the names that sheets use."""

    def __init__(self, backend: Backend, sentences: Sequence[str], language: str) -> None:
        self._backend, self._language = backend, language
        self._work = _RememberingWork()
        self.data: dict[str, bytes] = {}
        self.size = 0  # compressed, in bytes
        self.views: list[list[View]] = []  # each view, on each sentence
        self._room = _ROOM * max(len(sentences), 2)
        names = {page: list(pages.find(page).views) for page in PAGES}

        for page, (first, *_) in names.items():
            self.views.append([View(self, text, page, first) for text in sentences])
        self._record_choices(kinds, share=0.2)
        for page, (_, *others) in names.items():
            for name in others:
                if self.size < self._room:
                    self.views.append([View(self, text, page, name) for text in sentences])
        for choices_of, share in ROUNDS:
            self._record_choices(choices_of, share)

    def _record_choices(
        self, choices_of: Callable[[Lesson], Iterable[Choices]], share: float
    ) -> None:
        for views in self.views:
            limit = min(self._room, self.size + share * self._room)
            for turn in itertools.zip_longest(*(choices_of(view.opening) for view in views)):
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
            whole = packing.prepared(drawing, lesson)
            header = replace(whole, body=b"").packed(lesson.language)[4:].decode()
            pieces: list[int | str] = []
            for i, piece in enumerate(_ARRAY.split(header)):  # text and arrays take turns
                pieces.append(
                    self._numbers(base64.b64decode(piece)) if i % 2 else self._part(piece)
                )
            figures[name] = {"header": pieces, "body": self._numbers(whole.body)}
            self.drawn.add(drawing.view)
        html = [self._part(sheets.above(lesson)), self._part(sheets.below(lesson))]
        self._sheets.append({"state": state_of(lesson), "html": html, "figures": figures})

    def _numbers(self, content: bytes) -> int | str:
        """Their name in the course's data; or if they are few, a part that has them as base64."""
        if len(content) > _LARGE:
            return self._course.keep(packing.byte_planes(content))
        return self._part(base64.b64encode(content).decode())

    def _part(self, text: str) -> int:
        """Its place among this view's parts."""
        if text not in self._parts:
            self._parts[text] = len(self._parts)
            zipped = self._zipper.compress(text.encode(errors="replace"))
            zipped += self._zipper.flush(zlib.Z_SYNC_FLUSH)
            self._course.size += len(zipped)
        return self._parts[text]
