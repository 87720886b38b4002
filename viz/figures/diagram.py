"""The paper's Figure 1 as SVG, drawn from a description of the loaded model."""

from collections.abc import Sequence
from dataclasses import dataclass

from .markup import Html, tag
from .payload import Drawing

_COLUMN, _WIDTH, _GAP = 312, 222, 11


@dataclass(frozen=True)
class Block:
    label: str
    kind: str  # sets its colour: tokens, embedding, positions, attention, norm, ffn or output
    link: str  # a page, with any query string
    detail: str = ""  # a shape or a size, on a second line
    aside: tuple[str, str] | None = None  # the label and link of a small button beside it
    opens_residual: bool = False
    closes_residual: bool = False
    reads_encoder: bool = False

    @property
    def height(self) -> int:
        return 40 if self.detail else 22


@dataclass(frozen=True)
class Stack:
    """Blocks from the bottom up."""

    name: str
    below: Sequence[Block]
    layer: Sequence[Block]
    above: Sequence[Block]
    repeats: int

    @property
    def height(self) -> int:
        return sum(b.height + _GAP for b in (*self.below, *self.layer, *self.above)) + 2 * _GAP


def architecture(stacks: Sequence[Stack], memory_label: str = "") -> Drawing:
    """It shrinks only a little, for the sake of its text; on a phone it scrolls."""
    height = max(stack.height for stack in stacks)
    parts: list[Html] = []
    encoder_top = 0.0
    for column, stack in enumerate(stacks):
        x = 26 + column * _COLUMN
        drawn, top, reader = _stack(stack, x, height)
        parts += drawn
        if reader is None:
            encoder_top = top
        else:  # the encoder's output gives cross attention its keys and values
            middle, bend, above = x - _COLUMN + _WIDTH / 2, x - 28, encoder_top - 26
            parts.append(_wire(f"M{middle} {encoder_top} V{above} H{bend} V{reader} H{x - 2}"))
            parts.append(tag("text", memory_label, x=middle, y=above - 8, class_="memory"))
    head = tag("path", d="M0 0 L6 3 L0 6 z")
    marker = tag(
        "marker", head, id="lab-arrow", refX=5, refY=3, orient="auto", markerWidth=6, markerHeight=6
    )
    width = len(stacks) * _COLUMN
    sizes = f"min-width: {0.87 * width:.0f}px; max-width: {1.15 * width:.0f}px"
    picture = tag("svg", marker, *parts, viewBox=f"0 0 {width} {height}", style=sizes)
    return Drawing("diagram", {"svg": picture, "height": height})


def _stack(stack: Stack, x: float, bottom: float) -> tuple[list[Html], float, float | None]:
    """Returns the drawing, the y of its top, and the y of the block that reads the encoder."""
    blocks = [*stack.below, *stack.layer, *stack.above]
    first, last = len(stack.below), len(stack.below) + len(stack.layer) - 1
    middle, side = x + _WIDTH / 2, x - 12
    parts: list[Html] = []
    y, branch, reader, frame_bottom = bottom + _GAP - 1, 0.0, None, 0.0
    for i, block in enumerate(blocks):
        gap = _GAP * (2 if i in (first, last + 1) else 1)
        if i:
            parts.append(_wire(f"M{middle} {y} V{y - gap + 1}"))
        if i == first:
            frame_bottom = y - 6
        if block.opens_residual:
            branch = y - gap + 7
        y -= gap + block.height
        centre = y + block.height / 2
        parts.append(
            _button(block.label, block.detail, block.kind, block.link, x, y, _WIDTH, block.height)
        )
        if block.aside:
            label, link = block.aside
            parts.append(_button(label, "", "aside", link, x + _WIDTH + 2, centre - 11, 50, 22))
        if block.closes_residual:
            parts.append(_wire(f"M{middle} {branch} H{side} V{centre} H{x - 1}"))
        if block.reads_encoder:
            reader = centre
        if i == last and stack.repeats:
            size = {"width": _WIDTH + 76, "height": frame_bottom - y + 7}
            parts.insert(0, tag("rect", x=x - 20, y=y - 7, rx=10, class_="layer", **size))
            parts.append(
                tag("text", f"× {stack.repeats}", x=x + _WIDTH + 27, y=y + 16, class_="repeats")
            )
            parts.append(tag("text", stack.name, x=x + _WIDTH + 52, y=y - 10, class_="name"))
    return parts, y, reader


def _wire(path: str) -> Html:
    return tag("path", d=path, class_="wire", marker_end="url(#lab-arrow)")


def _button(
    label: str, detail: str, kind: str, link: str, x: float, y: float, width: float, height: float
) -> Html:
    shapes = [
        tag("rect", x=x, y=y, width=width, height=height, rx=6),
        tag("text", label, x=x + width / 2, y=y + 16),
    ]
    if detail:
        shapes.append(tag("text", detail, x=x + width / 2, y=y + 34, class_="detail"))
    return tag("g", *shapes, class_=f"block {kind}", data_link=link, role="link", tabindex=0)
