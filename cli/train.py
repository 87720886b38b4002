"""attention-lab train"""

import argparse
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from ..viz.shell.terminal import note
from .common import COUNT, SHARE, number
from .corpora import add_corpus_arguments, read_corpus

if TYPE_CHECKING:
    from ..model.store.checkpoint import Checkpoint, NetworkConfig

SUMMARY = "train a vocabulary and a model; run it again to resume"

_PIECES, _MORE_PIECES = 8000, 2000  # from noise, and on top of an earlier model's
_SIZES = ("d_model", "layers", "heads", "d_ff", "pre_norm", "kv_heads")
_LEAST_WEIGHT, _MOST_WEIGHT = 0.01, 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser, required=False)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--also", nargs="+", action="append", default=[], metavar="FILE",
        help="PAIRS [TARGETS] [WEIGHT]: a further corpus, seen WEIGHT times an epoch")  # fmt: skip
    add("--dev", type=Path, nargs="+", metavar="FILE",
        help="PAIRS [TARGETS]; default: hold out 5%%, at most 1,000")  # fmt: skip
    add("--watch", type=Path, metavar="PAIRS", help="pairs to record for the training replay")

    add = parser.add_argument_group("the model").add_argument
    add("--from", dest="earlier", metavar="M", help="go on from this checkpoint, or 'bundled'")
    add("--decoder", action="store_true", help="today's decoder-only network, not that of 2017")
    add("--vocab-size", type=COUNT, metavar="N",
        help="at most; default: 8,000, or 2,000 more than --from has")  # fmt: skip
    add("--whole-words", type=Path, metavar="FILE", help="words to keep as single pieces")
    add("--borrow", metavar="M", help="start English word vectors from this hub model's")
    add("--d-model", type=number(int, 2, 4096), metavar="N", help="default: 256")
    add("--layers", type=number(int, 1, 48), metavar="N", help="default: 3")
    add("--heads", type=COUNT, metavar="N", help="default: 8")
    add("--kv-heads", type=COUNT, metavar="N", help="with --decoder; default: 2")
    add("--d-ff", type=number(int, 1, 16384), metavar="N", help="default: 512")
    add("--pre-norm", action="store_true", default=None, help="normalise before each sublayer")

    add = parser.add_argument_group("the run").add_argument
    add("--steps", type=COUNT, metavar="N", help="default: 8 epochs, or more for a small corpus")
    add("--batch-tokens", type=COUNT, metavar="N", help="default: 300 to 2,000, by corpus size")
    add("--rate", type=number(float, 1e-9, 1), help="the peak learning rate")
    add("--borrowed-rate", type=number(float, 0, 1), default=0.1, metavar="SHARE",
        help="the share of the rate at which borrowed vectors learn")  # fmt: skip
    add("--warmup", type=SHARE, default=0.2, help="the share of steps in which the rate rises")
    add("--label-smoothing", type=SHARE, default=0.1)
    add("--dropout", type=SHARE, default=0.1)
    add("--join", type=SHARE, default=0.0, metavar="SHARE",
        help="the share of examples that are two sentences in a row")  # fmt: skip
    add("--repeats", type=SHARE, default=0.0, metavar="SHARE",
        help="with --decoder: rows that teach copying, for each translation")  # fmt: skip
    add("--seed", type=number(int, 0, 10**9), default=0, metavar="N")
    add("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")
    add("--precision", choices=["float32", "bfloat16"],
        help="default: bfloat16 if the hardware has it; a resumed run keeps its own")  # fmt: skip


def run(args: argparse.Namespace) -> None:
    try:
        _train(args)
    except KeyboardInterrupt:
        note("interrupted: run the same command again to resume from the last save")
        raise SystemExit(130) from None
    print(f"done: open it with attention-lab --model {args.out}")


