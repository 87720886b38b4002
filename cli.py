"""The attention-lab command. With no command it starts app.py; the others are in commands/."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

from . import commands
from .commands.common import note, number

__all__ = ["main"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(argv: Sequence[str] | None = None) -> int:
    for stream, encoding in (sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8"), (sys.stderr, "utf-8"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding)
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UnicodeDecodeError:
        return _fail("standard input is not UTF-8 text")
    except (ValueError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    note(message)
    return status


def _serve(args: argparse.Namespace) -> None:
    from attention_lab.serve import serve

    serve(args.host, args.port, args.models, args.any_model)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="attention-lab",
        description="See inside a real Transformer. With no command, starts the app.",
    )
    parser.set_defaults(run=_serve)
    add = parser.add_argument
    add("--port", type=number(int, 1, 65535), default=8501, metavar="N")
    add("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 serves a whole class")
    add("--model", action="append", default=[], dest="models", metavar="M",
        help="offer this checkpoint folder or hub model too; the first is the default")  # fmt: skip
    add("--any-model", action="store_true", help="let visitors type any hub name or path")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{name}")
        if hasattr(command, "SUMMARY"):  # the other files there hold what commands share
            own = subparsers.add_parser(name, help=command.SUMMARY, description=command.SUMMARY)
            own.set_defaults(run=command.run)
            command.add_arguments(own)
    return parser


if __name__ == "__main__":
    sys.exit(main())
