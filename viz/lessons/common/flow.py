"""The first page's flow: one pass described for the picture, and the choices that it opens with."""

import re
from typing import Any

from ....model import Trace
from ....model.analysis import flow as analysis
from ....model.decoding import Ids
from ... import texts
from ...figures.flow import SPEEDS, Bars, flow
from ...figures.payload import Drawing
from .lesson import Lesson


def flow_figure(lesson: Lesson, trace: Trace, output: Ids, forced: Ids) -> Drawing:
    stacks = [name for name in ("encoder", "decoder") if name in lesson.info.shapes]
    tokens = {name: [token.label for token in trace.attention[name].queries] for name in stacks}
    bars = _bars(lesson, trace, output)
    return flow(
        analysis.arrays(trace),
        tokens,
        bars,
        facts=_facts(lesson, trace, bars) | {"forced": ",".join(map(str, forced))},
        words=texts.table(lesson.language, "flow"),
        opening=_opening(lesson, trace),
    )


def _bars(lesson: Lesson, trace: Trace, output: Ids) -> list[Bars]:
    """One set for each token that was written, or for each gap, or for a classifier's label."""
    info, tokenizer = lesson.info, lesson.backend.tokenizer
    if info.generates:
        # With no mask, only the last run of the decoder is the one that the trace holds.
        runs = len(output) if info.causal else 1
        positions = list(range(len(trace.target) - runs, len(trace.target)))
    elif info.labels:
        positions = [0]
    else:
        mask = tokenizer.mask_token
        positions = [i for i, token in enumerate(trace.source) if mask and token.id == mask.id]

    bars = []
    for found in analysis.predictions(trace, positions):
        ids = found.ids.tolist()
        labels = [info.labels[i] if info.labels else tokenizer.label(i) for i in ids]
        chosen, text = ids.index(found.chosen), ""
        if info.generates:
            labels[chosen] = trace.following[found.position].label
            text = trace.following[found.position].text if info.causal else trace.output
        logits, log_totals = found.logits.tolist(), found.log_totals.tolist()
        bars.append(Bars(found.position, ids, labels, logits, log_totals, chosen, text))
    return bars


def _facts(lesson: Lesson, trace: Trace, bars: list[Bars]) -> dict[str, Any]:
    """What the captions may say of this model, and where the picture rests before Play."""
    info = lesson.info
    read = len(trace.target) if not info.has_encoder else len(trace.source)
    if info.generates and not info.translates:
        read = bars[0].position + 1
    layers = {"encoder": 0, "decoder": 0}
    if info.has_encoder:
        layers["encoder"] = analysis.wordiest_layer(trace.attention["encoder"])
    if info.translates:
        layers["decoder"] = info.shapes["cross"][0] - 1
    clearest = {
        kind: analysis.clearest_row(seen, 0, read) for kind, seen in trace.attention.items()
    }
    return {
        "shapes": dict(info.shapes),
        "d_model": info.d_model,
        "d_k": info.d_k,
        "d_ff": info.d_ff,
        "vocabulary": len(info.labels) or info.vocab_size,
        "positions": info.positions,
        "norm_place": info.norm_place,
        "last_norm": info.pre_norm or info.norm_place == "update",
        "parallel": info.parallel,
        "cap": info.cap,
        "causal": info.causal,
        "generates": info.generates,
        "classifies": bool(info.labels),
        "finished": trace.finished,
        "texts": [token.text for token in trace.source[:read]],
        "temperatures": analysis.TEMPERATURES,
        "clearest": clearest,
        "resting_layer": layers,
        "resting_step": _resting_step(trace, bars, layers["decoder"]),
    }


def _resting_step(trace: Trace, bars: list[Bars], layer: int) -> int:
    if "cross" not in trace.attention or len(bars) == 1:
        return 0
    return analysis.clearest_row(trace.attention["cross"], layer, len(bars))


def _opening(lesson: Lesson, trace: Trace) -> dict[str, Any]:
    def moment(text: str) -> str:
        if not re.fullmatch(r"[a-z]+(-[a-z]+)*(-\d+)?", text):
            raise ValueError(text)
        return text

    def lit_token(text: str) -> dict[str, Any]:
        stack, number = text.split(".")
        if stack not in ("encoder", "decoder") or stack not in trace.attention:
            raise ValueError(text)
        if not 0 <= int(number) < len(trace.attention[stack].queries):
            raise ValueError(text)
        return {"stack": stack, "lane": int(number)}

    opened = None
    if kind := lesson.choice("open", list(trace.attention), ""):
        seen = trace.attention[kind]
        layers, heads, queries, _ = seen.weights.shape
        layer = lesson.number("layer", 0, layers - 1, layers - 1 if kind == "cross" else 0)
        token = lesson.number("token", 0, queries - 1, analysis.clearest_row(seen, layer, queries))
        head = lesson.parsed("head", list(map(str, range(heads))).index, None)
        opened = {"kind": kind, "layer": layer, "head": head, "token": token}
    return {
        "at": lesson.parsed("at", moment, None),
        "play": lesson.choice("play", [False, True], False),
        "speed": lesson.choice("speed", SPEEDS, 1),
        "temperature": _nearest(lesson.number("temperature", 0.0, 100.0, 1.0)),
        "path": lesson.parsed("path", lit_token, None),
        "opened": opened,
    }


def _nearest(temperature: float) -> float:
    return min(analysis.TEMPERATURES, key=lambda stop: abs(stop - temperature))
