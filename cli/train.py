"""The train command: trains a model on sentence pairs or plain text, or resumes a run."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..viz.shell.terminal import note, number
from .common import COUNT, SHARE
from .corpora import add_corpus_arguments, read_corpus, report_encoding

if TYPE_CHECKING:
    from ..model.store.checkpoint import Checkpoint, NetworkConfig
    from ..model.train.settings import Settings

SUMMARY = "train a vocabulary and a model; run it again to resume"

_PIECES, _MORE_PIECES = 8000, 2000  # from noise, and on top of an earlier model's
_SIZES = ("d_model", "layers", "heads", "d_ff", "pre_norm", "kv_heads")
_TEXT_SIZES = {"d_model": 128, "layers": 4, "heads": 4, "d_ff": 384}  # learns a book in minutes
_SETTINGS = (
    *("steps", "batch_tokens", "rate", "warmup", "label_smoothing", "seed", "join", "repeats"),
    *("borrow", "borrowed_rate", "precision", "mix"),
)
_LEAST_WEIGHT, _MOST_WEIGHT = 0.01, 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser, required=False)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--also", nargs="+", action="append", default=[], metavar="FILE",
        help="PAIRS [TARGETS] [WEIGHT]: a further corpus, seen WEIGHT times an epoch")  # fmt: skip
    add("--dev", type=Path, nargs="+", metavar="FILE",
        help="PAIRS [TARGETS]; default: 5%% of a large corpus")  # fmt: skip
    add("--watch", type=Path, metavar="PAIRS", help="pairs, or openings, for the training replay")

    add = parser.add_argument_group("the model").add_argument
    add("--from", dest="earlier", metavar="M", help="a checkpoint, 'bundled' or 'bundled-llm'")
    add("--no-mix", dest="mix", action="store_false",
        help="with --from: mix in no shipped pairs, and let it forget")  # fmt: skip
    add("--decoder", action="store_true",
        help="today's decoder-only network, for which PAIRS may be plain text")  # fmt: skip
    add("--vocab-size", type=COUNT, metavar="N",
        help="at most; default: 8,000, or 2,000 more than --from has")  # fmt: skip
    add("--whole-words", type=Path, metavar="FILE", help="words to keep as single pieces")
    add("--borrow", metavar="M", help="start English word vectors from this hub model's")
    add("--d-model", type=number(int, 2, 4096), metavar="N", help="default: 256; on text 128")
    add(
        "--layers",
        type=number(int, 1, 48),
        metavar="N",
        help="default: 3; with --decoder 6, on text 4",
    )
    add("--heads", type=COUNT, metavar="N", help="default: 8; on text 4")
    add(
        "--kv-heads", type=COUNT, metavar="N", help="with --decoder; default: 2, if --heads is even"
    )
    add(
        "--d-ff",
        type=number(int, 1, 16384),
        metavar="N",
        help="default: 512; with --decoder 640, on text 384",
    )
    add("--pre-norm", action="store_true", default=None, help="the 2017 network with pre-norm")

    add = parser.add_argument_group("the run").add_argument
    add("--steps", type=COUNT, metavar="N", help="default: 8 epochs, or more for a small corpus")
    add("--batch-tokens", type=COUNT, metavar="N", help="default: 300 to 2,000, by corpus size")
    add("--rate", type=number(float, 1e-9, 1), help="the peak learning rate")
    add("--borrowed-rate", type=number(float, 0, 1), default=0.1, metavar="SHARE",
        help="the share of the rate at which borrowed vectors learn")  # fmt: skip
    add("--warmup", type=SHARE, help="the share of steps in which the rate rises")
    add("--label-smoothing", type=SHARE, help="default: 0.1; with --decoder 0")
    add("--dropout", type=SHARE, help="default: 0.1; with --decoder on pairs 0")
    add("--join", type=SHARE, metavar="SHARE",
        help="the share of examples that are two sentences in a row")  # fmt: skip
    add("--repeats", type=SHARE, metavar="SHARE",
        help="with --decoder: copying rows for each translation; default: 0.2")  # fmt: skip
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
    from ..model.data.plain_text import is_plain_text
    from ..model.modern import ModernTransformer

    _sort_out_files(args)
    earlier = _load_earlier(args.earlier) if args.earlier else None
    if earlier and isinstance(earlier.network, ModernTransformer):
        args.decoder = True
    if args.decoder and args.pre_norm:
        raise ValueError("--pre-norm is for the 2017 network: a --decoder always has pre-norm")
    for name in "kv_heads", "repeats":
        if getattr(args, name) is not None and not args.decoder:
            raise ValueError(f"{_option(name)} needs --decoder")
    one_file = not (args.targets or args.columns)
    if args.decoder and one_file and is_plain_text(args.pairs, args.encoding):
        _train_on_text(args, earlier)
    else:
        _train_on_pairs(args, earlier)


def _train_on_pairs(args: argparse.Namespace, earlier: "Checkpoint | None") -> None:
    from ..model.train.settings import DECODER_ON_PAIRS, Settings
    from ..model.train.training import train

    config = _config(args, earlier, {}, dropout=0.0 if args.decoder else 0.1)
    pairs, weights = _read_corpora(args)
    print(f"{len(pairs)} pairs")
    for index in sorted({0, len(pairs) // 2, len(pairs) - 1}):
        print("  {} → {}".format(*pairs[index]), flush=True)
    train(
        pairs,
        args.out,
        config,
        _settings(args, DECODER_ON_PAIRS if args.decoder else Settings()),
        dev=read_corpus(args, *args.dev).pairs if args.dev else None,
        watch=read_corpus(args, args.watch).pairs if args.watch else None,
        device=_device(args),
        weights=weights,
        earlier=earlier,
    )


def _train_on_text(args: argparse.Namespace, earlier: "Checkpoint | None") -> None:
    from ..model.data.plain_text import is_plain_text, read_plain_text
    from ..model.modern import ModernConfig
    from ..model.train.settings import DECODER_ON_TEXT, Texts
    from ..model.train.training import train_on_text

    def read(path: Path) -> str:
        if not is_plain_text(path, args.encoding):
            raise ValueError(f"{path} is a table, and {args.pairs} is plain text: use one kind")
        text, encoding = read_plain_text(path, args.encoding)
        report_encoding(args, path, encoding)
        return text

    for name in "join", "repeats":
        if getattr(args, name):
            raise ValueError(f"{_option(name)} is for pairs, and {args.pairs} is plain text")
    config = _config(args, earlier, {} if earlier else _TEXT_SIZES, dropout=0.1)
    assert isinstance(config, ModernConfig)
    documents, weights = [read(args.pairs)], [1.0]
    for paths, weight in map(_files_and_weight, args.also):
        documents += map(read, paths)
        weights += [weight] * len(paths)
    print(f"{sum(map(len, documents))} characters of plain text", flush=True)
    train_on_text(
        Texts(documents, weights),
        args.out,
        config,
        _settings(args, DECODER_ON_TEXT),
        dev="\n".join(map(read, args.dev)) if args.dev else None,
        watch=_read_text(args, args.watch).splitlines() if args.watch else (),
        device=_device(args),
        earlier=earlier,
    )


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _settings(args: argparse.Namespace, defaults: "Settings") -> "Settings":
    words = _read_text(args, args.whole_words).split() if args.whole_words else []
    return dataclasses.replace(defaults, whole_words=tuple(words), **_given(args, _SETTINGS))


def _read_text(args: argparse.Namespace, path: Path) -> str:
    from ..model.data.files import read_text

    text, encoding = read_text(path, args.encoding)
    report_encoding(args, path, encoding)
    return text


def _device(args: argparse.Namespace) -> str:
    import torch

    if args.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device cuda: this torch finds no CUDA device")
    return args.device or ("cuda" if torch.cuda.is_available() else "cpu")


def _sort_out_files(args: argparse.Namespace) -> None:
    """In `--dev DEV PAIRS [TARGETS]`, argparse gives all the files to --dev."""
    if args.pairs is None and args.dev and len(args.dev) in (2, 3):
        args.pairs = args.dev[1]
        args.targets = args.dev[2] if len(args.dev) == 3 else None
        args.dev = args.dev[:1]
    if args.pairs is None:
        raise ValueError(
            "train needs PAIRS, a file of sentence pairs or of text, before its options"
        )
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
    from ..model.backends.loading import BUNDLED_FOLDERS
    from ..model.store import checkpoint

    folder = BUNDLED_FOLDERS.get(name) or Path(name).expanduser()
    if not (folder / checkpoint.VOCABULARY).is_file():
        bundled = ", ".join(BUNDLED_FOLDERS)
        raise ValueError(f"--from {name}: not {bundled} or a checkpoint folder that train wrote")
    return checkpoint.load(folder)


def _config(
    args: argparse.Namespace, earlier: "Checkpoint | None", usual: dict[str, Any], dropout: float
) -> "NetworkConfig":
    """`usual` holds the sizes that take the place of the network's own defaults."""
    from ..model.modern import ModernConfig
    from ..model.transformer import Config

    asked = _given(args, _SIZES)
    sizes = usual | asked
    if args.decoder and sizes.get("heads", 0) % 2:
        sizes.setdefault("kv_heads", 1)
    dropout = dropout if args.dropout is None else args.dropout
    if earlier is None:
        kind = ModernConfig if args.decoder else Config
        return kind(args.vocab_size or _PIECES, dropout=dropout, **sizes)
    config = earlier.network.config
    if args.decoder and isinstance(config, Config):  # new layers over the same embedding table
        sizes["d_model"] = config.d_model
        config = ModernConfig(config.vocab_size, **sizes)
    for name, size in asked.items():
        if size != getattr(config, name):
            raise ValueError(f"--from keeps the model's {name}, which is {getattr(config, name)}")
    pieces = args.vocab_size or config.vocab_size + _MORE_PIECES
    if pieces < config.vocab_size:
        raise ValueError(f"--from keeps all {config.vocab_size} pieces: --vocab-size is too small")
    return dataclasses.replace(config, vocab_size=pieces, dropout=dropout)
