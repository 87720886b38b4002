"""The explorer as one self-contained page, for a notebook or a file."""

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...atomic import atomic_write
from .. import glosses, texts
from . import weights
from .explorer import Explorer
from .markup import Markup, annotated, tag
from .payload import Drawing
from .standalone import document

_NOT_HTML = {
    *(".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".eps", ".tif", ".tiff"),
    *(".json", ".csv", ".npz"),
}


@dataclass(frozen=True)
class Page:
    """A notebook shows it as a cell's last value. It needs no network."""

    html: str = field(repr=False)

    def save(self, path: Path | str) -> None:
        """Write the page as HTML."""
        path = Path(path)
        if path.suffix.lower() in _NOT_HTML:
            raise ValueError(
                f"a page is saved as HTML, not as {path.suffix}: save it as {path.stem}.html. "
                "For a picture, open that file and use a figure's PNG or SVG button."
            )
        with atomic_write(path) as file:
            file.write(self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        frame = '<iframe srcdoc="{}" style="width: 100%; height: 640px; border: 0"></iframe>'
        return frame.format(html.escape(self.html))


def explore(
    attention: Any,
    queries: weights.Labels | None = None,
    keys: weights.Labels | None = None,
    *,
    batch: bool = False,
    gloss: bool = True,
) -> Page:
    """Every head in a grid, and the chosen one in detail.

    Args:
        attention: a trace; what `model.capture` saw; or weights from any model: an array or
            tensor of (queries, keys), (heads, queries, keys) or (layers, heads, queries, keys),
            or the list of (batch, heads, queries, keys) tensors that transformers returns.
        queries: a label for each row, or for a batch a list of them for each input.
        keys: the same for the columns; by default `queries`.
        batch: the array's first axis is a batch, as in (batch, heads, queries, keys).
        gloss: whether Chinese tokens get their English meanings.
    """
    if isinstance(getattr(attention, "attention", None), Mapping):
        return trace_page(attention, gloss=gloss)
    if hasattr(attention, "maps"):
        kinds = weights.captured(attention.maps, queries, keys, getattr(attention, "sinks", None))
    elif type(attention) is dict:  # not transformers' outputs, which are dictionaries too
        kinds = weights.captured(attention, queries, keys)
    else:
        kinds = [weights.plain(attention, queries, keys, batch=batch)]
    drawings = [[each.drawing(whole=True) for each in inputs] for inputs in kinds]
    return _page("Attention", drawings, "en", gloss)


def trace_page(
    trace: Any,
    language: str = "en",
    *,
    chosen: Explorer | None = None,
    layer: int = 0,
    head: int = 0,
    gloss: bool | None = None,
) -> Page:
    """Each kind of attention in a trace. It opens on `chosen`, at that layer and head."""
    views = [
        Explorer(seen.weights, seen.allowed, seen.rows, seen.columns, kind=kind)
        for kind, seen in reversed(trace.attention.items())
    ]
    drawings = [[view.drawing(whole=True)] for view in views]
    opened = 0
    if chosen is not None:
        opened = [view.kind for view in views].index(chosen.kind)
        if chosen.lens:  # the weights as they were stay beside it
            drawings.insert(opened, [chosen.drawing(layer, head, whole=True)])
        else:
            drawings[opened] = [chosen.drawing(layer, head, whole=True)]
    title = " ".join(token.label for token in trace.source)
    if trace.output:
        title += f" → {trace.output}"
    if trace.output and not trace.finished:
        title += f" ({texts.table(language, 'explorer')['cut_off']})"
    gloss = glosses.shown_by_default(language) if gloss is None else gloss
    return _page(title, drawings, language, gloss, opened)


def _page(
    title: str, kinds: Sequence[Sequence[Drawing]], language: str, gloss: bool, opened: int = 0
) -> Page:
    """`kinds` holds, for each kind of attention, a drawing for each input of the batch."""
    words = texts.table(language, "explorer")

    def name(header: Mapping[str, Any]) -> str:
        kind = header["kind"]
        kind = words[kind] if kind in ("encoder", "decoder", "cross") else kind
        return f"{kind} · {header['lens']}" if header["lens"] else kind

    data = {
        f"{kind}-{item}": drawing.packed(language, gloss)
        for kind, drawings in enumerate(kinds)
        for item, drawing in enumerate(drawings)
    }
    contents = {
        "kinds": [name(drawings[0].header) for drawings in kinds],
        "inputs": [len(drawings) for drawings in kinds],
        "inputName": words["batch_item"],
        "opened": opened,
    }
    data["contents"] = json.dumps(contents).encode()
    body = Markup(
        annotated(tag("h1", title), language, gloss) + tag("nav", class_="lab-player") + tag("main")
    )
    return Page(document("explorer-page", title=title, body=body, data=data, language=language))
