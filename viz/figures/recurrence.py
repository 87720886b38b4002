"""A recurrent network's chain of steps, above attention's single step. `recurrence.js` draws it."""

from collections.abc import Mapping, Sequence

import numpy as np

from .payload import Drawing

_MOST_TOKENS = 14
# The texts that the figure needs: four for each panel, and then those of its labels and its table.
WORDS = (
    *("chain_title", "chain_source", "chain_steps", "chain_rounds"),
    *("link_title", "link_source", "link_steps", "link_rounds"),
    *("link_label", "round", "token", "weight", "summary", "title"),
)


def chain_and_link(
    tokens: Sequence[str], weights: np.ndarray, earlier: int, later: int, words: Mapping[str, str]
) -> Drawing:
    """Two ways from the token at `earlier` to that at `later`.

    `weights` holds what the later token gives each key. `words` has a text for each of `WORDS`.
    """
    places = _places(len(tokens), earlier, later)
    header = {
        "places": places,
        "tokens": ["…" if place is None else tokens[place] for place in places],
        "weights": [None if place is None else float(weights[place]) for place in places],
        "count": len(tokens),
        "earlier": earlier,
        "later": later,
        "words": dict(words),
        "height": 460,
    }
    return Drawing("recurrence", header)


def _places(count: int, earlier: int, later: int) -> list[int | None]:
    """The tokens to draw: of a long text, those nearest the two. None stands for a run left out."""
    by_nearness = sorted(range(count), key=lambda i: min(abs(i - earlier), abs(i - later)))
    kept = set(by_nearness[: count if count <= _MOST_TOKENS else _MOST_TOKENS - 3])
    places: list[int | None] = []
    for place in range(count):
        if place in kept:
            places.append(place)
        elif place == 0 or place - 1 in kept:
            places.append(None)
    return places
