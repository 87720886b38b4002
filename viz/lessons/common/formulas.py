"""Formulas that more than one page shows, as they hold for the model at hand."""

from ....model.backends.architecture import Architecture

ATTENTION = (
    r"\mathrm{Attention}(Q, K, V) = \mathrm{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}}\right) V"
)
INPUT = r"x_{pos} = \sqrt{d_{\mathrm{model}}}\; E[\mathrm{id}_{pos}] + PE_{pos}"


def scores(info: Architecture, kind: str = "") -> str:
    """What goes into the softmax, before any mask."""
    if not info.scaled:
        formula = r"QK^\top"
    elif abs(info.scale * info.d_k**0.5 - 1) < 1e-4:
        formula = r"\frac{QK^\top}{\sqrt{d_k}}"
    else:
        formula = rf"{info.scale:.4g}\, QK^\top"
    if info.cap:
        formula = rf"{info.cap:g} \tanh\!\left({formula} \big/ {info.cap:g}\right)"
    biased = info.positions in ("relative", "alibi") and kind != "cross"
    return f"{formula} + B" if biased else formula


def attention(info: Architecture, kind: str = "") -> str:
    return (
        rf"\mathrm{{Attention}}(Q, K, V) = \mathrm{{softmax}}\!\left({scores(info, kind)}\right) V"
    )
