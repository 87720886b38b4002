"""How a text becomes tokens: a tokenizer's merges, how they are learnt, and what a text costs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ...model import Backend, LabError
from ...model.text import byte_pairs
from ...model.text.byte_pairs import MergeRules
from ...model.text.tokens import label_tokens
from .. import glosses
from ..figures import charts
from ..figures.merge_tree import Join, merge_tree
from .common.course import BUNDLED_LLM
from .common.elements import INPUT
from .common.lesson import Lesson
from .common.page import LessonPage

_MOST_PIECES = 120  # at the foot of the trees
_MOST_CHARACTERS, _MOST_WORDS, _LONGEST_WORD, _MOST_MERGES = 2000, 16, 30, 30  # when learning
_FEW_MERGES = 300
_MOST_CHIPS = 36
_TO_LEARN_FROM = "play play playing played\nstay stay staying stayed"
_SAMPLES = {
    "english": "My sister bought a red car yesterday.",
    "chinese": "我姐姐昨天买了一辆红色的车。",
    "digits": "3.14159 + 2048 = 2051.14159",
    "code": "for i in range(n): total += x[i]",
}

Cutter = Callable[[str], list[str]]  # from a text to the labels of its tokens


def merges(lesson: Lesson) -> None:
    t, tokenizer = lesson.t, lesson.backend.tokenizer
    if tokenizer.merge_rules is None:
        raise LabError("this tokenizer has no merges", "needs_merges")
    source = _tokenised(lesson)
    all_words = tokenizer.merge_rules.words(lesson.text)
    words = _first_words(all_words)
    done = byte_pairs.replay(words, tokenizer.merge_rules)

    now = [_labels(lesson.backend, word) for word in words]
    smallest = list(now)
    count = sum(map(len, words))
    joins, captions = [], [t("start", count=count)]
    for step, merge in enumerate(done, start=1):
        left, right = now[merge.word][merge.place : merge.place + 2]
        now[merge.word] = _labels(lesson.backend, merge.pieces)
        joined = now[merge.word][merge.place]
        joins.append(Join(step, merge.word, merge.place, joined))
        named = glosses.beside(joined) if lesson.gloss else joined
        values = {"left": left, "right": right, "joined": named, "count": count - step}
        captions.append(t("merged", rank=merge.rank + 1, **values))
    step = lesson.number("step", 0, len(done), len(done), reset_by=INPUT)
    figure = merge_tree(smallest, joins, captions, step=step, headings=_headings(lesson))
    with lesson.answer():
        lesson.figure("merges", figure)
        if words != all_words:
            lesson.say(t("only_the_start", count=_MOST_PIECES), small=True)
        lesson.say(t("result", count=len(source)), small=True)
        lesson.chips([token.label for token in tokenizer.tokens(source)], source)
    lesson.reword(
        tries={
            "try_rare": {"text": "The hedgehog is hibernating."},
            "try_bytes": {"text": "我爱𠮷🙂"},
        }
    )
    lesson.explain(r"(a, b) \to ab \quad \text{for the pair of lowest rank}", byte_pairs.replay)


def _tokenised(lesson: Lesson) -> tuple[int, ...]:
    """As `lesson.source`, without its warnings about the output: no network runs here."""
    lesson.recording.reads_sentence = True
    return lesson.backend.tokenizer.encode(lesson.text, chat=False)


def _first_words(words: list[list[int]]) -> list[list[int]]:
    kept: list[list[int]] = []
    for word in words:
        if room := word[: _MOST_PIECES - sum(map(len, kept))]:
            kept.append(room)
    return kept


def _labels(backend: Backend, ids: Sequence[int]) -> list[str]:
    """Here a space is a piece like any other, so it is shown."""
    return [
        "␣" + token.label if token.text.startswith(" ") and token.label != "␣" else token.label
        for token in backend.tokenizer.tokens(ids)
    ]


def _headings(lesson: Lesson) -> tuple[str, str, str]:
    return lesson.t("all_steps"), lesson.t("step_number"), lesson.t("what_happens")


def learn(lesson: Lesson) -> None:
    t = lesson.t
    left, right = lesson.columns(1, 3)
    with left:
        text = lesson.lines("corpus", t("corpus"), _TO_LEARN_FROM, 260)
    if len(text) > _MOST_CHARACTERS:
        raise LabError("too much to learn from", "long_corpus", limit=_MOST_CHARACTERS)
    counts = byte_pairs.word_counts(text)
    if not counts:
        raise LabError("nothing to learn from", "empty_corpus")
    learnt = byte_pairs.learn(counts, _MOST_MERGES)
    words = list(counts)[:_MOST_WORDS]
    if max(map(len, words)) > _LONGEST_WORD:
        raise LabError("a word is too long to draw", "long_word", limit=_LONGEST_WORD)

    joins, captions = [], [t("letters", count=len(set("".join(counts))))]
    for step, merge in enumerate(learnt, start=1):
        joined = merge.left + merge.right
        joins += [Join(step, *place, joined) for place in merge.places if place[0] < len(words)]
        values = {"left": merge.left, "right": merge.right, "joined": joined, "count": merge.count}
        captions.append(t("learnt", step=step, **values))
    step = lesson.number("step", 0, len(learnt), len(learnt), reset_by=("corpus",))
    notes = [f"× {counts[word]}" for word in words]
    figure = merge_tree(words, joins, captions, step=step, headings=_headings(lesson), notes=notes)
    with right:
        lesson.figure("learnt", figure)
        if len(counts) > len(words):
            lesson.say(t("commonest_words", count=len(words)), small=True)
    verbs = "walk walked walking talk talked talking jump jumped jumping"
    lesson.reword(tries={"try_endings": {"corpus": verbs}})
    lesson.explain(r"(a, b) = \arg\max\; \mathrm{count}(a, b)", byte_pairs.learn)


def compare(lesson: Lesson) -> None:
    t, bundled = lesson.t, lesson.with_model(BUNDLED_LLM).backend
    _tokenised(lesson)
    cutters: dict[str, Cutter] = {
        t("bytes"): _into_bytes,
        t("few_merges", count=_FEW_MERGES): partial(_with_few_merges, bundled),
        t("bundled", count=bundled.info.vocab_size): partial(_as_the_model_does, bundled),
    }
    if _as_table(lesson.backend) != _as_table(bundled):
        name = t("chosen", name=lesson.backend.name, count=lesson.info.vocab_size)
        cutters[name] = partial(_as_the_model_does, lesson.backend)
    cutters[t("words")] = str.split

    left, right = lesson.columns(3, 2)
    with left:
        for name, cut in cutters.items():
            labels = cut(lesson.text)
            with lesson.columns(1)[0]:
                lesson.say(t("cut_into", name=name, count=len(labels)), small=True)
                lesson.chips(labels[:_MOST_CHIPS] + ["…"] * (len(labels) > _MOST_CHIPS))
    with right:
        lesson.table([[t(name), text] for name, text in _SAMPLES.items()])
        lesson.say(t("odd_counts"), small=True)
    costs = {name: [len(cut(text)) for text in _SAMPLES.values()] for name, cut in cutters.items()}
    samples = [t(name) for name in _SAMPLES]
    chart = charts.bars(samples, costs, title=t("costs"), value_format=".0f", height=250)
    for series in chart["data"]:
        series["textposition"] = "outside"
    with lesson.answer():
        lesson.figure("costs", chart)
    lesson.reword(tries={f"try_{name}": {"text": _SAMPLES[name]} for name in ("digits", "code")})
    lesson.explain(r"\text{cost} \propto \text{number of tokens}", byte_pairs.replay)


def _as_table(backend: Backend) -> list[list[str]]:
    return [_as_the_model_does(backend, text) for text in _SAMPLES.values()]


def _into_bytes(text: str) -> list[str]:
    data = text.encode(errors="ignore")
    return [token.label for token in label_tokens(data, [bytes([byte]) for byte in data])]


def _as_the_model_does(backend: Backend, text: str) -> list[str]:
    """Without start and end tokens. BERT's [UNK] stays, since it stands for a part of the text."""
    tokens = backend.tokenizer.tokens(backend.tokenizer.encode(text, chat=False))
    return [token.label for token in tokens if not token.special or "unk" in token.label.lower()]


def _with_few_merges(backend: Backend, text: str) -> list[str]:
    rules = backend.tokenizer.merge_rules
    assert rules is not None
    few: MergeRules = replace(
        rules, merges={pair: new for pair, new in rules.merges.items() if new[0] < _FEW_MERGES}
    )
    ids: list[int] = []
    for word in few.words(text):
        done = byte_pairs.replay([word], few)
        ids += done[-1].pieces if done else word
    return [token.label for token in backend.tokenizer.tokens(ids)]


def _opens_with(lesson: Lesson) -> str:
    return "Unbelievably good teachers"


PAGE = LessonPage(
    views={"merges": merges, "learn": learn, "compare": compare},
    opens_with=_opens_with,
    bare=("merges", "learn", "compare"),
)
