"""The attention-lab command: arguments in, calls to model/ and viz/.

Commands import what they need when they run. That keeps `--help` quick, and the app free of a
second copy of model/, which its pages import under another name.
"""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from .model import Backend
    from .model.corpus import Corpus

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


def _note(message: str) -> None:
    print("attention-lab:", *message.split(), file=sys.stderr)


def _fail(message: str, status: int = 1) -> int:
    _note(message)
    return status


def _serve(args: argparse.Namespace) -> None:
    from .serve import serve

    serve(args.host, args.port, args.models, args.any_model)


def _load(args: argparse.Namespace) -> "Backend":
    from . import model

    if len(args.models) > 1:
        raise ValueError("this command takes one --model")
    return model.load(*args.models)


def _lines(text: str | None) -> Iterable[str]:
    return sys.stdin if text is None else text.split("\n")


def _translate(args: argparse.Namespace) -> None:
    from . import model

    backend = _load(args)
    for number, line in enumerate(_lines(args.text), start=1):
        try:
            result = backend.generate(line, beam=args.beam)
        except model.LabError as error:
            if error.code != "empty" or args.text == line:
                raise model.LabError(f"line {number}: {error}") from error
            print(flush=True)
            continue
        print(*result.text.split(), flush=True)
        if backend.info.is_unusually_long(len(backend.encode(line))):
            _note(f"line {number} is far longer than the sentences that this model was trained on")
        if not result.finished:
            _note(f"line {number} was cut off at the length limit")


def _trace(args: argparse.Namespace) -> None:
    from . import model, viz

    if args.out and args.out.suffix.lower() not in (".json", ".npz", ".html"):
        raise model.LabError(f"--out must end in .json, .npz or .html, not {args.out.name}")
    trace = _load(args).trace(args.text, args.target)
    if args.out is None:
        print(model.to_json(trace))
    elif args.out.suffix.lower() == ".html":
        viz.explore(trace).save(args.out)
    else:
        model.save_trace(trace, args.out)


def _analogy(args: argparse.Namespace) -> None:
    space = _load(args).embeddings
    for line in _lines(args.expression):
        if line.strip() or args.expression is not None:
            answer = space.solve(line, top=args.top, keep_inputs=args.keep_inputs)
            for word, cosine in answer.ranked:
                print(f"{word}\t{cosine:.4f}")
            for term in answer.terms:
                if len(term.pieces) > 1:
                    _note(f"{term.word} is {len(term.pieces)} pieces; their mean is used")
        if args.expression is None:
            print(flush=True)


def _read(args: argparse.Namespace, path: Path, targets: Path | None = None) -> "Corpus":
    from .model.corpus import read_pairs

    columns = args.columns and [column - 1 for column in args.columns]
    corpus = read_pairs(path, targets, args.encoding, columns if path == args.pairs else None)
    for reason, lines in corpus.skipped.items():
        where = ", ".join(map(str, lines[:5])) + (", …" if len(lines) > 5 else "")
        print(f"{path.name}: skipped {len(lines)} ({reason}) on line {where}", file=sys.stderr)
    return corpus


def _train(args: argparse.Namespace) -> None:
    import torch

    from .model import training
    from .model.corpus import read_text
    from .model.transformer import Config

    pairs = _read(args, args.pairs, args.targets).pairs
    print(f"{len(pairs)} pairs", flush=True)
    if args.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device cuda: this torch finds no CUDA device")
    sizes = (args.vocab_size, args.d_model, args.layers, args.heads, args.d_ff)
    words = read_text(args.whole_words, args.encoding).split() if args.whole_words else []
    training.train(
        pairs,
        args.out,
        Config(*sizes, dropout=args.dropout, pre_norm=args.pre_norm),
        training.Settings(
            steps=args.steps,
            batch_tokens=args.batch_tokens,
            rate=args.rate,
            warmup=args.warmup,
            label_smoothing=args.label_smoothing,
            seed=args.seed,
            whole_words=tuple(words),
        ),
        dev=args.dev and _read(args, args.dev).pairs,
        watch=args.watch and _read(args, args.watch).pairs,
        device=args.device or ("cuda" if torch.cuda.is_available() else "cpu"),
    )
    print(f"done: open it with attention-lab --model {args.out}")


