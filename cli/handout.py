"""`attention-lab handout`: writes the course as one offline HTML file."""

import argparse
from pathlib import Path

from ..atomic import atomic_write
from ..viz import texts
from .common import add_model_argument, load_model

SUMMARY = "write the course on some sentences as one offline HTML file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("texts", nargs="+", metavar="TEXT", help="a sentence; put each in quotes")
    add("--out", type=Path, required=True, metavar="FILE.html")
    add("--lang", choices=list(texts.languages()), default="en", help="of the lessons' words")
    add(
        "--gloss",
        action=argparse.BooleanOptionalAction,
        help="English meanings beside Chinese tokens (default: on, unless --lang is zh)",
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out must end in .html, not {args.out.name}")
    if not args.out.parent.is_dir():
        raise ValueError(f"there is no folder {args.out.parent}")

    from ..viz import handout

    page = handout.build(load_model(args), args.texts, args.lang, args.gloss)
    with atomic_write(args.out) as file:
        file.write(page.encode())
    print(f"{args.out}: {args.out.stat().st_size / 1e6:.1f} MB")
