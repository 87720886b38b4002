"""Adds English meanings to the Chinese tokens of a drawing or of a Plotly chart."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

from .. import glosses
from .style import Spec

_TITLES = ("title", "rowTitle", "columnTitle", "caption")
_NOT_TOKENS = {*_TITLES, "words", "svg", "figure"}
_SMALL_AND_QUIET = "font-size:87%;fill-opacity:0.8"  # as .lab-gloss in web/common/style.css
_MOST_STACKED = 8  # columns under which a gloss fits on a second line


def with_glosses(header: Mapping[str, Any], language: str) -> dict[str, Any]:
    """A drawing's header with `glosses`, in which `web/common/gloss.js` looks up each token."""
    tokens = {side for label in _labels(header) for side in label.split(glosses.ARROW)}
    meanings = {token: glosses.gloss(token) for token in sorted(tokens) if glosses.gloss(token)}
    for labels in _lists_of_labels(header):
        meanings |= glosses.of_word_pieces([label.split(glosses.ARROW)[0] for label in labels])
    in_titles = language != "zh"  # in a Chinese title a token cannot be told from the other words
    return {**_with_glossed_texts(header, in_titles), "glosses": meanings}


def _with_glossed_texts(part: Mapping[str, Any], in_titles: bool) -> dict[str, Any]:
    """Titles and charts hold their glosses themselves, in a header or in a list of its parts."""
    glossed = dict(part)
    for name, value in part.items():
        if name == "figure":
            glossed[name] = chart_with_glosses(value, in_titles)
        elif name in _TITLES and in_titles and isinstance(value, str):
            glossed[name] = glosses.beside(value)
        elif isinstance(value, list) and all(isinstance(item, Mapping) for item in value):
            glossed[name] = [_with_glossed_texts(item, in_titles) for item in value]
    return glossed


def _labels(value: object) -> Iterator[str]:
    """Every text in a header that may be Chinese."""
    if isinstance(value, str):
        if not value.isascii():
            yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _labels(item)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            if name not in _NOT_TOKENS:
                yield from _labels(item)


def _lists_of_labels(part: Mapping[str, Any]) -> Iterator[list[str]]:
    """Those that may be a Chinese sentence, token by token."""
    for name, value in part.items():
        if isinstance(value, Mapping) and name not in _NOT_TOKENS:
            yield from _lists_of_labels(value)
        elif isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            yield list(value)


def chart_with_glosses(chart: Spec, in_titles: bool = True) -> Spec:
    """A copy whose ticks and points have glosses; with `in_titles`, its titles and legend too."""
    layout = dict(chart["layout"])
    for name in ("xaxis", "yaxis"):
        if ticks := layout.get(name, {}).get("ticktext"):
            stacked = name == "xaxis" and len(ticks) <= _MOST_STACKED
            pieces = glosses.of_word_pieces(list(ticks))
            ticks = [_glossed(tick, "<br>" if stacked else " ", pieces.get(tick)) for tick in ticks]
            layout[name] = layout[name] | {"ticktext": ticks}
    data = [
        trace | {"text": _glossed(trace["text"])} if "text" in trace else trace
        for trace in chart["data"]
    ]
    if in_titles:
        data = [trace | {"name": _glossed(trace.get("name", ""))} for trace in data]
        layout = _with_glossed_title(layout)
        for name in {"xaxis", "yaxis"} & layout.keys():
            layout[name] = _with_glossed_title(layout[name])
    return {**chart, "data": data, "layout": layout}


def _with_glossed_title(owner: Spec) -> Spec:
    if "title" not in owner:
        return owner
    return owner | {"title": owner["title"] | {"text": glosses.beside(owner["title"]["text"])}}


def _glossed(texts: Any, gap: str = " ", meaning: str | None = None) -> Any:
    """`texts` is a text in Plotly's markup, or nested lists of them."""
    if not isinstance(texts, str):
        return [_glossed(text, gap) for text in texts]
    meaning = html.escape(meaning or glosses.gloss(html.unescape(texts)), quote=False)
    return f'{texts}{gap}<span style="{_SMALL_AND_QUIET}">{meaning}</span>' if meaning else texts
