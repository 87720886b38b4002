"""Tokens and tables as HTML. Every piece of text is escaped, so that it stays text."""

from collections.abc import Collection, Sequence
from html import escape

from .style import SEQUENTIAL, directed


class Html(str):
    """Markup made here, which is not escaped again."""


def _safe(content: object) -> str:
    return content if isinstance(content, Html) else escape(directed(str(content)))


def tag(name: str, *content: object, **attributes: object) -> Html:
    """`tag("b", text, class_="x")`. Underscores in attribute names become hyphens."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    if name == "input":  # it has no end tag
        return Html(f"<{name}{pairs}>")
    return Html(f"<{name}{pairs}>{''.join(map(_safe, content))}</{name}>")


def chips(
    labels: Sequence[str],
    notes: Sequence[object] = (),
    faint: Collection[int] = (),
    marked: Collection[int] = (),
) -> Html:
    """A row of tokens, each with an optional note below it."""
    items = []
    for i, label in enumerate(labels):
        classes = ["lab-chip"]
        if i in faint:
            classes.append("faint")
        if i in marked:
            classes.append("marked")
        note = [tag("small", notes[i])] if notes else []
        items.append(tag("span", tag("b", label), *note, class_=" ".join(classes)))
    return tag("div", *items, class_="lab-chips")


def weight(value: float, digits: int = 2) -> Html:
    """A number from 0 to 1, on the colour that it has in a heatmap."""
    place = min(max(value, 0), 0.999) * (len(SEQUENTIAL) - 1)
    low, high = SEQUENTIAL[int(place)], SEQUENTIAL[int(place) + 1]
    colours = f"background: color-mix(in srgb, {low}, {high} {place % 1:.0%}); color: "
    text = "#fff" if value > 0.55 else "#1c2030"
    return tag("span", f"{value:.{digits}f}", class_="lab-weight", style=colours + text)


def table(rows: Sequence[Sequence[object]], header: Sequence[str] = (), kind: str = "") -> Html:
    """The first cell of each row is its heading. `kind` is a class in `web/style.css`."""
    head = [tag("tr", *(tag("th", cell) for cell in header))] if header else []
    body = [tag("tr", tag("th", row[0]), *(tag("td", cell) for cell in row[1:])) for row in rows]
    return tag("div", tag("table", *head, *body), class_=f"lab-table {kind}")
