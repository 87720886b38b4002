"""What a page is given, and how it declares its views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from attention_lab.model import Backend, Generation, LabError, Trace
from attention_lab.model.analysis.ablation import Off
from attention_lab.model.backends.architecture import Architecture
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.decoding import Ids

from . import cache, draw, texts, together

t = texts.scope("common")

Batch = tuple[tuple[Ids, Ids], ...]  # each sentence's source and output
NOTHING: Off = frozenset()


@cache.shared
def generate(backend: Backend, source: Ids, off: Off) -> Generation:
    if isinstance(backend, NativeBackend):
        return together.translate(backend, source, off)
    return backend.search(source, off=off)


@cache.shared
def run_batch(backend: Backend, batch: Batch, off: Off, logits: bool) -> list[Trace]:
    # A decoder always computes its logits, so it has one trace for either wish.
    if backend.info.has_decoder and not logits:
        return run_batch(backend, batch, off, True)
    sources, outputs = zip(*batch, strict=True)
    return backend.run(sources, outputs, off, logits=logits)


def run(backend: Backend, source: Ids, output: Ids, off: Off, logits: bool) -> Trace:
    return run_batch(backend, ((source, output),), off, logits)[0]


def prepare(backend: Backend, text: str, target: str = "") -> tuple[Ids, Ids]:
    """`Backend.prepare`, with the model's own translation taken from the cache."""
    if target.strip() or not backend.info.translates:
        return backend.prepare(text, target)
    source = backend.encode(text)
    return source, generate(backend, source, NOTHING).ids


def shown(result: Generation) -> str:
    return result.text if result.finished else f"{result.text} … ({t('cut_off')})"


@dataclass
class Lesson:
    backend: Backend
    text: str
    formula: str = ""
    code: list[Callable[..., object]] = field(default_factory=list)

    @property
    def info(self) -> Architecture:
        return self.backend.info

    def ids(self, target: str = "") -> tuple[Ids, Ids]:
        """The source and the output, with a notice if the model is out of its depth."""
        source, output = prepare(self.backend, self.text, target)
        if self.info.is_unusually_long(len(source)):
            draw.notice(t("unusually_long", count=len(source), usual=self.info.usual_tokens))
        return source, output

    def trace(self, target: str = "", logits: bool = False) -> Trace:
        trace = run(self.backend, *self.ids(target), NOTHING, logits)
        if not trace.finished:
            draw.notice(t("was_cut_off"))
        return trace

    def needs(self, present: object, what: str) -> None:
        """Stop this view, and say so, if the model lacks something. `what` names the message."""
        if not present:
            raise LabError(f"this view needs {what}", f"needs_{what}")

    def native(self) -> NativeBackend:
        """For views that reach inside the blocks of our own Transformer."""
        if not isinstance(self.backend, NativeBackend):
            raise LabError("this view needs one of our own checkpoints", "needs_open_blocks")
        return self.backend

    def explain(self, formula: str, *code: Callable[..., object]) -> None:
        """The formula below the figure, and the functions that "Show the code" prints."""
        self.formula, self.code = formula, list(code)


View = Callable[[Lesson], None]


@dataclass(frozen=True)
class Page:
    views: Mapping[str, View]  # by their names in the URL; the first opens by default
    tries: tuple[Mapping[str, object], ...]  # the choices that each "Try this" button makes
