"""Arguments that several commands have."""

import argparse
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..viz.shell.terminal import number

if TYPE_CHECKING:
    from ..model import Backend


def load_model(args: argparse.Namespace) -> "Backend":
    from .. import model

    if len(args.models) > 1:
        raise ValueError("this command takes one --model")
    return model.load(*args.models)


def lines(text: str | None) -> Iterable[str]:
    return sys.stdin if text is None else text.split("\n")


COUNT, SHARE = number(int, 1, 10**9), number(float, 0, 0.99)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        dest="models",
        default=argparse.SUPPRESS,  # or it would undo a --model that stands before the command
        metavar="M",
        help="bundled, bundled-llm, a checkpoint folder or a hub name",
    )


def add_chat_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--chat",
        action=argparse.BooleanOptionalAction,
        help="put the text into the model's template; default: if it has one",
    )