def _train(args: argparse.Namespace) -> None:
    import torch

    from ..model.data.files import read_text
    from ..model.train.settings import Settings
    from ..model.train.training import train

    _sort_out_files(args)
    pairs, weights = _read_corpora(args)
    print(f"{len(pairs)} pairs")
    for index in sorted({0, len(pairs) // 2, len(pairs) - 1}):
        print("  {} → {}".format(*pairs[index]), flush=True)
    if args.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device cuda: this torch finds no CUDA device")
    earlier = _load_earlier(args.earlier) if args.earlier else None
    words = read_text(args.whole_words, args.encoding).text.split() if args.whole_words else []
    settings = Settings(
        steps=args.steps,
        batch_tokens=args.batch_tokens,
        rate=args.rate,
        warmup=args.warmup,
        label_smoothing=args.label_smoothing,
        seed=args.seed,
        whole_words=tuple(words),
        join=args.join,
        repeats=args.repeats,
        borrow=args.borrow,
        borrowed_rate=args.borrowed_rate,
        precision=args.precision,
    )
    train(
        pairs,
        args.out,
        _config(args, earlier),
        settings,
        dev=read_corpus(args, *args.dev).pairs if args.dev else None,
        watch=read_corpus(args, args.watch).pairs if args.watch else None,
        device=args.device or ("cuda" if torch.cuda.is_available() else "cpu"),
        weights=weights,
        earlier=earlier,
    )


def _sort_out_files(args: argparse.Namespace) -> None:
    """In `--dev DEV PAIRS [TARGETS]`, argparse gives all the files to --dev."""
    if args.pairs is None and args.dev and len(args.dev) in (2, 3):
        args.pairs = args.dev[1]
        args.targets = args.dev[2] if len(args.dev) == 3 else None
        args.dev = args.dev[:1]
    if args.pairs is None:
        raise ValueError("train needs PAIRS, a file of sentence pairs, before its options")
    if args.dev and len(args.dev) > 2:
        raise ValueError("--dev takes one file of pairs, or two with one sentence a line")


def _read_corpora(args: argparse.Namespace) -> tuple[list[tuple[str, str]], list[float]]:
    """All the pairs, and the weight of each."""
    pairs = read_corpus(args, args.pairs, args.targets).pairs
    weights = [1.0] * len(pairs)
    for given in args.also:
        files, weight = _files_and_weight(given)
        more = read_corpus(args, *files).pairs
        pairs += more
        weights += [weight] * len(more)
    return pairs, weights


def _files_and_weight(given: list[str]) -> tuple[list[Path], float]:
    try:
        names, weight = given[:-1], float(given[-1])
    except ValueError:
        names, weight = given, 1.0
    if len(names) not in (1, 2):
        raise ValueError("--also takes one corpus, as PAIRS [TARGETS] [WEIGHT]: repeat it for more")
    if not _LEAST_WEIGHT <= weight <= _MOST_WEIGHT:
        raise ValueError(f"--also: a weight must be from {_LEAST_WEIGHT} to {_MOST_WEIGHT}")
    return [Path(name) for name in names], weight


def _load_earlier(name: str) -> "Checkpoint":
    from ..model.backends.loading import BUNDLED, BUNDLED_FOLDER
    from ..model.store import checkpoint

    folder = BUNDLED_FOLDER if name == BUNDLED else Path(name).expanduser()
    if not (folder / checkpoint.VOCABULARY).is_file():
        raise ValueError(f"--from {name}: not '{BUNDLED}' or a checkpoint folder that train wrote")
    return checkpoint.load(folder)


def _config(args: argparse.Namespace, earlier: "Checkpoint | None") -> "NetworkConfig":
    from ..model.modern import ModernConfig
    from ..model.transformer import Config

    sizes = {name: getattr(args, name) for name in _SIZES if getattr(args, name) is not None}
    if earlier is None:
        kind = ModernConfig if args.decoder else Config
        return kind(args.vocab_size or _PIECES, dropout=args.dropout, **sizes)
    config = earlier.network.config
    if args.decoder and isinstance(config, Config):  # new layers over the same embedding table
        config = ModernConfig(config.vocab_size, **sizes | {"d_model": config.d_model})
    for name, size in sizes.items():
        if size != getattr(config, name):
            raise ValueError(f"--from keeps the model's {name}, which is {getattr(config, name)}")
    pieces = args.vocab_size or config.vocab_size + _MORE_PIECES
    if pieces < config.vocab_size:
        raise ValueError(f"--from keeps all {config.vocab_size} pieces: --vocab-size is too small")
    return dataclasses.replace(config, vocab_size=pieces, dropout=args.dropout)
