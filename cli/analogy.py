"""attention-lab analogy: the words nearest to a sum of word vectors."""

import argparse

from ..viz.shell.terminal import note
from .common import COUNT, add_model_argument, lines, load_model

SUMMARY = 'rank the words nearest to a sum: "king - man + woman"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("expression", nargs="?", metavar="EXPRESSION")
    add("--top", type=COUNT, default=10, metavar="N")
    add("--keep-inputs", action="store_true", help="allow the input words as answers")


def run(args: argparse.Namespace) -> None:
    space = load_model(args).embeddings
    for line in lines(args.expression):
        if line.strip() or args.expression is not None:
            answer = space.solve(line, top=args.top, keep_inputs=args.keep_inputs)
            for word, cosine in answer.ranked:
                print(f"{word}\t{cosine:.4f}")
            for term in answer.terms:
                if len(term.pieces) > 1:
                    note(f"{term.word} is {len(term.pieces)} pieces; their mean is used")
        if args.expression is None:
            print(flush=True)
