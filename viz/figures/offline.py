"""The explorer as one self-contained page, for a notebook or a handout."""

import base64
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from attention_lab.viz import texts

from .explorer import Explorer
from .payload import WEB


@dataclass(frozen=True)
class Page:
    """A notebook shows it as a cell's last value. It needs no network."""

    html: str = field(repr=False)

    def save(self, path: Path | str) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        frame = '<iframe srcdoc="{}" style="width: 100%; height: 640px; border: 0"></iframe>'
        return frame.format(html.escape(self.html))


def explore(
    attention: Any, queries: Sequence[str] | None = None, keys: Sequence[str] | None = None
) -> Page:
    """Every head in a grid, and the chosen one in detail.

    Args:
        attention: a trace, or weights from any model: an array or tensor of (queries, keys),
            (heads, queries, keys) or (layers, heads, queries, keys), or the list of
            (1, heads, queries, keys) tensors that transformers returns.
        queries: a label for each row of plain weights.
        keys: a label for each column; by default the same as `queries`.
    """
    words = texts.table("en", "explorer")
    if hasattr(attention, "attention"):
        return trace_page(attention, words)
    weights = _as_layers(attention)
    rows = list(map(str, range(weights.shape[2]) if queries is None else queries))
    if keys is None and weights.shape[2] == weights.shape[3]:
        keys = rows
    columns = list(map(str, range(weights.shape[3]) if keys is None else keys))
    allowed = np.ones(weights[:, 0].shape, bool)
    return _page("Attention", {"": Explorer(weights, allowed, rows, columns, words)})


def trace_page(trace: Any, words: Mapping[str, str]) -> Page:
    explorers = {
        words[kind]: Explorer(a.weights, a.allowed, a.rows, a.columns, axis_words(words, kind))
        for kind, a in reversed(list(trace.attention.items()))
    }
    text = " ".join(token.label for token in trace.source)
    output = trace.output if trace.finished else f"{trace.output} ({words['cut_off']})"
    return _page(f"{text} → {output}" if trace.output else text, explorers)


def axis_words(words: Mapping[str, str], kind: str) -> dict[str, str]:
    """A decoder's rows name two tokens, and their axis says so."""
    return {**words, "queries": words["queries" if kind == "encoder" else "decoder_queries"]}


def _as_layers(attention: Any) -> np.ndarray:
    def array(x: Any) -> np.ndarray:
        return np.asarray(x.detach().cpu().float() if hasattr(x, "detach") else x, np.float32)

    many = isinstance(attention, list | tuple)
    weights = np.stack([array(layer) for layer in attention]) if many else array(attention)
    if weights.ndim == 5 and weights.shape[1] == 1:
        weights = weights[:, 0]
    if not 2 <= weights.ndim <= 4 or not weights.size:
        raise ValueError(
            f"expected (layers, heads, queries, keys) of one text, not {weights.shape}"
        )
    if not ((weights >= 0) & (weights <= 1.001)).all():
        raise ValueError("attention weights lie between 0 and 1; are these scores before softmax?")
    return weights.clip(0, 1).reshape((1,) * (4 - weights.ndim) + weights.shape)


def _page(title: str, explorers: Mapping[str, Explorer]) -> Page:
    payloads = {name: _base64(view.payload(whole=True)) for name, view in explorers.items()}
    page = Template(_read("handout.html")).substitute(
        title=html.escape(title),
        style=_read("style.css"),
        payloads=json.dumps(payloads).replace("<", "\\u003c"),
        script=_module_url("handout.js"),
    )
    return Page(page)


def _module_url(name: str) -> str:
    """A script as a data URL, with those that it imports inside it."""
    source = re.sub(r'"\./(\w+\.js)"', lambda found: f'"{_module_url(found[1])}"', _read(name))
    return "data:text/javascript;base64," + _base64(source.encode())


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
