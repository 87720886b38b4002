"""A model's encoder or decoder as the blocks of the paper's Figure 1."""

from ....model import Trace
from ...figures.diagram import Block, Stack
from .lesson import Lesson


def stack_of_blocks(lesson: Lesson, trace: Trace, name: str) -> Stack:
    t, info = lesson.t, lesson.info
    tokens = len(trace.attention[name].queries)
    stream, norm_link = f"{tokens} × {info.d_model}", f"layers?view=block&stack={name}"
    starts_residual = not info.pre_norm  # or else the norm before it does

    def attention(kind: str, label: str) -> Block:
        heads, queries, keys = trace.attention[kind].weights.shape[1:]
        if kind == "decoder":
            aside = t("mask"), f"masks?kind={kind}"
        else:
            aside = "QKV", f"inside-a-head?kind={kind}"
        return Block(
            label,
            "attention",
            f"attention?kind={kind}",
            t("heads_shape", heads=heads, queries=queries, keys=keys),
            aside=aside,
            opens_residual=starts_residual,
            reads_encoder=kind == "cross",
        )

    masked = name == "decoder" and info.causal
    sublayers = [attention(name, t("masked_attention" if masked else "self_attention"))]
    if name == "decoder" and info.translates:
        sublayers.append(attention("cross", t("cross_attention")))
    widths = f"{stream} → {info.d_ff} → {info.d_model}"
    link = f"layers?view={'ffn' if info.open_blocks else 'block'}&stack={name}"
    sublayers.append(Block(t("feed_forward"), "ffn", link, widths, opens_residual=starts_residual))

    layer = []
    for sublayer in sublayers:
        if info.pre_norm:
            layer.append(Block(t("norm"), "norm", norm_link, opens_residual=True))
        layer.append(sublayer)
        if info.norm_place in ("update", "both"):
            layer.append(Block(t("norm"), "norm", norm_link))
        label = t("add_and_norm" if info.norm_place == "post" else "add")
        layer.append(Block(label, "norm", norm_link, closes_residual=True))
    if info.parallel or info.norm_place == "other":
        lesson.notice(t("parallel" if info.parallel else "other_norms"))

    below = [
        Block(t(f"{name}_tokens", count=tokens), "tokens", "embeddings?view=tokens"),
        Block(t("embedding"), "embedding", "embeddings?view=similar", stream),
        Block(t(f"positions_{info.positions}"), "positions", "positions"),
    ]
    above = []
    if lesson.backend.weights.norm(name):
        above.append(Block(t("norm"), "norm", norm_link))
    if name == "decoder" or not info.has_decoder:
        if info.labels:
            above.append(Block(t("classifier"), "output", "decode", f"1 × {len(info.labels)}"))
        elif info.predicts:
            shape, aside = f"{tokens} × {info.vocab_size}", (t("loss"), "training")
            above.append(Block(t("output"), "output", "decode", shape, aside=aside))
    return Stack(t(name), below, layer, above, info.shapes[name][0])
