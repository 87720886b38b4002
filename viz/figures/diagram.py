"""Draws the architecture diagram, the paper's Figure 1, as SVG from a list of blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..texts import Words
from .markup import Markup, tag
from .payload import Drawing

_COLUMN, _WIDTH, _GAP, _LINE = 312, 222, 11, 18


@dataclass(frozen=True)
class MapBlock:
    label: str
    kind: str  # sets its colour: tokens, embedding, positions, attention, norm, ffn or output
    link: str  # a page, with any query string
    details: Sequence[str] = ()  # further lines, such as a shape
    aside: tuple[str, str] | None = None  # the label and link of a small button beside it
    opens_residual: bool = False
    closes_residual: bool = False
    reads_encoder: bool = False

    @property
    def height(self) -> int:
        return 22 + _LINE * len(self.details)


@dataclass(frozen=True)
class BlockStack:
    """Blocks from the bottom up."""

    name: str
    below: Sequence[MapBlock]
    layer: Sequence[MapBlock]
    above: Sequence[MapBlock]
    repeats: int

    @property
    def height(self) -> int:
        return sum(b.height + _GAP for b in (*self.below, *self.layer, *self.above)) + 2 * _GAP


def architecture(
    stacks: Sequence[BlockStack], memory_label: str = "", title: str = "", language: str = "en"
) -> Drawing:
    """`title` names the saved file. `memory_label` is for the arrow from encoder to decoder."""
    height = max(stack.height for stack in stacks)
    parts: list[Markup] = []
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
    picture = tag(
        "svg", marker, *parts, viewBox=f"0 0 {width} {height}", style=f"--width: {width}px"
    )
    words = _in_words(stacks, language) | {"title": title}
    return Drawing("diagram", {"svg": picture, "height": height, "words": words})


def _in_words(stacks: Sequence[BlockStack], language: str) -> dict[str, object]:
    """For a screen reader: a sentence for each stack, and a table of the blocks."""
    t = Words(language, "diagram")
    sentences, blocks = [], []
    for stack in stacks:
        names = t("and").join(block.label for block in stack.layer)
        key = "stack_summary" if stack.repeats else "layer_summary"
        sentences.append(t(key, stack=stack.name, layers=stack.repeats, blocks=names))
        for block in (*stack.below, *stack.layer, *stack.above):
            blocks.append([block.label, stack.name, " · ".join(block.details)])
    columns = [t("column_block"), t("column_stack"), t("column_size")]
    return {"summary": " ".join(sentences), "columns": columns, "blocks": blocks}


def _stack(stack: BlockStack, x: float, bottom: float) -> tuple[list[Markup], float, float | None]:
    """Returns the drawing, the y of its top, and the y of the block that reads the encoder."""
    blocks = [*stack.below, *stack.layer, *stack.above]
    first, last = len(stack.below), len(stack.below) + len(stack.layer) - 1
    middle, side = x + _WIDTH / 2, x - 12
    parts: list[Markup] = []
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
        parts.append(_button(block, x, y, _WIDTH))
        if block.aside:
            label, link = block.aside
            parts.append(_button(MapBlock(label, "aside", link), x + _WIDTH + 2, centre - 11, 50))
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


def _wire(path: str) -> Markup:
    return tag("path", d=path, class_="wire", marker_end="url(#lab-arrow)")


def _button(block: MapBlock, x: float, y: float, width: float) -> Markup:
    middle = x + width / 2
    shapes = [
        tag("rect", x=x, y=y, width=width, height=block.height, rx=6),
        tag("text", block.label, x=middle, y=y + 16),
    ]
    for line, detail in enumerate(block.details, start=1):
        shapes.append(tag("text", detail, x=middle, y=y + 16 + _LINE * line, class_="detail"))
    look = f"block {block.kind}"
    return tag("g", *shapes, class_=look, data_link=block.link, role="link", tabindex=0)
