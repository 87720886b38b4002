"""The numbers for the first page's animation: vectors, attention and predictions from a trace."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from ..trace import Attention, Trace

FEATURES = 16  # how many of a vector's numbers its strip shows
HEAD_FEATURES = 8  # the same for a query, a key or a value
CANDIDATES = 5
TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0)
MOST_TOKENS = 128
_MOST_WEIGHTS = 200_000  # the browser gets every head of as many layers as fit in this

# The probe names of the vectors that are drawn.
VECTORS = (
    *("??coder.embedding", "??coder.scaled", "??coder.positions", "??coder.input"),
    *("*.update", "*.sum", "*.normed", "*.hidden", "*.output"),
)


@dataclass(frozen=True, eq=False)
class PredictedStep:
    """The likeliest answers at one position."""

    position: int
    ids: np.ndarray  # (candidates,), likeliest first
    chosen: int  # the id that was taken, which is always among them
    logits: np.ndarray  # (candidates,), less the largest logit
    log_totals: np.ndarray  # log Σ exp(logit / T) over the whole vocabulary, for each temperature


def predictions(trace: Trace, positions: list[int]) -> list[PredictedStep]:
    """A candidate's probability at temperature T is exp(logit / T − log_total)."""
    found = []
    coldness = 1 / np.array(TEMPERATURES, np.float32)[:, None]
    for position in positions:
        logits = trace.logits[position] - trace.logits[position].max()
        count = min(CANDIDATES, len(logits))
        ids = np.argpartition(logits, -count)[-count:]
        ids = ids[np.argsort(-logits[ids], kind="stable")]
        chosen = trace.following[position].id if trace.following else int(ids[0])
        if chosen not in ids:
            ids[-1] = chosen
        # Terms under e⁻⁶⁰ add nothing, and the smallest floats are slow to compute.
        totals = np.exp(np.maximum(logits * coldness, -60)).sum(axis=-1)
        found.append(PredictedStep(position, ids, chosen, logits[ids], np.log(totals)))
    return found


def arrays(trace: Trace) -> dict[str, np.ndarray]:
    """Vectors go by their probe names, and attention by its kind, as in `cross.weights`."""
    found = {}
    for name, tensor in trace.tensors.items():
        if any(fnmatchcase(name, pattern) for pattern in VECTORS):
            found[name] = tensor[:, :FEATURES]  # (tokens, features)

    layers = _MOST_WEIGHTS // sum(seen.weights[0].size for seen in trace.attention.values())
    for kind, seen in trace.attention.items():
        found[f"{kind}.mean"] = seen.weights.mean(axis=1)  # (layers, Q, K)
        for name, array in _arithmetic(seen, layers).items():
            found[f"{kind}.{name}"] = array
    if "cross" in trace.attention:
        found["memory.k"] = trace.attention["cross"].k[:, 0, :, :HEAD_FEATURES]
        found["memory.v"] = trace.attention["cross"].v[:, 0, :, :HEAD_FEATURES]
    return found


def head_steps(seen: Attention) -> list[str]:
    """The steps of one head's arithmetic. Only a few models cap their scores or add a bias."""
    rare = ["capped"] * bool(seen.cap) + ["bias"] * bool(seen.bias)
    return [
        "heads",
        "keys",
        "scores",
        "scaled",
        *rare,
        "mask",
        "softmax",
        "values",
        "sum",
        "concat",
    ]


def _arithmetic(seen: Attention, layers: int) -> dict[str, np.ndarray]:
    """Equation 1 for every head of the first layers. Most arrays start with (layers, heads)."""
    q, k, weights = seen.q[:layers], seen.k[:layers], seen.weights[:layers]
    values = seen.v[:layers, ..., :HEAD_FEATURES]
    steps = {
        "q": q[..., :HEAD_FEATURES],
        "k": k[..., :HEAD_FEATURES],
        "v": values,
        "scores": q @ k.swapaxes(-2, -1),
        "scale": np.array(seen.scale[:layers]),  # (layers,)
        "allowed": seen.allowed[:layers],  # (layers, Q, K)
        "weights": weights,
        "heads": weights @ values,
    }
    if seen.bias:
        steps["bias"] = np.stack(seen.bias)[:layers]
    return steps


def wordiest_layer(seen: Attention) -> int:
    """The layer that gives least weight to the special tokens, on which idle heads rest."""
    special = [token.special for token in seen.keys]
    return int(seen.weights[..., special].sum(axis=(1, 2, 3)).argmin())


def resting_place(seen: Attention, rows: int) -> int | None:
    """The special token, if any, that gets over a third of the first layer's weight from `rows`."""
    shares = seen.weights[0, :, :rows].mean(axis=(0, 1))  # (K,)
    key = int(shares.argmax())
    return key if rows > 3 and shares[key] > 1 / 3 and seen.keys[key].special else None


def clearest_reading(seen: Attention, read: int) -> tuple[int, int]:
    """The layer and the run in which a decoder alone looks hardest at one word of its prompt."""
    weights = seen.weights[:, :, read - 1 :, :read].mean(axis=1)  # (layers, runs, prompt)
    weights[:, [not token.label.isalnum() for token in seen.following[read - 1 :]]] = 0
    weights[:, :, [not token.label.isalnum() for token in seen.keys[:read]]] = 0
    layer, run, _ = np.unravel_index(weights.argmax(), weights.shape)
    return int(layer), int(run)


def clearest_row(seen: Attention, layer: int, rows: int) -> int:
    """Of the first `rows` queries, the one that gives most weight to a single other word."""
    weights = seen.weights[layer].mean(axis=0)  # (Q, K)
    if seen.queries == seen.keys:
        np.fill_diagonal(weights, 0)
        weights[:, 0] = 0  # many heads rest on the first token
        named = seen.queries
    else:
        named = seen.following or seen.queries
    weights[[not token.label.isalnum() for token in named]] = 0
    weights[:, [not token.label.isalnum() for token in seen.keys]] = 0
    return int(weights[:rows].max(axis=1).argmax())
