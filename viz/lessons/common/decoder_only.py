"""For the pages on today's models: the decoder-only model that a view shows, and its output."""

from ....model import Trace
from ....model.decoding import Ids
from .course import BUNDLED_LLM
from .lesson import Lesson

_NEW_TOKENS = 8  # of a continuation, which would not end by itself


def on_a_decoder(lesson: Lesson, suits: bool = True) -> Lesson:
    """The lesson on the visitor's model if that is a causal decoder that `suits` the view.

    Otherwise it is on the bundled decoder, and a notice says so.
    """
    info = lesson.info
    if suits and info.generates and info.causal and not info.has_encoder:
        return lesson
    lesson.notice(lesson.t("on_built_in_model"))
    return lesson.with_model(BUNDLED_LLM)


def prompt_and_output(lesson: Lesson) -> tuple[Ids, Ids]:
    source = lesson.source()
    new_tokens = None if lesson.backend.asks_for_translation(source) else _NEW_TOKENS
    return source, lesson.generate(source, new_tokens=new_tokens).ids


def offer_texts(lesson: Lesson, **texts: str) -> None:
    """Buttons to try, by their keys, for the texts that are not too long for this model."""
    encode, too_long = lesson.backend.tokenizer.encode, lesson.info.is_unusually_long
    fitting = {key: text for key, text in texts.items() if not too_long(len(encode(text)))}
    lesson.reword(tries={key: {"text": text} for key, text in fitting.items()})


def text_alone(lesson: Lesson, keep: tuple[str, ...] = ()) -> Trace:
    """One pass over the visitor's text, which needs a token to follow the first."""
    source = lesson.source()
    lesson.needs(len(source) > 1, "two_tokens")
    return lesson.run(source, (), keep=keep)
