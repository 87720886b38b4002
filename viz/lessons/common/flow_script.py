"""The script of the flow's film: what moves in each beat, and which caption goes with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ....model import Trace
from ....model.analysis import flow as analysis
from ....model.backends.architecture import Architecture
from ...figures.flow import Bars, Beat, Height

_FEW_LAYERS = 3  # a deeper stack runs its later layers folded
_BOTTOM: Height = ("input", 0)
_TOP: Height = ("top", 0)


def script(info: Architecture, trace: Trace, bars: Sequence[Bars], read: int) -> list[Beat]:
    """`read` is the number of tokens that go in before any comes out."""
    last = "decoder" if info.has_decoder else "encoder"
    beats = list(_reading(info, trace, read))
    if info.translates:
        beats += _handing_over(info, trace)
    if info.generates:
        beats += _writing(info, trace, bars)
    elif bars:
        beats.append(Beat("predict", "predict_once", 2.2, last, reach=_TOP, act="bars"))
    else:
        beats.append(Beat("end", "vectors_only", 1.6, last, reach=_TOP, act="result"))
    if not info.generates:
        beats[-1] = replace(beats[-1], chapter="output" if bars else "vectors")
    return beats


def _drop_of(step: int) -> str:
    """The name of the beat in which a step's token goes back in."""
    return f"drop-{step + 1}" if step else "drop"


def _reading(info: Architecture, trace: Trace, read: int) -> Iterator[Beat]:
    """The first stack, slowly: from the text to the top of its last layer."""
    stack = "encoder" if info.has_encoder else "decoder"
    seen = trace.attention[stack]
    lane, sink = analysis.clearest_row(seen, 0, read), analysis.resting_place(seen, read)
    beat = partial(Beat, stack=stack)

    cutting = beat("tokens", "tokens", 3.4, blanks={"count": read})
    yield replace(cutting, act="cut", unfold=-1, chapter="tokens")
    sizes = {"d_model": info.d_model, "d_ff": info.d_ff}
    yield beat("embedding", "embedding", 1.8, reach=("input", 0.4), blanks=sizes)
    yield beat("positions", f"positions_{info.positions}", 3.6, reach=("input", 1))

    caption = "attention_masked" if stack == "decoder" and info.causal else "attention"
    looking = beat("attention", caption, 3, blanks={"token": seen.queries[lane].label})
    yield replace(looking, reach=("0.self", 1), unfold=0, only=lane, chapter=stack)
    gathering = beat("gather", "gather", 2.4, begin=("0.self", 0), reach=("0.self", 1), done=lane)
    if sink is not None:  # it is too striking to pass over
        gathering = replace(
            gathering, caption="gather_sink", blanks={"sink": seen.keys[sink].label}
        )
    yield gathering
    caption = "add" if info.norm_place == "post" else "add_alone"
    yield beat("add", caption, 2.4, reach=("0.self.add", 1))
    yield beat("feed-forward", "feed_forward", 3.6, reach=_end_of(0), blanks=sizes)
    yield from _later_layers(info, stack, "layer", 2.6)


def _later_layers(info: Architecture, stack: str, name: str, seconds: float) -> Iterator[Beat]:
    last = info.shapes[stack][0] - 1
    if last >= _FEW_LAYERS:
        yield Beat(name, "more_layers", 4, stack, reach=_end_of(last), blanks={"count": last})
        return
    for layer in range(1, last + 1):
        beat = Beat(f"{name}-{layer}", "next_layer", seconds, stack, blanks={"layer": layer})
        yield replace(beat, reach=_end_of(layer), unfold=layer)


def _handing_over(info: Architecture, trace: Trace) -> Iterator[Beat]:
    """The encoder's output goes over, and the decoder reads it for the first time."""
    beat = partial(Beat, stack="encoder", blanks={"count": len(trace.source)})
    yield beat("memory", "memory", 2.2, reach=_TOP, act="result", chapter="memory")
    yield beat("handover", "handover", 3, act="handover", close_up=False)
    yield beat("keys", "keys", 2.2, act="keys")

    beat = partial(Beat, stack="decoder", blanks={"token": trace.target[0].label})
    caption = "start" if info.causal else "start_unmasked"
    yield beat("start", caption, 2.6, begin=_BOTTOM, reach=("0.cross", 0), chapter="decoder")
    yield beat("query", "query", 2.6, reach=("0.cross", 0.5))
    yield beat("values", "values", 2.6, reach=("0.cross", 1))
    yield beat("decoder-layer", "decoder_layer", 2, reach=_end_of(0))
    yield from _later_layers(info, "decoder", "decoder-layer", 2.2)


def _writing(info: Architecture, trace: Trace, bars: Sequence[Bars]) -> Iterator[Beat]:
    """One token comes out of each run of the decoder, and goes back in. The runs get quicker."""
    layers = info.shapes["decoder"][0]
    layer = 0 if layers > _FEW_LAYERS else layers - 1  # the one that is left unfolded
    for step, candidates in enumerate(bars):
        blanks = {
            "token": candidates.labels[candidates.chosen],
            "fed": trace.target[candidates.position].label,
            "run": step + 1,
            "vocabulary": f"{info.vocab_size:,}",
        }
        beat = partial(Beat, stack="decoder", step=step, blanks=blanks)
        pace = max(0.85 ** max(step - 2, 0), 0.3 if len(bars) > 12 else 0.55)
        run = beat(f"run-{step + 1}", "run", 2 * pace, reach=_TOP, act="bars", quick=True)
        if step == 0:
            chapter = None if info.translates else "output"
            yield beat("predict", "predict", 2.2, reach=_TOP, act="bars", chapter=chapter)
        elif step == 1:
            yield beat(
                "again", "again", 1.4, begin=_BOTTOM, reach=(f"{layer}.self", 0), chapter="loop"
            )
            yield beat("masked", "masked", 2.2, reach=(f"{layer}.self.add", 1))
            if info.translates:
                weights = trace.attention["cross"].weights[layer, :, candidates.position]
                word = {"word": trace.source[weights.mean(axis=0).argmax()].label}
                yield beat(
                    "same-memory", "same_memory", 3, reach=(f"{layer}.cross", 1), blanks=word
                )
            yield run
        else:
            yield replace(run, begin=_BOTTOM)

        if step == len(bars) - 1:
            yield beat("end", "end" if trace.finished else "end_cut_off", 1, act="end")
        elif candidates.chosen:  # it is not the likeliest
            yield beat(_drop_of(step), "pick_forced", 2.6, act="drop")
        elif step == 0:
            yield beat(_drop_of(step), "pick", 2.6, act="drop")
        else:
            yield beat(_drop_of(step), "wrote", 1.2 * pace, act="drop", quick=True)


def _end_of(layer: int) -> Height:
    return f"{layer}.ffn.add", 1
