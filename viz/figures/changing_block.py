"""A Transformer's block with one change marked: what is new, what has gone, and what it was."""

from collections.abc import Mapping

from .payload import Drawing

Parts = Mapping[str, tuple[str, str]]  # a part's name → its label, and the kind that colours it


def changing_block(
    order: list[str], before: Parts, after: Parts, *, title: str, words: Mapping[str, str]
) -> Drawing:
    """`order` runs from the bottom up. `words` names the states, and has the `summary`."""
    parts = []
    for name in order:
        if name not in before and name not in after:
            continue
        label, kind = after.get(name) or before[name]
        was = before[name][0] if name in before else ""
        state = "gone" if name not in after else "same" if was == label else "changed"
        parts.append({"label": label, "kind": kind, "was": was, "state": state if was else "new"})
    return Drawing("block", {"parts": parts, "title": title, "words": dict(words), "height": 400})