def _evaluate(args: argparse.Namespace) -> None:
    from .model.evaluation import evaluate

    pairs = _read(args, args.pairs, args.targets).pairs
    for direction, score in evaluate(_load(args).translate_all, pairs).items():
        print(f"{direction}\tBLEU {score.bleu:.1f}\t{score.bleu_signature}")
        print(f"{direction}\tchrF {score.chrf:.1f}\t{score.chrf_signature}")


def _number(kind: type, low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return value

    return number


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="attention-lab",
        description="See inside a real Transformer. With no command, starts the app.",
    )
    parser.set_defaults(run=_serve)
    add = parser.add_argument
    add("--port", type=_number(int, 1, 65535), default=8501, metavar="N")
    add("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 serves a whole class")
    add("--model", action="append", default=[], dest="models", metavar="M",
        help="offer this checkpoint folder or hub model too; the first is the default")  # fmt: skip
    add("--any-model", action="store_true", help="let visitors type any hub name or path")
    commands = parser.add_subparsers(metavar="COMMAND")
    count, share = _number(int, 1, 10**9), _number(float, 0, 0.99)

    def command(
        name: str, run: Callable[[argparse.Namespace], None], summary: str
    ) -> Callable[..., argparse.Action]:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=run)
        if run is not _train:
            sub.add_argument(
                "--model",
                action="append",
                dest="models",
                default=argparse.SUPPRESS,
                metavar="M",
                help="a checkpoint folder or a hub name",
            )
        if run in (_train, _evaluate):
            sub.add_argument("pairs", type=Path, metavar="PAIRS", help="a table of sentence pairs")
            sub.add_argument("targets", type=Path, nargs="?", metavar="TARGETS",
                help="the translations, if PAIRS has only one sentence a line")  # fmt: skip
            sub.add_argument("--encoding", default="utf-8", help="of the files, such as gbk")
            sub.add_argument("--columns", type=count, nargs=2, metavar="N",
                help="the two columns of PAIRS to read, counted from 1")  # fmt: skip
        return sub.add_argument

    add = command("translate", _translate, "translate TEXT, or each line of standard input")
    add("text", nargs="?", metavar="TEXT")
    add("--beam", type=_number(int, 1, 64), default=1, metavar="N", help="1 is greedy")

    add = command("trace", _trace, "write every head's attention weights")
    add("text", metavar="TEXT")
    add("--target", metavar="TEXT", help="feed this to the decoder, not the model's own output")
    add("--out", type=Path, metavar="FILE", help=".json, .npz or .html; default: standard output")

    add = command("analogy", _analogy, 'rank the words nearest to a sum: "king - man + woman"')
    add("expression", nargs="?", metavar="EXPRESSION")
    add("--top", type=count, default=10, metavar="N")
    add("--keep-inputs", action="store_true", help="allow the input words as answers")

    add = command("train", _train, "train a vocabulary and a model; run it again to resume")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--dev", type=Path, metavar="PAIRS", help="default: hold out 5%%, at most 1,000")
    add("--steps", type=count, metavar="N", help="default: 8 epochs, at least 500 steps")
    add("--batch-tokens", type=count, metavar="N", help="default: 300 to 2,000, by corpus size")
    add("--rate", type=_number(float, 1e-9, 1), help="the peak learning rate")
    add("--warmup", type=share, default=0.2, help="the share of steps in which the rate rises")
    add("--label-smoothing", type=share, default=0.1)
    add("--dropout", type=share, default=0.1)
    add("--vocab-size", type=count, default=8000, metavar="N", help="less for a small corpus")
    add("--d-model", type=_number(int, 2, 4096), default=256, metavar="N")
    add("--layers", type=_number(int, 1, 48), default=3, metavar="N")
    add("--heads", type=count, default=8, metavar="N")
    add("--d-ff", type=_number(int, 1, 16384), default=512, metavar="N")
    add("--pre-norm", action="store_true", help="normalise before each sublayer, not after")
    add("--whole-words", type=Path, metavar="FILE", help="words to keep as single pieces")
    add("--watch", type=Path, metavar="PAIRS", help="pairs to record for the training replay")
    add("--seed", type=_number(int, 0, 10**9), default=0, metavar="N")
    add("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")

    command("evaluate", _evaluate, "BLEU and chrF in each direction")
    return parser


if __name__ == "__main__":
    sys.exit(main())
