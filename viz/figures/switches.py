"""A switch for every head. `web/figures/switches.js` draws them."""

from collections.abc import Iterable, Mapping

from . import style
from .payload import Drawing


def head_switches(
    shapes: Mapping[str, tuple[int, int]], off: Iterable[str], changes: Mapping[str, float]
) -> Drawing:
    """`shapes` maps a kind to (layers, heads). Heads are named as in "cross.2.1".

    `changes` holds how far the loss rises without each head, for those measured so far.
    """
    header = {
        "shapes": dict(shapes),
        "choices": {"off": ",".join(sorted(off))},
        "changes": {name: float(change) for name, change in changes.items()},
        "scale": style.DIVERGING,
        "height": 60 + 33 * max(heads for _, heads in shapes.values()),
    }
    return Drawing("switches", header)
